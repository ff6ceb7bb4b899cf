//! The solvers that a user can name, and the separate choices that each stands for.

use crate::files::choice;

choice!(
    /// A cloth model with its way of stepping. `docs/solvers.md` compares them.
    pub Solver {
        /// `yarn`: yarn by yarn, implicit and differentiable.
        Yarn = "yarn",
        /// `sheet`: triangles, implicit and differentiable.
        Sheet = "sheet",
        /// `realtime`: small steps in single precision.
        Realtime = "realtime",
        /// `hybrid`: `realtime`, corrected by a network.
        Hybrid = "hybrid",
        /// `springs`: the classic mass-spring network, explicit.
        Springs = "springs",
        /// `implicit-springs`: the same network, implicit and differentiable.
        ImplicitSprings = "implicit-springs",
        /// `centroids`: particles at the cells' centres, from which the nodes are interpolated.
        Centroids = "centroids",
    }
);

/// How the cloth is cut into elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Discretisation {
    /// Warps and wefts that cross at the nodes.
    Yarns,
    Triangles,
    /// Stretch, shear and bend springs between the nodes.
    Springs,
    /// The same springs between the centres of the cells.
    Centroids,
}

/// How it is stepped through time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Integrator {
    /// Each step's equations are solved, in double precision, so there are gradients.
    Implicit,
    /// Many small steps in single precision.
    Explicit,
}

/// What a [`Solver`] comes to on a given cloth. Code decides by this, and messages give the name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Method {
    pub discretisation: Discretisation,
    pub integrator: Integrator,
    /// Whether a neural network corrects the motion.
    pub has_network: bool,
}

impl Method {
    pub fn of(solver: Solver, has_grid: bool) -> Self {
        use Discretisation::{Centroids, Springs, Triangles, Yarns};
        use Integrator::{Explicit, Implicit};
        let (discretisation, integrator, has_network) = match solver {
            Solver::Yarn => (Yarns, Implicit, false),
            Solver::Sheet => (Triangles, Implicit, false),
            Solver::Realtime if !has_grid => (Triangles, Explicit, false),
            Solver::Realtime => (Yarns, Explicit, false),
            Solver::Hybrid if !has_grid => (Triangles, Explicit, true),
            Solver::Hybrid => (Yarns, Explicit, true),
            Solver::Springs => (Springs, Explicit, false),
            Solver::ImplicitSprings => (Springs, Implicit, false),
            Solver::Centroids => (Centroids, Explicit, false),
        };
        Self { discretisation, integrator, has_network }
    }

    pub fn is_implicit(self) -> bool {
        self.integrator == Integrator::Implicit
    }
}
