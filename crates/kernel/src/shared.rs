//! Memory that the threads of a block have in common.

use core::marker::PhantomData;
use core::ops::Deref;

use crate::abi::SHARED_ALIGN;
use crate::plain::{AnyBits, Atomic, Plain};
use crate::target;

/// An array of `N` values in shared memory, which is a small, fast memory that the threads of one block have in common.
/// Declare it as a kernel parameter, and leave it out of the launch's arguments. Each block gets its own.
///
/// Its contents start unspecified. Put [`sync_threads`](crate::kernel::sync_threads) between one thread's write and
/// another's read: without it the reader sees an unspecified value. In a debug build the CPU device warns of
/// such a race, and with `OFFLOAD_RT_CHECK=races` it fails the launch with `Error::Race`.
///
/// Use [`get`](Self::get) and [`set`](Self::set) for plain data. An array of atomics dereferences to `[T; N]`, so it
/// can be indexed:
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// #[offload_kernel]
/// fn count_odd(input: &[u32], odd: Shared<AtomicU32, 1>, counts: Disjoint<u32, PerBlock>) {
///     if thread_idx_x() == 0 {
///         odd[0].store(0, Ordering::Relaxed);
///     }
///     sync_threads();
///     odd[0].fetch_add(input[global_idx_x()] % 2, Ordering::Relaxed);
///     sync_threads();
///     for (_, count) in counts {
///         *count = odd[0].load(Ordering::Relaxed);
///     }
/// }
///
/// let mut counts = [0];
/// offload! { kernel = count_odd, thread_dim = [4, 1, 1], args = (&[3, 1, 4, 1], &mut counts) }
/// assert_eq!(counts, [3]);
/// ```
#[derive(Debug)]
pub struct Shared<'a, T, const N: usize> {
    data: *mut T,
    block: PhantomData<&'a ()>,
}

impl<T, const N: usize> Clone for Shared<'_, T, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for Shared<'_, T, N> {}

impl<T, const N: usize> Shared<'_, T, N> {
    /// Returns a pointer to the first value, which is aligned to 16 bytes.
    ///
    /// Accesses through the pointer must not race: if one thread writes a value and another uses it, a barrier must lie
    /// between them.
    ///
    /// ```
    /// use offload_rt::kernel::*;
    /// use offload_rt::offload;
    ///
    /// #[offload_kernel]
    /// fn reverse(tile: Shared<u32, 4>, output: Disjoint<u32>) {
    ///     let own = thread_idx_x() as usize;
    ///     if block_dim_x() == 4 && block_dim_y() * block_dim_z() == 1 {
    ///         // SAFETY: the block has four threads, and each writes a different one of the four values.
    ///         unsafe { tile.as_mut_ptr().add(own).write(10 * thread_idx_x()) };
    ///     }
    ///     sync_threads();
    ///     for (i, out) in output {
    ///         *out = tile.get(3 - i);
    ///     }
    /// }
    ///
    /// let mut output = [0; 4];
    /// offload! { kernel = reverse, thread_dim = [4, 1, 1], args = (&mut output,) }
    /// assert_eq!(output, [30, 20, 10, 0]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn as_mut_ptr(self) -> *mut T {
        target::expose_shared(self.data);
        self.data
    }

    #[inline(always)]
    #[track_caller]
    fn checked(self, index: usize) -> usize {
        assert!(
            index < N,
            "index out of bounds of a shared array: the len is {N} but the index is {index}"
        );
        index
    }
}

