//! Tosses the cloth of `toss.toml` into 20 seeded bins, against a search without gradients; and
//! compares forces that are learnt for one material with those learnt for many. Writes `toss-study.png`.

use plotters::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use std::error::Error;
use std::time::Instant;
use yarnfit::{ControlOptions, Plan, Result, Scene};

const BINS: u64 = 20;
/// The miss (m) at which both searches stop.
const TOLERANCE: f64 = 0.06;
/// Each varies by 20% either way.
const MATERIAL: [&str; 5] = [
    "material.fabric.weight",
    "material.fabric.stretch",
    "material.fabric.bend",
    "material.fabric.shear",
    "air.normal_drag",
];

struct Task {
    scene: Scene,
    bin: [f64; 2],
}

impl Task {
    /// With the bin 0.8 to 1.2 m away, in any direction.
    fn new(seed: u64) -> Result<Self> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let ((sine, cosine), distance) =
            (random.random_range(0.0..std::f64::consts::TAU).sin_cos(), random.random_range(0.8..1.2));
        let bin @ [x, y] = [distance * cosine, distance * sine];
        let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/toss.toml"))?;
        Ok(Self {
            scene: scene
                .with(&[format!("obstacle.1.bin.center=[{x},{y},0.16]"), format!("control.target=[{x},{y},0.03]")])?,
            bin,
        })
    }

    /// How far (m) the centre ends from the target, and whether all of the cloth rests in the bin.
    fn judge(&self, scene: &Scene) -> (f64, bool) {
        let Ok(run) = yarnfit::simulate(scene) else { return (f64::INFINITY, false) };
        let centre = |nodes: &[[f64; 3]]| {
            [0, 1, 2].map(|axis| nodes.iter().map(|node| node[axis]).sum::<f64>() / nodes.len() as f64)
        };
        let apart = |a: [f64; 3], b: [f64; 3]| (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2]);
        let ends: Vec<_> = run.frames().rev().take(2).map(|(_, nodes)| nodes).collect();
        let is_inside =
            ends[0].iter().all(|&[x, y, z]| (x - self.bin[0]).abs().max((y - self.bin[1]).abs()) < 0.182 && z < 0.31);
        (
            apart(centre(ends[0]), [self.bin[0], self.bin[1], 0.03]),
            is_inside && apart(centre(ends[0]), centre(ends[1])) < 1e-3,
        )
    }

    /// A (1+1) evolution strategy with the one-fifth rule. It has only one force to find, for all
    /// corners. Returns the least miss after each rollout, and whether the best one lands.
    fn search(&self, rollouts: usize, seed: u64) -> Result<(Vec<f64>, bool)> {
        let pushed = |[x, y, z]: [f64; 3]| {
            let keys = format!("keys=[[0,0,0,0], [0.02,{x},{y},{z}], [0.18,{x},{y},{z}], [0.2,0,0,0]]");
            let forces = [[0, 0], [0, 6], [6, 0], [6, 6]].map(|node| format!("{{node={node:?}, {keys}}}"));
            self.scene.with(&[format!("force=[{}]", forces.join(","))]).map(|scene| self.judge(&scene))
        };
        let (mut random, mut force, mut reach) = (ChaCha8Rng::seed_from_u64(seed), [0.0; 3], 0.1);
        let mut best = pushed(force)?;
        let mut misses = vec![best.0];
        while misses.len() < rollouts && best.0 > TOLERANCE {
            let trial =
                force.map(|value| (value + reach * random.sample::<f64, _>(StandardNormal)).clamp(-0.577, 0.577));
            let outcome = pushed(trial)?;
            reach = (reach * if outcome.0 < best.0 { 1.5 } else { 1.5f64.powf(-0.25) }).min(0.3);
            if outcome.0 < best.0 {
                (force, best) = (trial, outcome);
            }
            misses.push(best.0);
        }
        Ok((misses, best.1))
    }
}

fn learn(scene: &Scene) -> Result<Plan> {
    yarnfit::control(scene, &ControlOptions::default())
}

