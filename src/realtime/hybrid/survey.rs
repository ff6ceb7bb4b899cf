//! What the network is told of each element, and how the drags that it gives reach the nodes.

use crate::geometry::triangles_of_sides;
use crate::realtime::elements::{Patch, SHAPE};
use crate::realtime::particles::{EXPOSURE, Particles, WIND};
use crate::realtime::physics::Physics;
use crate::realtime::table::{Table, Vector};
use crate::realtime::timing::TICK;

/// Rows of [`Survey::places`]: an element's lengths along the warp and the weft (m), 1 if there is one, and the share
/// of its nodes that are on the rim. Then how many are held, the share in contact, and the air's speed through it (m/s).
pub(super) const LENGTHS: usize = 0;
pub(super) const EXISTS: usize = 2;
pub(super) const RIM: usize = 3;
pub(super) const HELD: usize = 4;
pub(super) const CONTACT: usize = 5;
pub(super) const THROUGH: usize = 6;
pub(super) const PLACE: usize = 7;

#[derive(Clone, Debug)]
pub(super) struct Survey {
    patches: Vec<Patch>,
    /// Of all tables.
    pub columns: usize,
    pub shapes: Table<SHAPE>,
    pub places: Table<PLACE>,
    /// The acceleration (m/s²) that gravity and the air put on the cloth.
    pub load: f64,
    /// Room for three numbers of each node.
    of_nodes: Vec<Vector>,
}

fn airspeed(particles: &Particles, node: usize) -> Vector {
    particles.traits.vector(WIND, node) - particles.velocity.vector(0, node)
}

impl Survey {
    /// The cloth's `triangles` say where its rim is.
    pub fn new(physics: &Physics, triangles: &[[usize; 3]]) -> Self {
        let (patches, nodes) = (physics.elements.patches(), physics.particles.nodes);
        let mut is_on_rim = vec![false; nodes];
        for (side, _) in triangles_of_sides(triangles).iter().filter(|(_, sharing)| sharing.len() == 1) {
            side.iter().for_each(|&node| is_on_rim[node] = true);
        }
        let columns = physics.elements.columns();
        let mut places = Table::new(columns, 0);
        // A column without an element still has to give finite numbers.
        (0..columns).for_each(|column| places.set_vector(LENGTHS, column, Vector::new(1.0, 1.0, 0.0)));
        for Patch { column, nodes, lengths: [warp, weft] } in &patches {
            places.set_vector(LENGTHS, *column, Vector::new(*warp as f32, *weft as f32, 1.0));
            places.set(RIM, *column, nodes.iter().filter(|&&node| is_on_rim[node]).count() as f32 / nodes.len() as f32);
        }
        let of_nodes = vec![Vector::zeros(); nodes];
        Self { patches, columns, shapes: Table::new(columns, 0), places, load: 0.0, of_nodes }
    }

    /// Reads the cloth as its last step left it.
    pub fn take(&mut self, physics: &mut Physics) {
        physics.read_outside([physics.time; 2]);
        physics.elements.describe(&mut self.shapes);
        let (particles, mut squares) = (&physics.particles, 0.0);
        for (node, numbers) in self.of_nodes.iter_mut().enumerate() {
            let through = airspeed(particles, node).dot(&particles.normal.vector(0, node));
            squares += through * through;
            *numbers = Vector::new(f32::from(!particles.is_free(node)), 0.0, through.abs());
        }
        physics.contacts.iter().flat_map(|contacts| contacts.near()).for_each(|(node, _)| self.of_nodes[node].y = 1.0);
        for Patch { column, nodes, .. } in &self.patches {
            let (sums, count) = (nodes.iter().map(|&node| self.of_nodes[node]).sum::<Vector>(), nodes.len() as f32);
            self.places.set_vector(HELD, *column, Vector::new(sums.x, sums.y / count, sums.z / count));
        }
        let pressure = physics.air.normal_drag * f64::from(squares) / particles.nodes as f64;
        self.load = physics.gravity.norm() + pressure / physics.fabric.weight;
    }

    /// Gives each node the mean of its elements' drags, as an acceleration. `drags` has those of a column, along the
    /// normal and across it, as shares of the air's.
    pub fn add_drags(&mut self, physics: &mut Physics, drags: impl Fn(usize) -> [f32; 2]) {
        self.of_nodes.fill(Vector::zeros());
        for Patch { column, nodes, .. } in &self.patches {
            let [along, across] = drags(*column);
            nodes.iter().for_each(|&node| self.of_nodes[node] += Vector::new(along, across, 1.0));
        }
        let Physics { particles, air, correction, .. } = physics;
        for (node, sums) in self.of_nodes.iter().enumerate() {
            let (airspeed, normal) = (airspeed(particles, node), particles.normal.vector(0, node));
            let (through, exposure) = (airspeed.dot(&normal), particles.traits.get(EXPOSURE, node));
            // It is held for a tick, and must not overshoot in that time.
            let rate =
                |speed: f32| (exposure * air.normal_drag as f32 * speed).min(0.5 / TICK as f32) / sums.z.max(1.0);
            let (along, across) = (sums.x * rate(through.abs()), sums.y * rate(airspeed.norm()));
            correction.set_vector(0, node, airspeed * across + normal * (through * (along - across)));
        }
    }
}
