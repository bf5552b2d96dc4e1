//! Makes a solver's model real: a coin, a signed transaction, and the verdicts of the VM and of the
//! evaluator on it. Only their disagreement refutes anything.
//!
//! The unlocking items come from the artifact's recipe. A model that needs others, or a hash's
//! preimage, or another covenant beside the coin, stays a doubt.

use std::sync::Arc;

use super::Theorem;
use super::spend::{Call, List, Spend};
use super::terms::{Constant, Model, Term};
use super::values::Symbolic;
use crate::artifact::{Locking, nft};
use crate::chain::{Capability, Category, OutPoint, SpendCase, Transaction, TxIn, TxOut};
use crate::check::adversary::forgery::{Forgery, invented, map_scalars};
use crate::check::adversary::judge::{self, Ruling};
use crate::ir::floating::Claim;
use crate::ir::{Input, MAX_MONEY, Place, Signature, Type, Value};
use crate::runtime::call::Request;
use crate::runtime::data::{Badge, CoinData};
use crate::runtime::identity::Ancestry;
use crate::runtime::instance::{Held, State};
use crate::runtime::signed::refuses;
use crate::{Artifact, Dynamic, Instance, Key, MemoryProvider, SharedSigner, Wallet};

/// What a refutation shows.
pub(super) struct Found {
    pub(super) story: String,
    pub(super) place: Option<Place>,
    pub(super) case: Option<SpendCase>,
}

/// A model, with real keys and a real script.
pub(super) struct Scene {
    held: Arc<Held>,
    method: usize,
    /// A signature that is not valid where the source checks it is [`Signature::Unknown`].
    args: Value,
    keys: Vec<Key>,
    lock_time: u32,
    sequence: u32,
    outputs: Option<Vec<TxOut>>,
}

/// The value in `model`. A number that its type cannot have stays a number.
pub(super) fn concrete(ty: &Type, value: &Symbolic, model: &mut Model) -> Value {
    if ty.is_aggregate() {
        let parts = ty.parts().into_iter().zip(value.parts());
        return Value::List(parts.map(|(ty, part)| concrete(ty, part, model)).collect());
    }
    match (model.value(value.term()), ty) {
        (Constant::Int(number), _) => {
            Value::from_number(ty, number.clone()).unwrap_or(Value::Int(number))
        }
        (Constant::Bytes(bytes), Type::Sig(_)) if bytes.is_empty() => Value::Sig(Signature::Absent),
        (Constant::Bytes(bytes), Type::Sig(_)) => Value::Sig(Signature::Unknown(bytes)),
        (Constant::Bytes(bytes), _) => Value::Bytes(bytes),
    }
}

/// Puts a key whose secret is known in place of each key in the model, the same for the same.
pub(super) fn real_keys(values: &[(&Type, &Symbolic)], model: &mut Model) -> Vec<Key> {
    let scalars =
        values.iter().flat_map(|(ty, value)| ty.scalars().into_iter().zip(value.scalars()));
    let unknowns = scalars.filter(|(ty, _)| **ty == Type::PubKey).map(|(_, key)| key.rebuilt());
    let mut seen = Vec::from_iter(unknowns.map(|key| (key, model.bytes(key))));
    seen.retain(|(_, bytes)| Type::PubKey.admits(&Value::Bytes(bytes.clone())));
    let real = seen.into_iter().map(|(unknown, bytes)| {
        let key = Key::from_seed(&hex::encode(bytes));
        model.give(unknown, Constant::Bytes(key.public().as_bytes().into()));
        key
    });
    real.collect()
}

fn number<N: TryFrom<dashu_int::IBig>>(model: &mut Model, term: Term) -> Option<N> {
    model.int(term).try_into().ok()
}

