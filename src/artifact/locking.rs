//! A contract with its props filled in: the script that locks its coins.

use std::fmt;
use std::sync::Arc;

use bitcoin::hashes::Hash;
use bitcoin::taproot::{LeafVersion, TapLeafHash, TapNodeHash, TapTweakHash};
use secp256k1::{SECP256K1, XOnlyPublicKey};

use super::program::Template;
use super::recipe::{OverLimit, Source};
use super::{Artifact, Parts};
use crate::Target;
use crate::abi::{self, Abi, Twin, ValueError};
use crate::chain::standard;
use crate::hash::sha256;
use crate::ir::{Signature, Value};
use crate::script::number;

/// BIP-341's point with no known discrete logarithm, so that nobody has a key path.
const UNSPENDABLE_KEY: [u8; 32] = [
    0x50, 0x92, 0x9b, 0x74, 0xc1, 0xa0, 0x49, 0x54, 0xb7, 0x8b, 0x4b, 0x60, 0x35, 0xe9, 0x7a, 0x5e,
    0x07, 0x8a, 0x5a, 0x0f, 0x28, 0xec, 0x96, 0xd5, 0x47, 0xbf, 0xee, 0x9a, 0xce, 0x80, 0x3a, 0xc0,
];

/// A contract with its props filled in. Every coin of an instance has this one locking script.
#[derive(Clone)]
pub struct Locking(pub(crate) Arc<Filled>);

pub(crate) struct Filled {
    pub(crate) parts: Arc<Parts>,
    pub(crate) props: Value,
    /// What `Source::Prop` reads.
    pub(crate) prop_items: Vec<Vec<u8>>,
    script: Vec<u8>,
    id: [u8; 32],
    /// None on OP_CAT Layer.
    pub(crate) leaves: Vec<Leaf>,
}

pub(crate) struct Leaf {
    pub(crate) script: Vec<u8>,
    pub(crate) hash: TapLeafHash,
    pub(crate) control_block: Vec<u8>,
}

impl<C: Abi> Artifact<C> {
    /// Fills in the props.
    ///
    /// # Errors
    /// If a prop is missing, outside its bounds, or a key that is not on the curve.
    pub fn locking(&self, props: &C::Props) -> Result<Locking, ValueError> {
        let props: Value = props.encode(self.props_type())?;
        abi::check_bounds(self.props_type(), &props)?;
        let prop_items: Vec<Vec<u8>> = props.scalars().into_iter().map(item_of).collect();
        let mut scripts = Vec::new();
        for template in &self.parts.program.scripts {
            let items = hole_items(template, &prop_items).map_err(|limit| {
                ValueError::new(format!("cannot be written into the script: {limit}"))
                    .under(self.props_type())
            })?;
            scripts.push((template.depth, template.fill(&items)));
        }
        let mut scripts = scripts.into_iter();
        let (script, id, leaves): (Vec<u8>, [u8; 32], Vec<Leaf>) = match self.target() {
            Target::OpCatLayer => {
                let script: Vec<u8> = scripts.next().unwrap_or_default().1;
                let id: [u8; 32] = sha256(&script);
                (script, id, Vec::new())
            }
            Target::Tapscript => {
                let (output_key, leaves) = tree(scripts);
                (standard::p2tr(&output_key), output_key, leaves)
            }
        };
        let parts: Arc<Parts> = self.parts.clone();
        Ok(Locking(Arc::new(Filled { parts, props, prop_items, script, id, leaves })))
    }
}

/// A scalar as recipes read it. A signature that is still to be made is empty.
pub(crate) fn item_of(scalar: &Value) -> Vec<u8> {
    match scalar {
        Value::Bytes(bytes) | Value::Sig(Signature::Unknown(bytes)) => bytes.clone(),
        _ => scalar.number().map(|value| number::encode(&value)).unwrap_or_default(),
    }
}

pub(super) fn hole_items(
    template: &Template,
    props: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>, OverLimit> {
    template.holes.run(|source| match source {
        Source::Prop(index) => props.get(index).cloned().unwrap_or_default(),
        _ => Vec::new(),
    })
}

/// The output key and the leaves of a whole tree, given each script's depth from left to right.
fn tree(scripts: impl Iterator<Item = (u8, Vec<u8>)>) -> ([u8; 32], Vec<Leaf>) {
    let mut leaves: Vec<Leaf> = Vec::new();
    // Subtrees that wait for their right sibling: depth, hash, and first leaf.
    let mut waiting: Vec<(u8, TapNodeHash, usize)> = Vec::new();
    for (mut depth, script) in scripts {
        let hash: TapLeafHash =
            TapLeafHash::from_script(bitcoin::Script::from_bytes(&script), LeafVersion::TapScript);
        let (mut node, mut first): (TapNodeHash, usize) = (hash.into(), leaves.len());
        let control_block: Vec<u8> = [&[0xc0], &UNSPENDABLE_KEY[..]].concat();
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
    let internal: XOnlyPublicKey =
        XOnlyPublicKey::from_slice(&UNSPENDABLE_KEY).expect("the point is on the curve");
    let tweak = TapTweakHash::from_key_and_tweak(internal, waiting.pop().map(|root| root.1));
    let (output_key, parity) =
        internal.add_tweak(SECP256K1, &tweak.to_scalar()).expect("a hash is a valid tweak");
    leaves.iter_mut().for_each(|leaf| leaf.control_block[0] |= parity.to_u8());
    (output_key.serialize(), leaves)
}

impl Locking {
    /// The coins' locking script: the whole covenant on OP_CAT Layer, and P2TR on tapscript.
    pub fn script(&self) -> &[u8] {
        &self.0.script
    }

    /// The scripts that enforce the contract: the one on OP_CAT Layer, or each leaf.
    pub fn covenant_scripts(&self) -> Vec<&[u8]> {
        match self.0.parts.target {
            Target::OpCatLayer => vec![self.script()],
            Target::Tapscript => self.0.leaves.iter().map(|leaf| leaf.script.as_slice()).collect(),
        }
    }

    /// The name by which other contracts pay this one: the script's SHA-256 on OP_CAT Layer, and
    /// the output key on tapscript.
    pub fn id(&self) -> [u8; 32] {
        self.0.id
    }
}

impl PartialEq for Locking {
    fn eq(&self, other: &Locking) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Locking {}

impl fmt::Debug for Locking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Locking({} {})", self.0.parts.contract.name, hex::encode(self.id()))
    }
}

#[cfg(test)]
mod tests {
    use bitcoin::taproot::TaprootBuilder;

    use super::*;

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
