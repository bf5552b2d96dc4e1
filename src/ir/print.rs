//! Expressions and outputs as lines of text, for the listings of the compiler's stages.

use std::fmt;

use super::{Node, NodeId, Op, Output, Payee, Tokens, Value};
use crate::text::escaped;

impl fmt::Display for NodeId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "%{}", self.0)
    }
}

/// As `add %1, %2 : Int<0, 9>`.
impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.op.name())?;
        match &self.op {
            Op::Const(value, _) => write!(formatter, " {}", Literal(value))?,
            Op::Read(input, _) => write!(formatter, " {input:?}")?,
            Op::Field(position) => write!(formatter, " {position} of")?,
            Op::Hash(kind) => write!(formatter, " {kind:?}")?,
            Op::Assume(_, region) | Op::Pin(region) => write!(formatter, " in {region},")?,
            _ => {}
        }
        for (at, operand) in self.operands.iter().enumerate() {
            write!(formatter, "{} {operand}", if at == 0 { "" } else { "," })?;
        }
        write!(formatter, " : {}", escaped(&self.ty))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "pay {} to ", self.value)?;
        match &self.payee {
            Payee::Successor { state } => write!(formatter, "the successor, in state {state}")?,
            Payee::KeyHash { hash } => write!(formatter, "the key hash {hash}")?,
            Payee::Script { script } => write!(formatter, "the script {script}")?,
            Payee::Data { bytes } => write!(formatter, "nobody, with the data {bytes}")?,
            Payee::Pushes { bytes } => write!(formatter, "nobody, with the pushes {bytes}")?,
            Payee::Anchor => write!(formatter, "an anchor")?,
            Payee::Purse => write!(formatter, "the purse")?,
            Payee::Contract { id, state, is_minted, .. } => {
                let coin = if *is_minted { "a minted coin" } else { "a coin" };
                write!(formatter, "{coin} of {id}, in state {state}")?;
            }
        }
        if let Some(Tokens { category, amount }) = self.tokens {
            let category = category.map_or("its own".into(), |it| it.to_string());
            write!(formatter, ", with {amount} tokens of {category}")?;
        }
        self.when.map_or(Ok(()), |when| write!(formatter, ", if {when}"))
    }
}

struct Literal<'a>(&'a Value);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Bool(truth) => write!(formatter, "{truth}"),
            Value::Int(number) => write!(formatter, "{number}"),
            Value::Enum(variant) => write!(formatter, "variant {variant}"),
            Value::Bytes(bytes) => write!(formatter, "0x{}", hex::encode(bytes)),
            Value::Sig(_) => formatter.write_str("absent"),
            Value::List(parts) => {
                let parts: Vec<String> = parts.iter().map(|it| Literal(it).to_string()).collect();
                write!(formatter, "[{}]", parts.join(", "))
            }
        }
    }
}
