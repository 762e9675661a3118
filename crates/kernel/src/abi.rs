//! How a kernel's arguments travel. The macros, the compiler and the runtime all take it from here.
//!
//! On a GPU an entry point has [`HIDDEN_PARAMS`], and then for each declared parameter what its [`Passing`] says.
//! The CPU device passes one [`Slot`](crate::cpu::Slot) for each instead.

use core::{fmt, iter};

/// The sizes of the address of the launch's [report](crate::report), and of the bytes of stack that recursion may use.
pub const HIDDEN_PARAMS: [usize; 2] = [8, 8];

/// A value is cut into pieces of this size.
pub const PIECE_BYTES: usize = 128;

/// The alignment of a block's shared memory, and of each `Shared` array in it.
pub const SHARED_ALIGN: usize = 16;

/// The shared variable in which a block on NVIDIA keeps the address of its report.
pub const REPORT_SYMBOL: &str = "offload_rt_report";

macro_rules! symbol_prefix {
    () => {
        "offload_rt."
    };
}

/// Starts the symbols of the functions that this crate and the compiler give each other.
pub const SYMBOL_PREFIX: &str = symbol_prefix!();

/// The size of a parameter that is taken by value. Fails to compile if that is too large.
///
/// ```
/// const _: usize = offload_rt_kernel::abi::value_size::<[u8; 1024]>();
/// ```
///
/// ```compile_fail,E0080
/// const _: usize = offload_rt_kernel::abi::value_size::<[u8; 1025]>();
/// ```
pub const fn value_size<T>() -> usize {
    assert!(
        size_of::<T>() <= 1024,
        "a kernel takes at most 1024 bytes by value in one parameter: take a reference instead"
    );
    size_of::<T>()
}

/// The size of the parameter for one piece of a value. It is zero past the end.
fn piece_bytes(value_bytes: usize, piece: usize) -> usize {
    match value_bytes.saturating_sub(piece * PIECE_BYTES) {
        0 => 0,
        rest @ ..PIECE_BYTES => rest.next_power_of_two(),
        _ => PIECE_BYTES,
    }
}

/// Where a `Shared` array starts if the memory before it ends at `end`. The launch's dynamic shared memory comes first.
pub fn shared_offset(end: usize) -> usize {
    end.checked_next_multiple_of(SHARED_ALIGN)
        .unwrap_or(usize::MAX)
}

/// The most that a plane's width or height may be.
pub const MAX_PLANE_SIDE: usize = usize::MAX >> (usize::BITS / 2);

/// A plane's width and height, in the place of a matrix's width. `None` if one of them is too large.
pub fn pack_plane([width, height]: [usize; 2]) -> Option<usize> {
    (width.max(height) <= MAX_PLANE_SIDE).then_some(height << (usize::BITS / 2) | width)
}

/// The reverse of [`pack_plane`].
#[inline(always)]
pub fn unpack_plane(plane: usize) -> [usize; 2] {
    [plane & MAX_PLANE_SIDE, plane >> (usize::BITS / 2)]
}

/// Takes the grid, the block, and a `Disjoint`'s length and width.
pub type SinglePassTest = fn([u32; 3], [u32; 3], [usize; 2]) -> bool;

/// One declared parameter.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ParamDef {
    /// The pattern, as written.
    pub name: &'static str,
    /// The type, as written.
    pub type_name: &'static str,
    /// How it travels.
    pub passing: Passing,
    /// The size of the value, the pointee, one element, or the whole shared array.
    pub size: usize,
    /// The alignment of the same.
    pub align: usize,
    /// Whether it is a raw pointer or `&mut`, so that other threads and parameters may write what it reaches.
    pub may_alias: bool,
    /// [`describe`](crate::definition::describe) for the value, the pointee or one element.
    pub describe: fn(),
    /// For a `Disjoint`, whether it lets a launch be a [single pass](crate::single_pass).
    pub single_pass: Option<SinglePassTest>,
}

/// How a parameter travels to a GPU.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A number, `bool` or `char`, as one piece.
    Scalar,
    /// Any other value, as its pieces.
    Aggregate,
    /// `&T` or `*const T`, as an address.
    Ref,
    /// `&mut T` or `*mut T`, as an address.
    RefMut,
    /// `&[T]`, as an address and a length.
    Slice,
    /// `&mut [T]` or `Disjoint<T>`, as an address and a length.
    SliceMut,
    /// `Disjoint<T, D2>`, as an address, a length and a width.
    Rows,
    /// `Shared<T, N>`, as a `u32` offset that the runtime supplies.
    Shared,
    /// `Disjoint<T, D3>`, as an address, a length and a [plane](pack_plane).
    Planes,
    /// `Disjoint<T, Soa<N>>`, as an address, a length and `N`.
    Arrays,
}

impl Passing {
    /// In the order of their numbers.
    pub const ALL: [Self; 10] = [
        Self::Scalar,
        Self::Aggregate,
        Self::Ref,
        Self::RefMut,
        Self::Slice,
        Self::SliceMut,
        Self::Rows,
        Self::Shared,
        Self::Planes,
        Self::Arrays,
    ];

    /// Whether the kernel is given the value's own bytes.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Scalar | Self::Aggregate)
    }

    /// Whether the kernel may write any byte of the memory.
    pub fn is_mutable(self) -> bool {
        !self.is_value() && !matches!(self, Self::Ref | Self::Slice)
    }

    /// How many of a length and a width follow the address.
    #[inline]
    pub fn extents(self) -> usize {
        match self {
            Self::Slice | Self::SliceMut => 1,
            Self::Rows | Self::Planes | Self::Arrays => 2,
            _ => 0,
        }
    }

    /// The sizes of the entry point's parameters, where a value has `value_bytes`.
    pub fn device_sizes(self, value_bytes: usize) -> impl Iterator<Item = usize> {
        let size = move |index| match self {
            Self::Scalar | Self::Aggregate => piece_bytes(value_bytes, index),
            Self::Shared if index == 0 => size_of::<u32>(),
            Self::Shared => 0,
            _ if index <= self.extents() => size_of::<u64>(),
            _ => 0,
        };
        (0..).map(size).take_while(|&size| size > 0)
    }
}

impl fmt::Display for ParamDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}: {}`", self.name, self.type_name)
    }
}

/// The sizes of all the parameters of a kernel's entry point.
pub fn device_sizes(params: &[ParamDef]) -> impl Iterator<Item = usize> {
    iter::chain(
        HIDDEN_PARAMS,
        params
            .iter()
            .flat_map(|param| param.passing.device_sizes(param.size)),
    )
}
