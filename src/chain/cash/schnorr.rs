//! Verifying Bitcoin Cash's Schnorr signatures, which are older than BIP-340. Every value here is
//! public, so the time that it takes gives nothing away.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use secp256k1::constants::{CURVE_ORDER, FIELD_SIZE};
use secp256k1::{PublicKey, SECP256K1, Scalar};

use crate::hash::sha256;

/// Whether `s·G - e·key` has the x coordinate `r`, and a y coordinate that is a square, where `e`
/// is the hash of `r`, the key and the digest.
pub(crate) fn verify(signature: &[u8; 64], key: &PublicKey, digest: &[u8; 32]) -> bool {
    let (r, s) = signature.split_at(32);
    let nonce_point = || {
        let s = Scalar::from_be_bytes(s.try_into().ok()?).ok()?;
        let challenge = reduced(sha256(&[r, &key.serialize(), digest].concat()))?;
        let product = key.negate(SECP256K1).mul_tweak(SECP256K1, &challenge).ok()?;
        Some(product.add_exp_tweak(SECP256K1, &s).ok()?.serialize_uncompressed())
    };
    nonce_point().is_some_and(|point| point[1..33] == *r && is_square(&point[33..]))
}

/// A hash as a number modulo the curve's order.
fn reduced(hash: [u8; 32]) -> Option<Scalar> {
    let digits = (UBig::from_be_bytes(&hash) % UBig::from_be_bytes(&CURVE_ORDER)).to_be_bytes();
    let mut bytes = [0; 32];
    bytes[32 - digits.len()..].copy_from_slice(&digits);
    Scalar::from_be_bytes(bytes).ok()
}

/// Euler's criterion, in the curve's field.
fn is_square(coordinate: &[u8]) -> bool {
    let prime = UBig::from_be_bytes(&FIELD_SIZE);
    let half = &prime >> 1;
    let field = ConstDivisor::new(prime);
    field.reduce(UBig::from_be_bytes(coordinate)).pow(&half).residue().is_one()
}
