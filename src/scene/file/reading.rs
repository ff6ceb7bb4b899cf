//! From a file's keys to a scene's types. Keys that contradict each other are refused here.

use super::curve::unit_sizes;
use super::schema::{
    CantileverTable, ClothTable, ControlTable, Followed, GripTable, MeasurementTable, ObstacleTable, SceneFile,
    StripTable,
};
use crate::error::Fault;
use crate::scene::spec::{
    Actuators, Cloth, ControlTask, Drapemeter, EARTH, Figure, Goal, Grip, Keyframes, Mobility, Motion, Obstacle,
    Pattern, Selection, Shape, Spec, Strip, Test, Topology, USUAL_FRICTION,
};
use std::sync::Arc;

impl TryFrom<SceneFile> for Spec {
    type Error = Fault;

    fn try_from(mut file: SceneFile) -> Result<Self, Fault> {
        if !file.measurement.is_empty() {
            file.material.assume_the_rest()?;
        }
        Ok(Self {
            solver: file.solver,
            gravity: file.gravity.unwrap_or(EARTH),
            material: file.material.try_into()?,
            cloth: cloth(file.cloth)?,
            grips: file.grip.into_iter().enumerate().map(grip).collect::<Result<_, _>>()?,
            forces: file.force,
            obstacles: file.obstacle.into_iter().enumerate().map(obstacle).collect::<Result<_, _>>()?,
            air: file.air,
            time: file.time,
            recording: file.recording,
            measured: file.measurement.into_iter().enumerate().map(measurement).collect::<Result<_, _>>()?,
            fit: file.fit,
            control: file.control.map(task).transpose()?,
            hybrid: file.hybrid,
        })
    }
}

fn topology(table: ClothTable) -> Result<Topology, Fault> {
    let ClothTable { yarns, size, grid, circle, polygon, cell, grain, mesh, .. } = table;
    let problem =
        "belongs to a cut piece; add `cloth.cell`, the distance between simulated yarns in m, in place of a grid";
    for (key, is_given) in [("circle", circle.is_some()), ("polygon", polygon.is_some()), ("grain", grain.is_some())] {
        Fault::unless(cell.is_some() || !is_given, &format!("cloth.{key}"), problem)?;
    }
    let figures = [size.map(Figure::Rectangle), circle.map(Figure::Circle), polygon.map(Figure::Polygon)];
    let figures: Vec<Figure> = figures.into_iter().flatten().collect();
    match (yarns, &figures[..], grid, cell, mesh) {
        (Some(yarns), [], None, None, None) => Ok(Topology::yarns(yarns)),
        (None, &[Figure::Rectangle(size)], Some(grid), None, None) => Ok(Topology::bundles(size, grid)),
        (None, [figure], None, Some(cell), None) => {
            Topology::cut_to(Pattern { figure: figure.clone(), cell, grain: grain.unwrap_or_default() })
        }
        (None, [], None, None, Some(garment)) => Ok(Topology::Mesh(Arc::new(garment))),
        _ => Err(Fault::new(
            "cloth",
            "give either `yarns`, or both `size` and `grid`, or `mesh`, or `cell` with one of `size`, `circle` and `polygon`",
        )),
    }
}

fn cloth(mut table: ClothTable) -> Result<Cloth, Fault> {
    // A `start` that is set on a scene with a state takes its place.
    let saved = table.state.take().filter(|_| table.start.is_none()).map(Arc::new);
    let ClothTable { origin, across, down, velocity, start, self_contact, thickness, .. } = table;
    Ok(Cloth { topology: topology(table)?, origin, across, down, velocity, start, saved, self_contact, thickness })
}

fn grip((index, table): (usize, GripTable)) -> Result<Grip, Fault> {
    let GripTable {
        nodes,
        edges,
        vertices,
        within,
        around,
        jaw,
        from,
        until,
        clamp,
        sensor,
        follow,
        path,
        turn,
        tilt,
        repeat,
    } = table;
    let (follow, pose) = match follow {
        Some(Followed::Pose([first, second, third])) => (Some(first), Some([second, third])),
        Some(Followed::Marker(marker)) => (Some(marker), None),
        None => (None, None),
    };
    let motion = match (Motion::along(Keyframes { keys: path, repeat }), follow) {
        (motion, None) => motion,
        (motion, Some(marker)) if motion.is_fixed() => Motion::Follow(marker),
        _ => return Err(Fault::new(format!("grip[{index}]"), "can have only one of path and follow")),
    };
    Ok(Grip {
        held: Selection { nodes, edges, vertices, within, around, jaw },
        clamp,
        is_sensor: sensor,
        motion,
        turn,
        tilt,
        pose,
        from,
        until,
    })
}

