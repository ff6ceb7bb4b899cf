//! The incomplete Cholesky factor's work, in rounds whose tasks do not depend on each other.
//!
//! The order of elimination is the CPU's, so the factor is too. It runs along the yarns, and a front of
//! independent nodes crosses the cloth diagonally.

use super::contact::Rings;
use super::matrix::Matrix;
use super::tables::{NONE, ROW, Tables};
use crate::device::WARP;
use crate::solver::Model;
use std::collections::{BTreeMap, BTreeSet};

/// The rounds by which a substitution fetches its table ahead.
const AHEAD: usize = 4;

/// Changes its first number's block or node, and needs those of some others to be final.
type Task = [usize; ROW];

/// Gives each of `tasks` the earliest round in which nothing else changes its target. `operands` are
/// the places in a task of what it reads. All tasks that change something come before any that reads it.
fn find_rounds(tasks: &[Task], operands: &[usize], width: usize) -> Vec<Vec<Task>> {
    let mut rounds: Vec<Vec<Task>> = Vec::new();
    let mut busy: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for &task in tasks {
        let ready = |operand: &usize| busy.get(&task[*operand]).and_then(BTreeSet::last).map_or(0, |last| last + 1);
        let mut round = operands.iter().map(ready).max().unwrap_or(0);
        let taken = busy.entry(task[0]).or_default();
        while taken.contains(&round) || rounds.get(round).is_some_and(|others| others.len() == width) {
            round += 1;
        }
        taken.insert(round);
        rounds.resize(rounds.len().max(round + 1), Vec::new());
        rounds[round].push(task);
    }
    rounds
}

/// Rounds of at most `width` tasks. Those that could run earliest choose first.
fn schedule(tasks: &[Task], operands: &[usize], width: usize) -> Vec<Vec<Task>> {
    find_rounds(&find_rounds(tasks, operands, usize::MAX).concat(), operands, width)
}

/// `count` rounds with a row for each of `width` threads. Those without a task get the `idle` one.
fn rows(rounds: &[Vec<Task>], width: usize, count: usize, idle: Task) -> impl Iterator<Item = usize> {
    let task = move |index: usize| rounds.get(index / width).and_then(|round| round.get(index % width));
    (0..count * width).flat_map(move |index| task(index).copied().unwrap_or(idle))
}

/// Declares the factor's tables, and returns its number of blocks. The first are the nodes' own.
pub(super) fn declare(tables: &mut Tables, model: &Model, matrix: &Matrix, rings: &Rings, threads: usize) -> usize {
    let nodes = model.layout.nodes;
    let order: Vec<usize> =
        model.pattern.elimination_order().map(|unknown| model.unknowns[unknown] % model.layout.points).collect();
    let mut rank = vec![None; nodes];
    order.iter().zip(0..).for_each(|(&node, place)| rank[node] = Some(place));
    let ranked = |[a, b]: [usize; 2]| Some([rank[a]?.min(rank[b]?), rank[a]?.max(rank[b]?)]);
    let below: BTreeSet<[usize; 2]> = matrix.pairs().chain(rings.pairs()).filter_map(ranked).collect();

    // Blocks are numbered as the forward substitution takes them, so that its lanes read side by side.
    let forward: Vec<Task> = below.iter().map(|&[column, row]| [order[row], order[column], 0, 0]).collect();
    let mut forward = schedule(&forward, &[1], WARP);
    let mut blocks: Vec<[usize; 2]> = (0..nodes).map(|node| [node; 2]).collect();
    for [row, column, block, _] in forward.iter_mut().flatten() {
        *block = blocks.len();
        blocks.push([*row, *column]);
    }
    let numbers: BTreeMap<[usize; 2], usize> = blocks.iter().copied().zip(0..).collect();
    let block = |row: usize, column: usize| numbers.get(&[order[row], order[column]]).copied();

    let mut by_rows: Vec<[usize; 2]> = below.iter().map(|&[column, row]| [row, column]).collect();
    by_rows.sort_unstable();
    let backward =
        by_rows.iter().rev().filter_map(|&[row, column]| Some([order[column], order[row], block(row, column)?, 0]));
    let backward = schedule(&backward.collect::<Vec<_>>(), &[1], WARP);
    tables.declare("AHEAD", AHEAD);
    for (name, rounds) in [("FORWARD", &forward), ("BACKWARD", &backward)] {
        tables.declare(&format!("{name}_ROUNDS"), rounds.len());
        tables.add_named(name, rows(rounds, WARP, rounds.len().next_multiple_of(AHEAD) + AHEAD, [nodes, nodes, 0, 0]));
    }

    let mut eliminations = Vec::new();
    for &[pivot, right] in &below {
        for &[_, left] in below.range([pivot, right]..[pivot + 1, 0]) {
            let task = || Some([block(left, right)?, block(left, pivot)?, order[pivot], block(right, pivot)?]);
            eliminations.extend(task());
        }
    }
    let eliminations = schedule(&eliminations, &[1, 2, 3], threads);
    tables.declare("ELIMINATION_ROUNDS", eliminations.len());
    tables.add_named("ELIMINATIONS", rows(&eliminations, threads, eliminations.len() + 1, [NONE; ROW]));
    tables.add_named("PIVOTS", blocks[nodes..].iter().map(|&[_, column]| column));

    let entries =
        || blocks.iter().flat_map(|&[row, column]| (0..9).map(move |entry| [[row, entry / 3], [column, entry % 3]]));
    tables.add_named("FACTOR_SOURCES", entries().map(|ends| matrix.index(ends)));
    tables.add_named("COUPLED_SOURCES", entries().filter(|_| model.surfaces.is_some()).map(|ends| rings.index(ends)));
    tables.declare("BLOCKS", blocks.len());
    blocks.len()
}
