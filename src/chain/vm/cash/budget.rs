//! An input's three budgets, which grow with its unlocking script: cost, hashing and signatures.

use crate::chain::ScriptError;
use crate::chain::vm::machine::Outcome;

/// Of every opcode, executed or not.
pub(super) const OPCODE_COST: usize = 100;
const SIGNATURE_COST: usize = 26_000;
const COST_PER_BYTE: usize = 800;
/// The bytes of an input beside its unlocking script, which earn budget too.
const INPUT_OVERHEAD: usize = 41;
const HASH_BLOCK: usize = 64;
/// Relay policy allows `(length + SIGNATURE_CREDIT) / BYTES_PER_SIGNATURE` checks.
const BYTES_PER_SIGNATURE: usize = 43;
const SIGNATURE_CREDIT: usize = 60;

pub(super) struct Budget {
    cost: usize,
    hash_blocks: usize,
    pub(super) signature_checks: usize,
    block_cost: usize,
    max_cost: usize,
    max_hash_blocks: usize,
    max_signature_checks: usize,
}

impl Budget {
    /// For an unlocking script of `length` bytes.
    pub(super) fn new(length: usize, is_standard: bool) -> Budget {
        let earning = length + INPUT_OVERHEAD;
        let (block_cost, max_hash_blocks, max_signature_checks) = if is_standard {
            (3 * HASH_BLOCK, earning / 2, (length + SIGNATURE_CREDIT) / BYTES_PER_SIGNATURE)
        } else {
            (HASH_BLOCK, 7 * earning / 2, usize::MAX)
        };
        Budget {
            cost: 0,
            hash_blocks: 0,
            signature_checks: 0,
            block_cost,
            max_cost: earning * COST_PER_BYTE,
            max_hash_blocks,
            max_signature_checks,
        }
    }

    pub(super) fn spend(&mut self, cost: usize) {
        self.cost += cost;
    }

    /// Counts a hash of `length` bytes, and perhaps a second hash of the first.
    pub(super) fn hash(&mut self, length: usize, is_double: bool) {
        // Padding adds a byte, and eight for the length.
        let blocks = (length + 9).div_ceil(HASH_BLOCK) + usize::from(is_double);
        self.hash_blocks += blocks;
        self.cost += blocks * self.block_cost;
    }

    pub(super) fn check_signatures(&mut self, count: usize) {
        self.signature_checks += count;
        self.cost += count * SIGNATURE_COST;
    }

    pub(super) fn check(&self) -> Outcome {
        if self.cost > self.max_cost {
            Err(ScriptError::CostBudget)
        } else if self.hash_blocks > self.max_hash_blocks {
            Err(ScriptError::HashBudget)
        } else if self.signature_checks > self.max_signature_checks {
            Err(ScriptError::SignatureDensity)
        } else {
            Ok(())
        }
    }

    /// The shortest unlocking script whose standard budgets cover what has been spent.
    pub(super) fn least_length(&self) -> usize {
        let earning = self.cost.div_ceil(COST_PER_BYTE).max(2 * self.hash_blocks);
        let for_signatures = self.signature_checks * BYTES_PER_SIGNATURE;
        earning.saturating_sub(INPUT_OVERHEAD).max(for_signatures.saturating_sub(SIGNATURE_CREDIT))
    }
}
