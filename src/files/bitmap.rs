//! Black-and-white pictures.

use super::read::read_bytes;
use super::write::write_file;
use crate::error::{Error, Result};
use image::{ImageEncoder, ImageFormat, ImageReader};
use std::path::Path;

pub(crate) const LONGEST_SIDE: usize = 4096;

/// A picture in which each pixel is fibre (black) or space (white).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bitmap {
    pub(crate) width: usize,
    /// Row by row.
    pub(crate) is_fibre: Vec<bool>,
}

/// A PNG, within the limit on its sides.
pub(crate) fn decode_png(name: &str, bytes: &[u8]) -> Result<image::DynamicImage> {
    let (mut reader, mut limits) =
        (ImageReader::with_format(std::io::Cursor::new(bytes), ImageFormat::Png), image::Limits::default());
    [limits.max_image_width, limits.max_image_height] = [Some(LONGEST_SIDE as u32); 2];
    reader.limits(limits);
    reader.decode().map_err(|error| {
        Error::input(name, format!("this is not a whole PNG of at most {LONGEST_SIDE} pixels a side ({error})"))
    })
}

impl Bitmap {
    /// Reads a PNG. What is transparent counts as white, and a pixel is fibre if it is darker than
    /// half way between the darkest and the lightest.
    ///
    /// # Errors
    /// If the file is no PNG, or has a side of more than 4,096 pixels.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_png(&path.as_ref().display().to_string(), &read_bytes(path.as_ref())?)
    }

    pub(crate) fn from_png(name: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self::with_greys(name, bytes)?.0)
    }

    /// With the share of pixels that are near neither the darkest nor the lightest.
    pub(crate) fn with_greys(name: &str, bytes: &[u8]) -> Result<(Self, f64)> {
        let image = decode_png(name, bytes)?.into_luma_alpha8();
        let darkness: Vec<u32> =
            image.pixels().map(|pixel| u32::from(255 - pixel[0]) * u32::from(pixel[1]) / 255).collect();
        let (least, most) = darkness.iter().fold((255, 0), |(least, most), &dark| (dark.min(least), dark.max(most)));
        // A picture of nearly one shade is all of that shade.
        let twice_the_middle = if most < least + 16 { 255 } else { least + most };
        let greys =
            darkness.iter().filter(|&&dark| (dark - least).min(most - dark) > ((most - least) / 5).max(8)).count();
        let is_fibre = darkness.iter().map(|dark| 2 * dark > twice_the_middle).collect();
        Ok((Self { width: image.width() as usize, is_fibre }, greys as f64 / darkness.len() as f64))
    }

    /// Width and height, in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.is_fibre.len() / self.width]
    }

    /// From the top, true for fibre.
    pub fn rows(&self) -> impl Iterator<Item = &[bool]> {
        self.is_fibre.chunks(self.width)
    }

    /// Beyond its sides the picture repeats.
    pub(crate) fn at(&self, [x, y]: [usize; 2]) -> bool {
        self.is_fibre[y % self.size()[1] * self.width + x % self.width]
    }

    /// Writes a PNG.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let ([width, height], pixels) =
            (self.size(), self.is_fibre.iter().map(|&is_fibre| if is_fibre { 0 } else { 255 }));
        write_file(path.as_ref(), |out| {
            let encoder = image::codecs::png::PngEncoder::new(out);
            encoder
                .write_image(&pixels.collect::<Vec<u8>>(), width as u32, height as u32, image::ExtendedColorType::L8)
                .map_err(std::io::Error::other)
        })
    }
}
