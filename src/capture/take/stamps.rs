//! When a camera took its frames, given when it stamped them.
//!
//! A stamp that is late lengthens the time since the frame before, and shortens the time to the next. So
//! uneven stamps tell of their own errors, by shares that a fit finds for each camera.

use super::tracks::MarkerSample;
use crate::capture::recording::usual_interval;

/// Sets the times of `samples`, which are in order and stay so, for the shares of `recording.jitter`.
pub(super) fn steady(samples: &mut [MarkerSample], [before, after]: [f64; 2]) {
    let mut frames: Vec<&mut [MarkerSample]> = samples.chunk_by_mut(|a, b| a.stamp == b.stamp).collect();
    let stamps: Vec<f64> = frames.iter().map(|frame| frame[0].stamp).collect();
    let Some(usual) = usual_interval(&stamps) else { return };
    // A longer wait is one of frames that were dropped.
    let excess: Vec<f64> = stamps.windows(2).map(|pair| (pair[1] - pair[0] - usual).min(usual)).collect();
    let mut time = stamps[0];
    for (index, frame) in frames.iter_mut().enumerate().skip(1) {
        let lateness = before * excess[index - 1] - after * excess.get(index).unwrap_or(&0.0);
        time = time.max(stamps[index] - lateness);
        frame.iter_mut().for_each(|sample| sample.time = time);
    }
}
