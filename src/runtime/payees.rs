//! Refusing a payment that would be lost, before any money moves.

use super::CallError;
use super::call::Plan;
use super::instance::Held;
use crate::artifact::{Locking, layout};
use crate::chain::{Network, standard, token};
use crate::ir::eval::{Recipient, Run};
use crate::ir::terms::{TermId, Terms};
use crate::ir::{Op, Origin, Payee, Place, Type, Value};
use crate::text::escaped;
use crate::{Address, Provider, Target};

/// An output of a call that pays a script, or a contract that must be checked.
pub(super) enum Destination {
    Script(Vec<u8>),
    Contract {
        locking: Locking,
        is_minted: bool,
        has_tokens: bool,
        is_state_readable: bool,
        place: Place,
    },
    /// The id of a contract that is minted, and whose script is not known.
    Stranger(Vec<u8>),
}

impl Destination {
    pub(super) fn all_of(held: &Held, run: &Run<'_>) -> Vec<Destination> {
        let destinations = run.outputs.iter().filter_map(|paid| match &paid.to {
            Recipient::Script(script) => Some(Destination::Script(script.clone())),
            Recipient::Contract { id, state, layout: ty, is_minted } => {
                let Some(locking) = held.known_payees().find(|known| known.id() == id[..]).cloned()
                else {
                    return is_minted.then(|| Destination::Stranger(id.clone()));
                };
                let stored = layout::encode(held.target(), ty, state);
                let read = layout::decode(held.target(), &locking.0.parts.contract.state, &stored);
                Some(Destination::Contract {
                    locking,
                    is_minted: *is_minted,
                    has_tokens: paid.tokens.0 > 0,
                    is_state_readable: read.is_some_and(|read| read.scalars() == state.scalars()),
                    place: paid.place.clone(),
                })
            }
            Recipient::Successor(_)
            | Recipient::KeyHash(_)
            | Recipient::Purse
            | Recipient::Data(_)
            | Recipient::Pushes(_) => None,
        });
        destinations.collect()
    }
}

/// Why `target` would not keep a payment to `script` for its owner.
fn danger(target: Target, script: &[u8]) -> Option<String> {
    let spec = target.spec();
    let why = match standard::witness_program(script) {
        Some(_) if !spec.has_segwit => "is a segwit script, which anybody can spend",
        Some((0, program)) if !matches!(program.len(), 20 | 32) => {
            "is a segwit script of a length that nobody can spend"
        }
        Some(program @ (version, key))
            if version > 0 && (version, key.len()) != (1, 32) && program != standard::ANCHOR =>
        {
            "is a segwit script of no defined kind, which anybody can spend"
        }
        None if standard::is_p2sh(script) && !spec.has_p2sh => {
            "is a P2SH script, which anybody who sees its redeem script can spend"
        }
        None if standard::is_p2sh32(script) && spec.tokens.is_err() => {
            "is a P2SH32 script, which anybody who sees its redeem script can spend"
        }
        None if script.first() == Some(&token::PREFIX) && spec.tokens.is_ok() => {
            "starts as a token does, so no transaction can pay it"
        }
        _ => return None,
    };
    Some(format!("{why} on {}", spec.title))
}

/// Judges the addresses in one record of props, state or arguments.
pub(super) struct Addresses<'a> {
    pub(super) target: Target,
    pub(super) network: Network,
    /// Those that the caller gave as addresses, and that so know their network.
    pub(super) given: &'a [Address],
    /// Scripts that are known to be paid, whatever the type of their field.
    pub(super) paid: &'a [&'a [u8]],
}

impl Addresses<'_> {
    pub(super) fn check(&self, ty: &Type, value: &Value) -> Result<(), CallError> {
        let Some((path, why)) = self.fault(ty, value) else { return Ok(()) };
        Err(CallError::UnsafePayee { what: format!("`{}`", escaped(format!("{ty}{path}"))), why })
    }

    /// The path to the first unsafe part, and what is wrong with it.
    fn fault(&self, ty: &Type, value: &Value) -> Option<(String, String)> {
        match (ty, value) {
            (Type::Record(record), Value::List(parts)) => {
                record.fields.iter().zip(parts.iter()).find_map(|(field, part)| {
                    let (path, why) = self.fault(&field.ty, part)?;
                    Some((format!(".{}{path}", field.name), why))
                })
            }
            (Type::Array(element, _), Value::List(parts)) => {
                parts.iter().enumerate().find_map(|(index, part)| {
                    let (path, why) = self.fault(element, part)?;
                    Some((format!("[{index}]{path}"), why))
                })
            }
            (_, Value::Bytes(script)) => Some((String::new(), self.judge(ty, script)?)),
            _ => None,
        }
    }

    fn judge(&self, ty: &Type, script: &[u8]) -> Option<String> {
        let mut is_address = matches!(ty.lengths(), Some(Address::LENGTHS | Address::WIDE_LENGTHS))
            || self.paid.contains(&script);
        for address in self.given.iter().filter(|address| address.script() == script) {
            if address.is_foreign_to(self.network) {
                return Some(format!("is {address}, an address of another network"));
            }
            is_address = true;
        }
        if is_address { danger(self.target, script) } else { None }
    }
}

