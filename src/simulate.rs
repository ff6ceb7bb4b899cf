//! Running a scene without gradients.

use crate::capture::{Recording, Take, write_tidy};
use crate::error::suggestion;
use crate::files::{write_file, write_folder};
use crate::geometry::{Point, Surface};
use crate::realtime::{self, Finished};
use crate::scene::{Grid, Scene};
use crate::setup::Setup;
use crate::{Error, Relief, Result, Tracker, TrackerOptions};
use std::path::Path;

/// The positions of every node, at the start and after each frame.
#[derive(Clone, Debug)]
pub struct Trajectory {
    pub(crate) scene: Scene,
    grid: Grid,
    times: Vec<f64>,
    positions: Vec<f64>,
    substeps: usize,
    warnings: Vec<String>,
    /// The hybrid solver's finer mesh, frame after frame.
    fine: Option<(Grid, Vec<[f32; 3]>)>,
    relief: Option<Relief>,
}

/// Runs a scene for `time.frames`.
///
/// # Errors
/// If the scene lacks `time.frame` or `time.frames`, or the run diverges.
pub fn simulate(scene: &Scene) -> Result<Trajectory> {
    let idle = |marker| format!("`{marker}` is followed, but there is no recording, so it stands still; use --along");
    let warnings = scene.file.followed().map(idle).collect();
    Trajectory::new(scene, None, scene.frames()?.1, warnings)
}

/// Runs a scene for as long as a take lasts, from its opening frames and with its grips following it.
///
/// # Errors
/// If the recording does not suit the scene, or the run diverges.
pub fn simulate_along(scene: &Scene, recording: &Recording) -> Result<Trajectory> {
    let take = Take::new(scene, recording)?;
    Trajectory::new(scene, Some(&take), take.clock(1, take.end()).steps, take.warnings.clone())
}

/// Predicts a take's cloth markers at the take's times, in metres with Z up. Only its opening
/// frames and the markers that grips follow are used.
///
/// # Errors
/// As [`simulate_along`].
pub fn predict(scene: &Scene, recording: &Recording) -> Result<Recording> {
    let take = Take::new(scene, recording)?;
    let (positions, warnings) = if scene.file.solver().is_implicit() {
        let setup = Setup::new(scene, &[], Some(&take))?;
        let (chosen, positions) = setup.forecast(&take, take.end(), setup.accuracy, None)?;
        (positions, setup.shortfall(&chosen).into_iter().collect())
    } else {
        realtime::forecast(scene, &take, None)?
    };
    let mut prediction = take.recording(&positions);
    prediction.warnings.extend(warnings);
    Ok(prediction)
}

/// Like [`predict`], with a real-time solver whose [`Tracker`] sees the `observed` markers throughout.
///
/// # Errors
/// As [`predict`]; or if the take has no such marker, or the solver is an implicit one.
pub fn track(
    scene: &Scene,
    recording: &Recording,
    observed: &[impl AsRef<str>],
    options: &TrackerOptions,
) -> Result<Recording> {
    if scene.file.solver().is_implicit() {
        return Err(scene.blame("solver", "only a real-time solver can observe markers; use `realtime` or `hybrid`"));
    }
    let take = Take::new(scene, recording)?;
    let (names, mut is_seen) =
        (take.markers.iter().map(|marker| &marker.name).collect::<Vec<_>>(), vec![false; take.markers.len()]);
    for wanted in observed.iter().map(AsRef::as_ref) {
        let missing =
            || Error::input(&take.name, format!("there is no cloth marker `{wanted}`; {}", suggestion(wanted, &names)));
        is_seen[names.iter().position(|name| *name == wanted).ok_or_else(missing)?] = true;
    }
    let (positions, warnings) = realtime::forecast(scene, &take, Some((Tracker::new(scene, options)?, &is_seen)))?;
    let mut prediction = take.recording(&positions);
    prediction.warnings.extend(warnings);
    Ok(prediction)
}

impl Trajectory {
    fn new(scene: &Scene, take: Option<&Take>, frames: usize, mut warnings: Vec<String>) -> Result<Self> {
        let grid = scene.file.grid();
        Setup::check_length(
            grid.nodes() + scene.file.bodies().iter().map(|(_, body)| body.core.vertices.len()).sum::<usize>(),
            frames,
        )?;
        let (start, frame) =
            take.map_or_else(|| scene.frame().map(|frame| (0.0, frame)), |take| Ok((take.start, take.frame)))?;
        let Finished { chosen, fine, warnings: doubts } = if scene.file.solver().is_implicit() {
            let setup = Setup::new(scene, &[], take)?;
            let chosen = setup.trajectory(frames)?;
            Finished { warnings: setup.shortfall(&chosen).into_iter().collect(), chosen, fine: None }
        } else {
            realtime::trajectory(scene, take, frame, frames)?
        };
        warnings.extend(doubts);
        let times = (0..=frames).map(|index| start + index as f64 * frame).collect();
        Ok(Self {
            scene: scene.clone(),
            grid,
            times,
            positions: chosen.positions,
            substeps: chosen.substeps,
            warnings,
            fine,
            relief: None,
        })
    }

