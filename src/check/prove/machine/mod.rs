//! Runs a script on terms, and gives each path through it.
//!
//! It knows the chains' rules, and nothing of the compiler. On each path, the script passes exactly
//! if the path's demands hold, apart from the budgets of cost and size, which can only refuse more.

mod code;
mod literals;
mod loops;
mod opcodes;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use code::{Kind, Statement};
use literals::Literals;

use super::Unproved;
use super::spend::{List, Spend};
use super::terms::{self, Known, Span, Term, bytes, int};
use crate::artifact::program::Template;
use crate::ir::Place;
use crate::script::op::{self, cash};

const MAX_PATHS: usize = 1_024;
const MAX_STEPS: usize = 5_000_000;
/// The most items on both stacks, and the most functions, calls and conditionals at once.
const MAX_ITEMS: usize = 1_000;
const MAX_NESTING: usize = 100;
/// The most bytes that an item is sure to have, and the most pieces that it is joined from.
const MAX_ITEM_BYTES: usize = 1 << 17;
const MAX_PIECES: usize = 20_000;

/// Something that must hold for the script to pass.
#[derive(Clone)]
pub(super) struct Demand<'a> {
    pub(super) holds: Term,
    pub(super) opcode: u8,
    pub(super) place: &'a Place,
}

/// A signature check: `message` is there if it is of data.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub(super) signature: Term,
    pub(super) message: Option<Term>,
    pub(super) key: Term,
}

/// A loop's result: the sum of `each` over a list, where `each` is about [`Spend::any`].
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub(super) list: List,
    pub(super) each: Term,
    pub(super) sum: Term,
}

