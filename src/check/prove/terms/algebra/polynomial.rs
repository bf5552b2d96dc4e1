//! Polynomials with integer factors, over terms that are taken as they stand: their atoms.

use std::collections::BTreeMap;

use dashu_int::IBig;

use crate::check::prove::terms::{Op, Span, Term, raw};

/// Atoms to multiply, in order. A truth is there at most once, since it is its own square.
pub(super) type Monomial = Vec<Term>;

/// No factor is zero, so equal polynomials are equal maps.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Polynomial(BTreeMap<Monomial, IBig>);

impl Polynomial {
    pub(super) fn constant(value: impl Into<IBig>) -> Polynomial {
        Polynomial::from_iter([(Vec::new(), value.into())])
    }

    pub(super) fn atom(atom: Term) -> Polynomial {
        match atom.as_int() {
            Some(value) => Polynomial::constant(value),
            None => Polynomial::from_iter([(vec![atom], IBig::ONE)]),
        }
    }

    pub(super) fn parts(&self) -> impl ExactSizeIterator<Item = (&Monomial, &IBig)> {
        self.0.iter()
    }

    pub(super) fn atoms(&self) -> impl Iterator<Item = Term> {
        self.0.keys().flatten().copied()
    }

    pub(super) fn is_constant(&self) -> bool {
        self.atoms().next().is_none()
    }

    pub(super) fn factor_of(&self, monomial: &[Term]) -> IBig {
        self.0.get(monomial).cloned().unwrap_or_default()
    }

    fn add_part(&mut self, monomial: Monomial, factor: IBig) {
        let total = self.0.remove(&monomial).unwrap_or_default() + factor;
        if !total.is_zero() {
            self.0.insert(monomial, total);
        }
    }

    /// This one, and `other` times `factor`.
    pub(super) fn plus(mut self, other: &Polynomial, factor: impl Into<IBig>) -> Polynomial {
        let factor = factor.into();
        other.parts().for_each(|(monomial, own)| self.add_part(monomial.clone(), own * &factor));
        self
    }

    pub(super) fn scaled(&self, factor: impl Into<IBig>) -> Polynomial {
        Polynomial::default().plus(self, factor)
    }

    pub(super) fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.parts().flat_map(|left| other.parts().map(move |right| (left, right)));
        let product = |((left, a), (right, b)): ((&Monomial, &IBig), (&Monomial, &IBig))| {
            let mut monomial = [&left[..], right].concat();
            monomial.sort_unstable();
            monomial.dedup_by(|one, other| one == other && one.is_formula());
            (monomial, a * b)
        };
        pairs.map(product).collect()
    }

    /// The `c` for which it is `c × atom` and parts that lack `atom`.
    pub(super) fn beside(&self, atom: Term) -> Polynomial {
        let without = |(monomial, factor): (&Monomial, &IBig)| {
            let at = monomial.iter().position(|it| *it == atom)?;
            Some(([&monomial[..at], &monomial[at + 1..]].concat(), factor.clone()))
        };
        self.parts().filter_map(without).collect()
    }

    /// By the range of each product.
    pub(super) fn range(&self) -> Span {
        self.parts().fold(Span::point(0), |sum, (monomial, factor)| {
            let product = monomial.iter().copied().reduce(|all, atom| raw(Op::Mul, &[all, atom]));
            sum.plus(&product.map_or(Span::point(1), Term::range).scaled(factor))
        })
    }
}

impl FromIterator<(Monomial, IBig)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, IBig)>>(parts: I) -> Polynomial {
        let mut sum = Polynomial::default();
        parts.into_iter().for_each(|(monomial, factor)| sum.add_part(monomial, factor));
        sum
    }
}
