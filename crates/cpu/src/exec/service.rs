//! Answers the calls that a kernel's code makes, from the interpreter or from machine code.

use assay_codegen::abi::{Context, Region, SimdGroup, Site, SiteKind};
use assay_engine::LogMessage;

use super::access::{self, Request};
use super::worker::{FUEL, Worker};
use super::{Arrival, Observer};
use crate::lanes::lanes;
use crate::tier::Runtime;

impl<'a, O: Observer<'a>> Runtime for Worker<'a, O> {
    #[inline(always)]
    fn context(&mut self) -> &mut Context {
        &mut self.exec.context
    }

    #[inline(always)]
    fn region(&self, slot: usize) -> &Region {
        &self.exec.regions.slots()[slot]
    }

    #[inline(always)]
    fn site(&self, number: u32) -> &Site {
        &self.exec.sites()[number as usize]
    }

    fn counts(&mut self) -> &mut [u64] {
        &mut self.exec.output.counts
    }

    #[inline(always)]
    fn count_steps(&mut self, steps: u64) {
        self.exec.output.steps += steps;
    }

    fn serve(&mut self, group: &SimdGroup, number: u32, mask: u32, origin: u32, base: i64) -> bool {
        let (exec, observer) = (&mut self.exec, &mut self.observer);
        let site = &exec.sites()[number as usize];
        observer.start_service(exec, site);
        match &site.kind {
            SiteKind::Memory(memory) => {
                access::run(exec, observer, &Request { site, memory, group, base }, mask, origin)
            }
            SiteKind::Event(event) => observer.event(exec, number, event, Arrival { site, group: group.index, mask }),
            SiteKind::Declare { slot, bytes, variable } => {
                let length = exec.launch.program.slots[*slot].length;
                observer.declare(group, mask, *slot, bytes.start.min(length)..bytes.end.min(length), *variable);
            }
            SiteKind::Loop => {
                exec.context.fuel = FUEL;
                self.check_time(&site.stack, group.index, mask.trailing_zeros() as usize);
                self.check_budget();
            }
            SiteKind::LogArgument => {
                for lane in lanes(mask) {
                    let thread = exec.thread_in(group.index, lane).position_in_grid;
                    self.log_arguments.entry(thread).or_default().push(exec.operand(0, lane));
                }
            }
            SiteKind::Log(call) => {
                for lane in lanes(mask) {
                    let thread = exec.thread_in(group.index, lane);
                    let arguments = self.log_arguments.remove(&thread.position_in_grid).unwrap_or_default();
                    exec.output.log(LogMessage { thread, call: call.clone(), arguments });
                }
            }
        }
        self.exec.is_stopped
    }
}

/// [`Context::service`].
///
/// # Safety
/// `context` and `group` are pointers that a worker with an observer of type `O` gave to the code that it is running.
pub unsafe extern "C" fn serve<'a, O: Observer<'a>>(
    context: *mut Context,
    group: *mut SimdGroup,
    site: u32,
    mask: u32,
    origin: u32,
    base: i64,
) -> u32 {
    // SAFETY: the worker starts with its context, and the code touches neither until this call returns.
    let (worker, group) = unsafe { (&mut *context.cast::<Worker<'a, O>>(), &*group) };
    worker.serve(group, site, mask, origin, base).into()
}

/// [`Context::attend`].
///
/// # Safety
/// `context` is the pointer that a worker with an observer of type `O` gave to the code that it is running. `record` is
/// the last that the code has logged, and `region` is that of its access.
pub unsafe extern "C" fn attend<'a, O: Observer<'a>>(
    context: *mut Context,
    record: *mut u64,
    region: *mut Region,
) -> u32 {
    // SAFETY: the worker starts with its context. The region is one of the worker's, so a copy stands in while the
    // worker is borrowed.
    unsafe {
        let mut copy = *region;
        let Worker { exec, observer, .. } = &mut *context.cast::<Worker<'a, O>>();
        let may_go_on = observer.attend(exec, record, &mut copy);
        ((*region).saved_from, (*region).saved_to) = (copy.saved_from, copy.saved_to);
        may_go_on.into()
    }
}

/// [`Context::resolve`].
///
/// # Safety
/// `context` is the pointer that a worker with an observer of type `O` gave to the code that it is running.
pub unsafe extern "C" fn resolve<'a, O: Observer<'a>>(context: *mut Context, origin: u32) -> *mut Region {
    // SAFETY: the worker starts with its context, and the code does not touch it until this call returns.
    let Worker { exec, observer, .. } = unsafe { &mut *context.cast::<Worker<'a, O>>() };
    exec.regions.resolve(origin, None, |region| observer.map_region(region, None)).1
}
