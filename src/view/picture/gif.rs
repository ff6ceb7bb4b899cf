//! A looping GIF. All frames share one palette, which is quicker than one each and does not flicker.

use color_quant::NeuQuant;
use image::RgbImage;
use rayon::prelude::*;
use std::io;

/// Colours that agree in so many bits of each channel count as one.
const BITS: usize = 7;
/// Colours that the palette learns from.
const LESSONS: usize = 60_000;

fn cell(pixel: &[u8; 3]) -> usize {
    pixel.iter().fold(0, |cell, &channel| cell << BITS | usize::from(channel) >> (8 - BITS))
}

/// The palette's 256 colours as red, green and blue; and for each cell, its number in them.
fn palette(images: &[RgbImage]) -> (Vec<u8>, Vec<u8>) {
    let mut examples = vec![None; 1 << (3 * BITS)];
    for pixel @ &[red, green, blue] in images.iter().flat_map(|image| image.as_raw().as_chunks().0) {
        examples[cell(pixel)].get_or_insert([red, green, blue, 255]);
    }
    // Each colour counts once, or the background would take most of the palette.
    let used: Vec<[u8; 4]> = examples.iter().flatten().copied().collect();
    let lessons = used.repeat(LESSONS.div_ceil(used.len())).into_flattened();
    let learnt = NeuQuant::new(1, 256, &lessons);
    (
        learnt.color_map_rgb(),
        examples.iter().map(|colour| colour.map_or(0, |colour| learnt.index_of(&colour) as u8)).collect(),
    )
}

/// The `images` have one size, and each shows for so many `hundredths` of a second.
pub(super) fn write(images: &[RgbImage], hundredths: u16, out: &mut dyn io::Write) -> io::Result<()> {
    let ((colours, numbers), (width, height)) =
        (palette(images), (images[0].width() as u16, images[0].height() as u16));
    let compress = |image: &RgbImage| {
        let pixels: Vec<u8> = image.as_raw().as_chunks().0.iter().map(|pixel| numbers[cell(pixel)]).collect();
        let mut frame =
            gif::Frame { delay: hundredths, ..gif::Frame::from_indexed_pixels(width, height, pixels, None) };
        frame.make_lzw_pre_encoded();
        frame
    };
    let frames: Vec<gif::Frame<'_>> = images.par_iter().map(compress).collect();
    let write = || {
        let mut encoder = gif::Encoder::new(out, width, height, &colours)?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        frames.iter().try_for_each(|frame| encoder.write_lzw_pre_encoded_frame(frame))?;
        encoder.into_inner().map(drop)
    };
    write().map_err(io::Error::other)
}
