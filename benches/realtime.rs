//! Prints the real-time tables of `docs/performance.md` and `docs/studies.md`. Words after `--` choose sections by name.

use std::error::Error;
use std::process::Command;
use std::time::Instant;
use yarnfit::{Bitmap, Cloth, PatternOptions, Player, Relief, ReliefOptions, Scene, Target};

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const FRAME: f64 = 1.0 / 60.0;
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The seconds that each frame takes.
fn frame_times(scene: &Scene, frames: usize) -> Outcome<Vec<f64>> {
    let mut cloth = Cloth::new(scene)?;
    let time = |_| {
        let start = Instant::now();
        cloth.step(FRAME)?;
        Ok(start.elapsed().as_secs_f64())
    };
    (0..frames).map(time).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// On one thread, so that the time on the clock is no less than the CPU's.
fn drop_test() -> Outcome {
    let scene = Scene::load(format!("{ROOT}/examples/drop.toml"))?;
    let ours = mean(&rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| frame_times(&scene, 60))?);
    println!("The drop at 64 × 64: {:.2} ms a frame", 1e3 * ours);
    Ok(())
}

/// The drop as MuJoCo's own grid, which can have its material: that is isotropic, and pinned.
const FLEXCOMP: &str = r#"<mujoco><option integrator="discrete" solver="CG"/><worldbody>
    <flexcomp name="cloth" type="grid" dim="2" count="64 64 1" spacing="0.015873 0.015873 0.015873" mass="0.2" radius="0.00025">
      <contact selfcollide="none"/><pin id="0 4032"/>
      <elasticity young="2.8868e6" poisson="0" thickness="3.4641e-4" elastic2d="both"/>
    </flexcomp></worldbody></mujoco>"#;

fn mujoco() -> Outcome {
    let (scene, folder) = (Scene::load(format!("{ROOT}/examples/drop.toml"))?, tempfile::tempdir()?);
    for (name, model) in [("its own grid", FLEXCOMP), ("the export", &yarnfit::export(&scene, Target::Mujoco)?.text)] {
        let path = folder.path().join("drop.xml");
        std::fs::write(&path, model)?;
        let run = Command::new("python3").arg(format!("{ROOT}/benches/mujoco_drop.py")).arg(path).output()?;
        let failed = |_| format!("MuJoCo did not run; `pip install mujoco`. {}", String::from_utf8_lossy(&run.stderr));
        let seconds: f64 = String::from_utf8_lossy(&run.stdout).trim().parse().map_err(failed)?;
        println!("The same in MuJoCo, as {name}: {:.0} ms a frame", 1e3 * seconds);
    }
    Ok(())
}

fn scenes() -> Outcome {
    println!(
        "Milliseconds a frame, as the mean and the 95th percentile:\n| Scene | Triangles | silk | cotton | flannel | denim | leather |"
    );
    for name in ["cape", "curtain", "skirt"] {
        print!("| {name} | {} |", Scene::load(name)?.triangles().len());
        for preset in ["silk", "cotton", "flannel", "denim", "leather"] {
            let mut times = frame_times(&Scene::load(name)?.with(&[format!("material='{preset}'")])?, 240)?;
            times.sort_by(f64::total_cmp);
            print!(" {:.1}, {:.1} |", 1e3 * mean(&times), 1e3 * times[228]);
        }
        println!();
    }
    Ok(())
}

