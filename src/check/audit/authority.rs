//! Who can take a path, and what is left to their choice.

use super::{Auditor, Scope};
use crate::ir::terms::{Condition, Path, Term, TermId};
use crate::ir::{Aspect, Code, End, Input, Method, Op, Payee, Rest, Sighash, Type};

impl Auditor<'_> {
    pub(super) fn authority(&mut self) {
        for path in self.live {
            let deciding: Vec<TermId> = self.deciding(path);
            self.signatures(path, &deciding);
            self.openness(path, &deciding);
            self.companions(path, &deciding);
        }
        let contract = self.contract;
        if contract.state.scalar_count() > 0
            && contract.initial.is_none()
            && contract.origin != Some(crate::ir::Origin::Minted)
        {
            let message: String = format!("`{}` declares no initial state", contract.name);
            self.report(Code::ForgedGenesis, Scope::Contract, &contract.place, message);
        }
    }

    /// The key that a signature check uses, if the spender can make it one of their own.
    pub(super) fn chosen_key(&self, path: &Path<'_>, check: TermId) -> Option<String> {
        self.chosen(path, *self.terms.all[check].operands.last()?, Some(check))
    }

    fn signatures(&mut self, path: &Path<'_>, deciding: &[TermId]) {
        let (terms, name): (_, &str) = (self.terms, &self.method(path).name);
        for &id in deciding {
            let Term { op: op @ (Op::CheckSig | Op::CheckDataSig), operands, .. } = &terms.all[id]
            else {
                continue;
            };
            let place = self.place_of(path, id);
            if let Some(key) = self.chosen_key(path, id) {
                let message: String = format!("`{name}` checks a signature against `{key}`");
                self.report(Code::KeyFromArguments, Scope::Path(path), place, message);
            }
            if let Type::Sig(sighash) = terms.all[operands[0]].ty
                && *sighash != Sighash::All
            {
                let message: String = format!("`{name}` takes a signature of the type {sighash:?}");
                self.report(Code::LooseSignature, Scope::Path(path), place, message);
            }
            let names_instance = |input: Input| {
                !matches!(input, Input::Args | Input::Value | Input::Fee | Input::LockTime(_))
            };
            if **op == Op::CheckDataSig && !self.index.reads(operands[1], names_instance) {
                let message: String = format!("the message that `{name}` checks names no instance");
                self.report(Code::ReplayableMessage, Scope::Path(path), place, message);
            }
        }
    }

    /// Whether the path can be taken with no signature of these kinds by a key of the contract's.
    fn is_open(&self, path: &Path<'_>, deciding: &[TermId], kinds: &[Op]) -> bool {
        let guards = deciding.iter().filter(|id| {
            kinds.contains(self.terms.all[**id].op) && self.chosen_key(path, **id).is_none()
        });
        let unsigned: Vec<Condition> =
            guards.map(|id| (*id, false)).chain(path.conditions.iter().copied()).collect();
        self.terms.is_possible(&unsigned)
    }

    /// Whether a companion that the contract names comes later, and so has the last word on the
    /// outputs and on who may spend.
    pub(super) fn is_follower(&self, path: &Path<'_>) -> bool {
        let Method { seat, .. } = self.method(path);
        let mut later = seat.companions.iter().filter(|companion| companion.input > seat.input);
        later.any(|companion| self.is_named(path, companion.input))
    }

    /// Whether the companion's contract is fixed by something other than the arguments.
    fn is_named(&self, path: &Path<'_>, input: usize) -> bool {
        let pins = |(id, truth): &Condition| match &self.terms.all[*id] {
            Term { op: Op::Eq, operands, .. } if *truth => {
                let read: &Op = self.terms.all[operands[0]].op;
                matches!(read, Op::Read(Input::Companion(own, Aspect::Contract), _) if *own == input)
                    && self.chosen(path, operands[1], Some(*id)).is_none()
            }
            _ => false,
        };
        path.conditions.iter().any(pins)
    }

    fn openness(&mut self, path: &Path<'_>, deciding: &[TermId]) {
        if self.is_follower(path) {
            return;
        }
        let (name, place): (&str, _) = (&self.method(path).name, &path.ending.place);
        let scope: Scope<'_> = Scope::Path(path);
        if matches!(path.ending.end, End::Outputs { rest: Rest::Free, .. }) {
            let guard: Option<&str> =
                (!self.leaves_anything(path)).then_some("the listed outputs take the whole coin");
            let message: String = format!("`{name}` leaves outputs to the spender");
            self.report_unless(guard, Code::FreeOutputs, scope, place, message);
        }
        if !self.is_open(path, deciding, &[Op::CheckSig]) {
            return;
        }
        if self.is_open(path, deciding, &[Op::CheckSig, Op::CheckDataSig]) {
            self.report(
                Code::AnyoneCanSpend,
                scope,
                place,
                format!("`{name}` can end here with no signature"),
            );
        }
        let mut is_loose: bool = false;
        for output in path.ending.outputs() {
            let (Payee::KeyHash { hash: payee }
            | Payee::Script { script: payee }
            | Payee::Contract { id: payee, .. }) = output.payee
            else {
                continue;
            };
            if let Some(free) = self.chosen(path, self.terms.id(path.method, payee), None) {
                is_loose = true;
                let message: String =
                    format!("`{name}` pays `{free}`, which nothing signs or checks");
                self.report(Code::FreeRecipient, scope, &output.place, message);
            }
        }
        let is_secret = |id: &TermId| {
            matches!(self.terms.all[*id].op, Op::Hash(_) | Op::CheckDataSig)
                && self.reads_arguments(*id)
        };
        if deciding.iter().any(is_secret) && (is_loose || self.leaves_anything(path)) {
            self.report(
                Code::SecretRace,
                scope,
                place,
                format!("only a revealed secret guards `{name}`"),
            );
        }
    }

    fn companions(&mut self, path: &Path<'_>, deciding: &[TermId]) {
        let method: &Method = self.method(path);
        let used: Vec<TermId> = [deciding, &self.terms.beneath(self.results(path))].concat();
        for companion in &method.seat.companions {
            let (name, input): (&str, usize) = (&method.name, companion.input);
            let reads = |among: &[TermId], aspect: Aspect| {
                let wanted: Input = Input::Companion(input, aspect);
                among.iter().any(
                    |id| matches!(self.terms.all[*id].op, Op::Read(read, _) if *read == wanted),
                )
            };
            let message: String = match reads(&used, Aspect::State) {
                _ if !self.is_named(path, input) => {
                    format!("the caller of `{name}` chooses the contract at input {input}")
                }
                true if !companion.has_identity => {
                    format!(
                        "`{name}` reads the state of input {input}, whose contract has no identity"
                    )
                }
                true if !reads(deciding, Aspect::Identity) => {
                    format!(
                        "`{name}` reads the state of input {input}, and never checks its identity"
                    )
                }
                _ => continue,
            };
            self.report(Code::UnprovenCompanion, Scope::Path(path), &companion.place, message);
        }
    }
}
