//! A comparison of markers, in the form that its plots need.

use crate::capture::MarkerTracks;
use crate::fit::Comparison;
use crate::geometry::Point;
use std::any::Any;

pub(super) struct MarkerErrors<'a> {
    pub take: &'a MarkerTracks,
    /// The number of each sample that was compared, and its error: simulated less recorded (m).
    pub errors: Vec<(usize, Point)>,
}

impl<'a> MarkerErrors<'a> {
    /// If the observation is one of markers.
    pub fn of(comparison: &'a Comparison) -> Option<Self> {
        let take = (&*comparison.observation as &dyn Any).downcast_ref()?;
        let samples = comparison.errors.origins.iter().map(|origin| origin.sample);
        let errors = comparison.errors.values.chunks(3).map(Point::from_column_slice);
        Some(Self { take, errors: samples.zip(errors).collect() })
    }
}
