//! The opcodes that read the transaction, and the outputs that it spends.

use bitcoin::hashes::Hash;
use dashu_int::IBig;

use super::Run;
use crate::chain::token::Prefix;
use crate::chain::vm::machine::Outcome;
use crate::chain::vm::stack::Item;
use crate::chain::{Capability, ScriptError, TxOut};
use crate::script::op::cash;

impl<'a> Run<'a> {
    pub(super) fn inspect(&mut self, opcode: u8) -> Outcome {
        let transaction = self.machine.transaction;
        let (inputs, outputs) = (&transaction.inputs, &transaction.outputs);
        let number: i64 = match opcode {
            cash::INPUTINDEX => self.machine.index as i64,
            cash::TXVERSION => transaction.version.cast_signed().into(),
            cash::TXINPUTCOUNT => inputs.len() as i64,
            cash::TXOUTPUTCOUNT => outputs.len() as i64,
            cash::TXLOCKTIME => transaction.lock_time.into(),
            cash::OUTPOINTINDEX => self.choose(inputs)?.outpoint.vout.into(),
            cash::INPUTSEQUENCENUMBER => self.choose(inputs)?.sequence.into(),
            cash::OUTPOINTTXHASH => {
                let txid = self.choose(inputs)?.outpoint.txid.as_byte_array();
                return self.machine.push(Item::Borrowed(txid));
            }
            cash::INPUTBYTECODE => {
                let script = &self.choose(inputs)?.script_sig;
                return self.machine.push(Item::Borrowed(script));
            }
            cash::UTXOVALUE
            | cash::UTXOBYTECODE
            | cash::UTXOTOKENCATEGORY..=cash::UTXOTOKENAMOUNT => {
                return self.inspect_output(opcode, self.prevouts);
            }
            _ => return self.inspect_output(opcode, outputs),
        };
        self.machine.push_small(number)
    }

    /// The member of `list` whose index is on top of the stack.
    fn choose<T>(&mut self, list: &'a [T]) -> Outcome<&'a T> {
        list.get(self.machine.pop_count(usize::MAX)?).ok_or(ScriptError::NoSuchIndex)
    }

    fn inspect_output(&mut self, opcode: u8, list: &'a [TxOut]) -> Outcome {
        let output = self.choose(list)?;
        let item = match opcode {
            cash::UTXOVALUE | cash::OUTPUTVALUE => {
                return self.machine.push_number(&IBig::from(output.value));
            }
            cash::UTXOBYTECODE | cash::OUTPUTBYTECODE => Item::Borrowed(&output.script),
            _ => {
                self.machine.charge(output.data.len())?;
                let Some(Prefix { category, amount, nft }) = output.prefix() else {
                    return self.machine.push(Item::Borrowed(&[]));
                };
                match opcode {
                    cash::UTXOTOKENCATEGORY | cash::OUTPUTTOKENCATEGORY => {
                        let suffix: &[u8] = match nft.map(|(capability, _)| capability) {
                            None | Some(Capability::Immutable) => &[],
                            Some(Capability::Mutable) => &[1],
                            Some(Capability::Minting) => &[2],
                        };
                        Item::joined(&category.to_bytes(), suffix)
                    }
                    cash::UTXOTOKENCOMMITMENT | cash::OUTPUTTOKENCOMMITMENT => {
                        Item::Borrowed(nft.map_or(&[], |(_, commitment)| commitment))
                    }
                    _ => return self.machine.push_number(&IBig::from(amount)),
                }
            }
        };
        self.machine.push(item)
    }
}
