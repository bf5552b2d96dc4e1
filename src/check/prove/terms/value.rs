//! The value of a term, given those of its unknowns. This defines what each operator means.

use dashu_int::ops::{Abs, BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use rustc_hash::FxHashMap;

use super::facts::{facts, solution};
use super::numbers::MAX_SHIFT;
use super::{Hash, Node, Op, Oracle, Span, Term, bytes, int, store};
use crate::hash::{ripemd160, sha256};
use crate::ir::{Direction, Gate};
use crate::script::number;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::check::prove) enum Constant {
    Int(IBig),
    Bytes(Vec<u8>),
}

/// Values for some unknowns. Any other is as near to zero as its range allows.
#[derive(Clone, Default)]
pub(in crate::check::prove) struct Model {
    given: FxHashMap<u32, Constant>,
    /// The script number in a run whose bytes are not given.
    numbers: FxHashMap<u32, IBig>,
    /// The value of each slice of a tape that the solver chose.
    slices: FxHashMap<Term, IBig>,
    /// What the solver took each formula and each oracle to say.
    truths: FxHashMap<Term, bool>,
    values: FxHashMap<Term, Constant>,
    /// What each oracle has said of each list of operands.
    answers: FxHashMap<(Oracle, Vec<Constant>), bool>,
    /// Whether some value has been made up: one that is too large, or a slice of a tape.
    has_guessed: bool,
    /// The input of each digest that has been computed.
    pub(in crate::check::prove) preimages: FxHashMap<Vec<u8>, Vec<u8>>,
}

impl Model {
    /// Notes the value of an unknown, of a run that is read as a number, or of a formula.
    pub(in crate::check::prove) fn give(&mut self, term: Term, value: Constant) {
        let node = term.node();
        let run = node.of.first().map(|run| run.node().op.clone());
        self.values.clear();
        self.answers.clear();
        match (&node.op, run, value) {
            (Op::Var(id) | Op::Run(id), _, value) => drop(self.given.insert(*id, value)),
            (Op::Unsigned, Some(Op::Run(id)), Constant::Int(value)) => {
                let bytes = UBig::try_from(value).unwrap_or_default().to_le_bytes();
                self.given.insert(id, Constant::Bytes(bytes.into()));
            }
            (Op::Unsigned, Some(Op::Slice), Constant::Int(value)) => {
                self.slices.insert(node.of[0], value);
            }
            (Op::Signed, Some(Op::Run(id)), Constant::Int(value)) => {
                self.numbers.insert(id, value);
            }
            (_, _, value) => drop(self.truths.insert(term, value != Constant::Int(IBig::ZERO))),
        }
    }

    /// What the solver took a formula to say. Its digests were not real, so this may be untrue.
    pub(in crate::check::prove) fn claims(&self, formula: Term) -> Option<bool> {
        self.truths.get(&formula).copied().or(formula.as_int().map(|it| it.is_one()))
    }

    pub(in crate::check::prove) fn int(&mut self, term: Term) -> IBig {
        if let Constant::Int(number) = self.value(term) { number } else { IBig::ZERO }
    }

    pub(in crate::check::prove) fn holds(&mut self, term: Term) -> bool {
        !self.int(term).is_zero()
    }

    pub(in crate::check::prove) fn bytes(&mut self, term: Term) -> Vec<u8> {
        if let Constant::Bytes(bytes) = self.value(term) { bytes } else { Vec::new() }
    }

    /// The position of the first of `truths` that is false here, if every fact is true here.
    pub(in crate::check::prove) fn first_refuted(
        &mut self,
        mut truths: impl Iterator<Item = Term>,
    ) -> Option<usize> {
        let is_kept = |(fact, span): (Term, Span)| span.contains(&self.int(fact));
        facts().into_iter().all(is_kept).then_some(())?;
        truths.position(|it| !self.holds(it)).filter(|_| !self.has_guessed)
    }

    /// Whether the facts have a product, and one that has no digest is false here.
    pub(in crate::check::prove) fn errs_beside_a_product(&mut self) -> bool {
        let has = |fact: Term, is_wanted: fn(&Op) -> bool| {
            fact.find(|_, node| is_wanted(&node.op).then_some(())).is_some()
        };
        let facts = facts();
        facts.iter().any(|(fact, _)| has(*fact, |op| matches!(op, Op::Mul | Op::Quot | Op::Rem)))
            && facts.iter().any(|(fact, span)| {
                !span.contains(&self.int(*fact)) && !has(*fact, |op| matches!(op, Op::Hash(_)))
            })
    }

