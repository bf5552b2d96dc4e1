//! Standard locking scripts, and their text form.

use std::fmt;
use std::str::FromStr;

use bitcoin::address::NetworkUnchecked;
use serde::{Deserialize, Serialize};

use super::{KeyError, PubKey, cashaddr};
use crate::Target;
use crate::chain::{Network, TxOut, standard};

/// A standard locking script: P2PKH on any chain, P2SH on Bitcoin and Bitcoin Cash, P2WPKH, P2WSH or
/// P2TR on Bitcoin, and P2SH32 on Bitcoin Cash.
///
/// One that is read from a call or a state can hold any script of 22 to 35 bytes. A script of no known
/// kind is written as `0x` and hex, and [suits](Address::suits) no chain.
///
/// It is written for a regtest network unless it was parsed from, or moved [`on`](Address::on)
/// to, another. It is written as CashAddr if it was parsed from that, or is
/// [`written_for`](Address::written_for) Bitcoin Cash. Two addresses are equal when their scripts are.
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
    form: Form,
}

/// How an address is written, which says something of its owner's wallet.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Made from a key or a script. It is written as Bitcoin's are.
    Unstated,
    Bitcoin,
    Cash {
        takes_tokens: bool,
    },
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
    /// Pays `value` to the hash of `key`, in the form that every chain shares.
    pub fn p2pkh(value: u64, key: PubKey) -> TxOut {
        Address::p2pkh(key).output(value)
    }
}

impl Address {
    /// The least and the most bytes in its script.
    pub(crate) const LENGTHS: (usize, usize) = (22, 34);
    /// With P2SH32.
    pub(crate) const WIDE_LENGTHS: (usize, usize) = (22, 35);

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

    /// Where a wallet for `key` receives money: P2WPKH on Bitcoin, and elsewhere P2PKH.
    pub fn for_key(target: Target, key: PubKey) -> Address {
        let usual = if target.spec().has_segwit { Address::p2wpkh } else { Address::p2pkh };
        usual(key).written_for(target)
    }

    /// The address of a locking script.
    ///
    /// # Errors
    /// If the script is not one of the six kinds.
    pub fn from_script(script: &[u8]) -> Result<Address, KeyError> {
        let program: Option<(u8, usize)> =
            standard::witness_program(script).map(|(version, program)| (version, program.len()));
        let known = standard::is_p2pkh(script)
            || standard::is_p2sh(script)
            || standard::is_p2sh32(script)
            || matches!(program, Some((0, 20 | 32) | (1, 32)));
        if known { Ok(Address::simulated(script.to_vec())) } else { Err(KeyError::AddressKind) }
    }

    /// Any script that a caller has stored where a contract has an address.
    pub(crate) fn stored(script: &[u8]) -> Address {
        Address::simulated(script.to_vec())
    }

    fn simulated(script: Vec<u8>) -> Address {
        let is_cash = standard::is_p2sh32(&script);
        let form = if is_cash { Form::Cash { takes_tokens: false } } else { Form::Unstated };
        Address { script, network: Network::Simulated, form }
    }

    /// The same script, written for `network`.
    #[must_use]
    pub fn on(self, network: Network) -> Address {
        Address { network, ..self }
    }

    /// The same script, written as `target`'s wallets write it.
    #[must_use]
    pub fn written_for(self, target: Target) -> Address {
        let form = match target.spec().tokens {
            Ok(()) => Form::Cash { takes_tokens: self.accepts_tokens() },
            Err(_) => Form::Unstated,
        };
        Address { form, ..self }
    }

    /// The same script as a CashAddr that accepts tokens. Only its owner can know that it does:
    /// a wallet that has not heard of tokens burns them.
    #[must_use]
    pub fn for_tokens(self) -> Address {
        Address { form: Form::Cash { takes_tokens: true }, ..self }
    }

    /// Whether it is a CashAddr of a token-aware type, which starts with `z` or `r`.
    pub fn accepts_tokens(&self) -> bool {
        self.form == Form::Cash { takes_tokens: true }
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
    ///
    /// A CashAddr suits only Bitcoin Cash. That chain also takes P2PKH in the older form that it
    /// shares with Bitcoin, but not P2SH, which is most often a Bitcoin wallet's segwit address.
    pub fn suits(&self, target: Target, network: Network) -> bool {
        let is_cash = target.spec().tokens.is_ok();
        let is_in_form = match self.form {
            Form::Unstated => true,
            Form::Bitcoin => !is_cash || standard::is_p2pkh(&self.script),
            Form::Cash { .. } => is_cash,
        };
        is_in_form
            && (is_cash || !standard::is_p2sh32(&self.script))
            && (self.network == Network::Main) == (network == Network::Main)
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
            let lengths = Address::WIDE_LENGTHS.0..=Address::WIDE_LENGTHS.1;
            let script = hex::decode(digits).ok().filter(|script| lengths.contains(&script.len()));
            return Ok(Address::stored(&script.ok_or(KeyError::Address)?));
        }
        let Ok(parsed) = text.trim().parse::<bitcoin::Address<NetworkUnchecked>>() else {
            let cashaddr::Parts { script, network, takes_tokens } = cashaddr::decode(text.trim())?;
            return Ok(Address { script, network, form: Form::Cash { takes_tokens } });
        };
        let network: Network = [Network::Main, Network::Test]
            .into_iter()
            .find(|network| parsed.is_valid_for_network(prefixes(*network)))
            .unwrap_or(Network::Regtest);
        let address = Address::from_script(parsed.assume_checked().script_pubkey().as_bytes())?;
        Ok(Address { network, form: Form::Bitcoin, ..address })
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
        if let Form::Cash { takes_tokens } = address.form
            && let Some(text) = cashaddr::encode(&address.script, address.network, takes_tokens)
        {
            return text;
        }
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
