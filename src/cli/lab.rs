//! `lab`: the standard tests of a material, and reading a drape from a picture.

use super::inputs::{parse_number, use_threads};
use super::messages::warn;
use super::outputs::{Outcome, Refusal, check_extension, claim_file, claim_folder, print, print_json, wrote};
use clap::{Args, Subcommand};
use serde::Serialize;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use yarnfit::{Cantilever, Drape, DrapePhoto, Drapemeter, Lab, Material, Overrides, Pair, Scene, Strip};

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Testing {
    #[command(subcommand)]
    test: Option<Test>,
    /// A preset or a material file, to run all the standard tests on
    #[arg(value_name = "MATERIAL", required = true)]
    material: Option<String>,
    #[command(flatten)]
    changes: Changes,
    /// The folder for lab.html, lab.json and the pictures
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Test {
    /// Hang a round specimen over a disc (Cusick's test)
    Drape {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        tester: Tester,
        /// The distance between simulated yarns in metres [default: a twelfth of the overhang]
        #[arg(long, value_name = "M")]
        cell: Option<f64>,
    },
    /// Push a strip over an edge until its tip lies 41.5° down
    Cantilever {
        #[command(flatten)]
        subject: Subject,
        /// Degrees between the strip's length and the warp
        #[arg(long, value_name = "DEGREES", default_value = "0", allow_negative_numbers = true)]
        angle: f64,
    },
    /// Pull a strip between two clamps; `--out NAME.csv` writes the curve
    Strip {
        #[command(flatten)]
        subject: Subject,
        /// Degrees between the pull and the warp
        #[arg(long, value_name = "DEGREES", default_value = "0", allow_negative_numbers = true)]
        angle: f64,
        /// The strip's width in metres
        #[arg(long, value_name = "M", default_value = "0.05")]
        width: f64,
        /// The length between the clamps in metres
        #[arg(long, value_name = "M", default_value = "0.2")]
        gauge: f64,
        /// The displacements to travel to in turn, in metres
        #[arg(long, value_name = "D1,D2,...", required = true, value_delimiter = ',', allow_hyphen_values = true)]
        to: Vec<f64>,
    },
    /// Find a drape's outline, coefficient and folds in a picture from above
    Photo {
        /// A JPEG or PNG: a silhouette, or a photo over a plain ground
        picture: PathBuf,
        #[command(flatten)]
        tester: Tester,
        /// The width of a pixel at the cloth, in metres [default: from a disc that lies on the cloth]
        #[arg(long, value_name = "M")]
        pixel: Option<f64>,
        #[command(flatten)]
        results: Results,
    },
}

#[derive(Debug, Args)]
struct Changes {
    /// Change a dotted key to a TOML value, such as material.twist=0.5; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Keep the material's yarns, and weave them this way: a name such as "twill 2/2", or a draft's file
    #[arg(long, value_name = "WEAVE")]
    weave: Option<String>,
    /// Keep the material's yarns, and weave this many a centimetre
    #[arg(long, value_name = "WARP[,WEFT]", value_parser = parse_pair)]
    threads_per_cm: Option<Pair>,
    /// How many threads to use; results do not depend on it [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Debug, Args)]
struct Subject {
    /// A preset (silk, cotton, denim, leather, flannel) or a material file
    #[arg(value_name = "MATERIAL")]
    material: String,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    results: Results,
}

#[derive(Debug, Args)]
struct Results {
    /// Draw the test into this PNG
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Args)]
pub struct Tester {
    /// The specimen's diameter in metres
    #[arg(long, value_name = "M", default_value = "0.30")]
    specimen: f64,
    /// The disc's diameter in metres
    #[arg(long, value_name = "M", default_value = "0.18")]
    disc: f64,
}

impl Tester {
    pub fn sizes(&self) -> Drapemeter {
        Drapemeter::new(self.specimen, self.disc)
    }
}

impl Changes {
    fn load(&self, name: &str) -> Result<Material, Refusal> {
        use_threads(self.threads)?;
        let mut overrides = Overrides::default();
        overrides.set.clone_from(&self.set);
        let scene = Scene::of_material(name, &overrides)?;
        let mut material = scene.material();
        if self.weave.is_some() || self.threads_per_cm.is_some() {
            material = material.rewoven(self.weave.as_deref(), self.threads_per_cm)?;
        }
        warn(&Scene::builder().rectangle([1.0; 2], [2; 2]).material(material.clone()).build()?.warnings());
        Ok(material)
    }
}

fn parse_pair(text: &str) -> Result<Pair, String> {
    Ok(match text.split_once(',') {
        Some((warp, weft)) => [parse_number(warp)?, parse_number(weft)?].into(),
        None => parse_number(text)?.into(),
    })
}

impl Results {
    fn claim(&self, extensions: &[&str]) -> Result<(), Refusal> {
        let Some(out) = &self.out else { return Ok(()) };
        check_extension(out, extensions)?;
        claim_file(out)
    }

    /// Prints a test's result, and saves it if that was asked for.
    fn deliver<T: Display + Serialize>(
        &self,
        result: T,
        save: impl FnOnce(&T, &Path) -> yarnfit::Result<()>,
    ) -> Outcome {
        let printed = if self.json { print_json(&result) } else { print(&result.to_string()) };
        if let Some(out) = &self.out {
            save(&result, out)?;
            wrote(out, "");
        }
        printed
    }
}

impl Subject {
    fn load(&self, extensions: &[&str]) -> Result<Material, Refusal> {
        self.results.claim(extensions)?;
        self.changes.load(&self.material)
    }
}

pub fn run(testing: Testing) -> Outcome {
    match testing.test {
        Some(Test::Drape { subject, tester, cell }) => {
            let material = &subject.load(&["png"])?;
            let drape = match cell {
                Some(cell) => Drape::on_cells(material, tester.sizes(), cell)?,
                None => Drape::measure(material, tester.sizes())?,
            };
            subject.results.deliver(drape, |drape, out| drape.save_png(out))
        }
        Some(Test::Cantilever { subject, angle }) => {
            let test = Cantilever::measure(&subject.load(&["png"])?, angle)?;
            subject.results.deliver(test, |test, out| test.save_png(out))
        }
        Some(Test::Strip { subject, angle, width, gauge, to }) => {
            let pull = Strip::new(angle, width, gauge).pull(&subject.load(&["csv", "png"])?, &to)?;
            subject.results.deliver(pull, |pull, out| {
                if check_extension(out, &["png"]).is_ok() { pull.save_png(out) } else { pull.save_csv(out) }
            })
        }
        Some(Test::Photo { picture, tester, pixel, results }) => {
            results.claim(&["png"])?;
            let photo = DrapePhoto::load(&picture, tester.sizes(), pixel)?;
            warn(&photo.warnings);
            results.deliver(photo, |photo, out| photo.save_png(out))
        }
        None => {
            let Testing { material, changes, out, json, .. } = testing;
            let name = material.unwrap_or_default();
            out.iter().try_for_each(|out| claim_folder(out, yarnfit::host::LAB_FILES))?;
            let lab = Lab::measure(&changes.load(&name)?)?;
            Results { out, json }.deliver(lab, |lab, out| lab.save(&name, out))
        }
    }
}
