//! `covenantry key`.

use std::io::Write;
use std::path::PathBuf;

use covenantry::chain::Network;
use covenantry::{Account, Address, Keychain, Signer, Target};

use crate::report::Report;
use crate::secrets::Derivation;
use crate::{Error, Status, in_file, options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a new BIP-39 phrase to a file that only you can read
    New {
        /// The file, which must not exist
        file: PathBuf,
        /// Also show its public key and address on this chain
        #[arg(long, value_parser = options::target())]
        target: Option<Target>,
        /// The network that the address is written for
        #[arg(long, value_parser = options::network(), default_value = "simulated")]
        network: Network,
    },
    /// Show a key's public half and its address
    Show {
        /// A key file, or env:NAME; otherwise the secret in COVENANTRY_KEY
        file: Option<String>,
        /// The chain, which decides the derivation path and the address
        #[arg(long, value_parser = options::target())]
        target: Target,
        /// The network that the address is written for
        #[arg(long, value_parser = options::network(), default_value = "simulated")]
        network: Network,
        #[command(flatten)]
        derivation: Derivation,
    },
}

impl Command {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let mut report = Report::default();
        match self {
            Command::New { file, target, network } => {
                let keychain = Keychain::create(&file).map_err(|why| in_file(&file, why))?;
                report.both("file", file.display().to_string());
                if let Some(target) = target {
                    let account =
                        keychain.account(target, network).map_err(|why| in_file(&file, why))?;
                    describe(&mut report, &account, target, network);
                }
                report.line("note", "keep a copy of the file: nothing else can spend its coins");
            }
            Command::Show { file, target, network, derivation } => {
                describe(
                    &mut report,
                    &derivation.account(file.as_deref(), target, network)?,
                    target,
                    network,
                );
            }
        }
        report.print(json, out)
    }
}

pub fn describe(report: &mut Report, account: &Account, target: Target, network: Network) {
    let address = Address::for_key(target, account.public()).on(network);
    report.line("key", account.public());
    report.field("publicKey", account.public());
    report.both("address", &address);
    let for_tokens = address.for_tokens();
    if for_tokens.suits(target, network) {
        report.line("tokens", &for_tokens);
        report.field("tokenAddress", for_tokens);
    }
    if let Some((fingerprint, path)) = account.origin() {
        report.both("path", format!("m/{path}"));
        report.field("fingerprint", fingerprint.to_string());
    }
}
