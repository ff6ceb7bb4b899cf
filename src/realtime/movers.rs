//! What carries held points: the scene's paths, until the caller takes one over.

use super::particles::Particles;
use crate::geometry::Point;
use crate::scene::{Grip, Spec};
use crate::solver::Drive;
use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Mover {
    /// From the start (m).
    moved: Point,
    /// Its rotation matrix less the identity.
    turned: Matrix3<f64>,
    /// Where the caller wants that to be when the frame ends.
    goal: Option<Point>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Held {
    point: usize,
    mover: usize,
    start: Point,
    /// From its mover's centre, as it starts (m).
    arm: Point,
}

/// A grip that takes hold and lets go.
#[derive(Clone, Debug)]
struct Hand {
    mover: usize,
    grip: Grip,
    /// See [`Spec::hold_of`].
    named: BTreeSet<usize>,
    picks: bool,
    /// While it is closed.
    held: Option<Vec<Held>>,
}

#[derive(Clone, Debug)]
pub(super) struct Movers {
    /// Those of [`Spec::movers`], and last the caller's hand.
    movers: Vec<Mover>,
    held: Vec<Held>,
    hands: Vec<Hand>,
    grabbed: Option<Held>,
}

/// How far the movers have come, and what they have taken hold of on the way.
#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    movers: Vec<Mover>,
    /// For each hand that is closed, its mover and what it holds.
    closed: Vec<(usize, Vec<Held>)>,
    grabbed: Option<Held>,
}

impl Progress {
    /// Without what the caller has grabbed.
    pub fn released(self) -> Self {
        Self { grabbed: None, ..self }
    }
}

impl Movers {
    pub fn progress(&self) -> Progress {
        let closed = self.hands.iter().filter_map(|hand| Some((hand.mover, hand.held.clone()?))).collect();
        Progress { movers: self.movers.clone(), closed, grabbed: self.grabbed }
    }

    /// `points` are where the cloth's nodes and the obstacles' points are at the `start` (s).
    pub fn new(scene: &Spec, points: &[Point], drive: &Drive, start: f64) -> Self {
        let grips = scene.grip_of_nodes().into_iter().enumerate().filter_map(|(node, grip)| Some((node, grip?)));
        let bodies = scene.bodies().into_iter().enumerate().flat_map(|(obstacle, (first, body))| {
            (0..body.core.vertices.len()).map(move |point| (first + point, scene.mover_of(obstacle, point)))
        });
        let arms = scene.arms(points);
        let hand = |(mover, grip): (usize, &Grip)| {
            let (named, picks) = scene.hold_of(mover);
            Hand { mover, grip: grip.clone(), named, picks, held: None }
        };
        let mover = |mover| Mover { turned: drive.rotation(mover, start) - Matrix3::identity(), ..Mover::default() };
        let movers: Vec<Mover> = (0..scene.movers().count()).map(mover).chain([Mover::default()]).collect();
        Self {
            hands: scene.timed_grips().map(hand).collect(),
            held: grips
                .chain(bodies)
                .map(|(point, mover)| Held {
                    point,
                    mover,
                    start: points[point] - movers[mover].turned * arms[point],
                    arm: arms[point],
                })
                .collect(),
            movers,
            grabbed: None,
        }
    }

    fn all(&self) -> impl Iterator<Item = &Held> {
        self.held.iter().chain(self.hands.iter().flat_map(|hand| hand.held.iter().flatten())).chain(&self.grabbed)
    }

    fn place(&self, held: &Held) -> Point {
        let Mover { moved, turned, .. } = &self.movers[held.mover];
        held.start + moved + turned * held.arm
    }

    /// The points that a mover holds at present.
    pub fn points_of(&self, mover: usize) -> impl Iterator<Item = usize> {
        self.all().filter(move |held| held.mover == mover).map(|held| held.point)
    }

