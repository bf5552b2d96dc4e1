//! Reads and updates of arrays, and slices of byte strings, at computed places.

use super::implied::has_firm_length;
use super::overlay::Overlay;
use super::{Affine, Lowerer, Repr};
use crate::artifact::layout;
use crate::compile::lir::{Id, Len};
use crate::ir::{Range, Type};

/// From this many elements on, cutting a table of constants is shorter than choosing among them.
const MIN_TABLE: usize = 5;

impl Lowerer<'_> {
    /// The element at `index` of an array of type `ty`.
    pub(super) fn element(&mut self, array: &Repr, index: &Repr, ty: &Type) -> Repr {
        let Type::Array(element, length) = ty else { unreachable!("the graph is typed") };
        let index = index.position(length - 1, self.lir);
        let [first, last] = ends(&index.range);
        match array {
            _ if first == last => array.part(first, self.lir),
            Repr::Bits(bits) => bits.cell(&index, self.lir),
            Repr::Overlaid(overlay) => {
                let index = Repr::from(index);
                let cells =
                    [&overlay.base, &overlay.written].map(|it| self.element(it, &index, ty));
                overlay.cell(cells, self.lir)
            }
            Repr::Stored { stored, ty: Type::Array(layout, _), .. } => {
                Repr::stored(self.around(*stored, &index, layout, *length)[1], layout)
            }
            _ if self.level.is_optimised()
                && last - first + 1 >= MIN_TABLE
                && self.lir.target.spec().has_split
                && array.is_constant_in(ty) =>
            {
                let table = array.store(ty, self.lir);
                Repr::stored(self.around(table, &index, element, *length)[1], element)
            }
            _ => {
                let choices: Vec<Repr> =
                    (first..=last).map(|at| array.part(at, self.lir)).collect();
                let position = index.plus(&Affine::constant(first).negated(), self.lir);
                Repr::pick(self.lir, &position, &choices, element)
            }
        }
    }

    /// `array` with `new` at `index`. `ty` is the result's type, and `new_ty` the element's own.
    pub(super) fn updated(
        &mut self,
        array: &Repr,
        index: &Repr,
        (new, new_ty): (&Repr, &Type),
        ty: &Type,
    ) -> Repr {
        let Type::Array(element, length) = ty else { unreachable!("the graph is typed") };
        let index = index.position(length - 1, self.lir);
        match array {
            Repr::Bits(bits) if bits.packing.cell.covers(new_ty) => {
                bits.updated(&index, new, self.lir)
            }
            Repr::Overlaid(overlay) if overlay.holds(new_ty) => {
                let written = self.spliced(&overlay.written, &index, new);
                Repr::Overlaid(Overlay { written, ..Overlay::clone(overlay) }.into())
            }
            Repr::Stored { ty: Type::Array(layout, _), .. }
                if index.raw.is_some() && layout.covers(new_ty) =>
            {
                self.spliced(array, &index, new)
            }
            Repr::Parts(old) if index.raw.is_none() => {
                let parts = old.set(ends(&index.range)[0], new.clone());
                Repr::Parts(parts.expect("the index is known to be in range"))
            }
            _ => {
                let old = array.parts(self.lir);
                let part = |(at, old): (usize, Repr)| {
                    let is_chosen = index.equal(&Affine::constant(at), self.lir);
                    Repr::pick(self.lir, &is_chosen, &[old, new.clone()], element)
                };
                Repr::Parts(old.into_iter().enumerate().map(part).collect())
            }
        }
    }

    /// A stored array with `new`, which its layout holds, at `index`.
    fn spliced(&mut self, array: &Repr, index: &Affine, new: &Repr) -> Repr {
        let Repr::Stored { stored, ty: ty @ Type::Array(layout, length), .. } = array else {
            unreachable!("the array is stored")
        };
        let mut pieces = self.around(*stored, index, layout, *length);
        pieces[1] = new.store(layout, self.lir);
        let (spliced, len) = (self.lir.cat(&pieces), self.lir[*stored].len);
        Repr::stored(self.lir.with_len(spliced, len), ty)
    }

    /// What precedes the element at `index` of a stored array, the element, and what follows it.
    fn around(&mut self, stored: Id, index: &Affine, layout: &Type, length: usize) -> [Id; 3] {
        let width = layout::width(self.lir.target, layout);
        let start = index.scaled(&width.into(), self.lir);
        let lengths = [start.emit(self.lir), self.lir.number(width)];
        let pieces = self.backend.split(self.lir, stored, &lengths);
        if width > 0 && has_firm_length(self.lir, stored) {
            self.note_implied(lengths[0], Range::new(0, (length - 1) * width), pieces[1]);
        }
        [pieces[0], self.lir.with_len(pieces[1], Len::exactly(width)), pieces[2]]
    }

    pub(super) fn sliced(&mut self, bytes: Id, start: &Repr, length: &Repr) -> Id {
        let whole = self.lir[bytes].len;
        let [start, length] = [start, length].map(|it| it.position(whole.max, self.lir));
        let ([first, _], [min, max]) = (ends(&start.range), ends(&length.range));
        if first + min > whole.max {
            // The spend is refused anyway.
            return self.lir.constant(&vec![0; min]);
        }
        if start.raw.is_none() && min == max && whole.exact().is_some() {
            return self.lir.slice(bytes, first, min);
        }
        let mut lengths = Vec::new();
        if start != Affine::constant(0) {
            lengths.push(start.emit(self.lir));
        }
        lengths.push(length.emit(self.lir));
        let piece = self.backend.split(self.lir, bytes, &lengths)[lengths.len() - 1];
        self.lir.with_len(piece, Len { min, max })
    }
}

/// The bounds of a [position](Repr::position).
fn ends(range: &Range) -> [usize; 2] {
    [&range.min, &range.max].map(|end| end.try_into().expect("a position lies within its array"))
}
