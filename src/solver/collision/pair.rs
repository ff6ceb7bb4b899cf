//! Two parts that may touch: a point and a triangle, two edges, or a point and a plane.

use crate::geometry::{Meeting, Point, Region};
use crate::kernel::{Scalar, Vec3};
use crate::physics::contact;

/// Steps after which a search for the first touch settles for how far it has come.
const MOST_ADVANCES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Between(Meeting),
    /// With its unit normal. The second point is on the plane.
    Plane(Point),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub kind: Kind,
    pub points: [usize; 4],
    /// Whose friction and bounce apply.
    pub surface: usize,
    /// The distance (m) at which they touch, and how much closer than that they can never come.
    pub clearance: f64,
    pub reach: f64,
}

/// A pair that touches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch<S> {
    /// Of the points, for the line between the closest ones.
    pub weights: [S; 4],
    pub normal: Vec3<S>,
    /// J, and N along the normal.
    pub energy: S,
    pub force: S,
    /// The energy's gradient at each point.
    pub gradient: [Vec3<S>; 4],
}

impl Pair {
    pub fn gather(&self, all: &[Point]) -> [Vec3<f64>; 4] {
        self.points.map(|point| Vec3(all[point].into()))
    }

    fn closest(&self, points: [Vec3<f64>; 4]) -> (Region, f64) {
        match self.kind {
            Kind::Between(meeting) => meeting.closest(points),
            Kind::Plane(normal) => (Region::Inside, Vec3(normal.into()).dot(points[0] - points[1])),
        }
    }

    /// How far (m) the two are from the distance that they can never reach.
    pub fn gap(&self, all: &[Point]) -> f64 {
        self.closest(self.gather(all)).1 - (self.clearance - self.reach)
    }

    /// Where the closest points lie, if the two touch.
    pub fn region(&self, all: &[Point]) -> Option<Region> {
        let (region, distance) = self.closest(self.gather(all));
        (distance < self.clearance).then_some(region)
    }

    /// `firmness` is the barrier's unit of force (N).
    pub fn touch<S: Scalar>(&self, region: Region, points: [Vec3<S>; 4], firmness: f64) -> Touch<S> {
        let (weights, normal) = match self.kind {
            Kind::Between(meeting) => (meeting.weights(region, points), None),
            Kind::Plane(normal) => ([1.0, -1.0, 0.0, 0.0].map(S::from), Some(Vec3::constant(normal.into()))),
        };
        let line = Vec3::combined(weights, points);
        let normal = normal.unwrap_or_else(|| line * line.norm().recip());
        let [value, slope] =
            contact::barrier((-normal.dot(line) + self.clearance) / self.reach).map(|part| part * firmness);
        let are_edges = self.kind == Kind::Between(Meeting::EdgeEdge)
            && self.points[0] != self.points[1]
            && self.points[2] != self.points[3];
        let (weight, turns) = match are_edges {
            true => contact::edge_weight([points[1] - points[0], points[3] - points[2]]),
            false => (S::from(1.0), [Vec3::constant([0.0; 3]); 2]),
        };
        let (energy, force) = (value * self.reach, slope * weight);
        let gradient = std::array::from_fn(|point| {
            turns[point / 2] * (energy * [-1.0, 1.0][point % 2]) - normal * (force * weights[point])
        });
        Touch { weights, normal, energy: energy * weight, force, gradient }
    }

    /// The share of `moves`, up to `limit`, that the points can make without the two coming much
    /// closer than is good for Newton's method, let alone passing through each other. It advances
    /// by as much as the gap could close at most (conservative advancement).
    pub fn free_share(&self, from: &[Point], moves: &[Point], limit: f64) -> f64 {
        let (start, moves) = (self.gather(from), self.gather(moves));
        let fastest = |ours: &[usize], theirs: &[usize]| {
            ours.iter()
                .flat_map(|&a| theirs.iter().map(move |&b| (moves[a] - moves[b]).norm_squared()))
                .fold(0.0, f64::max)
                .sqrt()
        };
        let speed = match self.kind {
            Kind::Between(Meeting::PointTriangle) => fastest(&[0], &[1, 2, 3]),
            Kind::Between(Meeting::EdgeEdge) => fastest(&[0, 1], &[2, 3]),
            Kind::Plane(normal) => Vec3(normal.into()).dot(moves[1] - moves[0]).max(0.0),
        };
        let gap_after = |share: f64| {
            self.closest(std::array::from_fn(|point| start[point] + moves[point] * share)).1
                - (self.clearance - self.reach)
        };
        let (mut share, mut gap) = (0.0, gap_after(0.0));
        let least = (0.5 * gap).min(0.7 * self.reach);
        for _ in 0..MOST_ADVANCES {
            if gap < 1.2 * least || gap <= 0.0 {
                break;
            }
            share += (gap - least) / speed;
            if share >= limit {
                return limit;
            }
            gap = gap_after(share);
        }
        share
    }
}
