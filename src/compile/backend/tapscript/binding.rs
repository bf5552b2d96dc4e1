//! The covenant of one tapscript leaf. It builds the sighash from what its ending prescribes, and
//! proves it by the Schnorr trick. It reads its state from the parent transaction.

use super::{clauses, schnorr, suggestions};
use crate::Target;
use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::compile::lower::{
    Affine, Checks, Context, Lowered, Lowerer, Piece, Repr, Scoping, arithmetic, entries, pick,
    props, read_unsigned, rebuilt_message,
};
use crate::compile::middle::{Body, Ending};
use crate::compile::{CompileError, Level};
use crate::ir::{Aspect, Contract, Input, MAX_MONEY, Place, Range, Rest, Seat, Type};
use crate::script::op;
use crate::target::tapscript::{
    MAX_FEE_COINS, MAX_ITEM_BYTES, MAX_PARENT_HEAD, MAX_PARENT_MIDDLE, MAX_PLAIN_STATE, message,
};

/// What precedes the program in a serialised taproot script, and in a P2WPKH one.
pub(super) const TAPROOT: [u8; 3] = [34, op::ONE, 32];
const SEGWIT_KEY_HASH: [u8; 3] = [22, op::ZERO, 20];
/// The bytes of each input's entry in the lists that the message hashes. Only a covenant's script
/// is known to have this length.
const SCRIPT_BYTES: usize = TAPROOT.len() + 32;
const AMOUNT_BYTES: usize = 8;
const OUTPOINT_BYTES: usize = 36;
const SEQUENCE_BYTES: usize = 4;
const LOCK_TIME_BYTES: usize = 4;

pub(super) struct Covenant<'a> {
    pub(super) lowerer: Lowerer<'a>,
    pub(super) contract: &'a Contract,
    pub(super) seat: &'a Seat,
    pub(super) checks: Checks,
    pub(super) own_script: Id,
    context: Context,
    value: Id,
    state: Id,
}

/// The inputs that a leaf allows after the covenants.
#[derive(Clone, Copy)]
enum Others {
    /// The coin pays its own fee.
    None,
    /// The spend leaves a stateful coin, which must be able to read it back.
    One {
        script: Id,
    },
    Few,
}

impl Others {
    fn script(self) -> Option<Id> {
        if let Others::One { script } = self { Some(script) } else { None }
    }

    fn most(self) -> usize {
        match self {
            Others::None => 0,
            Others::One { .. } => 1,
            Others::Few => MAX_FEE_COINS,
        }
    }
}

/// `body` is one path through the method at `position`: a region with no forks.
pub(super) fn lower(
    contract: &Contract,
    position: usize,
    body: &Body,
    level: Level,
) -> Result<Lowered, CompileError> {
    let method = &contract.methods[position];
    let (seat, width) = (&method.seat, state_width(&contract.state, &contract.place)?);
    let mut lir = Builder::new(Target::Tapscript, &method.place);
    let state = lir.source(Source::State, Len::exactly(width));
    let state = lir.item(state);
    // A hashed state has the length that its hash was made from.
    let state = if width <= MAX_PLAIN_STATE { lir.sized(state, width) } else { state };
    let amounts = per_input(&mut lir, seat, Source::Amounts, AMOUNT_BYTES);
    let scripts = per_input(&mut lir, seat, Source::Scripts, SCRIPT_BYTES);
    let value = lir.sized_item(amounts, AMOUNT_BYTES * seat.input, AMOUNT_BYTES);
    let own_script = lir.sized_item(scripts, SCRIPT_BYTES * seat.input, SCRIPT_BYTES);
    let satoshis = read_unsigned(&mut lir, value);
    let satoshis = arithmetic(&lir).within(satoshis, &Range::new(0, MAX_MONEY));
    let mut context = Context {
        inputs: vec![
            (Input::Props, props(&mut lir, &contract.props)),
            (Input::State, Repr::stored(state, &contract.state)),
            (Input::Value, Repr::Integer(satoshis)),
            (Input::Contract, Repr::Bytes(lir.slice(own_script, TAPROOT.len(), 32))),
        ],
    };
    let mut lowerer = Lowerer::new(&mut lir, body, Scoping::OneBlock, level);
    let mut checks = Checks::new(Scope::ROOT);
    let arguments = vec![lowerer.take_arguments(position, method, &mut context, &mut checks)];
    lowerer.expressions(&context);
    let named = level.is_optimised().then(|| clauses::name_one(&mut lowerer, &mut checks));
    lowerer.assertions(&body.root, named.flatten(), &mut checks);
    let leaf = Covenant { lowerer, contract, seat, context, checks, value, own_script, state };
    let root = leaf.bind(body.root.endings()[0], &body.root.place)?;
    suggestions::keep_used(&mut lir, root);
    Ok(Lowered { lir, root, selector: None, arguments })
}

pub(super) fn state_width(state: &Type, place: &Place) -> Result<usize, CompileError> {
    let width = layout::width(Target::Tapscript, state);
    if width <= MAX_ITEM_BYTES {
        return Ok(width);
    }
    let message =
        format!("this state takes {width} bytes, and a tapscript item holds {MAX_ITEM_BYTES}");
    Err(CompileError::new(message, place).with_help(
        "give its integers narrower bounds, or keep a Merkle root in place of a large set",
    ))
}

