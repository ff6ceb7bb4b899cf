//! How far the cloth ends from its goal, for each material, and how that changes with the controls.

use super::profile::Profile;
use super::strain::StrainLimit;
use crate::error::Result;
use crate::geometry::Point;
use crate::rollout::Setup;
use crate::scene::Goal;
use crate::solver::model::Field;
use crate::solver::{Batch, Clock, Direction, FrameForces, Readout, Run};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use std::cell::Cell;
use std::sync::atomic::AtomicBool;

/// Sensitivities that one rollout carries.
const DIRECTIONS: usize = 8;
/// Strain is looked at after at most so many steps, evenly spread.
const MOST_LOOKS: usize = 100;
/// A cloth that should have landed misses by as far as its centre would go in this time (s).
const COASTING: f64 = 1.5;

pub(super) struct Trial<'a> {
    pub setup: &'a Setup,
    pub profile: &'a Profile<'a>,
    /// A row of the model's parameters for each member.
    pub materials: &'a [f64],
    pub members: usize,
    pub clock: Clock,
    /// Where the cloth has to be after the clock's last step.
    pub goal: &'a Goal,
    pub strain: Option<&'a StrainLimit>,
    /// Whether the cloth has to be at rest there. That has no slopes to speak of, but keeps the search going.
    pub lands: bool,
    pub ignores_contact: bool,
    pub stop: Option<&'a AtomicBool>,
    /// Counts each member's runs, forwards and backwards.
    pub rollouts: &'a Cell<usize>,
}

