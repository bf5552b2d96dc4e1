//! Pairs that differ in little: mistakes that look sound, and sound contracts that look mistaken.

use covenantry::contracts::board::{Players, prize};
use covenantry::prelude::*;

use super::broken::Owner;

record! {
    pub Commitment { hash: Hash256, players: Players }
    pub Voted { is_yes: bool }
}

contract! {
    pub AnyoneButOwner {
        props Owner;
        method Intrude { sig: Sig, key: PubKey } => |props, _, args, ctx| {
            prize(ctx.value, args.key)
                .check("is the owner", args.key.ne(props.owner))
                .check("signed", check_sig(args.sig, args.key))
        };
    }
}

contract! {
    pub PickedKey {
        method Pick { sig: Sig, keys: [PubKey; 2], n: Int<0, 1> } => |_, _, args, ctx| {
            let key = args.keys.at(args.n);
            prize(ctx.value, key).check("signed", check_sig(args.sig, key))
        };
    }
}

contract! {
    pub KeysComparedWhole {
        props Players;
        method Show { sig: Sig, players: Players } => |props, _, args, ctx| {
            prize(ctx.value, args.players.bob)
                .check("the same", args.players.eq(props))
                .check("signed", check_sig(args.sig, args.players.alice))
        };
    }
}

contract! {
    pub KeyByHash {
        props Hashed { hash: KeyHash }
        method Unlock { sig: Sig, key: PubKey } => |props, _, args, ctx| {
            prize(ctx.value, args.key)
                .check("the key", hash160(args.key).eq(props.hash))
                .check("signed", check_sig(args.sig, args.key))
        };
    }
}

contract! {
    pub Delegated {
        props Owner;
        method Act { sig: Sig, key: PubKey, warrant: DataSig } => |props, _, args, ctx| {
            let message = concat(ctx.contract(), args.key);
            prize(ctx.value, args.key)
                .check("delegated", check_data_sig(args.warrant, message, props.owner))
                .check("signed", check_sig(args.sig, args.key))
        };
    }
}

contract! {
    pub MeasuredPayee {
        method Send { to: Address } => |_, _, args, ctx| {
            outputs([address_output(ctx.value, args.to)]).check("P2PKH", args.to.len().eq(25))
        };
    }
}

contract! {
    pub HalfChecked {
        props Pair { players: Players }
        method Both { sigs: [Sig; 2] } => |props, _, args, ctx| {
            let alice = props.players.alice;
            prize(ctx.value, alice).check("signed", check_sig(args.sigs.at(0), alice))
        };
    }
}

contract! {
    pub ExactSums {
        props Players;
        method Halve {} => |props, _, _, ctx| outputs([
            key_output(ctx.value / 2 + ctx.value % 2, props.alice),
            key_output(ctx.value / 2, props.bob),
        ]);
        method Favour { is_alice: bool } => |props, _, args, ctx| outputs([
            key_output(cond(args.is_alice, ctx.value - 600, 600), props.alice),
            key_output(cond(args.is_alice, 600, ctx.value - 600), props.bob),
        ]);
        method Drain { sats: Amount } => |props, state, args, ctx| outputs([
            key_output(args.sats, props.alice),
            successor(ctx.value - args.sats, state).only_if(ctx.value.gt(args.sats)),
        ]);
    }
}

contract! {
    pub OddSatoshi {
        props Players;
        method Round {} => |props, _, _, ctx| outputs([
            key_output(ctx.value / 3 + ctx.value % 3, props.alice),
            key_output(ctx.value / 3, props.bob),
        ]);
    }
}

contract! {
    pub ShortArm {
        props Players;
        method Skim { is_alice: bool } => |props, _, args, ctx| outputs([
            key_output(cond(args.is_alice, ctx.value - 600, 600), props.alice),
            key_output(cond(args.is_alice, 600, ctx.value - 601), props.bob),
        ]);
    }
}

contract! {
    pub Lookup {
        props Table { cells: [Int<0, 9>; 3], owner: PubKey }
        method Look { n: Int<0, 9> } => |props, _, args, ctx| {
            prize(ctx.value, props.owner).check("in the table", props.cells.at(args.n).ge(0))
        };
    }
}

fn reveal(props: Expr<Commitment>, word: Expr<Bytes>, salt: Expr<Bytes>, ctx: Ctx) -> Outcome<()> {
    let winner = cond(word.len().gt(3), props.players.alice, props.players.bob);
    outputs_then_any([key_output(ctx.value, winner)])
        .check("opens", sha256(concat(word, salt)).eq(props.hash))
}

contract! {
    pub Commitments {
        props Commitment;
        method Loose { word: Bytes<1, 8>, salt: Bytes<1, 8> } => |props, _, args, ctx| {
            reveal(props, args.word, args.salt, ctx)
        };
        method Tight { word: Bytes<1, 8>, salt: [u8; 4] } => |props, _, args, ctx| {
            reveal(props, args.word, args.salt, ctx)
        };
        method Post { word: Bytes<1, 8>, salt: Bytes<1, 8> } => |props, _, args, ctx| {
            prize(ctx.value, props.players.alice).paying(data_output(concat(args.salt, args.word)))
        };
    }
}

contract! {
    pub Ballot {
        props Owner;
        method Vote { sig: Sig, is_yes: bool } => |props, _, args, ctx| {
            prize(ctx.value, props.owner)
                .check("signed", check_sig(args.sig, props.owner))
                .emit(expr!(Voted { is_yes: args.is_yes }))
        };
    }
}

contract! {
    pub ThreeLocks {
        props Owner;
        method Wait { until: Time } => |props, _, args, ctx| {
            prize(ctx.value, props.owner)
                .after_time(1_900_000_000)
                .after_time(args.until)
                .after_blocks(5)
        };
    }
}

contract! {
    pub Remainder {
        props Players;
        method Share {} => |props, _, _, ctx| outputs([
            key_output(ctx.value - ctx.value % 1_000, props.alice),
            key_output(ctx.value % 1_000, props.bob),
        ]);
    }
}

contract! {
    pub Priced {
        props Price { owner: PubKey, price: Amount }
        method Collect {} => |props, _, _, ctx| {
            prize(ctx.value, props.owner).check("paid exactly", ctx.value.eq(props.price))
        };
    }
}
