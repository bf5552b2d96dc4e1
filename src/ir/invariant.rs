//! What an author claims of every coin or of every call. No script and no call depends on it.

use serde::{Deserialize, Serialize};

use super::{Method, Sighash, Type, tokens};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Invariant {
    /// Whether it is of a coin and its successor. If not, it is of one coin, which is both.
    pub(crate) is_transition: bool,
    /// It holds if this method, which reads only the props and [`Invariant::subject`], allows a call.
    pub(crate) rule: Method,
}

impl Invariant {
    /// What its rule is given. `signature` stands for each signature that the call has.
    pub(crate) fn subject(state: &Type) -> Type {
        let coin = Type::record(
            "Standing",
            [
                ("state", state.clone()),
                ("value", Type::amount()),
                ("tokens", tokens::amount()),
                ("purse_tokens", tokens::amount()),
            ],
        );
        let call = [("method", Type::int(0, u8::MAX)), ("signature", Type::Sig(Sighash::All))];
        let coins = [("before", coin.clone()), ("after", coin)];
        Type::record("Transition", coins.into_iter().chain(call))
    }
}
