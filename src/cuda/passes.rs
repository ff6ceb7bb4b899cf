//! The stages of a step as CUDA C, printed from the kernels that the CPU runs.
//!
//! Passes that do not read each other's outputs make one *phase*. They run side by side, and are summed together.

use super::gather::{ROWS_AT_ONCE, Word, ZERO_RESULT, print_sums};
use super::matrix::Matrix;
use super::tables::Tables;
use crate::kernel::{Addend, Job, Kernel, Results, Staging};
use crate::solver::Model;
use std::collections::HashSet;
use std::fmt::{Result, Write};

/// What a stage adds to.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Values,
    /// The gradient and the energy among the values, which it replaces.
    Potential,
    Derivative,
    Matrix,
}

pub(super) struct Printer<'a> {
    model: &'a Model,
    matrix: &'a Matrix,
    tables: &'a mut Tables,
    warps: usize,
    /// Where each pass's handles are in the tables.
    handles: Vec<usize>,
    functions: usize,
    pub text: String,
    /// The most results that a phase has.
    pub results_len: usize,
}

impl<'a> Printer<'a> {
    /// Prints every stage in every mode.
    pub fn print(model: &'a Model, matrix: &'a Matrix, tables: &'a mut Tables, warps: usize) -> Self {
        tables.declare("ROWS_AT_ONCE", ROWS_AT_ONCE);
        let handles = model.passes.iter().map(|pass| tables.add(pass.elements.table())).collect();
        let mut printer =
            Self { model, matrix, tables, warps, handles, functions: 0, text: String::new(), results_len: 0 };
        printer.print_stages().expect("writing to a string cannot fail");
        printer
    }

    fn print_stages(&mut self) -> Result {
        let Model { passes, stages, assembly, .. } = self.model;
        let (tangents, adjoints) = (self.model.tangents(1), self.model.adjoints());
        for (name, stage) in
            [("rest", &stages.start), ("before", &stages.before), ("terms", &stages.terms), ("after", &stages.after)]
        {
            let own = stage.clone().map(|pass| (pass, passes[pass].job(&passes[pass].kernel))).collect();
            self.print_stage(
                &format!("value_{name}"),
                own,
                if name == "terms" { Target::Potential } else { Target::Values },
            )?;
            let forwards = stage.clone().map(|pass| (pass, passes[pass].job(&tangents[pass]))).collect();
            self.print_stage(&format!("tangent_{name}"), forwards, Target::Derivative)?;
            let backwards = stage.clone().rev().map(|pass| (pass, passes[pass].job(&adjoints[pass]))).collect();
            self.print_stage(&format!("adjoint_{name}"), backwards, Target::Derivative)?;
        }
        let hessians = |is_for_search: bool| {
            let job = |(pass, hessian): (usize, &'a crate::solver::model::Hessian)| {
                let kernel: &Kernel = hessian.for_search.as_ref().filter(|_| is_for_search).unwrap_or(&hessian.kernel);
                (pass, Job { places: &hessian.places, ..passes[pass].job(kernel) })
            };
            stages.terms.clone().zip(&assembly.hessians).map(job).collect()
        };
        self.print_stage("true_hessian", hessians(false), Target::Matrix)?;
        if assembly.hessians.iter().any(|hessian| hessian.for_search.is_some()) {
            self.print_stage("search_hessian", hessians(true), Target::Matrix)
        } else {
            writeln!(self.text, "__device__ inline void search_hessian(Cloth cloth) {{ true_hessian(cloth); }}")
        }
    }

    /// `jobs` are in the order in which they run, each with the number of its pass. The function that
    /// is printed needs a barrier before it, and ends with one.
    fn print_stage(&mut self, name: &str, jobs: Vec<(usize, Job<'_>)>, target: Target) -> Result {
        let empty = || Results { addends: Vec::new(), len: ZERO_RESULT + 1 };
        let (mut body, mut results, mut written) = (String::new(), empty(), HashSet::new());
        let derivative = if target == Target::Derivative { "derivative" } else { "nullptr" };
        for (pass, job) in jobs.into_iter().filter(|(_, job)| !job.is_idle()) {
            if !written.is_empty() && job.places_read().any(|place| written.contains(&place)) {
                body += &self.end_phase(std::mem::replace(&mut results, empty()), target);
                written.clear();
            }
            let (earlier, function) = (results.addends.len(), self.print_job(pass, job, &mut results)?);
            if matches!(target, Target::Values | Target::Derivative) {
                written.extend(results.addends[earlier..].iter().map(|addend| addend.place));
            }
            writeln!(body, "    {function}(cloth, {derivative}, cloth.results());")?;
        }
        body += &self.end_phase(results, target);
        let parameter = if target == Target::Derivative { ", double* derivative" } else { "" };
        writeln!(self.text, "\n__device__ __noinline__ void {name}(Cloth cloth{parameter}) {{\n{body}}}")
    }

    /// Returns the name of its function.
    fn print_job(
        &mut self,
        pass: usize,
        job: Job<'_>,
        results: &mut Results,
    ) -> std::result::Result<String, std::fmt::Error> {
        self.functions += 1;
        let name = format!("pass_{}", self.functions);
        let parameters = "Cloth cloth, const double* derivative, double* __restrict__ results";
        writeln!(self.text, "\n__device__ __noinline__ void {name}({parameters}) {{")?;
        writeln!(self.text, "    const double* const values = cloth.values();")?;
        let staging = Staging { table: self.handles[pass], warps: self.warps, layout_len: self.model.layout.len };
        job.print(&mut self.text, staging, results)?;
        writeln!(self.text, "}}").map(|()| name)
    }

    /// The calls that sum a phase's `results`.
    fn end_phase(&mut self, mut results: Results, target: Target) -> String {
        let place = |place: usize| match target {
            Target::Values | Target::Potential => Some(place),
            Target::Derivative => Some(place - self.model.layout.len),
            Target::Matrix => self.matrix.index_of_sum(place),
        };
        let placed = |addend: &Addend| Some(Addend { place: place(addend.place)?, ..*addend });
        results.addends = results.addends.iter().filter_map(placed).collect();
        let (array, end) = match target {
            Target::Values => ("cloth.values()", Word::AddTo),
            Target::Potential => ("cloth.values()", Word::Set),
            Target::Derivative => ("derivative", Word::AddTo),
            Target::Matrix => ("cloth.matrix()", Word::Set),
        };
        let calls = print_sums(self.tables, &mut results, array, end, self.warps);
        self.results_len = self.results_len.max(results.len);
        calls + "    __syncthreads();\n"
    }
}
