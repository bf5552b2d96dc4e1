//! What Bitcoin Cash's covenant cannot do, beyond what the target's `Spec` says.

use crate::Target;
use crate::artifact::nft::Cargo;
use crate::artifact::program::{Code, Instruction};
use crate::compile::CompileError;
use crate::compile::error::Errors;
use crate::compile::lir::script_length;
use crate::compile::middle::Body;
use crate::compile::script::Script;
use crate::ir::{Block, Contract, Graph, Holder, Input, Method, NodeId, Op, Output, Payee};
use crate::script::op::{self, cash};
use crate::target::CashRules;
use crate::target::cash::{MAX_NESTING, MAX_UNLOCKING_BYTES, sequence};

pub(super) fn unsupported(contract: &Contract, bodies: &[Body], rules: CashRules) -> Errors {
    let mut errors = Vec::new();
    for (method, body) in contract.methods.iter().zip(bodies) {
        errors.extend(in_outputs(method));
        errors.extend(in_companions(contract, method));
        let uses = body.root.uses(body.graph());
        let mut used = body.graph().iter().filter(|(id, _)| uses[id.index()] > 0);
        if !rules.has_functions()
            && let Some((_, shift)) = used.find(|(_, node)| matches!(node.op, Op::Shift(_)))
        {
            let error = CompileError::new("the rules of 2025 cannot shift bytes", &shift.place);
            errors.push(error.with_help("compile for the rules of 2026"));
        }
    }
    errors
}

fn in_outputs(method: &Method) -> Errors {
    let mut errors = Vec::new();
    for ending in method.body.endings() {
        let mut heirs = ending.outputs().iter().filter(|output| output.is_heir());
        let most = sequence::HEIRS.most();
        if let Some(output) = heirs.nth(most as usize) {
            let message = format!("an ending is over the limit of {most} successors and mints");
            errors.push(CompileError::new(message, &output.place));
        }
        for output in ending.outputs() {
            let Payee::Contract { id, layout, is_minted, .. } = &output.payee else { continue };
            let (message, help) = if *is_minted && !is_settled(&method.graph, *id) {
                (
                    "a minted coin gets a minting NFT, so whoever could choose its contract could \
                     forge this one",
                    "take the contract's id from the props",
                )
            } else if !is_minted && layout.takes_room() && ending.pays_own_fee() {
                (
                    "the state of this coin needs a new token category, and so may need another input",
                    "end with `outputs`, or mint the coin",
                )
            } else {
                continue;
            };
            errors.push(CompileError::new(message, &output.place).with_help(help));
        }
    }
    errors
}

/// If two coins prescribed one heir, the count of heirs would have room for a stranger's NFT. Only
/// the earlier companions' being what the source says keeps their outputs apart.
fn in_companions(contract: &Contract, method: &Method) -> Option<CompileError> {
    let mut outputs = method.body.endings().into_iter().flat_map(Block::outputs);
    if !Cargo::of(Target::BitcoinCash, contract).is_minting || !outputs.any(Output::is_heir) {
        return None;
    }
    let seat = &method.seat;
    let (companion, _) = method.named_companions().find(|(companion, id)| {
        (seat.floating.is_some() || companion.input < seat.input) && !is_settled(&method.graph, *id)
    })?;
    let message = "this coin has a minting NFT, which whoever could choose the contract of an \
                   earlier input could take";
    let help = "take the companion's id from the props, or seat it after this coin";
    Some(CompileError::new(message, &companion.place).with_help(help))
}

/// Whether `root` is a choice among values that the deployment fixes.
fn is_settled(graph: &Graph, root: NodeId) -> bool {
    let (mut pending, mut seen) = (vec![root], rustc_hash::FxHashSet::default());
    while let Some(node) = pending.pop().map(|id| &graph[id]) {
        let sources = match node.op {
            Op::Read(Input::Props | Input::Contract, _) | Op::Const(..) => continue,
            Op::Cond => &node.operands[1..],
            Op::At => &node.operands[..1],
            Op::Field(_) | Op::Narrow(_) | Op::Array | Op::Record(_) => &node.operands,
            _ => return false,
        };
        pending.extend(sources.iter().filter(|id| seen.insert(**id)));
    }
    true
}

/// A contract with a purse takes inputs 0 and 1 for itself.
pub(super) fn check_companion(
    method: &Method,
    input: usize,
    other: &Contract,
) -> Result<(), CompileError> {
    if !other.holds_tokens(Holder::Purse) {
        return Ok(());
    }
    let place = method.seat.companion(input).map_or(&method.place, |it| &it.place);
    let message = format!("`{}` has a purse, so it cannot be a companion", other.name);
    Err(CompileError::new(message, place))
}

pub(super) fn check_script(contract: &Contract, script: &Script) -> Result<(), CompileError> {
    let codes = Vec::from_iter(script.schedule.instructions.iter().map(|it| it.code.clone()));
    let length = script_length(&codes);
    if length >= MAX_UNLOCKING_BYTES {
        let message = format!(
            "the script has {length} bytes, and on Bitcoin Cash a spend holds {MAX_UNLOCKING_BYTES}"
        );
        return Err(CompileError::new(message, &contract.place).with_help("divide the contract"));
    }
    Ok(())
}

/// For a script that has no functions yet. A call adds to the depth too, so room is left for those.
pub(super) fn check_nesting(
    contract: &Contract,
    plain: &[Instruction],
) -> Result<(), CompileError> {
    const ROOM_FOR_CALLS: usize = 20;
    let (mut open, most) = (0_usize, MAX_NESTING - ROOM_FOR_CALLS);
    for instruction in plain {
        match instruction.code {
            Code::Op(op::IF | op::NOTIF | cash::BEGIN) => open += 1,
            Code::Op(op::ENDIF | cash::UNTIL) => open -= 1,
            _ => {}
        }
        if open > most {
            let message =
                format!("on Bitcoin Cash, methods and branches can nest only {most} deep");
            let help = "each method and each arm nests the later ones: use fewer, or divide the arms in two";
            return Err(CompileError::new(message, &contract.place).with_help(help));
        }
    }
    Ok(())
}
