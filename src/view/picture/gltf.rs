//! Binary glTF 2.0. A part that moves has one morph target for each frame after the first.

use super::shapes::Part;
use crate::geometry::Point;
use serde_json::{Value, json};
use std::io;

const FLOAT: u32 = 5126;
const UNSIGNED: u32 = 5125;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

#[derive(Default)]
struct Store {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Store {
    /// Returns the accessor's number.
    fn add(&mut self, words: impl Iterator<Item = [u8; 4]>, target: Option<u32>, mut accessor: Value) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(words.flatten());
        let mut view = json!({"buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start});
        target.into_iter().for_each(|target| view["target"] = target.into());
        accessor["bufferView"] = self.views.len().into();
        self.views.push(view);
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    fn floats<const N: usize>(&mut self, values: &[[f32; N]], target: Option<u32>) -> usize {
        let [min, max] = [f32::min, f32::max]
            .map(|pick| (0..N).map(|axis| values.iter().map(|value| value[axis]).reduce(pick)).collect::<Vec<_>>());
        let accessor = json!({"componentType": FLOAT, "count": values.len(), "type": (["SCALAR", "VEC2", "VEC3"][N - 1]), "min": min, "max": max});
        self.add(values.iter().flatten().map(|value| value.to_le_bytes()), target, accessor)
    }

    /// The vertices and normals of `part`, less those of `base`, with Y up.
    fn attributes(&mut self, part: &Part, base: Option<&Part>) -> Value {
        let mut store = |of: fn(&Part) -> &[Point]| {
            let turned = |(index, point): (usize, &Point)| {
                let point = point - base.map_or(Point::zeros(), |base| of(base)[index]);
                [point.x, point.z, -point.y].map(|value| value as f32)
            };
            self.floats(&of(part).iter().enumerate().map(turned).collect::<Vec<_>>(), Some(VERTICES))
        };
        json!({"POSITION": store(|part| &part.vertices), "NORMAL": store(|part| &part.normals)})
    }
}

/// `poses` holds each frame's time (s) and parts.
pub(super) fn write(poses: &[(f64, Vec<Part>)], mark: Option<&str>, out: &mut dyn io::Write) -> io::Result<()> {
    let mut store = Store::default();
    let mut meshes = vec![];
    let mut materials = vec![];
    let mut nodes = vec![];
    let mut channels = vec![];
    for (index, part) in poses[0].1.iter().enumerate() {
        let corners = part.triangles.iter().flatten().map(|&corner| (corner as u32).to_le_bytes());
        let indices = store.add(
            corners,
            Some(INDICES),
            json!({"componentType": UNSIGNED, "count": 3 * part.triangles.len(), "type": "SCALAR"}),
        );
        let mut primitive = json!({"attributes": store.attributes(part, None), "indices": indices, "material": index});
        if !part.uvs.is_empty() {
            // glTF counts V from the top.
            let uvs: Vec<_> = part.uvs.iter().map(|&[u, v]| [u as f32, 1.0 - v as f32]).collect();
            primitive["attributes"]["TEXCOORD_0"] = store.floats(&uvs, Some(VERTICES)).into();
        }
        let later = poses[1..].iter().map(|(_, parts)| &parts[index]);
        if later.clone().any(|later| later.vertices != part.vertices) {
            primitive["targets"] = later.map(|later| store.attributes(later, Some(part))).collect();
            channels.push(json!({"sampler": 0, "target": {"node": index, "path": "weights"}}));
        }
        let [red, green, blue] = part.colour;
        let (alpha, mode) = if part.is_translucent { (0.4, "BLEND") } else { (1.0, "OPAQUE") };
        let surface =
            json!({"baseColorFactor": [red, green, blue, alpha], "metallicFactor": 0, "roughnessFactor": 0.8});
        materials
            .push(json!({"name": part.name, "doubleSided": true, "alphaMode": mode, "pbrMetallicRoughness": surface}));
        meshes.push(json!({"primitives": [primitive]}));
        nodes.push(json!({"name": part.name, "mesh": index}));
    }
    let scene = json!({"nodes": (0..nodes.len()).collect::<Vec<_>>()});
    let mut file = json!({"asset": {"version": "2.0", "generator": "yarnfit"}, "scene": 0, "scenes": [scene], "nodes": nodes, "meshes": meshes, "materials": materials});
    mark.into_iter().for_each(|mark| file["asset"]["extras"] = json!({"note": mark}));
    if !channels.is_empty() {
        let times: Vec<_> = poses.iter().map(|(time, _)| [*time as f32]).collect();
        let weights: Vec<_> = (0..poses.len())
            .flat_map(|frame| (1..poses.len()).map(move |target| [f32::from(frame == target)]))
            .collect();
        let sampler = json!({"input": store.floats(&times, None), "output": store.floats(&weights, None), "interpolation": "LINEAR"});
        file["animations"] = json!([{"samplers": [sampler], "channels": channels}]);
    }
    file["buffers"] = json!([{"byteLength": store.bytes.len()}]);
    file["bufferViews"] = store.views.into();
    file["accessors"] = store.accessors.into();

    let mut text = serde_json::to_vec(&file)?;
    text.resize(text.len().next_multiple_of(4), b' ');
    let length = |bytes: usize| {
        u32::try_from(bytes)
            .map(u32::to_le_bytes)
            .map_err(|_| io::Error::other("a .glb holds at most 4 GB; write OBJ frames"))
    };
    let all = length(28 + text.len() + store.bytes.len())?;
    let of_text = length(text.len())?;
    let of_data = length(store.bytes.len())?;
    [&b"glTF\x02\0\0\0"[..], &all, &of_text, b"JSON", &text, &of_data, b"BIN\0", &store.bytes]
        .iter()
        .try_for_each(|bytes| out.write_all(bytes))
}
