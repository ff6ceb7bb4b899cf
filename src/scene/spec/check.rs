//! What makes a scene valid. A fault names the key that a file would have, so that the error can give its line.

use super::air::WindField;
use super::grid::Grid;
use super::grip::Grip;
use super::motion::{check_keys, check_turn};
use super::obstacle::Sphere;
use super::solver::Discretisation;
use super::task::{ControlTask, Goal};
use super::topology::{Scale, Topology};
use super::whole::Spec;
use crate::error::Fault;
use crate::geometry::Point;
use crate::numbers::number;
use crate::parameters::{Range, Variable};
use std::collections::HashMap;

const MOST_CROSSINGS: usize = 10_000_000;
pub(crate) const MOST_FRAMES: usize = 10_000_000;
const MOST_SUBSTEPS: usize = 1_000_000;
const MOST_SAMPLES: usize = 4096;

fn check_grid(key: &str, Grid { columns, rows }: Grid) -> Result<(), Fault> {
    Fault::unless(columns >= 2 && rows >= 2, key, "needs at least 2 columns and 2 rows")?;
    let problem = format!(
        "{columns} × {rows} is past the limit of 10 million crossings; use cloth.size with a coarser cloth.grid"
    );
    Fault::unless(columns.saturating_mul(rows) <= MOST_CROSSINGS, key, problem)
}

impl Spec {
    pub fn check(&self) -> Result<(), Fault> {
        self.all_variables().iter().try_for_each(Variable::check)?;
        Range::FINITE.check("gravity", self.gravity)?;
        self.material.check()?;
        self.check_cloth()?;
        self.check_grips()?;
        self.check_forces()?;
        check_keys("air.gusts", &self.air.gusts)?;
        self.air.field.as_ref().map_or(Ok(()), WindField::check)?;
        for (index, obstacle) in self.obstacles.iter().enumerate() {
            obstacle.check(&format!("obstacle[{index}]"))?;
        }
        let is_share = self.hybrid.blend.is_none_or(|blend| (0.0..=1.0).contains(&blend));
        Fault::unless(is_share, "hybrid.blend", "must be from 0 to 1")?;
        self.check_time()?;
        self.check_recording()?;
        self.measured.iter().enumerate().try_for_each(|(index, test)| test.check(index))?;
        self.control.as_ref().map_or(Ok(()), |task| self.check_task(task))?;
        for (key, [low, high]) in &self.fit.bounds {
            Fault::unless(low < high, "fit.bounds", format!("`{key}` needs [low, high] with low below high"))?;
        }
        Ok(())
    }

    fn check_address(&self, key: &str, [row, column]: [usize; 2]) -> Result<(), Fault> {
        let [last_column, last_row] = self.topology().address_range().map(|count| count - 1);
        let problem = format!(
            "[{row}, {column}] is not on the cloth; nodes are [row, column], from [0, 0] to [{last_row}, {last_column}]"
        );
        Fault::unless(row <= last_row && column <= last_column, key, problem)
    }

