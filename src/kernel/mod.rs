//! Turns a formula into fast code and into its derivatives.
//!
//! A force law is generic over [`Scalar`]. Run on [`Expr`], it leaves a [`Graph`], from which
//! gradients, Hessians, tangents and adjoints follow by rule. Each is compiled to a [`Kernel`],
//! which runs over many elements at once in SIMD lanes.
//!
//! Kernels read and add to one flat array of `f64`, the *memory*. These words say where and in what order:
//!
//! | Word | Meaning |
//! |---|---|
//! | element | One use of a law, as in finite elements: a segment of yarn, say, or a crossing |
//! | handle | An index that each element carries, such as the number of its first node. Code names a handle by its column in [`Elements`] |
//! | slot | A place in memory as a formula sees it: a field's offset, plus the element's handle; see [`Slot`] |
//! | shared | The same for all elements, since no handle enters it, as a stiffness is |
//! | tracked | Said of an input that derivatives are taken with respect to. An untracked one counts as a constant |
//! | chunk | 32 consecutive elements, on which each instruction works at once |
//! | lane | One element's place in a chunk. A *register* holds a value for each lane |
//! | hole | A lane without an element. It is computed like the others, and its result is dropped |
//! | band | Consecutive chunks that one thread runs, such as some rows of the grid |
//! | table | A few places that many elements point into, such as one for the warp and one for the weft |
//! | pool | A band's private sums for shared and table slots, to which all threads would otherwise add at once |
//!
//! In reading order: `scalar`, `graph` and `derive` record and differentiate; `compile` makes the code;
//! `elements`, `job`, `lanes` and `bands` run it; `print` writes it as CUDA C; `pass` holds it all for one formula.

mod bands;
mod cells;
mod compile;
mod derive;
mod dual;
mod elements;
mod functions;
mod graph;
mod job;
mod lanes;
mod pass;
mod print;
mod scalar;

pub(crate) use bands::Scratch;
pub(crate) use compile::Kernel;
pub(crate) use dual::Dual;
pub(crate) use elements::Elements;
pub(crate) use graph::{Expr, Graph, Slot};
pub(crate) use job::Job;
pub(crate) use pass::Pass;
pub(crate) use print::{Addend, Results, Staging};
pub(crate) use scalar::{Scalar, Vec3};
