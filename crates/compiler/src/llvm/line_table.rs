//! Making debug information that has only lines.

use std::collections::HashMap;
use std::path::Path;

use super::handles::{Context, Metadata, Module, Opaque, Value};
use crate::job::Place;

const LINE_TABLES_ONLY: u32 = 2;
/// LLVM's header does not name it. With the other, PTX would be marked `debug`, and could not be optimised.
const DIRECTIVES_ONLY: u32 = 3;
/// In `LLVMDWARFSourceLanguage`.
const RUST: u32 = 27;

pub(crate) struct LineTable {
    builder: Opaque,
    module: Module,
    is_for_ptx: bool,
    files: HashMap<String, Metadata>,
}

impl LineTable {
    /// The module has no debug information.
    pub fn new(module: Module, is_for_ptx: bool) -> Self {
        let builder = call!(LLVMCreateDIBuilder(module => Module) -> Opaque);
        Self {
            builder,
            module,
            is_for_ptx,
            files: HashMap::new(),
        }
    }

    fn file(&mut self, path: &str) -> Metadata {
        if let Some(&file) = self.files.get(path) {
            return file;
        }
        let parts = [
            Path::new(path).file_name(),
            Path::new(path).parent().map(Path::as_os_str),
        ];
        let [name, folder] = parts.map(|it| it.unwrap_or_default().as_encoded_bytes());
        let file = call!(LLVMDIBuilderCreateFile(
            self.builder => Opaque, name => &[u8], name.len() => usize, folder => &[u8], folder.len() => usize
        ) -> Metadata);
        if self.files.is_empty() {
            self.add_unit(file);
        }
        self.files.insert(path.into(), file);
        file
    }

    fn add_unit(&self, file: Metadata) {
        let (kind, none) = (
            if self.is_for_ptx {
                DIRECTIVES_ONLY
            } else {
                LINE_TABLES_ONLY
            },
            &b""[..],
        );
        call!(LLVMDIBuilderCreateCompileUnit(
            self.builder => Opaque, RUST => u32, file => Metadata, none => &[u8], 0 => usize, true => bool, none => &[u8], 0 => usize, 0 => u32,
            none => &[u8], 0 => usize, kind => u32, 0 => u32, false => bool, false => bool, none => &[u8], 0 => usize, none => &[u8], 0 => usize
        ) -> Metadata);
        self.module.add_flag(
            "Debug Info Version",
            call!(LLVMDebugMetadataVersion() -> u32),
        );
    }

    /// An instruction without a place gets that of the one before it.
    pub fn add(&mut self, function: Value, placed: &[(Value, Option<Place>)]) {
        let Some(mut last) = placed.iter().find_map(|(_, place)| place.as_ref()) else {
            return;
        };
        let (builder, file, name) = (self.builder, self.file(&last.file), function.name());
        let ty = call!(LLVMDIBuilderCreateSubroutineType(builder => Opaque, file => Metadata, &[] => &[Metadata], 0 => u32, 0 => u32) -> Metadata);
        let subprogram = call!(LLVMDIBuilderCreateFunction(
            builder => Opaque, file => Metadata, name.as_bytes() => &[u8], name.len() => usize, name.as_bytes() => &[u8], name.len() => usize,
            file => Metadata, last.line => u32, ty => Metadata, function.is_local() => bool, true => bool, last.line => u32, 0 => u32, true => bool
        ) -> Metadata);
        call!(LLVMSetSubprogram(function => Value, subprogram => Metadata));
        for (instruction, place) in placed {
            last = place.as_ref().unwrap_or(last);
            let file = self.file(&last.file);
            let scope = call!(LLVMDIBuilderCreateLexicalBlockFile(builder => Opaque, subprogram => Metadata, file => Metadata, 0 => u32) -> Metadata);
            let location = call!(LLVMDIBuilderCreateDebugLocation(
                self.module.context() => Context, last.line => u32, last.column => u32, scope => Metadata, None => Option<Metadata>
            ) -> Metadata);
            call!(LLVMInstructionSetDebugLoc(*instruction => Value, location => Metadata));
        }
    }

    pub fn finish(self) {
        call!(LLVMDIBuilderFinalize(self.builder => Opaque));
    }
}