    fn check_cloth(&self) -> Result<(), Fault> {
        let cloth = &self.cloth;
        match cloth.topology {
            Topology::Mesh(_) => {
                let problem =
                    format!("`{}` needs a grid; a mesh runs with `sheet`, `realtime` or `hybrid`", self.solver());
                Fault::unless(self.method().discretisation == Discretisation::Triangles, "solver", problem)?;
            }
            Topology::Cut(_) => {
                let method = self.method();
                let is_suited = method.discretisation == Discretisation::Triangles
                    || (method.discretisation == Discretisation::Yarns && method.is_implicit());
                let problem = format!(
                    "`{}` needs a grid; a cut piece runs with `yarn`, `sheet`, `realtime` or `hybrid`",
                    self.solver()
                );
                Fault::unless(is_suited, "solver", problem)?;
            }
            Topology::Lattice(grid, Scale::Yarns) => check_grid("cloth.yarns", grid)?,
            Topology::Lattice(grid, Scale::Bundles(size)) => {
                Range::Positive.check("cloth.size", size)?;
                check_grid("cloth.grid", grid)?;
            }
        }
        for (key, vector) in
            [("origin", cloth.origin), ("across", cloth.across), ("down", cloth.down), ("velocity", cloth.velocity)]
        {
            Range::FINITE.check(&format!("cloth.{key}"), vector.into_iter().flatten())?;
        }
        let unit = |key: &str, axis: Point| {
            axis.try_normalize(1e-12).ok_or_else(|| Fault::new(key, "has no direction; give a vector that is not zero"))
        };
        let [across, down] = cloth.axes();
        let cosine = unit("cloth.across", across)?.dot(&unit("cloth.down", down)?);
        Fault::unless(cosine.abs() < 0.01, "cloth.down", "must be at a right angle to cloth.across")?;
        if let Some(saved) = &cloth.saved {
            saved.check(self.nodes())?;
            let problem = "goes on at the time of its state, and control starts at 0; start from an OBJ of that shape";
            Fault::unless(saved.time == 0.0 || self.control.is_none(), "cloth.start", problem)?;
        }
        let most = 0.5 * self.shortest_pitch();
        Fault::unless(
            cloth.thickness.is_none_or(|thickness| thickness > 0.0 && thickness <= most),
            "cloth.thickness",
            format!("must be above 0 and at most half the distance between nodes, {} m", number(most, 4)),
        )?;
        Fault::unless(
            !(cloth.settles() && self.grips.is_empty() && self.obstacles.is_empty()),
            "cloth.start",
            "a cloth that nothing holds cannot settle; add a [[grip]]",
        )?;
        Fault::unless(
            !(cloth.settles() && cloth.velocity.is_some()),
            "cloth.start",
            "a settled cloth is at rest; remove cloth.velocity",
        )
    }

    fn check_grips(&self) -> Result<(), Fault> {
        let (mut followed, vertices) = (HashMap::new(), self.topology().vertices());
        for (index, grip) in self.grips.iter().enumerate() {
            let key = format!("grip[{index}]");
            Fault::unless(
                grip.held.vertices.iter().all(|&vertex| vertex < vertices),
                &format!("{key}.vertices"),
                format!("must be from 0 to {}; an OBJ file's first vertex is 0 here", vertices - 1),
            )?;
            for &address in &grip.held.nodes {
                self.check_address(&format!("{key}.nodes"), address)?;
            }
            if let Some(Sphere { center, radius }) = grip.held.around {
                Range::FINITE.check(&format!("{key}.around.center"), center)?;
                Range::Positive.check(&format!("{key}.around.radius"), [radius])?;
            }
            self.check_hand(&key, grip)?;
            let held = self.held_by(grip);
            let problem =
                "holds nothing; give `nodes`, `edges`, `vertices`, or a region (`within` or `around`) that has nodes";
            Fault::unless(!held.is_empty() || grip.picks_late(), &key, problem)?;
            grip.motion.check(&format!("{key}.path"))?;
            let Some(marker) = grip.motion.marker().filter(|_| !grip.is_timed()) else { continue };
            for node in held {
                if let Some(other) = followed.insert(node, marker).filter(|&other| other != marker) {
                    let address = self.topology().address(node);
                    let problem =
                        format!("node {address:?} would follow both `{other}` and `{marker}`; leave it to one");
                    return Err(Fault::new(key, problem));
                }
            }
        }
        Ok(())
    }

