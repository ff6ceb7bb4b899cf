//! The handles that each kind of element carries, by their places in its row.
//!
//! A small whole number, such as a direction or a flag, is a handle too: the constants start with
//! 0, 1, 2 and so on, so a formula reads it with [`Reader::constant`](super::Reader::constant).

/// The yarn between two crossings: two nodes, their arc lengths, the kind of yarn and the direction.
pub(crate) mod segment {
    pub const NODES: [usize; 2] = [0, 1];
    pub const ARCS: [usize; 2] = [2, 3];
    pub const KIND: usize = 4;
    pub const WAY: usize = 5;
}

/// A yarn through a crossing: three nodes along a yarn, the outer arc lengths, the kind and the direction.
pub(crate) mod joint {
    pub const NODES: [usize; 3] = [0, 1, 2];
    pub const ARCS: [usize; 2] = [3, 4];
    pub const KIND: usize = 5;
    pub const WAY: usize = 6;
}

/// A point of the cloth or of an obstacle.
pub(crate) mod node {
    use crate::solver::model::layout::MoverHandle;

    pub const NODE: usize = 0;
    pub const ROW: usize = 1;
    pub const COLUMN: usize = 2;
    /// 1 if the solver finds its position.
    pub const IS_FREE: usize = 3;
    /// 1 if yarns may slide through it.
    pub const SLIDES: usize = 4;
    pub const MOVER: usize = 5;

    pub fn handles(
        node: usize,
        [row, column]: [usize; 2],
        is_free: bool,
        slides: bool,
        mover: MoverHandle,
    ) -> [usize; 6] {
        [node, row, column, is_free.into(), slides.into(), mover.into()]
    }
}

/// An interior crossing: itself, its neighbours, and 1 where the warp is on top.
pub(crate) mod crossing {
    pub const NODE: usize = 0;
    pub const ALONG_WARP: [usize; 2] = [1, 2];
    pub const ALONG_WEFT: [usize; 2] = [3, 4];
    pub const WARP_ON_TOP: usize = 5;
}

/// The angle between a warp and a weft: the crossing, its neighbour along the warp, and that along the weft.
pub(crate) mod corner {
    pub const NODES: [usize; 3] = [0, 1, 2];
}

/// Three nodes. In a triangulation, the node beyond each side follows, and then the triangle's number.
pub(crate) mod triangle {
    pub const NODES: [usize; 3] = [0, 1, 2];
    pub const NUMBER: usize = 6;
}
