//! Bitcoin Cash's figures, under the rules of May 2026.

use serde::{Deserialize, Serialize};

use super::{Lack, Limits, Scheme, Spec, StatePlace};

/// The upgrade of Bitcoin Cash whose rules apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CashRules {
    /// No loops, functions, shifts or `OP_INVERT`, and commitments of up to 40 bytes. Nodes relay
    /// unlocking scripts of up to 1,650 bytes, and only the usual kinds of locking script.
    #[serde(rename = "2025")]
    May2025,
    /// The rules of the main network.
    #[default]
    #[serde(rename = "2026")]
    May2026,
}

impl CashRules {
    /// Whether a script may have loops, functions, shifts and `OP_INVERT`.
    pub(crate) fn has_functions(self) -> bool {
        self != CashRules::May2025
    }

    pub(crate) fn commitment_bytes(self) -> usize {
        match self {
            CashRules::May2025 => 40,
            CashRules::May2026 => 128,
        }
    }
}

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
    least_coin: 1_092,
    state_place: StatePlace::CoinData,
    biased_bytes: 1,
    limits: Limits {
        integer_bits: None,
        item_bytes: Some(10_000),
        unlocking_bytes: Some(MAX_UNLOCKING_BYTES),
        covenants: 16,
        stack_items: 1_000 - MAX_FUNCTIONS - ROUTINE_ITEMS,
        data_outputs: None,
        // Nodes relay one more, which libauth, and so most wallets, would refuse.
        pushed_bytes: Some(221),
        relayed_size: 100_000,
        block_size: 1_000_000,
    },
};

/// The most bytes in an unlocking script, which holds the redeem script.
pub(crate) const MAX_UNLOCKING_BYTES: usize = 10_000;
/// The most conditionals, loops and calls that can be open at once.
pub(crate) const MAX_NESTING: usize = 100;
/// The most functions that the compiler defines, and the items that its loops work on. Both take
/// room on the stack.
pub(crate) const MAX_FUNCTIONS: usize = 48;
const ROUTINE_ITEMS: usize = 8;
/// The most inputs, and outputs, for which a script that loops over them is sure of its budget.
pub(crate) const MAX_LOOPED: usize = 32;
/// Every signature's type has this bit.
pub(crate) const FORK_BIT: u8 = 0x40;

/// What a covenant's sequence tells the other inputs, in bits that no relative lock reads.
pub(crate) mod sequence {
    /// Some neighbouring bits.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Bits {
        pub(crate) lowest: u32,
        pub(crate) count: u32,
    }

    impl Bits {
        pub(crate) const fn most(self) -> u32 {
            (1 << self.count) - 1
        }

        pub(crate) const fn mask(self) -> u32 {
            self.most() << self.lowest
        }

        pub(crate) const fn read(self, sequence: u32) -> u32 {
            (sequence & self.mask()) >> self.lowest
        }
    }

    /// For a coin with a minting NFT: how many NFTs of its category it prescribes.
    pub(crate) const HEIRS: Bits = Bits { lowest: 16, count: 6 };
    /// For a floating coin: zero if it defers. Otherwise a one, and then the next two.
    pub(crate) const CLAIM: Bits = Bits { lowest: 23, count: 8 };
    pub(crate) const OUTPUTS: Bits = Bits { lowest: 24, count: 3 };
    pub(crate) const COUNTED: Bits = Bits { lowest: 27, count: 4 };
}
