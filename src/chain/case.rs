//! Spend cases: a transaction with the outputs that it spends, one a line.

use std::fmt;
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::Features;
use super::vm::Verifier;
use super::{CashRules, Flags, ScriptFailure, Step, Transaction, TxOut};
use crate::Target;
use crate::input::{self, InputError};

/// Everything that is needed to judge a transaction's scripts. It displays as one line of JSON.
///
/// ```
/// use covenantry::Target;
/// use covenantry::chain::{Flags, OutPoint, ScriptError, SpendCase, Transaction, TxIn, TxOut};
///
/// let transaction = Transaction::new(vec![TxIn::new(OutPoint::null())], vec![]);
/// let one_equals_two = TxOut::new(1000, [0x51, 0x52, 0x88]);
/// let case = SpendCase::new(Target::OpCatLayer, transaction, vec![one_equals_two])?;
///
/// let failure = case.verify(Flags::Standard).unwrap_err();
/// assert_eq!((failure.error, failure.place.unwrap().offset), (ScriptError::NotEqual, 2));
/// assert_eq!(SpendCase::parse(&case.to_string())?, [case]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpendCase {
    /// A label for people.
    pub name: String,
    /// Whether its writer found every script to pass. [`verify`](SpendCase::verify) never reads it.
    pub valid: Option<bool>,
    target: Target,
    transaction: Transaction,
    prevouts: Vec<TxOut>,
    cash_rules: CashRules,
}

/// Parts that do not make a [`SpendCase`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CaseError {
    /// There is nothing to judge.
    #[error("the transaction has no inputs")]
    NoInputs,
    /// Each input needs one prevout.
    #[error("the transaction has {inputs} inputs, and there are {prevouts} prevouts")]
    PrevoutCount {
        /// The number of inputs.
        inputs: usize,
        /// The number of prevouts.
        prevouts: usize,
    },
    /// A field that the target lacks is filled; the text says which.
    #[error("{0}")]
    ForeignField(String),
}

const VERSION: u32 = 1;

/// The stored form. Other tools write it too, so the first version goes without a number.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a spend case: an object with `target`, `tx` and `prevouts`")]
struct Line {
    #[serde(default, skip_serializing)]
    version: Option<u32>,
    target: Target,
    #[serde(default)]
    name: Option<String>,
    #[serde(with = "hex")]
    tx: Vec<u8>,
    prevouts: Vec<Prevout>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    valid: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a prevout: an object with `value` and `script`")]
struct Prevout {
    value: u64,
    #[serde(with = "hex")]
    script: Vec<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<Hex>,
    /// Only Bitcoin Cash knows this field, so on another chain it may hold anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    token: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
struct Hex(#[serde(with = "hex")] Vec<u8>);

impl Prevout {
    fn into_output(self, target: Target) -> Result<TxOut, &'static str> {
        let Prevout { value, script, data, token } = self;
        let data = data.map_or_else(Vec::new, |Hex(data)| data);
        if !Features::of(target).has_tokens {
            return Ok(TxOut { value, script, data });
        } else if !data.is_empty() {
            return Err("a prevout has `data`, and on this chain can have only `token`");
        }
        let prefix = token.map(|token| token.as_str().and_then(|text| hex::decode(text).ok()));
        let data = prefix.unwrap_or(Some(Vec::new())).ok_or("a prevout's `token` is not hex")?;
        Ok(TxOut { value, script, data })
    }
}

impl SpendCase {
    /// An unnamed case. `prevouts` are the outputs that the inputs spend, in order.
    ///
    /// # Errors
    /// If there is not one prevout for each input, or a field that `target` lacks is filled.
    pub fn new(
        target: Target,
        transaction: Transaction,
        prevouts: Vec<TxOut>,
    ) -> Result<SpendCase, CaseError> {
        let inputs: usize = transaction.inputs.len();
        if inputs == 0 {
            return Err(CaseError::NoInputs);
        }
        if inputs != prevouts.len() {
            return Err(CaseError::PrevoutCount { inputs, prevouts: prevouts.len() });
        }
        let describe = |(index, prevout): (usize, &TxOut)| {
            Some(format!("prevout {index} {}", prevout.foreign_data(target)?))
        };
        let foreign = prevouts.iter().enumerate().find_map(describe);
        if let Some(field) = foreign.or_else(|| transaction.foreign_field(target)) {
            return Err(CaseError::ForeignField(field));
        }
        let (name, cash_rules) = Default::default();
        Ok(SpendCase { name, valid: None, target, transaction, prevouts, cash_rules })
    }

