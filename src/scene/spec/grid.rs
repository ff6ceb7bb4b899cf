//! Rows and columns of nodes, and their neighbours.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub columns: usize,
    pub rows: usize,
}

impl Grid {
    pub fn nodes(self) -> usize {
        self.columns * self.rows
    }

    pub fn node(self, [row, column]: [usize; 2]) -> usize {
        row * self.columns + column
    }

    /// The `[row, column]` of a node.
    pub fn place(self, node: usize) -> [usize; 2] {
        [node / self.columns, node % self.columns]
    }

    /// `[row, column]` of every node, in the nodes' order.
    pub fn places(self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.rows).flat_map(move |row| (0..self.columns).map(move |column| [row, column]))
    }

    pub fn is_interior(self, [row, column]: [usize; 2]) -> bool {
        (1..self.rows - 1).contains(&row) && (1..self.columns - 1).contains(&column)
    }

    /// The crossing `steps` further along the warp or the weft, if there is one.
    pub fn along(self, mut place: [usize; 2], way: usize, steps: isize) -> Option<[usize; 2]> {
        // A warp runs through the rows and a weft through the columns, which is the order of a place.
        place[way] = place[way].checked_add_signed(steps)?;
        (place[0] < self.rows && place[1] < self.columns).then_some(place)
    }

    /// The node some rows down and columns across from `place`, if there is one.
    pub fn beside(self, place: [usize; 2], [down, across]: [isize; 2]) -> Option<usize> {
        Some(self.node(self.along(self.along(place, 0, down)?, 1, across)?))
    }

    /// Where a node is, as shares of the width and of the height from the top left.
    pub fn shares(self, node: usize) -> [f64; 2] {
        let [row, column] = self.place(node);
        [column as f64 / (self.columns - 1) as f64, row as f64 / (self.rows - 1) as f64]
    }

    /// A node's texture coordinates, from the bottom left.
    pub fn uv(self, node: usize) -> [f64; 2] {
        let [across, down] = self.shares(node);
        [across, 1.0 - down]
    }

    /// The two triangles of the cell whose top left is `place`. The diagonals alternate.
    pub fn cell(self, place @ [row, column]: [usize; 2]) -> [[usize; 3]; 2] {
        let top_left = self.node(place);
        let (top_right, bottom_left, bottom_right) =
            (top_left + 1, top_left + self.columns, top_left + self.columns + 1);
        if (row + column) % 2 == 0 {
            [[top_left, bottom_left, bottom_right], [top_left, bottom_right, top_right]]
        } else {
            [[top_left, bottom_left, top_right], [top_right, bottom_left, bottom_right]]
        }
    }

    pub fn triangles(self) -> impl Iterator<Item = [usize; 3]> {
        Self { columns: self.columns - 1, rows: self.rows - 1 }.places().flat_map(move |place| self.cell(place))
    }

    /// The nodes round a point, with their bilinear weights. The point is given as shares of the
    /// width and the height.
    pub fn interpolation(self, [across, down]: [f64; 2]) -> [(usize, f64); 4] {
        let split = |share: f64, count: usize| {
            let position = share * (count - 1) as f64;
            let position = if (position - position.round()).abs() < 1e-9 { position.round() } else { position };
            let cell = (position.max(0.0) as usize).min(count - 2);
            (cell, position - cell as f64)
        };
        let ((column, right), (row, below)) = (split(across, self.columns), split(down, self.rows));
        let first = self.node([row, column]);
        [
            (first, (1.0 - right) * (1.0 - below)),
            (first + 1, right * (1.0 - below)),
            (first + self.columns, (1.0 - right) * below),
            (first + self.columns + 1, right * below),
        ]
    }
}
