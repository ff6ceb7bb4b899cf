//! Memory of a law's own. A law gets it from its declaration, before the layout is known.

use super::layout::{Field, Layout};
use super::reader::Reader;
use crate::kernel::{Expr, Slot};

/// Numbers that one step hands to the next. They are part of the state, so checkpoints, restarts
/// and both derivative modes carry them. They start at zero, and are zero after a step that adds nothing to them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History(pub(super) Field);

impl History {
    /// As the step begins.
    pub fn now(self, layout: &Layout) -> Field {
        self.0.shifted(layout.state.histories)
    }

    /// For the step that follows.
    pub fn next(self, layout: &Layout) -> Field {
        self.0.shifted(layout.next.histories)
    }
}

/// A history for each element of a stencil.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ElementHistory {
    pub(super) history: History,
    /// The handle that numbers the elements.
    pub(super) handle: usize,
}

impl ElementHistory {
    /// Where a formula [at the start](super::Declaration::at_start) writes a component.
    pub fn first(self, reader: &Reader<'_>, component: usize) -> Slot {
        self.history.now(reader.layout).slot(component, self.handle)
    }

    /// A component as the step begins.
    pub fn now<'g>(self, reader: &Reader<'g>, component: usize) -> Expr<'g> {
        reader.scalar(self.history.now(reader.layout), component, self.handle)
    }

    /// Where a component for the step that follows is written.
    pub fn next(self, reader: &Reader<'_>, component: usize) -> Slot {
        self.history.next(reader.layout).slot(component, self.handle)
    }
}

/// Numbers that one pass hands to another within a step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Temporary(pub(super) Field);

impl Temporary {
    pub fn field(self, layout: &Layout) -> Field {
        self.0.shifted(layout.temporaries)
    }
}
