//! Methods that run at any input: coins that split and merge, and contracts that own them.

use super::company::{Companion, minted_identity};
use super::definition::{Contract, Ctx};
use super::expr::{Expr, IntoExpr, Like, handle, lit};
use super::kind::{Data, Kind};
use super::outcome::{Outcome, any_outputs};
use super::{Bytes, Int, cond, scope};
use crate::ir::floating::{Floating, MAX_COUNTED, MAX_OUTPUTS};
use crate::ir::{Aspect, Block, Input, Op, Type};

/// The coin that a method spends, and the coins of its kind that [defer](Ctx::defer) to it. The
/// script authenticates each of them.
pub struct Kin<S: Kind> {
    own: Expr<S>,
    /// The most coins beside its own.
    others: usize,
}

fn floating<R: Default>(declare: impl FnOnce(&mut Floating) -> R) -> R {
    let mut result = R::default();
    scope::seating(|seating| result = declare(seating.seat.floating.get_or_insert_default()));
    result
}

impl Ctx {
    /// Lets the method run at any input, with its outputs after those of the inputs before it.
    /// Every method of a contract floats, or none does. Not on tapscript.
    pub fn float(self) {
        floating(|_| ());
    }

    /// This coin, whose state is `state`, and the coins with its script and identity that
    /// [defer](Ctx::defer) to it: at most `most` in all. The method [floats](Ctx::float).
    #[track_caller]
    pub fn kin<S: Kind>(self, state: Expr<S>, most: usize) -> Kin<S> {
        let others = most.clamp(2, MAX_COUNTED + 1) - 1;
        let earlier = floating(|floating| std::mem::replace(&mut floating.kin, others));
        if others + 1 != most {
            scope::fail(format!("a method counts 2 to {} coins, not {most}", MAX_COUNTED + 1));
        } else if earlier != 0 && earlier != others {
            scope::fail(format!("this method counts up to {} coins already", earlier + 1));
        } else if !state.handle.is_own_state() {
            scope::fail("`kin` takes the method's own state, unchanged".into());
        }
        Kin { own: state, others }
    }

    /// An ending with no outputs, allowed only if a later input counts this coin among its
    /// [kin](Ctx::kin). The method [floats](Ctx::float).
    #[track_caller]
    pub fn defer<S>(self) -> Outcome<S> {
        floating(|floating| floating.defers = true);
        let place = scope::place();
        scope::seating(|seating| seating.deferrals.push(place));
        any_outputs()
    }

    /// Requires the input `distance` before this one to spend a coin of `C`, whose
    /// [`Locking::id`](crate::artifact::Locking::id) is `contract`. Both contracts [float](Ctx::float).
    #[track_caller]
    pub fn before<C: Contract>(self, distance: usize, contract: impl Like<Bytes>) -> Companion<C> {
        self.float();
        Companion::named(
            distance,
            contract,
            format!("the input {distance} before is a {}", C::NAME),
        )
    }

    /// 32 bytes that name this coin and its successors: [`Instance::name`](crate::Instance::name).
    /// They are also the identity of the coins that it mints.
    #[track_caller]
    pub fn name(self) -> Expr<Bytes> {
        minted_identity(self.contract(), self.identity())
    }

    /// The [name](Ctx::name) of the coin that counts this one as a companion or as kin. It is
    /// empty if none does, and whenever the spender prefers not to show it. The method
    /// [floats](Ctx::float).
    #[track_caller]
    pub fn keeper(self) -> Expr<Bytes> {
        self.float();
        Expr::apply(Op::Read(Input::Keeper, Type::Bytes { min: 0, max: 32 }), &[])
    }
}

/// The mistakes that only the whole of a method's body shows.
#[track_caller]
pub(super) fn check_seating(body: &Block) {
    let mut mistake = None;
    scope::seating(|seating| {
        let defers = |ending: &&Block| seating.deferrals.contains(&ending.place);
        if seating.is_fixed && seating.seat.floating.is_some() {
            mistake = Some("a floating method names its companions with `ctx.before`");
        } else if !seating.deferrals.is_empty() && !body.endings().iter().all(defers) {
            mistake = Some("a method that defers must do so in each of its branches");
        }
    });
    if let Some(mistake) = mistake {
        scope::fail(mistake.into());
    }
}

