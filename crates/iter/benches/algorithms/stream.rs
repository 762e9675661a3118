//! The five kernels of BabelStream.

use libloading::Library;
use offload_rt::Result;
use offload_rt_iter::prelude::*;

use crate::table::{compare, time};

const REPEATS: u32 = 10;

/// Those of peers.cu, where the last array is the dot product's.
type Peer = unsafe extern "C" fn(&[*mut f64; 4], f64, i32);

/// `len` is a power of two.
pub fn beside_cuda(device: Device, peers: &Library, len: usize) -> Result<()> {
    let (queue, scalar) = (Queue::new(&device)?, 0.5);
    // With so few digits every result is exact, in any order and fused or not.
    let ramp = |period: usize| -> Buffer<f64> {
        (0..len)
            .into_gpu_iter()
            .map(|it| (it % period) as f64)
            .collect()
    };
    let arrays =
        || Ok::<_, offload_rt::Error>([ramp(3), ramp(5), ramp(7), Buffer::zeroed(&device, 1)?]);
    let (mut ours, mut theirs) = (arrays()?, arrays()?);
    let addresses_of = |arrays: &mut [Buffer<f64>; 4]| {
        let [a, b, c, sum] = arrays.each_mut().map(|it| it.view_mut().as_mut_ptr());
        Ok::<_, offload_rt::Error>([a?, b?, c?, sum?])
    };
    let (our_addresses, their_addresses) = (addresses_of(&mut ours)?, addresses_of(&mut theirs)?);
    // SAFETY: that is its signature.
    let wait = unsafe { *peers.get::<extern "C" fn()>("peer_wait").unwrap() };
    let mut row = |name: &str, work: &dyn Fn(&mut [Buffer<f64>; 4]) -> Result<()>| -> Result<()> {
        // SAFETY: all five have this signature.
        let peer = unsafe { *peers.get::<Peer>(&format!("peer_{name}")).unwrap() };
        let call = |addresses| {
            // SAFETY: the arrays have that length, and each side waits for its work.
            unsafe { peer(addresses, scalar, len as i32) };
            Ok(())
        };
        let wait = || {
            wait();
            Ok(())
        };
        work(&mut ours).and(queue.wait())?;
        call(&their_addresses).and(wait())?;
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!(ours.gpu_iter().zip(theirs).all(|(a, b)| a == b), "{name}");
        }
        // Both on the same arrays, so that it does not matter where those lie. Repeating a kernel changes nothing.
        compare(
            &format!("BabelStream's {name}, 2^{} f64", len.ilog2()),
            || time(REPEATS, || work(&mut ours), || queue.wait()),
            || time(REPEATS, || call(&our_addresses), wait),
        )
    };
    row("copy", &|[a, _, c, _]| {
        c.gpu_iter_mut()
            .zip(&*a)
            .on(&queue)
            .for_each(|(c, a)| *c = *a)
    })?;
    row("mul", &|[_, b, c, _]| {
        b.gpu_iter_mut()
            .zip(&*c)
            .on(&queue)
            .for_each(move |(b, c)| *b = scalar * c)
    })?;
    row("add", &|[a, b, c, _]| {
        (c, &*a, &*b)
            .into_gpu_iter()
            .on(&queue)
            .for_each(|(c, a, b)| *c = a + b)
    })?;
    row("triad", &|[a, b, c, _]| {
        (a, &*b, &*c)
            .into_gpu_iter()
            .on(&queue)
            .for_each(move |(a, b, c)| *a = b + scalar * c)
    })?;
    row("dot", &|[a, b, _, sum]| {
        a.gpu_iter()
            .zip(&*b)
            .map(|(a, b)| a * b)
            .on(&queue)
            .sum_into(sum)
    })
}
