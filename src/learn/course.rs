//! What all training shares: seeds, Adam, checkpoints, progress and loss curves.

use super::options::TrainOptions;
use crate::error::{Error, Result};
use crate::files::{Weights, release_input};
use crate::simulate::Trajectory;
use crate::work::Task;
use candle_core::{Tensor, Var};
use image::RgbImage;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// What can be switched, and whether it is on by default. The first has no effect, and stays for those who name it.
const PARTS: [(&str, bool); 7] = [
    ("augmentation", true),
    ("gru", false),
    ("frame-wise", false),
    ("adversarial", false),
    ("perceptual", false),
    ("cycle", false),
    ("physical", false),
];
const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(20);
const MOMENTA: [f64; 2] = [0.9, 0.99];

/// The pictures that training needs its caller to draw. They are asked for during the run, so that
/// one which is cut short keeps the plots of the networks that it has finished.
#[derive(Clone, Copy)]
pub(crate) struct Drawing {
    /// Writes a plot of a network's loss after each update.
    pub save_curve: fn(path: &Path, network: &str, losses: &[f32]) -> Result<()>,
    /// A run's last frame, at a width and height in pixels.
    pub last_frame: fn(&Trajectory, [usize; 2]) -> RgbImage,
}

/// One run of training, over all its networks.
pub(super) struct School<'a> {
    pub folder: &'a Path,
    pub options: &'a TrainOptions,
    pub drawing: Drawing,
    /// What a checkpoint must have been made with.
    fingerprint: Vec<f32>,
}

/// One network's training.
pub(super) struct Course<'a> {
    pub name: &'a str,
    /// At an effort of 1.
    pub updates: usize,
    /// Losses that are found side by side for each update. Each gradient is cut to `longest` on its own.
    pub members: usize,
    pub longest: f64,
    pub rate: f64,
}

/// What one member has to lower, and the number that the curve shows for it.
pub(super) type Loss = (Tensor, f32);

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// A generator of its own for each purpose and number, so that nothing depends on order or threads.
pub(super) fn seeded(seed: u64, purpose: &str, number: usize) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(hash(&format!("{seed} {purpose} {number}")))
}

impl<'a> School<'a> {
    pub fn new(folder: &'a Path, options: &'a TrainOptions, drawing: Drawing) -> Result<Self> {
        if !(1e-3..=100.0).contains(&options.effort) {
            return Err(Error::input("effort", "must be from 0.001 to 100"));
        }
        let names = PARTS.map(|(name, _)| name);
        if let Some(part) = options.vary.iter().find(|part| !names.contains(&part.as_str())) {
            return Err(Error::input(
                "vary",
                format!("`{part}` is no part; {}", crate::error::suggestion(part, &names)),
            ));
        }
        let takes: Vec<_> =
            options.recordings.iter().map(|(scene, take)| (scene.to_toml(), take.samples().count())).collect();
        let material = options.material.as_ref().map(|scene| scene.material_to_toml());
        let settings = format!("{} {} {:?} {material:?} {takes:?}", options.seed, options.effort, options.vary);
        Ok(Self { folder, options, drawing, fingerprint: hash(&settings).to_le_bytes().map(f32::from).into() })
    }

    pub fn uses(&self, part: &str) -> bool {
        PARTS.contains(&(part, true)) != self.options.vary.iter().any(|other| other == part)
    }

    pub fn scaled(&self, count: usize) -> usize {
        ((count as f64 * self.options.effort).round() as usize).max(2)
    }

    pub fn random(&self, purpose: &str, number: usize) -> ChaCha8Rng {
        seeded(self.options.seed, purpose, number)
    }

    fn report(&self, activity: &str, done: usize, all: usize) -> Result<()> {
        self.options.progress.iter().for_each(|progress| progress(activity, done, all));
        if self.options.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join("checkpoints").join(format!("{name}.safetensors"))
    }

    fn restore(&self, name: &str) -> Result<Option<Weights>> {
        let Some(mut stored) = self.path(name).is_file().then(|| Weights::load(&self.path(name))).transpose()? else {
            return Ok(None);
        };
        release_input(&self.path(name));
        if stored.values("fingerprint")? != self.fingerprint {
            return Err(Error::input(
                stored.name,
                "this checkpoint is from a run with other options; repeat those, or choose another folder",
            ));
        }
        stored.tensors.remove("fingerprint");
        Ok(Some(stored))
    }

    fn store(&self, name: &str, mut weights: Weights) -> Result<()> {
        weights.set_values("fingerprint", &self.fingerprint)?;
        weights.save(&self.path(name))
    }

