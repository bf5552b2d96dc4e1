//! Where the chains' transactions and mempools differ.
//!
//! These repeat some of a target's specification on purpose: this module judges what the rest of
//! the library builds from that.

use crate::Target;

pub(crate) struct Features {
    pub(crate) has_witnesses: bool,
    pub(crate) has_output_data: bool,
    /// Whether an output's data is a token prefix, which travels before its script.
    pub(crate) has_tokens: bool,
    /// Whether blocks and relay limit signature operations.
    pub(crate) counts_sigops: bool,
    /// Whether nodes limit unconfirmed chains, and miners count a child's fee toward its parents.
    pub(crate) tracks_families: bool,
    /// Whether a higher fee replaces an unconfirmed spend.
    pub(crate) replaces_by_fee: bool,
    /// Whether version 3 limits a transaction's unconfirmed family (BIP-431).
    pub(crate) has_restricted_version: bool,
}

impl Features {
    pub(crate) fn of(target: Target) -> Features {
        match target {
            Target::BitcoinCash => Features {
                has_witnesses: false,
                has_output_data: false,
                has_tokens: true,
                counts_sigops: false,
                tracks_families: false,
                replaces_by_fee: false,
                has_restricted_version: false,
            },
            Target::OpCatLayer => Features {
                has_witnesses: false,
                has_output_data: true,
                has_tokens: false,
                counts_sigops: false,
                tracks_families: true,
                replaces_by_fee: false,
                has_restricted_version: false,
            },
            Target::Tapscript => Features {
                has_witnesses: true,
                has_output_data: false,
                has_tokens: false,
                counts_sigops: true,
                tracks_families: true,
                replaces_by_fee: true,
                has_restricted_version: true,
            },
        }
    }
}
