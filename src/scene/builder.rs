//! Scenes in code.

use super::checked::{Scene, Source};
use super::spec::{
    Air, Axis, Capture, Cloth, ControlTask, EARTH, Figure, FitSettings, Force, Garment, Grip, Hybrid, Measured,
    Obstacle, Pattern, Solver, Spec, Start, Time, Topology, Unit, Written,
};
use crate::device::Device;
use crate::error::{Fault, Result};
use crate::files::Document;
use crate::material::{Makeup, Material, Pair};
use crate::parameters::{Named, Parameter};
use std::sync::Arc;

/// Gathers the parts of a [`Scene`]. It needs a material and one of [`rectangle`](Self::rectangle),
/// [`circle`](Self::circle), [`polygon`](Self::polygon), [`yarns`](Self::yarns) and [`mesh`](Self::mesh). Units are SI, and defaults are those of a scene file.
///
/// ```
/// use yarnfit::{Grip, Material, Parameter, Scene};
///
/// let scene = Scene::builder()
///     .rectangle([0.4, 0.6], [9, 13])
///     .material(Material::preset("cotton")?.with_bend(2e-5))
///     .grip(Grip::top().following("tool"))
///     .set(Parameter::NormalDrag, 0.6)
///     .free([Parameter::Bend, Parameter::Shear])
///     .build()?;
/// assert_eq!(scene.get(Parameter::Bend)?, 2e-5);
/// # Ok::<(), yarnfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SceneBuilder {
    /// Its material and its topology are placeholders, which the next two replace.
    spec: Spec,
    material: Option<Makeup>,
    topology: Option<Result<Topology, Fault>>,
    /// Applied in order, once the parts that they belong to are there.
    values: Vec<(Parameter, f64)>,
    device: Device,
}

impl Scene {
    /// Starts a scene in code.
    pub fn builder() -> SceneBuilder {
        let spec = Spec {
            solver: None,
            gravity: EARTH,
            material: Material::fabric(1.0, 1.0, 1.0, 1.0, 1.0).0,
            cloth: Cloth::new(Topology::yarns([2, 2])),
            grips: Vec::new(),
            forces: Vec::new(),
            obstacles: Vec::new(),
            air: Air::default(),
            time: Time::default(),
            recording: Capture::default(),
            measured: Vec::new(),
            fit: FitSettings::default(),
            control: None,
            hybrid: Hybrid::default(),
        };
        SceneBuilder { spec, material: None, topology: None, values: Vec::new(), device: Device::cpu() }
    }

    /// A builder that starts from this scene, to change its parts.
    pub fn to_builder(&self) -> SceneBuilder {
        SceneBuilder {
            spec: self.spec.clone(),
            material: Some(self.spec.material.clone()),
            topology: (!self.source.lacks_cloth).then(|| Ok(self.spec.topology().clone())),
            values: Vec::new(),
            device: self.device.clone(),
        }
    }
}

impl SceneBuilder {
    fn with(mut self, change: impl FnOnce(&mut Spec)) -> Self {
        change(&mut self.spec);
        self
    }

    /// A cloth of `[width, height]` (m), simulated on `[columns, rows]` of nodes.
    pub fn rectangle(self, size: [f64; 2], grid: [usize; 2]) -> Self {
        Self { topology: Some(Ok(Topology::bundles(size, grid))), ..self }
    }

    /// A swatch of `[warps, wefts]`, in which each real yarn is simulated and may slide.
    pub fn yarns(self, counts: [usize; 2]) -> Self {
        Self { topology: Some(Ok(Topology::yarns(counts))), ..self }
    }

    /// A round piece with this `diameter` (m), centred on the origin. Its simulated yarns are at most `cell` (m) apart.
    pub fn circle(self, diameter: f64, cell: f64) -> Self {
        Self {
            topology: Some(Topology::cut_to(Pattern { figure: Figure::Circle(diameter), cell, grain: 0.0 })),
            ..self
        }
    }

    /// A piece with these `corners`, each as `[across, down]` from the origin (m). Its simulated yarns are at
    /// most `cell` (m) apart, and its warp is turned from down towards across by `grain` (degrees).
    pub fn polygon(self, corners: impl Into<Vec<[f64; 2]>>, cell: f64, grain: f64) -> Self {
        Self {
            topology: Some(Topology::cut_to(Pattern { figure: Figure::Polygon(corners.into()), cell, grain })),
            ..self
        }
    }

