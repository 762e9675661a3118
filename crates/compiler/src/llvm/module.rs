//! Contexts, modules and target machines.

use std::ffi::{CStr, c_void};
use std::{iter, process, ptr};

use anyhow::{Result, bail, ensure};

use super::ffi::{Chars, c_text};
use super::handles::{
    Buffer, Context, DataLayout, Diagnostic, Machine, Metadata, Module, Opaque, Type, Value,
};
use super::value::Linkage;

type Handler = extern "C" fn(Diagnostic, *mut c_void);
as_they_are!(Handler);

impl Context {
    pub fn new() -> Self {
        let context = call!(LLVMContextCreate() -> Self);
        call!(LLVMContextSetDiagnosticHandler(context => Self, end_on_error => Handler, ptr::null_mut() => *mut c_void));
        context.discard_names(true);
        context
    }

    pub fn module(self) -> Module {
        call!(LLVMModuleCreateWithNameInContext(c"kernels" => &CStr, self => Self) -> Module)
    }

    /// Reads the bodies of functions only when they are linked. `bitcode` has to last until then.
    pub fn read_lazily(self, bitcode: &[u8]) -> Result<Module> {
        let mut module = None;
        call!(LLVMGetBitcodeModuleInContext2(self => Self, Buffer::of(bitcode) => Buffer, &mut module => &mut Option<Module>) -> i32);
        module.ok_or_else(|| anyhow::anyhow!("LLVM cannot read the bitcode"))
    }

    /// Takes bitcode or text.
    pub fn read(self, code: &[u8]) -> Result<Module> {
        let copy = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(code => &[u8], code.len() => usize, c"" => &CStr) -> Buffer);
        let (mut module, mut message) = (None, Chars::NONE);
        self.discard_names(false);
        call!(LLVMParseIRInContext(self => Self, copy => Buffer, &mut module => &mut Option<Module>, &mut message => &mut Chars) -> i32);
        self.discard_names(true);
        module.ok_or_else(|| anyhow::anyhow!("{}", message.until_nul()))
    }

    pub fn bytes(self, bytes: &[u8]) -> Value {
        call!(LLVMConstStringInContext2(self => Self, bytes => &[u8], bytes.len() => usize, true => bool) -> Value)
    }
}

methods! { Context:
    discard_names = LLVMContextSetDiscardValueNames(discard: bool);
    pub void = LLVMVoidTypeInContext() -> Type;
    pub int = LLVMIntTypeInContext(bits: u32) -> Type;
    pub pointer = LLVMPointerTypeInContext(address_space: u32) -> Type;
}

/// After an error LLVM would go on, and write code that is wrong.
extern "C" fn end_on_error(diagnostic: Diagnostic, _: *mut c_void) {
    if call!(LLVMGetDiagInfoSeverity(diagnostic => Diagnostic) -> u32) == 0 {
        eprintln!(
            "{}",
            call!(LLVMGetDiagInfoDescription(diagnostic => Diagnostic) -> Chars).until_nul()
        );
        process::exit(1);
    }
}

impl Buffer {
    fn of(bytes: &[u8]) -> Self {
        call!(LLVMCreateMemoryBufferWithMemoryRange(bytes => &[u8], bytes.len() => usize, c"" => &CStr, false => bool) -> Self)
    }

    fn to_vec(self) -> Vec<u8> {
        call!(LLVMGetBufferStart(self => Self) -> Chars)
            .bytes(call!(LLVMGetBufferSize(self => Self) -> usize))
    }
}

methods! { Module:
    pub context = LLVMGetModuleContext() -> Context;
    pub duplicate = LLVMCloneModule() -> Module;
    pub dispose = LLVMDisposeModule();
    pub data_layout = LLVMGetModuleDataLayout() -> DataLayout;
    pub set_data_layout = LLVMSetModuleDataLayout(layout: DataLayout);
    pub strip_debug_info = LLVMStripModuleDebugInfo() -> bool;
    first_function = LLVMGetFirstFunction() -> Option<Value>;
    first_variable = LLVMGetFirstGlobal() -> Option<Value>;
    first_alias = LLVMGetFirstGlobalAlias() -> Option<Value>;
}

impl Module {
    pub fn functions(self) -> Vec<Value> {
        iter::successors(
            self.first_function(),
            |&it| call!(LLVMGetNextFunction(it => Value) -> Option<Value>),
        )
        .collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.functions().into_iter().flat_map(Value::instructions)
    }

    pub fn variables(self) -> Vec<Value> {
        iter::successors(
            self.first_variable(),
            |&it| call!(LLVMGetNextGlobal(it => Value) -> Option<Value>),
        )
        .collect()
    }

    pub fn aliases(self) -> Vec<Value> {
        iter::successors(
            self.first_alias(),
            |&it| call!(LLVMGetNextGlobalAlias(it => Value) -> Option<Value>),
        )
        .collect()
    }

    /// Its functions, variables and aliases.
    pub fn globals(self) -> Vec<Value> {
        [self.functions(), self.variables(), self.aliases()].concat()
    }

    pub fn global(self, name: &str) -> Option<Value> {
        let (name, len) = (name.as_bytes(), name.len());
        call!(LLVMGetNamedFunctionWithLength(self => Self, name => &[u8], len => usize) -> Option<Value>)
            .or_else(|| call!(LLVMGetNamedGlobalWithLength(self => Self, name => &[u8], len => usize) -> Option<Value>))
            .or_else(|| call!(LLVMGetNamedGlobalAlias(self => Self, name => &[u8], len => usize) -> Option<Value>))
    }

    /// The function of this name, which is declared with this type if it is new.
    pub fn function(self, name: &str, ty: Type) -> Value {
        let add =
            || call!(LLVMAddFunction(self => Self, &c_text(name) => &CStr, ty => Type) -> Value);
        self.global(name).unwrap_or_else(add)
    }

