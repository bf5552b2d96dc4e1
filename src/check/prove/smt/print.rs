//! The facts and a denied goal, as one query in SMT-LIB.

use std::collections::BTreeSet;

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expand;
use super::theories::{Number, Theory};
use crate::check::prove::terms::{self, Constant, Hash, Model, Node, Op, Span, Term, all, bytes};

/// The most pairs of digests, or of an oracle's answers, that are tied to their operands.
const MAX_PAIRS: usize = 3_000;

/// The longest string whose value and script number are tied to each other.
const MAX_TIED: usize = 140;

/// What a query says of digests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Digests {
    /// Each is an unknown.
    Free,
    /// In integers, each is a function of its input, if that has a known length.
    Functions,
    /// Equal strings, and only those, have one digest, however they are cut into pieces.
    Tied,
}

impl Digests {
    /// What to say at first. A goal with no digest in it seldom rests on what one is a digest of.
    pub(super) fn at_first(goal: Term) -> Digests {
        let digest =
            goal.find(|_, node| matches!(node.op, Op::Hash(_)).then_some(Digests::Functions));
        digest.unwrap_or(Digests::Free)
    }
}

pub(super) struct Query {
    pub(super) text: String,
    /// Whether no term but a digest or an oracle's answer was replaced with an unknown.
    pub(super) is_exact: bool,
    pub(super) has_hashes: bool,
    /// Whether it has operations that integers are slow at.
    pub(super) suits_bits: bool,
    pub(super) theory: Theory,
    digests: Digests,
    /// The functions that have been declared.
    functions: FxHashSet<String>,
    names: usize,
    numbers: FxHashMap<Term, Option<Number>>,
    truths: FxHashMap<Term, String>,
    /// The terms that the solver chooses.
    unknowns: Vec<Term>,
    /// Those that a model is asked for, by name.
    asked: FxHashMap<String, Term>,
}

impl Query {
    pub(super) fn new(
        theory: Theory,
        facts: &[(Term, Span)],
        goal: Term,
        digests: Digests,
    ) -> Query {
        let logic = if theory == Theory::Integers { "ALL" } else { "QF_BV" };
        let mut query = Query {
            text: format!("(set-option :produce-models true)\n(set-logic {logic})\n"),
            is_exact: true,
            has_hashes: false,
            suits_bits: false,
            theory,
            digests,
            functions: FxHashSet::default(),
            names: 0,
            numbers: FxHashMap::default(),
            truths: FxHashMap::default(),
            unknowns: Vec::new(),
            asked: FxHashMap::default(),
        };
        // An unknown is given its bounds where it is first used.
        let used = facts.iter().filter(|(term, _)| !matches!(term.node().op, Op::Var(_)));
        used.for_each(|(term, span)| query.confine(*term, span));
        query.assert(!goal);
        query.tie_unknowns();
        query.label_strings();
        query.text += "(check-sat)\n";
        let parts = if goal.node().op == Op::All { goal.node().of.clone() } else { vec![goal] };
        for part in parts.into_iter().filter(|part| part.is_formula()) {
            query.asked.extend(query.truths.get(&part).map(|name| (name.clone(), part)));
        }
        if !query.asked.is_empty() {
            let mut names = Vec::from_iter(query.asked.keys().map(String::as_str));
            names.sort_unstable();
            query.text += &format!("(get-value ({}))\n", names.join(" "));
        }
        query
    }

    pub(super) fn model(&self, values: &[(String, IBig)]) -> Model {
        let mut model = Model::default();
        for (name, value) in values {
            if let Some(term) = self.asked.get(name) {
                model.give(*term, Constant::Int(value.clone()));
            }
        }
        model
    }

    fn assert(&mut self, truth: Term) {
        let truth = self.truth(truth);
        self.text += &format!("(assert {truth})\n");
    }