    /// A garment, with its vertices in m. `uvs` has one entry for each triangle, or none; V runs along the warp.
    pub fn mesh(self, vertices: Vec<[f64; 3]>, triangles: Vec<[usize; 3]>, uvs: Vec<[[f64; 2]; 3]>) -> Self {
        let topology = match Garment::try_from(Written { seams: Vec::new(), vertices, triangles, uvs }) {
            Ok(garment) => Ok(Topology::Mesh(Arc::new(garment))),
            Err(problem) => Err(Fault::new("cloth.mesh", problem)),
        };
        Self { topology: Some(topology), ..self }
    }

    /// What the cloth is made of.
    pub fn material(self, material: Material) -> Self {
        Self { material: Some(material.0), ..self }
    }

    /// Where the top left node lies (m). Without it, that is the origin or where a recording shows it.
    pub fn origin(self, origin: [f64; 3]) -> Self {
        self.with(|spec| spec.cloth.origin = Some(origin))
    }

    /// The directions of the rows and of the columns. Without them, these are +X and -Z.
    pub fn axes(self, across: [f64; 3], down: [f64; 3]) -> Self {
        self.with(|spec| (spec.cloth.across, spec.cloth.down) = (Some(across), Some(down)))
    }

    /// The cloth's velocity at the start (m/s).
    pub fn velocity(self, velocity: [f64; 3]) -> Self {
        self.with(|spec| spec.cloth.velocity = Some(velocity))
    }

    /// Whether the cloth comes to rest before the clock starts, or starts flat.
    pub fn settled(self, is_settled: bool) -> Self {
        self.with(|spec| {
            (spec.cloth.start, spec.cloth.saved) = (Some(if is_settled { Start::Settled } else { Start::Flat }), None);
        })
    }

    /// Whether the cloth comes to rest in every step. Time then only puts the grips' moves and the forces in order.
    pub fn static_steps(self, is_static: bool) -> Self {
        self.with(|spec| spec.time.is_static = is_static)
    }

    /// Whether the cloth is kept from passing through itself.
    pub fn self_contact(self, is_on: bool) -> Self {
        self.with(|spec| spec.cloth.self_contact = is_on)
    }

    /// The distance over which contact acts (m).
    pub fn thickness(self, thickness: f64) -> Self {
        self.with(|spec| spec.cloth.thickness = Some(thickness))
    }

    /// Adds a grip.
    pub fn grip(self, grip: Grip) -> Self {
        self.with(|spec| spec.grips.push(grip))
    }

    /// Adds an obstacle.
    pub fn obstacle(self, obstacle: Obstacle) -> Self {
        self.with(|spec| spec.obstacles.push(obstacle))
    }

    /// Adds a force on the node at `[row, column]`. It is linear between `keys` of `[t, fx, fy, fz]`
    /// (s and N), and zero outside them.
    pub fn force(self, node: [usize; 2], keys: impl Into<Vec<[f64; 4]>>) -> Self {
        self.with(|spec| spec.forces.push(Force { node, keys: keys.into() }))
    }

    /// In m/s².
    pub fn gravity(self, gravity: [f64; 3]) -> Self {
        self.with(|spec| spec.gravity = gravity)
    }

    /// In m/s. It acts only if there is a [`Parameter::NormalDrag`] or a [`Parameter::TangentDrag`].
    pub fn wind(self, wind: [f64; 3]) -> Self {
        self.with(|spec| spec.air.wind = wind)
    }

    /// A wind that is added, linear between `keys` of `[t, x, y, z]` (s and m/s).
    pub fn gusts(self, keys: impl Into<Vec<[f64; 4]>>) -> Self {
        self.with(|spec| spec.air.gusts = keys.into())
    }

    /// Gives any parameter a value, as [`Scene::set`] does.
    pub fn set(mut self, parameter: Parameter, value: f64) -> Self {
        self.values.push((parameter, value));
        self
    }

    /// The cloth model and its way of stepping.
    pub fn solver(self, solver: Solver) -> Self {
        self.with(|spec| spec.solver = Some(solver))
    }

