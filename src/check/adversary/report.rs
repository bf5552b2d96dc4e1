//! What an attack found.

use std::fmt;

use crate::chain::SpendCase;
use crate::ir::Place;
use crate::text::escaped;

/// The result of attacking one spend or several. It displays its survivors.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Attack {
    /// The valid spends that were attacked.
    pub spends: usize,
    /// The cheats that were tried. One that is neither refused nor a survivor is just another call
    /// that the source allows.
    pub tried: usize,
    /// Those that a script refused.
    pub refused: usize,
    /// The unlocking items and scalar arguments that were past
    /// [`most_parts`](super::Adversary::most_parts), and were left as they are.
    pub unaltered: usize,
    /// Cheats that the scripts accept although the source does not, or that pay a stranger.
    pub harmful: Vec<Survivor>,
    /// Changes that need no key and do no harm, though they can change a transaction's id.
    pub harmless: Vec<Survivor>,
}

/// A cheat that no script refuses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survivor {
    /// The contract, method and target.
    pub call: String,
    /// The ending that was attacked.
    pub place: Place,
    /// What was changed.
    pub cheat: String,
    /// What comes of it.
    pub why: String,
    /// The transaction, with only its covenant inputs signed. A loose boundary between two items
    /// has none: it is found by watching the valid spend run.
    pub case: Option<SpendCase>,
}

impl Attack {
    /// Adds another attack's results.
    pub fn merge(&mut self, other: Attack) {
        self.spends += other.spends;
        self.tried += other.tried;
        self.refused += other.refused;
        self.unaltered += other.unaltered;
        self.harmful.extend(other.harmful);
        self.harmless.extend(other.harmless);
    }

    /// # Panics
    /// If any survivor is harmful, with the whole report.
    #[track_caller]
    pub fn assert_harmless(&self) {
        assert!(self.harmful.is_empty(), "a cheat gets through:\n{self}");
    }
}

impl fmt::Display for Survivor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Survivor { call, place, cheat, why, .. } = self;
        write!(formatter, "{}", escaped(format_args!("{call} ({place}): {cheat}: {why}")))
    }
}

impl fmt::Display for Attack {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 20;
        let Attack { spends, tried, refused, unaltered, harmful, harmless } = self;
        write!(
            formatter,
            "{tried} cheats on {spends} spend(s): {refused} refused, {} harmful, {} harmless",
            harmful.len(),
            harmless.len()
        )?;
        if *unaltered > 0 {
            write!(formatter, "; {unaltered} items and arguments unaltered: see `most_parts`")?;
        }
        for (kind, survivors) in [("HARMFUL", harmful), ("harmless", harmless)] {
            survivors
                .iter()
                .take(MOST_SHOWN)
                .try_for_each(|each| write!(formatter, "\n{kind}  {each}"))?;
            if survivors.len() > MOST_SHOWN {
                write!(formatter, "\n{kind}  and {} more", survivors.len() - MOST_SHOWN)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Attack {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
