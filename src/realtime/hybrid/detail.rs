//! The finer mesh that is shown: a smooth surface through a grid's nodes.

use super::networks::Networks;
use super::version1::Offsets;
use crate::geometry::Point;
use crate::realtime::physics::Physics;
use crate::realtime::table::Vector;
use crate::scene::Grid;

/// Fine cells along a coarse one.
pub(crate) const FINER: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Subdivision {
    coarse: Grid,
    pub fine: Grid,
    /// For each coarse row, its fine points on the straight segments and on the smooth surface.
    rows: Vec<[Vector; 2]>,
    /// For each node, the direction away from what it touches.
    aways: Vec<Vector>,
    /// Version 1's weights have these in place of the smooth surface.
    offsets: Option<Offsets>,
}

/// The straight segments through some points, at a `fine` index.
fn straight(at: impl Fn(usize) -> Vector, fine: usize) -> Vector {
    let (index, share) = (fine / FINER, (fine % FINER) as f32 / FINER as f32);
    if share == 0.0 { at(index) } else { at(index).lerp(&at(index + 1), share) }
}

/// The Catmull-Rom spline through `count` points, at a `fine` index. Beyond its ends it would go on straight.
fn spline(at: impl Fn(usize) -> Vector, count: usize, fine: usize) -> Vector {
    let (index, share) = (fine / FINER, (fine % FINER) as f32 / FINER as f32);
    if share == 0.0 {
        return at(index);
    }
    let (from, to) = (at(index), at(index + 1));
    let turn = |middle: usize| {
        if (1..count - 1).contains(&middle) {
            at(middle - 1) - at(middle) * 2.0 + at(middle + 1)
        } else {
            Vector::zeros()
        }
    };
    from.lerp(&to, share) - turn(index).lerp(&turn(index + 1), share) * (0.5 * share * (1.0 - share))
}

impl Subdivision {
    pub fn new(coarse: Grid, networks: &Networks) -> Self {
        let fine = Grid { columns: FINER * (coarse.columns - 1) + 1, rows: FINER * (coarse.rows - 1) + 1 };
        Self {
            coarse,
            fine,
            rows: vec![[Vector::zeros(); 2]; coarse.rows * fine.columns],
            aways: vec![Vector::zeros(); coarse.nodes()],
            offsets: if let Networks::Version1(networks) = networks { networks.offsets(coarse) } else { None },
        }
    }

    /// Emits the fine nodes. `shifts` (m) are those of the coarse ones, if they have any.
    pub fn refine(&mut self, physics: &mut Physics, shifts: &[Vector], mut emit: impl FnMut(Point)) {
        self.offsets.iter_mut().for_each(|offsets| offsets.find(physics));
        let (particles, Grid { columns, rows }, width) = (&physics.particles, self.coarse, self.fine.columns);
        let contacts = physics.contacts.as_ref().filter(|contacts| contacts.has_looked());
        self.aways.fill(Vector::zeros());
        contacts.iter().flat_map(|contacts| contacts.near()).for_each(|(node, away)| self.aways[node] = away);
        for (row, points) in self.rows.chunks_mut(width).enumerate() {
            let at = |column: usize| {
                let node = row * columns + column;
                particles.position.vector(0, node) + shifts.get(node).copied().unwrap_or_default()
            };
            for (column, point) in points.iter_mut().enumerate() {
                *point = [straight(at, column), spline(at, columns, column)];
            }
        }
        for (row, column) in (0..self.fine.rows).flat_map(|row| (0..width).map(move |column| (row, column))) {
            let (node, within) = (row / FINER * columns + column / FINER, [row % FINER, column % FINER]);
            let flat = straight(|coarse| self.rows[coarse * width + column][0], row);
            let offset = match &self.offsets {
                _ if self.is_pinned(physics, node, within) => Vector::zeros(),
                Some(offsets) => offsets.offset(node, within[0] * FINER + within[1]),
                None => spline(|coarse| self.rows[coarse * width + column][1], rows, row) - flat,
            };
            let offset = match contacts {
                Some(contacts) if offset != Vector::zeros() => {
                    // No bulge points into what the cloth touches.
                    let away = self.aways[node];
                    contacts.fend_off(flat, offset - away * away.dot(&offset).min(0.0))
                }
                _ => offset,
            };
            emit(particles.origin + (flat + offset).cast());
        }
    }

    /// Whether a fine point, `within` the cell that starts at a node, is that node or lies between two held ones.
    fn is_pinned(&self, physics: &Physics, node: usize, within: [usize; 2]) -> bool {
        let next = match within {
            [0, 0] => return true,
            [0, _] => node + 1,
            [_, 0] => node + self.coarse.columns,
            _ => return false,
        };
        !physics.particles.is_free(node) && !physics.particles.is_free(next)
    }
}
