//! The gradient of a rollout's loss in the network's outputs, for training.
//!
//! The cloth's Hessian is symmetric, so the adjoint moves like a small disturbance that runs back
//! along the recorded path, and its forces are the difference of two copies of the cloth on either
//! side of that path. It leaves out how the outputs depend on the state, and it fades, since what
//! lies further ahead in a flapping cloth is noise.

use super::{Corrector, GIVE_POWER, SHIFT, STRENGTH, TICK};
use crate::Result;
use crate::realtime::particles::WIND;
use crate::realtime::stepping::Physics;
use crate::realtime::table::Vector;
use crate::scene::Grid;

/// Seconds in which the adjoint fades to 1 / e.
const MEMORY: f64 = 0.3;
/// How far the copies are from the path at most, as a share of a cell.
const APART: f32 = 0.005;

/// One tick of a rollout.
pub(crate) struct Recorded {
    corrector: Corrector,
    /// At its start, after the verdict.
    physics: Physics,
    tape: Vec<f32>,
    step: f64,
}

impl Recorded {
    /// Takes a tick, for which `corrector` has given its verdict.
    pub fn tick(corrector: &Corrector, physics: &mut Physics) -> Result<Self> {
        let contacts = physics.contacts.take();
        let start = physics.clone();
        (physics.contacts, physics.tape) = (contacts, Some(Vec::new()));
        physics.advance(TICK)?;
        Ok(Self {
            corrector: corrector.clone(),
            physics: start,
            tape: physics.tape.take().unwrap_or_default(),
            step: physics.last_step,
        })
    }

    /// Adds to the adjoint of the positions what they do to the drag by turning the normals.
    fn turn_normals(&self, grid: Grid, of_velocity: &[Vector], of_position: &mut [Vector]) {
        let (particles, drag) =
            (&self.physics.particles, (self.physics.air.normal_drag / self.physics.fabric.weight) as f32);
        for (node, place) in grid.places().enumerate() {
            let ends = |span: [isize; 2]| {
                [span, span.map(|steps| -steps)].map(|span| grid.beside(place, span).unwrap_or(node))
            };
            let ends = [ends([1, 0]), ends([0, 1])];
            let [warp, weft] =
                ends.map(|[ahead, behind]| particles.position.vector(0, ahead) - particles.position.vector(0, behind));
            let (normal, airspeed) = (
                particles.normal.vector(0, node),
                particles.traits.vector(WIND, node) - particles.velocity.vector(0, node),
            );
            let (through, weighted) = (airspeed.dot(&normal), of_velocity[node] * particles.masses[node] as f32);
            let of_normal =
                (airspeed * (2.0 * normal.dot(&weighted)) + weighted * through) * (drag * through.abs() * TICK as f32);
            let of_normal = (of_normal - normal * normal.dot(&of_normal))
                / warp.cross(&weft).norm().max(0.2 * warp.norm() * weft.norm()).max(1e-12);
            for ([ahead, behind], of_chord) in ends.into_iter().zip([weft.cross(&of_normal), of_normal.cross(&warp)]) {
                of_position[ahead] += of_chord / particles.masses[ahead] as f32;
                of_position[behind] -= of_chord / particles.masses[behind] as f32;
            }
        }
    }

