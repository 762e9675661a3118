//! Types, values and blocks.

use std::ffi::CStr;
use std::iter;

use super::ffi::Chars;
use super::handles::{Attribute, Block, Context, Metadata, Module, Type, Use, Value};

/// The place of a function's own attributes. Those of its parameters count from 1.
pub(crate) const FUNCTION: u32 = u32::MAX;
pub(crate) const RESULT: u32 = 0;

numbers! {
    Linkage { EXTERNAL = 0, LINK_ONCE = 3, APPENDING = 7, INTERNAL = 8, PRIVATE = 9 }
    Ordering { RELAXED = 2, ACQUIRE = 4, RELEASE = 5, ACQUIRE_RELEASE = 6, SEQUENTIAL = 7 }
    Opcode {
        RETURN = 1, INVOKE = 5, ADD = 8, MULTIPLY = 12, FLOAT_REMAINDER = 19, AND = 23, ALLOCA = 26, LOAD = 27, OFFSET = 29, FLOAT_TO_UNSIGNED = 33,
        FLOAT_TO_SIGNED = 34, UNSIGNED_TO_FLOAT = 35, SIGNED_TO_FLOAT = 36, TO_POINTER = 40, PHI = 44, CALL = 45, EXTRACT = 53, FENCE = 55, ATOMIC_UPDATE = 57, CAST_SPACE = 60
    }
}

methods! { Type:
    pub context = LLVMGetTypeContext() -> Context;
    pub array = LLVMArrayType2(count: u64) -> Type;
    pub vector = LLVMVectorType(lanes: u32) -> Type;
    pub zero = LLVMConstNull() -> Value;
    pub poison = LLVMGetPoison() -> Value;
    pub result = LLVMGetReturnType() -> Type;
    pub element = LLVMGetElementType() -> Type;
    pub field = LLVMStructGetTypeAtIndex(index: u32) -> Type;
    pub address_space = LLVMGetPointerAddressSpace() -> u32;
    kind = LLVMGetTypeKind() -> u32;
}

impl Type {
    /// The type of functions that return this one.
    pub fn function(self, params: &[Self]) -> Self {
        call!(LLVMFunctionType(self => Self, params => &[Self], params.len() as u32 => u32, false => bool) -> Self)
    }

    pub fn constant(self, value: u64) -> Value {
        call!(LLVMConstInt(self => Self, value => u64, false => bool) -> Value)
    }

    pub fn wide_constant(self, value: u128) -> Value {
        let words = [value as u64, (value >> 64) as u64];
        call!(LLVMConstIntOfArbitraryPrecision(self => Self, 2 => u32, &words => &[u64]) -> Value)
    }

    pub fn constants(self, values: &[Value]) -> Value {
        call!(LLVMConstArray2(self => Self, values => &[Value], values.len() => usize) -> Value)
    }

    pub fn is_void(self) -> bool {
        self.kind() == 0
    }

    pub fn is_struct(self) -> bool {
        self.kind() == 10
    }

    /// `None` unless it is a vector.
    pub fn lanes(self) -> Option<u32> {
        (self.kind() == 13).then(|| call!(LLVMGetVectorSize(self => Self) -> u32))
    }

    /// As in the names of intrinsics, such as `v4f32`. It is empty for other types than numbers and their vectors.
    pub fn suffix(self) -> String {
        match (self.kind(), self.lanes()) {
            (_, Some(lanes)) => format!("v{lanes}{}", self.element().suffix()),
            (2, _) => "f32".into(),
            (3, _) => "f64".into(),
            (8, _) => format!("i{}", call!(LLVMGetIntTypeWidth(self => Self) -> u32)),
            _ => String::new(),
        }
    }
}

