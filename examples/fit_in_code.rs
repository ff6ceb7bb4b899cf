//! A scene, a recording and a fit, all in code: which drag and shear make this cloth swing as it did?

use yarnfit::{FitOptions, Grip, Material, Parameter, Recording, Result, Scene, fit, simulate};

fn main() -> Result<()> {
    let truth = Scene::builder()
        .rectangle([0.4, 0.6], [5, 7])
        .axes([1.0, 0.0, 0.0], [0.0, 0.6, -0.8])
        .material(Material::preset("flannel")?.with_shear(20.0))
        .grip(Grip::nodes([[0, 0], [0, 4]]))
        .set(Parameter::NormalDrag, 0.6)
        .frames(60, 0.01)
        .substeps(2)
        .build()?;
    // Each sample is a time, a marker's name and its position. A real one would come from a camera.
    let recording = Recording::from_samples("swing", simulate(&truth)?.samples())?;

    let free = [Parameter::NormalDrag, Parameter::Shear];
    let guess = truth.to_builder().set(Parameter::NormalDrag, 0.2).set(Parameter::Shear, 50.0).free(free.clone());
    let fit = fit(&guess.build()?, &[recording], &FitOptions::default())?;
    for parameter in free {
        if let Some(estimate) = fit.estimate(parameter.clone()) {
            println!("{parameter}: from {} to {:.4} {}", estimate.start, estimate.value, parameter.unit());
        }
    }
    Ok(())
}
