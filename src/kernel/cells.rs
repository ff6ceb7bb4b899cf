//! Numbers that the threads of a pass share.
//!
//! A pass never reads what it adds to, and bands that run at the same time add to different
//! places. So no cell that one thread writes is touched by another.

use std::sync::atomic::{AtomicU64, Ordering};

/// Relaxed atomics, which are plain loads and stores.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a>(&'a [AtomicU64]);

impl<'a> Cells<'a> {
    pub fn new(values: &'a mut [f64]) -> Self {
        let cells: &mut [AtomicU64] = zerocopy::transmute_mut!(values);
        Self(cells)
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> f64 {
        f64::from_bits(self.0[index].load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub fn add(self, index: usize, value: f64) {
        self.0[index].store((self.get(index) + value).to_bits(), Ordering::Relaxed);
    }

    #[inline(always)]
    fn group<const N: usize>(self, first: usize) -> *mut [f64; N] {
        self.0[first..][..N].as_ptr().cast_mut().cast()
    }

    #[inline(always)]
    pub fn get_group<const N: usize>(self, first: usize) -> [f64; N] {
        // SAFETY: a SIMD load has no atomic form. The cells are in bounds, and no thread writes them.
        unsafe { self.group(first).read() }
    }

    #[inline(always)]
    pub fn add_group<const N: usize>(self, first: usize, values: [f64; N]) {
        let mut sums: [f64; N] = self.get_group(first);
        for lane in 0..N {
            sums[lane] += values[lane];
        }
        // SAFETY: a SIMD store has no atomic form. The cells are in bounds, atomics may be written
        // through a shared reference, and no other thread touches these.
        unsafe { self.group(first).write(sums) }
    }
}
