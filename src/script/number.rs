//! Script numbers: little-endian sign and magnitude, with zero as the empty item.

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};

const SIGN: u8 = 0x80;

/// The minimal encoding of `number`.
pub(crate) fn encode(number: &IBig) -> Vec<u8> {
    let mut bytes = number.unsigned_abs().to_le_bytes().into_vec();
    if bytes.last().is_some_and(|top| top & SIGN != 0) {
        bytes.push(0);
    }
    if *number < IBig::ZERO
        && let Some(top) = bytes.last_mut()
    {
        *top |= SIGN;
    }
    bytes
}

/// The number that `bytes` encode, minimal or not.
pub(crate) fn decode(bytes: &[u8]) -> IBig {
    match bytes.split_last() {
        Some((top, rest)) if top & SIGN != 0 => {
            -IBig::from(UBig::from_le_bytes(&[rest, &[top & !SIGN]].concat()))
        }
        _ => IBig::from(UBig::from_le_bytes(bytes)),
    }
}

/// `number` in exactly `width` bytes, as `OP_NUM2BIN` writes it, if it fits.
pub(crate) fn encode_padded(number: &IBig, width: usize) -> Option<Vec<u8>> {
    let mut bytes = encode(number);
    if bytes.len() > width {
        return None;
    }
    let sign = bytes.last().map_or(0, |top| top & SIGN);
    if let Some(top) = bytes.last_mut() {
        *top &= !SIGN;
    }
    bytes.resize(width, 0);
    if let Some(top) = bytes.last_mut() {
        *top |= sign;
    }
    Some(bytes)
}

#[inline]
pub(crate) fn is_minimal(bytes: &[u8]) -> bool {
    match bytes {
        [] => true,
        [.., top] if top & !SIGN != 0 => true,
        [.., below, _] => below & SIGN != 0,
        [_] => false,
    }
}

/// An item is false when it is zero, with either sign and at any length.
#[inline]
pub(crate) fn is_true(bytes: &[u8]) -> bool {
    bytes.split_last().is_some_and(|(top, rest)| top & !SIGN != 0 || rest.iter().any(|b| *b != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_the_boundaries() {
        for (number, text) in [(0, ""), (-1, "81"), (127, "7f"), (128, "8000"), (-128, "8080")] {
            let bytes = hex::decode(text).unwrap();
            assert_eq!(encode(&IBig::from(number)), bytes);
            assert_eq!(decode(&bytes), IBig::from(number));
            assert!(is_minimal(&bytes));
        }
        assert_eq!(encode_padded(&IBig::from(-128), 3), Some(vec![0x80, 0, 0x80]));
        assert_eq!(encode_padded(&IBig::from(128), 1), None);
    }

    #[test]
    fn every_encoding_of_zero_is_false() {
        assert!(!is_true(&[]) && !is_true(&[0, 0]) && !is_true(&[0x80]));
        assert!(is_true(&[0x80, 0]));
    }
}
