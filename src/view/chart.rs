//! Line charts as PNG or SVG, in a font that is built in.

use plotters::coord::Shift;
use plotters::prelude::*;
use std::io;

pub(super) const FONT: &str = "sans-serif";
/// After Okabe and Ito: colours that stay apart for colour-blind readers.
pub(super) const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(110, 110, 110),
];
const LEGEND_WIDTH: u32 = 270;
/// The width of a chart for a phone, which has its legend below, and its height without that.
const NARROW: u32 = 360;
const NARROW_HEIGHT: u32 = 280;
/// A series with more points than this is drawn without dots.
const MOST_DOTS: usize = 70;

pub(super) struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub(super) struct Chart {
    pub title: &'static str,
    pub x_label: &'static str,
    pub y_label: &'static str,
    /// Whether x counts something, and so has whole ticks.
    pub x_is_count: bool,
    pub y_is_logarithmic: bool,
    pub series: Vec<Series>,
}

pub(super) fn failed(error: impl ToString) -> io::Error {
    io::Error::other(error.to_string())
}

pub(super) fn register_font() -> io::Result<()> {
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| failed("the built-in font is damaged"))
}

pub(super) fn render(
    [width, height]: [u32; 2],
    draw: impl FnOnce(&DrawingArea<BitMapBackend<'_>, Shift>) -> io::Result<()>,
) -> io::Result<image::RgbImage> {
    let mut image = image::RgbImage::new(width, height);
    draw(&BitMapBackend::with_buffer(&mut image, (width, height)).into_drawing_area())?;
    Ok(image)
}

pub(super) fn write_png(
    out: &mut dyn io::Write,
    size: [u32; 2],
    draw: impl FnOnce(&DrawingArea<BitMapBackend<'_>, Shift>) -> io::Result<()>,
) -> io::Result<()> {
    render(size, draw)?.write_with_encoder(image::codecs::png::PngEncoder::new(out)).map_err(failed)
}

/// Writes a few words into the top left corner.
pub(super) fn stamp(image: &mut image::RgbImage, text: &str) {
    let size = image.dimensions();
    let height = image.height() / 28;
    let area = BitMapBackend::with_buffer(image, size).into_drawing_area();
    let drawn = register_font().and_then(|()| area.draw(&Text::new(text, (8, 8), (FONT, height))).map_err(failed));
    drawn.expect("the built-in font draws into memory");
}

pub(super) fn save_image(path: &std::path::Path, image: &image::RgbImage) -> crate::error::Result<()> {
    crate::files::write_file(path, |out| {
        image.write_with_encoder(image::codecs::png::PngEncoder::new(out)).map_err(failed)
    })
}

impl Chart {
    pub fn write_png(&self, out: &mut dyn io::Write) -> io::Result<()> {
        write_png(out, [1100, 560], |area| self.draw(area, 17))
    }

    /// For a wide page and for a narrow one, of which the style sheet shows one.
    pub fn svg(&self) -> io::Result<String> {
        let drawn = |class: &str, sides: (u32, u32), size: u32| {
            let mut text = String::new();
            self.draw(&SVGBackend::with_string(&mut text, sides).into_drawing_area(), size)?;
            Ok(format!("<div class=\"{class}\">{text}</div>"))
        };
        let narrow = (NARROW, NARROW_HEIGHT + 8 + 20 * self.series.len() as u32);
        [drawn("wide", (940, 340), 15), drawn("narrow", narrow, 15)].into_iter().collect()
    }

    /// The points as drawn. A logarithmic axis shows a zero at the bottom of what else there is.
    fn plotted(&self) -> Vec<Vec<(f64, f64)>> {
        let all = self.series.iter().flat_map(|series| &series.points);
        let floor = all.map(|point| point.1).filter(|&y| y > 0.0).reduce(f64::min).unwrap_or(1e-30);
        let place = |&(x, y): &(f64, f64)| (x, if self.y_is_logarithmic { y.max(floor).log10() } else { y });
        self.series
            .iter()
            .map(|series| series.points.iter().map(place).filter(|point| point.1.is_finite()).collect())
            .collect()
    }

    pub fn draw<Backend: DrawingBackend>(&self, area: &DrawingArea<Backend, Shift>, size: u32) -> io::Result<()> {
        register_font()?;
        let plotted = self.plotted();
        let extent = |coordinate: fn(&(f64, f64)) -> f64| {
            let values = || plotted.iter().flatten().map(coordinate);
            (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(0.0))
        };
        let (left, right) = extent(|point| point.0);
        let (low, high) = extent(|point| point.1);
        let margin = (0.06 * (high - low)).max(if self.y_is_logarithmic { 0.02 } else { 1e-9 });
        let heights =
            if self.y_is_logarithmic { low - margin..high + margin } else { low.min(0.0)..high.max(0.0) + margin };
        let widths = left..if right > left { right } else { left + 1.0 };
        let is_wide = high - low > 3.0;

        area.fill(&WHITE).map_err(failed)?;
        let (width, is_narrow) = (area.dim_in_pixel().0, area.dim_in_pixel().0 <= NARROW);
        let (plot, legend) = if is_narrow {
            area.split_vertically(NARROW_HEIGHT)
        } else {
            area.split_horizontally(width - LEGEND_WIDTH)
        };
        let mut chart = ChartBuilder::on(&plot)
            .caption(self.title, (FONT, size + 4))
            .margin(12)
            .x_label_area_size(3 * size)
            .y_label_area_size(11 * size / 2)
            .build_cartesian_2d(widths.clone(), heights)
            .map_err(failed)?;
        let y_tick = |&y: &f64| match (self.y_is_logarithmic, is_wide) {
            (true, true) if (y - y.round()).abs() < 1e-9 => format!("1e{y:.0}"),
            (true, true) => String::new(),
            (true, false) => super::text::number(10f64.powf(y), 2),
            (false, _) => super::text::number(y, 3),
        };
        let most = if is_narrow { 6 } else { 11 };
        let ticks = if self.x_is_count { ((widths.end - widths.start) as usize + 1).min(most) } else { most };
        chart
            .configure_mesh()
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .x_labels(ticks)
            .x_label_formatter(&|&x| format!("{}", (x * 1e6).round() / 1e6 + 0.0))
            .y_label_formatter(&y_tick)
            .max_light_lines(0)
            .bold_line_style(RGBColor(228, 228, 228))
            .label_style((FONT, size))
            .draw()
            .map_err(failed)?;
        for (index, (series, points)) in self.series.iter().zip(plotted).enumerate().rev() {
            // Once the colours run out, dots turn to rings.
            let colour = COLOURS[index % COLOURS.len()];
            let dot = if index < COLOURS.len() { colour.filled() } else { colour.stroke_width(1) };
            let stroke = colour.stroke_width(if index < COLOURS.len() { 2 } else { 1 });
            // A thick line that turns back would get a long spike, so each leg is drawn apart.
            let turns = (2..points.len())
                .filter(|&at| (points[at].0 < points[at - 1].0) != (points[at - 1].0 < points[at - 2].0));
            let ends: Vec<usize> = [1].into_iter().chain(turns).chain([points.len().max(1)]).collect();
            for leg in ends.windows(2).filter_map(|ends| points.get(ends[0] - 1..ends[1])) {
                chart.draw_series(LineSeries::new(leg.iter().copied(), stroke)).map_err(failed)?;
            }
            chart
                .draw_series(
                    points.iter().filter(|_| points.len() <= MOST_DOTS).map(|&point| Circle::new(point, 4, dot)),
                )
                .map_err(failed)?;
            let y = (if is_narrow { 4 } else { 50 } + index as u32 * (size + 5)) as i32;
            legend.draw(&Circle::new((8, y + size as i32 / 3), 4, dot)).map_err(failed)?;
            legend.draw(&Text::new(series.name.as_str(), (20, y), (FONT, size))).map_err(failed)?;
        }
        area.present().map_err(failed)
    }
}
