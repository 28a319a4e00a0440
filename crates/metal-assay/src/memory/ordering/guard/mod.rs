//! Catches the host when it follows a raw pointer into bytes that committed work may still be using.
//!
//! Each page that holds such a byte is protected until the host has waited. An instruction that touches it faults, and
//! a system call that is given it is intercepted. Either is checked by its exact bytes, and then carried out.
//! It is how a debugger makes watchpoints out of page protection. An access by another thread while a page is open for one
//! instruction or one system call is not seen.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the handlers that use the rest are for Linux"))]

#[cfg(target_os = "linux")]
mod fault;
mod pages;
mod protection;
#[cfg(target_os = "linux")]
mod system_calls;

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use assay_engine::ranges::{join, overlap};
use assay_engine::{AccessKind, ByteSet, Footprint};
use assay_report::{Finding, Kind, Position, Severity};
use assay_sys::Access;
#[cfg(target_os = "linux")]
use assay_sys::memory::is_writable;
use assay_sys::memory::{Mapping, page_size, pages_of};
use parking_lot::Mutex;

use self::pages::Pin;
use self::protection::{Closed, Protection};
use super::{Clock, History, hazard};
use crate::Error;
use crate::call_site::{access_site, call_site};
use crate::memory::Context;
use crate::memory::intervals::{self, Key};
use crate::memory::resource::Allocation;
use crate::watch::keeping_findings;

/// Bytes that are enough to find the line of an access.
const STACK: usize = 512 << 10;

/// Gives whether faults and system calls on protected pages will come here. With `faults` unset it sees to the calls alone.
#[cfg(target_os = "linux")]
fn intercept(faults: bool) -> bool {
    system_calls::prepare() && (!faults || fault::prepare())
}

#[cfg(not(target_os = "linux"))]
fn intercept(_: bool) -> bool {
    false
}

/// Nothing is ever protected there.
#[cfg(not(target_os = "linux"))]
fn is_writable(_: usize) -> bool {
    true
}

/// Readies the process for watched buffers. A binding calls it as it is loaded, before the program has other threads.
pub fn intercept_system_calls() {
    intercept(false);
}

/// A buffer as the host sees it through a pointer.
#[derive(Default)]
pub(crate) struct View {
    /// The host's own mapping of it. Without one, assay and the host use the same addresses.
    pub mapping: OnceLock<Mapping>,
    watch: OnceLock<Watch>,
}

struct Watch {
    /// The address of its first byte.
    start: usize,
    /// The pages that may be protected, as they hold none of the host's other data.
    pages: Range<usize>,
    /// Where the host got the pointer, which stands in for the place of an access if that is not known.
    site: Position,
    /// It is held while the protection is worked out and set.
    changing: Mutex<()>,
}

impl Watch {
    fn key(&self, allocation: &Allocation) -> Key {
        intervals::key(&self.pages, allocation.id())
    }

    /// Closes the pages that hold these bytes.
    fn closing(&self, bytes: &ByteSet) -> Closed {
        let addresses = bytes.pages().map(|run| self.start + run.start as usize..self.start + run.end as usize);
        let mut runs: Vec<_> = addresses.filter_map(|run| overlap(&pages_of(&run), &self.pages)).collect();
        // Runs can meet where the buffer does not start at a page.
        join(&mut runs);
        Closed::new(runs)
    }
}

/// The pages that assay keeps open while it works on buffers that have one mapping, by the buffer's id.
#[derive(Default)]
pub(crate) struct Opened(BTreeMap<u32, Option<Pin>>);

impl Opened {
    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Must come before assay touches the buffer's bytes.
    pub fn add(&mut self, allocation: &Allocation) {
        // Memory that the host has lent may be the contents of another buffer.
        let is_watched = allocation.view.watch.get().is_some() || allocation.memory.is_borrowed();
        if !is_watched && !allocation.memory.is_exposed() {
            return;
        }
        self.0.entry(allocation.id()).or_insert_with(|| {
            allocation.memory.note_host_has_run();
            if !is_watched {
                return None;
            }
            let start = allocation.memory.alias_address().unwrap_or(allocation.memory.as_ptr() as usize);
            let pin = Pin::new(&(start..start + allocation.length()));
            allocation.managed.iter().for_each(|managed| managed.lock().find_host_writes(allocation));
            pin
        });
    }
}

