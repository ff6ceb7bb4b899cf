//! `train`, `guess`, `preview` and `play`.

use super::inputs::{SceneSource, load_recordings, load_scene, use_threads};
use super::interrupt::{INTERRUPTED, stop_flag};
use super::messages::{end_progress, say, warn};
use super::outputs::{Format, Outcome, Refusal, SUCCESS, claim_folder, print, wrote};
use clap::Args;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use yarnfit::{Error, GuessOptions, Lesson, Overrides, Player, PreviewOptions, Recording, Scene, TrainOptions};

#[derive(Debug, Args)]
pub struct Training {
    /// The folder for the weights, the loss curves and the checkpoints, from which a second run resumes
    #[arg(long, value_name = "DIR", default_value = "yarnfit-weights")]
    out: PathBuf,
    /// Train only these: hybrid, guess, preview
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<Lesson>,
    /// Fine-tune the hybrid solver for this fabric
    #[arg(long, value_name = "FILE|PRESET")]
    material: Option<String>,
    /// Let the built-in hybrid network learn from a take; may be repeated
    #[arg(long, value_names = ["SCENE", "RECORDING"], num_args = 2)]
    recording: Vec<PathBuf>,
    /// Another seed gives other data and other weights
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Scales the data and the number of updates
    #[arg(long, value_name = "FACTOR", default_value = "1")]
    effort: f64,
    /// Switch parts the other way, to measure what they buy
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    vary: Vec<String>,
    /// Train the picture encoder too, which needs ResNet-18
    #[arg(long)]
    pictures: bool,
    /// A folder with ResNet-18's model.safetensors [default: fetch timm/resnet18.a1_in1k]
    #[arg(long, value_name = "DIR", requires = "pictures")]
    resnet: Option<PathBuf>,
    /// How many threads to use [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

pub fn train(training: Training) -> Outcome {
    use_threads(training.threads)?;
    claim_folder(&training.out, &[])?;
    let mut options = TrainOptions {
        lessons: training.only,
        seed: training.seed,
        effort: training.effort,
        vary: training.vary,
        pictures: training.pictures,
        resnet: training.resnet,
        material: training.material.map(|name| Scene::of_material(&name, &Overrides::default())).transpose()?,
        ..TrainOptions::default()
    };
    let take = |[scene, recording]: &[PathBuf; 2]| Ok((Scene::load(scene)?, Recording::load(recording)?));
    options.recordings = training.recording.as_chunks().0.iter().map(take).collect::<yarnfit::Result<_>>()?;
    let started = Instant::now();
    options.stop = Some(stop_flag());
    options.progress = Some(Arc::new(move |activity, done, all| {
        if done == all {
            say(format!("{activity}: {done} of {all}, after {:.0?}", started.elapsed()));
        }
    }));
    let outcome = yarnfit::train(&training.out, &options);
    if matches!(outcome, Err(Error::Interrupted)) {
        say("interrupted; the same command goes on from here");
        return Ok(INTERRUPTED);
    }
    outcome?;
    wrote(&training.out, "");
    Ok(SUCCESS)
}

pub fn play(source: &SceneSource, port: u16) -> Outcome {
    let player = Player::new(&load_scene(source)?, port)?;
    end_progress();
    say("Open this in a browser; Ctrl-C ends it.");
    print(&player.url())?;
    player.serve();
    Ok(SUCCESS)
}

#[derive(Debug, Args)]
pub struct Guessing {
    /// A picture of the fabric as the built-in scene `swatch` shows it; may be repeated
    #[arg(long, value_name = "PNG")]
    picture: Vec<PathBuf>,
    /// A folder with ResNet-18's model.safetensors [default: fetch timm/resnet18.a1_in1k]
    #[arg(long, value_name = "DIR", requires = "picture")]
    resnet: Option<PathBuf>,
    /// A guess.safetensors from `yarnfit train` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
}

impl Guessing {
    pub fn is_asked_for(&self) -> bool {
        !self.picture.is_empty() || self.weights.is_some()
    }

    pub fn options(self) -> GuessOptions {
        GuessOptions { pictures: self.picture, resnet: self.resnet, weights: self.weights }
    }
}

pub fn guess(source: &SceneSource, recordings: &[PathBuf], guessing: Guessing) -> Outcome {
    let guess = yarnfit::guess(&load_scene(source)?, &load_recordings(recordings)?, &guessing.options())?;
    warn(&guess.warnings);
    if guess.values.is_none() {
        return Err(Refusal::Usage("there is no guess, since no take suits the network; fit without one".to_owned()));
    }
    print(guess.to_string().trim_end())
}

pub fn preview(source: &SceneSource, weights: Option<PathBuf>, seed: u64, out: &Path) -> Outcome {
    let (format, scene, mut options) = (Format::of(out)?, load_scene(source)?, PreviewOptions::default());
    format.claim(out, &scene)?;
    options.weights = weights;
    options.seed = seed;
    let trajectory = yarnfit::preview(&scene, &options)?;
    warn(trajectory.warnings());
    format.save(&trajectory, out)?;
    wrote(out, &format!(" (generated frames: {})", trajectory.frames().len()));
    Ok(SUCCESS)
}
