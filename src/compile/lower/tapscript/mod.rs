//! The covenant on tapscript: a leaf for one ending. It builds the sighash from what the ending
//! prescribes and proves it by the Schnorr trick; it reads its state from the parent transaction.

mod outputs;
mod schnorr;

use super::checks::Checks;
use super::method::{Context, Lowerer, MAX_TAPSCRIPT_ITEM, fits_tapscript};
use super::term::Term;
use super::value::Rep;
use super::{Body, Lowered, Piece};
use crate::Target;
use crate::artifact::layout::{self, MAX_PLAIN_STATE};
use crate::artifact::program::{MAX_PARENT_HEAD, MAX_PARENT_MIDDLE};
use crate::artifact::recipe::{Function, Source};
use crate::compile::CompileError;
use crate::compile::flow::{Flow, Id, Len};
use crate::compile::region::Ending;
use crate::ir::{Aspect, Contract, Input, MAX_MONEY, Method, Place, Range, Seat, Type};
use crate::script::op;

const MESSAGE_BYTES: usize = 212;
/// Offsets in the signed message.
const OUTPOINTS: usize = 10;
const AMOUNTS: usize = 42;
const SCRIPTS: usize = 74;
const SEQUENCES: usize = 106;
const OUTPUTS: usize = 138;
const SPEND_TYPE: usize = 170;
/// A script path with no annex.
const SCRIPT_PATH: u8 = 2;

/// What precedes the program in a serialised taproot script, and in a P2WPKH one.
const TAPROOT: [u8; 3] = [34, op::ONE, 32];
const SEGWIT_KEY_HASH: [u8; 3] = [22, op::ZERO, 20];
const OWN_SCRIPT: usize = 35;
/// The most covenants in one transaction, and the most other coins.
const MAX_SEATS: usize = 4;
const MAX_FEE_COINS: usize = 4;

struct Leaf<'a, 'f> {
    lowerer: Lowerer<'f>,
    contract: &'a Contract,
    seat: &'a Seat,
    context: Context,
    checks: Checks,
    value: Id,
    own_script: Id,
    state: Id,
}

/// `body` is one path through the method: a region with no forks.
pub(in crate::compile) fn lower(
    contract: &Contract,
    index: usize,
    body: &Body<'_>,
    is_optimised: bool,
) -> Result<Lowered, Vec<CompileError>> {
    let method: &Method = &contract.methods[index];
    check_company(contract, method)?;
    for (ty, what) in [
        (&contract.props, "a prop"),
        (&contract.state, "a state field"),
        (&method.args, "an argument"),
    ] {
        ty.scalars()
            .into_iter()
            .try_for_each(|scalar| fits_tapscript(scalar, what, &method.place))?;
    }
    let mut flow: Flow = Flow::new(Target::Tapscript, &method.place);
    let width: usize = state_width(&contract.state, &contract.place)?;
    let state: Id = flow.source(Source::State, Len::exactly(width));
    let state: Id = flow.item(state);
    // A hashed state has the length that its hash was made from.
    let state: Id = if width <= MAX_PLAIN_STATE { flow.sized(state, width) } else { state };
    let seat: &Seat = &method.seat;
    let (amounts, scripts): (Id, Id) = (
        per_input(&mut flow, seat, Source::Amounts, 8),
        per_input(&mut flow, seat, Source::Scripts, OWN_SCRIPT),
    );
    let (value, own_script): (Id, Id) = (
        flow.field(amounts, 8 * seat.input, 8),
        flow.field(scripts, OWN_SCRIPT * seat.input, OWN_SCRIPT),
    );
    let satoshis: crate::compile::lower::number::Num = flow.read_unsigned(value);
    let mut context: Context = Context {
        inputs: vec![
            (Input::Props, flow.props(&contract.props)),
            (Input::State, Rep::Packed(state, contract.state.clone())),
            (Input::Value, Rep::Num(flow.tightened(satoshis, &Range::new(0, MAX_MONEY)))),
            (Input::Contract, Rep::Bytes(flow.slice(own_script, TAPROOT.len(), 32))),
        ],
    };
    let mut lowerer: Lowerer<'_> =
        Lowerer::new(&mut flow, body.graph, body.root, None, is_optimised);
    let mut checks: Checks = Checks::new(0);
    let (args, recovered): (Rep, Vec<Id>) = lowerer.given(index, method, &mut context, &mut checks);
    crate::compile::error::none(lowerer.unsupported(body.root))?;
    lowerer.expressions(&context, &args);
    lowerer.demands(body.root, None, &mut checks)?;
    let leaf: Leaf<'_, '_> =
        Leaf { lowerer, contract, seat, context, checks, value, own_script, state };
    let root: Id = leaf.bind(body.root.endings()[0], &body.root.place)?;
    Ok(Lowered { flow, root, selector: None, recovered: vec![recovered] })
}

