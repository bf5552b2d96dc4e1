//! Confirms that a script computes its lowered program. It shares no logic with the scheduler.
//!
//! The program gives, for each block, the terms that must be evaluated there, its verifications
//! among them. The script is run once on a stack of terms, through both sides of every `OP_IF`,
//! merging the stacks at each `OP_ENDIF`. It passes if every block evaluates its terms (so it
//! refuses all that the program does), evaluates none that the program does not allow there (so
//! it refuses nothing more), and leaves exactly one item.

mod machine;
mod terms;

use rustc_hash::FxHashMap;
use terms::{Shape, Term, Terms};

use super::flow::{Flow, Id, Kind};
use super::schedule::Schedule;
use crate::script::{number, op};

/// How a script departs from its program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Mismatch {
    #[error("opcode {0} reaches below the stack")]
    Underflow(usize),
    #[error("opcode {0} is not one that the compiler may emit there")]
    Forbidden(usize),
    #[error("opcode {0} computes something that the program does not compute there")]
    Unexpected(usize),
    #[error("opcode {0} takes a count that the spender can push past its candidates")]
    Unbounded(usize),
    #[error("the branches that meet at opcode {0} leave different stacks")]
    Uneven(usize),
    #[error("the block that ends at opcode {0} omits a check")]
    Omitted(usize),
    #[error("the script does not end with one item and no open branch")]
    Unclean,
}

/// What the program asks of one block.
#[derive(Default)]
struct Duty {
    scope: u32,
    method: Option<usize>,
    evaluates: Vec<Term>,
    /// The duties of each `If` in it, by condition: when it holds, and when it does not.
    branches: FxHashMap<Term, [usize; 2]>,
}

/// The lowered program, in the checker's terms.
struct Expected {
    terms: Terms,
    /// The root is last.
    duties: Vec<Duty>,
    /// The scopes in which the program evaluates each term.
    scopes: FxHashMap<Term, Vec<u32>>,
}

pub(super) fn check(flow: &Flow, root: Id, schedule: &Schedule) -> Result<(), Mismatch> {
    machine::run(flow.target, Expected::of(flow, root), schedule)
}

impl Expected {
    fn of(flow: &Flow, root: Id) -> Expected {
        let mut expected: Expected =
            Expected { terms: Terms::default(), duties: vec![], scopes: FxHashMap::default() };
        // For each node: its value, and the term whose evaluation shows that it has run.
        let mut meanings: FxHashMap<Id, (Term, Option<Term>)> = FxHashMap::default();
        let mut duties: FxHashMap<Id, usize> = FxHashMap::default();
        let mut length_checks: Vec<Term> = Vec::new();
        for id in flow.live(&[root]) {
            let (node, terms): (&super::flow::Node, &mut Terms) = (&flow[id], &mut expected.terms);
            let operands: Vec<Term> =
                node.operands.iter().map(|operand| meanings[operand].0).collect();
            let mut steps: Vec<Term> = Vec::new();
            let mut step = |terms: &mut Terms, opcode: u8, operands: Vec<Term>| {
                steps.push(terms.apply(opcode, operands));
                steps[steps.len() - 1]
            };
            let value: Term = match &node.kind {
                Kind::Const(bytes) => terms.term(Shape::Bytes(bytes.clone())),
                Kind::Op(opcode) => step(terms, *opcode, operands),
                Kind::Size => step(terms, op::SIZE, operands),
                Kind::Split => step(terms, op::SPLIT, operands),
                Kind::Verify => step(terms, op::VERIFY, operands),
                Kind::Wait(opcode) => {
                    step(terms, *opcode, operands.clone());
                    operands[0]
                }
                Kind::Sized(length) => {
                    let length: Term = terms.term(Shape::Bytes(number::encode(&(*length).into())));
                    let size: Term = step(terms, op::SIZE, operands.clone());
                    let is_right: Term = step(terms, op::EQUAL, vec![size, length]);
                    length_checks.push(step(terms, op::VERIFY, vec![is_right]));
                    operands[0]
                }
                Kind::Choose => {
                    steps.push(terms.term(Shape::Rolled(operands)));
                    steps[0]
                }
                Kind::Part(index) => match flow[node.operands[0]].operands[..] {
                    [condition, then, otherwise] => {
                        let [then, otherwise]: [Term; 2] =
                            [then, otherwise].map(|arm| meanings[&flow.contents(arm).1[*index]].0);
                        terms.merged(meanings[&condition].0, then, otherwise)
                    }
                    _ => terms.term(Shape::Side(*index == 1, operands[0])),
                },
                Kind::Block { method, .. } => {
                    let mut duty: Duty =
                        Duty { scope: node.scope, method: *method, ..Duty::default() };
                    for effect in flow.contents(id).0 {
                        duty.evaluates.extend(meanings[effect].1);
                        if let (Kind::If, &[condition, then, otherwise]) =
                            (&flow[*effect].kind, &flow[*effect].operands[..])
                        {
                            duty.branches.insert(
                                meanings[&condition].0,
                                [duties[&then], duties[&otherwise]],
                            );
                        }
                    }
                    duties.insert(id, expected.duties.len());
                    expected.duties.push(duty);
                    terms.term(Shape::Unknown(id))
                }
                _ => terms.term(Shape::Unknown(id)),
            };
            steps.retain(|step| terms.bytes(*step).is_none());
            let shown: Option<Term> = match node.kind {
                Kind::Part(_) => meanings[&node.operands[0]].1,
                _ => steps.last().copied(),
            };
            meanings.insert(id, (value, shown));
            steps
                .into_iter()
                .for_each(|step| expected.scopes.entry(step).or_default().push(node.scope));
        }
        expected.assign_length_checks(flow, root, &duties, &length_checks);
        expected
    }

    /// A length check leaves no trace in its value, so each block that uses one is told of it.
    fn assign_length_checks(
        &mut self,
        flow: &Flow,
        root: Id,
        duties: &FxHashMap<Id, usize>,
        checks: &[Term],
    ) {
        let live: Vec<Id> = flow.live(&[root]);
        let sized = live.iter().filter(|id| matches!(flow[**id].kind, Kind::Sized(_)));
        let checks: FxHashMap<Id, Term> = sized.copied().zip(checks.iter().copied()).collect();
        let mut visited_by: Vec<Option<Id>> = vec![None; flow.len()];
        for (block, duty) in duties {
            let mut pending: Vec<Id> = flow[*block].operands.clone();
            while let Some(id) = pending.pop() {
                if visited_by[id.index()].replace(*block) != Some(*block)
                    && !duties.contains_key(&id)
                {
                    self.duties[*duty].evaluates.extend(checks.get(&id));
                    pending.extend(&flow[id].operands);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
