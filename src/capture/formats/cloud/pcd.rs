//! The points of a PCD file: in text, in binary, or compressed.

use pcd_rs::{DataKind, DynReader, Field, PcdMeta};

/// LZF packs no more than this many bytes into one.
const MOST_COMPRESSION: u64 = 90;

/// Whether the `data` can hold what the header claims. The parser would allocate on the header's word.
fn is_whole(meta: &PcdMeta, data: &[u8]) -> Option<bool> {
    let size = |bytes: fn(&pcd_rs::FieldDef) -> u64| {
        let row =
            meta.field_defs.iter().try_fold(0u64, |sum, field| sum.checked_add(field.count.checked_mul(bytes(field))?));
        row?.checked_mul(meta.num_points)
    };
    let (unpacked, length) = (size(|field| field.kind.byte_size() as u64)?, data.len() as u64);
    Some(match meta.data {
        DataKind::Ascii => size(|_| 1)? <= length,
        DataKind::Binary => unpacked <= length,
        DataKind::BinaryCompressed => {
            let [packed, stated] = data.as_chunks().0.first_chunk()?.map(|size| u64::from(u32::from_le_bytes(size)));
            packed <= length && stated == unpacked && stated <= MOST_COMPRESSION * packed
        }
    })
}

fn number(field: &Field) -> Option<f32> {
    match field {
        Field::F32(values) => values.first().copied(),
        Field::F64(values) => values.first().map(|&value| value as f32),
        Field::I32(values) => values.first().map(|&value| value as f32),
        Field::I16(values) => values.first().map(|&value| value.into()),
        _ => None,
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<[f32; 3]>, String> {
    let mut data = bytes;
    let meta = PcdMeta::from_reader(&mut data).map_err(|error| format!("it has no PCD header ({error})"))?;
    let cut = |cause: String| format!("its {} points are cut short or damaged ({cause})", meta.num_points);
    if is_whole(&meta, data) != Some(true) {
        return Err(cut("the file's size does not suit them".to_owned()));
    }
    // Records have no place for padding.
    let column = |axis| meta.field_defs.iter().filter(|field| !field.is_padding()).position(|field| field.name == axis);
    let lacks = || "it has no fields x, y and z of real numbers".to_owned();
    let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(column) else { return Err(lacks()) };
    let point = |record: pcd_rs::Result<pcd_rs::DynRecord>| {
        let fields = record.map_err(|error| cut(error.to_string()))?.0;
        let value = |column: usize| fields.get(column).and_then(number).ok_or_else(lacks);
        Ok([value(x)?, value(y)?, value(z)?])
    };
    DynReader::from_bytes(bytes).map_err(|error| cut(error.to_string()))?.map(point).collect()
}
