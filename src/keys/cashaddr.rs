//! CashAddr, the text form of Bitcoin Cash's addresses: a prefix, and then in base 32 a type, a
//! hash and a checksum.

use super::KeyError;
use crate::chain::{Network, standard};
use crate::script::op;

const ALPHABET: &[u8; 32] = b"qpzry9x8gf2tvdw0s3jn54khce6mua7l";
const CHECKSUM_DIGITS: usize = 8;
/// The bits of the first byte: two for the type, and below them the hash's length.
const SCRIPT_HASH: u8 = 0x08;
const TOKEN_AWARE: u8 = 0x10;
const LONG_HASH: u8 = 0x03;

pub(super) struct Parts {
    pub(super) script: Vec<u8>,
    pub(super) network: Network,
    pub(super) takes_tokens: bool,
}

fn prefix(network: Network) -> &'static str {
    match network {
        Network::Simulated | Network::Regtest => "bchreg",
        Network::Test => "bchtest",
        Network::Main => "bitcoincash",
    }
}

/// The remainder of the prefix and the digits, as one polynomial. It is 0 if the checksum is right.
fn remainder(prefix: &str, digits: &[u8]) -> u64 {
    const GENERATOR: [u64; 5] =
        [0x98_f2bc_8e61, 0x79_b76d_99e2, 0xf3_3e5f_b3c4, 0xae_2eab_e2a8, 0x1e_4f43_e470];
    let values = prefix.bytes().map(|letter| letter & 31).chain([0]).chain(digits.iter().copied());
    let step = |sum: u64, value: u8| {
        let carried = (0..5).filter(|bit| sum >> (35 + bit) & 1 == 1);
        carried
            .fold((sum & ((1 << 35) - 1)) << 5 | u64::from(value), |sum, bit| sum ^ GENERATOR[bit])
    };
    values.fold(1, step) ^ 1
}

/// The same bits in groups of another width, with zeros to fill the last.
fn regroup(values: &[u8], from: usize, to: usize) -> Vec<u8> {
    let bit =
        |at: usize| values.get(at / from).map_or(0, |value| value >> (from - 1 - at % from) & 1);
    let group = |start: usize| (start..start + to).fold(0, |group, at| group << 1 | bit(at));
    (0..values.len() * from).step_by(to).map(group).collect()
}

/// The text, if the script is of a kind that has one.
pub(super) fn encode(script: &[u8], network: Network, takes_tokens: bool) -> Option<String> {
    let (kind, hash) = match script {
        _ if standard::is_p2pkh(script) => (0, &script[3..23]),
        _ if standard::is_p2sh(script) => (SCRIPT_HASH, &script[2..22]),
        _ if standard::is_p2sh32(script) => (SCRIPT_HASH | LONG_HASH, &script[2..34]),
        _ => return None,
    };
    let first = kind | if takes_tokens { TOKEN_AWARE } else { 0 };
    let mut digits = regroup(&[&[first], hash].concat(), 8, 5);
    let checksum = remainder(prefix(network), &[&digits[..], &[0; CHECKSUM_DIGITS]].concat());
    digits.extend((0..CHECKSUM_DIGITS).rev().map(|at| (checksum >> (5 * at) & 31) as u8));
    let letters: String = digits.iter().map(|at| char::from(ALPHABET[usize::from(*at)])).collect();
    Some(format!("{}:{letters}", prefix(network)))
}

/// Reads text in one case, with or without its prefix.
pub(super) fn decode(text: &str) -> Result<Parts, KeyError> {
    const MAX_LENGTH: usize = 130;
    let has = |is_case: fn(&u8) -> bool| text.as_bytes().iter().any(is_case);
    if text.len() > MAX_LENGTH || (has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase)) {
        return Err(KeyError::Address);
    }
    let text = text.to_ascii_lowercase();
    let (stated, letters) = text.split_once(':').map_or((None, &*text), |(a, b)| (Some(a), b));
    let digit = |letter| ALPHABET.iter().position(|known| *known == letter).map(|at| at as u8);
    let digits: Vec<u8> =
        letters.bytes().map(digit).collect::<Option<_>>().ok_or(KeyError::Address)?;
    let fits = |network: &Network| {
        stated.is_none_or(|stated| stated == prefix(*network))
            && remainder(prefix(*network), &digits) == 0
    };
    let network = [Network::Main, Network::Test, Network::Regtest].into_iter().find(fits);
    let (Some(network), Some(length)) = (network, digits.len().checked_sub(CHECKSUM_DIGITS)) else {
        return Err(KeyError::Address);
    };
    let mut bytes = regroup(&digits[..length], 5, 8);
    bytes.truncate(length * 5 / 8);
    let ([first, hash @ ..], true) = (bytes.as_slice(), regroup(&bytes, 8, 5) == digits[..length])
    else {
        return Err(KeyError::Address);
    };
    let script = match (first & !TOKEN_AWARE, hash.len()) {
        (0, 20) => [&[op::DUP, op::HASH160, 20], hash, &[op::EQUALVERIFY, op::CHECKSIG]].concat(),
        (SCRIPT_HASH, 20) => [&[op::HASH160, 20], hash, &[op::EQUAL]].concat(),
        (kind, 32) if kind == SCRIPT_HASH | LONG_HASH => {
            [&[op::HASH256, 32], hash, &[op::EQUAL]].concat()
        }
        _ => return Err(KeyError::AddressKind),
    };
    Ok(Parts { script, network, takes_tokens: first & TOKEN_AWARE != 0 })
}
