//! OP_CAT Layer's figures: those of the chain, and those that its covenant and runtime agree on.

use super::{Lack, Limits, Scheme, Spec, StatePlace};

pub(super) static SPEC: Spec = Spec {
    title: "OP_CAT Layer",
    has_script_per_ending: false,
    operand_bytes: None,
    has_split: true,
    has_multiplication: true,
    has_num2bin: true,
    has_success_opcodes: false,
    has_introspection: false,
    has_segwit: false,
    has_p2sh: false,
    has_psbt: false,
    signatures: Scheme::Ecdsa,
    data_signatures: Ok(()),
    relative_locks: Err(Lack {
        why: "OP_CAT Layer's reference interpreter cannot satisfy a relative time lock",
        help: "wait for a height or a time instead, or compile for tapscript or Bitcoin Cash",
    }),
    identities: Ok(()),
    companion_state: Ok(()),
    splitting: Ok(()),
    anchors: Err(Lack {
        why: "OP_CAT Layer has no witness programs, and so no pay-to-anchor output",
        help: "let the spender choose the fee with `fee_from_coin`, or compile for tapscript",
    }),
    tokens: Err(Lack {
        why: "OP_CAT Layer has no native tokens",
        help: "write the token as a contract, as the gallery's `token` does, or compile for Bitcoin Cash",
    }),
    least_coin: 1,
    state_place: StatePlace::CoinData,
    biased_bytes: 1,
    limits: Limits {
        integer_bits: None,
        item_bytes: None,
        unlocking_bytes: None,
        covenants: 16,
        stack_items: 1_000,
        data_outputs: None,
        pushed_bytes: None,
        // The node's own limits on size are unknown, so it is given Bitcoin's.
        relayed_size: 100_000,
        block_size: 1_000_000,
    },
};

/// The preimage that a signature signs. Each `ALL_` field is a hash over every input.
pub(crate) mod preimage {
    use crate::target::Field;

    const VERSION: Field = Field::first(4);
    const ALL_OUTPOINTS: Field = VERSION.then(32);
    pub(crate) const INPUT_INDEX: Field = ALL_OUTPOINTS.then(4);
    pub(crate) const OUTPOINT: Field = INPUT_INDEX.then(36);
    /// The end of `OUTPOINT`, after the parent's id.
    pub(crate) const OUTPUT_INDEX: Field = INPUT_INDEX.then(32).then(4);
    pub(crate) const SCRIPT_HASH: Field = OUTPOINT.then(32);
    pub(crate) const DATA_HASH: Field = SCRIPT_HASH.then(32);
    pub(crate) const VALUE: Field = DATA_HASH.then(8);
    pub(crate) const SEQUENCE: Field = VALUE.then(4);
    pub(crate) const ALL_VALUES: Field = SEQUENCE.then(32);
    pub(crate) const ALL_SCRIPTS: Field = ALL_VALUES.then(32);
    pub(crate) const ALL_DATA: Field = ALL_SCRIPTS.then(32);
    pub(crate) const ALL_SEQUENCES: Field = ALL_DATA.then(32);
    pub(crate) const OUTPUTS_HASH: Field = ALL_SEQUENCES.then(32);
    pub(crate) const LOCK_TIME_AND_TYPE: Field = OUTPUTS_HASH.then(8);
    pub(crate) const BYTES: usize = LOCK_TIME_AND_TYPE.end();
}

/// The bytes of an input or an output, in the hashed form that signatures and ids cover.
pub(crate) const ENTRY_BYTES: usize = 72;

/// The most inputs or outputs in a transaction that a coin with an identity looks back on. A
/// greater count takes more than one byte.
pub(crate) const MAX_ANCESTOR_ENTRIES: usize = 252;
/// What the script of a coin with an identity allows, so that its heirs' proofs stay short: inputs
/// in all, and outputs that it leaves to the spender.
pub(crate) const MAX_IDENTIFIED_INPUTS: usize = 31;
pub(crate) const MAX_IDENTIFIED_FREE_OUTPUTS: usize = 32;
