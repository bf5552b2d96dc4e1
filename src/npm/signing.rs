//! Local keys, and proposals on their way to and from other signers.

use std::rc::Rc;

use bitcoin::sign_message::{MessageSignature, signed_msg_hash};
use secp256k1::SECP256K1;
use serde_json::{Value, json};

use super::job::Job;
use super::{Error, Outcome, Request, objects, shown};
use crate::wallet::{Proposal, send_again};
use crate::{Address, Key, Provider, PubKey, WalletError, WatchOnly};

impl Request {
    pub(super) fn proposal(&self) -> Outcome<Proposal> {
        Proposal::decode(self.text("proposal")?).map_err(Error::invalid)
    }
}

pub(super) fn key(verb: &str, request: &Request) -> Outcome {
    let opened =
        |key: Key| json!({"publicKey": key.public(), "handle": objects::keep(key.clone())});
    let key = || request.object::<Key>("key");
    Ok(match verb {
        "random" => opened(Key::random()),
        "fromSeed" => opened(Key::from_seed(request.text("seed")?)),
        "fromWif" => {
            opened(Key::from_wif(request.text("wif")?).map_err(|why| Error::field("wif", why))?)
        }
        "wif" => key()?.reveal_wif(request.network("network")?).into(),
        "signData" => {
            let message = hex::decode(request.text("message")?)
                .map_err(|why| Error::field("message", why))?;
            hex::encode(key()?.sign_data(&message)).into()
        }
        "ofAddress" => {
            let address: Address = request.parsed("address")?;
            let key = match request.optional("publicKey", Request::parsed)? {
                None => signer_of(request.text("message")?, request.text("signature")?),
                known => known,
            };
            let other = || Error::new("signature", format!("the key is not that of {address}"));
            json!(key.filter(|key| Address::p2pkh(*key) == address).ok_or_else(other)?)
        }
        _ => return Err(request.unknown()),
    })
}

/// The key behind a signed message, which is how a wallet that tells only its address shows it.
fn signer_of(message: &str, signature: &str) -> Option<PubKey> {
    let signature = MessageSignature::from_base64(signature).ok()?;
    Some(signature.recover_pubkey(SECP256K1, signed_msg_hash(message)).ok()?.inner.into())
}

pub(super) fn proposal(verb: &str, request: &Request, job: &Rc<Job>) -> Outcome {
    let mut proposal = request.proposal()?;
    let key = || -> Outcome<PubKey> {
        let key = request.parsed("publicKey")?;
        proposal.check_safe_for(&WatchOnly(key))?;
        Ok(key)
    };
    Ok(match verb {
        "parse" => json!({"text": proposal.encode(), "target": proposal.target()}),
        "review" => shown::review(&proposal, key()?, request.network("network")?),
        "checkSafe" => key().map(|_| Value::Null)?,
        "checkCoins" => proposal.check_coins(&request.provider(job)?).map(|()| Value::Null)?,
        "sign" => {
            proposal.sign(&*request.object::<Key>("key")?, request.network("network")?)?;
            proposal.encode().into()
        }
        "layerRequest" => proposal.layer_request(key()?)?,
        "layerReply" => proposal.with_layer_reply(key()?, request.text("reply")?)?.encode().into(),
        "walletConnectRequest" => proposal.wallet_connect_request(key()?)?,
        "walletConnectReply" => {
            proposal.with_wallet_connect_reply(key()?, request.text("reply")?)?.encode().into()
        }
        "broadcast" => broadcast(&proposal, &request.provider(job)?)?,
        _ => return Err(request.unknown()),
    })
}

fn broadcast(proposal: &Proposal, chain: &impl Provider) -> Outcome {
    let transaction = proposal.transaction();
    let bare = transaction
        .inputs
        .iter()
        .position(|input| input.script_sig.is_empty() && input.witness.is_empty());
    if let Some(input) = bare {
        return Err(WalletError::Unsigned(input).into());
    }
    Ok(send_again(chain, transaction, &[])?.to_string().into())
}