    /// Takes both adjoints, each over its node's mass, from the tick's end to its start. Returns the
    /// gradient in each node's outputs.
    fn pull_back(
        &self,
        grid: Grid,
        lengths: [f32; 2],
        of_velocity: &mut [Vector],
        of_position: &mut [Vector],
    ) -> Vec<[f32; SHIFT]> {
        let Self { corrector, physics, step, .. } = self;
        let (particles, nodes, dt) = (&physics.particles, grid.nodes(), *step as f32);
        let (width, shares) = (particles.position.row(0).len(), physics.rates().shares(physics.fabric.damping, *step));
        let largest =
            of_velocity.iter().zip(&*of_position).map(|(a, b)| a.norm() + b.norm() * TICK as f32).fold(1e-20, f32::max);
        let scale = APART * lengths[0] / largest;
        let unhindered: f32 =
            of_velocity.iter().zip(&*of_position).map(|(a, b)| (a + b * TICK as f32).norm_squared()).sum();
        let mut copies = [(physics.clone(), scale), (physics.clone(), -scale)];
        copies.iter_mut().for_each(|(copy, _)| copy.prepare(*step));
        // What drag, and a surface that the node touches, take from the adjoint in each step.
        let drags: Vec<[Vector; 2]> = (0..nodes)
            .map(|node| {
                let (normal, airspeed) = (
                    particles.normal.vector(0, node),
                    particles.traits.vector(WIND, node) - particles.velocity.vector(0, node),
                );
                let rate = 2.0 * (physics.air.normal_drag / physics.fabric.weight) as f32 * airspeed.dot(&normal).abs();
                [normal * (rate * dt).min(1.0).sqrt(), corrector.features.contact(node) * (200.0 * dt).min(1.0).sqrt()]
            })
            .collect();
        let mobility: Vec<f32> =
            (0..nodes).map(|node| f32::from(particles.is_free(node)) / particles.masses[node] as f32).collect();
        let (mut of_push, mut of_give) = (vec![Vector::zeros(); nodes], vec![[0.0; 2]; nodes]);
        for (number, positions) in self.tape.chunks(3 * width).rev().enumerate() {
            let at = |node: usize| Vector::new(positions[node], positions[width + node], positions[2 * width + node]);
            for node in 0..nodes {
                let moved =
                    if mobility[node] > 0.0 { of_velocity[node] + of_position[node] * dt } else { Vector::zeros() };
                let [air, surface] = drags[node];
                of_velocity[node] = moved - air * air.dot(&moved) - surface * surface.dot(&moved);
                of_push[node] += of_velocity[node];
                copies.iter_mut().for_each(|(copy, by)| {
                    copy.particles.position.set_vector(0, node, at(node) + of_velocity[node] * *by)
                });
            }
            copies.iter_mut().for_each(|(copy, _)| copy.pull((number > 0).then_some(shares)));
            let [ahead, behind] = copies.each_ref().map(|(copy, _)| &copy.particles.force);
            for node in 0..nodes {
                of_position[node] +=
                    (ahead.vector(0, node) - behind.vector(0, node)) * (dt * mobility[node] / (2.0 * scale));
            }
            // The give changes slowly, so every third step tells enough.
            for (node, way) in (0..2 * nodes).filter(|_| number % 3 == 0).map(|index| (index / 2, index % 2)) {
                let other = (node + [grid.columns, 1][way]).min(nodes - 1);
                let edge = at(other) - at(node);
                let strain = edge.norm() / lengths[way] - 1.0;
                of_give[node][way] +=
                    3.0 * strain.min(0.0) * edge.dot(&(of_velocity[other] - of_velocity[node])) / edge.norm().max(1e-9);
            }
        }
        self.turn_normals(grid, of_velocity, of_position);
        // Where the cloth buckles the adjoint explodes, so it may grow no faster than that of loose particles.
        let cut = (unhindered / of_velocity.iter().map(Vector::norm_squared).sum::<f32>()).sqrt().min(1.0);
        of_velocity.iter_mut().chain(of_position).for_each(|adjoint| *adjoint *= cut);
        let gradient = |node: usize| {
            let axes = corrector.features.axes(node);
            std::array::from_fn(|output| {
                let slope = match output.checked_sub(3) {
                    None => {
                        axes[output].dot(&of_push[node])
                            * particles.masses[node] as f32
                            * STRENGTH
                            * corrector.features.load
                    }
                    Some(way) => {
                        let stiffness = copies[0].0.lattice().map_or(0.0, |lattice| lattice.stiffness(node, way));
                        of_give[node][way]
                            * stiffness
                            * 0.25
                            * GIVE_POWER as f32
                            * (1.0 - corrector.softness(node, way)).powi(GIVE_POWER - 1)
                    }
                };
                slope * dt * corrector.slope(node, output)
            })
        };
        (0..nodes).map(gradient).collect()
    }
}

