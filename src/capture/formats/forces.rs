//! A table of the forces on the grips.

use super::frames::{is_remark, take_units};
use super::timing::Timing;
use crate::capture::force_log::{ForceLog, ForceSample};
use crate::capture::recording::Recording;
use crate::error::{Error, Result};
use crate::files::{HEADER_ROWS, Heading, Row, Table, bare_unit, read_text, words};
use crate::geometry::Point;
use crate::scene::force_unit;
use std::path::Path;
use std::sync::Arc;

/// No cloth pulls with this many newtons.
const ABSURD: f64 = 1e9;

fn force_heading(cell: &str) -> Heading<'_> {
    Heading::new(cell, |word| force_unit(word).is_some())
}

/// Those of the grip, and of the force along each axis, as in `fx`, `F_x (N)` or `force.x`.
fn columns(header: &Row) -> Option<[usize; 4]> {
    let names: Vec<String> = header.cells().map(|cell| words(force_heading(cell).name).concat()).collect();
    let force = |axis: &str| {
        let is_it = |name: &String| {
            name.strip_suffix(axis)
                .or(name.strip_prefix(axis))
                .is_some_and(|rest| rest == "f" || rest.ends_with("force"))
        };
        names.iter().position(is_it)
    };
    Some([names.iter().position(|name| name.starts_with("grip"))?, force("x")?, force("y")?, force("z")?])
}

impl ForceLog {
    fn load(path: &Path) -> Result<Self> {
        let (name, text) = (path.display().to_string(), read_text(path)?);
        let (table, mut samples) = (Table::new(&name, &text, 5), Vec::new());
        let mut rows = table.rows().peekable();
        let problem = "it needs a heading with the columns time, grip, fx, fy and fz, in s and N";
        let found = rows.by_ref().take(HEADER_ROWS).find_map(|row| Some((columns(&row)?, row)));
        let ([grip, x, y, z], header) = found.ok_or_else(|| Error::input(&name, problem))?;
        let units = take_units(&mut rows, &header);
        let timing = Timing::find(&table, &header, units.as_ref())?;
        let newtons = |column: usize| {
            let below = units.as_ref().map_or("", |row| bare_unit(row.cell(column)));
            let unit = [force_heading(header.cell(column)).unit, below]
                .into_iter()
                .find(|unit| !unit.is_empty())
                .unwrap_or("N");
            force_unit(unit)
                .ok_or_else(|| table.error(&header, format!("`{unit}` is not a unit of force; use N, mN or gf")))
        };
        let sizes = Point::new(newtons(x)?, newtons(y)?, newtons(z)?);
        for row in rows.filter(|row| !is_remark(row, &header)) {
            let time = timing.seconds(&table, &row)?.ok_or_else(|| table.error(&header, problem))?;
            let grip = table.required(&row, grip, "grip")?;
            if grip < 0.0 || grip.fract() != 0.0 {
                return Err(table.error(&row, format!("{grip} is no grip's number; count them from 0")));
            }
            let [x, y, z] = [x, y, z].map(|column| table.number(&row, column));
            let force = Point::new(x?, y?, z?).component_mul(&sizes);
            if force.amax() > ABSURD {
                return Err(
                    table.error(&row, "the force is absurdly large; leave the cells empty where nothing was measured")
                );
            }
            samples.extend((!force.sum().is_nan()).then_some(ForceSample { time, grip: grip as usize, force }));
        }
        Ok(Self { name, samples })
    }
}

impl Recording {
    /// The same take, with the forces that the cloth exerted on the grips meanwhile, for [`fit`](crate::fit()) to
    /// match too. The file is a table with the columns `time,grip,fx,fy,fz`: in s on the take's clock, and in N with Z up.
    ///
    /// # Errors
    /// If the file cannot be read, or is not such a table.
    pub fn with_grip_forces(self, path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { forces: Some(Arc::new(ForceLog::load(path.as_ref())?)), ..self })
    }

    /// [`Recording::with_grip_forces`] for samples of a time (s), a grip's number and a force (N). One with NaN is left out.
    ///
    /// # Errors
    /// If a time is not finite, or a force is absurdly large.
    pub fn with_grip_force_samples(self, samples: impl IntoIterator<Item = (f64, usize, [f64; 3])>) -> Result<Self> {
        let name = format!("the forces of {}", self.name);
        let samples = samples.into_iter().filter(|(_, _, force)| !force.iter().any(|value| value.is_nan()));
        let samples: Vec<_> =
            samples.map(|(time, grip, force)| ForceSample { time, grip, force: force.into() }).collect();
        if samples.iter().any(|sample| !sample.time.is_finite() || sample.force.amax() > ABSURD) {
            return Err(Error::input(
                name,
                "the times must be finite and the forces in N, with NaN where nothing was measured",
            ));
        }
        Ok(Self { forces: Some(Arc::new(ForceLog { name, samples })), ..self })
    }
}
