//! What `control` has learnt, as files and as a sentence.

use super::chart::{Chart, Series};
use super::text::millimetres;
use crate::control::Plan;
use crate::error::Result;
use crate::files::{earlier_fit_or_plan, write_file, write_folder};
use crate::geometry::Point;
use crate::simulate::simulate;
use crate::solver::{Drive, Placement};
use std::path::Path;
use std::{fmt, io};

impl Plan {
    /// Writes `scene.toml`, `forces.csv`, `grips.csv`, `loss.png` and `replay.gif` into `folder`.
    /// An earlier result there is set aside, as by [`Fit::save`](crate::Fit::save).
    ///
    /// # Errors
    /// If the folder cannot be written, or the replay diverges.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let points = self.history.iter().enumerate().map(|(iteration, miss)| (iteration as f64, 1e3 * miss)).collect();
        let series = vec![Series { name: "miss".to_owned(), points }];
        let loss = Chart {
            title: "Distance from the goal",
            x_label: "iteration",
            y_label: "miss (mm)",
            x_is_count: true,
            y_is_logarithmic: true,
            series,
        };
        write_folder(folder.as_ref(), &earlier_fit_or_plan(folder.as_ref()), |draft| {
            write_file(&draft.join("scene.toml"), |out| out.write_all(self.scene.to_toml().as_bytes()))?;
            write_file(&draft.join("forces.csv"), |out| self.write_forces(out))?;
            write_file(&draft.join("grips.csv"), |out| self.write_grips(out))?;
            write_file(&draft.join("loss.png"), |out| loss.write_png(out))?;
            simulate(&self.scene)?.save_gif(draft.join("replay.gif"))
        })
    }

    /// Where the centre of each grip is in each frame, how it is turned, and whether it is closed.
    fn write_grips(&self, out: &mut dyn io::Write) -> io::Result<()> {
        writeln!(out, "time,grip,x,y,z,rx,ry,rz,holds")?;
        let spec = &self.scene.spec;
        let (drive, points) = (Drive::of(spec, 0.0), Placement::of(spec).points(spec));
        let held: Vec<_> = (0..spec.grips.len()).map(|grip| spec.hold_of(grip)).collect();
        for frame in 0..=spec.time.frames.unwrap_or_default() {
            let time = (frame as f64 * spec.time.frame.unwrap_or_default() * 1e12).round() / 1e12;
            // Where a grip that takes hold later is, only a run can tell.
            for (grip, (nodes, _)) in held.iter().enumerate().filter(|(grip, _)| spec.grips[*grip].from.is_none()) {
                let centre = nodes.iter().map(|&node| points[node]).sum::<Point>() / nodes.len() as f64;
                let ([x, y, z], [rx, ry, rz]) =
                    ((centre + drive.shift(grip, [0.0, time], 0.0)[0]).into(), drive.turn(grip, time).into());
                writeln!(
                    out,
                    "{time:?},{grip},{x:?},{y:?},{z:?},{rx:?},{ry:?},{rz:?},{}",
                    u8::from(drive.holds(grip, [time; 2]))
                )?;
            }
        }
        Ok(())
    }

    fn write_forces(&self, out: &mut dyn io::Write) -> io::Result<()> {
        writeln!(out, "time,row,column,fx,fy,fz")?;
        let mut keys = self.scene.spec.forces.iter().flat_map(|force| force.keys.iter().map(|&key| (force.node, key)));
        keys.try_for_each(|([row, column], [time, x, y, z])| writeln!(out, "{time:?},{row},{column},{x:?},{y:?},{z:?}"))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let iterations = self.history.len() - 1;
        let miss = millimetres(self.miss);
        write!(
            formatter,
            "The search {} after {iterations} iterations and {} rollouts. The cloth ends {miss} from its goal.",
            self.stop, self.rollouts
        )
    }
}
