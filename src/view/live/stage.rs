//! The one running cloth that all pages see and steer.

use super::signs;
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Point};
use crate::material::{Material, PRESET_NAMES};
use crate::realtime::Cloth;
use crate::scene::{Form, Scene, Solver};
use crate::view::picture::{CLOTH, obstacle_part};
use serde::Deserialize;
use serde_json::json;
use std::time::{Duration, Instant, SystemTime};
use zerocopy::IntoBytes;

/// A page that was hidden goes on where it was, and does not catch up (s).
const LONGEST_FRAME: f64 = 1.0 / 30.0;
/// Other pages take one that has not been heard of for so long to have let go of the cloth.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// What a page has changed since its last frame.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Events {
    /// How far to go on. Without it the cloth follows the clock, however many pages ask.
    seconds: Option<f64>,
    /// Tells the pages apart.
    #[serde(default)]
    page: u32,
    wind: Option<[f64; 3]>,
    /// A preset, or `scene` for the scene's own.
    material: Option<String>,
    solver: Option<Solver>,
    /// Where the pointer holds the cloth, for as long as it does.
    grab: Option<[f64; 3]>,
    paused: Option<bool>,
    #[serde(default)]
    restart: bool,
}

#[derive(Clone, Copy)]
struct Grab {
    node: usize,
    page: u32,
    heard: Instant,
}

pub(super) struct Stage {
    original: Scene,
    cloth: Cloth,
    /// The material's name on the page, and the solver that the scene or a page has asked for.
    material: String,
    solver: Solver,
    warnings: Vec<String>,
    grab: Option<Grab>,
    is_paused: bool,
    last_frame: Instant,
    /// When this run began, which tells the pages of a restart.
    began: SystemTime,
}

/// The scene with a solver that keeps up with the clock: `solver`, unless that is implicit.
fn playable(scene: &Scene, solver: Solver) -> Result<Scene> {
    scene.edited(|spec| {
        // The steps that suit an implicit solver would leave an explicit one limp.
        spec.time.substeps = spec.time.substeps.filter(|_| !spec.method().is_implicit());
        spec.solver = Some(solver);
        if spec.method().is_implicit() {
            spec.solver = Some(Solver::Realtime);
        }
    })
}

impl Stage {
    pub fn new(scene: &Scene) -> Result<Self> {
        let (solver, original) = (scene.spec.solver(), playable(scene, scene.spec.solver())?);
        let cloth = Cloth::new(&original)?;
        Ok(Self {
            material: "scene".to_owned(),
            warnings: cloth.warnings(),
            grab: None,
            is_paused: false,
            last_frame: Instant::now(),
            began: SystemTime::now(),
            original,
            cloth,
            solver,
        })
    }

    fn change_scene(&mut self, events: &Events) -> Result<()> {
        let (name, solver) = (events.material.as_ref().unwrap_or(&self.material), events.solver.unwrap_or(self.solver));
        // Only presets, so that a page can name no file.
        let material = match name.as_str() {
            "scene" => self.original.material(),
            name if PRESET_NAMES.contains(&name) => Material::preset(name)?,
            _ => return Err(Error::input("material", "must be `scene` or a preset")),
        };
        let wind = if events.restart { self.original.spec.air.wind } else { self.cloth.physics.air.wind };
        let scene = self.original.edited(|spec| (spec.material, spec.air.wind) = (material.0, wind))?;
        let scene = playable(&scene, solver)?;
        if events.restart {
            (self.cloth, self.grab, self.began) = (Cloth::new(&scene)?, None, SystemTime::now());
        } else {
            self.cloth.change(&scene)?;
        }
        (self.material, self.solver, self.warnings) = (name.clone(), solver, self.cloth.warnings());
        Ok(())
    }

