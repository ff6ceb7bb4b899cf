//! From a scene's types to a file's keys.

use super::schema::{
    CantileverTable, ClothTable, ControlTable, DrapeTable, Followed, GripTable, MeasurementTable, ObstacleTable,
    SceneFile, StripTable,
};
use crate::scene::spec::{
    Cloth, ControlTask, Drapemeter, Figure, Goal, Grip, Keyframes, Mobility, Motion, Obstacle, Pattern, Scale,
    Selection, Shape, Spec, Strip, Test, Topology,
};

impl From<Spec> for SceneFile {
    fn from(spec: Spec) -> Self {
        Self {
            solver: spec.solver,
            gravity: Some(spec.gravity),
            material: spec.material.into(),
            cloth: cloth(spec.cloth),
            grip: spec.grips.into_iter().map(grip).collect(),
            force: spec.forces,
            obstacle: spec.obstacles.into_iter().map(obstacle).collect(),
            air: spec.air,
            time: spec.time,
            recording: spec.recording,
            measurement: spec.measured.into_iter().map(measurement).collect(),
            fit: spec.fit,
            control: spec.control.map(task),
            hybrid: spec.hybrid,
        }
    }
}

fn cloth(cloth: Cloth) -> ClothTable {
    let Cloth { topology, origin, across, down, velocity, start, saved, self_contact, thickness } = cloth;
    let state = saved.map(std::sync::Arc::unwrap_or_clone);
    let counts = Some(topology.address_range());
    let table =
        ClothTable { origin, across, down, velocity, start, state, self_contact, thickness, ..ClothTable::default() };
    match topology {
        Topology::Lattice(_, Scale::Yarns) => ClothTable { yarns: counts, ..table },
        Topology::Lattice(_, Scale::Bundles(size)) => ClothTable { size: Some(size), grid: counts, ..table },
        Topology::Cut(cut) => {
            let Pattern { figure, cell, grain } = cut.pattern.clone();
            let table = ClothTable { cell: Some(cell), grain: Some(grain), ..table };
            match figure {
                Figure::Circle(diameter) => ClothTable { circle: Some(diameter), ..table },
                Figure::Rectangle(size) => ClothTable { size: Some(size), ..table },
                Figure::Polygon(corners) => ClothTable { polygon: Some(corners), ..table },
            }
        }
        Topology::Mesh(garment) => ClothTable { mesh: Some((*garment).clone()), ..table },
    }
}

/// The path, which may have no keys, and the marker to follow.
fn motion(motion: Motion) -> (Keyframes, Option<String>) {
    match motion {
        Motion::Fixed => (Keyframes::default(), None),
        Motion::Path(path) => (path, None),
        Motion::Follow(marker) => (Keyframes::default(), Some(marker)),
    }
}

fn grip(grip: Grip) -> GripTable {
    let Selection { nodes, edges, vertices, within, around, jaw } = grip.held;
    let (Keyframes { keys, repeat }, follow) = motion(grip.motion);
    GripTable {
        nodes,
        edges,
        vertices,
        within,
        around,
        jaw,
        from: grip.from,
        until: grip.until,
        turn: grip.turn,
        tilt: grip.tilt,
        clamp: grip.clamp,
        sensor: grip.is_sensor,
        follow: follow.map(|first| match grip.pose {
            Some([second, third]) => Followed::Pose([first, second, third]),
            None => Followed::Marker(first),
        }),
        path: keys,
        repeat,
    }
}

fn obstacle(obstacle: Obstacle) -> ObstacleTable {
    let mut table = ObstacleTable {
        friction: Some(obstacle.friction),
        bounce: obstacle.bounce,
        turn: obstacle.turn,
        ..Default::default()
    };
    match obstacle.shape {
        Shape::Plane(plane) => table.plane = Some(plane),
        Shape::Sphere(sphere) => table.sphere = Some(sphere),
        Shape::Capsule(capsule) => table.capsule = Some(capsule),
        Shape::Cuboid(cuboid) => table.cuboid = Some(cuboid),
        Shape::Bin(bin) => table.bin = Some(bin),
        Shape::Mesh(mesh) => table.mesh = Some(mesh),
    }
    match obstacle.mobility {
        Mobility::Driven(whole) => {
            let (Keyframes { keys, repeat }, follow) = motion(whole);
            ObstacleTable { path: keys, repeat, follow, ..table }
        }
        Mobility::Ends(ends) => {
            let [first, second] = ends.map(|end| motion(end).0);
            let repeat = first.repeat.or(second.repeat);
            ObstacleTable { path: first.keys, end_path: Some(second.keys), repeat, ..table }
        }
        Mobility::Free { mass } => ObstacleTable { mass: Some(mass), ..table },
    }
}

fn measurement(test: Test) -> MeasurementTable {
    let on =
        |Drapemeter { specimen, disc }| DrapeTable { specimen: Some(specimen), disc: Some(disc), ..Default::default() };
    let none = MeasurementTable::default();
    match test {
        Test::Drape { tester, coefficient } => {
            MeasurementTable { drape: Some(DrapeTable { coefficient: Some(coefficient), ..on(tester) }), ..none }
        }
        Test::Photos { tester, paths, pixel } => {
            MeasurementTable { drape: Some(DrapeTable { photos: Some(paths), pixel, ..on(tester) }), ..none }
        }
        Test::Cantilever { angle, bending_length } => {
            MeasurementTable { cantilever: Some(CantileverTable { angle, bending_length }), ..none }
        }
        Test::Strip { strip: Strip { angle, width, gauge }, samples } => MeasurementTable {
            strip: Some(StripTable { angle, width, gauge, curve: samples.to_vec(), units: None }),
            ..none
        },
        Test::U3m(path) => MeasurementTable { u3m: Some(path), ..none },
    }
}

fn task(task: ControlTask) -> ControlTable {
    let (nodes, grips) = (task.nodes().to_vec(), task.grips().to_vec());
    let (target, shape) = match task.goal {
        Goal::Centre(target) => (Some(target), None),
        Goal::Shape(shape) => (None, Some(shape)),
    };
    ControlTable {
        nodes,
        grips,
        until: task.until,
        max_force: task.pushed.map(|pushed| pushed.limit),
        max_speed: task.moved.map(|moved| moved.limit),
        target,
        shape,
        max_spin: task.max_spin,
        release: task.release,
        max_strain: task.max_strain,
        effort: task.effort,
        tolerance: task.tolerance,
        max_iterations: task.max_iterations,
        spread: task.spread,
        samples: task.samples,
    }
}
