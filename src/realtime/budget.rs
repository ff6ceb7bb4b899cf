//! How much of the material's stiffness and damping an explicit step can carry.
//!
//! A step of length `dt` is stable while `(ω dt)² (1 + 2 damping / dt) < 4` for the fastest vibration `ω`. A step that
//! is short enough *carries* the whole material. For a longer one, damping and stiffness are scaled down until the
//! bound holds: the cloth is then softer than the material, but stable.

use super::damping::{LEAST_DAMPING, Lag};

/// The largest `(ω dt)² (1 + 2 damping / dt)` that is allowed; 4 is the edge of stability.
const STABLE: f64 = 3.6;
/// The longest time (s), and the most steps, between the steps in which bending and air act.
const LONGEST_STRIDE: f64 = 6e-4;
const MOST_STRIDE_STEPS: usize = 4;
/// A sparing step is at least this share of what the stiffness alone allows.
const LEAST_SPARING: f64 = 0.8;

/// Bounds on the squared frequency (1/s²) of the fastest vibration, from the membrane and from bending.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rates {
    pub membrane: f64,
    pub bending: f64,
}

/// What a step carries.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shares {
    /// Shares of the material's stiffness, from 0 to 1. The membrane is stretch and shear.
    pub membrane: f64,
    pub bending: f64,
    /// The membrane's damping (s) over the step (s).
    pub damping: f32,
    /// Bending's damping.
    pub lag: Lag,
}

impl Rates {
    /// The longest step (s) that carries the whole material.
    pub fn longest_step(self, damping: f64) -> f64 {
        let room = STABLE / (self.membrane + self.bending);
        (room / (1.0 + 2.0 * LEAST_DAMPING)).sqrt().min(room / ((damping * damping + room).sqrt() + damping))
    }

    /// The same, but that damping may not shorten it by much. In stretch it would cost many steps, and hardly show.
    pub fn sparing_step(self, damping: f64) -> f64 {
        self.longest_step(damping).max(LEAST_SPARING * self.longest_step(0.0))
    }

    /// A step that is too long gives up damping first, then stretch, and last bending, which shows most.
    pub fn shares(self, damping: f64, step: f64) -> Shares {
        let room = STABLE / (1.0 + 2.0 * LEAST_DAMPING) / (step * step);
        let bending = self.bending.min((room - self.membrane).max(0.5 * room));
        let membrane = self.membrane.min(room - bending);
        // What is left for damping is shared likewise, since the membrane's would take it all.
        let wanted = (damping / step - LEAST_DAMPING).max(0.0);
        let left = (room - membrane - bending).max(0.0) * (0.5 + LEAST_DAMPING);
        let of_bending = (wanted * bending).min((left - wanted * membrane).max(0.7 * left));
        let of_membrane = (wanted * membrane).min(left - of_bending);
        let share = |part: f64, whole: f64, otherwise: f64| if whole > 0.0 { part / whole } else { otherwise };
        Shares {
            membrane: share(membrane, self.membrane, 1.0),
            bending: share(bending, self.bending, 1.0),
            damping: (LEAST_DAMPING + share(of_membrane, membrane, wanted)) as f32,
            lag: Lag::new(wanted, share(of_bending, bending, wanted), step),
        }
    }

    /// Bending and air change far more slowly than the membrane. The *stride* is how many steps can share one
    /// impulse of theirs.
    pub fn stride(self, damping: f64, step: f64) -> usize {
        let longest = (Self { membrane: 0.0, ..self }.longest_step(damping) / 3.0).min(LONGEST_STRIDE);
        ((longest / step) as usize).clamp(1, MOST_STRIDE_STEPS)
    }
}
