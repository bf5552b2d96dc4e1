//! `covenantry address`, `balance`, `send` and `bump`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use covenantry::chain::{Category, Coin, Network, Token, TxOut, Txid};
use covenantry::operate::{Amount, Chain, InstanceFile, Payout, Terms};
use covenantry::{Target, Wallet, read_json};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::options::{self, Connection, Keys, Sending};
use crate::report::{self, Report};
use crate::{Error, Status, key, progress, read_artifact, values};

#[derive(clap::Args)]
pub struct AddressOf {
    /// An instance file, an artifact or a key file; otherwise --key
    file: Option<String>,
    /// The artifact's props, as JSON or a file of JSON
    #[arg(long, value_name = "JSON")]
    props: Option<String>,
    /// A key's chain, in place of --chain
    #[arg(long, value_parser = options::target())]
    target: Option<Target>,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    connection: Connection,
}

impl AddressOf {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let chain = self.connection.open_if_given()?;
        let provider = chain.as_ref().map(Chain::provider);
        let network = provider
            .map(|it| it.network())
            .or(self.connection.network)
            .unwrap_or(Network::Simulated);
        let mut report = Report::default();
        match self.file.as_deref() {
            Some(path) if !values::is_key_source(path) => {
                return Err(crate::secrets::no_such_file(path));
            }
            Some(path) if InstanceFile::is_at(path) => {
                contract(&mut report, InstanceFile::load(path)?.terms(), network)
            }
            Some(path)
                if self.props.is_some() || read_json::<IgnoredAny>(path, 256 << 20).is_ok() =>
            {
                let terms = values::terms(
                    read_artifact(Path::new(path))?,
                    "--props",
                    self.props.as_deref(),
                )?;
                contract(&mut report, &terms, network);
            }
            file => {
                let target = self.target.or(provider.map(|it| it.target()));
                let target = target.ok_or_else(|| {
                    Error::of("--target", "a key's address needs this, or --chain")
                })?;
                let account =
                    self.keys.derivation.account(file.or(self.keys.first()), target, network)?;
                key::describe(&mut report, &account, target, network);
            }
        }
        report.print(json, out)
    }
}

fn contract(report: &mut Report, terms: &Terms, network: Network) {
    let script = terms.locking().script();
    let address = Payout::of(terms.artifact().target(), network, &TxOut::new(0, script)).address;
    report.line(
        "address",
        address.as_deref().unwrap_or("none: this chain's covenants are bare scripts"),
    );
    report.field("address", address);
    report.both("id", hex::encode(terms.locking().id()));
    report.field("script", hex::encode(script));
    report.line("note", "use `deploy` to pay it: a plain payment has no state, and may be lost");
}

#[derive(clap::Args)]
pub struct Balance {
    /// A key file, a public key, an address or an instance file; otherwise --key
    who: Option<String>,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    connection: Connection,
}

impl Balance {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let chain = self.connection.open()?;
        let coins = progress::during(Some(&chain), || self.coins(&chain))?;
        let total = coins.iter().map(|coin| coin.output.value).fold(0, u64::saturating_add);
        let mut report = Report::default();
        report.line("balance", format!("{total} sats in {} coin(s)", coins.len()));
        report.field("balance", total);
        let listed = |coin: &Coin| json!({"outpoint": coin.outpoint, "value": coin.output.value});
        report.field("coins", coins.iter().map(listed).collect::<Value>());

