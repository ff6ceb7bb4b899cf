//! Point clouds over the fitted cloth, as SVG that needs no script.

use super::chart::{Chart, Series};
use super::film::{Film, Layer};
use super::plots::distances_over_time;
use crate::capture::{CloudDistances, evenly};
use crate::fit::Comparison;
use crate::geometry::Point;
use crate::numbers::root_mean;
use crate::observe::Observation;
use std::any::Any;

/// What one film has at most: frames, points in each, and lines of the cloth each way.
const MOST_FRAMES: usize = 60;
const MOST_POINTS: usize = 300;
const MOST_LINES: usize = 7;
const MOST_TRIANGLES: usize = 100;
const STILLS: usize = 6;

/// A comparison of clouds, in the form that its pictures need.
pub(super) struct CloudErrors<'a> {
    take: &'a CloudDistances,
    comparison: &'a Comparison,
    shapes: Vec<Vec<Point>>,
}

/// `most` of the numbers below `count`, evenly spread, with the first and the last.
fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let kept = count.min(most);
    (0..kept).map(move |index| (index * (count - 1) + kept / 2).checked_div(kept - 1).unwrap_or(0).min(count - 1))
}

impl<'a> CloudErrors<'a> {
    /// If the observation is one of clouds, and its whole take was run.
    pub fn of(comparison: &'a Comparison) -> Option<Self> {
        let take: &CloudDistances = (&*comparison.observation as &dyn Any).downcast_ref()?;
        (!comparison.outputs.is_empty()).then(|| Self { take, comparison, shapes: take.shapes(&comparison.outputs) })
    }

    /// The nodes along each line by which the cloth is drawn.
    fn lines(&self) -> Vec<Vec<usize>> {
        let Some(grid) = self.take.grid else {
            return evenly(&self.take.triangles, MOST_TRIANGLES).map(|[a, b, c]| vec![a, b, c, a]).collect();
        };
        let [columns, rows] = [grid.columns, grid.rows].map(|count| spread(count, 3 * MOST_LINES));
        let wefts =
            spread(grid.rows, MOST_LINES).map(|row| columns.clone().map(|column| grid.node([row, column])).collect());
        let warps =
            spread(grid.columns, MOST_LINES).map(|column| rows.clone().map(|row| grid.node([row, column])).collect());
        wefts.chain(warps).collect()
    }

    fn film(&self, frames: &[usize]) -> Film {
        let lines = self.lines();
        let cloth = |&frame: &usize| {
            lines.iter().map(|line| line.iter().map(|&node| self.shapes[frame][node]).collect()).collect()
        };
        let cloud = |&frame: &usize| {
            evenly(&self.take.survey.frames[frame].cloud.points, MOST_POINTS).map(|point| vec![point]).collect()
        };
        Film::new(vec![
            Layer { class: "simulated cloth", frames: frames.iter().map(cloth).collect() },
            Layer { class: "recorded cloud", frames: frames.iter().map(cloud).collect() },
        ])
    }

    pub fn motion(&self) -> String {
        let seconds = self.take.timing().end - self.take.survey.frames[0].time;
        self.film(&spread(self.shapes.len(), MOST_FRAMES).collect::<Vec<_>>()).moving(seconds)
    }

    /// Some frames of the motion, side by side.
    pub fn stills(&self) -> String {
        let frames: Vec<usize> = spread(self.shapes.len(), STILLS + 1).skip(1).collect();
        let captions = frames.iter().map(|&frame| format!("{:.2} s", self.take.survey.frames[frame].time));
        self.film(&frames).stills(captions)
    }

    pub fn error_over_time(&self) -> Chart {
        let (errors, frames) = (&self.comparison.errors, &self.take.survey.frames);
        let squares: Vec<_> = errors.origins.iter().map(|origin| origin.frame).zip(errors.squares()).collect();
        let error =
            |part: &[(usize, f64)]| (frames[part[0].0].time, 1e3 * root_mean(part.iter().map(|&(_, square)| square)));
        let moves = frames.iter().zip(&self.take.survey.squared_motion).filter(|(_, squares)| !squares.is_empty());
        let motion = moves.map(|(frame, squares)| (frame.time, 1e3 * root_mean(squares.iter().copied()))).collect();
        distances_over_time(vec![
            Series {
                name: "from the fitted cloth".to_owned(),
                points: squares.chunk_by(|a, b| a.0 == b.0).map(error).collect(),
            },
            Series { name: "from the first shape".to_owned(), points: motion },
        ])
    }
}