methods! { Value:
    pub ty = LLVMTypeOf() -> Type;
    pub replace_uses = LLVMReplaceAllUsesWith(new: Value);
    pub operand = LLVMGetOperand(index: u32) -> Value;
    pub set_operand = LLVMSetOperand(index: u32, value: Value);
    pub as_metadata = LLVMValueAsMetadata() -> Metadata;
    pub as_function = LLVMIsAFunction() -> Option<Value>;
    pub as_variable = LLVMIsAGlobalVariable() -> Option<Value>;
    pub as_global = LLVMIsAGlobalValue() -> Option<Value>;
    pub as_constant = LLVMIsAConstant() -> Option<Value>;
    pub as_instruction = LLVMIsAInstruction() -> Option<Value>;
    pub align = LLVMGetAlignment() -> u32;
    pub set_align = LLVMSetAlignment(bytes: u32);
    pub cast_address_space = LLVMConstAddrSpaceCast(to: Type) -> Value;
    pub number_as_pointer = LLVMConstIntToPtr(to: Type) -> Value;
    pub element = LLVMGetAggregateElement(index: u32) -> Option<Value>;

    // Of globals.
    pub module = LLVMGetGlobalParent() -> Module;
    /// Of a function or of a variable's contents.
    pub value_type = LLVMGlobalGetValueType() -> Type;
    pub is_declaration = LLVMIsDeclaration() -> bool;
    pub linkage = LLVMGetLinkage() -> Linkage;
    pub set_linkage = LLVMSetLinkage(linkage: Linkage);
    set_visibility = LLVMSetVisibility(visibility: u32);
    pub aliasee = LLVMAliasGetAliasee() -> Value;
    pub initializer = LLVMGetInitializer() -> Option<Value>;
    pub set_initializer = LLVMSetInitializer(value: Value);
    pub is_constant = LLVMIsGlobalConstant() -> bool;
    pub set_constant = LLVMSetGlobalConstant(is_constant: bool);
    pub is_thread_local = LLVMIsThreadLocal() -> bool;
    pub is_externally_initialized = LLVMIsExternallyInitialized() -> bool;
    pub set_externally_initialized = LLVMSetExternallyInitialized(is_so: bool);

    // Of functions.
    pub param = LLVMGetParam(index: u32) -> Value;
    pub param_count = LLVMCountParams() -> u32;
    pub convention = LLVMGetFunctionCallConv() -> u32;
    pub set_convention = LLVMSetFunctionCallConv(convention: u32);
    pub set_personality = LLVMSetPersonalityFn(function: Option<Value>);
    pub first_block = LLVMGetFirstBasicBlock() -> Option<Block>;

    // Of instructions.
    pub opcode = LLVMGetInstructionOpcode() -> Opcode;
    pub block = LLVMGetInstructionParent() -> Block;
    pub next = LLVMGetNextInstruction() -> Option<Value>;
    pub erase = LLVMInstructionEraseFromParent();
    pub detach = LLVMInstructionRemoveFromParent();
    pub callee = LLVMGetCalledValue() -> Value;
    pub argument_count = LLVMGetNumArgOperands() -> u32;
    pub set_call_convention = LLVMSetInstructionCallConv(convention: u32);
    pub allocated_type = LLVMGetAllocatedType() -> Type;
    pub indexed_type = LLVMGetGEPSourceElementType() -> Type;
    pub ordering = LLVMGetOrdering() -> Ordering;
    pub set_ordering = LLVMSetOrdering(ordering: Ordering);
    pub is_single_threaded = LLVMIsAtomicSingleThread() -> bool;
}

impl Value {
    pub fn name(self) -> String {
        let mut len = 0;
        call!(LLVMGetValueName2(self => Self, &mut len => &mut usize) -> Chars).text(len)
    }

    /// LLVM adds a number to a name that is taken.
    pub fn set_name(self, name: &str) {
        call!(LLVMSetValueName2(self => Self, name.as_bytes() => &[u8], name.len() => usize));
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        let count = call!(LLVMGetNumOperands(self => Self) -> u32);
        (0..count).map(move |index| self.operand(index))
    }