impl<S: Kind> Kin<S> {
    #[track_caller]
    fn others(&self) -> Expr<Int> {
        Expr::apply(Op::Read(Input::KinCount, Type::int(0, self.others)), &[])
    }

    /// How many coins there are, with the method's own.
    #[track_caller]
    pub fn count(&self) -> Expr<Int> {
        self.others() + 1
    }

    /// Their satoshis, in all.
    #[track_caller]
    pub fn value(&self) -> Expr<Int> {
        let mut total: Expr<Int> = Expr::apply(Op::Read(Input::Value, Type::amount()), &[]);
        for slot in 0..self.others {
            let value: Expr<Int> =
                Expr::apply(Op::Read(Input::Kin(slot, Aspect::Value), Type::amount()), &[]);
            total = total + cond(self.others().gt(slot), value, 0);
        }
        total
    }

    /// Each other coin's state, with the condition that there is such a coin.
    #[track_caller]
    fn slots(&self) -> Vec<(Expr<bool>, Expr<S>)> {
        let (ty, count) = (scope::state_type().unwrap_or(Type::Bool), self.others());
        let mut slots = Vec::new();
        for slot in 0..self.others {
            let state = Expr::apply(Op::Read(Input::Kin(slot, Aspect::State), ty.clone()), &[]);
            slots.push((count.gt(slot), state));
        }
        slots
    }

    /// Applies `step` to each coin's state in turn: the method's own first, and then the others in
    /// the order of their inputs.
    #[track_caller]
    pub fn fold<A: IntoExpr>(
        &self,
        start: A,
        mut step: impl FnMut(Expr<A::Kind>, Expr<S>) -> Expr<A::Kind>,
    ) -> Expr<A::Kind> {
        let mut all = step(lit(start), self.own);
        for (exists, state) in self.slots() {
            all = Expr::apply(Op::Cond, &[exists.handle, step(all, state).handle, all.handle]);
        }
        all
    }

    /// The sum of `term` over their states.
    #[track_caller]
    pub fn sum<N: Like<Int>>(&self, mut term: impl FnMut(Expr<S>) -> N) -> Expr<Int> {
        let mut total: Expr<Int> = Expr::wrap(handle(term(self.own)));
        for (exists, state) in self.slots() {
            total = total + cond(exists, Expr::<Int>::wrap(handle(term(state))), 0);
        }
        total
    }

    /// Whether `test` holds for each of their states.
    #[track_caller]
    pub fn every<B: Like<bool>>(&self, mut test: impl FnMut(Expr<S>) -> B) -> Expr<bool> {
        let mut all: Expr<bool> = Expr::wrap(handle(test(self.own)));
        for (exists, state) in self.slots() {
            all = all.and((!exists).or(test(state)));
        }
        all
    }
}

impl<S: Kind> std::fmt::Debug for Kin<S> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Kin of up to {} coins", self.others + 1)
    }
}

/// For a companion that is named with [`Ctx::before`].
impl<C: Contract> Companion<C> {
    /// How many outputs it prescribes.
    #[track_caller]
    pub fn output_count(&self) -> Expr<Int> {
        self.read(Aspect::OutputCount, Type::int(0, MAX_OUTPUTS))
    }

    /// The state of its successor at `position` among its own outputs. A method that reads this
    /// anywhere is refused if that output is missing, or is no successor.
    #[track_caller]
    pub fn next_state(&self, position: usize) -> Expr<C::State> {
        self.read(Aspect::NextState(position), C::State::ty())
    }

    /// The satoshis of that successor.
    #[track_caller]
    pub fn next_value(&self, position: usize) -> Expr<Int> {
        self.read(Aspect::NextValue(position), Type::amount())
    }
}
