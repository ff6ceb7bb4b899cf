//! The air round the cloth.

use crate::error::Fault;
use crate::geometry::Point;
use crate::parameters::Range;
use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};

/// [`Parameter`](crate::Parameter) has the units of the first four.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an [air] table")]
#[serde(bound(deserialize = "T: Deserialize<'de> + Default"))]
pub(crate) struct Air<T = f64> {
    pub wind: [T; 3],
    pub normal_drag: T,
    pub tangent_drag: T,
    pub added_mass: T,
    /// Added to the wind: `[t, x, y, z]` in s and m/s.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gusts: Vec<[f64; 4]>,
    /// Added to the wind as well.
    pub field: Option<WindField>,
}

/// Vectors (m/s) on a grid along the axes, with x running fastest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with origin, spacing, shape and vectors")]
pub(crate) struct WindField {
    origin: [f64; 3],
    spacing: [f64; 3],
    shape: [usize; 3],
    vectors: Vec<[f64; 3]>,
}

impl WindField {
    pub(super) fn check(&self) -> Result<(), Fault> {
        Range::FINITE.check("air.field", self.vectors.iter().chain([&self.origin]).flatten().copied())?;
        Range::Positive.check("air.field.spacing", self.spacing)?;
        let count = self.shape.iter().fold(1usize, |count, &side| count.saturating_mul(side));
        let problem = format!(
            "there are {}, and a shape of {:?} needs {count}; no side may be 0",
            self.vectors.len(),
            self.shape
        );
        Fault::unless(count > 0 && count == self.vectors.len(), "air.field.vectors", problem)
    }

    /// The wind at a point and its gradient, trilinear within the grid and as at its rim beyond.
    pub fn at(&self, point: Point) -> (Point, Matrix3<f64>) {
        let along = |axis: usize| {
            let (place, last) = ((point[axis] - self.origin[axis]) / self.spacing[axis], self.shape[axis] - 1);
            let (inside, slope) =
                (place.clamp(0.0, last as f64), f64::from((0.0..last as f64).contains(&place)) / self.spacing[axis]);
            let (cell, share) = (inside as usize, inside.fract());
            [(cell, 1.0 - share, -slope), ((cell + 1).min(last), share, slope)]
        };
        let (sides, mut wind, mut gradient) = ([0, 1, 2].map(along), Point::zeros(), Matrix3::zeros());
        for corner in 0..8 {
            let [x, y, z] = [0, 1, 2].map(|axis| sides[axis][corner >> axis & 1]);
            let vector = Point::from(self.vectors[x.0 + self.shape[0] * (y.0 + self.shape[1] * z.0)]);
            wind += vector * (x.1 * y.1 * z.1);
            gradient += vector * Point::new(x.2 * y.1 * z.1, x.1 * y.2 * z.1, x.1 * y.1 * z.2).transpose();
        }
        (wind, gradient)
    }
}
