//! The Schnorr trick: proof that a message is the transaction's sighash.

use secp256k1::constants::GENERATOR_X;

use crate::artifact::recipe::Source;
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::script::op;

/// Checks that `message` is the real one. With the generator as key and as nonce, the only valid
/// signature is the challenge plus one. Gives the checks, and the message's digest.
pub(super) fn prove(lir: &mut Builder, message: Id) -> ([Id; 2], Id) {
    let generator = lir.constant(&GENERATOR_X);
    let tagged = [tag(lir, "TapSighash"), message];
    let tagged = lir.cat(&tagged);
    let parts = [
        tag(lir, "BIP0340/challenge"),
        lir.op(op::CAT, &[generator, generator]),
        lir.op(op::SHA256, &[tagged]),
    ];
    let challenge = lir.cat(&parts);
    let challenge = lir.op(op::SHA256, &[challenge]);
    let known = lir.source(Source::Challenge, Len::exactly(32));
    let [head, last] = [(0, 31), (31, 1)].map(|(start, length)| {
        let piece = lir.slice(known, start, length);
        lir.item(piece)
    });
    let joined = lir.cat(&[head, last]);
    let next = lir.op(op::ADD1, &[last]);
    let signature = lir.cat(&[generator, head, next]);
    let checks =
        [lir.op(op::EQUAL, &[joined, challenge]), lir.op(op::CHECKSIG, &[signature, generator])];
    (checks.map(|holds| lir.verify(holds, Scope::ROOT)), parts[2])
}

/// The two halves of a BIP-340 tag.
fn tag(lir: &mut Builder, name: &str) -> Id {
    let name = lir.constant(name.as_bytes());
    let hash = lir.op(op::SHA256, &[name]);
    lir.op(op::CAT, &[hash, hash])
}
