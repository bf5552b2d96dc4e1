//! Any spend of any coin of a contract, and what it takes for the source to allow it.
//!
//! All that a [`Spend`] assumes when it is made is true of every transaction that a block can hold,
//! if the coin holds a state of its type. What an honest spender adds is assumed apart.

mod cash;
mod layer;
mod rules;
mod spelling;
mod tapscript;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

pub(super) use rules::Rules;

use super::machine::{Check, Path};
use super::meaning::{Meaning, Paid, Recipient};
use super::terms::{self, Model, Op, Oracle, Span, Term, all, assume};
use super::values::Symbolic;
use super::{Condition, Lemma, Unproved};
use crate::Target;
use crate::artifact::recipe::Source;
use crate::artifact::{Locking, Parts};
use crate::chain::TxOut;
use crate::ir::floating::MAX_INPUTS;
use crate::ir::{
    Aspect, Companion, Contract, Input, MAX_MONEY, Method, Place, Rest, Sighash, Type,
};
use crate::runtime::allowed::Rule;
use crate::script::op;

/// More inputs, or outputs, than any block has room for.
const MAX_ENTRIES: usize = 100_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    Inputs,
    Outputs,
}

impl List {
    pub(super) fn read_by(opcode: u8) -> List {
        use op::cash::*;
        match opcode {
            OUTPUTVALUE | OUTPUTBYTECODE | OUTPUTTOKENCATEGORY.. => List::Outputs,
            _ => List::Inputs,
        }
    }
}

pub(super) struct Spend<'a> {
    pub(super) rules: Rules,
    pub(super) contract: &'a Contract,
    pub(super) props: Symbolic,
    /// The unknowns below this number are the props'.
    fixed_unknowns: u32,
    pub(super) state: Symbolic,
    stored: Term,
    /// The state of each coin that the method may count.
    kin: Vec<Symbolic>,
    pub(super) value: Term,
    /// What other contracts know this one by. Nothing ties it to the script but that it is the coin's.
    pub(super) id: Term,
    pub(super) index: Term,
    pub(super) version: Term,
    pub(super) lock_time: Term,
    pub(super) sequence: Term,
    /// For each list: its length, any one position in it, and the sum that the source takes over it.
    lists: [[Term; 3]; 2],
    /// What a signature of the whole transaction signs the SHA-256 of.
    signed: Term,
    /// The transaction's parts as recipes read them.
    sources: FxHashMap<Source, Term>,
    /// On Bitcoin Cash, the inputs and outputs that have been looked at.
    entries: RefCell<Vec<cash::Entry>>,
    /// On Bitcoin Cash, each companion's commitment that is a hash, and the data behind it.
    hashed_data: Vec<[Term; 2]>,
    /// On OP_CAT Layer, where the coin comes from if it has an identity.
    ancestry: Option<layer::Ancestry>,
}

/// A call of one method, in the terms of its source.
pub(super) struct Call<'a> {
    pub(super) method: &'a Method,
    /// The arguments, and then what the spend shows.
    pub(super) given: Symbolic,
    /// The items for [`Call::HINTS`].
    hints: [Term; 3],
    /// The item that points to the parent's input which made the coin.
    parent_input: Term,
    /// For an honest spender, whether the coin is the first with its identity.
    is_new: Option<Term>,
    pub(super) meaning: Meaning<'a>,
}

