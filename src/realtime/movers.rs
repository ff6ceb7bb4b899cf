//! What carries held points: the scene's paths, until the caller takes one over.

use super::particles::Particles;
use crate::geometry::Point;
use crate::scene::Spec;
use crate::solver::Drive;

#[derive(Clone, Copy, Debug, Default)]
struct Mover {
    /// From the start (m).
    moved: Point,
    /// Where the caller wants that to be when the frame ends.
    goal: Option<Point>,
}

#[derive(Clone, Copy, Debug)]
struct Held {
    point: usize,
    mover: usize,
    start: Point,
}

#[derive(Clone, Debug)]
pub(super) struct Movers {
    /// Those of [`Spec::movers`], and last the caller's hand.
    movers: Vec<Mover>,
    held: Vec<Held>,
    grabbed: Option<Held>,
}

impl Movers {
    /// `points` are where the cloth's nodes and the obstacles' points start.
    pub fn new(scene: &Spec, points: &[Point]) -> Self {
        let grips = scene.grip_of_nodes().into_iter().enumerate().filter_map(|(node, grip)| Some((node, grip?)));
        let bodies = scene.bodies().into_iter().enumerate().flat_map(|(obstacle, (first, body))| {
            (0..body.core.vertices.len()).map(move |point| (first + point, scene.mover_of(obstacle, point)))
        });
        Self {
            movers: vec![Mover::default(); scene.movers().count() + 1],
            held: grips.chain(bodies).map(|(point, mover)| Held { point, mover, start: points[point] }).collect(),
            grabbed: None,
        }
    }

    fn all(&self) -> impl Iterator<Item = &Held> {
        self.held.iter().chain(&self.grabbed)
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
            self.movers[hand] = Mover { moved: here, goal: Some(goal) };
            Held { point, mover: hand, start: Point::zeros() }
        });
    }

    /// Takes over from the movers of an earlier form of the scene. Grips that differ hold their nodes where they are.
    pub fn resume(&mut self, earlier: &Self, particles: &Particles, drive: &Drive, times: [f64; 2], delay: f64) {
        if earlier.movers.len() == self.movers.len() {
            self.movers.clone_from(&earlier.movers);
        } else {
            let count = self.movers.len() - 1;
            (0..count).for_each(|mover| self.movers[mover].moved = drive.shift(mover, times, delay)[0]);
        }
        for held in self.held.iter_mut().filter(|held| held.point < particles.nodes) {
            held.start = particles.at(held.point) - self.movers[held.mover].moved;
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
        }
    }

    /// Gives each held point the velocity that takes it to its place in some seconds.
    pub fn aim(&self, particles: &mut Particles, seconds: f64) {
        for held in self.all() {
            let place = (held.start + self.movers[held.mover].moved - particles.origin).cast::<f32>();
            particles.velocity.set_vector(
                0,
                held.point,
                (place - particles.position.vector(0, held.point)) / seconds as f32,
            );
        }
    }

    /// Puts each exactly there.
    pub fn land(&self, particles: &mut Particles) {
        self.all().for_each(|held| particles.place(held.point, held.start + self.movers[held.mover].moved));
    }
}
