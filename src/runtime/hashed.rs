//! Finds the data behind a commitment that is only its hash, in the transaction that made the coin.

use std::sync::Arc;

use super::attach::{Predecessor, holding, predecessor};
use super::data::{Badge, CoinData, Shape};
use super::observe::read;
use super::{CallError, binding};
use crate::artifact::nft::GENERATION_BYTES;
use crate::artifact::{Locking, storage};
use crate::chain::{OutPoint, Transaction, TxOut};
use crate::{Dynamic, Provider};

/// The longest lineage that is looked for.
pub(crate) const MAX_GENERATIONS: usize = 8;

/// The data of the coin at `outpoint`, unless it is a deployment's, which shows it nowhere.
pub(super) fn recover(
    provider: &impl Provider,
    locking: &Locking,
    parent: &Transaction,
    outpoint: OutPoint,
) -> Result<Option<CoinData>, CallError> {
    let parts = &locking.0.parts;
    let (shape, binding) = (Shape::of(parts), binding::of(parts.target));
    let items =
        Vec::from_iter(parent.inputs.iter().flat_map(|input| binding.accepted(input).items));
    // A call that pays or mints such a coin must show its data.
    let coin = &parent.outputs[outpoint.vout as usize];
    let generations = if shape.is_minted() { 1..=MAX_GENERATIONS } else { 0..=0 };
    let windows = generations.flat_map(|count| {
        items.iter().flat_map(move |item| item.windows(shape.width + count * GENERATION_BYTES))
    });
    if let Some(data) = find(shape, coin, windows.map(|data| data.split_at(shape.width))) {
        return Ok(Some(data));
    }
    // A call of the same contract shows the data of the coin that it spends.
    let Predecessor::Known(spent, earlier) = predecessor(provider, locking, parent, outpoint)?
    else {
        return Ok(None);
    };
    let spender = parent.inputs.iter().find(|input| input.outpoint == spent);
    let mut items = spender.map(|input| binding.accepted(input).items).unwrap_or_default();
    items.push(Vec::new());
    let states = items.iter().filter(|item| item.len() == shape.width);
    let pairs = states.flat_map(|state| items.iter().map(|tail| (&state[..], &tail[..])));
    let before = find(shape, &earlier.outputs[spent.vout as usize], pairs).and_then(|data| {
        let state = storage::decode(parts.target, &parts.contract, &data.stored)?;
        holding(locking.clone(), &earlier, spent, (state, Some(data.badge)), "").ok()
    });
    let Some(before) = before else { return Ok(None) };
    let successors = read::<Dynamic>(&Arc::new(before), parent.clone())?.successors();
    Ok(successors.iter().find(|next| next.outpoint() == outpoint).map(|next| next.held.data()))
}

/// The first of these states and lineages that `coin` commits to.
fn find<'a>(
    shape: Shape,
    coin: &TxOut,
    candidates: impl Iterator<Item = (&'a [u8], &'a [u8])>,
) -> Option<CoinData> {
    let binding = binding::of(shape.target);
    let nft = binding.badge(shape, coin)?.nft;
    let data = |(stored, tail): (&[u8], &[u8])| CoinData {
        stored: stored.to_vec(),
        badge: Badge { tail: tail.to_vec(), nft },
    };
    candidates.map(data).find(|data| binding.carries(coin, data, shape.rules))
}
