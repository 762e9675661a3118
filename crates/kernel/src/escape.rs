//! What libraries of kernels need, and a kernel seldom does.

use core::mem::MaybeUninit;

use crate::target;

/// Calls `work` and returns its result on the CPU device, and on the host. On a GPU it returns `None`.
///
/// `work` is not compiled for a GPU, so it may do what a GPU cannot, such as allocate.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn count_digits(numbers: Disjoint<u32>) {
///     for (_, n) in numbers {
///         let digits = on_cpu(|| n.to_string().len() as u32);
///         *n = digits.unwrap_or_else(|| n.checked_ilog10().unwrap_or(0) + 1);
///     }
/// }
///
/// let mut numbers = [7, 1234];
/// offload! { kernel = count_digits, over = 2, args = (&mut numbers,) }
/// assert_eq!(numbers, [1, 4]);
/// ```
#[inline(always)]
pub fn on_cpu<R>(work: impl FnOnce() -> R) -> Option<R> {
    core::cfg_select! {
        offload_device => { let _ = work; None }
        _ => Some(work()),
    }
}

/// Calls `work` and returns its result on a GPU. On the CPU device, and on the host, it returns `None` without calling
/// `work`.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn find_device(is_gpu: Disjoint<bool>) {
///     for (_, is_gpu) in is_gpu {
///         *is_gpu = on_gpu(|| true).unwrap_or(false);
///     }
/// }
///
/// let mut is_gpu = [true];
/// offload! { kernel = find_device, device = offload_rt::Device::cpu()?, args = (&mut is_gpu,) }
/// assert_eq!(is_gpu, [false]);
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[inline(always)]
pub fn on_gpu<R>(work: impl FnOnce() -> R) -> Option<R> {
    core::cfg_select! {
        offload_device => Some(work()),
        _ => { let _ = work; None }
    }
}

/// Calls `work`, and marks it as code that only some threads may reach. `cargo offload` refuses to build a barrier, a
/// shuffle or a ballot in it, since those need all threads to take part.
///
/// A generic kernel calls its user's code through this, so that a barrier or a shuffle there cannot pair up with one of
/// the kernel's own. It costs nothing at run time.
///
/// The check covers all code that `work` names, even in a branch that is never taken. It does not follow a function
/// pointer that comes from outside `work`, and does not cover a `#[kernels]` module that names a GPU's target.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn apply(f: impl Fn(f32) -> f32, data: Disjoint<f32>) {
///     // A thread that has no element never enters the loop.
///     for (_, x) in data {
///         *x = divergent(|| f(*x));
///     }
/// }
///
/// let mut data = [1.0, 2.0];
/// offload! { kernel = apply, over = 2, args = (|x: f32| x + 0.5, &mut data) }
/// assert_eq!(data, [1.5, 2.5]);
/// ```
#[inline(always)]
pub fn divergent<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Returns the bytes `4 * index..4 * index + 4` of any value, as a number that can go through a shuffle or an atomic.
///
/// Padding, and bytes that lie past the end of the value, give unspecified bits.
///
/// ```
/// use offload_rt::kernel::*;
///
/// let point = [1.0_f32, 2.0];
/// assert_eq!(word_of(&point, 1), 2.0_f32.to_bits());
/// ```
#[inline(always)]
pub fn word_of<T: Copy>(value: &T, index: usize) -> u32 {
    let start = index.saturating_mul(4).min(size_of::<T>());
    let mut word = MaybeUninit::new(0_u32);
    // SAFETY: the bytes lie in the value, and at most four of them are copied.
    unsafe {
        let from = core::ptr::from_ref(value).cast::<u8>().add(start);
        from.copy_to_nonoverlapping(word.as_mut_ptr().cast(), (size_of::<T>() - start).min(4));
    }
    target::freeze(word)
}