    pub fn arguments(self) -> Vec<Self> {
        self.operands()
            .take(self.argument_count() as usize)
            .collect()
    }

    pub fn params(self) -> Vec<Self> {
        (0..self.param_count())
            .map(|index| self.param(index))
            .collect()
    }

    pub fn users(self) -> Vec<Self> {
        let first = call!(LLVMGetFirstUse(self => Self) -> Option<Use>);
        let uses = iter::successors(first, |&it| call!(LLVMGetNextUse(it => Use) -> Option<Use>));
        uses.map(|it| call!(LLVMGetUser(it => Use) -> Self))
            .collect()
    }

    /// Of a constant integer of up to 64 bits.
    pub fn number(self) -> Option<u64> {
        let integer = call!(LLVMIsAConstantInt(self => Self) -> Option<Self>)?;
        Some(call!(LLVMConstIntGetZExtValue(integer => Self) -> u64))
    }

    /// The first operand of a constant expression with this opcode.
    fn operand_if(self, opcode: Opcode) -> Option<Self> {
        let expression = call!(LLVMIsAConstantExpr(self => Self) -> Option<Self>)?;
        (call!(LLVMGetConstOpcode(expression => Self) -> Opcode) == opcode).then(|| self.operand(0))
    }

    /// Of a constant that has been moved to another address space.
    pub fn as_constant_cast(self) -> Option<Self> {
        self.operand_if(Opcode::CAST_SPACE)
    }

    pub fn as_number_in_pointer(self) -> Option<u64> {
        self.operand_if(Opcode::TO_POINTER)?.number()
    }

    /// Of a constant address that lies some bytes after another.
    pub fn as_constant_offset(self) -> Option<(Self, usize)> {
        let base = self
            .operand_if(Opcode::OFFSET)
            .filter(|_| self.indexed_type().suffix() == "i8")?;
        Some((base, self.operand(1).number()? as usize))
    }

    /// The place on the stack that it is sure to point into.
    pub fn local(self) -> Option<Self> {
        match self.as_instruction()?.opcode() {
            Opcode::OFFSET | Opcode::CAST_SPACE => self.operand(0).local(),
            opcode => (opcode == Opcode::ALLOCA).then_some(self),
        }
    }

    /// Of an atomic operation. It changes only one whose scope is the whole system.
    pub fn narrow_scope(self, name: &str) {
        let (context, name) = (self.ty().context(), name.as_bytes());
        let scope = |name: &[u8]| call!(LLVMGetSyncScopeID(context => Context, name => &[u8], name.len() => usize) -> u32);
        if call!(LLVMGetAtomicSyncScopeID(self => Self) -> u32) == scope(b"") {
            let scope = scope(name);
            call!(LLVMSetAtomicSyncScopeID(self => Self, scope => u32));
        }
    }

    /// Of a loop's last branch.
    pub fn ask_for_unrolling(self) {
        let (context, [kind, wish]) = (
            self.ty().context(),
            [&b"llvm.loop"[..], b"llvm.loop.unroll.full"],
        );
        let node = |parts: &[Metadata]| call!(LLVMMDNodeInContext2(context => Context, parts => &[Metadata], parts.len() => usize) -> Metadata);
        let wish = node(&[
            call!(LLVMMDStringInContext2(context => Context, wish => &[u8], wish.len() => usize) -> Metadata),
        ]);
        // A loop's node starts with itself.
        let itself = call!(LLVMTemporaryMDNode(context => Context, &[] => &[Metadata], 0 => usize) -> Metadata);
        let whole = node(&[itself, wish]);
        call!(LLVMMetadataReplaceAllUsesWith(itself => Metadata, whole => Metadata));
        let kind = call!(LLVMGetMDKindIDInContext(context => Context, kind => &[u8], kind.len() as u32 => u32) -> u32);
        let whole = call!(LLVMMetadataAsValue(context => Context, whole => Metadata) -> Self);
        call!(LLVMSetMetadata(self => Self, kind => u32, whole => Self));
    }

