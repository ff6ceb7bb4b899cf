//! The layout that `docs/architecture.md` describes: every file in a folder, and imports that run one way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A module's path below the crate's root.
type Module = Vec<String>;

fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
}

/// The code of each module in a folder, without its comments and its inline tests.
fn read_modules(folder: &Path, parent: &Module, modules: &mut BTreeMap<Module, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = if name == "mod" { parent.clone() } else { [&parent[..], &[name]].concat() };
        if path.is_dir() {
            read_modules(&path, &module, modules);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
            modules.insert(module, code.join(" "));
        }
    }
}

/// The paths in a tree such as `a::{b, c::D}` at the start of `text`, and the text after it.
fn paths_in(text: &str) -> (Vec<Module>, &str) {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut paths = Vec::new();
        while !rest.starts_with('}') {
            let (inner, after) = paths_in(rest);
            paths.extend(inner);
            rest = after[after.find([',', '}']).unwrap()..].trim_start_matches([',', ' ']);
        }
        return (paths, &rest[1..]);
    }
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    let (tails, rest) = rest.strip_prefix("::").map_or((vec![Vec::new()], rest), paths_in);
    (tails.into_iter().map(|tail| [vec![name.to_owned()], tail].concat()).collect(), rest)
}

/// Each module with every module whose items it names.
fn imports() -> BTreeSet<(Module, Module)> {
    let mut modules = BTreeMap::new();
    read_modules(&root().join("src"), &Vec::new(), &mut modules);
    let mut imports = BTreeSet::new();
    for (module, code) in &modules {
        let starts = code.match_indices("crate::").chain(code.match_indices("super::")).map(|(start, _)| start);
        let starts = starts.filter(|&start| !code[..start].ends_with("::") && !code[..start].ends_with("pub(in "));
        for path in starts.flat_map(|start| paths_in(&code[start..]).0) {
            let mut target = module.clone();
            for part in path {
                match part.as_str() {
                    "crate" => target.clear(),
                    "super" => drop(target.pop()),
                    _ => target.push(part),
                }
            }
            while !target.is_empty() && !modules.contains_key(&target) {
                target.pop();
            }
            imports.insert((module.clone(), target));
        }
    }
    assert!(imports.len() > 500, "only {} imports were found, so the search is broken", imports.len());
    imports
}

#[test]
fn only_the_two_roots_lie_loose_in_src() {
    let entries = std::fs::read_dir(root().join("src")).unwrap().map(|entry| entry.unwrap());
    let loose: BTreeSet<_> = entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name()).collect();
    assert_eq!(loose, ["lib.rs".into(), "main.rs".into()].into());
}

/// A folder's `mod.rs` depends on all its files, so to take anything from it would close a circle.
#[test]
fn no_file_imports_through_a_folder_that_holds_it() {
    let upwards: Vec<_> = imports().into_iter().filter(|(from, to)| from != to && from.starts_with(to)).collect();
    assert!(upwards.is_empty(), "name the file that defines the item: {upwards:?}");
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    // An import between any two modules counts for their ancestors that lie side by side.
    let side_by_side = |(from, to): (Module, Module)| {
        let depth = from.iter().zip(&to).position(|(a, b)| a != b)?;
        Some((from[..=depth].join("/"), to[..=depth].join("/")))
    };
    let mut edges: BTreeSet<_> = imports().into_iter().filter_map(side_by_side).collect();
    loop {
        let (sources, targets): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| targets.contains(from) && sources.contains(to));
        if edges.len() == before {
            break;
        }
    }
    assert!(edges.is_empty(), "these imports form circles: {edges:?}");
}

#[test]
fn a_folder_uses_only_those_above_it_in_the_manual() {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Folder")).take_while(|line| line.starts_with('|'));
    let order: Vec<&str> = table.filter_map(|row| row.split('`').nth(1)).collect();
    let rank = |folder: &String| order.iter().position(|listed| listed == folder).expect(folder);
    for (from, to) in imports().iter().filter(|(_, to)| !to.is_empty()) {
        assert!(rank(&from[0]) >= rank(&to[0]), "{from:?} uses {to:?}, which is listed below it");
    }
}
