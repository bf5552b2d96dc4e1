//! Merkle trees of a fixed depth, so that 32 bytes of state can stand for a large set.
//!
//! A leaf's hash is its SHA-256, and a parent's is the SHA-256 of its children's, joined. A proof's
//! length is part of its type, so an inner node can never pass as a leaf.

use std::collections::BTreeMap;

use super::bytes::{ByteString, concat, sha256};
use super::{Array, Bytes, Expr, Hash256, Like, cond};
use crate::{hash, record};

record! {
    /// One level of a Merkle proof. A proof is an array of these, from the leaf up.
    pub MerkleStep {
        /// The hash beside the path.
        sibling: Hash256,
        /// Whether the sibling is the left child.
        on_left: bool,
    }
}

/// The root that `proof` leads to from `leaf`. The leaf is in a tree when this equals its root.
#[track_caller]
pub fn merkle_root<P: Array<Element = MerkleStep>>(
    leaf: impl ByteString,
    proof: Expr<P>,
) -> Expr<Bytes> {
    let mut node: Expr<Bytes> = sha256(leaf);
    for step in proof.elements() {
        node = sha256(cond(step.on_left, concat(step.sibling, node), concat(node, step.sibling)));
    }
    node
}

/// Replaces a leaf: whether `proof` shows `old` under `root`, which the method must check, and the
/// root with `new` in its place.
#[track_caller]
#[must_use = "the new root means nothing unless the first result is checked"]
pub fn merkle_update<P: Array<Element = MerkleStep>>(
    root: impl Like<Bytes>,
    old: impl ByteString,
    new: impl ByteString,
    proof: Expr<P>,
) -> (Expr<bool>, Expr<Bytes>) {
    (merkle_root(old, proof).eq(root), merkle_root(new, proof))
}

/// The whole tree, which callers keep off chain to make proofs. It has 2^`DEPTH` leaves, empty
/// until they are set, and stores only those that are.
///
/// ```
/// use covenantry::dsl::MerkleTree;
///
/// let mut tree = MerkleTree::<20>::new([b"alice", b"carol"])?;
/// let (before, proof) = (tree.root(), tree.proof(1)?);
/// tree.set(1, b"")?;
/// assert!(tree.root() != before && tree.proof(1)? == proof);
/// # Ok::<(), covenantry::dsl::MerkleError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MerkleTree<const DEPTH: usize> {
    /// By height and position.
    nodes: BTreeMap<(usize, u64), Hash256>,
    /// The hash of an empty subtree of each height.
    empty: Vec<Hash256>,
}

/// A position past a [`MerkleTree`]'s last leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a tree of depth {depth} has no leaf {index}")]
pub struct MerkleError {
    index: u64,
    depth: usize,
}

impl<const DEPTH: usize> MerkleTree<DEPTH> {
    /// A tree that starts with these leaves.
    ///
    /// # Errors
    /// If there are more than it holds.
    pub fn new(leaves: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self, MerkleError> {
        let parent = |child: &Hash256| Some(hash::sha256([*child; 2].as_flattened()));
        let empty: Vec<Hash256> =
            std::iter::successors(Some(hash::sha256(&[])), parent).take(DEPTH + 1).collect();
        let mut tree: MerkleTree<DEPTH> = MerkleTree { nodes: BTreeMap::new(), empty };
        (0..).zip(leaves).try_for_each(|(index, leaf)| tree.set(index, leaf))?;
        Ok(tree)
    }

    /// The hash that stands for every leaf.
    pub fn root(&self) -> Hash256 {
        self.node(DEPTH, 0)
    }

    /// The proof for the leaf at `index`.
    ///
    /// # Errors
    /// If there is no such leaf.
    pub fn proof(&self, index: u64) -> Result<[MerkleStep; DEPTH], MerkleError> {
        let above = |height: usize| index.unbounded_shr(height as u32);
        if above(DEPTH) != 0 {
            return Err(MerkleError { index, depth: DEPTH });
        }
        Ok(std::array::from_fn(|height| MerkleStep {
            sibling: self.node(height, above(height) ^ 1),
            on_left: above(height) & 1 == 1,
        }))
    }

    /// Replaces the leaf at `index`.
    ///
    /// # Errors
    /// If there is no such leaf.
    pub fn set(&mut self, mut index: u64, leaf: impl AsRef<[u8]>) -> Result<(), MerkleError> {
        let mut node: Hash256 = hash::sha256(leaf.as_ref());
        for (height, MerkleStep { sibling, on_left }) in self.proof(index)?.into_iter().enumerate()
        {
            self.nodes.insert((height, index), node);
            let pair: [Hash256; 2] = if on_left { [sibling, node] } else { [node, sibling] };
            (node, index) = (hash::sha256(pair.as_flattened()), index / 2);
        }
        self.nodes.insert((DEPTH, 0), node);
        Ok(())
    }

    fn node(&self, height: usize, index: u64) -> Hash256 {
        *self.nodes.get(&(height, index)).unwrap_or(&self.empty[height])
    }
}
