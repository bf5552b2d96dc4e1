//! `covenantry sign` and `submit`.

use std::io::Write;
use std::path::PathBuf;

use covenantry::chain::Network;
use covenantry::operate::{Chain, InstanceFile, Offer, OperateError, Operator};
use covenantry::{CallError, SharedSigner, WalletError};

use crate::options::{Connection, Keys, Sending, confirm};
use crate::report::{self, Report};
use crate::{Error, Status, in_file, progress, read_artifact};

#[derive(clap::Args)]
pub struct Sign {
    /// What --export wrote, or a bare proposal such as a PSBT
    offer: PathBuf,
    /// Sign only if each contract in the offer is one of these, your own copies
    #[arg(long, value_name = "FILE")]
    artifact: Vec<PathBuf>,
    /// Write the signed offer here, and not over the file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Show what it would pay to whom, and sign nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before signing for a public network
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    connection: Connection,
}

/// Has each of `signers` sign what is its own. One at least must have something.
fn sign(offer: &mut Offer, signers: &[SharedSigner], network: Network) -> Result<(), OperateError> {
    let mut idle = Vec::new();
    for signer in signers {
        match offer.sign(signer, network) {
            Err(error @ OperateError::Call(CallError::Wallet(WalletError::NothingToSign(_)))) => {
                idle.push(error)
            }
            signed => signed?,
        }
    }
    if idle.len() == signers.len() { Err(idle.remove(0)) } else { Ok(()) }
}

impl Sign {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let (mut offer, chain) = (Offer::load(&self.offer)?, self.connection.open_if_given()?);
        // With nothing to say which network it is, the one with most at stake is assumed.
        let network = chain.as_ref().map(|chain| chain.provider().network());
        let network =
            network.or(self.connection.network).or(offer.network()).unwrap_or(Network::Main);
        let mut report = Report::default();
        let (contracts, signers) = progress::during(chain.as_ref(), || -> Result<_, Error> {
            let signers = self.keys.signers(offer.proposal().target(), network, chain.as_ref())?;
            Ok((offer.check(network, chain.as_ref())?, signers))
        })?;
        contracts.iter().for_each(|line| report.lines(line));
        report.field("contracts", &contracts);
        let doubts = doubts(&self.artifact, &offer, chain.as_ref())?;
        doubts.iter().for_each(|doubt| report.line("warning", doubt));
        report.field("warnings", &doubts);
        let statement = offer.statement(network, &signers);
        report.statement(&statement);
        if self.dry_run {
            report.line("note", "this was a dry run: nothing was signed");
            return report.print(json, out);
        }
        // An offer's own word for its network is no reason not to ask.
        let is_known = chain.is_some() || self.connection.network.is_some();
        if !self.yes && (network.is_public() || !is_known) {
            contracts
                .iter()
                .chain(&doubts)
                .for_each(|line| drop(writeln!(std::io::stderr(), "{line}")));
            if !confirm("Sign this", &statement) {
                return Err(OperateError::Declined.into());
            }
        }
        sign(&mut offer, &signers, network)?;
        let path = self.out.as_ref().unwrap_or(&self.offer);
        offer.save(path)?;
        report.both("file", path.display().to_string());
        report.print(json, out)
    }
}

/// What the signer is left to take on trust. It refuses an offer of other `artifacts`.
fn doubts(
    artifacts: &[PathBuf],
    offer: &Offer,
    chain: Option<&Chain>,
) -> Result<Vec<String>, Error> {
    let own = artifacts.iter().map(|path| read_artifact(path)).collect::<Result<Vec<_>, _>>()?;
    let mut doubts = Vec::new();
    for terms in offer.contracts() {
        let is_same = |own: &covenantry::Artifact| {
            own.locking(&terms.props()).is_ok_and(|it| it == *terms.locking())
        };
        if own.is_empty() {
            doubts.push(
                "the contract is the offer's own copy: give yours with --artifact".to_owned(),
            );
        } else if !own.iter().any(is_same) {
            let why = format!(
                "the offer's `{}` is not the contract given with --artifact",
                terms.artifact().name()
            );
            return Err(OperateError::Unmet(why).into());
        }
    }
    if offer.contracts().is_empty() && !own.is_empty() {
        return Err(OperateError::Unmet("the offer names no contract".to_owned()).into());
    }
    if chain.is_none() {
        doubts.push("without --chain, the coins and so the fee are the offer's word".to_owned());
    }
    doubts.dedup();
    Ok(doubts)
}

#[derive(clap::Args)]
pub struct Submit {
    /// A signed offer; or an instance file, for a transaction that it has recorded and not sent
    file: PathBuf,
    /// Other signed copies, or another wallet's replies
    replies: Vec<PathBuf>,
    /// Send it only if each contract in the offer is one of these, your own copies
    #[arg(long, value_name = "FILE")]
    artifact: Vec<PathBuf>,
    /// The instance file to write for a deployment
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    sending: Sending,
}

impl Submit {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let chain = self.sending.open()?;
        let submit = |operator: &Operator<'_>, signers: &[SharedSigner]| -> Result<_, Error> {
            if InstanceFile::is_at(&self.file) {
                if self.out.is_some() || !self.replies.is_empty() || !self.artifact.is_empty() {
                    return Err(in_file(&self.file, "an instance file is submitted alone"));
                }
                return Ok(operator.resend(&self.file)?);
            }
            let mut offer = Offer::load(&self.file)?;
            let doubts = doubts(&self.artifact, &offer, Some(&chain))?;
            if !signers.is_empty() {
                doubts.iter().for_each(|it| drop(writeln!(std::io::stderr(), "warning: {it}")));
                sign(&mut offer, signers, chain.provider().network())?;
            }
            let replies =
                self.replies.iter().map(|path| Offer::load(path).map(|it| it.proposal().clone()));
            Ok(operator.submit(
                &offer,
                &replies.collect::<Result<Vec<_>, _>>()?,
                self.out.as_deref(),
            )?)
        };
        let outcome = progress::during(Some(&chain), || {
            let signers = if self.sending.keys.is_given() {
                self.sending.keys.on(&chain)?
            } else {
                Vec::new()
            };
            submit(&self.sending.operator(&chain, &signers), &signers)
        })?;
        report::conclude(outcome, self.sending.dry_run, json, out)
    }
}