    fn confine(&mut self, term: Term, span: &Span) {
        if term.is_formula() {
            let (name, holds) = (self.truth(term), span.min == Some(IBig::ONE));
            self.text += &format!("(assert (= {name} {holds}))\n");
        } else if let Some(number) = self.number(term) {
            self.bound(&number, span);
        } else {
            self.is_exact = false;
        }
    }

    fn bound(&mut self, number: &Number, Span { min, max }: &Span) {
        let theory = self.theory;
        let low = min.iter().map(|min| theory.at_most(&theory.constant(min), number));
        let high = max.iter().map(|max| theory.at_most(number, &theory.constant(max)));
        low.chain(high).for_each(|bound| self.text += &format!("(assert {bound})\n"));
    }

    /// Says how each unknown relates to its string's length, and to each earlier unknown.
    fn tie_unknowns(&mut self) {
        let (mut next, mut pairs, ties_hashes) = (0, 0, self.digests == Digests::Tied);
        let has_functions = self.digests == Digests::Functions && self.theory == Theory::Integers;
        while let Some(&term) = self.unknowns.get(next) {
            let node = term.node();
            let is_tied = matches!(node.op, Op::Holds(_))
                || place_of(term).is_some()
                || ties_hashes && digest_in(term).is_some();
            let earlier = if is_tied { self.unknowns[..next].to_vec() } else { Vec::new() };
            for other in earlier {
                if let Some(tie) = congruence(term, other).filter(|_| pairs < MAX_PAIRS) {
                    pairs += usize::from(!tie.is_true());
                    self.assert(tie);
                }
            }
            match (&node.op, digest_in(term)) {
                (_, Some((kind, input))) if ties_hashes => {
                    for (_, digest, known) in
                        terms::preimages().into_iter().filter(|it| it.0 == kind)
                    {
                        let is_equal = term.is(bytes(digest).unsigned());
                        self.assert(tied(Some(kind), input.is(bytes(known)), is_equal));
                    }
                }
                (_, Some((kind, input))) if has_functions => {
                    self.tie_to_input(term, kind, input);
                }
                (_, Some(_)) if self.digests == Digests::Functions => self.is_exact = false,
                (Op::Unsigned | Op::Signed, None) => self.tie_to_length(term, node.of[0]),
                _ => {}
            }
            next += 1;
        }
    }

    /// If a string is too long for a bit-vector, gives a label to each that is compared. Equal strings,
    /// and only those, have one label, so two that equal a third are seen to be equal.
    fn label_strings(&mut self) {
        let compared = self.truths.keys().copied().filter(|term| term.node().op == Op::Same);
        let compared = BTreeSet::from_iter(compared);
        let strings = BTreeSet::from_iter(compared.iter().flat_map(|it| it.node().of.clone()));
        let fits = |string: &Term| self.theory.width(&string.unsigned().range()).is_some();
        if strings.iter().all(fits) {
            return;
        }
        let mut labels = FxHashMap::default();
        for is_same in compared {
            let [one, other] = [0, 1].map(|side| {
                let label = labels.entry(is_same.node().of[side]).or_insert_with(|| {
                    let label = self.name('l');
                    self.text += &format!("(declare-const {label} (_ BitVec 24))\n");
                    label
                });
                label.clone()
            });
            self.text += &format!("(assert (= {} (= {one} {other})))\n", self.truths[&is_same]);
        }
    }

    /// Says that `digest` is a function of `input`: one for each length. The two halves of a node of
    /// a tree are two operands, which spares the solver their sum.
    fn tie_to_input(&mut self, digest: Term, kind: Hash, input: Term) -> Option<()> {
        let (mut name, mut operands, pieces) = (format!("{kind:?}"), Vec::new(), input.pieces());
        let is_node = pieces.len() == 2 && pieces.iter().all(|it| it.len().as_count() == Some(32));
        for piece in if is_node { pieces } else { vec![input] } {
            name += &format!("_{}", piece.len().as_count().filter(|it| *it <= MAX_TIED)?);
            operands.push(self.number(piece.unsigned())?.text);
        }
        if self.functions.insert(name.clone()) {
            self.text += &format!("(declare-fun {name} ({}) Int)\n", "Int ".repeat(operands.len()));
        }
        let digest = self.number(digest)?.text;
        self.text += &format!("(assert (= {digest} ({name} {})))\n", operands.join(" "));
        Some(())
    }

