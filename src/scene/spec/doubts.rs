//! What a valid scene has that its author is unlikely to have meant.

use super::garment::LARGEST_LIKELY;
use super::whole::Spec;
use crate::numbers::{first_few, number};
use std::collections::{BTreeMap, BTreeSet};

/// No fabric is lighter (kg/m²): the finest tulle has 8 g/m².
const LIGHTEST_LIKELY: f64 = 2e-3;
/// A frame that is longer (s) is likely to be a rate, or in ms.
const LONGEST_LIKELY_FRAME: f64 = 5.0;

impl Spec {
    pub fn doubts(&self) -> Vec<String> {
        let [width, height] = self.size().map(|side| number(side, 4));
        // A garment has said so of its file.
        let size = (self.extent() > LARGEST_LIKELY && self.topology().garment().is_none())
            .then(|| format!("the cloth is {width} × {height} m; its size is in metres, so was it given in mm or cm?"));
        let weight =
            Some(self.material.yarns().sheet().weight).filter(|&weight| weight < LIGHTEST_LIKELY).map(|weight| {
                format!(
                    "the fabric weighs {} g/m²; its weight is in g/m², so was it given in kg/m²?",
                    number(1e3 * weight, 3)
                )
            });
        let frame =
            self.time.frame.filter(|&frame| frame > LONGEST_LIKELY_FRAME && !self.time.is_static).map(|frame| {
                format!("time.frame is {frame} s; it is the time between frames, so was it given in ms or as a rate?")
            });
        [size, weight, frame, self.loose_pieces()].into_iter().flatten().collect()
    }

    /// Names the pieces of a garment that have no grip, where others have.
    fn loose_pieces(&self) -> Option<String> {
        let garment = self.topology().garment().filter(|_| !self.grips.iter().any(|grip| grip.picks_late()))?;
        let pieces = garment.pieces();
        let held: BTreeSet<usize> =
            self.grips.iter().flat_map(|grip| self.held_by(grip)).map(|node| pieces[node]).collect();
        let mut loose = BTreeMap::<usize, (usize, usize)>::new();
        for (vertex, piece) in
            garment.nodes.iter().enumerate().filter_map(|(vertex, node)| Some((vertex, pieces[(*node)?])))
        {
            if !held.contains(&piece) {
                loose.entry(piece).or_insert((vertex, 0)).1 += 1;
            }
        }
        let names = first_few(
            loose
                .values()
                .map(|(first, count)| format!("the piece of {count} vertices from the file's vertex {}", first + 1)),
        );
        (!held.is_empty() && !loose.is_empty()).then(|| {
            format!("cloth.mesh: nothing holds {names}, so it falls; sew it on with `l` lines, or give it a grip")
        })
    }
}