/// The coin, as the first output of a transaction that is made up for it.
fn coin(spend: &Spend<'_>, locking: &Locking, model: &mut Model) -> Option<Held> {
    let (parts, cargo) = (&locking.0.parts, locking.0.cargo);
    let state = State::new(parts, concrete(&parts.contract.state, &spend.state, model));
    parts.contract.state.admits(&state.value).then_some(())?;
    let mut parent = Transaction::new(vec![TxIn::new(invented(0))], vec![TxOut::new(0, [])]);
    let draft = Held::new(locking.clone(), &parent, invented(0), state.clone());
    let token = spend.token_in(model, List::Inputs, 0);
    let category = token.as_ref().map_or(Category::from_bytes([1; 32]), |token| token.category);
    let capability = if cargo.is_minting { Capability::Minting } else { Capability::Mutable };
    let tail = model.bytes(spend.tail());
    let badge = Badge { tail, nft: cargo.has_nft.then_some((category, capability)) };
    let data = CoinData { stored: state.stored.clone(), badge: badge.clone() };
    let (value, rules) = (number(model, spend.value)?, parts.program.cash_rules);
    let (mut output, last) = draft.binding().coin_outputs(value, locking.script(), &data, rules);
    if let Some(token) = token.filter(|_| cargo.has_tokens) {
        output = output.clone().with_token(&crate::chain::Token {
            nft: output.token().and_then(|it| it.nft),
            ..token
        });
    }
    let purse = cargo.has_purse.then(|| {
        let token = spend.token_in(model, List::Inputs, 1);
        token.iter().fold(TxOut::new(2_000, nft::purse_script()), TxOut::with_token)
    });
    parent.outputs = [output].into_iter().chain(purse).chain(last).collect();
    let needs_ancestry = parts.contract.origin.is_some() && badge.nft.is_none();
    let ancestry = needs_ancestry.then(|| descend(&mut parent, &draft, &badge)).flatten();
    let outpoint = OutPoint::new(parent.txid(parts.target), 0);
    Some(Held { ancestry, badge, ..Held::new(locking.clone(), &parent, outpoint, state) })
}

/// Makes `parent` spend a coin that is just like its first output, and mark that output.
fn descend(parent: &mut Transaction, held: &Held, badge: &Badge) -> Option<Arc<Ancestry>> {
    let (grandparent, _) = held.binding().id_preimage(parent);
    let outpoint = OutPoint::new(parent.txid(held.target()), 0);
    let sequence = Claim { outputs: 1, counted: 0 }.sequence([0]);
    parent.inputs = vec![TxIn { sequence, ..TxIn::new(outpoint) }];
    let minter = held.binding().identity(badge)?;
    Some(Arc::new(Ancestry { input: 0, grandparent, minter, is_forged: false }))
}

impl Scene {
    pub(super) fn of(
        artifact: &Artifact,
        spend: &Spend<'_>,
        call: &Call<'_>,
        method: usize,
        model: &mut Model,
    ) -> Option<Scene> {
        let (contract, ty, args) = (spend.contract, &call.method.args, &call.given.parts()[0]);
        let values = [(&contract.props, &spend.props), (&contract.state, &spend.state), (ty, args)];
        let keys = real_keys(&values, model);
        let props = concrete(&contract.props, &spend.props, model);
        let locking = artifact.locking(&Dynamic::of(&contract.props, &props)).ok()?;
        model.give(spend.id.rebuilt(), Constant::Bytes(locking.id().into()));

        let mut instance: Instance = Instance::new(coin(spend, &locking, model)?).ok()?;
        let lock_time = number(model, spend.lock_time)?;
        if let Ok(fee) = spend.input(call.method, &call.given, Input::Fee) {
            instance = instance.with_fee(number(model, fee.term())?);
        }
        let unknowns = args.scalars();
        let args = map_scalars(&concrete(ty, args, model), &mut |at, scalar| {
            let mut own = call.meaning.signings.iter().filter(|it| it.signature == unknowns[at]);
            let signed = own.find(|it| model.holds(it.is_valid)).and_then(|signing| {
                let signer = model.bytes(signing.key);
                let key = keys.iter().find(|key| key.public().as_bytes()[..] == signer)?;
                Some(match signing.message {
                    Some(message) => Value::Bytes(key.sign_data(&model.bytes(message))),
                    None => Value::Sig(Signature::By(*key.public().as_bytes())),
                })
            });
            signed.unwrap_or_else(|| scalar.clone())
        });
        Some(Scene {
            held: instance.with_lock_time(lock_time).held,
            method,
            args,
            keys,
            lock_time,
            sequence: number(model, spend.sequence)?,
            outputs: spend
                .outputs_in(model, &locking)
                .filter(|all| all.iter().all(|it| it.value <= MAX_MONEY)),
        })
    }

