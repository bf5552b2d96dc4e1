//! Coverage as a table, and as a list of what is missing.

use std::fmt;

use super::Coverage;
use super::sheet::{MethodRows, Row, Sheet, Subject};
use crate::text::escaped;

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Ending(number) => write!(formatter, "ending {number}"),
            Subject::Check(label) => write!(formatter, "check \"{}\"", escaped(label)),
            Subject::TimeLock => formatter.write_str("time lock"),
        }
    }
}

impl Row {
    pub(super) fn is_ending(&self) -> bool {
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
        format!("{}:{}", escaped(&self.place.file), self.place.line)
    }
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
                let (contract, name) = (escaped(contract), escaped(name));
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
}

impl fmt::Display for Coverage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for sheet in self.sheets() {
            let name = |(method, row): (&MethodRows, &Row)| {
                format!("{}: {}", escaped(&method.name), row.subject)
            };
            let title: String = format!("{} on {}", escaped(&sheet.contract), sheet.target);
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
