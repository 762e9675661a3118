#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    fn vector(x: &Vec<f32>) {} // error: take `&[T]`

    #[offload_kernel]
    fn boxed(x: Box<[f32]>) {} // error: take `&[T]`

    #[offload_kernel]
    fn string(x: String) {} // error: for text take `&[u8]`

    #[offload_kernel]
    fn rows(x: Disjoint<Vec<f32>>) {} // error: flatten nested slices

    #[offload_kernel]
    fn cells(x: &[core::cell::Cell<f32>]) {} // error: neither plain data nor an atomic

    #[offload_kernel]
    fn tuple(x: (f32, u8)) {} // error: `#[repr(C)]` struct

    #[offload_kernel]
    fn huge(x: [u8; 1025]) {} // error: at most 1024 bytes

    #[offload_kernel]
    fn flags(x: Shared<bool, 4>) {} // error: for `bool` use `u8`

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    struct Flagged(f32, bool);

    #[offload_kernel]
    fn flagged(x: Shared<Flagged, 4>) {} // error: cannot live in shared memory

    #[derive(Clone, Copy, Plain)]
    struct Reordered(u8, u32); // error: add `#[repr(C)]`

    #[derive(Clone, Copy, Plain)]
    enum Choice { A } // error: pass an enum as an integer

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    struct Holder(&'static f32); // error: cannot be copied to a device
}