    /// Looks near the model for a spend that goes against `theorem`.
    pub(super) fn disagreement(&self, theorem: Theorem) -> Option<Found> {
        const MAX_SIGNERS: usize = 8;
        let (chain, payer) = (MemoryProvider::new(self.held.target()), Key::from_seed("payer"));
        chain.fund(payer.public(), MAX_MONEY / 2).ok()?;
        // A signature that is wrong for the source may be one that the script takes from another.
        let by = |key: &Key| {
            map_scalars(&self.args, &mut |_, scalar| match scalar {
                Value::Sig(Signature::Unknown(_)) => {
                    Value::Sig(Signature::By(*key.public().as_bytes()))
                }
                _ => scalar.clone(),
            })
        };
        let mut all = Vec::from_iter(self.keys.iter().take(MAX_SIGNERS).map(by));
        all.insert(0, self.args.clone());
        all.dedup();
        let wallet = Wallet::new(&chain, &payer);
        all.into_iter().find_map(|args| {
            let signers =
                self.keys.iter().map(|key| Arc::new(key.clone()) as SharedSigner).collect();
            let request = Request { held: self.held.clone(), method: self.method, args, signers };
            let honest = Forgery::of(wallet.draft_requests(vec![request]).ok()?);
            let is_allowed = honest.draft.is_allowed();
            let tried =
                if theorem == Theorem::Converse { vec![honest] } else { self.variants(honest) };
            tried.into_iter().find_map(|forgery| {
                let sent = wallet.sign(forgery.draft.clone()).ok()?.call;
                let verdicts = match (judge::rule(&forgery, &sent), theorem) {
                    (Ruling::Unlawful(why), _) => format!("The script accepts, though {why}."),
                    (Ruling::Refused, Theorem::Converse) if is_allowed && refuses(&sent, 0) => {
                        judge::allows(&forgery, &sent).ok()?;
                        "The source allows this call, and the script refuses it.".to_owned()
                    }
                    _ => return None,
                };
                let story = format!("{verdicts}\n{}", self.describe(&sent.spends[0].args));
                Some(Found { story, place: None, case: sent.spend_case().ok() })
            })
        })
    }

    /// The call with each ending, as it is built and with the model's time locks and outputs.
    fn variants(&self, honest: Forgery) -> Vec<Forgery> {
        let endings = 0..self.held.contract().methods[self.method].body.ending_count();
        let forced = endings.filter_map(|ending| {
            let mut forgery = honest.clone();
            forgery.retell(0, Some(ending), |_, _| {}).map(|()| forgery)
        });
        let mut variants = Vec::new();
        for mut forgery in forced.collect::<Vec<Forgery>>().into_iter().chain([honest]) {
            variants.push(forgery.clone());
            forgery.draft.lock_time = self.lock_time;
            forgery.draft.inputs[0].sequence = self.sequence;
            variants.push(forgery.clone());
            if let Some(outputs) = &self.outputs {
                // The model's own outputs with the change that the wallet made, and then all of them.
                let own = forgery.prescribed().min(outputs.len());
                forgery.draft.outputs[..own].clone_from_slice(&outputs[..own]);
                variants.push(forgery.clone());
                forgery.draft.outputs.clone_from(outputs);
                variants.push(forgery);
            }
        }
        variants
    }

    fn describe(&self, args: &Value) -> String {
        let (contract, held) = (self.held.contract(), &self.held);
        let method = &contract.methods[self.method];
        format!(
            "props: {}\nstate: {}\nvalue: {}\ncall:  {} {}",
            Dynamic::of(&contract.props, &held.locking.0.props),
            Dynamic::of(&contract.state, &held.state.value),
            held.coin.output.value,
            method.name,
            Dynamic::of(&method.args, args),
        )
    }
}
