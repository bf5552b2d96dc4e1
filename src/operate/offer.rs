//! A proposal on its way between parties, with what it takes to check and to complete it.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chain::network_name;
use super::instance_file::{exists, in_the_way};
use super::terms::Mark;
use super::{Chain, OperateError, Operator, Statement, Terms};
use crate::artifact::outline;
use crate::chain::{Network, OutPoint};
use crate::keys::{family, scripts};
use crate::replace::replace_file;
use crate::text::escaped;
use crate::wallet::Proposal;
use crate::{CallError, Dynamic, DynamicCall, PubKey, Signer, WalletError, input};

const VERSION: u64 = 1;
/// That of a proposal.
const MAX_SIZE: u64 = 16 << 20;

/// A [`Proposal`] with the contracts that it deploys or calls, so that any party can read, sign and
/// submit it from this one file. The file is JSON that [`Proposal::decode`] reads too, and on
/// tapscript its `psbt` is a PSBT for any wallet. A bare proposal loads as a payment.
#[derive(Clone, Debug)]
pub struct Offer {
    pub(super) proposal: Proposal,
    /// None for a bare proposal.
    pub(super) cover: Option<Cover>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cover {
    version: u64,
    network: String,
    pub(super) purpose: Purpose,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Purpose {
    Payment,
    Deployment { state: Dynamic, contract: Terms },
    Calls { payer: PubKey, calls: Vec<Offered> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Offered {
    pub(super) coin: Mark,
    pub(super) call: DynamicCall,
    pub(super) contract: Terms,
}

#[derive(Deserialize)]
struct Covered<T> {
    offer: Option<T>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

fn read(path: &Path) -> Result<Offer, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
    let proposal = Proposal::read(&bytes[..])?;
    let text = input::read(&bytes[..], MAX_SIZE).unwrap_or_default();
    let cover = match input::json(&text, MAX_SIZE) {
        Ok(Covered { offer: Some(Versioned { version }) }) if version != VERSION => {
            return Err(format!(
                "the offer has version {version}, and this release reads {VERSION}"
            )
            .into());
        }
        _ if text.contains("\"offer\"") => input::json::<Covered<Cover>>(&text, MAX_SIZE)?.offer,
        _ => None,
    };
    if let Some(Cover { purpose: Purpose::Calls { calls, .. }, .. }) = &cover
        && calls.is_empty()
    {
        return Err("the offer lists no call".into());
    }
    Ok(Offer { proposal, cover })
}

impl Offer {
    /// Reads an offer, or a proposal in any form.
    ///
    /// # Errors
    /// If the file is neither, has a newer version, or passes 16 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Offer, OperateError> {
        read(path.as_ref()).map_err(|why| OperateError::in_file(path.as_ref(), why))
    }

    /// Writes it, over nothing but another offer or proposal.
    ///
    /// # Errors
    /// If another file is at `path`, or none can be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), OperateError> {
        let (path, encoded) = (path.as_ref(), self.proposal.encode());
        if exists(path)? && read(path).is_err() {
            return Err(in_the_way(path));
        }
        let text = match &self.cover {
            None => encoded,
            Some(cover) => {
                let mut document: Value =
                    serde_json::from_str(&encoded).unwrap_or(json!({"psbt": encoded}));
                document["offer"] = json!(cover);
                outline(&document.to_string())
            }
        };
        replace_file(path, (text + "\n").as_bytes(), MAX_SIZE)
            .map_err(|why| OperateError::in_file(path, why))
    }

    /// The transaction, with the signatures that it has so far.
    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    /// The network that it says it is for. A bare proposal names none.
    pub fn network(&self) -> Option<Network> {
        let all = [Network::Simulated, Network::Regtest, Network::Test, Network::Main];
        all.into_iter()
            .find(|it| self.cover.as_ref().is_some_and(|cover| cover.network == network_name(*it)))
    }

    /// The contracts that it says it deploys or calls. Compare them with the ones that you agreed on.
    pub fn contracts(&self) -> Vec<&Terms> {
        match self.purpose() {
            Purpose::Payment => Vec::new(),
            Purpose::Deployment { contract, .. } => vec![contract],
            Purpose::Calls { calls, .. } => calls.iter().map(|offered| &offered.contract).collect(),
        }
    }

    /// Checks that the transaction deploys or spends the contracts that the offer names, and with
    /// a `chain`, that its coins are there as it says. It gives a line for each contract.
    ///
    /// # Errors
    /// If any of that is not so, or the offer is for another chain.
    pub fn check(
        &self,
        network: Network,
        chain: Option<&Chain>,
    ) -> Result<Vec<String>, OperateError> {
        self.check_network(network)?;
        if let Some(provider) = chain.map(Chain::provider) {
            if provider.target() != self.proposal.target() {
                let (artifact, provider) = (self.proposal.target(), provider.target());
                return Err(CallError::WrongTarget { artifact, provider }.into());
            }
            self.proposal.check_coins(provider).map_err(|error| match error {
                WalletError::Invalid(why) => OperateError::Unmet(why),
                other => other.into(),
            })?;
        }
        let undeclared = self.undeclared();
        if let (Some(_), Some(coin)) = (&self.cover, undeclared.first()) {
            let why = format!("the offer spends a contract's coin at {coin}, and does not say so");
            return Err(OperateError::Unmet(why));
        }
        let name =
            |terms: &Terms| format!("{} {}", escaped(terms.artifact().name()), terms.props());
        match self.purpose() {
            Purpose::Payment => Ok(undeclared
                .iter()
                .map(|coin| format!("spends    a contract's coin at {coin}"))
                .collect()),
            Purpose::Deployment { contract, state } => {
                contract.artifact().read_deployment(
                    &self.proposal,
                    contract.props(),
                    state.clone(),
                )?;
                Ok(vec![format!(
                    "deploys   {} in the state {}",
                    name(contract),
                    contract.plain_state(state)?
                )])
            }
            Purpose::Calls { calls, .. } => {
                let line = |Offered { coin, contract, .. }: &Offered| {
                    let mut spent =
                        self.proposal.transaction().inputs.iter().zip(self.proposal.prevouts());
                    if !spent.any(|(at, it)| {
                        at.outpoint == coin.outpoint && it.script == contract.locking().script()
                    }) {
                        return Err(CallError::NotACall(format!(
                            "no input spends {}",
                            coin.outpoint
                        ))
                        .into());
                    }
                    let next = match chain {
                        Some(chain) => {
                            Some(contract.attach(chain.provider(), coin)?.read_call(&self.proposal))
                        }
                        None => None,
                    };
                    let end = match next {
                        Some(Ok(Some(state))) => format!(", and leaves it in the state {state}"),
                        Some(Ok(None)) => ", and ends it".to_owned(),
                        Some(Err(why)) => format!(", and its next state cannot be read: {why}"),
                        None => String::new(),
                    };
                    Ok(format!("spends    {} at {}{end}", name(contract), coin.outpoint))
                };
                calls.iter().map(line).collect()
            }
        }
    }

    /// What it pays, as the holders of `signers` see it.
    pub fn statement(&self, network: Network, signers: &[impl Signer]) -> Statement {
        let target = self.proposal.target();
        let own: Vec<_> =
            signers.iter().flat_map(family).flat_map(|key| scripts(target, key)).collect();
        let spent = Some(self.proposal.prevouts()).filter(|spent| !spent.is_empty());
        Statement::new((target, network), self.proposal.transaction(), spent, &own, &self.scripts())
    }

    /// Signs the coins and the arguments that are `signer`'s. [Check](Offer::check) it first.
    ///
    /// # Errors
    /// If the offer is for another network, or as [`Proposal::sign`].
    pub fn sign(&mut self, signer: &impl Signer, network: Network) -> Result<(), OperateError> {
        self.check_network(network)?;
        Ok(self.proposal.sign(signer, network)?)
    }

    pub(super) fn purpose(&self) -> &Purpose {
        self.cover.as_ref().map_or(&Purpose::Payment, |cover| &cover.purpose)
    }

    /// The scripts that count as the contract. Its payees do not, since the offer's maker chose them.
    pub(super) fn scripts(&self) -> Vec<Vec<u8>> {
        self.contracts().into_iter().flat_map(Terms::own_scripts).collect()
    }

    /// Each contract's coin that it asks a signature for, and does not declare.
    fn undeclared(&self) -> Vec<OutPoint> {
        let calls = match self.purpose() {
            Purpose::Calls { calls, .. } => &calls[..],
            Purpose::Payment | Purpose::Deployment { .. } => &[],
        };
        let inputs = self.proposal.transaction().inputs.iter().enumerate();
        let hidden = inputs.filter(|(at, input)| {
            self.proposal.asks_argument_at(*at)
                && calls.iter().all(|call| call.coin.outpoint != input.outpoint)
        });
        hidden.map(|(_, input)| input.outpoint).collect()
    }

    pub(super) fn check_network(&self, network: Network) -> Result<(), OperateError> {
        match self.cover.as_ref().map(|cover| &cover.network) {
            Some(own) if own != network_name(network) => Err(OperateError::Invalid(format!(
                "the offer's network is `{own}`, not `{}`",
                network_name(network)
            ))),
            _ => Ok(()),
        }
    }
}

/// The proposal's own summary, with each input and each signature that it needs.
impl fmt::Display for Offer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.proposal.fmt(formatter)
    }
}

impl Operator<'_> {
    /// An offer with every signature that this operator's keys can give.
    pub(super) fn signed_offer(
        &self,
        proposal: Proposal,
        purpose: Purpose,
    ) -> Result<Offer, OperateError> {
        let network = self.chain.provider().network();
        let cover = Cover { version: VERSION, network: network_name(network).to_owned(), purpose };
        let mut offer = Offer { proposal, cover: Some(cover) };
        self.approve(&offer.statement(network, &self.signers))?;
        for signer in self.signers.iter().filter(|_| !self.is_dry_run) {
            match offer.proposal.sign(signer, network) {
                // A key that is only watched signs where it is kept.
                Ok(()) | Err(WalletError::NothingToSign(_) | WalletError::Sign(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(offer)
    }
}
