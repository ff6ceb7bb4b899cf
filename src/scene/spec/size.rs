//! The memory that a run of a scene needs. The figures are peaks that were measured, with a tenth added.

use super::solver::Discretisation;
use super::topology::{Scale, Topology};
use super::whole::Spec;
use crate::error::Fault;
use crate::material::interlacing::Interlacing;
use crate::work::check_memory;

/// Bytes for each node.
const BUNDLES: f64 = 8_200.0;
const SHEET: f64 = 11_500.0;
const SLIDING_YARNS: f64 = 14_000.0;
const REALTIME_GRID: f64 = 900.0;
const REALTIME_MESH: f64 = 4_000.0;
/// And more with each of these.
const CONTACT: f64 = 1_700.0;
const INTERLACING: f64 = 1_700.0;
/// The search for rest needs a whole Cholesky factor, which has this much more for each doubling of the nodes.
const FACTOR: f64 = 550.0;
/// The threads' stacks and heaps, and the kernels.
const FIXED: f64 = 5e7;

impl Spec {
    /// `settles` says whether the run searches for the cloth's rest.
    pub fn bytes_to_run(&self, settles: bool) -> f64 {
        let (nodes, method) = (self.nodes() as f64, self.method());
        let cloth = match (method.is_implicit(), method.discretisation) {
            (false, _) if self.topology().grid().is_some() => REALTIME_GRID,
            (false, _) => REALTIME_MESH,
            (true, _) if self.yarns_slide() => SLIDING_YARNS,
            (true, Discretisation::Triangles) => SHEET,
            (true, _) => BUNDLES,
        };
        let extras = [
            (self.has_contact(), CONTACT),
            (method.is_implicit() && self.interlacing() != Interlacing::NONE, INTERLACING),
            (method.is_implicit() && settles, FACTOR * nodes.log2() * cloth / BUNDLES),
        ];
        FIXED + nodes * (cloth + extras.iter().filter(|(applies, _)| *applies).map(|(_, bytes)| bytes).sum::<f64>())
    }

    /// Refuses a cloth that there is not the memory to run.
    pub fn check_memory(&self, settles: bool) -> Result<(), Fault> {
        let key = match self.topology() {
            Topology::Lattice(_, Scale::Yarns) => "cloth.yarns",
            Topology::Lattice(..) => "cloth.grid",
            Topology::Cut(_) => "cloth.cell",
            Topology::Mesh(_) => "cloth.mesh",
        };
        let cure =
            if self.method().is_implicit() { "use fewer nodes, or the solver `realtime`" } else { "use fewer nodes" };
        check_memory(self.bytes_to_run(settles), || format!("a run of {} nodes", self.nodes()), cure)
            .map_err(|problem| Fault::new(key, problem))
    }
}
