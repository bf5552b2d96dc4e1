//! Bitcoin Cash: opcodes read the transaction, and a coin's state is in its NFT.

mod company;
mod entries;
mod minting;

pub(super) use entries::Entry;
use entries::readers;
pub(super) use minting::check_trust;

use super::{Call, Chain, List, Rule, Spend};
use crate::artifact::nft::{self, Cargo};
use crate::artifact::recipe::Source;
use crate::artifact::{Locking, storage};
use crate::chain::TxOut;
use crate::check::prove::machine::Path;
use crate::check::prove::meaning::{Paid, Recipient};
use crate::check::prove::terms::{self, Hash, Model, Span, Term, all, assume, bytes, cat, int};
use crate::check::prove::{Condition, Lemma, Unproved};
use crate::ir::{Holder, Input, Method, Op, Origin, Rest};
use crate::runtime::hashed::MAX_GENERATIONS;
use crate::script::op::{self, cash::*};
use crate::target::cash::sequence::{Bits, HEIRS};

const MUTABLE: u8 = 1;
const MINTING: u8 = 2;
/// The purse's input, and its output in the coin's parent.
const PURSE: usize = 1;

pub(super) struct Cash;

fn p2sh32(id: Term) -> Term {
    cat([bytes([op::HASH256, 32]), id, bytes([op::EQUAL])])
}

impl Spend<'_> {
    fn cargo(&self) -> Cargo {
        Cargo::of(self.rules.target, self.contract)
    }

    /// Its category, with its capability.
    fn nft(&self) -> Term {
        self.read(UTXOTOKENCATEGORY, self.index)
    }

    fn commitment(&self, stored: Term, width: usize, lineage: Option<Term>) -> Term {
        let data = cat([stored].into_iter().chain(lineage));
        if nft::is_hashed(self.rules.cash, width, lineage.is_some()) { data.sha256() } else { data }
    }

    fn own_commitment(&self, stored: Term) -> Term {
        self.commitment(stored, storage::width(self.rules.target, self.contract), self.lineage())
    }

    /// The id of each contract from the genesis down to its minter, if the coin is minted.
    fn lineage(&self) -> Option<Term> {
        self.sources.get(&Source::Identity).copied()
    }

    /// One id or more. A thief's fills an item at most, and an honest one is as long as is followed.
    fn any_lineage(&self) -> Term {
        let most = if self.rules.is_honest { MAX_GENERATIONS } else { 10_000 / 32 };
        terms::run(terms::number_in(Span::new(1, most)) * 32)
    }

    pub(in crate::check::prove) fn token_input(&self, input: Input) -> Option<Term> {
        let has_tokens = self.rules.target.spec().tokens.is_ok();
        Some(match input {
            _ if !has_tokens => return None,
            Input::Identity => identity(self.nft(), self.lineage()),
            Input::Tokens(Holder::Coin) => self.read(UTXOTOKENAMOUNT, self.index),
            Input::Tokens(Holder::Purse) => self.read(UTXOTOKENAMOUNT, PURSE),
            Input::Category(Holder::Coin) if self.cargo().has_nft => self.nft().take(32),
            Input::Category(Holder::Coin) => self.nft(),
            Input::Category(Holder::Purse) => self.read(UTXOTOKENCATEGORY, PURSE),
            _ => return None,
        })
    }

    fn minted_lineage(&self) -> Term {
        cat(self.lineage().into_iter().chain([self.id]))
    }

    fn has_own_purse(&self) -> Term {
        let is_sibling = self.read(OUTPOINTTXHASH, PURSE).is(self.read(OUTPOINTTXHASH, self.index));
        self.count(List::Inputs).ge(PURSE + 1)
            & is_sibling
            & self.read(OUTPOINTINDEX, PURSE).is(PURSE)
    }

    /// What any one entry of a list adds to the source's sum over it. An output counts if it has an
    /// NFT of the coin's category that a script can see. An input counts what it may pass on.
    fn share(&self, list: List) -> Term {
        let [_, _, category, commitment, _] = readers(list);
        let (at, category) = (self.any(list), self.read(category, self.any(list)));
        match list {
            List::Outputs => {
                let is_nft = category.len().is(33) | self.read(commitment, at).len().truth();
                category.take(32).is(self.nft().take(32)) & is_nft
            }
            List::Inputs if self.cargo().is_minting => {
                category.is(self.nft()) * field(self.read(INPUTSEQUENCENUMBER, at), HEIRS)
            }
            List::Inputs => category.is(self.nft()),
        }
    }

    /// That the outputs have no more NFTs of the coin's category than its family prescribes.
    fn is_counted(&self, heirs: Term) -> Term {
        let [held, made] = self.lists.map(|[_, _, sum]| sum);
        made.le(match self.contract.origin {
            _ if self.cargo().is_minting => held,
            Some(_) => heirs,
            None => held + heirs - 1,
        })
    }

    fn is_output(&self, paid: &Paid<'_>, at: Term) -> Term {
        let [value, script, category, commitment, amount] = readers(List::Outputs);
        let (category, nothing) = (self.read(category, at), bytes([]));
        let own_script = match paid.to {
            Recipient::Successor(_) => p2sh32(self.id),
            Recipient::Contract { id, .. } => p2sh32(id),
            Recipient::Script(script) => script,
            Recipient::Data(data) => cat([bytes([op::RETURN]), data.len().little(1), data]),
            Recipient::Pushes(pushes) => cat([bytes([op::RETURN]), pushes]),
            Recipient::Purse => bytes(nft::purse_script()),
        };
        let (has_category, committed) = match &paid.to {
            Recipient::Successor(state) if self.cargo().has_nft => {
                let stored = state.stored_by(self.rules.target, self.contract);
                (category.is(self.nft()), self.own_commitment(stored))
            }
            Recipient::Contract { stored, width, is_minted: true, .. } => (
                category.is(self.nft()),
                self.commitment(*stored, *width, Some(self.minted_lineage())),
            ),
            Recipient::Contract { stored, width, .. } if is_fresh(paid) => {
                (category.skip(32).is(bytes([MUTABLE])), self.commitment(*stored, *width, None))
            }
            _ => (category.is(paid.category.unwrap_or(nothing)) & category.len().le(32), nothing),
        };
        all([
            at.lt(self.count(List::Outputs)),
            self.read(value, at).is(paid.value),
            self.read(script, at).is(own_script),
            has_category,
            self.read(commitment, at).is(committed),
            self.read(amount, at).is(paid.amount),
        ])
    }
}

