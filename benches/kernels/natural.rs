//! Kernels as a numerical programmer first writes them: safe, with plain loops and iterators, and without hints.

use std::array;

use offload_rt::kernel::*;
use offload_rt::{Error, Planes, Program, Shape};

use crate::{Bench, blocks_of_256, random};

const SIDE: usize = 192;
const CELLS: usize = SIDE * SIDE * SIDE;

#[rustfmt::skip]
const DIRECTIONS: [[i32; 3]; 19] = [
    [0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1],
    [1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0], [1, 0, 1], [-1, 0, -1],
    [1, 0, -1], [-1, 0, 1], [0, 1, 1], [0, -1, -1], [0, 1, -1], [0, -1, 1],
];

fn upstream(cell: usize, direction: usize) -> usize {
    let back = |place: usize, axis: usize| {
        (place as i32 + SIDE as i32 - DIRECTIONS[direction][axis]) as usize % SIDE
    };
    let (x, y, z) = (cell % SIDE, cell / SIDE % SIDE, cell / (SIDE * SIDE));
    direction * CELLS + (back(z, 2) * SIDE + back(y, 1)) * SIDE + back(x, 0)
}

fn equilibrium(direction: usize, density: f32, u: [f32; 3]) -> f32 {
    let weight = match direction {
        0 => 1.0 / 3.0,
        1..7 => 1.0 / 18.0,
        _ => 1.0 / 36.0,
    };
    let c = DIRECTIONS[direction];
    let along = c[0] as f32 * u[0] + c[1] as f32 * u[1] + c[2] as f32 * u[2];
    let square = u[0] * u[0] + u[1] * u[1] + u[2] * u[2];
    weight * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * square)
}

#[offload_kernel]
#[allow(clippy::needless_range_loop, reason = "many write it so")]
fn lattice_with_loops(old: &[f32], rate: f32, next: Disjoint<f32, Soa<19>>) {
    for (cell, next) in next {
        let (mut f, mut density, mut u) = ([0.0; 19], 0.0, [0.0; 3]);
        for q in 0..19 {
            f[q] = old[upstream(cell, q)];
            density += f[q];
            for axis in 0..3 {
                u[axis] += f[q] * DIRECTIONS[q][axis] as f32;
            }
        }
        for axis in 0..3 {
            u[axis] /= density;
        }
        for q in 0..19 {
            *next[q] = f[q] + rate * (equilibrium(q, density, u) - f[q]);
        }
    }
}

#[offload_kernel]
fn lattice_with_iterators(old: &[f32], rate: f32, next: Disjoint<f32, Soa<19>>) {
    for (cell, next) in next {
        let f: [f32; 19] = array::from_fn(|q| old[upstream(cell, q)]);
        let density: f32 = f.iter().sum();
        let momentum = |axis: usize| -> f32 {
            f.iter()
                .zip(DIRECTIONS)
                .map(|(f, c)| f * c[axis] as f32)
                .sum()
        };
        let u = [0, 1, 2].map(|axis| momentum(axis) / density);
        for (q, (next, f)) in next.into_iter().zip(f).enumerate() {
            *next = f + rate * (equilibrium(q, density, u) - f);
        }
    }
}

#[offload_kernel]
fn sparse_product(starts: &[u32], columns: &[u32], values: &[f64], x: &[f64], y: Disjoint<f64>) {
    for (row, y) in y {
        let mut sum = 0.0;
        for k in starts[row] as usize..starts[row + 1] as usize {
            sum += values[k] * x[columns[k] as usize];
        }
        *y = sum;
    }
}

#[offload_kernel]
fn stencil(u: &[f64], out: Disjoint<f64, D3>) {
    let n = out.width();
    for ((z, y, x), out) in out {
        if [x, y, z].iter().all(|&it| it > 0 && it < n - 1) {
            let i = (z * n + y) * n + x;
            *out = 0.4 * u[i]
                + 0.1 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]);
        }
    }
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Body {
    x: f32,
    y: f32,
    z: f32,
    mass: f32,
}

