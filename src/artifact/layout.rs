//! How state is laid out in bytes: scalars in order, each at a width that its type alone fixes.

use dashu_int::IBig;

use crate::Target;
use crate::ir::{NodeId, Payee, Range, Type, Value};
use crate::script::number;

/// Room enough for most states.
const USUAL_WIDTH: usize = 64;

/// How one integer, Boolean or variant is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NumberLayout {
    /// The number plus `bias`, which always takes exactly `width` bytes as a script number, so
    /// that a script computes with the bytes as they stand.
    Biased { width: usize, bias: IBig },
    /// Sign and magnitude, padded: what `OP_NUM2BIN` writes.
    Padded { width: usize },
    /// The number plus `bias`, unsigned and little-endian.
    Unsigned { width: usize, bias: IBig },
}

impl NumberLayout {
    pub(crate) fn of(target: Target, range: &Range) -> NumberLayout {
        for width in 1..=target.spec().biased_bytes {
            let least = IBig::ONE << (8 * (width - 1));
            if range.span() < &least * 127 {
                return NumberLayout::Biased { width, bias: least - range.min() };
            }
        }
        if target.spec().has_num2bin {
            return NumberLayout::Padded { width: range.bits() / 8 + 1 };
        }
        let bias = if *range.min() < IBig::ZERO { IBig::ONE << range.bits() } else { IBig::ZERO };
        NumberLayout::Unsigned { width: range.shifted(&bias).bits().div_ceil(8), bias }
    }

    pub(crate) fn width(&self) -> usize {
        match self {
            NumberLayout::Biased { width, .. }
            | NumberLayout::Padded { width }
            | NumberLayout::Unsigned { width, .. } => *width,
        }
    }

    /// A number outside the layout's range comes out as other bytes of the same width.
    pub(crate) fn encode(&self, value: &IBig) -> Vec<u8> {
        let mut bytes: Vec<u8> = match self {
            NumberLayout::Biased { bias, .. } | NumberLayout::Unsigned { bias, .. } => {
                number::encode(&(value + bias))
            }
            NumberLayout::Padded { width } => {
                number::encode_padded(value, *width).unwrap_or_default()
            }
        };
        bytes.resize(self.width(), 0);
        bytes
    }

    /// Appends what [`encode`](Self::encode) gives, with no allocation for a small number.
    fn write(&self, stored: &mut Vec<u8>, value: &IBig) {
        let width = self.width();
        let small = match self {
            NumberLayout::Biased { bias, .. } | NumberLayout::Unsigned { bias, .. } => {
                u32::try_from(value + bias)
            }
            NumberLayout::Padded { .. } => u32::try_from(value),
        };
        match small.map(u64::from) {
            Ok(small) if (1..=8).contains(&width) && small >> (8 * width - 1) == 0 => {
                stored.extend(&small.to_le_bytes()[..width]);
            }
            _ => stored.extend(self.encode(value)),
        }
    }

    fn decode(&self, bytes: &[u8]) -> IBig {
        match self {
            NumberLayout::Biased { bias, .. } | NumberLayout::Unsigned { bias, .. } => {
                IBig::from(dashu_int::UBig::from_le_bytes(bytes)) - bias
            }
            NumberLayout::Padded { .. } => number::decode(bytes),
        }
    }
}

/// The bytes that any value of `ty` takes. A byte string of varying length is that length, the
/// bytes, and zeros up to the greatest length. Signatures are never stored.
pub(crate) fn width(target: Target, ty: &Type) -> usize {
    match (ty, ty.range(), ty.lengths()) {
        (Type::Array(element, length), ..) => width(target, element) * length,
        (_, Some(range), _) => NumberLayout::of(target, &range).width(),
        (_, _, Some((min, max))) if min == max => max,
        (_, _, Some((min, max))) => width(target, &Type::int(min, max)) + max,
        _ => ty.parts().into_iter().map(|part| width(target, part)).sum(),
    }
}