fn field(sequence: Term, bits: Bits) -> Term {
    sequence.bits(bits.lowest as usize, bits.count as usize)
}

/// That of a coin with this NFT.
fn identity(nft: Term, lineage: Option<Term>) -> Term {
    lineage.map_or(nft.take(32), |lineage| cat([nft.take(32), lineage]).hashed(Hash::Descent))
}

/// Whether it is a coin of another contract, whose NFT is of a category that the spender chooses.
fn is_fresh(paid: &Paid<'_>) -> bool {
    matches!(paid.to, Recipient::Contract { width: 1.., is_minted: false, .. })
}

impl Chain for Cash {
    fn describe(&self, spend: &mut Spend<'_>, method: &Method) {
        let (own, cargo) = (spend.index, spend.cargo());
        if spend.contract.origin == Some(Origin::Minted) {
            spend.sources.insert(Source::Identity, spend.any_lineage());
        }
        spend.note(UTXOVALUE, own, spend.value);
        spend.note(UTXOBYTECODE, own, p2sh32(spend.id));
        spend.note(INPUTSEQUENCENUMBER, own, spend.sequence);
        if cargo.has_nft {
            assume(spend.read(UTXOTOKENCOMMITMENT, own).is(spend.own_commitment(spend.stored)));
        }
        spend.describe_companions(method);
        if cargo.has_purse {
            let is_purse = spend.read(UTXOBYTECODE, PURSE).is(bytes(nft::purse_script()));
            assume(spend.has_own_purse().implies(is_purse));
        }
    }

