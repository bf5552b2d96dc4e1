//! The kinds of mistake that an audit reports, and that a contract can allow.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! codes {
    ($($(#[$meta:meta])* $variant:ident = $name:literal,)*) => {
        /// A kind of audit finding. Its [name](Code::name) never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$meta])* #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            /// How reports and artifacts name it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    /// A path needs no signature.
    AnyoneCanSpend = "anyone-can-spend",
    /// A signature argument decides nothing.
    IgnoredSignature = "ignored-signature",
    /// A signature is checked against a key that the spender chooses.
    KeyFromArguments = "key-from-arguments",
    /// A signature covers less than the whole transaction.
    LooseSignature = "loose-signature",
    /// A signed message names no instance.
    ReplayableMessage = "replayable-message",
    /// A revealed secret is all that guards money with no fixed recipient.
    SecretRace = "secret-race",
    /// The spender chooses the outputs.
    FreeOutputs = "free-outputs",
    /// A caller who has not signed chooses a recipient.
    FreeRecipient = "free-recipient",
    /// The outputs may add up to less than the coin.
    ValueLeft = "value-left",
    /// No path ends the contract.
    NoExit = "no-exit",
    /// One party can freeze the coin by not signing.
    SilentParty = "silent-party",
    /// Only some deposits can be paid out.
    DepositRange = "deposit-range",
    /// An output may be too small to relay.
    Dust = "dust",
    /// A result that the caller cannot influence may leave its bounds.
    Overflow = "overflow",
    /// Nothing fixes the first state.
    ForgedGenesis = "forged-genesis",
    /// What is read of a companion can be made up.
    UnprovenCompanion = "unproven-companion",
    /// A time lock holds nobody up.
    IdleLock = "idle-lock",
    /// No call can reach an ending.
    DeadBranch = "dead-branch",
    /// A check cannot be false.
    AlwaysHolds = "always-holds",
    /// A prop, a state field or an argument is never read.
    Unused = "unused",
    /// A check takes an early lock time as proof that it is early.
    FalseDeadline = "false-deadline",
    /// One line of the source takes kilobytes of script.
    CostlyLine = "costly-line",
    /// The outputs may carry fewer CashTokens than the contract holds, and no other can take them.
    TokensBurnt = "tokens-burnt",
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
