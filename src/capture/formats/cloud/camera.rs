//! A depth camera's intrinsics and pose, from JSON or from a bare matrix.

use crate::error::{Error, Result};
use crate::files::Table;
use nalgebra::{Matrix3, Matrix4};
use serde_json::Value;

/// Metres for one step of a depth picture, where the file does not say.
const USUAL_STEP: f64 = 1e-3;

#[derive(Debug)]
pub(super) struct Camera {
    /// The focal lengths and the principal point, across and down (pixels).
    pub focal: [f64; 2],
    pub centre: [f64; 2],
    /// The pictures' width and height, if the file has them.
    pub size: Option<[f64; 2]>,
    /// Metres for one step of depth.
    pub step: f64,
    /// From the camera's frame to the world's, in metres.
    pub pose: Option<Matrix4<f64>>,
}

/// All numbers in a value, in order. ROS and OpenCV put a matrix under `data`.
fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Object(matrix) => matrix.get("data").map(numbers).unwrap_or_default(),
        Value::String(text) => text.trim().parse().into_iter().filter(|number: &f64| number.is_finite()).collect(),
        other => other.as_f64().into_iter().collect(),
    }
}

/// `[fx, fy, cx, cy]` of a pinhole matrix of 3 × 3 or 4 × 4, by rows or by columns.
fn pinhole(entries: &[f64]) -> Option<[f64; 4]> {
    let matrix = match entries.len() {
        9 => Matrix3::from_row_slice(entries),
        16 => Matrix4::from_row_slice(entries).fixed_view::<3, 3>(0, 0).into(),
        _ => return None,
    };
    let matrix = if matrix.m31 == 0.0 { matrix } else { matrix.transpose() };
    (matrix.m33 == 1.0).then_some([matrix.m11, matrix.m22, matrix.m13, matrix.m23])
}

/// A rigid transform of 4 × 4, by rows or by columns.
fn rigid(entries: &[f64]) -> Option<Matrix4<f64>> {
    let matrix = (entries.len() == 16).then(|| Matrix4::from_row_slice(entries))?;
    let matrix = if matrix.fixed_view::<1, 3>(3, 0).norm() == 0.0 { matrix } else { matrix.transpose() };
    matrix.fixed_view::<3, 3>(0, 0).into_owned().is_special_orthogonal(1e-2).then_some(matrix)
}

impl Camera {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let file: Value = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).map_err(|error| Error::input(name, format!("this is not JSON ({error})")))?
        } else {
            let table = Table::new(name, text, 3);
            let rows = table.rows().filter(|row| !row.is_comment());
            let cells =
                rows.map(|row| (0..row.filled()).map(|column| table.required(&row, column, "number")).collect());
            serde_json::json!({ "k": cells.collect::<Result<Vec<Vec<f64>>>>()? })
        };
        let under = |keys: &str| {
            let is_wanted =
                |(key, _): &(&String, &Value)| keys.split(' ').any(|wanted| key.eq_ignore_ascii_case(wanted));
            file.as_object()?.iter().find(is_wanted).map(|(_, value)| numbers(value))
        };
        let one = |keys: &str| under(keys)?.first().copied();
        let named = || Some([one("fx")?, one("fy")?, one("cx ppx")?, one("cy ppy")?]);
        let [fx, fy, cx, cy] = named()
            .or_else(|| pinhole(&under("k intrinsic_matrix camera_matrix cam_k intrinsics")?))
            .filter(|[fx, fy, ..]| *fx > 0.0 && *fy > 0.0)
            .ok_or_else(|| {
                Error::input(
                    name,
                    "it has no intrinsics; give fx, fy, cx and cy in pixels, or their 3 × 3 matrix as `k`",
                )
            })?;
        // Libraries differ on whether the scale is metres a step or steps a metre. No camera's step is over a metre.
        let scale = under("depth_scale depth_units").map_or(Some(USUAL_STEP), |numbers| numbers.first().copied());
        let step =
            scale.map(|scale| scale.min(scale.recip())).filter(|step| (1e-6..0.1).contains(step)).ok_or_else(|| {
                Error::input(name, "`depth_scale` must be the metres for one step of depth, such as 0.001")
            })?;
        let unfit = || Error::input(name, "`pose` must be a rigid 4 × 4 matrix from the camera's frame to the world's");
        let pose = under("pose camera_to_world").map(|entries| rigid(&entries).ok_or_else(unfit)).transpose()?;
        Ok(Self {
            focal: [fx, fy],
            centre: [cx, cy],
            size: one("width").zip(one("height")).map(Into::into),
            step,
            pose,
        })
    }
}
