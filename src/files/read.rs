//! Files in, within a size limit and in whatever encoding they were saved.

use super::guard::note_input;
use crate::error::{Error, Result};
use crate::work::check_memory;
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

const LARGEST_FILE: u64 = 2 << 30;
/// A mesh or a document takes about this many times the size of its text, while it is parsed.
const PARSED: f64 = 12.0;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_within(path, 1.0)
}

/// A file's bytes, if there is memory for so many `times` its size.
fn read_within(path: &Path, times: f64) -> Result<Vec<u8>> {
    let too_large = || Error::input(path.display(), "the file is larger than the limit of 2 GB; split it");
    note_input(path)?;
    let file = std::fs::File::open(path).map_err(Error::file(path, "read"))?;
    let size = file.metadata().map_err(Error::file(path, "read"))?.len();
    if size > LARGEST_FILE {
        return Err(too_large());
    }
    check_memory(times * size as f64, || "the file".to_owned(), "use a smaller one")
        .map_err(|problem| Error::input(path.display(), problem))?;
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe has no size to check beforehand.
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(Error::file(path, "read"))?;
    if bytes.len() as u64 > LARGEST_FILE { Err(too_large()) } else { Ok(bytes) }
}

/// The text of a file that is going to be parsed.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(decode(&read_within(path, PARSED)?).into_owned())
}

/// Text from UTF-8, UTF-16 or Windows-1252, without a byte-order mark, and with lines that end
/// in `\n` or `\r\n`.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // encoding_rs follows a byte-order mark, and takes this only where there is none. The detector crates
    // guess from language: they miss unmarked UTF-16, or misread a short text with one `µ` or `é`.
    let unmarked = match bytes {
        [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    let (text, ..) = unmarked.decode(bytes);
    if text.contains('\n') { text } else { text.replace('\r', "\n").into() }
}

#[cfg(test)]
mod tests {
    use super::decode;

    /// Short files, and the bare marker names of a C3D file.
    const TEXTS: [&str; 6] = ["time,marker\r\n0,épaule\r\n", "t;x (µm)\n0;1,5\n", "# 20°\n", "café", "µm", "hem"];

    fn assert_read_from(encode: impl Fn(&str) -> Vec<u8>) {
        for text in TEXTS {
            assert_eq!(decode(&encode(text)), text);
        }
    }

    fn marked(text: &str) -> String {
        format!("\u{feff}{text}")
    }

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn utf8_is_read_with_or_without_a_mark() {
        assert_read_from(|text| text.into());
        assert_read_from(|text| marked(text).into());
    }

    #[test]
    fn utf16_is_read_with_a_mark() {
        assert_read_from(|text| utf16(&marked(text), u16::to_le_bytes));
        assert_read_from(|text| utf16(&marked(text), u16::to_be_bytes));
    }

    #[test]
    fn utf16_is_read_without_a_mark() {
        assert_read_from(|text| utf16(text, u16::to_le_bytes));
        assert_read_from(|text| utf16(text, u16::to_be_bytes));
    }

    #[test]
    fn windows_1252_is_read() {
        // It agrees with the first 256 code points, but for 0x80 to 0x9f.
        assert_read_from(|text| text.chars().map(|letter| u8::try_from(letter).unwrap()).collect());
        assert_eq!(decode(b"5 \x80"), "5 €");
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line() {
        assert_eq!(decode(b"a\rb\r"), "a\nb\n");
        assert_eq!(decode(&utf16("a\rb\r", u16::to_le_bytes)), "a\nb\n");
    }
}
