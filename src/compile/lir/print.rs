//! The low-level IR as text: one line for each node, as `v7 = OP_CAT v3, v5 : 40 bytes`.

use std::fmt::{self, Write};

use super::{Graph, Id, Kind, Len, Routine, Scope};
use crate::script::op;

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

impl Graph {
    /// The nodes that the script needs for `root`, and those that define its items and holes.
    pub(crate) fn listing(&self, root: Id) -> String {
        let (mut roots, mut shown) = (vec![root], Vec::new());
        loop {
            let live = self.live(&roots);
            if live == shown {
                break;
            }
            roots.extend(live.iter().filter_map(|id| match self[*id].kind {
                Kind::Item { value, .. } | Kind::Hole(value) => Some(value),
                _ => None,
            }));
            shown = live;
        }
        let mut text = String::new();
        for id in shown {
            self.write_line(&mut text, id).expect("a string takes any text");
        }
        text
    }

    fn write_line(&self, text: &mut String, id: Id) -> fmt::Result {
        let node = &self[id];
        write!(text, "{id} = {}", self.name(&node.kind))?;
        for (at, operand) in node.operands.iter().enumerate() {
            write!(text, "{} {operand}", if at == 0 { "" } else { "," })?;
        }
        match node.len {
            Len { max: 0, .. } => {}
            Len { min, max } if min == max => write!(text, " : {max} bytes")?,
            Len { min, max } => write!(text, " : {min} to {max} bytes")?,
        }
        if node.scope != Scope::ROOT {
            write!(text, ", in {}", node.scope)?;
        }
        for check in self.attached.get(&id).into_iter().flatten() {
            write!(text, ", needs {check}")?;
        }
        writeln!(text)
    }

    fn name(&self, kind: &Kind) -> String {
        match kind {
            Kind::Const(bytes) => format!("const 0x{}", hex::encode(bytes)),
            Kind::Source(source) => format!("source {source:?}"),
            Kind::OffChain(function) => format!("off chain {function:?}"),
            Kind::Hole(value) => format!("hole for {value}"),
            Kind::Item { value, .. } => format!("item for {value}"),
            Kind::Op(opcode) if let Some(routine) = Routine::of(*opcode) => format!("{routine:?}"),
            Kind::Op(opcode) if self.inline(*opcode).is_some() => "Inline".into(),
            Kind::Op(opcode) | Kind::Wait(opcode) => op::name(self.target, *opcode),
            Kind::Look(look) => {
                let codes = look.codes().into_iter().map(|code| code.assembly(self.target));
                codes.collect::<Vec<String>>().join(" ")
            }
            Kind::Choose => "choose".into(),
            Kind::Size => "size".into(),
            Kind::Sized(_) => "check length of".into(),
            Kind::Split => "split".into(),
            Kind::Part(position) => format!("result {position} of"),
            Kind::Slice { start, .. } => format!("slice from {start} of"),
            Kind::Pin(_) => "pin".into(),
            Kind::Verify => "verify".into(),
            Kind::JoinsTo => "verify equal".into(),
            Kind::If => "if".into(),
            Kind::Block { effects, .. } => format!("block of {effects} effects:"),
        }
    }
}
