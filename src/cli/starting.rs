//! `init`: a first file to fit, for a recording or for the lab's measurements.

use super::inputs::{RecordingFacts, parse_number};
use super::lab::Tester;
use super::messages::warn;
use super::outputs::{Outcome, Refusal, SUCCESS, print, wrote};
use clap::Args;
use std::path::{Path, PathBuf};
use yarnfit::{DrapePhoto, Material, Measured, Recording};

#[derive(Debug, Args)]
pub struct Starting {
    /// A take that opens with the cloth at rest, as a file or a folder of clouds; or, with --weight, photos of drapes
    #[arg(value_name = "RECORDING|PHOTO", required_unless_present_any = ["drape", "cantilever", "u3m"])]
    files: Vec<PathBuf>,
    /// The file to write, which must be new [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The cloth's width and height in metres, such as 0.42x0.594
    #[arg(long, value_name = "WxH", value_parser = parse_size, required_unless_present_any = ["weight", "u3m"], help_heading = "Recording")]
    size: Option<[f64; 2]>,
    /// The cloth's mass in kilograms
    #[arg(long, value_name = "KG", value_parser = parse_number, required_unless_present_any = ["weight", "u3m"], help_heading = "Recording")]
    mass: Option<f64>,
    /// The patch of cloth that each top corner's grip holds, in metres, such as 0.035x0.033
    #[arg(long, value_name = "WxH", value_parser = parse_size, requires = "size", help_heading = "Recording")]
    jaw: Option<[f64; 2]>,
    #[command(flatten, next_help_heading = "Recording")]
    facts: RecordingFacts,
    /// Of point clouds, use only what lies between these two corners, in metres with Z up
    #[arg(long, value_name = "X,Y,Z,X,Y,Z", value_parser = parse_box, allow_hyphen_values = true, requires = "size", help_heading = "Recording")]
    within: Option<[[f64; 3]; 2]>,
    /// Of point clouds, use only what lies above this height, in metres
    #[arg(long, value_name = "Z", value_parser = parse_place, allow_hyphen_values = true, requires = "size", help_heading = "Recording")]
    table: Option<f64>,
    /// The fabric's weight in g/m²
    #[arg(long, value_name = "G", value_parser = parse_number, help_heading = "Measurements")]
    #[arg(conflicts_with_all = ["size", "mass", "unit", "up", "rate"])]
    weight: Option<f64>,
    /// The width of a photo's pixel at the cloth, in metres [default: from a disc that lies on the cloth]
    #[arg(long, value_name = "M", value_parser = parse_number, requires = "weight", help_heading = "Measurements")]
    pixel: Option<f64>,
    /// A drape coefficient, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = parse_number, requires = "weight", help_heading = "Measurements")]
    drape: Option<f64>,
    /// Degrees from the warp and a bending length in metres, such as 90=0.0135; may be repeated
    #[arg(long, value_name = "ANGLE=M", value_parser = parse_cantilever, requires = "weight", help_heading = "Measurements")]
    cantilever: Vec<[f64; 2]>,
    /// A U3M file with a fabric analyser's curves, which gives the weight too
    #[arg(long, value_name = "FILE", help_heading = "Measurements", conflicts_with_all = ["size", "mass", "unit", "up", "rate"])]
    u3m: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Measurements")]
    tester: Tester,
}

fn parse_size(text: &str) -> Result<[f64; 2], String> {
    let (width, height) =
        text.split_once(['x', 'X', '×']).ok_or("write width x height in metres, such as 0.42x0.594")?;
    Ok([parse_number(width)?, parse_number(height)?])
}

fn parse_place(text: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|place: &f64| place.abs() < 1e6).ok_or(format!("`{text}` is no place in metres"))
}

fn parse_box(text: &str) -> Result<[[f64; 3]; 2], String> {
    let places = text.split(',').map(parse_place).collect::<Result<Vec<_>, _>>()?;
    let ([from, to], []) = places.as_chunks::<3>() else {
        return Err("write two corners in metres, such as -0.3,-0.3,0,0.3,0.3,0.5".to_owned());
    };
    Ok([f64::min, f64::max].map(|pick| [0, 1, 2].map(|axis| pick(from[axis], to[axis]))))
}

fn parse_cantilever(text: &str) -> Result<[f64; 2], String> {
    let form = "write the angle and the bending length in metres, such as 90=0.0135";
    let (angle, length) = text.split_once('=').ok_or(form)?;
    Ok([angle.trim().parse().map_err(|_| form)?, parse_number(length)?])
}

impl Starting {
    /// An input's name as the file that is written has to give it.
    fn link(&self, input: &Path) -> PathBuf {
        let is_here = self.out.as_deref().and_then(Path::parent).is_some_and(|folder| folder.as_os_str().is_empty());
        std::path::absolute(input).ok().filter(|_| !is_here).unwrap_or_else(|| input.to_owned())
    }

    fn measurements(&self) -> Result<Vec<Measured>, Refusal> {
        let tester = self.tester.sizes();
        for photo in &self.files {
            warn(&DrapePhoto::load(photo, tester, self.pixel)?.warnings);
        }
        let links = self.files.iter().map(|photo| self.link(photo));
        let photos = (!self.files.is_empty()).then(|| Measured::drape_photos(tester, links, self.pixel));
        let cantilevers = self.cantilever.iter().map(|&[angle, length]| Measured::cantilever(angle, length));
        Ok(photos
            .into_iter()
            .chain(self.drape.map(|share| Measured::drape(tester, share)))
            .chain(cantilevers)
            .chain(self.u3m.iter().map(|path| Measured::u3m(self.link(path))))
            .collect())
    }

    pub fn run(&self) -> Outcome {
        let of_u3m =
            self.u3m.iter().filter(|_| self.weight.is_none()).map(Material::typical_of_u3m).next().transpose()?;
        // To a thousandth of a gram, since the file holds it in single precision.
        let weight = self.weight.or(of_u3m.map(|material| (1e6 * material.sheet().weight).round() / 1e3));
        let (text, next) = match (weight, &self.files[..], self.size.zip(self.mass)) {
            (Some(weight), ..) => (yarnfit::starter_measurements(weight, &self.measurements()?)?, "now run"),
            (None, [take], Some((size, mass))) => {
                let recording = Recording::load(take)?;
                warn(recording.warnings());
                let mut conversion = self.facts.conversion();
                (conversion.within, conversion.table) = (self.within, self.table);
                let text = match self.jaw {
                    Some(jaw) => yarnfit::starter_scene_with_jaws(&recording, size, mass, jaw, &conversion),
                    None => yarnfit::starter_scene(&recording, size, mass, &conversion),
                };
                (text?, "check its grips and its up axis, then run")
            }
            _ => return Err(Refusal::Usage("give one recording, or photos with --weight".to_owned())),
        };
        let Some(out) = &self.out else { return print(text.trim_end()) };
        yarnfit::host::write_new(out, &text)?;
        wrote(out, &format!("; {next} `yarnfit fit`"));
        Ok(SUCCESS)
    }
}
