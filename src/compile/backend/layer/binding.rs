//! The covenant on OP_CAT Layer. The script builds the sighash preimage from what the method
//! prescribes, and has one signature checked against both it and the real transaction.

use super::bundle::bundle;
use super::floating::{Inputs, Position};
use super::identity::{self, Coin};
use super::{Layer, binding_key};
use crate::Target;
use crate::artifact::recipe::{Function, MAX_DER_SIGNATURE, Source};
use crate::artifact::storage;
use crate::compile::Options;
use crate::compile::backend::Backend;
use crate::compile::backend::dispatch::{Arm, Ladder};
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::compile::lower::{
    Affine, Checks, Context, Lowered, Lowerer, Piece, Repr, Scoping, check_data_sig, list_with,
    message_parts, method_source, own_state, props,
};
use crate::compile::middle::{Assertion, Body, Region, Tail};
use crate::ir::{
    Aspect, Contract, IDENTITY_BYTES, Input, MAX_MONEY, NodeId, Op, Range, Rest, Seat, Sighash,
    Type,
};
use crate::script::op;
use crate::target::Field;
use crate::target::layer::{ENTRY_BYTES, MAX_IDENTIFIED_INPUTS, preimage};

/// The greatest size that is a script number of one byte.
const MAX_ONE_BYTE: usize = 127;
const _: () = assert!(MAX_ONE_BYTE / 4 == MAX_IDENTIFIED_INPUTS && MAX_ONE_BYTE / ENTRY_BYTES == 1);

/// The fields that the spender sends as they are, if the script reads them.
const PLAIN_FIELDS: [Field; 7] = [
    preimage::INPUT_INDEX,
    preimage::OUTPOINT,
    preimage::SCRIPT_HASH,
    preimage::SEQUENCE,
    preimage::ALL_VALUES,
    preimage::ALL_SCRIPTS,
    preimage::ALL_DATA,
];

/// What all methods read of the spend.
pub(super) struct Covenant<'a> {
    pub(super) contract: &'a Contract,
    pub(super) preimage: Id,
    pub(super) script_hash: Id,
    pub(super) state: Id,
    /// Empty in a contract without one.
    pub(super) identity: Id,
    pub(super) value: Id,
    /// The outputs after an ending's own.
    pub(super) rest: Id,
    /// Whether any ending may leave the rest free, so that the others must each bound it.
    pub(super) is_ever_free: bool,
}

/// Where a method's outputs go.
pub(super) enum Seating<'a> {
    Fixed(&'a Seat),
    Floating(Position),
}

/// One lowered method. Its arm's results are its hashed outputs, with those before them. In a
/// floating contract they are the hash of all outputs, the sequence, and the hash of all
/// inputs' data if any method reads that.
struct Method {
    arm: Arm,
    /// A signature and a key of its own that can bind the preimage.
    binding: Option<[Id; 2]>,
    /// The digest that it is shown, if it reads one.
    digest: Option<Id>,
}

