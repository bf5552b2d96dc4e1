//! The covenant on OP_CAT Layer: one script that builds the sighash preimage from what the method
//! prescribes, and has one signature checked against both it and the real transaction.

mod dispatch;
mod identity;
mod outputs;

use super::checks::Checks;
use super::method::{Context, Lowerer};
use super::term::Term;
use super::value::Rep;
use super::{Body, Lowered, Piece};
use crate::Target;
use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::compile::CompileError;
use crate::compile::flow::{Flow, Id, Len};
use crate::compile::region::{Demand, Region, Tail};
use crate::ir::{
    Aspect, Contract, IDENTITY_BYTES, Input, MAX_MONEY, Node, NodeId, Op, Range, Rest, Seat,
    Sighash, Type,
};
use crate::script::op;
use identity::Coin;

const PREIMAGE_BYTES: usize = 320;
/// Offsets in the preimage.
const INPUT_INDEX: usize = 36;
const OUTPOINT: usize = 40;
const SCRIPT_HASH: usize = 76;
const DATA_HASH: usize = 108;
const VALUE: usize = 140;
const SEQUENCE: usize = 148;
const ALL_VALUES: usize = 152;
const ALL_SCRIPTS: usize = 184;
const ALL_DATA: usize = 216;
const ALL_SEQUENCES: usize = 248;
const OUTPUTS_HASH: usize = 280;
const LOCK_TIME: usize = 312;
const HASHED_OUTPUT: usize = 72;

/// What all methods read of the spend.
struct Covenant<'a> {
    contract: &'a Contract,
    preimage: Id,
    script_hash: Id,
    state: Id,
    /// Empty in a contract without one.
    identity: Id,
    value: Id,
    /// The outputs after an ending's own.
    rest: Id,
    /// Whether any ending leaves the rest free, so that the others must each bound it.
    is_ever_free: bool,
}

/// One method's block, before it is known whether it must yield a signature and a key.
struct Arm {
    scope: u32,
    effects: Vec<Id>,
    outputs: Id,
    binding: Option<[Id; 2]>,
}

