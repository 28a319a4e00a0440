//! Metadata: debug info, the hints on loops, and markers.

use std::ptr::null_mut;

use assay_report::Position;
use inkwell::llvm_sys::LLVMDbgRecordKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;

use crate::{Value, list, text};

const LOOP: &str = "llvm.loop";

/// A node of metadata, or one of a node's strings or constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node<'m>(pub(crate) Value<'m>);

/// A variable of the source.
pub struct Variable<'m> {
    /// Where it is kept.
    pub storage: Option<Value<'m>>,
    /// Its debug info.
    pub node: Node<'m>,
    /// Its declaration.
    pub position: Position,
    /// That as a debug location.
    pub location: Node<'m>,
}

/// What the debug info of a type or a member says about its storage.
#[derive(Default)]
pub struct Storage {
    /// Its size in bits.
    pub size: u64,
    /// A member's offset in bits.
    pub offset: u64,
    /// Its alignment in bits, which is 0 unless the source asks for one.
    pub alignment: u64,
    /// Whether it is a bit-field.
    pub is_bit_field: bool,
    /// Whether it is a static member.
    pub is_static: bool,
    /// Whether it is the type of `this`.
    pub is_object_pointer: bool,
}

/// A scope, a line and a column, to compare with others.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Place(usize, u32, u32);