    /// The first page to take hold keeps the cloth until it lets go.
    fn follow_pointer(&mut self, events: &Events) {
        let held = self.grab.filter(|grab| grab.page == events.page || grab.heard.elapsed() < LONGEST_SILENCE);
        if held.is_some_and(|grab| grab.page != events.page) {
            return;
        }
        let particles = &self.cloth.physics.particles;
        let pull = events.grab.map(Point::from).and_then(|goal| {
            let distance = |node: &usize| (particles.at(*node) - goal).norm();
            let free = (0..particles.nodes).filter(|&node| particles.is_free(node));
            let nearest = || free.min_by(|a, b| distance(a).total_cmp(&distance(b)));
            Some((held.map(|grab| grab.node).or_else(nearest)?, goal))
        });
        self.grab = pull.map(|(node, _)| Grab { node, page: events.page, heard: Instant::now() });
        self.cloth.physics.pull_by_hand(pull);
    }

    /// Takes the events in, goes on, and gives what to draw.
    pub fn frame(&mut self, events: &Events) -> Result<Vec<u8>> {
        if events.material.is_some() || events.solver.is_some() || events.restart {
            self.change_scene(events)?;
        }
        events.wind.map_or(Ok(()), |wind| self.cloth.set_wind(wind))?;
        self.follow_pointer(events);
        self.is_paused = events.paused.unwrap_or(self.is_paused);
        let passed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        if !self.is_paused {
            self.cloth.step(events.seconds.unwrap_or(passed).clamp(0.0, LONGEST_FRAME))?;
        }
        Ok(self.picture(1e3 * self.last_frame.elapsed().as_secs_f64()))
    }

    /// The length of a JSON header, the header, and then the vertices and triangles of each part that it lists.
    fn picture(&self, milliseconds: f64) -> Vec<u8> {
        let (cloth, physics) = (&self.cloth, &self.cloth.physics);
        let (spec, particles, (vertices, triangles)) = (&cloth.scene().spec, &physics.particles, cloth.shown());
        let bounds = Bounds::around((0..particles.nodes).map(|node| particles.at(node)));
        let (centre, size, bodies) = ((bounds.low + bounds.high) / 2.0, spec.extent(), spec.bodies());
        let obstacles = bodies.iter().map(|(first, body)| {
            let points: Vec<Point> = (0..body.core.vertices.len()).map(|point| particles.at(first + point)).collect();
            obstacle_part(body, &points, spec.thickness(), bounds.grown(0.5 * size))
        });
        let held = (0..particles.nodes).filter(|&node| !particles.is_free(node)).map(|node| particles.at(node));
        let above = Point::new(centre.x, centre.y, bounds.high.z + 0.2 * size);
        let mut parts = vec![json!({"vertices": vertices.len(), "triangles": triangles.len(), "colour": CLOTH})];
        let mut meshes = [vertices.as_bytes(), triangles.as_bytes()].concat();
        for part in obstacles.chain([signs::grips(held, size), signs::wind(physics.wind_now(), above, size)]) {
            let counts = [part.vertices.len(), part.triangles.len()];
            parts.push(json!({"vertices": counts[0], "triangles": counts[1], "colour": part.colour}));
            meshes.extend(part.vertices.iter().flatten().flat_map(|&value| (value as f32).to_ne_bytes()));
            meshes.extend(part.triangles.as_flattened().iter().flat_map(|&corner| (corner as u32).to_ne_bytes()));
        }
        let has_floor = bodies.iter().any(|(_, body)| matches!(body.form, Form::Plane(normal) if normal.z > 0.5));
        let header = json!({
            "time": cloth.time(), "milliseconds": milliseconds, "paused": self.is_paused, "began": format!("{:?}", self.began),
            "solver": cloth.running_solver(), "asked": self.solver, "material": self.material, "presets": PRESET_NAMES,
            "wind": physics.air.wind, "warnings": self.warnings, "grabbed": self.grab.map(|grab| grab.node),
            "centre": centre.as_slice(), "size": size, "floor": has_floor, "parts": parts,
        });
        let mut header = header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(4), b' ');
        [&(header.len() as u32).to_le_bytes()[..], &header, &meshes].concat()
    }
}
