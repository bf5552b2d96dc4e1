//! Recipes: small programs over byte strings that make unlocking items, hints and filled holes.

use dashu_int::IBig;
use dashu_int::ops::{Abs, DivEuclid, RemEuclid};
use serde::{Deserialize, Serialize};

use crate::hash;
use crate::script::number;

/// No item of a real spend comes near this; a step that would pass it gives the empty item.
const MAX_ITEM: usize = 1 << 17;
/// Wider operands are garbage too, and would make arithmetic slow.
const MAX_NUMBER: usize = 4_096;
/// Once a run holds this many bytes, its further steps give the empty item.
const MAX_TOTAL: usize = 1 << 28;

/// What a recipe can ask of the call and its transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Source {
    /// A scalar of the props, by its position in `Value::scalars`: a script number for an integer,
    /// a Boolean or a variant, and otherwise its bytes.
    Prop(usize),
    /// A scalar argument, likewise. A signature comes without its type byte: bare DER on OP_CAT
    /// Layer; on tapscript 64 bytes, with `Sighash::All` signed as the default type. The scalars of
    /// `Method::aspects` are numbered on from the arguments.
    Arg(usize),
    /// An item of an unlocking stack, from the bottom.
    Item(usize),
    /// The current state, as `layout::encode` gives it.
    State,
    /// What a signature over the whole transaction signs: the 320-byte preimage on OP_CAT Layer;
    /// on tapscript the 212 bytes under the `TapSighash` tag, from the epoch byte on.
    Preimage,
    /// The outputs that follow the ending's own, joined: in the 72-byte hashed form on OP_CAT
    /// Layer, serialised on tapscript. A state output is among them.
    Outputs,
    /// Every input's outpoint, joined.
    Outpoints,
    /// Every spent value in 8 bytes, joined.
    Amounts,
    /// Every spent script, joined: hashed on OP_CAT Layer, after its length on tapscript.
    Scripts,
    /// Every input's sequence, joined.
    Sequences,
    /// OP_CAT Layer: the bare DER signature of the preimage under `BINDING_SECRET`.
    BindingSignature,
    /// Tapscript: the BIP-340 challenge of the sighash with the generator as nonce and as key.
    /// Its last byte must be made to lie in `0x01..=0x7e`, by changing the fee input's sequence.
    Challenge,
    /// The coin's parent up to its first output, as its txid covers it.
    ParentHead,
    /// The parent's outputs and lock time, as its txid covers them.
    ParentTail,
    /// The outputs before the ending's own, joined as `Outputs` are.
    EarlierOutputs,
    /// OP_CAT Layer: the data of the coin at this input.
    Data(usize),
    /// OP_CAT Layer: the SHA-256 of each spent coin's data, joined.
    DataHashes,
    /// The coin's identity.
    Identity,
    /// The position of the parent's input that prescribed the coin, or that is its genesis.
    ParentInput,
    /// The transaction that made that input's coin, as its txid covers it; empty for a genesis.
    Grandparent,
    /// That coin's identity.
    Minter,
}