    /// A grip's jaw, its turn and its times.
    fn check_hand(&self, key: &str, grip: &Grip) -> Result<(), Fault> {
        let part = |name: &str| format!("{key}.{name}");
        Range::NON_NEGATIVE.check(&part("jaw"), grip.held.jaw.into_iter().flatten())?;
        if grip.held.jaw.is_some() {
            let problem = "needs a flat cloth to lie on; give a garment's patch by `within` or `around`";
            Fault::unless(self.topology().garment().is_none(), &part("jaw"), problem)?;
            let problem = "does not go with a region that picks at `from`; give that region the jaw's size";
            Fault::unless(!grip.picks_late(), &part("jaw"), problem)?;
        }
        check_turn(&part("turn"), &grip.turn)?;
        Fault::unless(
            grip.pose.is_none() || grip.turn.is_empty(),
            &part("turn"),
            "does not go with a pose, which has its own",
        )?;
        if let Some(tilt) = grip.tilt {
            Fault::unless(Point::from(tilt).norm() <= 7.0, &part("tilt"), "is a rotation vector in radians")?;
            let problem = "is for a grip that follows one marker throughout, without `turn` or `clamp`";
            Fault::unless(grip.can_tilt(), &part("tilt"), problem)?;
        }
        let problem = "a pose is followed from the start; leave `from` out, or follow one marker";
        Fault::unless(grip.pose.is_none() || grip.from.is_none(), &part("follow"), problem)?;
        Range::FINITE.check(&part("from"), grip.from)?;
        Range::FINITE.check(&part("until"), grip.until)?;
        let is_in_order = grip.from.zip(grip.until).is_none_or(|(from, until)| from < until);
        Fault::unless(is_in_order, &part("until"), "must be later than `from`")?;
        let problem = "holds a fixed slope for the whole run; to turn or to let go, hold the slope with a `jaw` of two nodes or more";
        Fault::unless(
            !grip.clamp || (grip.turn.is_empty() && grip.pose.is_none() && !grip.is_timed()),
            &part("clamp"),
            problem,
        )
    }

    fn check_forces(&self) -> Result<(), Fault> {
        for (index, force) in self.forces.iter().enumerate() {
            self.check_address(&format!("force[{index}].node"), force.node)?;
            let key = format!("force[{index}].keys");
            let problem = "needs at least two [t, fx, fy, fz], since the force is zero outside them";
            Fault::unless(force.keys.len() >= 2, &key, problem)?;
            check_keys(&key, &force.keys)?;
        }
        Ok(())
    }

    fn check_time(&self) -> Result<(), Fault> {
        let time = &self.time;
        Range::Positive.check("time.frame", time.frame)?;
        for (key, share) in [("time.accuracy", time.accuracy), ("time.tolerance", time.tolerance)] {
            Fault::unless(share.is_none_or(|share| share > 0.0 && share < 1.0), key, "must be between 0 and 1")?;
        }
        if time.is_static {
            let problem = format!("`{}` only runs in time; use `yarn` or `sheet`", self.solver());
            Fault::unless(self.method().is_implicit(), "time.static", problem)?;
            let is_held = !(self.grips.is_empty() && self.obstacles.is_empty());
            Fault::unless(is_held, "time.static", "a cloth that nothing holds cannot come to rest; add a [[grip]]")?;
            Fault::unless(
                self.cloth.velocity.is_none(),
                "time.static",
                "the cloth is always at rest; remove cloth.velocity",
            )?;
        }
        let is_within_limit = time.frames.is_none_or(|frames| frames <= MOST_FRAMES);
        Fault::unless(is_within_limit, "time.frames", "is past the limit of 10 million")?;
        Fault::unless(time.iterations != Some(0), "time.iterations", "must be 1 or more; leave it out to converge")?;
        let counts = [("time.substeps", time.substeps), ("time.implicit_substeps", time.implicit_substeps)];
        counts.into_iter().try_for_each(|(key, count)| {
            let is_valid = count.is_none_or(|count| (1..=MOST_SUBSTEPS).contains(&count));
            Fault::unless(is_valid, key, "must be from 1 to a million; leave it out to have the step chosen")
        })
    }

