//! The calls of dispatch that take a function and its context in the place of a block.

use std::ffi::c_void;

use super::queue::{self, OS_dispatch_queue};
use super::{OS_dispatch_group, Once, Time, once};
use crate::bridge::*;

/// A `dispatch_function_t`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Function(extern "C-unwind" fn(usize));

/// The function of `dispatch_apply_f`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Indexed(extern "C-unwind" fn(usize, usize));

plain! {
    Function = "dispatch_function_t", "^?";
    Indexed = "dispatch_apply_function_t", "^?";
}

fn call(context: *mut c_void, work: Function) -> impl FnOnce() + Send {
    let context = context as usize;
    move || work.0(context)
}

#[function]
fn dispatch_async_f(queue: Id<OS_dispatch_queue>, context: BytesOut, work: Function) {
    queue.submit(call(context.address(), work))
}

#[function]
fn dispatch_barrier_async_f(queue: Id<OS_dispatch_queue>, context: BytesOut, work: Function) {
    queue.submit_barrier(call(context.address(), work))
}

#[function]
fn dispatch_after_f(deadline: Time, queue: Id<OS_dispatch_queue>, context: BytesOut, work: Function) {
    queue::after(deadline, queue, call(context.address(), work))
}

#[function]
fn dispatch_sync_f(queue: Id<OS_dispatch_queue>, context: BytesOut, work: Function) {
    queue.in_turn(false, call(context.address(), work))
}

#[function]
fn dispatch_barrier_sync_f(queue: Id<OS_dispatch_queue>, context: BytesOut, work: Function) {
    queue.in_turn(true, call(context.address(), work))
}

#[function]
fn dispatch_apply_f(count: usize, queue: Option<Id<OS_dispatch_queue>>, context: BytesOut, work: Indexed) {
    let context = context.address() as usize;
    queue::apply(count, queue, |index| work.0(context, index))
}

#[function]
fn dispatch_once_f(predicate: Once, context: BytesOut, work: Function) -> Result<()> {
    once(predicate, || {
        work.0(context.address() as usize);
        Ok(())
    })
}

#[function]
fn dispatch_group_async_f(
    group: Id<OS_dispatch_group>,
    queue: Id<OS_dispatch_queue>,
    context: BytesOut,
    work: Function,
) {
    super::submit_in(group, &queue, call(context.address(), work))
}

#[function]
fn dispatch_group_notify_f(
    group: Id<OS_dispatch_group>,
    queue: Id<OS_dispatch_queue>,
    context: BytesOut,
    work: Function,
) {
    group.notify(queue, call(context.address(), work))
}
