//! A hierarchy of boxes whose shape is fixed, and whose bounds follow what moves.

use super::point::Point;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub low: Point,
    pub high: Point,
}

impl Bounds {
    pub const EMPTY: Self =
        Self { low: Point::new(f64::MAX, f64::MAX, f64::MAX), high: Point::new(f64::MIN, f64::MIN, f64::MIN) };

    pub fn around(points: impl IntoIterator<Item = Point>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.with(&Self { low: point, high: point }))
    }

    pub fn with(self, other: &Self) -> Self {
        Self { low: self.low.zip_map(&other.low, f64::min), high: self.high.zip_map(&other.high, f64::max) }
    }

    pub fn grown(self, by: f64) -> Self {
        Self { low: self.low.add_scalar(-by), high: self.high.add_scalar(by) }
    }

    pub fn meets(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }

    /// From a point to the box, or 0 within it.
    fn squared_distance(&self, point: &Point) -> f64 {
        (point.sup(&self.low).inf(&self.high) - point).norm_squared()
    }

    pub fn holds(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.low[axis] && other.high[axis] <= self.high[axis])
    }
}

/// Items of `N` points each, in an order in which each half of any range lies close together.
#[derive(Debug)]
pub(crate) struct Tree<const N: usize> {
    pub items: Vec<[usize; N]>,
}

impl<const N: usize> Tree<N> {
    pub fn new(mut items: Vec<[usize; N]>, points: &[Point]) -> Self {
        fn split<const N: usize>(items: &mut [[usize; N]], points: &[Point]) {
            let centre = |item: &[usize; N]| item.iter().map(|&point| points[point]).sum::<Point>();
            if items.len() > 2 {
                let bounds = Bounds::around(items.iter().map(centre));
                let axis = (bounds.high - bounds.low).imax();
                let half = items.len() / 2;
                items.select_nth_unstable_by(half, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
                let (first, second) = items.split_at_mut(half);
                split(first, points);
                split(second, points);
            }
        }
        split(&mut items, points);
        Self { items }
    }

    pub fn bounds_of(item: &[usize; N], of_points: &[Bounds]) -> Bounds {
        item.iter().fold(Bounds::EMPTY, |bounds, &point| bounds.with(&of_points[point]))
    }

    /// The tree round the present bounds of the points.
    pub fn fitted(&self, of_points: &[Bounds]) -> Fitted<'_, N> {
        fn fit<const N: usize>(items: &[[usize; N]], of_points: &[Bounds], nodes: &mut [Bounds]) -> Bounds {
            nodes[0] = match items {
                [item] => Tree::bounds_of(item, of_points),
                _ => {
                    let (first, second) = items.split_at(items.len() / 2);
                    fit(first, of_points, &mut nodes[1..]).with(&fit(second, of_points, &mut nodes[2 * first.len()..]))
                }
            };
            nodes[0]
        }
        let mut nodes = vec![Bounds::EMPTY; (2 * self.items.len()).max(1)];
        if !self.items.is_empty() {
            fit(&self.items, of_points, &mut nodes);
        }
        Fitted { items: Cow::Borrowed(&self.items), nodes }
    }

    /// The tree round points that never move.
    pub fn fixed(items: Vec<[usize; N]>, points: &[Point]) -> Fitted<'static, N> {
        let tree = Self::new(items, points);
        let bounds = points.iter().map(|&point| Bounds::around([point]));
        let nodes = tree.fitted(&bounds.collect::<Vec<_>>()).nodes;
        Fitted { items: Cow::Owned(tree.items), nodes }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Fitted<'a, const N: usize> {
    items: Cow<'a, [[usize; N]]>,
    /// Each node, then its first half's, then its second half's.
    nodes: Vec<Bounds>,
}

impl<const N: usize> Fitted<'_, N> {
    /// Calls `visit` with items, those near to `point` first. It returns the square of the distance beyond which it wants no more.
    pub fn outwards(&self, point: &Point, visit: &mut impl FnMut([usize; N]) -> f64) {
        fn descend<const N: usize>(
            (items, nodes): (&[[usize; N]], &[Bounds]),
            point: &Point,
            reach: &mut f64,
            visit: &mut impl FnMut([usize; N]) -> f64,
        ) {
            match items {
                [] => {}
                [item] => *reach = visit(*item),
                _ => {
                    let (first, second) = items.split_at(items.len() / 2);
                    let halves = [(first, &nodes[1..]), (second, &nodes[2 * first.len()..])];
                    let distances = halves.map(|(_, nodes)| nodes[0].squared_distance(point));
                    let nearer = usize::from(distances[1] < distances[0]);
                    for half in [nearer, 1 - nearer] {
                        if distances[half] <= *reach {
                            descend(halves[half], point, reach, visit);
                        }
                    }
                }
            }
        }
        descend((&self.items, &self.nodes), point, &mut { f64::INFINITY }, visit);
    }

    /// Calls `visit` with each item whose bounds meet `bounds`.
    pub fn near(&self, bounds: &Bounds, visit: &mut impl FnMut([usize; N])) {
        fn descend<const N: usize>(
            items: &[[usize; N]],
            nodes: &[Bounds],
            bounds: &Bounds,
            visit: &mut impl FnMut([usize; N]),
        ) {
            match items {
                _ if !nodes[0].meets(bounds) => {}
                [] => {}
                [item] => visit(*item),
                _ => {
                    let (first, second) = items.split_at(items.len() / 2);
                    descend(first, &nodes[1..], bounds, visit);
                    descend(second, &nodes[2 * first.len()..], bounds, visit);
                }
            }
        }
        descend(&self.items, &self.nodes, bounds, visit);
    }
}
