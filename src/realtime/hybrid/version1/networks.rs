//! The networks in a file of version 1's weights.

use super::features::FEATURES;
use super::offsets::{DETAIL_INPUTS, DETAIL_OUTPUTS, Offsets};
use super::shifts::CLASSES;
use super::steering::{CELL_INPUTS, CELL_OUTPUTS};
use crate::error::Result;
use crate::files::Weights;
use crate::realtime::hybrid::network::Network;
use crate::realtime::hybrid::range::Range;
use crate::scene::Grid;

#[derive(Debug)]
pub(crate) struct Networks {
    pub(super) steering: Network,
    /// The shift, and the classes that say where it is needed.
    pub(super) shift: Option<[Network; 2]>,
    detail: Option<Network>,
    pub(super) range: Range,
}

impl Networks {
    pub fn are_in(weights: &Weights) -> bool {
        Network::is_in(weights, "steering")
    }

    /// For the finer mesh of a grid, if they have that network.
    pub fn offsets(&self, grid: Grid) -> Option<Offsets> {
        self.detail.clone().map(|network| Offsets::new(network, grid))
    }

    pub fn new(weights: &Weights) -> Result<Self> {
        Ok(Self {
            steering: Network::new(weights, "steering", [CELL_INPUTS, CELL_OUTPUTS])?,
            shift: match Network::optional(weights, "shift", [FEATURES, 3])? {
                Some(shift) => Some([shift, Network::new(weights, "classes", [FEATURES, CLASSES])?]),
                None => None,
            },
            detail: Network::optional(weights, "detail", [DETAIL_INPUTS, DETAIL_OUTPUTS])?,
            range: Range::read(weights)?,
        })
    }
}
