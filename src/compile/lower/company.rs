//! What a method reads of its companions, authenticated by the hashes over all inputs.

use super::{Context, Repr, arithmetic, write_unsigned};
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::ir::{Aspect, Companion, IDENTITY_BYTES, Input, MAX_MONEY, Range};
use crate::script::op;

impl Context {
    /// Each companion's input, with this aspect of it if the method reads that.
    pub(crate) fn aspects(&self, wanted: Aspect) -> impl Iterator<Item = (usize, &Repr)> {
        self.inputs.iter().filter_map(move |(input, repr)| match input {
            Input::Companion(input, aspect) if *aspect == wanted => Some((*input, repr)),
            _ => None,
        })
    }

    /// The entries that companions have in the list of all amounts.
    pub(crate) fn amounts(&self, lir: &mut Builder) -> Vec<(usize, Id)> {
        self.aspects(Aspect::Value)
            .map(|(input, value)| (input, amount_bytes(lir, value)))
            .collect()
    }

    /// The lock time that the spender shows, as a transaction has it, if the method reads it.
    pub(crate) fn lock_time(&self, lir: &mut Builder) -> Option<Id> {
        let (_, shown) = self.inputs.iter().find(|it| matches!(it.0, Input::LockTime(_)))?;
        let shown = shown.integer(lir);
        Some(write_unsigned(lir, &shown, size_of::<u32>()))
    }

    /// The digest that the spender shows, if the method reads it.
    pub(crate) fn digest(&self, lir: &mut Builder) -> Option<Id> {
        Some(self.read(Input::Digest)?.bytes(lir))
    }

    /// The hash of a companion's data, if the method reads its state or its identity.
    pub(crate) fn data_hash(
        &self,
        lir: &mut Builder,
        companion: &Companion,
        scope: Scope,
    ) -> Option<Id> {
        let read = |aspect: Aspect| self.read(Input::Companion(companion.input, aspect));
        read(Aspect::State).or(read(Aspect::Identity))?;
        let data = self.data(lir, companion, Source::Data(companion.input), scope);
        let whole = lir.cat(&data);
        Some(lir.op(op::SHA256, &[whole]))
    }

    /// A companion's state and identity. What the method does not read comes from `source`.
    pub(crate) fn data(
        &self,
        lir: &mut Builder,
        companion: &Companion,
        source: Source,
        scope: Scope,
    ) -> [Id; 2] {
        let [state, identity] = [Aspect::State, Aspect::Identity]
            .map(|aspect| self.read(Input::Companion(companion.input, aspect)));
        let width = layout::width(lir.target, &companion.state);
        let data = method_source(lir, source, scope);
        let state = match state {
            Some(state) => state.store(&companion.state, lir),
            None => lir.sized_item(data, 0, width),
        };
        let identity = match identity {
            Some(identity) => identity.bytes(lir),
            None => {
                let length = if companion.has_identity { IDENTITY_BYTES } else { 0 };
                lir.sized_item(data, width, length)
            }
        };
        [state, identity]
    }
}

/// A coin's value, in eight bytes.
pub(crate) fn amount_bytes(lir: &mut Builder, value: &Repr) -> Id {
    let value = arithmetic(lir).within(value.integer(lir), &Range::new(0, MAX_MONEY));
    write_unsigned(lir, &value, 8)
}

/// What only some methods' spends have. Each method gets its own items for it, since a length
/// check that two of them shared would run for a third as well.
pub(crate) fn method_source(lir: &mut Builder, source: Source, scope: Scope) -> Id {
    let shared = lir.source(source, Len::up_to(u16::MAX.into()));
    lir.confine(shared, scope)
}

/// The first `count` entries of `list`, each of `size` bytes: those given, and items for the rest.
pub(crate) fn entries(
    lir: &mut Builder,
    list: Id,
    size: usize,
    count: usize,
    given: &[(usize, Id)],
) -> Id {
    let entry = |input: usize| match given.iter().find(|(own, _)| *own == input) {
        Some((_, entry)) => *entry,
        None => lir.sized_item(list, input * size, size),
    };
    let entries: Vec<Id> = (0..count).map(entry).collect();
    lir.cat(&entries)
}

/// A list over all inputs, with the given entries in their places.
pub(crate) fn list_with(
    lir: &mut Builder,
    source: Source,
    size: usize,
    given: &[(usize, Id)],
    scope: Scope,
) -> Id {
    let count = given.iter().map(|(input, _)| input + 1).max().unwrap_or(0);
    let list = method_source(lir, source, scope);
    let rest = lir.after(list, size * count);
    let parts = [entries(lir, list, size, count, given), lir.item(rest)];
    lir.cat(&parts)
}
