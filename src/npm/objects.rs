//! The Rust values that JavaScript holds, each by a number that is never used again.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Error, Outcome};

thread_local! {
    static OBJECTS: RefCell<FxHashMap<u64, Rc<dyn Any>>> = RefCell::default();
    static NEXT: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn next_handle() -> u64 {
    NEXT.get()
}

pub(super) fn keep(object: impl Any) -> u64 {
    share(Rc::new(object))
}

pub(super) fn share(object: Rc<dyn Any>) -> u64 {
    let handle = NEXT.replace(NEXT.get() + 1);
    OBJECTS.with_borrow_mut(|objects| objects.insert(handle, object));
    handle
}

pub(super) fn get<T: Any>(handle: u64) -> Outcome<Rc<T>> {
    let found = OBJECTS.with_borrow(|objects| objects.get(&handle).cloned());
    let found = found.and_then(|object| object.downcast().ok());
    found.ok_or_else(|| Error::invalid("the object is of another kind, or has been discarded"))
}

pub(super) fn release(handle: u64) {
    OBJECTS.with_borrow_mut(|objects| objects.remove(&handle));
}

/// Drops what a run made, when JavaScript will never hear of it.
pub(super) fn release_from(first: u64) {
    (first..next_handle()).for_each(release);
}
