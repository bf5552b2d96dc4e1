//! Intervals that may lack either end.

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest, DivEuclid, UnsignedAbs};

use crate::ir::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::check::prove) struct Span {
    pub(in crate::check::prove) min: Option<IBig>,
    pub(in crate::check::prove) max: Option<IBig>,
}

fn both(a: &Option<IBig>, b: &Option<IBig>, with: impl Fn(&IBig, &IBig) -> IBig) -> Option<IBig> {
    Some(with(a.as_ref()?, b.as_ref()?))
}

fn either(a: &Option<IBig>, b: &Option<IBig>, with: fn(IBig, IBig) -> IBig) -> Option<IBig> {
    a.iter().chain(b).cloned().reduce(with)
}

impl Span {
    pub(in crate::check::prove) const ANY: Span = Span { min: None, max: None };

    pub(in crate::check::prove) fn new(min: impl Into<IBig>, max: impl Into<IBig>) -> Span {
        Span { min: Some(min.into()), max: Some(max.into()) }
    }

    pub(in crate::check::prove) fn at_least(min: impl Into<IBig>) -> Span {
        Span { min: Some(min.into()), max: None }
    }

    pub(super) fn at_most(max: impl Into<IBig>) -> Span {
        Span { min: None, max: Some(max.into()) }
    }

    pub(super) fn point(only: impl Into<IBig> + Clone) -> Span {
        Span::new(only.clone(), only)
    }

    /// What so many bits hold without a sign.
    pub(in crate::check::prove) fn unsigned(bits: usize) -> Span {
        Span::new(0, (IBig::ONE << bits) - 1)
    }

    /// What a script number of so many bytes holds.
    pub(in crate::check::prove) fn signed(bytes: usize) -> Span {
        let most = (IBig::ONE << (8 * bytes).saturating_sub(1)) - 1;
        Span::new(-&most, most)
    }

    pub(super) fn as_point(&self) -> Option<&IBig> {
        self.min.as_ref().filter(|_| self.min == self.max)
    }

    /// Both ends, if they are counts.
    pub(in crate::check::prove) fn counts(&self) -> Option<(usize, usize)> {
        let least = self.min.clone().unwrap_or_default().max(IBig::ZERO);
        Some((least.try_into().ok()?, self.max.clone()?.max(IBig::ZERO).try_into().ok()?))
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!((&self.min, &self.max), (Some(min), Some(max)) if min > max)
    }

    pub(in crate::check::prove) fn is_natural(&self) -> bool {
        self.min.as_ref().is_some_and(|min| *min >= IBig::ZERO)
    }

    pub(in crate::check::prove) fn contains(&self, number: &IBig) -> bool {
        self.min.iter().all(|min| min <= number) && self.max.iter().all(|max| number <= max)
    }

    pub(super) fn covers(&self, other: &Span) -> bool {
        self.meet(other) == *other
    }

    pub(super) fn magnitude(&self) -> Option<IBig> {
        both(&self.min, &self.max, |min, max| min.abs().max(max.abs()))
    }

    /// The bits of the largest magnitude.
    pub(in crate::check::prove) fn bits(&self) -> Option<usize> {
        Some(self.magnitude()?.unsigned_abs().bit_len())
    }

    pub(super) fn meet(&self, other: &Span) -> Span {
        Span {
            min: either(&self.min, &other.min, IBig::max),
            max: either(&self.max, &other.max, IBig::min),
        }
    }

    pub(super) fn join(&self, other: &Span) -> Span {
        Span {
            min: both(&self.min, &other.min, |a, b| a.min(b).clone()),
            max: both(&self.max, &other.max, |a, b| a.max(b).clone()),
        }
    }

    pub(super) fn lesser(&self, other: &Span) -> Span {
        Span { min: self.join(other).min, max: self.meet(other).max }
    }

    pub(super) fn plus(&self, other: &Span) -> Span {
        Span {
            min: both(&self.min, &other.min, |a, b| a + b),
            max: both(&self.max, &other.max, |a, b| a + b),
        }
    }

    /// Through a function that never falls.
    pub(super) fn map(&self, rising: impl Fn(&IBig) -> IBig) -> Span {
        Span { min: self.min.as_ref().map(&rising), max: self.max.as_ref().map(&rising) }
    }

    pub(super) fn scaled(&self, factor: &IBig) -> Span {
        let Span { min, max } = self.map(|end| end * factor);
        if *factor < IBig::ZERO { Span { min: max, max: min } } else { Span { min, max } }
    }

    /// The numbers whose product with `factor`, which is not zero, lies in it.
    pub(super) fn unscaled(&self, factor: &IBig) -> Span {
        let (Span { min, max }, size) = (self.scaled(&factor.signum()), factor.abs());
        Span {
            min: min.map(|min| -(-min).div_euclid(&size)),
            max: max.map(|max| max.div_euclid(&size)),
        }
    }

    pub(super) fn times(&self, other: &Span) -> Span {
        // Each squaring doubles a bound's length.
        const MAX_BITS: usize = 1 << 17;
        match (&other.min, &other.max) {
            (Some(min), Some(max)) if other.bits() <= Some(MAX_BITS) => {
                self.scaled(min).join(&self.scaled(max))
            }
            _ if self.is_natural() && other.is_natural() => Span::at_least(0),
            _ => Span::ANY,
        }
    }
}

impl From<&Range> for Span {
    fn from(range: &Range) -> Span {
        Span::new(range.min().clone(), range.max().clone())
    }
}
