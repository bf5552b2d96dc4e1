//! The script languages, and the rules in which they differ.

use crate::Target;

/// The machine asks for a rule, never for a language, so a new language must state every one.
pub(super) struct Dialect {
    pub(super) target: Target,
    /// The rules that Bitcoin keeps for policy apply in blocks too.
    pub(super) is_always_standard: bool,
    /// It follows OP_CAT Layer's reference interpreter, which makes several of Bitcoin's checks only
    /// under strict flags, or only in code that runs.
    pub(super) is_lax: bool,
    /// Items and numbers may have any length.
    pub(super) has_big_items: bool,
    /// `OP_RETURN` ends the script and leaves its stack to be judged.
    pub(super) return_ends_script: bool,
    /// A second `OP_ELSE` in one conditional fails.
    pub(super) has_one_else: bool,
    /// `OP_CHECKSIGFROMSTACK`.
    pub(super) has_data_signatures: bool,
    /// `OP_CHECKTEMPLATEVERIFY`.
    pub(super) has_template_verify: bool,
    /// A script's size and opcodes are counted, and `OP_CAT` and its kin are disabled.
    pub(super) has_legacy_limits: bool,
    /// A well-formed key that is off the curve is not standard.
    pub(super) needs_keys_on_curve: bool,
    /// A key of 65 bytes is standard.
    pub(super) allows_uncompressed_keys: bool,
    /// A signature signs a copy of the whole transaction, with the script in it.
    pub(super) has_legacy_digest: bool,
    /// BIP-342: Schnorr signatures, `OP_CHECKSIGADD`, and conditions that are exactly 0 or 1.
    pub(super) is_leaf: bool,
    pub(super) multisig: Multisig,
}

/// What `OP_CHECKMULTISIG` does.
pub(super) enum Multisig {
    Run,
    Disabled,
    NotSimulated,
}

impl Dialect {
    pub(super) const LAYER: &Dialect = &Dialect {
        target: Target::OpCatLayer,
        is_always_standard: true,
        is_lax: true,
        has_big_items: true,
        return_ends_script: true,
        has_one_else: true,
        has_data_signatures: true,
        has_template_verify: false,
        has_legacy_limits: false,
        needs_keys_on_curve: true,
        allows_uncompressed_keys: true,
        has_legacy_digest: false,
        is_leaf: false,
        multisig: Multisig::Run,
    };

    /// Bitcoin Cash, in the opcodes that it shares. It bounds its items, and checks signatures, itself.
    pub(super) const CASH: &Dialect = &Dialect {
        target: Target::BitcoinCash,
        is_always_standard: true,
        is_lax: false,
        has_big_items: true,
        return_ends_script: false,
        has_one_else: false,
        has_data_signatures: false,
        has_template_verify: false,
        has_legacy_limits: false,
        needs_keys_on_curve: false,
        allows_uncompressed_keys: true,
        has_legacy_digest: false,
        is_leaf: false,
        multisig: Multisig::Disabled,
    };

    /// Bitcoin's script from before segwit.
    pub(super) const LEGACY: &Dialect = &Dialect {
        target: Target::Tapscript,
        is_always_standard: false,
        is_lax: false,
        has_big_items: false,
        return_ends_script: false,
        has_one_else: false,
        has_data_signatures: false,
        has_template_verify: true,
        has_legacy_limits: true,
        needs_keys_on_curve: false,
        allows_uncompressed_keys: true,
        has_legacy_digest: true,
        is_leaf: false,
        multisig: Multisig::NotSimulated,
    };

    pub(super) const SEGWIT: &Dialect = &Dialect {
        target: Target::Tapscript,
        is_always_standard: false,
        is_lax: false,
        has_big_items: false,
        return_ends_script: false,
        has_one_else: false,
        has_data_signatures: false,
        has_template_verify: true,
        has_legacy_limits: true,
        needs_keys_on_curve: false,
        allows_uncompressed_keys: false,
        has_legacy_digest: false,
        is_leaf: false,
        multisig: Multisig::NotSimulated,
    };

    pub(super) const TAPSCRIPT: &Dialect = &Dialect {
        target: Target::Tapscript,
        is_always_standard: false,
        is_lax: false,
        has_big_items: false,
        return_ends_script: false,
        has_one_else: false,
        has_data_signatures: false,
        has_template_verify: true,
        has_legacy_limits: false,
        needs_keys_on_curve: false,
        allows_uncompressed_keys: true,
        has_legacy_digest: false,
        is_leaf: true,
        multisig: Multisig::Disabled,
    };
}
