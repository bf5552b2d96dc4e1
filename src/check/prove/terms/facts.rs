//! What is assumed: a range for each of some terms, and the unknowns that equations have solved.

use dashu_int::IBig;
use dashu_int::ops::Abs;
use rustc_hash::{FxHashMap, FxHashSet};

use super::numbers::on_core;
use super::{Node, Op, Round, Span, Term, cat, holds_sums, make, number_in, run, store};

/// Bounds can creep toward each other for ever.
const MAX_ROUNDS: usize = 40;

/// The most parts of a sum whose bounds are passed on to those parts.
const MAX_PARTS: usize = 6;

#[derive(Clone, Default)]
pub(in crate::check::prove) struct Known {
    ranges: FxHashMap<Term, Span>,
    solved: FxHashMap<u32, Term>,
    /// For a slice of a tape, a string that a fact says it equals.
    pub(super) aliases: FxHashMap<Term, Term>,
    /// What each held sum was last simplified to. Whether one is taken apart depends on the facts
    /// of the moment, so a term that is rebuilt late must follow those that were rebuilt early.
    followed: FxHashMap<Term, Term>,
    is_absurd: bool,
}

impl Known {
    pub(in crate::check::prove) fn now() -> Known {
        store(|store| store.known.clone())
    }

    /// Forgets all that has been assumed since.
    pub(in crate::check::prove) fn restore(&self) {
        store(|store| (store.known, store.round) = (self.clone(), Round::default()));
    }

    pub(super) fn fact(&self, term: Term) -> Option<Span> {
        self.ranges.get(&term).cloned()
    }
}

pub(super) fn solution(unknown: u32) -> Option<Term> {
    store(|store| store.known.solved.get(&unknown).copied())
}

/// Whether the facts have been seen to contradict each other.
pub(in crate::check::prove) fn is_absurd() -> bool {
    store(|store| store.known.is_absurd)
}

/// Each fact, after those on its operands.
pub(in crate::check::prove) fn facts() -> Vec<(Term, Span)> {
    let mut facts = Vec::from_iter(store(|store| store.known.ranges.clone()));
    facts.sort_by_cached_key(|(term, _)| {
        (term.depth(), !matches!(term.node().op, Op::Sum(..)), *term)
    });
    facts
}

pub(in crate::check::prove) fn assume(truth: Term) {
    truth.truth().confine(&Span::point(1));
}

/// Simplifies each fact by those before it, until nothing changes.
pub(in crate::check::prove) fn settle() {
    for _ in 0..MAX_ROUNDS {
        let (before, solved) = (facts(), store(|store| store.known.solved.len()));
        store(|store| (store.known.ranges, store.known.aliases, store.round) = Default::default());
        for (term, span) in before.iter().take_while(|_| !is_absurd()) {
            term.rebuilt().confine(span);
        }
        if is_absurd() || solved == store(|store| store.known.solved.len()) && facts() == before {
            return;
        }
    }
}

impl Term {
    /// Simplified again, with each solved unknown replaced.
    pub(in crate::check::prove) fn rebuilt(self) -> Term {
        if let Some(rebuilt) = store(|store| store.round.rebuilt.get(&self).copied()) {
            return rebuilt.folded();
        }
        let Node { op, of } = &*self.node();
        let solved = if let Op::Var(id) | Op::Run(id) = op { solution(*id) } else { None };
        let solved = solved.or_else(|| {
            (*op == Op::Held).then(|| store(|store| store.known.followed.get(&self).copied()))?
        });
        let rebuilt = match (solved, op) {
            (Some(solution), _) => solution.rebuilt(),
            (_, Op::Int(_) | Op::Bytes(_) | Op::Var(_)) => self.folded(),
            _ => make(op.clone(), &Vec::from_iter(of.iter().map(|operand| operand.rebuilt()))),
        };
        // A later term, or one that is not held, cannot lead back here.
        if *op == Op::Held && (rebuilt > self || rebuilt.node().op != Op::Held) {
            store(|store| store.known.followed.insert(self, rebuilt));
        }
        store(|store| store.round.rebuilt.insert(self, rebuilt));
        rebuilt
    }

