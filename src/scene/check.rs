//! What makes a scene valid.

use super::file::{Solver, Spec};
use super::grid::Grid;
use super::wind::WindField;
use crate::error::Fault;
use crate::material::Range;
use nalgebra::Vector3;

const MOST_CROSSINGS: usize = 10_000_000;
const MOST_FRAMES: usize = 10_000_000;
const MOST_SUBSTEPS: usize = 1_000_000;
pub(super) const NON_NEGATIVE: Range = Range::NonNegative { typical: 1.0 };
pub(super) const FINITE: Range = Range::Signed { typical: 1.0 };

pub(super) fn within(key: &str, range: Range, values: impl IntoIterator<Item = f64>) -> Result<(), Fault> {
    values.into_iter().find_map(|value| range.complaint(value)).map_or(Ok(()), |problem| Err(Fault::new(key, problem)))
}

fn check_grid(key: &str, [columns, rows]: [usize; 2]) -> Result<(), Fault> {
    Fault::unless(columns >= 2 && rows >= 2, key, "needs at least 2 columns and 2 rows")?;
    let problem = format!(
        "{columns} × {rows} is past the limit of 10 million crossings; use cloth.size with a coarser cloth.grid"
    );
    Fault::unless(columns.saturating_mul(rows) <= MOST_CROSSINGS, key, problem)
}

pub(super) fn check_node(key: &str, grid: Grid, [row, column]: [usize; 2]) -> Result<(), Fault> {
    let (last_row, last_column) = (grid.rows - 1, grid.columns - 1);
    let problem = format!(
        "[{row}, {column}] is not on the cloth; nodes are [row, column], from [0, 0] to [{last_row}, {last_column}]"
    );
    Fault::unless(row < grid.rows && column < grid.columns, key, problem)
}

fn check_keys(key: &str, keys: &[[f64; 4]]) -> Result<(), Fault> {
    within(key, FINITE, keys.iter().flatten().copied())?;
    Fault::unless(keys.len() != 1, key, "needs at least two [t, x, y, z]")?;
    Fault::unless(keys.is_sorted_by_key(|key| key[0]), key, "times must not decrease; sort the keys")
}

pub(super) fn check_path(key: &str, keys: &[[f64; 4]], repeat: Option<f64>) -> Result<(), Fault> {
    check_keys(key, keys)?;
    let has_round = repeat.zip(keys.last()).is_none_or(|(from, last)| (0.0..last[0]).contains(&from));
    Fault::unless(has_round, key, "must go on after the time in `repeat`, which is 0 or more")?;
    Fault::unless(
        keys.first().is_none_or(|first| first[1..] == [0.0; 3]),
        key,
        "holds displacements from the start, so begin with [0, 0, 0, 0]",
    )
}

impl Spec {
    pub fn check(&self) -> Result<(), Fault> {
        self.all_parameters()
            .iter()
            .try_for_each(|parameter| within(&parameter.key, parameter.range, [parameter.value]))?;
        within("gravity", FINITE, self.gravity)?;
        self.material.check()?;
        self.check_cloth()?;
        self.check_grips()?;
        self.check_forces()?;
        check_keys("air.gusts", &self.air.gusts)?;
        self.air.field.as_ref().map_or(Ok(()), WindField::check)?;
        self.obstacle
            .iter()
            .enumerate()
            .try_for_each(|(index, obstacle)| obstacle.check(&format!("obstacle[{index}]")))?;
        Fault::unless(
            self.hybrid.blend.is_none_or(|blend| (0.0..=1.0).contains(&blend)),
            "hybrid.blend",
            "must be from 0 to 1",
        )?;
        self.check_time()?;
        self.check_recording()?;
        self.control.as_ref().map_or(Ok(()), |control| control.check(self))?;
        for (key, [low, high]) in &self.fit.bounds {
            Fault::unless(low < high, "fit.bounds", format!("`{key}` needs [low, high] with low below high"))?;
        }
        Ok(())
    }

    fn check_cloth(&self) -> Result<(), Fault> {
        let cloth = &self.cloth;
        match (cloth.yarns, cloth.size, cloth.grid, &cloth.mesh) {
            (None, None, None, Some(_)) => {
                let problem = format!("`{}` needs a grid; a mesh runs with `sheet` or `realtime`", self.solver());
                Fault::unless(matches!(self.solver(), Solver::Sheet | Solver::Realtime), "solver", problem)?;
            }
            (Some(yarns), None, None, None) => check_grid("cloth.yarns", yarns)?,
            (None, Some(size), Some(grid), None) => {
                within("cloth.size", Range::Positive, size)?;
                check_grid("cloth.grid", grid)?;
            }
            _ => return Err(Fault::new("cloth", "give either `yarns`, or both `size` and `grid`, or `mesh`")),
        }
        for (key, vector) in
            [("origin", cloth.origin), ("across", cloth.across), ("down", cloth.down), ("velocity", cloth.velocity)]
        {
            within(&format!("cloth.{key}"), FINITE, vector.into_iter().flatten())?;
        }
        let unit = |key: &str, vector: [f64; 3]| {
            Vector3::from(vector)
                .try_normalize(1e-12)
                .ok_or_else(|| Fault::new(key, "has no direction; give a vector that is not zero"))
        };
        let across = unit("cloth.across", cloth.across.unwrap_or([1.0, 0.0, 0.0]))?;
        let down = unit("cloth.down", cloth.down.unwrap_or([0.0, 0.0, -1.0]))?;
        Fault::unless(across.dot(&down).abs() < 0.01, "cloth.down", "must be at a right angle to cloth.across")?;
        let most = 0.5 * self.shortest_pitch();
        let fits = cloth.thickness.is_none_or(|thickness| thickness > 0.0 && thickness <= most);
        Fault::unless(
            fits,
            "cloth.thickness",
            format!(
                "must be above 0 and at most half the distance between nodes, {} m",
                crate::numbers::number(most, 4)
            ),
        )?;
        let settles = cloth.start == Some(super::Start::Settled);
        Fault::unless(
            !(settles && self.grip.is_empty() && self.obstacle.is_empty()),
            "cloth.start",
            "a cloth that nothing holds cannot settle; add a [[grip]]",
        )?;
        Fault::unless(
            !(settles && cloth.velocity.is_some()),
            "cloth.start",
            "a settled cloth is at rest; remove cloth.velocity",
        )
    }