/// The state that `payee` is given, with its type, unless that has no bytes. `own` is the paying
/// contract's type of state.
pub(crate) fn carried<'a>(payee: &'a Payee, own: &'a Type) -> Option<(NodeId, &'a Type)> {
    let (state, ty): (NodeId, &Type) = match payee {
        Payee::Successor { state } => (*state, own),
        Payee::Contract { state, layout, .. } => (*state, layout),
        _ => return None,
    };
    ty.takes_room().then_some((state, ty))
}

/// The stored form of `value`. One outside its type's bounds still gives [`width`] bytes, so that
/// a transaction can be built for the script to refuse.
pub(crate) fn encode(target: Target, ty: &Type, value: &Value) -> Vec<u8> {
    let mut stored: Vec<u8> = Vec::with_capacity(USUAL_WIDTH);
    // An array's cells share one type, and so one layout.
    let mut last: Option<(&Type, NumberLayout)> = None;
    for (ty, value) in ty.scalars().into_iter().zip(value.scalars()) {
        if last.as_ref().is_none_or(|(known, _)| !std::ptr::eq(*known, ty)) {
            last = ty.range().map(|range| (ty, NumberLayout::of(target, &range)));
        }
        if let (Some((_, layout)), Some(number)) = (&last, value.number()) {
            layout.write(&mut stored, &number);
            continue;
        }
        let end = stored.len() + width(target, ty);
        if let (Some((min, max)), Value::Bytes(bytes)) = (ty.lengths(), value) {
            if min != max {
                NumberLayout::of(target, &Range::new(min, max))
                    .write(&mut stored, &bytes.len().into());
            }
            stored.extend(bytes);
        }
        stored.resize(end, 0);
    }
    stored
}

/// The value that `stored` holds, if it is the one encoding of a value of `ty`.
pub(crate) fn decode(target: Target, ty: &Type, stored: &[u8]) -> Option<Value> {
    let value = read(target, ty, &mut &stored[..])?;
    (ty.admits(&value) && encode(target, ty, &value) == stored).then_some(value)
}

fn read(target: Target, ty: &Type, rest: &mut &[u8]) -> Option<Value> {
    if let Some(range) = ty.range() {
        let layout = NumberLayout::of(target, &range);
        return Value::from_number(ty, layout.decode(rest.split_off(..layout.width())?));
    }
    if let Some((min, max)) = ty.lengths() {
        let length: usize = if min == max {
            max
        } else {
            read(target, &Type::int(min, max), rest)?.number()?.try_into().ok()?
        };
        return Some(Value::Bytes(rest.split_off(..max)?.get(..length)?.to_vec()));
    }
    let parts = ty.parts().into_iter().map(|part| read(target, part, rest));
    Some(Value::List(parts.collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(values: impl IntoIterator<Item = Value>) -> Value {
        Value::List(values.into_iter().collect())
    }

    #[test]
    fn integers_round_trip_at_their_bounds_beside_a_neighbour() {
        let edges = [0, 1, 126, 127, 128, 32_511, 32_512, 1 << 24, i64::from(i32::MAX), i64::MAX];
        for (&target, edge) in Target::all().iter().flat_map(|t| edges.map(|edge| (t, edge))) {
            for (min, max) in [(0, edge), (-edge, edge), (-edge, 0)] {
                let ty = Type::array(Type::int(min, max), 2);
                let value = list([Value::Int(min.into()), Value::Int(max.into())]);
                let stored = encode(target, &ty, &value);
                assert_eq!(stored.len(), width(target, &ty));
                assert_eq!(decode(target, &ty, &stored), Some(value));
            }
        }
    }

    #[test]
    fn neighbouring_strings_keep_their_boundary() {
        let ty = Type::array(Type::Bytes { min: 0, max: 2 }, 2);
        let pair = |a: &[u8], b: &[u8]| list([Value::Bytes(a.to_vec()), Value::Bytes(b.to_vec())]);
        for &target in Target::all() {
            let stored = encode(target, &ty, &pair(b"ab", b"c"));
            assert_ne!(stored, encode(target, &ty, &pair(b"a", b"bc")));
            assert_eq!(decode(target, &ty, &stored), Some(pair(b"ab", b"c")));
            assert_eq!(decode(target, &ty, b"\x03ab\x02cd"), None, "padding must be zero");
        }
    }
}
