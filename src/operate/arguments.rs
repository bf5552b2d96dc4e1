//! Values as people paste them, and the signatures that they leave out.

use crate::chain::standard;
use crate::ir::{Method, Op, Signature, Type, Value};
use crate::{Address, CallError, Dynamic, DynamicCall, Instance, PubKey, SharedSigner, Sig, Twin};

/// `given`, with the hash of each address that stands where a key's hash belongs, and a signature
/// for each public key that stands where one of those does. What fits no rule is left to be refused.
pub(super) fn pasted(ty: &Type, given: &Dynamic) -> Dynamic {
    filled(ty, Some(given), &mut |named| named.map(Sig::of)).unwrap_or_else(|| given.clone())
}

/// `sign` is asked for each signature that is left out or named by its key, in a fixed order.
fn filled(
    ty: &Type,
    given: Option<&Dynamic>,
    sign: &mut dyn FnMut(Option<PubKey>) -> Option<Sig>,
) -> Option<Dynamic> {
    match (ty, given) {
        (Type::Sig(_), None) => sign(None).map(Dynamic::Sig),
        (Type::Sig(_), Some(Dynamic::Text(text))) if let Ok(key) = text.parse() => {
            sign(Some(key)).map(Dynamic::Sig)
        }
        (Type::Bytes { min: 20, max: 20 }, Some(Dynamic::Text(text)))
            if let Some(hash) = key_hash(text) =>
        {
            Some(Dynamic::Bytes(hash))
        }
        (Type::Array(element, length), None) => (0..*length)
            .map(|_| filled(element, None, sign))
            .collect::<Option<_>>()
            .map(Dynamic::Array),
        (Type::Array(element, _), Some(Dynamic::Array(parts))) => {
            let parts = parts.iter().map(|part| filled(element, Some(part), sign));
            parts.collect::<Option<_>>().map(Dynamic::Array)
        }
        (Type::Record(_), None) => {
            let made = filled(ty, Some(&().into()), sign)?;
            matches!(&made, Dynamic::Record(parts) if parts.len() == ty.parts().len())
                .then_some(made)
        }
        (Type::Record(shape), Some(record @ Dynamic::Record(given))) => {
            let mut parts = given.clone();
            for field in &shape.fields {
                let own = record.get(&field.name);
                let Some(part) = filled(&field.ty, own, sign) else { continue };
                let is_own =
                    |(_, part): &(_, Dynamic)| own.is_some_and(|own| std::ptr::eq(own, part));
                match given.iter().position(is_own) {
                    Some(at) => parts[at].1 = part,
                    None => parts.push((field.name.clone(), part)),
                }
            }
            Some(Dynamic::Record(parts))
        }
        (_, given) => given.cloned(),
    }
}

/// The key's hash that a P2PKH or P2WPKH address pays.
fn key_hash(text: &str) -> Option<Vec<u8>> {
    let address: Address = text.parse().ok()?;
    match (address.script(), standard::witness_program(address.script())) {
        (_, Some((0, hash))) if hash.len() == 20 => Some(hash.to_vec()),
        (script @ [_, _, _, hash @ .., _, _], _) if standard::is_p2pkh(script) => {
            Some(hash.to_vec())
        }
        _ => None,
    }
}

/// A call whose signature arguments are being chosen.
pub(super) struct Signing<'a> {
    pub(super) coin: &'a Instance,
    /// The first is the payer's.
    pub(super) signers: &'a [SharedSigner],
    /// Whether other parties will sign after these.
    pub(super) will_travel: bool,
}

impl Signing<'_> {
    /// `call`, with each signature that it leaves out made by the key that the contract checks it
    /// against. Where that key is not at hand, the signature is absent if the contract allows that,
    /// and otherwise left to its owner or, if none will sign, made by the payer and refused.
    pub(super) fn complete(&self, call: &DynamicCall) -> Result<DynamicCall, CallError> {
        let methods = &self.coin.held.contract().methods;
        let method = crate::runtime::call::find_method(methods, &call.method)?;
        let build = |choose: &dyn Fn(usize) -> Sig| {
            let mut left_out = 0..;
            let mut sign = |named: Option<PubKey>| match named {
                Some(key) => Some(self.by(key).unwrap_or(Sig::of(key))),
                None => left_out.next().map(choose),
            };
            filled(&methods[method].args, Some(&call.args), &mut sign).unwrap_or(call.args.clone())
        };
        let evaluate = |args: Dynamic| -> Result<_, CallError> {
            Ok(self.coin.held.evaluate(method, &args.encode(&methods[method].args)?, None, None))
        };

        // A numbered stand-in refuses where it is checked, and so shows its key. That may hide the
        // checks after it until the next round.
        let mut keys: Vec<(usize, PubKey)> = Vec::new();
        let key_of =
            |keys: &[(usize, PubKey)], at| keys.iter().find(|it| it.0 == at).map(|it| it.1);
        loop {
            let run =
                evaluate(build(&|at| key_of(&keys, at).map_or_else(|| stand_in(at), Sig::of)))?;
            let found = checked(&methods[method], &run.values);
            if found.is_empty() {
                break;
            }
            keys.extend(found);
        }
        let choice = |at, otherwise: &dyn Fn(PubKey) -> Sig| match key_of(&keys, at) {
            Some(key) => self.by(key).unwrap_or_else(|| otherwise(key)),
            None => Sig::by(self.signers[0].clone()),
        };
        let alone = build(&|at| choice(at, &|_| Sig::absent()));
        let args = match evaluate(alone.clone())?.fault {
            None => alone,
            Some(_) if self.will_travel => build(&|at| choice(at, &Sig::of)),
            Some(_) => build(&|at| choice(at, &|_| Sig::by(self.signers[0].clone()))),
        };
        Ok(DynamicCall::new(&methods[method].name, args))
    }

    fn by(&self, key: PubKey) -> Option<Sig> {
        self.signers.iter().find(|signer| signer.public() == key).cloned().map(Sig::by)
    }
}

const STAND_IN: &[u8] = b"left out";

fn stand_in(number: usize) -> Sig {
    Sig::raw([STAND_IN, &number.to_le_bytes()].concat())
}

/// Each stand-in that a run has checked, with the key that it was checked against.
fn checked(method: &Method, values: &[Option<Value>]) -> Vec<(usize, PubKey)> {
    let checks = method
        .graph
        .iter()
        .filter(|(id, node)| node.op == Op::CheckSig && values[id.index()].is_some());
    let found =
        checks.filter_map(|(_, node)| match [0, 1].map(|at| &values[node.operands[at].index()]) {
            [Some(Value::Sig(Signature::Unknown(bytes))), Some(Value::Bytes(key))] => {
                let number = usize::from_le_bytes(bytes.strip_prefix(STAND_IN)?.try_into().ok()?);
                Some((number, PubKey::stored(key)?))
            }
            _ => None,
        });
    let mut found: Vec<(usize, PubKey)> = found.collect();
    found.dedup();
    found
}
