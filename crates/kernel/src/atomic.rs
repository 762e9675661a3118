//! What kernels need beyond `core`'s atomics.

use core::fmt;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// Calls `operation(order)`. A kernel does not need it, because an atomic operation keeps its ordering on every device.
///
/// ```
/// use offload_rt::kernel::*;
///
/// let counter = AtomicU32::new(1);
/// assert_eq!(ordered(Ordering::AcqRel, |order| counter.fetch_add(2, order)), 1);
/// assert_eq!(counter.into_inner(), 3);
/// ```
#[inline(always)]
pub fn ordered<R>(order: Ordering, operation: impl FnOnce(Ordering) -> R) -> R {
    operation(order)
}

/// Gives a relaxed read-modify-write an ordering.
#[cfg(offload_device)]
#[inline(always)]
fn fenced<R>(order: Ordering, operation: impl FnOnce() -> R) -> R {
    use core::sync::atomic::fence;

    match order {
        Ordering::Relaxed | Ordering::Acquire => {}
        Ordering::Release | Ordering::AcqRel => fence(Ordering::Release),
        _ => fence(Ordering::SeqCst),
    }
    let result = operation();
    if !matches!(order, Ordering::Relaxed | Ordering::Release) {
        fence(Ordering::Acquire);
    }
    result
}

macro_rules! atomic_float {
    ($name:ident($bits:ty): $float:ty, $native_add:ident) => {
        #[doc = concat!("An `", stringify!($float), "` that threads can update together.")]
        ///
        /// Pass it to a kernel by shared reference. The launch copies the new value back to the host.
        ///
        /// ```
        /// use offload_rt::kernel::*;
        /// use offload_rt::offload;
        ///
        /// #[offload_kernel]
        #[doc = concat!("fn summarise(x: &[", stringify!($float), "], results: &[", stringify!($name), "]) {")]
        ///     let x = x[global_idx_x()];
        ///     results[0].fetch_add(x, Ordering::Relaxed);
        ///     results[1].fetch_sub(x, Ordering::Relaxed);
        ///     results[2].fetch_min(x, Ordering::Relaxed);
        ///     results[3].fetch_max(x, Ordering::Relaxed);
        /// }
        ///
        #[doc = concat!("let results = [0.0; 4].map(", stringify!($name), "::new);")]
        /// offload! { kernel = summarise, thread_dim = [3, 1, 1], args = (&[0.5, -1.0, 2.0], &results) }
        /// assert_eq!(results.map(|result| result.into_inner()), [1.5, -1.5, -1.0, 2.0]);
        /// ```
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// Makes an atomic that holds `value`.
            ///
            /// ```
            /// use offload_rt::kernel::*;
            ///
            #[doc = concat!("let level = ", stringify!($name), "::new(1.0);")]
            /// assert_eq!(level.load(Ordering::Relaxed), 1.0);
            /// level.store(2.0, Ordering::Relaxed);
            /// assert_eq!(level.swap(3.0, Ordering::Relaxed), 2.0);
            /// assert_eq!(level.into_inner(), 3.0);
            /// ```
            #[inline(always)]
            pub const fn new(value: $float) -> Self {
                Self(<$bits>::new(value.to_bits()))
            }

            /// Consumes the atomic and returns its value. [`new`](Self::new) has an example.
            #[inline(always)]
            pub const fn into_inner(self) -> $float {
                <$float>::from_bits(self.0.into_inner())
            }

            /// Reads the value. [`new`](Self::new) has an example.
            ///
            /// # Panics
            ///
            /// If `order` is `Release` or `AcqRel`.
            #[inline(always)]
            pub fn load(&self, order: Ordering) -> $float {
                <$float>::from_bits(self.0.load(order))
            }

            /// Writes the value. [`new`](Self::new) has an example.
            ///
            /// # Panics
            ///
            /// If `order` is `Acquire` or `AcqRel`.
            #[inline(always)]
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Writes the value, and returns the previous one. [`new`](Self::new) has an example.
            #[inline(always)]
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                <$float>::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Adds to the value, and returns the previous one. See [the type's example](Self).
            ///
            /// Threads add in no fixed order, so a sum may round differently from run to run. On NVIDIA, an `f32` sum
            /// outside shared memory treats subnormal numbers as zero.
            #[inline(always)]
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                core::cfg_select! {
                    // SAFETY: an atomic access to an atomic of the same size.
                    offload_device => fenced(order, || unsafe { crate::target::$native_add(self.0.as_ptr().cast(), value) }),
                    _ => self.update(order, |old| old + value),
                }
            }

            /// Subtracts from the value, and returns the previous one. It rounds as [`fetch_add`](Self::fetch_add)
            /// does. See [the type's example](Self).
            #[inline(always)]
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.fetch_add(-value, order)
            }

            /// Keeps the larger of the current value and `value`, ignoring NaN, and returns the previous one. See [the
            /// type's example](Self).
            #[inline(always)]
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old.max(value))
            }

            /// Keeps the smaller of the current value and `value`, ignoring NaN, and returns the previous one. See [the
            /// type's example](Self).
            #[inline(always)]
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old.min(value))
            }

            #[inline(always)]
            fn update(&self, order: Ordering, change: impl Fn($float) -> $float) -> $float {
                let change = |bits| change(<$float>::from_bits(bits)).to_bits();
                <$float>::from_bits(self.0.update(order, Ordering::Relaxed, change))
            }
        }

        impl From<$float> for $name {
            fn from(value: $float) -> Self {
                Self::new(value)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load(Ordering::Relaxed).fmt(f)
            }
        }
    };
}

atomic_float!(AtomicF32(AtomicU32): f32, atomic_add_f32);
atomic_float!(AtomicF64(AtomicU64): f64, atomic_add_f64);
