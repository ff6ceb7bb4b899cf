//! Trains through the simulator with candle: which stretch stiffness lets a hung sheet drop 20 mm?

use candle_nn::{AdamW, Optimizer};
use yarnfit::candle_core::{IndexOp, Var};
use yarnfit::{Result, Scene, Simulator};

const SCENE: &str = "
material = { damping = 0.05, fabric = { weight = 200, threads_per_cm = 20, stretch = 300, bend = 1e-5, shear = 20 } }
cloth = { size = [1, 1], grid = [3, 9] }
grip = [{ edges = ['top'] }]
time = { frame = 0.05, substeps = 1 }
";

fn main() -> Result<()> {
    let simulator = Simulator::new(&Scene::from_toml(SCENE)?, &["material.fabric.stretch"])?;
    // Its logarithm is learnt, so that it stays positive.
    let logarithm = Var::from_tensor(&simulator.parameters()?.log()?)?;
    let mut optimizer = AdamW::new(
        vec![logarithm.clone()],
        candle_nn::ParamsAdamW { lr: 0.1, weight_decay: 0.0, ..Default::default() },
    )?;
    for _ in 0..150 {
        let stretch = logarithm.exp()?;
        let end = simulator.rollout(&simulator.initial_state(&stretch)?, &stretch, None, 20)?.state;
        let hem = end.positions()?.i((0, 24.., 2))?;
        optimizer.backward_step(&((hem + 1.02)? * 1e3)?.sqr()?.mean_all()?)?;
    }
    let learnt = logarithm.exp()?.i((0, 0))?.to_scalar::<f64>()?;
    println!("learnt {learnt:.1} N/m; the closed form gives {:.1} N/m", 0.2 * 9.81 / (2.0 * 0.02));
    Ok(())
}
