//! Recipes: small programs over byte strings that make unlocking items, hints and filled holes.

use std::ops::Range;

use dashu_int::IBig;
use dashu_int::ops::{Abs, DivEuclid, RemEuclid};
use serde::{Deserialize, Serialize};

use crate::hash;
use crate::ir::{Gate, Type};
use crate::script::number;

/// No signature of any kind is longer.
pub(crate) const MAX_DER_SIGNATURE: usize = 72;
/// No block has room for a longer item.
const MAX_ITEM: usize = 4_000_000;
/// The widest operand of arithmetic, in bytes: four times the widest integer of the language.
pub(crate) const MAX_NUMBER: usize = 4_096;
/// The most bytes that all the steps of one run may make.
const MAX_TOTAL: usize = 1 << 28;

/// Room enough for the steps of most recipes.
const USUAL_BYTES: usize = 1_000;

/// A recipe that would take too much time or memory. It has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum OverLimit {
    #[error("an item is over the limit of {MAX_ITEM} bytes")]
    Item,
    #[error("a number is over the limit of {MAX_NUMBER} bytes")]
    Number,
    #[error("the items are over the limit of {MAX_TOTAL} bytes in all")]
    Total,
}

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
    /// The current state, as `storage::encode` gives it.
    State,
    /// What a signature over the whole transaction signs: the 320-byte preimage on OP_CAT Layer;
    /// on tapscript the 212 bytes under the `TapSighash` tag, from the epoch byte on; on
    /// Bitcoin Cash the SHA-256 of the preimage.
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
    /// The bare DER signature of the preimage under `BINDING_SECRET`.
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
    /// The data of the coin at this input: its state, and what follows that.
    Data(usize),
    /// OP_CAT Layer: the SHA-256 of each spent coin's data, joined.
    DataHashes,
    /// What follows the coin's state: its identity, or on Bitcoin Cash its lineage.
    Identity,
    /// The position of the parent's input that prescribed the coin, or that is its genesis.
    ParentInput,
    /// The transaction that made that input's coin, as its txid covers it; empty for a genesis.
    Grandparent,
    /// That coin's identity.
    Minter,
    /// For a floating coin: how many inputs later its keeper is, or 0.
    KeeperDistance,
    /// That keeper's state, and what follows that. Both are empty without one.
    KeeperState,
    KeeperIdentity,
    /// The data of the companion this many inputs earlier.
    DataBefore(usize),
    /// How many bytes at the start of `Scripts` are copies of the coin's own, after the first copy
    /// and up to this many more.
    OwnScripts(usize),
    /// Bitcoin Cash: the data of each new coin of another contract whose commitment is a hash.
    Published,
    /// Bitcoin Cash: as many zeros as make the unlocking script long enough for its budgets.
    Padding,
}

impl Source {
    /// The most bytes that a prop or an argument of this type has, within its bounds.
    pub(crate) fn longest_scalar(ty: &Type) -> usize {
        let number = ty.range().map(|range| range.bits() / 8 + 1);
        number.or(ty.lengths().map(|(_, max)| max)).unwrap_or(MAX_DER_SIGNATURE)
    }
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
    /// Two byte strings, bit by bit.
    Bitwise(Gate),
}

