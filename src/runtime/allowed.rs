//! What it means that the source allows a transaction.
//!
//! [`Rule`] lists all that it takes. Observers, the adversary and the prover's replays judge real
//! transactions by the functions here, and the prover states each of the same rules over terms.

use std::fmt;

use super::ending::{Ending, Mismatch};
use super::instance::Held;
use super::signed::Sent;
use super::tokens::is_visible;
use super::unlock::{Spend, View};
use crate::chain::{Capability, Transaction, TxOut};
use crate::ir::eval::{Run, Timing};
use crate::ir::{Aspect, Holder, Input, Value};
use crate::text::escaped;

macro_rules! rules {
    ($($name:ident $words:literal,)*) => {
        /// One thing that the source asks of a transaction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Rule {
            $($name,)*
        }

        impl Rule {
            #[cfg(all(test, feature = "prove"))]
            pub(crate) const ALL: &[Rule] = &[$(Rule::$name,)*];

            /// As a clause, which is true if the rule is kept.
            pub(crate) const fn words(self) -> &'static str {
                match self {
                    $(Rule::$name => $words,)*
                }
            }
        }
    };
}

rules! {
    Seat "the coin runs at its own input",
    Facts "the lock time and the digest that the call shows are the transaction's",
    Method "the method allows the call",
    Output "the output is the one that the source prescribes",
    Rest "no more outputs follow than the ending allows",
    Alone "a coin that pays its own fee is the only input",
    Sequence "the sequence states what the call prescribes and counts",
    Heirs "the next call can read this transaction",
    Genuine "the coin is a genesis, or was marked by its own script or by its minter",
    Companion "the companion is what the spend shows",
    FirstFloats "input 0 floats",
    FewEarlier "few enough outputs come before the coin's own",
    Kin "the inputs that the coin counts are what the spend shows",
    Keeper "a later input counts the coin",
    OwnNft "the coin has its NFT",
    Purse "the coin's own purse is spent",
    PlainTokens "the tokens are no NFT",
    NoEscape "no NFT of the coin's category escapes",
}

/// A rule that a transaction breaks.
#[derive(Clone, Debug)]
pub(crate) struct Breach {
    pub(crate) rule: Rule,
    /// What is wrong, if there is more to say than the rule.
    detail: Option<String>,
}

impl Rule {
    pub(crate) fn broken(self, detail: impl Into<String>) -> Breach {
        Breach { rule: self, detail: Some(detail.into()) }
    }

    fn require(self, is_kept: bool) -> Result<(), Breach> {
        if is_kept { Ok(()) } else { Err(Breach { rule: self, detail: None }) }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.detail {
            Some(detail) => out.write_str(detail),
            None => write!(out, "it breaks the rule that {}", self.rule.words()),
        }
    }
}

/// A call of `method` at `input`, by the rules that the transaction alone decides. What `held`
/// says of the other coins is taken to be true, as it is if the chain has accepted the transaction.
pub(crate) fn by_transaction<'a>(
    held: &'a Held,
    (method, args): (usize, &Value),
    transaction: &Transaction,
    input: usize,
) -> Result<(Run<'a>, Ending), Breach> {
    let definition = &held.contract().methods[method];
    Rule::Seat.require(input == held.position(method).input)?;
    let (lock_time, sequence) = (transaction.lock_time, transaction.inputs[input].sequence);
    let shown = definition.lock_read().and_then(|lock| held.around(Input::LockTime(lock)));
    Rule::Facts.require(shown.is_none_or(|shown| shown == Value::Int(lock_time.into())))?;
    let run = held.evaluate(method, args, Some(Timing { lock_time, sequence }), None);
    if let Some(fault) = run.fault {
        return Err(Rule::Method.broken(format!("the source refuses at {}", escaped(fault.place))));
    }
    let ending = Ending::of(held, method, &run, &transaction.outputs)
        .map_err(|_| Rule::Output.broken("a payee is wrong"))?;
    let mismatch = ending.mismatch(&transaction.outputs);
    Rule::Output.require(!matches!(mismatch, Some(Mismatch::Output(_) | Mismatch::StateOutput)))?;
    Rule::Rest.require(mismatch.is_none())?;
    Rule::Alone.require(!ending.has_stray_input(transaction.inputs.len()))?;
    Rule::Sequence.require(ending.marks.is_none_or(|marks| marks.are_in(sequence)))?;
    if ending.state_output.is_some() {
        let stranded = |why| Rule::Heirs.broken(format!("the successor is stranded: {why}"));
        held.binding().check_parent(transaction, 0).map_err(stranded)?;
    }
    let has_heirs = ending.successor.is_some() || !ending.minted.is_empty();
    let needs_proof = has_heirs && held.identity().is_some();
    Rule::Heirs.require(!needs_proof || held.binding().can_show_ancestor(transaction))?;
    Ok((run, ending))
}

