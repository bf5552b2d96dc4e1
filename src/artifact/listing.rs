//! An artifact for people to read: its scripts, what each source line costs, and a summary.

use std::collections::BTreeMap;
use std::fmt;

use super::locking::{hole_items, item_of};
use super::program::Template;
use super::recipe::Source;
use super::{Artifact, Parts, fields};
use crate::ir::{Place, Type, Value};
use crate::text::escaped;

/// One script template: the only one on OP_CAT Layer, or a leaf on tapscript. It displays as
/// assembly, grouped under the source lines that it serves. Their text is the maker's word, and is
/// marked as unverified.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    parts: &'a Parts,
    index: usize,
}

/// The bytes of script that serve one source line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineCost<'a> {
    /// The first place on that line that the scripts cite.
    pub place: &'a Place,
    /// The line's text, if the artifact has it.
    pub text: Option<&'a str>,
    /// Its bytes, over all scripts.
    pub bytes: usize,
}

/// The source of each opcode of a deployed script.
#[derive(Clone, Debug)]
pub struct SourceMap<'a> {
    template: &'a Template,
    offsets: Vec<usize>,
}

impl<'a> SourceMap<'a> {
    /// The source that the opcode at this byte offset serves.
    pub fn place_at(&self, offset: usize) -> Option<&'a Place> {
        Some(&self.template.instructions[self.offsets.binary_search(&offset).ok()?].place)
    }
}

impl<C> Artifact<C> {
    /// Its script templates.
    pub fn scripts(&self) -> impl ExactSizeIterator<Item = Script<'_>> {
        (0..self.parts.program.scripts.len()).map(|index| Script { parts: &self.parts, index })
    }

    /// The source map for `script`, if that is one of this artifact's, with any props.
    pub fn source_map(&self, script: &[u8]) -> Option<SourceMap<'_>> {
        let mut templates = self.parts.program.scripts.iter();
        templates.find_map(|template| {
            Some(SourceMap { template, offsets: template.offsets_in(script)? })
        })
    }

    /// What each source line costs, in the order of the source. The covenant's own checks count
    /// toward the line that declares their method or contract.
    pub fn bytes_by_line(&self) -> Vec<LineCost<'_>> {
        let mut lines: BTreeMap<(&str, u32), LineCost<'_>> = BTreeMap::new();
        for script in self.scripts() {
            for (instruction, bytes) in script.template().instructions.iter().zip(script.sizes()) {
                let place: &Place = &instruction.place;
                let unseen = || LineCost { place, text: self.source_line(place), bytes: 0 };
                lines.entry((&place.file, place.line)).or_insert_with(unseen).bytes += bytes;
            }
        }
        lines.into_values().collect()
    }
}

impl<'a> Script<'a> {
    /// The place and the bytes of each instruction.
    pub(crate) fn costs(&self) -> Vec<(&'a Place, usize)> {
        self.template().instructions.iter().map(|it| &it.place).zip(self.sizes()).collect()
    }

    fn template(&self) -> &'a Template {
        &self.parts.program.scripts[self.index]
    }

    /// What it serves, such as `move`, or `move/2` for a method's third ending.
    pub fn name(&self) -> String {
        let served = self.parts.program.unlocks.iter().filter(|unlock| unlock.script == self.index);
        let names = served.map(|unlock| {
            let method = &self.parts.contract.methods[unlock.method];
            match unlock.ending {
                Some(ending) if method.body.ending_count() > 1 => {
                    format!("{}/{ending}", method.name)
                }
                _ => method.name.clone(),
            }
        });
        names.collect::<Vec<String>>().join(", ")
    }

    /// The template in hex, with `<0>`, `<1>`, … for the pushes that depend on the props.
    pub fn hex(&self) -> String {
        self.template().hex()
    }

    /// The template as one line of assembly.
    pub fn assembly(&self) -> String {
        self.template().assembly(self.parts.target)
    }

    /// Its bytes, with each prop at its widest.
    pub fn size(&self) -> usize {
        self.sizes().iter().sum()
    }

    fn sizes(&self) -> Vec<usize> {
        let widest = |ty: &Type| match ty {
            Type::Int(range) => item_of(&Value::Int(range.magnitude())),
            Type::Bytes { max, .. } => vec![0xff; *max],
            _ => item_of(&ty.filler()),
        };
        let props: Vec<Vec<u8>> =
            self.parts.contract.props.scalars().into_iter().map(widest).collect();
        // Props too wide to write into the script still have a size: each hole's upper bound.
        let items = hole_items(self.template(), &props).unwrap_or_else(|_| {
            let lengths = self.template().holes.longest(|source| match source {
                Source::Prop(index) => props.get(index).map_or(0, Vec::len),
                _ => 0,
            });
            lengths.into_iter().map(|length| vec![0xff; length]).collect()
        });
        let mut bytes: Vec<u8> = Vec::new();
        let sizes = self.template().codes().map(|code| {
            bytes.clear();
            code.write(&mut bytes, &items);
            bytes.len()
        });
        sizes.collect()
    }
}

impl fmt::Display for Script<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDTH: usize = 96;
        let line_of = |place: &Place| (place.file.clone(), place.line);
        for run in
            self.template().instructions.chunk_by(|a, b| line_of(&a.place) == line_of(&b.place))
        {
            let place: &Place = &run[0].place;
            let text: &str = self.parts.sources.line(place).unwrap_or_default().trim();
            write!(formatter, "# {}:{}", escaped(&place.file), place.line)?;
            if !text.is_empty() {
                write!(formatter, "  (unverified) {}", escaped(text))?;
            }
            let mut column: usize = WIDTH;
            for word in run.iter().map(|instruction| instruction.code.assembly(self.parts.target)) {
                if column + word.len() >= WIDTH {
                    column = 0;
                    formatter.write_str("\n ")?;
                }
                column += 1 + word.len();
                write!(formatter, " {word}")?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Script<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Script({})", escaped(self.name()))
    }
}

fn signature(record: &Type) -> String {
    let named = fields(record).iter().map(|field| format!("{}: {}", field.name, field.ty));
    named.collect::<Vec<String>>().join(", ")
}

impl<C> fmt::Display for Artifact<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "contract {} for {}", escaped(self.name()), self.target())?;
        let mut line =
            |kind: &str, text: String| write!(formatter, "\n  {kind:<7} {}", escaped(text));
        for field in fields(self.props_type()) {
            line("prop", format!("{}: {}", field.name, field.ty))?;
        }
        for field in self.state_layout() {
            let (start, end): (usize, usize) = (field.offset, field.offset + field.size);
            let cells = field.cell_bits.map(|bits| format!(", {} cells in each", 8 / bits));
            let (name, ty, cells) = (field.name, field.ty, cells.unwrap_or_default());
            line("state", format!("{name}: {ty} (bytes {start}..{end}{cells})"))?;
        }
        if let Some(initial) = self.initial_state() {
            line("initial", initial.to_string())?;
        }
        for method in self.methods() {
            line("method", format!("{}({})", method.name, signature(method.args)))?;
        }
        self.scripts().try_for_each(|script| {
            if self.target().spec().has_script_per_ending {
                line("leaf", format!("{}: {} bytes", script.name(), script.size()))
            } else {
                line("script", format!("{} bytes", script.size()))
            }
        })
    }
}
