//! The lab's results as pictures, as text and as a page.

use super::chart::{Chart, Series, failed, render, save_image};
use super::html::{document, embedded, table};
use super::sketch::cantilevers;
use super::text::{escape, law_rows, millimetres, number, sheet_rows};
use crate::error::Result;
use crate::files::{write_file, write_folder};
use crate::lab::{Cantilever, Drape, DrapePhoto, Lab, StripPull};
use crate::material::UNCHECKED;
use image::RgbImage;
use std::path::Path;
use std::{fmt, io};

/// The height of a picture (pixels).
const HEIGHT: u32 = 480;

fn side_by_side(left: &RgbImage, right: &RgbImage) -> RgbImage {
    let mut both = RgbImage::new(left.width() + right.width(), HEIGHT);
    image::imageops::replace(&mut both, left, 0, 0);
    image::imageops::replace(&mut both, right, left.width().into(), 0);
    both
}

impl Drape {
    pub(super) fn picture(&self, photos: &[&DrapePhoto]) -> RgbImage {
        side_by_side(&self.shape.picture([640, HEIGHT as usize]), &self.shadow_sketch(HEIGHT, photos))
    }

    /// Draws the cloth, and its shadow between the disc and the flat specimen.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        save_image(path.as_ref(), &self.picture(&[]))
    }
}

impl Cantilever {
    /// Draws the strip from the side.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        save_image(path.as_ref(), &cantilevers(&[self]))
    }
}

impl DrapePhoto {
    /// Draws the outline over the picture in green, and in magenta the cover that gave the scale, if one did.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        save_image(path.as_ref(), &self.picture())
    }
}

fn curves<'a>(pulls: impl IntoIterator<Item = &'a StripPull>) -> Chart {
    let series = |pull: &StripPull| Series {
        name: format!("{}° from the warp", pull.strip.angle),
        points: pull.displacement.iter().zip(&pull.force).map(|(moved, &force)| (1e3 * moved, force)).collect(),
    };
    Chart {
        title: "Strip pull",
        x_label: "displacement (mm)",
        y_label: "force (N)",
        x_is_count: false,
        y_is_logarithmic: false,
        series: pulls.into_iter().map(series).collect(),
    }
}

impl StripPull {
    /// Draws the strip at its largest displacement, and the curve.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        write_file(path.as_ref(), |out| {
            let chart = render([900, HEIGHT], |area| curves([self]).draw(area, 17))?;
            let both = side_by_side(&self.shape.picture([HEIGHT as usize; 2]), &chart);
            both.write_with_encoder(image::codecs::png::PngEncoder::new(out)).map_err(failed)
        })
    }

    /// The displacement and the force where the force is largest.
    fn peak(&self) -> (f64, f64) {
        let pairs = self.displacement.iter().copied().zip(self.force.iter().copied());
        pairs.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).unwrap_or_default()
    }
}

impl fmt::Display for Drape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "drape coefficient {:.3}, with {} folds", self.coefficient, self.folds)
    }
}

impl fmt::Display for DrapePhoto {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let coefficient = self.coefficient.map_or("unknown".to_owned(), |coefficient| format!("{coefficient:.3}"));
        write!(
            formatter,
            "drape coefficient {coefficient}, with {} folds; the outline holds {} pixels",
            self.folds, self.area_pixels
        )?;
        self.pixel.map_or(Ok(()), |pixel| write!(formatter, " of {}", millimetres(pixel)))
    }
}

impl fmt::Display for Cantilever {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (length, rigidity) = (millimetres(self.bending_length), number(1e6 * self.rigidity, 3));
        write!(formatter, "cantilever at {}°: bending length {length}, rigidity {rigidity} µN·m", self.angle)
    }
}

impl fmt::Display for StripPull {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (moved, force) = self.peak();
        write!(formatter, "strip at {}°: {} N at {}", self.strip.angle, number(force, 4), millimetres(moved))
    }
}

impl fmt::Display for Lab {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.drape)?;
        self.cantilevers.iter().try_for_each(|test| write!(formatter, "\n{test}"))?;
        self.strips.iter().try_for_each(|pull| write!(formatter, "\n{pull}"))
    }
}

