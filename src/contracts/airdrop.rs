//! An airdrop: 32 bytes of state stand for up to 65,536 grants, and each can be claimed once.

use crate::prelude::*;

/// The depth of the tree of grants.
pub const DEPTH: usize = 16;

/// The unclaimed grants, kept off chain. Set a claimed one's leaf to the empty string.
pub type Grants = MerkleTree<DEPTH>;

record! {
    /// One leaf of the tree, and the event that claiming it raises.
    pub Grant { recipient: KeyHash, amount: Amount }
}

contract! {
    /// Deploy it with the sum of its grants: the last claim then leaves nothing behind.
    pub Airdrop {
        /// The root of the [`Grants`].
        state Unclaimed { root: Hash256 }
        /// Pays one grant. Anyone may, since its recipient is fixed.
        method Claim { grant: Grant, proof: [MerkleStep; DEPTH] } => claim;
    }
}

impl Grant {
    /// Its leaf: the key hash, and the amount in eight bytes.
    pub fn leaf(&self) -> Vec<u8> {
        [&self.recipient[..], &self.amount.to_le_bytes()].concat()
    }
}

fn claim(_: Expr<()>, state: Expr<Unclaimed>, args: Expr<Claim>, ctx: Ctx) -> Outcome<Unclaimed> {
    let grant = args.grant;
    let leaf = concat(grant.recipient, grant.amount.to_bytes(8));
    let (is_listed, root) = merkle_update(state.root, leaf, b"", args.proof);
    let payment = p2pkh_output(grant.amount, grant.recipient);
    branches(
        [when(grant.amount.eq(ctx.value), outputs([payment.clone()]))],
        outputs([successor(ctx.value - grant.amount, expr!(Unclaimed { root })), payment]),
    )
    .check("grant is unclaimed", is_listed)
    .emit(grant)
}
