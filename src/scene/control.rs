//! The `[control]` table: what may push the cloth, and where it has to end.

use super::check::{FINITE, NON_NEGATIVE, check_node, within};
use super::file::Spec;
use crate::error::Fault;
use crate::material::Range;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MOST_SAMPLES: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [control] table")]
pub(crate) struct Control {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<[usize; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grips: Vec<usize>,
    pub until: f64,
    pub max_force: Option<f64>,
    pub max_speed: Option<f64>,
    pub target: Option<[f64; 3]>,
    pub shape: Option<Vec<[f64; 3]>>,
    pub effort: Option<f64>,
    pub tolerance: Option<f64>,
    pub max_iterations: Option<usize>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spread: BTreeMap<String, [f64; 2]>,
    pub samples: Option<usize>,
}

impl Control {
    pub(super) fn check(&self, scene: &Spec) -> Result<(), Fault> {
        let (grid, held) = (scene.grid(), scene.grip_of_nodes());
        Fault::unless(
            !(self.nodes.is_empty() && self.grips.is_empty()),
            "control",
            "has nothing to move; give `nodes` or `grips`",
        )?;
        for (index, &node) in self.nodes.iter().enumerate() {
            check_node("control.nodes", grid, node)?;
            Fault::unless(
                held[grid.node(node)].is_none(),
                "control.nodes",
                format!("a grip holds {node:?}; list that in control.grips"),
            )?;
            Fault::unless(
                !self.nodes[..index].contains(&node),
                "control.nodes",
                format!("{node:?} comes twice; remove one"),
            )?;
        }
        for (index, &number) in self.grips.iter().enumerate() {
            let is_still = scene.grip.get(number).is_some_and(|grip| grip.follow.is_none() && grip.path.is_empty());
            let problem =
                format!("{number} must be the number, from 0 and given once, of a [[grip]] without a path or a marker");
            Fault::unless(is_still && !self.grips[..index].contains(&number), "control.grips", problem)?;
        }
        Fault::unless(
            self.nodes.is_empty() || self.max_force.is_some(),
            "control.max_force",
            "is missing; add it, in N",
        )?;
        Fault::unless(
            self.grips.is_empty() || self.max_speed.is_some(),
            "control.max_speed",
            "is missing; add it, in m/s",
        )?;
        for (key, value) in [
            ("until", Some(self.until)),
            ("max_force", self.max_force),
            ("max_speed", self.max_speed),
            ("tolerance", self.tolerance),
        ] {
            within(&format!("control.{key}"), Range::Positive, value)?;
        }
        within("control.effort", NON_NEGATIVE, self.effort)?;
        Fault::unless(
            self.target.is_some() != self.shape.is_some(),
            "control",
            "needs exactly one of `target` and `shape`",
        )?;
        within("control.target", FINITE, self.target.into_iter().flatten())?;
        within("control.shape", FINITE, self.shape.iter().flatten().flatten().copied())?;
        let is_whole = self.shape.as_ref().is_none_or(|shape| shape.len() == grid.nodes());
        Fault::unless(is_whole, "control.shape", format!("needs one position for each of the {} nodes", grid.nodes()))?;
        Fault::unless(
            self.samples.is_none_or(|samples| (1..=MOST_SAMPLES).contains(&samples)),
            "control.samples",
            "must be from 1 to 4096",
        )?;
        self.spread.iter().try_for_each(|(key, [low, high])| {
            Fault::unless(low <= high, "control.spread", format!("`{key}` needs [low, high]"))
        })
    }
}