/// `seeds` has, for each tick, the loss's gradient in the positions after it. Returns for each the
/// gradient in those raw outputs that the physics takes on.
pub(crate) fn pull_back(ticks: &[Recorded], seeds: &[Vec<Vector>]) -> Vec<Vec<[f32; SHIFT]>> {
    let Some((physics, lattice)) = ticks.first().and_then(|first| Some((&first.physics, first.physics.lattice()?)))
    else {
        return Vec::new();
    };
    let (grid, lengths, fading) =
        (lattice.grid, lattice.lengths.map(|length| length as f32), (-TICK / MEMORY).exp() as f32);
    let [mut of_velocity, mut of_position] = [(); 2].map(|()| vec![Vector::zeros(); grid.nodes()]);
    let back = |(tick, seeds): (&Recorded, &Vec<Vector>)| {
        for (node, seed) in seeds.iter().enumerate() {
            of_velocity[node] *= fading;
            of_position[node] = of_position[node] * fading + seed / physics.particles.masses[node] as f32;
        }
        tick.pull_back(grid, lengths, &mut of_velocity, &mut of_position)
    };
    let mut gradients: Vec<_> = ticks.iter().zip(seeds).rev().map(back).collect();
    gradients.reverse();
    gradients
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scene;
    use crate::files::Weights;
    use crate::realtime::hybrid::{CLASSES, FEATURES, Networks, OUTPUTS};
    use candle_core::{DType, Device, Tensor};

    /// Where a flapping cloth's hem is after a few ticks, and the ticks, under a network that is only a bias.
    fn hem(bias: [f32; OUTPUTS]) -> Result<(f64, Vec<Recorded>)> {
        let scene = Scene::from_toml(
            "material = 'flannel'\ncloth = { size = [0.5, 0.5], grid = [7, 7], down = [0, 0.8, -0.6] }\n\
             grip = [{ nodes = [[0, 0], [0, 6]] }]\nair = { wind = [1, -2, 0], normal_drag = 0.6 }",
        )?;
        let mut weights = Weights::default();
        for (name, biases) in [("correction", &bias[..]), ("classes", &[0.0; CLASSES])] {
            weights
                .tensors
                .insert(format!("{name}.0.weight"), Tensor::zeros((biases.len(), FEATURES), DType::F32, &Device::Cpu)?);
            weights.set_values(&format!("{name}.0.bias"), biases)?;
        }
        weights.set_values("range", [[0.0, f32::MAX]; 6].as_flattened())?;
        let (mut corrector, mut physics) =
            (Corrector::new(Networks::new(&weights)?.into(), &scene), Physics::new(&scene, None)?);
        physics.advance(0.3)?;
        let ticks = (0..5)
            .map(|_| {
                corrector.correct(&mut physics);
                Recorded::tick(&corrector, &mut physics)
            })
            .collect::<Result<_>>()?;
        Ok(((42..49).map(|node| physics.particles.at(node).y).sum(), ticks))
    }

    #[test]
    fn it_is_near_the_differences_of_a_short_rollout() -> Result<()> {
        let mut seeds = vec![vec![Vector::zeros(); 49]; 5];
        seeds[4][42..].fill(Vector::y());
        let gradients = pull_back(&hem([0.0; OUTPUTS])?.1, &seeds).concat();
        let (mut gap, mut size) = (0.0, 0.0);
        for output in 0..3 {
            let moved = |by: f32| hem(std::array::from_fn(|other| by * f32::from(other == output))).map(|(hem, _)| hem);
            let difference = (moved(0.05)? - moved(-0.05)?) / 0.1;
            gap += (difference - gradients.iter().map(|gradient| f64::from(gradient[output])).sum::<f64>()).powi(2);
            size += difference * difference;
        }
        // Fading alone takes a tenth.
        assert!(size > 0.0 && (gap / size).sqrt() < 0.25, "{}", (gap / size).sqrt());
        Ok(())
    }
}
