//! Reads a prepared LLVM function into a [`Program`]. Whatever it does not know is refused by name.

mod arithmetic;
mod barriers;
mod calls;
mod coherence;
mod fast_math;
mod features;
mod loops;
mod memory;
mod order;
mod slots;
mod vectors;

use assay_engine::{BuildError, Subscripted};
use assay_ir::{Block, BlockData, Emit, Instruction, Location, Op, Program, SourceLoop, Type, UnsetVariable, Value};
use assay_llvm::{self as llvm, BasicBlock, DataLayout, Opcode, TypeKind};
use assay_module::{FunctionConstant, Kernel, demangle};
use assay_report::Position;
use rustc_hash::FxHashMap;

use self::barriers::Barriers;
use self::loops::Loops;
use crate::prepare::{Components, Marked};

type Result<T> = std::result::Result<T, BuildError>;

/// What the importer needs to know of the source.
pub struct Source<'a> {
    pub layout: DataLayout<'a>,
    pub kernel: &'a Kernel,
    pub constants: &'a [FunctionConstant],
    /// The source's name for each global, by symbol.
    pub names: &'a FxHashMap<String, String>,
    pub components: &'a Components,
    /// By the number in the marker of a subscript.
    pub arrays: &'a [Subscripted],
    /// By the number in the call that gives a variable's first value.
    pub unset_variables: &'a [UnsetVariable],
    pub marked: &'a Marked,
    pub is_optimised: bool,
}

struct Importer<'a> {
    source: Source<'a>,
    program: Program,
    /// The scalars of each LLVM value: two for a pointer, and those of each member for a structure.
    scalars: FxHashMap<llvm::Value<'a>, Vec<Value>>,
    /// The instruction that computes each floating-point value. Others only move it into and out of vectors.
    definitions: FxHashMap<Value, llvm::Value<'a>>,
    /// Values that depend on nothing. They live in the first block.
    leaves: FxHashMap<(Op, Type), Value>,
    slots: FxHashMap<llvm::Value<'a>, usize>,
    /// By LLVM's key, and the loop with a barrier that it is in.
    locations: FxHashMap<(usize, Option<SourceLoop>), Location>,
    loops: Loops,
    barriers: Barriers<'a>,
    slot_uses: features::SlotUses,
    /// The origins of all the kernel's threadgroup memory, once they have been asked for.
    threadgroup_origins: Option<Vec<Value>>,
    /// Whether an access can be coherent by more than its slot.
    may_be_coherent: bool,
    block: Block,
    location: Location,
}

pub fn import<'a>(entry: llvm::Value<'a>, source: Source<'a>) -> Result<Program> {
    let order = order::reverse_postorder(entry);
    let ids: FxHashMap<_, _> = order.iter().zip(0..).map(|(&block, id)| (block, Block(id))).collect();
    let mut program = Program { locations: vec![vec![source.kernel.position.clone()]], ..Program::default() };
    program.unset_variables = source.unset_variables.to_vec();
    (program.coverage, program.debug_info) = (source.marked.coverage.clone(), source.marked.debug_info.clone());
    program.is_optimised = source.is_optimised;
    program.blocks.resize_with(order.len(), BlockData::default);
    for block in &order {
        for successor in block.successors() {
            program[ids[block]].successors.push(ids[&successor]);
            program[ids[&successor]].predecessors.push(ids[block]);
        }
    }
    let mut importer = Importer {
        may_be_coherent: coherence::is_possible(entry, source.kernel),
        source,
        program,
        scalars: FxHashMap::default(),
        definitions: FxHashMap::default(),
        leaves: FxHashMap::default(),
        slots: FxHashMap::default(),
        locations: FxHashMap::default(),
        loops: Loops::default(),
        barriers: Barriers::default(),
        slot_uses: features::SlotUses::default(),
        threadgroup_origins: None,
        block: Block(0),
        location: Location::default(),
    };
    for block in &order {
        importer.block = ids[block];
        importer.loops.begin_block(&importer.program[importer.block].predecessors);
        for instruction in block.instructions() {
            if importer.loops.pass(instruction) {
                continue;
            }
            importer.locate(instruction);
            let feature = features::feature_of(instruction);
            importer.program.feature_uses.extend(feature.map(|feature| (feature, importer.block, importer.location)));
            let scalars = importer.instruction(instruction)?;
            fast_math::note_definition(&mut importer, instruction, &scalars);
            importer.scalars.insert(instruction, scalars);
        }
    }
    for block in &order {
        for phi in block.instructions().take_while(|phi| phi.opcode() == Some(Opcode::LLVMPHI)) {
            importer.complete_phi(phi, ids[block], &order)?;
        }
    }
    importer.program.assumed_layout = importer.slot_uses.assumed_layout();
    Ok(importer.program)
}

