//! How far the cloth ends from its goal, for each material, and how that changes with the controls.

use super::profile::Profile;
use crate::error::Result;
use crate::rollout::Setup;
use crate::solver::{Batch, Clock, Direction, FrameForces, Readout, Run};
use nalgebra::{DMatrix, DVector};
use std::cell::Cell;
use std::sync::atomic::AtomicBool;

/// Sensitivities that one rollout carries.
const DIRECTIONS: usize = 8;

pub(super) struct Trial<'a> {
    pub setup: &'a Setup,
    pub profile: &'a Profile<'a>,
    /// A row of the model's parameters for each member.
    pub materials: &'a [f64],
    pub members: usize,
    pub clock: Clock,
    /// The centre, or every node's position (m), after the last step.
    pub goal: Vec<f64>,
    pub stop: Option<&'a AtomicBool>,
    /// Counts each member's runs, forwards and backwards.
    pub rollouts: &'a Cell<usize>,
}

impl Trial<'_> {
    fn with_batch<T>(&self, numbers: &DVector<f64>, work: impl FnOnce(&Batch<'_>) -> Result<T>) -> Result<T> {
        let (layout, mut readout) = (&self.setup.model.layout, Readout::new());
        let rows = match self.goal.len() {
            3 => readout.add_rows((0..3).map(|axis| {
                layout.position_indices().skip(axis).step_by(3).map(|index| (index, 1.0 / layout.nodes as f64))
            })),
            _ => readout.add_rows(layout.position_indices().map(|index| [(index, 1.0)])),
        };
        readout.read_after(self.clock.steps, rows);
        let applied = self.profile.applied(numbers, &self.clock).repeat(self.members);
        let run = Run {
            forces: FrameForces { values: &applied, substeps: 1 },
            stop: self.stop,
            ..self.setup.run(self.materials, self.clock)
        };
        work(&Batch { run, members: self.members, readout: &readout })
    }

    fn count(&self) {
        self.rollouts.set(self.rollouts.get() + self.members);
    }

    /// Makes the norm of all misses their RMS distance.
    fn weight(&self) -> f64 {
        ((self.members * self.goal.len() / 3) as f64).sqrt().recip()
    }

    /// Each member's miss in turn.
    pub fn misses(&self, numbers: &DVector<f64>) -> Result<DVector<f64>> {
        self.count();
        let ends = self.with_batch(numbers, |batch| self.setup.engine.forward(batch, &[])?.whole())?;
        Ok(DVector::from_fn(ends.len(), |index, _| (ends[index] - self.goal[index % self.goal.len()]) * self.weight()))
    }

    /// The misses' slopes in the three numbers that all values share, across a third of their size.
    pub fn secants(&self, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let (width, mut slopes) = (
            (numbers.rows(0, 3).norm() / 6.0).max(0.01),
            DMatrix::zeros(self.members * self.goal.len(), numbers.len()),
        );
        for axis in 0..3 {
            let step = DVector::from_fn(numbers.len(), |number, _| width * f64::from(number == axis));
            slopes.set_column(
                axis,
                &((self.misses(&(numbers + &step))? - self.misses(&(numbers - step))?) / (2.0 * width)),
            );
        }
        Ok(slopes)
    }

    /// The misses' Jacobian: by three adjoints for a centre, and by sensitivities for a shape.
    pub fn slopes(&self, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let (engine, width) = (&self.setup.engine, self.goal.len());
        let direction =
            |number| Direction { forces: self.profile.slope(numbers, &self.clock, number), ..Direction::default() };
        let mut slopes = DMatrix::zeros(self.members * width, numbers.len());
        self.with_batch(numbers, |batch| {
            if width == 3 {
                let (outputs, tapes) = engine.record(batch)?;
                outputs.whole()?;
                self.count();
                for axis in 0..3 {
                    self.count();
                    let seeds: Vec<f64> = (0..slopes.nrows()).map(|row| f64::from(row % 3 == axis)).collect();
                    let gradient = engine.backward(batch, &tapes, &seeds)?.forces;
                    for (number, change) in (0..numbers.len()).map(direction).enumerate() {
                        for (member, gradient) in gradient.chunks(change.forces.len()).enumerate() {
                            slopes[(3 * member + axis, number)] =
                                gradient.iter().zip(&change.forces).map(|(a, b)| a * b).sum();
                        }
                    }
                }
                return Ok(());
            }
            for first in (0..numbers.len()).step_by(DIRECTIONS) {
                self.count();
                let directions: Vec<Direction> =
                    (first..numbers.len().min(first + DIRECTIONS)).map(direction).collect();
                let outputs = engine.forward(batch, &directions)?;
                for member in 0..self.members {
                    slopes
                        .view_mut((member * width, first), (width, directions.len()))
                        .copy_from_slice(&outputs.of(member)?[width..]);
                }
            }
            Ok(())
        })?;
        Ok(slopes * self.weight())
    }
}
