//! Confirms that a script computes its lowered program. It shares no logic with the scheduler.
//!
//! The program gives, for each block, the symbols that must be evaluated there, its verifications
//! among them. The script is run once on a stack of symbols, through both sides of every `OP_IF`,
//! merging the stacks at each `OP_ENDIF`. It passes if every block evaluates its symbols (so it
//! refuses all that the program does), evaluates none that the program does not allow there (so
//! it refuses nothing more), and leaves exactly one item.

mod functions;
mod machine;
mod regrouping;
mod symbols;

pub(super) use functions::check_functions;
use rustc_hash::FxHashMap;
use symbols::{Form, Symbol, Symbols};

use super::lir::{Graph, Id, Kind, Look, Scope};
use super::schedule::Schedule;
use crate::script::{number, op};

/// How a script departs from its program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Mismatch {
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
    #[error("the script regroups operands that do not give the same result in that order")]
    Regrouped,
    #[error("the script's functions do not spell out the script that they were cut from")]
    Functions,
}

/// What the program asks of one block.
#[derive(Default)]
struct Duty {
    scope: Scope,
    method: Option<usize>,
    evaluates: Vec<Symbol>,
    /// The duties of each `If` in it, by condition: when it holds, and when it does not.
    branches: FxHashMap<Symbol, [usize; 2]>,
}

/// The lowered program, in the checker's symbols.
struct Expected {
    symbols: Symbols,
    /// The root is last.
    duties: Vec<Duty>,
    /// The scopes in which the program evaluates each symbol.
    scopes: FxHashMap<Symbol, Vec<Scope>>,
}

pub(super) fn check(lir: &Graph, root: Id, schedule: &Schedule) -> Result<(), Mismatch> {
    let program = regrouping::program(lir, root, &schedule.regrouped)?;
    machine::run(lir, Expected::of(lir, &program), schedule)
}

impl Expected {
    /// `program` has each node with its operands, which come before it.
    fn of(lir: &Graph, program: &[(Id, &[Id])]) -> Expected {
        let mut expected =
            Expected { symbols: Symbols::default(), duties: vec![], scopes: FxHashMap::default() };
        // For each node: its value, and the symbol whose evaluation shows that it has run.
        let mut meanings: FxHashMap<Id, (Symbol, Option<Symbol>)> = FxHashMap::default();
        let mut duties: FxHashMap<Id, usize> = FxHashMap::default();
        let mut length_checks: FxHashMap<Id, Symbol> = FxHashMap::default();
        for &(id, operands) in program {
            let (node, symbols) = (&lir[id], &mut expected.symbols);
            let operands: Vec<Symbol> =
                operands.iter().map(|operand| meanings[operand].0).collect();
            let mut steps: Vec<Symbol> = Vec::new();
            let mut step = |symbols: &mut Symbols, opcode: u8, operands: Vec<Symbol>| {
                steps.push(symbols.apply(opcode, operands));
                steps[steps.len() - 1]
            };
            let value: Symbol = match &node.kind {
                Kind::Const(bytes) => symbols.symbol(Form::Bytes(bytes.clone())),
                Kind::Op(opcode) => step(symbols, *opcode, operands),
                Kind::Look(Look::Whole(opcode)) => step(symbols, *opcode, Vec::new()),
                Kind::Look(Look::Own(opcode)) => {
                    let own = step(symbols, op::cash::INPUTINDEX, Vec::new());
                    step(symbols, *opcode, vec![own])
                }
                Kind::Look(Look::At(opcode, index)) => {
                    let index = symbols.symbol(Form::Bytes(number::encode(&(*index).into())));
                    step(symbols, *opcode, vec![index])
                }
                Kind::Size => step(symbols, op::SIZE, operands),
                Kind::Split => step(symbols, op::SPLIT, operands),
                Kind::Verify => step(symbols, op::VERIFY, operands),
                Kind::Wait(opcode) => {
                    step(symbols, *opcode, operands.clone());
                    operands[0]
                }
                Kind::Sized(length) => {
                    let length: Symbol =
                        symbols.symbol(Form::Bytes(number::encode(&(*length).into())));
                    let size = step(symbols, op::SIZE, operands.clone());
                    let is_right = step(symbols, op::EQUAL, vec![size, length]);
                    length_checks.insert(id, step(symbols, op::VERIFY, vec![is_right]));
                    operands[0]
                }
                Kind::Choose => {
                    steps.push(symbols.symbol(Form::Rolled(operands)));
                    steps[0]
                }
                Kind::Part(index) => match lir[node.operands[0]].operands[..] {
                    [condition, then, otherwise] => {
                        let [then, otherwise] =
                            [then, otherwise].map(|arm| meanings[&lir.contents(arm).1[*index]].0);
                        symbols.merged(meanings[&condition].0, then, otherwise)
                    }
                    _ => symbols.symbol(Form::Side(*index == 1, operands[0])),
                },
                Kind::Block { method, .. } => {
                    let mut duty = Duty { scope: node.scope, method: *method, ..Duty::default() };
                    for effect in lir.contents(id).0 {
                        duty.evaluates.extend(meanings[effect].1);
                        if let (Kind::If, &[condition, then, otherwise]) =
                            (&lir[*effect].kind, &lir[*effect].operands[..])
                        {
                            duty.branches.insert(
                                meanings[&condition].0,
                                [duties[&then], duties[&otherwise]],
                            );
                        }
                    }
                    duties.insert(id, expected.duties.len());
                    expected.duties.push(duty);
                    symbols.symbol(Form::Unknown(id))
                }
                _ => symbols.symbol(Form::Unknown(id)),
            };
            steps.retain(|step| symbols.bytes(*step).is_none());
            let shown = match node.kind {
                Kind::Part(_) => meanings[&node.operands[0]].1,
                _ => steps.last().copied(),
            };
            meanings.insert(id, (value, shown));
            steps
                .into_iter()
                .for_each(|step| expected.scopes.entry(step).or_default().push(node.scope));
        }
        expected.assign_length_checks(lir, &duties, &length_checks);
        expected
    }

    /// A length check leaves no trace in its value, so each block that uses one is told of it.
    fn assign_length_checks(
        &mut self,
        lir: &Graph,
        duties: &FxHashMap<Id, usize>,
        checks: &FxHashMap<Id, Symbol>,
    ) {
        let mut visited_by: Vec<Option<Id>> = vec![None; lir.len()];
        for (block, duty) in duties {
            let mut pending = lir[*block].operands.clone();
            while let Some(id) = pending.pop() {
                if visited_by[id.index()].replace(*block) != Some(*block)
                    && !duties.contains_key(&id)
                {
                    self.duties[*duty].evaluates.extend(checks.get(&id));
                    pending.extend(&lir[id].operands);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
