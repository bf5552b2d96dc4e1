//! Looks for a call that reaches an ending. The solver's digests are not real, so each of its models
//! is checked with real ones.

use super::search::Search;
use super::terms::{self, Known, Model, Node, Op, Term, assume, bytes, settle};

/// The most choices that are made, and the most digests whose inputs are then fixed.
const MAX_CHOICES: usize = 200;
const MAX_DIGESTS: usize = 12;

/// Whether all that is `asked` is true of `model`, or of one like it. It adds to the facts.
pub(super) fn is_found(search: &Search<'_>, asked: &[Term], mut model: Model) -> bool {
    let is_allowed = |model: &mut Model| asked.iter().all(|condition| model.holds(*condition));
    if is_allowed(&mut model) {
        return true;
    }
    // Once every choice under a digest is made, equal digests come apart into equal pieces.
    for choice in std::iter::from_fn(next_choice).take(MAX_CHOICES) {
        let (known, side) = (Known::now(), if model.holds(choice) { choice } else { !choice });
        assume(side);
        settle();
        if terms::is_absurd() {
            known.restore();
            assume(!side);
            let Ok(Some(other)) = search.example() else { return false };
            model = other;
        }
    }
    // The digest of a constant is a real one, to which the solver can fit the other unknowns.
    for _ in 0..MAX_DIGESTS {
        let Ok(Some(mut model)) = search.example() else { return false };
        if is_allowed(&mut model) {
            return true;
        }
        let Some(digest) = oldest_digest() else { return false };
        fix_unknowns(digest, &mut model);
    }
    false
}

fn is_digest(node: &Node) -> bool {
    matches!(node.op, Op::Hash(_))
}

/// The condition of the outermost choice in a fact that has a digest.
fn next_choice() -> Option<Term> {
    let has_digest = |fact: &Term| fact.find(|_, node| is_digest(node).then_some(())).is_some();
    let mut facts = terms::facts().into_iter().map(|(fact, _)| fact).filter(has_digest);
    facts.find_map(|fact| fact.find(|_, node| (node.op == Op::Choice).then(|| node.of[0])))
}

/// Of the facts' outermost digests, the one that was made first.
fn oldest_digest() -> Option<Term> {
    let outermost = |(fact, _): (Term, _)| fact.find(|term, node| is_digest(node).then_some(term));
    terms::facts().into_iter().filter_map(outermost).min()
}

/// Assumes that each unknown in `term` has its value in `model`.
fn fix_unknowns(term: Term, model: &mut Model) {
    let mut values = Vec::new();
    term.find(|part, node| {
        match node.op {
            Op::Var(_) => values.push(part.is(model.int(part))),
            Op::Run(_) => values.push(part.is(bytes(model.bytes(part)))),
            _ => {}
        }
        None::<()>
    });
    values.into_iter().for_each(assume);
}
