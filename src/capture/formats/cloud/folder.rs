//! Which files of a folder are clouds, and what else belongs to them.

use super::camera::Camera;
use super::{depth, pcd, ply, times};
use crate::capture::clouds::{Cloud, Clouds};
use crate::capture::formats::listing::has_extension;
use crate::capture::formats::npy;
use crate::capture::recording::Recording;
use crate::error::{Error, Result};
use crate::files::{decode, read_bytes, read_text};
use crate::numbers::{first_few, sum_up};
use crate::scene::{Axis, Unit};
use crate::work::{Task, check_memory};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Extensions with their formats' names. The first that a folder has is read.
const KINDS: [(&str, &str); 4] =
    [("ply", "PLY clouds"), ("pcd", "PCD clouds"), ("npy", "NumPy clouds"), ("png", "depth pictures")];
/// Words in the names of pictures and arrays that are no frames.
const NOT_FRAMES: [&str; 6] = ["mask", "color", "colour", "rgb", "intrinsic", "extrinsic"];
/// A header is within so many bytes.
const HEADER: usize = 4096;

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn has_in_header(bytes: &[u8], words: &[u8]) -> bool {
    bytes[..bytes.len().min(HEADER)].windows(words.len()).any(|window| window == words)
}

/// Whether a file's content is a PLY or a PCD.
pub(in crate::capture::formats) fn is_one_cloud(bytes: &[u8]) -> bool {
    (bytes.starts_with(b"ply") && has_in_header(bytes, b"end_header")) || has_in_header(bytes, b"\nFIELDS x y z")
}

/// The frames among some `files`, if they have this `extension`.
fn frames_among(files: &[PathBuf], extension: &str) -> Vec<PathBuf> {
    let mut frames: Vec<PathBuf> = files.iter().filter(|file| has_extension(file, extension)).cloned().collect();
    let is_numbered = |file: &PathBuf| name_of(file).contains(|letter: char| letter.is_ascii_digit());
    let is_plain = |file: &PathBuf| !NOT_FRAMES.iter().any(|word| name_of(file).to_lowercase().contains(word));
    for is_frame in [&is_numbered as &dyn Fn(&PathBuf) -> bool, &is_plain] {
        if frames.iter().any(is_frame) {
            frames.retain(is_frame);
        }
    }
    frames
}

/// The inner result is what is wrong with this frame alone.
fn read_frame(path: &Path, camera: Option<&Camera>) -> Result<Result<Vec<[f32; 3]>, String>> {
    let bytes = read_bytes(path)?;
    let parse = if has_extension(path, "ply") { ply::read } else { pcd::read };
    Ok(match camera {
        _ if bytes.is_empty() => Err("the file is empty".to_owned()),
        Some(camera) => depth::read(path, &bytes, camera)?,
        None if has_extension(path, "npy") => npy::read_cloud(&bytes),
        None if has_in_header(&bytes, b"format binary") || has_in_header(&bytes, b"DATA binary") => parse(&bytes),
        None => parse(decode(&bytes).as_bytes()),
    })
}

fn camera(name: &str, files: &[PathBuf]) -> Result<Camera> {
    let is_camera = |file: &&PathBuf| {
        let is_named = ["intrinsic", "camera", "cam_k"].iter().any(|word| name_of(file).to_lowercase().contains(word));
        is_named && ["json", "txt", "csv"].iter().any(|extension| has_extension(file, extension))
    };
    let problem = "depth pictures need the camera's intrinsics; add intrinsics.json with fx, fy, cx and cy in pixels";
    let file = files.iter().find(is_camera).ok_or_else(|| Error::input(name, problem))?;
    Camera::parse(&file.display().to_string(), &read_text(file)?)
}

/// A warning if the `numbers` of the `frames` skip, with how many they do.
fn gaps(frames: &[PathBuf], numbers: &[f64]) -> (usize, Option<String>) {
    let before = frames.iter().zip(numbers.windows(2)).filter(|(_, pair)| pair[1] > pair[0] + 1.0);
    let names: Vec<String> = before.map(|(file, _)| name_of(file)).collect();
    let count = numbers[numbers.len() - 1] as usize + 1 - frames.len();
    (count, (count > 0).then(|| format!("frames are missing after {}; the others keep their times", first_few(&names))))
}