/// The address of a buffer's first byte for the host, whose accesses through it are checked from now on.
#[track_caller]
pub(crate) fn watch(allocation: &Arc<Allocation>) -> NonNull<u8> {
    let (mapped, pointer) = (allocation.view.mapping.get(), allocation.host_pointer());
    allocation.join_host_memory();
    if allocation.view.watch.get().is_some() || !allocation.device.options().checks.contains(Kind::Hazard) {
        return pointer;
    }
    let start = pointer.as_ptr() as usize;
    let is_lent = allocation.memory.is_borrowed() && mapped.is_none() && allocation.placement.is_none();
    let mut pages = pages_of(&(start..start + allocation.length()));
    if is_lent {
        // A page that is shared with other data of the host may hold the allocator's, a lock or a stack.
        pages = start.next_multiple_of(page_size())..(start + allocation.length()) / page_size() * page_size();
        // A file that is mapped for reading cannot be changed, and must not be made writable.
        if pages.is_empty() || Pin::new(&(pages.start..pages.start + 1)).is_none() && !is_writable(pages.start) {
            pages = start..start;
        }
    }
    let site = call_site();
    // No work may be running where the same pages are protected, or copied.
    let access = (mapped.is_none() || allocation.managed.is_some()).then(|| allocation.device.lock_memory());
    allocation.managed.iter().for_each(|managed| managed.lock().watch(allocation, site.clone()));
    allocation.view.watch.get_or_init(|| {
        if !pages.is_empty() {
            pages::add(pages.clone(), allocation, is_lent);
        }
        Watch { start, pages, site, changing: Mutex::default() }
    });
    if allocation.memory.is_borrowed() {
        intercept(false);
    }
    refresh(allocation);
    drop(access);
    pointer
}

/// Must come before a buffer's memory is freed.
pub(crate) fn stop_watching(allocation: &Allocation) {
    if let Some(watch) = allocation.view.watch.get() {
        pages::table().remove(watch.key(allocation));
    }
}

pub(super) fn is_watched(allocation: &Allocation) -> bool {
    allocation.view.watch.get().is_some()
}

/// Calls `visit` with what the work that the host has not waited for has touched, through the buffer and through each of
/// its aliases, and with what turns an offset into the buffer into one into that footprint.
fn in_flight(allocation: &Allocation, mut visit: impl FnMut(&Footprint, i64)) {
    let observed = allocation.device.observed();
    let mut look = |history: &Mutex<History>, shift: i64| {
        let mut history = history.lock();
        history.is_settled(&observed);
        history.summary().inspect(|(_, bytes)| visit(bytes, shift));
    };
    look(&allocation.history, 0);
    allocation.aliases().iter().for_each(|alias| look(&alias.history, alias.shift));
}

/// Protects the pages on which an access could be a hazard, and no others.
pub(super) fn refresh(allocation: &Arc<Allocation>) {
    let Some(watch) = allocation.view.watch.get().filter(|watch| !watch.pages.is_empty()) else { return };
    let _changing = watch.changing.lock();
    let (mut read, mut written) = (ByteSet::default(), ByteSet::default());
    in_flight(allocation, |bytes, shift| {
        let add = |into: &mut ByteSet, bytes: &ByteSet| {
            let moved = |at: u64| at.saturating_add_signed(-shift);
            bytes.pages().for_each(|run| into.insert(moved(run.start)..moved(run.end)));
        };
        [&bytes.read, &bytes.atomic_read].into_iter().for_each(|bytes| add(&mut read, bytes));
        [&bytes.written, &bytes.atomic_written].into_iter().for_each(|bytes| add(&mut written, bytes));
    });
    let is_in_use = !(read.is_empty() && written.is_empty());
    allocation.managed.iter().for_each(|managed| written.add(managed.lock().unsynchronized()));
    let mut protection = Protection { unwritable: watch.closing(&read), unreadable: watch.closing(&written) };
    if protection != Protection::default() && !intercept(true) {
        refuse(allocation, watch, "in a process whose system calls or faults assay cannot intercept");
        protection = Protection::default();
    }
    if is_in_use {
        report_freed(allocation);
    }
    let (key, mut table) = (watch.key(allocation), pages::table());
    let is_protected = protection != Protection::default();
    table.protect(key, protection);
    if let Some(region) = table.region(key) {
        // The caller holds the allocation, so this drops none.
        region.keeper = (region.is_lent && is_in_use && is_protected).then(|| allocation.clone());
    }
}