    /// With real digests.
    pub(in crate::check::prove) fn value(&mut self, term: Term) -> Constant {
        if let Some(value) = self.values.get(&term) {
            return value.clone();
        }
        let Node { op, of } = &*term.node();
        let solved = if let Op::Var(id) | Op::Run(id) = op { solution(*id) } else { None };
        let operands = Vec::from_iter(of.iter().map(|operand| self.value(*operand)));
        let value = match (solved, op) {
            (Some(solution), _) => Some(self.value(solution)),
            (_, Op::Var(id)) => self.given.get(id).cloned().or_else(|| {
                let range = term.range();
                let least = range.min.unwrap_or_default().max(IBig::ZERO);
                Some(Constant::Int(range.max.into_iter().fold(least, IBig::min)))
            }),
            (_, Op::Run(id)) => self.run(*id, &operands[0]).map(Constant::Bytes),
            (_, Op::Slice) if term.on_tape().is_some() => {
                self.has_guessed = true;
                let value = self.slices.get(&term.rebuilt()).cloned().unwrap_or_default();
                apply(&Op::Little, &[Constant::Int(value), operands[2].clone()])
            }
            (_, Op::Holds(oracle)) => {
                let claim = self.claims(term.rebuilt()).unwrap_or(true);
                Some(truth(*self.answers.entry((*oracle, operands.clone())).or_insert(claim)))
            }
            _ => apply(op, &operands),
        };
        if let (Op::Hash(_), Some(Constant::Bytes(digest)), [Constant::Bytes(input)]) =
            (op, &value, &operands[..])
        {
            self.preimages.insert(digest.clone(), input.clone());
        }
        self.has_guessed |= value.is_none();
        let nothing = if term.is_string() { Constant::Bytes(Vec::new()) } else { truth(false) };
        self.values.entry(term).or_insert(value.unwrap_or(nothing)).clone()
    }

    fn run(&self, id: u32, length: &Constant) -> Option<Vec<u8>> {
        let length = length.count()?;
        let mut bytes = match (self.given.get(&id), self.numbers.get(&id)) {
            (Some(given), _) => given.bytes()?.to_vec(),
            (_, Some(value)) => number::encode_padded(value, length)?,
            _ => Vec::new(),
        };
        bytes.resize(length, 0);
        Some(bytes)
    }
}

impl Constant {
    fn int(&self) -> Option<&IBig> {
        if let Constant::Int(number) = self { Some(number) } else { None }
    }

    fn count(&self) -> Option<usize> {
        self.int()?.try_into().ok().filter(|count| *count <= MAX_SHIFT)
    }