impl<'m> Value<'m> {
    /// # Safety
    /// `raw` is null, or metadata of this value's context.
    unsafe fn node(self, raw: LLVMMetadataRef) -> Option<Node<'m>> {
        // SAFETY: the metadata is not null, and its context owns the value that wraps it.
        (!raw.is_null()).then(|| Node(unsafe { Self::of(LLVMMetadataAsValue(self.context(), raw)) }))
    }

    fn metadata_kind(self, name: &str) -> u32 {
        // SAFETY: the context is live, and the length is the name's.
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    /// The metadata of this name on an instruction.
    fn attachment(self, name: &str) -> Option<Node<'m>> {
        // SAFETY: it is an instruction, and LLVM gives null or a node that is wrapped as a value.
        unsafe { Self::new(LLVMGetMetadata(self.as_a(LLVMIsAInstruction)?, self.metadata_kind(name))) }.map(Node)
    }

    /// The metadata of this name on a global or a function.
    fn global_attachment(self, name: &str) -> Option<Node<'m>> {
        let (raw, kind, mut count) = (self.as_a(LLVMIsAGlobalObject)?, self.metadata_kind(name), 0);
        // SAFETY: it is a global object, each index is below the count, and the list is not used after it is freed.
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(raw, &mut count);
            let place = (0..count as u32).find(|&at| LLVMValueMetadataEntriesGetKind(entries, at) == kind);
            let node = place.map(|at| LLVMValueMetadataEntriesGetMetadata(entries, at));
            LLVMDisposeValueMetadataEntries(entries);
            self.node(node?)
        }
    }

    /// Whether an instruction has metadata of this name.
    pub fn has_marker(self, name: &str) -> bool {
        self.attachment(name).is_some()
    }

    /// Attaches metadata without operands to an instruction, or removes the metadata of this name.
    pub fn set_marker(self, name: &str, is_present: bool) {
        let (raw, context) = (self.expect(LLVMIsAInstruction, "an instruction"), self.context());
        assert!(name != "dbg", "an empty node is no debug location");
        // SAFETY: it is an instruction, and gets null or a node of its own context.
        unsafe {
            let empty = || LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, null_mut(), 0));
            LLVMSetMetadata(raw, self.metadata_kind(name), if is_present { empty() } else { null_mut() });
        }
    }

    /// The names of the hints on a loop's back edge.
    pub fn loop_hints(self) -> Vec<String> {
        let hints = self.attachment(LOOP).map(Node::children).unwrap_or_default();
        hints.into_iter().flatten().map(|hint| hint.text(0)).filter(|name| !name.is_empty()).collect()
    }

    /// Where a loop starts in the source, given its back edge.
    pub fn loop_start(self) -> Option<Position> {
        self.attachment(LOOP)?.child(1)?.as_location()?.position()
    }

    /// The line and the column at which a loop ends in the source, given its back edge.
    pub fn loop_end(self) -> Option<(u32, u32)> {
        // clang lists the node itself, the loop's start and its end.
        self.attachment(LOOP)?.child(2)?.as_location().map(Location::line_and_column)
    }

    /// Makes this the only hint of the loop that a branch closes, if it closes one.
    pub fn set_loop_hint(self, hint: &str) {
        let (raw, context) = (self.expect(LLVMIsATerminatorInst, "a terminator"), self.context());
        // SAFETY: it is an instruction, and all nodes are of its context. The temporary one is freed by its
        // replacement, and not used after that.
        unsafe {
            let node = |parts: &mut [_]| LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
            // A loop's node begins with itself.
            let blank = LLVMTemporaryMDNode(context, null_mut(), 0);
            let hints =
                node(&mut [blank, node(&mut [LLVMMDStringInContext2(context, hint.as_ptr().cast(), hint.len())])]);
            LLVMMetadataReplaceAllUsesWith(blank, hints);
            LLVMSetMetadata(raw, self.metadata_kind(LOOP), LLVMMetadataAsValue(context, hints));
        }
    }

    /// clang's hash of the type that a function has in the source.
    pub fn type_hash(self) -> Option<u64> {
        self.global_attachment("kcfi_type")?.child(0)?.0.as_int()
    }

    /// The debug info of a function.
    pub fn subprogram(self) -> Option<Node<'m>> {
        // SAFETY: it is a function, whose debug info is null or of its context.
        unsafe { self.node(LLVMGetSubprogram(self.as_a(LLVMIsAFunction)?)) }
    }

    /// The debug info of a global variable.
    pub fn global_variable(self) -> Option<Node<'m>> {
        // The attachment is an expression, whose first operand is the variable.
        self.global_attachment("dbg").filter(|_| self.is_global())?.child(0)
    }

    /// A global's name in the source.
    pub fn declared_name(self) -> Option<String> {
        // The C API has no getter for the name, which comes after the scope.
        self.global_variable().filter(|variable| variable.child(1).is_some()).map(|variable| variable.text(1))
    }

    /// The variables of a function in the order of their declarations, so its parameters come first.
    pub fn variables(self) -> Vec<Variable<'m>> {
        // SAFETY: each is an instruction, whose list holds only records.
        let records =
            |at: Value| unsafe { list(LLVMGetFirstDbgRecord(at.raw()), |record| LLVMGetNextDbgRecord(record)) };
        // SAFETY: the record is checked to be a declaration, whose parts are null or the module's.
        let read = |record| unsafe {
            matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordKind::LLVMDbgRecordDeclare).then_some(())?;
            let location = self.node(LLVMDbgRecordGetDebugLoc(record))?;
            Some(Variable {
                storage: Self::new(LLVMDbgVariableRecordGetValue(record, 0)),
                node: self.node(LLVMDbgVariableRecordGetVariable(record))?,
                position: location.as_location()?.position()?,
                location,
            })
        };
        self.instructions().into_iter().flat_map(records).filter_map(read).collect()
    }

    pub(crate) fn location(self) -> Option<Location> {
        // SAFETY: it is an instruction.
        Location::new(unsafe { LLVMInstructionGetDebugLoc(self.as_a(LLVMIsAInstruction)?) })
    }

    /// A number that is equal for instructions from the same place, inlined through the same calls.
    pub fn location_key(self) -> usize {
        self.location().map_or(0, |location| location.0.addr())
    }

    /// A key that is equal for instructions from the same place in one function, wherever that has been inlined.
    pub fn place(self) -> Place {
        self.location().map_or_else(Place::default, |location| {
            let (line, column) = location.line_and_column();
            Place(location.scope().addr(), line, column)
        })
    }

    /// Where an instruction was written.
    pub fn position(self) -> Option<Position> {
        self.location()?.position()
    }

    /// Where an instruction was written, then the calls that it was inlined through. Unknown lines are left out.
    pub fn stack(self) -> Vec<Position> {
        let positions = std::iter::successors(self.location(), |at| at.inlined_at()).filter_map(Location::position);
        positions.filter(|at| at.line != 0).map(|at| Position { column: at.column.max(1), ..at }).collect()
    }

    /// The debug info of the function that an instruction was written in, then of those that it was inlined into, each
    /// with the place in it.
    pub fn frames(self) -> Vec<(Node<'m>, Position)> {
        let frame = |at: Location| Some((*self.scopes_at(at).last()?, at.position()?));
        std::iter::successors(self.location(), |at| at.inlined_at()).filter_map(frame).collect()
    }

    /// The lexical blocks around an instruction from the innermost on, and then its function.
    pub fn scopes(self) -> Vec<Node<'m>> {
        self.location().map_or(Vec::new(), |at| self.scopes_at(at))
    }

    fn scopes_at(self, at: Location) -> Vec<Node<'m>> {
        // SAFETY: the location is of this value's context, and so is its scope.
        let innermost = unsafe { self.node(at.scope()) };
        // A lexical block lists its file, and then the scope around it.
        Vec::from_iter(std::iter::successors(innermost, |scope| scope.child(1).filter(|_| !scope.is_function())))
    }

    /// The file that a function or an instruction is written in. Empty if that is not known.
    pub fn file(self) -> String {
        let (raw, mut length) = (self.as_a(LLVMIsAInstruction).or_else(|| self.as_a(LLVMIsAFunction)), 0);
        // SAFETY: it is an instruction or a function, and the name is null or of the length that is returned.
        raw.map(|raw| unsafe { text(LLVMGetDebugLocFilename(raw, &mut length), length as usize) }).unwrap_or_default()
    }
}