    /// The time (s) and the nodes' positions (m) of each frame, the start included. Nodes are in
    /// the order of [`Scene::grid`].
    pub fn frames(&self) -> impl ExactSizeIterator<Item = (f64, &[[f64; 3]])> + DoubleEndedIterator {
        (0..self.times.len()).map(|frame| (self.time(frame), &self.frame(frame)[..self.grid.nodes()]))
    }

    pub(crate) fn time(&self, frame: usize) -> f64 {
        self.times[frame]
    }

    /// The cloth's nodes, and then the obstacles' points.
    fn frame(&self, frame: usize) -> &[[f64; 3]] {
        let (points, width) = (self.positions.as_chunks().0, self.positions.len() / 3 / self.times.len());
        &points[frame * width..][..width]
    }

    pub(crate) fn points(&self, frame: usize) -> Vec<Point> {
        self.frame(frame).iter().copied().map(Point::from).collect()
    }

    /// The steps that were taken for each frame.
    pub fn substeps(&self) -> usize {
        self.substeps
    }

    /// What the user should know about this run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Every `(time, marker, position)`, with each node as a marker named `r<row>c<column>`, and the
    /// centre of each free obstacle as `obstacle<number>`.
    pub fn samples(&self) -> impl Iterator<Item = (f64, String, [f64; 3])> {
        let file = &self.scene.file;
        let nodes =
            self.grid.places().enumerate().map(|(node, [row, column])| (format!("r{row}c{column}"), node..node + 1));
        let free = file.bodies().into_iter().enumerate().filter(|(index, _)| file.obstacle[*index].mass.is_some());
        let markers: Vec<_> =
            nodes
                .chain(free.map(|(index, (first, body))| {
                    (format!("obstacle{index}"), first..first + body.core.vertices.len())
                }))
                .collect();
        (0..self.times.len() * markers.len()).map(move |index| {
            let (frame, (name, points)) = (index / markers.len(), &markers[index % markers.len()]);
            let sum: Point = self.frame(frame)[points.clone()].iter().copied().map(Point::from).sum();
            (self.time(frame), name.clone(), (sum / points.len() as f64).into())
        })
    }

    /// Writes [`Trajectory::samples`] as a tidy CSV.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_file(path.as_ref(), |out| {
            write_tidy(None, self.samples().map(|(time, name, position)| (time, name, Some(position))), out)
        })
    }

    /// Writes one mesh a frame, `frame_0000.obj` and on, in place of any earlier run's in `folder`.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn save_obj_frames(&self, folder: impl AsRef<Path>) -> Result<()> {
        let digits = (self.times.len() - 1).to_string().len().max(4);
        let is_frame = |name: &str| {
            name.strip_prefix("frame_")
                .and_then(|rest| rest.strip_suffix(".obj"))
                .is_some_and(|number| number.parse::<u64>().is_ok())
        };
        write_folder(folder.as_ref(), is_frame, |draft| {
            (0..self.times.len()).try_for_each(|frame| {
                write_file(&draft.join(format!("frame_{frame:0digits$}.obj")), |out| {
                    writeln!(out, "# t = {:.6} s; metres, Z up", self.time(frame))?;
                    self.surface(frame).write_obj(out)
                })
            })
        })
    }

    /// The same run, with pictures and OBJ frames that show `relief` riding on the cloth.
    ///
    /// # Errors
    /// If the relief was made for a cloth with other nodes.
    pub fn with_relief(self, relief: &Relief) -> Result<Self> {
        relief.check_nodes(self.grid.nodes())?;
        Ok(Self { relief: Some(relief.clone()), ..self })
    }

    /// The cloth as it is shown.
    pub(crate) fn surface(&self, frame: usize) -> Surface {
        let nodes = &self.points(frame)[..self.grid.nodes()];
        match (&self.relief, &self.fine) {
            (Some(relief), _) => relief.surface_on(nodes),
            (None, Some((grid, fine))) => Surface {
                vertices: fine[frame * grid.nodes()..][..grid.nodes()]
                    .iter()
                    .map(|at| at.map(f64::from).into())
                    .collect(),
                triangles: grid.triangles().collect(),
                uvs: grid.triangles().map(|nodes| nodes.map(|node| grid.uv(node))).collect(),
            },
            (None, None) => {
                Surface { vertices: nodes.to_vec(), triangles: self.scene.triangles(), uvs: self.scene.file.uvs() }
            }
        }
    }
}
