//! Scenes, materials and fits in code, with no TOML and no dotted key.

use crate::support::*;
use yarnfit::{
    Axis, ControlTask, FitOptions, Grip, Keyframes, Material, Obstacle, Parameter, Recording, Result, Scene,
    SceneBuilder, Solver, Span, Unit, YarnType,
};

fn square() -> SceneBuilder {
    Scene::builder().rectangle([0.3, 0.3], [4, 4]).material(Material::fabric(200.0, 20.0, 1000.0, 1e-4, 20.0))
}

#[test]
fn a_fit_in_code_finds_the_values_that_made_its_recording() -> Result<()> {
    let swing = square().axes([1.0, 0.0, 0.0], [0.0, 0.6, -0.8]).grip(Grip::nodes([[0, 0], [0, 3]]));
    let truth = swing.set(Parameter::NormalDrag, 0.6).frames(60, 0.01).substeps(1).build()?;
    let recording = Recording::from_samples("swing", yarnfit::simulate(&truth)?.samples())?;

    let free = [Parameter::NormalDrag, Parameter::Shear, Parameter::WarpBend];
    let guess = truth.to_builder().material(truth.material().with_shear(40.0)).set(Parameter::NormalDrag, 0.3);
    let guess =
        guess.set(Parameter::WarpBend, 2e-4).free(free.clone()).bounds(Parameter::Shear, [1.0, 100.0]).build()?;
    let fit = yarnfit::fit(&guess, std::slice::from_ref(&recording), &FitOptions::default())?;
    for parameter in free {
        assert_within(fit.estimate(parameter.clone()).unwrap().value, truth.get(parameter.clone())?, 1e-3);
        assert_within(fit.scene.get(parameter.clone())?, truth.get(parameter)?, 1e-3);
    }
    assert_eq!((fit.scene.get(Parameter::WeftBend)?, fit.estimate(Parameter::Weight)), (1e-4, None));

    let errors = yarnfit::sweep(&truth, &[recording], &[Span::new(Parameter::NormalDrag, [0.3, 0.6, 1.2])])?.errors;
    assert!(errors[1].unwrap() < 1e-3 * errors[0].unwrap().min(errors[2].unwrap()), "{errors:?}");
    Ok(())
}

