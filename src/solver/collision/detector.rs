//! Which pairs touch, and how far a move is free.

use super::pair::Pair;
use super::surfaces::Surfaces;
use crate::geometry::{Bounds, Point, Region};
use rayon::prelude::*;

/// Pairs that are worth a thread.
const PIECE: usize = 1024;

/// Keeps the pairs that are near for as long as every point stays within the bounds they were found for.
pub(crate) struct Detector<'a> {
    surfaces: &'a Surfaces,
    bounds: Vec<Bounds>,
    near: Vec<Pair>,
}

impl<'a> Detector<'a> {
    pub fn new(surfaces: &'a Surfaces) -> Self {
        Self { surfaces, bounds: Vec::new(), near: Vec::new() }
    }

    fn cover(&mut self, bounds: impl Iterator<Item = Bounds> + Clone) {
        if self.bounds.is_empty() || !bounds.clone().zip(&self.bounds).all(|(wanted, known)| known.holds(&wanted)) {
            self.bounds = bounds.map(|bounds| bounds.grown(0.5 * self.surfaces.thickness)).collect();
            self.near = self.surfaces.near(&self.bounds);
        }
    }

    pub fn touching(&mut self, points: &[Point]) -> Vec<(Pair, Region)> {
        self.cover(points.iter().map(|&point| Bounds::around([point])));
        self.near.par_iter().with_min_len(PIECE).filter_map(|pair| Some((*pair, pair.region(points)?))).collect()
    }

    /// The share of `moves`, at most all, that nothing stands in the way of.
    pub fn free_share(&mut self, points: &[Point], moves: &[Point]) -> f64 {
        self.cover(points.iter().zip(moves).map(|(&point, by)| Bounds::around([point, point + by])));
        let of_piece = |pairs: &[Pair]| pairs.iter().fold(1.0, |limit, pair| pair.free_share(points, moves, limit));
        self.near.par_chunks(PIECE).map(of_piece).reduce(|| 1.0, f64::min)
    }
}
