//! A looping GIF. All frames share one palette, which is quicker than one each and does not flicker.

use color_quant::NeuQuant;
use image::RgbImage;
use rayon::prelude::*;
use std::io;

/// Colours that agree in so many bits of each channel count as one.
const BITS: usize = 7;
/// The commonest colours, such as those of the sky and the ground, are kept as they are.
const EXACT: usize = 16;
/// Colours that the palette learns from.
const LESSONS: usize = 60_000;

fn cell(pixel: &[u8; 3]) -> usize {
    pixel.iter().fold(0, |cell, &channel| cell << BITS | usize::from(channel) >> (8 - BITS))
}

/// The palette's colours as red, green and blue; and for each cell, its number in them.
fn palette(images: &[RgbImage]) -> (Vec<u8>, Vec<u8>) {
    // For each cell, how many pixels it has, and the colour of the last.
    let mut cells = vec![(0u32, [0; 3]); 1 << (3 * BITS)];
    for pixel in images.iter().flat_map(|image| image.as_raw().as_chunks().0) {
        let (count, colour) = &mut cells[cell(pixel)];
        (*count, *colour) = (*count + 1, *pixel);
    }
    let mut used: Vec<(u32, [u8; 3])> = cells.into_iter().filter(|&(count, _)| count > 0).collect();
    let opaque = |[red, green, blue]: [u8; 3]| [red, green, blue, 255];
    // Each colour counts once, or the background would take most of the palette.
    let lessons =
        used.iter().flat_map(|&(_, colour)| opaque(colour)).collect::<Vec<_>>().repeat(LESSONS.div_ceil(used.len()));
    let learnt = NeuQuant::new(1, 256 - EXACT, &lessons);
    let (mut colours, mut numbers) = (learnt.color_map_rgb(), vec![0; 1 << (3 * BITS)]);
    used.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    for (rank, (_, colour)) in used.into_iter().enumerate() {
        numbers[cell(&colour)] = if rank < EXACT { 256 - EXACT + rank } else { learnt.index_of(&opaque(colour)) } as u8;
        colours.extend(colour.into_iter().filter(|_| rank < EXACT));
    }
    (colours, numbers)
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