    /// Assumes that it lies in `span`.
    pub(super) fn confine(self, span: &Span) {
        let (term, span) = on_core(self, span);
        let before = term.range();
        let after = before.meet(&span);
        if after.is_empty() {
            return store(|store| store.known.is_absurd = true);
        } else if after == before {
            return;
        }
        let Node { op, of } = &*term.node();
        let holds = after.as_point().is_some_and(IBig::is_one);
        match op {
            Op::All if holds => return of.iter().for_each(|part| assume(*part)),
            Op::AtMost(most) if holds => return of[0].confine(&Span::at_most(most.clone())),
            Op::AtMost(most) => return of[0].confine(&Span::at_least(most + 1)),
            Op::Equals(value) if holds => return of[0].confine(&Span::point(value.clone())),
            Op::Equals(value) if of[0].range().min.as_ref() == Some(value) => {
                return of[0].confine(&Span::at_least(value + 1));
            }
            Op::Same if holds && solve_strings(of[0], of[1]) => return,
            Op::Same if holds => super::tapes::equate(of[0], of[1]),
            Op::IsMinimal if holds && solve_minimal(of[0]) => return,
            Op::Sum(_, factors) => {
                if after.as_point().is_some_and(|value| solve_sum(term, value)) {
                    return;
                }
                bound_parts(of, factors, &after);
            }
            Op::Held => {
                of[0].confine(&span);
                return drop(store(|store| store.round.ranges.insert(term, after)));
            }
            Op::Width => {
                let most = after.counts().map(|(_, most)| most).filter(|most| *most <= 1_000);
                most.into_iter().for_each(|most| of[0].confine(&Span::signed(most)));
            }
            Op::Min => of.iter().for_each(|side| side.confine(&Span { max: None, ..span.clone() })),
            _ => {}
        }
        let news = Span {
            min: span.min.filter(|_| after.min != before.min),
            max: span.max.filter(|_| after.max != before.max),
        };
        store(|store| {
            let fact = store.known.ranges.entry(term).or_default();
            *fact = fact.meet(&news);
            store.round.ranges.insert(term, after);
        });
    }
}

/// Makes `value` the solution of an unknown, unless it has one or would then depend on itself.
fn solve(unknown: u32, value: Term) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(node) = pending.pop().map(Term::node) {
        let solved = match node.op {
            Op::Var(id) | Op::Run(id) if id == unknown => return false,
            Op::Var(id) | Op::Run(id) => solution(id),
            _ => None,
        };
        pending.extend(node.of.iter().copied().chain(solved).filter(|term| seen.insert(*term)));
    }
    solution(unknown).is_none()
        && store(|store| store.known.solved.insert(unknown, value)).is_none()
}

/// Later unknowns are solved first, so that items come out in terms of the coin.
fn solve_sum(sum: Term, value: &IBig) -> bool {
    let node = sum.node();
    let Op::Sum(_, factors) = &node.op else { return false };
    // An unknown is simpler than the chain that it equals.
    if node.of.iter().any(|part| part.node().op == Op::Held) {
        return false;
    }
    node.of.iter().zip(factors).rev().any(|(part, factor)| match part.node().op {
        Op::Var(id) if factor.abs().is_one() => {
            // `sum` itself may already be folded to `value`, so the others are added up anew.
            let others = node.of.iter().zip(factors).filter(|(other, _)| *other != part);
            let others: Term = others.map(|(other, by)| *other * by.clone()).sum();
            solve(id, (-others + value.clone()) * factor.clone())
        }
        _ => false,
    })
}

fn bound_parts(parts: &[Term], factors: &[IBig], sum: &Span) {
    // A step of a chain that was found to be constant would no longer cancel with the others.
    let is_step = |part: Term| holds_sums() && matches!(part.node().op, Op::Held | Op::Ite);
    for at in (0..parts.len()).filter(|at| parts.len() <= MAX_PARTS && !is_step(parts[*at])) {
        let others = (0..parts.len()).filter(|other| *other != at);
        let left = others.fold(sum.clone(), |left, other| {
            left.plus(&parts[other].range().scaled(&-&factors[other]))
        });
        parts[at].confine(&left.unscaled(&factors[at]));
    }
}

fn solve_strings(a: Term, b: Term) -> bool {
    assume(a.len().is(b.len()));
    let sides = [(a.max(b), a.min(b)), (a.min(b), a.max(b))];
    let whole = |(one, other): &(Term, Term)| match one.node().op {
        Op::Run(id) => solve(id, *other),
        _ => false,
    };
    // A part of an unknown is given, and the rest of it stays unknown.
    let part = |(one, other): &(Term, Term)| {
        let Node { op: Op::Slice, of } = &*one.node() else { return false };
        let Op::Run(id) = of[0].node().op else { return false };
        let after = of[0].len() - of[1] - of[2];
        of[1].as_int().is_some()
            && !of[0].is_tape()
            && solve(id, cat([run(of[1]), *other, run(after)]))
    };
    sides.iter().any(whole) || sides.iter().any(part)
}

fn solve_minimal(item: Term) -> bool {
    let Op::Run(id) = item.node().op else { return false };
    let number = number_in(item.signed().range());
    let is_solved = solve(id, number.encoded());
    if is_solved {
        assume(item.len().is(number.width()));
    }
    is_solved
}
