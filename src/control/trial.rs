//! How far the cloth ends from its goal, for each material, and how that changes with the controls.

use super::profile::Profile;
use crate::error::Result;
use crate::rollout::Setup;
use crate::scene::Goal;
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
    /// Where the cloth has to be after the clock's last step.
    pub goal: &'a Goal,
    pub ignores_contact: bool,
    pub stop: Option<&'a AtomicBool>,
    /// Counts each member's runs, forwards and backwards.
    pub rollouts: &'a Cell<usize>,
}

impl Trial<'_> {
    fn with_batch<T>(&self, numbers: &DVector<f64>, work: impl FnOnce(&Batch<'_>) -> Result<T>) -> Result<T> {
        let (layout, mut readout) = (&self.setup.model.layout, Readout::new());
        let rows = match self.goal {
            Goal::Centre(_) => readout.add_rows((0..3).map(|axis| {
                layout.position_indices().skip(axis).step_by(3).map(|index| (index, 1.0 / layout.nodes as f64))
            })),
            Goal::Shape(_) => readout.add_rows(layout.position_indices().map(|index| [(index, 1.0)])),
        };
        readout.read_after(self.clock.steps, rows);
        let applied = self.profile.applied(numbers, &self.clock).repeat(self.members);
        let run = Run {
            forces: FrameForces { values: &applied, substeps: 1 },
            ignores_contact: self.ignores_contact,
            stop: self.stop,
            ..self.setup.run(self.materials, self.clock)
        };
        work(&Batch { run, members: self.members, readout: &readout })
    }

    /// The outputs that would miss by nothing (m).
    fn target(&self) -> &[f64] {
        match self.goal {
            Goal::Centre(centre) => centre,
            Goal::Shape(shape) => shape.as_flattened(),
        }
    }

    fn count(&self) {
        self.rollouts.set(self.rollouts.get() + self.members);
    }

    /// Makes the norm of all misses their RMS distance.
    fn weight(&self) -> f64 {
        ((self.members * self.target().len() / 3) as f64).sqrt().recip()
    }

    /// Each member's miss in turn.
    pub fn misses(&self, numbers: &DVector<f64>) -> Result<DVector<f64>> {
        self.count();
        let ends = self.with_batch(numbers, |batch| self.setup.engine.forward(batch, &[])?.whole())?;
        Ok(DVector::from_fn(ends.len(), |index, _| {
            (ends[index] - self.target()[index % self.target().len()]) * self.weight()
        }))
    }

    /// The misses' slopes in the three numbers that all values share, across a third of their size.
    pub fn secants(&self, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let (width, mut slopes) = (
            (numbers.rows(0, 3).norm() / 6.0).max(0.01),
            DMatrix::zeros(self.members * self.target().len(), numbers.len()),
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

    /// The misses' Jacobian.
    pub fn slopes(&self, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let slopes = self.with_batch(numbers, |batch| match self.goal {
            Goal::Centre(_) => self.slopes_by_adjoints(batch, numbers),
            Goal::Shape(_) => self.slopes_by_tangents(batch, numbers),
        })?;
        Ok(slopes * self.weight())
    }

    /// One adjoint for each axis of the centre.
    fn slopes_by_adjoints(&self, batch: &Batch<'_>, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let (outputs, tapes) = self.setup.engine.record(batch)?;
        outputs.whole()?;
        self.count();
        let mut gradients = Vec::new();
        for axis in 0..3 {
            self.count();
            let seeds: Vec<f64> = (0..3 * self.members).map(|row| f64::from(row % 3 == axis)).collect();
            gradients.push(self.setup.engine.backward(batch, &tapes, &seeds)?.forces);
        }
        let mut slopes = DMatrix::zeros(3 * self.members, numbers.len());
        for number in 0..numbers.len() {
            let change = self.profile.slope(numbers, &self.clock, number);
            for (axis, gradient) in gradients.iter().enumerate() {
                for (member, gradient) in gradient.chunks(change.len()).enumerate() {
                    slopes[(3 * member + axis, number)] = gradient.iter().zip(&change).map(|(a, b)| a * b).sum();
                }
            }
        }
        Ok(slopes)
    }

    /// A shape has far more misses than there are numbers, so forward sensitivities cost less.
    fn slopes_by_tangents(&self, batch: &Batch<'_>, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let width = self.target().len();
        let direction =
            |number| Direction { forces: self.profile.slope(numbers, &self.clock, number), ..Direction::default() };
        let mut slopes = DMatrix::zeros(self.members * width, numbers.len());
        for first in (0..numbers.len()).step_by(DIRECTIONS) {
            self.count();
            let directions: Vec<Direction> = (first..numbers.len().min(first + DIRECTIONS)).map(direction).collect();
            let outputs = self.setup.engine.forward(batch, &directions)?;
            for member in 0..self.members {
                let mut block = slopes.view_mut((member * width, first), (width, directions.len()));
                block.copy_from_slice(&outputs.of(member)?[width..]);
            }
        }
        Ok(slopes)
    }
}
