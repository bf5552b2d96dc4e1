//! What a method reads of its companions, authenticated by the hashes over all inputs.

use super::checks::Checks;
use super::method::{Context, Lowerer};
use super::value::Rep;
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::compile::flow::{Flow, Id, Len};
use crate::ir::{Aspect, Companion, IDENTITY_BYTES, Input, MAX_MONEY, Method, Range};
use crate::script::op;

impl Lowerer<'_> {
    /// Checks all that a spend gives, and adds the companions to `context`. Gives the arguments,
    /// and how to read each given scalar back.
    pub(super) fn given(
        &mut self,
        index: usize,
        method: &Method,
        context: &mut Context,
        checks: &mut Checks,
    ) -> (Rep, Vec<Id>) {
        let (given, recovered): (Rep, Vec<Id>) = self.arguments(index, method, checks);
        let mut parts = self.flow.parts(&given).into_iter();
        let args: Rep = parts.next().expect("the arguments come first");
        let inputs = method
            .aspects()
            .into_iter()
            .map(|((input, aspect), _)| Input::Companion(input, aspect));
        context.inputs.extend(inputs.zip(parts));
        (args, recovered)
    }
}

impl Context {
    /// Each companion's input, with this aspect of it if the method reads that.
    pub(super) fn aspects(&self, wanted: Aspect) -> impl Iterator<Item = (usize, &Rep)> {
        self.inputs.iter().filter_map(move |(input, rep)| match input {
            Input::Companion(input, aspect) if *aspect == wanted => Some((*input, rep)),
            _ => None,
        })
    }

    /// The entries that companions have in the list of all amounts.
    pub(super) fn amounts(&self, flow: &mut Flow) -> Vec<(usize, Id)> {
        let entry = |(input, value): (usize, &Rep)| {
            let value: super::number::Num = flow.num(value);
            (input, flow.write_unsigned(&flow.tightened(value, &Range::new(0, MAX_MONEY)), 8))
        };
        self.aspects(Aspect::Value).map(entry).collect()
    }

    /// The hash of a companion's data, if the method reads its state or its identity.
    pub(super) fn data_hash(
        &self,
        flow: &mut Flow,
        companion: &Companion,
        scope: u32,
    ) -> Option<Id> {
        let [state, identity]: [Option<&Rep>; 2] = [Aspect::State, Aspect::Identity]
            .map(|aspect| self.read(Input::Companion(companion.input, aspect)));
        state.or(identity)?;
        let width: usize = layout::width(flow.target, &companion.state);
        let data: Id = flow.method_source(Source::Data(companion.input), scope);
        let state: Id = match state {
            Some(state) => flow.pack(state, &companion.state),
            None => flow.field(data, 0, width),
        };
        let identity: Id = match identity {
            Some(identity) => flow.bytes(identity),
            None => flow.field(data, width, IDENTITY_BYTES * usize::from(companion.has_identity)),
        };
        let whole: Id = flow.cat(&[state, identity]);
        Some(flow.op(op::SHA256, &[whole]))
    }
}

impl Flow {
    /// What only some methods' spends have. Each method gets its own items for it, since a length
    /// check that two of them shared would run for a third as well.
    pub(super) fn method_source(&mut self, source: Source, scope: u32) -> Id {
        let shared: Id = self.source(source, Len::up_to(usize::from(u16::MAX)));
        self.pin(shared, scope, self[shared].len)
    }

    /// The first `count` entries of `list`, each of `size` bytes: those given, and items for the rest.
    pub(super) fn entries(
        &mut self,
        list: Id,
        size: usize,
        count: usize,
        given: &[(usize, Id)],
    ) -> Id {
        let entry = |input: usize| match given.iter().find(|(own, _)| *own == input) {
            Some((_, entry)) => *entry,
            None => self.field(list, input * size, size),
        };
        let entries: Vec<Id> = (0..count).map(entry).collect();
        self.cat(&entries)
    }

    /// A list over all inputs, with these entries in their places.
    pub(super) fn listed(
        &mut self,
        source: Source,
        size: usize,
        given: &[(usize, Id)],
        scope: u32,
    ) -> Id {
        let count: usize = given.iter().map(|(input, _)| input + 1).max().unwrap_or(0);
        let list: Id = self.method_source(source, scope);
        let length: Id = self.number(size * count);
        let rest: Id = self.cut(list, length)[1];
        let parts: [Id; 2] = [self.entries(list, size, count, given), self.item(rest)];
        self.cat(&parts)
    }
}
