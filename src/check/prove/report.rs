//! What the prover found, as data and as text.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Target;
use crate::chain::SpendCase;
use crate::ir::Place;
use crate::text::escaped;

/// Something that the prover can show of an artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Theorem {
    /// If the script accepts a spend, the source allows it.
    Soundness,
    /// If the source allows a call, the script accepts the items that the artifact makes for it.
    Converse,
    /// Every call keeps the contract's [invariants](crate::dsl::Definition::invariant).
    Invariants,
}

/// The prover's answer, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Verdict {
    /// It holds, under the assumptions that the proof prints.
    Proved,
    /// It may or may not hold. The proof says what stood in the way.
    NotProved,
    /// The VM or the evaluator has been seen to go against it.
    Refuted,
}

/// Whether any call takes an ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Reach {
    Reachable,
    Dead,
    Unknown,
}

/// One part of a theorem.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Part {
    pub(super) theorem: Theorem,
    pub(super) subject: String,
    pub(super) verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reach: Option<Reach>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) why: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) place: Option<Place>,
    /// A line of a file of spend cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) spend_case: Option<String>,
}

/// What [`prove`](super::prove) found. It displays as a report, and serialises as one.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Proof {
    pub(super) contract: String,
    pub(super) target: Target,
    pub(super) verdict: Verdict,
    pub(super) solver: String,
    pub(super) is_cached: bool,
    pub(super) parts: Vec<Part>,
    pub(super) assumptions: Vec<&'static str>,
}

impl Proof {
    /// The worst answer to any theorem that was asked for.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The answer to one theorem, unless it was not asked for or the contract gives it nothing to say.
    pub fn verdict_on(&self, theorem: Theorem) -> Option<Verdict> {
        self.parts.iter().filter(|part| part.theorem == theorem).map(|part| part.verdict).max()
    }

    /// A spend on which the script and the source disagree, if one was found.
    pub fn spend_case(&self) -> Option<SpendCase> {
        let line = self.parts.iter().find_map(|part| part.spend_case.as_ref())?;
        SpendCase::parse(line).ok()?.pop()
    }

    /// For tests.
    ///
    /// # Panics
    /// With the report, unless everything is proved.
    #[track_caller]
    pub fn assert_proved(&self) {
        assert!(self.verdict == Verdict::Proved, "\n{self}");
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Verdict::Proved => "proved",
            Verdict::NotProved => "not proved",
            Verdict::Refuted => "refuted",
        })
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cached = if self.is_cached { " (from the cache)" } else { "" };
        write!(out, "{} on {}: {}{cached}", escaped(&self.contract), self.target, self.verdict)?;
        if self.parts.is_empty() {
            write!(out, ", since it has no invariant")?;
        }
        for parts in self.parts.chunk_by(|one, next| one.theorem == next.theorem) {
            let title = match parts[0].theorem {
                Theorem::Soundness => "the script accepts only what the source allows",
                Theorem::Converse => "the script accepts all that the source allows",
                Theorem::Invariants => "every call keeps the invariants",
            };
            let worst = parts.iter().map(|part| part.verdict).max().unwrap_or(Verdict::Proved);
            write!(out, "\n\n{worst}: {title}")?;
            parts.iter().try_for_each(|part| part.fmt(out))?;
        }
        if !self.assumptions.is_empty() {
            write!(out, "\n\nWhat is proved assumes that:")?;
        }
        self.assumptions.iter().try_for_each(|assumption| write!(out, "\n- {assumption}"))
    }
}

impl fmt::Debug for Proof {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\n  {:<11}{}", self.verdict, escaped(&self.subject))?;
        out.write_str(match self.reach {
            Some(Reach::Reachable) => ", which a call reaches",
            Some(Reach::Dead) => ", which is dead: no call reaches it",
            Some(Reach::Unknown) => ", which no call was shown to reach",
            None => "",
        })?;
        let place = self.place.iter().map(|place| format!("at {place}"));
        let case = self.spend_case.iter().map(|case| format!("spend case: {case}"));
        let lines = self.why.iter().flat_map(|why| why.lines().map(str::to_owned));
        lines.chain(place).chain(case).try_for_each(|line| write!(out, "\n    {}", escaped(line)))
    }
}

/// What the theorems that are proved rest on. `SECURITY.md` explains each.
pub(super) fn assumptions(
    target: Target,
    is_proved: impl Fn(Theorem) -> bool,
) -> Vec<&'static str> {
    let (sound, converse): (&[&str], &[&str]) = match target {
        Target::OpCatLayer => (
            &[
                ONE_DIGEST,
                "the chain's rules are those of its reference interpreter",
                "any kin with the coin's identity hold states of their type, and no string that is hashed has a digest of zeros",
            ],
            &[
                "the spend is within the chain's limits on size",
                "a coin with an identity is genuine, and its call has at most 31 inputs and 32 outputs after its own",
            ],
        ),
        Target::Tapscript => (
            &[
                "no two strings that are hashed have digests within 2^33 of each other, modulo the curve's order",
                "nobody knows the secret of BIP-341's unspendable key, and OP_CAT is active",
            ],
            &[
                "the spend and the coin's parent have the form that the wallet gives them, and fit a leaf's items",
                "the spend is within the chain's limits on size",
            ],
        ),
        Target::BitcoinCash => (
            &[
                ONE_DIGEST,
                "the coins of its own family hold states of their type, and any purse is the second output of the coin's parent",
            ],
            &[
                "the spend is within the chain's limits on size and on cost",
                "no lineage has more than 8 ids",
            ],
        ),
    };
    let mut all = Vec::new();
    if [Theorem::Soundness, Theorem::Converse, Theorem::Invariants].into_iter().any(&is_proved) {
        all.push("the coin holds a state of its type, in the place where the target keeps it");
        all.push("no two strings that are hashed have one SHA-256");
    }
    all.extend(sound.iter().filter(|_| is_proved(Theorem::Soundness)));
    all.extend(converse.iter().filter(|_| is_proved(Theorem::Converse)));
    if is_proved(Theorem::Converse) {
        all.push("the recipe's own steps stay within their limits on size");
    }
    if is_proved(Theorem::Invariants) {
        all.push("the coin descends from one that had the invariants");
        if !is_proved(Theorem::Soundness) {
            all.push("the script accepts only what the source allows");
        }
    }
    all
}

const ONE_DIGEST: &str = "under a key that is in the script, no signature passes for two digests";
