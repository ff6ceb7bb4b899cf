//! The vertices of a PLY file, in text or in binary.

use serde::Deserialize;
use serde_ply::PlyReader;
use std::io::Read;

#[derive(Deserialize)]
struct Vertex {
    x: f32,
    y: f32,
    z: f32,
}

/// A row of any other element.
#[derive(Deserialize)]
struct Other {}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<[f32; 3]>, String> {
    let mut header = PlyReader::from_reader(bytes)
        .map(|reader| reader.header().clone())
        .map_err(|error| format!("it has no PLY header ({error})"))?;
    // The parser wants a text's last number to be followed by something.
    let end: &[u8] = if header.format == serde_ply::PlyFormat::Ascii { b"\n" } else { b"" };
    let mut reader = PlyReader::from_reader(bytes.chain(end)).map_err(|error| error.to_string())?;
    for element in header.elem_defs.drain(..) {
        let cut = |error| {
            format!(
                "its {} rows of `{}` are cut short or damaged ({error})",
                element.count,
                element.name.escape_debug()
            )
        };
        if element.count > bytes.len() {
            return Err(cut("the file is too short for them".to_owned()));
        }
        if element.name == "vertex" {
            if !["x", "y", "z"].iter().all(|axis| element.has_property(axis)) {
                break;
            }
            let vertices: Vec<Vertex> = reader.next_element().map_err(|error| cut(error.to_string()))?;
            return Ok(vertices.into_iter().map(|Vertex { x, y, z }| [x, y, z]).collect());
        }
        reader.next_element::<Vec<Other>>().map_err(|error| cut(error.to_string()))?;
    }
    Err("it has no vertices with x, y and z".to_owned())
}