    fn check_grips(&self) -> Result<(), Fault> {
        let grid = self.grid();
        let mut followed = std::collections::HashMap::new();
        for (index, grip) in self.grip.iter().enumerate() {
            let key = format!("grip[{index}]");
            let count = self.cloth.mesh.as_ref().map_or(grid.nodes(), |mesh| mesh.nodes.len());
            let problem = format!("must be from 0 to {}; an OBJ file's first vertex is 0 here", count - 1);
            Fault::unless(grip.vertices.iter().all(|&vertex| vertex < count), &format!("{key}.vertices"), problem)?;
            let held = self.held_by(grip);
            let problem = "holds nothing; give `nodes`, `edges`, `vertices`, or a box `within` which there are nodes";
            Fault::unless(!held.is_empty(), &key, problem)?;
            grip.nodes.iter().try_for_each(|&node| check_node(&format!("{key}.nodes"), grid, node))?;
            check_path(&format!("{key}.path"), &grip.path, grip.repeat)?;
            Fault::unless(grip.path.is_empty() || grip.follow.is_none(), &key, "can have only one of path and follow")?;
            let Some(marker) = &grip.follow else { continue };
            for node in held {
                if let Some(other) = followed.insert(node, marker).filter(|&other| other != marker) {
                    return Err(Fault::new(
                        key,
                        format!("node {node:?} would follow both `{other}` and `{marker}`; leave it to one"),
                    ));
                }
            }
        }
        Ok(())
    }

    fn check_forces(&self) -> Result<(), Fault> {
        for (index, force) in self.force.iter().enumerate() {
            check_node(&format!("force[{index}].node"), self.grid(), force.node)?;
            let key = format!("force[{index}].keys");
            Fault::unless(
                force.keys.len() >= 2,
                &key,
                "needs at least two [t, fx, fy, fz], since the force is zero outside them",
            )?;
            check_keys(&key, &force.keys)?;
        }
        Ok(())
    }

    fn check_time(&self) -> Result<(), Fault> {
        let time = &self.time;
        within("time.frame", Range::Positive, time.frame)?;
        for (key, share) in [("time.accuracy", time.accuracy), ("time.tolerance", time.tolerance)] {
            Fault::unless(share.is_none_or(|share| share > 0.0 && share < 1.0), key, "must be between 0 and 1")?;
        }
        Fault::unless(
            time.frames.is_none_or(|frames| frames <= MOST_FRAMES),
            "time.frames",
            "is past the limit of 10 million",
        )?;
        Fault::unless(time.iterations != Some(0), "time.iterations", "must be 1 or more; leave it out to converge")?;
        let substeps = time.substeps.is_none_or(|substeps| (1..=MOST_SUBSTEPS).contains(&substeps));
        Fault::unless(substeps, "time.substeps", "must be from 1 to a million; leave it out to have the step chosen")
    }

    fn check_recording(&self) -> Result<(), Fault> {
        let recording = &self.recording;
        within("recording.noise", Range::Positive, recording.noise.into_iter().flatten())?;
        within("recording.rate", Range::Positive, recording.rate)?;
        within("recording.smoothing", NON_NEGATIVE, recording.smoothing)?;
        within("recording.marker_mass", NON_NEGATIVE, [recording.marker_mass])?;
        recording.grid.map_or(Ok(()), |grid| check_grid("recording.grid", grid))?;
        let size = self.size();
        for (inset, length) in recording.inset.iter().flat_map(|inset| inset.each()).zip(size) {
            Fault::unless(
                (0.0..length / 2.0).contains(&inset),
                "recording.inset",
                "must be from 0 to under half the cloth, in m",
            )?;
        }
        for (name, place) in &recording.markers {
            let on_cloth =
                place.iter().zip(size).all(|(distance, length)| (0.0..=length * (1.0 + 1e-9)).contains(distance));
            let problem =
                format!("is not on the {} × {} m cloth; give [across, down] in m from the top left", size[0], size[1]);
            Fault::unless(on_cloth, &format!("recording.markers.{name}"), problem)?;
        }
        Ok(())
    }
}
