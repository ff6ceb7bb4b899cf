//! A material as it is written: yarn by yarn, or as a `fabric` in a weaver's terms.

use super::value::{Pair, Range, Visit};
use super::weave::Weave;
use super::yarns::{WARP, WEFT, Yarn, Yarns};
use crate::error::{Fault, suggestion};
use crate::kernel::Scalar;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::f64::consts::PI;

/// A fabric's yarn radius over its spacing, where no `radius` is given.
const USUAL_THICKNESS: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    bound(deserialize = "T: Deserialize<'de> + From<f64>"),
    expecting = "a table of material keys"
)]
pub(crate) struct Material<T = f64> {
    #[serde(default)]
    pub weave: Weave,
    /// Red, green and blue of the warps and of the wefts, which repeat. Only pictures use them.
    pub colours: Option<[Vec<[u8; 3]>; 2]>,
    pub spacing: Option<Pair<T>>,
    pub radius: Option<T>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warp: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weft: Vec<String>,
    pub shear: Option<T>,
    #[serde(default = "usual_friction")]
    pub friction: T,
    #[serde(default = "usual_slide_stiffness")]
    pub slide_stiffness: T,
    #[serde(default = "usual_slide_damping")]
    pub slide_damping: T,
    #[serde(default = "no_damping")]
    pub damping: T,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub yarn: BTreeMap<String, YarnType<T>>,
    pub fabric: Option<Fabric<T>>,
}

/// Density in kg/m, stretch modulus in Pa, bending modulus in N.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with density, stretch and bend")]
pub(crate) struct YarnType<T> {
    density: T,
    stretch: T,
    bend: T,
}

/// Weight in g/m², stretch and shear in N/m, bending in N·m.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with weight, threads_per_cm, stretch, bend and shear")]
pub(crate) struct Fabric<T> {
    weight: T,
    threads_per_cm: Pair<T>,
    stretch: Pair<T>,
    bend: Pair<T>,
    shear: T,
}

fn usual_friction<T: From<f64>>() -> T {
    0.5.into()
}

fn usual_slide_stiffness<T: From<f64>>() -> T {
    1000.0.into()
}

fn usual_slide_damping<T: From<f64>>() -> T {
    0.01.into()
}

fn no_damping<T: From<f64>>() -> T {
    0.0.into()
}

impl Material {
    /// Passes every number through `visit`, with its key in a scene.
    pub fn map<T>(&self, visit: &mut Visit<'_, T>) -> Material<T> {
        let (positive, at_least_zero) = (Range::Positive, |typical| Range::NonNegative { typical });
        let yarn = |(name, yarn): (&String, &YarnType<f64>)| {
            let mut field = |field, range, value| visit(&format!("material.yarn.{name}.{field}"), range, value);
            let yarn = YarnType {
                density: field("density", positive, yarn.density),
                stretch: field("stretch", positive, yarn.stretch),
                bend: field("bend", at_least_zero(1e-2), yarn.bend),
            };
            (name.clone(), yarn)
        };
        Material {
            yarn: self.yarn.iter().map(yarn).collect(),
            fabric: self.fabric.map(|fabric| Fabric {
                weight: visit("material.fabric.weight", positive, fabric.weight),
                threads_per_cm: fabric.threads_per_cm.map("material.fabric.threads_per_cm", positive, visit),
                stretch: fabric.stretch.map("material.fabric.stretch", positive, visit),
                bend: fabric.bend.map("material.fabric.bend", at_least_zero(1e-5), visit),
                shear: visit("material.fabric.shear", at_least_zero(10.0), fabric.shear),
            }),
            weave: self.weave.clone(),
            colours: self.colours.clone(),
            warp: self.warp.clone(),
            weft: self.weft.clone(),
            spacing: self.spacing.map(|spacing| spacing.map("material.spacing", positive, visit)),
            radius: self.radius.map(|radius| visit("material.radius", positive, radius)),
            shear: self.shear.map(|shear| visit("material.shear", at_least_zero(1e3), shear)),
            friction: visit("material.friction", at_least_zero(0.3), self.friction),
            slide_stiffness: visit("material.slide_stiffness", positive, self.slide_stiffness),
            slide_damping: visit("material.slide_damping", at_least_zero(0.01), self.slide_damping),
            damping: visit("material.damping", at_least_zero(0.01), self.damping),
        }
    }