pub(super) fn lower(contract: &Contract, bodies: &[Body], options: Options) -> Lowered {
    let level = options.level;
    let mut lir = Builder::new(Target::OpCatLayer, &contract.place);
    lir.forms = options.forms;
    let covenant = Covenant::new(&mut lir, contract, bodies);
    let shared = Context {
        inputs: vec![
            (Input::Props, props(&mut lir, &contract.props)),
            (Input::State, own_state(&mut lir, covenant.state, contract)),
            (Input::Value, Affine::of(covenant.value, Range::new(0, MAX_MONEY)).into()),
            (Input::Contract, Repr::Bytes(covenant.script_hash)),
            (Input::Identity, Repr::Bytes(covenant.identity)),
        ],
    };
    let inputs = contract.floats().then(|| Inputs::new(&mut lir, &covenant));
    let ladder = Ladder::new(&mut lir, bodies.len());
    let (mut methods, mut arguments) = (Vec::new(), Vec::new());
    for (position, (body, method)) in bodies.iter().zip(&contract.methods).enumerate() {
        lir.here = method.place.clone();
        let scope = ladder.open_method(&mut lir, position);
        let scoping = Scoping::by_region(&mut lir, &body.root, scope);
        let mut lowerer = Lowerer::new(&mut lir, body, scoping, level);
        let (mut checks, mut context) = (Checks::new(scope), shared.clone());
        arguments.push(lowerer.take_arguments(position, method, &mut context, &mut checks));
        let (seating, earlier) = match &inputs {
            Some(inputs) => {
                let at = inputs.position(lowerer.lir, method, &mut context, &mut checks);
                (Seating::Floating(at), at.earlier)
            }
            None => {
                let earlier = covenant.seat(lowerer.lir, &method.seat, &context, &mut checks);
                (Seating::Fixed(&method.seat), earlier)
            }
        };
        if let Some(shown) = context.lock_time(lowerer.lir) {
            covenant.expect_lock_time(lowerer.lir, shown, &mut checks);
        }
        let digest = context.digest(lowerer.lir);
        lowerer.expressions(&context);
        let mut signed = binding_check(&mut lowerer, &body.root);
        if !level.is_optimised() {
            signed = None;
        }
        let binding =
            signed.map(|id| [0, 1].map(|at| lowerer.bytes(body.graph()[id].operands[at])));
        let (effects, mut results) =
            covenant.region(&mut lowerer, &body.root, &seating, signed, checks);
        results[0] = lir.cat(&[earlier, results[0]]);
        if let Some(inputs) = &inputs {
            results[0] = inputs.outputs_hash(&mut lir, method, results[0], scope);
            results.extend(inputs.data_hash(&mut lir, method, scope));
        }
        methods.push(Method { arm: Arm { scope, effects, results }, binding, digest });
    }
    lir.here = contract.place.clone();
    let (root, selector) = covenant.bind(&mut lir, &ladder, methods, inputs.as_ref());
    Lowered { lir, root, selector, arguments }
}

/// A signature check that every spend of the method makes, and that can bind the preimage too:
/// it covers the whole transaction, under a key that the spender cannot choose.
fn binding_check(lowerer: &mut Lowerer<'_>, root: &Region) -> Option<NodeId> {
    let graph = lowerer.graph;
    root.assertions.iter().find_map(|(assertion, _)| {
        let node = &graph[assertion.node()];
        let is_whole = matches!((assertion, &node.op), (Assertion::Holds(_), Op::CheckSig))
            && graph[node.operands[0]].ty == Type::Sig(Sighash::All);
        let key = is_whole.then(|| lowerer.bytes(node.operands[1]))?;
        lowerer.lir.is_chosen_from_fixed(key).then_some(assertion.node())
    })
}