/// How one step of a recipe makes its item.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Formula {
    Bytes(#[serde(with = "hex")] Vec<u8>),
    Read(Source),
    /// A function of earlier steps.
    Apply(Function, Vec<u32>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub(crate) steps: Vec<Formula>,
    /// The steps whose items are wanted, in order.
    pub(crate) results: Vec<u32>,
}

impl Recipe {
    /// The results. A step with no value, such as a division by zero, gives the empty item. Only a
    /// call that the source refuses has one, and it is still built, so that the script refuses it.
    pub(crate) fn run(
        &self,
        mut read: impl FnMut(Source) -> Vec<u8>,
    ) -> Result<Vec<Vec<u8>>, OverLimit> {
        // Each item is a span of one buffer, and a piece of an earlier item is not copied.
        let (mut buffer, mut total) = (Vec::with_capacity(USUAL_BYTES), 0);
        let mut spans: Vec<Range<usize>> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let start = buffer.len();
            let span = match step {
                Formula::Bytes(bytes) => appended(&mut buffer, bytes),
                Formula::Read(source) => appended(&mut buffer, &read(*source)),
                Formula::Apply(function, of) => {
                    let item = |at: &u32| &buffer[spans[*at as usize].clone()];
                    let operands: &[&[u8]] = match &of[..] {
                        [only] => &[item(only)],
                        [first, second] => &[item(first), item(second)],
                        _ => &Vec::from_iter(of.iter().map(item)),
                    };
                    function.check_limits(operands)?;
                    match function.piece(operands) {
                        Some((at, piece)) => {
                            let whole = spans[of[at] as usize].start;
                            whole + piece.start..whole + piece.end
                        }
                        None => match function.apply(operands) {
                            Some(made) => appended(&mut buffer, &made),
                            None => start..start,
                        },
                    }
                }
            };
            total += span.len();
            if total > MAX_TOTAL {
                return Err(OverLimit::Total);
            }
            spans.push(span);
        }
        Ok(self.results.iter().map(|at| buffer[spans[*at as usize].clone()].to_vec()).collect())
    }

    /// The most bytes in each result, given the most in each source.
    pub(crate) fn longest(&self, read: impl Fn(Source) -> usize) -> Vec<usize> {
        let mut lengths: Vec<usize> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            lengths.push(match step {
                Formula::Bytes(bytes) => bytes.len(),
                Formula::Read(source) => read(*source),
                Formula::Apply(function, operands) => {
                    let count = operands.last().and_then(|at| match &self.steps[*at as usize] {
                        Formula::Bytes(bytes) => count(bytes),
                        _ => None,
                    });
                    let operands: Vec<usize> =
                        operands.iter().map(|at| lengths[*at as usize]).collect();
                    function.longest(&operands, count).min(MAX_ITEM)
                }
            });
        }
        self.results.iter().map(|at| lengths[*at as usize]).collect()
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = Source> {
        self.steps.iter().filter_map(|step| match step {
            Formula::Read(source) => Some(*source),
            _ => None,
        })
    }

    /// Whether every reference is to a step that has been made by then.
    pub(crate) fn is_ordered(&self) -> bool {
        let before = |ids: &[u32], end: usize| ids.iter().all(|id| (*id as usize) < end);
        before(&self.results, self.steps.len())
            && self.steps.iter().enumerate().all(|(index, step)| match step {
                Formula::Apply(_, operands) => before(operands, index),
                _ => true,
            })
    }
}

impl Function {
    fn check_limits(self, operands: &[&[u8]]) -> Result<(), OverLimit> {
        let numbers: &[&[u8]] = match self {
            Function::Cat | Function::Size | Function::Equal => &[],
            Function::Sha256 | Function::Ripemd160 | Function::Bitwise(_) => &[],
            Function::Take | Function::Skip | Function::Choose => {
                &operands[operands.len().saturating_sub(1)..]
            }
            _ => operands,
        };
        if numbers.iter().any(|number| number.len() > MAX_NUMBER) {
            return Err(OverLimit::Number);
        }
        match (self, operands) {
            (Function::Cat, [a, b]) if a.len() + b.len() > MAX_ITEM => Err(OverLimit::Item),
            (Function::Pad, [_, width]) if number::decode(width) > MAX_ITEM.into() => {
                Err(OverLimit::Item)
            }
            _ => Ok(()),
        }
    }

    /// The most bytes in the result. `count` is the last operand, if that is a constant.
    fn longest(self, operands: &[usize], count: Option<usize>) -> usize {
        let [first, last] = [operands.first(), operands.last()].map(|end| *end.unwrap_or(&0));
        match self {
            Function::Cat | Function::Mul => first + last,
            Function::Take => count.map_or(first, |count| count.min(first)),
            Function::Skip => first.saturating_sub(count.unwrap_or(0)),
            Function::Size => number::encode(&first.into()).len(),
            Function::Pad => count.unwrap_or(MAX_ITEM),
            Function::Trim | Function::Abs | Function::Div | Function::Floor => first,
            Function::Rem | Function::Modulo => last,
            Function::Choose | Function::Min | Function::Max | Function::Bitwise(_) => {
                operands.iter().copied().max().unwrap_or(0)
            }
            Function::Equal | Function::Less => 1,
            Function::Add | Function::Sub => first.max(last) + 1,
            Function::Sha256 => 32,
            Function::Ripemd160 => 20,
        }
    }

