//! Artifacts, their instances, and following those.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};

use super::job::{Heirs, Job};
use super::{Error, Outcome, Request, objects, shown};
use crate::provider::hosted;
use crate::runtime::{Subscription, Update};
use crate::{Artifact, Instance, Provider};

pub(super) fn artifact(verb: &str, request: &Request, job: &Rc<Job>) -> Outcome {
    if verb == "load" {
        let artifact = Artifact::from_json(request.text("json")?)
            .map_err(|why| Error::new("artifact", why))?;
        let initial = artifact.parts.contract.initial.as_ref();
        return Ok(json!({
            "name": artifact.name(),
            "target": artifact.target(),
            "digest": artifact.types_digest(),
            "initialState": initial.map(|state| shown::value(artifact.state_type(), state)),
            "handle": objects::keep(artifact.clone()),
        }));
    }
    let (artifact, props) = (request.object::<Artifact>("artifact")?, request.record("props"));
    Ok(match verb {
        "locking" => {
            let locking = artifact.locking(&props)?;
            json!({"script": hex::encode(locking.script()), "id": hex::encode(locking.id())})
        }
        "attach" => {
            let (chain, outpoint) = (request.provider(job)?, request.parsed("outpoint")?);
            shown::instance(match request.optional("state", |it, name| Ok(it.record(name)))? {
                Some(state) => artifact.attach_with_state(&chain, props, outpoint, state)?,
                None => artifact.attach(&chain, props, outpoint)?,
            })
        }
        "find" => {
            let identity = hex::FromHex::from_hex(request.text("identity")?);
            let identity = identity.map_err(|why| Error::field("identity", why))?;
            let found = artifact.find(&request.provider(job)?, props, identity)?;
            found.into_iter().map(shown::instance).collect()
        }
        "readDeployment" => shown::big(artifact.read_deployment(
            &request.proposal()?,
            props,
            request.record("state"),
        )?),
        _ => return Err(request.unknown()),
    })
}

pub(super) fn instance(verb: &str, request: &Request, job: &Rc<Job>) -> Outcome {
    let instance = request.object::<Instance>("instance")?;
    Ok(match verb {
        "paying" => {
            let payee =
                request.object::<Artifact>("artifact")?.locking(&request.record("props"))?;
            shown::instance(Instance::clone(&instance).paying(payee))
        }
        "follow" => {
            let chain = request.provider(job)?;
            if !chain.scout([&instance.held].into_iter(), Heirs::Next) {
                return Ok(Value::Null);
            }
            let calls = instance.follow(&chain)?.calls;
            calls.iter().map(|call| shown::receipt(call, chain.network())).collect()
        }
        "subscribe" => objects::keep(RefCell::new(instance.subscribe())).into(),
        _ => return Err(request.unknown()),
    })
}

pub(super) fn poll(request: &Request, job: &Rc<Job>) -> Outcome {
    let (kept, chain) =
        (request.object::<RefCell<Subscription>>("subscription")?, request.provider(job)?);
    if !chain.scout(kept.borrow().coins(), Heirs::All) {
        return Ok(Value::Null);
    }
    // A run that is stopped must leave no trace.
    let mut subscription = kept.borrow().clone();
    let updates = subscription.poll(&chain)?.into_iter().map(|update| {
        let (change, txid, event) = match update {
            Update::Raised(txid, event) => ("raised", txid, event),
            Update::Undone(txid, event) => ("undone", txid, event),
        };
        json!({"change": change, "txid": txid, "event": shown::event(&event)})
    });
    let current = subscription.instances(&*request.object::<Artifact>("artifact")?);
    let news = json!({
        "updates": Value::from_iter(updates),
        "current": Value::from_iter(current.into_iter().map(shown::instance)),
        "missing": Vec::from_iter(subscription.missing()),
    });
    if !hosted::is_stopped() {
        kept.replace(subscription);
    }
    Ok(news)
}
