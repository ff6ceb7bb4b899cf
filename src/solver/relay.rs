//! Tangents that follow some steps behind their run, so that two threads can share one small cloth.
//!
//! A *leader* solves the steps and assembles their Hessians. A *follower* carries the tangents through them, which
//! is about as much work. The two do the same on one thread, so results do not depend on the threads.

use super::clock::Tick;
use super::run::{Direction, Run};
use super::step::Stepper;
use super::workspace::Workspace;
use crate::error::Result;
use std::ops::{Range, RangeInclusive};

/// A smaller cloth's steps are too short to hand over. A larger one has work for several threads within each.
const NODES: RangeInclusive<usize> = 100..=4000;
/// The ticks that are handed over at once. Over a few, the easy and the hard ones even out.
const TICKS_AT_ONCE: usize = 4;

/// A step as the leader has solved it.
struct Solved {
    tick: Tick,
    memory: Vec<f64>,
    hessian: Vec<f64>,
}

/// The steps of some ticks, each with the number of ticks that it completes; and the error that ended them, if any did.
type Handover = (Vec<(usize, Vec<Solved>)>, Result<()>);

fn lead(leader: &mut Stepper<'_>, ticks: Range<usize>) -> Handover {
    let (run, mut solved) = (leader.run, Vec::new());
    let outcome = ticks.into_iter().try_for_each(|number| {
        let mut steps = Vec::new();
        leader.advance_showing(&run.tick(number), &[], &mut |tick, workspace: &mut Workspace<'_>| {
            let mut hessian = vec![0.0; run.model.pattern.len()];
            workspace.assemble(&run.model.stages.terms, &mut hessian);
            steps.push(Solved { tick, memory: workspace.memory.clone(), hessian });
        })?;
        solved.push((number + 1, steps));
        Ok(())
    });
    (solved, outcome)
}

impl Run<'_> {
    /// Contact's derivatives need what its search has found, and a static step shares its factor with its tangents.
    pub(super) fn relays_tangents(&self) -> bool {
        self.model.surfaces.is_none() && !self.clock.is_static && NODES.contains(&self.model.layout.nodes)
    }

    /// Takes a `follower` that is at the start through all ticks. `observe` is shown its memory after each number of them.
    pub(super) fn relay(
        &self,
        follower: &mut Stepper<'_>,
        directions: &[Direction],
        mut observe: impl FnMut(usize, &[f64]) + Send,
    ) -> Result<()> {
        let (mut leader, mut handover) = (Stepper::at_start(self, 0), (Vec::new(), Ok(())));
        let mut follow = |(ticks, outcome): Handover| {
            for (number, steps) in ticks {
                for Solved { tick, memory, hessian } in steps {
                    follower.follow(&tick, &memory, &hessian, directions)?;
                }
                observe(number, &follower.workspace.memory);
            }
            outcome
        };
        for first in (0..self.ticks()).step_by(TICKS_AT_ONCE) {
            if handover.1.is_err() {
                break;
            }
            let ticks = first..self.ticks().min(first + TICKS_AT_ONCE);
            let (next, followed) = rayon::join(|| lead(&mut leader, ticks), || follow(handover));
            followed?;
            handover = next;
        }
        follow(handover)
    }
}
