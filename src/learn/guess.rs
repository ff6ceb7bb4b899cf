//! A first guess at a material, with its spread, from takes or pictures.

use super::camera::film;
use super::conditions::{CONDITIONS, Outside, SPAN, SPANS, SPREADS, levels, ratio, ratios};
use super::course::{Course, Loss, School};
use super::encoders::{STATE, sequences};
use super::familiarity::Familiarity;
use super::layers::matrix;
use super::motion::{ALL_FRAMES, INTERVAL, MOTION, Markers};
use super::pictures::{PICTURE, ResNet};
use super::recipe::{NEEDS_GRID, Recipe, Stuff, between};
use crate::capture::{Recording, Take};
use crate::error::{Error, Result};
use crate::files::{Weights, decode_png, read_bytes};
use crate::numbers::number;
use crate::parameters::{Parameter, Property, Variable};
use crate::realtime::Physics;
use crate::scene::Scene;
use crate::simulate::simulate;
use crate::solver::Drive;
use candle_core::Tensor;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use std::path::PathBuf;

const BUILT_IN: &[u8] = include_bytes!("weights/guess.safetensors");
const TAKES: usize = 30_000;
/// The first of those also have a picture of their swatch.
const PICTURES: usize = 400;
/// A picture's features are cut down to this many before its encoder.
const NARROWED: usize = 16;
const BATCH: usize = 64;
/// Its place among the four values.
const DRAG: usize = 3;
/// The network has seen one solver's takes only. Others are taken to add this to the spread of a value's logarithm.
const OTHER_MODELS: f64 = 0.25;
/// The frames in which a recipe's grips come together.
const GATHERING_FRAMES: usize = 30;
/// The heights (m) of cloth that the encoders know, with some slack.
const HEIGHTS: std::ops::Range<f64> = 0.1..3.0;
/// No woven cloth hangs out to more than this times its length. The averages cannot tell that from a rough camera's noise.
const MOST_EXTENSION: f64 = 1.25;
/// A name and a unit for each of the four values.
const VALUES: [(&str, &str); 4] = [("stretch", "N/m"), ("bending", "N·m"), ("shear", "N/m"), ("normal drag", "kg/m³")];

/// What [`guess`] may use besides takes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GuessOptions {
    /// PNG files of the fabric, as the built-in scene `swatch` shows it.
    pub pictures: Vec<PathBuf>,
    /// A folder with the `model.safetensors` of `timm/resnet18.a1_in1k`. Without it, that file is fetched
    /// into the user's cache, and only if there are pictures.
    pub resnet: Option<PathBuf>,
    /// In place of the built-in ones.
    pub weights: Option<PathBuf>,
}

/// The result of [`guess`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guess {
    /// The scene with the guess in those of its `fit.free` values that are among the four.
    pub scene: Scene,
    /// Stretch (N/m), bending (N·m), shear (N/m) and normal drag (kg/m³), for the scene's weight. `None`
    /// if nothing that was given suits the network.
    pub values: Option<[f64; 4]>,
    /// For each, the factor that is one standard deviation.
    pub spreads: [f64; 4],
    /// What could not be used, and why.
    pub warnings: Vec<String>,
}

impl std::fmt::Display for Guess {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(values) = self.values else { return writeln!(formatter, "no guess") };
        let mut rows = VALUES.iter().zip(values).zip(self.spreads);
        rows.try_for_each(|(((name, unit), value), spread)| {
            writeln!(formatter, "guessed {name}: {} {unit}, within a factor of {spread:.2}", number(value, 2))
        })
    }
}

/// Each is batch × time × width.
#[derive(Default)]
struct Evidence {
    motion: Option<(Tensor, Tensor)>,
    pictures: Option<Tensor>,
}

