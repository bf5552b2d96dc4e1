//! `covenantry call`.

use std::io::Write;
use std::path::{Path, PathBuf};

use covenantry::chain::OutPoint;
use covenantry::operate::Call;

use crate::options::Sending;
use crate::values::{self, Payees};
use crate::{Error, Status, report};

#[derive(clap::Args)]
pub struct Options {
    /// An instance file
    instance: PathBuf,
    /// The method's name
    method: String,
    /// Its arguments, as JSON or a file of JSON. Leave out the signatures that --key is to make
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// Call this coin or none
    #[arg(long, value_name = "OUTPOINT")]
    at: Option<OutPoint>,
    /// Another coin's call, in the same transaction. INSTANCE@OUTPOINT chooses among a file's coins
    #[arg(long, num_args = 3, value_names = ["INSTANCE", "METHOD", "JSON"])]
    with: Vec<String>,
    #[command(flatten)]
    payees: Payees,
    /// Write an offer for the other parties to sign, and send nothing
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    export: Option<PathBuf>,
    #[command(flatten)]
    sending: Sending,
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let main =
            Call::new(&self.instance, &self.method, values::json("--args", self.args.as_deref())?);
        let mut calls = vec![self.at.into_iter().fold(main, Call::at)];
        for [coin, method, args] in self.with.as_chunks().0 {
            let args = values::json("--with", Some(args))?;
            calls.push(match coin.rsplit_once('@').filter(|_| !Path::new(coin).exists()) {
                Some((file, at)) => Call::new(file, method, args)
                    .at(at.parse().map_err(|why| Error::of("--with", why))?),
                None => Call::new(coin, method, args),
            });
        }
        let payees = self.payees.read()?;
        let calls: Vec<Call> =
            calls.into_iter().map(|call| payees.iter().cloned().fold(call, Call::paying)).collect();
        let chain = self.sending.open()?;
        if let Some(path) = &self.export {
            let offer = self.sending.run(&chain, |operator| Ok(operator.offer_call(&calls)?))?;
            return report::export(&offer, path, json, out);
        }
        let outcome = self.sending.run(&chain, |operator| Ok(operator.call(&calls)?))?;
        report::conclude(outcome, self.sending.dry_run, json, out)
    }
}
