//! Prints a kernel as the body of a CUDA C function, in which each thread takes some elements.
//!
//! The function adds to nothing. It leaves each element's outputs in an array of *results*, and says
//! where they belong, so that each place can then be summed by one thread, in one order.
//!
//! In the text, `s0`, `s1`… are the shared values, `r0`… the registers, and `p0`… a thread's pooled sums.

use super::compile::{Code, Instruction};
use super::elements::Elements;
use super::graph::{Function, Op, Slot};
use super::job::Job;
use std::fmt::{Result, Write};

/// One result, with the place in memory that it is added to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addend {
    pub place: usize,
    pub result: usize,
    pub is_negated: bool,
}

/// The results of the jobs that have been printed so far.
#[derive(Debug)]
pub(crate) struct Results {
    pub addends: Vec<Addend>,
    pub len: usize,
}

/// How a printed job is run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Staging {
    /// Where the [`Elements::table`] of its elements starts in the kernel's tables.
    pub table: usize,
    pub warps: usize,
    /// The length of the array `values`. What lies beyond is in the array `derivative`.
    pub layout_len: usize,
}

fn apply(function: Function, x: &str) -> String {
    match function {
        Function::Negate => format!("-{x}"),
        Function::Square => format!("{x} * {x}"),
        Function::Recip => format!("1.0 / {x}"),
        Function::Sqrt => format!("sqrt({x})"),
        Function::Atan => format!("atan({x})"),
        Function::Tanh => format!("tanh({x})"),
        Function::LogCosh => format!("log_cosh({x})"),
        Function::Ln => format!("log({x})"),
        Function::Freeze => x.to_owned(),
    }
}

/// The value that an instruction computes from registers, if it is one of those.
fn arithmetic(Instruction { code, a, b, c, .. }: Instruction) -> Option<String> {
    let unary = |function| apply(function, &format!("r{a}"));
    Some(match code {
        Code::Load | Code::AddTo | Code::SubFrom | Code::Pool => return None,
        Code::Splat => format!("s{a}"),
        Code::Add => format!("r{a} + r{b}"),
        Code::Sub => format!("r{a} - r{b}"),
        Code::Mul => format!("r{a} * r{b}"),
        Code::MulAdd => format!("r{a} * r{b} + r{c}"),
        Code::MulSub => format!("r{a} * r{b} - r{c}"),
        Code::SubMul => format!("r{c} - r{a} * r{b}"),
        Code::Scale => format!("r{a} * s{b}"),
        Code::ScaleAdd => format!("r{a} * s{b} + r{c}"),
        Code::ScaleSub => format!("r{a} * s{b} - r{c}"),
        Code::SubScale => format!("r{c} - r{a} * s{b}"),
        Code::Select => format!("r{a} > 0 ? r{b} : r{c}"),
        Code::Negate => unary(Function::Negate),
        Code::Recip => unary(Function::Recip),
        Code::Sqrt => unary(Function::Sqrt),
        Code::Atan => unary(Function::Atan),
        Code::Tanh => unary(Function::Tanh),
        Code::LogCosh => unary(Function::LogCosh),
        Code::Ln => unary(Function::Ln),
        Code::Copy => unary(Function::Freeze),
    })
}

impl Elements {
    /// The handles without the holes, one handle after another.
    pub fn table(&self) -> impl Iterator<Item = usize> {
        (0..self.width())
            .flat_map(move |handle| self.iter().map(move |element| self.address(element, Slot::at(0, handle))))
    }
}

impl Results {
    /// Room for some more, and where it starts.
    pub fn reserve(&mut self, count: usize) -> usize {
        self.len += count;
        self.len - count
    }
}

impl Job<'_> {
    pub fn is_idle(&self) -> bool {
        self.kernel.code.is_empty()
    }

    /// Every place in memory that it reads.
    pub fn places_read(&self) -> impl Iterator<Item = usize> {
        let shared = self.kernel.shared.iter().filter_map(|op| match op {
            Op::Input { slot, .. } => Some(slot.offset),
            _ => None,
        });
        let loads = self.kernel.code.iter().filter(|instruction| instruction.code == Code::Load);
        let of_each = move |load: &Instruction| {
            let slot = Slot::at(load.b, load.a);
            self.elements.iter().map(move |element| self.elements.address(element, slot))
        };
        shared.chain(loads.flat_map(of_each))
    }

    /// Adds its own to the `results`.
    pub fn print(&self, out: &mut String, staging: Staging, results: &mut Results) -> Result {
        let (kernel, count) = (self.kernel, self.elements.iter().count());
        let input = |offset: usize, handle: String| match offset.checked_sub(staging.layout_len) {
            Some(offset) => format!("derivative[{offset}{handle}]"),
            None => format!("values[{offset}{handle}]"),
        };
        for (index, &op) in kernel.shared.iter().enumerate() {
            let value = match op {
                Op::Constant(bits) => format!("__longlong_as_double({bits:#x}LL)"),
                Op::Input { slot, .. } => input(slot.offset, String::new()),
                Op::Add(a, b) => format!("s{a} + s{b}"),
                Op::Sub(a, b) => format!("s{a} - s{b}"),
                Op::Mul(a, b) => format!("s{a} * s{b}"),
                Op::Apply(function, a) => apply(function, &format!("s{a}")),
                Op::Select(condition, a, b) => format!("s{condition} > 0 ? s{a} : s{b}"),
            };
            writeln!(out, "    const double s{index} = {value};")?;
        }
        let summed = || kernel.pooled.iter().enumerate().filter(|(_, slot)| slot.handle.is_none());
        summed().try_for_each(|(index, _)| writeln!(out, "    double p{index} = 0;"))?;
        writeln!(out, "    EACH(element, {count}) {{")?;
        (0..kernel.registers).try_for_each(|register| writeln!(out, "        double r{register};"))?;
        // Where each register's present value is among the results. Many outputs differ in sign only, and share one.
        let mut stored: Vec<Option<usize>> = vec![None; kernel.registers];
        for &instruction @ Instruction { code, to, a, b, c } in &kernel.code {
            let slot = match code {
                Code::AddTo | Code::SubFrom => Slot::at(c, b),
                Code::Pool if kernel.pooled[b].handle.is_some() => kernel.pooled[b],
                Code::Pool => {
                    writeln!(out, "        p{b} += r{a};")?;
                    continue;
                }
                _ => {
                    let load = || input(b, format!(" + cloth.table({} + element)", staging.table + a * count));
                    writeln!(out, "        r{to} = {};", arithmetic(instruction).unwrap_or_else(load))?;
                    stored[to] = None;
                    continue;
                }
            };
            let is_new = stored[a].is_none();
            let first = *stored[a].get_or_insert_with(|| results.reserve(count));
            if is_new {
                writeln!(out, "        results[{first} + element] = r{a};")?;
            }
            results.addends.extend(self.places.iter().zip(first..).map(|(element, result)| Addend {
                place: self.places.address(element, slot),
                result,
                is_negated: code == Code::SubFrom,
            }));
        }
        writeln!(out, "    }}")?;
        summed().try_for_each(|(index, slot)| {
            let first = results.reserve(staging.warps);
            let addend = |result| Addend { place: slot.offset, result, is_negated: false };
            results.addends.extend((first..first + staging.warps).map(addend));
            writeln!(out, "    store_sum_of_warp(results + {first}, p{index});")
        })
    }
}
