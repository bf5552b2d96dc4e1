//! That a taproot coin can be spent through the artifact's leaves, and in no other way.

use bitcoin::ScriptBuf;
use bitcoin::taproot::TaprootBuilder;
use secp256k1::constants::{GENERATOR_X, GENERATOR_Y};
use secp256k1::{SECP256K1, XOnlyPublicKey};

use super::theorems::Outcome;
use super::{Unproved, Why};
use crate::hash::sha256;
use crate::{Artifact, Dynamic};

/// Builds the output key apart from `Locking`, from the point whose x is the hash of the generator.
/// The props fill the leaves and have no other part in it, so one value of them is tried.
pub(super) fn check(artifact: &Artifact) -> Result<Outcome, Unproved> {
    let built = || {
        let props = artifact.props_type();
        let locking = artifact.locking(&Dynamic::of(props, &props.filler())).ok()?;
        let mut leaves = artifact.parts.program.scripts.iter().zip(locking.covenant_scripts());
        let tree = leaves.try_fold(TaprootBuilder::new(), |tree, (leaf, script)| {
            tree.add_leaf(leaf.depth, ScriptBuf::from_bytes(script.to_vec()))
        });
        let nobody = sha256(&[&[4][..], &GENERATOR_X, &GENERATOR_Y].concat());
        let info =
            tree.ok()?.finalize(SECP256K1, XOnlyPublicKey::from_slice(&nobody).ok()?).ok()?;
        Some(ScriptBuf::new_p2tr_tweaked(info.output_key()).as_bytes() == locking.script())
    };
    if built() == Some(true) { Ok(Outcome::Holds) } else { Err(Why::Doubted.into()) }
}
