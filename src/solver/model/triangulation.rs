//! The stencils of a sheet of triangles.

use crate::geometry::{Facet, Panel};
use crate::kernel::Elements;

/// Triangles in a band, which one thread works through.
const BAND_TRIANGLES: usize = 256;

pub(crate) struct Triangulation {
    /// Its facets are in the order of the elements.
    pub panel: Panel,
    /// With the handles of a [`triangle`](super::handles::triangle).
    pub elements: Elements,
    /// For each node; see [`Panel::levels`]. They do for a mesh what rows do for a grid.
    pub(super) levels: Vec<usize>,
}

impl Triangulation {
    pub(super) fn new(mut panel: Panel, held: impl Iterator<Item = usize>) -> Self {
        let levels = panel.levels(held);
        let level = |facet: &Facet| facet.stencil().into_iter().map(|node| levels[node]).min();
        panel.facets.sort_by_cached_key(level);
        let (mut bands, mut number) = (vec![Vec::new()], 0);
        // A band takes whole levels, so that only neighbouring bands share nodes.
        for facets in panel.facets.chunk_by(|a, b| level(a) == level(b)) {
            let mut band = bands.pop_if(|band| band.len() < BAND_TRIANGLES).unwrap_or_default();
            for [a, b, c, d, e, f] in facets.iter().map(Facet::stencil) {
                band.push(Some([a, b, c, d, e, f, number]));
                number += 1;
            }
            bands.push(band);
        }
        Self { panel, elements: Elements::from_bands(bands), levels }
    }
}