    /// Checks what the ranges of single numbers cannot.
    pub fn check(&self) -> Result<(), Fault> {
        let yarn_keys = [
            ("spacing", self.spacing.is_some()),
            ("shear", self.shear.is_some()),
            ("warp", !self.warp.is_empty()),
            ("weft", !self.weft.is_empty()),
            ("yarn", !self.yarn.is_empty()),
        ];
        for (key, given) in yarn_keys {
            let key = format!("material.{key}");
            match self.fabric {
                Some(_) => Fault::unless(!given, &key, "follows from the `fabric` table; remove one of the two")?,
                None => Fault::unless(
                    given,
                    &key,
                    "is missing or empty; add it, or describe the material in a `fabric` table",
                )?,
            }
        }
        Fault::unless(self.radius.is_some() || self.fabric.is_some(), "material.radius", "is missing; add it, in m")?;
        let known: Vec<&String> = self.yarn.keys().collect();
        for (key, names) in [("material.warp", &self.warp), ("material.weft", &self.weft)] {
            if let Some(name) = names.iter().find(|name| !known.contains(name)) {
                return Err(Fault::new(key, format!("there is no table `yarn.{name}`; {}", suggestion(name, &known))));
            }
        }
        let yarns = self.yarns();
        let spacing = yarns.spacing[WARP].min(yarns.spacing[WEFT]);
        let problem =
            format!("{} m is not less than the yarns' spacing of {spacing} m; both are in metres", yarns.radius);
        Fault::unless(yarns.radius < spacing, "material.radius", problem)
    }

    /// Whether `key` exists only once a `fabric` is written out yarn by yarn.
    pub fn is_yarn_key(key: &str) -> bool {
        let name = key.strip_prefix("material.").and_then(|rest| rest.split('.').next());
        name.is_some_and(|name| ["yarn", "warp", "weft", "spacing", "shear"].contains(&name))
    }

    /// The same material yarn by yarn: of one type `a`, or of `warp` and `weft` where they differ.
    pub fn in_yarn_form(&self) -> Self {
        if self.fabric.is_none() {
            return self.clone();
        }
        let yarns = self.yarns();
        let section = PI * yarns.radius * yarns.radius;
        let types = yarns.repeat.each_ref().map(|repeat| {
            let Yarn { density, stretch, bend } = repeat[0];
            YarnType { density, stretch: stretch / section, bend: bend / section }
        });
        let names = if types[WARP] == types[WEFT] { ["a", "a"] } else { ["warp", "weft"] }.map(str::to_owned);
        Self {
            spacing: Some(Pair::simplest(yarns.spacing)),
            radius: Some(yarns.radius),
            shear: Some(yarns.shear / section),
            warp: vec![names[WARP].clone()],
            weft: vec![names[WEFT].clone()],
            yarn: names.into_iter().zip(types).collect(),
            fabric: None,
            ..self.clone()
        }
    }
}

impl<S: Scalar> Material<S> {
    /// The yarns of a material that has passed [`Material::check`].
    pub fn yarns(&self) -> Yarns<S> {
        let zero = S::from(0.0);
        let spacing = match (self.fabric, self.spacing) {
            (Some(fabric), _) => fabric.threads_per_cm.each().map(|count| count.recip() * 0.01),
            (None, spacing) => spacing.map_or([zero; 2], Pair::each),
        };
        let finest = (spacing[WARP] - spacing[WEFT]).select(spacing[WEFT], spacing[WARP]);
        let radius = self.radius.unwrap_or(finest * USUAL_THICKNESS);
        let section = radius.squared() * PI;
        let yarn = |name: &String| {
            let YarnType { density, stretch, bend } = self.yarn[name];
            Yarn { density, stretch: stretch * section, bend: bend * section }
        };
        let mut yarns = Yarns {
            spacing,
            radius,
            repeat: [&self.warp, &self.weft].map(|names| names.iter().map(yarn).collect()),
            shear: self.shear.unwrap_or(zero) * section,
            jamming_share: self.weave.jamming_share,
        };
        if let Some(fabric) = self.fabric {
            let density = fabric.weight * 1e-3 / (spacing[WARP].recip() + spacing[WEFT].recip());
            yarns.repeat = [WARP, WEFT].map(|way| {
                vec![Yarn {
                    density,
                    stretch: fabric.stretch.each()[way] * spacing[way],
                    bend: fabric.bend.each()[way] * spacing[way],
                }]
            });
            yarns.shear = fabric.shear / yarns.sheet_shear_per_yarn_shear();
        }
        yarns
    }
}
