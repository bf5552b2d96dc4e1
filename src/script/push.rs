//! Writing and reading the pushes and opcodes of a script.

use super::op;

/// Appends the shortest push of `item`.
pub(crate) fn write(script: &mut Vec<u8>, item: &[u8]) {
    match item {
        [small @ 1..=16] => return script.push(op::ONE + small - 1),
        [0x81] => return script.push(op::NEGATIVE_ONE),
        _ => {}
    }
    let length: [u8; 4] = (item.len() as u32).to_le_bytes();
    match item.len() {
        0..=75 => script.push(length[0]),
        76..=0xff => script.extend([op::PUSHDATA1, length[0]]),
        0x100..=0xffff => script.extend([op::PUSHDATA2, length[0], length[1]]),
        _ => script.extend([op::PUSHDATA4].iter().chain(&length)),
    }
    script.extend_from_slice(item);
}

/// The bytes that the shortest push of `item` takes.
pub(crate) fn size(item: &[u8]) -> usize {
    match item {
        [1..=16 | 0x81] => 1,
        _ => size_for_length(item.len()),
    }
}

/// The most bytes that a push of `length` bytes takes.
pub(crate) fn size_for_length(length: usize) -> usize {
    length
        + match length {
            0..=75 => 1,
            76..=0xff => 2,
            0x100..=0xffff => 3,
            _ => 5,
        }
}

/// One opcode of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instruction<'a> {
    pub(crate) offset: usize,
    pub(crate) opcode: u8,
    /// What it pushes, for `OP_1NEGATE` and `OP_1` to `OP_16` too.
    pub(crate) item: Option<&'a [u8]>,
}

/// A push that runs past the end of its script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Truncated {
    pub(crate) offset: usize,
}

/// The instructions of `script`; a truncated push is the last.
pub(crate) fn read(script: &[u8]) -> impl Iterator<Item = Result<Instruction<'_>, Truncated>> {
    let mut next: usize = 0;
    std::iter::from_fn(move || {
        let offset = next;
        let opcode = *script.get(offset)?;
        let Some((item, end)) = operand(script, offset, opcode) else {
            next = script.len();
            return Some(Err(Truncated { offset }));
        };
        next = end;
        Some(Ok(Instruction { offset, opcode, item }))
    })
}

/// What the `opcode` at `offset` pushes, and where the next one starts, unless it is truncated.
#[inline]
pub(crate) fn operand(script: &[u8], offset: usize, opcode: u8) -> Option<(Option<&[u8]>, usize)> {
    static SMALL: [u8; 16] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
    let after = offset + 1;
    let width: usize = match opcode {
        0..op::PUSHDATA1 => 0,
        op::PUSHDATA1 => 1,
        op::PUSHDATA2 => 2,
        op::PUSHDATA4 => 4,
        op::NEGATIVE_ONE => return Some((Some(&[0x81]), after)),
        op::ONE..=op::SIXTEEN => {
            let index = usize::from(opcode - op::ONE);
            return Some((Some(&SMALL[index..=index]), after));
        }
        _ => return Some((None, after)),
    };
    let start = after + width;
    let length: usize = match width {
        0 => usize::from(opcode),
        _ => script.get(after..start)?.iter().rev().fold(0, |sum, b| sum << 8 | usize::from(*b)),
    };
    let end = start.checked_add(length)?;
    Some((Some(script.get(start..end)?), end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pushes_take_the_shortest_form_and_read_back() {
        let cases: [(&[u8], &[u8]); 5] = [
            (&[5], &[0x55]),
            (&[0x81], &[0x4f]),
            (&[0], &[1, 0]),
            (&[7; 75], &[75, 7]),
            (&[7; 76], &[op::PUSHDATA1, 76]),
        ];
        for (item, start) in cases {
            let mut script = Vec::new();
            write(&mut script, item);
            assert!(script.starts_with(start));
            assert_eq!(script.len(), size(item));
            assert_eq!(read(&script).map(|i| i.unwrap().item).collect::<Vec<_>>(), [Some(item)]);
        }
    }
}
