//! That a taproot coin can be spent through the artifact's leaves and in no other way, that each
//! leaf can be told from the others, and that its witness pays for its signatures.

use bitcoin::ScriptBuf;
use bitcoin::taproot::TaprootBuilder;
use secp256k1::constants::{GENERATOR_X, GENERATOR_Y};
use secp256k1::{SECP256K1, XOnlyPublicKey};

use super::machine::Check;
use super::terms::{Term, int};
use super::theorems::Outcome;
use super::{Unproved, Why};
use crate::artifact::program::{Code, Template};
use crate::hash::sha256;
use crate::script::push;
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
    let leaves = &artifact.parts.program.scripts;
    if (0..leaves.len()).any(|at| leaves[..at].iter().any(|other| may_be_alike(&leaves[at], other)))
    {
        return Err(Why::Tree("an observer may not tell each leaf from the others").into());
    }
    if built() != Some(true) {
        return Err(Why::Tree("the output key is not the leaves' and the unspendable key's").into());
    }
    Ok(Outcome::Holds)
}

/// Whether some props could make two leaves one script.
fn may_be_alike(one: &Template, other: &Template) -> bool {
    let is_alike = |(one, other): (&Code, &Code)| match (one, other) {
        (Code::Hole(_), Code::Hole(_) | Code::Push(_)) | (Code::Push(_), Code::Hole(_)) => true,
        _ => one == other,
    };
    one.instructions.len() == other.instructions.len()
        && one.codes().zip(other.codes()).all(is_alike)
}

/// BIP-342: each signature that is checked costs 50, and a leaf may spend 50 more than its witness
/// has bytes. Each length is counted at its least.
pub(super) fn pays_for_signatures(
    leaf: &Template,
    holes: &[Term],
    items: &[Term],
    checks: &[Check],
) -> Term {
    const COST: usize = 50;
    // The count of items, the script's length, and the control block with its own.
    let frame = 1 + 1 + 1 + 33 + 32 * usize::from(leaf.depth);
    let size = |code: &Code| match code {
        Code::Op(_) => int(1),
        Code::Push(bytes) => int(push::size(bytes)),
        Code::Hole(at) => holes[*at].len().greatest(1),
    };
    let witness: Term = leaf.codes().map(size).chain(items.iter().map(|it| it.len() + 1)).sum();
    let offered: Term = checks.iter().map(|check| check.signature.len().truth()).sum();
    (offered * COST).le(witness + frame + COST)
}
