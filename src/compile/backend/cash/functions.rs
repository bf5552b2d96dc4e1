//! Cuts the runs of opcodes that a script repeats out into functions.
//!
//! Each round sorts the suffixes of the script and of the bodies so far, and takes the repeat that
//! saves most.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::artifact::program::{Code, Instruction};
use crate::compile::lir::script_length;
use crate::ir::Place;
use crate::script::op::{self, cash};
use crate::script::{number, push};
use crate::target::cash::MAX_FUNCTIONS;

/// The most words in one body. A longer repeat becomes a function that calls others.
const MAX_WORDS: usize = 120;
/// No longer script could shrink to the chain's limit in the time that a build should take.
const MAX_INSTRUCTIONS: usize = 60_000;

/// An instruction or a call, as a position in [`Folder::words`].
type Word = usize;

struct Folder {
    /// The opcodes of each word.
    words: Vec<Vec<Code>>,
    sizes: Vec<usize>,
    /// The script, and then each body, with a word of no opcodes between them.
    text: Vec<Word>,
    places: Vec<Place>,
    functions: usize,
}

/// A run of words, and where it starts each time.
struct Repeat {
    length: usize,
    starts: Vec<usize>,
    saving: usize,
}

pub(super) fn folded(script: &[Instruction]) -> Vec<Instruction> {
    if script.len() > MAX_INSTRUCTIONS {
        return script.to_vec();
    }
    let mut folder = Folder::new(script);
    while folder.functions < MAX_FUNCTIONS
        && let Some(repeat) = folder.best_repeat()
    {
        folder.define(&repeat);
    }
    folder.instructions()
}

fn name(function: usize) -> Code {
    Code::Push(number::encode(&function.into()))
}

impl Folder {
    fn new(script: &[Instruction]) -> Folder {
        let places = script.iter().map(|it| it.place.clone()).collect();
        let mut folder =
            Folder { words: vec![], sizes: vec![], text: vec![], places, functions: 0 };
        let mut known: FxHashMap<&Code, Word> = FxHashMap::default();
        for Instruction { code, .. } in script {
            // A word that comes only once is in no repeat. A body's length must not depend on the
            // props, and a signature check there would cover the body alone.
            let word = match code {
                Code::Hole(_) | Code::Op(op::CHECKSIG | op::CHECKSIGVERIFY) => {
                    folder.word(vec![code.clone()])
                }
                _ => *known.entry(code).or_insert_with(|| folder.word(vec![code.clone()])),
            };
            folder.text.push(word);
        }
        folder
    }

    fn word(&mut self, codes: Vec<Code>) -> Word {
        self.sizes.push(script_length(&codes));
        self.words.push(codes);
        self.words.len() - 1
    }

    fn suffix(&self, start: usize) -> &[Word] {
        &self.text[start..self.text.len().min(start + MAX_WORDS)]
    }

    /// What a function for this run saves, if it is called `calls` times.
    fn saving(&self, start: usize, length: usize, calls: usize) -> usize {
        let size: usize = self.text[start..start + length].iter().map(|it| self.sizes[*it]).sum();
        let call = script_length(&[name(self.functions)]) + 1;
        (calls * size).saturating_sub(push::size_for_length(size) + call * (calls + 1))
    }

    /// The longest start of a run that closes each block that it opens.
    fn balanced(&self, start: usize, length: usize) -> usize {
        let (mut open, mut longest) = (0_usize, 0);
        for (at, word) in self.text[start..start + length].iter().enumerate() {
            match self.words[*word][..] {
                [Code::Op(op::IF | op::NOTIF | cash::BEGIN)] => open += 1,
                [Code::Op(op::ELSE | op::ENDIF | cash::UNTIL)] if open == 0 => break,
                [Code::Op(op::ENDIF | cash::UNTIL)] => open -= 1,
                _ => {}
            }
            if open == 0 {
                longest = at + 1;
            }
        }
        longest
    }

    fn best_repeat(&self) -> Option<Repeat> {
        let mut sorted: Vec<usize> = (0..self.text.len()).collect();
        sorted.sort_by(|a, b| self.suffix(*a).cmp(self.suffix(*b)));
        // Each run of neighbours that share a prefix, with the most that it could save.
        let (mut groups, mut open) = (Vec::new(), vec![(0, 0)]);
        for end in 1..=sorted.len() {
            let shared = sorted.get(end).map_or(0, |next| {
                let pairs = self.suffix(sorted[end - 1]).iter().zip(self.suffix(*next));
                pairs.take_while(|(a, b)| a == b).count()
            });
            let mut first = end - 1;
            while let Some((length, from)) = open.pop_if(|(length, _)| *length > shared) {
                groups.push((self.saving(sorted[from], length, end - from), length, from..end));
                first = from;
            }
            if open.last().is_some_and(|(length, _)| *length < shared) {
                open.push((shared, first));
            }
        }
        groups.sort_by_key(|(most, ..)| Reverse(*most));
        let mut best: Option<Repeat> = None;
        for (most, length, members) in groups {
            let least = best.as_ref().map_or(0, |best| best.saving);
            if most <= least {
                break;
            }
            let mut starts = sorted[members].to_vec();
            starts.sort_unstable();
            let length = self.balanced(starts[0], length);
            starts.dedup_by(|later, earlier| *later < *earlier + length);
            let saving = self.saving(starts[0], length, starts.len());
            if saving > least {
                best = Some(Repeat { length, starts, saving });
            }
        }
        best
    }

    fn define(&mut self, Repeat { length, starts, .. }: &Repeat) {
        let call = self.word(vec![name(self.functions), Code::Op(cash::INVOKE)]);
        let (separator, body) = (self.word(Vec::new()), starts[0]..starts[0] + length);
        self.text.push(separator);
        self.places.push(self.places[body.start].clone());
        self.text.extend_from_within(body.clone());
        self.places.extend_from_within(body);
        for &start in starts.iter().rev() {
            self.text.splice(start..start + length, [call]);
            self.places.drain(start + 1..start + length);
        }
        self.functions += 1;
    }

    fn instructions(&self) -> Vec<Instruction> {
        let placed: Vec<(&Word, &Place)> = self.text.iter().zip(&self.places).collect();
        let mut runs = placed.split(|(word, _)| self.words[**word].is_empty());
        let main = runs.next().unwrap_or_default();
        let mut script = Vec::new();
        for (function, body) in runs.enumerate() {
            let mut bytes = Vec::new();
            body.iter().flat_map(|it| &self.words[*it.0]).for_each(|it| it.write(&mut bytes, &[]));
            let codes = [Code::Push(bytes), name(function), Code::Op(cash::DEFINE)];
            script.extend(codes.map(|code| Instruction { code, place: body[0].1.clone() }));
        }
        for &(word, place) in main {
            let codes = self.words[*word].iter().cloned();
            script.extend(codes.map(|code| Instruction { code, place: place.clone() }));
        }
        script
    }
}
