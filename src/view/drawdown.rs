//! A draft as a picture of its cloth.

use super::chart::save_image;
use crate::error::Result;
use crate::material::{Draft, WARP, WEFT};
use image::{Rgb, RgbImage};
use std::path::Path;

/// Of the warp and the weft, where the draft has none.
const COLOURS: [[u8; 3]; 2] = [[38, 62, 110], [236, 230, 214]];
/// A small repeat is drawn several times, until it has this many yarns each way.
const FEWEST_YARNS: usize = 24;
const PIXELS: usize = 960;

impl Draft {
    /// Draws the cloth in its colours, with the first warp on the left and the first weft at the top.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        let yarns = self.size().map(|count| FEWEST_YARNS.next_multiple_of(count));
        let cell = (PIXELS / yarns[0].max(yarns[1])).clamp(1, 32);
        let pixel = |x: u32, y: u32| {
            let place @ [column, row] = [x, y].map(|pixel| pixel as usize / cell);
            let way = if self.weave.warp_on_top(row, column) { WARP } else { WEFT };
            let colour = self.colours[way].get(place[way] % self.size()[way]).unwrap_or(&COLOURS[way]);
            // Each yarn darkens towards its sides, so that floats of one colour stay apart.
            let across = 2.0 * (([x, y][way] as usize % cell) as f64 + 0.5) / cell as f64 - 1.0;
            Rgb(colour
                .map(|part| (f64::from(part) * (1.0 - 0.55 * across.powi(4)) + 24.0 * (1.0 - across.abs())) as u8))
        };
        save_image(path.as_ref(), &RgbImage::from_fn((cell * yarns[0]) as u32, (cell * yarns[1]) as u32, pixel))
    }
}
