//! Tapscript's figures: those of the chain, and those that its covenant and runtime agree on.

use super::{Lack, Limits, Scheme, Spec, StatePlace};

const ELSEWHERE: &str = "compile for OP_CAT Layer or Bitcoin Cash";

pub(super) static SPEC: Spec = Spec {
    title: "tapscript",
    has_script_per_ending: true,
    operand_bytes: Some(4),
    has_split: false,
    has_multiplication: false,
    has_num2bin: false,
    has_success_opcodes: true,
    has_introspection: false,
    has_segwit: true,
    has_p2sh: true,
    has_psbt: true,
    signatures: Scheme::Schnorr,
    data_signatures: Err(Lack {
        why: "tapscript has no opcode that checks a signature over data",
        help: "compile for OP_CAT Layer or Bitcoin Cash, or have the signer sign the transaction",
    }),
    relative_locks: Ok(()),
    identities: Err(Lack {
        why: "tapscript cannot prove an identity: a transaction there has room for one state, so \
              it cannot mint, and the script cannot find an input or an output in a parent of any \
              shape within 520 bytes",
        help: ELSEWHERE,
    }),
    companion_state: Err(Lack {
        why: "tapscript's sighash covers a companion's script and value, but not its state, which \
              lies in its own parent transaction",
        help: ELSEWHERE,
    }),
    splitting: Err(Lack {
        why: "a tapscript transaction has room for one state, so a coin has only one successor \
              and cannot float",
        help: ELSEWHERE,
    }),
    anchors: Ok(()),
    tokens: Err(Lack {
        why: "Bitcoin has no native tokens",
        help: "write the token as a contract, as the gallery's `token` does, or compile for Bitcoin Cash",
    }),
    least_coin: 330,
    state_place: StatePlace::LastOutput,
    biased_bytes: 4,
    limits: Limits {
        // Room for sums of 64-bit numbers, and for small factors.
        integer_bits: Some(128),
        item_bytes: Some(MAX_ITEM_BYTES),
        unlocking_bytes: None,
        covenants: 4,
        stack_items: 1_000,
        data_outputs: Some(1),
        pushed_bytes: Some(82),
        relayed_size: 100_000,
        block_size: 1_000_000,
    },
};

/// The message that a signature of the default type signs, under the `TapSighash` tag. The fields
/// from `OUTPOINTS` to `OUTPUTS` are each the hash of a list.
pub(crate) mod message {
    use crate::target::Field;

    /// The epoch, the signature's type and the version.
    const HEADER: Field = Field::first(6);
    pub(crate) const LOCK_TIME: Field = HEADER.then(4);
    pub(crate) const OUTPOINTS: Field = LOCK_TIME.then(32);
    pub(crate) const AMOUNTS: Field = OUTPOINTS.then(32);
    pub(crate) const SCRIPTS: Field = AMOUNTS.then(32);
    pub(crate) const SEQUENCES: Field = SCRIPTS.then(32);
    pub(crate) const OUTPUTS: Field = SEQUENCES.then(32);
    pub(crate) const SPEND_TYPE_AND_INDEX: Field = OUTPUTS.then(5);
    /// The leaf's hash, the key's version, and the position of the last code separator.
    const LEAF: Field = SPEND_TYPE_AND_INDEX.then(37);
    pub(crate) const BYTES: usize = LEAF.end();

    /// The spend type of a script path with no annex.
    pub(crate) const SCRIPT_PATH: u8 = 2;
}

/// The longest item on the stack, and the longest witness item that nodes relay.
pub(crate) const MAX_ITEM_BYTES: usize = 520;
pub(crate) const MAX_RELAYED_ITEM_BYTES: usize = 80;
/// A signature without a type byte.
pub(crate) const SIGNATURE_BYTES: usize = 64;
/// BIP-342 lets an input check one signature, and one more for this many bytes of its witness.
pub(crate) const WITNESS_BYTES_PER_CHECK: usize = 50;

/// The longest state that a state output holds itself. A longer one is stored as its SHA-256.
pub(crate) const MAX_PLAIN_STATE: usize = 75;
/// The most bytes that a stateful coin's parent may have before its first output's value (five
/// native segwit inputs), and between that output and the state output.
pub(crate) const MAX_PARENT_HEAD: usize = 240;
pub(crate) const MAX_PARENT_MIDDLE: usize = 160;
/// The most inputs that are not covenants, in a spend that leaves no stateful coin.
pub(crate) const MAX_FEE_COINS: usize = 4;
/// The longest script of the change: beside a stateful coin, and in any other spend.
pub(crate) const MAX_STEP_CHANGE_SCRIPT: usize = 34;
pub(crate) const MAX_CHANGE_SCRIPT: usize = 75;
/// The most bytes of outputs that an ending can leave to the spender.
pub(crate) const MAX_FREE_OUTPUT_BYTES: usize = 400;
