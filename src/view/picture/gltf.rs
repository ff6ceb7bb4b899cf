//! Binary glTF 2.0. A part that moves has one morph target for each frame after the first.

use super::shapes::Part;
use crate::geometry::Point;
use crate::work::Task;
use serde_json::{Value, json};
use std::io;

const FLOAT: u32 = 5126;
const UNSIGNED: u32 = 5125;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

/// Bytes that a vertex has in each frame: its place and its normal.
pub(super) const VERTEX_BYTES: usize = 24;

/// The vertices and the normals of a part, with Y up; or how they differ from those of the first frame.
pub(super) struct Attributes([Vec<[f32; 3]>; 2]);

fn with_y_up(point: Point) -> [f32; 3] {
    [point.x, point.z, -point.y].map(|value| value as f32)
}

impl Attributes {
    fn of(part: &Part) -> Self {
        Self([&part.vertices, &part.normals].map(|points| points.iter().copied().map(with_y_up).collect()))
    }

    /// `None` if the part has not moved from its `base`.
    pub fn change(base: &Part, part: &Part) -> Option<Self> {
        let change =
            |[from, to]: [&Vec<Point>; 2]| from.iter().zip(to).map(|(from, to)| with_y_up(to - from)).collect();
        (part.vertices != base.vertices)
            .then(|| Self([[&base.vertices, &part.vertices], [&base.normals, &part.normals]].map(change)))
    }
}

#[derive(Default)]
struct Store {
    /// One for each view, so that no large buffer has to grow.
    pieces: Vec<Vec<[u8; 4]>>,
    bytes: usize,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Store {
    /// Returns the accessor's number.
    fn add(&mut self, words: Vec<[u8; 4]>, target: Option<u32>, mut accessor: Value) -> usize {
        let mut view = json!({"buffer": 0, "byteOffset": self.bytes, "byteLength": 4 * words.len()});
        target.into_iter().for_each(|target| view["target"] = target.into());
        accessor["bufferView"] = self.views.len().into();
        self.bytes += 4 * words.len();
        self.pieces.push(words);
        self.views.push(view);
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    fn floats<const N: usize>(&mut self, values: Vec<[f32; N]>, target: Option<u32>) -> usize {
        let [min, max] = [f32::min, f32::max]
            .map(|pick| (0..N).map(|axis| values.iter().map(|value| value[axis]).reduce(pick)).collect::<Vec<_>>());
        let accessor = json!({"componentType": FLOAT, "count": values.len(), "type": (["SCALAR", "VEC2", "VEC3"][N - 1]), "min": min, "max": max});
        self.add(values.into_flattened().into_iter().map(f32::to_le_bytes).collect(), target, accessor)
    }

    fn attributes(&mut self, attributes: Attributes) -> Value {
        let [places, normals] = attributes.0.map(|values| self.floats(values, Some(VERTICES)));
        json!({"POSITION": places, "NORMAL": normals})
    }
}

/// `first` has the parts at time 0, and `later` each further frame's time (s) and the changes of those parts.
pub(super) fn write(
    first: &[Part],
    mut later: Vec<(f64, Vec<Option<Attributes>>)>,
    mark: Option<&str>,
    out: &mut dyn io::Write,
) -> io::Result<()> {
    let mut store = Store::default();
    let mut meshes = vec![];
    let mut materials = vec![];
    let mut nodes = vec![];
    let mut channels = vec![];
    for (index, part) in first.iter().enumerate() {
        let corners = part.triangles.iter().flatten().map(|&corner| (corner as u32).to_le_bytes());
        let indices = store.add(
            corners.collect(),
            Some(INDICES),
            json!({"componentType": UNSIGNED, "count": 3 * part.triangles.len(), "type": "SCALAR"}),
        );
        let mut primitive =
            json!({"attributes": store.attributes(Attributes::of(part)), "indices": indices, "material": index});
        if !part.uvs.is_empty() {
            // glTF counts V from the top.
            let uvs: Vec<_> = part.uvs.iter().map(|&[u, v]| [u as f32, 1.0 - v as f32]).collect();
            primitive["attributes"]["TEXCOORD_0"] = store.floats(uvs, Some(VERTICES)).into();
        }
        if later.iter().any(|(_, changes)| changes[index].is_some()) {
            let unmoved = || Attributes([(); 2].map(|()| vec![[0.0; 3]; part.vertices.len()]));
            let changes = later.iter_mut().map(|(_, changes)| changes[index].take().unwrap_or_else(unmoved));
            primitive["targets"] = changes.map(|change| store.attributes(change)).collect();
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
        let times: Vec<_> = [[0.0]].into_iter().chain(later.iter().map(|(time, _)| [*time as f32])).collect();
        let weights: Vec<_> = (0..times.len())
            .flat_map(|frame| (1..times.len()).map(move |target| [f32::from(frame == target)]))
            .collect();
        let sampler = json!({"input": store.floats(times, None), "output": store.floats(weights, None), "interpolation": "LINEAR"});
        file["animations"] = json!([{"samplers": [sampler], "channels": channels}]);
    }
    file["buffers"] = json!([{"byteLength": store.bytes}]);
    file["bufferViews"] = store.views.into();
    file["accessors"] = store.accessors.into();

    let mut text = serde_json::to_vec(&file)?;
    text.resize(text.len().next_multiple_of(4), b' ');
    let length = |bytes: usize| {
        u32::try_from(bytes)
            .map(u32::to_le_bytes)
            .map_err(|_| io::Error::other("a .glb holds at most 4 GB; write OBJ frames"))
    };
    let all = length(28 + text.len() + store.bytes)?;
    let of_text = length(text.len())?;
    let of_data = length(store.bytes)?;
    out.write_all(&[&b"glTF\x02\0\0\0"[..], &all, &of_text, b"JSON", &text, &of_data, b"BIN\0"].concat())?;
    let task = Task::new("writing the mesh", store.pieces.len());
    store.pieces.iter().try_for_each(|piece| task.count(out.write_all(piece.as_flattened())))
}
