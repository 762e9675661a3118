//! Reads the constants in a module.

use std::collections::BTreeMap;

use crate::graph::named_in;
use crate::llvm::{Module, Value};

/// A constant as it would lie in memory.
#[derive(Default)]
pub(crate) struct Memory {
    pub bytes: Vec<u8>,
    pointers: BTreeMap<usize, Value>,
}

impl Memory {
    pub fn of(variable: Value) -> Self {
        let mut memory = Self::default();
        variable
            .initializer()
            .into_iter()
            .for_each(|constant| memory.append(constant, variable.module()));
        memory
    }

    /// The bytes from an address on, if that is in a constant.
    pub fn at(address: Value) -> Option<Self> {
        let (base, offset) = address.as_constant_offset().unwrap_or((address, 0));
        // AMD has its variables in another address space.
        let variable = base
            .as_variable()
            .or_else(|| base.as_constant_cast()?.as_variable());
        let mut bytes = Self::of(variable.filter(|it| it.is_constant())?).bytes;
        bytes.drain(..offset.min(bytes.len()));
        Some(Self {
            bytes,
            ..Self::default()
        })
    }

    /// rustc spells a constant as a packed struct of bytes and pointers.
    fn append(&mut self, constant: Value, module: Module) {
        let size = module.data_layout().size_of(constant.ty()) as usize;
        if constant.ty().is_struct() {
            return (0..)
                .map_while(|index| constant.element(index))
                .for_each(|field| self.append(field, module));
        }
        let global = constant.as_global().or_else(|| named_in(constant).pop());
        self.pointers
            .extend(global.map(|global| (self.bytes.len(), global)));
        self.bytes
            .extend(constant.bytes().unwrap_or_else(|| vec![0; size]));
    }

    pub fn number(&self, offset: usize) -> Option<usize> {
        Some(usize::from_le_bytes(
            *self.bytes.get(offset..)?.first_chunk()?,
        ))
    }

    /// What a slice points to, and its length. An empty one points to nothing.
    pub fn slice(&self, offset: usize) -> Option<(Self, usize)> {
        let pointee = self
            .pointers
            .get(&offset)
            .map(|&variable| Self::of(variable));
        Some((
            pointee.unwrap_or_default(),
            self.number(offset + size_of::<usize>())?,
        ))
    }

    pub fn text(&self, offset: usize) -> Option<String> {
        let (memory, len) = self.slice(offset)?;
        String::from_utf8(memory.bytes.get(..len)?.to_vec()).ok()
    }

    pub fn function(&self, offset: usize) -> Option<String> {
        Some(self.pointers.get(&offset)?.name())
    }
}
