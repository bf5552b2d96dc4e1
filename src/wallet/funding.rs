//! Choosing the coins, the fee and the change of a transaction.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::backlog::Backlog;
use super::payment::Departure;
use super::proposal::Background;
use super::selection::{Offer, Purse, Unfit, sats, value_of};
use super::sign::signature_weight;
use super::{Constraints, Fees, Payment, Quote, Reservation, WalletError, scripts};
use crate::chain::{
    Coin, FeeRate, OutPoint, Reason, Transaction, TxIn, TxOut, rules, standard, wire,
};
use crate::{Provider, ProviderError, PubKey, Target};

/// Outputs that want paying for, by one key or by several in one transaction.
///
/// Confirmed coins are taken first, and among those the largest. The outputs keep their order, and
/// each payer's change follows them unless it would be dust, which joins the fee.
///
/// On Bitcoin Cash the fee's payer also brings the tokens that the outputs need. What is left of
/// them comes back in outputs of their own, before the other change.
///
/// ```
/// use covenantry::chain::TxOut;
/// use covenantry::wallet::Funding;
/// use covenantry::{Key, MemoryProvider, Target};
///
/// let chain = MemoryProvider::new(Target::Tapscript);
/// let [alice, bob, carol] = ["alice", "bob", "carol"].map(Key::from_seed);
/// chain.fund(alice.public(), 50_000)?;
/// chain.fund(bob.public(), 50_000)?;
///
/// let mut payment = Funding::new(vec![TxOut::p2pkh(20_000, carol.public())])
///     .share(bob.public(), 10_000)
///     .build(&chain, alice.public())?;
/// payment.sign(&alice)?;
/// payment.sign(&bob)?;
/// payment.send(&chain)?;
/// assert_eq!(chain.balance(bob.public()), 40_000);
/// assert_eq!(chain.balance(alice.public()), 40_000 - payment.quote().fee);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Funding {
    pub(super) transaction: Transaction,
    pub(super) prevouts: Vec<TxOut>,
    /// A coin of the payer's that must be spent, before any that are chosen.
    first_coin: Option<Coin>,
    last_output: Option<TxOut>,
    shares: Vec<(PubKey, u64)>,
    fees: Fees,
    constraints: Constraints,
    /// Takes every coin, and pays the change to this script.
    sweep_to: Option<Vec<u8>>,
    /// The coins that other drafts mean to spend.
    pub(super) reserved: BTreeSet<OutPoint>,
    /// The fee payer's further keys.
    pub(super) relatives: Vec<PubKey>,
    /// Whether it may be signed elsewhere, and so needs its coins' parents.
    may_travel: bool,
}

/// The weight that unlocking will add to the covenants' inputs of a candidate transaction.
pub(crate) type Measure<'a> = dyn FnMut(&Transaction, &[TxOut]) -> usize + 'a;

impl Funding {
    /// A transaction that starts with these outputs.
    pub fn new(outputs: Vec<TxOut>) -> Funding {
        Funding::extending(Transaction::new(Vec::new(), outputs), Vec::new(), Constraints::NONE)
    }

    /// Adds coins and change after the inputs and outputs that `transaction` has. Its inputs are
    /// unsigned and spend `prevouts`.
    pub(crate) fn extending(
        transaction: Transaction,
        prevouts: Vec<TxOut>,
        constraints: Constraints,
    ) -> Self {
        Funding {
            transaction,
            prevouts,
            first_coin: None,
            last_output: None,
            shares: Vec::new(),
            fees: Fees::default(),
            constraints,
            sweep_to: None,
            reserved: BTreeSet::new(),
            relatives: Vec::new(),
            may_travel: true,
        }
    }

    /// For a transaction that is signed at once, and never exported.
    pub(crate) fn signed_here(self) -> Funding {
        Funding { may_travel: false, ..self }
    }

    pub(crate) fn sweep(script: Vec<u8>) -> Funding {
        Funding { sweep_to: Some(script), ..Funding::new(Vec::new()) }
    }

