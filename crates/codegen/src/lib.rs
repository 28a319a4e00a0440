//! A kernel's bitcode to checked code that runs a SIMD-group at a time.
//!
//! [`lower`] specialises kernels and reduces each to a [`Program`] for one thread, which knows no target.
//! [`widen`] then writes the code for 32 lanes, for any CPU that LLVM knows, and [`gpu`] that for one lane of a warp.
//! [`script`] lays it out for an interpreter.

pub mod abi;
mod analysis;
mod coalesce;
mod dead;
mod dump;
mod emit;
mod event;
pub mod gpu;
mod import;
mod instrument;
mod ir;
mod limits;
mod link;
mod llvm;
pub mod matrix;
mod needs;
mod origins;
mod prepare;
mod private;
mod script;
mod shelter;
mod sites;
mod steering;
mod text;
mod usage;
mod widen;

use std::collections::BTreeSet;

use assay_engine::{BuildError, ConstantValues, SIMD_WIDTH};
use assay_frontend::{Kernel, Module};
use assay_report::Kind;
use inkwell::context::Context;

pub use dump::{dump, is_dumping};
pub use event::{Event, Flags, Label, LabelKind, NumberType, Space, UnsetVariable};
pub use instrument::Mode;
pub use ir::{Access, Atomic, Binary, Cast, Combine, Field, Op, Predicate, Program, Slot, Storage, Type, slot_origin};
pub use llvm::parse;
pub use prepare::Unset;
pub use script::{Register, Script, Step, Typed, script};
pub use shelter::sheltered;
pub use usage::{Deed, Usage, Usages};
pub use widen::{Widened, widen};

/// How the threads of a threadgroup fall into SIMD-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Where their rows are.
    pub rows: Rows,
    /// Whether each is known to have all 32 lanes.
    pub is_full: bool,
}

/// Where the rows of a SIMD-group are. A row is a run of lanes that differ in x alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    /// Every SIMD-group is made of rows of this many lanes: 8, 16 or 32.
    Of(usize),
    /// Every SIMD-group is one row, whose position in the grid is a multiple of its length.
    Aligned,
    /// Threadgroups are this wide, 8 or 16, and the rows of a SIMD-group follow one another in y.
    Tile(usize),
    /// Rows begin at any lane.
    Ragged,
}

impl Rows {
    /// The rows of a threadgroup of this size, in a dispatch whose whole threadgroups are `full_width` wide.
    pub fn of_threadgroup([x, y, z]: [u32; 3], full_width: u32) -> Self {
        match if y * z == 1 { SIMD_WIDTH } else { SIMD_WIDTH.min(1 << x.trailing_zeros()) } {
            ..8 => Self::Ragged,
            SIMD_WIDTH if full_width.is_multiple_of(SIMD_WIDTH as u32) => Self::Aligned,
            width @ ..SIMD_WIDTH
                if [x, full_width] == [width as u32; 2] && (z == 1 || x * y % SIMD_WIDTH as u32 == 0) =>
            {
                Self::Tile(width)
            }
            width => Self::Of(width),
        }
    }

    /// Ragged rows count as one, in which positions simply vary.
    fn width(self) -> usize {
        if let Self::Of(width) | Self::Tile(width) = self { width } else { SIMD_WIDTH }
    }

    fn count(self) -> usize {
        SIMD_WIDTH / self.width()
    }
}

/// What kernels are specialised for.
#[derive(Clone, Copy)]
pub struct Specialisation<'a> {
    /// Of the function constants.
    pub values: &'a ConstantValues,
    /// What the others are.
    pub unset: Unset,
    /// The kinds to look for.
    pub checks: &'a BTreeSet<Kind>,
    /// Whether the loops that index any private array are unrolled, which serves a GPU's registers.
    pub unrolls: bool,
}

/// Specialises some kernels of a module, and hands each to `then` in order.
pub fn lower<T>(
    module: &Module,
    kernels: &[&Kernel],
    specialisation: Specialisation<'_>,
    mut then: impl FnMut(&Kernel, Result<Program, BuildError>) -> T,
) -> Result<Vec<T>, BuildError> {
    let context = Context::create();
    let code = llvm::Module::from_bitcode(&context, &module.bitcode).map_err(BuildError::Internal)?;
    let prepared = prepare::prepare(&code, kernels, module, specialisation)?;
    let program = |kernel, entry| {
        let source =
            import::Source { layout: code.layout(), kernel, constants: &module.constants, names: &prepared.names };
        let mut program = import::import(entry, source)?;
        program.unset_variables = prepared.unset_variables.clone();
        origins::trace(&mut program);
        dead::remove(&mut program);
        coalesce::coalesce(&mut program);
        dead::remove(&mut program);
        private::lay_out(&mut program)?;
        limits::check_program(&program, kernel)?;
        if specialisation.unset == Unset::Unknown {
            program.unset_constants.clear();
        }
        Ok(program)
    };
    Ok(kernels.iter().zip(&prepared.entries).map(|(kernel, &entry)| then(kernel, program(kernel, entry))).collect())
}

/// Specialises one kernel, in which function constants without a value read as 0.
pub fn lower_one(
    module: &Module,
    kernel: &Kernel,
    values: &ConstantValues,
    checks: &BTreeSet<Kind>,
    unrolls: bool,
) -> Result<Program, BuildError> {
    let specialisation = Specialisation { values, unset: Unset::Undefined, checks, unrolls };
    sheltered(|| lower(module, &[kernel], specialisation, |_, program| program))?.remove(0)
}
