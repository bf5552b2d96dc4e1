//! Logic that does nothing: dead branches, idle checks and locks, and unused fields.

use std::collections::BTreeMap;

use super::{Auditor, Scope};
use crate::artifact::fields;
use crate::ir::facts::Facts;
use crate::ir::terms::{Path, Term, TermId};
use crate::ir::{Code, Field, Input, Op, Payee, Place, Step, Type};

impl Auditor<'_> {
    pub(super) fn logic(&mut self) {
        let (contract, terms) = (self.contract, self.terms);
        for path in terms
            .paths
            .iter()
            .filter(|path| !self.live.iter().any(|live| std::ptr::eq(*live, *path)))
        {
            let message: String =
                format!("no call of `{}` can end here", contract.methods[path.method].name);
            self.report(Code::DeadBranch, Scope::Path(path), &path.ending.place, message);
        }
        self.idle_steps();
        for (index, method) in contract.methods.iter().enumerate() {
            let paths: Vec<&Path<'_>> =
                terms.paths.iter().filter(|path| path.method == index).collect();
            for Field { name, ty } in self.unread(Input::Args, &method.args, &paths) {
                let is_signature: bool =
                    ty.scalars().iter().any(|ty| matches!(ty, Type::Sig(_) | Type::DataSig));
                let code: Code = if is_signature { Code::IgnoredSignature } else { Code::Unused };
                let message: String =
                    format!("nothing in `{}` depends on `args.{name}`", method.name);
                self.report(code, Scope::Method(index), &method.place, message);
            }
        }
        let paths: Vec<&Path<'_>> = terms.paths.iter().collect();
        for (input, ty, record) in
            [(Input::Props, &contract.props, "props"), (Input::State, &contract.state, "state")]
        {
            for Field { name, .. } in self.unread(input, ty, &paths) {
                let message: String = format!("nothing depends on `{record}.{name}`");
                self.report(Code::Unused, Scope::Contract, &contract.place, message);
            }
        }
    }

    fn idle_steps(&mut self) {
        let terms = self.terms;
        // A check that several paths share is idle only if it is so on all of them.
        let mut checks: BTreeMap<(usize, &Place, &str), bool> = BTreeMap::new();
        for path in self.live {
            for (position, (step, _)) in path.steps.iter().enumerate() {
                match step {
                    Step::Check { label, place, .. } => {
                        let can_fail: &mut bool =
                            checks.entry((path.method, place, label)).or_default();
                        *can_fail = *can_fail || terms.can_refuse(path, position);
                    }
                    Step::Wait { until, place, .. } => {
                        self.idle_lock(path, terms.id(path.method, *until), place)
                    }
                    _ => {}
                }
            }
        }
        for ((method, place, label), _) in checks.into_iter().filter(|(_, can_fail)| !can_fail) {
            self.report(
                Code::AlwaysHolds,
                Scope::Method(method),
                place,
                format!("the check \"{label}\" cannot be false"),
            );
        }
    }

    fn idle_lock(&mut self, path: &Path<'_>, until: TermId, place: &Place) {
        let is_zero =
            |facts: Facts<'_>| facts.range(until).is_some_and(|range| range.max.is_zero());
        let name: &str = &self.method(path).name;
        let message: String =
            if Facts::given(self.terms, &path.conditions, None).is_some_and(is_zero) {
                format!("`{name}` waits for nothing")
            } else if self.is_unconstrained(self.terms.bare(until), &self.deciding(path)) {
                format!("the caller of `{name}` chooses how long to wait")
            } else {
                return;
            };
        self.report(Code::IdleLock, Scope::Path(path), place, message);
    }

    /// The fields of an input that decide nothing on these paths. Copying a state field into the
    /// successor is no use of it.
    fn unread<'t>(&self, input: Input, ty: &'t Type, paths: &[&Path<'_>]) -> Vec<&'t Field> {
        let terms = self.terms;
        let is_input = |id: TermId| matches!(terms.all[id].op, Op::Read(read, _) if *read == input);
        let field_of = |id: TermId| match &terms.all[id] {
            Term { op: Op::Field(index), operands, .. } if is_input(operands[0]) => Some(*index),
            _ => None,
        };
        let mut roots: Vec<TermId> = Vec::new();
        for path in paths {
            let id = |node| terms.id(path.method, node);
            roots.extend(path.conditions.iter().map(|(id, _)| *id));
            roots.extend(path.steps.iter().filter_map(|(step, _)| match step {
                Step::Emit { event: node, .. } | Step::Wait { until: node, .. } => Some(id(*node)),
                _ => None,
            }));
            for output in path.ending.outputs() {
                roots.extend(output.when.map(id));
                let (Payee::Successor { state }, Input::State) = (&output.payee, input) else {
                    roots.extend(output.parts().into_iter().map(id));
                    continue;
                };
                roots.push(id(output.value));
                match terms.bare(id(*state)) {
                    same if is_input(same) => {}
                    record if matches!(terms.all[record].op, Op::Record(_)) => {
                        let parts = terms.all[record].operands.iter().enumerate();
                        roots.extend(
                            parts
                                .filter(|(index, part)| field_of(**part) != Some(*index))
                                .map(|(_, part)| *part),
                        );
                    }
                    other => roots.push(other),
                }
            }
        }
        let used: Vec<TermId> = terms.beneath(roots.iter().copied());
        let takes_whole = |id: &TermId| {
            field_of(*id).is_none()
                && terms.all[*id].operands.iter().any(|operand| is_input(*operand))
        };
        if roots.iter().any(|root| is_input(*root)) || used.iter().any(takes_whole) {
            return Vec::new();
        }
        let read: Vec<usize> = used.into_iter().filter_map(field_of).collect();
        let all = fields(ty).iter().enumerate();
        all.filter(|(index, _)| !read.contains(index)).map(|(_, field)| field).collect()
    }
}
