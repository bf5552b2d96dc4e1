//! Results, for people as labelled lines and for programs as one JSON object.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use covenantry::operate::{Offer, Outcome, Payout, Statement};
use covenantry::provider::TxStatus;
use covenantry::{Instance, Provider, Receipt};
use serde_json::{Map, Value, json};

use crate::{Error, Status, printable};

/// Both forms of a result, built side by side.
#[derive(Default)]
pub struct Report {
    lines: Vec<String>,
    fields: Map<String, Value>,
}

impl Report {
    pub fn line(&mut self, label: &str, text: impl Display) {
        self.lines.push(printable(&format!("{label:<9} {text}")));
    }

    /// A line that comes before all others.
    pub fn headline(&mut self, label: &str, text: impl Display) {
        self.line(label, text);
        self.lines.rotate_right(1);
    }

    pub fn lines(&mut self, text: impl Display) {
        self.lines.extend(text.to_string().lines().map(printable));
    }

    pub fn field(&mut self, key: &str, value: impl serde::Serialize) {
        self.fields.insert(key.to_owned(), json!(value));
    }

    /// A line and a field that say the same under the same name.
    pub fn both(&mut self, key: &str, value: impl Display + serde::Serialize) {
        self.line(key, &value);
        self.field(key, value);
    }

    /// A contract's coin, or its lack.
    pub fn coin(&mut self, coin: Option<&Instance>) {
        self.field("state", coin.map(Instance::state));
        self.field("value", coin.map_or(0, Instance::value));
        self.field("outpoint", coin.map(Instance::outpoint));
        let Some(coin) = coin else { return self.line("state", "none: the contract has ended") };
        self.line("state", coin.state());
        self.line("value", format!("{} sats", coin.value()));
        self.line("outpoint", coin.outpoint());
        if let Some((identity, name)) = coin.identity().zip(coin.name()) {
            self.both("identity", hex::encode(identity));
            self.both("name", hex::encode(name));
        }
    }

    /// A call's method, arguments and events.
    pub fn call(&mut self, receipt: &Receipt) {
        let call = receipt.call();
        self.line("call", &call);
        self.field("method", call.method);
        self.field("args", call.args);
        receipt.events.iter().for_each(|event| self.line("event", event));
        let events =
            receipt.events.iter().map(|it| json!({"name": it.name(), "fields": it.fields()}));
        self.field("events", events.collect::<Value>());
    }

    /// A call that was read from the chain.
    pub fn observed(provider: &dyn Provider, receipt: &Receipt) -> Report {
        let mut report = Report::default();
        report.both("txid", receipt.txid);
        report.call(receipt);
        let payout = |output| Payout::of(provider.target(), provider.network(), output);
        let payouts: Vec<Payout> = receipt.payouts().into_iter().map(payout).collect();
        payouts.iter().for_each(|payout| report.line("pays", payout));
        report.field("payouts", payouts);
        report.coin(receipt.next.as_ref());
        report
    }

    pub fn status(&mut self, status: TxStatus) {
        let height = if let TxStatus::Confirmed { height } = status { Some(height) } else { None };
        self.line(
            "status",
            height.map_or("waits for a block".to_owned(), |at| format!("in block {at}")),
        );
        self.field("height", height);
    }

    pub fn statement(&mut self, statement: &Statement) {
        self.lines(statement);
        if let Value::Object(fields) = json!(statement) {
            self.fields.extend(fields);
        }
    }

    pub fn into_json(self) -> Value {
        self.fields.into()
    }

    pub fn print(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        match json {
            true => writeln!(out, "{}", self.into_json())?,
            false => writeln!(out, "{}", self.lines.join("\n"))?,
        }
        Ok(Status::Ok)
    }
}

/// Prints an outcome, acknowledges it, and ends the process.
pub fn conclude(
    outcome: Outcome,
    is_dry_run: bool,
    json: bool,
    out: &mut impl Write,
) -> Result<Status, Error> {
    let mut report = Report::default();
    if let [earlier @ .., last] = &outcome.statements[..] {
        for statement in earlier {
            report.line(
                "first",
                format!(
                    "{} prepares a coin, for a fee of {} sats",
                    statement.txid,
                    statement.fee.unwrap_or(0)
                ),
            );
        }
        report.field("preparations", earlier);
        report.line("txid", last.txid);
        outcome.receipt.iter().for_each(|receipt| report.call(receipt));
        report.statement(last);
    }
    if outcome.coin.is_some() || outcome.receipt.is_some() {
        report.coin(outcome.coin.as_ref());
    }
    report.field("repeat", outcome.is_repeat);
    report.field("dryRun", is_dry_run);
    if outcome.is_repeat {
        report.line("note", "an earlier command made this transaction, so nothing more was paid");
    }
    if is_dry_run {
        report.line("note", "this was a dry run: nothing was sent");
    }
    report.print(json, out)?;
    out.flush()?;
    outcome.acknowledge()?;
    // A kill from here on would look like an interruption, so nothing is left to do.
    std::process::exit(0)
}

/// Saves an offer, and says what it still needs.
pub fn export(
    offer: &Offer,
    path: &Path,
    json: bool,
    out: &mut impl Write,
) -> Result<Status, Error> {
    offer.save(path)?;
    let mut report = Report::default();
    report.lines(offer);
    report.both("file", path.display().to_string());
    report.field("fee", offer.proposal().fee());
    report.print(json, out)
}
