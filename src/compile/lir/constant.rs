//! The shortest known way to put a constant on the stack.

use crate::Target;
use crate::artifact::program::Code;
use crate::hash;
use crate::script::{number, op, push};

/// No trick beats pushing this many bytes or fewer.
const SHORT: usize = 2;
/// The greatest number that has an opcode of its own.
const MAX_SMALL_NUMBER: u8 = 16;

/// The bytes of script that [`shortest_push`] takes.
pub(crate) fn push_cost(target: Target, bytes: &[u8]) -> usize {
    if bytes.len() <= SHORT {
        push::size(bytes)
    } else {
        script_length(&shortest_push(target, bytes))
    }
}

pub(crate) fn shortest_push(target: Target, bytes: &[u8]) -> Vec<Code> {
    let mut ways = vec![vec![Code::Push(bytes.to_vec())]];
    if bytes.len() == 32 && bytes == hash::sha256(&[]) {
        ways.push(vec![Code::Push(Vec::new()), Code::Op(op::SHA256)]);
    }
    if bytes.len() > SHORT {
        ways.extend([2, 3].into_iter().find_map(|times| repeated(target, bytes, times)));
        if target.spec().has_num2bin {
            ways.extend(padded(bytes));
        }
    }
    ways.into_iter().min_by_key(|codes| script_length(codes)).unwrap_or_default()
}

fn repeated(target: Target, bytes: &[u8], times: usize) -> Option<Vec<Code>> {
    let unit = &bytes[..bytes.len() / times];
    (unit.repeat(times) == bytes).then(|| {
        let joins =
            [op::DUP, op::CAT].into_iter().flat_map(|opcode| vec![Code::Op(opcode); times - 1]);
        shortest_push(target, unit).into_iter().chain(joins).collect()
    })
}

/// A small number widened by `OP_NUM2BIN`, and whatever follows its zeros.
fn padded(bytes: &[u8]) -> Option<Vec<Code>> {
    let first = bytes.first().copied().filter(|first| *first <= MAX_SMALL_NUMBER)?;
    let width = 1 + bytes[1..].iter().take_while(|byte| **byte == 0).count();
    let numbers =
        [usize::from(first), width].map(|value| Code::Push(number::encode(&value.into())));
    let mut codes = [&numbers[..], &[Code::Op(op::NUM2BIN)]].concat();
    if width < bytes.len() {
        codes.extend([Code::Push(bytes[width..].to_vec()), Code::Op(op::CAT)]);
    }
    Some(codes)
}

pub(crate) fn script_length(codes: &[Code]) -> usize {
    codes.iter().map(|code| if let Code::Push(bytes) = code { push::size(bytes) } else { 1 }).sum()
}
