//! The shortest known way to put a constant on the stack.

use crate::Target;
use crate::artifact::program::Code;
use crate::hash;
use crate::script::{number, op, push};

/// No trick beats pushing this many bytes or fewer.
const SHORT: usize = 2;
/// The most copies of a unit that are pushed before they are joined to themselves.
const MAX_WRITTEN: usize = 7;
/// The greatest number that has an opcode of its own.
pub(crate) const MAX_SMALL_NUMBER: u8 = 16;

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
        ways.extend(repeated(target, bytes));
        if target.spec().has_num2bin {
            ways.extend(padded(bytes));
        }
    }
    ways.into_iter().min_by_key(|codes| script_length(codes)).unwrap_or_default()
}

/// The shortest string that `bytes` repeat, and the opcodes that join copies of it.
fn repeated(target: Target, bytes: &[u8]) -> Option<Vec<Code>> {
    let periods = (1..bytes.len()).filter(|period| bytes.len().is_multiple_of(*period));
    let period =
        periods.into_iter().find(|period| bytes[*period..] == bytes[..bytes.len() - period])?;
    let times = bytes.len() / period;
    // A few copies of a short unit are best written out.
    let written = (1..times.min(MAX_WRITTEN + 1)).filter(|copies| times.is_multiple_of(*copies));
    let ways = written.map(|copies| {
        let unit = &bytes[..period * copies];
        let first =
            if copies == 1 { shortest_push(target, unit) } else { vec![Code::Push(unit.into())] };
        first.into_iter().chain(joins(times / copies).into_iter().map(Code::Op)).collect::<Vec<_>>()
    });
    ways.min_by_key(|codes| script_length(codes))
}

/// The opcodes that replace the top item with `times` copies of it, joined.
fn joins(times: usize) -> Vec<u8> {
    match times {
        1 => Vec::new(),
        _ if times.is_multiple_of(2) => [&joins(times / 2)[..], &[op::DUP, op::CAT]].concat(),
        _ if times.is_multiple_of(3) && times > 3 => [joins(times / 3), joins(3)].concat(),
        _ => [&[op::DUP], &joins(times - 1)[..], &[op::CAT]].concat(),
    }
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
