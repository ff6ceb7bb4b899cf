//! What acts on the cloth from outside, as functions of time.

use super::clock::Tick;
use super::path::Path;
use super::tether::Holds;
use crate::scene::{Grip, Keyframes, Motion, Spec, WindField};
use nalgebra::{Matrix3, Rotation3, UnitQuaternion, Vector3};

/// As a share of the time. It is far longer than rounding, which could put a step's end beyond a force's last key.
const LAST_MOMENT: f64 = 1e-7;

/// Linear between `keys` of `[t, x, y, z]`, and as at their ends beyond.
fn interpolate(keys: &[[f64; 4]], time: f64) -> Vector3<f64> {
    let after = keys.partition_point(|key| key[0] <= time);
    let [before, after] =
        [after.saturating_sub(1), after].map(|index| keys.get(index).or(keys.last()).copied().unwrap_or_default());
    let share = if after[0] > before[0] { (time - before[0]) / (after[0] - before[0]) } else { 0.0 };
    Vector3::from_column_slice(&before[1..]).lerp(&Vector3::from_column_slice(&after[1..]), share)
}

/// The mean between two times of what is linear between `keys`, and zero outside them.
pub(crate) fn mean_between(keys: &[[f64; 4]], from: f64, to: f64) -> Vector3<f64> {
    let first = keys.partition_point(|key| key[0] <= from).saturating_sub(1);
    let spans = keys[first..]
        .windows(2)
        .take_while(|pair| pair[0][0] < to)
        .map(|pair| (pair, pair[0][0].max(from), pair[1][0].min(to)));
    spans
        .filter(|(_, start, end)| end > start)
        .map(|(pair, start, end)| interpolate(pair, (start + end) / 2.0) * ((end - start) / (to - from)))
        .sum()
}

/// Where one mover is at each time.
#[derive(Clone, Debug)]
enum Course {
    Keys(Keyframes),
    Followed(Path),
}

impl Course {
    /// The position, and its derivative in the `delay`.
    fn at(&self, time: f64, delay: f64) -> [Vector3<f64>; 2] {
        match self {
            Self::Keys(Keyframes { keys, repeat }) => {
                let round = repeat.zip(keys.last()).map_or([0.0; 2], |(from, last)| [from, last[0]]);
                let period = round[1] - round[0];
                let rounds = if period > 0.0 { ((time - round[0]) / period).floor().max(0.0) } else { 0.0 };
                let gain = interpolate(keys, round[1]) - interpolate(keys, round[0]);
                [interpolate(keys, time - rounds * period) + gain * rounds, Vector3::zeros()]
            }
            Self::Followed(path) => {
                let (position, velocity) = path.at(time - delay);
                [position, -velocity]
            }
        }
    }
}

/// How one mover shifts and turns.
#[derive(Clone, Debug)]
struct Mover {
    course: Course,
    /// Of its rotation vector.
    turn: Course,
    /// The time (s) from which it turns its points.
    begins: f64,
    /// The grip, if it holds for part of the time only.
    timed: Option<Grip>,
}

impl Mover {
    /// One that takes hold moves nothing before that.
    fn own_time(&self, time: f64) -> f64 {
        self.timed.as_ref().and_then(|grip| grip.from).map_or(time, |from| time.max(from))
    }
}

/// The forces, the movers' courses and the wind of one experiment.
#[derive(Clone, Debug)]
pub(crate) struct Drive {
    /// A node and its keys.
    forces: Vec<(usize, Vec<[f64; 4]>)>,
    /// One for each of [`Spec::movers`].
    movers: Vec<Mover>,
    gusts: Vec<[f64; 4]>,
    pub field: Option<WindField>,
    pub holds: Option<Holds>,
}

impl Drive {
    /// What follows a marker stands still until [`Drive::follow`] gives it a path. The run starts at `start` (s).
    pub fn of(spec: &Spec, start: f64) -> Self {
        let forces =
            spec.forces.iter().map(|force| (spec.topology().node_at(force.node), force.keys.clone())).collect();
        let is_resumed = spec.resumed().is_some();
        let mover = |(index, (motion, turn)): (usize, (&Motion, &[[f64; 4]]))| {
            let path = motion.path().cloned().unwrap_or_default();
            let turn = Course::Keys(Keyframes { keys: turn.to_vec(), repeat: path.repeat });
            let timed = spec.grips.get(index).filter(|grip| grip.is_timed()).cloned();
            let begins = if index > spec.idle_mover() && is_resumed { 0.0 } else { start };
            Mover { course: Course::Keys(path), turn, begins, timed }
        };
        let movers = spec.movers().zip(spec.turns()).enumerate().map(mover).collect();
        Self { forces, movers, gusts: spec.air.gusts.clone(), field: spec.air.field.clone(), holds: None }
    }

    pub fn follow(&mut self, paths: impl Iterator<Item = Option<Path>>) {
        for (mover, path) in self.movers.iter_mut().zip(paths) {
            if let Some(path) = path {
                mover.course = Course::Followed(path);
            }
        }
    }

