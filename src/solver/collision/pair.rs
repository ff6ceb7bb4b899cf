//! Two parts that may touch: a point and a triangle, two edges, or a point and a plane.

use crate::geometry::{Meeting, Point, Region};
use crate::kernel::{Scalar, Vec3};
use crate::numbers::{Named, named};
use crate::physics::contact;

/// Steps after which a search for the first hit settles for how far it has come.
const MOST_ADVANCES: usize = 50;
/// Two parts hit each other where their gap has shrunk to this share of the barrier's reach, or of what it was if that is less.
const HIT: f64 = 0.25;

pub(crate) const TUNING: Named = named![MOST_ADVANCES, HIT];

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

/// The shortest line between a pair's parts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch<S> {
    /// Of the points, whose weighted sum is that line.
    pub weights: [S; 4],
    pub normal: Vec3<S>,
}

/// How a pair fares as its points go straight from one state to another.
pub(crate) enum Sighting {
    /// It gets there, and then has this line and this distance (m). While no point ends further off than
    /// `room` (m), it still gets there and does not touch.
    Free { region: Region, touch: Touch<f64>, distance: f64, room: f64 },
    /// It hits on the way, and has this line then.
    Blocked(Touch<f64>),
}

impl Pair {
    #[inline(always)]
    pub fn gather(&self, all: &[Point]) -> [Vec3<f64>; 4] {
        let at = |point: usize| Vec3(all[self.points[point]].data.0[0]);
        [at(0), at(1), at(2), at(3)]
    }

    /// Tells it from all other pairs.
    #[inline(always)]
    pub fn key(&self) -> u128 {
        self.points.iter().fold(self.split() as u128, |key, &point| key << 31 | point as u128)
    }

    /// How many of its points belong to its first part.
    #[inline(always)]
    pub fn split(&self) -> usize {
        if matches!(self.kind, Kind::Between(Meeting::EdgeEdge)) { 2 } else { 1 }
    }

    /// The distance (m) that the two never reach.
    #[inline(always)]
    pub fn core(&self) -> f64 {
        self.clearance - self.reach
    }

    /// Where the closest points lie, and their distance (m).
    #[inline(always)]
    pub fn closest(&self, points: [Vec3<f64>; 4]) -> (Region, f64) {
        match self.kind {
            Kind::Between(meeting) => meeting.closest(points),
            Kind::Plane(normal) => (Region::Inside, Vec3(normal.into()).dot(points[0] - points[1])),
        }
    }

    #[inline(always)]
    pub fn touch<S: Scalar>(&self, region: Region, points: [Vec3<S>; 4]) -> Touch<S> {
        match self.kind {
            Kind::Between(meeting) => {
                let weights = meeting.weights(region, points);
                let line = Vec3::combined(weights, points);
                Touch { weights, normal: line * line.norm().recip() }
            }
            Kind::Plane(normal) => Touch {
                weights: [S::from(1.0), S::from(-1.0), S::from(0.0), S::from(0.0)],
                normal: Vec3::constant(normal.into()),
            },
        }
    }

    /// How far into the barrier a `distance` (m) is: 0 at first touch, and 1 at the core.
    #[inline(always)]
    pub fn depth<S: Scalar>(&self, distance: S) -> S {
        (-distance + self.clearance) / self.reach
    }

    /// The share of the barrier's force that it carries.
    #[inline(always)]
    pub fn weight<S: Scalar>(&self, points: [Vec3<S>; 4]) -> S {
        let are_edges = self.split() == 2 && self.points[0] != self.points[1] && self.points[2] != self.points[3];
        if are_edges { contact::edge_weight([points[1] - points[0], points[3] - points[2]]) } else { S::from(1.0) }
    }

    /// How far each point of the first part lies beyond each of the second, along an `axis`. The least
    /// is no more than their distance. Along a straight way, it is least at one of the ends.
    #[inline(always)]
    fn leads(&self, axis: Vec3<f64>, points: [Vec3<f64>; 4]) -> [f64; 4] {
        let (a, b, c, d) = (axis.dot(points[0]), axis.dot(points[1]), axis.dot(points[2]), axis.dot(points[3]));
        if self.split() == 2 { [a - c, a - d, b - c, b - d] } else { [a - b, a - c, a - d, a - d] }
    }

    #[inline(always)]
    fn lead(&self, axis: Vec3<f64>, points: [Vec3<f64>; 4]) -> f64 {
        let ([a, b, c, d], lesser) = (self.leads(axis, points), |a: f64, b: f64| if a < b { a } else { b });
        lesser(lesser(a, b), lesser(c, d))
    }

    /// Whether the line between the parts' centres shows at once that it has some `room`.
    #[inline(always)]
    pub fn is_plainly_apart(&self, [start, end @ [a, b, c, d]]: [[Vec3<f64>; 4]; 2], room: f64) -> bool {
        let axis = match self.kind {
            Kind::Between(Meeting::EdgeEdge) => a + b - c - d,
            Kind::Between(Meeting::PointTriangle) => a * 3.0 - b - c - d,
            Kind::Plane(normal) => Vec3(normal.into()),
        };
        let length = axis.norm();
        self.lead(axis, end) > (self.clearance + 2.0 * room) * length && self.lead(axis, start) > self.core() * length
    }

    pub fn sight(&self, ends @ [start, end]: [[Vec3<f64>; 4]; 2]) -> Sighting {
        let (region, distance) = self.closest(end);
        let touch = self.touch(region, end);
        if distance > self.core() && self.lead(touch.normal, start) > self.core() {
            return Sighting::Free { region, touch, distance, room: 0.5 * (distance - self.clearance) };
        }
        self.first_hit(ends).map_or(Sighting::Free { region, touch, distance, room: 0.0 }, Sighting::Blocked)
    }

    /// For up to two ways in which one part can rock on the other, the weights whose sum with the
    /// points' normal moves is the angle (rad).
    pub fn rocking(&self, region: Region, points: [Vec3<f64>; 4]) -> impl Iterator<Item = [f64; 4]> {
        let slopes = match self.kind {
            Kind::Between(meeting) => meeting.slopes(region, points),
            Kind::Plane(_) => [None; 2],
        };
        slopes.into_iter().flatten()
    }

    /// Advances for as long as the plane between the closest points keeps the two apart (conservative advancement).
    fn first_hit(&self, [start, end]: [[Vec3<f64>; 4]; 2]) -> Option<Touch<f64>> {
        let moves: [_; 4] = std::array::from_fn(|point| end[point] - start[point]);
        let (mut share, mut least, mut hit) = (0.0, None, None);
        for _ in 0..MOST_ADVANCES {
            let points = std::array::from_fn(|point| start[point] + moves[point] * share);
            let (region, distance) = self.closest(points);
            let (normal, gap) = (hit.insert(self.touch(region, points)).normal, distance - self.core());
            let least = *least.get_or_insert(HIT * gap.min(self.reach));
            if gap <= least {
                break;
            }
            let leads = self.leads(normal, points).into_iter().zip(self.leads(normal, moves));
            let closing = leads.filter(|&(_, rate)| rate < 0.0);
            share += closing.map(|(lead, rate)| (self.core() + 0.5 * least - lead) / rate).fold(1.0, f64::min).max(0.0);
            if share >= 1.0 {
                return None;
            }
        }
        hit
    }
}

impl<S: Scalar> Touch<S> {
    /// The normal part of the weighted sum of some `vectors`: a distance, or a speed of parting.
    #[inline(always)]
    pub fn along(&self, vectors: [Vec3<S>; 4]) -> S {
        self.normal.dot(Vec3::combined(self.weights, vectors))
    }
}