fn plot(learnt: &[(Plan, bool, f64)], searched: &[(Vec<f64>, bool)]) -> Result<(), Box<dyn Error>> {
    plotters::style::register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| "the font is damaged")?;
    let (mut pixels, blue, orange) = (vec![0; 3 * 900 * 540], RGBColor(0, 114, 178), RGBColor(213, 94, 0));
    {
        let area = BitMapBackend::with_buffer(&mut pixels, (900, 540)).into_drawing_area();
        area.fill(&WHITE)?;
        let most = searched.iter().map(|(misses, _)| misses.len()).max().unwrap_or(1) as f64;
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .x_label_area_size(48)
            .y_label_area_size(70)
            .build_cartesian_2d((1.0..1.1 * most).log_scale(), (5.0..1500.0).log_scale())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .x_desc("rollouts")
            .y_desc("miss (mm)")
            .label_style(("sans-serif", 16))
            .draw()?;
        for (misses, _) in searched {
            chart.draw_series(LineSeries::new(
                (1..).map(f64::from).zip(misses.iter().map(|miss| 1e3 * miss)),
                orange.mix(0.35),
            ))?;
        }
        let ends =
            searched.iter().map(|(misses, lands)| (misses.len(), misses[misses.len() - 1], *lands)).collect::<Vec<_>>();
        for (name, colour, ends) in [
            ("gradients", blue, learnt.iter().map(|(plan, lands, _)| (plan.rollouts, plan.miss, *lands)).collect()),
            ("no gradients", orange, ends),
        ] {
            let dot = |&(rollouts, miss, lands): &(usize, f64, bool)| {
                Circle::new((rollouts as f64, 1e3 * miss), 5, ShapeStyle { filled: lands, ..colour.into() })
            };
            let label = format!("{name}: {} of {BINS} land (filled)", ends.iter().filter(|end| end.2).count());
            chart.draw_series(ends.iter().map(dot))?.label(label).legend(move |at| Circle::new(at, 5, colour.filled()));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::LowerLeft)
            .label_font(("sans-serif", 16))
            .draw()?;
    }
    Ok(image::save_buffer("toss-study.png", &pixels, 900, 540, image::ColorType::Rgb8)?)
}

/// How often forces land on 40 materials that were not learnt on.
fn landings(task: &Task, plan: &Plan) -> Result<usize> {
    let lands = |seed: u64| {
        let mut random = ChaCha8Rng::seed_from_u64(1000 + seed);
        let values = MATERIAL
            .iter()
            .map(|key| Ok(format!("{key}={:?}", task.scene.value(key)? * random.random_range(0.8..1.2))));
        Ok(usize::from(task.judge(&plan.scene.with(&values.collect::<Result<Vec<_>>>()?)?).1))
    };
    (0..40).into_par_iter().map(lands).sum()
}

fn main() -> Result<(), Box<dyn Error>> {
    let tasks = (0..BINS).map(Task::new).collect::<Result<Vec<_>>>()?;
    let timed = |task: &Task| {
        let (start, plan) = (Instant::now(), learn(&task.scene)?);
        let lands = task.judge(&plan.scene).1;
        Ok((plan, lands, start.elapsed().as_secs_f64()))
    };
    let learnt = tasks.iter().map(timed).collect::<Result<Vec<_>>>()?;
    let most = |of: fn(&(Plan, bool, f64)) -> f64| learnt.iter().map(of).fold(0.0, f64::max);
    let (iterations, rollouts, seconds) =
        (most(|run| run.0.history.len() as f64 - 1.0), most(|run| run.0.rollouts as f64), most(|run| run.2));
    println!(
        "With gradients, {} of {BINS} land, in at most {iterations} iterations, {rollouts} rollouts and {seconds:.0} s.",
        learnt.iter().filter(|run| run.1).count()
    );

    let (mut for_one, mut for_many) = (0, 0);
    for (task, (plan, ..)) in tasks.iter().zip(&learnt).take(3) {
        let spans = MATERIAL
            .iter()
            .map(|key| task.scene.value(key).map(|value| format!("'{key}'=[{:?}, {:?}]", 0.8 * value, 1.2 * value)));
        let spread = format!("control.spread={{{}}}", spans.collect::<Result<Vec<_>>>()?.join(","));
        for_one += landings(task, plan)?;
        for_many += landings(task, &learn(&task.scene.with(&[spread])?)?)?;
    }
    println!(
        "Of 120 tosses of unseen materials, {for_one} land with forces for one material and {for_many} with forces for eight."
    );

    let search =
        |(seed, (task, run)): (usize, (&Task, &(Plan, bool, f64)))| task.search(10 * run.0.rollouts, seed as u64);
    let searched = tasks.par_iter().zip(&learnt).with_max_len(1).enumerate().map(search).collect::<Result<Vec<_>>>()?;
    println!(
        "Without gradients, and with up to ten times the rollouts, {} land.",
        searched.iter().filter(|run| run.1).count()
    );
    plot(&learnt, &searched)
}
