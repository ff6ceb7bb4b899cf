//! One time step: forwards, with tangents, and backwards.
//!
//! Derivatives come from the converged equations: with `g` the potential's gradient and `H` its
//! Hessian, a change `dg` at fixed unknowns moves them by `-H⁻¹ dg`.

use super::clock::Tick;
use super::contact::{Contact, Timing};
use super::linear::LinearSolver;
use super::model::{Model, Scheme, Strikes};
use super::newton::Newton;
use super::run::{Direction, FrameForces, Run};
use super::statics::find_equilibrium;
use super::vectors::{self, clear};
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use std::sync::Arc;

pub(super) struct Stepper<'a> {
    pub run: &'a Run<'a>,
    pub workspace: Workspace<'a>,
    linear: LinearSolver<'a>,
    newton: Newton,
    contact: Option<Contact<'a>>,
    /// For each pass, once tangents have been carried.
    tangent_kernels: Option<Arc<[Kernel]>>,
    /// One column of unknowns for each derivative.
    columns: Vec<f64>,
}

impl<'a> Stepper<'a> {
    /// `derivatives` is the number of tangents, or 1 for the adjoint.
    pub fn new(run: &'a Run<'a>, derivatives: usize) -> Self {
        let model = run.model;
        Self {
            run,
            workspace: Workspace::new(model, run.parameters, derivatives),
            linear: LinearSolver::new(&model.pattern),
            newton: Newton::new(model.unknowns.len()),
            contact: model
                .surfaces
                .as_ref()
                .filter(|_| !run.ignores_contact)
                .map(|surfaces| Contact::new(model, surfaces)),
            tangent_kernels: None,
            columns: vec![0.0; derivatives * model.unknowns.len()],
        }
    }

    /// One that holds the run's first state.
    pub fn at_start(run: &'a Run<'a>, derivatives: usize) -> Self {
        let mut stepper = Self::new(run, derivatives);
        match run.initial {
            Some(state) => stepper.workspace.memory[..state.len()].copy_from_slice(state),
            None => stepper.workspace.run(&run.model.stages.start),
        }
        stepper
    }

    /// Drops all that was learnt from earlier steps, so that what follows depends on the state alone.
    pub fn forget(&mut self) {
        self.newton.forget();
        self.linear.forget();
    }

    pub fn has_contact(&self) -> bool {
        self.contact.is_some()
    }

    /// Whether anything pressed on anything at the end of the last solve.
    pub fn is_touching(&self) -> bool {
        self.contact.as_ref().is_some_and(Contact::is_touching)
    }

    /// The weights of a step from the present state.
    fn scheme(&self, tick: &Tick, strikes: bool) -> Scheme<f64> {
        let (state, memory) = (&self.run.model.layout.state, &self.workspace.memory);
        let cut_length = Some(memory[state.cut_length]).filter(|&length| length > 0.0);
        let tick = Tick { earlier_length: tick.earlier_length.map(|length| cut_length.unwrap_or(length)), ..*tick };
        Scheme::of(&tick, Strikes { before: memory[state.has_struck] > 0.0, now: strikes })
    }

    fn set_inertia(&mut self, tick: &Tick) {
        if self.linear.set_inertia(self.run.model.node_mass / (tick.length * tick.length)) {
            self.newton.expire();
        }
    }

