//! What a reply of OP_CAT Layer's API means. Its codes are not published, so much is told from the
//! words of the indexer and the node behind it.

use serde::Deserialize;
use serde_json::Value;

use crate::provider::remote::{Failure, Reply};

#[derive(Deserialize)]
struct Envelope {
    code: i64,
    msg: Option<String>,
    #[serde(default)]
    data: Value,
}

/// An error in the service's words.
pub(super) struct Complaint {
    pub(super) text: String,
    /// The HTTP status, or the envelope's code if that status is 200.
    code: i64,
    is_enveloped: bool,
}

/// The data of a reply, with or without an envelope; or the service's complaint.
pub(super) fn open(reply: &Reply) -> Result<Result<Value, Complaint>, Failure> {
    let (text, status) = (reply.body.trim(), i64::from(reply.status));
    let complaint = match serde_json::from_str(text) {
        // An array would pass for an envelope's fields in order.
        _ if status == 200 && text.starts_with('[') => {
            return Ok(Ok(serde_json::from_str(text).unwrap_or_else(|_| text.into())));
        }
        Ok(Envelope { code: 0, data, .. }) if status == 200 => return Ok(Ok(data)),
        Ok(Envelope { code, msg, .. }) => Complaint {
            text: format!("{} (code {code})", msg.unwrap_or_default()),
            code: if status == 200 { code } else { status },
            is_enveloped: true,
        },
        Err(_) if status == 200 => {
            let object = serde_json::from_str(text).ok().filter(Value::is_object);
            return Ok(Ok(object.unwrap_or_else(|| text.trim_matches('"').into())));
        }
        Err(_) => {
            Complaint { text: format!("{text} (HTTP {status})"), code: status, is_enveloped: false }
        }
    };
    if status >= 500 && status != 501 { Err(reply.server_fault()) } else { Ok(Err(complaint)) }
}

impl Complaint {
    /// The words of a plain reply that came with status 200.
    pub(super) fn plain(text: String) -> Complaint {
        Complaint { text, code: 200, is_enveloped: false }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        let text = self.text.to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }

    fn is_server_fault(&self) -> bool {
        (500..600).contains(&self.code)
    }

    fn names_route(&self) -> bool {
        self.says(&["endpoint", "route", "cannot get", "cannot post", "page not found", "<html"])
    }

    /// Whether the service has looked for a transaction, and does not have it.
    pub(super) fn is_unknown_transaction(&self) -> bool {
        let is_about_it =
            self.says(&["transaction", "tx "]) || (self.is_enveloped && !self.is_server_fault());
        self.says(&["not found", "no such", "not exist"]) && is_about_it && !self.names_route()
    }

    /// Whether the service lacks the route that was asked for.
    pub(super) fn is_unknown_route(&self) -> bool {
        matches!(self.code, 404 | 405 | 501)
            || (self.names_route() && self.says(&["not found", "not exist"]))
    }

    /// Whether the coin that a page was to follow has left the chain.
    pub(super) fn is_stale_cursor(&self) -> bool {
        self.code == 422 || self.says(&["after_txid:after_vout not found"])
    }

    /// Whether a node has turned away a broadcast because it has that very transaction.
    pub(super) fn is_already_known(&self) -> bool {
        self.says(&[
            "already-known",
            "already-in-mempool",
            "already in block chain",
            "already in utxo set",
            "already in the mempool",
        ])
    }

    /// Whether a broadcast failed on its way, so that the node may have it all the same. The indexer
    /// gives such failures the status of a refusal.
    pub(super) fn leaves_doubt(&self) -> bool {
        if self.says(&["rpc error"]) {
            return !self.says(&["\"code\":-22", "\"code\":-25", "\"code\":-26"]);
        }
        let troubles = [
            "connection",
            "timeout",
            "timed out",
            "internal",
            "interrupt",
            "unavailable",
            "reply",
            "response",
            "txid",
            "<html",
        ];
        self.is_server_fault() || self.says(&troubles)
    }

    /// Whether a refusal is one that the transaction's own first arrival would cause.
    pub(super) fn blames_inputs(&self) -> bool {
        self.says(&["missing", "spent", "conflict"])
    }
}
