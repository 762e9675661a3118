#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    fn send(_: impl Send) {}

    #[offload_kernel]
    fn twice(y: Disjoint<f32>) {
        let first = y.into_iter();
        let second = y.into_iter(); // error: use of moved value
    }

    #[offload_kernel]
    fn cloned(y: Disjoint<f32>) {
        y.clone(); // error: no method named `clone`
    }

    #[offload_kernel]
    fn sent(y: Disjoint<f32>, tile: Shared<f32, 4>) {
        send(y); // error: cannot be sent between threads
        send(tile); // error: cannot be sent between threads
    }

    #[offload_kernel]
    fn borrowed(tile: Shared<f32, 4>) {
        let racy = &tile[0]; // error: cannot index
    }

    mod disguised {
        type Disjoint<T> = offload_rt::kernel::Disjoint<'static, T>;

        #[offload_rt::kernel::offload_kernel]
        fn forever(y: Disjoint<f32>) {} // error: mismatched types
    }
}