    /// Sets the step's inputs and runs what comes before the solve.
    fn prepare(&mut self, tick: &Tick, scheme: Scheme<f64>) -> Result<()> {
        self.run.check_stop()?;
        let Run { model, drive, forces, .. } = *self.run;
        let (layout, memory) = (&model.layout, &mut self.workspace.memory);
        clear(&mut memory[layout.derived()]);
        forces.write(tick, layout, memory);
        for (node, force) in drive.forces(tick) {
            (0..3).for_each(|axis| memory[layout.applied.index(axis, node)] += force[axis]);
        }
        memory[layout.mover_shifts..]
            .iter_mut()
            .zip(drive.inputs(tick.from, tick.to, self.run.delay()))
            .for_each(|(slot, value)| *slot = value);
        self.workspace.set_scheme(scheme);
        self.set_inertia(tick);
        self.workspace.run(&model.stages.before);
        if let Some(field) = &drive.field {
            let memory = &mut self.workspace.memory;
            for node in 0..layout.nodes {
                let (wind, gradient) = field.at([0, 1, 2].map(|axis| memory[layout.lagged.index(axis, node)]).into());
                for (component, &value) in wind.iter().chain(&gradient).enumerate() {
                    memory[layout.local_wind.index(component, node)] = value;
                }
            }
        }
        Ok(())
    }

    /// Computes the next state, and leaves the present one in place.
    pub fn solve(&mut self, tick: &Tick) -> Result<()> {
        let scheme = self.scheme(tick, false);
        self.prepare(tick, scheme)?;
        let Self { run, workspace, linear, newton, contact, .. } = self;
        contact
            .iter_mut()
            .for_each(|contact| contact.begin(&workspace.memory, Timing { scheme, drive: run.drive, tick }));
        let is_stopped = || run.check_stop().is_err();
        let solved = if tick.is_static {
            newton.forget();
            let rests = |workspace: &mut Workspace<'_>, linear: &mut LinearSolver<'_>| {
                let Model { layout, leading, has_potential, .. } = run.model;
                if tick.index.is_none() && *has_potential && !leading.is_empty() {
                    let tethers = layout.tethers..layout.parameters;
                    workspace.memory[tethers.clone()].copy_from_slice(leading);
                    // Even a search that fails has come nearer to what was seen.
                    find_equilibrium(workspace, linear, false, is_stopped);
                    workspace.memory[tethers].fill(0.0);
                }
                find_equilibrium(workspace, linear, tick.index.is_some(), is_stopped)
            };
            match contact {
                Some(contact) => {
                    contact.try_without(workspace, |workspace| rests(workspace, linear))
                        || newton.solve(workspace, linear, Some(contact))
                }
                None => rests(workspace, linear),
            }
        } else {
            newton.solve(workspace, linear, contact.as_mut())
        };
        if !solved {
            self.run.check_stop()?;
            return Err(Error::diverged(tick.to));
        }
        // BDF2 would amplify what a step that stops early has left unsolved, as it does an impact.
        let strikes = self.run.model.iterations.is_some() || self.contact.as_ref().is_some_and(Contact::strikes);
        if strikes && !tick.is_static {
            self.workspace.set_scheme(self.scheme(tick, true));
            self.workspace.memory[self.run.model.layout.next.has_struck] = 1.0;
        }
        self.workspace.run(&self.run.model.stages.after);
        Ok(())
    }

    /// Makes the next state the present one, in the values and in `tangents` copies.
    pub fn commit(&mut self, tangents: usize) {
        let state_len = self.run.model.layout.state_len;
        for copy in 0..=tangents {
            let (state, next) = self.workspace.copy(copy).split_at_mut(state_len);
            vectors::copy(state, next);
        }
    }

    /// Overwrites `columns` with `H⁻¹ columns`. Only contact makes `H` differ from its transpose.
    /// Its `hessian` is assembled unless it is given.
    fn solve_columns(&mut self, tick: &Tick, hessian: Option<&[f64]>, transposed: bool) -> Result<()> {
        if self.columns.iter().all(|&value| value == 0.0) {
            return Ok(());
        }
        let model = self.run.model;
        match hessian {
            Some(hessian) => self.linear.matrix_mut().copy_from_slice(hessian),
            None => self.workspace.assemble(&model.stages.terms, self.linear.matrix_mut()),
        }
        self.linear.uncouple();
        if let Some(contact) = &self.contact {
            contact.couple_exactly(&mut self.linear, transposed);
        }
        if tick.is_static {
            self.linear.prefer_direct();
        }
        let solved = self.linear.solve(&mut self.columns, model.derivative_tolerance);
        if solved { Ok(()) } else { Err(Error::diverged(tick.to)) }
    }

