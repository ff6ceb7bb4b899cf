//! What acts on a cloth over its first two seconds, as a sequence for the encoders.

use crate::geometry::Point;
use crate::scene::{Grid, Pose, Spec};
use crate::solver::Drive;
use nalgebra::Matrix3;

/// The encoders see this many spans of [`SPAN`] seconds.
pub(super) const SPANS: usize = 10;
pub(super) const SPAN: f64 = 0.2;
pub(super) const CONDITIONS: usize = 28;
pub(super) const GRAVITY: f64 = 9.81;
/// Stretch, bending, shear and drag, each over the weight, for a cloth in the middle of the presets.
const USUAL: [f64; 4] = [2500.0, 1e-4, 250.0, 4.0];
/// What a factor of e in each is worth, so that all have about the same spread.
pub(super) const SPREADS: [f64; 4] = [1.0, 2.0, 1.5, 1.0];

/// The four ratios that motion shows.
pub(super) fn ratios(scene: &Spec) -> [f64; 4] {
    let sheet = scene.material.yarns().sheet();
    let mean = |[warp, weft]: [f64; 2]| (warp * weft).sqrt();
    [mean(sheet.stretch), mean(sheet.bend), sheet.shear, scene.air.normal_drag].map(|value| value / sheet.weight)
}

/// Those, as numbers of about ±1.
pub(super) fn levels(scene: &Spec) -> [f32; 4] {
    std::array::from_fn(|index| ((ratios(scene)[index] / USUAL[index] + 1e-3).ln() / SPREADS[index]) as f32)
}

pub(super) fn ratio(index: usize, level: f64) -> f64 {
    USUAL[index] * (level * SPREADS[index]).exp()
}

/// A scene's outside forces, seen from its cloth.
pub(super) struct Outside<'a> {
    pub scene: &'a Spec,
    pub grid: Grid,
    pub pose: Pose,
    pub drive: &'a Drive,
    /// When the motion begins (s).
    pub start: f64,
}

impl Outside<'_> {
    /// Its rows are across the cloth, level and square to that, and up.
    pub fn frame(&self) -> Matrix3<f64> {
        let (across, up) = (self.pose.across, -Point::from(self.scene.gravity));
        let up = (up - across * across.dot(&up)).try_normalize(1e-6).unwrap_or(-self.pose.down);
        Matrix3::from_columns(&[across, up.cross(&across), up]).transpose()
    }

    fn shift(&self, grip: usize, time: f64) -> Point {
        self.drive.shift(grip, [self.start, self.start + time.max(0.0)], self.scene.recording.delay)[0]
    }

    /// The grips' mean displacement (m), some seconds after the start.
    pub fn carried(&self, time: f64) -> Point {
        (0..self.scene.grips.len()).map(|grip| self.shift(grip, time)).sum::<Point>()
            / self.scene.grips.len().max(1) as f64
    }

    pub fn wind(&self, time: f64) -> Point {
        Point::from(self.scene.air.wind) + self.drive.gust(self.start + time)
    }

    /// The grips' velocity and acceleration, over a tenth of a second each way.
    pub fn sway(&self, time: f64) -> [Point; 2] {
        let [before, now, after] = [-0.1, 0.0, 0.1].map(|by| self.carried(time + by));
        [(after - before) / 0.2, (after + before - now * 2.0) / 0.01]
    }

    /// [`SPANS`] rows of [`CONDITIONS`], in units of the cloth's height and of gravity.
    pub fn sequence(&self) -> Vec<f32> {
        let (scene, frame, [width, height]) = (self.scene, self.frame(), self.scene.size());
        let (grid, grips, speed) = (self.grid, scene.grip_of_nodes(), (GRAVITY * height).sqrt());
        let held_at_top = grips[..grid.columns].iter().flatten().count() as f64 / grid.columns as f64;
        let down = frame * self.pose.down;
        let fixed = [
            2.0 * (height / 0.6).ln(),
            2.0 * (width / height).ln(),
            (grid.nodes() as f64 / 80.0).ln(),
            2.0 * held_at_top - 1.0,
            f64::from(grips[0].is_some()),
            2.0 * down.y,
            2.0 * down.z + 1.0,
            Point::from(scene.gravity).norm() / GRAVITY - 1.0,
        ];
        let row = |span: usize| {
            let time = span as f64 * SPAN;
            let moments = [0.05, 0.15].into_iter().flat_map(|by| {
                let [velocity, acceleration] = self.sway(time + by);
                [self.wind(time + by) / speed, velocity * (2.0 / speed), acceleration * (3.0 / GRAVITY)]
                    .map(|vector| <[f64; 3]>::from(frame * vector))
            });
            let gathered = (self.shift(0, time) - self.shift(scene.grips.len().saturating_sub(1), time))
                .dot(&self.pose.across)
                / width;
            moments
                .flatten()
                .chain(fixed)
                .chain([4.0 * gathered, time - 1.0])
                .map(|value| value.clamp(-6.0, 6.0) as f32)
                .collect::<Vec<_>>()
        };
        (0..SPANS).flat_map(row).collect()
    }
}