fn check_company(contract: &Contract, method: &Method) -> Result<(), CompileError> {
    let refuse = |message: &str, place: &Place| {
        Err(CompileError::new(message, place).with_help("compile for OP_CAT Layer"))
    };
    if contract.origin.is_some() {
        return refuse(
            "tapscript cannot prove an identity: a transaction there has room for one state, so it cannot mint, \
            and the script cannot find an input or an output in a parent of any shape within 520 bytes",
            &contract.place,
        );
    }
    if method.seat.companions.len() >= MAX_SEATS {
        return refuse(
            &format!("a tapscript transaction runs at most {MAX_SEATS} covenants"),
            &method.place,
        );
    }
    let hidden = method
        .aspects()
        .into_iter()
        .find(|((_, aspect), _)| matches!(aspect, Aspect::State | Aspect::Identity));
    match hidden.and_then(|((input, _), _)| method.seat.companion(input)) {
        Some(companion) => refuse(
            "tapscript's sighash covers a companion's script and value, but not its state, \
            which lies in its own parent transaction",
            &companion.place,
        ),
        None => Ok(()),
    }
}

fn state_width(state: &Type, place: &Place) -> Result<usize, CompileError> {
    match layout::width(Target::Tapscript, state) {
        width @ ..=MAX_TAPSCRIPT_ITEM => Ok(width),
        width => Err(CompileError::new(
            format!(
                "this state takes {width} bytes, and a tapscript item holds {MAX_TAPSCRIPT_ITEM}"
            ),
            place,
        )
        .with_help(
            "give its integers narrower bounds, or keep a Merkle root in place of a large set",
        )),
    }
}

fn seats(seat: &Seat) -> usize {
    seat.companions.len() + 1
}

fn per_input(flow: &mut Flow, seat: &Seat, source: Source, each: usize) -> Id {
    flow.source(source, Len { min: each * seats(seat), max: each * (seats(seat) + MAX_FEE_COINS) })
}

/// What follows the first `count` bytes, for the spender.
fn after(flow: &mut Flow, id: Id, count: usize) -> Id {
    let count: Id = flow.number(count);
    flow.cut(id, count)[1]
}

/// An item for `value`, which an honest spender keeps within `max` bytes.
fn run(flow: &mut Flow, value: Id, max: usize) -> Id {
    let value: Id = flow.pin(value, 0, Len::up_to(max));
    flow.item(value)
}

/// The output that carries `state`, which ends a continuing transaction.
fn state_output(flow: &mut Flow, state: Id) -> [Id; 2] {
    let carried: Id =
        if flow[state].len.max <= MAX_PLAIN_STATE { state } else { flow.op(op::SHA256, &[state]) };
    let length: u8 = flow[carried].len.max as u8;
    [flow.constant(&[&[0; 8][..], &[length + 2, op::RETURN, length]].concat()), carried]
}

impl Leaf<'_, '_> {
    fn bind(mut self, ending: &Ending, place: &Place) -> Result<Id, CompileError> {
        let carried: Option<Id> = self.carried_state(ending)?;
        let mut own: Vec<Id> = self.earlier_outputs();
        own.extend(ending.outputs.iter().map(|output| self.output(output)));
        self.lowerer.flow.here = place.clone();
        let fee_script: Option<Id> = carried.map(|_| self.fee_script());
        let rest: Id = match carried.zip(fee_script) {
            Some((state, fee_script)) => self.step_rest(&own[1..], state, fee_script, place)?,
            None => self.ending_rest(&own, ending.rest),
        };
        let mut effects: Vec<Id> =
            self.lowerer.close(std::mem::replace(&mut self.checks, Checks::new(0)), &[0]);
        let flow: &mut Flow = self.lowerer.flow;
        flow.here = self.contract.place.clone();
        let outputs: Id = flow.cat(&[&own[..], &[rest]].concat());
        if flow[outputs].len.max > MAX_TAPSCRIPT_ITEM {
            let message: String = format!(
                "these outputs and their change may pass the {MAX_TAPSCRIPT_ITEM} bytes that tapscript can hash"
            );
            return Err(
                CompileError::new(message, place).with_help("pay fewer outputs in one spend")
            );
        }
        let live: Vec<Id> = flow.live(&[&effects[..], &[outputs]].concat());
        let mut fields: Vec<(usize, Id)> = Vec::new();
        let uses_script: bool =
            live.contains(&self.own_script) || fee_script.is_some() || !self.seat.is_alone();
        let mut amounts: Vec<(usize, Id)> = self.context.amounts(flow);
        let uses_value: bool =
            live.contains(&self.value) || fee_script.is_some() || !amounts.is_empty();
        let (seat, count): (&Seat, usize) = (self.seat, seats(self.seat));
        // The parent of a coin without state has no state output.
        if live.contains(&self.state) && flow[self.state].len.max > 0 {
            fields
                .push((OUTPOINTS, self.outpoints(uses_value && uses_script, fee_script.is_some())));
        }
        let flow: &mut Flow = self.lowerer.flow;
        if uses_value {
            let list: Id = per_input(flow, seat, Source::Amounts, 8);
            let others: Id = after(flow, list, 8 * count);
            // One more amount means one more input.
            let others: Id =
                if fee_script.is_some() { flow.field(others, 0, 8) } else { flow.item(others) };
            amounts.push((seat.input, self.value));
            let covenants: Id = flow.entries(list, 8, count, &amounts);
            fields.push((AMOUNTS, flow.cat(&[covenants, others])));
        }
        if uses_script {
            let list: Id = per_input(flow, seat, Source::Scripts, OWN_SCRIPT);
            let others: Id = after(flow, list, OWN_SCRIPT * count);
            let others: Id = fee_script.unwrap_or_else(|| flow.item(others));
            let mut scripts: Vec<(usize, Id)> = vec![(seat.input, self.own_script)];
            for (input, key) in self.context.aspects(Aspect::Contract) {
                let parts: [Id; 2] = [flow.constant(&TAPROOT), flow.bytes(key)];
                scripts.push((input, flow.cat(&parts)));
            }
            let covenants: Id = flow.entries(list, OWN_SCRIPT, count, &scripts);
            fields.push((SCRIPTS, flow.cat(&[covenants, others])));
        }
        // Sequences are shorter than their hash, unless that can join a neighbour's item.
        if uses_script {
            let sequences: Id = per_input(flow, seat, Source::Sequences, 4);
            fields.push((SEQUENCES, flow.item(sequences)));
        }
        fields.push((OUTPUTS, outputs));
        let mut pieces: Vec<Piece> = fields
            .into_iter()
            .map(|(offset, bytes)| (offset, flow.op(op::SHA256, &[bytes])))
            .collect();
        pieces.push((SPEND_TYPE, flow.constant(&[SCRIPT_PATH, seat.input as u8, 0, 0, 0])));
        let message: Id = flow.source(Source::Preimage, Len::exactly(MESSAGE_BYTES));
        let message: Id = flow.rebuilt_message(message, &pieces);
        effects.extend(schnorr::prove(flow, message));
        Ok(flow.block(0, None, &effects, &[]))
    }

