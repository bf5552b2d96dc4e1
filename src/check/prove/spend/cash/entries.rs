//! The inputs and the outputs, each of which is an unknown from when it is first read.

use super::{List, MINTING, MUTABLE, Spend};
use crate::chain::{Capability, Category, Nft, Token};
use crate::check::prove::terms::{self, Model, Span, Term, assume};
use crate::ir::MAX_MONEY;
use crate::script::op::cash::*;

/// What an opcode reads of one input or output.
pub(in crate::check::prove::spend) struct Entry {
    opcode: u8,
    at: Term,
    part: Term,
}

/// The opcodes that read a coin's value, script, category, commitment and fungible tokens.
pub(super) const fn readers(list: List) -> [u8; 5] {
    match list {
        List::Inputs => {
            [UTXOVALUE, UTXOBYTECODE, UTXOTOKENCATEGORY, UTXOTOKENCOMMITMENT, UTXOTOKENAMOUNT]
        }
        List::Outputs => [
            OUTPUTVALUE,
            OUTPUTBYTECODE,
            OUTPUTTOKENCATEGORY,
            OUTPUTTOKENCOMMITMENT,
            OUTPUTTOKENAMOUNT,
        ],
    }
}

impl Spend<'_> {
    /// What `opcode` reads at the position `at`. Past the list's end that means nothing.
    pub(in crate::check::prove) fn read(&self, opcode: u8, at: impl Into<Term>) -> Term {
        let at = at.into();
        let is_known = |entry: &&Entry| (entry.opcode, entry.at) == (opcode, at);
        if let Some(entry) = self.entries.borrow().iter().find(is_known) {
            return entry.part;
        }
        let [value, script, category, commitment, amount] = readers(List::read_by(opcode));
        let up_to = |most: usize| terms::run(terms::number_in(Span::new(0, most)));
        // A thief has the chain's own rules, whichever the artifact says that it was made for.
        let rules = if self.rules.is_honest { self.rules.cash } else { Default::default() };
        let part = match opcode {
            OUTPOINTTXHASH => terms::run(32),
            _ if opcode == value => terms::number_in(Span::new(0, MAX_MONEY)),
            _ if opcode == script => up_to(10_000),
            _ if opcode == category => up_to(33),
            _ if opcode == commitment => up_to(rules.commitment_bytes()),
            _ if opcode == amount => terms::number_in(Span::unsigned(63)),
            _ => terms::number_in(Span::unsigned(32)),
        };
        self.note(opcode, at, part);
        if opcode == category {
            let has_capability =
                part.len().is(33) & part.skip(32).unsigned().within(MUTABLE, MINTING);
            assume(part.len().is(0) | part.len().is(32) | has_capability);
        } else if opcode == commitment || opcode == amount {
            let size = if part.is_string() { part.len() } else { part };
            assume(self.read(category, at).len().is(0).implies(size.is(0)));
        }
        part
    }

    pub(super) fn note(&self, opcode: u8, at: Term, part: Term) {
        for entry in self.entries.borrow().iter().filter(|entry| entry.opcode == opcode) {
            assume(entry.at.is(at).implies(entry.part.is(part)));
        }
        self.entries.borrow_mut().push(Entry { opcode, at, part });
    }

    /// The token of an input or an output in a model.
    pub(in crate::check::prove) fn token_in(
        &self,
        model: &mut Model,
        list: List,
        at: usize,
    ) -> Option<Token> {
        let [_, _, category, commitment, amount] = readers(list).map(|it| self.seen(model, it, at));
        let (category, capability) =
            model.bytes(category?).split_first_chunk().map(|(a, b)| (*a, b.to_vec()))?;
        let commitment = commitment.map(|it| model.bytes(it)).unwrap_or_default();
        let amount = amount.and_then(|it| model.int(it).try_into().ok()).unwrap_or(0);
        let capability = match capability[..] {
            [MUTABLE] => Some(Capability::Mutable),
            [MINTING] => Some(Capability::Minting),
            _ => (!commitment.is_empty() || amount == 0).then_some(Capability::Immutable),
        };
        let nft = capability.map(|capability| Nft { capability, commitment });
        Some(Token { category: Category::from_bytes(category), amount, nft })
    }

    pub(super) fn seen(&self, model: &mut Model, opcode: u8, at: usize) -> Option<Term> {
        let entries = self.entries.borrow();
        let mut own = entries.iter().filter(|entry| entry.opcode == opcode);
        own.find(|entry| model.int(entry.at) == at.into()).map(|entry| entry.part)
    }
}
