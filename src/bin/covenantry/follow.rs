//! `covenantry state`, `history` and `watch`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use covenantry::operate::{InstanceFile, News, OperateError};
use covenantry::{CallError, Instance, ProviderError, WalletError};
use serde_json::{Value, json};

use crate::options::Connection;
use crate::report::Report;
use crate::{Error, Status, progress};

#[derive(clap::Args)]
pub struct Options {
    /// An instance file
    instance: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

impl Options {
    pub fn state(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let (file, chain) = (InstanceFile::load(&self.instance)?, self.connection.open()?);
        let standing = progress::during(Some(&chain), || file.catch_up(&chain))?;
        let mut report = Report::default();
        report.both("contract", file.terms().artifact().name());
        report.both("props", file.terms().props());
        report.coin(standing.coins.first());
        if let Some(coin) = standing.coins.first() {
            report.status(chain.provider().status(coin.outpoint().txid)?);
        }
        for coin in standing.coins.iter().skip(1) {
            report.line(
                "and",
                format!(
                    "{} sats at {}, in the state {}",
                    coin.value(),
                    coin.outpoint(),
                    coin.state()
                ),
            );
        }
        let listed = |it: &Instance| json!({"state": it.state(), "value": it.value(), "outpoint": it.outpoint()});
        report.field("coins", standing.coins.iter().map(listed).collect::<Value>());
        let unsent = file.unsent(&chain)?;
        for txid in &unsent {
            report.line("unsent", format!("{txid}: repeat its command, or `submit` this file"));
        }
        report.field("unsent", unsent);
        report.print(json, out)
    }

    pub fn history(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let (file, chain) = (InstanceFile::load(&self.instance)?, self.connection.open()?);
        let history = progress::during(Some(&chain), || file.history(&chain))?;
        if !history.is_whole {
            drop(writeln!(io::stderr(), "warning: the chain has forgotten the earliest calls"));
        }
        let mut calls = history.calls.iter().map(|call| Report::observed(chain.provider(), call));
        if json {
            writeln!(out, "{}", calls.map(Report::into_json).collect::<Value>())?;
        } else if history.calls.is_empty() {
            writeln!(out, "no call yet")?;
        } else {
            calls.try_for_each(|call| paragraph(call, false, out))?;
        }
        Ok(Status::Ok)
    }
}

fn paragraph(report: Report, json: bool, out: &mut impl Write) -> Result<(), Error> {
    report.print(json, out)?;
    Ok(if json { Ok(()) } else { writeln!(out) }?)
}

#[derive(clap::Args)]
pub struct Watch {
    /// Leave out the calls that were made before
    #[arg(long)]
    new: bool,
    /// The seconds between two looks [default: 5 on a public network, and otherwise 0.2]
    #[arg(long, value_parser = interval, value_name = "SECONDS")]
    interval: Option<Duration>,
    #[command(flatten)]
    of: Options,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be 0.01 to 86400")
}

impl Watch {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let (file, chain) = (InstanceFile::load(&self.of.instance)?, self.of.connection.open()?);
        let usual =
            Duration::from_millis(if chain.provider().network().is_public() { 5_000 } else { 200 });
        let mut watch = file.watch();
        let mut news = progress::during(Some(&chain), || watch.poll(&chain))?;
        news.retain(|_| !self.new);
        loop {
            for item in news {
                let (call, is_undone) = match &item {
                    News::Called(call) => (call, false),
                    News::Undone(call) => (call, true),
                    _ => continue,
                };
                let mut report = Report::observed(chain.provider(), call);
                report.field("undone", is_undone);
                if is_undone {
                    report.headline("undone", "the chain no longer has this call");
                }
                paragraph(report, json, out)?;
            }
            out.flush()?;
            if watch.has_ended() {
                return Ok(Status::Ok);
            }
            std::thread::sleep(self.interval.unwrap_or(usual));
            news = match watch.poll(&chain) {
                Err(OperateError::Call(CallError::Wallet(WalletError::Provider(
                    lost @ ProviderError::Connection(_),
                )))) => {
                    drop(writeln!(io::stderr(), "warning: {lost}"));
                    Vec::new()
                }
                polled => polled?,
            };
        }
    }
}