    /// Spends this coin of the payer's right after the covenants' inputs, as a
    /// [genesis](super::Wallet::genesis_coin) must.
    pub(crate) fn spending_first(self, coin: Coin) -> Funding {
        Funding { first_coin: Some(coin), ..self }
    }

    /// An output that follows all change, as tapscript's state does.
    pub(crate) fn last_output(self, output: Option<TxOut>) -> Funding {
        Funding { last_output: output, ..self }
    }

    /// Has `payer` bring `value` of the outputs, and none of the fee.
    pub fn share(mut self, payer: PubKey, value: u64) -> Funding {
        match self.shares.iter_mut().find(|(key, _)| *key == payer) {
            Some((_, share)) => *share = share.saturating_add(value),
            None => self.shares.push((payer, value)),
        }
        self
    }

    /// Sets the fee rate or ceiling.
    pub fn fees(self, fees: Fees) -> Funding {
        Funding { fees, ..self }
    }

    /// Chooses the coins. `payer` brings the fee, and whatever the shares leave of the outputs.
    ///
    /// # Errors
    /// If a payer has too little, the shares exceed the outputs, the fee passes its ceiling, or
    /// the provider gives no answer.
    pub fn build(
        self,
        provider: &(impl Provider + ?Sized),
        payer: PubKey,
    ) -> Result<Payment, WalletError> {
        self.build_measured(provider, payer, &mut |_, _| 0)
    }

    /// As [`build`](Funding::build). `measure` sees each candidate with its prevouts, unsigned and
    /// with its change not yet valued, and gives the weight that unlocking the covenants will add.
    pub(crate) fn build_measured(
        mut self,
        provider: &(impl Provider + ?Sized),
        payer: PubKey,
        measure: &mut Measure<'_>,
    ) -> Result<Payment, WalletError> {
        let target = provider.target();
        let rate = self.fees.rate.map_or_else(|| provider.fee_rate(), Ok)?;
        let covenants = self.prevouts.len();
        add_inputs(&mut self.transaction, &mut self.prevouts, self.first_coin.take().as_slice());
        if target.spec().tokens.is_ok() {
            self.balance_tokens(provider, payer, covenants)?;
        }
        let own_coins = self.prevouts.len() - covenants;
        let mut owed = self.amount_owed()? - value_of(&self.prevouts);
        let mut shares = std::mem::take(&mut self.shares);
        shares.retain(|(key, value)| *key != payer && *value > 0);
        let mut room = self.constraints.max_coins.saturating_sub(own_coins);
        if own_coins > 0 && room == 0 {
            let why = format!(
                "the tokens lie in {own_coins} coins, which is too many: send them in parts"
            );
            return Err(WalletError::Invalid(why));
        } else if shares.len() >= room {
            let why = format!("this transaction has room for the coins of {room} payer(s)");
            return Err(WalletError::Invalid(why));
        }
        let mut backlog = Backlog::new(provider, &self.transaction.inputs)?;
        for (index, &(key, share)) in shares.iter().enumerate() {
            // Each later payer needs room for one coin.
            let purse = self.purse(target, key, room - (shares.len() - index), FeeRate::per_kvb(0));
            let (coins, rest) = purse.select(&mut backlog, &mut |Offer { coins, .. }| {
                let rest = value_of(coins.iter().map(|coin| &coin.output)) - i128::from(share);
                if rest < 0 {
                    Err(Unfit::Missing(sats(-rest)))
                } else {
                    Ok((coins.to_vec(), sats(rest)))
                }
            })?;
            let change = TxOut::new(rest, self.change_script(purse, &coins));
            if rest >= change.dust_limit(target) {
                self.transaction.outputs.push(change);
            }
            room -= coins.len();
            owed -= i128::from(share);
            add_inputs(&mut self.transaction, &mut self.prevouts, &coins);
        }
        let may_be_empty = covenants > 0 && !self.constraints.needs_change;
        let purse = Purse {
            may_be_empty,
            has_own: own_coins > 0,
            relatives: &self.relatives,
            ..self.purse(target, payer, room, rate)
        };
        let (transaction, prevouts, quote) = purse.select(&mut backlog, &mut |offer| {
            let Offer { coins, top_up, room } = offer;
            let (mut transaction, mut prevouts) = (self.transaction.clone(), self.prevouts.clone());
            add_inputs(&mut transaction, &mut prevouts, coins);
            let spare = value_of(coins.iter().map(|coin| &coin.output)) - owed - i128::from(top_up);
            let change = TxOut::new(0, self.change_script(purse, coins));
            let mut weigh = |transaction: &Transaction| {
                signed_weight(target, transaction, &prevouts[covenants..])
                    + measure(transaction, &prevouts)
            };
            let (vsize, change) = self
                .settle(purse, &mut transaction, change, spare, &mut weigh)
                .map_err(Unfit::Missing)?;
            let quote = Quote {
                fee: sats(value_of(&prevouts) - value_of(&transaction.outputs)),
                vsize,
                rate,
                change: change.map(|index| transaction.outputs[index].value),
            };
            self.check(&transaction, quote, room).map_err(Unfit::Other)?;
            Ok((transaction, prevouts, quote))
        })?;
        let mut outpoints = transaction.inputs.iter().map(|input| input.outpoint);
        let reservation = Arc::new(Reservation {
            covenants: outpoints.by_ref().take(covenants).collect(),
            coins: outpoints.collect(),
            replacing: backlog.replaceable(payer)?,
        });
        let mut background = Background::default();
        if self.may_travel {
            background.fetch_parents(provider, &transaction, &prevouts)?;
        }
        let (network, departure) = (provider.network(), Departure::default());
        Ok(Payment {
            target,
            network,
            transaction,
            prevouts,
            quote,
            reservation,
            background,
            departure,
        })
    }

