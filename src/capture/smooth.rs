//! Taking noise out of a track without delaying it.

use super::recording::{Sample, Track};
use crate::geometry::Point;
use nalgebra::{Matrix4, Matrix4x3, Vector4};

/// Samples on each side of a local cubic, from barely any smoothing to a great deal.
const REACHES: [usize; 7] = [3, 5, 8, 12, 18, 27, 40];
/// The cloth feels a path's acceleration, so the smoothest is taken whose error is within this factor of the least.
const AS_GOOD: f64 = 1.02;

impl Track {
    /// Exponential smoothing with a time constant (s), run both ways so that the lags cancel.
    pub(super) fn smooth_exponentially(&mut self, time_constant: f64) {
        fn run<'a>(samples: impl Iterator<Item = &'a mut Sample>, time_constant: f64) {
            let mut last: Option<Sample> = None;
            for sample in samples.filter(|sample| sample.is_seen()) {
                if let Some(last) = last {
                    sample.position =
                        sample.position.lerp(&last.position, (-(sample.time - last.time).abs() / time_constant).exp());
                }
                last = Some(*sample);
            }
        }
        run(self.samples.iter_mut(), time_constant);
        run(self.samples.iter_mut().rev(), time_constant);
    }

    /// The seen samples, smoothed as far as that helps to predict each from the others. A grip
    /// that followed the noise would shake the cloth.
    pub(super) fn denoised(&self) -> Vec<(f64, Point)> {
        let samples: Vec<Sample> = self.seen().copied().collect();
        let fits =
            |reach| (0..samples.len()).map(|index| local_cubic(&samples, index, reach)).collect::<Option<Vec<_>>>();
        let left_out_error = |fits: &[(Point, f64)]| -> f64 {
            fits.iter()
                .zip(&samples)
                .map(|((fitted, leverage), sample)| ((sample.position - fitted) / (1.0 - leverage)).norm())
                .sum()
        };
        let candidates = REACHES
            .into_iter()
            .filter(|reach| 2 * reach < samples.len())
            .filter_map(|reach| Some((reach, fits(reach)?)));
        let scored: Vec<_> = candidates.map(|(reach, fits)| (left_out_error(&fits), (reach, fits))).collect();
        let least = scored.iter().map(|(error, _)| *error).fold(f64::INFINITY, f64::min);
        match scored.into_iter().rfind(|(error, _)| *error <= AS_GOOD * least).map(|(_, smoothest)| smoothest) {
            Some((reach, fits)) if reach > REACHES[0] => {
                samples.iter().zip(fits).map(|(sample, fit)| (sample.time, fit.0)).collect()
            }
            _ => samples.iter().map(|sample| (sample.time, sample.position)).collect(),
        }
    }
}

/// The value at one sample of a weighted cubic through its neighbours, and that sample's share in it.
fn local_cubic(samples: &[Sample], index: usize, reach: usize) -> Option<(Point, f64)> {
    let first = index.saturating_sub(reach).min(samples.len() - 2 * reach - 1);
    let (window, centre) = (&samples[first..=first + 2 * reach], samples[index]);
    let span = (centre.time - window[0].time).max(window[2 * reach].time - centre.time) * (1.0 + 1.0 / reach as f64);
    let (mut normal, mut moments) = (Matrix4::zeros(), Matrix4x3::zeros());
    for sample in window {
        let offset = (sample.time - centre.time) / span;
        let powers = Vector4::new(1.0, offset, offset.powi(2), offset.powi(3));
        let weighted = powers * (1.0 - offset.abs().powi(3)).powi(3);
        normal += weighted * powers.transpose();
        moments += weighted * (sample.position - centre.position).transpose();
    }
    let influence = normal.cholesky()?.solve(&Vector4::x());
    Some((centre.position + moments.tr_mul(&influence), influence[0]))
}
