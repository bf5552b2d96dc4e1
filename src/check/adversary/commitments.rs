//! Opens a commitment in a second way: two arguments of free length that are hashed or signed
//! together give the same bytes wherever they are cut.

use super::Trial;
use super::forgery::{Forgery, map_scalars, scalar_paths};
use super::judge::{self, Ruling};
use crate::ir::eval::Run;
use crate::ir::{Type, Value};
use crate::runtime::signed::Sent;
use crate::runtime::unlock::Spend;

/// The most arguments to pair up.
const MAX_ARGUMENTS: usize = 8;
/// How far the cut is moved each way, in bytes.
const MAX_SHIFT: usize = 64;

impl Trial {
    pub(super) fn second_openings(&mut self) {
        let spend: Spend = self.spend().clone();
        let ty: &Type = &spend.definition().args;
        let names: Vec<String> = scalar_paths("args", ty);
        let scalars = ty.scalars().into_iter().zip(spend.args.scalars()).enumerate();
        let free = scalars.filter_map(|(at, scalar)| match scalar {
            (Type::Bytes { min, max }, Value::Bytes(bytes)) if min < max => Some((at, &bytes[..])),
            _ => None,
        });
        let free: Vec<(usize, &[u8])> = free.take(MAX_ARGUMENTS).collect();
        for left in &free {
            for right in free.iter().filter(|right| right.0 != left.0) {
                if let Some(args) = second_opening(&spend, *left, *right) {
                    let (left, right): (&str, &str) = (&names[left.0], &names[right.0]);
                    self.reopen(format!("bytes move between `{left}` and `{right}`"), args);
                }
            }
        }
    }

    fn reopen(&mut self, cheat: String, args: Value) -> Option<()> {
        let mut forgery: Forgery = self.honest.clone();
        forgery.retell(self.victim, None, |_, own| *own = args)?;
        let sent: Sent = forgery.sign()?;
        let ruling: Ruling = match judge::rule(&forgery, &sent) {
            Ruling::Lawful => Ruling::Unlawful(
                "the same commitment opens with another outcome; fix the length of one".to_owned(),
            ),
            other => other,
        };
        self.note(cheat, ruling, &sent, false);
        Some(())
    }
}

/// Arguments in which the two are cut elsewhere, and with which the source prescribes other outputs.
fn second_opening(spend: &Spend, left: (usize, &[u8]), right: (usize, &[u8])) -> Option<Value> {
    let (both, cut): (Vec<u8>, usize) = ([left.1, right.1].concat(), left.1.len());
    let with = |bytes: &[u8], cut: usize| {
        map_scalars(&spend.args, &mut |at, own| match at {
            _ if at == left.0 => Value::Bytes(bytes[..cut].to_vec()),
            _ if at == right.0 => Value::Bytes(bytes[cut..].to_vec()),
            _ => own.clone(),
        })
    };
    let run = |args: &Value| spend.held.evaluate(spend.method, args, None, None);
    // Bytes that can simply be changed are no commitment.
    let is_committed = |at: usize| {
        let mut changed: Vec<u8> = both.clone();
        changed[at] ^= 1;
        run(&with(&changed, cut)).fault.is_some()
    };
    let honest: Run<'_> = run(&spend.args);
    let cuts = cut.saturating_sub(MAX_SHIFT)..=both.len().min(cut + MAX_SHIFT);
    cuts.filter(|other| *other != cut).find_map(|other| {
        let args: Value = with(&both, other);
        let Run { fault, outputs, .. } = run(&args);
        (fault.is_none() && outputs != honest.outputs && is_committed(other.min(cut)))
            .then_some(args)
    })
}
