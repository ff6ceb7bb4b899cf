//! Runs a kernel's code on one chunk of elements, with the widest SIMD that the processor has.

use super::compile::{Code, Instruction};
use super::{Kernel, LANES, Scalar};

/// One value for each element of a chunk.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
}

/// A kernel with all that it reads and writes for one chunk.
pub(super) struct Chunk<'a> {
    pub kernel: &'a Kernel,
    pub handles: &'a [[u32; LANES]],
    /// How many lanes hold an element.
    pub filled: usize,
    pub memory: &'a [f64],
    pub shared: &'a [f64],
    pub registers: &'a mut [Lanes],
    pub results: &'a mut [Lanes],
}

impl Chunk<'_> {
    pub fn run(self) {
        pulp::Arch::new().dispatch(self);
    }

    #[inline(always)]
    fn run_lanes<const N: usize>(self) {
        let Self { kernel, handles, memory, shared, registers, results, .. } = self;
        for &Instruction { code, to, a, b, c } in &kernel.code {
            let [to, a, b, c] = [to as usize, a as usize, b as usize, c as usize];
            match code {
                Code::Load => {
                    let (handle, offset) = kernel.loads[a];
                    let source = &memory[offset..];
                    for (lane, &index) in registers[to].0[..N].iter_mut().zip(&handles[handle]) {
                        *lane = source[index as usize];
                    }
                }
                Code::Splat => registers[to].0[..N].fill(shared[a]),
                Code::Store => results[to].0[..N].copy_from_slice(&registers[a].0[..N]),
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
                Code::Atan => map::<N>(registers, to, [a; 3], |a, _, _| a.atan()),
                Code::Tanh => map::<N>(registers, to, [a; 3], |a, _, _| a.tanh()),
                Code::LogCosh => map::<N>(registers, to, [a; 3], |a, _, _| a.log_cosh()),
            }
        }
    }
}

impl pulp::WithSimd for Chunk<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        if self.filled <= LANES / 4 { self.run_lanes::<{ LANES / 4 }>() } else { self.run_lanes::<LANES>() }
    }
}

/// Works four lanes at a time, all reads before any write: `to` may be one of the operands, and
/// this form lets the compiler use vector instructions all the same.
#[inline(always)]
fn map<const N: usize>(registers: &mut [Lanes], to: usize, [a, b, c]: [usize; 3], f: impl Fn(f64, f64, f64) -> f64) {
    assert!(to < registers.len() && a < registers.len() && b < registers.len() && c < registers.len());
    for group in 0..N / 4 {
        let mut values = [0.0; 4];
        for (index, value) in values.iter_mut().enumerate() {
            let lane = 4 * group + index;
            *value = f(registers[a].0[lane], registers[b].0[lane], registers[c].0[lane]);
        }
        registers[to].0[4 * group..4 * group + 4].copy_from_slice(&values);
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
