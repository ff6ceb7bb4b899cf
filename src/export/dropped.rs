//! What each target cannot hold, with its size.

use super::calibration::{Calibration, shear_stress, tension};
use super::layout::{LONGEST_PATH, Layout};
use super::target::Target;
use super::{mujoco, scripts};
use crate::geometry::Point;
use crate::material::{WARP, WEFT};
use crate::numbers::number;
use crate::physics::GRAVITY;
use crate::scene::{Motion, Spec};

/// Values that differ by less than this share count as the same.
const SAME: f64 = 0.02;
/// The shear angle (degrees) at which the size of jamming is given.
const JAMMED: f64 = 45.0;

#[derive(Default)]
struct List(Vec<String>);

impl List {
    fn add(&mut self, is_dropped: bool, part: impl Into<String>) {
        self.0.extend(is_dropped.then(|| part.into()));
    }

    /// The largest of some sizes, if any is above 0, as `describe` puts it.
    fn add_largest(&mut self, sizes: impl IntoIterator<Item = f64>, describe: impl FnOnce(String) -> String) {
        let largest = sizes.into_iter().fold(0.0, f64::max);
        self.add(largest > 0.0, describe(short(largest)));
    }
}

fn short(value: f64) -> String {
    number(value, 3)
}

fn pair([warp, weft]: [f64; 2]) -> String {
    format!("{} and {}", short(warp), short(weft))
}

fn differ([one, other]: [f64; 2]) -> bool {
    (one - other).abs() > SAME * one.max(other)
}

fn key_sizes(keys: &[[f64; 4]]) -> impl Iterator<Item = f64> {
    keys.iter().map(|&[_, x, y, z]| Point::new(x, y, z).norm())
}

fn yarns_of(spec: &Spec) -> List {
    let mut list = List::default();
    list.add(true, "the sliding of yarns, which shows only in snags and fraying");
    let types = spec.material.type_count();
    list.add(types > 1, format!("how the {types} types of yarn differ: each direction has their mean"));
    list
}

fn add_friction(list: &mut List, spec: &Spec, kept: &str) {
    let yarns = spec.material.yarns();
    list.add_largest(yarns.shear_friction.map(|friction| friction.at_rest), |size| {
        format!("friction in shear of {size} N/m{kept}")
    });
    list.add_largest(yarns.bend_friction.into_iter().flatten(), |size| {
        format!("friction in bending, which holds a curvature of {size} 1/m{kept}")
    });
}

pub(super) fn by_sheet(spec: &Spec) -> Vec<String> {
    let mut list = yarns_of(spec);
    list.add_largest(
        spec.material.yarns().crimp.into_iter().flat_map(|crimp| crimp.amount.map(|amount| 100.0 * amount)),
        |size| {
            format!(
                "crimp of up to {size}%: the cloth keeps its stiffness at rest, and does not narrow \
             as this one does"
            )
        },
    );
    add_friction(&mut list, spec, "");
    list.0
}

pub(super) fn by_u3m(spec: &Spec) -> Vec<String> {
    let mut list = yarns_of(spec);
    list.add(
        true,
        "the specimen's weight in the buckles, which on a real analyser outweighs bending at \
             8 cm",
    );
    list.add_largest([spec.material.damping], |size| format!("the damping of {size} s, since the curves are slow"));
    list.add(
        true,
        format!("the friction of {} against other things, and the fabric's looks", short(spec.material.friction)),
    );
    list.0
}

fn add_laws(list: &mut List, spec: &Spec, cloth: &Calibration) {
    let yarns = spec.material.yarns();
    list.add(
        !cloth.has_run(),
        "the strains that the scene reaches, since it has no quick run of its own: all \
             stiffnesses are those at rest",
    );
    let jammed = shear_stress(&yarns, JAMMED.to_radians()) / JAMMED.to_radians();
    let (shear, degrees) = (short(cloth.shear), number((10.0 * cloth.angle.to_degrees()).round() / 10.0, 3));
    list.add(
        true,
        format!(
            "the jamming of shear: it has {shear} N/m at any angle, as at the {degrees}° that the \
             scene reaches; the fabric has {} N/m at {JAMMED}°",
            short(jammed)
        ),
    );
    if let Some(crimp) = yarns.crimp {
        let pulled_out =
            [WARP, WEFT].map(|way| tension(&yarns, way, 2.0 * crimp.amount[way]) / (2.0 * crimp.amount[way]));
        list.add(
            true,
            format!(
                "crimp: warp and weft have {} N/m at any strain, as at the {}% that the scene \
             reaches, and do not narrow; the fabric has {} N/m at rest, and {} N/m at twice its \
             crimp",
                pair(cloth.stretch),
                pair(cloth.strains.map(|strain| 100.0 * strain)),
                pair(yarns.sheet().stretch),
                pair(pulled_out)
            ),
        );
    }
    add_friction(list, spec, ": its resistance is in the stiffness, but nothing stays creased or loses work by it");
    list.add(
        yarns.bend_friction.is_some(),
        format!("other curvatures than {} 1/m, at which bending has {} N·m", pair(cloth.curvatures), pair(cloth.bend)),
    );
}

