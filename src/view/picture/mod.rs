//! A trajectory as a still, an animation or a 3D file. No display or GPU is needed.

mod figure;
mod gif;
mod gltf;
mod raster;
mod shapes;

pub(super) use figure::obstacle_part;
pub(super) use shapes::{CLOTH, Part, across};

use super::chart::{save_image, stamp};
use crate::error::{Error, Result};
use crate::files::write_file;
use crate::geometry::{Point, Surface};
use crate::lab::Shape;
use crate::simulate::Trajectory;
use crate::texture::Relief;
use crate::work::check_memory;
use figure::Figure;
use gltf::Attributes;
use raster::Camera;
use std::path::Path;

/// An animation shows at most this many frames, evenly chosen.
const MOST_FRAMES: usize = 120;
/// The bytes of all its frames, beyond which few viewers open a `.glb`.
const LARGEST_GLB: usize = 500_000_000;
/// A shorter run is shown in slow motion (s).
const SHORTEST_GIF: f64 = 2.0;

const STILL: [usize; 2] = [1200, 900];

impl Relief {
    /// Writes an `.obj`, a `.glb` or a `.png`. A `.glb` has Y up, where the others have Z.
    ///
    /// # Errors
    /// If the extension is another, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let surface = self.surface();
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("obj") => write_file(path, |out| surface.write_obj(out)),
            Some("glb") => write_file(path, |out| gltf::write(&[Part::of_cloth(&surface)], Vec::new(), None, out)),
            Some("png") => {
                let part = Part::of_cloth(&surface);
                save_image(
                    path,
                    &Camera::new(&part.vertices, part.normals.iter().sum(), STILL).draw(std::slice::from_ref(&part)),
                )
            }
            _ => Err(Error::input(path.display(), "name an .obj, .glb or .png file")),
        }
    }
}

impl Shape {
    pub(super) fn picture(&self, size: [usize; 2]) -> image::RgbImage {
        let surface = Surface { vertices: self.points.clone(), triangles: self.scene.triangles(), uvs: Vec::new() };
        Camera::new(&self.points, Point::z(), size).draw(&[Part::of_cloth(&surface)])
    }
}

impl Trajectory {
    /// The frames that an animation shows: at most `most`, and the last among them.
    fn shown_frames(&self, most: usize) -> Vec<usize> {
        let last = self.frames().len() - 1;
        let count = last.min(most - 1);
        (0..=count).map(|index| (index * last).checked_div(count).unwrap_or(0)).collect()
    }

    /// Draws the last frame.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        save_image(path.as_ref(), &self.picture(STILL))
    }

    /// Of the last frame.
    pub(crate) fn picture(&self, size: [usize; 2]) -> image::RgbImage {
        let last = self.frames().len() - 1;
        let figure = Figure::new(self, &[last]);
        self.marked(Camera::new(&figure.extent, figure.facing, size).draw(&figure.parts(last)))
    }

    fn marked(&self, mut image: image::RgbImage) -> image::RgbImage {
        self.mark().into_iter().for_each(|mark| stamp(&mut image, mark));
        image
    }

    /// Draws the run as a looping GIF of at most 120 frames. One that lasts under 2 s is slowed to that.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_gif(&self, path: impl AsRef<Path>) -> Result<()> {
        let seconds = (self.time(self.frames().len() - 1) - self.time(0)).max(SHORTEST_GIF);
        // Viewers show no more than 50 frames a second, and count in hundredths.
        let frames = self.shown_frames(MOST_FRAMES.min((25.0 * seconds) as usize));
        let hundredths = (100.0 * seconds / frames.len() as f64).round().min(1e3) as u16;
        let figure = Figure::new(self, &frames);
        let camera = Camera::new(&figure.extent, figure.facing, [560, 420]);
        let images = self.map_frames("drawing", &frames, |frame| self.marked(camera.draw(&figure.parts(frame))));
        write_file(path.as_ref(), |out| gif::write(&images, hundredths, out))
    }

    /// Writes binary glTF, with Y up as that format has it. It has at most 120 frames as morph targets, and fewer
    /// where those would pass 500 MB.
    ///
    /// # Errors
    /// If the file cannot be written, or there is not the memory for it.
    pub fn save_glb(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, last) = (path.as_ref(), self.frames().len() - 1);
        let figure = Figure::new(self, &self.shown_frames(MOST_FRAMES));
        let first = figure.parts(0);
        let moving = |frame: usize| -> usize {
            let parts = first.iter().zip(figure.parts(frame));
            parts.filter(|(first, part)| first.vertices != part.vertices).map(|(first, _)| first.vertices.len()).sum()
        };
        let frame_bytes = gltf::VERTEX_BYTES * moving(last / 2).max(moving(last)).max(1);
        let frames = self.shown_frames((LARGEST_GLB / frame_bytes).clamp(2, MOST_FRAMES));
        check_memory((frames.len() * frame_bytes) as f64, || "the animation".to_owned(), "write OBJ frames")
            .map_err(|problem| Error::input(path.display(), problem))?;
        let pose = |frame: usize| {
            let changes = first.iter().zip(figure.parts(frame)).map(|(first, part)| Attributes::change(first, &part));
            (self.time(frame) - self.time(0), changes.collect())
        };
        let later = self.map_frames("posing the mesh", &frames[1..], pose);
        write_file(path, |out| gltf::write(&first, later, self.mark(), out))
    }
}
