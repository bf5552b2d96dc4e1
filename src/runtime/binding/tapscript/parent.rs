//! The limits on a transaction that a tapscript covenant must read back as its parent.

use super::TARGET;
use crate::chain::{Transaction, wire};
use crate::target::tapscript::{MAX_ITEM_BYTES, MAX_PARENT_HEAD, MAX_PARENT_MIDDLE};

/// Whether a tapscript covenant at output 0 can read `transaction` back; if not, why.
pub(super) fn check(transaction: &Transaction) -> Result<(), String> {
    let size = wire::base_size(TARGET, transaction);
    let middle = match transaction.outputs.as_slice() {
        [_coin, middle @ .., _state] => middle,
        _ => return Err("it lacks the output that holds the state".to_owned()),
    };
    let middle: usize = middle.iter().map(|out| wire::output_size(TARGET, out)).sum();
    let outputs = transaction.outputs.iter().map(|out| wire::output_size(TARGET, out));
    let head = size - outputs.sum::<usize>() - size_of::<u32>();
    if head > MAX_PARENT_HEAD {
        Err(format!("its inputs take {head} bytes, and the limit is {MAX_PARENT_HEAD}"))
    } else if middle > MAX_PARENT_MIDDLE {
        Err(format!("its other outputs take {middle} bytes, and the limit is {MAX_PARENT_MIDDLE}"))
    } else if size > MAX_ITEM_BYTES {
        Err(format!("it has {size} bytes without witnesses, and the limit is {MAX_ITEM_BYTES}"))
    } else {
        Ok(())
    }
}
