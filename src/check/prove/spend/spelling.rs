//! A script may join one of the transaction's lists from pieces, and then cut it elsewhere. Those
//! cuts are plain only once they are seen as cuts of the list.

use rustc_hash::FxHashMap;

use super::Spend;
use crate::check::prove::machine::Path;
use crate::check::prove::search::Search;
use crate::check::prove::terms::{Known, Op, Term, all, cat, settle};
use crate::check::prove::{Condition, Unproved};

impl Spend<'_> {
    /// The same path, with the list in place of each string that the facts show to spell it.
    pub(in crate::check::prove) fn respelled<'a>(
        &self,
        path: &Path<'a>,
        search: &Search<'_>,
    ) -> Result<Path<'a>, Unproved> {
        let mut path = path.clone();
        let Some((list, cases)) = self.chain().list_to_spell(self) else { return Ok(path) };
        let (demanded, mut spellings) =
            (all(path.demands.iter().map(|demand| demand.holds)), FxHashMap::default());
        settle();
        for &joined in path.hashed.iter().filter(|it| it.len().is(list.len()).rebuilt().is_true()) {
            // A cut that is sure to lie past the first pieces has left those out.
            let pieces = joined.pieces();
            let ends = Vec::from_iter((1..pieces.len()).map(|at| cat(pieces[at - 1..].to_vec())));
            let is_cut = demanded
                .find(|_, node| (node.op == Op::Slice && ends.contains(&node.of[0])).then_some(()));
            if is_cut.is_none() || !self.follows(joined.is(list), &cases, search)? {
                continue;
            }
            let stretch = |end: Term| (end, list.slice(joined.len() - end.len(), end.len()));
            spellings.extend(ends.into_iter().map(stretch));
        }
        path.conditions.iter_mut().for_each(|it| *it = it.replaced(&mut spellings));
        path.demands.iter_mut().for_each(|it| it.holds = it.holds.replaced(&mut spellings));
        Ok(path)
    }

    fn follows(&self, holds: Term, cases: &[Term], search: &Search<'_>) -> Result<bool, Unproved> {
        let what = "the script has the list of the inputs' scripts";
        let known = Known::now();
        let doubt = search.doubt(&[Condition::new(what, &self.contract.place, holds)], cases);
        known.restore();
        Ok(doubt?.is_none())
    }
}
