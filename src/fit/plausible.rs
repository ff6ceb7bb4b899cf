//! Real fabrics' ranges as a weak prior for a fit to takes alone.
//!
//! Within its range a value is free. Beyond, each factor of e costs as much as a standard deviation does,
//! which moves only what the takes hardly show.

use super::search::Search;
use super::uncertainty::{Knowledge, covariance};
use crate::error::{Error, Result};
use crate::material::real_range;
use crate::parameters::{Property, Variable};
use nalgebra::{DMatrix, DVector};

/// A shorter step in the coordinates is not worth a run.
const NEGLIGIBLE: f64 = 0.1;
const MOST_STEPS: usize = 3;

/// Draws values that have strayed back towards what real fabrics have, or towards where they started if that is nearer.
pub(super) fn draw_in(search: &mut Search<'_>) -> Result<()> {
    let (space, weight) = (search.objective.space, search.objective.scene.sheet().weight);
    if space.variables.iter().any(|variable| variable.parameter.property() == Property::Mass) {
        return Ok(());
    }
    let excess = |z: &DVector<f64>| {
        z.map_with_location(|index, _, z| {
            let (Variable { parameter, .. }, start) = (&space.variables[index], space.start[index]);
            let ends = real_range(parameter, weight).map(|ends| ends.map(|end| space.coordinates[index].of(end)));
            ends.map_or(0.0, |[low, high]| z - z.clamp(low.min(start), high.max(start)))
        })
    };
    for _ in 0..MOST_STEPS {
        let Search { ref objective, ref current, loss, .. } = *search;
        let (known, beyond) = (Knowledge::new(objective, current, loss), excess(&current.z));
        let of_prior = DMatrix::from_diagonal(&beyond.map(|beyond| f64::from(beyond != 0.0)));
        let step = -covariance(known.information() + of_prior) * &beyond;
        if step.amax() < NEGLIGIBLE {
            break;
        }
        let reached = match objective.linearise(&space.clamp(&(&current.z + step)), current.stage) {
            Err(Error::Diverged { .. }) => break,
            other => other?,
        };
        let rise = (reached.trusted_like(current).loss(loss) - current.loss(loss)) * current.blocks() as f64;
        if rise / known.variance + excess(&reached.z).norm_squared() >= beyond.norm_squared() {
            break;
        }
        search.accept(reached)?;
    }
    Ok(())
}
