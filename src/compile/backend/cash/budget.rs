//! Whether a script might cost more than its own length pays for, and so must take padding.
//!
//! This is an upper bound. The runtime measures each spend, and pads it by just enough.

use rustc_hash::FxHashSet;

use super::routines;
use crate::artifact::program::{Code, Instruction};
use crate::compile::lir::{Id, Kind, Routine, script_length};
use crate::compile::script::Script;
use crate::script::op::{self, cash};
use crate::target::CashRules;
use crate::target::cash::MAX_LOOPED;

const OPCODE_COST: usize = 100;
const SIGNATURE_COST: usize = 26_000;
/// Of each 64 bytes that are hashed, as nodes relay.
const BLOCK_COST: usize = 192;
/// What each byte of an input pays for, and the bytes that it has beside its unlocking script.
const COST_PER_BYTE: usize = 800;
const BYTES_PER_BLOCK: usize = 2;
const BYTES_PER_SIGNATURE: usize = 43;
const INPUT_FRAME: usize = 41;
/// A signature's preimage, without the redeem script.
const PREIMAGE_FRAME: usize = 400;
/// The most bytes that a step of a routine pushes, on average, and the most generations.
const ROUTINE_ITEM: usize = 48;
const GENERATIONS: usize = 8;

/// The most that a run of a script takes.
#[derive(Default)]
pub(super) struct Need {
    cost: usize,
    blocks: usize,
    /// Checks of the transaction's signatures, each of which hashes the script.
    preimages: usize,
    /// Signature checks that bring no signature of their own.
    unpaid_checks: usize,
}

fn blocks(length: usize) -> usize {
    (length + 9).div_ceil(64) + 1
}

impl Need {
    /// For a script that has no functions yet, and each routine as one opcode.
    pub(super) fn of(script: &Script) -> Need {
        let (lir, mut need) = (&script.lowered.lir, Need::default());
        let live = lir.live(&[script.lowered.root]);
        let (mut longest, mut signatures) = (0, FxHashSet::<Id>::default());
        for id in live {
            let lengths = Vec::from_iter(lir[id].operands.iter().map(|it| lir[*it].len.max));
            longest = longest.max(lir[id].len.max);
            let Kind::Op(opcode) = lir[id].kind else { continue };
            match opcode {
                op::MUL | op::DIV | op::MOD => need.cost += lengths[0] * lengths[1],
                op::RIPEMD160..=op::HASH256 => need.blocks += blocks(lengths[0]),
                op::CHECKSIG => need.preimages += 1,
                cash::CHECKDATASIG => need.blocks += blocks(lengths[1]),
                _ => {}
            }
            if let op::CHECKSIG | cash::CHECKDATASIG = opcode {
                let typed = lir[id].operands[0];
                let bare = lir.operands(typed, op::CAT).map_or(typed, |[bare, _]| bare);
                let is_own = matches!(lir[bare].kind, Kind::Item { .. }) && signatures.insert(bare);
                need.unpaid_checks += usize::from(!is_own);
            }
        }
        for instruction in &script.schedule.instructions {
            need.add(instruction, longest, lir.cash_rules);
        }
        need
    }

    /// Counts one instruction of a script whose items have at most `longest` bytes.
    fn add(&mut self, instruction: &Instruction, longest: usize, rules: CashRules) {
        if let Some(routine) = routines::routine_of(instruction) {
            let turns = match routine {
                _ if !rules.has_functions() => 1,
                Routine::Descend => GENERATIONS,
                _ => MAX_LOOPED,
            };
            self.cost +=
                turns * routines::codes(routine, rules).len() * (OPCODE_COST + ROUTINE_ITEM);
            self.blocks += if routine == Routine::Descend { GENERATIONS * blocks(64) } else { 0 };
            return;
        }
        let pushed = match &instruction.code {
            Code::Push(bytes) => bytes.len(),
            Code::Op(op::IF..=op::VERIFY | op::DROP | op::DROP2 | op::NIP | op::SWAP) => 0,
            Code::Op(
                op::EQUAL | op::EQUALVERIFY | op::NOT | op::BOOLAND..=op::GREATERTHANOREQUAL,
            ) => 1,
            Code::Op(op::DUP3) => 3 * longest,
            // Moving an item also costs its depth, which its count's push has room for.
            Code::Op(op::ROLL) => longest + OPCODE_COST,
            Code::Op(op::DUP2..=op::ROT2 | op::ADD1..=op::MAX) => 2 * longest,
            Code::Op(_) | Code::Hole(_) => longest,
        };
        self.cost += OPCODE_COST + pushed;
    }

    /// For the script in its final form.
    pub(super) fn may_exceed(&self, script: &Script) -> bool {
        let codes = Vec::from_iter(script.schedule.instructions.iter().map(|it| it.code.clone()));
        let (lir, holes) = (&script.lowered.lir, &script.schedule.holes);
        let [shortest, longest] = [true, false].map(|is_least| {
            let lens = holes.iter().map(|hole| lir[*hole].len);
            script_length(&codes)
                + lens.map(|it| if is_least { it.min } else { it.max }).sum::<usize>()
        });
        let hashed =
            self.blocks + self.preimages * blocks(longest + PREIMAGE_FRAME) + blocks(longest);
        // Each call takes two opcodes more, and stands for at least three.
        let calls = if codes.contains(&Code::Op(cash::DEFINE)) { self.cost * 2 / 3 } else { 0 };
        let cost = self.cost + calls + hashed * BLOCK_COST + self.unpaid_checks * SIGNATURE_COST;
        let paid = shortest + INPUT_FRAME;
        cost + 2 * longest + 10 * OPCODE_COST > paid * COST_PER_BYTE
            || hashed * BYTES_PER_BLOCK > paid
            || self.unpaid_checks * BYTES_PER_SIGNATURE > paid
    }
}
