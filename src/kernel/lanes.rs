//! Runs a kernel's code on a band of elements, with the widest SIMD that the processor has.

use super::compile::{Code, Instruction};
use super::{Elements, Kernel, LANES, Scalar, functions};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// Lanes in the widest vector.
const GROUP: usize = 8;

/// One value for each element of a chunk.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
}

/// Numbers that threads share, each adding to its own. Relaxed atomics are plain loads and stores.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a>(&'a [AtomicU64]);

impl<'a> Cells<'a> {
    pub fn new(values: &'a mut [f64]) -> Self {
        let cells: &mut [AtomicU64] = zerocopy::transmute_mut!(values);
        Self(cells)
    }

    #[inline(always)]
    fn from(self, first: usize) -> Self {
        Self(&self.0[first..])
    }

    #[inline(always)]
    fn get(self, index: usize) -> f64 {
        f64::from_bits(self.0[index].load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub fn add(self, index: usize, value: f64) {
        self.0[index].store((self.get(index) + value).to_bits(), Ordering::Relaxed);
    }
}

/// A kernel with all that it reads and writes for some chunks of elements.
pub(super) struct Band<'a> {
    pub kernel: &'a Kernel,
    pub chunks: Range<usize>,
    pub elements: &'a Elements,
    pub memory: Cells<'a>,
    pub shared: &'a [f64],
    pub places: &'a Elements,
    pub target: Cells<'a>,
    pub registers: &'a mut [Lanes],
    /// `table_len` sums for each of the kernel's pooled outputs.
    pub pool: &'a mut [f64],
    pub table_len: usize,
}

impl Band<'_> {
    pub fn run(self) {
        pulp::Arch::new().dispatch(self);
    }

    /// Computes `N` lanes, of which `filled` hold an element.
    #[inline(always)]
    fn run_chunk<const N: usize>(&mut self, chunk: usize, filled: usize) {
        let Self { kernel, memory, shared, target, table_len, .. } = *self;
        let (handles, places, registers) = (self.elements.chunk(chunk), self.places.chunk(chunk), &mut *self.registers);
        for &Instruction { code, to, a, b, c } in &kernel.code {
            match code {
                Code::Load => {
                    let source = memory.from(b);
                    for (lane, &index) in registers[to].0[..N].iter_mut().zip(&handles[a]) {
                        *lane = source.get(index as usize);
                    }
                }
                Code::AddTo => scatter::<N>(&registers[a], filled, &places[b], target.from(c), |value| value),
                Code::SubFrom => scatter::<N>(&registers[a], filled, &places[b], target.from(c), |value| -value),
                Code::Pool => {
                    let (sums, values) = (&mut self.pool[b * table_len..], &registers[a].0[..filled]);
                    match kernel.pooled[b].handle {
                        Some(handle) => {
                            values.iter().zip(&places[handle]).for_each(|(value, &index)| sums[index as usize] += value)
                        }
                        None => sums[0] += sum(values),
                    }
                }
                Code::Splat => registers[to].0[..N].fill(shared[a]),
                Code::Add => map::<N>(registers, to, [a, b, b], |a, b, _| a + b),
                Code::Sub => map::<N>(registers, to, [a, b, b], |a, b, _| a - b),
                Code::Mul => map::<N>(registers, to, [a, b, b], |a, b, _| a * b),
                Code::MulAdd => map::<N>(registers, to, [a, b, c], |a, b, c| a * b + c),
                Code::MulSub => map::<N>(registers, to, [a, b, c], |a, b, c| a * b - c),
                Code::SubMul => map::<N>(registers, to, [a, b, c], |a, b, c| c - a * b),
                Code::Scale => scaled::<N>(registers, to, a, shared[b], a, |product, _| product),
                Code::ScaleAdd => scaled::<N>(registers, to, a, shared[b], c, |product, c| product + c),
                Code::ScaleSub => scaled::<N>(registers, to, a, shared[b], c, |product, c| product - c),
                Code::SubScale => scaled::<N>(registers, to, a, shared[b], c, |product, c| c - product),
                Code::Select => map::<N>(registers, to, [a, b, c], Scalar::select),
                Code::Negate => map::<N>(registers, to, [a; 3], |a, _, _| -a),
                Code::Recip => map::<N>(registers, to, [a; 3], |a, _, _| 1.0 / a),
                Code::Sqrt => map::<N>(registers, to, [a; 3], |a, _, _| a.sqrt()),
                Code::Atan => apply::<N>(registers, to, a, functions::atan),
                Code::Tanh => apply::<N>(registers, to, a, functions::tanh),
                Code::LogCosh => apply::<N>(registers, to, a, functions::log_cosh),
            }
        }
    }
}

impl pulp::WithSimd for Band<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) {
        for chunk in self.chunks.clone() {
            match self.elements.len() - chunk * LANES {
                filled @ ..=GROUP => self.run_chunk::<GROUP>(chunk, filled),
                filled => self.run_chunk::<LANES>(chunk, filled.min(LANES)),
            }
        }
    }
}

#[inline(always)]
fn scatter<const N: usize>(
    values: &Lanes,
    filled: usize,
    places: &[u32; LANES],
    target: Cells<'_>,
    f: impl Fn(f64) -> f64,
) {
    // With a constant count, the loop is unrolled.
    if filled == N {
        (0..N).for_each(|lane| target.add(places[lane] as usize, f(values.0[lane])));
    } else {
        values.0[..filled].iter().zip(places).for_each(|(&value, &index)| target.add(index as usize, f(value)));
    }
}

#[inline(always)]
fn sum(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<GROUP>();
    let mut sums = [0.0; GROUP];
    groups.iter().for_each(|group| (0..GROUP).for_each(|lane| sums[lane] += group[lane]));
    sums.iter().chain(rest).sum()
}

/// Works a group at a time, all reads before any write: `to` may be one of the operands, and
/// this form lets the compiler use vector instructions all the same.
#[inline(always)]
fn map<const N: usize>(registers: &mut [Lanes], to: usize, [a, b, c]: [usize; 3], f: impl Fn(f64, f64, f64) -> f64) {
    assert!(to < registers.len() && a < registers.len() && b < registers.len() && c < registers.len());
    for group in 0..N / GROUP {
        let mut values = [0.0; GROUP];
        for (index, value) in values.iter_mut().enumerate() {
            let lane = GROUP * group + index;
            *value = f(registers[a].0[lane], registers[b].0[lane], registers[c].0[lane]);
        }
        registers[to].0[GROUP * group..][..GROUP].copy_from_slice(&values);
    }
}

/// Like [`map`], for a function that is too long to be unrolled.
#[inline(always)]
fn apply<const N: usize>(registers: &mut [Lanes], to: usize, a: usize, f: impl Fn(f64) -> f64) {
    registers[to] = registers[a];
    for value in &mut registers[to].0[..N] {
        *value = f(*value);
    }
}

#[inline(always)]
fn scaled<const N: usize>(
    registers: &mut [Lanes],
    to: usize,
    a: usize,
    factor: f64,
    c: usize,
    f: impl Fn(f64, f64) -> f64,
) {
    map::<N>(registers, to, [a, a, c], |a, _, c| f(a * factor, c));
}
