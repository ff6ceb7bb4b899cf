//! Runs the network once a tick, and hands its verdict to the physics.

use super::networks::Networks;
use super::survey::Survey;
use super::verdict::Judge;
use super::version1;
use crate::error::Result;
use crate::realtime::physics::Physics;
use crate::realtime::table::Vector;
use crate::realtime::timing::TICK;
use crate::scene::Scene;

/// A verdict is due after this share of a tick, so that frames which are a little short do not skip one.
const DUE: f64 = 0.9;
/// How often a cloth that starts at rest gets a verdict and settles again.
const SETTLINGS: usize = 3;

#[derive(Clone, Debug)]
enum Design {
    Laws(Box<Judge>),
    Version1(Box<version1::Judge>),
}

#[derive(Clone, Debug)]
pub(crate) struct Corrector {
    design: Design,
    /// α, the share of the corrections that is applied.
    pub blend: f32,
    /// When the last verdict was given (s).
    given: f64,
}

impl Corrector {
    /// Also makes room in the physics for the verdicts, so that no frame has to. The error says why the networks
    /// cannot serve this scene.
    pub fn attach(networks: &Networks, scene: &Scene, physics: &mut Physics) -> std::result::Result<Self, String> {
        let blend = scene.spec.hybrid.blend.unwrap_or(1.0) as f32;
        let design = match networks {
            Networks::Laws(networks) => {
                physics.spares_steps = blend > 0.0;
                Design::Laws(Box::new(Judge::new(networks.clone(), Survey::new(physics, &scene.triangles()))))
            }
            Networks::Version1(networks) => {
                Design::Version1(Box::new(version1::Judge::new(networks.clone(), &scene.spec)?))
            }
        };
        if blend > 0.0 {
            physics.elements.allow_laws();
            // Laws damp stresses and not strains, so those have to be noted at the stiffness that the steps will have.
            let step = physics.step_length();
            physics.elements.prepare(&physics.fabric, step);
            physics.note_strains();
        }
        Ok(Self { design, blend, given: f64::MIN })
    }

    fn judge(&mut self, physics: &mut Physics) {
        match &mut self.design {
            _ if self.blend == 0.0 => {}
            Design::Laws(judge) => judge.judge(physics, self.blend),
            Design::Version1(judge) => judge.judge(physics, self.blend, physics.time - self.given),
        }
    }

    /// Brings a cloth from the plain material's rest to that of its laws.
    pub fn settle(&mut self, physics: &mut Physics) -> Result<()> {
        let times = if self.blend > 0.0 && matches!(self.design, Design::Laws(_)) { SETTLINGS } else { 0 };
        (0..times).try_for_each(|_| {
            self.judge(physics);
            physics.settle()
        })
    }

    /// Gives the physics a new verdict, if one is due.
    pub fn correct(&mut self, physics: &mut Physics) {
        if physics.time >= self.given + DUE * TICK {
            self.judge(physics);
            self.given = physics.time;
        }
    }

    /// How far (m) from the physics each node is shown at a time. Only version 1's networks shift them.
    pub fn shifts(&self, time: f64) -> Option<impl Iterator<Item = Vector>> {
        match &self.design {
            Design::Laws(_) => None,
            Design::Version1(judge) => Some(judge.shifts(time - self.given)),
        }
    }
}
