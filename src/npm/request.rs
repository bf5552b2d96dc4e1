//! Reading a request's fields. A fault in one is reported under the field's name.

use std::any::Any;
use std::fmt::Display;
use std::rc::Rc;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, Outcome, objects};
use crate::chain::{MAX_MONEY, Network};
use crate::{Address, Dynamic, Provider, PubKey, WalletError};

pub(super) const NETWORKS: [(&str, Network); 4] = [
    ("simulated", Network::Simulated),
    ("regtest", Network::Regtest),
    ("test", Network::Test),
    ("main", Network::Main),
];

pub(super) struct Request(Value);

impl Request {
    pub(super) fn parse(text: &str) -> Outcome<Request> {
        serde_json::from_str(text).map(Request).map_err(Error::invalid)
    }

    pub(super) fn unknown(&self) -> Error {
        Error::invalid(format!("there is no operation {}", self.0["op"]))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, name: &str) -> Outcome<T> {
        T::deserialize(&self.0[name]).map_err(|why| Error::field(name, why))
    }

    /// What `read` makes of a field, if it is there.
    pub(super) fn optional<T>(
        &self,
        name: &str,
        read: fn(&Self, &str) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        if self.0[name].is_null() { Ok(None) } else { read(self, name).map(Some) }
    }

    pub(super) fn text(&self, name: &str) -> Outcome<&str> {
        self.0[name].as_str().ok_or_else(|| Error::field(name, "it must be a string"))
    }

    pub(super) fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Outcome<T> {
        self.text(name)?.parse().map_err(|why| Error::field(name, why))
    }

    /// A `bigint` arrives as its digits.
    pub(super) fn sats(&self, name: &str) -> Outcome<u64> {
        let sats = self.parsed(name).ok().filter(|sats| *sats <= MAX_MONEY);
        sats.ok_or_else(|| Error::field(name, format!("it must be a bigint from 0 to {MAX_MONEY}")))
    }

    pub(super) fn network(&self, name: &str) -> Outcome<Network> {
        let found = NETWORKS.iter().find(|(known, _)| self.0[name] == *known);
        found.map(|(_, network)| *network).ok_or_else(|| Error::field(name, "it names no network"))
    }

    /// An address on the provider's chain, or a public key's usual one.
    pub(super) fn address(&self, name: &str, provider: &impl Provider) -> Outcome<Address> {
        if let Ok(key) = self.parsed::<PubKey>(name) {
            return Ok(Address::for_key(provider.target(), key).on(provider.network()));
        }
        let address: Address = self.parsed(name)?;
        let suits = address.suits(provider.target(), provider.network());
        if suits { Ok(address) } else { Err(WalletError::WrongChain(address).into()) }
    }

    /// Props, a state or arguments.
    pub(super) fn record(&self, name: &str) -> Dynamic {
        self.0[name].clone().into()
    }

    pub(super) fn list(&self, name: &str) -> Outcome<Vec<Request>> {
        let parts =
            self.0[name].as_array().ok_or_else(|| Error::field(name, "it must be an array"))?;
        Ok(parts.iter().cloned().map(Request).collect())
    }

    pub(super) fn object<T: Any>(&self, name: &str) -> Outcome<Rc<T>> {
        objects::get(self.get(name)?)
    }
}
