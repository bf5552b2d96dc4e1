//! The range of each operator's result, given the ranges of its operands.
//!
//! Type inference asks with the operands' types, and the analysis of a path with what its
//! conditions add. A Boolean is 0 or 1 here, and a variant is its position.

use super::Op;
use crate::ir::Range;

impl Op {
    /// None where the operands' ranges add nothing to the result's type. `of` gives each operand's
    /// range, if it is a number.
    pub(crate) fn range<'a>(&self, of: impl Fn(usize) -> Option<&'a Range>) -> Option<Range> {
        let decided = |always: bool, never: bool| (always || never).then(|| Range::point(always));
        match self {
            Op::Cond => match of(0)?.as_point() {
                Some(truth) => of(if truth.is_one() { 1 } else { 2 }).cloned(),
                None => Some(of(1)?.join(of(2)?)),
            },
            Op::Not => Some(Range::point(1).sub(of(0)?)),
            Op::And | Op::Min => Some(of(0)?.lesser(of(1)?)),
            Op::Or | Op::Max => Some(of(0)?.greater(of(1)?)),
            Op::Eq => {
                let (a, b) = (of(0)?, of(1)?);
                decided(a == b && a.as_point().is_some(), a.meet(b).is_none())
            }
            Op::Lt => decided(of(0)?.max < of(1)?.min, of(0)?.min >= of(1)?.max),
            Op::Le => decided(of(0)?.max <= of(1)?.min, of(0)?.min > of(1)?.max),
            Op::Add => Some(of(0)?.add(of(1)?)),
            Op::Sub => Some(of(0)?.sub(of(1)?)),
            Op::Mul => Some(of(0)?.mul(of(1)?)),
            Op::Div => Some(of(0)?.div(of(1)?)),
            Op::Rem => Some(of(0)?.rem(of(1)?)),
            Op::Abs => Some(of(0)?.abs()),
            Op::Narrow(_) | Op::Ordinal | Op::Assume(..) | Op::Pin(_) => of(0).cloned(),
            Op::Const(..) | Op::Read(..) | Op::Record(_) | Op::Field(_) => None,
            Op::Array | Op::At | Op::Set | Op::KeyBytes | Op::Concat | Op::Slice => None,
            Op::Len | Op::ToBytes(_) | Op::FromBytes | Op::Hash(_) => None,
            Op::Bitwise(_) | Op::Shift(_) => None,
            Op::CheckSig | Op::CheckDataSig | Op::IsSigned => None,
        }
    }
}
