//! Finds all that a method asks for and its target cannot do.

use super::CompileError;
use super::middle::{Assertion, Body, Tail};
use crate::ir::{Aspect, Contract, Graph, Input, Lock, Method, Op, Payee, Place, Type};
use crate::target::{Lack, Spec};

pub(super) fn unsupported(
    spec: &Spec,
    contract: &Contract,
    method: &Method,
    body: &Body,
) -> Vec<CompileError> {
    let mut errors = in_company(spec, contract, method);
    // A declaration that is too large would be reported again wherever it is read.
    let before = errors.len();
    let declared = [
        (&contract.props, "a prop"),
        (&contract.state, "a state field"),
        (&method.args, "an argument"),
    ];
    for (ty, what) in declared {
        errors.extend(
            ty.scalars().into_iter().find_map(|it| too_large(spec, it, what, &method.place)),
        );
    }
    if errors.len() == before {
        errors.extend(in_expressions(spec, body));
    }
    errors.extend(in_locks(spec, body));
    errors.extend(in_outputs(spec, method));
    errors.extend(in_tokens(spec, method));
    errors
}

fn lacking(capability: Result<(), Lack>, place: &Place) -> Option<CompileError> {
    capability.err().map(|Lack { why, help }| CompileError::new(why, place).with_help(help))
}

fn in_company(spec: &Spec, contract: &Contract, method: &Method) -> Vec<CompileError> {
    let mut errors = Vec::new();
    if contract.origin.is_some() {
        errors.extend(lacking(spec.identities, &contract.place));
    }
    let (title, most) = (spec.title, spec.limits.covenants);
    if method.seat.companions.len() >= most {
        let message = format!("a {title} transaction runs at most {most} covenants");
        errors.push(CompileError::new(message, &method.place).with_help("use fewer companions"));
    }
    if method.seat.floating.is_some() {
        errors.extend(lacking(spec.splitting, &method.place));
        return errors;
    }
    for ending in method.body.endings() {
        let mut successors =
            ending.outputs().iter().filter(|it| matches!(it.payee, Payee::Successor { .. }));
        errors.extend(successors.nth(1).and_then(|second| lacking(spec.splitting, &second.place)));
    }
    for read in method.surroundings().into_keys() {
        if let Input::Companion(input, Aspect::State | Aspect::Identity) = read
            && let Some(companion) = method.seat.companion(input)
        {
            errors.extend(lacking(spec.companion_state, &companion.place));
        }
    }
    errors
}

/// A value that is too large only because an operand is has no error of its own.
fn in_expressions(spec: &Spec, body: &Body) -> Vec<CompileError> {
    let (graph, mut errors) = (body.graph(), Vec::new());
    let uses = body.root.uses(graph);
    let mut is_too_large = vec![false; graph.len()];
    let is_exempt = only_compared(graph, &uses);
    for (id, node) in graph.iter().filter(|(id, _)| uses[id.index()] > 0 && !is_exempt[id.index()])
    {
        if node.op == Op::CheckDataSig {
            errors.extend(lacking(spec.data_signatures, &node.place));
        }
        let what = match node.op {
            Op::Add => "this sum",
            Op::Sub => "this difference",
            Op::Mul => "this product",
            Op::Concat => "this concatenation",
            Op::FromBytes => "the number in these bytes",
            _ => "this value",
        };
        let mut error = too_large(spec, &node.ty, what, &node.place);
        if let (Op::Shift(_), None, Type::Bytes { max, .. }) = (&node.op, &error, &node.ty)
            && !spec.has_split
        {
            // Such a target has no opcode for it, and lays zeros beside the bytes.
            error = too_large(spec, &Type::bytes(2 * max + 1), "this shift's work", &node.place);
        }
        if let Some(error) = error {
            is_too_large[id.index()] = true;
            if !node.operands.iter().any(|operand| is_too_large[operand.index()]) {
                errors.push(error);
            }
        }
    }
    errors
}

fn in_tokens(spec: &Spec, method: &Method) -> Option<CompileError> {
    let is_read = |op: &Op| matches!(op, Op::Read(Input::Tokens(_) | Input::Category(_), _));
    let reads = method.graph.iter().filter(|(_, node)| is_read(&node.op)).map(|(_, it)| &it.place);
    let outputs = method.body.endings().into_iter().flat_map(|ending| ending.outputs());
    let payments = outputs.filter(|output| output.tokens.is_some()).map(|output| &output.place);
    lacking(spec.tokens, reads.chain(payments).next()?)
}

fn in_outputs(spec: &Spec, method: &Method) -> Vec<CompileError> {
    let outputs = method.body.endings().into_iter().flat_map(|ending| ending.outputs());
    let errors = outputs.filter_map(|output| match output.payee {
        Payee::Anchor => lacking(spec.anchors, &output.place),
        Payee::Pushes { bytes } => {
            let ((_, max), most) = (method.graph[bytes].ty.lengths()?, spec.limits.pushed_bytes?);
            let message =
                format!("these pushes may take {max} bytes, and {} relays {most}", spec.title);
            let error = CompileError::new(message, &output.place);
            (max > most).then(|| error.with_help("bound their lengths, or publish a hash"))
        }
        _ => None,
    });
    errors.collect()
}

/// The numbers that are read from bytes or written out, and then only compared. A comparison goes
/// limb by limb, so it takes any width: that of a hash, for one.
fn only_compared(graph: &Graph, uses: &[u32]) -> Vec<bool> {
    let (mut comparisons, mut found) = (vec![0; graph.len()], vec![false; graph.len()]);
    for (id, node) in graph.iter().rev().filter(|(id, _)| uses[id.index()] > 0) {
        found[id.index()] = matches!(node.op, Op::FromBytes | Op::Const(..) | Op::Assume(..))
            && matches!(node.ty, Type::Int(_))
            && comparisons[id.index()] == uses[id.index()];
        if found[id.index()] || matches!(node.op, Op::Lt | Op::Le | Op::Eq) {
            node.operands.iter().for_each(|operand| comparisons[operand.index()] += 1);
        }
    }
    found
}

fn in_locks(spec: &Spec, body: &Body) -> Vec<CompileError> {
    let (mut pending, mut errors) = (vec![&body.root], Vec::new());
    while let Some(region) = pending.pop() {
        for (assertion, place) in &region.assertions {
            if let Assertion::Wait(Lock::Blocks | Lock::Intervals, _) = assertion {
                errors.extend(lacking(spec.relative_locks, place));
            }
        }
        if let Tail::Fork { then, otherwise, .. } = &region.tail {
            pending.extend([&**otherwise, &**then]);
        }
    }
    errors
}

fn too_large(spec: &Spec, scalar: &Type, what: &str, place: &Place) -> Option<CompileError> {
    let title = spec.title;
    let (message, help) = match (scalar, spec.limits.integer_bits, spec.limits.item_bytes) {
        (Type::Int(range), Some(most), _) if range.bits() > most => (
            format!("{what} may need {} bits, and {title} integers hold {most}", range.bits()),
            "give its operands narrower bounds, such as `Int<0, 1_000_000>`",
        ),
        (Type::Bytes { max, .. }, _, Some(most)) if *max > most => (
            format!("{what} may have {max} bytes, and a {title} item holds {most}"),
            "bound its length, or work on hashes of its parts",
        ),
        _ => return None,
    };
    Some(CompileError::new(message, place).with_help(help))
}
