//! Finds the kernels in a module, by the constant [`Definition`] that each has.

use std::mem::offset_of;

use anyhow::{Context, Result, ensure};
use offload_rt_kernel::abi::{ParamDef, Passing};
use offload_rt_kernel::definition::{Definition, MAGIC, VERSION};

use crate::constant::Memory;
use crate::llvm::{Module, Value};

/// A definition, with the symbols of its functions in place of their addresses.
pub(crate) struct Found {
    pub package: String,
    pub module_path: String,
    pub name: String,
    pub params: Vec<Param>,
    pub entry: String,
    pub identity: String,
    pub salt: String,
    pub is_safe: bool,
    pub max_registers: u32,
    pub is_fast_math: bool,
}

pub(crate) struct Param {
    pub name: String,
    pub type_name: String,
    pub passing: Passing,
    pub size: usize,
    pub align: usize,
    pub may_alias: bool,
    pub is_disjoint: bool,
    pub describe: String,
}

impl Found {
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        [&self.entry, &self.identity, &self.salt]
            .into_iter()
            .chain(self.params.iter().map(|param| &param.describe))
    }
}

pub(crate) fn find(module: Module) -> Result<Vec<Found>> {
    let starts_with_magic = |variable: &Value| {
        let first = variable
            .initializer()
            .filter(|it| it.ty().is_struct())
            .and_then(|it| it.element(0)?.bytes());
        first.is_some_and(|bytes| bytes.len() == MAGIC.len() + 1 && bytes.starts_with(&MAGIC))
    };
    let read = |variable| {
        let memory = Memory::of(variable);
        ensure!(
            memory.bytes[offset_of!(Definition, version)] == VERSION,
            "this cargo-offload and the program's offload-rt are of different releases; use the same release of both"
        );
        memory
            .definition()
            .context("a kernel's definition is not as this compiler expects")
    };
    module
        .variables()
        .into_iter()
        .filter(starts_with_magic)
        .map(read)
        .collect()
}

impl Memory {
    fn definition(&self) -> Option<Found> {
        let (params, count) = self.slice(offset_of!(Definition, params))?;
        Some(Found {
            package: self.text(offset_of!(Definition, package))?,
            module_path: self.text(offset_of!(Definition, module_path))?,
            name: self.text(offset_of!(Definition, name))?,
            params: (0..count)
                .map(|index| params.param(index * size_of::<ParamDef>()))
                .collect::<Option<_>>()?,
            entry: self.function(offset_of!(Definition, entry))?,
            identity: self.function(offset_of!(Definition, identity))?,
            salt: self.function(offset_of!(Definition, salt))?,
            is_safe: *self.bytes.get(offset_of!(Definition, is_safe))? != 0,
            is_fast_math: *self.bytes.get(offset_of!(Definition, is_fast_math))? != 0,
            max_registers: u32::from_le_bytes(
                *self
                    .bytes
                    .get(offset_of!(Definition, max_registers)..)?
                    .first_chunk()?,
            ),
        })
    }

    fn param(&self, start: usize) -> Option<Param> {
        let byte = |offset| self.bytes.get(start + offset).copied();
        Some(Param {
            name: self.text(start + offset_of!(ParamDef, name))?,
            type_name: self.text(start + offset_of!(ParamDef, type_name))?,
            passing: *Passing::ALL.get(usize::from(byte(offset_of!(ParamDef, passing))?))?,
            size: self.number(start + offset_of!(ParamDef, size))?,
            align: self.number(start + offset_of!(ParamDef, align))?,
            may_alias: byte(offset_of!(ParamDef, may_alias))? != 0,
            is_disjoint: self
                .function(start + offset_of!(ParamDef, single_pass))
                .is_some(),
            describe: self.function(start + offset_of!(ParamDef, describe))?,
        })
    }
}
