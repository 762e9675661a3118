//! One rank's part of the plate.

use std::ops::Range;

use mpi::Rank;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use offload_rt::{Buffer, Device, Queue, Result, Rows, Shape};

use crate::{HEIGHT, RATE, WIDTH};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    /// One explicit time step for all but the outermost cells.
    #[offload_kernel]
    pub fn step(rate: f64, now: &[f64], next: Disjoint<f64, D2>) {
        let (height, width) = (next.height(), next.width());
        for ((row, column), next) in next {
            if (1..height - 1).contains(&row) && (1..width - 1).contains(&column) {
                let i = row * width + column;
                let neighbours = now[i - 1] + now[i + 1] + now[i - width] + now[i + width];
                *next = now[i] + rate * (neighbours - 4.0 * now[i]);
            }
        }
    }
}

/// The rows that a rank computes, between two halo rows. A halo is a neighbour's row or a cold edge.
pub struct Band<'a> {
    world: &'a SimpleCommunicator,
    queue: Queue,
    height: usize,
    now: Buffer<f64>,
    next: Buffer<f64>,
}

impl<'a> Band<'a> {
    /// `start` gives the first temperature of each of the plate's cells.
    pub fn new(
        world: &'a SimpleCommunicator,
        device: &Device,
        start: impl Fn(usize) -> f64,
    ) -> Result<Self> {
        let own = rows_of(world.rank(), world);
        let rows = own.start - 1..own.end + 1;
        let values: Vec<f64> = cells(rows.clone()).map(start).collect();
        Ok(Self {
            world,
            queue: Queue::new(device)?,
            height: rows.len(),
            now: Buffer::from_slice(device, &values)?,
            next: Buffer::from_slice(device, &values)?,
        })
    }

    pub fn step(&mut self) -> Result<()> {
        self.queue.launch::<gpu::step>(
            Shape::covering([WIDTH, self.height]),
            (RATE, &self.now, Rows(&mut self.next, WIDTH)),
        )?;
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    pub fn exchange_halos(&mut self) -> Result<()> {
        let (rank, last) = (self.world.rank(), self.height - 1);
        let mut sides = [(rank - 1, 1, 0), (rank + 1, last - 1, last)];
        // So that all ranks pair up at once, and none waits for a chain of others.
        if rank % 2 == 0 {
            sides.reverse();
        }
        for (neighbour, border, halo) in sides {
            if (0..self.world.size()).contains(&neighbour) {
                self.trade(neighbour, border, halo)?;
            }
        }
        Ok(())
    }

    fn trade(&mut self, neighbour: Rank, border: usize, halo: usize) -> Result<()> {
        let neighbour = self.world.process_at_rank(neighbour);
        let (mut ours, mut theirs) = ([0.0; WIDTH], [0.0; WIDTH]);
        // This waits for the step that writes the row.
        let border = self.now.slice(cells(border..border + 1));
        border.copy_to_slice(&mut ours)?;
        send_receive_into(&ours[..], &neighbour, &mut theirs[..], &neighbour);
        let mut halo = self.now.slice_mut(cells(halo..halo + 1));
        halo.copy_from_slice(&theirs)
    }

    /// The whole plate on rank 0, and `None` on the others.
    pub fn gather(&self) -> Result<Option<Vec<f64>>> {
        let own = self.now.slice(cells(1..self.height - 1)).to_vec()?;
        if self.world.rank() != 0 {
            self.world.process_at_rank(0).send(&own[..]);
            return Ok(None);
        }
        let mut plate = vec![0.0; WIDTH * HEIGHT];
        plate[cells(rows_of(0, self.world))].copy_from_slice(&own);
        for rank in 1..self.world.size() {
            let band = &mut plate[cells(rows_of(rank, self.world))];
            self.world.process_at_rank(rank).receive_into(band);
        }
        Ok(Some(plate))
    }
}

/// A rank's even share of the rows between the plate's edges.
fn rows_of(rank: Rank, world: &SimpleCommunicator) -> Range<usize> {
    let first_row = |rank: Rank| 1 + (HEIGHT - 2) * rank as usize / world.size() as usize;
    first_row(rank)..first_row(rank + 1)
}

fn cells(rows: Range<usize>) -> Range<usize> {
    rows.start * WIDTH..rows.end * WIDTH
}
