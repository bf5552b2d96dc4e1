//! How a value of any type is held while it is lowered. State stays packed until a part is read.

use std::rc::Rc;

use dashu_int::IBig;
use rpds::Vector;

use super::number::Num;
use super::overlay::Overlay;
use super::term::Term;
use crate::artifact::layout;
use crate::compile::flow::{Flow, Id, Len};
use crate::ir::{Range, Type, Value};
use crate::script::op;

#[derive(Clone, Debug)]
pub(super) enum Rep {
    /// An integer, a Boolean or a variant.
    Num(Num),
    /// A byte string, a key or a signature.
    Bytes(Id),
    /// A value in the state layout of this type.
    Packed(Id, Type),
    /// Persistent, so that a long run of updates shares what it leaves alone.
    Parts(Vector<Rep>),
    Overlaid(Rc<Overlay>),
}

impl From<Term> for Rep {
    fn from(term: Term) -> Rep {
        Rep::Num(term.into())
    }
}

impl Flow {
    pub(super) fn literal(&mut self, value: &Value) -> Rep {
        match (value, value.number()) {
            (_, Some(number)) => Rep::Num(self.integer(number)),
            (Value::Bytes(bytes), _) => Rep::Bytes(self.constant(bytes)),
            (Value::List(parts), _) => {
                Rep::Parts(parts.iter().map(|part| self.literal(part)).collect())
            }
            _ => Rep::Bytes(self.constant(&[])),
        }
    }

    pub(super) fn num(&mut self, rep: &Rep) -> Num {
        match rep {
            Rep::Num(number) => number.clone(),
            Rep::Packed(stored, ty) => {
                self.read_stored(*stored, &ty.range().expect("the graph is typed"))
            }
            _ => unreachable!("the graph is typed"),
        }
    }

    /// A Boolean, an index, or any other number whose range is narrow.
    pub(super) fn term(&mut self, rep: &Rep) -> Term {
        let number: Num = self.num(rep);
        self.single(&number)
    }

    pub(super) fn bytes(&mut self, rep: &Rep) -> Id {
        match rep {
            Rep::Bytes(bytes) => *bytes,
            Rep::Packed(stored, Type::Bytes { min, max }) if min != max => {
                let start: usize = self[*stored].len.max - max;
                let length: Rep = Rep::Packed(self.slice(*stored, 0, start), Type::int(*min, *max));
                let length: Term = self.term(&length);
                let (length, filled): (Id, Id) =
                    (self.materialise(&length), self.slice(*stored, start, *max));
                let bytes: Id = self.pieces(filled, &[length])[0];
                self.pin(bytes, 0, Len { min: *min, max: *max })
            }
            Rep::Packed(stored, _) => *stored,
            _ => unreachable!("the graph is typed"),
        }
    }

    pub(super) fn length(&mut self, bytes: Id) -> Term {
        let Len { min, max } = self[bytes].len;
        Term::of(self.size(bytes), Range::new(min, max))
    }

    pub(super) fn part(&mut self, rep: &Rep, index: usize) -> Rep {
        let target = self.target;
        let width = |ty: &Type| layout::width(target, ty);
        let (stored, start, ty): (Id, usize, &Type) = match rep {
            Rep::Parts(parts) => return parts[index].clone(),
            Rep::Overlaid(overlay) => {
                let cells = [&overlay.base, &overlay.written].map(|array| self.part(array, index));
                return self.overlaid_cell(overlay, cells);
            }
            Rep::Packed(stored, Type::Array(element, _)) => {
                (*stored, width(element) * index, element)
            }
            Rep::Packed(stored, Type::Record(shape)) => {
                (*stored, self.offsets.of(target, shape)[index], &shape.fields[index].ty)
            }
            _ => unreachable!("the graph is typed"),
        };
        let length: usize = width(ty);
        Rep::Packed(self.slice(stored, start, length), ty.clone())
    }

    pub(super) fn parts(&mut self, rep: &Rep) -> Vec<Rep> {
        match rep {
            Rep::Parts(parts) => parts.iter().cloned().collect(),
            Rep::Overlaid(overlay) => (0..overlay.length).map(|at| self.part(rep, at)).collect(),
            Rep::Packed(_, ty) => {
                (0..ty.parts().len()).map(|index| self.part(rep, index)).collect()
            }
            _ => unreachable!("the graph is typed"),
        }
    }

    /// The stored form of a value that is known to lie in `layout`.
    pub(super) fn pack(&mut self, rep: &Rep, layout: &Type) -> Id {
        let mut pieces: Vec<Id> = Vec::new();
        self.pack_into(rep, layout, &mut pieces);
        let packed: Id = self.cat(&pieces);
        self.pin(packed, 0, Len::exactly(layout::width(self.target, layout)))
    }

    fn pack_into(&mut self, rep: &Rep, layout: &Type, pieces: &mut Vec<Id>) {
        match (rep, layout.range(), layout.lengths()) {
            (Rep::Packed(stored, ty), ..) if ty == layout => pieces.push(*stored),
            (_, Some(range), _) => {
                let number: Num = self.num(rep);
                pieces.push(self.write_stored(&number, &range));
            }
            (_, _, Some((min, max))) => {
                let bytes: Id = self.bytes(rep);
                let bytes: Id = self.with_lengths(bytes, min, max, 0);
                if min != max {
                    let length: Num = self.length(bytes).into();
                    pieces.push(self.write_stored(&length, &Range::new(min, max)));
                }
                pieces.push(self.zero_filled(bytes, max));
            }
            _ => {
                for (part, layout) in self.parts(rep).iter().zip(layout.parts()) {
                    self.pack_into(part, layout, pieces);
                }
            }
        }
    }

