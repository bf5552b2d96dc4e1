//! Lines of the source that take kilobytes of script.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Auditor, Scope};
use crate::artifact::Script;
use crate::ir::{Code, Place};

/// The bytes in one script from which a line is reported.
const COSTLY_BYTES: usize = 2_000;

type Line<'a> = (&'a str, u32);

fn line(place: &Place) -> Line<'_> {
    (&place.file, place.line)
}

impl Auditor<'_> {
    pub(super) fn costs(&mut self, scripts: &[Script<'_>]) {
        let contract = self.contract;
        // The covenant has these places, and the author cannot shorten it.
        let plumbing: FxHashSet<&Place> =
            contract.methods.iter().map(|it| &it.place).chain([&contract.place]).collect();
        let mut costly: BTreeMap<Line<'_>, (usize, &Place)> = BTreeMap::new();
        for cost in scripts.iter().flat_map(|it| costly_lines(it, &plumbing)) {
            let worst = costly.entry(line(cost.1)).or_insert(cost);
            *worst = cost.max(*worst);
        }
        if costly.is_empty() {
            return;
        }
        for (index, method) in contract.methods.iter().enumerate() {
            let lines: FxHashSet<Line<'_>> =
                method.graph.iter().map(|(_, node)| line(&node.place)).collect();
            for (bytes, place) in lines.iter().filter_map(|line| costly.get(line)) {
                let message = format!("this line takes {bytes} bytes of script");
                self.report(Code::CostlyLine, Scope::Method(index), place, message);
            }
        }
    }
}

/// The bytes of each costly line, and its first place.
fn costly_lines<'a>(script: &Script<'a>, skipped: &FxHashSet<&Place>) -> Vec<(usize, &'a Place)> {
    let mut lines: FxHashMap<Line<'a>, (usize, &Place)> = FxHashMap::default();
    for (place, size) in script.costs().into_iter().filter(|(place, _)| !skipped.contains(place)) {
        let (bytes, first) = lines.entry(line(place)).or_insert((0, place));
        *first = place.min(*first);
        *bytes += size;
    }
    lines.into_values().filter(|(bytes, _)| *bytes >= COSTLY_BYTES).collect()
}
