//! Files in, within a size limit and in whatever encoding they were saved.

use crate::error::{Error, Result};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

const LARGEST_FILE: u64 = 2 << 30;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let too_large = || Error::input(path.display(), "the file is larger than the limit of 2 GB; split it");
    let file = std::fs::File::open(path).map_err(Error::file(path, "read"))?;
    let size = file.metadata().map_err(Error::file(path, "read"))?.len();
    if size > LARGEST_FILE {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe has no size to check beforehand.
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(Error::file(path, "read"))?;
    if bytes.len() as u64 > LARGEST_FILE { Err(too_large()) } else { Ok(bytes) }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path)?).into_owned())
}

/// Text from UTF-8, UTF-16 or Windows-1252, without a byte-order mark, and with lines that end
/// in `\n` or `\r\n`.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, _)), _) => encoding,
        (None, [1..=255, 0, 1..=255, 0, ..]) => UTF_16LE,
        (None, [0, 1..=255, 0, 1..=255, ..]) => UTF_16BE,
        (None, _) if std::str::from_utf8(bytes).is_ok() => UTF_8,
        (None, _) => WINDOWS_1252,
    };
    let text = encoding.decode_with_bom_removal(bytes).0;
    if text.contains('\n') { text } else { text.replace('\r', "\n").into() }
}