    /// Reads JSON Lines text.
    ///
    /// # Errors
    /// At the first line that is not a case, or if the text passes 256 MiB.
    pub fn parse(text: &str) -> Result<Vec<SpendCase>, InputError> {
        SpendCase::read(text.as_bytes())?.into_iter().collect()
    }

    /// Reads a file of cases, with one result for each line that is not blank.
    ///
    /// # Errors
    /// If `source` fails, is not text, is indented JSON, or passes 256 MiB.
    pub fn read(source: impl Read) -> Result<Vec<Result<SpendCase, InputError>>, InputError> {
        let text: String = input::read(source, input::MAX_SIZE)?;
        if let Some((line, "[" | "{")) = input::lines(&text).next() {
            let reason: &str = "each case must be one object on one line, as `jq -c` writes it";
            return Err(InputError::Invalid { line, reason: reason.to_owned() });
        }
        let mut cases: Vec<Result<SpendCase, InputError>> = Vec::new();
        let mut unreadable: usize = 0;
        for (number, line) in input::lines(&text) {
            // So many bad lines are some other kind of file, which need not be read to its end.
            const MAX_UNREADABLE: usize = 1000;
            match SpendCase::from_line(number, line) {
                Err(error) if unreadable == MAX_UNREADABLE => return Err(error),
                case => {
                    unreadable += usize::from(case.is_err());
                    cases.push(case);
                }
            }
        }
        Ok(cases)
    }

    fn from_line(number: usize, text: &str) -> Result<SpendCase, InputError> {
        let invalid = |reason: String| InputError::Invalid { line: number, reason };
        let line: Line = input::json_at(text, number)?;
        if let Some(version) = line.version.filter(|version| *version > VERSION) {
            return Err(invalid(format!(
                "the case has version {version}; the newest known is {VERSION}"
            )));
        }
        let transaction: Transaction = Transaction::from_bytes(line.target, &line.tx)
            .map_err(|error| invalid(error.to_string()))?;
        let prevouts = line.prevouts.into_iter().map(|prevout| prevout.into_output(line.target));
        let prevouts = prevouts.collect::<Result<_, _>>().map_err(|why| invalid(why.to_owned()))?;
        let case: SpendCase = SpendCase::new(line.target, transaction, prevouts)
            .map_err(|error| invalid(error.to_string()))?;
        let valid: Option<bool> = line.valid.and_then(|valid| valid.as_bool());
        Ok(SpendCase { name: line.name.unwrap_or_default(), valid, ..case })
    }

    /// The same case under `name`.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> SpendCase {
        SpendCase { name: name.into(), ..self }
    }

    /// The same case, to be judged by another upgrade of Bitcoin Cash. Its line does not say so.
    #[must_use]
    pub fn under(self, cash_rules: CashRules) -> SpendCase {
        SpendCase { cash_rules, ..self }
    }

    fn verifier(&self) -> Verifier<'_> {
        Verifier::new(self.target, &self.transaction, &self.prevouts).under(self.cash_rules)
    }

    /// The chain whose rules judge it.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The transaction.
    pub fn transaction(&self) -> &Transaction {
        &self.transaction
    }

    /// The outputs that its inputs spend, in order.
    pub fn prevouts(&self) -> &[TxOut] {
        &self.prevouts
    }

    /// Runs every input's scripts, and then any token rules. Amounts, fees and finality are not judged.
    ///
    /// # Errors
    /// The first input that fails; or, if none does, the first that met one of the VM's
    /// [limits](ScriptFailure::limit).
    pub fn verify(&self, flags: Flags) -> Result<(), ScriptFailure> {
        self.verifier().verify(flags)
    }

    /// Runs one input, and shows `observer` the VM before each opcode and at the end of each
    /// script. It gives that input's verdict, or nothing if there is no such input.
    pub fn trace(
        &self,
        input: usize,
        flags: Flags,
        mut observer: impl FnMut(&Step<'_>),
    ) -> Option<Result<(), ScriptFailure>> {
        (input < self.prevouts.len()).then(|| self.verifier().trace(input, flags, &mut observer))
    }
}

impl fmt::Display for SpendCase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prevout = |output: &TxOut| Prevout {
            value: output.value,
            script: output.script.clone(),
            data: Features::of(self.target).has_output_data.then(|| Hex(output.data.clone())),
            token: (Features::of(self.target).has_tokens && !output.data.is_empty())
                .then(|| hex::encode(&output.data).into()),
        };
        let line: Line = Line {
            version: None,
            target: self.target,
            name: Some(self.name.clone()),
            tx: self.transaction.to_bytes(self.target),
            prevouts: self.prevouts.iter().map(prevout).collect(),
            valid: self.valid.map(serde_json::Value::Bool),
        };
        formatter.write_str(&serde_json::to_string(&line).map_err(|_| fmt::Error)?)
    }
}