/// The clouds among a folder's `files`, if there are any. `read_markers` reads a capture file.
pub(in crate::capture::formats) fn read(
    name: &str,
    files: &[PathBuf],
    read_markers: impl Fn(&Path) -> Result<Recording>,
) -> Result<Option<Recording>> {
    let mut kinds = KINDS.iter().map(|&(extension, format)| (extension, format, frames_among(files, extension)));
    let Some((extension, format, frames)) = kinds.find(|(.., frames)| !frames.is_empty()) else { return Ok(None) };
    let named = |wanted: &str| files.iter().find(|file| name_of(file).eq_ignore_ascii_case(wanted));
    let camera = (extension == "png").then(|| camera(name, files)).transpose()?;
    let numbers = times::frame_numbers(&frames);
    let listed = named("times.csv")
        .map(|file| times::parse(&file.display().to_string(), &read_text(file)?, &frames))
        .transpose()?;
    let log = named("markers.csv").map(|file| read_markers(file)).transpose()?;
    if let Some(log) = log.as_ref().filter(|log| !log.has_times) {
        return Err(Error::input(&log.name, "it has no times; give a column `time` in seconds, on the clouds' clock"));
    }
    // A point takes no more memory than its file gives it, but for a picture's.
    let size = |file: &PathBuf| file.metadata().ok().filter(|_| camera.is_none()).map_or(u64::MAX, |file| file.len());
    let bytes: f64 = frames.iter().map(|file| size(file).min(Cloud::BYTES as u64) as f64).sum();
    check_memory(2.0 * bytes, || format!("its {} clouds", frames.len()), "split the recording")
        .map_err(|problem| Error::input(name, problem))?;

    let task = Task::new(&format!("reading {name}"), frames.len());
    let cloud = |(file, &time): (&PathBuf, &f64)| {
        let points = task.count(read_frame(file, camera.as_ref()))?;
        let problem = points.as_ref().err().cloned();
        let cloud = Cloud::new(time, points.unwrap_or_default());
        let problem = problem.or_else(|| (cloud.count == 0).then(|| "it has no points".to_owned()));
        Ok((cloud, problem.map(|problem| (file.clone(), problem))))
    };
    let times = listed.as_ref().map_or(&numbers, |(times, _)| times);
    // Collected in order first, so that the error reported does not depend on the threads.
    let results: Vec<Result<_>> = frames.par_iter().zip(times).map(cloud).collect();
    let (clouds, problems): (Vec<Cloud>, Vec<_>) = results.into_iter().collect::<Result<_>>()?;
    let problems: Vec<(PathBuf, String)> = problems.into_iter().flatten().collect();
    if problems.len() == frames.len() {
        return Err(Error::input(
            problems[0].0.display(),
            format!("{}, and no other frame can be used", problems[0].1),
        ));
    }

    let (skipped, gap) = gaps(&frames, &numbers);
    let mut recording = log.unwrap_or_else(|| Recording::new(name, format, Vec::new()));
    let warnings = problems.iter().map(|(file, problem)| format!("`{}` is left out: {problem}", name_of(file)));
    recording.warnings = sum_up(&recording.warnings.into_iter().chain(gap).chain(warnings).collect::<Vec<_>>());
    let clouds =
        Clouds { frames: clouds, unit: camera.as_ref().map(|_| Unit::Metre), missing: skipped + problems.len() };
    let mut recording = Recording {
        name: name.to_owned(),
        format: format.to_owned(),
        clouds: Some(Arc::new(clouds)),
        // A picture's rows run down.
        usual_up: camera.filter(|camera| camera.pose.is_none()).map(|_| Axis::MinusY),
        rate: None,
        has_times: listed.is_some(),
        assumes_seconds: listed.is_some_and(|(_, assumes)| assumes),
        ..recording
    };
    recording.warnings.extend(recording.doubt_of_time_unit().map(|(_, doubt)| doubt));
    Ok(Some(recording))
}