        let (provider, mut held) =
            (chain.provider(), BTreeMap::<Category, (u64, Vec<Value>)>::new());
        let payouts = coins
            .iter()
            .map(|coin| Payout::of(provider.target(), provider.network(), &coin.output));
        for Token { category, amount, nft } in payouts.filter_map(|payout| payout.token) {
            let (sum, nfts) = held.entry(category).or_default();
            *sum = sum.saturating_add(amount);
            if let Some(nft) = nft {
                let (capability, commitment) =
                    (format!("{:?}", nft.capability).to_lowercase(), hex::encode(nft.commitment));
                report.line(
                    "nft",
                    format!("{capability}, of {category}, with the commitment 0x{commitment}"),
                );
                nfts.push(json!({"capability": capability, "commitment": commitment}));
            }
        }
        let mut tokens = Vec::new();
        for (category, (amount, nfts)) in held {
            if amount > 0 {
                report.line("tokens", format!("{amount} of {category}"));
            }
            tokens.push(json!({"category": category.to_string(), "amount": amount.to_string(), "nfts": nfts}));
        }
        report.field("tokens", tokens);
        report.print(json, out)
    }

    fn coins(&self, chain: &Chain) -> Result<Vec<Coin>, Error> {
        let provider = chain.provider();
        let (target, network) = (provider.target(), provider.network());
        match self.who.as_deref().or(self.keys.first()) {
            Some(path) if InstanceFile::is_at(path) => {
                let standing = InstanceFile::load(path)?.catch_up(chain)?;
                let coins =
                    standing.coins.iter().flat_map(|it| [it.coin()].into_iter().chain(it.purse()));
                Ok(coins.cloned().collect())
            }
            Some(text)
                if !values::is_key_source(text) && text.parse::<covenantry::PubKey>().is_err() =>
            {
                Ok(provider.coins(values::address(text, target, network)?.script())?)
            }
            source => {
                let signer = self.keys.derivation.signer(source, target, network, Some(chain))?;
                Ok(Wallet::new(provider, signer).coins()?)
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Send {
    /// An address, a public key or a key file
    to: String,
    /// Satoshis, or `all`; with --token, that many fungible tokens
    #[arg(required_unless_present = "nft")]
    amount: Option<String>,
    /// Send CashTokens of this category
    #[arg(long, value_name = "CATEGORY")]
    token: Option<Category>,
    /// Send the category's NFT that has this commitment
    #[arg(long, requires = "token", value_name = "HEX")]
    nft: Option<String>,
    /// Write an offer for the key's holder to sign, and send nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dry_run", "token"])]
    export: Option<PathBuf>,
    /// Where the payment is recorded until it has been reported [default: beside the key file, or in ~/.covenantry]
    #[arg(long, env = "COVENANTRY_RECORD", value_name = "FOLDER")]
    record: Option<PathBuf>,
    #[command(flatten)]
    sending: Sending,
}

impl Send {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let (amount, chain) = (self.amount()?, self.sending.open()?);
        let to = values::address(&self.to, chain.provider().target(), chain.provider().network())?;
        if let Some(path) = &self.export {
            let Amount::Sats(value) = amount else {
                return Err(Error::of("--export", "it needs a number of satoshis"));
            };
            let offer =
                self.sending.run(&chain, |operator| Ok(operator.offer_payment(&to, value)?))?;
            return report::export(&offer, path, json, out);
        }
        let outcome = self.sending.run(&chain, |operator| {
            let folder = match self.record.as_deref().or(self.sending.keys.folder()) {
                Some(folder) => folder.to_owned(),
                // Where some releases keep the record of a key from the environment.
                None if operator.is_recorded(&to, &amount, "") => PathBuf::new(),
                None => self.users_folder()?,
            };
            Ok(operator.send(&to, &amount, folder)?)
        })?;
        report::conclude(outcome, self.sending.dry_run, json, out)
    }

    /// A folder that is the same wherever the command is repeated.
    fn users_folder(&self) -> Result<PathBuf, Error> {
        let homeless = || Error::of("--record", "there is no home folder, so name one to use");
        let folder = std::env::home_dir().ok_or_else(homeless)?.join(".covenantry");
        if !self.sending.dry_run {
            let unusable = |why| Error::of("--record", format!("{}: {why}", folder.display()));
            std::fs::create_dir_all(&folder).map_err(unusable)?;
        }
        Ok(folder)
    }

    fn amount(&self) -> Result<Amount, Error> {
        let bad = |why| Error::of("AMOUNT", why);
        Ok(match (self.token, self.amount.as_deref().unwrap_or("0")) {
            (None, "all") => Amount::All,
            (None, sats) => Amount::Sats(values::sats(sats).map_err(bad)?),
            (Some(category), count) => {
                let nft =
                    self.nft.as_deref().map(|digits| hex::decode(digits.trim_start_matches("0x")));
                let nft = nft.transpose().map_err(|why| Error::of("--nft", why))?;
                Amount::Tokens { category, fungible: values::count(count).map_err(bad)?, nft }
            }
        })
    }
}

#[derive(clap::Args)]
pub struct Bump {
    /// An instance file, for its latest transaction, or a transaction's id
    #[arg(value_name = "INSTANCE|TXID")]
    what: String,
    /// Take the higher fee from the transaction's only output, as after `send all`
    #[arg(long)]
    sweep: bool,
    #[command(flatten)]
    sending: Sending,
}

impl Bump {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let chain = self.sending.open()?;
        let rate = self.sending.fee_rate.map_or_else(|| chain.provider().fee_rate(), Ok)?;
        let outcome = self.sending.run(&chain, |operator| {
            Ok(match self.what.parse::<Txid>() {
                Ok(txid) if self.sweep => operator.bump_sweep(txid, rate)?,
                Ok(txid) => operator.bump(txid, rate)?,
                Err(_) if self.sweep => {
                    return Err(Error::of("--sweep", "it needs a transaction's id"));
                }
                Err(_) => operator.bump_latest(&self.what, rate)?,
            })
        })?;
        report::conclude(outcome, self.sending.dry_run, json, out)
    }
}
