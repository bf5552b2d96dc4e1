//! Bitcoin Cash: one redeem script behind P2SH32, with the state in an NFT.

use secp256k1::PublicKey;

use super::{Binding, Contents, Longest, Signing, Unlocking, binding_key};
use crate::artifact::Locking;
use crate::artifact::nft::{self, GENERATION_BYTES};
use crate::artifact::program::Unlock;
use crate::artifact::recipe::Source;
use crate::chain::cash::schnorr;
use crate::chain::sighash::Sighashes;
use crate::chain::vm::least_unlocking_length;
use crate::chain::{Capability, Token, Transaction, TxIn, TxOut, standard, wire};
use crate::hash::sha256;
use crate::ir::{Contract, Sighash};
use crate::keys::MAX_DER_BYTES;
use crate::runtime::data::{Badge, CoinData, Shape};
use crate::runtime::ending::{Ending, Marks};
use crate::runtime::instance::Held;
use crate::runtime::tokens::is_visible;
use crate::runtime::unlock::{Spend, View};
use crate::script::{number, op, push};
use crate::target::CashRules;
use crate::target::cash::{FORK_BIT, MAX_LOOPED, MAX_UNLOCKING_BYTES, sequence};
use crate::wallet::{Constraints, pushed_weight};
use crate::{Signer, Target};

const TARGET: Target = Target::BitcoinCash;

pub(super) struct Cash;

fn token_of(data: &CoinData, rules: CashRules) -> Option<Token> {
    let (category, capability) = data.badge.nft?;
    let mut commitment = data.to_bytes();
    if nft::is_hashed(rules, data.stored.len(), !data.badge.tail.is_empty()) {
        commitment = sha256(&commitment).to_vec();
    }
    Some(Token::nft(category, capability, commitment))
}

/// The data in a coin's commitment, unless that is a hash.
fn plain_data(shape: Shape, coin: &TxOut) -> Option<Vec<u8>> {
    if nft::is_hashed(shape.rules, shape.width, shape.is_minted()) {
        return None;
    }
    Some(coin.token().and_then(|token| token.nft).map(|nft| nft.commitment).unwrap_or_default())
}

fn is_schnorr_signed([signature, message, key]: [&[u8]; 3]) -> bool {
    let (Ok(signature), Ok(key)) = (signature.try_into(), PublicKey::from_slice(key)) else {
        return false;
    };
    schnorr::verify(signature, &key, &sha256(message))
}

impl Binding for Cash {
    fn coin_outputs(
        &self,
        value: u64,
        script: &[u8],
        data: &CoinData,
        rules: CashRules,
    ) -> (TxOut, Option<TxOut>) {
        let data = token_of(data, rules).map(|token| token.to_prefix()).unwrap_or_default();
        (TxOut { value, script: script.to_vec(), data }, None)
    }

    fn carries(&self, coin: &TxOut, data: &CoinData, rules: CashRules) -> bool {
        token_of(data, rules).is_none_or(|wanted| {
            coin.token().is_some_and(|own| Token { amount: 0, ..own } == wanted)
        })
    }

    fn data_output(&self, value: u64, data: &[u8]) -> TxOut {
        TxOut::new(value, [&[op::RETURN, data.len() as u8], data].concat())
    }

    fn pushes_output(&self, value: u64, pushes: &[u8]) -> TxOut {
        TxOut::new(value, [&[op::RETURN], pushes].concat())
    }

    fn contract_script(&self, id: &[u8], _: &[&[u8]]) -> Option<Vec<u8>> {
        Some([&[op::HASH256, 32], id, &[op::EQUAL]].concat())
    }

    fn contract_id(&self, script: &[u8]) -> Option<[u8; 32]> {
        if standard::is_p2sh32(script) { script[2..].first_chunk().copied() } else { None }
    }

    fn stored_state(&self, shape: Shape, _: &Transaction, coin: &TxOut) -> Option<Vec<u8>> {
        let mut data = plain_data(shape, coin)?;
        if shape.is_minted() || shape.width == 0 && shape.origin.is_none() {
            data.truncate(shape.width);
        }
        Some(data)
    }

    fn state_in(&self, held: &Held, output: &TxOut) -> Option<Vec<u8>> {
        if output.script != held.locking.script() {
            return None;
        }
        held.shape().open(output, &[]).map(|data| data.stored)
    }

