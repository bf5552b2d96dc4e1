//! Which methods can meet in one transaction, and which of their calls a search tries together.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::world::{Coins, Member, Step, key_of};
use crate::artifact::Parts;
use crate::chain::TxOut;
use crate::check::CheckError;
use crate::ir::{Companion, Method};
use crate::runtime::ending::Marks;
use crate::runtime::instance::Held;
use crate::runtime::joint::plan_together;
use crate::{CallError, DynamicCall};

/// How deeply a floating companion's own companions are followed.
const MAX_NESTING: usize = 3;
/// The most ways in which methods may meet, and the most steps to try in one state.
const MAX_LINEUPS: usize = 10_000;
const MAX_STEPS: usize = super::domain::MAX_CALLS;

/// A method: its contract's position among those that are followed, and its own.
pub(in crate::check) type Role = (usize, usize);
/// The methods of one transaction, in the order that `Wallet::joint` takes them.
pub(in crate::check) type Lineup = Vec<Role>;

pub(in crate::check) struct Cast<'a>(pub(in crate::check) &'a [Arc<Parts>]);

impl<'a> Cast<'a> {
    pub(in crate::check) fn method(&self, (contract, method): Role) -> &'a Method {
        &self.0[contract].contract.methods[method]
    }

    pub(in crate::check) fn roles(&self) -> impl Iterator<Item = Role> + use<'a> {
        let methods = |(at, parts): (usize, &Arc<Parts>)| {
            (0..parts.contract.methods.len()).map(move |method| (at, method))
        };
        self.0.iter().enumerate().flat_map(methods)
    }

    /// Each way to call a method, with all that it names. Without `has_company`, only floating
    /// methods meet others.
    pub(super) fn lineups(&self, has_company: bool) -> Result<Vec<Lineup>, CheckError> {
        let mut all = Vec::new();
        for role in self.roles() {
            let seat = &self.method(role).seat;
            if seat.floating.is_some() {
                all.extend(self.floating(role, MAX_NESTING)?);
            } else if has_company || seat.is_alone() {
                let mut lineups = vec![vec![role]];
                for companion in &seat.companions {
                    let is_seated = |it: &Role| self.method(*it).seat.input == companion.input;
                    let others = self.suiting(companion, false).filter(is_seated);
                    lineups = extended(&lineups, &others.map(|it| vec![it]).collect::<Vec<_>>())?;
                }
                all.extend(lineups);
            }
        }
        // Two methods that name each other would be listed twice.
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|lineup| {
            let mut seated = lineup.clone();
            seated.sort_by_key(|role| self.method(*role).seat.input);
            seen.insert(seated)
        });
        Ok(all)
    }

    fn suiting(&self, companion: &Companion, floats: bool) -> impl Iterator<Item = Role> {
        self.roles().filter(move |(at, _)| {
            let contract = &self.0[*at].contract;
            (&contract.state, contract.origin.is_some(), contract.floats())
                == (&companion.state, companion.has_identity, floats)
                && contract.private_layout.is_none()
        })
    }

    fn floating(&self, role: Role, nesting: usize) -> Result<Vec<Lineup>, CheckError> {
        let method = self.method(role);
        let mut lineups = vec![vec![role]];
        let deferring = self.roles().filter(|it| it.0 == role.0 && self.method(*it).defers());
        let (deferring, mut longest): (Vec<Lineup>, _) =
            (deferring.map(|it| vec![it]).collect(), lineups.clone());
        for _ in 0..method.most_kin() {
            longest = extended(&longest, &deferring)?;
            lineups.extend(longest.clone());
        }
        let mut companions: Vec<&Companion> = method.seat.companions.iter().collect();
        companions.sort_by_key(|companion| companion.input);
        for companion in &companions {
            let mut choices = Vec::new();
            for other in self.suiting(companion, true) {
                // Only the farthest has room before it for coins of its own.
                match companion.input == companions.len() && nesting > 0 {
                    true => choices.extend(self.floating(other, nesting - 1)?),
                    false => choices.push(vec![other]),
                }
            }
            lineups = extended(&lineups, &choices)?;
        }
        Ok(lineups)
    }
}

