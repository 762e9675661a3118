#![allow(unused)]

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    fn send(_: impl Send) {}

    #[offload_kernel]
    fn twice(y: Disjoint<f32>) {
        let first = y;
        let second = y;
    }

    #[offload_kernel]
    fn cloned(y: Disjoint<f32>) {
        y.clone();
    }

    #[offload_kernel]
    fn sent(y: Disjoint<f32>, tile: Shared<f32, 4>) {
        send(y);
        send(tile);
    }

    #[offload_kernel]
    fn borrowed(tile: Shared<f32, 4>) {
        let racy = &tile[0];
    }

    mod disguised {
        type Disjoint<T> = offload_rt::kernel::Disjoint<'static, T>;

        #[offload_rt::kernel::offload_kernel]
        fn forever(y: Disjoint<f32>) {}
    }
}

fn main() {}
