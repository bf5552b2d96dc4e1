//! Finds a plain payment to a contract that is seen to have an identity. Such a coin could never
//! prove itself, so the money would be lost.

use rustc_hash::FxHashSet;

use super::terms::{TermId, Terms};
use super::{Aspect, Companion, Contract, Input, Invalid, Method, NodeId, Op, Payee, Step};

/// The mistakes of a contract whose methods are each valid.
pub(crate) fn payee_mistakes(contract: &Contract) -> Vec<Invalid> {
    let endings = contract.methods.iter().enumerate().flat_map(|(index, method)| {
        method.body.endings().into_iter().map(move |ending| (index, ending))
    });
    let payments: Vec<_> = endings
        .flat_map(|(method, ending)| ending.outputs().iter().map(move |output| (method, output)))
        .filter_map(|(method, output)| match output.payee {
            Payee::Contract { id, is_minted, .. } => Some((method, id, is_minted, &output.place)),
            _ => None,
        })
        .collect();
    if payments.iter().all(|(_, _, is_minted, _)| *is_minted) {
        return Vec::new();
    }
    let terms = Terms::of(contract);
    let mut identified = ids_with_identity(contract, &terms);
    let (minted, plain): (Vec<_>, Vec<_>) = payments.into_iter().partition(|payment| payment.2);
    identified.extend(minted.into_iter().map(|(method, id, ..)| terms.bare(terms.id(method, id))));
    let lost = plain
        .into_iter()
        .filter(|(method, id, ..)| identified.contains(&terms.bare(terms.id(*method, *id))));
    lost.map(|(.., place)| Invalid {
        message: "this pays a contract that has an identity, and the coin could never be spent"
            .into(),
        place: place.clone(),
        help: Some("continue this coin with `successor`, or make a new one with `mint`".into()),
    })
    .collect()
}

impl Method {
    /// Each companion, and the id that the source names for it. The first checks compare the two.
    pub(crate) fn named_companions(&self) -> impl Iterator<Item = (&Companion, NodeId)> {
        let checks = self.body.steps.iter().filter(|step| matches!(step, Step::Check { .. }));
        checks.filter_map(Step::enforced).take(self.seat.companions.len()).filter_map(|check| {
            let [read, named] = self.graph[check].operands[..] else { return None };
            let Op::Read(Input::Companion(input, Aspect::Contract), _) = self.graph[read].op else {
                return None;
            };
            Some((self.seat.companion(input)?, named))
        })
    }
}

/// The contract's own id if it has an identity, and the ids of companions that have one.
fn ids_with_identity(contract: &Contract, terms: &Terms<'_>) -> FxHashSet<TermId> {
    let mut ids = FxHashSet::default();
    for (index, method) in contract.methods.iter().enumerate() {
        let has_identity = |op: &Op| match op {
            Op::Read(Input::Contract, _) => contract.origin.is_some(),
            Op::Read(Input::Companion(input, Aspect::Contract), _) => {
                method.seat.companion(*input).is_some_and(|companion| companion.has_identity)
            }
            _ => false,
        };
        let reads = method.graph.iter().filter(|(_, node)| has_identity(&node.op));
        ids.extend(reads.map(|(id, _)| terms.id(index, id)));
        let identified = method.named_companions().filter(|(companion, _)| companion.has_identity);
        ids.extend(identified.map(|(_, named)| terms.bare(terms.id(index, named))));
    }
    ids
}
