//! The numbers of a scene by their dotted keys.

use super::Scene;
use super::file::{Air, Spec};
use crate::error::{Result, suggestion};
use crate::material::{Material, Range, Visit};

/// Everything in a scene that has a gradient.
#[derive(Clone, Debug)]
pub(crate) struct Values<T> {
    pub material: Material<T>,
    pub air: Air<T>,
    pub delay: T,
    /// One for each obstacle.
    pub frictions: Vec<T>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub key: String,
    pub range: Range,
    pub value: f64,
}

impl Parameter {
    /// The size of a large change in this value.
    pub fn scale(&self) -> f64 {
        match self.range {
            Range::Signed { typical } => typical.max(self.value.abs()),
            Range::NonNegative { typical } if self.value == 0.0 => typical,
            _ => self.value,
        }
    }
}

impl Spec {
    pub fn map_values<T>(&self, visit: &mut Visit<'_, T>) -> Values<T> {
        let at_least_zero = |typical| Range::NonNegative { typical };
        Values {
            material: self.material.map(visit),
            air: Air {
                wind: [(0, 'x'), (1, 'y'), (2, 'z')].map(|(axis, name)| {
                    visit(&format!("air.wind.{name}"), Range::Signed { typical: 1.0 }, self.air.wind[axis])
                }),
                normal_drag: visit("air.normal_drag", at_least_zero(0.6), self.air.normal_drag),
                tangent_drag: visit("air.tangent_drag", at_least_zero(0.05), self.air.tangent_drag),
                added_mass: visit("air.added_mass", at_least_zero(0.05), self.air.added_mass),
                gusts: self.air.gusts.clone(),
                field: self.air.field.clone(),
            },
            delay: visit("recording.delay", Range::Signed { typical: 0.05 }, self.recording.delay),
            frictions: self
                .obstacle
                .iter()
                .enumerate()
                .map(|(index, obstacle)| {
                    visit(&format!("obstacle.{index}.friction"), at_least_zero(0.3), obstacle.friction)
                })
                .collect(),
        }
    }

    pub fn all_parameters(&self) -> Vec<Parameter> {
        let mut all = Vec::new();
        self.map_values(&mut |key, range, value| all.push(Parameter { key: key.to_owned(), range, value }));
        all
    }
}

/// Whether `key` is `asked`, or a component of the vector or pair that `asked` names.
fn is_named_by(key: &str, asked: &str) -> bool {
    let Some((whole, component)) = key.rsplit_once('.') else { return false };
    let index = match component {
        "x" | "warp" => 0,
        "y" | "weft" => 1,
        "z" => 2,
        "friction" if asked == "obstacle.friction" => return whole.starts_with("obstacle."),
        _ => return key == asked.replace('[', ".").replace(']', ""),
    };
    [key, whole, &format!("{whole}.{index}"), &format!("{whole}[{index}]")].contains(&asked)
}

impl Scene {
    /// The number at a dotted key such as `material.yarn.a.bend` or `air.wind.y`, in the key's unit.
    ///
    /// # Errors
    /// If the key does not name exactly one of [`Scene::parameter_keys`].
    pub fn value(&self, key: &str) -> Result<f64> {
        match &self.parameters(&[key])?[..] {
            [parameter] => Ok(parameter.value),
            several => {
                Err(self.blame(key, format!("has {} components; name one, as in {}", several.len(), several[0].key)))
            }
        }
    }

    /// The dotted keys of all values that have a gradient and can be estimated.
    pub fn parameter_keys(&self) -> Vec<String> {
        self.spec.all_parameters().into_iter().map(|parameter| parameter.key).collect()
    }

    /// The keys in `fit.free`.
    pub fn free_keys(&self) -> &[String] {
        &self.spec.fit.free
    }

    /// The parameters that `keys` name, in order; a vector's key stands for its components.
    pub(crate) fn parameters(&self, keys: &[impl AsRef<str>]) -> Result<Vec<Parameter>> {
        let all = self.spec.all_parameters();
        let mut chosen: Vec<Parameter> = Vec::new();
        for asked in keys.iter().map(AsRef::as_ref) {
            let place = if self.spec.fit.free.iter().any(|key| key == asked) { "fit.free" } else { "" };
            let before = chosen.len();
            for parameter in all.iter().filter(|parameter| is_named_by(&parameter.key, asked)) {
                if chosen.iter().any(|earlier| earlier.key == parameter.key) {
                    return Err(self.blame(place, format!("`{}` is named twice; remove one", parameter.key)));
                }
                chosen.push(parameter.clone());
            }
            if chosen.len() == before {
                let cure = suggestion(asked, &self.parameter_keys());
                return Err(self.blame(place, format!("`{asked}` is not a value that can be estimated; {cure}")));
            }
        }
        Ok(chosen)
    }

    /// The scene with its material written yarn by yarn, if one of `keys` needs that.
    pub(crate) fn suited_to(&self, keys: &[impl AsRef<str>]) -> Result<Self> {
        self.edited(|spec| {
            if keys.iter().any(|key| Material::is_yarn_key(key.as_ref())) {
                spec.material = spec.material.in_yarn_form();
            }
        })
    }

    /// The scene with `values` for `parameters`.
    pub(crate) fn with_values(&self, parameters: &[Parameter], values: &[f64]) -> Result<Self> {
        self.edited(|spec| {
            let position = |key: &str| parameters.iter().position(|parameter| parameter.key == key);
            let changed = spec.map_values(&mut |key, _, value| position(key).map_or(value, |index| values[index]));
            (spec.material, spec.air, spec.recording.delay) = (changed.material, changed.air, changed.delay);
            spec.obstacle
                .iter_mut()
                .zip(changed.frictions)
                .for_each(|(obstacle, friction)| obstacle.friction = friction);
        })
    }
}
