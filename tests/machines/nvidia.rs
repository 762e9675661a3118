//! What reaches NVIDIA's driver, and what is left of the calling thread's state.

use std::ffi::c_int;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use offload_rt::*;

use crate::child::{Child, Run, child, scratch};
use crate::kernels::add;
use crate::stand_in::{Driver, Loaded, StandIn};
use crate::{devices, foreign, llvm, tools};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    static CALLS: AtomicU32 = AtomicU32::new(0);
    static SQUARES: [u32; 4] = [0, 1, 4, 9];

    #[offload_kernel]
    pub fn count_call() {
        CALLS.fetch_add(1, Ordering::Relaxed);
    }

    #[offload_kernel]
    pub fn read_calls(out: Disjoint<u32>) {
        out.into_iter()
            .for_each(|(_, out)| *out = CALLS.load(Ordering::Relaxed));
    }

    #[offload_kernel(instances(<0>, <1>))]
    pub fn look_up<const N: u32>(out: Disjoint<u32>) {
        out.into_iter().for_each(|(i, out)| *out = SQUARES[i] + N);
    }
}

fn driver() -> Loaded {
    Driver::Cuda.in_this_process().unwrap()
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn a_launch_compiles_only_its_kernel_even_if_others_use_its_static() {
    let child = child(|| {
        let (_, mut out) = (devices(), [0; 4]);
        let compiled = || driver().report().kernels_compiled;
        offload! { kernel = gpu::look_up::<1>, args = (&mut out,) }
        assert_eq!((compiled(), out), (1, [1, 2, 5, 10]));
        offload! { kernel = gpu::count_call, args = () }
        assert_eq!(compiled(), 2);
        offload! { kernel = gpu::read_calls, args = (&mut out,) }
        offload! { kernel = gpu::look_up::<1>, args = (&mut out,) }
        assert_eq!(compiled(), 3);
    });
    let llvm = llvm();
    child.on(&llvm, &[StandIn::cuda()]).run();
}

/// Says how many kernels it had to compile for one launch.
fn launcher() -> Child {
    child(|| {
        let (_, mut sum) = (devices(), [1]);
        add(&[2], &mut sum).unwrap();
        println!("{sum:?} compiled {}", driver().report().kernels_compiled);
    })
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn the_cache_spares_later_runs_the_compiler_and_survives_damage() {
    let (child, llvm, home) = (launcher(), llvm(), scratch());
    let run = |driver: StandIn, compiled: u32| {
        let mut command = child.on(&llvm, &[driver]);
        command
            .env_remove("OFFLOAD_RT_CACHE")
            .env_remove("XDG_CACHE_HOME");
        command
            .env("HOME", home.path())
            .run()
            .has(format!("[3] compiled {compiled}"));
    };
    let folder = home.path().join(".cache/offload-rt/cubins");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;

    std::thread::scope(|scope| {
        for _ in 0..4 {
            let mut command = child.on(&llvm, &[StandIn::cuda()]);
            command.env("OFFLOAD_RT_CACHE", &folder);
            scope.spawn(move || _ = command.run().has("[3]"));
        }
    });
    run(StandIn::cuda(), 0);
    let files: Vec<_> = fs::read_dir(&folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    let [file] = &files[..] else {
        panic!("{files:?}")
    };
    assert_eq!((mode(&folder), mode(file)), (0o700, 0o600));

    let whole = fs::read(file).unwrap();
    fs::write(file, &whole[..whole.len() - 20]).unwrap();
    run(StandIn::cuda(), 1);
    run(StandIn::cuda(), 0);
    fs::set_permissions(file, fs::Permissions::from_mode(0o666)).unwrap();
    run(StandIn::cuda(), 1);
    run(StandIn::cuda().architecture("sm_120"), 1);
    fs::remove_dir_all(home.path().join(".cache")).unwrap();
    run(StandIn::cuda(), 1);
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn a_cache_that_cannot_be_written_is_not_needed() {
    let child = child(|| {
        if std::env::var_os("FULL").is_some() {
            let limit = libc::rlimit {
                rlim_cur: 100,
                rlim_max: 100,
            };
            // SAFETY: the calls only make writes past 100 bytes fail, as on a full disk.
            unsafe {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
            }
        }
        devices();
        add(&[2], &mut [1]).unwrap();
    });
    let (llvm, folder) = (llvm(), scratch());
    let command = || child.on(&llvm, &[StandIn::cuda()]);
    command()
        .env("OFFLOAD_RT_CACHE", "/proc/cubins")
        .run()
        .lacks("offload-rt");
    command()
        .env("OFFLOAD_RT_CACHE", folder.path())
        .env("FULL", "1")
        .run()
        .lacks("offload-rt");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn the_threads_own_context_stays_current() {
    let child = child(|| {
        // SAFETY: these are the driver's signatures, and the stand-in is never unloaded.
        let (init, retain, set, get) = unsafe {
            let cuda = libloading::Library::new(Driver::Cuda.soname()).unwrap();
            (
                *cuda.get::<extern "C" fn(u32) -> c_int>("cuInit").unwrap(),
                *cuda
                    .get::<extern "C" fn(&mut usize, c_int) -> c_int>("cuDevicePrimaryCtxRetain")
                    .unwrap(),
                *cuda
                    .get::<extern "C" fn(usize) -> c_int>("cuCtxSetCurrent")
                    .unwrap(),
                *cuda
                    .get::<extern "C" fn(&mut usize) -> c_int>("cuCtxGetCurrent")
                    .unwrap(),
            )
        };
        let (mut first, mut current) = (0, 0);
        assert_eq!([init(0), retain(&mut first, 0)], [0; 2]);
        for own in [first, 0] {
            set(own);
            let queue = Queue::new(&devices()[1]).unwrap();
            let mut data = Buffer::from_slice(&queue.device(), &[0; 4]).unwrap();
            queue
                .launch::<gpu::look_up<0>>(Shape::covering(4), (Output(&mut data),))
                .unwrap();
            queue.timestamp().unwrap().wait().unwrap();
            assert_eq!(data.to_vec().unwrap(), [0, 1, 4, 9]);
            drop((data, queue));
            devices()[1].trim().unwrap();
            assert_eq!((get(&mut current), current), (0, own));
        }
    });
    for llvm in crate::llvms() {
        child.on(&llvm, &[StandIn::cuda().gpus(2)]).run();
    }
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn shared_memory_that_liboffload_cannot_ask_a_small_card_for_is_refused() {
    const PTX: &[u8] = b".version 7.0 .target sm_70 .address_size 64
        .visible .entry tiled() { .shared .b8 tile[20480]; ret; }";
    let child = child(|| {
        let queue = Queue::new(&Device::gpu().unwrap()).unwrap();
        let kernel = Program::load(&queue.device(), PTX)
            .unwrap()
            .kernel("tiled")
            .unwrap();
        let shape = Shape::covering(1).with_shared_bytes(30 << 10);
        // SAFETY: the kernel does nothing.
        println!("{:?}", unsafe { queue.launch_kernel(&kernel, shape, ()) });
        Child::finish()
    });
    let llvm = tools::llvm(22);
    let on = |name| {
        let mut command = child.on(&llvm, &[StandIn::cuda().architecture(name)]);
        command.env("OFFLOAD_RT_DEVICE", "0").run()
    };
    on("sm_90").has("Ok(())");
    on("sm_75")
        .has("51200 bytes of shared memory")
        .has("is 49152");
}

#[test]
#[ignore = "needs liboffload, and `cargo offload test`"]
fn only_a_missing_variable_is_called_missing() {
    let child = child(|| {
        let program = Program::load(&devices()[0], foreign::PTX).unwrap();
        let error = || program.global::<u8>("absent").unwrap_err();
        assert!(matches!(error(), Error::NoSuchGlobal { .. }));
        driver().fail("cuModuleGetGlobal_v2", 1);
        assert!(matches!(error(), Error::Driver { .. }));
    });
    let llvm = llvm();
    child.on(&llvm, &[StandIn::cuda()]).run();
}
