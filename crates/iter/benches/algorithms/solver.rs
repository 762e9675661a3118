//! An iteration of conjugate gradients on the seven-point Laplacian of a cube, in compressed sparse rows.

use std::ops::{Index, Range};
use std::time::Duration;

use libloading::Library;
use offload_rt::{HostMemory, Result};
use offload_rt_iter::prelude::*;
use rayon::prelude::*;

use crate::table::{compare, time};

/// Few enough that the smallest system has not converged by then.
const ITERATIONS: u32 = 20;

struct Matrix<U, F> {
    starts: U,
    columns: U,
    values: F,
}

fn laplacian(side: usize) -> Matrix<Vec<u32>, Vec<f64>> {
    let mut matrix = Matrix {
        starts: vec![0],
        columns: Vec::new(),
        values: Vec::new(),
    };
    for row in 0..side.pow(3) {
        let steps = [side * side, side, 1];
        let below = steps
            .into_iter()
            .filter(|step| row / step % side > 0)
            .map(|step| row - step);
        let above = steps
            .into_iter()
            .rev()
            .filter(|step| row / step % side + 1 < side)
            .map(|step| row + step);
        for column in below.chain([row]).chain(above) {
            matrix.columns.push(column as u32);
            matrix.values.push(if column == row { 6.0 } else { -1.0 });
        }
        matrix.starts.push(matrix.columns.len() as u32);
    }
    matrix
}

#[inline]
fn row_times<U, F>(matrix: &Matrix<U, F>, row: usize, x: &F) -> f64
where
    U: Index<Range<usize>, Output = [u32]>,
    F: Index<Range<usize>, Output = [f64]> + Index<usize, Output = f64>,
{
    let bounds = &matrix.starts[row..row + 2];
    let entries = bounds[0] as usize..bounds[1] as usize;
    let entries = matrix.values[entries.clone()]
        .iter()
        .zip(&matrix.columns[entries]);
    entries
        .map(|(value, &column)| value * x[column as usize])
        .sum()
}

/// The solution, the residual, the direction, and the matrix times that.
type Vectors<F> = [F; 4];

/// The same text for both libraries. It takes the square of the residual, and gives the next one.
macro_rules! iteration {
    ($name:ident, $array:ident, $iter:ident, $iter_mut:ident) => {
        fn $name(
            matrix: &Matrix<$array<u32>, $array<f64>>,
            [x, r, p, q]: &mut Vectors<$array<f64>>,
            square: f64,
        ) -> f64 {
            let direction = &*p;
            q.$iter_mut()
                .enumerate()
                .for_each(|(row, q)| *q = row_times(matrix, row, direction));
            let step = square / p.$iter().zip(&*q).map(|(p, q)| p * q).sum::<f64>();
            x.$iter_mut()
                .zip(&mut *r)
                .zip(&*p)
                .zip(&*q)
                .for_each(|(((x, r), p), q)| (*x, *r) = (*x + step * p, *r - step * q));
            let next: f64 = r.$iter().map(|r| r * r).sum();
            let turn = next / square;
            p.$iter_mut().zip(&*r).for_each(|(p, r)| *p = r + turn * *p);
            next
        }
    };
}

iteration!(iterate_with_rayon, Vec, par_iter, par_iter_mut);
iteration!(iterate, Buffer, gpu_iter, gpu_iter_mut);

/// As the CUDA version does, it waits only for the two sums.
fn iterate_on(
    queue: &Queue,
    matrix: &Matrix<Buffer<u32>, Buffer<f64>>,
    [x, r, p, q]: &mut Vectors<Buffer<f64>>,
    sum: &mut Buffer<f64, HostMemory>,
    square: f64,
) -> Result<f64> {
    let (starts, columns, values, direction) = (
        matrix.starts.view(),
        matrix.columns.view(),
        matrix.values.view(),
        p.view(),
    );
    let multiply = move |(row, q): (usize, &mut f64)| {
        *q = row_times(
            &Matrix {
                starts,
                columns,
                values,
            },
            row,
            &direction,
        )
    };
    q.gpu_iter_mut().enumerate().on(queue).for_each(multiply)?;
    let products = p.gpu_iter().zip(&*q).map(|(p, q)| p * q);
    products.on(queue).sum_into(&mut *sum)?;
    let step = square / sum.as_slice()?[0];
    (x, &mut *r, &*p, &*q)
        .into_gpu_iter()
        .on(queue)
        .for_each(move |(x, r, p, q)| (*x, *r) = (*x + step * p, *r - step * q))?;
    r.gpu_iter().map(|r| r * r).on(queue).sum_into(&mut *sum)?;
    let next = sum.as_slice()?[0];
    let turn = next / square;
    p.gpu_iter_mut()
        .zip(&*r)
        .on(queue)
        .for_each(move |(p, r)| *p = r + turn * *p)?;
    Ok(next)
}