    pub fn add_variable(self, name: &str, ty: Type, address_space: u32) -> Value {
        call!(LLVMAddGlobalInAddressSpace(self => Self, ty => Type, &c_text(name) => &CStr, address_space => u32) -> Value)
    }

    pub fn triple(self) -> String {
        call!(LLVMGetTarget(self => Self) -> Chars).until_nul()
    }

    pub fn set_triple(self, triple: &str) {
        call!(LLVMSetTarget(self => Self, &c_text(triple) => &CStr));
    }

    /// What `global_asm!` has put in it.
    pub fn assembly(self) -> String {
        let mut len = 0;
        call!(LLVMGetModuleInlineAsm(self => Self, &mut len => &mut usize) -> Chars).text(len)
    }

    pub fn remove_assembly(self) {
        call!(LLVMSetModuleInlineAsm2(self => Self, c"" => &CStr, 0 => usize));
    }

    /// Does nothing if it has the flag.
    pub fn add_flag(self, name: &str, value: u32) {
        let (name, len) = (name.as_bytes(), name.len());
        if call!(LLVMGetModuleFlag(self => Self, name => &[u8], len => usize) -> Option<Metadata>)
            .is_none()
        {
            let value = self.context().int(32).constant(value.into()).as_metadata();
            call!(LLVMAddModuleFlag(self => Self, 0 => u32, name => &[u8], len => usize, value => Metadata));
        }
    }

    /// Consumes `other`.
    pub fn link(self, other: Self) -> Result<()> {
        ensure!(
            !call!(LLVMLinkModules2(self => Self, other => Self) -> bool),
            "LLVM cannot link the bitcode"
        );
        Ok(())
    }

    /// Links IR that names no target.
    pub fn link_text(self, text: &str) -> Result<()> {
        let other = self.context().read(text.as_bytes())?;
        other.set_triple(&self.triple());
        other.set_data_layout(self.data_layout());
        self.link(other)?;
        // They have come only if they are used, and an image must not export those that stay.
        let functions = self.functions().into_iter();
        functions
            .filter(|it| it.linkage() == Linkage::LINK_ONCE)
            .for_each(|it| it.set_linkage(Linkage::INTERNAL));
        Ok(())
    }

    /// `passes` is a pipeline as `opt` takes it.
    pub fn run(self, passes: &str, machine: Option<Machine>) -> Result<()> {
        let options = call!(LLVMCreatePassBuilderOptions() -> Opaque);
        match call!(LLVMRunPasses(self => Self, &c_text(passes) => &CStr, machine => Option<Machine>, options => Opaque) -> Option<Opaque>)
        {
            Some(error) => bail!(
                "{}",
                call!(LLVMGetErrorMessage(error => Opaque) -> Chars).until_nul()
            ),
            None => Ok(()),
        }
    }

    /// LLVM assumes that a module is well formed, and may compile one that is not into anything.
    pub fn verify(self) -> Result<()> {
        let mut message = Chars::NONE;
        let is_broken =
            call!(LLVMVerifyModule(self => Self, 2 => u32, &mut message => &mut Chars) -> bool);
        ensure!(!is_broken, "{}", message.until_nul());
        Ok(())
    }

    pub fn to_bitcode(self) -> Vec<u8> {
        call!(LLVMWriteBitcodeToMemoryBuffer(self => Self) -> Buffer).to_vec()
    }
}

impl Value {
    /// As [`Module::run`], for one function.
    pub fn run(self, passes: &str, machine: Option<Machine>) {
        let options = call!(LLVMCreatePassBuilderOptions() -> Opaque);
        let error = call!(LLVMRunPassesOnFunction(self => Self, &c_text(passes) => &CStr, machine => Option<Machine>, options => Opaque) -> Option<Opaque>);
        assert!(error.is_none(), "LLVM has no pass `{passes}`");
    }
}

methods! { DataLayout:
    pub size_of = LLVMABISizeOfType(ty: Type) -> u64;
    pub offset_of = LLVMOffsetOfElement(ty: Type, field: u32) -> u64;
}

methods! { Machine:
    pub data_layout = LLVMCreateTargetDataLayout() -> DataLayout;
}

impl Machine {
    pub fn new(triple: &str, processor: &str, features: &str) -> Result<Self> {
        const AGGRESSIVE: u32 = 3;
        const POSITION_INDEPENDENT: u32 = 2;
        let [triple, processor, features] = [triple, processor, features].map(c_text);
        let (mut target, mut message) = (None, Chars::NONE);
        call!(LLVMGetTargetFromTriple(&triple => &CStr, &mut target => &mut Option<Opaque>, &mut message => &mut Chars) -> i32);
        ensure!(target.is_some(), "{}", message.until_nul());
        Ok(call!(LLVMCreateTargetMachine(
            target => Option<Opaque>, &triple => &CStr, &processor => &CStr, &features => &CStr,
            AGGRESSIVE => u32, POSITION_INDEPENDENT => u32, 0 => u32
        ) -> Self))
    }

    /// An object file, or else assembly.
    pub fn emit(self, module: Module, as_object: bool) -> Result<Vec<u8>> {
        let (mut buffer, mut message) = (None, Chars::NONE);
        let has_failed = call!(LLVMTargetMachineEmitToMemoryBuffer(
            self => Self, module => Module, as_object => bool, &mut message => &mut Chars, &mut buffer => &mut Option<Buffer>
        ) -> bool);
        match buffer {
            Some(buffer) if !has_failed => Ok(buffer.to_vec()),
            _ => bail!("{}", message.until_nul()),
        }
    }
}
