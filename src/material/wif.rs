//! The Weaving Information File, version 1.1: sections of `key=value`, as in an INI file.

use crate::error::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};

const MOST_CROSSINGS: usize = 25_000_000;
const MOST_THREADS: usize = 250_000;

#[derive(Clone, Copy)]
struct Entry<'a> {
    section: &'a str,
    line: usize,
    key: &'a str,
    value: &'a str,
}

/// Numbers by their number, such as each thread's shafts.
type Lists = BTreeMap<usize, BTreeSet<usize>>;

pub(super) struct Wif<'a> {
    name: &'a str,
    /// By their names in capitals.
    sections: BTreeMap<String, Vec<Entry<'a>>>,
    pub warnings: Vec<String>,
}

impl<'a> Wif<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Result<Self> {
        let mut sections = BTreeMap::<_, Vec<_>>::new();
        let mut section = "";
        for (text, line) in text.lines().map(|line| line.split(';').next().unwrap_or_default().trim()).zip(1..) {
            let (key, value) = text.split_once('=').unwrap_or((text, ""));
            if let Some(header) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                section = header.trim();
                sections.entry(section.to_uppercase()).or_default();
            } else if !text.is_empty() {
                sections.entry(section.to_uppercase()).or_default().push(Entry {
                    section,
                    line,
                    key: key.trim(),
                    value: value.trim(),
                });
            }
        }
        let is_draft = sections.contains_key("WIF") || sections.contains_key("THREADING");
        let problem = "there is no [WIF] section; save the draft as a Weaving Information File";
        is_draft.then_some(Self { name, sections, warnings: Vec::new() }).ok_or_else(|| Error::input(name, problem))
    }

    fn entries(&self, section: &str) -> impl DoubleEndedIterator<Item = Entry<'a>> {
        self.sections.get(section).into_iter().flatten().copied()
    }

    fn find(&self, section: &str, key: &str) -> Option<Entry<'a>> {
        self.entries(section).rfind(|entry| entry.key.eq_ignore_ascii_case(key) && !entry.value.is_empty())
    }

    fn broken(&self, entry: Entry<'_>, problem: impl std::fmt::Display) -> Error {
        Error::input(
            format!("{}, line {}", self.name, entry.line),
            format!("[{}] {problem}", entry.section.to_uppercase()),
        )
    }

    fn whole(&self, entry: Entry<'_>, word: &str) -> Result<usize> {
        word.trim()
            .parse()
            .map_err(|_| self.broken(entry, format!("`{}` is not a whole number; correct the line", word.trim())))
    }

    fn wholes(&self, entry: Entry<'_>) -> Result<Vec<usize>> {
        entry.value.split(',').filter(|word| !word.trim().is_empty()).map(|word| self.whole(entry, word)).collect()
    }

    fn count(&self, section: &str, key: &str) -> Result<Option<usize>> {
        self.find(section, key).map(|entry| self.whole(entry, entry.value)).transpose()
    }

    fn flag(&self, section: &str, key: &str) -> Result<Option<bool>> {
        let read = |entry: Entry<'_>| match entry.value.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.broken(entry, format!("{} must be true or false", entry.key))),
        };
        self.find(section, key).map(read).transpose()
    }

    /// A section whose values are some of the loom's `parts`, its shafts or its treadles. 0 is none.
    fn lists(&self, section: &str, parts: &str) -> Result<Lists> {
        if !self.sections.contains_key(section) {
            return Err(Error::input(
                self.name,
                format!(
                    "there is no [{section}] section; a draft needs a threading, and a lift plan or a tie-up with a treadling"
                ),
            ));
        }
        let most = self.count("WEAVING", parts)?.filter(|&count| count > 0).unwrap_or(usize::MAX);
        let mut lists = Lists::new();
        for entry in self.entries(section) {
            let number = self.whole(entry, entry.key)?;
            let used = self.wholes(entry)?.into_iter().filter(|&part| part > 0).collect::<BTreeSet<_>>();
            if let Some(part) = used.last().filter(|&&part| part > most) {
                return Err(
                    self.broken(entry, format!("names {part}, and [WEAVING] has {parts}={most}; correct one of them"))
                );
            }
            if number > 0 && !used.is_empty() && lists.insert(number, used.clone()).is_some_and(|before| before != used)
            {
                return Err(self.broken(entry, format!("gives {number} a second, different value; remove one")));
            }
        }
        Ok(lists)
    }

    /// The shafts that each pick moves.
    fn picks(&self) -> Result<Lists> {
        let has = |section: &str| self.entries(section).next().is_some();
        if has("LIFTPLAN") && !(has("TREADLING") && self.flag("CONTENTS", "LIFTPLAN")? == Some(false)) {
            return self.lists("LIFTPLAN", "Shafts");
        }
        let (treadling, tied) = (self.lists("TREADLING", "Treadles")?, self.lists("TIEUP", "Shafts")?);
        let shafts = |treadles: BTreeSet<usize>| {
            treadles.iter().filter_map(|treadle| tied.get(treadle)).flatten().copied().collect()
        };
        Ok(treadling.into_iter().map(|(pick, treadles)| (pick, shafts(treadles))).collect())
    }

    fn threads(&mut self, way: &str, lists: &Lists) -> Result<usize> {
        let stated = self.count(way, "Threads")?.unwrap_or(0);
        let used = lists.keys().next_back().copied().unwrap_or(0);
        if used > stated && stated > 0 {
            self.warnings.push(format!(
                "{}: [{way}] has Threads={stated}, and the draft goes on to {used}; all are read",
                self.name
            ));
        }
        Ok(stated.max(used))
    }

    /// For each weft and then each warp, whether the warp is on top. There is at least one of each.
    pub fn drawdown(&mut self) -> Result<Vec<Vec<bool>>> {
        let threading = self.lists("THREADING", "Shafts")?;
        let picks = self.picks()?;
        let warps = self.threads("WARP", &threading)?;
        let wefts = self.threads("WEFT", &picks)?;
        if !(1..=MOST_CROSSINGS).contains(&warps.saturating_mul(wefts)) || warps.max(wefts) > MOST_THREADS {
            return Err(Error::input(
                self.name,
                format!(
                    "[WARP] and [WEFT] have {warps} and {wefts} threads; a draft needs from 1 to 25 million crossings, and at most 250,000 threads each way"
                ),
            ));
        }
        let is_rising = self.flag("WEAVING", "Rising Shed")?.unwrap_or(true);
        let none = BTreeSet::new();
        let row = |pick: usize| {
            let moved = picks.get(&pick).unwrap_or(&none);
            (1..=warps)
                .map(|warp| threading.get(&warp).is_some_and(|shafts| !shafts.is_disjoint(moved)) == is_rising)
                .collect()
        };
        Ok((1..=wefts).map(row).collect())
    }

    /// The entry for each thread from a section of its own, or else the one for all.
    fn per_thread(&self, way: &str, section: &str, key: &str, threads: usize) -> Result<Vec<Option<Entry<'a>>>> {
        let mut entries = vec![self.find(way, key); threads];
        for entry in self.entries(&format!("{way} {section}")).filter(|entry| !entry.value.is_empty()) {
            entries
                .get_mut(self.whole(entry, entry.key)?.wrapping_sub(1))
                .into_iter()
                .for_each(|own| *own = Some(entry));
        }
        Ok(entries)
    }

    /// The mean (m), if every thread has one.
    pub fn spacing(&self, way: &str, threads: usize) -> Result<Option<f64>> {
        let unit = match self.find(way, "Units").map(|entry| (entry, entry.value.to_lowercase())) {
            None => return Ok(None),
            Some((_, unit)) if unit.starts_with("centimet") => 0.01,
            Some((_, unit)) if unit.starts_with("inch") => 0.0254,
            Some((_, unit)) if unit.starts_with("decipoint") => 0.0254 / 720.0,
            Some((entry, _)) => return Err(self.broken(entry, "Units must be centimeters, inches or decipoints")),
        };
        let length = |entry: Entry<'_>| {
            let length =
                entry.value.replace(',', ".").parse::<f64>().ok().filter(|length| length.is_finite() && *length >= 0.0);
            length.ok_or_else(|| self.broken(entry, format!("`{}` is not a length; correct the line", entry.value)))
        };
        let lengths =
            self.per_thread(way, "SPACING", "Spacing", threads)?.into_iter().map(|entry| entry.map(length).transpose());
        Ok(lengths.sum::<Result<Option<f64>>>()?.map(|sum| unit * sum / threads as f64).filter(|&mean| mean > 0.0))
    }

    /// One for each thread, or none unless all have one.
    pub fn colours(&self, way: &str, threads: usize) -> Result<Vec<[u8; 3]>> {
        let range = self.find("COLOR PALETTE", "Range").map(|entry| self.wholes(entry)).transpose()?;
        let (low, high) =
            if let Some(&[low, high]) = range.as_deref() { (low as f64, high as f64) } else { (0.0, 255.0) };
        let mut table = BTreeMap::new();
        for entry in self.entries("COLOR TABLE").filter(|entry| !entry.value.is_empty()) {
            let parts = <[usize; 3]>::try_from(self.wholes(entry)?)
                .map_err(|_| self.broken(entry, "a colour needs red, green and blue"))?;
            table.insert(
                self.whole(entry, entry.key)?,
                parts.map(|part| (255.0 * (part as f64 - low) / (high - low)).round() as u8),
            );
        }
        let colour = |entry: Option<Entry<'_>>| {
            let numbers = entry.map(|entry| self.wholes(entry)).transpose()?.unwrap_or_default();
            Ok(numbers.first().and_then(|number| table.get(number)).copied())
        };
        Ok(self
            .per_thread(way, "COLORS", "Color", threads)?
            .into_iter()
            .map(colour)
            .collect::<Result<Option<_>>>()?
            .unwrap_or_default())
    }
}
