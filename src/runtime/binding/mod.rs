//! The runtime's side of each target's covenant.
//!
//! A script binds itself to its transaction by rebuilding the message that a signature signs, or by
//! reading the transaction with opcodes. The compiler writes that script. This side builds
//! transactions that it accepts, and reads them back.

mod cash;
mod layer;
pub(crate) mod tapscript;

use std::sync::LazyLock;

use secp256k1::SecretKey;

use super::data::{Badge, CoinData, Shape};
use super::ending::{Ending, Marks};
use super::instance::Held;
use super::unlock::{Spend, View};
use crate::artifact::Locking;
use crate::artifact::program::Unlock;
use crate::artifact::recipe::Source;
use crate::chain::sighash::Sighashes;
use crate::chain::{Transaction, TxIn, TxOut};
use crate::ir::{Contract, Sighash};
use crate::target::{BINDING_SECRET, CashRules};
use crate::wallet::Constraints;
use crate::{Key, Target};

pub(crate) fn of(target: Target) -> &'static dyn Binding {
    match target {
        Target::BitcoinCash => &cash::Cash,
        Target::OpCatLayer => &layer::Layer,
        Target::Tapscript => &tapscript::Tapscript,
    }
}

/// The stack that an input hands to its covenant, and the script that it reveals, if it does.
pub(crate) struct Unlocking<'a> {
    pub(crate) items: Vec<Vec<u8>>,
    pub(crate) leaf: Option<&'a [u8]>,
}

/// A covenant's input while it is being signed.
pub(crate) struct Signing<'a> {
    pub(crate) spend: &'a Spend,
    pub(crate) real: View<'a>,
    /// Of the real transaction.
    pub(crate) hashes: &'a Sighashes,
    /// The transaction that a test shows to the script instead.
    pub(crate) shown: Option<View<'a>>,
    pub(crate) sighash_type: u8,
}

/// What a transaction does that limits how it may be funded.
#[derive(Clone, Copy)]
pub(crate) struct Contents {
    pub(crate) has_state_output: bool,
    pub(crate) has_identity: bool,
}

/// All that the runtime does differently for each target. No method has a default, so a new target
/// must answer each.
pub(crate) trait Binding {
    // Outputs and state.

    /// A covenant's coin, and the transaction's last output if the state goes there.
    fn coin_outputs(
        &self,
        value: u64,
        script: &[u8],
        data: &CoinData,
        rules: CashRules,
    ) -> (TxOut, Option<TxOut>);

    /// Whether `coin` is what [`coin_outputs`](Self::coin_outputs) makes of `data`, but for any
    /// fungible tokens.
    fn carries(&self, coin: &TxOut, data: &CoinData, rules: CashRules) -> bool;

    fn data_output(&self, value: u64, data: &[u8]) -> TxOut;

    /// A data output for bytes that are already written as pushes.
    fn pushes_output(&self, value: u64, pushes: &[u8]) -> TxOut;

    /// The script of the contract with this id. It may have to be one of `known`.
    fn contract_script(&self, id: &[u8], known: &[&[u8]]) -> Option<Vec<u8>>;

    /// The id of the contract that has this script.
    fn contract_id(&self, script: &[u8]) -> Option<[u8; 32]>;

    /// The stored state of `coin`, an output of `parent`, unless the chain has only its hash.
    fn stored_state(&self, shape: Shape, parent: &Transaction, coin: &TxOut) -> Option<Vec<u8>>;

    /// The bytes of `output` that would be a state of `held`'s contract, if it could hold one.
    fn state_in(&self, held: &Held, output: &TxOut) -> Option<Vec<u8>>;

    // Identities.

    /// The badge of `coin`, unless it lacks one that it should have. A tail that is hashed with the
    /// state is left empty.
    fn badge(&self, shape: Shape, coin: &TxOut) -> Option<Badge>;

    fn identity(&self, badge: &Badge) -> Option<[u8; 32]>;

    /// The badge of the coins that `minter` mints.
    fn minted_badge(&self, minter: &Held) -> Badge;

    /// What the sequence of a call must say, if it takes `ending`, whose number is `taken`.
    fn marks(&self, held: &Held, method: usize, ending: &Ending, taken: usize) -> Option<Marks>;

    /// Whether this is the sequence of a floating coin that defers.
    fn is_deferring(&self, sequence: u32) -> bool;

    /// Whether an input with an identity and this sequence may have an heir at output `position`.
    fn may_vouch_for(&self, sequence: u32, position: usize) -> bool;

