//! OP_CAT Layer's SDK lets some opcodes write into their operand. If that is one of the script's own
//! pushes, the SDK then checks signatures against the altered script. It refuses a good one, and
//! may pass one for a script of the spender's choice.

use super::{Demand, Machine, Path};
use crate::check::prove::Unproved;
use crate::check::prove::terms::{Term, all, bytes, int};
use crate::check::shuffles::shuffle;
use crate::script::op;

/// For each item, the truth that it is a push of the script's, and no copy of one.
#[derive(Clone, Default)]
pub(in crate::check::prove) struct Literals<'a> {
    stack: Vec<Term>,
    alt_stack: Vec<Term>,
    /// For each opcode that may be given such an item: that it leaves it as it is, if the script
    /// gets that far.
    pub(in crate::check::prove) demands: Vec<Demand<'a>>,
}

impl<'a> Machine<'a> {
    /// As [`execute`](Machine::execute), with the path's literals kept up to date.
    pub(super) fn execute_and_follow(
        &mut self,
        path: &mut Path<'a>,
        opcode: u8,
    ) -> Result<(), Unproved> {
        let (mut before, drawn) = (path.stack.clone(), path.drawn);
        self.execute(path, opcode)?;
        if path.has_failed {
            return Ok(());
        }
        path.literals.stack.resize(before.len(), int(0));
        for depth in drawn..path.drawn {
            before.insert(0, self.item(depth));
            path.literals.stack.insert(0, int(0));
        }
        let is_kept = path.literals.follow(opcode, &before, &path.stack);
        if !is_kept.is_true() {
            let holds = all(path.demands.iter().map(|demand| demand.holds)).implies(is_kept);
            path.literals.demands.push(Demand { holds, opcode, place: self.here.1 });
        }
        Ok(())
    }
}

