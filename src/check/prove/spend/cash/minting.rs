//! Whom a coin with a minting NFT trusts.
//!
//! Its count of NFTs is sound only if no other coin prescribes its heirs too, and if each coin that
//! it mints keeps the count as well. So the deployment must fix the contracts of both.

use rustc_hash::FxHashSet;

use crate::Target;
use crate::artifact::nft::Cargo;
use crate::check::prove::Unproved;
use crate::ir::{Aspect, Block, Contract, Graph, Input, Method, NodeId, Op, Output, Payee, Step};

pub(in crate::check::prove::spend) fn check_trust(contract: &Contract) -> Result<(), Unproved> {
    let is_minting = Cargo::of(Target::BitcoinCash, contract).is_minting;
    for method in contract.methods.iter().filter(|_| is_minting) {
        let (seat, endings) = (&method.seat, method.body.endings());
        let outputs = || endings.iter().copied().flat_map(Block::outputs);
        let is_open = |output: &Output| matches!(output.payee, Payee::Contract { id, is_minted: true, .. } if !is_fixed(&method.graph, id));
        if outputs().any(is_open) {
            return Err(Unproved::unmodelled("a mint whose contract the props do not fix"));
        }
        let inputs = seat.companions.iter().map(|companion| companion.input);
        let mut earlier = inputs.filter(|input| seat.floating.is_some() || *input < seat.input);
        if outputs().any(Output::is_heir) && !earlier.all(|input| names(method, input)) {
            let what = "a minting NFT after a companion whose contract the props do not fix";
            return Err(Unproved::unmodelled(what));
        }
    }
    Ok(())
}

/// Whether every call checks that the companion at `input` has a fixed contract.
fn names(method: &Method, input: usize) -> bool {
    let (graph, wanted) = (&method.graph, Input::Companion(input, Aspect::Contract));
    method.body.steps.iter().any(|step| {
        let Step::Check { condition, .. } = step else { return false };
        let (Op::Eq, &[read, id]) = (&graph[*condition].op, &graph[*condition].operands[..]) else {
            return false;
        };
        matches!(graph[read].op, Op::Read(it, _) if it == wanted) && is_fixed(graph, id)
    })
}

/// Whether `id` is one of the props, a constant or the contract's own id, whichever a call picks.
fn is_fixed(graph: &Graph, id: NodeId) -> bool {
    let mut fixed = FxHashSet::default();
    for (at, node) in graph.iter() {
        let are_fixed = |operands: &[NodeId]| operands.iter().all(|it| fixed.contains(it));
        let is_fixed = match node.op {
            Op::Const(..) | Op::Read(Input::Props | Input::Contract, _) => true,
            Op::Field(_) | Op::At | Op::Narrow(_) => are_fixed(&node.operands[..1]),
            Op::Array | Op::Record(_) => are_fixed(&node.operands),
            Op::Cond => are_fixed(&node.operands[1..]),
            _ => false,
        };
        fixed.extend(is_fixed.then_some(at));
    }
    fixed.contains(&id)
}

#[cfg(test)]
mod tests {
    use super::check_trust;
    use crate::contracts::ownership::{admin::AdminGame, multisig::MultisigGame};
    use crate::prelude::*;

    contract! {
        Medal {
            identity Minted;
            method Melt {} => |_, _, _, _| any_outputs();
        }
    }

    #[test]
    fn a_caller_may_pick_a_mints_contract_only_among_the_props() {
        let is_trusted = |otherwise: fn(Expr<Any>, Expr<Any>) -> Expr<Bytes>| {
            let fields = [("id", Hash256::ty()), ("other", Hash256::ty()), ("flag", bool::ty())];
            let press = Definition::new("Press").identity(crate::ir::Origin::Genesis);
            let press = press.props(Type::record("Plate", fields.clone())).method(
                "strike",
                Type::record("Strike", fields),
                |props, _, args, _| {
                    let (flag, own) = (args.field::<bool>("flag"), props.field::<Hash256>("id"));
                    outputs([mint::<Medal>(2_000, cond(flag, own, otherwise(props, args)), ())])
                },
            );
            check_trust(&press.contract).is_ok()
        };
        assert!(is_trusted(|props, _| props.field::<Hash256>("other")));
        assert!(!is_trusted(|_, args| args.field::<Hash256>("other")));
    }

    #[test]
    fn the_owned_games_fix_whom_they_trust() {
        for game in [AdminGame::definition(), MultisigGame::definition()] {
            assert!(check_trust(&game.contract).is_ok());
        }
    }
}
