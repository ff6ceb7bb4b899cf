//! The classic mass-spring network that stands for a material on a grid.

use super::yarns::{WARP, WEFT, Yarns};
use crate::kernel::Scalar;
use crate::physics::shear::Corner;

/// Rows down and columns across from a spring's first node to its second: stretch springs along
/// the warp and the weft, two shear springs, and bend springs that skip a node.
pub(crate) const SPRING_SPANS: [[isize; 2]; 6] = [[1, 0], [0, 1], [1, 1], [1, -1], [2, 0], [0, 2]];

impl<S: Scalar> Yarns<S> {
    /// The length (m) and stiffness (N/m) of each of [`SPRING_SPANS`], given the distance between
    /// columns and between rows. A straight bend spring does not resist bending at all, and a shear
    /// spring also resists stretch: that is why such networks do not carry over between grids.
    pub fn springs(&self, pitch: [S; 2]) -> [[S; 2]; 6] {
        let [warp, weft] = [WARP, WEFT].map(|way| {
            let (yarn, width, length) = (self.per_width(way), pitch[way], pitch[1 - way]);
            [[length, yarn.stretch * width / length], [length * 2.0, yarn.bend * width / (length.squared() * length)]]
        });
        let square = pitch[0].squared() + pitch[1].squared();
        let shear = self.sheet_shear(&Corner::of_cosine(S::from(0.0)));
        let diagonal = [square.sqrt(), shear * square / (pitch[0] * pitch[1] * 2.0)];
        [warp[0], weft[0], diagonal, diagonal, warp[1], weft[1]]
    }
}
