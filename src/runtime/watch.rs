//! Lets a test's tools see the calls that its thread sends, on any provider.

use std::cell::RefCell;
use std::sync::Arc;

use super::Draft;
use super::signed::Sent;
use crate::chain::Refusal;

/// A call, and the chain's verdict on it.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub(crate) call: &'a Sent,
    /// As it was before signing, if that was watched too.
    pub(crate) draft: Option<&'a Draft>,
    pub(crate) refusal: Option<&'a Refusal>,
}

pub(crate) type Watcher = Arc<dyn Fn(Seen<'_>) + Send + Sync>;

thread_local! {
    static WATCHERS: RefCell<Vec<Watcher>> = const { RefCell::new(Vec::new()) };
}

/// Shows `watchers` each call that `body` sends on this thread.
pub(crate) fn during<T>(watchers: Vec<Watcher>, body: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCHERS.with_borrow_mut(|all| all.truncate(self.0));
        }
    }
    let _restore: Restore = Restore(WATCHERS.with_borrow(Vec::len));
    WATCHERS.with_borrow_mut(|all| all.extend(watchers));
    body()
}

/// This thread's watchers, for one that works on its behalf.
pub(crate) fn current() -> Vec<Watcher> {
    WATCHERS.with_borrow(Vec::clone)
}

pub(crate) fn notify(seen: Seen<'_>) {
    current().iter().for_each(|watcher| watcher(seen));
}