impl Trial<'_> {
    fn with_batch<T>(&self, numbers: &DVector<f64>, work: impl FnOnce(&Batch<'_>) -> Result<T>) -> Result<T> {
        let (layout, mut readout) = (&self.setup.model.layout, Readout::new());
        if self.strain.is_some() {
            let rows = readout.add_rows(layout.position_indices().map(|index| [(index, 1.0)]));
            (1..=self.looks())
                .for_each(|look| readout.read_after(look * self.clock.steps / self.looks(), rows.clone()));
        }
        let mean = |field: Field| {
            (0..3).map(move |axis| {
                (0..layout.nodes).map(move |node| (field.index(axis, node), 1.0 / layout.nodes as f64))
            })
        };
        let speed = readout.add_rows(mean(layout.state.velocity));
        readout.read_after(self.clock.steps, speed);
        let rows = match self.goal {
            Goal::Centre(_) => readout.add_rows(mean(layout.state.coordinates)),
            Goal::Shape(_) => readout.add_rows(layout.position_indices().map(|index| [(index, 1.0)])),
        };
        readout.read_after(self.clock.steps, rows);
        let applied = self.profile.applied(numbers, &self.clock).repeat(self.members);
        let drive = &self.profile.drive(numbers, &self.clock, &self.setup.experiment.drive);
        let run = Run {
            drive,
            forces: FrameForces { values: &applied, substeps: 1, steers: false },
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

    /// How often a run's strain is looked at. Those positions come before the centre's velocity and the goal's outputs.
    fn looks(&self) -> usize {
        self.strain.map_or(0, |_| self.clock.steps.min(MOST_LOOKS))
    }

    /// How many misses each member has: those of the goal, one for each look, and one for a landing.
    fn width(&self) -> usize {
        self.target().len() + self.looks() + usize::from(self.lands)
    }

    /// The RMS distance (m) from the goal that some `misses` stand for.
    pub fn distance(&self, misses: &DVector<f64>) -> f64 {
        let of_goal = misses.as_slice().chunks(self.width()).flat_map(|member| &member[..self.target().len()]);
        of_goal.map(|miss| miss * miss).sum::<f64>().sqrt()
    }

    /// Parts one member's outputs into the positions at each look, and the goal's.
    fn split<'o>(&self, outputs: &'o [f64]) -> (std::slice::Chunks<'o, f64>, &'o [f64]) {
        let (looks, end) = outputs.split_at(outputs.len() - self.target().len());
        (looks[..looks.len() - 3].chunks(3 * self.setup.model.layout.nodes), end)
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
        let outputs = self.with_batch(numbers, |batch| self.setup.engine.forward(batch, &[])?.whole())?;
        let of_member = |outputs: &[f64]| -> Vec<f64> {
            let (looks, end) = self.split(outputs);
            let speed = Point::from_column_slice(&outputs[outputs.len() - end.len() - 3..][..3]).norm();
            let coasting = self.lands.then(|| COASTING * speed / (self.members as f64).sqrt());
            let strains = looks.filter_map(|positions| Some(self.strain?.miss(positions)));
            end.iter()
                .zip(self.target())
                .map(|(at, wanted)| (at - wanted) * self.weight())
                .chain(strains)
                .chain(coasting)
                .collect()
        };
        Ok(outputs.chunks(outputs.len() / self.members).flat_map(of_member).collect::<Vec<_>>().into())
    }

    /// The misses' slope in one number, across this `width` to either side.
    fn secant(&self, numbers: &DVector<f64>, number: usize, width: f64) -> Result<DVector<f64>> {
        let step = DVector::from_fn(numbers.len(), |other, _| width * f64::from(other == number));
        let mut slopes = (self.misses(&(numbers + &step))? - self.misses(&(numbers - step))?) / (2.0 * width);
        if self.lands {
            slopes.iter_mut().skip(self.width() - 1).step_by(self.width()).for_each(|slope| *slope = 0.0);
        }
        Ok(slopes)
    }

    /// The misses' slopes in the three numbers that all values share, across a third of their size.
    pub fn secants(&self, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let width = (numbers.rows(0, 3).norm() / 6.0).max(0.01);
        let mut slopes = DMatrix::zeros(self.members * self.width(), numbers.len());
        for axis in 0..3 {
            slopes.set_column(axis, &self.secant(numbers, axis, width)?);
        }
        Ok(slopes)
    }

    /// The misses' Jacobian. A release moves by whole steps, and so has a secant.
    pub fn slopes(&self, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let mut slopes = self.with_batch(numbers, |batch| match (self.goal, self.strain) {
            (Goal::Centre(_), None) => self.slopes_by_adjoints(batch, numbers),
            _ => self.slopes_by_tangents(batch, numbers),
        })?;
        for number in self.profile.releases() {
            slopes.set_column(number, &self.secant(numbers, number, self.profile.release_step(&self.clock))?);
        }
        Ok(slopes)
    }

    /// One adjoint for each axis of the centre.
    fn slopes_by_adjoints(&self, batch: &Batch<'_>, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let (outputs, tapes) = self.setup.engine.record(batch)?;
        outputs.whole()?;
        self.count();
        let mut gradients = Vec::new();
        for axis in 0..3 {
            self.count();
            let seeds: Vec<f64> = (0..6 * self.members).map(|row| f64::from(row % 6 == 3 + axis)).collect();
            gradients.push(self.setup.engine.backward(batch, &tapes, &seeds)?.forces);
        }
        let mut slopes = DMatrix::zeros(self.members * self.width(), numbers.len());
        for number in 0..numbers.len() {
            let change = self.profile.slope(numbers, &self.clock, number);
            for (axis, gradient) in gradients.iter().enumerate() {
                for (member, gradient) in gradient.chunks(change.len()).enumerate() {
                    slopes[(member * self.width() + axis, number)] =
                        gradient.iter().zip(&change).map(|(a, b)| a * b).sum();
                }
            }
        }
        Ok(slopes * self.weight())
    }

    /// A shape or a strain has far more misses than there are numbers, so forward sensitivities cost less.
    fn slopes_by_tangents(&self, batch: &Batch<'_>, numbers: &DVector<f64>) -> Result<DMatrix<f64>> {
        let (smooth, profile, clock, engine) =
            (self.profile.releases().start, self.profile, &self.clock, &self.setup.engine);
        let direction = |number| Direction { forces: profile.slope(numbers, clock, number), ..Direction::default() };
        let carry = |first: usize| {
            engine.forward(batch, &(first..smooth.min(first + DIRECTIONS)).map(direction).collect::<Vec<_>>())
        };
        let groups: Vec<_> = (0..smooth).into_par_iter().step_by(DIRECTIONS).map(carry).collect();
        let mut slopes = DMatrix::zeros(self.members * self.width(), numbers.len());
        for (group, outputs) in groups.into_iter().enumerate() {
            self.count();
            let outputs = outputs?;
            for member in 0..self.members {
                let (values, changes) = outputs.of(member)?.split_at(batch.readout.len);
                for (number, change) in (group * DIRECTIONS..).zip(changes.chunks(values.len())) {
                    let ((looks, _), (changes, end)) = (self.split(values), self.split(change));
                    let strains = looks
                        .zip(changes)
                        .filter_map(|(positions, change)| Some(self.strain?.slope(positions, change)));
                    let column = end.iter().map(|slope| slope * self.weight()).chain(strains);
                    (member * self.width()..).zip(column).for_each(|(row, slope)| slopes[(row, number)] = slope);
                }
            }
        }
        Ok(slopes)
    }
}
