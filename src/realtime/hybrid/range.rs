//! The materials and grids that a network was trained on.

use crate::error::Result;
use crate::files::Weights;
use crate::material::Material;
use crate::scene::{Grid, Spec};

const NAMES: [&str; 6] = [
    "weight (kg/m²)",
    "stretch over weight (m²/s²)",
    "bending over weight (m⁴/s²)",
    "shear over stretch",
    "distance between nodes (m)",
    "number of nodes along a side",
];
/// A value may be outside the range by this factor.
const SLACK: f32 = 1.25;
/// The stiffest cloth of a training hardly stretches, so one that is up to this many times as stiff moves alike.
const STIFFER: f64 = 8.0;

/// The lowest and the highest of each of [`NAMES`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range(pub [[f32; 2]; 6]);

impl Range {
    /// That of one scene, between its warp and its weft.
    pub fn of(scene: &Spec, grid: Grid) -> Self {
        let yarns = scene.material.yarns();
        let sheet = yarns.sheet();
        let pairs = [
            [sheet.weight; 2],
            sheet.stretch.map(|stretch| stretch / sheet.weight),
            sheet.bend.map(|bend| bend / sheet.weight),
            sheet.stretch.map(|stretch| sheet.shear / stretch),
            scene.pitch(&yarns),
            [grid.columns as f64, grid.rows as f64],
        ];
        Self(pairs.map(|[a, b]| [a.min(b) as f32, a.max(b) as f32]))
    }

    pub fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| {
            [self.0[index][0].min(other.0[index][0]), self.0[index][1].max(other.0[index][1])]
        }))
    }

    pub fn read(weights: &Weights) -> Result<Self> {
        weights.values("range")?.as_chunks().0.try_into().map(Self).map_err(|_| weights.unfit("range"))
    }

    /// The scene, with the most stretch stiffness of this range in place of one that is somewhat more.
    pub fn softened(self, scene: &Spec) -> Spec {
        let (mut scene, sheet) = (scene.clone(), scene.material.yarns().sheet());
        let most = f64::from(self.0[1][1]) * sheet.weight;
        if (most * f64::from(SLACK)..=most * STIFFER).contains(&sheet.stretch[0].max(sheet.stretch[1])) {
            scene.material = Material(scene.material).with_stretch(sheet.stretch.map(|stretch| stretch.min(most))).0;
        }
        scene
    }

    /// The first of a scene's values that lies outside, in words.
    pub fn outlier(self, scene: &Spec, grid: Grid) -> Option<String> {
        let outside = |((name, [low, high]), own): ((&str, [f32; 2]), [f32; 2])| {
            let value = own.into_iter().find(|value| !(low / SLACK..=high * SLACK).contains(value))?;
            let [value, low, high] = [value, low, high].map(|number| crate::numbers::number(number.into(), 2));
            Some(format!("the {name} is {value}, and training had {low} to {high}"))
        };
        NAMES.into_iter().zip(self.0).zip(Self::of(scene, grid).0).find_map(outside)
    }
}