    /// Of a constant array of bytes.
    pub fn bytes(self) -> Option<Vec<u8>> {
        let (data, mut len) = (
            call!(LLVMIsAConstantDataArray(self => Self) -> Option<Self>)?,
            0,
        );
        call!(LLVMIsConstantString(data => Self) -> bool).then(|| {
            call!(LLVMGetAsString(data => Self, &mut len => &mut usize) -> Chars).bytes(len)
        })
    }

    /// As LLVM prints it.
    pub fn text(self) -> String {
        call!(LLVMPrintValueToString(self => Self) -> Chars).until_nul()
    }

    /// The template of inline assembly.
    pub fn assembly(self) -> Option<String> {
        let (assembly, mut len) = (call!(LLVMIsAInlineAsm(self => Self) -> Option<Self>)?, 0);
        Some(
            call!(LLVMGetInlineAsmAsmString(assembly => Self, &mut len => &mut usize) -> Chars)
                .text(len),
        )
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::INTERNAL | Linkage::PRIVATE)
    }

    /// Lets a driver find it by name.
    pub fn export(self) {
        const PROTECTED: u32 = 2;
        self.set_linkage(Linkage::EXTERNAL);
        self.set_visibility(PROTECTED);
    }

    /// Of a function or a variable: forgets its section and its COMDAT group.
    pub fn unplace(self) {
        call!(LLVMSetSection(self => Self, c"" => &CStr));
        call!(LLVMSetComdat(self => Self, None => Option<Self>));
    }

    /// Deletes a function or a variable that nothing uses.
    pub fn delete(self) {
        match self.as_function() {
            Some(_) => call!(LLVMDeleteFunction(self => Self)),
            None => call!(LLVMDeleteGlobal(self => Self)),
        }
    }

    pub fn blocks(self) -> Vec<Block> {
        iter::successors(
            self.first_block(),
            |&it| call!(LLVMGetNextBasicBlock(it => Block) -> Option<Block>),
        )
        .collect()
    }

    pub fn add_block(self) -> Block {
        call!(LLVMAppendBasicBlockInContext(self.ty().context() => Context, self => Self, c"" => &CStr) -> Block)
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks()
            .into_iter()
            .flat_map(Block::instructions)
            .collect()
    }

    /// Of an instruction.
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Opcode::CALL | Opcode::INVOKE)
    }
}

/// The attributes of functions and of calls.
impl Value {
    fn kind_of(name: &str) -> u32 {
        call!(LLVMGetEnumAttributeKindForName(name.as_bytes() => &[u8], name.len() => usize) -> u32)
    }

    fn attribute(self, place: u32, name: &str) -> Option<Attribute> {
        let kind = Self::kind_of(name);
        match self.as_instruction() {
            Some(_) => {
                call!(LLVMGetCallSiteEnumAttribute(self => Self, place => u32, kind => u32) -> Option<Attribute>)
            }
            None => {
                call!(LLVMGetEnumAttributeAtIndex(self => Self, place => u32, kind => u32) -> Option<Attribute>)
            }
        }
    }