/// Refuses a call that the source allows and that would lose money.
///
/// Of addresses, only the caller's own arguments are judged. One in the state may be an opponent's,
/// and must not keep anybody else from calling.
pub(super) fn check_call(
    plan: &Plan,
    given: &[Address],
    provider: &impl Provider,
) -> Result<(), CallError> {
    let mut paid = Vec::new();
    for destination in &plan.destinations {
        match destination {
            Destination::Script(script) => paid.push(script.as_slice()),
            Destination::Stranger(id) => return Err(CallError::UnknownPayee(id.clone())),
            Destination::Contract { locking, is_minted, has_tokens, is_state_readable, place } => {
                let rules = locking.0.parts.program.cash_rules;
                let contract = &locking.0.parts.contract;
                let why = match (contract.origin, is_minted) {
                    (Some(_), false) => "which has an identity that the coin would lack".into(),
                    (None | Some(Origin::Genesis), true) => {
                        "as a minted coin, and it does not declare `identity Minted`".into()
                    }
                    (None, false) if locking.0.cargo.is_minting => {
                        "which splits, and so needs a minting NFT that the coin would lack".into()
                    }
                    _ if locking.0.cargo.has_purse => {
                        "which has a purse that the coin would lack".into()
                    }
                    _ if *has_tokens && !locking.0.cargo.has_tokens => {
                        "which holds no tokens, and would burn these".into()
                    }
                    _ if locking.0.cargo.has_nft && rules != plan.spend.held.cash_rules() => {
                        "which was built for other rules, and may store its state otherwise".into()
                    }
                    _ if contract.private_layout.is_some() => {
                        "whose layout is private, so that only it can write its state".into()
                    }
                    _ if !is_state_readable => {
                        format!("with a state that is not its `{}`", escaped(&contract.state))
                    }
                    _ => match locking.check_budget(provider.has_policy()) {
                        Ok(()) => continue,
                        Err(error) => format!("where {error}"),
                    },
                };
                return Err(at(place, format!("pays `{}`, {why}", escaped(&contract.name))));
            }
        }
    }
    let (target, network) = (plan.spend.held.target(), provider.network());
    Addresses { target, network, given, paid: &paid }
        .check(&plan.spend.definition().args, &plan.spend.args)
}

pub(super) fn at(output: &Place, why: String) -> CallError {
    CallError::UnsafePayee { what: format!("the output at {}", escaped(output)), why }
}

/// Refuses a deployment whose props, first state or constants name an unsafe address.
pub(super) fn check_deployment(
    locking: &Locking,
    terms: &Terms<'_>,
    state: &Value,
    given: &[Address],
    network: Network,
) -> Result<(), CallError> {
    let (contract, target) = (&locking.0.parts.contract, locking.0.parts.target);
    let mut fixed = Vec::new();
    for path in &terms.paths {
        for output in path.ending.outputs() {
            if let Payee::Script { script } = output.payee {
                let scripts = fixed_scripts(terms, terms.id(path.method, script));
                fixed.extend(scripts.into_iter().map(|script| (script, &output.place)));
            }
        }
    }
    fixed.retain(|(script, _)| danger(target, script).is_some());
    let paid: Vec<&[u8]> = fixed.iter().map(|(script, _)| *script).collect();
    let addresses = Addresses { target, network, given, paid: &paid };
    addresses.check(&contract.props, &locking.0.props)?;
    addresses.check(&contract.state, state)?;
    let constant = fixed.iter().find_map(|(script, place)| Some((place, danger(target, script)?)));
    constant.map_or(Ok(()), |(place, why)| Err(at(place, format!("has a payee that {why}"))))
}

/// The constants and props that `root` is, or chooses among.
fn fixed_scripts<'a>(terms: &Terms<'a>, root: TermId) -> Vec<&'a [u8]> {
    let (mut pending, mut found) = (vec![root], Vec::new());
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(term) = pending.pop().map(|id| &terms.all[id]) {
        let choices = match (term.known, term.op) {
            (Some(value), _) => {
                found.extend(value.scalars().into_iter().filter_map(|scalar| match scalar {
                    Value::Bytes(script) => Some(script.as_slice()),
                    _ => None,
                }));
                continue;
            }
            (_, Op::Narrow(_) | Op::At) => &term.operands[..1],
            (_, Op::Cond) => &term.operands[1..],
            (_, Op::Array) => &term.operands[..],
            _ => continue,
        };
        pending.extend(choices.iter().filter(|id| seen.insert(**id)));
    }
    found
}
