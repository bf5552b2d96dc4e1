//! How a value of any type is represented while it is lowered. State stays in its stored
//! form until a part of it is read.

use std::cell::OnceCell;
use std::rc::Rc;

use dashu_int::IBig;
use rpds::Vector;

use super::codec::read_stored;
use super::overlay::Overlay;
use super::packing::Bits;
use super::{Affine, Integer, arithmetic, pick, write_stored, zero_filled};
use crate::artifact::layout;
use crate::compile::backend;
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::ir::{Range, Type, Value};
use crate::script::op;

#[derive(Clone, Debug)]
pub(crate) enum Repr {
    /// An integer, a Boolean or a variant.
    Integer(Integer),
    /// A byte string, a key or a signature.
    Bytes(Id),
    /// A value in the state layout of this type.
    Stored {
        stored: Id,
        ty: Type,
        offsets: Offsets,
    },
    /// Persistent, so that a long run of updates shares what it leaves alone.
    Parts(Vector<Repr>),
    Overlaid(Rc<Overlay>),
    /// An array whose cells share bytes.
    Bits(Bits),
}

/// Where each field of a stored record starts, worked out when the first is read.
pub(crate) type Offsets = Rc<OnceCell<Vec<usize>>>;

impl From<Affine> for Repr {
    fn from(number: Affine) -> Repr {
        Repr::Integer(number.into())
    }
}

impl Repr {
    pub(crate) fn stored(stored: Id, ty: &Type) -> Repr {
        Repr::Stored { stored, ty: ty.clone(), offsets: Offsets::default() }
    }

    pub(super) fn literal(lir: &mut Builder, value: &Value) -> Repr {
        match (value, value.number()) {
            (_, Some(number)) => Repr::Integer(arithmetic(lir).constant(number)),
            (Value::Bytes(bytes), _) => Repr::Bytes(lir.constant(bytes)),
            (Value::List(parts), _) => {
                Repr::Parts(parts.iter().map(|part| Repr::literal(lir, part)).collect())
            }
            _ => Repr::Bytes(lir.constant(&[])),
        }
    }

    pub(crate) fn integer(&self, lir: &mut Builder) -> Integer {
        match self {
            Repr::Integer(number) => number.clone(),
            Repr::Stored { stored, ty, .. } => {
                read_stored(lir, *stored, &ty.range().expect("the graph is typed"))
            }
            _ => unreachable!("the graph is typed"),
        }
    }

    /// A Boolean, an index, or any other number whose range is narrow.
    pub(crate) fn affine(&self, lir: &mut Builder) -> Affine {
        let number = self.integer(lir);
        arithmetic(lir).single(lir, &number)
    }

    /// A number that is known to lie in `0..=most`.
    pub(super) fn position(&self, most: usize, lir: &mut Builder) -> Affine {
        let number = arithmetic(lir).within(self.integer(lir), &Range::new(IBig::ZERO, most));
        arithmetic(lir).single(lir, &number)
    }

    pub(crate) fn bytes(&self, lir: &mut Builder) -> Id {
        match *self {
            Repr::Bytes(bytes) => bytes,
            Repr::Stored { stored, ty: Type::Bytes { min, max }, .. } if min != max => {
                let start = lir[stored].len.max - max;
                let length = Repr::stored(lir.slice(stored, 0, start), &Type::int(min, max));
                let length = length.affine(lir).emit(lir);
                let filled = lir.slice(stored, start, max);
                let bytes = backend::of(lir.target).split(lir, filled, &[length])[0];
                lir.with_len(bytes, Len { min, max })
            }
            Repr::Stored { stored, .. } => stored,
            _ => unreachable!("the graph is typed"),
        }
    }

    /// An element of an array, or a field of a record.
    pub(super) fn part(&self, index: usize, lir: &mut Builder) -> Repr {
        let target = lir.target;
        let width = |ty: &Type| layout::width(target, ty);
        let (stored, start, ty) = match self {
            Repr::Parts(parts) => return parts[index].clone(),
            Repr::Bits(bits) => return bits.cell(&Affine::constant(index), lir),
            Repr::Overlaid(overlay) => {
                let cells = [&overlay.base, &overlay.written].map(|array| array.part(index, lir));
                return overlay.cell(cells, lir);
            }
            Repr::Stored { stored, ty: Type::Array(element, _), .. } => {
                (*stored, width(element) * index, &**element)
            }
            Repr::Stored { stored, ty: Type::Record(record), offsets } => {
                let offsets =
                    offsets.get_or_init(|| starts(record.fields.iter().map(|it| width(&it.ty))));
                (*stored, offsets[index], &record.fields[index].ty)
            }
            _ => unreachable!("the graph is typed"),
        };
        Repr::stored(lir.slice(stored, start, width(ty)), ty)
    }

