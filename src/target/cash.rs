//! Bitcoin Cash's figures, under the rules of May 2026.

use super::{Lack, Limits, Scheme, Spec, StatePlace};

pub(super) static SPEC: Spec = Spec {
    title: "Bitcoin Cash",
    has_script_per_ending: false,
    operand_bytes: None,
    has_split: true,
    has_multiplication: true,
    has_num2bin: true,
    has_success_opcodes: false,
    has_introspection: true,
    has_segwit: false,
    has_p2sh: true,
    has_psbt: false,
    signatures: Scheme::Ecdsa,
    data_signatures: Ok(()),
    relative_locks: Ok(()),
    identities: Ok(()),
    companion_state: Ok(()),
    splitting: Ok(()),
    anchors: Err(Lack {
        why: "Bitcoin Cash has no witness programs, and so no pay-to-anchor output",
        help: "let the spender choose the fee with `fee_from_coin`, or compile for tapscript",
    }),
    tokens: Ok(()),
    state_place: StatePlace::CoinData,
    biased_bytes: 1,
    limits: Limits {
        integer_bits: None,
        item_bytes: Some(10_000),
        covenants: 16,
        stack_items: 1_000,
        data_outputs: None,
        pushed_bytes: Some(222),
        relayed_size: 100_000,
        block_size: 1_000_000,
    },
};