/// The four levels, and the logarithms of their deviations.
fn estimate(weights: &Weights, evidence: &Evidence) -> Result<[Tensor; 2]> {
    let mut encoded = Vec::new();
    if let Some((motion, conditions)) = &evidence.motion {
        encoded.extend([
            ("motion", weights.encode("motion", motion)?),
            ("conditions", weights.encode("conditions", conditions)?),
        ]);
    }
    if let Some(pictures) = &evidence.pictures {
        let standard = pictures
            .broadcast_sub(weights.tensor("pictures.mean")?)?
            .broadcast_mul(weights.tensor("pictures.scale")?)?;
        encoded.push(("pictures", weights.encode("pictures", &weights.apply("pictures.narrow", &standard)?)?));
    }
    let outputs = weights.apply("head", &weights.fuse(&encoded)?)?;
    Ok([outputs.narrow(1, 0, 4)?, outputs.narrow(1, 4, 4)?.clamp(-3.5, 1.0)?])
}

/// Guesses the material of a scene from its takes, from pictures, or both. It takes milliseconds.
///
/// # Errors
/// If neither is given, a file cannot be read, or a recording does not suit the scene.
pub fn guess(scene: &Scene, recordings: &[Recording], options: &GuessOptions) -> Result<Guess> {
    if recordings.is_empty() && options.pictures.is_empty() {
        return Err(Error::input("guess", "there is nothing to go by; give a recording or a picture"));
    }
    let weights = options
        .weights
        .as_deref()
        .map_or_else(|| Weights::from_bytes("the built-in weights", BUILT_IN), Weights::load)?;
    let images = options
        .pictures
        .iter()
        .map(|path| Ok(decode_png(&path.display().to_string(), &read_bytes(path)?)?.into_rgb8()));
    let images = images.collect::<Result<Vec<_>>>()?;
    let resnet = (!images.is_empty())
        .then(|| weights.tensor("pictures.mean").and_then(|_| ResNet::load(options.resnet.as_deref())))
        .transpose()?;
    let features = resnet
        .map(|resnet| images.iter().map(|image| resnet.features(image)).collect::<Result<Vec<_>>>())
        .transpose()?;
    let pictures = features.map(|features| sequences([&features.concat()[..]].into_iter(), PICTURE)).transpose()?;

    let (spec, mut all, mut warnings) = (&scene.spec, Vec::new(), Vec::new());
    let familiarity = Familiarity::load(&weights)?;
    for take in recordings.iter().map(|recording| Take::new(scene, recording)) {
        let Take { experiment, tracks } = take?;
        let is_known = !spec.has_contact() && !spec.grips.is_empty() && HEIGHTS.contains(&spec.size()[1]);
        let unknown = "the network knows only a held rectangle of 0.1 to 3 m that touches nothing";
        let grid = spec.topology().grid().filter(|_| is_known).ok_or(unknown);
        match grid.and_then(|grid| Ok((grid, Markers::of(&tracks, spec.size())?))) {
            Ok((grid, markers)) => {
                let (pose, drive) = (experiment.placement.pose, &experiment.drive);
                let outside = Outside { scene: spec, grid, pose, drive, start: tracks.onset };
                let motion = markers.sequence(&outside);
                let is_strange = familiarity.as_ref().is_some_and(|familiarity| !familiarity.knows(&motion));
                if is_strange || markers.extension() > MOST_EXTENSION {
                    let reason = "its markers move unlike those of any take that the network was trained on";
                    warnings.push(format!("{} is not used for the guess: {reason}", tracks.name));
                    continue;
                }
                let conditions = outside.sequence();
                let conditions =
                    sequences([&conditions[..motion.len() / MOTION * CONDITIONS]].into_iter(), CONDITIONS)?;
                all.push(Evidence {
                    motion: Some((sequences([&motion[..]].into_iter(), MOTION)?, conditions)),
                    pictures: pictures.clone(),
                });
            }
            Err(reason) => warnings.push(format!("{} is not used for the guess: {reason}", tracks.name)),
        }
    }
    all.extend((all.is_empty() && pictures.is_some()).then_some(Evidence { motion: None, pictures }));
    // The mean of the takes' guesses, each by its precision. Their errors go together, so the spread does not shrink.
    let (mut sums, mut precisions) = ([0.0; 4], [0.0; 4]);
    let is_air_still = spec.air.wind == [0.0; 3] && spec.air.gusts.is_empty();
    for evidence in &all {
        let [levels, deviations] = estimate(&weights, evidence)?.map(|part| part.flatten_all()?.to_vec1::<f32>());
        for (index, (level, deviation)) in levels?.into_iter().zip(deviations?).enumerate() {
            // Without wind the drag shows only in a swing's phase, which the network misreads on other models' takes.
            let deviation = if index == DRAG && is_air_still { deviation.max(0.0) } else { deviation };
            let precision = (-2.0 * f64::from(deviation)).exp() / all.len() as f64;
            sums[index] += precision * f64::from(level);
            precisions[index] += precision;
        }
    }
    let guessed = (!all.is_empty()).then(|| std::array::from_fn(|index| ratio(index, sums[index] / precisions[index])));
    Ok(Guess {
        scene: guessed.map_or_else(|| Ok(scene.clone()), |guessed| with_ratios(scene, guessed))?,
        values: guessed.map(|guessed| guessed.map(|ratio| ratio * scene.sheet().weight)),
        spreads: std::array::from_fn(|index| (SPREADS[index] / precisions[index].sqrt()).hypot(OTHER_MODELS).exp()),
        warnings,
    })
}

