//! Coverage as an LCOV tracefile, within the rules by which `genhtml` checks one.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::Coverage;
use crate::text::escaped;

/// One source file's part of the report.
#[derive(Default)]
struct Record {
    /// By name: the line, and the calls that were accepted, or if none was, those that were refused.
    functions: BTreeMap<String, (u32, u64)>,
    /// For each line, the count of each outcome of each row there.
    branches: BTreeMap<u32, Vec<Vec<u64>>>,
}

fn sum<'a>(counts: impl IntoIterator<Item = &'a u64>) -> u64 {
    counts.into_iter().fold(0, |sum, count| sum.saturating_add(*count))
}

impl Coverage {
    /// An LCOV tracefile: a function for each method, a line for each method, ending and check, and
    /// two branches for each check. Paths are relative to the contract's crate.
    pub fn to_lcov(&self) -> String {
        let sheets = self.sheets();
        let mut files: BTreeMap<&str, Record> = BTreeMap::new();
        for sheet in &sheets {
            for method in &sheet.methods {
                let name = format!("{}.{}@{}", sheet.contract, method.name, sheet.target);
                // A comma would end the name.
                let name = escaped(name).to_string().replace(',', ";");
                let endings = method.rows.iter().filter(|row| row.is_ending());
                let calls = match sum(endings.map(|row| &row.accepted)) {
                    0 => sum(method.rows.iter().map(|row| &row.refused)),
                    accepted => accepted,
                };
                let record = files.entry(&method.place.file).or_default();
                let (_, count) = record.functions.entry(name).or_insert((method.place.line, 0));
                *count = count.saturating_add(calls);
            }
            for (_, row) in sheet.rows().filter(|(_, row)| !row.is_exempt) {
                let counts = &[row.accepted, row.refused][..2 - usize::from(row.is_ending())];
                let record = files.entry(&row.place.file).or_default();
                record.branches.entry(row.place.line).or_default().push(counts.to_vec());
            }
        }
        let mut text = String::new();
        for (file, mut record) in files {
            record.add_entries();
            record.write(file, &mut text).expect("a string takes any text");
        }
        text
    }
}

impl Record {
    /// `genhtml` refuses a line that was hit if none of its branches was taken, as on the first line
    /// of a method that ended elsewhere. The call itself is then a branch there.
    fn add_entries(&mut self) {
        for (line, calls) in self.functions.values().filter(|(_, calls)| *calls > 0) {
            if let Some(rows) = self.branches.get_mut(line)
                && sum(rows.iter().flatten()) == 0
            {
                rows.push(vec![*calls]);
            }
        }
    }

    /// The hits of each line that has a row or starts a function.
    fn lines(&self) -> BTreeMap<u32, u64> {
        let mut lines: BTreeMap<u32, u64> = BTreeMap::new();
        for (line, calls) in self.functions.values() {
            let hits = lines.entry(*line).or_default();
            *hits = hits.saturating_add(*calls);
        }
        for (line, rows) in &self.branches {
            let hits = lines.entry(*line).or_default();
            *hits = sum(rows.iter().flatten()).max(*hits);
        }
        lines
    }

    /// `genhtml` takes a function to reach to the next, and refuses one that was never called if a
    /// line there was hit, as in another method's helper. The function is then left
    /// out, and its own line still shows that it was missed.
    fn consistent_functions(&self, lines: &BTreeMap<u32, u64>) -> Vec<(u32, &str, u64)> {
        let mut starts: BTreeMap<u32, Vec<(&str, u64)>> = BTreeMap::new();
        for (name, (line, calls)) in &self.functions {
            starts.entry(*line).or_default().push((name, *calls));
        }
        let mut kept = Vec::new();
        let mut is_hit_below = false;
        for (line, hits) in lines.iter().rev() {
            is_hit_below |= *hits > 0;
            if let Some(here) = starts.get(line)
                && (!is_hit_below || here.iter().any(|(_, calls)| *calls > 0))
            {
                kept.extend(here.iter().map(|(name, calls)| (*line, *name, *calls)));
                is_hit_below = false;
            }
        }
        kept.sort_unstable();
        kept
    }

    fn write(&self, file: &str, text: &mut String) -> fmt::Result {
        let totals = |text: &mut String, tag: &str, counts: Vec<u64>| {
            let hit: usize = counts.iter().filter(|count| **count > 0).count();
            writeln!(text, "{tag}F:{}\n{tag}H:{hit}", counts.len())
        };
        let lines = self.lines();
        let functions = self.consistent_functions(&lines);
        writeln!(text, "TN:\nSF:{}", escaped(file))?;
        for (line, name, calls) in &functions {
            writeln!(text, "FN:{line},{name}\nFNDA:{calls},{name}")?;
        }
        totals(text, "FN", functions.iter().map(|(.., calls)| *calls).collect())?;
        for (line, rows) in &self.branches {
            for (block, counts) in rows.iter().enumerate() {
                for (branch, count) in counts.iter().enumerate() {
                    // A dash is a branch on a line that was never reached.
                    let count = if lines[line] > 0 { count.to_string() } else { "-".to_owned() };
                    writeln!(text, "BRDA:{line},{block},{branch},{count}")?;
                }
            }
        }
        totals(text, "BR", self.branches.values().flatten().flatten().copied().collect())?;
        for (line, hits) in &lines {
            writeln!(text, "DA:{line},{hits}")?;
        }
        totals(text, "L", lines.into_values().collect())?;
        writeln!(text, "end_of_record")
    }
}