    /// Takes a step that another stepper has solved, given that one's `memory` and `hessian`, with the tangents along `directions`.
    pub fn follow(&mut self, tick: &Tick, memory: &[f64], hessian: &[f64], directions: &[Direction]) -> Result<()> {
        self.workspace.copy(0).copy_from_slice(memory);
        self.set_inertia(tick);
        self.advance_tangents(tick, directions, Some(hessian))?;
        self.commit(directions.len());
        Ok(())
    }

    /// After [`Self::solve`], carries the tangents along `directions` to the next state.
    pub fn advance_tangents(&mut self, tick: &Tick, directions: &[Direction], hessian: Option<&[f64]>) -> Result<()> {
        let tangents = directions.len();
        let kernels = &Arc::clone(self.tangent_kernels.get_or_insert_with(|| self.run.model.tangents(tangents)));
        let Model { layout, stages, unknowns, .. } = self.run.model;
        let column = |copy: usize| (copy - 1) * unknowns.len()..copy * unknowns.len();
        for (copy, direction) in (1..).zip(directions) {
            let tangent = self.workspace.copy(copy);
            tangent[layout.derived()].fill(0.0);
            FrameForces { values: &direction.forces, ..self.run.forces }.write(tick, layout, tangent);
        }
        self.workspace.run_derived(kernels, stages.before.clone().chain(stages.terms.clone()));
        self.contact.iter_mut().for_each(|contact| contact.linearise(&self.workspace.memory));
        for copy in 1..=tangents {
            self.contact.iter().for_each(|contact| contact.add_tangent(self.workspace.copy(copy)));
            self.workspace.gather(copy * layout.len + layout.gradient.range().start, &mut self.columns[column(copy)]);
        }
        self.solve_columns(tick, hessian, false)?;
        for copy in 1..=tangents {
            let coordinates = copy * layout.len + layout.next.coordinates.range().start;
            self.workspace.scatter(coordinates, &self.columns[column(copy)], |entry, value| *entry -= value);
        }
        self.workspace.run_derived(kernels, stages.after.clone());
        Ok(())
    }

    /// Turns the adjoint of the state `after` a step into that of the state `before` it. The
    /// adjoints of the step's inputs are left in the workspace; those of the parameters add up.
    pub fn reverse(&mut self, tick: &Tick, before: &[f64], after: &[f64]) -> Result<()> {
        let model @ Model { layout, stages, .. } = self.run.model;
        let (state_len, kernels) = (layout.state_len, model.adjoints());
        self.workspace.memory[..state_len].copy_from_slice(before);
        let scheme = self.scheme(tick, after[layout.state.has_struck] > 0.0);
        self.prepare(tick, scheme)?;
        self.workspace.memory[layout.next.coordinates.range()]
            .copy_from_slice(&after[layout.state.coordinates.range()]);

        let adjoint = self.workspace.copy(1);
        adjoint.copy_within(..state_len, state_len);
        adjoint[..state_len].fill(0.0);
        adjoint[2 * state_len..layout.parameters].fill(0.0);
        self.workspace.run_derived(kernels, stages.after.clone().rev());
        self.workspace.gather(layout.len + layout.next.coordinates.range().start, &mut self.columns);
        self.contact.iter_mut().for_each(|contact| {
            contact.linearise_anew(&self.workspace.memory, Timing { scheme, drive: self.run.drive, tick })
        });
        self.solve_columns(tick, None, true)?;
        self.workspace
            .scatter(layout.len + layout.gradient.range().start, &self.columns, |entry, value| *entry = -value);
        self.contact.iter().for_each(|contact| contact.add_adjoint(self.workspace.copy(1)));
        self.workspace.run_derived(kernels, stages.before.clone().chain(stages.terms.clone()).rev());
        Ok(())
    }
}
