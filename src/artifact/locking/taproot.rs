//! A tree of scripts under a key that nobody can sign for.

use bitcoin::hashes::Hash;
use bitcoin::taproot::{LeafVersion, TapLeafHash, TapNodeHash, TapTweakHash};
use secp256k1::{SECP256K1, XOnlyPublicKey};

/// BIP-341's point with no known discrete logarithm, so that nobody has a key path.
const UNSPENDABLE_KEY: [u8; 32] = [
    0x50, 0x92, 0x9b, 0x74, 0xc1, 0xa0, 0x49, 0x54, 0xb7, 0x8b, 0x4b, 0x60, 0x35, 0xe9, 0x7a, 0x5e,
    0x07, 0x8a, 0x5a, 0x0f, 0x28, 0xec, 0x96, 0xd5, 0x47, 0xbf, 0xee, 0x9a, 0xce, 0x80, 0x3a, 0xc0,
];

pub(crate) struct Leaf {
    pub(crate) script: Vec<u8>,
    pub(crate) hash: TapLeafHash,
    pub(crate) control_block: Vec<u8>,
}

/// The output key and the leaves of a whole tree, given each script's depth from left to right.
pub(super) fn tree(scripts: impl Iterator<Item = (u8, Vec<u8>)>) -> ([u8; 32], Vec<Leaf>) {
    let mut leaves = Vec::new();
    // Subtrees that wait for their right sibling: depth, hash, and first leaf.
    let mut waiting: Vec<(u8, TapNodeHash, usize)> = Vec::new();
    for (mut depth, script) in scripts {
        let hash =
            TapLeafHash::from_script(bitcoin::Script::from_bytes(&script), LeafVersion::TapScript);
        let (mut node, mut first) = (TapNodeHash::from(hash), leaves.len());
        let control_block = [&[0xc0], &UNSPENDABLE_KEY[..]].concat();
        leaves.push(Leaf { script, hash, control_block });
        while let Some((_, left, start)) = waiting.pop_if(|left| left.0 == depth) {
            for (index, leaf) in leaves.iter_mut().enumerate().skip(start) {
                leaf.control_block.extend(if index < first { node } else { left }.to_byte_array());
            }
            (depth, first) = (depth.saturating_sub(1), start);
            node = TapNodeHash::from_node_hashes(left, node);
        }
        waiting.push((depth, node, first));
    }
    let internal = XOnlyPublicKey::from_slice(&UNSPENDABLE_KEY).expect("the point is on the curve");
    let tweak = TapTweakHash::from_key_and_tweak(internal, waiting.pop().map(|root| root.1));
    let (output_key, parity) =
        internal.add_tweak(SECP256K1, &tweak.to_scalar()).expect("a hash is a valid tweak");
    leaves.iter_mut().for_each(|leaf| leaf.control_block[0] |= parity.to_u8());
    (output_key.serialize(), leaves)
}

#[cfg(test)]
mod tests {
    use bitcoin::taproot::TaprootBuilder;

    use super::*;
    use crate::hash::sha256;

    #[test]
    fn trees_agree_with_the_bitcoin_crate() {
        for depths in [&[0][..], &[1, 1], &[1, 2, 2], &[2, 3, 3, 2, 2], &[3, 3, 2, 1]] {
            let scripts = || depths.iter().zip(1..).map(|(depth, n)| (*depth, vec![0x50 + n]));
            let (key, leaves) = tree(scripts());
            let builder = scripts().fold(TaprootBuilder::new(), |builder, (depth, script)| {
                builder.add_leaf(depth, script.into()).unwrap()
            });
            let internal = XOnlyPublicKey::from_slice(&UNSPENDABLE_KEY).unwrap();
            let info = builder.finalize(SECP256K1, internal).unwrap();
            assert_eq!(key, info.output_key().serialize());
            for leaf in leaves {
                let block = info.control_block(&(leaf.script.into(), LeafVersion::TapScript));
                assert_eq!(leaf.control_block, block.unwrap().serialize());
            }
        }
    }

    #[test]
    fn the_internal_key_is_the_hash_of_the_generator() {
        use secp256k1::constants::{GENERATOR_X, GENERATOR_Y};
        assert_eq!(sha256(&[&[4][..], &GENERATOR_X, &GENERATOR_Y].concat()), UNSPENDABLE_KEY);
    }
}
