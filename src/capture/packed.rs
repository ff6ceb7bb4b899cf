//! A whole recording as serde sees it, to send to another process. It is no format to store.

use super::clouds::Clouds;
use super::force_log::ForceLog;
use super::recording::{Recording, Track};
use crate::scene::{Axis, Unit};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub(crate) struct PackedRecording(#[serde(with = "Fields")] Recording, Option<Clouds>, Option<ForceLog>);

impl From<&Recording> for PackedRecording {
    fn from(recording: &Recording) -> Self {
        Self(recording.clone(), recording.clouds.as_deref().cloned(), recording.forces.as_deref().cloned())
    }
}

impl PackedRecording {
    pub fn unpack(self) -> Recording {
        Recording { clouds: self.1.map(Arc::new), forces: self.2.map(Arc::new), ..self.0 }
    }
}

/// Derived here so that the public type promises no encoding.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Recording")]
struct Fields {
    name: String,
    format: String,
    tracks: Vec<Track>,
    #[serde(skip)]
    clouds: Option<Arc<Clouds>>,
    unit: Option<Unit>,
    usual_up: Option<Axis>,
    rate: Option<f64>,
    has_times: bool,
    assumes_seconds: bool,
    #[serde(skip)]
    forces: Option<Arc<ForceLog>>,
    prediction_error: Option<f64>,
    warnings: Vec<String>,
}
