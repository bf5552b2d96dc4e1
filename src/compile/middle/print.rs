//! A body as text: the expressions in use, and then the tree of regions.

use std::fmt;

use super::{Assertion, Body, Region, Tail};
use crate::ir::Rest;

impl fmt::Display for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let uses = self.root.uses(self.graph());
        for (id, node) in self.graph().iter().filter(|(id, _)| uses[id.index()] > 0) {
            writeln!(formatter, "{id} = {node}")?;
        }
        write_region(formatter, &self.root, "")
    }
}

fn write_region(formatter: &mut fmt::Formatter<'_>, region: &Region, indent: &str) -> fmt::Result {
    writeln!(formatter, "{indent}{}:", region.id)?;
    let indent = format!("{indent}  ");
    for (assertion, _) in &region.assertions {
        match assertion {
            Assertion::Holds(id) => writeln!(formatter, "{indent}assert {id}")?,
            Assertion::Evaluate(id) => writeln!(formatter, "{indent}evaluate {id}")?,
            Assertion::Wait(lock, id) => writeln!(formatter, "{indent}wait for {lock:?} {id}")?,
        }
    }
    match &region.tail {
        Tail::Fork { condition, then, otherwise } => {
            writeln!(formatter, "{indent}if {condition}")?;
            write_region(formatter, then, &indent)?;
            writeln!(formatter, "{indent}else")?;
            write_region(formatter, otherwise, &indent)
        }
        Tail::Ending(ending) => {
            ending.outputs.iter().try_for_each(|output| writeln!(formatter, "{indent}{output}"))?;
            let rest = match ending.rest {
                Rest::Free => "any outputs",
                Rest::Change => "change",
                Rest::Nothing => "nothing",
            };
            writeln!(formatter, "{indent}then {rest}")
        }
    }
}
