//! The Schnorr trick: proof that a message is the transaction's sighash.

use crate::artifact::recipe::Source;
use crate::compile::flow::{Flow, Id, Len};
use crate::script::op;
use secp256k1::constants::GENERATOR_X;

/// Checks that `message` is the real one. With the generator as key and as nonce, the only valid
/// signature is the challenge plus one.
pub(super) fn prove(flow: &mut Flow, message: Id) -> [Id; 2] {
    let generator: Id = flow.constant(&GENERATOR_X);
    let tagged: [Id; 2] = [tag(flow, "TapSighash"), message];
    let tagged: Id = flow.cat(&tagged);
    let parts: [Id; 3] = [
        tag(flow, "BIP0340/challenge"),
        flow.op(op::CAT, &[generator, generator]),
        flow.op(op::SHA256, &[tagged]),
    ];
    let challenge: Id = flow.cat(&parts);
    let challenge: Id = flow.op(op::SHA256, &[challenge]);
    let known: Id = flow.source(Source::Challenge, Len::exactly(32));
    let [head, last]: [Id; 2] = [(0, 31), (31, 1)].map(|(start, length)| {
        let piece: Id = flow.slice(known, start, length);
        flow.item(piece)
    });
    let joined: Id = flow.cat(&[head, last]);
    let next: Id = flow.op(op::ADD1, &[last]);
    let signature: Id = flow.cat(&[generator, head, next]);
    [flow.op(op::EQUAL, &[joined, challenge]), flow.op(op::CHECKSIG, &[signature, generator])]
        .map(|holds| flow.verify(holds, 0))
}

/// The two halves of a BIP-340 tag.
fn tag(flow: &mut Flow, name: &str) -> Id {
    let name: Id = flow.constant(name.as_bytes());
    let hash: Id = flow.op(op::SHA256, &[name]);
    flow.op(op::CAT, &[hash, hash])
}
