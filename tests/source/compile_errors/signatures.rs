#![allow(unused)]

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    fn exclusive(x: &mut [f32]) {}

    #[offload_kernel]
    fn pointer(x: *const f32) {}

    #[offload_kernel]
    fn named<'a>(x: &'a [f32]) {}

    #[offload_kernel]
    fn forever(x: Disjoint<'static, f32>) {}

    #[offload_kernel]
    fn returns() -> u32 {
        1
    }

    #[offload_kernel]
    async fn later() {}

    #[offload_kernel(instances(<f32>))]
    fn miscounted<T: Plain, const N: usize>(x: [T; N]) {}

    #[offload_kernel(inline)]
    fn option() {}
}

fn main() {}
