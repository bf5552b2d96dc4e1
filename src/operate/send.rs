//! Plain payments that a repeat does not make twice.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::attempt::Attempt;
use super::deploy::is_unsent;
use super::gate::GatedWallet;
use super::instance_file::{Header, exists, lock};
use super::offer::Purpose;
use super::outcome::Closing;
use super::{Offer, OperateError, Operator, Outcome};
use crate::chain::{Category, Token, Transaction, TxOut, Txid};
use crate::hash::sha256;
use crate::input::{self, MAX_SIZE};
use crate::replace::replace_file;
use crate::wallet::Funding;
use crate::{Address, Signer, Wallet, WalletError};

const FORMAT: &str = "covenantry-payment";
const VERSION: u64 = 1;

/// What a payment sends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Amount {
    /// So many satoshis.
    Sats(u64),
    /// Every coin that is worth its fee, as [`Wallet::sweep`] takes them.
    All,
    /// CashTokens of one category.
    Tokens {
        /// The category.
        category: Category,
        /// How many fungible ones.
        fungible: u64,
        /// The commitment of an NFT that the payer holds.
        nft: Option<Vec<u8>>,
    },
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: String,
    version: u64,
    attempt: Attempt,
}

fn record_path(request: &serde_json::Value, folder: &Path) -> PathBuf {
    let name = hex::encode(&sha256(request.to_string().as_bytes())[..8]);
    folder.join(format!("covenantry-payment-{name}.json"))
}

fn read(path: &Path) -> Result<Attempt, Box<dyn std::error::Error>> {
    let text = input::read_file(path, MAX_SIZE)?;
    Header::check(&text, FORMAT, VERSION)?;
    Ok(input::json::<Record>(&text, MAX_SIZE)?.attempt)
}

impl Operator<'_> {
    /// Pays an address.
    ///
    /// The transaction is recorded in a file in `folder` before it is sent. Until the outcome is
    /// [acknowledged](Outcome::acknowledge), which removes that file, the same payment by the same
    /// payer is finished or found, and not made again.
    ///
    /// # Errors
    /// If `folder` cannot be written, or as [`Wallet::pay`].
    pub fn send(
        &self,
        to: &Address,
        amount: &Amount,
        folder: impl AsRef<Path>,
    ) -> Result<Outcome, OperateError> {
        self.paying(&self.request(to, amount), folder.as_ref(), |wallet| match amount {
            Amount::Sats(value) => wallet.pay(to, *value),
            Amount::All => wallet.sweep(to),
            Amount::Tokens { category, fungible, nft } => {
                let held = |commitment: &Vec<u8>| {
                    let nfts = wallet.tokens()?.remove(category).unwrap_or_default().nfts;
                    let found = nfts.into_iter().find(|nft| nft.commitment == *commitment);
                    found.ok_or(WalletError::MissingNft(*category))
                };
                let nft = nft.as_ref().map(held).transpose()?;
                wallet.send_tokens(to, &Token { category: *category, amount: *fungible, nft })
            }
        })
    }

    /// Whether `folder` has a record of this payment, so that [`send`](Operator::send) would take
    /// it for a repeat.
    pub fn is_recorded(&self, to: &Address, amount: &Amount, folder: impl AsRef<Path>) -> bool {
        record_path(&self.request(to, amount), folder.as_ref()).exists()
    }

    /// All that makes two payments the same one.
    fn request(&self, to: &Address, amount: &Amount) -> serde_json::Value {
        let what = match amount {
            Amount::Sats(value) => json!(value),
            Amount::All => json!("all"),
            Amount::Tokens { category, fungible, nft } => {
                json!([category.to_string(), fungible, nft])
            }
        };
        let provider = self.chain.provider();
        let network = super::chain::network_name(provider.network());
        json!([provider.target(), network, self.payer().public(), [hex::encode(to.script()), what]])
    }

    /// A payment for a key that is held elsewhere to sign.
    ///
    /// # Errors
    /// As [`Wallet::quote`].
    pub fn offer_payment(&self, to: &Address, value: u64) -> Result<Offer, OperateError> {
        let wallet = Wallet::new(self.chain.provider(), self.payer()).fees(self.fees);
        let payment = wallet.fund(Funding::new(vec![self.output(to, value)?]))?;
        self.signed_offer(payment.export(), Purpose::Payment)
    }

    fn output(&self, to: &Address, value: u64) -> Result<TxOut, WalletError> {
        let provider = self.chain.provider();
        let suits = to.suits(provider.target(), provider.network());
        if suits { Ok(to.output(value)) } else { Err(WalletError::WrongChain(to.clone())) }
    }

    fn paying(
        &self,
        request: &serde_json::Value,
        folder: &Path,
        pay: impl FnOnce(&GatedWallet<'_>) -> Result<Txid, WalletError>,
    ) -> Result<Outcome, OperateError> {
        let provider = self.chain.provider();
        let path = record_path(request, folder);
        let held = (!self.is_dry_run).then(|| lock(&path)).transpose()?;

        let mut resumed = None;
        if exists(&path)? {
            let earlier = read(&path).map_err(|why| OperateError::in_file(&path, why))?;
            resumed = self.resume(&earlier, &[]).map_err(|error| match error {
                OperateError::Unmet(why) => {
                    OperateError::Unmet(format!("{}: {why}", path.display()))
                }
                other => other,
            })?;
        }
        let mut attempt = Attempt::new(request);
        let record = |transaction: &Transaction| {
            attempt.add(provider.target(), transaction);
            let record =
                Record { format: FORMAT.to_owned(), version: VERSION, attempt: attempt.clone() };
            let text = serde_json::to_string_pretty(&record).expect("every key is a string") + "\n";
            replace_file(&path, text.as_bytes(), MAX_SIZE)
                .map_err(|why| OperateError::in_file(&path, why))
        };
        let outcome = match resumed {
            Some((_, statement)) => Outcome::of(vec![statement], true),
            None => match self.sending(&[], record, |wallet| Ok(pay(wallet)?)) {
                Ok((_, statements)) => Outcome::of(statements, false),
                Err(error) => {
                    if held.is_some() && is_unsent(&error) {
                        drop(fs::remove_file(&path));
                    }
                    return Err(error);
                }
            },
        };
        Ok(Outcome { closing: held.map(|held| (Closing::Remove(path), held)), ..outcome })
    }
}
