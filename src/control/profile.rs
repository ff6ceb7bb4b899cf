//! From the numbers that are learnt to forces and grip speeds that are bounded and continuous.

use crate::geometry::Point;
use crate::scene::{ControlTask, Force, Goal, Motion, Spec};
use crate::solver::{Clock, mean_between};
use nalgebra::{DVector, Matrix3};

/// When the values stand, as shares of `control.until`. The first and the last are zero.
const TIMES: [f64; 6] = [0.0, 0.1, 1.1 / 3.0, 1.9 / 3.0, 0.9, 1.0];
const KEYS: usize = TIMES.len() - 2;
/// How much a single value counts against the one that all share, when only the centre matters.
/// Uneven pushes set off flutter, whose slopes are steep and hold for tiny changes only.
const UNEVEN: f64 = 0.05;

/// A node that is pushed, or a grip that is moved.
struct Channel {
    nodes: Vec<usize>,
    /// N or m/s.
    limit: f64,
}

/// The numbers are three that all values share, and then three for each key of each channel.
pub(super) struct Profile<'a> {
    task: &'a ControlTask,
    channels: Vec<Channel>,
    own_weight: f64,
    nodes: usize,
}

impl<'a> Profile<'a> {
    pub fn new(spec: &Spec, task: &'a ControlTask) -> Self {
        let mut channels = Vec::new();
        if let Some(pushed) = &task.pushed {
            let push = |&address| Channel { nodes: vec![spec.topology().node_at(address)], limit: pushed.limit };
            channels.extend(pushed.members.iter().map(push));
        }
        if let Some(moved) = &task.moved {
            // A grip with a path takes the nodes that it shares with one that stands still.
            let mut moving = spec.clone();
            moved.members.iter().for_each(|&grip| moving.grips[grip].motion = Motion::along([[0.0; 4]; 2].into()));
            let holders = moving.grip_of_nodes();
            let held_by = |grip: usize| (0..spec.nodes()).filter(|&node| holders[node] == Some(grip)).collect();
            channels.extend(moved.members.iter().map(|&grip| Channel { nodes: held_by(grip), limit: moved.limit }));
        }
        let own_weight = if matches!(task.goal, Goal::Shape(_)) { 1.0 } else { UNEVEN };
        Self { task, channels, own_weight, nodes: spec.nodes() }
    }

    pub fn len(&self) -> usize {
        3 + 3 * KEYS * self.channels.len()
    }

    /// One key's value, and its derivative in the shared numbers.
    fn value(&self, numbers: &DVector<f64>, channel: usize, key: usize) -> (Point, Matrix3<f64>) {
        let free: Point = numbers.fixed_rows(0) + numbers.fixed_rows(3 + 3 * (KEYS * channel + key)) * self.own_weight;
        let (room, limit) = ((1.0 + free.norm_squared()).recip(), self.channels[channel].limit);
        (free * (limit * room.sqrt()), (Matrix3::identity() - free * free.transpose() * room) * (limit * room.sqrt()))
    }

    fn keys(&self, value: impl Fn(usize) -> Point) -> Vec<[f64; 4]> {
        let key = |(index, share): (usize, &f64)| {
            let value = if (1..=KEYS).contains(&index) { value(index - 1) } else { Point::zeros() };
            [share * self.task.until, value.x, value.y, value.z]
        };
        TIMES.iter().enumerate().map(key).collect()
    }

    /// What is applied in each step, steps × nodes × 3, when each channel's keys have these values.
    fn spread(&self, clock: &Clock, value: impl Fn(usize, usize) -> Point) -> Vec<f64> {
        let mut applied = vec![0.0; clock.steps * self.nodes * 3];
        for (index, channel) in self.channels.iter().enumerate() {
            let keys = self.keys(|key| value(index, key));
            for (step, applied) in applied.chunks_mut(3 * self.nodes).enumerate() {
                let mean = mean_between(&keys, step as f64 * clock.step, (step + 1) as f64 * clock.step);
                channel.nodes.iter().for_each(|node| applied[3 * node..][..3].copy_from_slice(mean.as_slice()));
            }
        }
        applied
    }

    pub fn applied(&self, numbers: &DVector<f64>, clock: &Clock) -> Vec<f64> {
        self.spread(clock, |channel, key| self.value(numbers, channel, key).0)
    }

    /// The derivative of [`Self::applied`] in one of the numbers.
    pub fn slope(&self, numbers: &DVector<f64>, clock: &Clock, number: usize) -> Vec<f64> {
        self.spread(clock, |channel, key| {
            let weight =
                if number < 3 { 1.0 } else { self.own_weight * f64::from(number / 3 - 1 == KEYS * channel + key) };
            self.value(numbers, channel, key).1.column(number % 3) * weight
        })
    }

    /// Adds the forces and the grips' paths to `scene`, so that at this step it does the same by itself.
    pub fn write(&self, numbers: &DVector<f64>, clock: &Clock, scene: &mut Spec) {
        let keys = |channel: usize| self.keys(|key| self.value(numbers, channel, key).0);
        scene
            .forces
            .extend(self.task.nodes().iter().enumerate().map(|(channel, &node)| Force { node, keys: keys(channel) }));
        for (channel, &grip) in (self.task.nodes().len()..).zip(self.task.grips()) {
            let (speeds, steps) =
                (keys(channel), ((self.task.until / clock.step).ceil() as usize).clamp(1, clock.steps));
            let key = |time: f64| {
                let shift = mean_between(&speeds, 0.0, time) * time;
                [time, shift.x, shift.y, shift.z]
            };
            let path: Vec<_> = (0..=steps).map(|step| key(step as f64 * clock.step)).collect();
            scene.grips[grip].motion = Motion::along(path.into());
        }
    }
}