fn acceleration(own: Body, bodies: &[Body]) -> [f32; 3] {
    let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
    for other in bodies {
        let (dx, dy, dz) = (other.x - own.x, other.y - own.y, other.z - own.z);
        let square = dx * dx + dy * dy + dz * dz + 0.01;
        let pull = other.mass / (square * square.sqrt());
        (ax, ay, az) = (ax + pull * dx, ay + pull * dy, az + pull * dz);
    }
    [ax, ay, az]
}

/// The normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
fn normal_below(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series =
        k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))));
    let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

/// The same text with and without `fast_math`.
macro_rules! arithmetic {
    ($attract:ident, $price:ident, #[$kernel:meta]) => {
        #[$kernel]
        fn $attract(bodies: &[Body], out: Disjoint<f32, Soa<3>>) {
            for (i, [x, y, z]) in out {
                [*x, *y, *z] = acceleration(bodies[i], bodies);
            }
        }

        #[$kernel]
        fn $price(
            spot: &[f32],
            strike: &[f32],
            years: &[f32],
            rate: f32,
            volatility: f32,
            out: Disjoint<f32, Soa<2>>,
        ) {
            for (i, [call, put]) in out {
                let (s, k, t) = (spot[i], strike[i], years[i]);
                let spread = volatility * t.sqrt();
                let d = ((s / k).ln() + (rate + 0.5 * volatility * volatility) * t) / spread;
                let (first, second, discounted) = (
                    normal_below(d),
                    normal_below(d - spread),
                    k * (-rate * t).exp(),
                );
                *call = s * first - discounted * second;
                *put = discounted * (1.0 - second) - s * (1.0 - first);
            }
        }
    };
}

