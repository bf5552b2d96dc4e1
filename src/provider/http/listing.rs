//! All the coins of a script, from the service's pages.
//!
//! The indexer makes a page from the next confirmed coins, takes out those that the mempool spends,
//! and fills the space with unconfirmed coins. So a short page need not be the last, and the two
//! kinds of coin each need a cursor of their own.

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::api::Api;
use crate::Address;
use crate::chain::{Coin, Network, OutPoint, TxOut, Txid, standard};
use crate::hash::sha256;
use crate::provider::{ProviderError, TxStatus};

/// The indexer's largest page, and the size that every service takes.
const PAGE_SIZES: [usize; 2] = [500, 50];
const MAX_COINS: usize = 100_000;
const ATTEMPTS: usize = 10;

#[derive(Deserialize)]
struct Listed {
    txid: Txid,
    vout: u32,
    value: u64,
    data: Option<String>,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Status {
    confirmed: bool,
}

impl Listed {
    fn outpoint(&self) -> OutPoint {
        OutPoint::new(self.txid, self.vout)
    }
}

struct Listing<'a> {
    api: &'a Api,
    script: &'a [u8],
    /// The route of the address or the script's hash, and what follows it for coins.
    owner: String,
    ending: &'static str,
    size: usize,
}

/// What reading the pages came to.
enum Pages {
    Whole(Vec<Coin>),
    /// A cursor left the chain meanwhile.
    Stale,
}

/// The unspent outputs with `script`. `spent` are outputs known to be spent in the mempool.
pub(super) fn coins(
    api: &Api,
    script: &[u8],
    network: Network,
    spent: &[OutPoint],
) -> Result<Vec<Coin>, ProviderError> {
    for _ in 0..ATTEMPTS {
        let tip = api.tip_hash()?;
        let (listing, first) = Listing::open(api, script, network)?;
        // A block moves coins between the two kinds, and can end a list without a word.
        if let Pages::Whole(coins) = listing.read(first, spent)?
            && api.tip_hash()? == tip
        {
            return Ok(coins);
        }
    }
    Err(ProviderError::Reply("the list of coins keeps changing while it is read".to_owned()))
}

impl<'a> Listing<'a> {
    /// Finds a route and a page size that the service takes, and gives the first page.
    fn open(
        api: &'a Api,
        script: &'a [u8],
        network: Network,
    ) -> Result<(Self, Vec<Listed>), ProviderError> {
        let has_address = standard::is_p2pkh(script);
        let (owner, endings): (String, &[&str]) = match Address::from_script(script) {
            Ok(address) if has_address => (format!("/address/{}", address.on(network)), &["utxos"]),
            _ => (format!("/scripthash/{}", hex::encode(sha256(script))), &["utxos", "utxo"]),
        };
        let mut error = ProviderError::Unsupported("list the coins of a script that is not P2PKH");
        for ending in endings {
            for size in PAGE_SIZES {
                let listing = Listing { api, script, owner: owner.clone(), ending, size };
                let route = listing.route(None);
                match api.ask::<Option<Vec<Listed>>>(&route)? {
                    Ok(page) => return Ok((listing, page.unwrap_or_default())),
                    Err(complaint) if !has_address && complaint.is_unknown_route() => break,
                    Err(complaint) => error = complaint.into_error(&route),
                }
            }
        }
        Err(error)
    }

    fn route(&self, after: Option<OutPoint>) -> String {
        let cursor = after.map(|at| format!("&after_txid={}&after_vout={}", at.txid, at.vout));
        format!(
            "{}/{}?max_utxos={}{}",
            self.owner,
            self.ending,
            self.size,
            cursor.unwrap_or_default()
        )
    }

    fn unusable(&self, why: impl std::fmt::Display) -> ProviderError {
        ProviderError::Reply(format!("the coins of {}: {why}", self.owner))
    }

    fn read(&self, first: Vec<Listed>, spent: &[OutPoint]) -> Result<Pages, ProviderError> {
        let (mut coins, mut seen) = (Vec::new(), FxHashSet::default());
        let (mut cursors, mut followed) = (self.hidden_cursors(spent)?, FxHashSet::default());
        let mut page = first;
        loop {
            cursors.extend(self.last_confirmed(&page)?);
            cursors.extend(page.last().map(Listed::outpoint));
            for Listed { txid, vout, value, data, .. } in page {
                let data = hex::decode(data.unwrap_or_default())
                    .map_err(|error| self.unusable(format!("data: {error}")))?;
                let outpoint = OutPoint::new(txid, vout);
                if seen.insert(outpoint) {
                    coins.push(Coin {
                        outpoint,
                        output: TxOut { value, script: self.script.to_vec(), data },
                    });
                }
            }
            if coins.len() > MAX_COINS {
                return Err(self.unusable(format!("there are more than the limit of {MAX_COINS}")));
            }
            let Some(cursor) = std::iter::from_fn(|| cursors.pop()).find(|at| followed.insert(*at))
            else {
                return Ok(Pages::Whole(coins));
            };
            let route = self.route(Some(cursor));
            page = match self.api.ask::<Option<Vec<Listed>>>(&route)? {
                Ok(page) => page.unwrap_or_default(),
                Err(complaint) if complaint.is_stale_cursor() => return Ok(Pages::Stale),
                Err(complaint) => return Err(complaint.into_error(&route)),
            };
            // A service that ignores cursors has still given a short list whole.
            if page.len() >= PAGE_SIZES[1] && page.iter().any(|listed| listed.outpoint() == cursor)
            {
                return Err(self.unusable("the pages repeat"));
            }
        }
    }

    /// The cursor for the confirmed coins, which come first in a page.
    fn last_confirmed(&self, page: &[Listed]) -> Result<Option<OutPoint>, ProviderError> {
        let mut failure = None;
        let count = page.partition_point(|listed| match &listed.status {
            Some(status) => status.confirmed,
            None => match self.api.status(listed.txid) {
                Ok(status) => matches!(status, TxStatus::Confirmed { .. }),
                Err(error) => {
                    failure = Some(error);
                    false
                }
            },
        });
        failure.map_or_else(|| Ok(page[..count].last().map(Listed::outpoint)), Err)
    }

    /// When the mempool spends a whole page of confirmed coins, no cursor past them is ever shown.
    /// The spent coins themselves serve as cursors.
    fn hidden_cursors(&self, spent: &[OutPoint]) -> Result<Vec<OutPoint>, ProviderError> {
        #[derive(Deserialize)]
        struct Unconfirmed {
            vin: Vec<Input>,
        }
        #[derive(Deserialize)]
        struct Input {
            txid: Txid,
            vout: u32,
            prevout: Option<Spent>,
        }
        #[derive(Deserialize)]
        struct Spent {
            #[serde(with = "hex")]
            scriptpubkey: Vec<u8>,
        }
        // The route is optional, so its complaint is no failure.
        let unconfirmed: Option<Vec<Unconfirmed>> =
            self.api.ask(&format!("{}/txs/mempool", self.owner))?.unwrap_or_default();
        let inputs = unconfirmed.into_iter().flatten().flat_map(|transaction| transaction.vin);
        let inputs = inputs
            .filter(|at| at.prevout.as_ref().is_none_or(|spent| spent.scriptpubkey == self.script));
        let mut cursors: Vec<OutPoint> = inputs.map(|at| OutPoint::new(at.txid, at.vout)).collect();
        cursors.extend(spent);
        cursors.sort_unstable();
        cursors.dedup();
        Ok(if cursors.len() < self.size { Vec::new() } else { cursors })
    }
}