impl Literals<'_> {
    /// The script pushes `item` on top of `height` others. A small number has an opcode of its own,
    /// which makes it anew.
    pub(super) fn push(&mut self, height: usize, item: Term) {
        let is_small = item.len().is(1) & item.unsigned().within(1, 16) | item.is(bytes([0x81]));
        self.stack.resize(height, int(0));
        self.stack.push(!is_small);
    }

    /// An opcode has turned the stack `before` into `after`. Gives the truth that it altered no push.
    fn follow(&mut self, opcode: u8, before: &[Term], after: &[Term]) -> Term {
        let (mut made, mut is_kept) = (0, int(1));
        match opcode {
            op::TOALTSTACK => self.alt_stack.extend(self.stack.pop()),
            op::FROMALTSTACK => self.stack.extend(self.alt_stack.pop()),
            op::ROLL => self.remove(before[before.len() - 1].signed()),
            op::PICK => made = 1,
            _ if let Some(moves) = shuffle(opcode) => self.shuffle(opcode, moves),
            op::INVERT..=op::XOR | op::NUM2BIN | op::BIN2NUM => {
                let at = after.len() - 1;
                is_kept = self.write(opcode, at, before[at], after[at]);
            }
            op::NOP | op::VERIFY | op::EQUALVERIFY | op::NUMEQUALVERIFY => {}
            op::CHECKSIGVERIFY | op::CHECKSIGFROMSTACKVERIFY => {}
            op::CHECKLOCKTIMEVERIFY | op::CHECKSEQUENCEVERIFY => {}
            op::SPLIT => made = 2,
            _ => made = 1,
        }
        self.stack.truncate(after.len() - made);
        is_kept
    }

    /// The item that `OP_ROLL` brings up is a copy.
    fn remove(&mut self, depth: Term) {
        self.stack.pop();
        let pairs = self.stack.windows(2).rev().enumerate();
        let left = pairs.map(|(at, pair)| match pair[0] == pair[1] {
            true => pair[0],
            false => depth.le(at).choose(pair[0], pair[1]),
        });
        self.stack = left.rev().collect();
    }

    /// Of two equal items the deeper is the original, but for `OP_TUCK`, which puts its copy below.
    fn shuffle(&mut self, opcode: u8, (count, left): (usize, &[usize])) {
        let taken = self.stack.split_off(self.stack.len() - count);
        for (at, from) in left.iter().enumerate() {
            let others = if opcode == op::TUCK { &left[at + 1..] } else { &left[..at] };
            self.stack.push(if others.contains(from) { int(0) } else { taken[*from] });
        }
    }

    fn write(&mut self, opcode: u8, at: usize, operand: Term, result: Term) -> Term {
        let is_literal = self.stack[at];
        if is_literal.is_false() {
            return int(1);
        }
        // The two that read a number change only the bytes that hold its sign.
        let is_kept = match opcode {
            op::BIN2NUM => operand.signed().ge(0) | operand.is_minimal(),
            op::NUM2BIN => {
                let fits_exactly = operand.signed().width().is(result.len());
                self.stack[at] = is_literal & fits_exactly;
                operand.signed().ge(0) | operand.is_minimal() & fits_exactly
            }
            _ => operand.is(result),
        };
        is_literal.implies(is_kept)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Machine;
    use crate::artifact::program::{Code, Instruction, Template};
    use crate::check::prove::spend::Spend;
    use crate::check::prove::terms;
    use crate::contracts::counter::Counter;
    use crate::script::op;
    use crate::{Target, build_artifact};

    /// Whether a script, whose pushes are in hex, may write into one of them.
    fn alters(artifact: &crate::Artifact, assembly: &str) -> bool {
        terms::reset();
        let (parts, target) = (&artifact.parts, artifact.target());
        let instruction = |word: &str| {
            let named = (0..=u8::MAX).find(|it| op::name(target, *it) == format!("OP_{word}"));
            let code = hex::decode(word).map_or_else(|_| Code::Op(named.unwrap()), Code::Push);
            Instruction { code, place: parts.contract.place.clone() }
        };
        let instructions = assembly.split(' ').map(instruction).collect();
        let script = Template { depth: 0, instructions, holes: Default::default() };
        let spend = Spend::new(parts, &parts.contract.methods[0], false);
        let paths = Machine::new(&spend).run(&script, &[], None).ok().unwrap();
        paths[0].literals.demands.iter().any(|demand| !demand.holds.is_true())
    }

    #[test]
    fn a_push_is_altered_where_the_sdk_alters_it() {
        let artifact = build_artifact(Counter, Target::OpCatLayer).unwrap().dynamic();
        for (assembly, is_altered) in [
            ("1234 00ff AND", true),
            ("1234 ffff AND", false),
            ("12 INVERT", true),
            ("10 INVERT", false),
            ("1234 DUP INVERT", false),
            ("1234 DUP DROP INVERT", true),
            ("1234 5678 TUCK INVERT", true),
            ("1234 5678 TUCK 2DROP INVERT", false),
            ("1234 TOALTSTACK 01 FROMALTSTACK INVERT", true),
            ("1234 01 01 ROLL INVERT", false),
            ("1234 01 02 01 ROLL 2DROP INVERT", true),
            ("1234 01 SPLIT INVERT", false),
            ("1234 SIZE DROP INVERT", true),
            ("01 IF 1234 ELSE 01 ENDIF INVERT", true),
            ("f481 08 NUM2BIN", true),
            ("f401 08 NUM2BIN INVERT", false),
            ("f481 02 NUM2BIN", false),
            ("f481 02 NUM2BIN INVERT", true),
            ("050080 BIN2NUM", true),
            ("050000 BIN2NUM", false),
            // These reach the spender's items.
            ("11 XOR", false),
            ("11 SWAP XOR", true),
            ("11 ROT ROT ROT INVERT", true),
            ("11 02 ROLL DROP INVERT", true),
            ("11 2SWAP INVERT", false),
        ] {
            assert_eq!(alters(&artifact, assembly), is_altered, "{assembly}");
        }
    }
}
