//! The networks in a file of weights.

use super::network::Network;
use super::verdict::{INPUTS, LawNetworks, OUTPUTS, RECORDED_OUTPUTS};
use super::version1;
use crate::error::Result;
use crate::files::Weights;
use crate::scene::Scene;
use std::sync::Arc;

pub(crate) const BUILT_IN: &[u8] = include_bytes!("../../learn/weights/hybrid.safetensors");

/// The name, inputs and outputs of the network for a grid's cells, of that for triangles, and of what recordings add.
pub(crate) const LAYERS: [(&str, [usize; 2]); 3] =
    [("cells", [INPUTS, OUTPUTS]), ("triangles", [INPUTS, OUTPUTS]), ("recorded", [INPUTS, RECORDED_OUTPUTS])];

#[derive(Clone, Debug)]
pub(crate) enum Networks {
    Laws(Arc<LawNetworks>),
    Version1(Arc<version1::Networks>),
}

impl Networks {
    pub fn new(weights: &Weights) -> Result<Self> {
        if version1::Networks::are_in(weights) {
            return version1::Networks::new(weights).map(Arc::new).map(Self::Version1);
        }
        let [cells, triangles, recorded] = LAYERS;
        Ok(Self::Laws(Arc::new(LawNetworks {
            cells: Network::new(weights, cells.0, cells.1)?,
            triangles: Network::new(weights, triangles.0, triangles.1)?,
            recorded: Network::optional(weights, recorded.0, recorded.1)?,
        })))
    }

    /// Those that a scene's solver needs.
    pub fn of(scene: &Scene) -> Result<Option<Self>> {
        if !scene.spec.method().has_network {
            return Ok(None);
        }
        let file = scene.spec.hybrid.weights.as_deref();
        let weights = file.map_or_else(|| Weights::from_bytes("the built-in weights", BUILT_IN), Weights::load)?;
        Self::new(&weights).map(Some)
    }
}
