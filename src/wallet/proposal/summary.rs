//! A proposal as its signer reads it.

use std::fmt;

use super::{Proposal, Wanted, is_signed};
use crate::chain::{Capability, Token, Transaction, TxOut, sighash};
use crate::script::op;
use crate::{Address, Target};

fn describe_token(Token { category, amount, nft }: Token) -> String {
    let nft = nft.map(|nft| {
        let kind = match nft.capability {
            Capability::Immutable => "an immutable",
            Capability::Mutable => "a mutable",
            Capability::Minting => "a minting",
        };
        format!("{kind} NFT [{}]", hex::encode(nft.commitment))
    });
    let parts: Vec<String> =
        (amount > 0).then(|| format!("{amount} tokens")).into_iter().chain(nft).collect();
    format!("{} of {category}", parts.join(" and "))
}

fn describe(target: Target, output: &TxOut) -> String {
    let TxOut { value, script, data } = output;
    const SHOWN: usize = 83;
    let place: String = match Address::from_script(script).map(|_| script.as_slice()) {
        Ok([op::DUP, _, _, hash @ .., _, _]) => format!("P2PKH {}", hex::encode(hash)),
        Ok([op::HASH160, _, hash @ .., _]) => format!("P2SH {}", hex::encode(hash)),
        Ok([op::HASH256, _, hash @ .., _]) => format!("P2SH32 {}", hex::encode(hash)),
        Ok([op::ZERO, 20, hash @ ..]) => format!("P2WPKH {}", hex::encode(hash)),
        Ok([op::ZERO, _, hash @ ..]) => format!("P2WSH {}", hex::encode(hash)),
        Ok(script) => format!("P2TR {}", hex::encode(&script[2..])),
        Err(_) if script.len() <= SHOWN => format!("script {}", hex::encode(script)),
        Err(_) => format!("script with SHA-256 {}", hex::encode(crate::hash::sha256(script))),
    };
    let data = match output.token().filter(|_| target.spec().tokens.is_ok()) {
        Some(token) => format!(", {}", describe_token(token)),
        None if data.is_empty() => String::new(),
        None => format!(", data {}", hex::encode(data)),
    };
    format!("{value} sats, {place}{data}")
}

impl fmt::Display for Proposal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Transaction { inputs, outputs, lock_time, .. } = &self.transaction;
        if self.check_whole().is_err() {
            return write!(
                formatter,
                "on {}, a reply that does not say what it spends",
                self.target
            );
        }
        write!(formatter, "on {}, fee {} sats, lock time {lock_time}", self.target, self.fee())?;
        for (index, (input, prevout)) in inputs.iter().zip(&self.prevouts).enumerate() {
            let signed: &str = if is_signed(input) { " (signed)" } else { "" };
            write!(
                formatter,
                "\n  input {index}: {} at {}{signed}",
                describe(self.target, prevout),
                input.outpoint
            )?;
        }
        for (index, output) in outputs.iter().enumerate() {
            write!(formatter, "\n  output {index}: {}", describe(self.target, output))?;
        }
        for Wanted { input, key, sighash_type, signature, .. } in &self.wanted {
            let verb: &str = if signature.is_empty() { "needs" } else { "has" };
            write!(formatter, "\n  input {input} {verb} a signature by {}", hex::encode(key))?;
            let widening = if self.target.spec().tokens.is_ok() {
                sighash::FORK_ID | sighash::UTXOS
            } else {
                0
            };
            if sighash_type & !widening > sighash::ALL {
                write!(formatter, ", over only part of this (type {sighash_type:#04x})")?;
            }
        }
        Ok(())
    }
}
