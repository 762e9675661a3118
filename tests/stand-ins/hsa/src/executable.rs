//! Executables: code objects that are loaded on a GPU, and their symbols.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use stand_in_common::{
    Answer, Handle, Out, Status, Text, entry_points, launch, memory, misuse, new_handle,
};

use crate::code_object::{self, Definition, Kernel};
use crate::status::*;
use crate::{agent, call};

struct Symbol {
    executable: Handle,
    gpu: usize,
    name: String,
    value: Value,
}

enum Value {
    Kernel(Kernel),
    Variable { address: usize, bytes: usize },
}

struct Loader {
    readers: BTreeMap<Handle, Vec<u8>>,
    /// Whether each executable is frozen, as it must be before its kernels run.
    frozen: BTreeMap<Handle, bool>,
    /// A kernel's handle is also its kernel object.
    symbols: BTreeMap<Handle, Symbol>,
}

fn loader() -> MutexGuard<'static, Loader> {
    static LOADER: Mutex<Loader> = Mutex::new(Loader {
        readers: BTreeMap::new(),
        frozen: BTreeMap::new(),
        symbols: BTreeMap::new(),
    });
    LOADER.lock().unwrap()
}

/// The kernel that a packet for `gpu` names, and its executable.
pub fn kernel(gpu: usize, object: Handle) -> (Handle, Kernel) {
    let loader = loader();
    match loader.symbols.get(&object) {
        Some(
            symbol @ Symbol {
                value: Value::Kernel(kernel),
                ..
            },
        ) if symbol.gpu == gpu && loader.frozen[&symbol.executable] => {
            (symbol.executable, kernel.clone())
        }
        _ => misuse!("a packet names {object:#x}, which is no kernel that is loaded on its GPU"),
    }
}

impl Loader {
    fn load(&mut self, executable: Handle, gpu: usize, reader: Handle) -> Result<(), Status> {
        require(
            self.frozen.get(&executable) == Some(&false),
            INVALID_EXECUTABLE,
        )?;
        let bytes = self.readers.get(&reader).ok_or(INVALID_ARGUMENT)?;
        for (name, definition) in code_object::read(bytes)? {
            let value = match definition {
                Definition::Kernel(kernel) => Value::Kernel(kernel),
                Definition::Variable { bytes, initial } => {
                    let address =
                        memory::allocate_global(gpu, bytes, &initial).ok_or(OUT_OF_RESOURCES)?;
                    Value::Variable { address, bytes }
                }
            };
            self.symbols.insert(
                new_handle(),
                Symbol {
                    executable,
                    gpu,
                    name,
                    value,
                },
            );
        }
        Ok(())
    }

    /// Answers an `hsa_executable_symbol_info_t`.
    fn describe(&self, symbol: Handle, attribute: u32, answer: Answer) -> Result<(), Status> {
        match (
            attribute,
            &self.symbols.get(&symbol).ok_or(INVALID_ARGUMENT)?.value,
        ) {
            (0, Value::Variable { .. }) => answer.put(0_u32),
            (9, Value::Variable { bytes, .. }) => answer.put(*bytes as u32),
            (21, Value::Variable { address, .. }) => answer.put(*address),
            (0, Value::Kernel(_)) => answer.put(1_u32),
            (11, Value::Kernel(kernel)) => answer.put(kernel.argument_bytes),
            (13, Value::Kernel(kernel)) => answer.put(kernel.group_bytes),
            (14, Value::Kernel(kernel)) => answer.put(kernel.private_bytes),
            (15, Value::Kernel(kernel)) => answer.put(kernel.has_dynamic_stack),
            (22, Value::Kernel(_)) => answer.put(symbol),
            _ => return Err(INVALID_ARGUMENT),
        }
        Ok(())
    }
}

entry_points!(
    fn hsa_code_object_reader_create_from_memory(
        start: *const u8,
        bytes: usize,
        reader: Out<Handle>,
    ) {
        require(!start.is_null() && bytes > 0, INVALID_ARGUMENT)?;
        // SAFETY: the caller gives that many bytes.
        let contents = unsafe { std::slice::from_raw_parts(start, bytes) }.to_vec();
        loader()
            .readers
            .insert(*reader.write(new_handle()), contents);
    }

    fn hsa_code_object_reader_destroy(reader: Handle) {
        loader().readers.remove(&reader).ok_or(INVALID_ARGUMENT)?;
    }

    fn hsa_executable_create_alt(
        _profile: u32,
        _rounding: u32,
        _options: usize,
        executable: Out<Handle>,
    ) {
        loader()
            .frozen
            .insert(*executable.write(new_handle()), false);
    }

    fn hsa_executable_load_agent_code_object(
        executable: Handle,
        agent: Handle,
        reader: Handle,
        _options: usize,
        loaded: Option<Out<Handle>>,
    ) {
        loader().load(executable, agent::gpu(agent)?, reader)?;
        loaded.map(|loaded| loaded.write(new_handle()));
    }

    fn hsa_executable_freeze(executable: Handle, _options: usize) {
        *loader()
            .frozen
            .get_mut(&executable)
            .ok_or(INVALID_EXECUTABLE)? = true;
    }

    fn hsa_executable_validate(executable: Handle, problem: Out<u32>) {
        require(
            loader().frozen.contains_key(&executable),
            INVALID_EXECUTABLE,
        )?;
        problem.write(0);
    }

    fn hsa_executable_destroy(executable: Handle) {
        launch::refuse_if_running(executable);
        let mut loader = loader();
        loader
            .frozen
            .remove(&executable)
            .ok_or(INVALID_EXECUTABLE)?;
        for (_, symbol) in loader
            .symbols
            .extract_if(.., |_, symbol| symbol.executable == executable)
        {
            if let Value::Variable { address, .. } = symbol.value {
                memory::free(address, |_| true);
            }
        }
    }

    fn hsa_executable_get_symbol_by_name(
        executable: Handle,
        name: Text,
        agent: &Handle,
        found: Out<Handle>,
    ) {
        let wanted = (executable, agent::gpu(*agent)?, &name.read());
        let loader = loader();
        let mut symbols = loader.symbols.iter();
        let symbol =
            symbols.find(|(_, symbol)| (symbol.executable, symbol.gpu, &symbol.name) == wanted);
        found.write(*symbol.ok_or(INVALID_SYMBOL_NAME)?.0);
    }

    fn hsa_executable_symbol_get_info(symbol: Handle, attribute: u32, answer: Answer) {
        loader().describe(symbol, attribute, answer)?;
    }
);
