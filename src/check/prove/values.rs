//! The language's values, with a term for each scalar.

use std::rc::Rc;

use dashu_int::IBig;

use super::terms::{self, Span, Term, all, bytes, cat, int};
use crate::Target;
use crate::artifact::layout::NumberLayout;
use crate::ir::{Contract, Packing, Range, Type, Value};

#[derive(Clone)]
pub(super) enum Symbolic {
    /// A number, for a Boolean and a variant too, or a string, for a signature too.
    Scalar(Term),
    List(Rc<[Symbolic]>),
}

impl Symbolic {
    /// A value of `ty`, whose scalars are made in order.
    pub(super) fn build(ty: &Type, scalar: &mut impl FnMut(&Type) -> Term) -> Symbolic {
        match ty.is_aggregate() {
            true => {
                Symbolic::List(ty.parts().iter().map(|it| Symbolic::build(it, scalar)).collect())
            }
            false => Symbolic::Scalar(scalar(ty)),
        }
    }

    /// Any value of `ty`. A signature is no longer than a valid one can be.
    pub(super) fn any(ty: &Type) -> Symbolic {
        const LONGEST_SIGNATURE: usize = 72;
        let value = Symbolic::build(ty, &mut |ty| match ty.range() {
            Some(range) => terms::number_in(Span::from(&range)),
            None => {
                let (min, max) = ty.lengths().unwrap_or((0, LONGEST_SIGNATURE));
                terms::run(terms::number_in(Span::new(min, max)))
            }
        });
        terms::assume(value.is_in(ty));
        value
    }

    /// Any state of `contract`. A packed cell's unknown is what is stored, which is never negative.
    pub(super) fn any_state(contract: &Contract) -> Symbolic {
        let field = |(ty, packing): (&Type, Option<Packing>)| {
            let Some(Packing { range, .. }) = packing else { return Symbolic::any(ty) };
            let cell = || terms::number_in(Span::new(0, range.span())) + range.min().clone();
            Symbolic::build(ty, &mut |_| cell())
        };
        Symbolic::List(contract.stored_fields().map(field).collect())
    }

    pub(super) fn constant(value: &Value) -> Symbolic {
        match value {
            Value::List(parts) => Symbolic::List(parts.iter().map(Symbolic::constant).collect()),
            _ => Symbolic::Scalar(
                value.number().map_or_else(|| bytes(crate::artifact::item_of(value)), int),
            ),
        }
    }

    /// The value of `ty` that recipes give as these items.
    pub(super) fn of_items(ty: &Type, items: &[Term]) -> Symbolic {
        let mut items = items.iter();
        Symbolic::build(ty, &mut |ty| {
            let item = items.next().copied().unwrap_or_else(|| bytes([]));
            if ty.range().is_some() { item.signed() } else { item }
        })
    }

    /// Each scalar as a recipe reads it.
    pub(super) fn items(&self) -> Vec<Term> {
        self.scalars()
            .into_iter()
            .map(|it| if it.is_string() { it } else { it.encoded() })
            .collect()
    }

    pub(super) fn scalars(&self) -> Vec<Term> {
        match self {
            Symbolic::Scalar(term) => vec![*term],
            Symbolic::List(parts) => parts.iter().flat_map(Symbolic::scalars).collect(),
        }
    }

    pub(super) fn term(&self) -> Term {
        match self {
            Symbolic::Scalar(term) => *term,
            Symbolic::List(_) => unreachable!("a graph is well typed"),
        }
    }

    pub(super) fn parts(&self) -> &[Symbolic] {
        if let Symbolic::List(parts) = self { parts } else { &[] }
    }

    pub(super) fn equals(&self, other: &Symbolic) -> Term {
        all(self.scalars().into_iter().zip(other.scalars()).map(|(a, b)| a.is(b)))
    }

    /// This value if `condition` holds, and otherwise one of the same shape.
    pub(super) fn or_else(&self, condition: Term, other: &Symbolic) -> Symbolic {
        match self {
            Symbolic::Scalar(term) => Symbolic::Scalar(condition.choose(*term, other.term())),
            Symbolic::List(parts) => Symbolic::List(
                parts.iter().zip(other.parts()).map(|(a, b)| a.or_else(condition, b)).collect(),
            ),
        }
    }

    pub(super) fn is_in(&self, ty: &Type) -> Term {
        let fits = |(term, ty): (Term, &Type)| match (ty.range(), ty.lengths()) {
            (Some(range), _) => term.within(range.min().clone(), range.max().clone()),
            _ if *ty == Type::PubKey => term.len().is(33) & term.take(1).unsigned().within(2, 3),
            (_, Some((min, max))) => term.len().within(min, max),
            _ => int(1),
        };
        all(self.scalars().into_iter().zip(ty.scalars()).map(fits))
    }

    /// As a coin of `contract` holds it, if it is a state of that.
    pub(super) fn stored_by(&self, target: Target, contract: &Contract) -> Term {
        let field = |(part, (ty, packing)): (&Symbolic, (&Type, Option<Packing>))| {
            let Some(packing) = packing else { return part.stored(target, ty) };
            let cell = |(index, cell): (usize, &Symbolic)| {
                (cell.term() - packing.range.min().clone()) * (1 << packing.bits_below(index))
            };
            let byte = |own: &[Symbolic]| own.iter().enumerate().map(cell).sum::<Term>().little(1);
            cat(part.parts().chunks(packing.cells_per_byte()).map(byte))
        };
        cat(self.parts().iter().zip(contract.stored_fields()).map(field))
    }

    /// As any other coin holds it, if it lies in `ty`.
    pub(super) fn stored(&self, target: Target, ty: &Type) -> Term {
        let number = |number: Term, range: &Range| match NumberLayout::of(target, range) {
            NumberLayout::Padded { width } => number.padded(width),
            NumberLayout::Biased { width, bias } | NumberLayout::Unsigned { width, bias } => {
                (number + bias).little(width)
            }
        };
        let scalar = |(term, ty): (Term, &Type)| match (ty.range(), ty.lengths()) {
            (Some(range), _) => number(term, &range),
            (_, Some((min, max))) if min != max => {
                let zeros = int(IBig::ZERO).little((-term.len() + max).greatest(0));
                cat([number(term.len(), &Range::new(min, max)), term, zeros])
            }
            _ => term,
        };
        cat(self.scalars().into_iter().zip(ty.scalars()).map(scalar))
    }
}
