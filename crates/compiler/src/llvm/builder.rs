//! Making instructions.

use std::ffi::CStr;

use super::handles::{Block, Context, Metadata, RawBuilder, Type, Value};
use super::value::{Opcode, Ordering};

/// A place in a block, at which instructions are added one after another.
pub(crate) struct Builder {
    raw: RawBuilder,
    pub context: Context,
}

/// Declares methods whose C functions take a name last.
macro_rules! instructions {
    ($($name:ident = $symbol:ident($($argument:ident: $kind:ty),*);)*) => {
        impl Builder {$(
            pub fn $name(&self, $($argument: $kind),*) -> Value {
                call!($symbol(self.raw => RawBuilder, $($argument => $kind,)* c"" => &CStr) -> Value)
            }
        )*}
    };
}

instructions! {
    load = LLVMBuildLoad2(ty: Type, from: Value);
    alloca = LLVMBuildAlloca(ty: Type);
    cast_pointer = LLVMBuildPointerCast(pointer: Value, to: Type);
    to_pointer = LLVMBuildIntToPtr(address: Value, to: Type);
    to_integer = LLVMBuildPtrToInt(pointer: Value, to: Type);
    select = LLVMBuildSelect(condition: Value, yes: Value, no: Value);
    predicate = LLVMBuildICmp(kind: u32, left: Value, right: Value);
    cast_integer = LLVMBuildIntCast2(value: Value, to: Type, is_signed: bool);
    binary = LLVMBuildBinOp(operation: Opcode, left: Value, right: Value);
    lane = LLVMBuildExtractElement(vector: Value, lane: Value);
    with_lane = LLVMBuildInsertElement(vector: Value, value: Value, lane: Value);
}

impl Builder {
    pub fn at_end(block: Block) -> Self {
        let context = block.function().ty().context();
        let raw = call!(LLVMCreateBuilderInContext(context => Context) -> RawBuilder);
        call!(LLVMPositionBuilderAtEnd(raw => RawBuilder, block => Block));
        Self { raw, context }
    }

    /// The new instructions get its source location.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::at_end(instruction.block());
        call!(LLVMPositionBuilderBefore(builder.raw => RawBuilder, instruction => Value));
        call!(LLVMSetCurrentDebugLocation2(builder.raw => RawBuilder, instruction.location() => Option<Metadata>));
        builder
    }

    pub fn at_start(function: Value) -> Self {
        Self::before(
            function
                .first_block()
                .and_then(Block::first)
                .expect("it has a body"),
        )
    }

    /// Adds one that has been detached.
    pub fn insert(&self, instruction: Value) {
        call!(LLVMInsertIntoBuilder(self.raw => RawBuilder, instruction => Value));
    }

    /// Room on the stack, behind an ordinary pointer on every target.
    pub fn local(&self, ty: Type, align: u32) -> Value {
        let local = self.alloca(ty);
        local.set_align(align);
        self.cast_pointer(local, self.context.pointer(0))
    }

    pub fn store(&self, value: Value, to: Value) -> Value {
        call!(LLVMBuildStore(self.raw => RawBuilder, value => Value, to => Value) -> Value)
    }

    pub fn load_unaligned(&self, ty: Type, from: Value) -> Value {
        let load = self.load(ty, from);
        load.set_align(1);
        load
    }

    pub fn copy(&self, from: Value, to: Value, bytes: Value, align: usize) {
        let align = align as u32;
        call!(LLVMBuildMemCpy(self.raw => RawBuilder, to => Value, align => u32, from => Value, align => u32, bytes => Value) -> Value);
    }

    /// Whether two integers are equal, or else whether they differ.
    pub fn compare(&self, are_equal: bool, left: Value, right: Value) -> Value {
        const EQUAL: u32 = 32;
        const NOT_EQUAL: u32 = 33;
        self.predicate(if are_equal { EQUAL } else { NOT_EQUAL }, left, right)
    }

    pub fn offset(&self, pointer: Value, bytes: Value) -> Value {
        call!(LLVMBuildGEP2(self.raw => RawBuilder, self.context.int(8) => Type, pointer => Value, &[bytes] => &[Value], 1 => u32, c"" => &CStr) -> Value)
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let call = call!(LLVMBuildCall2(
            self.raw => RawBuilder, function.value_type() => Type, function => Value, arguments => &[Value], arguments.len() as u32 => u32, c"" => &CStr
        ) -> Value);
        call.set_call_convention(function.convention());
        call
    }

    /// Calls the function of this name, and declares it if it is new.
    pub fn call_named(&self, name: &str, arguments: &[Value], result: Type) -> Value {
        let params: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let module = call!(LLVMGetInsertBlock(self.raw => RawBuilder) -> Block)
            .function()
            .module();
        self.call(module.function(name, result.function(&params)), arguments)
    }

    pub fn fence(&self, ordering: Ordering) {
        call!(LLVMBuildFence(self.raw => RawBuilder, ordering => Ordering, false => bool, c"" => &CStr) -> Value);
    }

    pub fn jump(&self, to: Block) {
        call!(LLVMBuildBr(self.raw => RawBuilder, to => Block) -> Value);
    }

    /// Goes to the block that a 32-bit number chooses.
    pub fn switch(&self, number: Value, blocks: &[Block]) {
        let switch = call!(LLVMBuildSwitch(self.raw => RawBuilder, number => Value, blocks[0] => Block, blocks.len() as u32 => u32) -> Value);
        for (case, &block) in (0..).zip(blocks).skip(1) {
            call!(LLVMAddCase(switch => Value, number.ty().constant(case) => Value, block => Block));
        }
    }

    pub fn finish(&self, result: Option<Value>) {
        match result {
            Some(value) => call!(LLVMBuildRet(self.raw => RawBuilder, value => Value) -> Value),
            None => call!(LLVMBuildRetVoid(self.raw => RawBuilder) -> Value),
        };
    }

    pub fn unreachable(&self) {
        call!(LLVMBuildUnreachable(self.raw => RawBuilder) -> Value);
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        call!(LLVMDisposeBuilder(self.raw => RawBuilder));
    }
}
