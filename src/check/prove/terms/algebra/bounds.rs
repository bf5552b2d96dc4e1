//! Bounds on a sum whose large parts nearly cancel.

use dashu_int::IBig;
use dashu_int::ops::Abs;

use super::expansion::Expansion;
use super::polynomial::Polynomial;
use crate::check::prove::terms::{Op, Span, Term, raw};

/// How many quotients are replaced, at most.
const MAX_REPLACED: usize = 12;

/// A quotient times its divisor is its dividend less a remainder, which is small. This replaces one
/// quotient after another, the outermost first, and keeps the best bounds.
pub(super) fn of(number: Term) -> Span {
    let mut expansion = Expansion::default();
    // It stays equal to `number × scale`.
    let (mut multiple, mut scale) = (expansion.polynomial(number), IBig::ONE);
    let (mut bounds, mut replaced) = (multiple.range(), Vec::new());
    for _ in 0..MAX_REPLACED {
        let quotients = multiple.atoms().filter(|atom| !replaced.contains(atom));
        let quotients = quotients.filter_map(|atom| Some((atom, division(atom)?)));
        let Some((atom, [a, b, rest])) = quotients.max_by_key(|(atom, _)| atom.depth()) else {
            break;
        };
        replaced.push(atom);
        let [dividend, divisor] = [a, b].map(|operand| expansion.polynomial(operand));
        let zero = Polynomial::atom(atom).times(&divisor).plus(&dividend, -1);
        let zero = zero.plus(&Polynomial::atom(raw(Op::Opaque, &[rest])), 1);
        // Any multiple of zero may be taken away. This one is meant to leave no `atom`.
        let Some((lead, factor)) = divisor.parts().last() else { continue };
        let share = lead.iter().fold(multiple.beside(atom), |share, it| share.beside(*it));
        multiple = multiple.scaled(factor.abs()).plus(&share.times(&zero), -factor.signum());
        scale *= factor.abs();
        bounds = bounds.meet(&multiple.range().unscaled(&scale));
    }
    bounds
}

/// The dividend, the divisor and the remainder of a quotient whose divisor is not zero.
fn division(atom: Term) -> Option<[Term; 3]> {
    let node = atom.node();
    let inner = *node.of.first()?;
    match (&node.op, &*inner.node()) {
        (Op::Bits(bits, None), _) => {
            let low = raw(Op::Bits(0, Some(*bits)), &[inner]);
            Some([inner, Term::from(IBig::ONE << *bits), low])
        }
        (Op::Opaque, own) if own.op == Op::Quot && own.of[1].truth().is_true() => {
            Some([own.of[0], own.of[1], raw(Op::Rem, &own.of)])
        }
        _ => None,
    }
}