    /// Whether `signature, message, key` pass in a scheme that the chain has beside ECDSA.
    fn other_data_signatures(&self) -> fn([&[u8]; 3]) -> bool;

    // Parents.

    /// The bytes that a transaction's id covers, and how many of them are its outputs.
    fn id_preimage(&self, transaction: &Transaction) -> (Vec<u8>, usize);

    /// Whether a script at output `vout` can read its state output from `parent`; if not, why.
    fn check_parent(&self, parent: &Transaction, vout: u32) -> Result<(), String>;

    /// Whether a coin with an identity can show `transaction` to its script, as a part of its proof.
    fn can_show_ancestor(&self, transaction: &Transaction) -> bool;

    // The signed message.

    /// Appends an output as the message's list of outputs has it.
    fn write_output(&self, bytes: &mut Vec<u8>, output: &TxOut);

    /// Appends a spent coin's script as the message's list of scripts has it.
    fn write_script(&self, bytes: &mut Vec<u8>, script: &[u8]);

    /// The item of a source that is made from the message, if `source` is one.
    fn message_item(&self, source: Source, signing: &Signing<'_>) -> Option<Vec<u8>>;

    /// An item as long as signing will make `source`.
    fn stand_in(&self, source: Source, spend: &Spend, view: View<'_>) -> Vec<u8>;

    /// The type to sign an argument with, and whether its item must carry that byte. `forced` is a
    /// test's choice.
    fn sighash_type(&self, declared: Sighash, forced: Option<Sighash>) -> (u8, bool);

    /// Whether the script can bind this very transaction. If not, it must be [varied](Self::vary).
    fn can_bind(&self, spend: &Spend, view: View<'_>) -> bool;

    /// Turns variant `attempt - 1` of a transaction into variant `attempt`, which means the same.
    fn vary(&self, transaction: &mut Transaction, attempt: u32);

    // Unlocking items.

    /// Lengthens the last of `items`, which is [`Source::Padding`], by just enough.
    fn pad(&self, spend: &Spend, view: View<'_>, items: &mut [Vec<u8>]);

    /// Makes `items` the input's unlocking stack.
    fn install(&self, spend: &Spend, input: &mut TxIn, items: Vec<Vec<u8>>);

    /// Reads back what [`install`](Self::install) wrote, or what a test has made of it.
    fn installed<'a>(&self, input: &'a TxIn) -> Unlocking<'a>;

    /// Reads an input that the chain has accepted, however its spender wrote it.
    fn accepted<'a>(&self, input: &'a TxIn) -> Unlocking<'a>;

    /// Whether `unlocking` runs the code that `unlock` is for.
    fn selects(&self, locking: &Locking, unlock: &Unlock, unlocking: &Unlocking<'_>) -> bool;

    /// Whether a block might hold a call in which a wrong signature is merely false.
    fn may_pass_wrong_signatures(&self) -> bool;

    // Sizes.

    /// The weight that installing items of these lengths adds to an input.
    fn unlocking_weight(&self, spend: &Spend, lengths: Vec<usize>) -> usize;

    /// The most virtual bytes that items of at most these lengths take in an input.
    fn largest_unlocking(&self, locking: &Locking, unlock: &Unlock, lengths: Vec<usize>) -> usize;

    /// The most bytes in the message, and in what a call of `contract` shows of its ancestors.
    fn longest(&self, contract: &Contract) -> Longest;

    // The form of a transaction.

    fn deployment_constraints(&self, contents: Contents) -> Constraints;

    fn call_constraints(&self, contents: Contents) -> Constraints;

    /// The rule on a call's version and inputs that `view` breaks, if it breaks one.
    fn broken_rule(&self, spend: &Spend, view: View<'_>, has_state_output: bool) -> Option<String>;

    /// The longest script that the change after `ending` may have, if there is a limit.
    fn longest_change(&self, ending: &Ending) -> Option<usize>;
}

/// The most bytes in the [`Source`]s of these names.
pub(crate) struct Longest {
    pub(crate) preimage: usize,
    pub(crate) parent_head: usize,
    pub(crate) parent_tail: usize,
    pub(crate) grandparent: usize,
}

fn binding_key() -> &'static Key {
    static KEY: LazyLock<Key> =
        LazyLock::new(|| SecretKey::from_slice(&BINDING_SECRET).expect("it is a valid key").into());
    &KEY
}