    /// The fee coin's script, which must be a witness program: consensus then keeps its unlocking
    /// script empty, so that this transaction stays short enough for the next spend to read.
    fn fee_script(&mut self) -> Id {
        let flow: &mut Flow = self.lowerer.flow;
        let scripts: Id = per_input(flow, self.seat, Source::Scripts, OWN_SCRIPT);
        let program: Id = after(flow, scripts, OWN_SCRIPT * seats(self.seat) + TAPROOT.len());
        let program: Id = run(flow, program, 32);
        let operands: [Id; 2] = [flow.size(program), flow.number(20)];
        let is_key_hash: Term = flow.boolean(op::EQUAL, &operands);
        let prefixes: [Id; 2] = [flow.constant(&TAPROOT), flow.constant(&SEGWIT_KEY_HASH)];
        let prefix: Id = flow.pick(&is_key_hash, &prefixes);
        flow.cat(&[prefix, program])
    }

    /// All outpoints, this coin's among them as output 0 of a parent that ends in this state.
    fn outpoints(&mut self, has_own_output: bool, is_step: bool) -> Id {
        let flow: &mut Flow = self.lowerer.flow;
        let [header, state]: [Id; 2] = state_output(flow, self.state);
        let head: Id = flow.source(Source::ParentHead, Len::up_to(MAX_PARENT_HEAD));
        let tail: Id = flow.source(Source::ParentTail, Len::up_to(MAX_TAPSCRIPT_ITEM));
        let size: Id = flow.size(tail);
        let [before_state, before_lock_time]: [Id; 2] =
            [flow[header].len.max + flow[state].len.max + 4, 4].map(|from_end| {
                let from_end: Id = flow.number(from_end);
                flow.calc(Function::Sub, &[size, from_end], Len::up_to(2))
            });
        let (outputs, lock_time): (Id, Id) =
            (flow.cut(tail, before_state)[0], flow.cut(tail, before_lock_time)[1]);
        let mut parent: Vec<Id> = if has_own_output {
            let middle: Id = after(flow, outputs, 8 + OWN_SCRIPT);
            vec![
                flow.item(head),
                flow.cat(&[self.value, self.own_script]),
                run(flow, middle, MAX_PARENT_MIDDLE),
            ]
        } else {
            let both: Id =
                flow.calc(Function::Cat, &[head, outputs], Len::up_to(MAX_TAPSCRIPT_ITEM));
            vec![run(flow, both, MAX_PARENT_HEAD + 8 + OWN_SCRIPT + MAX_PARENT_MIDDLE)]
        };
        parent.extend([header, state, flow.field(lock_time, 0, 4)]);
        let parent: Id = flow.cat(&parent);
        let (before, count): (usize, usize) = (self.seat.input, seats(self.seat));
        let outpoints: Id = per_input(flow, self.seat, Source::Outpoints, 36);
        let others: Id = after(flow, outpoints, 36 * (before + 1));
        let others: Id =
            run(flow, others, 36 * (count - before - 1 + if is_step { 1 } else { MAX_FEE_COINS }));
        let parts: [Id; 4] = [
            flow.field(outpoints, 0, 36 * before),
            flow.op(op::HASH256, &[parent]),
            flow.constant(&[0; 4]),
            others,
        ];
        flow.cat(&parts)
    }
}