    /// A run lasts `count` frames of `seconds` each.
    pub fn frames(self, count: usize, seconds: f64) -> Self {
        self.with(|spec| (spec.time.frames, spec.time.frame) = (Some(count), Some(seconds)))
    }

    /// The time steps in a frame. Without it, the step is chosen for the [`accuracy`](Self::accuracy).
    pub fn substeps(self, substeps: usize) -> Self {
        self.with(|spec| spec.time.substeps = Some(substeps))
    }

    /// The error that the time step may leave, as a share of the motion.
    pub fn accuracy(self, share: f64) -> Self {
        self.with(|spec| spec.time.accuracy = Some(share))
    }

    /// Newton's method stops when its correction is this share of a step's first.
    pub fn tolerance(self, share: f64) -> Self {
        self.with(|spec| spec.time.tolerance = Some(share))
    }

    /// Says where a recorded marker sits, as `[across, down]` from the top left (m). Only markers
    /// that are named so are then compared.
    pub fn marker(self, name: impl Into<String>, place: [f64; 2]) -> Self {
        self.with(|spec| _ = spec.recording.markers.insert(name.into(), place))
    }

    /// The recorded markers form `[columns, rows]`, with the outer ones `inset` from the edges (m).
    pub fn marker_grid(self, grid: [usize; 2], inset: impl Into<Pair>) -> Self {
        self.with(|spec| (spec.recording.grid, spec.recording.inset) = (Some(grid), Some(inset.into())))
    }

    /// The mass of each marker (kg).
    pub fn marker_mass(self, mass: f64) -> Self {
        self.with(|spec| spec.recording.marker_mass = mass)
    }

    /// A marker's standard deviation along X, Y and Z (m).
    pub fn marker_noise(self, noise: [f64; 3]) -> Self {
        self.with(|spec| spec.recording.noise = Some(noise))
    }

    /// The unit and the upward axis of recordings, whatever their files say.
    pub fn recorded_in(self, unit: Unit, up: Axis) -> Self {
        self.with(|spec| (spec.recording.unit, spec.recording.up) = (Some(unit), Some(up)))
    }

    /// Adds a measurement for [`fit`](crate::fit()). A scene with one needs no cloth, unless recordings are fitted too.
    pub fn measured(self, measured: Measured) -> Self {
        self.with(|spec| spec.measured.push(measured.0))
    }

    /// What [`fit`](crate::fit()) estimates.
    pub fn free(self, parameters: impl IntoIterator<Item = Parameter>) -> Self {
        self.with(|spec| spec.fit.free = parameters.into_iter().map(Named::from).collect())
    }

    /// Keeps a free parameter within `[low, high]`.
    pub fn bounds(self, parameter: Parameter, bounds: [f64; 2]) -> Self {
        self.with(|spec| _ = spec.fit.bounds.insert(parameter.into(), bounds))
    }

    /// What [`control`](crate::control()) learns.
    pub fn task(self, task: ControlTask) -> Self {
        self.with(|spec| spec.control = Some(task))
    }

    /// Checks the parts, and makes the scene.
    ///
    /// # Errors
    /// If the cloth or the material is missing, a value is out of range, or a parameter is not
    /// this scene's. The message names the part by its key in a scene file.
    pub fn build(self) -> Result<Scene> {
        let Self { mut spec, material, topology, values, device } = self;
        let document = Document { name: "scene".to_owned(), text: String::new() };
        let source = Source { document: document.clone(), material_file: None, lacks_cloth: topology.is_none() };
        let mut unknown = None;
        let assembled = || {
            let problem = "is missing; call `rectangle`, `circle`, `polygon`, `yarns` or `mesh`, or add a measurement";
            Fault::unless(topology.is_some() || !spec.measured.is_empty(), "cloth", problem)?;
            spec.cloth.topology = topology.unwrap_or(Ok(Topology::bundles([1.0; 2], [17; 2])))?;
            spec.material = material.ok_or_else(|| Fault::new("material", "is missing; call `material`"))?;
            unknown = values.into_iter().find(|(parameter, value)| !spec.set(parameter, *value));
            Scene::new(spec, device, source)
        };
        let scene = assembled().map_err(|fault| document.blame(&fault))?;
        if let Some((parameter, _)) = unknown {
            return Err(scene.unknown(&parameter.into()));
        }
        scene.free_variables()?;
        Ok(scene)
    }
}