    fn tie_to_length(&mut self, term: Term, string: Term) {
        let length = string.len();
        let is_short = length.range().counts().is_some_and(|(_, most)| most <= MAX_TIED);
        let is_read_whole = string.unsigned().node().op == Op::Unsigned
            && self.numbers.contains_key(&string.unsigned());
        self.assert(match term.node().op {
            Op::Signed if !is_short && term.range().bits().is_some() => term.width().le(length),
            _ if !is_short => length.is(0).implies(term.is(0)),
            Op::Unsigned => term.shifted(crate::ir::Direction::Right, length, 8).is(0),
            _ if is_read_whole => term.is(string.signed_value()),
            _ => term.width().le(length),
        });
    }

    /// Names follow the order of printing, so that one question has one text in every part.
    fn name(&mut self, letter: char) -> String {
        self.names += 1;
        format!("{letter}{}", self.names)
    }

    fn define(&mut self, letter: char, sort: &str, body: &str) -> String {
        let name = self.name(letter);
        self.text += &format!("(define-fun {name} () {sort} {body})\n");
        name
    }

    fn declare(&mut self, term: Term, sort: &str) -> String {
        let (name, Node { op, of }) = (self.name('u'), &*term.node());
        let is_run = of.first().is_some_and(|run| matches!(run.node().op, Op::Run(_)));
        self.has_hashes |= digest_in(term).is_some();
        self.is_exact &= match op {
            Op::Unsigned | Op::Signed => is_run || digest_in(term).is_some(),
            _ => matches!(op, Op::Var(_) | Op::Holds(_)),
        };
        self.text += &format!("(declare-const {name} {sort})\n");
        self.unknowns.push(term);
        self.asked.insert(name.clone(), term);
        name
    }

    fn truth(&mut self, term: Term) -> String {
        if let Some(constant) = term.as_int() {
            return (!constant.is_zero()).to_string();
        } else if let Some(name) = self.truths.get(&term) {
            return name.clone();
        }
        let (Node { op, of }, theory) = (&*term.node(), self.theory);
        let body = match op {
            Op::Not => Some(format!("(not {})", self.truth(of[0]))),
            Op::All => {
                let parts = Vec::from_iter(of.iter().map(|part| self.truth(*part)));
                Some(format!("(and {})", parts.join(" ")))
            }
            Op::AtMost(most) => {
                self.number(of[0]).map(|number| theory.at_most(&number, &theory.constant(most)))
            }
            Op::Equals(value) => {
                self.number(of[0]).map(|number| theory.equal(&number, &theory.constant(value)))
            }
            _ => expand::read(term).map(|same| self.truth(same)),
        };
        let name = match body {
            Some(body) => self.define('t', "Bool", &body),
            None => self.declare(term, "Bool"),
        };
        self.truths.insert(term, name.clone());
        name
    }

    /// Nothing, if it has no bounds and the theory needs them.
    fn number(&mut self, term: Term) -> Option<Number> {
        if let Some(constant) = term.as_int() {
            return Some(self.theory.constant(&constant));
        } else if let Some(number) = self.numbers.get(&term) {
            return number.clone();
        }
        // A term that its own expansion leads back to is left out.
        self.numbers.insert(term, None);
        let number = match self.computed(term) {
            Some(Number { text, width }) => {
                Some(Number { text: self.define('n', &self.theory.sort(width), &text), width })
            }
            None => self.unknown(term),
        };
        self.numbers.insert(term, number.clone());
        number
    }