/// Scales each free value that is among the four, so that yarns keep their proportions.
fn with_ratios(scene: &Scene, wanted: [f64; 4]) -> Result<Scene> {
    let (variables, [stretch, bend, shear, _]) = (scene.free_variables()?, ratios(&scene.spec));
    let value = |&Variable { ref parameter, value }: &Variable| match parameter.property() {
        Property::Stretch if stretch > 0.0 => value * wanted[0] / stretch,
        Property::Bend if bend > 0.0 => value * wanted[1] / bend,
        Property::Shear if shear > 0.0 => value * wanted[2] / shear,
        _ if *parameter == Parameter::NormalDrag => wanted[3] * scene.sheet().weight,
        _ => value,
    };
    scene.with_values(&variables, &variables.iter().map(value).collect::<Vec<_>>())
}

/// A simulated take with noise: its four levels, its motion and its conditions.
fn example(stuff: Stuff, random: &mut ChaCha8Rng) -> Result<Vec<f32>> {
    // Some takes begin once the cloth has been gathered, as one does that opens with folds.
    let skipped = if random.random_bool(0.3) { GATHERING_FRAMES } else { 0 };
    let start = skipped as f64 * INTERVAL;
    let recipe = Recipe { ball: None, ..Recipe::random(random, stuff, start + SPANS as f64 * SPAN + 0.3) };
    let recipe = if random.random_bool(0.45) { recipe.swung(random, start) } else { recipe };
    let air = recipe.stuff.weight.min(0.12) * random.random::<f64>().powi(2);
    let (twist, drag) = (between(random, 1.0, 3.8) - 1.0, between(random, 0.3, 2.5));
    let scene = recipe
        .scene()?
        .set(Parameter::Twist, twist)?
        .set(Parameter::NormalDrag, drag)?
        .set(Parameter::AddedMass, air)?;
    let (mut physics, mut frames, grid) = (Physics::of(&scene)?, Vec::new(), scene.lattice(NEEDS_GRID)?);
    for _ in 0..skipped + ALL_FRAMES {
        frames.push((0..grid.nodes()).map(|node| physics.particles.at(node)).collect());
        physics.advance(INTERVAL)?;
    }
    let markers = film(&recipe, &frames[skipped..], random);
    let outside =
        Outside { scene: &scene.spec, grid, pose: scene.spec.pose(), drive: &Drive::of(&scene.spec, 0.0), start };
    Ok([levels(&scene.spec).to_vec(), markers.sequence(&outside), outside.sequence()].concat())
}