    /// `bytes`, known in the block `scope` to have a length within these bounds.
    pub(super) fn with_lengths(&mut self, bytes: Id, min: usize, max: usize, scope: u32) -> Id {
        let own: Len = self[bytes].len;
        let len: Len = Len { min: own.min.max(min), max: own.max.min(max) };
        match len {
            _ if len == own => bytes,
            // The spend is refused anyway.
            Len { min: least, max: most } if least > most => self.constant(&vec![0; min]),
            _ => self.pin(bytes, scope, len),
        }
    }

    /// `rep`, known in the block `scope` to lie within `bounds`.
    pub(super) fn assume(&mut self, rep: &Rep, bounds: &Type, scope: u32) -> Rep {
        match (rep, bounds) {
            (Rep::Packed(_, ty), _) if bounds.covers(ty) => rep.clone(),
            (_, Type::Int(range)) => {
                let number: Num = self.num(rep);
                let number: Num =
                    if range.covers(&number.range) { number } else { self.pinned(number, scope) };
                Rep::Num(self.tightened(number, range))
            }
            (_, Type::Bytes { min, max }) => {
                let bytes: Id = self.bytes(rep);
                Rep::Bytes(self.with_lengths(bytes, *min, *max, scope))
            }
            (_, Type::Array(..) | Type::Record(_)) => {
                let parts: Vec<Rep> = self.parts(rep);
                Rep::Parts(
                    parts
                        .iter()
                        .zip(bounds.parts())
                        .map(|(part, ty)| self.assume(part, ty, scope))
                        .collect(),
                )
            }
            _ => rep.clone(),
        }
    }

    pub(super) fn pinned(&mut self, mut number: Num, scope: u32) -> Num {
        for limb in &mut number.limbs {
            limb.raw = limb.raw.map(|raw| self.pin(raw, scope, self[raw].len));
        }
        number
    }

    /// The one of `choices` at `position`. `shape` is the type of any of them.
    pub(super) fn pick_value(&mut self, position: &Term, choices: &[Rep], shape: &Type) -> Rep {
        if let Some(only) = position.as_constant().and_then(|only| usize::try_from(only).ok()) {
            return choices[only].clone();
        }
        if let Rep::Packed(_, layout) = &choices[0] {
            let stored = |choice: &Rep| match choice {
                Rep::Packed(stored, ty) if ty == layout => Some(*stored),
                _ => None,
            };
            if let Some(stored) = choices.iter().map(stored).collect::<Option<Vec<Id>>>() {
                return Rep::Packed(self.pick(position, &stored), layout.clone());
            }
        }
        if shape.is_aggregate() {
            let part = |(index, shape): (usize, &Type)| {
                let parts: Vec<Rep> =
                    choices.iter().map(|choice| self.part(choice, index)).collect();
                self.pick_value(position, &parts, shape)
            };
            Rep::Parts(shape.parts().into_iter().enumerate().map(part).collect())
        } else if shape.range().is_some() {
            let numbers: Vec<Num> = choices.iter().map(|choice| self.num(choice)).collect();
            Rep::Num(self.pick_number(position, &numbers))
        } else {
            let strings: Vec<Id> = choices.iter().map(|choice| self.bytes(choice)).collect();
            Rep::Bytes(self.pick(position, &strings))
        }
    }

    pub(super) fn same(&mut self, a: &Rep, b: &Rep, shape: &Type) -> Term {
        match (a, b) {
            (Rep::Packed(a, one), Rep::Packed(b, other)) if one == other => {
                self.boolean(op::EQUAL, &[*a, *b])
            }
            // Writing one of two numbers out is shorter than reading the stored one into limbs.
            (Rep::Packed(stored, Type::Int(layout)), Rep::Num(number))
            | (Rep::Num(number), Rep::Packed(stored, Type::Int(layout)))
                if !self.is_narrow(layout)
                    && layout.covers(&number.range)
                    && number.range.span() <= 1_u8.into() =>
            {
                let written: Id = self.write_stored(number, layout);
                self.boolean(op::EQUAL, &[*stored, written])
            }
            _ if shape.is_aggregate() => {
                let part = |(index, shape): (usize, &Type)| {
                    let (a, b): (Rep, Rep) = (self.part(a, index), self.part(b, index));
                    self.same(&a, &b, shape)
                };
                let parts: Vec<Term> = shape.parts().into_iter().enumerate().map(part).collect();
                self.connect(op::BOOLAND, &parts)
            }
            _ if shape.range().is_some() => {
                let (a, b): (Num, Num) = (self.num(a), self.num(b));
                self.equal(&a, &b)
            }
            _ => {
                let operands: [Id; 2] = [self.bytes(a), self.bytes(b)];
                self.boolean(op::EQUAL, &operands)
            }
        }
    }

    /// A narrow number that is known to lie in `0..=most`.
    pub(super) fn position(&mut self, rep: &Rep, most: usize) -> Term {
        let number: Num = self.num(rep);
        self.single(&self.tightened(number, &Range::new(IBig::ZERO, most)))
    }
}
