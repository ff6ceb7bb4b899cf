//! The same step for a batch on a GPU, with one thread block for each cloth.
//!
//! A `program` is a model's text and `tables`. The `passes` are printed, and their results summed as `gather` lists.
//! `matrix`, `factor` and `contact` make the solver's tables, and `arrays` places its memory. `packing` has what
//! changes from batch to batch, and `launch` runs one. The solver itself is the CUDA C in `kernel`.

mod arrays;
mod contact;
mod factor;
mod gather;
mod launch;
mod matrix;
mod packing;
mod passes;
mod program;
mod tables;

pub(crate) use launch::{Launcher, Rows, Tapes};
pub(crate) use program::Program;