/// What each target's transactions are like.
trait Chain {
    /// Assumes what is true of any spend by `method`, and fills in `signed` and `sources`.
    fn describe(&self, spend: &mut Spend<'_>, method: &Method);
    /// What the source asks of the outputs, and of the companions.
    fn conditions(&self, spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved>;
    /// Assumes those conditions, and the limits within which a spender must stay. Gives the
    /// sources that follow from them.
    fn be_honest(
        &self,
        spend: &Spend<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<(Source, Term)>, Unproved>;
    /// What follows on this path from the assumptions on signatures, and from its loops.
    fn lemmas(&self, spend: &Spend<'_>, path: &Path<'_>) -> Vec<Lemma>;
    /// A list that a script may join from pieces and then cut, and the cases that settle how an
    /// honest spender joins it.
    fn list_to_spell(&self, _: &Spend<'_>) -> Option<(Term, Vec<Term>)> {
        None
    }
    /// The outputs in a model. `own` is the coin's script.
    fn outputs(&self, spend: &Spend<'_>, model: &mut Model, own: &Locking) -> Option<Vec<TxOut>>;
}

impl<'a> Spend<'a> {
    pub(super) fn new(parts: &'a Parts, method: &Method, is_honest: bool) -> Spend<'a> {
        let Parts { contract, target, program, .. } = parts;
        let (props, fixed_unknowns) = (Symbolic::any(&contract.props), terms::unknowns());
        // No script is made from a key that is off the curve.
        for (key, ty) in props.scalars().into_iter().zip(contract.props.scalars()) {
            if *ty == Type::PubKey && is_honest {
                assume(Oracle::IsPoint.holds(&[key]));
            }
        }
        let (state, id) = (Symbolic::any_state(contract), terms::run(32));
        let value = terms::number_in(Span::new(0, MAX_MONEY));
        let [version, lock_time, sequence] = [(); 3].map(|()| terms::number_in(Span::unsigned(32)));
        let position_in = |count: Term| {
            let position = terms::number_in(Span::new(0, MAX_ENTRIES));
            assume(position.lt(count));
            position
        };
        let lists = [(); 2].map(|()| {
            let count = terms::number_in(Span::new(1, MAX_ENTRIES));
            [count, position_in(count), terms::number_in(Span::unsigned(64))]
        });
        let mut spend = Spend {
            rules: Rules::of(*target, program.cash_rules, is_honest),
            contract,
            props,
            fixed_unknowns,
            stored: state.stored_by(*target, contract),
            state,
            kin: (0..method.most_kin()).map(|_| Symbolic::any(&contract.state)).collect(),
            value,
            id,
            index: position_in(lists[0][0]),
            version,
            lock_time,
            sequence,
            lists,
            signed: terms::run(32),
            sources: FxHashMap::default(),
            entries: RefCell::default(),
            hashed_data: Vec::new(),
            ancestry: None,
        };
        spend.chain().describe(&mut spend, method);
        spend
    }

    /// What the prover cannot say of the way that this contract's coins come about.
    pub(super) fn check_modelled(parts: &Parts) -> Result<(), Unproved> {
        match parts.target {
            Target::BitcoinCash => cash::check_trust(&parts.contract),
            Target::OpCatLayer => Ok(()),
            _ if parts.contract.floats() => {
                Err(Unproved::unmodelled("a method that floats, on this chain"))
            }
            _ if parts.contract.origin.is_some() => {
                Err(Unproved::unmodelled("the proof of an identity"))
            }
            Target::Tapscript => Ok(()),
        }
    }

    fn chain(&self) -> &'static dyn Chain {
        match self.rules.target {
            Target::BitcoinCash => &cash::Cash,
            Target::OpCatLayer => &layer::Layer,
            Target::Tapscript => &tapscript::Tapscript,
        }
    }

    pub(super) fn count(&self, list: List) -> Term {
        self.lists[list as usize][0]
    }

    /// One position in the list, of which nothing more is known.
    pub(super) fn any(&self, list: List) -> Term {
        self.lists[list as usize][1]
    }

    /// What follows the state in the coin's data: its identity, or on Bitcoin Cash its lineage.
    pub(super) fn tail(&self) -> Term {
        let lineage = self.sources.get(&Source::Identity).copied();
        self.ancestry.map(|it| it.identity).or(lineage).unwrap_or(terms::bytes([]))
    }

    /// A companion's input, and the source that has its data.
    fn place_of(&self, companion: &Companion) -> (Term, Source) {
        match self.contract.floats() {
            true => (self.index - companion.input, Source::DataBefore(companion.input)),
            false => (companion.input.into(), Source::Data(companion.input)),
        }
    }

    /// What a method reads.
    pub(super) fn input(
        &self,
        method: &Method,
        given: &Symbolic,
        input: Input,
    ) -> Result<Symbolic, Unproved> {
        let term = match input {
            Input::Props => return Ok(self.props.clone()),
            Input::State => return Ok(self.state.clone()),
            Input::Args => return Ok(given.parts()[0].clone()),
            // Past their number, a state is the coin's own and a value is 0.
            Input::Kin(slot, aspect) if slot < self.kin.len() => {
                let exists = self.input(method, given, Input::KinCount)?.term().ge(slot + 1);
                if aspect == Aspect::State {
                    return Ok(self.kin[slot].or_else(exists, &self.state));
                }
                shown(method, given).find(|it| it.0 == input).map(|it| exists * it.1.term())
            }
            Input::Value => Some(self.value),
            Input::Contract => Some(self.id),
            Input::Identity if self.ancestry.is_some() => self.ancestry.map(|it| it.identity),
            _ => match shown(method, given).find(|(shown, _)| *shown == input) {
                Some((_, value)) => return Ok(value.clone()),
                None => self.token_input(input),
            },
        };
        term.map(Symbolic::Scalar).ok_or_else(|| Unproved::unmodelled(input.describe(false)))
    }

    /// Each [`Rule`] over terms, for a call that takes this way.
    pub(super) fn allows(&self, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
        Ok([self.common_conditions(call), self.chain().conditions(self, call)?].concat())
    }

    fn common_conditions(&self, call: &Call<'_>) -> Vec<Condition> {
        let (Method { seat, place, .. }, inputs) = (call.method, self.count(List::Inputs));
        let is_seated = match seat.floating {
            Some(_) => self.index.lt(MAX_INPUTS),
            None => self.index.is(seat.input) & inputs.ge(seat.companions.len() + 1),
        };
        let mut conditions = vec![Condition::of(Rule::Seat, place, is_seated)];
        for (input, value) in shown(call.method, &call.given) {
            let truth = match input {
                Input::LockTime(_) => self.lock_time,
                Input::Digest => self.signed.sha256(),
                _ => continue,
            };
            conditions.push(Condition::of(Rule::Facts, place, value.term().is(truth)));
        }
        conditions.extend(call.meaning.conditions.iter().cloned());
        if call.meaning.rest == Rest::Nothing {
            conditions.push(Condition::of(Rule::Alone, call.meaning.place, inputs.is(1)));
        }
        conditions
    }

    /// Assumes that the source allows the call, and gives what its recipe can read.
    pub(super) fn be_honest(&self, call: &Call<'_>) -> Result<FxHashMap<Source, Term>, Unproved> {
        assume(call.meaning.way);
        self.common_conditions(call).iter().for_each(|condition| assume(condition.holds));
        let mut sources = self.sources.clone();
        sources.insert(Source::State, self.stored);
        for (source, item) in self.chain().be_honest(self, call)? {
            // A recipe cuts an item and the script joins it again. That shows best on an unknown.
            let whole = terms::run(item.len());
            assume(whole.is(item));
            sources.insert(source, whole);
        }
        let (props, args) = (self.props.items().into_iter(), call.given.items().into_iter());
        sources.extend(props.enumerate().map(|(at, item)| (Source::Prop(at), item)));
        sources.extend(args.enumerate().map(|(at, item)| (Source::Arg(at), item)));
        Ok(sources)
    }

    pub(super) fn lemmas(&self, path: &Path<'_>) -> Vec<Lemma> {
        self.chain().lemmas(self, path)
    }

    pub(super) fn outputs_in(&self, model: &mut Model, own: &Locking) -> Option<Vec<TxOut>> {
        self.chain().outputs(self, model, own)
    }

    /// Whether `key` is in the script, or is a choice among keys that are.
    fn is_fixed(&self, key: Term) -> bool {
        let node = key.node();
        if node.op == Op::Choice {
            return self.is_fixed(node.of[1]) && self.is_fixed(node.of[2]);
        }
        let is_free =
            |op: &Op| matches!(op, Op::Var(id) | Op::Run(id) if *id >= self.fixed_unknowns);
        key.find(|_, node| is_free(&node.op).then_some(())).is_none()
    }

    /// Assumed: under a key that the spender cannot choose, one signature passes for one digest.
    fn one_digest_lemmas(&self, path: &Path<'_>) -> Vec<Lemma> {
        let mut lemmas = Vec::new();
        for &data in path.checks.iter().filter(|_| !self.rules.is_honest) {
            let Some(message) = data.message.filter(|_| self.is_fixed(data.key)) else { continue };
            let signature = self.rules.typed(data.signature, Sighash::All);
            let is_twin = |it: &&Check| it.signature == signature && it.key == data.key;
            if let Some(whole) = path.checks.iter().filter(|it| it.message.is_none()).find(is_twin)
            {
                let premise = all([data, *whole].map(|check| self.rules.passes(check)));
                lemmas.push(Lemma {
                    premise,
                    case: true.into(),
                    conclusion: message.is(self.signed),
                });
            }
        }
        lemmas
    }

    /// A signature by the key whose secret is public, of the whole transaction.
    fn binding_signature(&self) -> Term {
        let secret = secp256k1::SecretKey::from_slice(&crate::target::BINDING_SECRET);
        let key = secret.expect("it is a valid key").public_key(secp256k1::SECP256K1).serialize();
        let (signature, key) = (Symbolic::any(&Type::DataSig).term(), terms::bytes(key));
        assume(self.rules.is_valid(&Type::Sig(Sighash::All), signature, None, key));
        assume(self.rules.is_valid(&Type::DataSig, signature, Some(self.signed), key));
        signature
    }
}

fn shown<'a>(method: &Method, given: &'a Symbolic) -> impl Iterator<Item = (Input, &'a Symbolic)> {
    method.shown().into_keys().zip(&given.parts()[1..])
}

impl<'a> Call<'a> {
    /// What a floating spend says of its keeper, beside what it shows.
    const HINTS: [Source; 3] =
        [Source::KeeperDistance, Source::KeeperState, Source::KeeperIdentity];

    /// `hint` gives the item in which the spender says something.
    pub(super) fn new(
        spend: &Spend<'_>,
        (method, ending): (&'a Method, usize),
        given: Symbolic,
        mut hint: impl FnMut(Source) -> Term,
    ) -> Result<Call<'a>, Unproved> {
        let meaning = Meaning::of(spend, method, ending, &given)?;
        let parent_input = spend.ancestry.map_or(terms::bytes([]), |_| hint(Source::ParentInput));
        let is_new = spend.ancestry.filter(|_| spend.rules.is_honest).map(|it| it.is_new);
        Ok(Call { method, given, hints: Call::HINTS.map(hint), parent_input, is_new, meaning })
    }

    /// How many successors and minted coins it makes.
    fn heirs(&self) -> Term {
        self.meaning.outputs.iter().filter(|paid| is_heir(paid)).map(|paid| paid.exists).sum()
    }

    /// Assumes that the spender leaves empty the hints that mean nothing, and gives the hints.
    fn honest_hints(&self) -> Vec<(Source, Term)> {
        let [distance, state, identity] = self.hints;
        let has_none = self.shown(Input::Keeper).map_or(true.into(), |it| it.term().len().is(0));
        let is_blank = terms::cat([state, identity]).len().is(0)
            & (distance.len().is(0) | self.method.defers());
        assume(distance.is_minimal() & distance.signed().ge(0) & has_none.implies(is_blank));
        Call::HINTS.into_iter().zip(self.hints).collect()
    }

    /// The truths that move its outputs and its inputs about, and so are best taken case by case.
    pub(super) fn cases(&self) -> Vec<Term> {
        const MAX_OPTIONAL: usize = 6;
        let optional = self.meaning.outputs.iter().map(|paid| paid.exists);
        let optional = optional.filter(|exists| exists.as_int().is_none()).take(MAX_OPTIONAL);
        let kin = (0..self.method.most_kin())
            .filter_map(|most| Some(self.shown(Input::KinCount)?.term().le(most)));
        let keeper = self.shown(Input::Keeper).map(|name| name.term().len().is(0));
        self.is_new.into_iter().chain(kin).chain(keeper).chain(optional).collect()
    }

    fn shown(&self, wanted: Input) -> Option<&Symbolic> {
        shown(self.method, &self.given).find(|(input, _)| *input == wanted).map(|(_, value)| value)
    }

    /// What the spend shows of the companion at `input`.
    fn aspect(&self, input: usize, aspect: Aspect) -> Option<&Symbolic> {
        self.shown(Input::Companion(input, aspect))
    }
}

fn is_heir(paid: &Paid<'_>) -> bool {
    matches!(paid.to, Recipient::Successor(_) | Recipient::Contract { is_minted: true, .. })
}

/// The entry of `size` bytes at `position`, or what there is of it.
fn entry(list: Term, size: usize, position: usize) -> Term {
    list.skip(size * position).take(size)
}

impl Condition {
    fn of(rule: Rule, place: &Place, holds: Term) -> Condition {
        Condition::new(rule.words(), place, holds)
    }
}

const OUTPUT: &str = Rule::Output.words();
const REST: &str = Rule::Rest.words();
const COMPANION: &str = Rule::Companion.words();
