//! A target's capabilities and limits, as data. Shared code asks these, and never a target's name.
//!
//! `chain` does not use them: it judges what the rest builds, so it keeps its own figures.

/// What a chain's scripts and transactions can do.
#[derive(Debug)]
pub(crate) struct Spec {
    /// How a sentence names the chain.
    pub(crate) title: &'static str,
    /// Whether each ending has a script of its own, with no branch in it.
    pub(crate) has_script_per_ending: bool,
    /// The most bytes in an operand of arithmetic, if there is a limit.
    pub(crate) operand_bytes: Option<usize>,
    /// `OP_SPLIT`.
    pub(crate) has_split: bool,
    /// `OP_MUL`, `OP_DIV` and `OP_MOD`.
    pub(crate) has_multiplication: bool,
    /// `OP_NUM2BIN` and `OP_BIN2NUM`.
    pub(crate) has_num2bin: bool,
    /// Whether one `OP_SUCCESS` opcode makes a whole script pass.
    pub(crate) has_success_opcodes: bool,
    /// Whether opcodes read the transaction, so that a covenant needs no signed message.
    pub(crate) has_introspection: bool,
    /// Whether a witness program is more than a script that anyone can spend.
    pub(crate) has_segwit: bool,
    /// Whether spending a P2SH script runs its redeem script.
    pub(crate) has_p2sh: bool,
    /// Whether an unsigned transaction travels as a PSBT. If not, it travels as our own JSON.
    pub(crate) has_psbt: bool,
    /// What a covenant's signature checks take.
    pub(crate) signatures: Scheme,
    pub(crate) data_signatures: Result<(), Lack>,
    pub(crate) relative_locks: Result<(), Lack>,
    pub(crate) identities: Result<(), Lack>,
    /// Reading the state or the identity of another input.
    pub(crate) companion_state: Result<(), Lack>,
    /// Several successors, and methods that run at any input.
    pub(crate) splitting: Result<(), Lack>,
    /// Pay-to-anchor outputs.
    pub(crate) anchors: Result<(), Lack>,
    /// Tokens that the chain itself accounts for.
    pub(crate) tokens: Result<(), Lack>,
    /// The least value at which nodes relay any coin of a contract.
    pub(crate) least_coin: u64,
    pub(crate) state_place: StatePlace,
    /// The widest number that state stores in a form that arithmetic takes as it stands. Coins
    /// are deployed in this layout, so it never changes.
    pub(crate) biased_bytes: usize,
    pub(crate) limits: Limits,
}

/// Why a target cannot do something, as a build error says it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lack {
    pub(crate) why: &'static str,
    pub(crate) help: &'static str,
}

/// A kind of signature.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scheme {
    /// In DER, under a compressed key.
    Ecdsa,
    /// BIP-340, under an x-only key.
    Schnorr,
}

/// Where a coin's state is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StatePlace {
    /// In the coin's own data.
    CoinData,
    /// In the last output of the transaction that made the coin.
    LastOutput,
}

/// A limit that is `None` is the language's own.
#[derive(Debug)]
pub(crate) struct Limits {
    /// The bits of any integer, intermediate ones too.
    pub(crate) integer_bits: Option<usize>,
    /// The bytes of any item on the stack.
    pub(crate) item_bytes: Option<usize>,
    /// The bytes of an unlocking script.
    pub(crate) unlocking_bytes: Option<usize>,
    /// The most covenants in one transaction.
    pub(crate) covenants: usize,
    pub(crate) stack_items: usize,
    /// The most data outputs in a transaction that nodes relay.
    pub(crate) data_outputs: Option<usize>,
    /// The most bytes of pushes in a data output that nodes relay.
    pub(crate) pushed_bytes: Option<usize>,
    /// The largest transaction that nodes relay, and that a block holds, in virtual bytes.
    pub(crate) relayed_size: usize,
    pub(crate) block_size: usize,
}

/// A part of the message that a signature signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) offset: usize,
    pub(crate) length: usize,
}

impl Field {
    pub(super) const fn first(length: usize) -> Field {
        Field { offset: 0, length }
    }

    /// The field of `length` bytes that follows this one.
    pub(super) const fn then(self, length: usize) -> Field {
        Field { offset: self.end(), length }
    }

    pub(crate) const fn end(self) -> usize {
        self.offset + self.length
    }
}