/// Each of `lineups`, followed by each of `ends`.
fn extended(lineups: &[Lineup], ends: &[Lineup]) -> Result<Vec<Lineup>, CheckError> {
    if lineups.len().saturating_mul(ends.len()) > MAX_LINEUPS {
        let why =
            format!("the methods can meet in over {MAX_LINEUPS} ways: follow fewer contracts");
        return Err(CheckError::Domain(why));
    }
    Ok(lineups.iter().flat_map(|start| ends.iter().map(|end| [&start[..], end].concat())).collect())
}

/// The lineups, and the calls that the domains give for each of their methods.
pub(super) struct Menu {
    pub(super) lineups: Vec<Lineup>,
    pub(super) calls: FxHashMap<Role, Vec<Arc<DynamicCall>>>,
}

/// What a call does that another call can see.
type Visible = (Vec<TxOut>, Option<Marks>);

/// One choice of coins for a lineup, while its calls are chosen.
struct Seating<'a> {
    /// For each member, the calls that it can make.
    calls: Vec<&'a [Arc<DynamicCall>]>,
    spent: &'a [Arc<Held>],
    steps: &'a mut Vec<Step>,
}

impl Menu {
    /// The steps to try on `coins`.
    pub(super) fn steps(&self, coins: &Coins) -> Result<Vec<Step>, CheckError> {
        let mut steps = Vec::new();
        for lineup in &self.lineups {
            self.seat(coins, lineup, (Vec::new(), Vec::new()), &mut steps)?;
        }
        Ok(steps)
    }

    /// Chooses a coin for each further member. Of equal coins, one is enough.
    fn seat(
        &self,
        coins: &Coins,
        lineup: &Lineup,
        (members, spent): (Vec<Member>, Vec<Arc<Held>>),
        steps: &mut Vec<Step>,
    ) -> Result<(), CheckError> {
        let Some(role) = lineup.get(members.len()) else {
            let calls = lineup.iter().map(|role| &self.calls[role][..]).collect();
            let unchosen = members.len();
            return Seating { calls, spent: &spent, steps }
                .choose(Step(members), unchosen)
                .map(drop);
        };
        let left = coins.left(role.0, &spent);
        for (coin, held) in left.iter().enumerate() {
            if coin == 0 || key_of(held) != key_of(&left[coin - 1]) {
                let member = Member { contract: role.0, coin, call: self.calls[role][0].clone() };
                let seated = (
                    [&members[..], &[member]].concat(),
                    [&spent[..], std::slice::from_ref(held)].concat(),
                );
                self.seat(coins, lineup, seated, steps)?;
            }
        }
        Ok(())
    }
}

impl Seating<'_> {
    /// Chooses calls for the first `unchosen` members, last first, since a call sees only what
    /// later members do. Gives one step that the source allows, if there is any.
    ///
    /// Every combination would be too many. Each call that the source refuses is tried beside
    /// calls that it allows, and of allowed calls that do the same, one is combined with the rest.
    fn choose(&mut self, step: Step, unchosen: usize) -> Result<Option<Step>, CheckError> {
        let at = unchosen - 1;
        let with = |step: &Step, call: &Arc<DynamicCall>| {
            let mut step = step.clone();
            step.0[at].call = call.clone();
            step
        };
        let (mut seen, mut others, mut allowed) = (Vec::new(), Vec::new(), None);
        for call in self.calls[at] {
            let step = with(&step, call);
            let is_needed = at > 0 || (allowed.is_none() && step.0.len() > 1);
            match is_needed.then(|| self.visible(&step, at)).transpose()?.flatten() {
                Some(visible) if at > 0 && !seen.contains(&visible) => {
                    seen.push(visible);
                    let whole = self.choose(step, at)?;
                    allowed = allowed.or(whole);
                    continue;
                }
                Some(_) if at == 0 => allowed = Some(step),
                _ => {}
            }
            others.push(call);
        }
        self.steps
            .extend(others.into_iter().map(|call| with(allowed.as_ref().unwrap_or(&step), call)));
        if self.steps.len() > MAX_STEPS {
            let why = format!("a state has over {MAX_STEPS} calls to try: give smaller domains");
            return Err(CheckError::Domain(why));
        }
        Ok(allowed)
    }

    /// What the member at `at` does, if the source allows its call.
    fn visible(&self, step: &Step, at: usize) -> Result<Option<Visible>, CallError> {
        let plan = plan_together(step.requests(self.spent)?)?.swap_remove(at);
        Ok(plan.effects.allowed.then_some((plan.ending.outputs, plan.ending.marks)))
    }
}
