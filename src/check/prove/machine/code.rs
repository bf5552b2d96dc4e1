//! A script as a tree of statements, in which every opcode is one that the machine knows.

use crate::artifact::program::{Code, Template};
use crate::check::prove::Unproved;
use crate::check::prove::spend::Rules;
use crate::check::prove::terms::{Term, bytes};
use crate::ir::Place;
use crate::script::op::{self, cash};
use crate::script::push;

pub(super) struct Statement<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) opcode: u8,
    pub(super) place: &'a Place,
}

pub(super) enum Kind<'a> {
    Op,
    Push(Term),
    /// What runs if the top item is true, and what runs if it is false.
    If([Vec<Statement<'a>>; 2]),
    Loop(Vec<Statement<'a>>),
}

pub(super) fn of_script<'a>(
    rules: Rules,
    script: &'a Template,
    holes: &[Term],
) -> Result<Vec<Statement<'a>>, Unproved> {
    let flat = script.instructions.iter().map(|instruction| {
        let (kind, opcode) = match &instruction.code {
            Code::Op(opcode) => (Kind::Op, *opcode),
            Code::Push(item) => (Kind::Push(bytes(&item[..])), op::ZERO),
            Code::Hole(hole) => (Kind::Push(holes[*hole]), op::ZERO),
        };
        Statement { kind, opcode, place: &instruction.place }
    });
    whole(rules, flat.collect())
}

pub(super) fn of_function<'a>(
    rules: Rules,
    body: &[u8],
    place: &'a Place,
) -> Result<Vec<Statement<'a>>, Unproved> {
    let (mut flat, mut shortest) = (Vec::new(), Vec::new());
    for push::Instruction { opcode, item, .. } in push::read(body).flatten() {
        match item {
            Some(item) => push::write(&mut shortest, item),
            None => shortest.push(opcode),
        }
        let kind = item.map_or(Kind::Op, |item| Kind::Push(bytes(item)));
        flat.push(Statement { kind, opcode, place });
    }
    if shortest != body {
        return Err(Unproved::unmodelled("a function with a malformed push"));
    }
    whole(rules, flat)
}

/// An opcode that is not known is refused even where it would not run, since there too it may fail
/// the script, or pass it.
fn whole(rules: Rules, flat: Vec<Statement<'_>>) -> Result<Vec<Statement<'_>>, Unproved> {
    for Statement { kind, opcode, .. } in &flat {
        match kind {
            Kind::Op if !rules.knows(*opcode) => {
                return Err(Unproved::unmodelled(op::name(rules.target, *opcode)));
            }
            Kind::Push(item)
                if rules.item_bytes.is_some_and(|most| item.len().le(most).is_false()) =>
            {
                return Err(Unproved::unmodelled("a push that is too long for the chain"));
            }
            _ => {}
        }
    }
    match block(&mut flat.into_iter(), 0) {
        Some((code, None)) => Ok(code),
        _ => Err(Unproved::unmodelled("conditionals or loops that are unbalanced, or too deep")),
    }
}

/// Reads up to the opcode that closes a block, and gives that too.
fn block<'a>(
    flat: &mut impl Iterator<Item = Statement<'a>>,
    nesting: usize,
) -> Option<(Vec<Statement<'a>>, Option<u8>)> {
    // The deepest ladder of methods, with the deepest branches in its last.
    const MAX_NESTING: usize = 1_000;
    let (mut code, nesting) = (Vec::new(), Some(nesting + 1).filter(|it| *it <= MAX_NESTING)?);
    while let Some(mut statement) = flat.next() {
        match (&statement.kind, statement.opcode) {
            (Kind::Op, op::ELSE | op::ENDIF | cash::UNTIL) => {
                return Some((code, Some(statement.opcode)));
            }
            (Kind::Op, op::IF | op::NOTIF) => {
                let (first, mut end) = block(flat, nesting)?;
                let mut arms = [first, Vec::new()];
                if end == Some(op::ELSE) {
                    (arms[1], end) = block(flat, nesting)?;
                }
                if statement.opcode == op::NOTIF {
                    arms.reverse();
                }
                statement.kind = (end == Some(op::ENDIF)).then_some(Kind::If(arms))?;
            }
            (Kind::Op, cash::BEGIN) => {
                let (body, end) = block(flat, nesting)?;
                statement.kind = (end == Some(cash::UNTIL)).then_some(Kind::Loop(body))?;
            }
            _ => {}
        }
        code.push(statement);
    }
    Some((code, None))
}
