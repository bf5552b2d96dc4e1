//! `covenantry deploy` and `probe`.

use std::io::Write;
use std::path::PathBuf;

use covenantry::ir::Type;
use covenantry::operate::{Chain, Deposit, OperateError, Terms};
use covenantry::{Artifact, Dynamic, Provider};

use crate::options::{Connection, Keys, Sending, network_name};
use crate::report::{self, Report};
use crate::values::{self, Payees};
use crate::{Error, Status, progress, read_artifact};

#[derive(clap::Args)]
pub struct Options {
    /// A compiled contract
    artifact: PathBuf,
    /// Its props, as JSON or a file of JSON
    #[arg(long, value_name = "JSON")]
    props: Option<String>,
    /// Its first state, likewise, unless the contract declares one
    #[arg(long, value_name = "JSON")]
    state: Option<String>,
    /// The satoshis to lock
    #[arg(long, value_parser = values::sats, value_name = "SATS")]
    value: u64,
    /// Another party, by its public key, and its part of the value
    #[arg(long, value_name = "KEY=SATS")]
    stake: Vec<String>,
    /// Fungible CashTokens to lock too
    #[arg(long, value_name = "CATEGORY=COUNT", conflicts_with_all = ["stake", "export"])]
    tokens: Option<String>,
    #[command(flatten)]
    payees: Payees,
    /// The instance file to write
    #[arg(long, value_name = "FILE", required_unless_present_any = ["export", "dry_run"])]
    out: Option<PathBuf>,
    /// Write an offer for the other parties to sign, and send nothing
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    export: Option<PathBuf>,
    #[command(flatten)]
    sending: Sending,
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let terms =
            values::terms(read_artifact(&self.artifact)?, "--props", self.props.as_deref())?;
        let terms = self.payees.read()?.into_iter().fold(terms, Terms::paying);
        let (state, chain) = (self.first_state(terms.artifact())?, self.sending.open()?);
        let deposit = self.deposit(chain.provider())?;
        let named = |error| match error {
            OperateError::Call(covenantry::CallError::Value(why)) => Error::of("--state", why),
            OperateError::Call(why @ covenantry::CallError::UnsafeDeposit { .. }) => {
                Error::of("--value", why)
            }
            other => other.into(),
        };
        if let Some(path) = &self.export {
            let offer = self.sending.run(&chain, |operator| {
                operator
                    .offer_deployment(&terms, &state, &deposit, self.out.as_deref())
                    .map_err(named)
            })?;
            return report::export(&offer, path, json, out);
        }
        let path = self.out.clone().unwrap_or_default();
        let outcome = self.sending.run(&chain, |operator| {
            operator.deploy(&terms, &state, &deposit, &path).map_err(named)
        })?;
        report::conclude(outcome, self.sending.dry_run, json, out)
    }

    fn deposit(&self, provider: &dyn Provider) -> Result<Deposit, Error> {
        let mut deposit = Deposit::from(self.value);
        for text in &self.stake {
            let (party, value) = pair("--stake", text)?;
            let party = values::public_key(party, provider.target(), provider.network());
            deposit = deposit.stake(party.map_err(|why| Error::of("--stake", why))?, value);
        }
        let Some((category, amount)) =
            self.tokens.as_deref().map(|text| pair("--tokens", text)).transpose()?
        else {
            return Ok(deposit);
        };
        Ok(deposit.tokens(category.parse().map_err(|why| Error::of("--tokens", why))?, amount))
    }

    fn first_state(&self, artifact: &Artifact) -> Result<Dynamic, Error> {
        let has_fields =
            matches!(artifact.state_type(), Type::Record(shape) if !shape.fields.is_empty());
        match (&self.state, artifact.initial_state()) {
            (None, Some(declared)) => Ok(declared),
            (None, None) if has_fields => {
                Err(Error::of("--state", "the contract declares no first state, so give one"))
            }
            (given, _) => values::json("--state", given.as_deref()),
        }
    }
}

/// The two sides of `NAME=NUMBER`.
fn pair<'a>(flag: &str, text: &'a str) -> Result<(&'a str, u64), Error> {
    let (name, number) =
        text.rsplit_once('=').ok_or_else(|| Error::of(flag, "it needs `=` and an amount"))?;
    Ok((name, values::count(number).map_err(|why| Error::of(flag, why))?))
}

#[derive(clap::Args)]
pub struct Probe {
    /// Agree to pay its two small fees on a public network
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    connection: Connection,
}

impl Probe {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let chain = self.connection.open()?;
        let service = match &chain {
            Chain::Http(service) if service.check_deployment().is_err() => service,
            _ => return Err(Error::of("--chain", "this chain needs no probe")),
        };
        if service.network().is_public() && !self.yes {
            let why = format!(
                "a probe pays two fees on the {} network, so it needs this",
                network_name(service.network())
            );
            return Err(Error::of("--yes", why));
        }
        let txid = progress::during(Some(&chain), || {
            Ok::<_, Error>(service.probe(&self.keys.on(&chain)?[0])?)
        })?;
        let mut report = Report::default();
        report.both("probe", txid);
        report.print(json, out)
    }
}