    /// If the result is a piece of an operand: which operand, and which of its bytes.
    fn piece(self, operands: &[&[u8]]) -> Option<(usize, Range<usize>)> {
        match (self, operands) {
            (Function::Take, [bytes, n]) => Some((0, 0..count(n)?.min(bytes.len()))),
            (Function::Skip, [bytes, n]) => Some((0, count(n)?.min(bytes.len())..bytes.len())),
            (Function::Choose, [choices @ .., n]) => {
                let at = choices.len().checked_sub(count(n)?)?.checked_sub(1)?;
                Some((at, 0..choices[at].len()))
            }
            _ => None,
        }
    }

    /// Any result that is no [piece](Function::piece).
    fn apply(self, operands: &[&[u8]]) -> Option<Vec<u8>> {
        Some(match (self, operands) {
            (Function::Cat, [a, b]) => [*a, *b].concat(),
            (Function::Size, [bytes]) => number::encode(&bytes.len().into()),
            (Function::Pad, [value, width]) => {
                number::encode_padded(&number::decode(value), count(width)?)?
            }
            (Function::Equal, [a, b]) => number::encode(&(a == b).into()),
            (Function::Sha256, [bytes]) => hash::sha256(bytes).to_vec(),
            (Function::Ripemd160, [bytes]) => hash::ripemd160(bytes).to_vec(),
            (Function::Bitwise(gate), [a, b]) => gate.apply(a, b),
            (Function::Trim, [a]) => number::encode(&number::decode(a)),
            (Function::Abs, [a]) => number::encode(&number::decode(a).abs()),
            (_, [a, b]) => number::encode(&self.arithmetic(number::decode(a), number::decode(b))?),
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

fn appended(buffer: &mut Vec<u8>, item: &[u8]) -> Range<usize> {
    buffer.extend_from_slice(item);
    buffer.len() - item.len()..buffer.len()
}

fn count(item: &[u8]) -> Option<usize> {
    number::decode(item).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(function: Function, operands: [Vec<u8>; 2]) -> Result<Vec<u8>, OverLimit> {
        let mut steps = Vec::from(operands.map(Formula::Bytes));
        steps.push(Formula::Apply(function, vec![0, 1]));
        let recipe = Recipe { steps, results: vec![2] };
        let result = recipe.run(|_| unreachable!())?.concat();
        assert!(result.len() <= recipe.longest(|_| unreachable!())[0], "{function:?}");
        Ok(result)
    }

    #[test]
    fn a_limit_is_an_error_and_never_a_value() {
        let count = |count: usize| number::encode(&count.into());
        let long = vec![7; 200_000];
        assert_eq!(apply(Function::Cat, [long.clone(), vec![8]]).unwrap().len(), 200_001);
        assert_eq!(apply(Function::Skip, [long.clone(), count(199_999)]), Ok(vec![7]));
        assert_eq!(apply(Function::Take, [long.clone(), count(1 << 30)]), Ok(long.clone()));
        assert_eq!(apply(Function::Add, [long, vec![1]]), Err(OverLimit::Number));
        assert_eq!(apply(Function::Cat, [vec![7; MAX_ITEM], vec![8]]), Err(OverLimit::Item));
        assert_eq!(apply(Function::Pad, [vec![1], count(MAX_ITEM + 1)]), Err(OverLimit::Item));

        let steps = vec![Formula::Read(Source::State); MAX_TOTAL / MAX_ITEM + 1];
        let greedy = Recipe { steps, results: Vec::new() };
        assert_eq!(greedy.run(|_| vec![0; MAX_ITEM]), Err(OverLimit::Total));
    }
}
