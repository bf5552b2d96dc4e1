//! Standard locking scripts, and their text form.

use std::fmt;
use std::str::FromStr;

use bitcoin::address::NetworkUnchecked;
use serde::{Deserialize, Serialize};

use super::{KeyError, PubKey};
use crate::Target;
use crate::chain::{Network, TxOut, standard};

/// A standard locking script: P2PKH on either chain, and on Bitcoin also P2SH, P2WPKH, P2WSH or P2TR.
///
/// One that is read from a call or a state can hold any script of 22 to 34 bytes. A script of no known
/// kind is written as `0x` and hex, and [suits](Address::suits) no chain.
///
/// It is written for a regtest network unless it was parsed from, or moved [`on`](Address::on)
/// to, another. Two addresses are equal when their scripts are.
///
/// ```
/// use covenantry::{Address, Key};
///
/// let address = Address::p2wpkh(Key::from_seed("alice").public());
/// assert!(address.to_string().starts_with("bcrt1q"));
/// assert_eq!(address.to_string().parse(), Ok(address));
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    script: Vec<u8>,
    network: Network,
}

pub(super) fn prefixes(network: Network) -> bitcoin::Network {
    match network {
        Network::Simulated | Network::Regtest => bitcoin::Network::Regtest,
        Network::Test => bitcoin::Network::Testnet,
        Network::Main => bitcoin::Network::Bitcoin,
    }
}

/// The locking scripts that `key` can spend, the usual one first.
pub(crate) fn scripts(target: Target, key: PubKey) -> impl Iterator<Item = Vec<u8>> {
    let hash = key.hash160();
    let segwit =
        target.spec().has_segwit.then(|| [standard::p2wpkh(&hash), standard::p2tr(&key.x_only())]);
    segwit.into_iter().flatten().chain([standard::p2pkh(&hash)])
}

impl TxOut {
    /// Pays `value` to the hash of `key`, in the form that both chains share.
    pub fn p2pkh(value: u64, key: PubKey) -> TxOut {
        Address::p2pkh(key).output(value)
    }
}

impl Address {
    /// The least and the most bytes in its script.
    pub(crate) const LENGTHS: (usize, usize) = (22, 34);

    /// Pays to the hash of `key`.
    pub fn p2pkh(key: PubKey) -> Address {
        Address::simulated(standard::p2pkh(&key.hash160()))
    }

    /// Pays to the hash of `key` with segwit.
    pub fn p2wpkh(key: PubKey) -> Address {
        Address::simulated(standard::p2wpkh(&key.hash160()))
    }

    /// Pays to a taproot output key, which is used as it is, with no further tweak.
    pub fn p2tr(output_key: PubKey) -> Address {
        Address::simulated(standard::p2tr(&output_key.x_only()))
    }

    /// Where a wallet for `key` receives money: P2PKH on OP_CAT Layer, P2WPKH on Bitcoin.
    pub fn for_key(target: Target, key: PubKey) -> Address {
        if target.spec().has_segwit { Address::p2wpkh(key) } else { Address::p2pkh(key) }
    }

    /// The address of a locking script.
    ///
    /// # Errors
    /// If the script is not one of the five kinds.
    pub fn from_script(script: &[u8]) -> Result<Address, KeyError> {
        let program: Option<(u8, usize)> =
            standard::witness_program(script).map(|(version, program)| (version, program.len()));
        let known = standard::is_p2pkh(script)
            || standard::is_p2sh(script)
            || matches!(program, Some((0, 20 | 32) | (1, 32)));
        if known { Ok(Address::simulated(script.to_vec())) } else { Err(KeyError::AddressKind) }
    }

    /// Any script that a caller has stored where a contract has an address.
    pub(crate) fn stored(script: &[u8]) -> Address {
        Address::simulated(script.to_vec())
    }

    fn simulated(script: Vec<u8>) -> Address {
        Address { script, network: Network::Simulated }
    }

    /// The same script, written for `network`.
    #[must_use]
    pub fn on(self, network: Network) -> Address {
        Address { network, ..self }
    }

    /// Whether it was written for another network. One that was made from a key or a script, or
    /// read from a coin, names none.
    pub(crate) fn is_foreign_to(&self, network: Network) -> bool {
        self.network != Network::Simulated
            && (self.network == Network::Main) != (network == Network::Main)
    }

    /// The locking script.
    pub fn script(&self) -> &[u8] {
        &self.script
    }

    /// An output that pays `value` here.
    pub fn output(&self, value: u64) -> TxOut {
        TxOut::new(value, self.script.clone())
    }

    /// Whether it is written for this network, and only its owner can spend from it on `target`.
    /// OP_CAT Layer has neither segwit nor P2SH, so there only P2PKH is safe to pay.
    pub fn suits(&self, target: Target, network: Network) -> bool {
        (self.network == Network::Main) == (network == Network::Main)
            && Address::from_script(&self.script).is_ok()
            && (target.spec().has_segwit || standard::witness_program(&self.script).is_none())
            && (target.spec().has_p2sh || !standard::is_p2sh(&self.script))
    }
}

impl AsRef<[u8]> for Address {
    fn as_ref(&self) -> &[u8] {
        &self.script
    }
}

impl PartialEq for Address {
    fn eq(&self, other: &Address) -> bool {
        self.script == other.script
    }
}

impl Eq for Address {}

impl std::hash::Hash for Address {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.script.hash(state);
    }
}

impl FromStr for Address {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Address, KeyError> {
        if let Some(digits) = text.trim().strip_prefix("0x") {
            let (min, max) = Address::LENGTHS;
            let script =
                hex::decode(digits).ok().filter(|script| (min..=max).contains(&script.len()));
            return Ok(Address::stored(&script.ok_or(KeyError::Address)?));
        }
        let parsed: bitcoin::Address<NetworkUnchecked> =
            text.trim().parse().map_err(|_| KeyError::Address)?;
        let network: Network = [Network::Main, Network::Test]
            .into_iter()
            .find(|network| parsed.is_valid_for_network(prefixes(*network)))
            .unwrap_or(Network::Regtest);
        Ok(Address::from_script(parsed.assume_checked().script_pubkey().as_bytes())?.on(network))
    }
}

impl TryFrom<String> for Address {
    type Error = KeyError;

    fn try_from(text: String) -> Result<Address, KeyError> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> String {
        let script: &bitcoin::Script = bitcoin::Script::from_bytes(&address.script);
        match bitcoin::Address::from_script(script, prefixes(address.network)) {
            Ok(text) if Address::from_script(&address.script).is_ok() => text.to_string(),
            _ => format!("0x{}", hex::encode(&address.script)),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from(self.clone()))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Address({self})")
    }
}
