//! Values as a textile engineer names and writes them: plain words, and units that need no exponent.

use crate::fit::Estimate;
use crate::numbers::number;
use crate::parameters::Parameter;

/// What a dotted `key` stands for.
pub(super) fn plain_name(key: &str) -> String {
    let Ok(parameter) = key.parse::<Parameter>() else { return key.to_owned() };
    let whole = parameter.whole();
    let name = match whole.as_ref().unwrap_or(&parameter) {
        Parameter::Bend => "bending".to_owned(),
        Parameter::ThreadsPerCm => "threads".to_owned(),
        Parameter::YarnDensity(yarn) => format!("count of yarn {yarn}"),
        Parameter::YarnStretch(yarn) => format!("stretch modulus of yarn {yarn}"),
        Parameter::YarnBend(yarn) => format!("bending modulus of yarn {yarn}"),
        Parameter::ShearModulus => "shear modulus".to_owned(),
        Parameter::Radius => "yarn radius".to_owned(),
        Parameter::Friction => "friction between yarns".to_owned(),
        Parameter::BendFriction => "friction in bending".to_owned(),
        Parameter::ShearFriction => "friction in shear".to_owned(),
        Parameter::NormalDrag => "air drag across the cloth".to_owned(),
        Parameter::TangentDrag => "air drag along the cloth".to_owned(),
        Parameter::AddedMass => "air carried along".to_owned(),
        Parameter::Delay => "the camera's delay".to_owned(),
        Parameter::EveryObstacleFriction => {
            return format!("friction on obstacle {}", key.split('.').nth(1).unwrap_or(""));
        }
        other => other.to_string().rsplit('.').next().unwrap_or_default().replace('_', " "),
    };
    match whole.and(key.rsplit('.').next()) {
        Some(part) => format!("{name}, {part}"),
        None => name,
    }
}

/// A unit that suits cloth, with how many of it make the SI unit that it stands for.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    factor: f64,
    unit: &'static str,
}

impl Measure {
    pub fn of_unit(unit: &'static str) -> Self {
        let (factor, unit) = match unit {
            "N·m" => (1e6, "µN·m"),
            "s" => (1e3, "ms"),
            "m" => (1e3, "mm"),
            "N" => (1e3, "mN"),
            "Pa" => (1e-3, "kPa"),
            "kg/m" => (1e6, "tex"),
            "kg/m²" => (1e3, "g/m²"),
            other => (1.0, other),
        };
        Self { factor, unit }
    }

    pub fn of_key(key: &str) -> Self {
        Self::of_unit(key.parse().map_or("", |parameter: Parameter| parameter.unit()))
    }

    /// A decimal with some significant `digits`. What is under a millionth of the unit is 0.
    pub fn number(self, value: f64, digits: usize) -> String {
        let rounded: f64 = number(self.factor * value, digits).parse().unwrap_or(value);
        format!("{}", if rounded.abs() < 1e-6 { 0.0 } else { rounded })
    }

    pub fn with_unit(self, value: f64, digits: usize) -> String {
        format!("{} {}", self.number(value, digits), self.unit).trim_end().to_owned()
    }

    pub fn interval(self, estimate: &Estimate) -> String {
        let ends = estimate.low.zip(estimate.high).map(|(low, high)| [low, high]);
        ends.map_or("unbounded".to_owned(), |ends| ends.map(|end| self.number(end, estimate.digits())).join(" to "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_become_words_and_numbers_lose_their_exponents() {
        let keys = ["material.fabric.bend.weft", "material.lock_stiffness", "air.wind.y", "obstacle.2.friction"];
        assert_eq!(keys.map(plain_name), ["bending, weft", "lock stiffness", "wind, y", "friction on obstacle 2"]);
        assert_eq!(Measure::of_key(keys[0]).with_unit(4.567e-8, 3), "0.0457 µN·m");
        assert_eq!(Measure::of_key("material.yarn.a.stretch").with_unit(1.02e10, 3), "10200000 kPa");
    }
}