    /// Of a function or a call.
    pub fn has(self, place: u32, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    /// Of a function: the type that an attribute such as `byval` names.
    pub fn attribute_type(self, place: u32, name: &str) -> Option<Type> {
        Some(call!(LLVMGetTypeAttributeValue(self.attribute(place, name)? => Attribute) -> Type))
    }

    /// The number that an attribute such as `align` has.
    pub fn attribute_number(self, place: u32, name: &str) -> Option<u64> {
        let attribute = self.attribute(place, name)?;
        Some(call!(LLVMGetEnumAttributeValue(attribute => Attribute) -> u64))
    }

    pub fn add(self, place: u32, name: &str) {
        self.add_number(place, name, 0);
    }

    pub fn add_number(self, place: u32, name: &str, number: u64) {
        let attribute = call!(LLVMCreateEnumAttribute(self.ty().context() => Context, Self::kind_of(name) => u32, number => u64) -> Attribute);
        match self.as_function() {
            Some(_) => {
                call!(LLVMAddAttributeAtIndex(self => Self, place => u32, attribute => Attribute))
            }
            None => {
                call!(LLVMAddCallSiteAttribute(self => Self, place => u32, attribute => Attribute))
            }
        }
    }

    pub fn remove(self, place: u32, name: &str) {
        match self.as_function() {
            Some(_) => {
                call!(LLVMRemoveEnumAttributeAtIndex(self => Self, place => u32, Self::kind_of(name) => u32))
            }
            None => {
                call!(LLVMRemoveCallSiteEnumAttribute(self => Self, place => u32, Self::kind_of(name) => u32))
            }
        }
    }

    /// Of an instruction. It changes only a float operation.
    pub fn allow(self, flags: FloatFlags) {
        if call!(LLVMCanValueUseFastMathFlags(self => Self) -> bool) {
            call!(LLVMSetFastMathFlags(self => Self, flags.0 => u32));
        }
    }

    /// Of a function: has it inlined, whatever it and its calls have asked for.
    pub fn force_inlining(self) {
        let users = self.users().into_iter();
        let calls = users.filter(|user| user.as_instruction().is_some_and(Self::is_call));
        calls
            .chain([self])
            .for_each(|it| it.remove(FUNCTION, "noinline"));
        self.add(FUNCTION, "alwaysinline");
    }

    /// Of a function: the value of an attribute such as `"target-cpu"`.
    pub fn setting(self, key: &str) -> Option<String> {
        let (key, len, mut value_len) = (key.as_bytes(), key.len() as u32, 0);
        let attribute = call!(LLVMGetStringAttributeAtIndex(self => Self, FUNCTION => u32, key => &[u8], len => u32) -> Option<Attribute>)?;
        Some(call!(LLVMGetStringAttributeValue(attribute => Attribute, &mut value_len => &mut u32) -> Chars).text(value_len as usize))
    }

    pub fn set(self, key: &str, value: &str) {
        let attribute = call!(LLVMCreateStringAttribute(
            self.ty().context() => Context, key.as_bytes() => &[u8], key.len() as u32 => u32, value.as_bytes() => &[u8], value.len() as u32 => u32
        ) -> Attribute);
        call!(LLVMAddAttributeAtIndex(self => Self, FUNCTION => u32, attribute => Attribute));
    }

    pub fn unset(self, key: &str) {
        call!(LLVMRemoveStringAttributeAtIndex(self => Self, FUNCTION => u32, key.as_bytes() => &[u8], key.len() as u32 => u32));
    }
}

methods! { Block:
    pub function = LLVMGetBasicBlockParent() -> Value;
    pub first = LLVMGetFirstInstruction() -> Option<Value>;
    pub terminator = LLVMGetBasicBlockTerminator() -> Value;
}

impl Block {
    pub fn instructions(self) -> Vec<Value> {
        iter::successors(self.first(), |it| it.next()).collect()
    }

    pub fn successors(self) -> impl Iterator<Item = Self> {
        let end = self.terminator();
        let count = call!(LLVMGetNumSuccessors(end => Value) -> u32);
        (0..count).map(move |index| call!(LLVMGetSuccessor(end => Value, index => u32) -> Self))
    }
}

/// LLVM's fast-math flags.
#[derive(Clone, Copy)]
pub(crate) struct FloatFlags(u32);

impl FloatFlags {
    /// `contract`.
    pub const FUSE: Self = Self(1 << 5);
    /// That and `afn`.
    pub const FUSE_AND_APPROXIMATE: Self = Self(1 << 5 | 1 << 6);
}