/// An operation on items. Numbers are script numbers of any length, and truth is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Function {
    Cat,
    /// `bytes, count`: the first `count` bytes, or all if there are fewer.
    Take,
    /// `bytes, count`: what follows them.
    Skip,
    Size,
    /// `number, width`, as `OP_NUM2BIN`.
    Pad,
    /// The minimal encoding, as `OP_BIN2NUM`.
    Trim,
    /// The last operand picks one of the others, counting back from the one before it.
    Choose,
    Equal,
    Less,
    Add,
    Sub,
    Mul,
    /// Truncating, with `Rem`.
    Div,
    Rem,
    /// Leaving a remainder that is never negative, with `Modulo`.
    Floor,
    Modulo,
    Abs,
    Min,
    Max,
    Sha256,
    Ripemd160,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Step {
    Bytes(#[serde(with = "hex")] Vec<u8>),
    Read(Source),
    /// A function of earlier steps.
    Apply(Function, Vec<u32>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub(crate) steps: Vec<Step>,
    /// The steps whose items are wanted, in order.
    pub(crate) results: Vec<u32>,
}

impl Recipe {
    /// The results. A step that makes no sense gives the empty item instead of an error, so that a
    /// bad call is still built and the script does the refusing.
    pub(crate) fn run(&self, mut read: impl FnMut(Source) -> Vec<u8>) -> Vec<Vec<u8>> {
        let mut items: Vec<Vec<u8>> = Vec::with_capacity(self.steps.len());
        let mut total: usize = 0;
        for step in &self.steps {
            let item: Vec<u8> = match step {
                _ if total > MAX_TOTAL => Vec::new(),
                Step::Bytes(bytes) => bytes.clone(),
                Step::Read(source) => read(*source),
                Step::Apply(function, operands) => {
                    let operands =
                        operands.iter().map(|at| items.get(*at as usize).map(Vec::as_slice));
                    let operands: Option<Vec<&[u8]>> = operands.collect();
                    operands.and_then(|operands| function.apply(&operands)).unwrap_or_default()
                }
            };
            total += item.len();
            items.push(item);
        }
        self.results.iter().map(|at| items.get(*at as usize).cloned().unwrap_or_default()).collect()
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = Source> {
        self.steps.iter().filter_map(|step| match step {
            Step::Read(source) => Some(*source),
            _ => None,
        })
    }

    /// Whether every reference is to a step that has been made by then.
    pub(crate) fn is_ordered(&self) -> bool {
        let before = |ids: &[u32], end: usize| ids.iter().all(|id| (*id as usize) < end);
        before(&self.results, self.steps.len())
            && self.steps.iter().enumerate().all(|(index, step)| match step {
                Step::Apply(_, operands) => before(operands, index),
                _ => true,
            })
    }
}

impl Function {
    pub(crate) fn apply(self, operands: &[&[u8]]) -> Option<Vec<u8>> {
        let count = |item: &[u8]| usize::try_from(operand(item)?).ok().filter(|n| *n <= MAX_ITEM);
        Some(match (self, operands) {
            (Function::Cat, [a, b]) if a.len() + b.len() <= MAX_ITEM => [*a, *b].concat(),
            (Function::Take, [bytes, n]) => bytes[..count(n)?.min(bytes.len())].to_vec(),
            (Function::Skip, [bytes, n]) => bytes.get(count(n)?..)?.to_vec(),
            (Function::Size, [bytes]) => number::encode(&bytes.len().into()),
            (Function::Pad, [value, width]) => {
                number::encode_padded(&operand(value)?, count(width)?)?
            }
            (Function::Choose, [choices @ .., n]) => choices.iter().rev().nth(count(n)?)?.to_vec(),
            (Function::Equal, [a, b]) => number::encode(&(a == b).into()),
            (Function::Sha256, [bytes]) => hash::sha256(bytes).to_vec(),
            (Function::Ripemd160, [bytes]) => hash::ripemd160(bytes).to_vec(),
            (Function::Trim, [a]) => number::encode(&operand(a)?),
            (Function::Abs, [a]) => number::encode(&operand(a)?.abs()),
            (_, [a, b]) => number::encode(&self.arithmetic(operand(a)?, operand(b)?)?),
            _ => return None,
        })
    }

    fn arithmetic(self, a: IBig, b: IBig) -> Option<IBig> {
        Some(match self {
            Function::Less => (a < b).into(),
            Function::Add => a + b,
            Function::Sub => a - b,
            Function::Mul => a * b,
            Function::Min => a.min(b),
            Function::Max => a.max(b),
            _ if b.is_zero() => return None,
            Function::Div => a / b,
            Function::Rem => a % b,
            Function::Floor => a.div_euclid(b),
            Function::Modulo => a.rem_euclid(b).into(),
            _ => return None,
        })
    }
}

fn operand(item: &[u8]) -> Option<IBig> {
    (item.len() <= MAX_NUMBER).then(|| number::decode(item))
}