/// `stiffnesses` are an engine's in stretch and in bending, where it has only one of each.
fn add_directions(list: &mut List, cloth: &Calibration, [stretch, bend]: [Option<f64>; 2]) {
    for (name, unit, own, one) in [("stretch", "N/m", cloth.stretch, stretch), ("bending", "N·m", cloth.bend, bend)] {
        if let Some(one) = one.filter(|_| differ(own)) {
            list.add(
                true,
                format!(
                    "weft against warp in {name}: {} {unit} become {}, which suits the scene's loads",
                    pair(own),
                    short(one)
                ),
            );
        }
    }
    let on_bias = (cloth.bend[WARP] + cloth.bend[WEFT] + cloth.twist) / 4.0;
    list.add(
        bend.is_none_or(|bend| differ([bend, on_bias])),
        format!(
            "the twist stiffness: on the bias the fabric bends with {} N·m, and the engine as its \
             mesh has it",
            short(on_bias)
        ),
    );
}

fn add_mujoco(list: &mut List, layout: &Layout, cloth: &Calibration) {
    let (air, damping) = (&cloth.air, short(cloth.damping));
    let [stretch, bend] = mujoco::stiffnesses(layout, cloth);
    add_directions(list, cloth, [mujoco::corded(layout, cloth).is_none().then_some(stretch), Some(bend)]);
    let step = mujoco::STEP;
    list.add(
        cloth.damping < step,
        format!(
            "the lack of damping: steps of {step} s damp as a material of {step} s does, and this \
             has {damping} s"
        ),
    );
    let faces = cloth.airflow().faces().map(|share| (100.0 * share).round());
    list.add(
        air.normal_drag + air.added_mass > 0.0,
        format!(
            "the turning of the air's push with the cloth: along X, Y and Z it meets {}%, {}% and \
             {}% of the area, as it does on the whole in this scene",
            faces.x, faces.y, faces.z
        ),
    );
    list.add_largest([air.tangent_drag], |size| {
        format!(
            "the direction of the tangent drag of {size} kg/(m²·s): it is a viscosity, and acts \
             every way"
        )
    });
}

/// What neither Newton nor Blender has.
fn add_scripts(list: &mut List, layout: &Layout, cloth: &Calibration) {
    list.add_largest([cloth.air.added_mass], |size| format!("the added mass of {size} kg/m²"));
    list.add_largest(layout.obstacles.iter().filter_map(|solid| solid.mass), |size| {
        format!("the freedom of obstacles of up to {size} kg: they stand still")
    });
}

fn add_newton(list: &mut List, layout: &Layout, cloth: &Calibration) {
    add_scripts(list, layout, cloth);
    let damping = short(cloth.damping);
    add_directions(list, cloth, [None; 2]);
    let [warp, weft, shear] = scripts::newton_membrane(layout, cloth);
    list.add(
        [warp, weft] != cloth.stretch || shear != cloth.shear,
        format!(
            "stiffness that does not show beside this scene's motion, and that would stall \
             Style3D: stretch has {} N/m of {}, and shear {} of {}",
            pair([warp, weft]),
            pair(cloth.stretch),
            short(shear),
            short(cloth.shear)
        ),
    );
    list.add(
        true,
        format!(
            "the material's damping of {damping} s: a step damps as a material of its own length \
             does, and takes 0.2% of all speed unless `advance` gives that back"
        ),
    );
    let friction = short(cloth.friction);
    list.add(true, format!("the cloth's friction of {friction} on itself, since Style3D's self-contact has none"));
    list.add(layout.grid.is_none(), "any curvature at rest: Style3D's panels want to lie flat");
}

fn add_blender(list: &mut List, layout: &Layout, cloth: &Calibration) {
    add_scripts(list, layout, cloth);
    let (air, damping) = (&cloth.air, short(cloth.damping));
    let wind = Point::from(air.wind).norm() * f64::from(air.normal_drag + air.tangent_drag > 0.0);
    add_directions(list, cloth, scripts::blender_stiffnesses(cloth, 1.0).map(Some));
    list.add(cloth.damping > 0.0, format!("the damping of {damping} s in bending"));
    let speed = short(cloth.airflow().speed());
    list.add(
        air.normal_drag > 0.0,
        format!(
            "the direction and the square of the air's drag: it is linear, as at {speed} m/s \
             through the cloth"
        ),
    );
    list.add_largest([wind], |size| format!("the wind of {size} m/s"));
    let areas = &layout.areas[..layout.nodes];
    let (least, most) = (areas.iter().copied().fold(f64::MAX, f64::min), areas.iter().copied().fold(0.0, f64::max));
    list.add(
        true,
        format!("the nodes' own masses, which differ by a factor of {}: all get the mean", number(most / least, 2)),
    );
    let lone =
        layout.faces().iter().filter(|face| face.len() == 3 && face.iter().all(|&point| point < layout.nodes)).count();
    list.add(
        lone > 0,
        format!("the soft shear of {lone} of the {} triangles, which make no quads", layout.triangles.len()),
    );
    let frictions = layout.obstacles.iter().map(|solid| solid.friction).chain([cloth.friction]);
    list.add_largest(frictions.filter(|&friction| friction > 0.8), |size| {
        format!("friction beyond 0.8, of up to {size}")
    });
}