impl<'a> Covenant<'a> {
    fn new(lir: &mut Builder, contract: &'a Contract, bodies: &[Body]) -> Covenant<'a> {
        let width = storage::width(lir.target, contract);
        let preimage = lir.source(Source::Preimage, Len::exactly(preimage::BYTES));
        let state = lir.source(Source::State, Len::exactly(width));
        let rest = lir.source(Source::Outputs, Len::up_to(ENTRY_BYTES));
        let identity = lir.source(Source::Identity, Len::exactly(IDENTITY_BYTES));
        let mut endings = bodies.iter().flat_map(|body| body.root.endings());
        Covenant {
            contract,
            preimage,
            script_hash: bytes_field(lir, preimage, preimage::SCRIPT_HASH),
            state: lir.item(state),
            identity: lir.sized_item(identity, 0, contract.origin.map_or(0, |_| IDENTITY_BYTES)),
            value: number_field(lir, preimage, preimage::VALUE),
            rest: lir.item(rest),
            is_ever_free: contract.floats() || endings.any(|ending| ending.rest == Rest::Free),
        }
    }

    /// Checks that this field of the preimage is `expected`.
    pub(super) fn expect(
        &self,
        lir: &mut Builder,
        field: Field,
        expected: Id,
        checks: &mut Checks,
    ) {
        let field = bytes_field(lir, self.preimage, field);
        let is_right = lir.op(op::EQUAL, &[field, expected]);
        checks.effects.push(lir.verify(is_right, checks.scope));
    }

    fn is_ever_later_input(&self) -> bool {
        self.contract.methods.iter().any(|method| method.seat.input > 0)
    }

    /// Checks a method's input and its companions, and gives the outputs before its own.
    fn seat(&self, lir: &mut Builder, seat: &Seat, context: &Context, checks: &mut Checks) -> Id {
        if self.is_ever_later_input() {
            let index = lir.constant(&(seat.input as u32).to_le_bytes());
            self.expect(lir, preimage::INPUT_INDEX, index, checks);
        }
        let scripts: Vec<(usize, Id)> =
            context.aspects(Aspect::Contract).map(|(input, id)| (input, id.bytes(lir))).collect();
        let data: Vec<(usize, Id)> = seat
            .companions
            .iter()
            .filter_map(|each| Some((each.input, context.data_hash(lir, each, checks.scope)?)))
            .collect();
        let lists = [
            (preimage::ALL_DATA, Source::DataHashes, 32, data),
            (preimage::ALL_SCRIPTS, Source::Scripts, 32, scripts),
            (preimage::ALL_VALUES, Source::Amounts, 8, context.amounts(lir)),
        ];
        for (field, source, size, entries) in lists {
            if !entries.is_empty() {
                let list = list_with(lir, source, size, &entries, checks.scope);
                let hash = lir.op(op::HASH256, &[list]);
                self.expect(lir, field, hash, checks);
            }
        }
        let earlier = method_source(lir, Source::EarlierOutputs, checks.scope);
        lir.sized_item(earlier, 0, seat.first_output * ENTRY_BYTES)
    }

    /// A region's effects and its endings' results. The binding makes the check `signed`.
    fn region(
        &self,
        lowerer: &mut Lowerer<'_>,
        region: &Region,
        seat: &Seating<'_>,
        signed: Option<NodeId>,
        mut checks: Checks,
    ) -> (Vec<Id>, Vec<Id>) {
        lowerer.assertions(region, signed, &mut checks);
        let outputs = match &region.tail {
            Tail::Ending(ending) => self.ending(lowerer, ending, seat, &mut checks),
            Tail::Fork { condition, then, otherwise } => {
                let blocks = [then, otherwise].map(|side| {
                    let scope = lowerer.scope(side.id);
                    let (effects, outputs) =
                        self.region(lowerer, side, seat, None, Checks::new(scope));
                    lowerer.lir.here = side.place.clone();
                    lowerer.lir.block(scope, None, &effects, &outputs)
                });
                lowerer.lir.here = region.place.clone();
                let condition = lowerer.affine(*condition).emit_truth(lowerer.lir);
                let (branch, results) = lowerer.lir.branch(condition, blocks, checks.scope);
                checks.effects.push(branch);
                results
            }
        };
        (lowerer.close(checks), outputs)
    }

    /// The root block, and the item that selects the method if there are several.
    fn bind(
        &self,
        lir: &mut Builder,
        ladder: &Ladder,
        methods: Vec<Method>,
        inputs: Option<&Inputs<'_>>,
    ) -> (Id, Option<Id>) {
        let signature = lir.source(Source::BindingSignature, Len::up_to(MAX_DER_SIGNATURE));
        let public = [lir.item(signature), binding_key(lir)];
        let is_ever_signed = methods.iter().any(|method| method.binding.is_some());
        let reads_digest = methods.iter().any(|method| method.digest.is_some());
        let unread = reads_digest.then(|| lir.constant(&[]));
        let arms = methods.into_iter().map(|Method { mut arm, binding, digest }| {
            if is_ever_signed {
                arm.results.extend(binding.unwrap_or(public));
            }
            arm.results.extend(digest.or(unread));
            arm
        });
        let (Arm { mut effects, mut results, .. }, selector) = ladder.dispatch(lir, arms.collect());
        let digest = if reads_digest { results.pop() } else { None };
        let [signature, key] = match results.last_chunk() {
            Some(own) if is_ever_signed => *own,
            _ => public,
        };
        if !self.is_ever_free {
            effects.push(self.at_most_one_more(lir, Scope::ROOT));
        }
        let mut pieces = Vec::new();
        if self.contract.origin.is_some() {
            pieces.extend(self.prove_identity(lir, &mut effects));
        }
        effects.extend(inputs.iter().flat_map(|inputs| &inputs.effects));
        let mut used = [&effects[..], &results].concat();
        let outputs = match inputs {
            Some(inputs) => {
                pieces.extend(inputs.pieces(lir, &results[1..]));
                used.extend(pieces.iter().map(|(_, piece)| piece));
                results[0]
            }
            None => lir.cat(&[results[0], self.rest]),
        };
        let live = lir.live(&used);
        pieces.extend(self.pieces(lir, outputs, &live));
        pieces.sort_unstable_by_key(|(field, _)| field.offset);
        pieces.dedup();

        let parts = message_parts(lir, self.preimage, &pieces);
        if lir.forms.is_bundled {
            bundle(lir, self.preimage, &parts);
        }
        let preimage = lir.cat(&parts);
        let message = lir.op(op::SHA256, &[preimage]);
        effects.extend(digest.map(|shown| self.expect_digest(lir, shown, message)));
        for is_valid in [
            Layer.check_sig(lir, signature, key, Sighash::All, true),
            check_data_sig(lir, signature, message, key, true),
        ] {
            effects.push(lir.verify(is_valid, Scope::ROOT));
        }
        (lir.root(&effects), selector)
    }

    /// Adds the proof that the coin is genuine. Gives the field that ties the coin to its parent,
    /// and the one that bounds the inputs.
    fn prove_identity(&self, lir: &mut Builder, effects: &mut Vec<Id>) -> [Piece; 2] {
        let Covenant { script_hash, state, identity, .. } = *self;
        let (parent, index) =
            (identity::parent(lir), number_field(lir, self.preimage, preimage::OUTPUT_INDEX));
        let outpoint =
            [lir.op(op::HASH256, &[parent]), lir.padded(index, preimage::OUTPUT_INDEX.length)];
        let coin = Coin { index, parent, script_hash, state, identity };
        effects.extend(identity::prove(lir, self.contract, &coin));
        // A sequence has four bytes, so a size that fits one byte bounds the number of inputs.
        let sequences = sequences(lir);
        let size = lir.size(sequences);
        effects.push(lir.padded(size, 1));
        [
            (preimage::OUTPOINT, lir.cat(&outpoint)),
            (preimage::ALL_SEQUENCES, lir.op(op::HASH256, &[sequences])),
        ]
    }

    /// The fields that the script must tie to the preimage, given that it uses the nodes `live`.
    /// `outputs` are all of the transaction's, which a floating contract has hashed already.
    fn pieces(&self, lir: &mut Builder, outputs: Id, live: &[Id]) -> Vec<Piece> {
        let floats = self.contract.floats();
        // Only a fixed length here keeps the hash of the outputs at its true offset.
        let tail = self.tail(lir);
        let mut pieces = vec![
            (
                preimage::OUTPUTS_HASH,
                if floats { outputs } else { lir.op(op::HASH256, &[outputs]) },
            ),
            (preimage::LOCK_TIME_AND_TYPE, lir.padded(tail, preimage::LOCK_TIME_AND_TYPE.length)),
        ];
        if !self.is_ever_later_input() && !floats {
            pieces.push((preimage::INPUT_INDEX, lir.constant(&0_u32.to_le_bytes())));
        }
        if live.contains(&self.state) || self.contract.origin.is_some() {
            let data = lir.cat(&[self.state, self.identity]);
            pieces.push((preimage::DATA_HASH, lir.op(op::SHA256, &[data])));
        }
        if live.contains(&self.value) {
            pieces.push((preimage::VALUE, lir.padded(self.value, preimage::VALUE.length)));
        }
        let plain = PLAIN_FIELDS.map(|field| (field, bytes_field(lir, self.preimage, field)));
        pieces.extend(plain.into_iter().filter(|(_, item)| live.contains(item)));
        pieces
    }
}

/// The item that has every input's sequence.
pub(super) fn sequences(lir: &mut Builder) -> Id {
    let sequences = lir.source(Source::Sequences, Len::up_to(MAX_ONE_BYTE));
    lir.item(sequences)
}

pub(super) fn bytes_field(lir: &mut Builder, preimage: Id, field: Field) -> Id {
    lir.sized_item(preimage, field.offset, field.length)
}

/// A field that is sent as a number, which is shorter than its bytes.
pub(super) fn number_field(lir: &mut Builder, preimage: Id, field: Field) -> Id {
    let bytes = lir.slice(preimage, field.offset, field.length);
    let number = lir.off_chain(Function::Trim, &[bytes], Len::up_to(field.length));
    lir.item(number)
}