    fn conditions(&self, spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
        let (cargo, place) = (spend.cargo(), call.meaning.place);
        let (start, mut conditions) = spend.company(call);
        let mut add = |rule, place, holds| conditions.push(Condition::of(rule, place, holds));
        if cargo.has_nft {
            let capability = bytes([if cargo.is_minting { MINTING } else { MUTABLE }]);
            add(Rule::OwnNft, &call.method.place, spend.nft().skip(32).is(capability));
        }
        if cargo.has_purse {
            add(Rule::Purse, &call.method.place, spend.has_own_purse());
        }
        for (_, node) in call.method.graph.iter() {
            if let Op::Read(input @ Input::Category(_), _) = node.op {
                let is_plain = all(spend.token_input(input).map(|category| category.len().le(32)));
                add(Rule::PlainTokens, &node.place, is_plain);
            }
        }
        let (mut end, count) = (start, spend.count(List::Outputs));
        for paid in &call.meaning.outputs {
            add(Rule::Output, paid.place, paid.exists.implies(spend.is_output(paid, end)));
            end = end + paid.exists;
        }
        let is_last = match call.meaning.rest {
            Rest::Change => {
                count.le(end) | count.is(end + 1) & spend.read(OUTPUTTOKENCATEGORY, end).len().is(0)
            }
            Rest::Nothing => count.le(end),
            Rest::Free => int(1),
        };
        add(Rule::Rest, place, is_last);
        if cargo.is_minting {
            add(Rule::Sequence, place, field(spend.sequence, HEIRS).is(call.heirs()));
        }
        if cargo.has_nft {
            let is_fixed = call.meaning.rest != Rest::Free
                && start.is_false()
                && !call.meaning.outputs.iter().any(is_fresh);
            // The chain lets a mutable NFT become only one other.
            let is_kept = call.heirs().is(1) & !cargo.is_minting | is_fixed;
            if !is_kept.is_true() && !spend.rules.cash.has_functions() {
                return Err(Unproved::unmodelled("a count of NFTs under the rules of 2025"));
            }
            add(Rule::NoEscape, place, is_kept | spend.is_counted(call.heirs()));
        }
        Ok(conditions)
    }

    fn be_honest(
        &self,
        spend: &Spend<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<(Source, Term)>, Unproved> {
        self.conditions(spend, call)?.iter().for_each(|condition| assume(condition.holds));
        assume(spend.is_counted(call.heirs()));
        assume(spend.count(List::Outputs).ge(call.method.seat.first_output));
        for holder in [Holder::Coin, Holder::Purse] {
            let category = spend.token_input(Input::Category(holder));
            assume(all(category
                .filter(|_| spend.contract.holds_tokens(holder))
                .map(|it| it.len().le(32))));
        }
        let published = call.meaning.outputs.iter().filter_map(|paid| {
            let Recipient::Contract { stored, width, is_minted, .. } = paid.to else { return None };
            let data = cat([stored].into_iter().chain(is_minted.then(|| spend.minted_lineage())));
            nft::is_hashed(spend.rules.cash, width, is_minted)
                .then(|| paid.exists.choose(data, bytes([])))
        });
        let mut sources = vec![
            (Source::Published, cat(published)),
            (Source::Padding, terms::run(terms::number_in(Span::new(0, 10_000)))),
        ];
        spend.honest_companions(call);
        sources.extend(call.honest_hints());
        if call.method.reads_digest() {
            sources.extend([
                (Source::Preimage, spend.signed),
                (Source::BindingSignature, spend.binding_signature()),
            ]);
        }
        Ok(sources)
    }

    /// Two sums over a list are equal if their terms are at each position. If they are not, let
    /// [`Spend::any`] be a position where they differ: so the lemma holds of that one position.
    fn lemmas(&self, spend: &Spend<'_>, path: &Path<'_>) -> Vec<Lemma> {
        let mut lemmas = spend.one_digest_lemmas(path);
        lemmas.push(spend.data_lemma(path));
        for list in [List::Inputs, List::Outputs] {
            let totals = || path.totals.iter().filter(|total| total.list == list);
            let category = |_| spend.read(readers(list)[2], spend.any(list));
            lemmas.push(Lemma {
                case: all(totals().map(category).map(|category| category.len().ge(32))),
                premise: all(totals().map(|total| total.each.is(spend.share(list)))),
                conclusion: all(totals().map(|total| total.sum.is(spend.lists[list as usize][2]))),
            });
        }
        lemmas
    }

    /// A part that nothing has read can be anything.
    fn outputs(&self, spend: &Spend<'_>, model: &mut Model, _: &Locking) -> Option<Vec<TxOut>> {
        const MOST: usize = 64;
        let count = usize::try_from(model.int(spend.count(List::Outputs))).ok()?.min(MOST);
        let output = |at: usize| {
            let [value, script] = [OUTPUTVALUE, OUTPUTBYTECODE].map(|it| spend.seen(model, it, at));
            let value = value.map_or(Some(1_000), |value| model.int(value).try_into().ok())?;
            let plain = TxOut::new(value, script.map_or(vec![op::ONE], |it| model.bytes(it)));
            let token = spend.token_in(model, List::Outputs, at);
            Some(token.into_iter().fold(plain, |output, token| output.with_token(&token)))
        };
        (0..count).map(output).collect()
    }
}
