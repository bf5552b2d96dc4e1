//! What a winner gets: a coin that only its game can have made.

use super::rules::Side;
use crate::Abi;
use crate::artifact::Locking;
use crate::prelude::*;

contract! {
    /// A record of a win, which its owner can pass on.
    pub Trophy {
        identity Minted;
        /// `referee` is the id of the game's contract, and `game` the game's identity.
        state Award { owner: PubKey, winner: PubKey, loser: PubKey, side: Side, referee: Hash256, game: Hash256 }
        /// Gives it to a new owner.
        method Transfer { owner_sig: Sig, to: PubKey } => transfer;
    }
}

fn transfer(_: Expr<()>, award: Expr<Award>, args: Expr<Transfer>, ctx: Ctx) -> Outcome<Award> {
    next(expr!(Award { owner: args.to, ..award }))
        .check("its game minted it", ctx.identity().eq(minted_identity(award.referee, award.game)))
        .check("owner signed", check_sig(args.owner_sig, award.owner))
}

/// Whether `trophy` was won in the game that it names, under the contract `referee`.
///
/// On Bitcoin Cash this is never so, since whoever makes a category can name any game in it. Attach
/// to the game, and use [`is_won_in`].
pub fn is_from(trophy: &Instance<Trophy>, referee: &Locking) -> bool {
    match trophy.artifact().target() {
        Target::BitcoinCash => false,
        Target::OpCatLayer | Target::Tapscript => {
            trophy.identity() == Some(referee.minted_identity(trophy.state().game))
        }
    }
}

/// Whether `trophy` was won in `game`, which is any coin of that game, spent or not.
pub fn is_won_in<C: Abi>(trophy: &Instance<Trophy>, game: &Instance<C>) -> bool {
    let minted = game.identity().map(|identity| game.locking().minted_identity(identity));
    minted.is_some() && trophy.identity() == minted
}
