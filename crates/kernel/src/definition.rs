//! What `#[offload_kernel]` says about a kernel. The runtime reads it from memory, and `offload-rt-compiler` from bitcode.

use core::any::type_name;
use core::hash::{Hash, Hasher};

use crate::abi::ParamDef;
use crate::cpu::Entry;
use crate::symbol::Symbol;

/// Starts every [`Definition`], whatever its version.
pub const MAGIC: [u8; 15] = *b"offload-rt kern";

/// Changes with anything that the compiler and this crate have to agree on.
pub const VERSION: u8 = 5;

/// Is in the symbols of each kernel's [`Entry`] and of the functions between that and its body.
pub const ENTRY_MARK: &str = "__offload_entry";

/// One kernel, or one instance of a generic kernel.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// [`MAGIC`].
    pub magic: [u8; 15],
    /// [`VERSION`].
    pub version: u8,
    /// This and the next two make its [`Symbol`].
    pub package: &'static str,
    /// Where it is defined.
    pub module_path: &'static str,
    /// With the generic arguments, if `instances(..)` lists them.
    pub name: &'static str,
    /// Every declared parameter, `Shared` ones included.
    pub params: &'static [ParamDef],
    /// Runs its threads.
    pub entry: Entry,
    /// Tells it from every other kernel and instance in the program.
    pub identity: fn() -> u64,
    /// Zero if no other has its symbol, and otherwise its identity.
    pub salt: fn() -> u64,
    /// Whether it is a safe function.
    pub is_safe: bool,
    /// The most registers for a thread on NVIDIA, or zero to leave that to the assembler.
    pub max_registers: u32,
    /// Whether a GPU may fuse and approximate its float operations.
    pub is_fast_math: bool,
}

impl Definition {
    /// Its name in device images, but for the salt.
    pub fn symbol(&self) -> Symbol<'static> {
        Symbol {
            package: self.package,
            module_path: self.module_path,
            name: self.name,
        }
    }
}

/// A number for a type, whatever its lifetimes are. The optimiser makes it a constant.
#[inline]
pub fn identity<T>() -> u64 {
    struct Fold(u64);
    impl Hasher for Fold {
        #[inline]
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
        }

        #[inline]
        fn write_u64(&mut self, word: u64) {
            self.0 = self.0.rotate_left(8) ^ word;
        }

        #[inline]
        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut fold = Fold(0);
    typeid::of::<T>().hash(&mut fold);
    fold.finish()
}

/// The salt of the kernel `K`, whose name is complete.
///
/// `Place` is a type beside it, whose path has `PATH_LEN` bytes unless a function encloses both. Only then can two
/// kernels of one module have the same name.
#[inline]
pub fn salt<K, Place, const PATH_LEN: usize>() -> u64 {
    match type_name::<Place>().len() > PATH_LEN {
        true => identity::<K>(),
        false => 0,
    }
}

/// The value of `max_registers`. Fails to compile outside the range that NVIDIA's assembler takes.
pub const fn register_limit(registers: u32) -> u32 {
    assert!(
        registers >= 24 && registers <= 255,
        "`max_registers` must be from 24 to 255"
    );
    registers
}

/// Does nothing. Its debug information tells the compiler how `T` is laid out.
#[inline]
pub fn describe<T>() {}