/// A transaction with all that is true of its calls, whatever their scripts are told.
pub(crate) struct Truth<'a> {
    pub(crate) sent: &'a Sent,
    /// For each of its calls: the input, and the coin as it really is.
    pub(crate) coins: Vec<(usize, &'a Held)>,
}

impl Truth<'_> {
    /// The call at `position` among them, with these arguments, by every rule.
    pub(crate) fn allows(&self, position: usize, args: &Value) -> Result<(), Breach> {
        let (Sent { transaction, prevouts, spends, .. }, (input, coin)) =
            (self.sent, self.coins[position]);
        let (spend, view) = (&spends[position], View { transaction, prevouts, input });
        let mut held = match spend.definition().seat.floating {
            Some(_) => floating(coin, spend, view)?,
            None => self.seated(coin, spend, input)?,
        };
        held.facts = spend.true_facts(view);
        Rule::Genuine.require(!held.is_forged())?;
        by_transaction(&held, (spend.method, args), transaction, input)?;
        keeps_tokens(&held, spend)?;
        Rule::Purse.require(!spend.lacks_purse(view))?;
        Rule::NoEscape.require(!self.leaks(&held))
    }

    /// A coin with a fixed seat, and what it would truly read of its companions.
    fn seated(&self, coin: &Held, spend: &Spend, input: usize) -> Result<Held, Breach> {
        let (method, mut held) = (spend.definition(), coin.clone());
        Rule::Seat.require(input == method.seat.input)?;
        held.companions.clear();
        for (shown, ty) in method.surroundings() {
            let Input::Companion(at, aspect) = shown else { continue };
            let other = self.coins.iter().find(|(input, _)| *input == at);
            let value = other.and_then(|(_, other)| other.aspect(aspect, &ty));
            // Of a coin that is not called here, its script is all that is known.
            let script = self.sent.prevouts.get(at).filter(|_| aspect == Aspect::Contract);
            let id = script.and_then(|it| held.binding().contract_id(&it.script));
            let value = value.or(id.map(|id| Value::Bytes(id.into())));
            Rule::Companion.require(value.is_some())?;
            held.companions.extend(value.map(|value| (shown, value)));
        }
        Ok(held)
    }

    /// Whether an output that no call prescribes has an NFT of `held`'s category, which only these
    /// calls could have given it.
    fn leaks(&self, held: &Held) -> bool {
        let (Sent { transaction, prevouts, spends, .. }, Some((category, _))) =
            (self.sent, held.badge.nft)
        else {
            return false;
        };
        let has_nft = |output: &TxOut| {
            let own = output.token().filter(|token| token.category == category);
            own.and_then(|token| token.nft).is_some_and(|nft| is_visible(&nft))
        };
        let is_prescribed = |at: usize| {
            let first = |spend: &Spend| spend.position().first_output;
            spends.iter().any(|it| (first(it)..first(it) + it.own_outputs).contains(&at))
        };
        let is_called = |at: usize| self.coins.iter().any(|(input, _)| *input == at);
        let mut outputs = transaction.outputs.iter().enumerate();
        prevouts.iter().enumerate().all(|(at, coin)| is_called(at) || !has_nft(coin))
            && outputs.any(|(at, output)| !is_prescribed(at) && has_nft(output))
    }
}

/// A floating coin with what it would truly read, if it may run there at all.
fn floating(coin: &Held, spend: &Spend, view: View<'_>) -> Result<Held, Breach> {
    view.broken_rule(coin, spend.method).map_or(Ok(()), Err)?;
    let mut held = view.surround(coin, spend.method);
    // Which keeper to show, if any, is the spender's choice.
    let told = spend.held.companions.iter().find(|(input, _)| *input == Input::Keeper);
    held.companions.splice(0..0, told.filter(|(_, name)| view.is_keeper(coin, name)).cloned());
    Ok(held)
}

/// That the coin has the NFT that its contract needs, and none where the method reads a category.
fn keeps_tokens(held: &Held, spend: &Spend) -> Result<(), Breach> {
    let cargo = held.locking.0.cargo;
    let capability = |coin: &TxOut| Some(coin.token()?.nft?.capability);
    let wanted = if cargo.is_minting { Capability::Minting } else { Capability::Mutable };
    Rule::OwnNft.require(!cargo.has_nft || capability(&held.coin.output) == Some(wanted))?;
    let mut read = spend.definition().graph.reads().iter().filter_map(|input| match input {
        Input::Category(Holder::Coin) if !cargo.has_nft => capability(&held.coin.output),
        Input::Category(Holder::Purse) => capability(&held.purse.as_ref()?.output),
        _ => None,
    });
    Rule::PlainTokens.require(read.all(|capability| capability == Capability::Immutable))
}