#[test]
fn a_built_scene_is_the_one_that_its_file_gives() -> Result<()> {
    let (rise, turn) = ([[0.0; 4], [1.0, 0.0, 0.0, 0.1]], [[0.0; 4], [1.0, 0.1, 0.0, 0.0]]);
    let built = (Scene::builder().solver(Solver::Sheet).gravity([0.0, 0.0, -9.8]))
        .set(Parameter::ObstacleFriction(1), 0.2)
        .material(Material::preset("denim")?.with_weave("satin 8")?.with_stretch([900.0, 400.0]).with_damping(1e-3))
        .rectangle([0.4, 0.6], [5, 7])
        .origin([0.0, 0.0, 1.0])
        .velocity([0.0, 0.1, 0.0])
        .self_contact(true)
        .thickness(1e-3)
        .grip(Grip::top().clamped().following("tool"))
        .grip(Grip::within([0.0, 0.0, 0.4], [0.01; 3]).along(Keyframes::new(rise).repeating_from(0.5)))
        .grip(Grip::vertices([34]))
        .force([3, 2], turn)
        .obstacle(Obstacle::plane([0.0; 3], [0.0, 0.0, 1.0]).with_bounce(0.3))
        .obstacle(Obstacle::sphere([1.0; 3], 0.1).free(0.5))
        .obstacle(Obstacle::capsule([[2.0; 3], [3.0; 3]], 0.1).ends_along(rise, turn))
        .obstacle(Obstacle::bin([5.0; 3], [1.0; 3]).with_friction(0.9).along(rise))
        .wind([0.0, 2.0, 0.0])
        .gusts(turn)
        .frames(20, 0.01)
        .accuracy(0.02)
        .marker("hem", [0.2, 0.6])
        .marker_grid([3, 3], 0.01)
        .marker_mass(1e-4)
        .marker_noise([0.01, 0.02, 0.01])
        .recorded_in(Unit::Millimetre, Axis::Y)
        .free([Parameter::Wind, Parameter::EveryObstacleFriction])
        .task(ControlTask::to_target([1.0, 0.0, 0.0], 0.1).moving([2], 2.0).spreading(Parameter::Weight, [1.0, 2.0]))
        .build()?;
    let file = Scene::from_toml(
        "solver = 'sheet'
        gravity = [0, 0, -9.8]
        material = 'denim'
        cloth = { size = [0.4, 0.6], grid = [5, 7], origin = [0, 0, 1], velocity = [0, 0.1, 0], self_contact = true, thickness = 1e-3 }
        grip = [
            { edges = ['top'], clamp = true, follow = 'tool' },
            { within = { center = [0, 0, 0.4], size = [0.01, 0.01, 0.01] }, path = [[0, 0, 0, 0], [1, 0, 0, 0.1]], repeat = 0.5 },
            { vertices = [34] },
        ]
        force = [{ node = [3, 2], keys = [[0, 0, 0, 0], [1, 0.1, 0, 0]] }]
        obstacle = [
            { plane = { point = [0, 0, 0], normal = [0, 0, 1] }, bounce = 0.3 },
            { sphere = { center = [1, 1, 1], radius = 0.1 }, mass = 0.5, friction = 0.2 },
            { capsule = { ends = [[2, 2, 2], [3, 3, 3]], radius = 0.1 }, path = [[0, 0, 0, 0], [1, 0, 0, 0.1]], end_path = [[0, 0, 0, 0], [1, 0.1, 0, 0]] },
            { bin = { center = [5, 5, 5], size = [1, 1, 1] }, friction = 0.9, path = [[0, 0, 0, 0], [1, 0, 0, 0.1]] },
        ]
        air = { wind = [0, 2, 0], gusts = [[0, 0, 0, 0], [1, 0.1, 0, 0]] }
        time = { frame = 0.01, frames = 20, accuracy = 0.02 }
        recording = { markers.hem = [0.2, 0.6], grid = [3, 3], inset = 0.01, marker_mass = 1e-4, noise = [0.01, 0.02, 0.01], unit = 'mm', up = 'y' }
        fit.free = ['air.wind', 'obstacle.friction']
        control = { grips = [2], max_speed = 2, until = 0.1, target = [1, 0, 0], spread.'material.fabric.weight' = [1, 2] }",
    )?;
    let file =
        file.with(&["material.weave='satin 8'", "material.fabric.stretch=[900, 400]", "material.damping=1e-3"])?;
    assert_eq!(built.to_toml(), file.to_toml());
    assert_eq!(Scene::from_toml(&built.to_toml())?.to_toml(), built.to_toml());
    Ok(())
}

#[test]
fn a_material_of_yarns_is_the_one_that_its_file_gives() -> Result<()> {
    let stored = Material::load(fixture("versions/1/material.toml"))?;
    assert_eq!(stored, Scene::load(fixture("versions/1/scene.toml"))?.material());

    let [a, b] = [YarnType::new("a", 5e-5, 1e7, 0.2), YarnType::new("b", 4e-5, 8e6, 0.3)];
    let material = Material::of_yarns(&[a, b.clone()], &[b], [5e-4, 4e-4], 1e-4, 5e4)?;
    let scene = Scene::builder().yarns([5, 5]).material(material.clone()).build()?;
    assert_eq!(scene.get(Parameter::YarnBend("b".into()))?, 0.3);
    assert_eq!([material.sheet().stretch, material.sheet().bend], [stored.sheet().stretch, stored.sheet().bend]);

    // To set one of its sheet values keeps the others.
    let (before, after) = (material.sheet(), material.with_bend(2e-5).sheet());
    assert_within(after.bend[1], 2e-5, 1e-12);
    for (value, kept) in
        [(after.weight, before.weight), (after.shear, before.shear), (after.stretch[1], before.stretch[1])]
    {
        assert_within(value, kept, 1e-12);
    }
    Ok(())
}

#[test]
fn a_garment_is_built_from_its_mesh() -> Result<()> {
    let vertices = vec![[0.0, 0.0, 0.0], [0.3, 0.0, 0.0], [0.3, 0.0, -0.3], [0.0, 0.0, -0.3]];
    let garment = square().mesh(vertices.clone(), vec![[0, 1, 2], [0, 2, 3]], Vec::new());
    let lowest = last_frame(&garment.grip(Grip::top()).settled(true).frames(1, 0.01).build()?)[2][2];
    assert!((-0.301..-0.3).contains(&lowest), "{lowest}");
    assert_mentions(
        square().mesh(vertices, vec![[0, 1, 9]], Vec::new()).build().unwrap_err(),
        &["cloth.mesh", "vertices"],
    );
    Ok(())
}