impl<'a> Importer<'a> {
    /// An instruction without a place of its own keeps that of the one before it.
    fn locate(&mut self, instruction: llvm::Value<'a>) {
        let (program, inside) = (&mut self.program, self.loops.current());
        let location = *self.locations.entry((instruction.location_key(), inside)).or_insert_with(|| {
            let mut stack = instruction.stack();
            stack.retain(|position| !position.file.starts_with(assay_module::LIBRARY));
            if stack.is_empty() { Location::default() } else { program.add_location(stack, inside) }
        });
        if location != Location::default() {
            self.location = location;
        } else if program.source_loop(self.location) != inside {
            self.location = program.add_location(program.stack(self.location).to_vec(), inside);
        }
    }

    fn instruction(&mut self, instruction: llvm::Value<'a>) -> Result<Vec<Value>> {
        use Opcode::*;
        let operand = |index| instruction.operand(index);
        let Some(opcode) = instruction.opcode() else { return Err(self.unsupported("this kind of constant")) };
        Ok(match opcode {
            LLVMRet | LLVMUnreachable => Vec::new(),
            LLVMBr => {
                self.program[self.block].location = self.location;
                if let Some(condition) = instruction.condition() {
                    self.program[self.block].condition = Some(self.scalar(condition)?);
                }
                Vec::new()
            }
            LLVMPHI => self.types(instruction.ty())?.into_iter().map(|ty| self.emit(Op::Phi, &[], ty)).collect(),
            LLVMFreeze | LLVMAddrSpaceCast => self.value(operand(0))?,
            LLVMSelect => {
                let (condition, yes, no) = (self.scalar(operand(0))?, self.value(operand(1))?, self.value(operand(2))?);
                yes.into_iter().zip(no).map(|(yes, no)| self.select(condition, yes, no)).collect()
            }
            LLVMExtractValue => {
                let range = self.member_range(operand(0).ty(), &instruction.indices())?;
                self.value(operand(0))?[range].to_vec()
            }
            LLVMInsertValue => {
                let range = self.member_range(instruction.ty(), &instruction.indices())?;
                let mut scalars = self.value(operand(0))?;
                scalars.splice(range, self.value(operand(1))?);
                scalars
            }
            LLVMExtractElement => {
                self.value(operand(0))?[vectors::component_range(self, operand(0), operand(1))?].to_vec()
            }
            LLVMInsertElement => {
                let mut scalars = self.value(operand(0))?;
                scalars.splice(vectors::component_range(self, operand(0), operand(2))?, self.value(operand(1))?);
                scalars
            }
            LLVMBitCast if instruction.ty().is_pointer() => self.value(operand(0))?,
            LLVMBitCast if instruction.ty().is_vector() || operand(0).ty().is_vector() => {
                vectors::regroup(self, instruction)?
            }
            LLVMAlloca => self.variable(instruction)?,
            LLVMGetElementPtr => self.element_pointer(instruction)?,
            LLVMPtrToInt | LLVMPtrToAddr => {
                let address = self.scalar(operand(0))?;
                vec![self.resize(address, self.scalar_type(instruction.ty())?, false)]
            }
            LLVMIntToPtr => {
                let address = self.scalar(operand(0))?;
                self.pointer_from(address)
            }
            LLVMLoad => self.load(instruction)?,
            LLVMStore => self.store(instruction).map(|()| Vec::new())?,
            LLVMCall => calls::call(self, instruction)?.into_iter().collect(),
            _ => vec![arithmetic::operation(self, instruction, opcode)?],
        })
    }

