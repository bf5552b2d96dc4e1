//! Arrays. Their length is fixed, so Rust walks them while the contract is built.

use super::expr::{Expr, IntoExpr, Like, handle, lit};
use super::kind::{Kind, Shape};
use super::scope::{self, Handle};
use super::{Int, logic};
use crate::ir::{Op, Type, Value};

/// `[T; N]`; or `Vec<T>`, an array whose length is chosen when the contract is shaped.
pub trait Array: Kind {
    /// What reading an element gives.
    type Element: Kind;
    /// An array of the same length with other elements.
    type Of<U: Kind>: Kind;
}

impl<T: Shape, const N: usize> Shape for [T; N] {
    type Read = [T; N];
}

impl<T: Shape, const N: usize> Kind for [T; N] {
    type Plain = [<T::Read as Kind>::Plain; N];
    type Fields = ();

    fn describes(ty: &Type) -> bool {
        matches!(ty, Type::Array(element, length) if *length == N && T::Read::describes(element))
    }
}

impl<T: Shape, const N: usize> Array for [T; N] {
    type Element = T::Read;
    type Of<U: Kind> = [U; N];
}

impl<T: Shape> Shape for Vec<T> {
    type Read = Vec<T>;
}

impl<T: Shape> Kind for Vec<T> {
    type Plain = Vec<<T::Read as Kind>::Plain>;
    type Fields = ();

    fn describes(ty: &Type) -> bool {
        matches!(ty, Type::Array(element, _) if T::Read::describes(element))
    }
}

impl<T: Shape> Array for Vec<T> {
    type Element = T::Read;
    type Of<U: Kind> = Vec<U>;
}

/// An array of these elements: `array([0; 9])`, `array([props.alice, props.bob])`.
#[track_caller]
pub fn array<E: IntoExpr, const N: usize>(elements: [E; N]) -> Expr<[E::Kind; N]> {
    gather(elements)
}

/// An array of as many elements as there are, at least one.
#[track_caller]
pub fn list<E: IntoExpr>(elements: impl IntoIterator<Item = E>) -> Expr<Vec<E::Kind>> {
    gather(elements)
}

#[track_caller]
fn gather<A: Kind>(elements: impl IntoIterator<Item: IntoExpr>) -> Expr<A> {
    let mut operands: Vec<Handle> = Vec::new();
    for element in elements {
        operands.push(handle(element));
    }
    if operands.is_empty() {
        return Expr::wrap(scope::fail_unless_echo("an array needs an element".into()));
    }
    Expr::apply(Op::Array, &operands)
}

#[track_caller]
pub(super) fn total(terms: Vec<Expr<Int>>) -> Expr<Int> {
    let Some((&(mut sum), rest)) = terms.split_first() else {
        // Only a broken array has no elements, and its sum must not pass for zero.
        return scope::broken_after_mistake().map_or(lit(0), Expr::wrap);
    };
    for term in rest {
        sum = sum + *term;
    }
    sum
}

impl<E: IntoExpr, const N: usize> IntoExpr for [E; N] {
    type Kind = [E::Kind; N];

    fn into_expr(self) -> Expr<[E::Kind; N]> {
        array(self)
    }
}

impl<A: Array> Expr<A> {
    /// The number of elements.
    #[track_caller]
    #[expect(clippy::len_without_is_empty, reason = "no array is empty")]
    pub fn len(self) -> usize {
        if let Some(Type::Array(_, length)) = self.ty() { length } else { 0 }
    }

    /// The element at a constant or computed index. One out of range refuses the spend.
    #[track_caller]
    pub fn at(self, index: impl Like<Int>) -> Expr<A::Element> {
        Expr::apply(Op::At, &[self.handle, self.index(index)])
    }

    /// This array with one element replaced. An index out of range refuses the spend.
    #[track_caller]
    pub fn set(self, index: impl Like<Int>, element: impl Like<A::Element>) -> Expr<A> {
        Expr::apply(Op::Set, &[self.handle, self.index(index), handle(element)])
    }

    #[track_caller]
    fn index(self, index: impl Like<Int>) -> Handle {
        let index: Handle = handle(index);
        let Some(Value::Int(number)) = index.literal() else { return index };
        let length: usize = self.len();
        match usize::try_from(&number) {
            Ok(position) if position < length => index,
            _ if self.ty().is_none() => index,
            _ => scope::fail(format!("the index {number} is outside an array of {length}")),
        }
    }

    /// Each element, for Rust's own iterators.
    #[track_caller]
    pub fn elements(self) -> Vec<Expr<A::Element>> {
        let mut elements: Vec<Expr<A::Element>> = Vec::new();
        for index in 0..self.len() {
            elements.push(self.at(index));
        }
        elements
    }

    /// Whether `test` holds for every element and its index.
    #[track_caller]
    pub fn every<B: Like<bool>>(
        self,
        mut test: impl FnMut(Expr<A::Element>, usize) -> B,
    ) -> Expr<bool> {
        logic::every(self.elements().into_iter().zip(0..), |(element, index)| test(element, index))
    }

    /// Whether `test` holds for any element and its index.
    #[track_caller]
    pub fn some<B: Like<bool>>(
        self,
        mut test: impl FnMut(Expr<A::Element>, usize) -> B,
    ) -> Expr<bool> {
        logic::some(self.elements().into_iter().zip(0..), |(element, index)| test(element, index))
    }

    /// The number of elements for which `test` holds.
    #[track_caller]
    pub fn count(self, mut test: impl FnMut(Expr<A::Element>, usize) -> Expr<bool>) -> Expr<Int> {
        let mut ones: Vec<Expr<Int>> = Vec::new();
        for (index, element) in self.elements().into_iter().enumerate() {
            ones.push(test(element, index).to_int());
        }
        total(ones)
    }

    /// An array of what `change` gives for each element and its index.
    #[track_caller]
    pub fn map<R: IntoExpr>(
        self,
        mut change: impl FnMut(Expr<A::Element>, usize) -> R,
    ) -> Expr<A::Of<R::Kind>> {
        gather(self.elements().into_iter().zip(0..).map(|(element, index)| change(element, index)))
    }

    /// `step` applied to `first` and each element in turn.
    #[track_caller]
    pub fn fold<F: IntoExpr>(
        self,
        first: F,
        step: impl FnMut(Expr<F::Kind>, Expr<A::Element>) -> Expr<F::Kind>,
    ) -> Expr<F::Kind> {
        self.elements().into_iter().fold(first.into_expr(), step)
    }

    /// An array of what `combine` gives for each pair. The two must have one length.
    #[track_caller]
    pub fn zip<B: Array, R: IntoExpr>(
        self,
        other: Expr<B>,
        mut combine: impl FnMut(Expr<A::Element>, Expr<B::Element>) -> R,
    ) -> Expr<A::Of<R::Kind>> {
        gather(self.pairs(other).map(|(left, right)| combine(left, right)))
    }

    #[track_caller]
    pub(super) fn pairs<B: Array>(
        self,
        other: Expr<B>,
    ) -> impl Iterator<Item = (Expr<A::Element>, Expr<B::Element>)> {
        let (left, right): (usize, usize) = (self.len(), other.len());
        if left != right && left.min(right) > 0 {
            scope::fail(format!("arrays of {left} and {right} elements cannot be paired"));
        }
        self.elements().into_iter().zip(other.elements())
    }
}

impl<A: Array<Element = Int>> Expr<A> {
    /// The sum of the elements.
    #[track_caller]
    pub fn sum(self) -> Expr<Int> {
        total(self.elements())
    }
}
