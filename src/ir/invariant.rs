//! What an author claims of every coin or of every call. No script and no call depends on it.

use serde::{Deserialize, Serialize};

use super::{Contract, Method, Payee, Sighash, Type, tokens};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Invariant {
    /// Whether it is of a coin and its successor. If not, it is of one coin, which is both.
    pub(crate) is_transition: bool,
    /// Whether it is a transition from all the coins that a call counts to all its successors.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_whole: bool,
    /// It holds if this method, which reads only the props and [`Invariant::subject`] or
    /// [`Invariant::whole_subject`], allows a call.
    pub(crate) rule: Method,
}

impl Invariant {
    /// What its rule is given. `signature` stands for each signature that the call has.
    pub(crate) fn subject(state: &Type) -> Type {
        let coins = [("before", standing(state)), ("after", standing(state))];
        Type::record("Transition", coins.into_iter().chain(call()))
    }

    /// The same for a whole call: a place for each coin that any call can count, and for each
    /// successor. After the signature come the arguments of each method.
    pub(crate) fn whole_subject(contract: &Contract) -> Type {
        let place = [("exists", Type::Bool), ("coin", standing(&contract.state))];
        let places = |count: usize| {
            let one = |at| (format!("place{at}"), Type::record("Place", place.clone()));
            Type::record("Places", (0..count).map(one))
        };
        let [spent, made] = Invariant::places(contract).map(places);
        let args = contract.methods.iter().map(|it| (it.name.clone(), it.args.clone()));
        let (coins, args) = ([("spent", spent), ("made", made)], Type::record("Arguments", args));
        Type::record("WholeCall", coins.into_iter().chain(call()).chain([("args", args)]))
    }

    /// The most coins that one call counts, with its own, and the most successors that it makes.
    pub(crate) fn places(contract: &Contract) -> [usize; 2] {
        let endings = contract.methods.iter().flat_map(|method| method.body.endings());
        let successors = endings.map(|ending| {
            ending.outputs().iter().filter(|it| matches!(it.payee, Payee::Successor { .. })).count()
        });
        let kin = contract.methods.iter().map(Method::most_kin);
        [kin.max().unwrap_or(0) + 1, successors.max().unwrap_or(0)]
    }
}

fn standing(state: &Type) -> Type {
    let tokens = [("tokens", tokens::amount()), ("purse_tokens", tokens::amount())];
    let own = [("state", state.clone()), ("value", Type::amount())];
    Type::record("Standing", own.into_iter().chain(tokens))
}

fn call() -> [(&'static str, Type); 2] {
    [("method", Type::int(0, u8::MAX)), ("signature", Type::Sig(Sighash::All))]
}
