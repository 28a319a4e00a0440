//! A specialised kernel, and its machine code for each layout of rows that has been dispatched.

use std::sync::{Arc, Mutex, PoisonError};

use assay_codegen::abi::Site;
use assay_codegen::{Program, Rows};
use assay_engine::{BuildError, Dispatch, Executable, Grid, Needs, Outcome};
use assay_frontend::Kernel;
use rustc_hash::FxHashMap;

use crate::jit::{self, Code};
use crate::regions::Constants;
use crate::schedule::Pool;

pub struct Pipeline {
    program: Program,
    needs: Needs,
    constants: Constants,
    variants: Mutex<FxHashMap<Rows, Arc<Variant>>>,
    pool: Arc<Pool>,
}

pub struct Variant {
    pub code: Code,
    pub sites: Vec<Site>,
}

/// A dispatch with all that its workers share.
pub struct Launch<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub program: &'a Program,
    pub constants: &'a Constants,
    /// Each size of threadgroup in the grid, with its code.
    pub sizes: Vec<([u32; 3], Arc<Variant>)>,
}

impl Pipeline {
    pub fn new(kernel: &Kernel, program: Program, pool: Arc<Pool>) -> Self {
        Self {
            needs: program.needs(kernel),
            constants: Constants::new(&program),
            program,
            variants: Mutex::default(),
            pool,
        }
    }

    fn variant(&self, rows: Rows) -> Result<Arc<Variant>, BuildError> {
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(variant) = variants.get(&rows) {
            return Ok(variant.clone());
        }
        let variant = crate::with_deep_stack(|| {
            let widened = assay_codegen::widen(&self.program, rows);
            Ok(Arc::new(Variant { code: jit::compile(&widened.ir)?, sites: widened.sites }))
        })?;
        variants.insert(rows, variant.clone());
        Ok(variant)
    }
}

impl Executable for Pipeline {
    fn needs(&self) -> &Needs {
        &self.needs
    }

    fn run(&self, dispatch: &Dispatch<'_>) -> Result<Outcome, BuildError> {
        let with_code = |size| Ok((size, self.variant(Rows::of_threadgroup(size))?));
        let sizes = threadgroup_sizes(&dispatch.grid).into_iter().map(with_code).collect::<Result<_, _>>()?;
        self.pool.run(&Launch { dispatch, program: &self.program, constants: &self.constants, sizes })
    }
}

/// The size of the threadgroup at a position.
pub fn threadgroup_size(grid: &Grid, position: [u32; 3]) -> [u32; 3] {
    let full = grid.threads_per_threadgroup;
    [0, 1, 2].map(|axis| full[axis].min(grid.threads[axis] - position[axis] * full[axis]))
}

/// Every size occurs at a corner.
fn threadgroup_sizes(grid: &Grid) -> Vec<[u32; 3]> {
    let count = grid.threadgroups();
    let corner = |far: u32| [0, 1, 2].map(|axis| (far >> axis & 1) * (count[axis] - 1));
    let mut sizes: Vec<_> = (0..8).map(|far| threadgroup_size(grid, corner(far))).collect();
    sizes.sort_unstable_by(|one, other| other.cmp(one));
    sizes.dedup();
    sizes
}
