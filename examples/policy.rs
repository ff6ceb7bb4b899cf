//! Trains a feedback policy through `step`: a small network pushes the hem of a hanging cloth, to
//! keep it still in winds that it is not told of.

use candle_nn::{AdamW, Linear, Module, Optimizer};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use yarnfit::candle_core::{Device, IndexOp, Tensor, Var};
use yarnfit::{Result, Scene, Simulator};

const SCENE: &str = "
material = { damping = 0.02, fabric = { weight = 200, threads_per_cm = 20, stretch = 600, bend = 1e-3, shear = 30 } }
cloth = { size = [0.3, 0.3], grid = [3, 4] }
grip = [{ edges = ['top'] }]
air = { normal_drag = 0.6 }
time = { frame = 0.02, substeps = 1 }
";
const FRAMES: usize = 40;
/// On each node of the hem (N).
const MOST_FORCE: f64 = 0.05;

/// The RMS sway of the hem (m) under `policy`, which maps its sway and speed to a push from -1 to 1.
fn sway(simulator: &Simulator, winds: &Tensor, policy: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let on_hem = (0..36).map(|index| if index >= 27 && index % 3 == 1 { MOST_FORCE } else { 0.0 });
    let on_hem = Tensor::from_iter(on_hem, &Device::Cpu)?.reshape((1, 12, 3))?;
    let (mut state, mut sways) = (simulator.initial_state(winds)?, Vec::new());
    for _ in 0..FRAMES {
        let (place, speed) = (state.positions()?.i((.., 10, 1))?, state.velocities()?.i((.., 10, 1))?);
        let push = policy(&Tensor::stack(&[(&place * 30.0)?, (speed * 3.0)?], 1)?)?;
        state = simulator.step(&state, winds, Some(&push.unsqueeze(2)?.broadcast_mul(&on_hem)?))?;
        sways.push(place);
    }
    Ok(Tensor::stack(&sways, 0)?.sqr()?.mean_all()?.sqrt()?)
}

fn main() -> Result<()> {
    let (simulator, mut random) =
        (Simulator::new(&Scene::from_toml(SCENE)?, &["air.wind.y"])?, ChaCha8Rng::seed_from_u64(0));
    // candle's own generator cannot be seeded on the CPU.
    let mut draw = |rows: usize, columns: usize, size: f64| {
        Tensor::from_vec(
            (0..rows * columns).map(|_| random.random_range(-size..size)).collect(),
            (rows, columns),
            &Device::Cpu,
        )
    };
    let weights = [Var::from_tensor(&draw(8, 2, 0.5)?)?, Var::from_tensor(&draw(1, 8, 0.1)?)?];
    let [hidden, output] = weights.each_ref().map(|weights| Linear::new(weights.as_tensor().clone(), None));
    let policy = |seen: &Tensor| Ok(output.forward(&hidden.forward(seen)?.tanh()?)?.tanh()?);
    let (mut optimizer, unseen) = (AdamW::new_lr(weights.to_vec(), 0.03)?, draw(32, 1, 1.5)?);
    for _ in 0..60 {
        optimizer.backward_step(&sway(&simulator, &draw(8, 1, 1.5)?, policy)?)?;
    }
    let idle = sway(&simulator, &unseen, |seen| Ok(seen.i((.., ..1))?.zeros_like()?))?.to_scalar::<f64>()?;
    let held = sway(&simulator, &unseen, policy)?.to_scalar::<f64>()?;
    println!("In unseen winds the hem sways {:.1} mm with the policy, and {:.1} mm without.", 1e3 * held, 1e3 * idle);
    Ok(())
}
