//! Interval arithmetic: the range analysis behind every integer type.

use std::fmt;

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest, UnsignedAbs};
use serde::{Deserialize, Serialize};

/// The integers from a least to a greatest, both included. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Range {
    pub(crate) min: IBig,
    pub(crate) max: IBig,
}

impl Range {
    /// The integers between two bounds, given in either order.
    pub fn new(one: impl Into<IBig>, other: impl Into<IBig>) -> Range {
        let (one, other): (IBig, IBig) = (one.into(), other.into());
        if one <= other { Range { min: one, max: other } } else { Range { min: other, max: one } }
    }

    /// The least member.
    pub fn min(&self) -> &IBig {
        &self.min
    }

    /// The greatest member.
    pub fn max(&self) -> &IBig {
        &self.max
    }

    /// Whether `number` is a member.
    pub fn contains(&self, number: &IBig) -> bool {
        self.min <= *number && *number <= self.max
    }

    pub(crate) fn point(number: impl Into<IBig>) -> Range {
        let number: IBig = number.into();
        Range { min: number.clone(), max: number }
    }

    /// What `width` bytes hold without a sign.
    pub(crate) fn unsigned(width: usize) -> Range {
        Range::new(0, (IBig::ONE << (8 * width)) - 1)
    }

    /// What a script number of `width` bytes holds.
    pub(crate) fn signed(width: usize) -> Range {
        let max = (IBig::ONE << (8 * width).saturating_sub(1)) - 1;
        Range::new(-&max, max)
    }

    pub(crate) fn as_point(&self) -> Option<&IBig> {
        (self.min == self.max).then_some(&self.min)
    }

    pub(crate) fn covers(&self, other: &Range) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub(crate) fn span(&self) -> IBig {
        &self.max - &self.min
    }

    pub(crate) fn magnitude(&self) -> IBig {
        (&self.min).abs().max((&self.max).abs())
    }

    /// The bits of the largest magnitude.
    pub(crate) fn bits(&self) -> usize {
        self.magnitude().unsigned_abs().bit_len()
    }

    pub(crate) fn join(&self, other: &Range) -> Range {
        Range::new((&self.min).min(&other.min).clone(), (&self.max).max(&other.max).clone())
    }

    pub(crate) fn meet(&self, other: &Range) -> Option<Range> {
        let (min, max) = ((&self.min).max(&other.min), (&self.max).min(&other.max));
        (min <= max).then(|| Range::new(min.clone(), max.clone()))
    }

    pub(crate) fn shifted(&self, by: &IBig) -> Range {
        Range::new(&self.min + by, &self.max + by)
    }

    pub(crate) fn add(&self, other: &Range) -> Range {
        Range::new(&self.min + &other.min, &self.max + &other.max)
    }

    pub(crate) fn sub(&self, other: &Range) -> Range {
        Range::new(&self.min - &other.max, &self.max - &other.min)
    }

    pub(crate) fn mul(&self, other: &Range) -> Range {
        let by = |factor: &IBig| Range::new(&self.min * factor, &self.max * factor);
        by(&other.min).join(&by(&other.max))
    }

    /// Truncating quotients, over every divisor but zero.
    pub(crate) fn div(&self, divisor: &Range) -> Range {
        [&divisor.min, &divisor.max, &IBig::ONE, &IBig::NEG_ONE]
            .into_iter()
            .filter(|extreme| divisor.contains(extreme) && !extreme.is_zero())
            .map(|extreme| Range::new(&self.min / extreme, &self.max / extreme))
            .reduce(|all, next| all.join(&next))
            .unwrap_or_else(|| Range::point(0))
    }

    /// Remainders, which take the dividend's sign.
    pub(crate) fn rem(&self, divisor: &Range) -> Range {
        let most = (divisor.magnitude() - IBig::ONE).max(IBig::ZERO);
        let min = self.min.clone().clamp(-&most, IBig::ZERO);
        Range::new(min, self.max.clone().clamp(IBig::ZERO, most))
    }

    pub(crate) fn abs(&self) -> Range {
        let least = self.min.clone().max(-&self.max).max(IBig::ZERO);
        Range::new(least, self.magnitude())
    }

    pub(crate) fn lesser(&self, other: &Range) -> Range {
        Range::new((&self.min).min(&other.min).clone(), (&self.max).min(&other.max).clone())
    }

    pub(crate) fn greater(&self, other: &Range) -> Range {
        Range::new((&self.min).max(&other.min).clone(), (&self.max).max(&other.max).clone())
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}..={}", self.min, self.max)
    }
}

/// Bounds are decimal strings, since JSON readers round large numbers.
#[derive(Serialize, Deserialize)]
struct Written {
    #[serde(with = "super::value::decimal")]
    min: IBig,
    #[serde(with = "super::value::decimal")]
    max: IBig,
}

impl From<Range> for Written {
    fn from(Range { min, max }: Range) -> Written {
        Written { min, max }
    }
}

impl TryFrom<Written> for Range {
    type Error = String;

    fn try_from(Written { min, max }: Written) -> Result<Range, String> {
        if min > max {
            return Err(format!("the range {min}..={max} is empty"));
        }
        Ok(Range { min, max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_lies_in_the_computed_range() {
        let spans: Vec<_> = (-4..=4).flat_map(|lo| (lo..=4).map(move |hi| lo..=hi)).collect();
        for (xs, ys) in spans.iter().flat_map(|xs| spans.iter().map(move |ys| (xs, ys))) {
            let (a, b) = (Range::new(*xs.start(), *xs.end()), Range::new(*ys.start(), *ys.end()));
            for (x, y) in xs.clone().flat_map(|x: i32| ys.clone().map(move |y| (x, y))) {
                let results = [
                    (a.add(&b), Some(x + y)),
                    (a.sub(&b), Some(x - y)),
                    (a.mul(&b), Some(x * y)),
                    (a.div(&b), x.checked_div(y)),
                    (a.rem(&b), x.checked_rem(y)),
                    (a.abs(), Some(x.abs())),
                    (a.lesser(&b), Some(x.min(y))),
                    (a.greater(&b), Some(x.max(y))),
                ];
                for (range, result) in results {
                    assert!(
                        result.is_none_or(|r| range.contains(&r.into())),
                        "{x} in {a}, {y} in {b}"
                    );
                }
            }
        }
    }
}
