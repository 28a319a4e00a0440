//! Where and why each taint of the running threadgroup arose, and the faults that their uses are.

use assay_codegen::abi::Site;
use assay_engine::{Cause, FaultKind, Party, Tainted, Thread, Use};
use assay_ir::{Label, LabelKind, UnsetKind};
use assay_report::Position;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exec::Executor;

/// Past this many sources in one threadgroup, each place in the code reuses one label.
const MAX_SOURCES: usize = 1 << 18;

#[derive(Default)]
pub struct Labels<'a> {
    /// By the index of a label.
    sources: Vec<(&'a Site, Thread, Cause)>,
    reused: FxHashMap<*const Site, usize>,
    /// The indices of the labels in question that any threadgroup has used.
    pub used_labels: FxHashSet<usize>,
}

impl<'a> Labels<'a> {
    pub(super) fn clear(&mut self) {
        self.sources.clear();
        self.reused.clear();
    }

    /// Makes the label of a new taint.
    pub(super) fn add(&mut self, site: &'a Site, thread: Thread, cause: Cause) -> Label {
        let kind = match cause {
            Cause::Overflow { .. } | Cause::OverflowAcrossLanes { .. } => LabelKind::Overflow,
            Cause::NonFinite { result, .. } if result.is_nan() => LabelKind::Nan,
            Cause::NonFinite { .. } => LabelKind::Infinity,
            Cause::InactiveLane { .. } | Cause::NoSuchLane { .. } => LabelKind::InactiveLane,
            Cause::Unwritten(_) | Cause::Unset { .. } | Cause::NoResult | Cause::PendingCopy => LabelKind::Unwritten,
        };
        let next = self.sources.len();
        let index = if next < MAX_SOURCES { next } else { *self.reused.entry(site).or_insert(next) };
        if index == next {
            self.sources.push((site, thread, cause));
        }
        Label::new(kind, index)
    }

    /// Where the infinity with this label was made, if the label is that of one.
    pub(super) fn source_of_infinity(&self, label: Label) -> Option<Vec<Position>> {
        let source = self.sources.get(label.index()).filter(|_| label.is(LabelKind::Infinity));
        source.map(|(site, ..)| site.stack.clone())
    }

    /// Reports the uses of tainted values by some lanes of a SIMD-group, lowest first.
    pub(super) fn report_uses(
        &mut self,
        exec: &mut Executor<'a>,
        site: &Site,
        group: u32,
        uses: &[(usize, Label)],
        used_as: impl Fn(&Executor<'a>, usize) -> Use,
    ) {
        let origin_of = |label: Label| match label.is(LabelKind::Unset) {
            true => Some((label.index(), std::ptr::null())),
            false => self.sources.get(label.index()).map(|source| (0, std::ptr::from_ref(source.0))),
        };
        let (racy, tainted): (Vec<_>, Vec<_>) = uses.iter().partition(|(_, label)| label.is(LabelKind::InQuestion));
        self.used_labels.extend(racy.iter().map(|(_, label): &(_, Label)| label.index()));
        let mut rest: Vec<_> = tainted.into_iter().map(|(lane, label)| (lane, label, origin_of(label))).collect();
        while let Some(&(lane, label, origin)) = rest.first() {
            let before = rest.len();
            rest.retain(|other| other.2 != origin);
            let thread = exec.thread_in(group, lane);
            let (cause, origin) = if label.is(LabelKind::Unset) {
                let variable = &exec.launch.program.unset_variables[label.index()];
                (
                    match &variable.kind {
                        UnsetKind::Named(name) => Cause::Unset { name: name.clone() },
                        UnsetKind::Result => Cause::NoResult,
                        UnsetKind::CopyTarget { .. } => Cause::PendingCopy,
                    },
                    Party { stack: vec![variable.position.clone()], thread },
                )
            } else {
                let Some((site, thread, cause)) = self.sources.get(label.index()) else { continue };
                (cause.clone(), Party { stack: site.stack.clone(), thread: *thread })
            };
            let tainted = Tainted { cause, origin, used_as: used_as(exec, lane) };
            exec.output.fault(FaultKind::Tainted(Box::new(tainted)), &site.stack, thread, (before - rest.len()) as u64);
        }
    }
}