#[derive(Clone, Default)]
pub(super) struct Path<'a> {
    /// What takes the script this way. Those of exactly one path hold.
    pub(super) conditions: Vec<Term>,
    pub(super) demands: Vec<Demand<'a>>,
    pub(super) checks: Vec<Check>,
    /// What it takes the SHA-256 of.
    pub(super) hashed: Vec<Term>,
    pub(super) totals: Vec<Total>,
    pub(super) literals: Literals<'a>,
    stack: Vec<Term>,
    alt_stack: Vec<Term>,
    /// How many hostile items it has reached.
    drawn: usize,
    /// Whether some of those only might be chosen, so that a spender could leave them out.
    may_be_shorter: bool,
    functions: Vec<(Vec<u8>, Rc<[Statement<'a>]>)>,
    has_failed: bool,
}

pub(super) struct Machine<'a> {
    spend: &'a Spend<'a>,
    /// The items of a spender who may send anything, from the top. More appear as they are needed.
    hostile: Option<Vec<Term>>,
    /// The opcode that is running.
    here: (u8, &'a Place),
    paths: usize,
    steps: usize,
}

/// Bitcoin Cash counts open conditionals in the arms that it skips, too.
fn check_nesting(code: &[Statement<'_>], nesting: usize) -> Result<(), Unproved> {
    if nesting > MAX_NESTING {
        return Err(Unproved::unmodelled("conditionals, loops and calls that nest over 100 deep"));
    }
    code.iter().try_for_each(|statement| match &statement.kind {
        Kind::If(arms) => arms.iter().try_for_each(|arm| check_nesting(arm, nesting + 1)),
        Kind::Loop(body) => check_nesting(body, nesting + 1),
        Kind::Op | Kind::Push(_) => Ok(()),
    })
}

/// A few opcodes, repeated, can double an item again and again.
fn is_huge(item: Term) -> bool {
    let is_long = item.len().range().min.is_some_and(|least| least > MAX_ITEM_BYTES.into());
    is_long || item.node().of.len() > MAX_PIECES
}

impl<'a> Machine<'a> {
    pub(super) fn new(spend: &'a Spend<'a>) -> Machine<'a> {
        let here = (op::NOP, &spend.contract.place);
        Machine { spend, hostile: Some(Vec::new()), here, paths: 1, steps: 0 }
    }

    /// The hostile item that has `depth` others above it.
    pub(super) fn item(&mut self, depth: usize) -> Term {
        let most = self.spend.rules.item_bytes.map(Into::into);
        let items = self.hostile.get_or_insert_default();
        while items.len() <= depth {
            items.push(terms::run(terms::number_in(Span {
                min: Some(0.into()),
                max: most.clone(),
            })));
        }
        items[depth]
    }

    /// Runs `script` on these items, bottom first, or else on hostile ones.
    pub(super) fn run(
        &mut self,
        script: &'a Template,
        holes: &[Term],
        items: Option<Vec<Term>>,
    ) -> Result<Vec<Path<'a>>, Unproved> {
        let code = code::of_script(self.spend.rules, script, holes)?;
        check_nesting(&code, 0)?;
        let mut start = Path::default();
        if let Some(items) = items {
            (start.stack, self.hostile) = (items, None);
        }
        for item in start.stack.clone().iter().chain(holes) {
            self.limit_size(&mut start, *item);
        }
        let mut paths = self.block(vec![start], &code, 0)?;
        for path in paths.iter_mut().filter(|path| !path.has_failed) {
            let top = self.pop(path);
            let is_clean =
                path.stack.is_empty() || path.may_be_shorter || !self.spend.rules.needs_clean_stack;
            self.demand(path, top.signed().truth() & is_clean);
        }
        terms::check_size().map(|()| paths)
    }

    fn demand(&self, path: &mut Path<'a>, holds: Term) {
        if !holds.is_true() && !path.has_failed {
            path.demands.push(Demand { holds, opcode: self.here.0, place: self.here.1 });
            path.has_failed = holds.is_false();
        }
    }

    fn limit_size(&self, path: &mut Path<'a>, item: Term) {
        if let Some(most) = self.spend.rules.item_bytes {
            self.demand(path, item.len().le(most));
        }
    }

    /// Makes sure that the stack has `count` items. The path fails if it cannot.
    fn reach(&mut self, path: &mut Path<'a>, count: usize) {
        while path.stack.len() < count {
            let item = if self.hostile.is_some() { self.item(path.drawn) } else { bytes([]) };
            self.demand(path, int(self.hostile.is_some()));
            path.stack.insert(0, item);
            path.drawn += 1;
        }
    }

    fn pop(&mut self, path: &mut Path<'a>) -> Term {
        self.reach(path, 1);
        path.stack.pop().expect("the stack has been filled")
    }

    fn block(
        &mut self,
        mut paths: Vec<Path<'a>>,
        code: &[Statement<'a>],
        nesting: usize,
    ) -> Result<Vec<Path<'a>>, Unproved> {
        for statement in code {
            let mut after = Vec::with_capacity(paths.len());
            for path in paths {
                self.steps += 1;
                if self.steps > MAX_STEPS || self.paths > MAX_PATHS {
                    return Err(Unproved::unmodelled("a script with so many paths or steps"));
                }
                match path.has_failed {
                    true => after.push(path),
                    false => after.extend(self.statement(path, statement, nesting)?),
                }
            }
            terms::check_size()?;
            paths = after;
        }
        Ok(paths)
    }

    fn statement(
        &mut self,
        mut path: Path<'a>,
        statement: &Statement<'a>,
        nesting: usize,
    ) -> Result<Vec<Path<'a>>, Unproved> {
        self.here = (statement.opcode, statement.place);
        match (&statement.kind, statement.opcode) {
            (Kind::Push(item), _) => {
                if self.spend.rules.must_keep_literals {
                    path.literals.push(path.stack.len(), *item);
                }
                path.stack.push(*item);
            }
            (Kind::If(arms), _) => return self.fork(path, arms, nesting + 1),
            (Kind::Loop(body), _) => self.repeat(&mut path, body, nesting + 1)?,
            (Kind::Op, cash::DEFINE) => {
                let (name, body) = (self.constant(&mut path)?, self.constant(&mut path)?);
                let is_new = path.functions.iter().all(|(known, _)| *known != name);
                self.demand(&mut path, int(is_new && name.len() <= 7));
                let body = code::of_function(self.spend.rules, &body, statement.place)?;
                path.functions.push((name, body.into()));
            }
            (Kind::Op, cash::INVOKE) => {
                let name = self.constant(&mut path)?;
                match path.functions.iter().find(|(known, _)| *known == name).cloned() {
                    Some((_, body)) => {
                        check_nesting(&body, nesting + 1)?;
                        return self.block(vec![path], &body, nesting + 1);
                    }
                    None => self.demand(&mut path, int(0)),
                }
            }
            (Kind::Op, opcode) if self.spend.rules.must_keep_literals => {
                self.execute_and_follow(&mut path, opcode)?;
            }
            (Kind::Op, opcode) => self.execute(&mut path, opcode)?,
        }
        if path.stack.len() + path.alt_stack.len() + path.functions.len() > MAX_ITEMS {
            return Err(Unproved::unmodelled("a stack of over 1,000 items"));
        }
        if path.stack.last().is_some_and(|top| is_huge(*top)) {
            return Err(Unproved::unmodelled("an item this large"));
        }
        Ok(vec![path])
    }

    fn constant(&mut self, path: &mut Path<'a>) -> Result<Vec<u8>, Unproved> {
        self.pop(path).as_bytes().ok_or_else(|| Unproved::unmodelled("a function that is computed"))
    }

    fn fork(
        &mut self,
        mut path: Path<'a>,
        arms: &[Vec<Statement<'a>>; 2],
        nesting: usize,
    ) -> Result<Vec<Path<'a>>, Unproved> {
        let item = self.pop(&mut path);
        if self.spend.rules.needs_plain_conditions {
            self.demand(&mut path, item.len().is(0) | item.is(bytes([1])));
        }
        let (holds, mut paths) = (item.signed().truth(), Vec::new());
        for (condition, arm) in [holds, !holds].into_iter().zip(arms) {
            if !condition.is_false() && !path.conditions.contains(&!condition) {
                let mut own = path.clone();
                own.conditions.push(condition);
                self.paths += paths.len().min(1);
                paths.extend(self.block(vec![own], arm, nesting)?);
            }
        }
        Ok(paths)
    }

    /// The greatest value that `depth` can have on this path, if that is small.
    fn deepest(path: &Path<'_>, depth: Term) -> Option<usize> {
        let most = |depth: Term| depth.range().counts().filter(|(_, most)| *most < MAX_ITEMS);
        let found = most(depth).or_else(|| {
            let known = Known::now();
            path.conditions.iter().for_each(|condition| terms::assume(*condition));
            path.demands.iter().for_each(|demand| terms::assume(demand.holds));
            terms::settle();
            let found = if terms::is_absurd() { Some((0, 0)) } else { most(depth.rebuilt()) };
            known.restore();
            found
        });
        found.map(|(_, most)| most)
    }
}