fn loss(weights: &Weights, takes: &[Vec<f32>], pictures: &[Vec<f32>], random: &mut ChaCha8Rng) -> Result<Loss> {
    let has_pictures = !pictures.is_empty() && random.random_bool(0.15);
    let chosen: Vec<usize> =
        (0..BATCH).map(|_| random.random_range(0..if has_pictures { pictures.len() } else { takes.len() })).collect();
    let spans = if random.random() { SPANS } else { random.random_range(2..SPANS) };
    let part = |first: usize, width: usize| {
        sequences(chosen.iter().map(|&index| &takes[index][first..][..spans * width]), width)
    };
    let mut evidence = Evidence::default();
    if !has_pictures || random.random() {
        evidence.motion = Some((part(4, MOTION)?, part(4 + SPANS * MOTION, CONDITIONS)?));
    }
    if has_pictures {
        // Few pictures would be learnt by heart without noise on their features.
        let times = random.random_range(1..=3);
        let mut noise = Weights::default();
        noise.draw("noise".to_owned(), &[BATCH, times, PICTURE], 1.0, random)?;
        let features = sequences(chosen.iter().map(|&index| &pictures[index][..]), PICTURE)?.repeat((1, times, 1))?;
        evidence.pictures =
            Some((features + noise.tensor("noise")?.broadcast_div(weights.tensor("pictures.scale")?)?)?);
    }
    let [levels, deviations] = estimate(weights, &evidence)?;
    let squares =
        (levels - matrix(chosen.iter().flat_map(|&index| &takes[index][..4]).copied().collect(), 4)?)?.sqr()?;
    // Gauss's likelihood, times the deviation, so that hard examples are not given up (Seitzer et al. 2022).
    let likelihood = ((&squares * (&deviations * -2.0)?.exp()?)? * 0.5)?.add(&deviations)?;
    Ok(((likelihood * deviations.detach().exp()?)?.mean_all()?, squares.mean_all()?.to_scalar()?))
}

pub(super) fn train(school: &School<'_>) -> Result<()> {
    let stuff = |index| Stuff::real(&mut school.random("materials", index));
    let resnet = school.options.pictures.then(|| ResNet::load(school.options.resnet.as_deref())).transpose()?;
    let takes = school
        .data("takes", school.scaled(TAKES), |index| example(stuff(index), &mut school.random("takes", index)))?;
    let picture = |resnet: &ResNet, index| {
        let swatch = stuff(index).applied_to(Scene::load("swatch")?.to_builder()).build()?;
        resnet.features(&(school.drawing.last_frame)(&simulate(&swatch)?, [256, 192]))
    };
    let pictures = resnet.map_or(Ok(Vec::new()), |resnet| {
        school.data("pictures", school.scaled(PICTURES), |index| picture(&resnet, index))
    })?;

    let mut start = Weights::default();
    let mut fixed = Weights::default();
    let motions: Vec<&[f32]> = takes.iter().map(|take| &take[4..][..SPANS * MOTION]).collect();
    Familiarity::of(&motions).store(&mut fixed)?;
    let random = &mut school.random("guess", usize::MAX);
    start.add_encoder("motion", MOTION, school.uses("gru"), random)?;
    start.add_encoder("conditions", CONDITIONS, school.uses("gru"), random)?;
    start.add_layers("head", &[STATE, 128, 8], 0.1, random)?;
    if !pictures.is_empty() {
        start.add_layers("pictures.narrow", &[PICTURE, NARROWED], 0.3, random)?;
        start.add_encoder("pictures", NARROWED, school.uses("gru"), random)?;
        let all = matrix(pictures.concat(), PICTURE)?;
        fixed.tensors.extend([
            ("pictures.mean".to_owned(), all.mean(0)?),
            ("pictures.scale".to_owned(), (all.var(0)? + 1e-3)?.sqrt()?.recip()?),
        ]);
    }
    let name = if pictures.is_empty() { "guess" } else { "guess-with-pictures" };
    let course = Course { name, updates: 6000, members: 2, longest: 1.0, rate: 6e-3 };
    school
        .teach(&course, &start, |weights, random| loss(&weights.with(&fixed), &takes, &pictures, random))?
        .with(&fixed)
        .save(&school.folder.join("guess.safetensors"))
}