    fn bytes(&self) -> Option<&[u8]> {
        if let Constant::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

fn truth(holds: bool) -> Constant {
    Constant::Int(holds.into())
}

/// The node's value, if all its operands are constants.
pub(super) fn fold(Node { op, of }: &Node) -> Option<Term> {
    let constant = |term: &Term| match &term.node().op {
        Op::Int(number) => Some(Constant::Int(number.clone())),
        Op::Bytes(bytes) => Some(Constant::Bytes(bytes.clone())),
        _ => None,
    };
    let operands: Vec<Constant> = of.iter().map(constant).collect::<Option<_>>()?;
    Some(match apply(op, &operands)? {
        Constant::Int(number) => int(number),
        Constant::Bytes(result) => {
            if let Op::Hash(kind) = op {
                let input = operands[0].bytes()?.to_vec();
                store(|store| store.preimages.insert((*kind, result.clone()), input));
            }
            bytes(result)
        }
    })
}

/// Nothing for an unknown, for operands that break the operator's rule, or for a huge result.
fn apply(op: &Op, of: &[Constant]) -> Option<Constant> {
    use Constant::{Bytes, Int};
    let (int, bytes, count) =
        (|at: usize| of[at].int(), |at: usize| of[at].bytes(), |at: usize| of[at].count());
    let short = |at: usize| int(at).filter(|it| it.unsigned_abs().bit_len() <= MAX_SHIFT);
    let low = |number: &IBig, bits: usize| number & ((IBig::ONE << bits) - 1);
    Some(match op {
        Op::Int(number) => Int(number.clone()),
        Op::Bytes(bytes) => Bytes(bytes.clone()),
        Op::Sum(constant, factors) => {
            let parts = of.iter().zip(factors).map(|(part, factor)| Some(part.int()? * factor));
            Int(constant + parts.sum::<Option<IBig>>()?)
        }
        Op::Held | Op::Opaque => of[0].clone(),
        Op::Mul => Int(short(0)? * short(1)?),
        Op::Quot | Op::Rem if int(1)?.is_zero() => truth(false),
        Op::Quot => Int(int(0)? / int(1)?),
        Op::Rem => Int(int(0)? % int(1)?),
        Op::Min => Int(int(0)?.min(int(1)?).clone()),
        Op::Abs => Int(int(0)?.abs()),
        Op::Sealed => of[0].clone(),
        Op::Bits(from, None) => Int(int(0)? >> *from),
        Op::Bits(from, Some(count)) => Int(low(&(int(0)? >> *from), *count)),
        Op::Gate(Gate::And) => Int(int(0)? & int(1)?),
        Op::Gate(Gate::Or) => Int(int(0)? | int(1)?),
        Op::Gate(Gate::Xor) => Int(int(0)? ^ int(1)?),
        Op::Shift(Direction::Left, unit) => Int(short(0)? << (count(1)? * unit)),
        Op::Shift(Direction::Right, unit) => Int(int(0)? >> (count(1)? * unit)),
        Op::Low => Int(low(int(0)?, 8 * count(1)?)),
        Op::Width => Int(number::encode(int(0)?).len().into()),
        Op::Ite | Op::Choice => of[if int(0)?.is_zero() { 2 } else { 1 }].clone(),
        Op::Unsigned => Int(UBig::from_le_bytes(bytes(0)?).into()),
        Op::Signed => Int(number::decode(bytes(0)?)),
        Op::AtMost(most) => truth(int(0)? <= most),
        Op::Equals(value) => truth(int(0)? == value),
        Op::Not => truth(int(0)?.is_zero()),
        Op::All => truth(!of.contains(&truth(false))),
        Op::Same => truth(of[0] == of[1]),
        Op::IsMinimal => truth(number::is_minimal(bytes(0)?)),
        Op::Holds(Oracle::IsPoint) => {
            let key = bytes(0)?;
            truth(key.first() <= Some(&4) && secp256k1::PublicKey::from_slice(key).is_ok())
        }
        Op::Cat => {
            let pieces = of.iter().map(Constant::bytes).collect::<Option<Vec<_>>>()?;
            let length: usize = pieces.iter().map(|piece| piece.len()).sum();
            Bytes((length <= MAX_SHIFT).then(|| pieces.concat())?)
        }
        Op::Little => {
            let mut bytes = UBig::try_from(int(0)?.clone()).ok()?.to_le_bytes().into_vec();
            bytes.resize(count(1).filter(|length| *length >= bytes.len())?, 0);
            Bytes(bytes)
        }
        Op::Padded => Bytes(number::encode_padded(int(0)?, count(1)?)?),
        Op::Slice => Bytes(bytes(0)?.get(count(1)?..)?.get(..count(2)?)?.to_vec()),
        Op::Reverse => Bytes(bytes(0)?.iter().rev().copied().collect()),
        Op::Hash(Hash::Sha256) => Bytes(sha256(bytes(0)?).into()),
        Op::Hash(Hash::Ripemd160) => Bytes(ripemd160(bytes(0)?).into()),
        Op::Hash(Hash::Descent) => {
            let (first, later) = bytes(0)?.split_first_chunk::<32>()?;
            Bytes(
                later.chunks(32).fold(*first, |digest, id| sha256(&[id, &digest].concat())).into(),
            )
        }
        Op::Var(_) | Op::Run(_) | Op::Holds(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::super::{assume, number_in, reset};
    use super::*;

    #[test]
    fn a_model_errs_beside_a_product_only_if_there_is_one_and_it_breaks_a_fact() {
        reset();
        let [a, b] = [(); 2].map(|()| number_in(Span::new(2, 1_000)));
        assume((a + b).ge(30));
        let errs = |values: [i32; 2]| {
            let mut model = Model::default();
            [a, b]
                .into_iter()
                .zip(values)
                .for_each(|(it, n)| model.give(it, Constant::Int(n.into())));
            model.errs_beside_a_product()
        };
        assert!(!errs([10, 10]));
        assume((a * b).ge(100));
        assert_eq!([[2, 40], [10, 10], [20, 20]].map(errs), [true, true, false]);
    }
}
