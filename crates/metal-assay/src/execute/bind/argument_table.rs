//! The arguments that come from Metal 4's tables, which hold mere numbers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use assay_engine::Address;
use assay_module::Argument;
use assay_report::{Kind, Severity};

use super::{Binder, Value, labelled};
use crate::execute::arguments::{BufferArgument, Set};
use crate::execute::causes;
use crate::execute::place::argument_name;
use crate::memory::resource::Allocation;

const UNDEFINED: &str = "a real GPU follows whatever number is there, and may read zeros, touch other memory or fault";

impl<'a> Binder<'a, '_> {
    /// Refuses an argument whose slots of this `sort` lead to nothing.
    pub(super) fn check_slots<T>(
        &mut self,
        argument: &Argument,
        sort: &'static str,
        bound: &BTreeMap<usize, T>,
        slots: Range<usize>,
    ) -> Option<()> {
        let (launch, name) = (self.launch, &argument.name);
        if !launch.is_metal4() || launch.binds_indirectly() {
            return Some(());
        }
        let strays = Vec::from_iter(launch.arguments.strays.range((sort, slots.start)..(sort, slots.end)));
        if let Some(((_, index), Set { value, site })) = strays.iter().find(|(_, set)| set.value != 0) {
            let (kind, given, help) = match launch.device().released_name(Address::decode(*value).id) {
                Some(released) => {
                    (Kind::UseAfterFree, format!("{released}, which was released"), "a table keeps nothing alive")
                }
                None => (
                    Kind::InvalidBinding,
                    format!("{value:#x}, which stands for no {sort}"),
                    "a buffer is set by its `gpuAddress`, and any other resource by its `gpuResourceID`",
                ),
            };
            let finding =
                self.finding(kind, argument, format!("`{name}` is given {given}"), format!("{sort} index {index}"));
            let finding = finding.at(site.clone(), "set here").at(launch.site.clone(), "dispatched here");
            return self.refuse(finding.help(help).help(UNDEFINED));
        }
        let set = bound.range(slots.clone()).count();
        let is_undefined = launch.arguments.has_undefined_slots && set + strays.len() < slots.len();
        if set == 0 {
            let finding = self.missing(argument, sort, slots.start, bound.keys().collect()).help(format!(
                "set {sort} index {} of an argument table, and give that to each encoder with `setArgumentTable`",
                slots.start
            ));
            return self.refuse(if is_undefined { finding.help(UNDEFINED) } else { finding });
        }
        if is_undefined {
            let message =
                format!("only {set} of the {} slots of `{name}` are set, and the rest are undefined", slots.len());
            let finding = self.finding(Kind::InvalidBinding, argument, message, format!("{sort} indices {slots:?}"));
            let finding = finding.severity(Severity::Warning).at(launch.site.clone(), "dispatched here");
            self.findings
                .push(finding.help("set `initializeBindings` in the table's descriptor, which makes them null"));
        }
        Some(())
    }

    /// Reports a buffer or a tensor that no residency set of the command buffer holds.
    pub(super) fn outside_sets(
        &mut self,
        argument: &Argument,
        set: &Set<BufferArgument>,
        allocation: &Arc<Allocation>,
    ) -> Option<Value<'a>> {
        let (kernel, name) = (&self.launch.kernel().name, argument_name(argument, allocation.label()));
        // The encoder's claim on its resources has reported those that were released, but knows no indirect command's.
        let (kind, fault) = match allocation.bound_contents().is_released() {
            true if !self.launch.binds_indirectly() => return None,
            true => (Kind::UseAfterFree, "was released"),
            false => (Kind::NotResident, "is not resident"),
        };
        let mut finding =
            (self.finding(kind, argument, format!("`{kernel}` uses {name}, but it {fault}"), String::new()))
                .at(set.site.clone(), "set here")
                .at(self.launch.site.clone(), "dispatched here");
        if self.sets.iter().any(|set| set.awaits_commit(allocation.id())) {
            finding = finding.note(causes::AWAITS_COMMIT);
        }
        self.refuse(causes::not_in_a_set(labelled(finding, allocation)))
    }
}