impl Lab {
    fn page(&self, name: &str, [drape, bent]: &[RgbImage; 2]) -> io::Result<String> {
        let bending = |test: &Cantilever| {
            (
                "",
                [
                    format!("{}°", test.angle),
                    millimetres(test.bending_length),
                    format!("{} µN·m", number(1e6 * test.rigidity, 3)),
                ],
            )
        };
        let pulling = |pull: &StripPull| {
            let (moved, force) = pull.peak();
            let strain = format!("{}%", number(100.0 * moved / pull.strip.gauge, 3));
            (
                "",
                [
                    format!("{}°", pull.strip.angle),
                    strain,
                    format!("{} N", number(force, 3)),
                    format!("{} N/m", number(force / pull.strip.width, 3)),
                ],
            )
        };
        let shapes = self
            .strips
            .iter()
            .map(|pull| embedded(&pull.shape.picture([290, 220]), &format!("The strip at {}°", pull.strip.angle)));
        let body = format!(
            r#"<p>These tests of <b>{name}</b> are simulated.</p>
{unchecked}<h2>The material</h2>
{sheet}<h2>Drape</h2>
<p>A circle of 300 mm hangs over a disc of 180 mm (ISO 9073-9). Its drape coefficient is <b>{coefficient:.3}</b>, and it has <b>{folds}</b> folds.</p>
{drape}<h2>Cantilever</h2>
<p>The bending length is half the overhang whose tip lies 41.5° down (ASTM D1388).</p>
{bending}{bent}<h2>Strip pull</h2>
<p>Each strip is 50 mm wide, with 200 mm between the clamps (ISO 13934-1). The pictures show them at their furthest, in the table's order.</p>
{pulling}{curves}
<div class="side-by-side">{shapes}</div>
"#,
            name = escape(name),
            unchecked = if self.material.0.is_rewoven {
                format!("<p><b>Take care:</b> {UNCHECKED}.</p>\n")
            } else {
                String::new()
            },
            sheet = table(
                ["Property", "Value"],
                [("weave", self.material.0.weave.name())]
                    .into_iter()
                    .chain(sheet_rows(&self.sheet))
                    .map(|(name, value)| [name.to_owned(), value])
                    .chain(law_rows(&self.material))
                    .map(|row| ("", row))
            ),
            coefficient = self.drape.coefficient,
            folds = self.drape.folds,
            drape = embedded(drape, "The drape and its shadow")?,
            bending = table(["From the warp", "Bending length", "Rigidity"], self.cantilevers.iter().map(bending)),
            bent = embedded(bent, "The cantilevers from the side")?,
            pulling = table(["From the warp", "Strain", "Force", "Tension"], self.strips.iter().map(pulling)),
            // The bias is far softer, and would lie flat beside the others.
            curves = curves(self.strips.iter().step_by(2)).svg()? + &curves(&self.strips[1..2]).svg()?,
            shapes = shapes.collect::<io::Result<String>>()?,
        );
        Ok(document("yarnfit lab", &body))
    }

    /// Writes the page `lab.html` into `folder`, with `lab.json`, `drape.png`, `cantilever.png` and
    /// `strip.png`. A [rewoven](crate::Material::rewoven) material is saved there too, as `rewoven.toml`.
    /// The page calls the material by `name`.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn save(&self, name: &str, folder: impl AsRef<Path>) -> Result<()> {
        let pictures = [self.drape.picture(&[]), cantilevers(&self.cantilevers.iter().collect::<Vec<_>>())];
        let fill = |draft: &Path| {
            write_file(&draft.join("lab.html"), |out| out.write_all(self.page(name, &pictures)?.as_bytes()))?;
            write_file(&draft.join("lab.json"), |out| writeln!(out, "{}", serde_json::to_string_pretty(self)?))?;
            if self.material.0.is_rewoven {
                let text = self.material.to_toml();
                write_file(&draft.join("rewoven.toml"), |out| out.write_all(text.as_bytes()))?;
            }
            save_image(&draft.join("drape.png"), &pictures[0])?;
            save_image(&draft.join("cantilever.png"), &pictures[1])?;
            write_file(&draft.join("strip.png"), |out| curves(&self.strips).write_png(out))
        };
        write_folder(folder.as_ref(), &["rewoven.toml".to_owned()], fill)
    }
}