    /// The transaction with no coin and no change added: its fee is whatever its own inputs leave.
    /// `weigh` gives the weight that unlocking them will add.
    pub(crate) fn alone<E: From<WalletError>>(
        self,
        provider: &impl Provider,
        payer: PubKey,
        weigh: impl FnOnce(&Transaction, &[TxOut]) -> Result<usize, E>,
    ) -> Result<Payment, E> {
        let Funding { mut transaction, prevouts, last_output, fees, .. } = self;
        transaction.outputs.extend(last_output);
        let target = provider.target();
        let weight = signed_weight(target, &transaction, &[]) + weigh(&transaction, &prevouts)?;
        let settle = || {
            let rate = fees.rate.map_or_else(|| provider.fee_rate(), Ok)?;
            let fee = sats((value_of(&prevouts) - value_of(&transaction.outputs)).max(0));
            let reservation = Reservation {
                covenants: transaction.inputs.iter().map(|input| input.outpoint).collect(),
                coins: Default::default(),
                replacing: Backlog::new(provider, &transaction.inputs)?.replaceable(payer)?,
            };
            Ok::<_, WalletError>(Payment {
                target,
                network: provider.network(),
                transaction,
                prevouts,
                quote: Quote { fee, vsize: weight.div_ceil(4), rate, change: None },
                reservation: Arc::new(reservation),
                background: Background::default(),
                departure: Departure::default(),
            })
        };
        Ok(settle()?)
    }

    /// The transaction as it would be if `coin` paid for it and took change. It is fit to run
    /// scripts on, and not to send: its amounts do not add up.
    pub(crate) fn imagined(mut self, coin: Coin, provider: &impl Provider) -> Payment {
        self.transaction.outputs.push(coin.output.clone());
        self.transaction.outputs.extend(self.last_output);
        add_inputs(&mut self.transaction, &mut self.prevouts, &[coin]);
        Payment {
            target: provider.target(),
            network: provider.network(),
            transaction: self.transaction,
            prevouts: self.prevouts,
            quote: Quote { fee: 0, vsize: 0, rate: FeeRate::per_kvb(0), change: None },
            reservation: Arc::default(),
            background: Background::default(),
            departure: Departure::default(),
        }
    }