    fn badge(&self, shape: Shape, coin: &TxOut) -> Option<Badge> {
        if shape.width == 0 && shape.origin.is_none() {
            return Some(Badge::default());
        }
        let token = coin.token()?;
        let tail = match plain_data(shape, coin) {
            Some(data) if shape.is_minted() => data
                .get(shape.width..)
                .filter(|tail| !tail.is_empty() && tail.len().is_multiple_of(GENERATION_BYTES))?
                .to_vec(),
            _ => Vec::new(),
        };
        Some(Badge { tail, nft: Some((token.category, token.nft?.capability)) })
    }

    fn identity(&self, badge: &Badge) -> Option<[u8; 32]> {
        let descend = |identity: [u8; 32], minter: &[u8]| sha256(&[minter, &identity].concat());
        Some(badge.tail.chunks(GENERATION_BYTES).fold(badge.nft?.0.to_bytes(), descend))
    }

    fn minted_badge(&self, minter: &Held) -> Badge {
        let tail = [&minter.badge.tail[..], &minter.locking.id()].concat();
        Badge { tail, nft: minter.badge.nft.map(|(category, _)| (category, Capability::Minting)) }
    }

    fn marks(&self, held: &Held, method: usize, ending: &Ending, _: usize) -> Option<Marks> {
        let definition = &held.contract().methods[method];
        let mut fields = Vec::new();
        if held.locking.0.cargo.is_minting {
            fields.push((sequence::HEIRS, ending.successors.len() + ending.minted.len()));
        }
        if definition.defers() {
            fields.push((sequence::CLAIM, 0));
        } else if definition.seat.floating.is_some() {
            fields.push((sequence::CLAIM, 1));
            fields.push((sequence::OUTPUTS, ending.outputs.len()));
            fields.push((sequence::COUNTED, held.position(method).counted));
        }
        let marks = fields.into_iter().map(|(field, number)| Marks {
            mask: field.mask(),
            bits: (number as u32) << field.lowest & field.mask(),
        });
        marks.reduce(|all, more| Marks { mask: all.mask | more.mask, bits: all.bits | more.bits })
    }

    fn is_deferring(&self, own: u32) -> bool {
        sequence::CLAIM.read(own) == 0
    }

    /// The output's own category shows whether it is an heir.
    fn may_vouch_for(&self, _: u32, _: usize) -> bool {
        true
    }

    fn other_data_signatures(&self) -> fn([&[u8]; 3]) -> bool {
        is_schnorr_signed
    }

    fn id_preimage(&self, transaction: &Transaction) -> (Vec<u8>, usize) {
        let outputs = transaction.outputs.iter().map(|output| wire::output_size(TARGET, output));
        (transaction.to_bytes(TARGET), outputs.sum())
    }

    fn check_parent(&self, _: &Transaction, _: u32) -> Result<(), String> {
        Ok(())
    }

    /// It need never show one.
    fn can_show_ancestor(&self, _: &Transaction) -> bool {
        true
    }

    fn write_output(&self, bytes: &mut Vec<u8>, output: &TxOut) {
        wire::write_output(bytes, TARGET, output);
    }

    fn write_script(&self, bytes: &mut Vec<u8>, script: &[u8]) {
        wire::write_prefixed(bytes, script);
    }

    fn message_item(&self, source: Source, signing: &Signing<'_>) -> Option<Vec<u8>> {
        let (script, kind) = (signing.spend.script(), signing.sighash_type | FORK_BIT);
        let View { transaction, prevouts, input } = match source {
            Source::Preimage => signing.shown.unwrap_or(signing.real),
            Source::BindingSignature => signing.real,
            _ => return None,
        };
        let hashes = Sighashes::new(TARGET, transaction, prevouts);
        let once = sha256(&hashes.cash()?.message(transaction, input, script, kind));
        match source {
            Source::Preimage => Some(once.to_vec()),
            _ => binding_key().sign_ecdsa(&sha256(&once)).ok(),
        }
    }

    fn stand_in(&self, source: Source, _: &Spend, _: View<'_>) -> Vec<u8> {
        vec![1; if source == Source::Preimage { 32 } else { MAX_DER_BYTES }]
    }

    fn sighash_type(&self, declared: Sighash, forced: Option<Sighash>) -> (u8, bool) {
        (forced.unwrap_or(declared) as u8 | FORK_BIT, false)
    }

    fn can_bind(&self, _: &Spend, _: View<'_>) -> bool {
        true
    }

    fn vary(&self, _: &mut Transaction, _: u32) {}