pub(in crate::compile) fn lower(
    contract: &Contract,
    bodies: &[Body<'_>],
    is_optimised: bool,
) -> Result<Lowered, Vec<CompileError>> {
    let mut errors = Vec::new();
    let mut flow: Flow = Flow::new(Target::OpCatLayer, &contract.place);
    let covenant: Covenant<'_> = Covenant::new(&mut flow, contract, bodies);
    let shared: Context = Context {
        inputs: vec![
            (Input::Props, flow.props(&contract.props)),
            (Input::State, Rep::Packed(covenant.state, contract.state.clone())),
            (Input::Value, Term::of(covenant.value, Range::new(0, MAX_MONEY)).into()),
            (Input::Contract, Rep::Bytes(covenant.script_hash)),
            (Input::Identity, Rep::Bytes(covenant.identity)),
        ],
    };
    // The blocks of the dispatch take the scopes below the first method's.
    let mut scope: u32 = bodies.len() as u32 - 1;
    let (mut arms, mut recovered): (Vec<Arm>, Vec<Vec<Id>>) = (Vec::new(), Vec::new());
    for (index, (body, method)) in bodies.iter().zip(&contract.methods).enumerate() {
        flow.here = method.place.clone();
        let mut lowerer: Lowerer<'_> =
            Lowerer::new(&mut flow, body.graph, body.root, Some(scope), is_optimised);
        let mut checks: Checks = Checks::new(scope);
        let mut context: Context = shared.clone();
        let (args, scalars): (Rep, Vec<Id>) =
            lowerer.given(index, method, &mut context, &mut checks);
        let earlier: Id = covenant.seat(lowerer.flow, &method.seat, &context, &mut checks);
        errors.extend(lowerer.unsupported(body.root));
        lowerer.expressions(&context, &args);
        let signed: Option<NodeId> =
            binding_check(&mut lowerer, body.root).filter(|_| is_optimised);
        let binding: Option<[Id; 2]> =
            signed.map(|id| [0, 1].map(|at| lowerer.bytes(body.graph[id].operands[at])));
        let (effects, outputs): (Vec<Id>, Id) = covenant.region(
            &mut lowerer,
            (body.root, &method.seat),
            signed,
            checks,
            &mut vec![0],
        )?;
        let outputs: Id = flow.cat(&[earlier, outputs]);
        arms.push(Arm { scope, effects, outputs, binding });
        recovered.push(scalars);
        scope += 2 * body.root.endings().len() as u32 - 1;
    }
    crate::compile::error::none(errors)?;
    flow.here = contract.place.clone();
    let (root, selector): (Id, Option<Id>) = covenant.bind(&mut flow, arms, scope);
    Ok(Lowered { flow, root, selector, recovered })
}

/// A signature check that every spend of the method makes, and that can bind the preimage too:
/// it covers the whole transaction, under a key that the spender cannot choose.
fn binding_check(lowerer: &mut Lowerer<'_>, root: &Region) -> Option<NodeId> {
    root.demands.iter().find_map(|(demand, _)| {
        let node: &Node = &lowerer.graph[demand.node()];
        let is_whole: bool = matches!((demand, &node.op), (Demand::Holds(_), Op::CheckSig))
            && lowerer.graph[node.operands[0]].ty == Type::Sig(Sighash::All);
        let key: Id = is_whole.then(|| lowerer.bytes(node.operands[1]))?;
        lowerer.flow.is_chosen_from_fixed(key).then_some(demand.node())
    })
}

impl<'a> Covenant<'a> {
    fn new(flow: &mut Flow, contract: &'a Contract, bodies: &[Body<'_>]) -> Covenant<'a> {
        let preimage: Id = flow.source(Source::Preimage, Len::exactly(PREIMAGE_BYTES));
        let state: Id =
            flow.source(Source::State, Len::exactly(layout::width(flow.target, &contract.state)));
        let rest: Id = flow.source(Source::Outputs, Len::up_to(HASHED_OUTPUT));
        let identity: Id = flow.source(Source::Identity, Len::exactly(IDENTITY_BYTES));
        let mut endings = bodies.iter().flat_map(|body| body.root.endings());
        Covenant {
            contract,
            preimage,
            script_hash: flow.field(preimage, SCRIPT_HASH, 32),
            state: flow.item(state),
            identity: flow.field(identity, 0, contract.origin.map_or(0, |_| IDENTITY_BYTES)),
            value: number_field(flow, preimage, VALUE),
            rest: flow.item(rest),
            is_ever_free: endings.any(|ending| ending.rest == Rest::Free),
        }
    }

    /// Checks that this field of the preimage is `expected`.
    fn expect(&self, flow: &mut Flow, offset: usize, expected: Id, checks: &mut Checks) {
        let field: Id = flow.field(self.preimage, offset, flow[expected].len.max);
        let is_right: Id = flow.op(op::EQUAL, &[field, expected]);
        checks.effects.push(flow.verify(is_right, checks.scope));
    }

    fn is_ever_later_input(&self) -> bool {
        self.contract.methods.iter().any(|method| method.seat.input > 0)
    }

    /// Checks a method's input and its companions, and gives the outputs before its own.
    fn seat(&self, flow: &mut Flow, seat: &Seat, context: &Context, checks: &mut Checks) -> Id {
        if self.is_ever_later_input() {
            let index: Id = flow.constant(&(seat.input as u32).to_le_bytes());
            self.expect(flow, INPUT_INDEX, index, checks);
        }
        let scripts: Vec<(usize, Id)> =
            context.aspects(Aspect::Contract).map(|(input, id)| (input, flow.bytes(id))).collect();
        let data = seat
            .companions
            .iter()
            .filter_map(|each| Some((each.input, context.data_hash(flow, each, checks.scope)?)));
        let lists: [(usize, Source, usize, Vec<Piece>); 3] = [
            (ALL_DATA, Source::DataHashes, 32, data.collect()),
            (ALL_SCRIPTS, Source::Scripts, 32, scripts),
            (ALL_VALUES, Source::Amounts, 8, context.amounts(flow)),
        ];
        for (offset, source, size, entries) in lists.into_iter().filter(|list| !list.3.is_empty()) {
            let list: Id = flow.listed(source, size, &entries, checks.scope);
            let hash: Id = flow.op(op::HASH256, &[list]);
            self.expect(flow, offset, hash, checks);
        }
        let earlier: Id = flow.method_source(Source::EarlierOutputs, checks.scope);
        flow.field(earlier, 0, seat.first_output * HASHED_OUTPUT)
    }

    /// A region's effects and its hashed outputs. `open` holds the scopes around it.
    fn region(
        &self,
        lowerer: &mut Lowerer<'_>,
        (region, seat): (&Region, &Seat),
        signed: Option<NodeId>,
        mut checks: Checks,
        open: &mut Vec<u32>,
    ) -> Result<(Vec<Id>, Id), CompileError> {
        open.push(checks.scope);
        lowerer.demands(region, signed, &mut checks)?;
        let outputs: Id = match &region.tail {
            Tail::Ending(ending) => self.ending(lowerer, ending, seat, &mut checks),
            Tail::Fork { condition, then, otherwise } => {
                let mut blocks: Vec<Id> = Vec::with_capacity(2);
                for side in [then, otherwise] {
                    let scope: u32 = lowerer.scope(side.tag);
                    let (effects, outputs) =
                        self.region(lowerer, (side, seat), None, Checks::new(scope), open)?;
                    lowerer.flow.here = side.place.clone();
                    blocks.push(lowerer.flow.block(scope, None, &effects, &[outputs]));
                }
                lowerer.flow.here = region.place.clone();
                let condition: Term = lowerer.term(*condition);
                let condition: Id = lowerer.flow.nonzero(&condition);
                let (branch, results): (Id, Vec<Id>) =
                    lowerer.flow.branch(condition, [blocks[0], blocks[1]], checks.scope);
                checks.effects.push(branch);
                results[0]
            }
        };
        let effects: Vec<Id> = lowerer.close(checks, open);
        open.pop();
        Ok((effects, outputs))
    }

    /// The root block, and the item that selects the method if there are several.
    fn bind(&self, flow: &mut Flow, mut arms: Vec<Arm>, free_scope: u32) -> (Id, Option<Id>) {
        let signature: Id = flow.source(Source::BindingSignature, Len::up_to(72));
        let own: [Id; 2] = [flow.item(signature), flow.binding_key()];
        let is_ever_signed: bool = arms.iter().any(|arm| arm.binding.is_some());
        let results = |arm: &Arm| match is_ever_signed {
            true => [&[arm.outputs][..], &arm.binding.unwrap_or(own)].concat(),
            false => vec![arm.outputs],
        };
        let (mut effects, results, selector): (Vec<Id>, Vec<Id>, Option<Id>) = match arms.len() {
            1 => (std::mem::take(&mut arms[0].effects), results(&arms[0]), None),
            _ => dispatch::dispatch(flow, &arms, results),
        };
        let [signature, key]: [Id; 2] = results[1..].try_into().unwrap_or(own);
        if !self.is_ever_free {
            effects.push(self.at_most_one_more(flow, 0));
        }
        let mut pieces: Vec<Piece> = Vec::new();
        if self.contract.origin.is_some() {
            let outpoint: Id = flow.field(self.preimage, OUTPOINT, 36);
            let coin: Coin = Coin {
                outpoint,
                script_hash: self.script_hash,
                state: self.state,
                identity: self.identity,
            };
            effects.extend(identity::prove(flow, self.contract, &coin, free_scope));
            // A size that fits one byte means at most 31 inputs, which keeps the heirs' proofs short.
            let sequences: Id = flow.source(Source::Sequences, Len::up_to(127));
            let sequences: Id = flow.item(sequences);
            let size: Id = flow.size(sequences);
            effects.push(flow.padded(size, 1));
            pieces.push((ALL_SEQUENCES, flow.op(op::HASH256, &[sequences])));
        }
        let live: Vec<Id> = flow.live(&[&effects[..], &results].concat());
        let outputs: Id = flow.cat(&[results[0], self.rest]);
        let lock_time: Id = number_field(flow, self.preimage, LOCK_TIME);
        pieces.extend([
            (OUTPUTS_HASH, flow.op(op::HASH256, &[outputs])),
            (LOCK_TIME, flow.padded(lock_time, 8)),
        ]);
        if !self.is_ever_later_input() {
            pieces.push((INPUT_INDEX, flow.constant(&[0; 4])));
        }
        if live.contains(&self.state) || self.contract.origin.is_some() {
            let data: Id = flow.cat(&[self.state, self.identity]);
            pieces.push((DATA_HASH, flow.op(op::SHA256, &[data])));
        }
        if live.contains(&self.value) {
            pieces.push((VALUE, flow.padded(self.value, 8)));
        }
        let fields: [(usize, usize); 7] = [
            (INPUT_INDEX, 4),
            (OUTPOINT, 36),
            (SCRIPT_HASH, 32),
            (SEQUENCE, 4),
            (ALL_VALUES, 32),
            (ALL_SCRIPTS, 32),
            (ALL_DATA, 32),
        ];
        let fields = fields
            .into_iter()
            .map(|(offset, length)| (offset, flow.field(self.preimage, offset, length)));
        pieces.extend(fields.filter(|(_, field)| live.contains(field)));
        pieces.sort_unstable();
        let preimage: Id = flow.rebuilt_message(self.preimage, &pieces);
        let message: Id = flow.op(op::SHA256, &[preimage]);
        for is_valid in [
            flow.check_sig(signature, key, Sighash::All, true),
            flow.check_data_sig(signature, message, key, true),
        ] {
            effects.push(flow.verify(is_valid, 0));
        }
        (flow.block(0, None, &effects, &[]), selector)
    }
}

/// Eight bytes of the preimage, sent as the number that they spell.
fn number_field(flow: &mut Flow, preimage: Id, offset: usize) -> Id {
    let bytes: Id = flow.slice(preimage, offset, 8);
    let number: Id = flow.calc(Function::Trim, &[bytes], Len::up_to(8));
    flow.item(number)
}