    fn check_recording(&self) -> Result<(), Fault> {
        let recording = &self.recording;
        Range::Positive.check("recording.noise", recording.noise.into_iter().flatten())?;
        Range::Positive.check("recording.rate", recording.rate)?;
        Range::NON_NEGATIVE.check("recording.smoothing", recording.smoothing)?;
        Range::NON_NEGATIVE.check("recording.jitter", recording.jitter)?;
        let is_share = recording.jitter.iter().sum::<f64>() <= 1.0 + 1e-9;
        Fault::unless(is_share, "recording.jitter", "is two shares, which add up to 1 at most")?;
        Range::NON_NEGATIVE.check("recording.marker_mass", [recording.marker_mass])?;
        let boxes = recording.within.iter().map(|within| ("recording.within", within));
        for (key, cuboid) in boxes.chain(recording.without.iter().map(|without| ("recording.without", without))) {
            Range::FINITE.check(key, cuboid.center)?;
            Range::Positive.check(key, cuboid.size)?;
        }
        if let Some(table) = recording.table {
            Range::FINITE.check("recording.table", table.point.into_iter().chain(table.normal))?;
            Fault::unless(
                table.height_of(Point::zeros()).0.is_finite(),
                "recording.table",
                "needs a normal that points up from it",
            )?;
        }
        let is_near_one = recording.log_scale.is_none_or(|scale| (0.5..=2.0).contains(&scale));
        Fault::unless(is_near_one, "recording.log_scale", "must be from 0.5 to 2; give a log's unit in its headings")?;
        Fault::unless(
            Point::from(recording.log_turn).norm() <= 7.0,
            "recording.log_turn",
            "is a rotation vector in radians",
        )?;
        recording.grid.map_or(Ok(()), |[columns, rows]| check_grid("recording.grid", Grid { columns, rows }))?;
        let size = self.size();
        for (inset, length) in recording.inset.iter().flat_map(|inset| inset.each()).zip(size) {
            let problem = "must be from 0 to under half the cloth, in m";
            Fault::unless((0.0..length / 2.0).contains(&inset), "recording.inset", problem)?;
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

    fn check_task(&self, task: &ControlTask) -> Result<(), Fault> {
        let (nodes, grips, holders) = (task.nodes(), task.grips(), self.grip_of_nodes());
        let problem = "has nothing to move; give `nodes` or `grips`";
        Fault::unless(!(nodes.is_empty() && grips.is_empty()), "control", problem)?;
        for (index, &address) in nodes.iter().enumerate() {
            let key = "control.nodes";
            self.check_address(key, address)?;
            let is_free = holders[self.topology().node_at(address)].is_none();
            Fault::unless(is_free, key, format!("a grip holds {address:?}; list that in control.grips"))?;
            Fault::unless(!nodes[..index].contains(&address), key, format!("{address:?} comes twice; remove one"))?;
        }
        for (index, &number) in grips.iter().enumerate() {
            let is_still = self.grips.get(number).is_some_and(|grip| grip.is_still() && grip.from.is_none());
            let problem = format!(
                "{number} must be the number, from 0 and given once, of a [[grip]] without a path, a marker, a turn or `from`"
            );
            Fault::unless(is_still && !grips[..index].contains(&number), "control.grips", problem)?;
        }
        for (key, is_asked) in [("control.max_spin", task.max_spin.is_some()), ("control.release", task.release)] {
            Fault::unless(!is_asked || !grips.is_empty(), key, "is for grips; list them in control.grips")?;
            let has_clamp = grips.iter().any(|&grip| self.grips[grip].clamp);
            Fault::unless(!(is_asked && has_clamp), key, "does not go with a clamp; give the grip a `jaw`")?;
        }
        Range::Positive.check("control.max_spin", task.max_spin)?;
        Range::Positive.check("control.max_strain", task.max_strain)?;
        Range::Positive.check("control.until", [task.until])?;
        Range::Positive.check("control.max_force", task.pushed.as_ref().map(|pushed| pushed.limit))?;
        Range::Positive.check("control.max_speed", task.moved.as_ref().map(|moved| moved.limit))?;
        // A tolerance may be tiny, to use up all iterations.
        Range::Positive
            .check("control.tolerance", task.tolerance.map(|it| if it > 0.0 { it.max(1e-9) } else { it }))?;
        Range::NON_NEGATIVE.check("control.effort", task.effort)?;
        match &task.goal {
            Goal::Centre(target) => Range::FINITE.check("control.target", *target)?,
            Goal::Shape(shape) => {
                Range::FINITE.check("control.shape", shape.iter().flatten().copied())?;
                let problem = format!("needs one position for each of the {} nodes", self.nodes());
                Fault::unless(shape.len() == self.nodes(), "control.shape", problem)?;
            }
        }
        let is_within_limit = task.samples.is_none_or(|samples| (1..=MOST_SAMPLES).contains(&samples));
        Fault::unless(is_within_limit, "control.samples", "must be from 1 to 4096")?;
        task.spread.iter().try_for_each(|(key, [low, high])| {
            Fault::unless(low <= high, "control.spread", format!("`{key}` needs [low, high]"))
        })
    }
}