impl<T: Plain + AnyBits, const N: usize> Shared<'_, T, N> {
    /// Reads the value at `index`.
    ///
    /// ```
    /// use offload_rt::kernel::*;
    /// use offload_rt::offload;
    ///
    /// #[offload_kernel]
    /// fn rotate(tile: Shared<u32, 4>, output: Disjoint<u32>) {
    ///     tile.set(thread_idx_x() as usize, 10 * thread_idx_x());
    ///     sync_threads();
    ///     for (i, out) in output {
    ///         *out = tile.get((i + 1) % 4);
    ///     }
    /// }
    ///
    /// let mut output = [0; 4];
    /// offload! { kernel = rotate, thread_dim = [4, 1, 1], args = (&mut output,) }
    /// assert_eq!(output, [10, 20, 30, 0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `index` is `N` or more.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        // SAFETY: in bounds, in shared memory, and any bits are a `T`.
        unsafe { target::load_shared(self.data, self.checked(index)) }
    }

    /// Writes the value at `index`. [`get`](Self::get) has an example.
    ///
    /// # Panics
    ///
    /// If `index` is `N` or more.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: as in `get`.
        unsafe { target::store_shared(self.data, self.checked(index), value) }
    }
}

impl<T: Atomic + AnyBits, const N: usize> Deref for Shared<'_, T, N> {
    type Target = [T; N];

    #[inline(always)]
    fn deref(&self) -> &[T; N] {
        // SAFETY: the memory holds `N` values for as long as the block runs, and is only accessed atomically.
        unsafe { &*self.data.cast() }
    }
}

/// Returns the start of the block's dynamic shared memory, whose size in bytes the launch gives as `dyn_cache`. Use it
/// in place of [`Shared`] if the size is known only at run time.
///
/// Its contents start unspecified. Accesses must stay within the bytes asked for and must not race. The pointer is
/// aligned to 16 bytes, and a `T` that needs more does not compile.
///
/// ```
/// use offload_rt::kernel::*;
/// use offload_rt::offload;
///
/// /// # Safety
/// ///
/// /// Blocks are one-dimensional, and `dyn_cache` has four bytes for each of their threads.
/// #[offload_kernel]
/// unsafe fn reverse(output: Disjoint<u32>) {
///     let (own, threads) = (thread_idx_x() as usize, block_dim_x() as usize);
///     let tile = dynamic_shared::<u32>();
///     // SAFETY: each thread has a value of its own.
///     unsafe { tile.add(own).write(10 * thread_idx_x()) };
///     sync_threads();
///     // SAFETY: the value is in bounds, and was written before the barrier.
///     let opposite = unsafe { tile.add(threads - 1 - own).read() };
///     for (_, out) in output {
///         *out = opposite;
///     }
/// }
///
/// let mut output = [0; 4];
/// // SAFETY: the block is one-dimensional, and its four threads get 16 bytes.
/// unsafe {
///     offload! { kernel = reverse, thread_dim = [4, 1, 1], dyn_cache = 16, args = (&mut output,) }
/// }
/// assert_eq!(output, [30, 20, 10, 0]);
/// ```
///
/// # Panics
///
/// If it is called outside a kernel launch.
#[inline(always)]
#[track_caller]
pub fn dynamic_shared<T>() -> *mut T {
    const {
        assert!(
            align_of::<T>() <= SHARED_ALIGN,
            "shared memory is aligned to only 16 bytes"
        )
    };
    target::shared_memory().cast()
}

/// The alignment of a type, which must be one that shared memory can hold.
pub const fn shared_align<T: AnyBits>() -> usize {
    assert!(
        align_of::<T>() <= SHARED_ALIGN,
        "shared memory is aligned to only 16 bytes"
    );
    align_of::<T>()
}

/// # Safety
///
/// The block's shared memory has room for the array at `offset`, a multiple of 16, and nothing else uses that room.
#[inline(always)]
pub unsafe fn shared_at<'a, T, const N: usize>(offset: u32) -> Shared<'a, T, N> {
    // The mask changes nothing, but tells the compiler that wide accesses are aligned.
    let offset = offset as usize & !(SHARED_ALIGN - 1);
    // SAFETY: the caller vouches for the offset.
    let data = unsafe { target::shared_memory().add(offset) }.cast();
    Shared {
        data,
        block: PhantomData,
    }
}