    /// Padding has a cost of its own, so the spend is measured until that is covered too.
    fn pad(&self, spend: &Spend, view: View<'_>, items: &mut [Vec<u8>]) {
        let mut trial = view.transaction.clone();
        loop {
            self.install(spend, &mut trial.inputs[view.input], items.to_vec());
            let length = trial.inputs[view.input].script_sig.len();
            let needed = least_unlocking_length(&trial, view.prevouts, view.input);
            let Some(padding) = items.last_mut() else { return };
            if needed <= length || needed > MAX_UNLOCKING_BYTES {
                return;
            }
            let wanted = push::size(padding) + needed - length;
            while push::size(padding) < wanted {
                padding.push(0);
            }
        }
    }

    fn install(&self, spend: &Spend, input: &mut TxIn, items: Vec<Vec<u8>>) {
        let pushed = || items.iter().map(Vec::as_slice).chain([spend.script()]);
        input.script_sig = Vec::with_capacity(pushed().map(|item| item.len() + 3).sum());
        pushed().for_each(|item| push::write(&mut input.script_sig, item));
    }

    fn installed<'a>(&self, input: &'a TxIn) -> Unlocking<'a> {
        let mut pushed =
            Vec::from_iter(push::read(&input.script_sig).filter_map(|it| it.ok()?.item));
        let leaf = pushed.pop();
        Unlocking { items: pushed.into_iter().map(<[u8]>::to_vec).collect(), leaf }
    }

    fn accepted<'a>(&self, input: &'a TxIn) -> Unlocking<'a> {
        self.installed(input)
    }

    /// With several methods, the top item under any padding is the method's position.
    fn selects(&self, locking: &Locking, unlock: &Unlock, unlocking: &Unlocking<'_>) -> bool {
        let padding = usize::from(unlock.items.sources().any(|it| it == Source::Padding));
        let top = unlocking.items.iter().rev().nth(padding);
        unlocking.leaf == Some(locking.covenant_scripts()[0])
            && (locking.0.parts.contract.methods.len() == 1
                || top.is_some_and(|top| number::decode(top) == unlock.method.into()))
    }

    fn may_pass_wrong_signatures(&self) -> bool {
        false
    }

    fn unlocking_weight(&self, spend: &Spend, mut lengths: Vec<usize>) -> usize {
        lengths.push(spend.script().len());
        pushed_weight(lengths.into_iter())
    }

    fn largest_unlocking(&self, locking: &Locking, _: &Unlock, mut lengths: Vec<usize>) -> usize {
        lengths.push(locking.covenant_scripts()[0].len());
        lengths.into_iter().map(push::size_for_length).sum()
    }

    fn longest(&self, _: &Contract) -> Longest {
        Longest { preimage: 32, parent_head: 0, parent_tail: 0, grandparent: 0 }
    }

    fn deployment_constraints(&self, _: Contents) -> Constraints {
        Constraints::NONE
    }

    fn call_constraints(&self, _: Contents) -> Constraints {
        Constraints { max_coins: MAX_LOOPED - TARGET.spec().limits.covenants, ..Constraints::NONE }
    }

    fn broken_rule(&self, spend: &Spend, view: View<'_>, _: bool) -> Option<String> {
        let own = view.transaction.inputs[view.input].sequence;
        let rule = if spend.marks.is_some_and(|marks| !marks.are_in(own)) {
            "the input's sequence must state the call's outputs and the inputs that it counts"
        } else if spend.lacks_purse(view) {
            "the coin's purse must be the next input"
        } else if leaks(spend, view) {
            "an output that no contract prescribes has an NFT of the coin's category"
        } else {
            return None;
        };
        Some(rule.into())
    }

    fn longest_change(&self, _: &Ending) -> Option<usize> {
        None
    }
}

/// Whether the outputs have more NFTs of the coin's category than its family accounts for.
fn leaks(spend: &Spend, view: View<'_>) -> bool {
    let Some((category, capability)) = spend.held.badge.nft else { return false };
    let nft = |output: &TxOut| output.token().filter(|token| token.category == category)?.nft;
    let made = view.transaction.outputs.iter().filter_map(nft).filter(is_visible).count();
    let inputs = view.transaction.inputs.iter().zip(view.prevouts).enumerate();
    let family =
        inputs.filter(|(_, (_, coin))| nft(coin).is_some_and(|it| it.capability == capability));
    let allowed = family.map(|(at, (input, _))| match capability {
        _ if at == view.input => spend.heirs,
        Capability::Minting => sequence::HEIRS.read(input.sequence) as usize,
        _ => 1,
    });
    made > allowed.sum()
}
