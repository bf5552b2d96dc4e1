//! What the examples share: their command line, and a simulated chain that narrates each call.

use std::cell::RefCell;
use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::ops::Deref;
use std::process::ExitCode;
use std::sync::Arc;

use covenantry::prelude::*;
use covenantry::{Abi, Level, Receipt};

pub type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// What goes to standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The artifact's summary, and each call as it happens.
    Story,
    /// The artifact alone.
    Json,
    /// A spend case for each call.
    Spends,
}

pub struct Options {
    pub names: Vec<String>,
    pub target: Option<Target>,
    pub level: Option<Level>,
    pub mode: Mode,
}

const OPTIONS: &str = "\
options:
  --target opcat|tapscript|bch  the chain to compile for and to simulate
  --level optimised|thorough    how hard the compiler works; the gallery is thorough
  --json                        print the artifact, and nothing else
  --spends                      print each call as a spend case, and nothing else";

/// Reads the command line, which may have `most_names` words that are not options, and plays.
pub fn run(usage: &str, most_names: usize, play: impl FnOnce(Options) -> Fallible) -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    if arguments.iter().any(|word| word == "--help" || word == "-h") {
        print(format_args!("usage: {usage}\n\n{OPTIONS}"));
        return ExitCode::SUCCESS;
    }
    match parse(&arguments, most_names).map(play) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            drop(writeln!(
                io::stderr(),
                "error: {}",
                error.to_string().trim_start_matches("error: ")
            ));
            ExitCode::FAILURE
        }
        Err(error) => {
            drop(writeln!(io::stderr(), "error: {error}\n\nusage: {usage}\n\n{OPTIONS}"));
            ExitCode::from(2)
        }
    }
}

fn parse(arguments: &[String], most_names: usize) -> Fallible<Options> {
    let mut options: Options =
        Options { names: Vec::new(), target: None, level: None, mode: Mode::Story };
    let mut words = arguments.iter().flat_map(|word| word.splitn(2, '='));
    while let Some(word) = words.next() {
        match word {
            "--target" => {
                options.target = Some(words.next().ok_or("`--target` needs a value")?.parse()?)
            }
            "--level" => {
                options.level = Some(match words.next() {
                    Some("plain") => Level::Plain,
                    Some("optimised") => Level::Optimised,
                    Some("thorough") => Level::Thorough,
                    _ => return Err("`--level` needs plain, optimised or thorough".into()),
                })
            }
            "--json" if options.mode != Mode::Spends => options.mode = Mode::Json,
            "--spends" if options.mode != Mode::Json => options.mode = Mode::Spends,
            "--json" | "--spends" => return Err("give only one of `--json` and `--spends`".into()),
            name if !name.starts_with('-') && options.names.len() < most_names => {
                options.names.push(name.to_owned())
            }
            other => return Err(format!("unexpected argument `{other}`").into()),
        }
    }
    Ok(options)
}

/// Prints a line, and stops quietly once nobody is reading.
pub fn print(line: impl Display) {
    if cfg!(test) {
        println!("{line}");
    } else if let Err(error) = writeln!(io::stdout(), "{line}") {
        if error.kind() == ErrorKind::BrokenPipe {
            std::process::exit(0);
        }
        drop(writeln!(io::stderr(), "error: cannot write the output: {error}"));
        std::process::exit(1);
    }
}

/// Someone with a key and money. It dereferences to their wallet.
pub struct Party {
    pub key: Key,
    wallet: Wallet<Arc<MemoryProvider>, Key>,
}

impl Party {
    pub fn public(&self) -> PubKey {
        self.key.public()
    }

    pub fn sig(&self) -> Sig {
        self.key.sig()
    }
}

impl Deref for Party {
    type Target = Wallet<Arc<MemoryProvider>, Key>;

    fn deref(&self) -> &Self::Target {
        &self.wallet
    }
}

pub struct Stage {
    pub chain: Arc<MemoryProvider>,
    /// The virtual bytes of each call that has been accepted.
    pub sizes: RefCell<Vec<usize>>,
    mode: Mode,
}

impl Stage {
    pub fn new(target: Target, mode: Mode) -> Stage {
        let chain: Arc<MemoryProvider> = Arc::new(MemoryProvider::new(target));
        chain.record_spends();
        Stage { chain, sizes: RefCell::default(), mode }
    }

    /// Shows an artifact, and plays with it unless only the artifact was asked for.
    pub fn present<C>(
        &self,
        artifact: Artifact<C>,
        play: impl FnOnce(&Stage, &Artifact<C>) -> Fallible,
    ) -> Fallible {
        if self.mode == Mode::Json {
            print(artifact.to_json());
            return Ok(());
        }
        self.say(&artifact);
        play(self, &artifact)
    }

    /// A party whose key comes from its name, so that every run is the same.
    pub fn party(&self, name: &str) -> Fallible<Party> {
        let key: Key = Key::from_seed(name);
        self.chain.fund(key.public(), 1_000_000)?;
        Ok(Party { wallet: Wallet::new(self.chain.clone(), key.clone()), key })
    }

    /// The least value that nodes relay in any contract's coin.
    #[allow(dead_code, reason = "not every example deploys such a coin")]
    pub fn least_coin(&self) -> u64 {
        if self.chain.target() == Target::OpCatLayer { 1 } else { 1_092 }
    }

    pub fn say(&self, text: impl Display) {
        if self.mode == Mode::Story {
            print(text);
        }
    }

    /// Reports a call that the chain must have accepted.
    pub fn accepted<C: Abi>(
        &self,
        name: &str,
        result: Result<Receipt<C>, CallError>,
    ) -> Fallible<Receipt<C>> {
        self.print_case(name);
        let receipt: Receipt<C> = result?;
        let size: usize = receipt.transaction.vsize(self.chain.target());
        self.sizes.borrow_mut().push(size);
        self.say(format_args!("{name}: {} ({size} vbytes)", receipt.txid));
        for payout in receipt.payouts() {
            let address = Address::from_script(&payout.script);
            let payee = address
                .map_or("a script".into(), |to| to.written_for(self.chain.target()).to_string());
            self.say(format_args!("  pays {} sats to {payee}", payout.value));
        }
        receipt.events.iter().for_each(|event| self.say(format_args!("  emits {event}")));
        Ok(receipt)
    }

    /// Reports a call that the script must have refused, for this reason.
    pub fn refused<C: Abi>(
        &self,
        name: &str,
        reason: Check<'_>,
        result: Result<Receipt<C>, CallError>,
    ) -> Fallible<CallError> {
        self.print_case(&format!("cheat/{name}"));
        let error: CallError =
            result.err().ok_or_else(|| format!("the cheat `{name}` was accepted"))?;
        // A time lock that the transaction honours is the ledger's to enforce.
        let by_script: bool = error.script_failure().is_some() || reason == Check::TimeLock;
        match error.explanation().filter(|why| by_script && why.check() == Some(reason)) {
            Some(why) => self.say(format_args!("cheat/{name}: refused: {}", why.message())),
            None => {
                return Err(
                    format!("the cheat `{name}` failed for another reason:\n{error}").into()
                );
            }
        }
        Ok(error)
    }

    fn print_case(&self, name: &str) {
        if let Some(case) = self.chain.take_spends().pop()
            && self.mode == Mode::Spends
        {
            print(case.named(name));
        }
    }
}