    fn purse(&self, target: Target, key: PubKey, most: usize, rate: FeeRate) -> Purse<'_> {
        Purse {
            target,
            key,
            relatives: &[],
            most,
            rate,
            segwit_only: self.constraints.segwit_only,
            sweep: self.sweep_to.is_some(),
            may_be_empty: false,
            has_own: false,
            taken: &self.transaction.inputs,
            reserved: &self.reserved,
        }
    }

    /// What may rule out a transaction that has money enough.
    fn check(
        &self,
        transaction: &Transaction,
        quote: Quote,
        room: usize,
    ) -> Result<(), WalletError> {
        self.fees.admit(quote.fee)?;
        if quote.vsize > room {
            let why = format!("its unconfirmed ancestors leave room for {room} virtual bytes");
            Err(ProviderError::from(rules::policy(Reason::ChainTooLong(why))).into())
        } else {
            (self.constraints.check)(transaction).map_err(WalletError::WouldStrand)
        }
    }

    fn amount_owed(&self) -> Result<i128, WalletError> {
        let invalid = |why: String| Err(WalletError::Invalid(why));
        let shared: i128 = self.shares.iter().map(|(_, share)| i128::from(*share)).sum();
        match rules::total(self.transaction.outputs.iter().chain(&self.last_output)) {
            None => invalid("the outputs are worth more than 21 million coins".to_owned()),
            Some(total) if shared > total.into() => {
                invalid(format!("the shares come to {shared} sats, and the outputs to {total}"))
            }
            Some(total) => Ok(total.into()),
        }
    }

    fn change_script(&self, purse: Purse<'_>, coins: &[Coin]) -> Vec<u8> {
        match (&self.sweep_to, coins.first().map(|coin| &coin.output.script)) {
            (Some(script), _) => script.clone(),
            (_, Some(own)) if !purse.target.spec().has_segwit || !standard::is_p2pkh(own) => {
                own.clone()
            }
            _ => scripts(purse.target, purse.key).next().unwrap_or_default(),
        }
    }

    /// Ends the outputs, with change if `spare` allows it. It gives the size and the change's
    /// index, or what is missing.
    fn settle(
        &self,
        Purse { target, rate, .. }: Purse<'_>,
        transaction: &mut Transaction,
        change: TxOut,
        spare: i128,
        weigh: &mut dyn FnMut(&Transaction) -> usize,
    ) -> Result<(usize, Option<usize>), u64> {
        let index: usize = transaction.outputs.len();
        let least: i128 = change.dust_limit(target).into();
        transaction.outputs.push(change);
        transaction.outputs.extend(self.last_output.clone());
        let vsize: usize = weigh(transaction).div_ceil(4);
        let left: i128 = spare - i128::from(rate.fee(vsize));
        if left >= least {
            transaction.outputs[index].value = sats(left);
            return Ok((vsize, Some(index)));
        } else if self.constraints.needs_change || transaction.outputs.len() == 1 {
            return Err(sats(least - left));
        }
        transaction.outputs.remove(index);
        let vsize: usize = weigh(transaction).div_ceil(4);
        let left: i128 = spare - i128::from(rate.fee(vsize));
        if left >= 0 { Ok((vsize, None)) } else { Err(sats(-left)) }
    }
}

pub(super) fn add_inputs(transaction: &mut Transaction, prevouts: &mut Vec<TxOut>, coins: &[Coin]) {
    transaction.inputs.extend(coins.iter().map(|coin| TxIn::new(coin.outpoint)));
    prevouts.extend(coins.iter().map(|coin| coin.output.clone()));
}

/// The most that an unsigned transaction weighs once its last inputs, which spend `coins`, are
/// signed.
fn signed_weight(target: Target, transaction: &Transaction, coins: &[TxOut]) -> usize {
    let inputs: usize = transaction.inputs.len();
    let has_witness: bool = target.spec().has_segwit
        && (coins.len() < inputs || coins.iter().any(|coin| !standard::is_p2pkh(&coin.script)));
    // The marker, and each input's count of items.
    let witness_overhead: usize = if has_witness { 2 + inputs } else { 0 };
    4 * wire::base_size(target, transaction)
        + witness_overhead
        + coins.iter().map(|coin| signature_weight(&coin.script)).sum::<usize>()
}
