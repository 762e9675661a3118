//! Makes a module one for a GPU. What differs between the vendors is in a file for each.

mod amd;
mod copies;
mod nvidia;
mod offsets;
mod spaces;

use anyhow::Result;
use offload_rt_image::{Architecture, Vendor, is_cuda_system_call};

pub(crate) use self::spaces::SHARED;
use crate::llvm::{FUNCTION, Machine, Module, Value};
use crate::names;
use crate::toolchain::Llvm;

/// LLVM's own options, which hold for a whole process.
pub(crate) const OPTIONS: &[&str] = &[
    // LLVM would move stack arrays into the shared memory that the launch means for the kernel.
    "-disable-promote-alloca-to-lds",
    // It would call a library for wider division.
    "-expand-div-rem-bits=64",
    // It would keep a call that seems rare, but that puts the arguments on the stack in every case.
    "-cold-callsite-rel-freq=0",
    // Twice its own, which would leave a loop over a row of a 32 by 32 tile rolled.
    "-unroll-threshold=600",
    // It counts what constant tables save only in loops of up to 10 turns, and lattices have up to 27 directions.
    "-unroll-max-iteration-count-to-analyze=32",
    // These limit the loops that unroll.rs asks for.
    "-pragma-unroll-full-max-iterations=32",
    "-pragma-unroll-threshold=600",
];

pub(crate) const KERNEL_CONVENTIONS: [u32; 2] = [nvidia::KERNEL, amd::KERNEL];

pub(crate) struct Target<'a> {
    architecture: &'a Architecture,
    pub machine: Machine,
    /// Whether rustc compiled the code for the host, and not for this GPU.
    pub is_from_host: bool,
}

impl<'a> Target<'a> {
    pub fn new(architecture: &'a Architecture, module: Module) -> Result<Self> {
        let (triple, features) = (architecture.vendor().triple(), amd::features(architecture));
        Ok(Self {
            architecture,
            machine: Machine::new(triple, architecture.processor(), &features)?,
            is_from_host: names::is_host(&module.triple()),
        })
    }

    /// `entries` become kernels.
    pub fn retarget(&self, module: Module, entries: &[Value]) -> Result<()> {
        let vendor = self.architecture.vendor();
        if self.is_from_host {
            module.set_triple(vendor.triple());
        }
        let (convention, primitives) = match vendor {
            Vendor::Nvidia => (nvidia::KERNEL, nvidia::adapt(module)),
            Vendor::Amd => (amd::KERNEL, amd::adapt(module, self.architecture)),
        };
        for entry in entries {
            entry.set_convention(convention);
            entry.add(FUNCTION, "convergent");
            entry.add(FUNCTION, "nounwind");
        }
        if entries.is_empty() {
            return Ok(());
        }
        module.link_text(primitives)
    }

    /// Gives the data its places on this GPU. That comes late, as LLVM can tell little of an address that it has cast from another space.
    pub fn lay_out(&self, module: Module) {
        if self.is_from_host {
            let layout = self.machine.data_layout();
            offsets::keep(module, layout);
            module.set_data_layout(layout);
        }
        if self.architecture.vendor() == Vendor::Amd {
            amd::move_to_spaces(module);
        }
    }

    /// Adds what only the optimised code shows the need for.
    pub fn finish(&self, module: Module, entries: &[Value]) -> Result<()> {
        entries.iter().copied().for_each(spaces::mark_global);
        match self.architecture.vendor() {
            // The runtime checks the stack in the PTX.
            Vendor::Nvidia => {
                entries
                    .iter()
                    .copied()
                    .for_each(nvidia::keep_report_in_register);
                copies::widen(module)
            }
            Vendor::Amd => amd::check_stacks(module, entries),
        }
    }

    /// Whether the driver or the module's assembly defines what the module only declares.
    pub fn supplies(&self, declaration: Value) -> bool {
        let name = declaration.name();
        let is_nvidias = self.architecture.vendor() == Vendor::Nvidia && is_cuda_system_call(&name);
        declaration.ty().address_space() == SHARED
            || !self.is_from_host && (is_nvidias || declaration.module().assembly().contains(&name))
    }

    /// PTX or a code object.
    pub fn emit(&self, module: Module, llvm: &Llvm) -> Result<Vec<u8>> {
        match self.architecture.vendor() {
            Vendor::Nvidia => self.machine.emit(module, false),
            Vendor::Amd => amd::link(&self.machine.emit(module, true)?, llvm),
        }
    }
}
