//! Props as holes, and arguments as items whose type, length and range the script checks.

use rustc_hash::FxHashMap;

use super::repr::starts;
use super::{Affine, Checks, Context, Integer, Lowerer, Repr, arithmetic, range_check};
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::compile::lir::{Builder, Id, Len};
use crate::ir::{Input, KIN_STATES, Method, Op, Range, Type};

/// A scalar argument that is a number.
pub(crate) struct Argument {
    pub(crate) method: usize,
    /// Its position among the scalars that the spend gives.
    pub(crate) index: usize,
    /// The length of any value of its type.
    pub(crate) len: Len,
    /// What the script must hold it to.
    pub(crate) range: Range,
}

impl Argument {
    /// The argument as one item, and that item.
    pub(crate) fn as_one_item(&self, lir: &mut Builder, checks: &mut Checks) -> (Integer, Id) {
        let item = lir.argument(self.method, self.index, self.len);
        checks.bound(lir, item, Some(self.range.min.clone()), Some(self.range.max.clone()));
        (Affine::of(item, self.range.clone()).into(), item)
    }
}

/// An item for the number `value`, checked to lie in `range` if the script uses it. A value that
/// the props fix needs neither.
pub(crate) fn bounded_item(lir: &mut Builder, value: Id, range: &Range) -> Id {
    let item = lir.item(value);
    let check = range_check(lir, &Affine::of(item, Range::signed(4)), range);
    lir.attach(item, check);
    item
}

pub(crate) fn props(lir: &mut Builder, ty: &Type) -> Repr {
    let scalar = |(index, ty): (usize, &Type)| {
        let prop = lir.source(Source::Prop(index), item_len(ty));
        let Some(range) = ty.range() else { return Repr::Bytes(prop) };
        let number = arithmetic(lir).prop(lir, prop, &range);
        Repr::Integer(arithmetic(lir).within(number, &range))
    };
    assemble(ty, &mut ty.scalars().into_iter().enumerate().map(scalar))
}

fn item_len(scalar: &Type) -> Len {
    Len { min: scalar.lengths().map_or(0, |(min, _)| min), max: Source::longest_scalar(scalar) }
}

/// A value of `ty`, from its scalars in order.
fn assemble(ty: &Type, scalars: &mut impl Iterator<Item = Repr>) -> Repr {
    if ty.is_aggregate() {
        Repr::Parts(ty.parts().into_iter().map(|part| assemble(part, scalars)).collect())
    } else {
        scalars.next().expect("there is a value for each scalar")
    }
}

impl Lowerer<'_> {
    /// Checks all that a spend of the method at `position` gives, and adds its arguments and its
    /// companions to `context`. Gives each scalar as it is read back from the items.
    pub(crate) fn take_arguments(
        &mut self,
        position: usize,
        method: &Method,
        context: &mut Context,
        checks: &mut Checks,
    ) -> Vec<Id> {
        let (asserted, given) = (self.asserted_ranges(&method.args), method.given());
        let shown = method.shown();
        let firsts = starts(given.parts().into_iter().map(Type::scalar_count));
        // The binding compares these with what it computes, which fixes their lengths.
        let compared = shown.keys().zip(&firsts[1..]);
        let compared: Vec<(usize, Input)> = compared
            .filter_map(|(input, first)| {
                matches!(*input, KIN_STATES | Input::Keeper).then_some((*first, *input))
            })
            .collect();
        let kin_states = match context.read(Input::State) {
            Some(Repr::Stored { ty, .. }) => method.most_kin() * layout::width(self.lir.target, ty),
            _ => 0,
        };
        let scalar = |(index, ty): (usize, &Type)| {
            let len = item_len(ty);
            if let Some((_, input)) = compared.iter().find(|(first, _)| *first == index) {
                let len = if *input == KIN_STATES { Len::up_to(kin_states) } else { len };
                let item = self.lir.argument(position, index, len);
                return (Repr::Bytes(item), item);
            }
            let Some(range) = asserted.get(&index).cloned().or(ty.range()) else {
                let item = self.lir.argument(position, index, len);
                return (Repr::Bytes(checked_bytes(self.lir, item, ty, checks)), item);
            };
            let argument = Argument { method: position, index, len, range };
            let (number, whole) = self.backend.arithmetic().argument(self.lir, &argument, checks);
            (Repr::Integer(number), whole)
        };
        let (scalars, recovered): (Vec<Repr>, Vec<Id>) =
            given.scalars().into_iter().enumerate().map(scalar).unzip();
        let parts = assemble(&given, &mut scalars.into_iter()).parts(self.lir);
        context.inputs.extend([Input::Args].into_iter().chain(shown.into_keys()).zip(parts));
        recovered
    }

    /// A script with one path can give an argument the bounds that its checks assert from the
    /// start. It may then need fewer limbs.
    fn asserted_ranges(&self, args: &Type) -> FxHashMap<usize, Range> {
        let mut ranges: FxHashMap<usize, Range> = FxHashMap::default();
        if !self.level.is_optimised() || !self.lir.target.spec().has_script_per_ending {
            return ranges;
        }
        let firsts = starts(args.parts().into_iter().map(Type::scalar_count));
        for (_, node) in self.graph.iter().filter(|(id, _)| self.uses[id.index()] > 0) {
            let (Op::Assume(..), Type::Int(range)) = (&node.op, &node.ty) else { continue };
            let field = &self.graph[node.operands[0]];
            if let Op::Field(position) = field.op
                && matches!(self.graph[field.operands[0]].op, Op::Read(Input::Args, _))
            {
                let known = ranges.entry(firsts[position]).or_insert_with(|| range.clone());
                *known = known.meet(range).unwrap_or_else(|| range.clone());
            }
        }
        ranges
    }
}

fn checked_bytes(lir: &mut Builder, item: Id, ty: &Type, checks: &mut Checks) -> Id {
    let Some((min, max)) = ty.lengths() else { return item };
    if min != max {
        let size = lir.size(item);
        checks.bound(lir, size, (min > 0).then(|| min.into()), Some(max.into()));
        return item;
    }
    let bytes = lir.sized(item, max);
    checks.effects.push(bytes);
    if *ty == Type::PubKey {
        let parity = lir.slice(bytes, 0, 1);
        checks.bound(lir, parity, Some(2.into()), Some(3.into()));
    }
    bytes
}
