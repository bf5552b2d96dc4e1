//! Random chains, as terms and as plain integers.

use dashu_int::IBig;
use dashu_int::ops::Abs;
use fastrand::Rng;

use super::*;
use crate::check::prove::terms::{self, Constant, Model, assume, facts, int, number_in, settle};

/// A number, and its value in one run.
type Sample = (Term, IBig);

fn step(rng: &mut Rng, [(a, x), (b, y), (c, z)]: [Sample; 3]) -> Sample {
    let (bits, small) = (rng.usize(1..26), IBig::from(rng.i32(-3..1_000)));
    let divided =
        |by: &IBig| if by.is_zero() { [0, 0].map(IBig::from) } else { [&x / by, &x % by] };
    match rng.u8(..16) {
        0 | 1 => ((a + b).held(), x + y),
        2 => ((a - b).held(), x - y),
        3 => ((a + a + b).held(), &x + &x + y),
        4 => (a * b, x * y),
        5 => (a / b, divided(&y)[0].clone()),
        6 => (a % b, divided(&y)[1].clone()),
        7 => (a / small.clone(), divided(&small)[0].clone()),
        8 => (a.lt(b).choose(c, a), if x < y { z } else { x }),
        9 => (a.least(b).abs(), x.min(y).abs()),
        10 => (a.bits(bits, 2), (x >> bits) & 3),
        11 => {
            let carry = make(Op::Bits(bits, None), &[a]) * (IBig::ONE << bits);
            ((a - carry).held(), &x - (&x >> bits << bits))
        }
        12 => {
            let unit = IBig::ONE << bits;
            ((a - a.ge(unit.clone()) * unit.clone()).held(), if x >= unit { x - unit } else { x })
        }
        13 => {
            let (place, last) = (a.bits(0, 2), if rng.bool() { (b * 3, &y * 3) } else { (c, z) });
            let list = [(int(0), IBig::ZERO), (b, y.clone()), (b * 2, &y * 2), last];
            let chosen =
                (0..3).rfold(list[3].0, |later, at| place.is(at).choose(list[at].0, later));
            (chosen, list[usize::try_from(x & 3).unwrap()].1.clone())
        }
        _ => {
            assume(if y <= z { b.le(c) } else { c.le(b) });
            let rest = rng.i32(-2..3);
            let value = if z.is_zero() { z } else { (x * y + rest) / z };
            ((a * b + rest).held() / c, value)
        }
    }
}

#[test]
fn every_range_and_every_rewriting_holds_in_a_real_run() {
    let (mut rng, mut rewritten) = (Rng::with_seed(19), 0);
    for round in 0..300 {
        terms::reset();
        hold_sums(if rng.bool() { Holding::Always } else { Holding::Fitting(4) });
        let (mut model, mut samples) = (Model::default(), Vec::new());
        for _ in 0..4 {
            let max = (1_i64 << [1, 2, 8, 24, 29, 51][rng.usize(..6)]) - 1;
            let min = [0, 0, 1, -max][rng.usize(..4)].min(max - 1);
            let value =
                IBig::from([min, max, rng.i64(min..=max), rng.i64(min..=max)][rng.usize(..4)]);
            let unknown = number_in(Span::new(min, max));
            model.give(unknown, Constant::Int(value.clone()));
            samples.push((unknown, value));
        }
        for _ in 0..8 {
            let operands = [(); 3].map(|()| samples[rng.usize(..samples.len())].clone());
            samples.push(step(&mut rng, operands));
        }
        for (term, value) in &samples {
            let truth = Span::point(value.clone());
            assert!(term.range().covers(&truth) && bounds::of(*term).covers(&truth), "{round}");
        }
        for _ in 0..2 {
            let [(a, x), (b, y)] = [(); 2].map(|()| samples[rng.usize(4..samples.len())].clone());
            assume((a + b).is(x + y));
        }
        settle();
        assert!(!terms::is_absurd(), "{round}");
        let (last, value) = &samples[samples.len() - 1];
        let offset = rng.i32(-1..2);
        let Some((facts, goal)) = multiplied_out(&facts(), last.rebuilt().is(value + offset))
        else {
            continue;
        };
        assert_eq!(model.holds(goal), offset == 0, "{round}");
        for (term, span) in facts {
            assert!(span.meet(&term.range()).covers(&Span::point(model.int(term))), "{round}");
        }
        rewritten += 1;
    }
    assert!(rewritten > 100);
}

#[test]
fn doubling_and_adding_over_bits_is_the_product_whatever_the_carries() {
    terms::reset();
    hold_sums(Holding::Always);
    let [a, b] = [(); 2].map(|()| number_in(Span::unsigned(20)));
    let (mut whole, mut low, mut high) = (int(0), int(0), int(0));
    for _ in 0..20 {
        let (bit, carry) = (number_in(Span::ANY).truth(), number_in(Span::unsigned(7)));
        whole = (whole + whole + bit).held();
        low = ((low + low + bit.choose(a, 0)).held() - carry * 256).held();
        high = (high + high + carry).held();
    }
    assume(whole.is(b));
    settle();
    let difference = |unit: i32| {
        let goal = (high * unit + low).is(a * b).rebuilt();
        multiplied_out(&facts(), goal).unwrap().1.node().of[0].as_int()
    };
    assert_eq!([256, 255].map(difference), [Some(IBig::ZERO), None]);
}
