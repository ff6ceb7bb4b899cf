//! A PID loop that steers one of the scene's values, so that the cloth needs less correcting.

use super::sighting::Sighting;
use crate::error::{Error, Result};
use crate::parameters::{Named, Parameter, Property, Variable};
use crate::realtime::cloth::Cloth;
use crate::scene::Scene;

/// The steered value stays within e to the power of this, either way.
const FURTHEST: f64 = 3.0;
/// The change of its logarithm by which its effect is measured.
const PROBE: f64 = 0.2;
const BLEND: &str = "hybrid.blend";

/// The logarithm of a value over its start, and the loop that moves it.
#[derive(Clone, Debug)]
pub(super) struct Pid {
    /// `None` for the hybrid solver's blend.
    variable: Option<Variable>,
    start: f64,
    output: f64,
    integral: f64,
    last_error: f64,
    /// The cloth after the last sightings, from which it is run again with another value.
    earlier: Option<Cloth>,
}

impl Pid {
    pub fn new(scene: &Scene, key: &str) -> Result<Self> {
        let variable = (key != BLEND).then(|| scene.variable(&Named::of_key(key))).transpose()?;
        let start = variable.as_ref().map_or(scene.spec.hybrid.blend.unwrap_or(1.0), |variable| variable.value);
        let can_change = match variable.as_ref().map(|variable| variable.parameter.property()) {
            None => scene.spec.method().has_network,
            Some(Property::Air) => true,
            Some(Property::Stretch | Property::Bend | Property::Shear | Property::Damping) => {
                scene.spec.topology().grid().is_some()
            }
            Some(Property::Mass | Property::Spacing | Property::Other) => false,
        };
        if !can_change || start == 0.0 {
            return Err(Error::input(
                "steers",
                format!(
                    "`{key}` cannot be steered; name the air's, a grid's stiffness or damping, or a hybrid's `{BLEND}`, and start it off 0"
                ),
            ));
        }
        Ok(Self { variable, start, output: 0.0, integral: 0.0, last_error: 0.0, earlier: None })
    }

    /// In its key's unit.
    pub fn value(&self) -> f64 {
        self.start * self.output.exp()
    }

    /// Moves the value on by a set of `sightings`, and gives it to the cloth. For `share` see [`Self::error`].
    pub fn update(&mut self, cloth: &mut Cloth, sightings: &[Sighting], share: f64, gains: [f64; 3]) -> Result<()> {
        let error = self.error(cloth, sightings, share)?;
        self.steer(error, gains);
        self.apply(cloth, self.output)
    }

    /// Keeps the corrected cloth, for the next update to start from.
    pub fn remember(&mut self, cloth: &Cloth) {
        self.earlier = Some(cloth.clone());
    }

    fn apply(&self, cloth: &mut Cloth, output: f64) -> Result<()> {
        let value = self.start * output.exp();
        match &self.variable {
            Some(variable) => {
                let mut scene = cloth.scene().with_values(std::slice::from_ref(variable), &[value])?;
                if !Parameter::Wind.covers(&variable.parameter) {
                    scene.spec.air.wind = cloth.physics.air.wind;
                }
                cloth.physics.retune(&scene);
            }
            None => cloth.corrector.iter_mut().for_each(|corrector| corrector.blend = value as f32),
        }
        Ok(())
    }

    /// `error` is how far the logarithm seems to be off. The integral rests while the output is at a limit.
    fn steer(&mut self, error: f64, [proportional, integral, derivative]: [f64; 3]) {
        let highest = if self.variable.is_some() { FURTHEST } else { -self.start.ln() };
        let wanted = proportional * error + integral * (self.integral + error) + derivative * (error - self.last_error);
        self.output = wanted.clamp(-FURTHEST, highest);
        if self.output == wanted || (wanted - self.output) * error < 0.0 {
            self.integral += error;
        }
        self.last_error = error;
    }

    /// How far the logarithm is off, if `share` of each earlier error in speed was removed.
    fn error(&mut self, cloth: &Cloth, sightings: &[Sighting], share: f64) -> Result<f64> {
        let Some(mut twin) = self.earlier.take().filter(|earlier| earlier.time() < cloth.time()) else {
            return Ok(0.0);
        };
        self.apply(&mut twin, self.output + PROBE)?;
        twin.physics.movers.follow(&cloth.physics.movers);
        twin.advance(cloth.time() - twin.time())?;
        let (mut along, mut square) = (0.0, 1e-18);
        for sighting in sightings {
            let [own, other] = [cloth, &twin].map(|cloth| sighting.mix(|node| cloth.at(node)));
            let normal = sighting.mix(|node| cloth.physics.particles.normal.vector(0, node).cast());
            let effect = (other - own).dot(&normal) / PROBE;
            along += effect * (sighting.position - own).dot(&normal);
            square += effect * effect;
        }
        // A steady error in acceleration leaves the filter 2 / share times what it makes in one interval.
        Ok((0.5 * share * along / square).clamp(-0.5, 0.5))
    }
}
