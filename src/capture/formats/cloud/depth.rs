//! The points of a 16-bit depth picture.

use super::camera::Camera;
use crate::error::{Error, Result};
use crate::files::{decode_png, read_bytes};
use image::DynamicImage;
use nalgebra::Point3;
use std::path::{Path, PathBuf};

/// The mask of the frame at `path`: its own beside it or in a folder of masks, or one for all frames.
fn mask_of(path: &Path) -> Option<PathBuf> {
    let stem = path.file_stem()?.to_str()?;
    let own = [format!("{stem}_mask"), format!("mask_{stem}"), format!("masks/{stem}"), format!("mask/{stem}")];
    let names =
        own.into_iter().chain(stem.contains("depth").then(|| stem.replace("depth", "mask"))).chain(["mask".to_owned()]);
    names.map(|name| path.with_file_name(name + ".png")).find(|mask| mask.is_file())
}

/// The inner result is what is wrong with this frame alone.
pub(super) fn read(path: &Path, bytes: &[u8], camera: &Camera) -> Result<Result<Vec<[f32; 3]>, String>> {
    let depths = match decode_png("", bytes) {
        Ok(DynamicImage::ImageLuma16(depths)) => depths,
        Ok(_) => return Ok(Err("it is not 16-bit grey, so it holds no depths".to_owned())),
        Err(_) => return Ok(Err("it is not a whole PNG of at most 4096 pixels a side".to_owned())),
    };
    let (width, height) = depths.dimensions();
    let misfit = |what: &str, [across, down]: [f64; 2]| {
        Err(Error::input(path.display(), format!("it has {width} × {height} pixels, and {what} {across} × {down}")))
    };
    if let Some(size) = camera.size.filter(|&size| size != [width, height].map(f64::from)) {
        return misfit("the intrinsics are for", size);
    }
    let mask = mask_of(path).map(|mask| decode_png(&mask.display().to_string(), &read_bytes(&mask)?)).transpose()?;
    let mask = mask.map(DynamicImage::into_rgba16);
    if let Some(mask) = mask.as_ref().filter(|mask| mask.dimensions() != (width, height)) {
        return misfit("its mask", [mask.width(), mask.height()].map(f64::from));
    }
    let is_kept = |column, row| {
        mask.as_ref().map(|mask| mask[(column, row)].0).is_none_or(|[colour @ .., alpha]| colour != [0; 3] && alpha > 0)
    };
    let point = |(column, row, depth): (u32, u32, &image::Luma<u16>)| {
        let z = f64::from(depth[0]) * camera.step;
        let [x, y] =
            [(column, 0), (row, 1)].map(|(pixel, way)| (f64::from(pixel) - camera.centre[way]) / camera.focal[way] * z);
        let seen = Point3::new(x, y, z);
        let is_measured = (1..u16::MAX).contains(&depth[0]) && is_kept(column, row);
        is_measured.then(|| camera.pose.map_or(seen, |pose| pose.transform_point(&seen)).cast::<f32>().into())
    };
    Ok(Ok(depths.enumerate_pixels().filter_map(point).collect()))
}
