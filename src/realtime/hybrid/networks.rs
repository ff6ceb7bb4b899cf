//! The networks in a file of weights.

use super::detail::{DETAIL_INPUTS, DETAIL_OUTPUTS};
use super::features::FEATURES;
use super::network::Network;
use super::range::Range;
use super::shifts::CLASSES;
use super::steering::{CELL_INPUTS, CELL_OUTPUTS};
use crate::error::Result;
use crate::files::Weights;
use crate::scene::Scene;
use std::sync::Arc;

pub(crate) const BUILT_IN: &[u8] = include_bytes!("../../learn/weights/hybrid.safetensors");

#[derive(Debug)]
pub(crate) struct Networks {
    pub(super) steering: Network,
    /// The shift, and the classes that say where it is needed. They are missing while the steering is trained.
    pub(super) shift: Option<[Network; 2]>,
    /// Only older weights have one.
    pub(super) detail: Option<Arc<Network>>,
    pub(super) range: Range,
}

impl Networks {
    pub fn new(weights: &Weights) -> Result<Self> {
        let optional = |name: &str, widths| {
            weights
                .tensors
                .contains_key(&format!("{name}.0.weight"))
                .then(|| Network::new(weights, name, widths))
                .transpose()
        };
        Ok(Self {
            steering: Network::new(weights, "steering", [CELL_INPUTS, CELL_OUTPUTS])?,
            shift: match optional("shift", [FEATURES, 3])? {
                Some(shift) => Some([shift, Network::new(weights, "classes", [FEATURES, CLASSES])?]),
                None => None,
            },
            detail: optional("detail", [DETAIL_INPUTS, DETAIL_OUTPUTS])?.map(Arc::new),
            range: Range::read(weights)?,
        })
    }

    pub fn of(scene: &Scene) -> Result<Arc<Self>> {
        let weights = scene
            .spec
            .hybrid
            .weights
            .as_deref()
            .map_or_else(|| Weights::from_bytes("the built-in weights", BUILT_IN), Weights::load)?;
        Self::new(&weights).map(Arc::new)
    }
}
