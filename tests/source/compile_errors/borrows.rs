#![allow(unused)]

use offload_rt::{Buffer, HostMemory, Queue, Resident, Result, offload};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    pub fn copy(x: &[f32], y: Disjoint<f32>) {}
}

fn input_and_output(mut host: Vec<f32>, mut buffer: Buffer<f32>) {
    offload! { kernel = gpu::copy, args = (&host[..], &mut host[..]) }
    offload! { kernel = gpu::copy, args = (&buffer, &mut buffer) }
}

fn copy_onto_itself(queue: &Queue, mut buffer: Buffer<f32>) -> Result<()> {
    queue.copy(buffer.slice(..4), buffer.slice_mut(2..6))
}

fn dropped_under_a_view(buffer: Buffer<f32>) -> Result<Vec<f32>> {
    let view = buffer.view();
    drop(buffer);
    view.to_vec()
}

fn read_under_a_mutable_view(mut buffer: Buffer<f32>) -> Result<()> {
    let mut view = buffer.view_mut();
    buffer.to_vec()?;
    view.copy_from_slice(&[])
}

fn mutable_view_twice(queue: &Queue, mut buffer: Buffer<f32>) -> Result<()> {
    let view = buffer.view_mut();
    queue.zero(view)?;
    queue.zero(view)
}

fn dropped_under_a_slice(pinned: Buffer<f32, HostMemory>) -> Result<f32> {
    let slice = pinned.as_slice()?;
    drop(pinned);
    Ok(slice[0])
}

fn written_under_a_slice(
    queue: &Queue,
    from: &Buffer<f32>,
    mut pinned: Buffer<f32, HostMemory>,
) -> Result<f32> {
    let slice = pinned.as_slice()?;
    queue.copy(from, &mut pinned)?;
    Ok(slice[0])
}

fn read_under_a_mutable_slice(
    queue: &Queue,
    to: &mut Buffer<f32>,
    mut pinned: Buffer<f32, HostMemory>,
) -> Result<()> {
    let slice = pinned.as_mut_slice()?;
    queue.copy(&pinned, to)?;
    Ok(slice.fill(0.0))
}

fn resident_written_under_a_slice(mut resident: Resident<f32>) -> Result<f32> {
    let slice = resident.as_slice()?;
    offload! { kernel = gpu::copy, args = (&[1.0], &mut resident) }
    Ok(slice[0])
}

fn main() {}
