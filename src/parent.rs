//! The limits on a transaction that a tapscript covenant must read back as its parent.

use crate::Target;
use crate::chain::{Transaction, TxOut, wire};

/// The most bytes before its first output's value (five native segwit inputs), and between that
/// output and the state output.
pub(crate) const MAX_PARENT_HEAD: usize = 240;
pub(crate) const MAX_PARENT_MIDDLE: usize = 160;
/// The longest stack item, which the whole of it must fit in.
const MAX_PARENT: usize = 520;

/// Whether a tapscript covenant at output 0 can read `transaction` back; if not, why.
pub(crate) fn check_parent(transaction: &Transaction) -> Result<(), String> {
    let size: usize = wire::base_size(Target::Tapscript, transaction);
    let middle: &[TxOut] = match transaction.outputs.as_slice() {
        [_coin, middle @ .., _state] => middle,
        _ => return Err("it lacks the output that holds the state".to_owned()),
    };
    let middle: usize = middle.iter().map(|out| wire::output_size(Target::Tapscript, out)).sum();
    let outputs = transaction.outputs.iter().map(|out| wire::output_size(Target::Tapscript, out));
    let head: usize = size - outputs.sum::<usize>() - size_of::<u32>();
    if head > MAX_PARENT_HEAD {
        Err(format!("its inputs take {head} bytes, and the limit is {MAX_PARENT_HEAD}"))
    } else if middle > MAX_PARENT_MIDDLE {
        Err(format!("its other outputs take {middle} bytes, and the limit is {MAX_PARENT_MIDDLE}"))
    } else if size > MAX_PARENT {
        Err(format!("it has {size} bytes without witnesses, and the limit is {MAX_PARENT}"))
    } else {
        Ok(())
    }
}
