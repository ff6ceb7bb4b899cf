//! The fabric as a U3M 1.1 material, with the curves that a Browzwear fabric analyser (FAB) would measure.

use crate::error::Result;
use crate::files::{check_not_input, write_file};
use crate::material::{CENTIMETRE, DIRECTIONS, GRAM_FORCE, Material, WARP, WEFT, Yarns};
use crate::scene::{Scene, Strip};
use crate::work::Task;
use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::path::Path;

/// Of the specimen, and between the clamps in the tests whose keys end in 1 and in 2 (cm).
const WIDTH: u32 = 5;
const GAUGES: [f64; 2] = [2.0, 8.0];
/// A strip is pulled to this tension (N/m), but no further than this strain.
const MOST_TENSION: f64 = 400.0;
const MOST_STRAIN: f64 = 0.2;
/// A buckle closes the clamps by this share of the gauge, in so many steps.
const CLOSED: f64 = 0.4;
const BUCKLE_STEPS: u32 = 12;
/// The force (gf) at which the thickness is given.
const PRESSED: f64 = -5.0;
const NOTE: &str = "Simulated by yarnfit's virtual lab; nothing in it was measured on a fabric analyser.";

/// A test's keys. No machine has the number 0, or takes 0 samples a second.
fn test(samples_tree: Value) -> Value {
    let time = jiff::Timestamp::now().as_second();
    json!({"freq": 0, "width": WIDTH, "samplesTree": samples_tree, "hwSerialNumber": 0, "hwVersion": 0, "testVersion": 0, "time": time})
}

/// Displacements (m) and forces (N), out to the sample at the `turn` and back.
fn cycle(gauge: f64, samples: &[[f64; 2]], turn: usize) -> Value {
    let branch = |samples: &[[f64; 2]]| -> Vec<f64> {
        samples.iter().flat_map(|[moved, force]| [gauge + moved / CENTIMETRE, force / GRAM_FORCE]).collect()
    };
    let mut keys = test(json!([branch(&samples[..=turn]), branch(&samples[turn..])]));
    keys["length"] = gauge.into();
    keys
}

fn buckle(yarns: &Yarns<f64>, angle: f64, gauge: f64) -> Value {
    let steps = (1..=BUCKLE_STEPS).chain((1..BUCKLE_STEPS).rev());
    let closings = steps.map(|step| CLOSED * gauge * CENTIMETRE * f64::from(step) / f64::from(BUCKLE_STEPS));
    let pushes = yarns.elastica(angle).pushes(gauge * CENTIMETRE, closings.clone());
    let width = f64::from(WIDTH) * CENTIMETRE;
    let samples: Vec<_> = closings.zip(pushes).map(|(closing, push)| [-closing, -width * push]).collect();
    cycle(gauge, &samples, BUCKLE_STEPS as usize - 1)
}

fn pull(material: &Material, angle: f64, gauge: f64) -> Result<Value> {
    let yarns = material.0.yarns();
    let (sheet, strip) = (yarns.sheet(), Strip::new(angle, f64::from(WIDTH) * CENTIMETRE, gauge * CENTIMETRE));
    let along = [WARP, WEFT].map(|way| {
        yarns.crimp.map_or(MOST_TENSION / sheet.stretch[way], |crimp| crimp.strain_under(way, MOST_TENSION, false))
    });
    let strain = match angle {
        0.0 => along[WARP],
        90.0 => along[WEFT],
        // In a strip that is wider than it is long, yarns run from clamp to clamp even on the bias.
        _ if strip.width > strip.gauge => along[WARP] + along[WEFT],
        _ => (MOST_TENSION / sheet.shear + along[WARP] + along[WEFT]) / 4.0,
    };
    let pulled = strip.pull(material, &[strain.min(MOST_STRAIN) * strip.gauge, 0.0])?;
    let samples: Vec<_> =
        pulled.displacement.iter().zip(&pulled.force).map(|(&moved, &force)| [moved, force]).collect();
    Ok(cycle(gauge, &samples, samples.windows(2).take_while(|pair| pair[1][0] > pair[0][0]).count()))
}

/// The physics file.
pub(super) fn physics(scene: &Scene, dropped: &[String]) -> Result<String> {
    let (material, yarns) = (scene.material(), scene.spec.material.yarns());
    let task = Task::new("pulling strips", DIRECTIONS.len() * GAUGES.len());
    let specimen = |&(_, angle): &(&str, f64)| -> Result<Value> {
        let [short, long] = GAUGES.map(|gauge| task.count(pull(&material, angle, gauge)));
        let [near, far] = GAUGES.map(|gauge| buckle(&yarns, angle, gauge));
        Ok(json!({"S1": short?, "S2": long?, "U1": near, "D1": near, "D2": far, "width": WIDTH}))
    };
    let specimens: Vec<Value> = DIRECTIONS.par_iter().map(specimen).collect::<Result<_>>()?;
    let mut raw =
        json!({"M": 1e3 * yarns.sheet().weight, "T": test(json!([[yarns.thickness() / CENTIMETRE, PRESSED]]))});
    DIRECTIONS.iter().zip(specimens).for_each(|((key, _), specimen)| raw[key] = specimen);
    let own = json!({"simulated": true, "note": NOTE, "material": scene.material_to_toml(), "dropped": dropped});
    Ok(format!("{}\n", json!({"schema": "1.1", "raw_data": raw, "custom": {"yarnfit": own}})))
}

/// What the `.u3m` file itself says of the fabric.
#[derive(Clone, Debug)]
pub(super) struct Cover {
    id: String,
    /// g/m² and mm.
    weight: f64,
    thickness: f64,
}

impl Cover {
    pub fn of(scene: &Scene) -> Self {
        // A UUID in the form of version 4. The same material gets the same one, so that a library can tell.
        let hex: String = Sha256::digest(scene.material_to_toml()).iter().map(|byte| format!("{byte:02x}")).collect();
        let id = format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30]);
        let yarns = scene.spec.material.yarns();
        Self { id, weight: 1e3 * yarns.sheet().weight, thickness: 1e3 * yarns.thickness() }
    }

    pub fn save(&self, path: &Path, physics: &str) -> Result<()> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        // The schema allows none of these in a file's name.
        let beside =
            name.replace(|letter: char| letter.is_control() || r#"<>:"\|"#.contains(letter), "_") + ".physics.json";
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let keys = json!({
            "schema": "1.1",
            "material": {
                "id": self.id, "name": name, "description": NOTE, "created": now, "modified": now,
                "front": null, "back": null, "side": null, "metadata": null,
                "physics": {
                    "weight": self.weight, "thickness": self.thickness, "devices": {"fab": beside},
                    "composition": null, "material_type": {"type": "Woven", "name": null}, "construction": null,
                },
            },
            "custom": {"yarnfit": {"simulated": true}},
        });
        check_not_input(path)?;
        write_file(&path.with_file_name(&beside), |out| out.write_all(physics.as_bytes()))?;
        write_file(path, |out| writeln!(out, "{keys:#}"))
    }
}
