//! What `control` has learnt, as files and as a sentence.

use super::chart::{Chart, Series};
use super::text::millimetres;
use crate::control::Plan;
use crate::error::Result;
use crate::files::{write_file, write_folder};
use crate::simulate::simulate;
use std::path::Path;
use std::{fmt, io};

impl Plan {
    /// Writes `scene.toml`, `forces.csv`, `loss.png` and `replay.gif` into `folder`.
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
        write_folder(
            folder.as_ref(),
            |_| false,
            |draft| {
                write_file(&draft.join("scene.toml"), |out| out.write_all(self.scene.to_toml().as_bytes()))?;
                write_file(&draft.join("forces.csv"), |out| self.write_forces(out))?;
                write_file(&draft.join("loss.png"), |out| loss.write_png(out))?;
                simulate(&self.scene)?.save_gif(draft.join("replay.gif"))
            },
        )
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
