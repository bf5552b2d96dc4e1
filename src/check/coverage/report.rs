//! Coverage as a table, as LCOV, and as a list of what is missing.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::Coverage;
use super::sheet::{MethodRows, Row, Sheet, Subject};

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Ending(number) => write!(formatter, "ending {number}"),
            Subject::Check(label) => write!(formatter, "check \"{label}\""),
            Subject::TimeLock => formatter.write_str("time lock"),
        }
    }
}

impl Row {
    fn is_ending(&self) -> bool {
        matches!(self.subject, Subject::Ending(_))
    }

    fn gap(&self) -> Option<&'static str> {
        match (self.accepted, self.refused) {
            _ if self.is_exempt => None,
            (0, _) if self.is_ending() => Some("never taken"),
            _ if self.is_ending() => None,
            (0, 0) => Some("never passed or refused"),
            (0, _) => Some("never passed"),
            (_, 0) => Some("never refused"),
            _ => None,
        }
    }

    fn line(&self) -> String {
        format!("{}:{}", self.place.file, self.place.line)
    }
}

impl MethodRows {
    fn calls(&self) -> u64 {
        let endings = self.rows.iter().filter(|row| row.is_ending());
        endings.map(|row| row.accepted).fold(0, u64::saturating_add)
    }
}

/// One source file's part of an LCOV report.
#[derive(Default)]
struct Record {
    /// By line and name.
    functions: BTreeMap<(u32, String), u64>,
    /// For each line, the count of each outcome of each row there.
    branches: BTreeMap<u32, Vec<Vec<u64>>>,
}

impl Coverage {
    /// Each ending that was never taken, and each check or time lock that was not seen both to
    /// pass and to refuse, with its line. A tally with no contract says that.
    pub fn missing(&self) -> Vec<String> {
        let sheets: Vec<Sheet> = self.sheets();
        if sheets.is_empty() {
            return vec!["no call was recorded".to_owned()];
        }
        let gaps = sheets.iter().flat_map(|sheet @ Sheet { contract, target, .. }| {
            sheet.rows().filter_map(move |(MethodRows { name, .. }, row)| {
                let (line, subject, gap) = (row.line(), &row.subject, row.gap()?);
                Some(format!("{line}: {contract}.{name} on {target}: {subject} {gap}"))
            })
        });
        gaps.collect()
    }

    /// # Panics
    /// If anything is [`missing`](Coverage::missing), with the list.
    #[track_caller]
    pub fn assert_complete(&self) {
        let missing: Vec<String> = self.missing();
        assert!(missing.is_empty(), "the coverage is not complete:\n  {}", missing.join("\n  "));
    }

    /// An LCOV tracefile: a function for each method, a line for each ending and check, and two
    /// branches for each check. Paths are relative to the contract's crate.
    pub fn to_lcov(&self) -> String {
        let sheets: Vec<Sheet> = self.sheets();
        let mut files: BTreeMap<&str, Record> = BTreeMap::new();
        for sheet in &sheets {
            for method in &sheet.methods {
                let name: String = format!("{}.{}@{}", sheet.contract, method.name, sheet.target);
                let record: &mut Record = files.entry(&method.place.file).or_default();
                record.functions.insert((method.place.line, name), method.calls());
            }
            for (_, row) in sheet.rows().filter(|(_, row)| !row.is_exempt) {
                let counts: &[u64] =
                    &[row.accepted, row.refused][..2 - usize::from(row.is_ending())];
                let record: &mut Record = files.entry(&row.place.file).or_default();
                record.branches.entry(row.place.line).or_default().push(counts.to_vec());
            }
        }
        let mut text: String = String::new();
        for (file, record) in files {
            record.write(file, &mut text).expect("a string takes any text");
        }
        text
    }
}

impl Record {
    fn write(&self, file: &str, text: &mut String) -> fmt::Result {
        let totals = |text: &mut String, tag: &str, counts: Vec<u64>| {
            let hit: usize = counts.iter().filter(|count| **count > 0).count();
            writeln!(text, "{tag}F:{}\n{tag}H:{hit}", counts.len())
        };
        writeln!(text, "TN:\nSF:{file}")?;
        for ((line, name), calls) in &self.functions {
            writeln!(text, "FN:{line},{name}\nFNDA:{calls},{name}")?;
        }
        totals(text, "FN", self.functions.values().copied().collect())?;
        for (line, rows) in &self.branches {
            for (block, counts) in rows.iter().enumerate() {
                for (branch, count) in counts.iter().enumerate() {
                    writeln!(text, "BRDA:{line},{block},{branch},{count}")?;
                }
            }
        }
        totals(text, "BR", self.branches.values().flatten().flatten().copied().collect())?;
        let hits = |rows: &Vec<Vec<u64>>| rows.concat().into_iter().fold(0, u64::saturating_add);
        for (line, rows) in &self.branches {
            writeln!(text, "DA:{line},{}", hits(rows))?;
        }
        totals(text, "L", self.branches.values().map(hits).collect())?;
        writeln!(text, "end_of_record")
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for sheet in self.sheets() {
            let name =
                |(method, row): (&MethodRows, &Row)| format!("{}: {}", method.name, row.subject);
            let title: String = format!("{} on {}", sheet.contract, sheet.target);
            let longest: Option<usize> = sheet.rows().map(|row| name(row).len() + 2).max();
            let width: usize = longest.unwrap_or(0).max(title.len()).min(200);
            writeln!(formatter, "{title:width$}  accepted   refused")?;
            for (method, row) in sheet.rows().filter(|(_, row)| !row.is_exempt) {
                let name: String = format!("  {}", name((method, row)));
                let refused: String =
                    if row.is_ending() { String::new() } else { row.refused.to_string() };
                let gap: String = row.gap().map(|gap| format!("  <- {gap}")).unwrap_or_default();
                writeln!(
                    formatter,
                    "{name:width$}{:>10}{refused:>10}  {}{gap}",
                    row.accepted,
                    row.line()
                )?;
            }
            for (method, row) in sheet.rows().filter(|(_, row)| row.is_exempt) {
                let why: &str = if row.is_ending() { "cannot be reached" } else { "cannot fail" };
                writeln!(formatter, "  {why}: {}  {}", name((method, row)), row.line())?;
            }
        }
        match self.missing().len() {
            0 => formatter.write_str("complete"),
            count => write!(formatter, "{count} missing"),
        }
    }
}

impl fmt::Debug for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