    /// The numbers that `simulate` gives for each of `count` examples. They are kept for a run that resumes.
    pub fn data(
        &self,
        name: &str,
        count: usize,
        simulate: impl Fn(usize) -> Result<Vec<f32>> + Sync,
    ) -> Result<Vec<Vec<f32>>> {
        let mut stored = self.restore(name)?.unwrap_or_default();
        let (done, activity) = (AtomicUsize::new(0), format!("simulating {name}"));
        let task = Task::new(&activity, count - stored.tensors.len().min(count));
        let example = |index: usize| {
            self.report(&activity, done.fetch_add(1, Ordering::Relaxed) + 1, count)?;
            stored.values(&index.to_string()).or_else(|_| task.count(simulate(index)))
        };
        let examples: Vec<Result<Vec<f32>>> = (0..count).into_par_iter().with_max_len(1).map(example).collect();
        let known = stored.tensors.len();
        for (index, values) in
            examples.iter().enumerate().filter_map(|(index, values)| Some((index, values.as_ref().ok()?)))
        {
            stored.set_values(&index.to_string(), values)?;
        }
        if stored.tensors.len() > known {
            self.store(name, stored)?;
        }
        examples.into_iter().collect()
    }

    /// Trains `start` with Adam, at a rate that rises briefly and then falls along a cosine. Has the curve plotted too.
    pub fn teach(
        &self,
        course: &Course<'_>,
        start: &Weights,
        loss: impl Fn(&Weights, &mut ChaCha8Rng) -> Result<Loss> + Sync,
    ) -> Result<Weights> {
        let mut state = self.restore(course.name)?.unwrap_or_else(|| start.clone());
        let updates = self.scaled(course.updates);
        let mut curve = state.values("curve").unwrap_or_default();
        let mut saved = Instant::now();
        let own = |state: &Weights| -> Result<BTreeMap<String, Var>> {
            start.tensors.keys().map(|key| Ok((key.clone(), Var::from_tensor(state.tensor(key)?)?))).collect()
        };
        let tracked = |variables: &BTreeMap<String, Var>| Weights {
            name: course.name.to_owned(),
            tensors: variables.iter().map(|(key, variable)| (key.clone(), variable.as_tensor().clone())).collect(),
        };
        let (resumed, task) =
            (curve.len(), Task::new(&format!("training {}", course.name), updates.saturating_sub(curve.len())));
        while curve.len() < updates {
            let update = curve.len();
            task.reach(update - resumed);
            let variables = own(&state)?;
            let member = |member: usize| -> Result<(Vec<Tensor>, f32)> {
                let (loss, shown) =
                    loss(&tracked(&variables), &mut self.random(course.name, update * course.members + member))?;
                let found = loss.backward()?;
                let slopes = variables.values().map(|variable| {
                    found.get(variable).map_or_else(|| variable.zeros_like(), |slope| Ok(slope.detach()))
                });
                let slopes = slopes.collect::<candle_core::Result<Vec<_>>>()?;
                let length = slopes
                    .iter()
                    .map(|slope| slope.sqr()?.sum_all()?.to_scalar::<f32>())
                    .sum::<candle_core::Result<f32>>()?
                    .sqrt();
                let share = (course.longest / f64::from(length)).min(1.0) / course.members as f64;
                let cut = |slope: &Tensor| if length.is_finite() { slope * share } else { slope.zeros_like() };
                Ok((slopes.iter().map(cut).collect::<candle_core::Result<_>>()?, shown))
            };
            let members: Vec<_> =
                (0..course.members).into_par_iter().with_max_len(1).map(member).collect::<Result<_>>()?;
            let progress = update as f64 / updates as f64;
            let rate = course.rate
                * (0.1 + 30.0 * progress).min(1.0)
                * (0.51 + 0.49 * (std::f64::consts::PI * progress).cos());
            for (index, key) in variables.keys().enumerate() {
                let slope =
                    members[1..].iter().try_fold(members[0].0[index].clone(), |sum, member| sum + &member.0[index])?;
                adam(&mut state, key, &slope, rate, update)?;
            }
            curve.push(members.iter().map(|member| member.1).sum::<f32>() / course.members as f32);
            let outcome = self.report(&format!("training {}", course.name), curve.len(), updates);
            if outcome.is_err() || curve.len() == updates || saved.elapsed() > BETWEEN_CHECKPOINTS {
                state.set_values("curve", &curve)?;
                self.store(course.name, state.clone())?;
                saved = Instant::now();
            }
            outcome?;
        }
        (self.drawing.save_curve)(&self.folder.join(format!("{}.png", course.name)), course.name, &curve)?;
        state.tensors.retain(|key, _| start.tensors.contains_key(key));
        Ok(state)
    }
}

/// candle-nn's Adam keeps its moments to itself, and a checkpoint needs them.
fn adam(state: &mut Weights, key: &str, slope: &Tensor, rate: f64, update: usize) -> Result<()> {
    let mut moments = Vec::new();
    for (order, (momentum, power)) in MOMENTA.into_iter().zip([slope.clone(), slope.sqr()?]).enumerate() {
        let key = format!("adam.{order}.{key}");
        let earlier = state.tensors.get(&key).map_or_else(|| slope.zeros_like(), |earlier| earlier * momentum)?;
        let moment = (earlier + power * (1.0 - momentum))?;
        moments.push((&moment / (1.0 - momentum.powi(update as i32 + 1)))?);
        state.tensors.insert(key, moment);
    }
    let change = ((&moments[0] / (moments[1].sqrt()? + 1e-8)?)? * rate)?;
    state.tensors.insert(key.to_owned(), (state.tensor(key)? - change)?);
    Ok(())
}
