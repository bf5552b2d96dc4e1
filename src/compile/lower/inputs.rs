//! Props as holes, and arguments as items whose type, length and range the script checks.

use rustc_hash::FxHashMap;

use super::checks::Checks;
use super::method::Lowerer;
use super::number::Num;
use super::term::Term;
use super::value::Rep;
use crate::artifact::recipe::Source;
use crate::compile::flow::{Flow, Id, Len};
use crate::ir::{Input, Method, Node, Op, Range, Type};

/// The longest DER signature.
const MAX_SIGNATURE: usize = 72;

fn encoded_len(ty: &Type) -> Len {
    match (ty.range(), ty.lengths()) {
        (Some(range), _) => Len::up_to(range.bits() / 8 + 1),
        (_, Some((min, max))) => Len { min, max },
        _ => Len::up_to(MAX_SIGNATURE),
    }
}

/// A value of `ty`, from its scalars in order.
fn assemble(ty: &Type, scalars: &mut impl Iterator<Item = Rep>) -> Rep {
    match ty.is_aggregate() {
        true => Rep::Parts(ty.parts().into_iter().map(|part| assemble(part, scalars)).collect()),
        false => scalars.next().expect("there is a value for each scalar"),
    }
}

impl Flow {
    pub(super) fn props(&mut self, ty: &Type) -> Rep {
        let scalar = |(index, ty): (usize, &Type)| {
            let prop: Id = self.source(Source::Prop(index), encoded_len(ty));
            let Some(range) = ty.range() else { return Rep::Bytes(prop) };
            let number: Num = self.hinted(prop, &range, &mut Vec::new());
            Rep::Num(self.tightened(number, &range))
        };
        assemble(ty, &mut ty.scalars().into_iter().enumerate().map(scalar))
    }
}

impl Lowerer<'_> {
    /// What a spend gives, and for each scalar how to read it back from the items.
    pub(super) fn arguments(
        &mut self,
        method: usize,
        definition: &Method,
        checks: &mut Checks,
    ) -> (Rep, Vec<Id>) {
        let demanded: FxHashMap<usize, Range> = self.demanded_ranges(&definition.args);
        let ty: &Type = &definition.given();
        let scalar = |(index, ty): (usize, &Type)| {
            let range: Option<Range> = demanded.get(&index).cloned().or(ty.range());
            match range {
                Some(range) if !self.flow.is_narrow(&range) => {
                    self.wide_argument(index, &range, checks)
                }
                Some(range) => {
                    let item: Id = self.flow.argument(method, index, encoded_len(ty));
                    checks.bound(self.flow, item, Some(range.min.clone()), Some(range.max.clone()));
                    (Term::of(item, range).into(), item)
                }
                None => {
                    let item: Id = self.flow.argument(method, index, encoded_len(ty));
                    (Rep::Bytes(self.checked_bytes(item, ty, checks)), item)
                }
            }
        };
        let (scalars, recovered): (Vec<Rep>, Vec<Id>) =
            ty.scalars().into_iter().enumerate().map(scalar).unzip();
        (assemble(ty, &mut scalars.into_iter()), recovered)
    }

    /// On tapscript a leaf has one path, so an argument can have the bounds that its checks give
    /// it from the start, and may then need no limbs.
    fn demanded_ranges(&self, args: &Type) -> FxHashMap<usize, Range> {
        let mut ranges: FxHashMap<usize, Range> = FxHashMap::default();
        let counts = args.parts().into_iter().map(Type::scalar_count);
        let firsts: Vec<usize> =
            counts.scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
        let live = self.graph.iter().filter(|(id, _)| self.uses[id.index()] > 0);
        for (_, node) in live.filter(|_| self.is_optimised && self.flow.is_tapscript()) {
            let (Op::Assume(..), Type::Int(range)) = (&node.op, &node.ty) else { continue };
            let field: &Node = &self.graph[node.operands[0]];
            if let Op::Field(position) = field.op
                && matches!(self.graph[field.operands[0]].op, Op::Read(Input::Args, _))
            {
                let index: usize = firsts[position];
                let known: &mut Range = ranges.entry(index).or_insert_with(|| range.clone());
                *known = known.meet(range).unwrap_or_else(|| range.clone());
            }
        }
        ranges
    }

    fn wide_argument(&mut self, index: usize, range: &Range, checks: &mut Checks) -> (Rep, Id) {
        let value: Id = self.flow.source(Source::Arg(index), Len::up_to(range.bits() / 8 + 1));
        // A range of one value still needs its items, so that another value is refused.
        let room: Range = range.join(&range.shifted(&range.span().is_zero().into()));
        let mut items: Vec<Id> = Vec::new();
        let number: Num = self.flow.hinted(value, &room, &mut items);
        let is_within: Term = self.flow.lies_in(&number, range);
        checks.require(self.flow, &is_within);
        for limb in number.limbs.iter().filter_map(|limb| limb.raw) {
            let bytes: Option<[Id; 2]> = self.flow.operands(limb, crate::script::op::CAT);
            checks.effects.push(bytes.map_or(limb, |[sized, _]| sized));
        }
        checks.effects.extend(items.last());
        let recovered: Id = self.flow.offstage(&number);
        (Rep::Num(self.flow.tightened(number, range)), recovered)
    }

    fn checked_bytes(&mut self, item: Id, ty: &Type, checks: &mut Checks) -> Id {
        let Some((min, max)) = ty.lengths() else { return item };
        if min != max {
            let size: Id = self.flow.size(item);
            checks.bound(self.flow, size, (min > 0).then(|| min.into()), Some(max.into()));
            return item;
        }
        let bytes: Id = self.flow.sized(item, max);
        checks.effects.push(bytes);
        if *ty == Type::PubKey {
            let parity: Id = self.flow.slice(bytes, 0, 1);
            checks.bound(self.flow, parity, Some(2.into()), Some(3.into()));
        }
        bytes
    }
}
