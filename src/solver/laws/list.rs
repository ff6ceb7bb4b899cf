//! The laws that every model is made of.

use super::{
    air, applied, bending, bodies, hands, masses, motion, pressure, resume, segments, sensors, shear, sheet, sliding,
    springs, steering, tethers, twist,
};
use crate::solver::model::Law;

/// Within a stage of the step, they run in this order. A law may read what one before it writes.
pub(crate) const LAWS: &[Law] = &[
    motion::declare,
    steering::declare,
    segments::declare,
    bending::declare,
    twist::declare,
    springs::declare,
    shear::declare,
    sheet::declare,
    air::declare,
    applied::declare,
    masses::declare,
    tethers::declare,
    bodies::declare,
    pressure::declare,
    sliding::declare,
    // It restores the histories of all laws before it.
    resume::declare,
    // It sums the forces of all laws before it.
    sensors::declare,
    hands::declare,
];
