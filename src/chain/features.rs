//! Where the chains' transactions and mempools differ.
//!
//! These repeat some of a target's specification on purpose: this module judges what the rest of
//! the library builds from that.

use crate::Target;

pub(crate) struct Features {
    pub(crate) has_witnesses: bool,
    pub(crate) has_output_data: bool,
    /// Whether blocks and relay limit signature operations.
    pub(crate) counts_sigops: bool,
    /// Whether nodes relay only standard versions, inputs and scripts.
    pub(crate) has_standard_forms: bool,
    /// Whether a higher fee replaces an unconfirmed spend.
    pub(crate) replaces_by_fee: bool,
    /// Whether version 3 limits a transaction's unconfirmed family (BIP-431).
    pub(crate) has_restricted_version: bool,
}

impl Features {
    pub(crate) fn of(target: Target) -> Features {
        match target {
            Target::BitcoinCash => todo!(),
            Target::OpCatLayer => Features {
                has_witnesses: false,
                has_output_data: true,
                counts_sigops: false,
                has_standard_forms: false,
                replaces_by_fee: false,
                has_restricted_version: false,
            },
            Target::Tapscript => Features {
                has_witnesses: true,
                has_output_data: false,
                counts_sigops: true,
                has_standard_forms: true,
                replaces_by_fee: true,
                has_restricted_version: true,
            },
        }
    }
}
