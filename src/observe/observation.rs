//! An *observation* says what to read off a run, and turns that into residuals against its data.

use crate::error::Result;
use crate::solver::{Clock, Holds, Layout, Readout, Tether};
use std::any::Any;

/// When an observation's samples were taken (s).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    /// When the cloth begins to move.
    pub onset: f64,
    /// The usual time between samples of one series.
    pub interval: f64,
    /// The time of the last sample. For a static test, that is the experiment's start.
    pub end: f64,
}

/// Where a block of residuals comes from. Intervals allow for errors that go together along a
/// series, and for those that all blocks of one frame share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// Which of the observation's samples it is.
    pub sample: usize,
    /// The sensor, such as a marker, counted from 0.
    pub series: usize,
    pub frame: usize,
}

/// Simulated less measured values, in order of time. A *block* is the `width` numbers of one
/// sample, such as a marker's x, y and z, which are outliers together or not at all.
#[derive(Clone, Debug)]
pub(crate) struct Residuals {
    pub width: usize,
    pub values: Vec<f64>,
    /// One for each block.
    pub origins: Vec<Origin>,
}

impl Residuals {
    /// Each block's squared length.
    pub fn squares(&self) -> impl Iterator<Item = f64> + Clone {
        self.values.chunks(self.width).map(|block| block.iter().map(|value| value * value).sum())
    }
}

/// `outputs` are always those of [`Observation::readout`], for the whole run or for a first part of it.
pub(crate) trait Observation: Any + std::fmt::Debug + Send + Sync {
    /// What messages and the report call it.
    fn name(&self) -> &str;

    /// Whether its values are forces (N), which no distance is averaged with.
    fn is_force(&self) -> bool {
        false
    }

    /// Whether it sees the cloth as a surface, and no marked places on it. Each of its series is then a patch of the cloth.
    fn is_surface(&self) -> bool {
        false
    }

    fn timing(&self) -> Timing;

    /// What to read off a run for the samples up to the time `until`.
    fn readout(&self, layout: &Layout, clock: &Clock, until: f64) -> Readout;

    /// The residuals, in the observation's own unit. They are weighted so that each has the
    /// standard deviation [`Self::noise`].
    fn residuals(&self, outputs: &[f64]) -> Residuals;

    /// The change of the residuals that a small `change` of the outputs brings.
    fn tangent(&self, outputs: &[f64], change: &[f64]) -> Vec<f64>;

    /// The residuals, and the tangents for any number of `changes`, which like those follow one another.
    fn linearised(&self, outputs: &[f64], changes: &[f64]) -> (Residuals, Vec<f64>) {
        (
            self.residuals(outputs),
            changes.chunks(outputs.len()).flat_map(|change| self.tangent(outputs, change)).collect(),
        )
    }

    /// The transpose of [`Self::tangent`]: turns a gradient in the residuals into one in the outputs.
    fn adjoint(&self, outputs: &[f64], gradient: &[f64]) -> Vec<f64>;

    /// The expected standard deviation of a residual. It weighs observations against each other;
    /// the level that they have together is estimated from the residuals.
    fn noise(&self) -> f64;

    /// For each block up to the time `until`, the square of what there is to explain, such as how
    /// far a marker has moved. Errors are judged against this *signal*.
    fn squared_signal(&self, until: f64) -> Vec<f64>;

    /// A signal under this counts as none.
    fn least_signal(&self) -> f64 {
        self.noise()
    }

    /// The time that a run has to reach for the samples up to `until`.
    fn last_sample_time(&self, until: f64) -> f64 {
        until.min(self.timing().end)
    }

    /// Refuses data that holds nothing to fit.
    fn check_has_content(&self) -> Result<()> {
        Ok(())
    }

    /// What was repaired or assumed.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// The residuals without their weights, as people are told them.
    fn errors(&self, residuals: Residuals) -> Residuals {
        residuals
    }

    /// The errors of a true forecast, which adjusts nothing to the samples that it is scored on.
    fn forecast_errors(&self, outputs: &[f64]) -> Residuals {
        self.errors(self.residuals(outputs))
    }

    /// Whether the times between its frames differ, so that they may have jitter.
    fn has_uneven_stamps(&self) -> bool {
        false
    }

    /// Whether the cloth is seen to rest in folds at the start.
    fn opens_folded(&self) -> bool {
        false
    }

    /// Whether the opening frames show too little, so that the cloth starts where the scene has it.
    fn opens_unseen(&self) -> bool {
        false
    }

    /// How to restart a run from the data every so many `frames`, for a kind of data that says where the cloth is.
    /// The `outputs` need only reach the start.
    fn holds(&self, _outputs: &[f64], _frames: usize) -> Option<(Vec<Tether>, Holds)> {
        None
    }

    /// What a forecast with these `outputs` is judged against, for a kind of data that can tell.
    fn yardsticks(&self, _outputs: &[f64]) -> Option<Yardsticks> {
        None
    }
}

/// Lengths are RMS distances (m).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Yardsticks {
    /// The error that a perfect simulation would have.
    pub noise: f64,
    /// That of a cloth which moves rigidly with its grips.
    pub rigid_error: f64,
    /// The constant offsets that were taken out, if any were.
    pub offset: Option<f64>,
    /// The size of what is seen at the start, over that of what is simulated.
    pub scale: f64,
    /// When (s) the longest gap in what drives the cloth begins and ends, if errors rise there.
    pub blind: Option<[f64; 2]>,
}
