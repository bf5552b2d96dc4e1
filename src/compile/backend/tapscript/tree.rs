//! The shape of a taproot tree: leaves that are spent most lie nearest the root.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Huffman's tree for these weights: each leaf's index and depth, from left to right.
pub(super) fn arrange(weights: &[u64]) -> Vec<(usize, u8)> {
    type Subtree = Reverse<(u64, Vec<(usize, u8)>)>;
    let leaf = |(index, weight): (usize, &u64)| Reverse((*weight, vec![(index, 0)]));
    let mut forest: BinaryHeap<Subtree> = weights.iter().enumerate().map(leaf).collect();
    while let Some(Reverse((weight, leaves))) = forest.pop() {
        let Some(Reverse((more, others))) = forest.pop() else { return leaves };
        let both = leaves.into_iter().chain(others).map(|(index, depth)| (index, depth + 1));
        forest.push(Reverse((weight + more, both.collect())));
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_heaviest_leaf_is_shallowest() {
        assert_eq!(super::arrange(&[1, 1, 8]), [(0, 2), (1, 2), (2, 1)]);
        assert_eq!(super::arrange(&[1]), [(0, 0)]);
    }
}
