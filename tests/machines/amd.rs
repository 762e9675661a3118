//! What reaches an AMD GPU's dispatch packet.

use offload_rt::*;

use crate::child::{Run, child};
use crate::stand_in::{Driver, StandIn};
use crate::{devices, llvm, tools};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    #[derive(Clone, Copy, Plain)]
    #[repr(C)]
    pub struct Triple(pub [u32; 3]);

    #[offload_kernel]
    pub fn mixed(
        a: u8,
        b: f64,
        c: u8,
        triple: Triple,
        x: &[u16],
        long: [u8; 136],
        out: Disjoint<f64>,
        last: u16,
    ) {
        for (_, out) in out {
            let small = [
                a.into(),
                c.into(),
                triple.0[2],
                x[0].into(),
                long[135].into(),
                last.into(),
            ];
            *out = b + f64::from(small.iter().sum::<u32>());
        }
    }
}

#[test]
fn the_argument_block_is_as_the_code_object_says() {
    let child = child(|| {
        let device = devices()[0];
        let (x, mut out) = (
            Buffer::from_slice(&device, &[4_u16; 5]).unwrap(),
            Buffer::zeroed(&device, 1).unwrap(),
        );
        let (triple, long) = ([7, 8, 9], std::array::from_fn::<u8, 136, _>(|i| i as u8));
        let arguments = (1, 0.5, 2, gpu::Triple(triple), &x, long, &mut out, 1000);
        Queue::new(&device)
            .unwrap()
            .launch::<gpu::mixed>(Shape::new([3, 2, 1], [8, 1, 4]), arguments)
            .unwrap();
        assert_eq!(
            out.to_vec().unwrap(),
            [0.5 + f64::from(1 + 2 + 9 + 4 + 135 + 1000)]
        );

        let launch = Driver::Hsa
            .in_this_process()
            .unwrap()
            .report()
            .last_launch
            .unwrap();
        let [x, out] = [
            x.view().as_ptr().unwrap().addr(),
            out.view().as_ptr().unwrap().addr(),
        ]
        .map(usize::to_le_bytes);
        let values: [&[u8]; 13] = [
            launch.parameter(0),
            launch.parameter(1),
            &[1],
            &0.5_f64.to_le_bytes(),
            &[2],
            bytemuck::bytes_of(&triple),
            &x,
            &5_u64.to_le_bytes(),
            &long[..128],
            &long[128..],
            &out,
            &1_u64.to_le_bytes(),
            &1000_u16.to_le_bytes(),
        ];
        // The offsets are the stand-in's own reading of the metadata.
        assert_eq!(launch.parameters.len(), values.len());
        for (index, value) in values.into_iter().enumerate() {
            let mut padded = value.to_vec();
            padded.resize(value.len().next_power_of_two(), 0);
            assert_eq!(launch.parameter(index), padded, "parameter {index}");
        }
        assert_eq!((launch.grid, launch.block), ([3, 2, 1], [8, 1, 4]));
    });
    for llvm in llvm().into_iter().flat_map(|_| tools::llvms()) {
        for architecture in [
            "gfx90a:sramecc-:xnack+",
            "gfx942:sramecc+:xnack-",
            "gfx1100",
        ] {
            child
                .on(&llvm, &[StandIn::hsa().architecture(architecture)])
                .run();
        }
    }
}

#[test]
fn a_grid_whose_threads_pass_32_bits_is_refused() {
    let child = child(|| {
        let queue = Queue::new(&devices()[0]).unwrap();
        let shape = Shape::new([(1 << 24) + 1, 1, 1], [256, 1, 1]);
        let error = queue
            .launch::<crate::kernels::gpu::number_evens>(shape, (&mut [0],))
            .unwrap_err();
        assert!(
            matches!(
                error,
                Error::BadShape {
                    requested: 4_294_967_552,
                    ..
                }
            ),
            "{error}"
        );
    });
    let Some(llvm) = llvm() else { return };
    child.on(&llvm, &[StandIn::hsa()]).run();
}

#[test]
fn small_copies_of_many_sizes_pin_little_memory() {
    let child = child(|| {
        let mut buffer = Buffer::zeroed(&devices()[0], 300).unwrap();
        let pinned = || {
            Driver::Hsa
                .in_this_process()
                .unwrap()
                .report()
                .pinned
                .allocations
        };
        let before = pinned();
        (1..300).for_each(|len| {
            buffer
                .slice_mut(..len)
                .copy_from_slice(&[1_u8; 300][..len])
                .unwrap()
        });
        assert!(pinned() <= before + 2, "{} allocations", pinned() - before);
    });
    let Some(llvm) = tools::llvm(22) else { return };
    child.on(&llvm, &[StandIn::hsa()]).run();
}

#[test]
fn code_objects_that_liboffload_cannot_run_are_refused_with_the_remedy() {
    let child = child(|| {
        let error = Program::load(
            &devices()[0],
            include_bytes!("../image/fixtures/v4-gfx90a.hsaco"),
        )
        .unwrap_err();
        println!("{error}");
    });
    let Some(llvm) = tools::llvm(22) else { return };
    let on = |architecture| {
        child
            .on(&llvm, &[StandIn::hsa().architecture(architecture)])
            .env("OFFLOAD_RT_DEVICE", "gpu")
            .run()
    };
    on("gfx90a:sramecc-:xnack+").has("-mcode-object-version=5");
    on("gfx90a:sramecc-:xnack-").has("the device code is for gfx90a:sramecc-:xnack+");
}