/// A debug location. It never leaves the call that finds it.
#[derive(Clone, Copy)]
pub(crate) struct Location(pub LLVMMetadataRef);

impl Location {
    fn new(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    fn line_and_column(self) -> (u32, u32) {
        // SAFETY: it is a location.
        unsafe { (LLVMDILocationGetLine(self.0), LLVMDILocationGetColumn(self.0)) }
    }

    fn scope(self) -> LLVMMetadataRef {
        // SAFETY: it is a location.
        unsafe { LLVMDILocationGetScope(self.0) }
    }

    fn inlined_at(self) -> Option<Self> {
        // SAFETY: it is a location, and is inlined at null or at another.
        Self::new(unsafe { LLVMDILocationGetInlinedAt(self.0) })
    }

    fn position(self) -> Option<Position> {
        let ((line, column), mut length) = (self.line_and_column(), 0);
        // SAFETY: a location has a scope, whose file is null or has a name of the length that is returned.
        let file = unsafe {
            let file = LLVMDIScopeGetFile(self.scope());
            (!file.is_null()).then(|| text(LLVMDIFileGetFilename(file, &mut length), length as usize))?
        };
        Some(Position { file, line, column })
    }
}

impl<'m> Node<'m> {
    fn raw(self) -> LLVMMetadataRef {
        // SAFETY: a node is wrapped metadata or a constant, and either can be viewed as metadata.
        unsafe { LLVMValueAsMetadata(self.0.raw()) }
    }

    fn kind(self) -> LLVMMetadataKind {
        // SAFETY: any metadata has a kind.
        unsafe { LLVMGetMetadataKind(self.raw()) }
    }

    pub(crate) fn as_location(self) -> Option<Location> {
        matches!(self.kind(), LLVMMetadataKind::LLVMDILocationMetadataKind).then(|| Location(self.raw()))
    }

    fn as_type(self) -> Option<LLVMMetadataRef> {
        use LLVMMetadataKind::*;
        matches!(
            self.kind(),
            LLVMDIBasicTypeMetadataKind | LLVMDIDerivedTypeMetadataKind | LLVMDICompositeTypeMetadataKind
        )
        .then(|| self.raw())
    }

