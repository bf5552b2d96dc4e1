//! Contracts with one mistake each, beside a sound one.

use covenantry::contracts::board::Players;
use covenantry::contracts::board::{Cell, LINES, is_full, prize, split};
use covenantry::ir::Sighash;
use covenantry::prelude::*;

record! {
    pub Owner { owner: PubKey }
    pub Heap { left: Int<0, 5>, is_alice_turn: bool }
    pub Take { sig: Sig, n: Int<1, 2> }
}

pub const HEAP: Heap = Heap { left: 5, is_alice_turn: true };

/// Whoever takes the last match wins.
fn take(players: Expr<Players>, heap: Expr<Heap>, args: Expr<Take>, ctx: Ctx) -> Outcome<Heap> {
    let player = cond(heap.is_alice_turn, players.alice, players.bob);
    let left = heap.left - args.n;
    branches(
        [when(left.eq(0), prize(ctx.value, player))],
        next(expr!(Heap { left, is_alice_turn: !heap.is_alice_turn })),
    )
    .check("enough are left", left.ge(0))
    .check("player signed", check_sig(args.sig, player))
    .check("takes some", args.n.gt(0))
}

contract! {
    pub Nim {
        props Players;
        state Heap = HEAP;
        method Take => take;
    }
}

contract! {
    pub MissingLine {
        props Players;
        state Game { board: [Cell; 9], is_alice_turn: bool }
        method Mark { sig: Sig, n: Int<0, 8> } => |players, game, args, ctx| {
            let player = cond(game.is_alice_turn, players.alice, players.bob);
            let mark = cond(game.is_alice_turn, 1, 2);
            let board: Expr<[Cell; 9]> = game.board.set(args.n, mark);
            let won = some(&LINES[..7], |line| every(*line, |cell| board.at(cell).eq(mark)));
            branches(
                [when(won, prize(ctx.value, player)), when(is_full(board), split(ctx.value, players.alice, players.bob))],
                next(expr!(Game { board, is_alice_turn: !game.is_alice_turn })),
            )
            .check("cell is empty", game.board.at(args.n).eq(0))
            .check("player signed", check_sig(args.sig, player))
        };
    }
}

contract! {
    pub UnboundedIndex {
        state Lamps { lit: [bool; 2], count: Int<0, 3> }
        method Light { n: Int } => |_, lamps, args, _| {
            let lit = lamps.lit.set(cond(args.n.within(0, 2), args.n, 0), true);
            next(expr!(Lamps { lit, count: lamps.count + 1 }))
                .check("lamp is dark", every(0..2, |i| args.n.ne(i) | !lamps.lit.at(i)))
        };
    }
}

contract! {
    pub MissingSignature {
        props Owner;
        method Sweep { sig: Sig } => |_, _, _, _| any_outputs();
    }
}

contract! {
    pub ShortPayout {
        props Owner;
        method Release {} => |props, _, _, ctx| outputs([key_output(ctx.value - 1_000, props.owner)]);
    }
}

contract! {
    pub OwnKey {
        method Open { sig: Sig, key: PubKey } => |_, _, args, ctx| {
            outputs([key_output(ctx.value, args.key)]).check("signed", check_sig(args.sig, args.key))
        };
    }
}

contract! {
    pub BlankCheque {
        props Owner;
        method Pay { sig: Sig<{ Sighash::None as u8 }>, to: KeyHash } => |props, _, args, ctx| {
            outputs([p2pkh_output(ctx.value, args.to)]).check("signed", check_sig(args.sig, props.owner))
        };
    }
}

contract! {
    pub BareSecret {
        props Puzzle { hash: Hash256 }
        method Solve { secret: [u8; 4], to: KeyHash } => |props, _, args, ctx| {
            outputs([p2pkh_output(ctx.value, args.to)]).check("solved", sha256(args.secret).eq(props.hash))
        };
    }
}

contract! {
    pub Shadowed {
        props Owner;
        method Draw { sig: Sig, n: Int<0, 9>, wait: Height, memo: [u8; 4] } => |props, _, args, ctx| {
            let all = outputs([key_output(ctx.value, props.owner)]);
            branches(
                [when(args.n.gt(3), all.clone()), when(args.n.gt(5), outputs([data_output(b"never")]))],
                all.paying(key_output(100, props.owner)),
            )
            .check("signed", check_sig(args.sig, props.owner))
            .after_height(args.wait)
        };
    }
}

contract! {
    pub AnyOracle {
        props Owner;
        method Report { price: [u8; 4], sig: DataSig } => |props, _, args, ctx| {
            prize(ctx.value, props.owner).check("attested", check_data_sig(args.sig, args.price, props.owner))
        };
    }
}

contract! {
    pub Credulous {
        props Umpire { nim: Hash256, players: Players }
        method Settle {} => |props, _, _, ctx| {
            ctx.seat(1, 1);
            let heap = ctx.companion::<Nim>(0, props.nim).state();
            prize(ctx.value, cond(heap.is_alice_turn, props.players.alice, props.players.bob))
        };
    }
}
