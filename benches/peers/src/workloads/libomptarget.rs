//! Passes rustc's calls on to LLVM's libomptarget, and does what LLVM's linker wrapper would.
//!
//! `LIBOMPTARGET` names the library and `CUBIN` the image.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::LazyLock;
use std::{env, fs, mem};

type Pointer = *const c_void;
type DataCall =
    unsafe extern "C" fn(Pointer, i64, i32, Pointer, Pointer, Pointer, Pointer, Pointer, Pointer);
type KernelCall = unsafe extern "C" fn(Pointer, i64, i32, i32, Pointer, &KernelArgs) -> i32;

/// `KernelArgsTy`, with what matters here named.
#[repr(C)]
#[derive(Clone, Copy)]
struct KernelArgs {
    version: u32,
    count: u32,
    bases: *const usize,
    pointers: *const usize,
    sizes: Pointer,
    types: *const u64,
    rest: [mem::MaybeUninit<u64>; 8],
}

struct Runtime {
    begin: DataCall,
    end: DataCall,
    kernel: KernelCall,
}

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: i32) -> Pointer;
    fn dlsym(library: Pointer, name: *const c_char) -> Pointer;
    static __start_llvm_offload_entries: u8;
    static __stop_llvm_offload_entries: u8;
}

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    const RTLD_NOW: i32 = 2;
    let path = CString::new(env::var("LIBOMPTARGET").unwrap()).unwrap();
    let cubin = fs::read(env::var_os("CUBIN").unwrap())
        .unwrap()
        .leak()
        .as_ptr_range();
    let entries = [
        &raw const __start_llvm_offload_entries,
        &raw const __stop_llvm_offload_entries,
    ]
    .map(<*const u8>::addr);
    let image = Box::leak(Box::new([
        cubin.start.addr(),
        cubin.end.addr(),
        entries[0],
        entries[1],
    ]));
    let descriptor = Box::leak(Box::new([1, image.as_ptr().addr(), entries[0], entries[1]]));
    // SAFETY: these are libomptarget's signatures, and the layouts of its image and descriptor.
    unsafe {
        let library = dlopen(path.as_ptr(), RTLD_NOW);
        assert!(!library.is_null(), "cannot open {path:?}");
        let symbol = |name: &CStr| dlsym(library, name.as_ptr());
        mem::transmute::<Pointer, unsafe extern "C" fn(&[usize; 4])>(symbol(c"__tgt_register_lib"))(
            descriptor,
        );
        Runtime {
            begin: mem::transmute::<Pointer, DataCall>(symbol(c"__tgt_target_data_begin_mapper")),
            end: mem::transmute::<Pointer, DataCall>(symbol(c"__tgt_target_data_end_mapper")),
            kernel: mem::transmute::<Pointer, KernelCall>(symbol(c"__tgt_target_kernel")),
        }
    }
});

macro_rules! forward {
    ($($name:ident => $field:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            location: Pointer, device: i64, count: i32,
            bases: Pointer, pointers: Pointer, sizes: Pointer, types: Pointer, names: Pointer, mappers: Pointer,
        ) {
            // SAFETY: the call is rustc's, unchanged.
            unsafe { (RUNTIME.$field)(location, device, count, bases, pointers, sizes, types, names, mappers) }
        }
    )*};
}

forward!(__tgt_target_data_begin_mapper => begin, __tgt_target_data_end_mapper => end);

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_kernel(
    location: Pointer,
    device: i64,
    blocks: i32,
    threads: i32,
    region: Pointer,
    args: &KernelArgs,
) -> i32 {
    const LITERAL: u64 = 0x100;
    let mut types = [0; 32];
    // SAFETY: the arrays have `count` elements, and the call is rustc's with a flag restored.
    unsafe {
        // rustc 1.95 and 1.96 lose the flag by which libomptarget knows a scalar.
        for (i, map_type) in types[..args.count as usize].iter_mut().enumerate() {
            let is_scalar = *args.bases.add(i) != *args.pointers.add(i);
            *map_type = *args.types.add(i) | if is_scalar { LITERAL } else { 0 };
        }
        (RUNTIME.kernel)(
            location,
            device,
            blocks,
            threads,
            region,
            &KernelArgs {
                types: types.as_ptr(),
                ..*args
            },
        )
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_register_lib(_: Pointer) {}

#[unsafe(no_mangle)]
extern "C" fn __tgt_unregister_lib(_: Pointer) {}

#[unsafe(no_mangle)]
extern "C" fn __tgt_init_all_rtls() {}
