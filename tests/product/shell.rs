//! Commands among signals, broken pipes and limits, as a shell sets them.

use crate::command_line::with_pendulum;
use crate::support::*;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use yarnfit::{Report, Stop};

/// `$Y` is the binary.
fn shell(folder: &Folder, script: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", script]).env("Y", env!("CARGO_BIN_EXE_yarnfit")).current_dir(folder.path("")).output().unwrap()
}

fn start(folder: &Folder, line: &str) -> Child {
    folder.command(line.split(' ')).stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
}

fn send(folder: &Folder, signal: &str, child: &Child) {
    assert!(shell(folder, &format!("kill -{signal} {}", child.id())).status.success());
}

fn names_in(folder: &Folder) -> Vec<String> {
    let entries = std::fs::read_dir(folder.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_signal_writes_the_best_result_so_far_though_the_log_has_closed() {
    let folder = Folder::new();
    // `timeout` sends its signal twice.
    for (number, signal) in [(1, "INT"), (2, "TERM $0; kill -TERM")] {
        let mut fit = start(&folder, "demo --out result");
        assert!(
            BufReader::new(fit.stderr.take().unwrap())
                .lines()
                .any(|line| line.unwrap().starts_with(&format!("iteration  {number}")))
        );
        send(&folder, &signal.replace("$0", &fit.id().to_string()), &fit);
        assert_eq!(fit.wait().unwrap().code(), Some(130));
        assert_eq!(Report::load(folder.path("result/report.json")).unwrap().stop, Stop::Interrupted);
    }
    assert!(Report::load(folder.path("result/earlier-1/report.json")).is_ok());
}

#[test]
fn a_closed_or_full_stream_loses_no_result() {
    let folder = with_pendulum();
    for (out, streams) in [("a", "2>&1 | head -1"), ("b", "2>/dev/full"), ("c", ">/dev/full"), ("d", ">&- 2>&-")] {
        shell(&folder, &format!("$Y fit scene.toml take.csv --set air.normal_drag=1 --quick --out {out} {streams}"));
        assert_eq!(
            Report::load(folder.path(&format!("{out}/report.json"))).unwrap().stop,
            Stop::Converged,
            "{streams}"
        );
    }
}

#[test]
fn nothing_stays_of_an_output_that_is_cut_short() {
    let folder = with_pendulum();
    let long =
        "simulate scene.toml --solver realtime --set cloth.grid=[40,40] --set time={frame=1e-4,frames=5000} --out";
    for (out, signal, number) in [("new/long.csv", "INT", 2), ("frames", "TERM", 15)] {
        let mut run = start(&folder, &format!("{long} {out}"));
        while !names_in(&folder).iter().any(|name| name.starts_with(".yarnfit-")) {
            assert!(run.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(5));
        }
        send(&folder, signal, &run);
        assert_eq!(
            (run.wait().unwrap().signal(), names_in(&folder).len()),
            (Some(number), 2),
            "{:?}",
            names_in(&folder)
        );
    }
    let too_large = shell(&folder, "ulimit -f 8; $Y simulate scene.toml --out long.csv");
    assert_eq!((too_large.status.code(), names_in(&folder).len()), (Some(2), 2));
}

#[test]
fn a_long_run_tells_a_log_how_far_it_is() {
    let folder = with_pendulum();
    for settings in [
        "--set time={frame=0.01,frames=1000000}",
        "--set time.frames=1000000",
        "--set time={frame=1,frames=100000} --solver realtime",
    ] {
        let mut run = start(&folder, &format!("simulate scene.toml --set cloth.grid=[4,5] {settings} --out long.png"));
        let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.starts_with("simulating: "));
        run.kill().unwrap();
        run.wait().unwrap();
        assert_mentions(line.unwrap(), &["%, about ", " left (", " s so far)"]);
    }
}

#[test]
fn what_will_not_fit_in_memory_is_refused_at_once() {
    let folder = with_pendulum();
    let cases = [
        ("--set cloth.grid=[2000,2000] --set time.frames=3", "cloth.grid"),
        ("--set cloth.grid=[2500,2500] --solver realtime --set time.frames=1", "cloth.grid"),
        ("--set cloth.grid=[14,14] --set time.frames=1000000", "time.frames"),
        ("--relief loose --levels 10", "levels"),
    ];
    for (settings, key) in cases {
        let start = Instant::now();
        let run = shell(
            &folder,
            &format!("set -f; ulimit -v 4000000; $Y simulate scene.toml --threads 2 {settings} --out o.glb"),
        );
        assert_mentions(String::from_utf8_lossy(&run.stderr), &[key, "would need about", "GB of memory"]);
        assert!(run.status.code() == Some(2) && start.elapsed() < Duration::from_secs(10));
    }
}

#[test]
fn a_cape_with_relief_is_written_within_6_gb() {
    let folder = Folder::new();
    let script = "ulimit -v 6000000; $Y simulate cape --threads 2 --set time.frame=0.001 --relief loose --out o.glb";
    assert!(shell(&folder, script).status.success());
    assert!((400e6..520e6).contains(&(folder.path("o.glb").metadata().unwrap().len() as f64)));
}
