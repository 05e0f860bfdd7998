//! Linear algebra, learning and physics.

use std::array::from_fn;

use crate::{Run, dot, floats, product};

/// Density, the three components of momentum, and energy.
#[derive(Clone, Copy)]
struct Gas([f64; 5]);

impl Gas {
    fn velocity(self) -> [f64; 3] {
        from_fn(|axis| self.0[axis + 1] / self.0[0])
    }

    fn pressure(self) -> f64 {
        0.4 * (self.0[4] - dot(&self.0[1..4], &self.velocity()) / 2.0)
    }

    fn wave_speed(self) -> f64 {
        dot(&self.velocity(), &self.velocity()).sqrt() + (1.4 * self.pressure() / self.0[0]).sqrt()
    }

    fn flux(self, normal: [f64; 3]) -> [f64; 5] {
        let across = dot(&self.velocity(), &normal);
        let pushed = [0.0, normal[0], normal[1], normal[2], across];
        from_fn(|part| self.0[part] * across + self.pressure() * pushed[part])
    }
}

#[test]
fn cfd() {
    for run in ["rodinia/cfd", "rodinia/cfd_baseline"].map(Run::of) {
        let before = ["density", "momentum", "energy"].map(|name| run.floats(name)).concat();
        let (neighbours, normals, areas) =
            (run.integers("neighbours"), run.floats("normals"), run.floats("areas"));
        assert!(neighbours.contains(&-1) && neighbours.contains(&-2));
        let gas = |cell: usize| Gas(from_fn(|part| before[part * 120 + cell]));
        let far = Gas(run.floats("far_field").try_into().unwrap());

        let mut after = before.clone();
        for (face, &neighbour) in neighbours.iter().enumerate() {
            let (cell, normal) = (face % 120, from_fn(|axis| normals[axis * 480 + face]));
            let own = gas(cell);
            let mean_flux =
                |other: Gas, part: usize| (own.flux(normal)[part] + other.flux(normal)[part]) / 2.0;
            for part in 0..5 {
                let flux = match neighbour {
                    -1 => own.pressure() * [0.0, normal[0], normal[1], normal[2], 0.0][part],
                    -2 => mean_flux(far, part),
                    _ => {
                        let other = gas(neighbour as usize);
                        let viscosity =
                            0.1 * dot(&normal, &normal).sqrt() * (own.wave_speed() + other.wave_speed());
                        mean_flux(other, part) + viscosity * (other.0[part] - own.0[part])
                    }
                };
                after[part * 120 + cell] += 0.25 * 0.5 / (areas[cell].sqrt() * own.wave_speed()) * flux;
            }
        }
        for (name, range) in [("density", 0..120), ("momentum", 120..480), ("energy", 480..600)] {
            run.gives_about(name, after[range].to_vec());
        }
    }
}

#[test]
fn backprop() {
    let runs = ["rodinia/backprop", "rodinia/backprop_pipelined"].map(Run::of);
    for run in &runs {
        let [mut inputs, errors, mut weights, mut changes] =
            ["inputs", "errors", "weights", "changes"].map(|name| run.floats(name));
        inputs[0] = 1.0;
        for at in (0..65 * 17).filter(|at| at % 17 != 0) {
            changes[at] = 0.3 * errors[at % 17] * inputs[at / 17] + 0.3 * changes[at];
            weights[at] += changes[at];
        }
        run.gives_about("weights", weights);
        run.gives_about("changes", changes);
    }
    let (inputs, weights) = (runs[0].floats("inputs"), runs[0].floats("weights"));
    let tiles = inputs[1..].chunks(16).zip(weights[17..].chunks(16 * 17));
    runs[0]
        .gives_about("sums", tiles.flat_map(|(inputs, weights)| product(inputs, weights, 16).split_off(1)));
}

#[test]
fn gaussian_elimination_solves_the_equations() {
    let run = Run::of("rodinia/gaussian");
    let solution = floats(&run.after["x"]);
    for row in run.floats("system").chunks(25) {
        assert!((dot(&row[..24], &solution) - row[24]).abs() < 1e-12);
    }
}

#[test]
fn lu_decomposition() {
    let run = Run::of("rodinia/lud");
    let mut matrix = run.floats("matrix");
    matrix.iter_mut().step_by(25).for_each(|diagonal| *diagonal += 24.0);
    for k in 0..24 {
        for row in k + 1..24 {
            matrix[row * 24 + k] /= matrix[k * 24 + k];
            for col in k + 1..24 {
                matrix[row * 24 + col] -= matrix[row * 24 + k] * matrix[k * 24 + col];
            }
        }
    }
    run.gives_about("matrix", matrix);
}

#[test]
fn k_means() {
    let run = Run::of("rodinia/kmeans");
    let (points, mut centres) = (run.floats("points"), run.floats("centres"));
    let mut membership = Vec::new();
    for _ in 0..3 {
        let nearest = |point: &[f64]| {
            let distances = centres.chunks(8).map(|centre| dot(centre, centre) - 2.0 * dot(centre, point));
            (0..).zip(distances).min_by(|left, right| left.1.total_cmp(&right.1)).unwrap().0
        };
        membership = points.chunks(8).map(nearest).collect();
        for (at, centre) in centres.iter_mut().enumerate() {
            let members: Vec<_> = (0..200).filter(|&point| membership[point] == at as i64 / 8).collect();
            *centre =
                members.iter().map(|point| points[point * 8 + at % 8]).sum::<f64>() / members.len() as f64;
        }
    }
    run.gives("membership", membership);
    run.gives_about("centres", centres);
}

#[test]
fn lava_md() {
    let run = Run::of("rodinia/lavamd");
    let particles = run.floats("particles");
    let box_of = |particle: usize| [particle / 12 % 3, particle / 36 % 2, particle / 72];
    let position =
        |particle: usize, axis: usize| box_of(particle)[axis] as f64 + particles[particle * 4 + axis];
    let result = |own: usize| {
        let mut sum = [0.0; 4];
        for other in (0..144).filter(|&other| box_of(own)[0].abs_diff(box_of(other)[0]) < 2) {
            let apart: [f64; 3] = from_fn(|axis| position(own, axis) - position(other, axis));
            let potential = particles[other * 4 + 3] * (-0.5 * dot(&apart, &apart)).exp();
            sum = from_fn(|part| sum[part] + potential * apart.get(part).map_or(1.0, |apart| 2.0 * apart));
        }
        sum
    };
    run.gives_about("results", (0..144).flat_map(result));
}