/// Says that the accesses through a pointer go unchecked, and `when`.
fn refuse(allocation: &Allocation, watch: &Watch, when: &str) {
    allocation.device.recorded(Error::unsupported(format!("watching `contents` {when}")));
    let finding = Finding::new(Kind::Hazard, "the CPU's accesses through this pointer cannot be checked");
    allocation.device.add_finding(finding.severity(Severity::Warning).at(watch.site.clone(), "taken here"));
}

/// The watched buffers that protect a page and have any of these addresses.
fn protected_at(addresses: &Range<usize>) -> Vec<Arc<Allocation>> {
    let table = pages::table();
    let regions = table.regions_in(addresses.clone()).filter(|&(key, _)| table.is_protected(key));
    regions.filter_map(|(_, region)| region.allocation.upgrade()).collect()
}

/// Opens a buffer's pages until work next uses it.
fn unprotect(allocation: &Allocation, watch: &Watch) {
    let mut table = pages::table();
    table.protect(watch.key(allocation), Protection::default());
    table.region(watch.key(allocation)).map(|region| region.keeper.take());
}

/// Opens the buffers at an address that an instruction touches which cannot run anywhere but in its place.
fn give_up(address: usize) {
    for allocation in protected_at(&(address..address + 1)) {
        let Some(watch) = allocation.view.watch.get() else { continue };
        refuse(&allocation, watch, "that hold the target of a jump, a call or an exclusive access");
        unprotect(&allocation, watch);
    }
}

/// Checks an access of the host to these addresses.
fn check(access: Access, addresses: Range<usize>) {
    let kind = if access == Access::Read { AccessKind::Read } else { AccessKind::Write };
    if !pages::may_be_watched(&addresses) {
        return;
    }
    for allocation in protected_at(&addresses) {
        let Some(watch) = allocation.view.watch.get() else { continue };
        let Some(footprint) = footprint(&allocation, watch, kind, &addresses) else { continue };
        let mut is_hazard = false;
        in_flight(&allocation, |bytes, shift| is_hazard |= hazard::conflicts(bytes, &footprint, shift));
        is_hazard |= allocation.managed.as_ref().is_some_and(|managed| managed.lock().touch(&footprint));
        if is_hazard {
            // The thread may have little stack, as those of the C library's asynchronous I/O do.
            stacker::maybe_grow(STACK, 4 * STACK, || {
                let site = access_site().unwrap_or_else(|| watch.site.clone());
                keeping_findings(|| super::check_host(&allocation, site, &footprint, |finding| finding));
            });
            // One finding tells of the missing wait, and the accesses that follow it need not be slow.
            unprotect(&allocation, watch);
        }
    }
}

fn footprint(allocation: &Allocation, watch: &Watch, kind: AccessKind, addresses: &Range<usize>) -> Option<Footprint> {
    let own = overlap(addresses, &(watch.start..watch.start + allocation.length()))?;
    Some(super::footprint_of(allocation, kind, std::iter::once(own.start - watch.start..own.end - watch.start)))
}

/// The host has learnt that this work has finished, and may touch what it used.
pub(crate) fn learn(device: &Context, finished: &Clock) {
    if device.observed().includes(finished) {
        return;
    }
    let protected: Vec<_> = pages::table().protected().filter_map(|region| region.allocation.upgrade()).collect();
    protected.iter().for_each(report_freed);
    device.observe(finished);
    // Work on another thread may have protected more meanwhile.
    let protected: Vec<_> = pages::table().protected().filter_map(|region| region.allocation.upgrade()).collect();
    protected.iter().filter(|allocation| Arc::ptr_eq(&allocation.device.0, &device.0)).for_each(refresh);
}

/// Reports that the host has freed a buffer's memory. That could not be done then, from inside the allocator.
fn report_freed(allocation: &Arc<Allocation>) {
    let Some(watch) = allocation.view.watch.get() else { return };
    let key = watch.key(allocation);
    let freed = pages::table().region(key).and_then(|region| region.freed.as_mut().map(std::mem::take));
    if let Some(footprint) = freed.and_then(|freed| footprint(allocation, watch, AccessKind::Write, &freed)) {
        super::check_host(allocation, watch.site.clone(), &footprint, |finding| {
            finding.note("the CPU has freed the memory that it gave this buffer: free it in the buffer's deallocator")
        });
    }
}
