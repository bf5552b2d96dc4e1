//! What a test can do to a simulated chain.

use serde_json::{Value, json};

use super::chain::Chain;
use super::{Error, Outcome, Request, objects};
use crate::MemoryProvider;
use crate::provider::Snapshot;

pub(super) fn simulator(verb: &str, request: &Request) -> Outcome {
    if verb == "new" {
        return Ok(Chain::Simulator(MemoryProvider::new(request.parsed("target")?).into()).opened());
    }
    let Chain::Simulator(chain) = &*request.object("provider")? else {
        return Err(request.unknown());
    };
    match verb {
        "fund" => {
            let output = request.address("owner", chain)?.output(request.sats("value")?);
            return Ok(json!(chain.mint(vec![output]).map_err(Error::invalid)?[0].outpoint));
        }
        "snapshot" => return Ok(objects::keep(chain.snapshot()).into()),
        "rollback" => chain.rollback(&*request.object::<Snapshot>("snapshot")?),
        "mine" => chain.mine(request.get("blocks")?),
        "advanceTime" => chain.advance_time(request.get("seconds")?),
        "setAutoMine" => chain.set_auto_mine(request.get("on")?),
        _ => return Err(request.unknown()),
    }
    Ok(Value::Null)
}
