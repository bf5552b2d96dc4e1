//! Runs of a number's bits.

use dashu_int::ops::PowerOfTwo;
use dashu_int::{IBig, UBig};

use super::numbers::sum;
use super::{Node, Op, Span, Term, holds_sums, make};

/// A simpler form of `Op::Bits`, if there is one.
pub(super) fn bits(a: Term, from: usize, count: Option<usize>) -> Option<Term> {
    let node = a.node();
    let high = a.range().map(|end| end >> from);
    match (&node.op, count) {
        (_, None) if from == 0 => Some(a),
        (_, Some(count)) if Span::unsigned(count).covers(&high) => {
            Some(make(Op::Bits(from, None), &[a]))
        }
        (Op::Bits(start, kept), _) => {
            let kept = kept.map(|kept| kept.saturating_sub(from));
            Some(make(Op::Bits(start + from, kept.into_iter().chain(count).min()), &node.of))
        }
        (Op::Sum(..), _) if !holds_sums() => fields(&node, from, count),
        _ => None,
    }
}

/// Some bits of a long sum, without the parts that lie wholly above them, or that lie below them and
/// carry nothing in. So a cell is read from a packed array.
fn fields(whole: &Node, from: usize, count: Option<usize>) -> Option<Term> {
    /// A shorter sum is left as it is, so that equal readings of it stay one term.
    const MIN_PARTS: usize = 8;
    let (Op::Sum(constant, factors), MIN_PARTS..) = (&whole.op, whole.of.len()) else {
        return None;
    };
    let starts_at = |factor: &IBig, bit: usize| factor.trailing_zeros().is_some_and(|it| it >= bit);
    let is_above = |factor: &IBig| count.is_some_and(|count| starts_at(factor, from + count));
    let parts = whole.of.iter().copied().zip(factors.iter().cloned());
    let (high, low): (Vec<_>, Vec<_>) =
        parts.filter(|it| !is_above(&it.1)).partition(|it| starts_at(&it.1, from));
    let carry = (sum(&low) + constant.clone()).range().map(|end| end >> from).as_point()?.clone();
    let is_simpler = high.len() < whole.of.len();
    let high = Vec::from_iter(high.into_iter().map(|(part, factor)| (part, factor >> from)));
    is_simpler.then(|| make(Op::Bits(0, count), &[sum(&high) + carry]))
}

/// The remainder of a very wide number by `2^k - 1` is that of the sum of its digits of `k` bits,
/// which takes the solver no long division.
pub(super) fn folded_digits(a: Term, divisor: Term) -> Option<Term> {
    const MIN_WIDE: usize = 128;
    let power = UBig::try_from(divisor.as_int()? + 1).ok().filter(UBig::is_power_of_two)?;
    let digit = power.trailing_zeros().filter(|bits| *bits >= 16)?;
    let bits = a.range().bits().filter(|bits| *bits > MIN_WIDE.max(2 * digit))?;
    let digits: Term = (0..bits).step_by(digit).map(|from| a.abs().bits(from, digit)).sum();
    Some(a.lt(0).choose(-(digits % divisor), digits % divisor))
}

#[cfg(test)]
mod tests {
    use super::super::{Constant, Model, int, number_in, reset};
    use super::*;

    fn value(term: Term, given: &[(Term, IBig)]) -> IBig {
        let mut model = Model::default();
        given.iter().for_each(|(unknown, it)| model.give(*unknown, Constant::Int(it.clone())));
        model.int(term)
    }

    #[test]
    fn bits_of_a_sum_are_those_of_its_value() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            reset();
            let (mut given, mut whole) = (Vec::new(), int(dice.i32(-40..40)));
            for at in 0..9 {
                // Most cells fit their two bits.
                let least = [0, 0, 0, 0, 1, -1][dice.usize(..6)];
                let unknown = number_in(Span::new(least, least + dice.i32(1..4)));
                whole = whole + unknown * ([1, 1, 1, 1, 1, 1, -1, 3][dice.usize(..8)] << (2 * at));
                given.push((unknown, IBig::from(least + dice.i32(0..2))));
            }
            let (from, count) = (dice.usize(0..18), dice.usize(1..5));
            let expected = (value(whole, &given) >> from) & ((IBig::ONE << count) - 1);
            assert_eq!(value(whole.bits(from, count), &given), expected);
        }
    }

    #[test]
    fn a_wide_remainder_is_that_of_the_sum_of_its_digits() {
        reset();
        let (number, divisor) = (number_in(Span::signed(40)), (IBig::ONE << 72_usize) - IBig::ONE);
        let remainder = number % divisor.clone();
        assert_ne!(remainder.node().op, Op::Rem);
        for size in [
            IBig::ZERO,
            divisor.clone(),
            IBig::from(7).pow(100),
            (IBig::ONE << 319_usize) - IBig::ONE,
        ] {
            for given in [-&size, size] {
                assert_eq!(value(remainder, &[(number, given.clone())]), given % &divisor);
            }
        }
    }
}
