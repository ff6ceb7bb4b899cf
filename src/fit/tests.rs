//! An observation that the product does not have, added from outside the fit.

use super::estimation::fit_datasets;
use super::options::FitOptions;
use super::result::Fit;
use crate::error::Result;
use crate::geometry::Point;
use crate::least_squares::Stop;
use crate::material::Material;
use crate::observe::{Dataset, Measurement, Observation, Origin, Residuals, Timing};
use crate::parameters::Parameter;
use crate::scene::{Grip, Optimiser, Scene};
use crate::simulate::simulate;
use crate::solver::{Clock, Experiment, Layout, Readout};
use approx::assert_relative_eq;
use std::sync::Arc;

const WEIGHT: f64 = 0.2;
const STRETCH: f64 = 100.0;

/// A static test: a strip of its own `length` (m) hangs by its top edge, and a ruler reads how much longer it is.
#[derive(Clone, Debug)]
struct Ruler {
    length: f64,
    /// Both in mm.
    extension: f64,
    noise: f64,
}

impl Ruler {
    /// What it reads on a fabric with this stretch stiffness (N/m).
    fn on(length: f64, stretch: f64, noise: f64) -> Self {
        Self { length, extension: 1e3 * WEIGHT * 9.81 * length * length / (2.0 * stretch), noise }
    }

    /// The derivative of the reading in the outputs.
    fn slope(outputs: &[f64]) -> Point {
        Point::from_column_slice(outputs).normalize() * 1e3
    }
}

impl Dataset for Ruler {
    fn measurements(&self, scene: &Scene) -> Result<Vec<Measurement>> {
        let strip = Scene::builder().rectangle([0.1, self.length], scene.grid()).grip(Grip::top()).settled(true);
        let scene = strip.material(scene.material()).build()?;
        Ok(vec![Measurement {
            experiment: Experiment::of(&scene.spec, 1.0),
            scene,
            observation: Arc::new(self.clone()),
        }])
    }
}

impl Observation for Ruler {
    fn name(&self) -> &str {
        "ruler"
    }

    fn timing(&self) -> Timing {
        Timing { onset: 0.0, interval: 1.0, end: 0.0 }
    }

    /// From the top right corner to the bottom right one.
    fn readout(&self, layout: &Layout, _: &Clock, _: f64) -> Readout {
        let (mut readout, field) = (Readout::new(), layout.state.coordinates);
        let (top, bottom) = (layout.nodes.isqrt() - 1, layout.nodes - 1);
        let rows =
            readout.add_rows((0..3).map(|axis| [(field.index(axis, bottom), 1.0), (field.index(axis, top), -1.0)]));
        readout.read_after(0, rows);
        readout
    }

    fn residuals(&self, outputs: &[f64]) -> Residuals {
        let reading = 1e3 * (Point::from_column_slice(outputs).norm() - self.length);
        let origins = vec![Origin { sample: 0, series: 0, frame: 0 }];
        Residuals { width: 1, values: vec![reading - self.extension], origins }
    }

    fn tangent(&self, outputs: &[f64], change: &[f64]) -> Vec<f64> {
        vec![Self::slope(outputs).dot(&Point::from_column_slice(change))]
    }

    fn adjoint(&self, outputs: &[f64], gradient: &[f64]) -> Vec<f64> {
        (Self::slope(outputs) * gradient[0]).as_slice().to_vec()
    }

    fn noise(&self) -> f64 {
        self.noise
    }

    fn squared_signal(&self, _: f64) -> Vec<f64> {
        vec![self.extension.powi(2)]
    }
}

/// A cloth that swings in the air, with a stretch stiffness three times too high.
fn guess() -> Scene {
    let cloth = Scene::builder().rectangle([0.3, 0.3], [4, 4]).axes([1.0, 0.0, 0.0], [0.0, 0.6, -0.8]);
    let material = Material::fabric(1e3 * WEIGHT, 20.0, 3.0 * STRETCH, 1e-4, 20.0);
    let scene = cloth.material(material).grip(Grip::top()).set(Parameter::NormalDrag, 0.6).frames(40, 0.01).substeps(1);
    scene.free([Parameter::Stretch]).build().unwrap()
}

fn value(fit: &Fit, parameter: Parameter) -> f64 {
    fit.estimate(parameter).unwrap().value
}

#[test]
fn a_new_static_observation_is_fitted_by_either_optimiser_and_reported() {
    let [short, long] = [0.5, 1.0].map(|length| Ruler::on(length, STRETCH, 0.1));
    for optimiser in [Optimiser::LevenbergMarquardt, Optimiser::Lbfgs] {
        let scene = guess().edited(|spec| spec.fit.optimiser = Some(optimiser)).unwrap();
        let fit = fit_datasets(&scene, &[&short, &long], &FitOptions::default()).unwrap();
        assert_eq!(fit.report.stop, Stop::Converged);
        assert_relative_eq!(value(&fit, Parameter::Stretch), STRETCH, max_relative = 1e-4);
        assert!(fit.estimate(Parameter::Stretch).unwrap().grid_shift.unwrap().abs() < 1e-4 * STRETCH);

        let folder = tempfile::tempdir().unwrap();
        fit.save(folder.path()).unwrap();
        assert!(std::fs::read_to_string(folder.path().join("report.html")).unwrap().contains("Fitted: ruler"));
    }
}

#[test]
fn observations_that_disagree_count_by_their_noise() {
    let (good, poor) = (Ruler::on(1.0, STRETCH, 0.1), Ruler::on(1.0, STRETCH / 1.01, 0.3));
    let scene = guess().edited(|spec| spec.fit.robust = Some(false)).unwrap();
    let fit = fit_datasets(&scene, &[&poor, &good], &FitOptions::default()).unwrap();
    // The weights are 9 to 1, so the mean reading is 0.1% over the good one. Equal weights would give 0.5%.
    assert_relative_eq!(value(&fit, Parameter::Stretch), STRETCH / 1.001, max_relative = 1e-3);
}

#[test]
fn a_new_observation_is_fitted_together_with_markers() {
    let truth = guess().set(Parameter::Stretch, STRETCH).unwrap().set(Parameter::NormalDrag, 1.0).unwrap();
    let take = crate::capture::Recording::from_samples("take", simulate(&truth).unwrap().samples()).unwrap();
    let scene = guess().to_builder().free([Parameter::Stretch, Parameter::NormalDrag]).build().unwrap();
    let options = FitOptions { quick: true, ..FitOptions::default() };
    let fit = fit_datasets(&scene, &[&&take, &Ruler::on(1.0, STRETCH, 0.1)], &options).unwrap();
    assert_relative_eq!(value(&fit, Parameter::Stretch), STRETCH, max_relative = 1e-3);
    assert_relative_eq!(value(&fit, Parameter::NormalDrag), 1.0, max_relative = 1e-3);
    assert_eq!(fit.report.takes.iter().map(|score| &*score.name).collect::<Vec<_>>(), ["take", "ruler"]);
}
