//! The float functions, each called so often that memory does not count.

use offload_rt::Error;
use offload_rt::kernel::*;

use crate::{Bench, blocks_of_256, random};

const THREADS: usize = 1 << 22;

fn sweep<T: Float>(f: impl Fn(T, T) -> T, starts: &[T], step: T, out: Disjoint<T>) {
    for (i, out) in out {
        let mut x = starts[i];
        let (mut y, mut sum) = (T::from_f64(1.5) - x, T::default());
        for _ in 0..64 {
            sum += f(x, y);
            x += step;
            y += step;
        }
        *out = sum;
    }
}

#[offload_kernel]
fn exact<T: Float, F: Fn(T, T) -> T>(f: F, starts: &[T], step: T, out: Disjoint<T>) {
    sweep(f, starts, step, out);
}

#[offload_kernel(fast_math)]
fn fast<T: Float, F: Fn(T, T) -> T>(f: F, starts: &[T], step: T, out: Disjoint<T>) {
    sweep(f, starts, step, out);
}

impl Bench {
    pub fn functions(&self) -> Result<(), Error> {
        macro_rules! rows {
            ($kernel:ident, $peer:ident, $float:ty, $suffix:literal: $($name:ident($($y:ident)?)),*) => {
                let starts = self.filled(THREADS, |i| 0.01 + 4.0 * random(i) as $float)?;
                let (shape, step) = (blocks_of_256(THREADS), 1.0 / 64.0 as $float);
                $(
                    let f = |x: $float, _y: $float| x.$name($({ let $y = _y; $y })?);
                    let peer = self.$peer.kernel(concat!(stringify!($name), "_", stringify!($float)))?;
                    self.compare_outputs(
                        concat!(stringify!($name), ", ", stringify!($float), $suffix),
                        THREADS,
                        |out| self.queue.launch::<$kernel<$float, _>>(shape, (f, &starts, step, out)),
                        // SAFETY: the arguments are those of functions.cu, and each buffer has that many elements.
                        |out| unsafe { self.queue.launch_kernel(&peer, shape, (&starts, step, out, THREADS as i32)) },
                    )?;
                )*
            };
        }
        rows!(exact, cuda, f32, "": sin(), cos(), exp(), ln(), powf(y), tanh(), atan2(y));
        rows!(exact, cuda, f64, "": sin(), cos(), exp(), ln(), powf(y), tanh(), atan2(y));
        rows!(fast, fast_cuda, f32, ", both with fast math": sin(), cos(), exp(), ln(), powf(y), tanh(), atan2(y));
        Ok(())
    }
}