    fn complete_phi(&mut self, phi: llvm::Value<'a>, block: Block, order: &[BasicBlock<'a>]) -> Result<()> {
        let incoming: FxHashMap<_, _> = phi.incoming().into_iter().collect();
        for predecessor in self.program[block].predecessors.clone() {
            self.block = predecessor;
            let values = self.value(incoming[&order[predecessor.0 as usize]])?;
            for (&scalar, value) in self.scalars[&phi].iter().zip(values) {
                self.program[scalar].args.push(value);
            }
        }
        Ok(())
    }

    /// The scalars of an operand.
    fn value(&mut self, value: llvm::Value<'a>) -> Result<Vec<Value>> {
        if let Some(scalars) = self.scalars.get(&value) {
            return Ok(scalars.clone());
        }
        let ty = value.ty();
        if value.is_global() {
            self.variable(value)
        } else if value.is_function() {
            Err(self.unsupported("function pointers"))
        } else if let Some(count) = ty.part_count() {
            let parts = (0..count).map(|index| match value.part(index) {
                Some(part) => self.value(part),
                None => Err(self.unsupported("clang's own vector types")),
            });
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        } else if let Some(bits) = value.as_bits().or((value.is_undefined() || value.is_zero()).then_some(0)) {
            let constant = self.constant(self.scalar_type(ty)?, bits);
            Ok(if ty.is_pointer() { self.pointer_from(constant) } else { vec![constant] })
        } else {
            self.instruction(value)
        }
    }

    /// An operand as one value: a pointer becomes its address.
    fn scalar(&mut self, value: llvm::Value<'a>) -> Result<Value> {
        self.scalar_type(value.ty())?;
        let scalars = self.value(value)?;
        Ok(if value.ty().is_pointer() { self.address_of(&scalars) } else { scalars[0] })
    }

    fn scalar_type(&self, ty: llvm::Type) -> Result<Type> {
        Ok(match (ty.kind(), ty.int_bits()) {
            (_, Some(bits @ ..=64)) => Type::Int(bits),
            (_, Some(_)) => return Err(self.unsupported("integers of more than 64 bits")),
            (TypeKind::LLVMHalfTypeKind | TypeKind::LLVMBFloatTypeKind, _) => Type::Int(16),
            (TypeKind::LLVMFloatTypeKind, _) => Type::Float,
            (TypeKind::LLVMDoubleTypeKind, _) => Type::Double,
            (TypeKind::LLVMPointerTypeKind, _) => Type::I64,
            (TypeKind::LLVMVectorTypeKind, _) => return Err(self.unsupported("clang's own vector types")),
            (kind, _) => return Err(self.unsupported(&format!("values of type {kind:?}"))),
        })
    }

    /// The types of the scalars of a value.
    fn types(&self, ty: llvm::Type) -> Result<Vec<Type>> {
        let types = self.members(ty).into_iter().map(|(_, member)| {
            Ok(if member.is_pointer() { vec![Type::I32, Type::I64] } else { vec![self.scalar_type(member)?] })
        });
        Ok(types.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The innermost members of a type, with their offsets.
    fn members<'t>(&self, ty: llvm::Type<'t>) -> Vec<(u64, llvm::Type<'t>)> {
        let Some(count) = ty.part_count() else { return vec![(0, ty)] };
        let members = |index| {
            let start = self.source.layout.part_offset(ty, index);
            self.members(ty.part(index)).into_iter().map(move |(offset, member)| (start + offset, member))
        };
        (0..count).flat_map(members).collect()
    }

    /// Which scalars of a structure belong to the member at this path.
    fn member_range(&self, mut ty: llvm::Type, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let mut start = 0;
        for &index in path {
            for before in 0..index {
                start += self.types(ty.part(before.into()))?.len();
            }
            ty = ty.part(index.into());
        }
        Ok(start..start + self.types(ty)?.len())
    }

    fn position(&self) -> Option<Position> {
        self.program.stack(self.location).first().cloned()
    }

    fn unsupported(&self, feature: &str) -> BuildError {
        BuildError::Unsupported { feature: feature.to_owned(), position: self.position() }
    }

    fn undefined(&self, what: &str, symbol: &str) -> BuildError {
        self.invalid(format!("the {what} `{}` is declared, but never defined", demangle(symbol)))
    }

    fn invalid(&self, message: String) -> BuildError {
        BuildError::Invalid { message, position: self.position() }
    }
}

impl Emit for Importer<'_> {
    fn program(&self) -> &Program {
        &self.program
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let value = self.program.add(Instruction { op, args: args.to_vec(), ty, location: self.location });
        self.program[self.block].body.push(value);
        value
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        *self.leaves.entry((op.clone(), ty)).or_insert_with(|| {
            let value = self.program.add(Instruction { op, args: Vec::new(), ty, location: Location::default() });
            self.program[Block(0)].body.push(value);
            value
        })
    }
}