    pub(super) fn parts(&self, lir: &mut Builder) -> Vec<Repr> {
        let count = match self {
            Repr::Parts(parts) => parts.len(),
            Repr::Overlaid(overlay) => overlay.length,
            Repr::Bits(bits) => bits.packing.length,
            Repr::Stored { ty, .. } => ty.parts().len(),
            _ => unreachable!("the graph is typed"),
        };
        (0..count).map(|index| self.part(index, lir)).collect()
    }

    /// The stored form of a value that is known to lie in `layout`.
    pub(crate) fn store(&self, layout: &Type, lir: &mut Builder) -> Id {
        let mut pieces = Vec::new();
        self.store_into(layout, &mut pieces, lir);
        let (stored, width) = (lir.cat(&pieces), layout::width(lir.target, layout));
        lir.with_len(stored, Len::exactly(width))
    }

    fn store_into(&self, layout: &Type, pieces: &mut Vec<Id>, lir: &mut Builder) {
        match (self, layout.range(), layout.lengths()) {
            (Repr::Stored { stored, ty, .. }, ..) if ty == layout => pieces.push(*stored),
            (_, Some(range), _) => {
                let number = self.integer(lir);
                pieces.push(write_stored(lir, &number, &range));
            }
            (_, _, Some((min, max))) => {
                let bytes = self.bytes(lir);
                let bytes = with_lengths(lir, bytes, Len { min, max }, Scope::ROOT);
                if min != max {
                    let length = Affine::length_of(lir, bytes).into();
                    pieces.push(write_stored(lir, &length, &Range::new(min, max)));
                }
                pieces.push(zero_filled(lir, bytes, max));
            }
            _ => {
                for (part, layout) in self.parts(lir).iter().zip(layout.parts()) {
                    part.store_into(layout, pieces, lir);
                }
            }
        }
    }

    /// This value, known in the block `scope` to lie within `bounds`.
    pub(super) fn assume(&self, bounds: &Type, scope: Scope, lir: &mut Builder) -> Repr {
        match (self, bounds) {
            (Repr::Stored { ty, .. }, _) if bounds.covers(ty) => self.clone(),
            (Repr::Bits(bits), Type::Array(cell, _)) if cell.covers(&bits.packing.cell) => {
                self.clone()
            }
            (_, Type::Int(range)) => {
                let mut number = self.integer(lir);
                if !range.covers(&number.range) {
                    number = number.confined(scope, lir);
                }
                Repr::Integer(arithmetic(lir).within(number, range))
            }
            (_, &Type::Bytes { min, max }) => {
                let bytes = self.bytes(lir);
                Repr::Bytes(with_lengths(lir, bytes, Len { min, max }, scope))
            }
            (_, Type::Array(..) | Type::Record(_)) => {
                let parts = self.parts(lir).into_iter().zip(bounds.parts());
                Repr::Parts(parts.map(|(part, ty)| part.assume(ty, scope, lir)).collect())
            }
            _ => self.clone(),
        }
    }

    /// The one of `choices` at `position`. `ty` has the shape of any of them.
    pub(super) fn pick(lir: &mut Builder, position: &Affine, choices: &[Repr], ty: &Type) -> Repr {
        if let Some(only) = position.as_constant().and_then(|only| usize::try_from(only).ok()) {
            return choices[only].clone();
        }
        if let Repr::Stored { ty: layout, .. } = &choices[0] {
            let stored = |choice: &Repr| match choice {
                Repr::Stored { stored, ty, .. } if ty == layout => Some(*stored),
                _ => None,
            };
            if let Some(stored) = choices.iter().map(stored).collect::<Option<Vec<Id>>>() {
                return Repr::stored(pick(lir, position, &stored), layout);
            }
        }
        if let Some((model, stored)) = all_as_bits(choices, lir) {
            return model.with(pick(lir, position, &stored));
        }
        if ty.is_aggregate() {
            let part = |(index, ty): (usize, &Type)| {
                let parts: Vec<Repr> = choices.iter().map(|it| it.part(index, lir)).collect();
                Repr::pick(lir, position, &parts, ty)
            };
            Repr::Parts(ty.parts().into_iter().enumerate().map(part).collect())
        } else if ty.range().is_some() {
            let numbers: Vec<Integer> = choices.iter().map(|it| it.integer(lir)).collect();
            Repr::Integer(Integer::pick(lir, position, &numbers))
        } else {
            let strings: Vec<Id> = choices.iter().map(|it| it.bytes(lir)).collect();
            Repr::Bytes(pick(lir, position, &strings))
        }
    }