/// From a request to the end of its reply, less the step, on one connection as a browser keeps it.
fn viewer() -> Outcome {
    for name in ["banner", "cape", "curtain", "skirt"] {
        let player = Player::new(&Scene::load(name)?, 0)?;
        let (url, agent) =
            (player.url() + "frame", ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build()));
        std::thread::spawn(|| player.serve());
        let trip = |_| -> Outcome<f64> {
            let (request, start) = (agent.post(&url).content_type("application/json"), Instant::now());
            let reply = request.send(format!(r#"{{"seconds": {FRAME}}}"#))?.body_mut().read_to_vec()?;
            let (seconds, length) = (start.elapsed().as_secs_f64(), u32::from_le_bytes(reply[..4].try_into()?));
            let header: serde_json::Value = serde_json::from_slice(&reply[4..][..length as usize])?;
            Ok(1e3 * seconds - header["milliseconds"].as_f64().ok_or("no time in the header")?)
        };
        let trips: Vec<f64> = (0..120).map(trip).collect::<Outcome<_>>()?;
        println!("A round trip to the viewer of `{name}`: {:.2} ms beyond the step", mean(&trips));
    }
    Ok(())
}

fn sheet() -> Outcome {
    let rings = "grip=[{nodes=[[0,0],[0,10],[0,20],[0,30]]}]";
    let curtain = Scene::load("curtain")?.with(&[rings, "cloth.grid=[31,41]", "obstacle=[]"])?;
    for (name, scene) in [("curtain", curtain), ("skirt", Scene::load("skirt")?)] {
        let scene = scene.with(&[
            "solver='sheet'",
            "cloth.self_contact=false",
            "time={frame=0.02, frames=125, substeps=1, iterations=1}",
        ])?;
        let start = Instant::now();
        yarnfit::simulate(&scene)?;
        println!(
            "`sheet`, {name} of {} triangles: {:.1} frames a second",
            scene.triangles().len(),
            125.0 / start.elapsed().as_secs_f64()
        );
    }
    Ok(())
}

fn textures() -> Outcome {
    println!("Milliseconds for a bitmap:\n| Sample | 128 × 128 | 256 × 256 | 512 × 512 | 1024 × 1024 |");
    for name in ["loose", "grid", "diamond"] {
        print!("| {name} |");
        for side in [128, 256, 512, 1024] {
            let start = Instant::now();
            Bitmap::sample(name)?.generate([side; 2], &PatternOptions::default())?;
            print!(" {:.0} |", 1e3 * start.elapsed().as_secs_f64());
        }
        println!();
    }
    let scene = Scene::of_material("cotton", &Default::default())?;
    let (mut relief, cloth) =
        (Relief::of_scene(&scene, &Bitmap::sample("loose")?, &ReliefOptions::default())?, Cloth::new(&scene)?);
    let start = Instant::now();
    (0..100).try_for_each(|_| relief.ride(cloth.vertices()))?;
    println!(
        "{} triangles ride on 17 × 17 nodes in {:.2} ms",
        relief.triangles().len(),
        10.0 * start.elapsed().as_secs_f64()
    );
    Ok(())
}

/// The error of each cheap scheme, against the yarn model on a grid twice as fine.
fn schemes() -> Outcome {
    let scene = Scene::from_toml(
        "material = 'fixtures/studies/flannel.toml'\ncloth = { size = [0.5, 0.5], grid = [17, 17], down = [0, 0.8, -0.6] }\ngrip = [{ edges = ['top'] }]\n\
         air = { wind = [0, 1, 0], normal_drag = 0.6 }\ntime = { frame = 0.02, frames = 50 }",
    )?;
    let truth = yarnfit::simulate(&scene.with(&["cloth.grid=[33,33]", "time.substeps=4"])?)?;
    for solver in ["yarn", "realtime", "springs", "centroids"] {
        let (run, mut squares) = (yarnfit::simulate(&scene.with(&[format!("solver='{solver}'")])?)?, Vec::new());
        for ((_, nodes), (_, fine)) in run.frames().zip(truth.frames()) {
            let square = |node: usize| {
                (0..3).map(|axis| (nodes[node][axis] - fine[node / 17 * 66 + node % 17 * 2][axis]).powi(2)).sum::<f64>()
            };
            squares.extend((0..nodes.len()).map(square));
        }
        println!("`{solver}` at 17 × 17 is {:.1} mm from the yarn model at 33 × 33", 1e3 * mean(&squares).sqrt());
    }
    Ok(())
}

fn main() -> Outcome {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let sections = [
        ("drop", drop_test as fn() -> _),
        ("mujoco", mujoco),
        ("scenes", scenes),
        ("viewer", viewer),
        ("sheet", sheet),
        ("textures", textures),
        ("schemes", schemes),
    ];
    sections
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
        .try_for_each(|(_, section)| section())
}
