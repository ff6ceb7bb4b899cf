//! What the hybrid solver learns from recordings: the cloth is to move as the recorded one did.

use super::evolution::Exercise;
use crate::capture::{CloudTake, Recording, Take};
use crate::error::Result;
use crate::realtime::hybrid::Networks;
use crate::realtime::{Cloth, forecast, forecast_shapes};
use crate::scene::{Scene, Solver};

enum Seen {
    Markers(Take),
    Clouds(CloudTake),
}

/// A take, as `predict` runs and scores it.
pub(super) struct Replay {
    scene: Scene,
    seen: Seen,
    /// The plain solver's RMS error (m).
    plain_error: f64,
}

impl Replay {
    pub fn new(scene: &Scene, recording: &Recording) -> Result<Self> {
        let scene = scene.edited(|spec| (spec.solver, spec.hybrid.detail) = (Some(Solver::Hybrid), Some(false)))?;
        let seen = match CloudTake::of(&scene, recording)? {
            Some(take) => Seen::Clouds(take),
            None => Seen::Markers(Take::new(&scene, recording)?),
        };
        let replay = Self { scene, seen, plain_error: 0.0 };
        Ok(Self { plain_error: replay.rms_error(None)?, ..replay })
    }

    fn rms_error(&self, networks: Option<&Networks>) -> Result<f64> {
        let cloth = |experiment| Cloth::started_with(&self.scene, experiment, networks);
        Ok(match &self.seen {
            Seen::Markers(take) => take.tracks.rms_error(&forecast(cloth(&take.experiment)?, take, None)?.0),
            Seen::Clouds(take) => take.distances.rms_error(&forecast_shapes(cloth(&take.experiment)?, take, None)?.0),
        })
    }
}

impl Exercise for Replay {
    fn error(&self, networks: &Networks) -> Result<f64> {
        // A take that the plain solver made itself has no error to compare with.
        let floor = 1e-3 * self.scene.spec.extent();
        Ok((self.rms_error(Some(networks))? / self.plain_error.max(floor)).powi(2))
    }
}
