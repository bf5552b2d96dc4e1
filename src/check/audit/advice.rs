//! What each kind of finding can lead to, and what to do about it.

use crate::ir::Code;

/// The consequence of a kind of finding, and its remedy.
pub(super) fn advice(code: Code) -> (&'static str, &'static str) {
    match code {
        Code::AnyoneCanSpend => (
            "a stranger can make this call, at a moment of their choosing",
            "check a signature by a key from the props or the state",
        ),
        Code::IgnoredSignature => {
            ("the call succeeds without it", "pass `check_sig` to `.check(..)`")
        }
        Code::KeyFromArguments => (
            "a stranger can bring a key of their own and sign with it",
            "take the key from the props or the state, or compare it with one there",
        ),
        Code::LooseSignature => (
            "what the signature leaves out can be changed by whoever sees it",
            "declare the argument as a plain `Sig`",
        ),
        Code::ReplayableMessage => (
            "a signature made for another occasion is accepted here",
            "put a prop or a state field that names this instance into the message",
        ),
        Code::SecretRace => (
            "whoever sees the spend can copy the secret and take the money first",
            "also check a signature, or fix the recipient",
        ),
        Code::FreeOutputs => (
            "the coin can go anywhere that the spender likes",
            "list the outputs with `outputs([..])`",
        ),
        Code::FreeRecipient => (
            "a stranger can name themselves and be paid",
            "check a signature, or take the recipient from the props or the state",
        ),
        Code::ValueLeft => (
            "the difference goes to the spender, as change",
            "make the outputs add up to `ctx.value`",
        ),
        Code::TokensBurnt => (
            "the difference is destroyed",
            "make the outputs' tokens add up to those that are held, or end with `outputs_then_any`",
        ),
        Code::NoExit => ("the coin is locked for good", "add an ending without a successor"),
        Code::SilentParty => (
            "that party can freeze the coin by doing nothing, or by losing the key",
            "add a timeout: a path that others can take after a time lock",
        ),
        Code::DepositRange => (
            "with another deposit this output is dust or overflows, and its call cannot be made",
            "deposit an amount in the range, and check it before joining someone else's coin",
        ),
        Code::Dust => (
            "nodes do not relay a call with such an output",
            "require a larger amount, or leave a small one out with `only_if`",
        ),
        Code::Overflow => (
            "from then on this path refuses every call",
            "widen the field, or give that case a branch of its own",
        ),
        Code::ForgedGenesis => (
            "whoever deploys chooses the first state, and can rig it",
            "declare it with `state S { .. } = value;`, which `attach` checks",
        ),
        Code::UnprovenCompanion => (
            "anyone can make a coin that passes for the companion",
            "fix the companion's contract, give it an identity, and check `identity()`",
        ),
        Code::IdleLock => {
            ("the call can be made at once", "take the time from the props or the state")
        }
        Code::FalseDeadline => (
            "the spender can name an earlier lock time, so the call never expires",
            "add a method that ends the offer, with `after_height` or `after_time`",
        ),
        Code::DeadBranch => (
            "what it was meant for never happens, and a coin with no other way out is lost",
            "correct the expression, move an arm before the one that shadows it, or remove it",
        ),
        Code::AlwaysHolds => ("it guards nothing", "correct the condition, or remove the check"),
        Code::CostlyLine => (
            "every call that reveals this script pays a fee for those bytes",
            "narrow its operands' bounds, work on fewer bytes or elements, or check a result that the caller supplies",
        ),
        Code::Unused => {
            ("a check or an output that should depend on it may be missing", "use it, or remove it")
        }
    }
}
