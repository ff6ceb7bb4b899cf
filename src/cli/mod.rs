//! Arguments in, library calls, text out. Results go to standard output; all else to standard error.
//!
//! It lies in the library so that the Python package can bring the command too. It is no part of the interface.

// These panic if their stream is closed or full, which would lose the result.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod arguments;
mod device;
mod fitting;
mod inputs;
mod interrupt;
mod lab;
mod learning;
mod messages;
mod outputs;
mod simulating;
mod starting;
mod weaving;

pub use inputs::open_device;
pub use outputs::{Refusal, save_recording, save_trajectory};

use arguments::Command;
use clap::Parser;
use inputs::{SceneSource, load_recordings, load_scene, start};
use messages::{say, warn};
use outputs::{FAILURE, Outcome, SUCCESS, claim_file, claim_folder, print, wrote};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use yarnfit::{Bitmap, Conversion, Error, FitOptions, Overrides, Recording, Scene, Span, Target, host};

/// Runs the command with these `arguments`, of which the first is its name, and returns its exit status.
/// It takes over the process's signals and threads.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Command::parse_from(arguments);
    host::guard_inputs();
    warn(interrupt::watch().err().map(|error| format!("Ctrl-C will not keep the result so far ({error})")).as_slice());
    let outcome = run(command);
    messages::end_progress();
    outcome.unwrap_or_else(|refusal| {
        host::take_notes().into_iter().for_each(say);
        say(format!("error: {refusal}"));
        match refusal {
            Refusal::Library(Error::Diverged { .. }) => FAILURE,
            Refusal::Library(Error::Interrupted) => interrupt::INTERRUPTED,
            _ => 2,
        }
    })
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Demo { out, machine } => fitting::demo(&out, &start(&machine)?, machine.solver),
        Command::Train(training) => learning::train(training),
        Command::Guess { scene, recordings, guessing } => learning::guess(&scene, &recordings, guessing),
        Command::Preview { scene, out, weights, seed } => learning::preview(&scene, weights, seed, &out),
        Command::Play { scene, port } => learning::play(&scene, port),
        Command::Simulate { scene, along: Some(take), out, observe, gain, .. } if !observe.is_empty() => {
            simulating::track(&scene, &take, &observe, gain, &out)
        }
        Command::Simulate { scene, along, out, forces, save, relief, corrugation, .. } => {
            let sample = relief.map(Bitmap::sample).transpose()?;
            simulating::simulate(
                &scene,
                along.as_deref(),
                sample.map(|sample| (sample, corrugation.options())),
                &out,
                [forces.as_deref(), save.as_deref()],
            )
        }
        Command::Weave { draft, json, out } => weaving::weave(&draft, json, out.as_deref()),
        Command::Pattern { sample, size, out, growth } => weaving::pattern(&sample, size, &growth, &out),
        Command::Corrugate { mesh, sample, out, corrugation } => weaving::corrugate(&mesh, &sample, &corrugation, &out),
        Command::Fit { scene, recordings, forces, out, validate, quick, starts, guess, guessing } => {
            let validation = load_recordings(&validate)?;
            let options = FitOptions { validation, quick, starts: starts as usize, ..FitOptions::default() };
            fitting::fit(
                &scene,
                [&recordings, &forces],
                options,
                (guess || guessing.is_asked_for()).then(|| guessing.options()),
                &out,
            )
        }
        Command::Control { scene, out } => fitting::control(&scene, &out),
        Command::Sweep { scene, recordings, vary, out } => sweep(&scene, &recordings, &vary, &out),
        Command::Export { material, to, out, set } => export(&material, to, out.as_deref(), set),
        Command::CheckDevice { device } => device::check(&device.open()?),
        Command::CheckGradients { scene } => check_gradients(&load_scene(&scene)?),
        Command::Inspect { recording, json } => inspect(&Recording::load(recording)?, json),
        Command::Convert { recording, out, facts } => convert(&recording, &out, &facts.conversion()),
        Command::Init(starting) => starting.run(),
        Command::Lab(testing) => lab::run(testing),
    }
}

