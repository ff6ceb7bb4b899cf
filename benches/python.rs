//! Prints the table of `docs/python.md`: the same calls from Rust and from Python, in turns. The `python3` on the path
//! must have the package installed.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;
use yarnfit::{ArrayInputs, ArraySimulator, Cloth, Parameter, Scene};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SWUNG: &str = "material = 'cotton'
cloth = { size = [0.4, 0.4], grid = [10, 10] }
grip = [{ edges = ['top'], path = [[0, 0, 0, 0], [0.2, 0, 0.05, 0], [0.4, 0, -0.05, 0]] }]
air.normal_drag = 0.6
time = { frame = 0.01, frames = 50, substeps = 1 }";
const FRAMES: usize = 50;
/// Of the real-time cloth, in one turn. Each is one step of the solver, so that the call itself shows.
const STEPS: u32 = 2000;
const TURNS: usize = 40;

fn seconds(work: impl FnOnce() -> yarnfit::Result<()>) -> Outcome<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The shortest time that each of two kinds of work takes.
fn best(mut time: impl FnMut(usize) -> Outcome<f64>) -> Outcome<[f64; 2]> {
    (0..TURNS).try_fold([f64::INFINITY; 2], |[first, second], _| Ok([first.min(time(0)?), second.min(time(1)?)]))
}

fn main() -> Outcome {
    let mut child = Command::new("python3")
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/benches/python_calls.py"), SWUNG])
        .args([FRAMES.to_string(), STEPS.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut asking, answers) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let mut answers = BufReader::new(answers).lines();
    let mut in_python = move |job: &str| -> Outcome<f64> {
        writeln!(asking, "{job}")?;
        Ok(answers.next().ok_or("Python has ended; `pip install .` first")??.parse()?)
    };

    let scene = Scene::from_toml(SWUNG)?;
    let (simulator, inputs) = (ArraySimulator::new(&scene, &[Parameter::Bend])?, ArrayInputs::new(FRAMES));
    let rollout = || simulator.run(&inputs).map(drop);
    let gradient = || simulator.record(&inputs).and_then(|(run, tape)| tape.backward(&run.positions, &[])).map(drop);
    println!("| Call | Rust | Python | More |\n|---|---|---|---|");
    for (name, work) in [("rollout", &rollout as &dyn Fn() -> yarnfit::Result<()>), ("gradient", &gradient)] {
        let [rust, python] = best(|turn| if turn == 0 { seconds(work) } else { in_python(name) })?;
        println!("| {name} | {:.2} ms | {:.2} ms | {:.1}% |", 1e3 * rust, 1e3 * python, 100.0 * (python / rust - 1.0));
    }
    let steps = || {
        let mut cloth = Cloth::new(&scene)?;
        seconds(|| (0..STEPS).try_for_each(|_| cloth.step(1e-5)))
    };
    let times = best(|turn| if turn == 0 { steps() } else { in_python("steps") })?;
    let [rust, python] = times.map(|seconds| 1e6 * seconds / f64::from(STEPS));
    println!("| real-time step | {rust:.2} µs | {python:.2} µs | {:.2} µs |", python - rust);
    let [one, two] = best(|turn| in_python(["one thread", "two threads"][turn]))?;
    println!("Two Python threads make {:.2} times as many rollouts as one.", one / two);
    drop(in_python);
    child.wait()?;
    Ok(())
}