    /// The operands of a node. Absent ones are `None`.
    pub fn children(self) -> Vec<Option<Self>> {
        let Some(raw) = self.0.as_a(LLVMIsAMDNode) else { return Vec::new() };
        // SAFETY: it is a node, there is room for every operand, and each is null or of its context.
        unsafe {
            let mut operands = vec![null_mut(); LLVMGetMDNodeNumOperands(raw) as usize];
            LLVMGetMDNodeOperands(raw, operands.as_mut_ptr());
            operands.into_iter().map(|operand| Value::new(operand).map(Node)).collect()
        }
    }

    /// The operand at an index.
    pub fn child(self, index: usize) -> Option<Self> {
        *self.children().get(index)?
    }

    /// Its text, if it is a string.
    pub fn as_text(self) -> Option<String> {
        let (raw, mut length) = (self.0.as_a(LLVMIsAMDString)?, 0);
        // SAFETY: it is a string, whose text has the length that is returned.
        Some(unsafe { text(LLVMGetMDString(raw, &mut length), length as usize) })
    }

    /// Its value, if it is a constant.
    pub fn as_constant(self) -> Option<Value<'m>> {
        self.0.is_constant().then_some(self.0)
    }

    /// The operand at an index if it is a string, or else "".
    pub fn text(self, index: usize) -> String {
        self.child(index).and_then(Self::as_text).unwrap_or_default()
    }

    /// The operand at an index, if it is an integer.
    pub fn integer(self, index: usize) -> Option<i64> {
        self.child(index)?.0.as_signed()
    }

    /// The DWARF tag of a type or a member.
    pub fn tag(self) -> Option<u16> {
        // SAFETY: it is a type.
        self.as_type().map(|raw| unsafe { LLVMGetDINodeTag(raw) })
    }

    /// The storage of a type or a member. Any other node has the default.
    pub fn storage(self) -> Storage {
        let Some(raw) = self.as_type() else { return Storage::default() };
        // SAFETY: it is a type.
        unsafe {
            let has = |flag| LLVMDITypeGetFlags(raw) & flag != 0;
            Storage {
                size: LLVMDITypeGetSizeInBits(raw),
                offset: LLVMDITypeGetOffsetInBits(raw),
                alignment: LLVMDITypeGetAlignInBits(raw).into(),
                is_bit_field: has(LLVMDIFlagBitField),
                is_static: has(LLVMDIFlagStaticMember),
                is_object_pointer: has(LLVMDIFlagObjectPointer),
            }
        }
    }

    fn is_function(self) -> bool {
        matches!(self.kind(), LLVMMetadataKind::LLVMDISubprogramMetadataKind)
    }

    /// Whether it is a function that the compiler has written.
    pub fn is_artificial(self) -> bool {
        // The C API has no getter for a function's flags, so they are read from its text.
        // SAFETY: it is a value, and the text is terminated and is freed once, after its last use.
        self.is_function()
            && unsafe {
                let printed = LLVMPrintValueToString(self.0.raw());
                let is_artificial = std::ffi::CStr::from_ptr(printed).to_string_lossy().contains("DIFlagArtificial");
                LLVMDisposeMessage(printed);
                is_artificial
            }
    }

    /// The line that defines a function. Its column is not recorded.
    pub fn function_position(self) -> Option<Position> {
        self.is_function().then_some(())?;
        // SAFETY: it is a function's debug info, whose file is null or of its context.
        let (file, line) =
            unsafe { (self.0.node(LLVMDIScopeGetFile(self.raw()))?, LLVMDISubprogramGetLine(self.raw())) };
        Some(Position { file: file.text(0), line, column: 1 })
    }

    /// The line that declares a global variable. Its column is not recorded.
    pub fn variable_position(self) -> Option<Position> {
        matches!(self.kind(), LLVMMetadataKind::LLVMDIGlobalVariableMetadataKind).then_some(())?;
        // SAFETY: it is a variable, whose file is null or of its context.
        let (file, line) =
            unsafe { (self.0.node(LLVMDIVariableGetFile(self.raw()))?, LLVMDIVariableGetLine(self.raw())) };
        Some(Position { file: file.text(0), line, column: 1 })
    }
}
