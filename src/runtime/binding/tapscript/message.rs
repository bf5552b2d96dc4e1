//! The message that a leaf rebuilds, and the challenge that it makes a signature from.

use std::sync::LazyLock;

use bitcoin::hashes::Hash;

use super::Tapscript;
use crate::artifact::Leaf;
use crate::chain::sighash;
use crate::hash::sha256;
use crate::runtime::unlock::View;
use crate::target::tapscript::message::SCRIPT_PATH;

/// `Source::Preimage`. A leaf always builds that of the default type.
pub(super) fn preimage(leaf: &Leaf, view: View<'_>) -> Vec<u8> {
    const EPOCH_AND_TYPE: [u8; 2] = [0, sighash::DEFAULT];
    const KEY_VERSION: [u8; 1] = [0];
    [
        &EPOCH_AND_TYPE[..],
        &view.transaction.version.to_le_bytes(),
        &view.transaction.lock_time.to_le_bytes(),
        &sha256(&view.outpoints()),
        &sha256(&view.amounts()),
        &sha256(&view.scripts(&Tapscript)),
        &sha256(&view.sequences()),
        &sha256(&view.outputs(&Tapscript, 0..usize::MAX)),
        &[SCRIPT_PATH],
        &(view.input as u32).to_le_bytes(),
        leaf.hash.as_byte_array(),
        &KEY_VERSION,
        &sighash::NO_SEPARATOR.to_le_bytes(),
    ]
    .concat()
}

/// `Source::Challenge`.
pub(super) fn challenge(preimage: &[u8]) -> [u8; 32] {
    static TAG: LazyLock<[u8; 32]> = LazyLock::new(|| sha256(b"TapSighash"));
    sighash::generator_challenge(&sha256(&[&*TAG, &*TAG, preimage].concat()))
}
