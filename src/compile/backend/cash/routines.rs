//! The opcodes of each [`Routine`]: a loop, or before there were loops its body several times.

use super::coin::CATEGORY_BYTES;
use super::guard::shift;
use crate::artifact::nft::GENERATION_BYTES;
use crate::artifact::program::{Code, Instruction};
use crate::compile::lir::Routine;
use crate::script::number;
use crate::script::op::cash::*;
use crate::script::op::{
    ADD, CAT, DROP, DUP, ENDIF, EQUAL, EQUALVERIFY, GREATERTHAN, IF, MOD, MUL, NIP, NOT, OVER,
    PICK, ROT, SHA256, SIZE, SPLIT, SUB1, SWAP,
};
use crate::target::CashRules;
use crate::target::cash::sequence::{self, Bits};

/// Without loops: the most inputs or outputs, and the most generations.
const UNROLLED: usize = 10;
const UNROLLED_GENERATIONS: usize = 3;

/// `script`, with each routine's opcodes in its place.
pub(super) fn written_out(script: &[Instruction], rules: CashRules) -> Vec<Instruction> {
    let mut written = Vec::with_capacity(script.len());
    for instruction in script {
        match routine_of(instruction) {
            Some(routine) => written.extend(
                codes(routine, rules)
                    .into_iter()
                    .map(|code| Instruction { code, ..instruction.clone() }),
            ),
            None => written.push(instruction.clone()),
        }
    }
    written
}

pub(super) fn routine_of(instruction: &Instruction) -> Option<Routine> {
    if let Code::Op(opcode) = instruction.code { Routine::of(opcode) } else { None }
}

fn ops(opcodes: &[u8]) -> Vec<Code> {
    opcodes.iter().copied().map(Code::Op).collect()
}

fn push(value: usize) -> Vec<Code> {
    vec![Code::Push(number::encode(&value.into()))]
}

/// Turns an input's index into these bits of its sequence.
fn claimed(rules: CashRules, bits: Bits) -> Vec<Code> {
    let (opcode, by) = shift(rules.has_functions(), bits);
    let count = bits.most() as usize + 1;
    [ops(&[INPUTSEQUENCENUMBER]), push(by as usize), ops(&[opcode]), push(count), ops(&[MOD])]
        .concat()
}

pub(super) fn codes(routine: Routine, rules: CashRules) -> Vec<Code> {
    // Each term has `category, sum, index` on the stack, and puts a number above them.
    let is_holder = [ops(&[DUP, UTXOTOKENCATEGORY]), push(3), ops(&[PICK, EQUAL])].concat();
    let (count, term) = match routine {
        Routine::Descend => return descent(rules),
        Routine::OutputsBefore => {
            let term = [ops(&[DUP]), claimed(rules, sequence::OUTPUTS)].concat();
            return [push(0), ops(&[SWAP]), sum(term, rules, false)].concat();
        }
        Routine::Holders => (TXINPUTCOUNT, is_holder),
        Routine::Heirs => {
            let heirs = claimed(rules, sequence::HEIRS);
            (TXINPUTCOUNT, [is_holder, ops(&[OVER]), heirs, ops(&[MUL])].concat())
        }
        // The category, the capability and the commitment start with the category and are longer.
        // The coin's own script follows them, so that there is always enough to cut.
        Routine::Family => {
            let token = ops(&[DUP, OUTPUTTOKENCATEGORY, OVER, OUTPUTTOKENCOMMITMENT, CAT]);
            let is_nft = [ops(&[SIZE]), push(CATEGORY_BYTES), ops(&[GREATERTHAN, SWAP])].concat();
            let start =
                [ops(&[INPUTINDEX, UTXOBYTECODE, CAT]), push(CATEGORY_BYTES), ops(&[SPLIT, DROP])];
            (
                TXOUTPUTCOUNT,
                [token, is_nft, start.concat(), push(4), ops(&[PICK, EQUAL, MUL])].concat(),
            )
        }
    };
    [push(0), ops(&[count]), sum(term, rules, true), ops(&[NIP])].concat()
}

/// Turns `sum, count` into the sum with `term` added for each index below the count.
fn sum(term: Vec<Code>, rules: CashRules, is_positive: bool) -> Vec<Code> {
    let step = [ops(&[SUB1]), term, ops(&[ROT, ADD, SWAP])].concat();
    repeat(DUP, step, rules, UNROLLED, is_positive)
}

/// Turns `identity, lineage` into the identity after each generation.
fn descent(rules: CashRules) -> Vec<Code> {
    let step = [push(GENERATION_BYTES), ops(&[SPLIT, SWAP, ROT, CAT, SHA256, SWAP])].concat();
    repeat(SIZE, step, rules, UNROLLED_GENERATIONS, false)
}

/// Runs `step` while `test` finds that the top item is not empty, and then drops that item. With
/// `runs_once`, it is known not to be empty at first.
fn repeat(test: u8, step: Vec<Code>, rules: CashRules, most: usize, runs_once: bool) -> Vec<Code> {
    let guarded = [ops(&[test, IF]), step.clone(), ops(&[ENDIF])].concat();
    if !rules.has_functions() {
        return [vec![guarded; most].concat(), push(0), ops(&[EQUALVERIFY])].concat();
    }
    [ops(&[BEGIN]), if runs_once { step } else { guarded }, ops(&[test, NOT, UNTIL, DROP])].concat()
}
