//! A C3D file's numbers, and its section of named parameters.

use crate::files::decode;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Processor {
    Intel,
    Dec,
    Mips,
}

impl Processor {
    pub fn word(self, bytes: &[u8]) -> u16 {
        if self == Self::Mips {
            u16::from_be_bytes([bytes[0], bytes[1]])
        } else {
            u16::from_le_bytes([bytes[0], bytes[1]])
        }
    }

    pub fn float(self, bytes: &[u8]) -> f64 {
        let (first, second) = (u32::from(self.word(bytes)), u32::from(self.word(&bytes[2..])));
        match self {
            Self::Intel => f32::from_bits(second << 16 | first).into(),
            Self::Mips => f32::from_bits(first << 16 | second).into(),
            // The VAX has the high word first, and an exponent that is larger by two.
            Self::Dec => f64::from(f32::from_bits(first << 16 | second)) / 4.0,
        }
    }
}

struct Parameter<'a> {
    /// Bytes an element; -1 for text.
    kind: i8,
    dimensions: &'a [u8],
    data: &'a [u8],
}

impl Parameter<'_> {
    fn texts(&self) -> Vec<String> {
        let width = self.dimensions.first().map_or(1, |&width| usize::from(width).max(1));
        let text = |bytes: &[u8]| decode(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned();
        self.data.chunks(width).map(text).collect()
    }

    /// A count that may be a word, two words or a float.
    fn count(&self, processor: Processor) -> Option<usize> {
        match (self.kind, self.data.len()) {
            (2, 2) => Some(processor.word(self.data).into()),
            (2, 4) => Some(usize::from(processor.word(self.data)) | usize::from(processor.word(&self.data[2..])) << 16),
            (4, 4) => Some(processor.float(self.data) as usize),
            _ => None,
        }
    }
}

/// The parameters by `GROUP:NAME`, as far as the section is sound.
fn by_name(mut section: &[u8], processor: Processor) -> HashMap<String, Parameter<'_>> {
    let mut groups = HashMap::new();
    let mut found = Vec::new();
    let mut read_next = || {
        let (&[length, group], rest) = section.split_first_chunk()?;
        let (name, rest) =
            rest.split_at_checked((length as i8).unsigned_abs().into()).filter(|(name, _)| !name.is_empty())?;
        let name = String::from_utf8_lossy(name).to_uppercase();
        let group = group as i8;
        if group < 0 {
            groups.insert(group.unsigned_abs(), name);
        } else {
            let (&[_, _, kind, rank], body) = rest.split_first_chunk()?;
            let (dimensions, body) = body.split_at_checked(rank.into())?;
            let size = dimensions
                .iter()
                .try_fold(usize::from((kind as i8).unsigned_abs()), |size, &side| size.checked_mul(side.into()))?;
            found.push((
                group.unsigned_abs(),
                name,
                Parameter { kind: kind as i8, dimensions, data: body.get(..size)? },
            ));
        }
        section = rest.get(Some(usize::from(processor.word(rest.get(..2)?))).filter(|&offset| offset > 0)?..)?;
        Some(())
    };
    while read_next().is_some() {}
    found
        .into_iter()
        .filter_map(|(group, name, parameter)| Some((format!("{}:{name}", groups.get(&group)?), parameter)))
        .collect()
}

pub(super) struct Parameters<'a> {
    all: HashMap<String, Parameter<'a>>,
    processor: Processor,
}

impl<'a> Parameters<'a> {
    pub fn new(section: &'a [u8], processor: Processor) -> Self {
        Self { all: by_name(section, processor), processor }
    }

    pub fn count(&self, key: &str) -> Option<usize> {
        self.all.get(key)?.count(self.processor)
    }

    /// A list of texts, which goes on in `KEY2` and so on where it has over 255.
    pub fn texts(&self, key: &str) -> impl Iterator<Item = String> {
        let keys = std::iter::once(key.to_owned()).chain((2..).map(move |page| format!("{key}{page}")));
        keys.map_while(|key| self.all.get(&key)).flat_map(Parameter::texts)
    }
}