    /// Opens and closes the timed grips for a round between two times, and says whether any changed.
    pub fn take_and_release(&mut self, particles: &Particles, [from, to]: [f64; 2]) -> bool {
        let mut has_changed = false;
        for Hand { mover, grip, named, picks, held } in &mut self.hands {
            if grip.holds_between(from, to) == held.is_some() {
                continue;
            }
            let is_taken = |node: &usize| {
                (named.contains(node) || (*picks && grip.held.has_in_region(particles.at(*node))))
                    && self.held.iter().all(|held| held.point != *node)
            };
            let nodes: Vec<usize> = (0..particles.nodes).filter(is_taken).collect();
            let centre = nodes.iter().map(|&node| particles.at(node)).sum::<Point>() / nodes.len() as f64;
            let Mover { moved, turned, .. } = self.movers[*mover];
            let take = |point: usize| {
                let arm = (turned + Matrix3::identity()).transpose() * (particles.at(point) - centre);
                Held { point, mover: *mover, start: particles.at(point) - moved - turned * arm, arm }
            };
            (*held, has_changed) = (held.is_none().then(|| nodes.into_iter().map(take).collect()), true);
        }
        has_changed
    }

    pub fn held_points(&self) -> impl Iterator<Item = usize> {
        self.all().map(|held| held.point)
    }

    pub fn steer(&mut self, mover: usize, displacement: Point) {
        self.movers[mover].goal = Some(displacement);
    }

    /// Has the movers that the caller steers end the next frame where `other`'s are.
    pub fn follow(&mut self, other: &Self) {
        self.movers
            .iter_mut()
            .zip(&other.movers)
            .for_each(|(mover, other)| mover.goal = other.goal.map(|_| other.moved));
    }

    /// Takes hold of a node that is at `here`, or lets go.
    pub fn grab(&mut self, hold: Option<(usize, Point, Point)>) {
        let hand = self.movers.len() - 1;
        self.grabbed = hold.map(|(point, here, goal)| {
            self.movers[hand] = Mover { moved: here, goal: Some(goal), ..Mover::default() };
            Held { point, mover: hand, start: Point::zeros(), arm: Point::zeros() }
        });
    }

    /// Takes over from the movers of an earlier form of the scene. Grips that differ hold their nodes where they are.
    pub fn resume(&mut self, earlier: &Progress, particles: &Particles, drive: &Drive, times: [f64; 2], delay: f64) {
        if earlier.movers.len() == self.movers.len() {
            self.movers.clone_from(&earlier.movers);
            for hand in &mut self.hands {
                hand.held = earlier.closed.iter().find(|(mover, _)| *mover == hand.mover).map(|(_, held)| held.clone());
            }
            self.grabbed = earlier.grabbed;
        } else {
            let count = self.movers.len() - 1;
            for (index, mover) in self.movers.iter_mut().enumerate().take(count) {
                mover.moved = drive.shift(index, times, delay)[0];
                mover.turned = drive.rotation(index, times[1]) - Matrix3::identity();
            }
        }
        for held in self.held.iter_mut().filter(|held| held.point < particles.nodes) {
            let Mover { moved, turned, .. } = self.movers[held.mover];
            held.start = particles.at(held.point) - moved - turned * held.arm;
        }
    }

    /// Moves on between two times, which is `share` of what is left of the frame.
    pub fn advance(&mut self, drive: &Drive, times: [f64; 2], delay: f64, share: f64) {
        let hand = self.movers.len() - 1;
        for (index, mover) in self.movers.iter_mut().enumerate() {
            match mover.goal {
                Some(goal) => mover.moved += (goal - mover.moved) * share,
                None if index < hand => mover.moved += drive.shift(index, times, delay)[0],
                None => {}
            }
            if index < hand {
                mover.turned = drive.rotation(index, times[1]) - Matrix3::identity();
            }
        }
    }

    /// Gives each held point the velocity that takes it to its place in some seconds.
    pub fn aim(&self, particles: &mut Particles, seconds: f64) {
        for held in self.all() {
            let place = (self.place(held) - particles.origin).cast::<f32>();
            particles.velocity.set_vector(
                0,
                held.point,
                (place - particles.position.vector(0, held.point)) / seconds as f32,
            );
        }
    }

    /// Puts each exactly there.
    pub fn land(&self, particles: &mut Particles) {
        self.all().for_each(|held| particles.place(held.point, self.place(held)));
    }
}