fn covenants(seat: &Seat) -> usize {
    seat.companions.len() + 1
}

/// A list with `each` bytes for every input.
fn per_input(lir: &mut Builder, seat: &Seat, source: Source, each: usize) -> Id {
    let least = each * covenants(seat);
    lir.source(source, Len { min: least, max: least + each * MAX_FEE_COINS })
}

/// An item whose length is not checked. An honest spender keeps it within `max` bytes.
pub(super) fn unsized_item(lir: &mut Builder, value: Id, max: usize) -> Id {
    let value = lir.with_len(value, Len::up_to(max));
    lir.item(value)
}

/// The output that carries `state` and ends a continuing transaction, as its header and its data.
pub(super) fn state_output(lir: &mut Builder, state: Id) -> [Id; 2] {
    let is_plain = lir[state].len.max <= MAX_PLAIN_STATE;
    let data = if is_plain { state } else { lir.op(op::SHA256, &[state]) };
    let length = lir[data].len.max as u8;
    [lir.constant(&[&[0; AMOUNT_BYTES][..], &[length + 2, op::RETURN, length]].concat()), data]
}

impl Covenant<'_> {
    /// The root block.
    fn bind(mut self, ending: &Ending, place: &Place) -> Result<Id, CompileError> {
        let carried = self.carried_state(ending)?;
        let mut outputs = self.earlier_outputs();
        outputs.extend(ending.outputs.iter().map(|output| self.output(output)));
        self.lowerer.lir.here = place.clone();
        let others = match (ending.rest, carried) {
            (Rest::Nothing, _) => Others::None,
            (_, Some(_)) => Others::One { script: self.fee_script() },
            (_, None) => Others::Few,
        };
        outputs.push(match carried {
            Some(state) => self.step_rest(&outputs[1..], state, others.script(), place)?,
            None => self.ending_rest(&outputs, ending.rest),
        });
        let checks = std::mem::replace(&mut self.checks, Checks::new(Scope::ROOT));
        let mut effects = self.lowerer.close(checks);
        effects.append(&mut self.lowerer.owed);

        let lir = &mut *self.lowerer.lir;
        lir.here = self.contract.place.clone();
        let outputs = lir.cat(&outputs);
        if lir[outputs].len.max > MAX_ITEM_BYTES {
            let message = format!(
                "these outputs and their change may pass the {MAX_ITEM_BYTES} bytes that tapscript can hash"
            );
            return Err(
                CompileError::new(message, place).with_help("pay fewer outputs in one spend")
            );
        }
        let live = lir.live(&[&effects[..], &[outputs]].concat());
        let mut lists = self.input_lists(&live, others);
        lists.push((message::OUTPUTS, outputs));

        let lir = &mut *self.lowerer.lir;
        let hashed = |(field, list): Piece| (field, lir.op(op::SHA256, &[list]));
        let mut pieces: Vec<Piece> = lists.into_iter().map(hashed).collect();
        pieces.splice(0..0, self.context.lock_time(lir).map(|shown| (message::LOCK_TIME, shown)));
        let spend = [&[message::SCRIPT_PATH][..], &(self.seat.input as u32).to_le_bytes()].concat();
        pieces.push((message::SPEND_TYPE_AND_INDEX, lir.constant(&spend)));
        let whole = lir.source(Source::Preimage, Len::exactly(message::BYTES));
        let whole = rebuilt_message(lir, whole, &pieces);
        let (checks, digest) = schnorr::prove(lir, whole);
        effects.extend(checks);
        if let Some(shown) = self.context.digest(lir) {
            let is_true = lir.op(op::EQUAL, &[shown, digest]);
            effects.push(lir.verify(is_true, Scope::ROOT));
        }
        Ok(lir.root(&effects))
    }

    /// The lists over all inputs that the leaf must tie to the message, given that it uses the
    /// nodes `live`.
    fn input_lists(&mut self, live: &[Id], fee_coins: Others) -> Vec<Piece> {
        let (fee_script, is_alone) = (fee_coins.script(), matches!(fee_coins, Others::None));
        let (seat, count, is_step) = (self.seat, covenants(self.seat), fee_script.is_some());
        let mut amounts = self.context.amounts(self.lowerer.lir);
        let uses_script = live.contains(&self.own_script) || is_step || !seat.is_alone();
        let uses_value = live.contains(&self.value) || is_step || is_alone || !amounts.is_empty();
        let mut lists = Vec::new();
        // The parent of a coin without state has no state output.
        if live.contains(&self.state) && self.lowerer.lir[self.state].len.max > 0 {
            lists.push((message::OUTPOINTS, self.outpoints(uses_value && uses_script, fee_coins)));
        }
        let lir = &mut *self.lowerer.lir;
        if uses_value {
            let list = per_input(lir, seat, Source::Amounts, AMOUNT_BYTES);
            let others = lir.after(list, AMOUNT_BYTES * count);
            // One more amount means one more input.
            let others = match fee_coins {
                Others::None => lir.constant(&[]),
                Others::One { .. } => lir.sized_item(others, 0, AMOUNT_BYTES),
                Others::Few => lir.item(others),
            };
            amounts.push((seat.input, self.value));
            let own = entries(lir, list, AMOUNT_BYTES, count, &amounts);
            lists.push((message::AMOUNTS, lir.cat(&[own, others])));
        }
        if uses_script {
            let list = per_input(lir, seat, Source::Scripts, SCRIPT_BYTES);
            let others = lir.after(list, SCRIPT_BYTES * count);
            let others = match fee_coins {
                Others::None => lir.constant(&[]),
                Others::One { script } => script,
                Others::Few => lir.item(others),
            };
            let mut scripts = vec![(seat.input, self.own_script)];
            for (input, key) in self.context.aspects(Aspect::Contract) {
                let parts = [lir.constant(&TAPROOT), key.bytes(lir)];
                scripts.push((input, lir.cat(&parts)));
            }
            let own = entries(lir, list, SCRIPT_BYTES, count, &scripts);
            lists.push((message::SCRIPTS, lir.cat(&[own, others])));
            // Sequences are shorter than their hash, which here has no neighbour's item to join.
            let sequences = per_input(lir, seat, Source::Sequences, SEQUENCE_BYTES);
            lists.push((message::SEQUENCES, lir.item(sequences)));
        }
        lists
    }

    /// The fee coin's script, which must be a witness program: consensus then keeps its unlocking
    /// script empty, so that this transaction stays short enough for the next spend to read.
    fn fee_script(&mut self) -> Id {
        let lir = &mut *self.lowerer.lir;
        let scripts = per_input(lir, self.seat, Source::Scripts, SCRIPT_BYTES);
        let program = lir.after(scripts, SCRIPT_BYTES * covenants(self.seat) + TAPROOT.len());
        let program = unsized_item(lir, program, 32);
        let operands = [lir.size(program), lir.number(20)];
        let is_key_hash = Affine::boolean(lir, op::EQUAL, &operands);
        let prefixes = [lir.constant(&TAPROOT), lir.constant(&SEGWIT_KEY_HASH)];
        let prefix = pick(lir, &is_key_hash, &prefixes);
        lir.cat(&[prefix, program])
    }

    /// The parent transaction, which ends in this state. With `has_own_output`, the leaf holds the
    /// coin's value and script anyway, and they need not be sent again.
    fn parent(&mut self, has_own_output: bool) -> Id {
        let lir = &mut *self.lowerer.lir;
        let [header, state] = state_output(lir, self.state);
        let head = lir.source(Source::ParentHead, Len::up_to(MAX_PARENT_HEAD));
        let tail = lir.source(Source::ParentTail, Len::up_to(MAX_ITEM_BYTES));
        let (size, state_bytes) = (lir.size(tail), lir[header].len.max + lir[state].len.max);
        let [before_state, before_lock_time] = [state_bytes, 0].map(|before| {
            let from_end = lir.number(before + LOCK_TIME_BYTES);
            lir.off_chain(Function::Sub, &[size, from_end], Len::up_to(2))
        });
        let (outputs, lock_time) =
            (lir.cut(tail, before_state)[0], lir.cut(tail, before_lock_time)[1]);
        let own_output = AMOUNT_BYTES + SCRIPT_BYTES;
        let mut parts = if has_own_output {
            let middle = lir.after(outputs, own_output);
            let (head, own) = (lir.item(head), lir.cat(&[self.value, self.own_script]));
            vec![head, own, unsized_item(lir, middle, MAX_PARENT_MIDDLE)]
        } else {
            let both = lir.off_chain(Function::Cat, &[head, outputs], Len::up_to(MAX_ITEM_BYTES));
            vec![unsized_item(lir, both, MAX_PARENT_HEAD + own_output + MAX_PARENT_MIDDLE)]
        };
        parts.extend([header, state, lir.sized_item(lock_time, 0, LOCK_TIME_BYTES)]);
        lir.cat(&parts)
    }

    /// All outpoints, with this coin's among them as output 0 of its parent.
    fn outpoints(&mut self, has_own_output: bool, fee_coins: Others) -> Id {
        let parent = self.parent(has_own_output);
        let (lir, before) = (&mut *self.lowerer.lir, self.seat.input);
        let later = covenants(self.seat) - before - 1 + fee_coins.most();
        let outpoints = per_input(lir, self.seat, Source::Outpoints, OUTPOINT_BYTES);
        let others = lir.after(outpoints, OUTPOINT_BYTES * (before + 1));
        let others = if later == 0 {
            lir.constant(&[])
        } else {
            unsized_item(lir, others, OUTPOINT_BYTES * later)
        };
        let parts = [
            lir.sized_item(outpoints, 0, OUTPOINT_BYTES * before),
            lir.op(op::HASH256, &[parent]),
            lir.constant(&0_u32.to_le_bytes()),
            others,
        ];
        lir.cat(&parts)
    }
}
