//! The runs that the benchmarks time: the wind scene at one step a frame, with sliding yarns.

use yarnfit::candle_core::{Tensor, Var};
use yarnfit::{Result, Scene, Simulator};

pub const FRAMES: usize = 100;

pub struct Wind {
    pub simulator: Simulator,
    pub parameters: Tensor,
}

impl Wind {
    /// `side` × `side` crossings, hung by the top corners or by the whole top edge.
    pub fn new(side: usize, by_edge: bool, batch: usize) -> Result<Self> {
        let grip = if by_edge { "edges=['top']".to_owned() } else { format!("nodes=[[0,0],[0,{}]]", side - 1) };
        let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/wind-5.toml"))?;
        let scene =
            scene.with(&[&format!("cloth.yarns=[{side},{side}]"), &format!("grip=[{{{grip}}}]"), "time.substeps=1"])?;
        let simulator = Simulator::new(&scene, &scene.free_keys().iter().map(String::as_str).collect::<Vec<_>>())?;
        Ok(Self { parameters: simulator.parameters()?.repeat((batch, 1))?, simulator })
    }

    fn positions(&self, parameters: &Tensor, frames: usize) -> Result<Tensor> {
        let rollout = self.simulator.rollout(&self.simulator.initial_state(parameters)?, parameters, None, frames)?;
        assert!(rollout.state.diverged().iter().all(Option::is_none), "a diverged run would flatter the timing");
        Ok(rollout.positions)
    }

    pub fn rollout(&self, frames: usize) -> Result<Tensor> {
        self.positions(&self.parameters, frames)
    }

    /// A rollout and its adjoint.
    pub fn gradient(&self, frames: usize) -> Result<Tensor> {
        let parameters = Var::from_tensor(&self.parameters)?;
        let mut gradients = self.positions(&parameters, frames)?.sqr()?.sum_all()?.backward()?;
        Ok(gradients.remove(&parameters).expect("the loss depends on the parameters"))
    }

    /// A rollout with its eight sensitivities.
    pub fn sensitivities(&self, frames: usize) -> Result<Tensor> {
        self.simulator.sensitivities(&self.parameters, frames)
    }
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started").install(work)
}