fn sweep(source: &SceneSource, recordings: &[PathBuf], spans: &[Span], out: &Path) -> Outcome {
    claim_folder(out, host::SWEEP_FILES)?;
    let sweep = yarnfit::sweep(&load_scene(source)?, &load_recordings(recordings)?, spans)?;
    warn(&sweep.warnings);
    sweep.save(out)?;
    wrote(&out.join("sweep.png"), "");
    print(&sweep.to_string())
}

fn export(material: &str, target: Target, out: Option<&Path>, set: Vec<String>) -> Outcome {
    let scene = Scene::of_material(material, &Overrides { set, ..Overrides::default() })?;
    let export = yarnfit::export(&scene, target)?;
    warn(&export.dropped.iter().map(|part| format!("{target} drops {part}")).collect::<Vec<_>>());
    let Some(out) = out else { return print(export.text.trim_end()) };
    claim_file(out)?;
    export.save(out)?;
    wrote(out, "");
    Ok(SUCCESS)
}

fn check_gradients(scene: &Scene) -> Outcome {
    let checks = yarnfit::check_gradients(scene)?;
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    let mut lines =
        vec![format!("{:width$}  {:>14}  {:>14}  {:>14}  {:>8}", "", "adjoint", "forward", "differences", "error")];
    for check in &checks {
        let verdict = match (check.passes, check.is_resolved) {
            (true, _) if check.difference == 0.0 => format!("{:>8}  no effect", "-"),
            (true, _) => format!("{:8.1e}  ok", check.relative_error),
            (false, true) => format!("{:8.1e}  FAILED", check.relative_error),
            (false, false) => format!("{:8.1e}  not resolved: it hardly moves the cloth", check.relative_error),
        };
        lines.push(format!(
            "{:width$}  {:14.6e}  {:14.6e}  {:14.6e}  {verdict}",
            check.name, check.adjoint, check.forward, check.difference
        ));
    }
    let open = checks.iter().filter(|check| !check.is_resolved).count();
    lines.extend(
        (open > 0).then(|| format!("\n{open} of {} are not checked, since rounding hides them.", checks.len())),
    );
    print(&lines.join("\n"))?;
    let has_passed = checks.iter().any(|check| check.passes && check.difference != 0.0);
    Ok(if has_passed && checks.iter().all(|check| check.passes || !check.is_resolved) { SUCCESS } else { FAILURE })
}

fn inspect(recording: &Recording, json: bool) -> Outcome {
    let summary = recording.summary();
    if json {
        return outputs::print_json(&summary);
    }
    warn(&summary.warnings);
    let unknown = || "unknown".to_owned();
    let more = if summary.markers > 12 { ", ..." } else { "" };
    let names = summary.names[..summary.markers.min(12)].join(", ");
    let range = |[low, high]: [[f64; 3]; 2]| {
        [0, 1, 2].map(|axis| format!("{} {:.3} to {:.3}", ["x", "y", "z"][axis], low[axis], high[axis])).join(", ")
    };
    let rows = [
        ("format", Some(summary.format)),
        ("frames", Some(summary.frames.to_string())),
        ("points", summary.points.map(|[fewest, usual, most]| format!("{usual} a frame ({fewest} to {most})"))),
        ("within", summary.bounds.map(range)),
        (
            "markers",
            Some(if names.is_empty() { "none".to_owned() } else { format!("{} ({names}{more})", summary.markers) }),
        ),
        ("rate", Some(summary.rate.map_or_else(unknown, |rate| format!("{} Hz", (rate * 1e4).round() / 1e4)))),
        ("unit", Some(summary.unit.map_or_else(unknown, |unit| unit.to_string()))),
        (
            "up",
            Some(summary.up.map_or_else(|| "z, unless recording.up says otherwise".to_owned(), |up| up.to_string())),
        ),
        ("missing", Some(summary.missing.to_string())),
    ];
    print(
        &rows.into_iter().filter_map(|(name, text)| Some(format!("{name:9}{}", text?))).collect::<Vec<_>>().join("\n"),
    )
}

fn convert(recording: &Path, out: &Path, conversion: &Conversion) -> Outcome {
    claim_file(out)?;
    let converted = Recording::load(recording)?.converted(conversion)?;
    warn(converted.warnings());
    let turn = |up| format!("the file has {up} up, and its axes are kept; pass --up {up} to make that Z");
    warn(converted.summary().up.map(turn).as_slice());
    save_recording(&converted, out)?;
    Ok(SUCCESS)
}
