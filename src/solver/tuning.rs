//! The solver's limits and thresholds, for the GPU's kernel to make the same choices.

use super::{collision, contact, line_search, linear, newton, ticking};
use crate::numbers::Named;
use crate::physics;

/// Each module's, under the name that the kernel knows it by.
pub(crate) const TUNING: [(&str, Named); 10] = [
    ("newton", newton::SEARCH_TUNING),
    ("corrections", newton::CORRECTIONS_TUNING),
    ("convergence", newton::CONVERGENCE_TUNING),
    ("line_search", line_search::TUNING),
    ("linear", linear::TUNING),
    ("ticking", ticking::TUNING),
    ("tracker", contact::TRACKER_TUNING),
    ("estimate", contact::ESTIMATE_TUNING),
    ("pair", collision::TUNING),
    ("contact", physics::contact::TUNING),
];