fn obstacle((index, table): (usize, ObstacleTable)) -> Result<Obstacle, Fault> {
    let fault = |problem: &str| Fault::new(format!("obstacle[{index}]"), problem);
    let shapes = [
        table.plane.map(Shape::Plane),
        table.sphere.map(Shape::Sphere),
        table.capsule.map(Shape::Capsule),
        table.cuboid.map(Shape::Cuboid),
        table.bin.map(Shape::Bin),
        table.mesh.map(Shape::Mesh),
    ];
    let mut given = shapes.into_iter().flatten();
    let (Some(shape), None) = (given.next(), given.next()) else {
        return Err(fault("needs exactly one of plane, sphere, capsule, box, bin and mesh"));
    };
    let along = |keys| Motion::along(Keyframes { keys, repeat: table.repeat });
    let mobility = match (along(table.path), table.end_path.map(along), table.follow, table.mass) {
        (motion, None, None, None) => Mobility::Driven(motion),
        (first, Some(second), None, None) => Mobility::Ends([first, second]),
        (motion, None, Some(marker), None) if motion.is_fixed() => Mobility::Driven(Motion::Follow(marker)),
        (motion, None, None, Some(mass)) if motion.is_fixed() => Mobility::Free { mass },
        _ => return Err(fault("can have only one of path, follow and mass")),
    };
    Ok(Obstacle {
        shape,
        friction: table.friction.unwrap_or(USUAL_FRICTION),
        bounce: table.bounce,
        mobility,
        turn: table.turn,
        simplified: None,
    })
}

fn measurement((index, table): (usize, MeasurementTable)) -> Result<Test, Fault> {
    let drape = match (table.drape, table.cantilever, table.strip, table.u3m) {
        (Some(drape), None, None, None) => drape,
        (None, Some(CantileverTable { angle, bending_length }), None, None) => {
            return Ok(Test::Cantilever { angle, bending_length });
        }
        (None, None, Some(StripTable { angle, width, gauge, curve, units }), None) => {
            let [metres, newtons] = (units.as_ref().map_or(Ok([1.0; 2]), unit_sizes))
                .map_err(|problem| Fault::new(format!("measurement[{index}].strip.units"), problem))?;
            let samples = curve.into_iter().map(|[moved, force]| [moved * metres, force * newtons]).collect();
            return Ok(Test::Strip { strip: Strip::new(angle, width, gauge), samples });
        }
        (None, None, None, Some(path)) => return Ok(Test::U3m(path)),
        _ => {
            let problem = "needs exactly one of `drape`, `cantilever`, `strip` and `u3m`; begin each with its own [[measurement]]";
            return Err(Fault::new(format!("measurement[{index}]"), problem));
        }
    };
    let usual = Drapemeter::default();
    let tester = Drapemeter::new(drape.specimen.unwrap_or(usual.specimen), drape.disc.unwrap_or(usual.disc));
    match (drape.coefficient, drape.photos, drape.pixel) {
        (Some(coefficient), None, None) => Ok(Test::Drape { tester, coefficient }),
        (None, Some(paths), pixel) => Ok(Test::Photos { tester, paths, pixel }),
        _ => Err(Fault::new(
            format!("measurement[{index}].drape"),
            "needs either `coefficient`, or `photos` and perhaps `pixel`",
        )),
    }
}

fn actuators<T>(members: Vec<T>, limit: Option<f64>, key: &str, unit: &str) -> Result<Option<Actuators<T>>, Fault> {
    Fault::unless(members.is_empty() || limit.is_some(), key, format!("is missing; add it, in {unit}"))?;
    Ok(limit.map(|limit| Actuators { members, limit }))
}

fn task(table: ControlTable) -> Result<ControlTask, Fault> {
    Ok(ControlTask {
        pushed: actuators(table.nodes, table.max_force, "control.max_force", "N")?,
        moved: actuators(table.grips, table.max_speed, "control.max_speed", "m/s")?,
        goal: match (table.target, table.shape) {
            (Some(target), None) => Goal::Centre(target),
            (None, Some(shape)) => Goal::Shape(shape),
            _ => return Err(Fault::new("control", "needs exactly one of `target` and `shape`")),
        },
        until: table.until,
        max_spin: table.max_spin,
        release: table.release,
        max_strain: table.max_strain,
        effort: table.effort,
        tolerance: table.tolerance,
        max_iterations: table.max_iterations,
        spread: table.spread,
        samples: table.samples,
    })
}
