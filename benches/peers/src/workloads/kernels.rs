//! The kernels, in the compiler's own style: a declaration on the host and a body on the device.

/// `f32` elements in each size of `y += x`.
pub const KIB_1: usize = 1 << 8;
pub const KIB_64: usize = 1 << 14;
pub const MIB_4: usize = 1 << 20;
pub const MIB_256: usize = 1 << 26;

pub const SAMPLES: usize = 1 << 10;
pub const PROBES: usize = 1 << 14;
pub const BINS: usize = 256;

macro_rules! kernels {
    ($(fn $name:ident($($param:ident: $type:ty),*) |$thread:ident| $body:block)*) => {$(
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe extern "C" {
            pub fn $name($($param: $type),*);
        }

        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        pub unsafe extern "gpu-kernel" fn $name($($param: $type),*) {
            use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x};
            // SAFETY: each thread writes only its own element, or an atomic.
            unsafe {
                let $thread = (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize;
                $body
            }
        }
    )*};
}

macro_rules! add {
    ($($name:ident: $len:ident),*) => {
        kernels! {$(
            fn $name(x: &[f32; $len], y: *mut [f32; $len]) |i| {
                if i < $len {
                    (*y)[i] += x[i];
                }
            }
        )*}
    };
}

add!(add_1k: KIB_1, add_64k: KIB_64, add_4m: MIB_4, add_256m: MIB_256);

kernels! {
    fn density(samples: &[f32; SAMPLES], out: *mut [f32; PROBES]) |i| {
        if i < PROBES {
            (*out)[i] = density_at(samples, i);
        }
    }

    fn count(bins: *mut [u32; BINS]) |i| {
        use core::sync::atomic::{AtomicU32, Ordering};
        AtomicU32::from_ptr(&raw mut (*bins)[i % BINS]).fetch_add(1, Ordering::Relaxed);
    }
}

/// Heavy arithmetic over an input that every thread reads, sixteen times over.
pub fn density_at(samples: &[f32; SAMPLES], probe: usize) -> f32 {
    let mut sum = 0.0;
    for bandwidth in 1..=16 {
        for sample in samples {
            let distance = sample - probe as f32;
            sum += 1.0 / (bandwidth as f32 + distance * distance);
        }
    }
    sum
}