/// One problem, on the host and on a device.
struct Problem {
    on_host: Matrix<Vec<u32>, Vec<f64>>,
    on_device: Matrix<Buffer<u32>, Buffer<f64>>,
    start: Vectors<Vec<f64>>,
    device: Device,
}

impl Problem {
    fn new(device: Device, side: usize) -> Result<Self> {
        let (on_host, b) = (
            laplacian(side),
            Vec::from_iter((0..side.pow(3)).map(|it| (it % 7) as f64)),
        );
        let on_device = Matrix {
            starts: Buffer::new(&device, &on_host.starts)?,
            columns: Buffer::new(&device, &on_host.columns)?,
            values: Buffer::new(&device, &on_host.values)?,
        };
        Ok(Self {
            on_host,
            on_device,
            start: [vec![0.0; b.len()], b.clone(), b.clone(), b],
            device,
        })
    }

    fn buffers(&self) -> Result<Vectors<Buffer<f64>>> {
        let [x, r, p, q] = self
            .start
            .each_ref()
            .map(|it| Buffer::new(&self.device, it));
        Ok([x?, r?, p?, q?])
    }

    /// Times some iterations from the start, and leaves the last square of the residual.
    fn time(
        &self,
        square: &mut f64,
        mut iterate: impl FnMut(f64) -> Result<f64>,
        wait: impl FnOnce() -> Result<()>,
    ) -> Result<Duration> {
        *square = self.start[1].iter().map(|r| r * r).sum();
        time(
            ITERATIONS,
            || iterate(*square).map(|next| *square = next),
            wait,
        )
    }

    fn time_as_in_rayon(&self, square: &mut f64) -> Result<Duration> {
        let mut vectors = self.buffers()?;
        self.time(
            square,
            |square| Ok(iterate(&self.on_device, &mut vectors, square)),
            || Ok(()),
        )
    }
}

fn assert_close(ours: f64, peer: f64) {
    assert!(
        (ours / peer - 1.0).abs() < 1e-6,
        "the residuals are {ours} and {peer}"
    );
}

pub fn beside_rayon(side: usize) -> Result<()> {
    let (problem, mut ours, mut peer) = (Problem::new(Device::cpu()?, side)?, 0.0, 0.0);
    compare(
        &format!("CPU: conjugate gradients, {side}^3"),
        || problem.time_as_in_rayon(&mut ours),
        || {
            let mut vectors = problem.start.clone();
            problem.time(
                &mut peer,
                |square| Ok(iterate_with_rayon(&problem.on_host, &mut vectors, square)),
                || Ok(()),
            )
        },
    )?;
    assert_close(ours, peer);
    Ok(())
}

pub fn beside_cuda(device: Device, peers: &Library, side: usize) -> Result<()> {
    // SAFETY: these are their signatures. The first takes a `System`, which is eight words.
    let (peer_iterate, peer_wait) = unsafe {
        (
            *peers
                .get::<unsafe extern "C" fn(&[usize; 8], f64, bool) -> f64>("peer_iterate")
                .unwrap(),
            *peers.get::<extern "C" fn()>("peer_wait").unwrap(),
        )
    };
    let (problem, queue) = (Problem::new(device, side)?, Queue::new(&device)?);
    let Matrix {
        starts,
        columns,
        values,
    } = &problem.on_device;
    let [starts, columns, values] = [
        starts.view().as_ptr()?.addr(),
        columns.view().as_ptr()?.addr(),
        values.view().as_ptr()?.addr(),
    ];
    let time_peer = |square: &mut f64, is_blocking| {
        let mut vectors = problem.buffers()?;
        let [x, r, p, q] = vectors
            .each_mut()
            .map(|it| it.view_mut().as_mut_ptr().map(<*mut f64>::addr));
        let system = [starts, columns, values, x?, r?, p?, q?, side.pow(3)];
        // SAFETY: the arrays are the device's, and outlast the wait.
        let iterate = |square| Ok(unsafe { peer_iterate(&system, square, is_blocking) });
        problem.time(square, iterate, || {
            peer_wait();
            Ok(())
        })
    };
    let (mut ours, mut peer) = (0.0, 0.0);
    for (name, is_blocking) in [
        (format!("conjugate gradients as in rayon, {side}^3"), false),
        (
            "the same, and the peer waits for each call too".into(),
            true,
        ),
    ] {
        compare(
            &name,
            || problem.time_as_in_rayon(&mut ours),
            || time_peer(&mut peer, is_blocking),
        )?;
        assert_close(ours, peer);
    }
    let mut sum = Buffer::pinned(&device, 1)?;
    let on_a_queue = || {
        let mut vectors = problem.buffers()?;
        problem.time(
            &mut ours,
            |square| iterate_on(&queue, &problem.on_device, &mut vectors, &mut sum, square),
            || queue.wait(),
        )
    };
    compare(
        &format!("conjugate gradients on a queue, {side}^3"),
        on_a_queue,
        || time_peer(&mut peer, false),
    )?;
    assert_close(ours, peer);
    Ok(())
}
