//! Lists the uses of features that some GPUs lack, and tells which of them a function constant may switch off.

use assay_engine::{Feature, FeatureUse};
use assay_ir::{Block, Location, Op, Program, Structure};
use assay_module::{Argument, ArgumentKind, Kernel, Layout};

pub fn uses(program: &Program, structure: &Structure) -> Vec<FeatureUse> {
    let optional = optional_blocks(program, structure);
    let stack = |location: Location| program.stack(location);
    let mut uses = program.feature_uses.clone();
    let line = |location| stack(location).first().map(|position| (&position.file, position.line));
    uses.sort_by_key(|&(feature, block, _)| (feature, optional[block]));
    let mut seen = rustc_hash::FxHashSet::default();
    uses.retain(|&(feature, _, location)| seen.insert((feature, line(location))));
    let describe = |(feature, block, location): (_, Block, _)| FeatureUse {
        feature,
        stack: stack(location).to_vec(),
        is_certain: !optional[block],
    };
    uses.into_iter().map(describe).collect()
}

/// The features that the declarations of the `active` arguments need.
pub fn of_arguments(kernel: &Kernel, active: &[bool]) -> Vec<FeatureUse> {
    let needed = |argument: &Argument| match (argument.kind, &argument.data_type.layout) {
        _ if argument.is_coherent => Some(Feature::MemoryCoherence),
        (ArgumentKind::Texture { .. }, Layout::Array(texture, _)) if texture.name.contains("write") => {
            Some(Feature::WritableTextureArrays)
        }
        _ => None,
    };
    let used = |argument: &Argument| {
        let (stack, is_certain) = (vec![argument.position.clone()], argument.condition.is_none());
        Some(FeatureUse { feature: needed(argument)?, stack, is_certain })
    };
    kernel.arguments.iter().zip(active).filter(|(_, is_active)| **is_active).filter_map(|(it, _)| used(it)).collect()
}

/// Whether a function constant without a value has a say in whether each block runs.
fn optional_blocks(program: &Program, structure: &Structure) -> Vec<bool> {
    let mut optional = vec![false; program.blocks.len()];
    let unknown_slots = &program.unset_constant_slots;
    if unknown_slots.is_empty() {
        return optional;
    }
    let mut unknown = vec![false; program.values.len()];
    for block in program.block_ids() {
        let decides = |from: Block| program[from].condition.is_some_and(|condition| unknown[condition]);
        let earlier = || program[block].predecessors.iter().copied().filter(|&from| from < block);
        let is_chosen = earlier().any(decides);
        optional[block] = optional[structure.parent[block]]
            || !structure.gathers[block] && (is_chosen || earlier().all(|from| optional[from]));
        for &value in &program[block].body {
            unknown[value] = match program[value].op {
                Op::Origin(slot) => unknown_slots.contains(&slot),
                // This is how `a && b` looks, and not just any value that a constant has touched.
                Op::Phi => program[value].ty.bits() == 1 && is_chosen,
                Op::Load(_) => unknown[program[value].args[0]],
                _ => program[value].args.iter().any(|&arg| unknown[arg]),
            };
        }
    }
    optional
}
