//! Arithmetic on long vectors. They are cut into the same pieces for any number of threads.

use rayon::prelude::*;

/// Bytes that are worth handing to another thread.
const PIECE_BYTES: usize = 1 << 16;

fn piece_len<T>() -> usize {
    PIECE_BYTES / size_of::<T>()
}

/// Calls `work` with each piece of `values` and the index of its first.
pub(super) fn in_pieces<T: Send>(values: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    let length = piece_len::<T>();
    if values.len() <= 2 * length {
        work(0, values);
    } else {
        values.par_chunks_mut(length).enumerate().for_each(|(piece, values)| work(piece * length, values));
    }
}

/// Combines, in order, what `work` finds in each piece of `values`, given the index of its first.
pub(super) fn over_pieces<T: Sync, R: Send>(
    values: &[T],
    work: impl Fn(usize, &[T]) -> R + Sync,
    combine: impl Fn(R, R) -> R,
) -> R {
    let length = piece_len::<T>();
    let pieces = (values.len() > 2 * length).then(|| {
        values.par_chunks(length).enumerate().map(|(piece, values)| work(piece * length, values)).collect::<Vec<_>>()
    });
    pieces.into_iter().flatten().reduce(combine).unwrap_or_else(|| work(0, values))
}

pub(super) fn clear(values: &mut [f64]) {
    in_pieces(values, |_, piece| piece.fill(0.0));
}

pub(super) fn copy(target: &mut [f64], values: &[f64]) {
    in_pieces(target, |first, piece| piece.copy_from_slice(&values[first..][..piece.len()]));
}

/// Runs `work` on one of rayon's threads. From any other, each parallel loop would first have to
/// wake one and then sleep.
pub(crate) fn in_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| work())
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let piece = |first: usize, a: &[f64]| {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b[first..][..a.len()].as_chunks::<8>());
        let mut sums = [0.0; 8];
        for (a, b) in a.iter().zip(b) {
            (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
        }
        sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
    };
    over_pieces(a, piece, |a, b| a + b)
}

pub(super) fn add_scaled(target: &mut [f64], factor: f64, values: &[f64]) {
    in_pieces(target, |first, piece| {
        piece.iter_mut().zip(&values[first..]).for_each(|(target, value)| *target += factor * value)
    });
}

/// `target = base + factor × values`.
pub(super) fn set_sum(target: &mut [f64], base: &[f64], factor: f64, values: &[f64]) {
    in_pieces(target, |first, piece| {
        piece
            .iter_mut()
            .zip(&base[first..])
            .zip(&values[first..])
            .for_each(|((target, base), value)| *target = base + factor * value);
    });
}

pub(super) fn largest(values: &[f64]) -> f64 {
    let piece = |_, values: &[f64]| {
        values.iter().fold(0.0, |largest, value| if value.abs() > largest { value.abs() } else { largest })
    };
    over_pieces(values, piece, f64::max)
}
