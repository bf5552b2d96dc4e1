//! `covenantry sim`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;

use covenantry::chain::{FeeRate, Network};
use covenantry::provider::{ElectrumServer, HttpServer, LedgerFile};
use covenantry::{MemoryProvider, Provider, Target};

use crate::report::Report;
use crate::{Error, Status, in_file, options, progress, values};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an empty ledger
    New {
        #[command(flatten)]
        ledger: Ledger,
        /// The chain whose rules it has
        #[arg(long, value_parser = options::target())]
        target: Target,
        #[command(flatten)]
        settings: Settings,
    },
    /// Give somebody a coin
    Fund {
        #[command(flatten)]
        ledger: Ledger,
        /// A key file, a public key or an address
        who: String,
        /// The coin's value
        #[arg(value_parser = values::sats)]
        sats: u64,
    },
    /// Add blocks, of which the first takes every waiting transaction
    Mine {
        #[command(flatten)]
        ledger: Ledger,
        /// How many
        #[arg(default_value_t = 1)]
        blocks: u32,
    },
    /// Mine one block with a later median time
    Time {
        #[command(flatten)]
        ledger: Ledger,
        /// How much later
        #[arg(required_unless_present = "to")]
        seconds: Option<u32>,
        /// Move to this Unix time instead
        #[arg(long, conflicts_with = "seconds", value_name = "TIME")]
        to: Option<u32>,
    },
    /// Change how it mines and what it charges
    Set {
        #[command(flatten)]
        ledger: Ledger,
        #[command(flatten)]
        settings: Settings,
    },
    /// Show its height, its time and what waits
    Show {
        #[command(flatten)]
        ledger: Ledger,
    },
    /// Put it on loopback until this is stopped, and print its URL
    Serve {
        #[command(flatten)]
        ledger: Ledger,
        /// The port; 0 takes any free one
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
}

#[derive(clap::Args)]
pub struct Ledger {
    /// The ledger's file
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Whether each transaction is mined at once, as at first, or waits for `sim mine`
    #[arg(long, value_name = "true|false")]
    auto_mine: Option<bool>,
    /// The rate that it quotes and the least that it relays, in satoshis a virtual byte; at first 1
    #[arg(long, value_parser = values::fee_rate, value_name = "RATE")]
    fee_rate: Option<FeeRate>,
}

impl Settings {
    fn apply(&self, chain: &MemoryProvider) {
        self.auto_mine.into_iter().for_each(|on| chain.set_auto_mine(on));
        self.fee_rate.into_iter().for_each(|rate| chain.set_fee_rate(rate));
    }
}

impl Ledger {
    fn open(&self) -> Result<LedgerFile, Error> {
        progress::during(None, || LedgerFile::open(&self.file))
            .map_err(|why| in_file(&self.file, why))
    }

    fn change(&self, change: impl FnOnce(&MemoryProvider)) -> Result<Report, Error> {
        let changed = self.open()?.update(|chain| {
            change(chain);
            summary(chain)
        });
        changed.map_err(|why| in_file(&self.file, why))
    }
}

fn summary(chain: &MemoryProvider) -> Report {
    let mut report = Report::default();
    report.both("target", chain.target());
    report.both("height", chain.height());
    report.both("time", chain.median_time());
    chain.mempool().iter().for_each(|txid| report.line("waiting", txid));
    report.field("waiting", chain.mempool());
    report
}

impl Command {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let report = match self {
            Command::New { ledger: Ledger { file }, target, settings } => {
                let chain = MemoryProvider::new(target);
                settings.apply(&chain);
                LedgerFile::create(&file, &chain).map_err(|why| in_file(&file, why))?;
                summary(&chain)
            }
            Command::Fund { ledger, who, sats } => fund(&ledger, &who, sats)?,
            Command::Mine { ledger, blocks } => ledger.change(|chain| chain.mine(blocks))?,
            Command::Time { ledger, seconds, to } => ledger.change(|chain| match to {
                Some(time) => chain.advance_to_time(time),
                None => chain.advance_time(seconds.unwrap_or(0)),
            })?,
            Command::Set { ledger, settings } => ledger.change(|chain| settings.apply(chain))?,
            Command::Show { ledger } => {
                summary(&ledger.open()?.view().map_err(|why| in_file(&ledger.file, why))?)
            }
            Command::Serve { ledger, port } => return serve(ledger.open()?, port, json, out),
        };
        report.print(json, out)
    }
}

fn fund(ledger: &Ledger, who: &str, sats: u64) -> Result<Report, Error> {
    let file = ledger.open()?;
    let address = values::address(who, file.target(), Network::Simulated)?;
    let minted = file.update(|chain| chain.mint(vec![address.output(sats)]));
    let coins =
        minted.map_err(|why| in_file(&ledger.file, why))?.map_err(|why| Error::of("SATS", why))?;
    let mut report = Report::default();
    report.both("address", address);
    report.both("value", sats);
    report.both("outpoint", coins[0].outpoint);
    Ok(report)
}

fn serve(ledger: LedgerFile, port: u16, json: bool, out: &mut impl Write) -> Result<Status, Error> {
    let (ledger, taken) = (Arc::new(ledger), |why| Error::of("--port", why));
    // Each server runs for as long as it is held.
    let (electrum, http);
    let url = match ElectrumServer::start(ledger.clone(), port) {
        // The ledger is of a chain that has no Electrum servers.
        Err(other) if other.kind() == ErrorKind::InvalidInput => {
            http = HttpServer::start(ledger, port).map_err(taken)?;
            http.url()
        }
        started => {
            electrum = started.map_err(taken)?;
            electrum.url()
        }
    };
    match json {
        true => writeln!(out, "{}", serde_json::json!({"url": url}))?,
        false => writeln!(out, "{url}")?,
    }
    out.flush()?;
    loop {
        std::thread::park();
    }
}
