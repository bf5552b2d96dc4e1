//! Deploying, with the instance file written first.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::arguments::pasted;
use super::attempt::Attempt;
use super::gate::GatedWallet;
use super::instance_file::{Start, exists, in_the_way, lock};
use super::offer::Purpose;
use super::terms::Mark;
use super::{InstanceFile, Offer, OperateError, Operator, Outcome, Terms};
use crate::chain::{Category, OutPoint, Transaction};
use crate::runtime::Deployment;
use crate::{Dynamic, Instance, PubKey, Signer, WalletError};

/// What a deployment locks, and who brings it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Deposit {
    value: u64,
    stakes: Vec<(PubKey, u64)>,
    tokens: Option<(Category, u64)>,
}

/// So many satoshis, all from the payer.
impl From<u64> for Deposit {
    fn from(value: u64) -> Deposit {
        Deposit { value, stakes: Vec::new(), tokens: None }
    }
}

impl Deposit {
    /// Has another party bring this part of the value.
    pub fn stake(mut self, party: PubKey, value: u64) -> Deposit {
        self.stakes.push((party, value));
        self
    }

    /// Adds the payer's fungible tokens, as [`deploy_with_tokens`](crate::Wallet::deploy_with_tokens)
    /// does. Such a deposit can have no stakes, and cannot be offered.
    pub fn tokens(self, category: Category, amount: u64) -> Deposit {
        Deposit { tokens: Some((category, amount)), ..self }
    }
}

/// Two deployments are the same request if they lock the same coin, whoever pays.
fn request(terms: &Terms, state: &Dynamic, deposit: &Deposit) -> Attempt {
    let tokens = deposit.tokens.map(|(category, amount)| (category.to_string(), amount));
    Attempt::new(&json!([hex::encode(terms.locking().id()), state, deposit.value, tokens]))
}

