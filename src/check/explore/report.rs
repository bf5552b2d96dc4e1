//! What a search found.

use std::fmt;

use super::{Step, Trail};
use crate::chain::{Authority, Refusal};
use crate::text::escaped;
use crate::{Dynamic, PubKey, Target};

/// The result of [`Explorer::run`](super::Explorer::run). It displays as a summary.
#[derive(Clone)]
#[non_exhaustive]
pub struct Exploration {
    /// The contract's name.
    pub contract: String,
    /// The chain whose scripts were run.
    pub target: Target,
    /// The states in which every call was tried.
    pub states: usize,
    /// The calls that the chain accepted.
    pub accepted: u64,
    /// Those of them that ended the contract.
    pub exits: u64,
    /// The calls that it refused.
    pub refused: u64,
    /// One for each rule that was broken: the author's invariants, that the script and the source
    /// agree, and that allowed calls are relayed.
    pub violations: Vec<Violation>,
    /// The dead ends, and the states that each party can freeze.
    pub stuck: Vec<Stuck>,
    /// Each reason why the search is not a proof.
    pub gaps: Vec<String>,
    pub(super) graph: Graph,
}

/// A rule that does not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// Its name.
    pub rule: String,
    /// What the chain said of the last call, if it refused it.
    pub refusal: Option<Refusal>,
    /// Calls that break it. From a search, no shorter ones do.
    pub trail: Trail,
}

/// States from which no sequence of calls ends the contract.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stuck {
    /// The party without whose signature that is so. With none, these are dead ends.
    pub silent: Option<String>,
    /// How many there are.
    pub count: usize,
    /// The nearest of them.
    pub state: Dynamic,
    /// The way there.
    pub trail: Trail,
}

/// What the author calls each signer.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Names(pub(super) Vec<(String, PubKey)>);

#[derive(Clone)]
pub(super) struct Graph {
    /// The trail to the first state, which has no calls.
    pub(super) start: Trail,
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) state: Dynamic,
    pub(super) value: u64,
    /// The state and the call by which it was first reached.
    pub(super) via: Option<(usize, Step)>,
}

#[derive(Clone)]
pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) step: Step,
    pub(super) to: Option<usize>,
}

impl Graph {
    /// The way to `state`, and then `last`.
    pub(super) fn trail(&self, state: usize, last: Option<&Step>) -> Trail {
        let via = |state: usize| self.nodes[state].via.as_ref();
        let back = std::iter::successors(via(state), |(from, _)| via(*from));
        let mut steps: Vec<Step> =
            last.into_iter().chain(back.map(|(_, step)| step)).cloned().collect();
        steps.reverse();
        self.start.along(steps)
    }
}

impl Names {
    /// Text with the names in place of their keys.
    pub(super) fn put_in(&self, text: impl ToString) -> String {
        let rename = |text: String, (name, key): &(String, PubKey)| {
            let key: String = hex::encode(key.as_bytes());
            text.replace(&format!("0x{key}"), name).replace(&key, name)
        };
        escaped(self.0.iter().fold(text.to_string(), rename)).to_string()
    }
}

impl Exploration {
    pub(super) fn new(contract: &str, target: Target, graph: Graph) -> Exploration {
        Exploration {
            contract: contract.to_owned(),
            target,
            states: 0,
            accepted: 0,
            exits: 0,
            refused: 0,
            violations: Vec::new(),
            stuck: Vec::new(),
            gaps: Vec::new(),
            graph,
        }
    }

    /// Whether every call in the domains was tried in every state that they reach.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    /// # Panics
    /// If a rule is broken or the search is not complete, with the whole report.
    #[track_caller]
    pub fn assert_holds(&self) {
        assert!(
            self.is_complete() && self.violations.is_empty(),
            "the search proves nothing:\n{self}"
        );
    }

    /// # Panics
    /// As [`assert_holds`](Exploration::assert_holds), or if any state is [`Stuck`].
    #[track_caller]
    pub fn assert_never_stuck(&self) {
        self.assert_holds();
        assert!(self.stuck.is_empty(), "the coin can be stuck:\n{self}");
    }

    /// The state graph for Graphviz. States that were not visited are dashed. A long label is
    /// wrapped, and cut after 200 lines.
    pub fn to_dot(&self) -> String {
        let quoted = |text: String| dot_string(&self.graph.start.names.put_in(text));
        let mut lines: Vec<String> = vec![
            format!("digraph {} {{", quoted(self.contract.clone())),
            "  node [shape=box];".into(),
        ];
        lines.extend(
            self.gaps.first().map(|gap| format!("  label={};", quoted(format!("PARTIAL: {gap}")))),
        );
        lines.extend((self.exits > 0).then(|| "  end [shape=doublecircle];".to_owned()));
        for (number, Node { state, value, .. }) in self.graph.nodes.iter().enumerate() {
            let style: &str = if number < self.states { "" } else { ", style=dashed" };
            lines.push(format!(
                "  {number} [label={}{style}];",
                quoted(format!("{state}, {value} sats"))
            ));
        }
        for Edge { from, step, to } in &self.graph.edges {
            let to: String = to.map_or("end".to_owned(), |to| to.to_string());
            lines.push(format!("  {from} -> {to} [label={}];", quoted(step.to_string())));
        }
        lines.join("\n") + "\n}\n"
    }
}

/// `text` as a string of Graphviz, which reads `&` as the start of an entity, lays out no very wide
/// label, and scans no very long token.
fn dot_string(text: &str) -> String {
    const WIDTH: usize = 120;
    const MOST_LINES: usize = 200;
    let characters: Vec<char> = text.chars().collect();
    let mut lines: Vec<String> = Vec::new();
    for line in characters.chunks(WIDTH).take(MOST_LINES) {
        let line = String::from_iter(line);
        lines.push(line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"));
    }
    if characters.len() > WIDTH * MOST_LINES {
        lines.push(format!("and {} more characters", characters.len() - WIDTH * MOST_LINES));
    }
    format!("\"{}\"", lines.join("\\n\" + \""))
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\" is broken{}", escaped(&self.rule), self.trail)?;
        let Some(refusal) = &self.refusal else { return Ok(()) };
        write!(formatter, "\n  {}", escaped(refusal))?;
        if refusal.authority == Authority::Policy {
            formatter.write_str(
                "\n  to explore what a miner could include, first call `chain.set_policy(false)`",
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Stuck {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stuck { silent, count, state, trail } = self;
        let kind: String = silent
            .as_ref()
            .map_or("at all".to_owned(), |name| format!("without {}", escaped(name)));
        let state: String = trail.names.put_in(state);
        write!(formatter, "{count} state(s) have no way out {kind}; the nearest is {state}{trail}")
    }
}

impl fmt::Display for Exploration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Exploration { contract, target, states, accepted, exits, refused, .. } = self;
        let contract = escaped(contract);
        writeln!(
            formatter,
            "{contract} on {target}: {states} states, {accepted} calls accepted ({exits} end it), {refused} refused"
        )?;
        self.violations.iter().try_for_each(|each| writeln!(formatter, "{each}"))?;
        self.stuck.iter().try_for_each(|each| writeln!(formatter, "{each}"))?;
        match self.is_complete() {
            true => formatter.write_str(
                "complete: every call in the domains was tried in every state that they reach",
            ),
            false => write!(
                formatter,
                "PARTIAL, and no proof: {}",
                self.graph.start.names.put_in(self.gaps.join("; "))
            ),
        }
    }
}

impl fmt::Debug for Exploration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
