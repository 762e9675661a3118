#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[offload_kernel]
    fn exclusive(x: &mut [f32]) {} // error: must be an `unsafe fn`

    #[offload_kernel]
    fn pointer(x: *const f32) {} // error: must be an `unsafe fn`

    #[offload_kernel]
    fn named<'a>(x: &'a [f32]) {} // error: a named lifetime

    #[offload_kernel]
    fn forever(x: Disjoint<'static, f32>) {} // error: a named lifetime

    #[offload_kernel]
    fn nested(x: &[&[f32]]) {} // error: flatten them

    #[offload_kernel]
    fn optional(x: Option<&f32>) {} // error: would point at host memory

    #[offload_kernel]
    fn text(x: &str) {} // error: take `&[u8]`

    #[offload_kernel]
    fn anonymous(x: impl Copy) {} // error: concrete types

    #[offload_kernel]
    fn returns() -> u32 { 1 } // error: returns nothing

    #[offload_kernel]
    async fn later() {} // error: a plain `fn`

    #[offload_kernel]
    fn generic<T: Plain>(x: T) {} // error: list the instances

    #[offload_kernel(instances(<f32>))] // error: has 2 type and const parameters
    fn miscounted<T: Plain, const N: usize>(x: [T; N]) {}

    #[offload_kernel(inline)] // error: the only option
    fn option() {}
}