arithmetic!(attract, price, #[offload_kernel]);
arithmetic!(attract_fast, price_fast, #[offload_kernel(fast_math)]);

impl Bench {
    pub fn natural(&self) -> Result<(), Error> {
        self.lattice()?;
        self.sparse_product()?;
        self.stencil()?;
        self.bodies()?;
        self.options()
    }

    fn lattice(&self) -> Result<(), Error> {
        let (queue, peer, shape) = (
            &self.queue,
            self.cuda.kernel("lattice")?,
            Shape::covering(CELLS),
        );
        let old = self.filled(19 * CELLS, |i| 0.05 + 0.01 * random(i))?;
        // SAFETY: the arguments are those of natural.cu, and the buffers have its sizes.
        let cuda = |out: &mut _| unsafe {
            queue.launch_kernel(&peer, blocks_of_256(CELLS), (&old, 1.25_f32, out))
        };
        let name = "lattice Boltzmann, 192^3 f32, with";
        self.compare_outputs(
            &format!("{name} loops"),
            old.len(),
            |out| queue.launch::<lattice_with_loops>(shape, (&old, 1.25, out)),
            cuda,
        )?;
        self.compare_outputs(
            &format!("{name} iterators"),
            old.len(),
            |out| queue.launch::<lattice_with_iterators>(shape, (&old, 1.25, out)),
            cuda,
        )
    }

    /// Seven diagonals, as the Laplacian of a cube has.
    fn sparse_product(&self) -> Result<(), Error> {
        let (queue, peer, n) = (&self.queue, self.cuda.kernel("sparse_product")?, 1 << 21);
        let offsets = [n - 16384, n - 128, n - 1, 0, 1, 128, 16384];
        let starts = self.filled(n + 1, |row| 7 * row as u32)?;
        let columns = self.filled(7 * n, |k| ((k / 7 + offsets[k % 7]) % n) as u32)?;
        let (values, x) = (
            self.filled(7 * n, |k| f64::from(random(k)))?,
            self.filled(n, |i| f64::from(random(!i)))?,
        );
        self.compare_outputs(
            "sparse product, 128^3 f64",
            n,
            |y| {
                queue.launch::<sparse_product>(
                    Shape::covering(n),
                    (&starts, &columns, &values, &x, y),
                )
            },
            // SAFETY: the arguments are those of natural.cu, and every start and column is within its array.
            |y| unsafe {
                queue.launch_kernel(
                    &peer,
                    blocks_of_256(n),
                    (&starts, &columns, &values, &x, y, n as i32),
                )
            },
        )
    }

    fn stencil(&self) -> Result<(), Error> {
        let (queue, peer, n) = (&self.queue, self.cuda.kernel("stencil")?, 384_usize);
        let u = self.filled(n.pow(3), |i| f64::from(random(i)))?;
        let shape = Shape::new([n / 32, n / 8, n].map(|it| it as u32), [32, 8, 1]);
        self.compare_outputs(
            "stencil, 384^3 f64",
            u.len(),
            |out| queue.launch::<stencil>(Shape::covering([n; 3]), (&u, Planes(out, [n, n]))),
            // SAFETY: the arguments are those of natural.cu, and each buffer has the whole cube.
            |out| unsafe { queue.launch_kernel(&peer, shape, (&u, out, n as i32)) },
        )
    }

    /// Each peer, the end of its rows' names, and whether ours has `fast_math` too.
    fn peers(&self) -> [(&Program, &str, bool); 3] {
        [
            (&self.cuda, "", false),
            (&self.unfused_cuda, ", beside -fmad=false", false),
            (&self.fast_cuda, ", both with fast math", true),
        ]
    }

    fn bodies(&self) -> Result<(), Error> {
        let (queue, n) = (&self.queue, 33_792);
        let body = |i| {
            let [x, y, z, mass] = array::from_fn(|part| random(4 * i + part));
            Body { x, y, z, mass }
        };
        let bodies = self.filled(n, body)?;
        for (program, suffix, is_fast) in self.peers() {
            let (peer, shape) = (program.kernel("attract")?, Shape::covering(n));
            self.compare_outputs(
                &format!("n-body, 33,792 f32{suffix}"),
                3 * n,
                |out| match is_fast {
                    true => queue.launch::<attract_fast>(shape, (&bodies, out)),
                    false => queue.launch::<attract>(shape, (&bodies, out)),
                },
                // SAFETY: the arguments are those of natural.cu, and the output has three numbers for each body.
                |out| unsafe {
                    queue.launch_kernel(&peer, blocks_of_256(n), (&bodies, out, n as i32))
                },
            )?;
        }
        Ok(())
    }

    fn options(&self) -> Result<(), Error> {
        let (queue, n, rate, volatility) = (&self.queue, 1 << 25, 0.02_f32, 0.3_f32);
        let between = |low: f32, high: f32, salt| {
            self.filled(n, |i| low + (high - low) * random(3 * i + salt))
        };
        let (spot, strike, years) = (
            between(5.0, 30.0, 0)?,
            between(1.0, 100.0, 1)?,
            between(0.25, 10.0, 2)?,
        );
        for (program, suffix, is_fast) in self.peers() {
            let (peer, shape) = (program.kernel("price")?, Shape::covering(n));
            self.compare_outputs(
                &format!("Black-Scholes, 2^25 f32{suffix}"),
                2 * n,
                |out| match is_fast {
                    true => queue.launch::<price_fast>(
                        shape,
                        (&spot, &strike, &years, rate, volatility, out),
                    ),
                    false => queue
                        .launch::<price>(shape, (&spot, &strike, &years, rate, volatility, out)),
                },
                // SAFETY: the arguments are those of natural.cu, and the output has two numbers for each option.
                |out| unsafe {
                    queue.launch_kernel(
                        &peer,
                        blocks_of_256(n),
                        (&spot, &strike, &years, rate, volatility, out, n as i32),
                    )
                },
            )?;
        }
        Ok(())
    }
}
