//! How a search ends.

use serde::{Deserialize, Serialize};

/// Why a fit or a control task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// A further step would be small against the intervals.
    Converged,
    /// No step lowers the loss, though its slopes say that one should.
    Stalled,
    /// `fit.max_iterations` was reached.
    IterationLimit,
    /// The stop flag was raised.
    Interrupted,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Converged => "converged",
            Self::Stalled => "stalled",
            Self::IterationLimit => "stopped at the iteration limit",
            Self::Interrupted => "was interrupted",
        })
    }
}
