//! Which points of a scene are held, and what moves them.

use super::grip::Grip;
use super::motion::Motion;
use super::saved::Saved;
use super::whole::Spec;
use crate::geometry::{Bounds, Point};
use std::collections::BTreeSet;

impl Spec {
    /// The nodes that `grip` holds, some perhaps twice, but for those that it [picks late](Grip::picks_late).
    pub fn held_by(&self, grip: &Grip) -> Vec<usize> {
        let mut held = grip.held.clone();
        if grip.picks_late() {
            (held.within, held.around) = (None, None);
        }
        let rest_points = || self.rest_points(&self.pose());
        let nodes = held.find(self.topology(), rest_points);
        if held.jaw.is_some() {
            held.with_jaws(nodes, &rest_points(), &self.pose(), self.shortest_pitch())
        } else {
            nodes
        }
    }

    /// The nodes that a timed grip takes wherever they are, and whether its box or its ball picks further ones.
    pub fn hold_of(&self, grip: usize) -> (BTreeSet<usize>, bool) {
        let has_held = |saved: &&Saved| self.grips[grip].from.is_none_or(|from| from < saved.time);
        let holds = self.cloth.saved.as_deref().filter(has_held).map_or(&[][..], |saved| &saved.holds);
        if let Some(hold) = holds.iter().find(|hold| hold.grip == grip) {
            return (hold.nodes.iter().copied().collect(), false);
        }
        (self.held_by(&self.grips[grip]).into_iter().collect(), self.grips[grip].picks_late())
    }

    /// The grips that hold for part of the time only, with their numbers.
    pub fn timed_grips(&self) -> impl Iterator<Item = (usize, &Grip)> {
        self.grips.iter().enumerate().filter(|(_, grip)| grip.is_timed())
    }

    /// For each node, the grip that holds it all the time. One that moves wins over a fixed one.
    pub fn grip_of_nodes(&self) -> Vec<Option<usize>> {
        let mut holders = vec![None; self.nodes()];
        for (index, grip) in self.grips.iter().enumerate().filter(|(_, grip)| !grip.is_timed()) {
            for node in self.held_by(grip) {
                if holders[node].is_none() || !grip.is_still() {
                    holders[node] = Some(index);
                }
            }
        }
        holders
    }

    /// For each of the cloth's nodes and then of the obstacles' points, whether nothing holds it.
    pub fn free_points(&self) -> Vec<bool> {
        let mut is_free: Vec<bool> = self.grip_of_nodes().iter().map(Option::is_none).collect();
        for (obstacle, (first, body)) in self.obstacles.iter().zip(self.bodies()) {
            is_free.resize(first + body.core.vertices.len(), obstacle.mass().is_some());
        }
        is_free
    }

    /// The numbers of the grips that measure their force.
    pub fn sensors(&self) -> impl Iterator<Item = usize> {
        (0..self.grips.len()).filter(|&grip| self.grips[grip].is_sensor)
    }

    /// For each node, whether its slope is held.
    pub fn clamped_nodes(&self) -> Vec<bool> {
        let mut is_clamped = vec![false; self.nodes()];
        for node in self.grips.iter().filter(|grip| grip.clamp).flat_map(|grip| self.held_by(grip)) {
            is_clamped[node] = true;
        }
        is_clamped
    }

    /// The motion of each *mover*, which is whatever shifts a point from outside: each grip, then
    /// [one that never moves](Self::idle_mover), then each obstacle, then each capsule's second end.
    pub fn movers(&self) -> impl Iterator<Item = &Motion> {
        let grips = self.grips.iter().map(|grip| &grip.motion);
        let obstacles = self.obstacles.iter().map(|obstacle| obstacle.motions()[0]);
        let ends = self.obstacles.iter().filter(|obstacle| obstacle.is_capsule()).map(|obstacle| obstacle.motions()[1]);
        grips.chain([&Motion::Fixed]).chain(obstacles).chain(ends)
    }

    /// The keys by which each of the movers turns.
    pub fn turns(&self) -> impl Iterator<Item = &[[f64; 4]]> {
        let obstacles = self.obstacles.iter().chain(self.obstacles.iter().filter(|obstacle| obstacle.is_capsule()));
        self.grips
            .iter()
            .map(|grip| &grip.turn[..])
            .chain([&[][..]])
            .chain(obstacles.map(|obstacle| &obstacle.turn[..]))
    }

    pub fn has_turns(&self) -> bool {
        self.turns().any(|keys| !keys.is_empty())
            || self.grips.iter().any(|grip| grip.pose.is_some() || grip.tilt.is_some())
    }

    /// For each of the `points` as they start, the vector (m) to it from the centre of the obstacle that it
    /// belongs to, or of the grip that holds it all the time. It is zero for the others.
    pub fn arms(&self, points: &[Point]) -> Vec<Point> {
        let (holders, mut arms) = (self.grip_of_nodes(), vec![Point::zeros(); points.len()]);
        for grip in 0..self.grips.len() {
            let nodes: Vec<usize> = (0..holders.len()).filter(|&node| holders[node] == Some(grip)).collect();
            let centre = nodes.iter().map(|&node| points[node]).sum::<Point>() / nodes.len() as f64;
            nodes.iter().for_each(|&node| arms[node] = points[node] - centre);
        }
        for (first, body) in self.bodies() {
            let core = body.core.points();
            let Bounds { low, high } = Bounds::around(core.iter().copied());
            arms[first..].iter_mut().zip(core).for_each(|(arm, point)| *arm = point - (low + high) / 2.0);
        }
        arms
    }

    /// The mover of the nodes that no grip holds.
    pub fn idle_mover(&self) -> usize {
        self.grips.len()
    }

    /// The mover of one of an obstacle's points.
    pub fn mover_of(&self, obstacle: usize, point: usize) -> usize {
        let capsules_before = self.obstacles[..obstacle].iter().filter(|other| other.is_capsule()).count();
        let is_second_end = point == 1 && self.obstacles[obstacle].is_capsule();
        self.idle_mover() + 1 + if is_second_end { self.obstacles.len() + capsules_before } else { obstacle }
    }

    /// The markers that grips and obstacles follow.
    pub fn followed(&self) -> impl Iterator<Item = &str> {
        let of_poses = self.grips.iter().flat_map(|grip| grip.pose.iter().flatten()).map(String::as_str);
        self.movers().take(self.idle_mover() + 1 + self.obstacles.len()).filter_map(Motion::marker).chain(of_poses)
    }
}
