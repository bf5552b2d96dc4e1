//! The runtime's values, as the package shows them.

use std::fmt::Display;

use serde_json::{Value as Json, json};

use super::objects;
use super::request::NETWORKS;
use crate::artifact::typescript::is_number;
use crate::chain::{Capability, Network, OutPoint, TxOut};
use crate::ir::{Type, Value};
use crate::runtime::Event;
use crate::wallet::Proposal;
use crate::{Address, Dynamic, Instance, PubKey, Receipt, Target};

/// Collecting pairs would compile a sort for each kind of iterator, at 10 KB each.
pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let mut object = json!({});
    fields.into_iter().for_each(|(name, value)| object[name] = value);
    object
}

/// The package reads this as a `bigint`.
pub(super) fn big(number: impl Display) -> Json {
    json!({"$bigint": number.to_string()})
}

pub(super) fn network(network: Network) -> Json {
    NETWORKS.iter().find(|(_, known)| *known == network).map(|(name, _)| *name).into()
}

/// `value`, in the form that `covenantry types` gives `ty`.
pub(super) fn value(ty: &Type, whole: &Value) -> Json {
    match (ty, whole) {
        (Type::Int(range), Value::Int(number)) if !is_number(range) => big(number),
        (Type::Array(element, _), Value::List(parts)) => {
            parts.iter().map(|part| value(element, part)).collect()
        }
        (Type::Record(shape), Value::List(parts)) => {
            let fields = shape.fields.iter().zip(parts.iter());
            object(fields.map(|(field, part)| (field.name.as_str(), value(&field.ty, part))))
        }
        _ => json!(Dynamic::of(ty, whole)),
    }
}

pub(super) fn output(output: &TxOut, target: Target, network: Network) -> Json {
    let address = Address::from_script(&output.script).ok();
    let address = address.map(|address| address.written_for(target).on(network));
    let token = output.token().filter(|_| target.spec().tokens.is_ok()).map(|token| {
        let nft = token.nft.map(|nft| {
            let capability = match nft.capability {
                Capability::Immutable => "immutable",
                Capability::Mutable => "mutable",
                Capability::Minting => "minting",
            };
            json!({"capability": capability, "commitment": hex::encode(nft.commitment)})
        });
        json!({"category": token.category.to_string(), "amount": big(token.amount), "nft": nft})
    });
    json!({"value": big(output.value), "script": hex::encode(&output.script), "address": address, "token": token})
}

pub(super) fn coin(outpoint: OutPoint, spent: &TxOut, target: Target, network: Network) -> Json {
    let mut coin = output(spent, target, network);
    coin["outpoint"] = outpoint.to_string().into();
    coin
}

pub(super) fn instance(instance: Instance) -> Json {
    let (held, contract) = (&instance.held, instance.held.contract());
    let mut described = object([
        ("outpoint", instance.outpoint().to_string().into()),
        ("value", big(instance.value())),
        ("props", value(&contract.props, &held.locking.0.props)),
        ("state", value(&contract.state, &held.state.value)),
        ("identity", instance.identity().map(hex::encode).into()),
        ("name", instance.name().map(hex::encode).into()),
    ]);
    described["handle"] = objects::keep(instance).into();
    described
}

pub(super) fn event(event: &Event) -> Json {
    json!({"name": event.name(), "fields": value(&event.ty, &event.value)})
}

pub(super) fn receipt(receipt: &Receipt, network: Network) -> Json {
    let (method, target) = (receipt.spend.definition(), receipt.spend.held.target());
    let payouts = receipt.payouts().into_iter().map(|payout| output(payout, target, network));
    let minted = receipt.minted_coins().into_iter().filter_map(|held| {
        let id = hex::encode(held.locking.id());
        Some(json!([id, instance(Instance::new(held).ok()?)]))
    });
    object([
        ("txid", receipt.txid.to_string().into()),
        ("method", method.name.as_str().into()),
        ("args", value(&method.args, &receipt.spend.args)),
        ("ending", receipt.ending().into()),
        ("fee", receipt.fee.map(big).into()),
        ("events", receipt.events.iter().map(event).collect()),
        ("logs", receipt.logs.iter().map(ToString::to_string).collect()),
        ("payouts", payouts.collect()),
        ("successors", receipt.successors().into_iter().map(instance).collect()),
        ("minted", minted.collect::<Json>()),
    ])
}

/// What `key`'s owner is asked to sign.
pub(super) fn review(proposal: &Proposal, key: PubKey, network: Network) -> Json {
    let (transaction, target) = (proposal.transaction(), proposal.target());
    let marked = |mut described: Json, output: &TxOut| {
        described["isOwn"] =
            crate::keys::scripts(target, key).any(|own| own == output.script).into();
        described
    };
    let inputs = transaction.inputs.iter().zip(proposal.prevouts());
    let inputs =
        inputs.map(|(input, spent)| marked(coin(input.outpoint, spent, target, network), spent));
    let outputs =
        transaction.outputs.iter().map(|paid| marked(output(paid, target, network), paid));
    json!({
        "inputs": Json::from_iter(inputs),
        "outputs": Json::from_iter(outputs),
        "fee": big(proposal.fee()),
        "gain": big(proposal.gain(key)),
        "lockTime": transaction.lock_time,
        "text": proposal.to_string(),
    })
}
