//! The options that several subcommands share: the chain, the keys, and how to send.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use covenantry::chain::{FeeRate, Network, Txid};
use covenantry::operate::{Access, Chain, Operator, Statement};
use covenantry::{Fees, SharedSigner, Target};

use crate::secrets::Derivation;
use crate::{Error, in_file, progress, values};

const LOGIN_VARIABLE: &str = "COVENANTRY_LOGIN";
const MAX_CERTIFICATES: u64 = 4 << 20;
const NETWORKS: [(&str, Network); 4] = [
    ("simulated", Network::Simulated),
    ("regtest", Network::Regtest),
    ("test", Network::Test),
    ("main", Network::Main),
];

pub fn target() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::all().iter().map(|target| target.name()))
        .try_map(|name| name.parse())
}

pub fn network() -> impl TypedValueParser<Value = Network> {
    let named = |name: String| NETWORKS.into_iter().find(|it| it.0 == name).map(|it| it.1);
    PossibleValuesParser::new(NETWORKS.map(|it| it.0))
        .try_map(move |name| named(name).ok_or("unknown network"))
}

pub fn network_name(network: Network) -> &'static str {
    NETWORKS.into_iter().find(|it| it.1 == network).map_or("unknown", |it| it.0)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Chain")]
pub struct Connection {
    /// A saved ledger, or the URL of a node, a server or a served ledger
    #[arg(long, env = "COVENANTRY_CHAIN", hide_env_values = true, value_name = "FILE|URL")]
    chain: Option<String>,
    /// The network that the chain must be on
    #[arg(long, value_parser = network())]
    pub network: Option<Network>,
    /// A node's cookie file; or put USER:PASSWORD in COVENANTRY_LOGIN
    #[arg(long, env = "COVENANTRY_COOKIE", value_name = "FILE")]
    cookie: Option<PathBuf>,
    /// PEM certificates to trust in place of the public authorities
    #[arg(long, env = "COVENANTRY_CERTIFICATE", value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// What `probe` printed, which allows deploying on OP_CAT Layer
    #[arg(long, value_name = "TXID")]
    probe: Option<Txid>,
    /// Deploy on Bitcoin Cash's main network, although nothing here has been audited
    #[arg(long)]
    allow_unaudited: bool,
}

impl Connection {
    pub fn open(&self) -> Result<Chain, Error> {
        self.open_with(None)
    }

    pub fn open_if_given(&self) -> Result<Option<Chain>, Error> {
        self.chain.as_ref().map(|_| self.open()).transpose()
    }

    fn open_with(&self, fee_ceiling: Option<u64>) -> Result<Chain, Error> {
        let missing =
            || Error::of("--chain", "name a saved ledger or a URL, here or in COVENANTRY_CHAIN");
        let location = self.chain.as_deref().ok_or_else(missing)?;
        let mut access = Access::default();
        (access.network, access.probe, access.fee_ceiling) =
            (self.network, self.probe, fee_ceiling);
        access.allows_unaudited = self.allow_unaudited;
        if let Some(path) = &self.certificate {
            let read =
                File::open(path).and_then(|file| io::read_to_string(file.take(MAX_CERTIFICATES)));
            access.certificates = Some(read.map_err(|why| in_file(path, why))?.into());
        }
        access.cookie.clone_from(&self.cookie);
        if let Ok(login) = std::env::var(LOGIN_VARIABLE) {
            let parts = login
                .split_once(':')
                .ok_or_else(|| Error::of(LOGIN_VARIABLE, "it must be USER:PASSWORD"))?;
            access.login = Some((parts.0.to_owned(), parts.1.to_owned()));
        }
        progress::during(None, || Chain::open(location, &access)).map_err(
            |error| match Error::from(error) {
                error if location.contains("://") => {
                    Error::of("--chain", error.message().trim_start_matches("error: "))
                }
                error => error,
            },
        )
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Keys")]
pub struct Keys {
    /// A key file, or env:NAME; otherwise the secret in COVENANTRY_KEY. The first pays, and any more sign
    #[arg(long = "key", value_name = "FILE")]
    sources: Vec<String>,
    #[command(flatten)]
    pub derivation: Derivation,
}

impl Keys {
    pub fn is_given(&self) -> bool {
        !self.sources.is_empty()
    }

    pub fn first(&self) -> Option<&str> {
        self.sources.first().map(String::as_str)
    }

    /// At least one. With a chain, the first has the further keys that hold coins there.
    pub fn signers(
        &self,
        target: Target,
        network: Network,
        chain: Option<&Chain>,
    ) -> Result<Vec<SharedSigner>, Error> {
        let mut signers = vec![self.derivation.signer(self.first(), target, network, chain)?];
        for source in self.sources.iter().skip(1) {
            signers.push(self.derivation.signer(Some(source), target, network, None)?);
        }
        Ok(signers)
    }

    pub fn on(&self, chain: &Chain) -> Result<Vec<SharedSigner>, Error> {
        self.signers(chain.provider().target(), chain.provider().network(), Some(chain))
    }

    /// The folder of the payer's key file, if its key is in one.
    pub fn folder(&self) -> Option<&Path> {
        self.first().map(Path::new).filter(|path| path.is_file()).and_then(Path::parent)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sending")]
pub struct Sending {
    /// Satoshis a virtual byte, in place of the chain's estimate
    #[arg(long, value_parser = values::fee_rate, value_name = "RATE")]
    pub fee_rate: Option<FeeRate>,
    /// The most satoshis to pay in fees
    #[arg(long, value_parser = values::sats, value_name = "SATS", default_value_t = Fees::DEFAULT_CEILING)]
    max_fee: u64,
    /// Show what would be paid to whom, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask before sending on a public network
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    pub keys: Keys,
    #[command(flatten)]
    connection: Connection,
}

impl Sending {
    pub fn open(&self) -> Result<Chain, Error> {
        self.connection.open_with(Some(self.max_fee))
    }

    /// Runs `work` with an operator that has the keys, while progress is shown.
    pub fn run<T>(
        &self,
        chain: &Chain,
        work: impl FnOnce(&Operator<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        progress::during(Some(chain), || work(&self.operator(chain, &self.keys.on(chain)?)))
    }

    pub fn operator<'a>(&self, chain: &'a Chain, signers: &[SharedSigner]) -> Operator<'a> {
        let operator = match signers {
            [payer, others @ ..] => {
                others.iter().cloned().fold(Operator::new(chain, payer.clone()), Operator::cosigner)
            }
            [] => Operator::without_key(chain),
        };
        let network = chain.provider().network();
        let (must_ask, question) = (
            network.is_public() && !self.yes,
            format!("Go ahead on the {} network", network_name(network)),
        );
        let fees =
            self.fee_rate.into_iter().fold(Fees::default().ceiling(self.max_fee), Fees::rate);
        let operator = operator
            .fees(fees)
            .approval(move |statement| !must_ask || confirm(&question, statement));
        if self.dry_run { operator.dry_run() } else { operator }
    }
}

/// No answer is a no.
pub fn confirm(question: &str, statement: &Statement) -> bool {
    let _quiet = progress::pause();
    let mut answer = String::new();
    let asked = write!(io::stderr(), "{statement}\n{question}? [y/N] ");
    asked.and_then(|()| io::stdin().read_line(&mut answer)).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}
