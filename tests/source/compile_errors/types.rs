#![allow(unused)]

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    fn flags(x: Shared<bool, 4>) {}

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    struct Flagged(f32, bool);

    #[offload_kernel]
    fn flagged(x: Shared<Flagged, 4>) {}

    #[derive(Clone, Copy, Plain)]
    struct Reordered(u8, u32);

    #[derive(Clone, Copy, Plain)]
    enum Choice {
        A,
    }

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    struct Holder(&'static f32);
}

fn main() {}
