//! A sweep as a table, a plot and a sentence.

use super::chart::{FONT, failed, register_font, write_png};
use super::text::{millimetres, number, unit_of};
use crate::error::Result;
use crate::files::{write_file, write_folder};
use crate::fit::{Span, Sweep};
use plotters::coord::Shift;
use plotters::prelude::*;
use std::path::Path;
use std::{fmt, io};

const SIZE: u32 = 17;
const DIVERGED: RGBColor = RGBColor(200, 200, 200);

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;

/// An axis that counts a span's values, and is labelled with them.
struct Ticks<'a>(&'a Span);

impl Ticks<'_> {
    fn range(&self) -> std::ops::Range<f64> {
        -0.5..self.0.values.len() as f64 - 0.5
    }

    fn label(&self, place: f64) -> String {
        let value = self.0.values.get(place.round() as usize).filter(|_| (place - place.round()).abs() < 1e-6);
        value.map(|&value| number(value, 3)).unwrap_or_default()
    }

    fn title(&self) -> String {
        format!("{} ({})", self.0.key, unit_of(&self.0.key)).replace(" ()", "")
    }
}

impl Sweep {
    /// Writes `sweep.csv` and `sweep.png` into `folder`.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        write_folder(folder.as_ref(), &[], |draft| {
            write_file(&draft.join("sweep.csv"), |out| self.write_csv(out))?;
            write_file(&draft.join("sweep.png"), |out| write_png(out, [1000, 720], |area| self.draw(area)))
        })
    }

    fn write_csv(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        writer.write_record(self.spans.iter().map(|span| span.key.as_str()).chain(["rms_error"]))?;
        self.errors.iter().enumerate().try_for_each(|(point, error)| writer.serialize((self.values(point), error)))?;
        writer.flush()
    }

    fn draw(&self, area: &Area<'_>) -> io::Result<()> {
        register_font()?;
        area.fill(&WHITE).map_err(failed)?;
        let levels: Vec<Option<f64>> =
            self.errors.iter().map(|error| error.map(|error| (1e3 * error.max(1e-15)).log10())).collect();
        let [low, high] = [f64::min, f64::max].map(|pick| levels.iter().flatten().copied().reduce(pick).unwrap_or(0.0));
        let heights = low - 0.02..high + 0.02;
        let title = "RMS error (mm)";
        let level_label = |&level: &f64| number(10f64.powf(level), 3);
        let across = Ticks(&self.spans[0]);
        let down = self.spans.get(1).map(Ticks);
        let (plot, bar) = area.split_horizontally(area.dim_in_pixel().0 - if down.is_some() { 150 } else { 0 });
        let frame = |area, widths, heights| {
            let mut builder = ChartBuilder::on(area);
            builder
                .margin(16)
                .x_label_area_size(3 * SIZE)
                .y_label_area_size(6 * SIZE)
                .build_cartesian_2d(widths, heights)
                .map_err(failed)
        };
        let mut chart = frame(&plot, across.range(), down.as_ref().map_or(heights.clone(), Ticks::range))?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(8)
            .x_desc(across.title())
            .y_desc(down.as_ref().map_or(title.to_owned(), Ticks::title))
            .x_label_formatter(&|&place| across.label(place))
            .y_label_formatter(&|place| down.as_ref().map_or_else(|| level_label(place), |down| down.label(*place)))
            .label_style((FONT, SIZE))
            .draw()
            .map_err(failed)?;
        let columns = self.spans[0].values.len();
        let place = |point: usize, level: f64| {
            ((point % columns) as f64, if down.is_some() { (point / columns) as f64 } else { level })
        };
        let colour = |level: f64| ViridisRGB::get_color(((level - low) / (high - low).max(1e-9)).clamp(0.0, 1.0));
        if down.is_some() {
            let cell = |(point, level): (usize, &Option<f64>)| {
                let (x, y) = place(point, 0.0);
                Rectangle::new([(x - 0.5, y - 0.5), (x + 0.5, y + 0.5)], level.map_or(DIVERGED, colour).filled())
            };
            chart.draw_series(levels.iter().enumerate().map(cell)).map_err(failed)?;
            let mut scale = frame(&bar, 0.0..1.0, heights)?;
            scale
                .configure_mesh()
                .disable_mesh()
                .disable_x_axis()
                .y_desc(title)
                .y_label_formatter(&level_label)
                .label_style((FONT, SIZE))
                .draw()
                .map_err(failed)?;
            let level = |step: u8| low + (high - low) * f64::from(step) / 100.0;
            scale
                .draw_series((0..100).map(|step| {
                    Rectangle::new([(0.0, level(step)), (1.0, level(step + 1))], colour(level(step)).filled())
                }))
                .map_err(failed)?;
        } else {
            let points = levels.iter().enumerate().filter_map(|(point, level)| Some(place(point, (*level)?)));
            chart.draw_series(LineSeries::new(points, BLUE.filled().stroke_width(2)).point_size(3)).map_err(failed)?;
        }
        chart
            .draw_series(self.best().map(|(point, _)| Circle::new(place(point, low), 7, RED.stroke_width(2))))
            .map_err(failed)?;
        area.present().map_err(failed)
    }
}

/// Where the error is least, and how many runs diverged.
impl fmt::Display for Sweep {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((point, error)) = self.best() {
            let values = self
                .spans
                .iter()
                .zip(self.values(point))
                .map(|(span, value)| format!("{} = {}", span.key, number(value, 4)));
            writeln!(
                formatter,
                "The least error is {}, at {}.",
                millimetres(error),
                values.collect::<Vec<_>>().join(" and ")
            )?;
        }
        write!(
            formatter,
            "{} of {} runs diverged.",
            self.errors.iter().filter(|error| error.is_none()).count(),
            self.errors.len()
        )
    }
}
