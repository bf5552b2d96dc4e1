//! Confirms that a script with functions is the same as the one that they were cut from.

use super::Mismatch;
use crate::artifact::program::{Code, Instruction};
use crate::script::op::{self, cash};
use crate::script::push;

/// Whether `folded`, with each function written out where it is invoked, is `plain`.
pub(crate) fn check_functions(
    plain: &[Instruction],
    folded: &[Instruction],
) -> Result<(), Mismatch> {
    let codes = |script: &[Instruction]| Vec::from_iter(script.iter().map(|it| it.code.clone()));
    let (folded, mut functions) = (codes(folded), Vec::new());
    let mut rest = &folded[..];
    while let [Code::Push(body), Code::Push(name), Code::Op(cash::DEFINE), after @ ..] = rest {
        if functions.iter().any(|(known, _)| *known == name) {
            return Err(Mismatch::Functions);
        }
        functions.push((name, parse(body).ok_or(Mismatch::Functions)?));
        rest = after;
    }
    let mut written = Vec::new();
    let is_same = write_out(rest, &functions, 0, &mut written).is_some() && written == codes(plain);
    if is_same { Ok(()) } else { Err(Mismatch::Functions) }
}

/// A body closes each block that it opens, and has no opcode that tells it from the whole script.
fn parse(body: &[u8]) -> Option<Vec<Code>> {
    let (mut codes, mut open) = (Vec::new(), 0_usize);
    for found in push::read(body) {
        let push::Instruction { opcode, item, .. } = found.ok()?;
        match opcode {
            op::CHECKSIG | op::CHECKSIGVERIFY | cash::ACTIVEBYTECODE => return None,
            op::IF | op::NOTIF | cash::BEGIN => open += 1,
            op::ELSE if open == 0 => return None,
            op::ENDIF | cash::UNTIL => open = open.checked_sub(1)?,
            _ => {}
        }
        codes.push(item.map_or(Code::Op(opcode), |item| Code::Push(item.to_vec())));
    }
    (open == 0).then_some(codes)
}

fn write_out(
    mut script: &[Code],
    functions: &[(&Vec<u8>, Vec<Code>)],
    depth: usize,
    written: &mut Vec<Code>,
) -> Option<()> {
    while let [first, after @ ..] = script {
        if let [Code::Push(name), Code::Op(cash::INVOKE), after @ ..] = script {
            let (_, body) = functions.iter().find(|(known, _)| *known == name)?;
            if depth == functions.len() {
                return None;
            }
            write_out(body, functions, depth + 1, written)?;
            script = after;
        } else {
            written.push(first.clone());
            script = after;
        }
    }
    Some(())
}
