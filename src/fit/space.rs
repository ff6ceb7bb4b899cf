//! The coordinates that the optimisers work in: a step of 1 is a large change of any value.

use crate::error::Result;
use crate::material::Range;
use crate::scene::{Parameter, Scene};
use nalgebra::DVector;

/// A value that may be zero is logarithmic down to this share of its start, and linear below.
const LINEAR_BELOW: f64 = 0.01;
/// No coordinate strays further from its start: a factor of about a billion.
const FURTHEST: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
enum Mapping {
    /// `scale × exp z`
    Exponential,
    /// `scale × sinh z`
    Hyperbolic,
    /// `scale × z`
    Linear,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Coordinate {
    mapping: Mapping,
    scale: f64,
    pub lowest: f64,
    pub highest: f64,
    /// Whether the user gave both bounds.
    pub is_bounded: bool,
}

impl Coordinate {
    pub fn value(&self, z: f64) -> f64 {
        self.scale
            * match self.mapping {
                Mapping::Exponential => z.exp(),
                Mapping::Hyperbolic => z.sinh(),
                Mapping::Linear => z,
            }
    }

    /// The value's derivative in the coordinate.
    pub fn slope(&self, z: f64) -> f64 {
        self.scale
            * match self.mapping {
                Mapping::Exponential => z.exp(),
                Mapping::Hyperbolic => z.cosh(),
                Mapping::Linear => 1.0,
            }
    }

    pub fn of(&self, value: f64) -> f64 {
        match self.mapping {
            Mapping::Exponential => (value.max(0.0) / self.scale).ln(),
            Mapping::Hyperbolic => (value.max(0.0) / self.scale).asinh(),
            Mapping::Linear => value / self.scale,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Space {
    pub parameters: Vec<Parameter>,
    pub coordinates: Vec<Coordinate>,
    pub start: DVector<f64>,
}

impl Space {
    pub fn new(scene: &Scene) -> Result<Self> {
        let parameters = scene.parameters(scene.free_keys())?;
        if parameters.is_empty() {
            return Err(scene.blame(
                "fit.free",
                format!("names nothing to estimate; list some of {}", scene.parameter_keys().join(", ")),
            ));
        }
        let coordinate = |parameter: &Parameter| {
            let (mapping, scale) = match parameter.range {
                Range::Positive => (Mapping::Exponential, parameter.value),
                Range::NonNegative { .. } if parameter.value > 0.0 => {
                    (Mapping::Hyperbolic, LINEAR_BELOW * parameter.value)
                }
                Range::NonNegative { typical } => (Mapping::Hyperbolic, typical),
                Range::Signed { .. } => (Mapping::Linear, parameter.scale()),
            };
            let open = Coordinate { mapping, scale, lowest: 0.0, highest: 0.0, is_bounded: false };
            let start = open.of(parameter.value);
            (
                Coordinate {
                    lowest: open.of(f64::NEG_INFINITY).max(start - FURTHEST),
                    highest: start + FURTHEST,
                    ..open
                },
                start,
            )
        };
        let (mut coordinates, start): (Vec<Coordinate>, Vec<f64>) = parameters.iter().map(coordinate).unzip();
        for (key, &[low, high]) in &scene.spec.fit.bounds {
            for bounded in scene.parameters(&[key])? {
                let index = parameters.iter().position(|parameter| parameter.key == bounded.key);
                let index = index.ok_or_else(|| {
                    scene.blame("fit.bounds", format!("`{key}` is not in fit.free; add it there, or remove its bounds"))
                })?;
                if !(low..=high).contains(&bounded.value) {
                    return Err(scene.blame(
                        "fit.bounds",
                        format!("`{key}` starts at {}, outside [{low}, {high}]; move one of them", bounded.value),
                    ));
                }
                let coordinate = &mut coordinates[index];
                coordinate.is_bounded = coordinate.of(low).is_finite() && high.is_finite();
                (coordinate.lowest, coordinate.highest) =
                    (coordinate.lowest.max(coordinate.of(low)), coordinate.highest.min(coordinate.of(high)));
            }
        }
        Ok(Self { parameters, coordinates, start: start.into() })
    }

    pub fn len(&self) -> usize {
        self.parameters.len()
    }

    /// The values at `z`. One that has not moved is exactly the scene's.
    pub fn values(&self, z: &DVector<f64>) -> Vec<f64> {
        let value = |index: usize| {
            if z[index] == self.start[index] {
                self.parameters[index].value
            } else {
                self.coordinates[index].value(z[index])
            }
        };
        (0..self.len()).map(value).collect()
    }

    pub fn clamp(&self, z: &DVector<f64>) -> DVector<f64> {
        z.map_with_location(|index, _, z| z.clamp(self.coordinates[index].lowest, self.coordinates[index].highest))
    }
}
