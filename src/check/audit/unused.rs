//! Props, state fields and arguments that nothing depends on.

use std::collections::BTreeSet;

use super::{Auditor, Scope};
use crate::check::explore::domain::parts;
use crate::ir::terms::{Path, TermId};
use crate::ir::{Code, Input, Op, Payee, Step, Type};

/// The positions that lead to a part of an input.
type Route = Vec<usize>;

impl Auditor<'_> {
    pub(super) fn unused(&mut self) {
        let (contract, terms) = (self.contract, self.terms);
        for (index, method) in contract.methods.iter().enumerate() {
            let paths = terms.paths.iter().filter(|path| path.method == index);
            for (name, ty) in unread("args", &method.args, &self.used(Input::Args, paths)) {
                let is_signature: bool =
                    ty.scalars().iter().any(|ty| matches!(ty, Type::Sig(_) | Type::DataSig));
                let code: Code = if is_signature { Code::IgnoredSignature } else { Code::Unused };
                let message: String = format!("nothing in `{}` depends on `{name}`", method.name);
                self.report(code, Scope::Method(index), &method.place, message);
            }
        }
        for (input, ty, record) in
            [(Input::Props, &contract.props, "props"), (Input::State, &contract.state, "state")]
        {
            for (name, _) in unread(record, ty, &self.used(input, terms.paths.iter())) {
                let message: String = format!("nothing depends on `{name}`");
                self.report(Code::Unused, Scope::Contract, &contract.place, message);
            }
        }
    }

    /// The parts of an input that decide something on these paths.
    fn used<'p>(&self, input: Input, paths: impl Iterator<Item = &'p Path<'p>>) -> BTreeSet<Route> {
        let roots: Vec<TermId> = paths.flat_map(|path| self.effects(path, input)).collect();
        let operands = self.terms.beneath(roots.iter().copied()).into_iter().flat_map(|id| {
            // Taking a part is no use of the rest.
            let wholes: usize = usize::from(self.projection(id).is_some());
            self.terms.all[id].operands[wholes..].iter().copied()
        });
        let used = operands.chain(roots.iter().copied()).filter_map(|id| self.part(id));
        used.filter(|part| part.input == input)
            .map(|part| part.route.into_iter().map_while(|position| position).collect())
            .collect()
    }

    /// The terms that a path's verdict, events and outputs come from. Copying a state field into
    /// the successor is no use of it.
    fn effects(&self, path: &Path<'_>, input: Input) -> Vec<TermId> {
        let terms = self.terms;
        let id = |node| terms.id(path.method, node);
        let is_own = |id: TermId, route: &[Option<usize>]| {
            self.part(id).is_some_and(|part| part.input == input && part.route == route)
        };
        let mut roots: Vec<TermId> = path.conditions.iter().map(|(id, _)| *id).collect();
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
                same if is_own(same, &[]) => {}
                record if matches!(terms.all[record].op, Op::Record(_)) => {
                    let fields = terms.all[record].operands.iter().enumerate();
                    let changed = fields.filter(|(index, field)| !is_own(**field, &[Some(*index)]));
                    roots.extend(changed.map(|(_, field)| *field));
                }
                other => roots.push(other),
            }
        }
        roots
    }
}

/// The largest parts of a record that no route reaches, by name.
fn unread<'t>(name: &str, ty: &'t Type, used: &BTreeSet<Route>) -> Vec<(String, &'t Type)> {
    let mut found: Vec<(String, &Type)> = Vec::new();
    let mut pending: Vec<(String, &Type, Route)> = vec![(name.to_owned(), ty, Route::new())];
    while let Some((name, ty, route)) = pending.pop() {
        match used.range(route.clone()..).next().filter(|next| next.starts_with(&route)) {
            Some(whole) if *whole == route => {}
            None if !route.is_empty() => found.push((name, ty)),
            _ => {
                let inner = parts(&name, ty).into_iter().enumerate().rev();
                pending
                    .extend(inner.map(|(at, (name, ty))| (name, ty, [&route[..], &[at]].concat())));
            }
        }
    }
    found
}
