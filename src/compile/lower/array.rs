//! Reads and updates of arrays, and slices of byte strings, at computed places.

use dashu_int::IBig;

use super::method::Lowerer;
use super::overlay::Overlay;
use super::term::Term;
use super::value::Rep;
use crate::artifact::layout;
use crate::compile::flow::{Id, Len};
use crate::ir::{Range, Type};

/// From this many elements on, cutting a table of constants is shorter than choosing among them.
const MIN_TABLE: usize = 5;

impl Lowerer<'_> {
    pub(super) fn element(&mut self, array: &Rep, index: &Rep, ty: &Type) -> Rep {
        let Type::Array(element, length) = ty else { unreachable!("the graph is typed") };
        let index: Term = self.flow.position(index, length - 1);
        let [first, last]: [usize; 2] =
            [&index.range.min, &index.range.max].map(|end| end.try_into().unwrap_or(0));
        if first == last {
            return self.flow.part(array, first);
        }
        if let Rep::Overlaid(overlay) = array {
            let index = Rep::from(index);
            let cells = [&overlay.base, &overlay.written].map(|it| self.element(it, &index, ty));
            return self.flow.overlaid_cell(overlay, cells);
        }
        if let Rep::Packed(stored, Type::Array(layout, _)) = array {
            return Rep::Packed(
                self.splice(*stored, &index, layout, *length)[1],
                (**layout).clone(),
            );
        }
        if self.is_optimised
            && last - first + 1 >= MIN_TABLE
            && !self.flow.is_tapscript()
            && self.is_constant(array)
        {
            let table: Id = self.flow.pack(array, ty);
            return Rep::Packed(
                self.splice(table, &index, element, *length)[1],
                (**element).clone(),
            );
        }
        let choices: Vec<Rep> = (first..=last).map(|at| self.flow.part(array, at)).collect();
        let position: Term = self.flow.plus(&index, &Term::constant(-IBig::from(first)));
        self.flow.pick_value(&position, &choices, element)
    }

    fn is_constant(&self, rep: &Rep) -> bool {
        match rep {
            Rep::Num(number) => number.range.as_point().is_some(),
            Rep::Parts(parts) => parts.iter().all(|part| self.is_constant(part)),
            Rep::Bytes(_) | Rep::Packed(..) | Rep::Overlaid(_) => false,
        }
    }

    /// `array` with `new` at `index`. `ty` is the result's type, and `new_ty` the element's own.
    pub(super) fn updated(
        &mut self,
        array: &Rep,
        index: &Rep,
        (new, new_ty): (&Rep, &Type),
        ty: &Type,
    ) -> Rep {
        let Type::Array(element, length) = ty else { unreachable!("the graph is typed") };
        let index: Term = self.flow.position(index, length - 1);
        if let Rep::Overlaid(overlay) = array
            && overlay.holds(new_ty)
        {
            let written = self.spliced(&overlay.written, &index, new);
            return Rep::Overlaid(Overlay { written, ..Overlay::clone(overlay) }.into());
        }
        if let Rep::Packed(_, Type::Array(layout, _)) = array
            && index.raw.is_some()
            && layout.covers(new_ty)
        {
            return self.spliced(array, &index, new);
        }
        if let (Rep::Parts(old), Some(at)) = (array, index.as_constant())
            && let Some(parts) = at.try_into().ok().and_then(|at| old.set(at, new.clone()))
        {
            return Rep::Parts(parts);
        }
        let old: Vec<Rep> = self.flow.parts(array);
        let part = |(at, old): (usize, Rep)| {
            let is_chosen: Term = self.flow.term_equal(&index, &Term::constant(at));
            self.flow.pick_value(&is_chosen, &[old, new.clone()], element)
        };
        Rep::Parts(old.into_iter().enumerate().map(part).collect())
    }

    /// A packed array with `new`, which its layout holds, at `index`.
    fn spliced(&mut self, array: &Rep, index: &Term, new: &Rep) -> Rep {
        let Rep::Packed(stored, ty @ Type::Array(layout, length)) = array else {
            unreachable!("the array is packed")
        };
        let mut pieces: [Id; 3] = self.splice(*stored, index, layout, *length);
        pieces[1] = self.flow.pack(new, layout);
        let spliced: Id = self.flow.cat(&pieces);
        Rep::Packed(self.flow.pin(spliced, 0, self.flow[*stored].len), ty.clone())
    }

    /// What precedes the element at `index`, the element, and what follows it.
    fn splice(&mut self, stored: Id, index: &Term, layout: &Type, length: usize) -> [Id; 3] {
        let width: usize = layout::width(self.flow.target, layout);
        let start: Term = self.flow.scaled(index, &width.into());
        let lengths: [Id; 2] = [self.flow.materialise(&start), self.flow.number(width)];
        let pieces: Vec<Id> = self.flow.pieces(stored, &lengths);
        if width > 0 && self.flow.has_firm_length(stored) {
            self.note_implied(lengths[0], Range::new(0, (length - 1) * width), pieces[1]);
        }
        [pieces[0], self.flow.pin(pieces[1], 0, Len::exactly(width)), pieces[2]]
    }

    pub(super) fn sliced(&mut self, bytes: Id, start: &Rep, length: &Rep) -> Id {
        let whole: Len = self.flow[bytes].len;
        let (start, length): (Term, Term) =
            (self.flow.position(start, whole.max), self.flow.position(length, whole.max));
        let [first, min, max]: [usize; 3] =
            [&start.range.min, &length.range.min, &length.range.max]
                .map(|end| end.try_into().unwrap_or(0));
        if first + min > whole.max {
            // The spend is refused anyway.
            return self.flow.constant(&vec![0; min]);
        }
        if start.raw.is_none() && min == max && whole.exact().is_some() {
            return self.flow.slice(bytes, first, min);
        }
        let skipped: Option<&Term> = Some(&start).filter(|start| **start != Term::constant(0));
        let lengths: Vec<Id> =
            skipped.into_iter().chain([&length]).map(|term| self.flow.materialise(term)).collect();
        let piece: Id = self.flow.pieces(bytes, &lengths)[lengths.len() - 1];
        self.flow.pin(piece, 0, Len { min, max })
    }
}