    fn unknown(&mut self, term: Term) -> Option<Number> {
        let (range, theory) = (term.range(), self.theory);
        let Some(width) = theory.width(&range) else {
            self.is_exact = false;
            return None;
        };
        let number = if theory == Theory::BitVectors && range.is_natural() && width > 1 {
            let name = self.declare(term, &theory.sort(width - 1));
            Number { text: format!("(concat #b0 {name})"), width }
        } else {
            let name = self.declare(term, &theory.sort(width));
            // A model gives a bit-vector's value without its sign.
            if theory == Theory::BitVectors {
                self.asked.remove(&name);
                let signed = self.define('s', &theory.sort(width), &name);
                self.asked.insert(signed, term);
            }
            Number { text: name, width }
        };
        self.bound(&number, &range);
        Some(number)
    }

    fn computed(&mut self, term: Term) -> Option<Number> {
        let (Node { op, of }, theory) = (&*term.node(), self.theory);
        let is_wide = || of[0].range().bits().is_none_or(|bits| bits > 128);
        self.suits_bits |= matches!(op, Op::Gate(_)) || matches!(op, Op::Shift(..)) && is_wide();
        match op {
            _ if term.is_formula() => {
                let [one, zero] = [IBig::ONE, IBig::ZERO].map(|it| theory.constant(&it));
                Some(theory.choose(&self.truth(term), &one, &zero))
            }
            Op::Var(_) | Op::Opaque => None,
            Op::Held => self.number(of[0]),
            Op::Unsigned | Op::Signed | Op::Width => self.number(expand::read(term)?),
            Op::Gate(_) | Op::Shift(..) | Op::Low if theory == Theory::Integers => {
                self.number(expand::arithmetic(term)?)
            }
            Op::Ite => {
                let (then, otherwise) = (self.number(of[1])?, self.number(of[2])?);
                Some(theory.choose(&self.truth(of[0]), &then, &otherwise))
            }
            Op::Sum(constant, factors) => {
                let width = theory.width(&term.own_range())?;
                let parts = of.iter().zip(factors).map(|(part, factor)| {
                    let range = part.range();
                    Some((self.number(*part)?, factor, range.bits().filter(|_| range.is_natural())))
                });
                Some(theory.packed_sum(constant, parts.collect::<Option<_>>()?, width))
            }
            _ => {
                let width = theory.width(&term.own_range())?;
                let operands: Option<Vec<Number>> = of.iter().map(|it| self.number(*it)).collect();
                theory.apply(op, &operands?, width)
            }
        }
    }
}

/// The hash and its input, if `term` is the value of a digest.
fn digest_in(term: Term) -> Option<(Hash, Term)> {
    let node = Some(term.node()).filter(|node| node.op == Op::Unsigned)?.of[0].node();
    if let Op::Hash(kind) = node.op { Some((kind, node.of[0])) } else { None }
}

/// The tape, the start and the length, if `term` is the value of a slice of a tape.
fn place_of(term: Term) -> Option<[Term; 3]> {
    Some(term.node()).filter(|node| node.op == Op::Unsigned)?.of[0].on_tape()
}

fn tied(kind: Option<Hash>, has_same_operands: Term, has_same_result: Term) -> Term {
    match kind {
        Some(Hash::Sha256) => has_same_operands.is(has_same_result),
        _ => has_same_operands.implies(has_same_result),
    }
}

/// That two results of one function are equal if their operands are.
fn congruence(one: Term, other: Term) -> Option<Term> {
    if let Some([tape, start, length]) = place_of(one) {
        let [_, own_start, _] = place_of(other).filter(|it| (it[0], it[2]) == (tape, length))?;
        return Some(start.is(own_start).implies(one.is(other)));
    }
    let (a, b) = (one.node(), other.node());
    let (kind, has_same_operands) = match (digest_in(one), digest_in(other)) {
        (Some((kind, a)), Some((same, b))) if kind == same => (Some(kind), a.is(b)),
        (None, None) if a.op == b.op => (None, all(a.of.iter().zip(&b.of).map(|(a, b)| a.is(*b)))),
        _ => return None,
    };
    Some(tied(kind, has_same_operands, one.is(other)))
}