    /// Has a mover's centre take one path, and its rotation vector another.
    pub fn follow_pose(&mut self, mover: usize, [centre, turn]: [Path; 2]) {
        (self.movers[mover].course, self.movers[mover].turn) = (Course::Followed(centre), Course::Followed(turn));
    }

    /// Has a mover's rotation vector take a path.
    pub fn follow_turn(&mut self, mover: usize, turn: Path) {
        self.movers[mover].turn = Course::Followed(turn);
    }

    /// Has a timed grip let go at this `time` (s).
    pub fn release_at(&mut self, grip: usize, time: f64) {
        self.movers[grip].timed.iter_mut().for_each(|grip| grip.until = Some(time));
    }

    /// The mean force on each pushed node between two times.
    pub fn mean_forces(&self, from: f64, to: f64) -> impl Iterator<Item = (usize, Vector3<f64>)> {
        self.forces.iter().map(move |(node, keys)| (*node, mean_between(keys, from, to)))
    }

    /// The same over a tick. A static step feels the forces of its last moment, and settling feels none.
    pub fn forces(&self, tick: &Tick) -> impl Iterator<Item = (usize, Vector3<f64>)> {
        let is_load = tick.is_static && tick.index.is_some();
        self.mean_forces(if is_load { tick.to - LAST_MOMENT * tick.to.abs() } else { tick.from }, tick.to)
    }

    pub fn pushed_nodes(&self) -> impl ExactSizeIterator<Item = usize> {
        self.forces.iter().map(|(node, _)| *node)
    }

    /// Each mover's numbers between two of the cloth's times, as [`MoverHandle`](super::model::MoverHandle)
    /// lists them; and then the gust and the tethers' numbers at the later time.
    pub fn inputs(&self, from: f64, to: f64, delay: f64) -> impl Iterator<Item = f64> {
        let numbers = move |mover: usize| {
            let turn = self.rotation(mover, to) - self.rotation(mover, from);
            let vectors = self.shift(mover, [from, to], delay).map(<[f64; 3]>::from).into_iter().chain(turn.data.0);
            vectors.flatten().chain([self.holds(mover, [from, to]).into()])
        };
        let tethers =
            self.holds.iter().flat_map(move |holds| (0..holds.leads.len()).flat_map(move |one| holds.numbers(one, to)));
        (0..self.movers.len()).flat_map(numbers).chain(<[f64; 3]>::from(self.gust(to))).chain(tethers)
    }

    /// A mover's shift (m) between two times, and that shift's derivative in the delay.
    pub fn shift(&self, mover: usize, times: [f64; 2], delay: f64) -> [Vector3<f64>; 2] {
        let mover = &self.movers[mover];
        let [start, end] = times.map(|time| mover.course.at(mover.own_time(time), delay));
        [end[0] - start[0], end[1] - start[1]]
    }

    /// The mean shift (m) of a scene's grips between two times.
    pub fn mean_shift(&self, spec: &Spec, times: [f64; 2]) -> Vector3<f64> {
        let shifts = (0..spec.grips.len()).map(|grip| self.shift(grip, times, spec.recording.delay)[0]);
        shifts.sum::<Vector3<f64>>() / spec.grips.len().max(1) as f64
    }

    /// A mover's rotation vector (rad).
    pub fn turn(&self, mover: usize, time: f64) -> Vector3<f64> {
        self.movers[mover].turn.at(self.movers[mover].own_time(time), 0.0)[0]
    }

    /// How a mover has turned by some `time`, since the run began or since it took hold.
    pub fn rotation(&self, mover: usize, time: f64) -> Matrix3<f64> {
        let [now, first] = [time, self.movers[mover].begins].map(|time| Rotation3::new(self.turn(mover, time)));
        (now * first.inverse()).into_inner()
    }

    /// A mover's mean angular velocity (rad/s) between two times, in which it turns by less than half a round.
    pub fn spin(&self, mover: usize, [from, to]: [f64; 2]) -> Vector3<f64> {
        let turn = Rotation3::from_matrix_unchecked(self.rotation(mover, to) * self.rotation(mover, from).transpose());
        if to > from { UnitQuaternion::from(turn).scaled_axis() / (to - from) } else { Vector3::zeros() }
    }

    /// Whether a mover holds its points between two times.
    pub fn holds(&self, mover: usize, [from, to]: [f64; 2]) -> bool {
        self.movers[mover].timed.as_ref().is_none_or(|grip| grip.holds_between(from, to))
    }

    /// The times (s) at which grips take hold or let go.
    pub fn events(&self) -> impl Iterator<Item = f64> {
        self.movers.iter().filter_map(|mover| mover.timed.as_ref()).flat_map(|grip| [grip.from, grip.until]).flatten()
    }

    pub fn gust(&self, time: f64) -> Vector3<f64> {
        interpolate(&self.gusts, time)
    }
}
