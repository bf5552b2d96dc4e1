//! One scheduled script, and what the artifact keeps of it.

use super::lir::Id;
use super::lower::Lowered;
use super::recipes;
use super::schedule::Schedule;
use crate::artifact::program::{Program, Template, Unlock};
use crate::ir::Contract;

pub(crate) struct Script {
    pub(super) lowered: Lowered,
    pub(super) schedule: Schedule,
    /// Whether it starts by dropping an item that the schedule does not have.
    pub(super) is_padded: bool,
}

impl Script {
    pub(super) fn template(self) -> Template {
        let holes = recipes::computing(&self.lowered.lir, &self.schedule.holes);
        Template { depth: 0, holes, instructions: self.schedule.instructions }
    }

    /// The program of a contract that has this one script.
    pub(super) fn serving_all(mut self, contract: &Contract) -> Program {
        let unlocks = (0..contract.methods.len()).map(|it| self.unlock(it, it)).collect();
        Program { unlocks, cash_rules: self.lowered.lir.cash_rules, scripts: vec![self.template()] }
    }

    /// How to call `method`, which is at `position` among those that this script serves.
    pub(super) fn unlock(&mut self, method: usize, position: usize) -> Unlock {
        let Lowered { lir, selector, arguments, .. } = &mut self.lowered;
        let own = self.schedule.own_items.iter().filter(|(owner, _)| *owner == method);
        let items: Vec<Id> =
            own.flat_map(|(_, items)| items).chain(&self.schedule.items).copied().collect();
        let number = lir.number(method);
        let sent: Vec<Id> = items
            .iter()
            .map(|item| if Some(*item) == *selector { number } else { *item })
            .collect();
        Unlock {
            method,
            ending: None,
            script: 0,
            items: recipes::suggesting(lir, &sent),
            args: recipes::recovering(lir, &arguments[position], &items),
        }
    }
}
