//! A whole contract as one graph in which equal expressions are one term, and its paths.

mod excerpt;

use rustc_hash::FxHashMap;

use super::{
    Block, Contract, End, Input, Lock, Method, NodeId, Op, Place, Range, Step, Type, Value,
};

/// A position in [`Terms`].
pub(crate) type TermId = usize;

/// A Boolean term, and the value that it is taken to have.
pub(crate) type Condition = (TermId, bool);

pub(crate) struct Term<'a> {
    pub(crate) op: &'a Op,
    pub(crate) operands: Vec<TermId>,
    pub(crate) ty: &'a Type,
    /// Its value, if it is a constant or a part of props that are known.
    pub(crate) known: Option<&'a Value>,
}

pub(crate) struct Terms<'a> {
    /// Operands come before their users.
    pub(crate) all: Vec<Term<'a>>,
    pub(crate) paths: Vec<Path<'a>>,
    /// The term of each node of each method.
    of_node: Vec<Vec<TermId>>,
}

/// The way to one ending.
#[derive(Clone)]
pub(crate) struct Path<'a> {
    pub(crate) method: usize,
    pub(crate) ending: &'a Block,
    /// All that holds in a call that is allowed, in the order of evaluation.
    pub(crate) conditions: Vec<Condition>,
    /// Each step on the way, with the number of conditions before it.
    pub(crate) steps: Vec<(&'a Step, usize)>,
}

impl<'a> Path<'a> {
    /// A time lock that no transaction can meet together with an earlier one, since a lock time
    /// and a sequence each count in one unit.
    pub(crate) fn clashing_wait(&self) -> Option<&'a Place> {
        let mut earlier = Vec::new();
        self.steps.iter().find_map(|(step, _)| {
            let Step::Wait { lock, place, .. } = step else { return None };
            let rival = match lock {
                Lock::Height => Lock::Time,
                Lock::Time => Lock::Height,
                Lock::Blocks => Lock::Intervals,
                Lock::Intervals => Lock::Blocks,
            };
            if !earlier.contains(lock) {
                earlier.push(*lock);
            }
            earlier.contains(&rival).then_some(place)
        })
    }
}

impl<'a> Terms<'a> {
    pub(crate) fn of(contract: &'a Contract) -> Terms<'a> {
        let mut terms = Terms { all: Vec::new(), paths: Vec::new(), of_node: Vec::new() };
        let mut known: FxHashMap<(&Op, Vec<TermId>, Option<usize>), TermId> = FxHashMap::default();
        for (index, Method { graph, body, .. }) in contract.methods.iter().enumerate() {
            let mut ids: Vec<TermId> = Vec::with_capacity(graph.len());
            for (_, node) in graph.iter() {
                let operands: Vec<TermId> =
                    node.operands.iter().map(|id| ids[id.index()]).collect();
                let is_own = matches!(node.op, Op::Read(input, _) if input == Input::Args || input.is_of_others());
                let key = (&node.op, operands.clone(), is_own.then_some(index));
                let constant: Option<&Value> =
                    if let Op::Const(value, _) = &node.op { Some(value) } else { None };
                ids.push(*known.entry(key).or_insert_with(|| {
                    terms.all.push(Term { op: &node.op, operands, ty: &node.ty, known: constant });
                    terms.all.len() - 1
                }));
            }
            terms.of_node.push(ids);
            let start =
                Path { method: index, ending: body, conditions: Vec::new(), steps: Vec::new() };
            terms.walk(start);
        }
        terms
    }

    /// The same terms, for one instance.
    pub(crate) fn with_props(mut self, props: &'a Value) -> Terms<'a> {
        for id in 0..self.all.len() {
            let Term { op, operands, known, .. } = &self.all[id];
            let operand = |position: usize| self.all[operands[position]].known;
            let part = |index: usize| match operand(0)? {
                Value::List(parts) => parts.get(index),
                _ => None,
            };
            self.all[id].known = match op {
                Op::Read(Input::Props, _) => Some(props),
                Op::Field(index) => part(*index),
                Op::At => operand(1).and_then(|index| part(index.number()?.try_into().ok()?)),
                _ => *known,
            };
        }
        self
    }

    fn walk(&mut self, mut path: Path<'a>) {
        let block = path.ending;
        for step in &block.steps {
            path.steps.push((step, path.conditions.len()));
            if let Step::Check { condition, .. } = step {
                path.conditions.push((self.id(path.method, *condition), true));
            }
        }
        let End::Branches { arms, default } = &block.end else { return self.paths.push(path) };
        for arm in arms {
            let when = self.id(path.method, arm.when);
            let mut taken = Path { ending: &arm.then, ..path.clone() };
            taken.conditions.push((when, true));
            self.walk(taken);
            path.conditions.push((when, false));
        }
        self.walk(Path { ending: default, ..path });
    }

    pub(crate) fn id(&self, method: usize, node: NodeId) -> TermId {
        self.of_node[method][node.index()]
    }

    /// `roots` and all that they are computed from, users first.
    pub(crate) fn beneath(&self, roots: impl IntoIterator<Item = TermId>) -> Vec<TermId> {
        // A bit for each term, so that a stretch of unneeded ones is skipped at once.
        let mut pending = vec![0_u64; self.all.len().div_ceil(64)];
        let add = |pending: &mut [u64], id: TermId| pending[id / 64] |= 1 << (id % 64);
        roots.into_iter().for_each(|root| add(&mut pending, root));
        let mut found = Vec::new();
        for word in (0..pending.len()).rev() {
            while let Some(bit) = pending[word].checked_ilog2() {
                pending[word] ^= 1 << bit;
                let id = word * 64 + bit as usize;
                self.all[id].operands.iter().for_each(|operand| add(&mut pending, *operand));
                found.push(id);
            }
        }
        found
    }

    /// Whether `id` is computed from an input that `is_wanted` picks.
    pub(crate) fn reads(&self, id: TermId, is_wanted: impl Fn(Input) -> bool) -> bool {
        let is_read =
            |id: TermId| matches!(self.all[id].op, Op::Read(input, _) if is_wanted(*input));
        self.beneath([id]).into_iter().any(is_read)
    }

    /// The numbers that `id` requires to lie within bounds, if it is such a check.
    pub(crate) fn bounded(&self, id: TermId) -> Vec<(TermId, Range)> {
        let Term { op: Op::Narrow(bounds), operands, .. } = &self.all[id] else {
            return Vec::new();
        };
        let mut pending = vec![(operands[0], bounds)];
        let mut found: Vec<(TermId, Range)> = Vec::new();
        while let Some((id, bounds)) = pending.pop() {
            match &self.all[id] {
                Term { op: Op::Record(_) | Op::Array, operands, .. } => {
                    pending.extend(operands.iter().copied().zip(bounds.parts()))
                }
                _ => found.extend(bounds.range().map(|range| (id, range))),
            }
        }
        found
    }

    /// The coin's value, if anything reads it.
    pub(crate) fn value(&self) -> Option<TermId> {
        self.read(Input::Value)
    }

    pub(crate) fn read(&self, wanted: Input) -> Option<TermId> {
        self.all.iter().position(|term| matches!(term.op, Op::Read(input, _) if *input == wanted))
    }

    /// `id` without the bounds checks around it.
    pub(crate) fn bare(&self, mut id: TermId) -> TermId {
        while let Op::Narrow(_) = self.all[id].op {
            id = self.all[id].operands[0];
        }
        id
    }
}