    /// Whether it is made of constant numbers that `layout` can hold.
    pub(super) fn is_constant_in(&self, layout: &Type) -> bool {
        match self {
            Repr::Integer(number) => number
                .range
                .as_point()
                .zip(layout.range())
                .is_some_and(|(only, all)| all.contains(only)),
            Repr::Parts(parts) => {
                parts.iter().zip(layout.parts()).all(|(it, ty)| it.is_constant_in(ty))
            }
            Repr::Bytes(_) | Repr::Stored { .. } | Repr::Overlaid(_) | Repr::Bits(_) => false,
        }
    }

    /// Whether two values of the shape of `ty` are equal.
    pub(super) fn equal(&self, other: &Repr, ty: &Type, lir: &mut Builder) -> Affine {
        match (self, other) {
            (Repr::Stored { stored: a, ty: one, .. }, Repr::Stored { stored: b, ty: same, .. })
                if one == same =>
            {
                Affine::boolean(lir, op::EQUAL, &[*a, *b])
            }
            (Repr::Stored { stored, ty: layout, .. }, known @ Repr::Parts(_))
            | (known @ Repr::Parts(_), Repr::Stored { stored, ty: layout, .. })
                if known.is_constant_in(layout) =>
            {
                let written = known.store(layout, lir);
                Affine::boolean(lir, op::EQUAL, &[*stored, written])
            }
            // Writing one of two numbers out is shorter than reading the stored one into limbs.
            (Repr::Stored { stored, ty: Type::Int(layout), .. }, Repr::Integer(number))
            | (Repr::Integer(number), Repr::Stored { stored, ty: Type::Int(layout), .. })
                if !arithmetic(lir).is_narrow(layout)
                    && layout.covers(&number.range)
                    && number.range.span() <= IBig::ONE =>
            {
                let written = write_stored(lir, number, layout);
                Affine::boolean(lir, op::EQUAL, &[*stored, written])
            }
            _ if let Some((_, stored)) = all_as_bits(&[self.clone(), other.clone()], lir) => {
                Affine::boolean(lir, op::EQUAL, &stored)
            }
            _ if ty.is_aggregate() => {
                let part = |(index, ty): (usize, &Type)| {
                    self.part(index, lir).equal(&other.part(index, lir), ty, lir)
                };
                let parts: Vec<Affine> = ty.parts().into_iter().enumerate().map(part).collect();
                Affine::connect(lir, op::BOOLAND, &parts)
            }
            _ if ty.range().is_some() => {
                let (a, b) = (self.integer(lir), other.integer(lir));
                arithmetic(lir).equal(lir, &a, &b)
            }
            _ => {
                let operands = [self.bytes(lir), other.bytes(lir)];
                Affine::boolean(lir, op::EQUAL, &operands)
            }
        }
    }
}

/// One of these arrays whose cells share bytes, and each of them in that form, if that is no work.
fn all_as_bits(arrays: &[Repr], lir: &mut Builder) -> Option<(Bits, Vec<Id>)> {
    let model =
        arrays.iter().find_map(|it| if let Repr::Bits(it) = it { Some(it) } else { None })?;
    let stored = arrays.iter().map(|it| it.as_bits(&model.packing, lir)).collect::<Option<_>>()?;
    Some((model.clone(), stored))
}

/// Where each of these lengths starts when they are laid end to end.
pub(super) fn starts(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect()
}

/// `bytes`, known in the block `scope` to have a length within `bounds`.
fn with_lengths(lir: &mut Builder, bytes: Id, bounds: Len, scope: Scope) -> Id {
    let own = lir[bytes].len;
    let len = Len { min: own.min.max(bounds.min), max: own.max.min(bounds.max) };
    if len == own {
        bytes
    } else if len.min > len.max {
        // The spend is refused anyway.
        lir.constant(&vec![0; bounds.min])
    } else {
        lir.pin(bytes, scope, len)
    }
}