fn add_mesh(list: &mut List, spec: &Spec, layout: &Layout, cloth: &Calibration) {
    let (cell, length) =
        (spec.shortest_pitch(), (cloth.bend[WARP].min(cloth.bend[WEFT]) / (cloth.weight * GRAVITY)).cbrt());
    list.add(
        cell > length,
        format!(
            "folds finer than the cells: these are {} m wide and the bending length is {} m",
            short(cell),
            short(length)
        ),
    );
    list.add_largest([layout.widened], |size| {
        format!("the places of nodes that nearly coincide: they are moved apart by up to {size} m")
    });
    list.add(layout.slivers > 0, format!("{} triangles that have almost no area", layout.slivers));
}

fn add_scene(list: &mut List, spec: &Spec, layout: &Layout, target: Target) {
    if let Some(start) = &layout.start {
        let [shift, speed] =
            [&start.shifts, &start.velocities].map(|all| short(all.iter().map(Point::norm).fold(0.0, f64::max)));
        let what = format!("the start, which is up to {shift} m from the rest shape and has up to {speed} m/s");
        list.add(target == Target::Blender, &what);
        list.add(target == Target::Mujoco, format!("{what}, unless you reset to the keyframe cloth_start"));
    }
    list.add(spec.cloth.settles(), "the settled start: the cloth starts without strain");
    let sewn = layout.first_strain() * f64::from(target != Target::Newton);
    list.add(
        sewn > 1e-4,
        format!("the strain of up to {}% that sewing leaves: the sewn shape is the one at rest", short(100.0 * sewn)),
    );
    list.add_largest(key_sizes(&spec.air.gusts), |size| format!("gusts of up to {size} m/s"));
    list.add(spec.air.field.is_some(), "the field of winds");
    list.add_largest(spec.forces.iter().flat_map(|force| key_sizes(&force.keys)), |size| {
        format!("forces on nodes of up to {size} N")
    });
    list.add_largest(spec.turns().flat_map(key_sizes), |size| {
        format!("turns of grips and obstacles by up to {size} rad; turn their bodies yourself")
    });
    let followed = spec.followed().count();
    list.add(followed > 0, format!("the {followed} markers that grips and obstacles follow"));
    let repeats = spec.movers().filter_map(Motion::path).any(|path| path.repeat.is_some());
    list.add(repeats, format!("the repeats of paths beyond {LONGEST_PATH} s"));
    let bending = spec.obstacles.iter().filter(|obstacle| obstacle.motions()[0] != obstacle.motions()[1]).count();
    list.add(
        bending > 0,
        format!("the second end's own path, of {bending} capsules: they move as their first end does"),
    );
    list.add_largest(spec.obstacles.iter().map(|obstacle| obstacle.bounce), |size| format!("a bounce of up to {size}"));
    for (index, grip) in spec.timed_grips() {
        let [from, until] = [(grip.from, "the start"), (grip.until, "the end")]
            .map(|(time, otherwise)| time.map_or(otherwise.to_owned(), |time| format!("{} s", short(time))));
        let picked = if grip.picks_late() { ", and the nodes that it picks then" } else { "" };
        list.add(true, format!("the times of grip {index}, which holds from {from} until {until}{picked}"));
    }
    let has_inner_clamp = spec.grips.iter().zip(&layout.grips).any(|(grip, holder)| {
        grip.clamp && (target == Target::Blender || holder.points.iter().all(|&point| point < layout.nodes))
    });
    list.add(
        has_inner_clamp,
        format!(
            "some of a clamp's hold on the slope: the cloth bends from about {} m inside it",
            short(spec.shortest_pitch() / 2.0)
        ),
    );
}

pub(super) fn by_engine(spec: &Spec, layout: &Layout, cloth: &Calibration, target: Target) -> Vec<String> {
    let mut list = yarns_of(spec);
    add_laws(&mut list, spec, cloth);
    let add_engine = match target {
        Target::Mujoco => add_mujoco,
        Target::Newton => add_newton,
        _ => add_blender,
    };
    add_engine(&mut list, layout, cloth);
    add_mesh(&mut list, spec, layout, cloth);
    add_scene(&mut list, spec, layout, target);
    list.0
}