impl Operator<'_> {
    /// Locks `deposit` in a new instance, and writes its file at `path` before sending. If
    /// that file is this same deployment's, it is finished or found, and nothing more is paid.
    ///
    /// Each party with a stake must be a [cosigner](Operator::cosigner).
    ///
    /// # Errors
    /// If another file is at `path`, or as [`Wallet::deploy`](crate::Wallet::deploy).
    pub fn deploy(
        &self,
        terms: &Terms,
        state: &Dynamic,
        deposit: &Deposit,
        path: impl AsRef<Path>,
    ) -> Result<Outcome, OperateError> {
        self.deploying(terms, state, deposit, path.as_ref(), |wallet| {
            if deposit.stakes.is_empty() {
                let state = pasted(terms.artifact().state_type(), state);
                let (artifact, props, value) =
                    (terms.artifact(), terms.given_props(), deposit.value);
                return Ok(match deposit.tokens {
                    Some(tokens) => {
                        wallet.deploy_with_tokens(artifact, props, state, value, tokens)
                    }
                    None => wallet.deploy(artifact, props, state, value),
                }?);
            }
            let mut deployment = draft(wallet, terms, state, deposit)?;
            deployment.sign(self.payer())?;
            for (party, _) in deposit.stakes.iter().filter(|(_, stake)| *stake > 0) {
                let signer = self.signers.iter().find(|signer| signer.public() == *party);
                deployment.sign(signer.ok_or_else(|| {
                    OperateError::Invalid(format!(
                        "{party} has a stake, and cannot sign here: export the deployment"
                    ))
                })?)?;
            }
            Ok(deployment.send(wallet.provider)?)
        })
    }

    /// A deployment for the other parties to sign, signed by this operator's keys. With a `path`,
    /// it writes an instance file that finds the contract once any of them has sent it. On
    /// Bitcoin Cash the payer may first pay itself, for a coin that can make the contract's category.
    ///
    /// # Errors
    /// If a file is at `path`, or as [`Wallet::draft_deployment`](crate::Wallet::draft_deployment).
    pub fn offer_deployment(
        &self,
        terms: &Terms,
        state: &Dynamic,
        deposit: &Deposit,
        path: Option<&Path>,
    ) -> Result<Offer, OperateError> {
        let (plain, provider) = (terms.plain_state(state)?, self.chain.provider());
        let path = path.filter(|_| !self.is_dry_run);
        let _lock = path.map(lock).transpose()?;
        let mut attempt = request(terms, &plain, deposit);
        if let Some(path) = path
            && let Some(earlier) = self.earlier_deployment(path, &attempt)?
        {
            if earlier.landed(provider)?.is_some() {
                return Err(OperateError::in_file(path, "this contract is deployed already"));
            }
            attempt = earlier;
        }
        let export = |wallet: &GatedWallet<'_>| Ok(draft(wallet, terms, state, deposit)?.export());
        let (proposal, _) = self.sending(&terms.scripts(), |_| Ok(()), export)?;
        if attempt.could_stand_beside(provider, proposal.transaction())? {
            let why = "its earlier offer can still be sent, and so could this one: use that offer, \
                       or another instance file";
            return Err(OperateError::Unmet(why.into()));
        }
        attempt.add(provider.target(), proposal.transaction());
        let purpose = Purpose::Deployment { contract: terms.clone(), state: plain.clone() };
        let offer = self.signed_offer(proposal, purpose)?;
        let start = Start::Deployment { state: plain, attempt };
        path.map(|path| InstanceFile::new(path, self.chain, terms.clone(), start).save())
            .transpose()?;
        Ok(offer)
    }

    /// The attempt in the file at `path`, which must be for the same request if there is one.
    fn earlier_deployment(
        &self,
        path: &Path,
        request: &Attempt,
    ) -> Result<Option<Attempt>, OperateError> {
        if !exists(path)? {
            return Ok(None);
        }
        let file = InstanceFile::load(path).map_err(|_| in_the_way(path))?;
        file.check_chain(self.chain)?;
        match file.content.start {
            Start::Deployment { attempt, .. } if attempt.repeats(request) => Ok(Some(attempt)),
            _ => Err(in_the_way(path)),
        }
    }

    /// Finishes the deployment that the file at `path` records, or else lets `send` make one.
    pub(super) fn deploying(
        &self,
        terms: &Terms,
        state: &Dynamic,
        deposit: &Deposit,
        path: &Path,
        send: impl FnOnce(&GatedWallet<'_>) -> Result<Instance, OperateError>,
    ) -> Result<Outcome, OperateError> {
        let (state, provider) = (terms.plain_state(state)?, self.chain.provider());
        let _lock = (!self.is_dry_run).then(|| lock(path)).transpose()?;
        let mut attempt = request(terms, &state, deposit);
        let earlier = self.earlier_deployment(path, &attempt)?;
        if let Some(earlier) = &earlier {
            if let Some((deployment, statement)) = self.resume(earlier, &terms.scripts())? {
                let outpoint = OutPoint::new(deployment.txid(provider.target()), 0);
                // A dry run has only rehearsed it.
                let coin = terms.attach(provider, &Mark { outpoint, state }).ok();
                return Ok(Outcome { coin, ..Outcome::of(vec![statement], true) });
            }
            attempt = earlier.clone();
        }
        let record = |transaction: &Transaction| {
            // Any other only prepares the payer's coins.
            if transaction.outputs.first().is_none_or(|it| it.script != terms.locking().script()) {
                return Ok(());
            }
            attempt.add(provider.target(), transaction);
            let start = Start::Deployment { state: state.clone(), attempt: attempt.clone() };
            InstanceFile::new(path, self.chain, terms.clone(), start).save()
        };
        match self.sending(&terms.scripts(), record, send) {
            Ok((coin, statements)) => {
                Ok(Outcome { coin: Some(coin), ..Outcome::of(statements, false) })
            }
            Err(error) => {
                if earlier.is_none() && !self.is_dry_run && is_unsent(&error) {
                    drop(fs::remove_file(path));
                }
                Err(error)
            }
        }
    }
}

/// Whether the transaction that was recorded last is known not to have arrived.
pub(super) fn is_unsent(error: &OperateError) -> bool {
    use crate::CallError::Wallet;
    use crate::ProviderError::{FeeTooHigh, Limit};
    error.is_refusal()
        || matches!(
            error,
            OperateError::Call(Wallet(WalletError::Provider(FeeTooHigh { .. } | Limit(_))))
        )
}

fn draft(
    wallet: &GatedWallet<'_>,
    terms: &Terms,
    state: &Dynamic,
    deposit: &Deposit,
) -> Result<Deployment, OperateError> {
    let Deposit { value, stakes, tokens: None } = deposit else {
        let why = "a deployment with tokens has one payer, and cannot be exported";
        return Err(OperateError::Invalid(why.to_owned()));
    };
    let state = pasted(terms.artifact().state_type(), state);
    Ok(wallet.draft_deployment(terms.artifact(), terms.given_props(), state, *value, stakes)?)
}