#[test]
fn keys_and_handles_name_the_same_numbers() -> Result<()> {
    let scene = square().obstacle(Obstacle::cuboid([1.0; 3], [0.1; 3])).build()?;
    for (parameter, key) in scene.parameters().into_iter().zip(scene.parameter_keys()) {
        assert_eq!((key.parse::<Parameter>()?, parameter.to_string()), (parameter.clone(), key.clone()));
        let value = 1.5 * scene.get(parameter.clone())? + 0.01;
        assert_eq!(scene.set(parameter, value)?.to_toml(), scene.with(&[format!("{key}={value:?}")])?.to_toml());
    }
    assert_eq!(Parameter::Bend.unit(), "N·m");
    Ok(())
}

#[test]
fn what_cannot_be_built_is_named() {
    let refusal = |builder: SceneBuilder| builder.build().unwrap_err();
    assert_mentions(refusal(Scene::builder()), &["cloth", "rectangle"]);
    assert_mentions(refusal(Scene::builder().yarns([5, 5])), &["material", "missing"]);
    assert_mentions(refusal(square().grip(Grip::nodes([[4, 0]]))), &["grip[0].nodes", "[3, 3]"]);
    assert_mentions(refusal(square().set(Parameter::Weight, -1.0)), &["material.fabric.weight", "greater than 0"]);
    assert_mentions(refusal(square().free([Parameter::ObstacleFriction(0)])), &["obstacle.0.friction"]);
    assert_mentions(refusal(square().free([Parameter::Wind, Parameter::WindX])), &["air.wind.x", "twice"]);
    assert_mentions(refusal(square().obstacle(Obstacle::bin([0.0; 3], [1.0; 3]).free(1.0))), &["sphere or a box"]);
    assert_mentions(square().build().unwrap().get(Parameter::Wind).unwrap_err(), &["3 components"]);
    assert_mentions(Material::preset("coton").unwrap_err(), &["cotton"]);
    assert_mentions("air.normal_drg".parse::<Parameter>().unwrap_err(), &["air.normal_drag"]);
    let twins = [YarnType::new("a", 1.0, 1.0, 1.0), YarnType::new("a", 2.0, 1.0, 1.0)];
    assert_mentions(Material::of_yarns(&twins, &twins, 1e-3, 1e-4, 1.0).unwrap_err(), &["`a`"]);
}

#[test]
fn an_unknown_free_key_stops_a_fit_and_not_a_simulation() {
    let scene = pendulum().with(&["fit.free=['air.normal_drg']"]).unwrap();
    let take = recording(simulated(&scene));
    assert_mentions(scene.to_toml(), &["air.normal_drg"]);
    assert_mentions(
        yarnfit::fit(&scene, &[take], &FitOptions::default()).unwrap_err(),
        &["fit.free", "air.normal_drag"],
    );
}

#[test]
fn numbers_are_set_before_the_scene_is_checked_and_freeing_changes_none() -> Result<()> {
    let finer = square().free([Parameter::Radius, Parameter::WarpBend]).set(Parameter::ThreadsPerCm, 100.0).build()?;
    assert_eq!(finer.material(), square().build()?.material().with_threads_per_cm(100.0));
    assert_within(finer.get(Parameter::Radius)?, 0.25e-4, 1e-12);

    let yarns = square().free([Parameter::ShearModulus]).set(Parameter::Bend, 3e-5).build()?;
    assert_within(yarns.sheet().bend[0], 3e-5, 1e-12);
    assert_eq!(square().build()?.get(Parameter::ShearModulus)?, yarns.get(Parameter::ShearModulus)?);

    let too_thick = Material::of_yarns(
        &[YarnType::new("a", 1e-4, 1e7, 0.1)],
        &[YarnType::new("a", 1e-4, 1e7, 0.1)],
        1e-3,
        1.0,
        1e3,
    )?;
    square().material(too_thick).set(Parameter::Radius, 1e-4).build()?;
    assert_mentions(square().set(Parameter::ObstacleFriction(0), 0.1).build().unwrap_err(), &["obstacle.0.friction"]);
    Ok(())
}
