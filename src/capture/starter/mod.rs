//! A first scene for a recording, from a tape measure and a kitchen scale.
//!
//! `markers` and `clouds` each say what a take shows, and `draft` writes the text.

mod clouds;
mod draft;
mod markers;

use super::cloud::CloudTake;
use super::recording::{Conversion, Recording};
use super::take::Take;
use crate::error::{Error, Result};
use crate::scene::Scene;
use draft::Known;

/// The text of a commented scene that is ready to fit to `recording`: a cloth of `size` (width and height in m)
/// and `mass` (kg) that hangs, or that point clouds show on a table. What `conversion` leaves open is told from the first frames.
///
/// # Errors
/// If the markers form no grid, or one of another size; or if clouds show no such cloth.
pub fn starter_scene(recording: &Recording, size: [f64; 2], mass: f64, conversion: &Conversion) -> Result<String> {
    starter(recording, size, mass, None, conversion)
}

/// [`starter_scene`] for a cloth whose top corners are each held by a `jaw` of this width and height (m).
///
/// # Errors
/// As [`starter_scene`]; or if two such jaws do not fit on the cloth.
pub fn starter_scene_with_jaws(
    recording: &Recording,
    size: [f64; 2],
    mass: f64,
    jaw: [f64; 2],
    conversion: &Conversion,
) -> Result<String> {
    starter(recording, size, mass, Some(jaw), conversion)
}

fn starter(
    recording: &Recording,
    size: [f64; 2],
    mass: f64,
    jaw: Option<[f64; 2]>,
    conversion: &Conversion,
) -> Result<String> {
    if !(size.iter().all(|side| (1e-4..1e3).contains(side)) && (0.001..50.0).contains(&(mass / (size[0] * size[1])))) {
        let problem = format!(
            "{mass} kg on {} × {} m is no fabric's weight; give the size in metres and the mass in kilograms",
            size[0], size[1]
        );
        return Err(Error::input("--size and --mass", problem));
    }
    if jaw.is_some_and(|jaw| (0..2).any(|way| !(jaw[way] > 0.0 && jaw[way] < size[way] / 2.0))) {
        return Err(Error::input("--jaw", "must be over 0 and under half the cloth, in metres, such as 0.035x0.033"));
    }
    let known = Known { size, mass, jaw };
    let draft = match &recording.clouds {
        Some(all) => clouds::draft(recording, all, known, conversion)?,
        None => markers::draft(recording, known, conversion)?,
    };
    let text = draft.text(known);
    let scene = Scene::from_toml(&text)?;
    if CloudTake::of(&scene, recording)?.is_none() {
        Take::new(&scene, recording)?;
    }
    Ok(text)
}
