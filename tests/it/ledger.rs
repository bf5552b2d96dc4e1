//! The chain in memory: consensus, policy, time, reorganisation and sharing.

use covenantry::chain::Authority::{Consensus, Policy};
use covenantry::chain::{
    FeeRate, MAX_MONEY, OutPoint, Reason, ScriptError, Transaction, TxIn, TxOut,
};
use covenantry::provider::{SimulationError, TxStatus};
use covenantry::{MemoryProvider, Provider, ProviderError, Target};
use proptest::prelude::*;

use crate::coins::*;

type Tamper = fn(&mut Transaction);

fn first_output(chain: &MemoryProvider, transaction: &Transaction) -> OutPoint {
    OutPoint::new(chain.broadcast(transaction).unwrap(), 0)
}

#[test]
fn a_spend_is_mined_and_remembered() {
    for chain in chains() {
        let coin = open_coin(&chain, 10_000);
        let transaction = spend(chain.target(), &[coin], &[6000, 3000]);
        let txid = chain.check(&transaction).unwrap();
        assert_eq!(chain.status(txid), Ok(TxStatus::Unknown));
        for _ in 0..2 {
            assert_eq!(chain.broadcast(&transaction), Ok(transaction.txid(chain.target())));
        }
        assert_eq!(chain.status(txid), Ok(TxStatus::Confirmed { height: 1001 }));
        assert_eq!((chain.coin(coin), chain.spender(coin)), (Ok(None), Ok(Some(txid))));
        let script = &transaction.outputs[0].script;
        assert_eq!((chain.balance_of(script), chain.fee_paid(txid)), (9000, Some(1000)));
        assert_eq!(chain.history_of(script), [coin.txid, txid]);
        assert_eq!(chain.history_of(&[0x52]), []);
        assert_eq!(chain.transaction(txid), Ok(Some(transaction)));
    }
}

#[test]
fn consensus_refuses_with_policy_on_or_off() {
    let cases: [(Tamper, &str); 9] = [
        (|tx| tx.inputs.push(tx.inputs[0].clone()), "two inputs spend"),
        (|tx| tx.inputs[0].outpoint.vout = 1, "there is no coin"),
        (|tx| tx.inputs[0].outpoint = OutPoint::null(), "null outpoint"),
        (|tx| tx.outputs[0].value = 10_001, "the outputs take 10001 sats"),
        (|tx| tx.outputs = vec![TxOut::new(u64::MAX, []), TxOut::new(2, [])], "21 million"),
        (|tx| tx.outputs.clear(), "no outputs"),
        (|tx| tx.inputs.clear(), "no inputs"),
        (|tx| tx.outputs[0].script = vec![0; 1_000_000], "larger than a block"),
        (|tx| (tx.outputs[0].data, tx.inputs[0].witness) = (vec![1], vec![vec![1]]), "lack"),
    ];
    for chain in chains() {
        let coin = open_coin(&chain, 10_000);
        for policy in [true, false] {
            chain.set_policy(policy);
            for (tamper, cause) in cases {
                let mut transaction = spend(chain.target(), &[coin], &[9000]);
                tamper(&mut transaction);
                let (authority, reason) = refusal(&chain, &transaction);
                assert!(authority == Consensus && reason.to_string().contains(cause), "{reason}");
            }
        }
        let by = chain.broadcast(&spend(chain.target(), &[coin], &[9000])).unwrap();
        let again = spend(chain.target(), &[coin], &[5000]);
        assert_eq!(refusal(&chain, &again), (Consensus, Reason::Spent { outpoint: coin, by }));
    }
}

#[test]
fn what_policy_refuses_a_miner_can_include() {
    let both: &[(Tamper, &str)] = &[
        (|tx| tx.outputs[0].value = 0, "output 0 is dust"),
        (|tx| tx.outputs[0].value = 499_990, "the fee is 10 sats"),
        (|tx| tx.outputs.extend(vec![tx.outputs[0].clone(); 10_000]), "the limit is 100000"),
    ];
    let bitcoin: &[(Tamper, &str)] = &[
        (|tx| tx.version = 4, "its version is 4"),
        (|tx| tx.version = 0, "its version is 0"),
        (|tx| tx.outputs[0].value = 329, "the least is 330"),
        (|tx| tx.outputs[0].script = vec![0x51; 30], "no standard kind"),
        (|tx| tx.outputs[0].script = vec![0x6a], "the least is 65"),
        (|tx| tx.outputs.extend(vec![TxOut::new(0, [0x6a]); 2]), "second OP_RETURN"),
        (|tx| tx.outputs[0].script = [&[0x6a, 0x4c, 81], &[7; 81][..]].concat(), "limit is 83"),
        (|tx| tx.inputs[0].witness.push(vec![0x50]), "has an annex"),
    ];
    let layer: &[(Tamper, &str)] = &[
        (|tx| tx.inputs[0].script_sig = vec![0x61], "does more than push"),
        (|tx| tx.inputs[0].script_sig = vec![0x51], "more than one item"),
    ];
    let cash: &[(Tamper, &str)] = &[
        (|tx| tx.outputs[0].value = 575, "the least is 576"),
        (|tx| tx.outputs[0].script = vec![0x51; 202], "the limit is 201"),
        (|tx| tx.outputs = vec![TxOut::new(0, [0x6a, 0x51]); 112], "the limit is 223"),
    ];
    for chain in chains() {
        let own = match chain.target() {
            Target::Tapscript => bitcoin,
            Target::OpCatLayer => layer,
            _ => cash,
        };
        for (tamper, cause) in both.iter().chain(own) {
            let chain = chain.fork();
            let value = if cause.contains("100000") { 10_000_000 } else { 500_000 };
            let mut transaction = spend(chain.target(), &[open_coin(&chain, value)], &[400]);
            tamper(&mut transaction);
            let (authority, reason) = refusal(&chain, &transaction);
            assert!(authority == Policy && reason.to_string().contains(cause), "{reason}");
            chain.set_policy(false);
            chain.broadcast(&transaction).unwrap();
        }
    }
}

#[test]
fn witness_items_relay_up_to_80_bytes_and_are_mined_up_to_520() {
    let chain = MemoryProvider::new(Target::Tapscript);
    for (size, authority) in [(80, None), (81, Some(Policy)), (521, Some(Consensus))] {
        let mut transaction = script_spend(&chain, &[0x75, 0x51]);
        transaction.inputs[0].witness.insert(0, vec![7; size]);
        let verdict = chain.broadcast(&transaction).err();
        assert_eq!(verdict.map(|error| error.refusal().unwrap().authority), authority);
    }
}

#[test]
fn a_known_txid_with_another_witness_is_not_accepted_as_a_repeat() {
    let chain = MemoryProvider::new(Target::Tapscript);
    let mut transaction = script_spend(&chain, &[0x51]);
    chain.broadcast(&transaction).unwrap();
    transaction.inputs[0].witness.insert(0, vec![1]);
    assert!(matches!(refusal(&chain, &transaction), (Consensus, Reason::Spent { .. })));
}

#[test]
fn the_fee_rate_sets_the_least_fee() {
    for chain in chains() {
        chain.set_fee_rate(FeeRate::per_kvb(2500));
        let mut transaction = spend(chain.target(), &[open_coin(&chain, 10_000)], &[0]);
        let required = (5 * transaction.vsize(chain.target()) as u64).div_ceil(2);
        transaction.outputs[0].value = 10_001 - required;
        let too_low = Reason::FeeTooLow { paid: required - 1, required };
        assert_eq!(refusal(&chain, &transaction), (Policy, too_low));
        transaction.outputs[0].value -= 1;
        chain.broadcast(&transaction).unwrap();
    }
}

#[test]
fn lock_times_pass_at_the_exact_height_and_time() {
    for chain in chains() {
        let locked = |lock_time| Transaction {
            lock_time,
            ..spend(chain.target(), &[open_coin(&chain, 10_000)], &[9000])
        };
        let (by_height, by_time) = (locked(1010), locked(1_800_000_000));
        let mut switched_off = locked(u32::MAX);
        switched_off.inputs[0].sequence = TxIn::FINAL_SEQUENCE;
        chain.broadcast(&switched_off).unwrap();

        chain.advance_to_height(1009);
        let early = Reason::NotFinal { lock_time: 1010, allowed: 1009 };
        assert_eq!(refusal(&chain, &by_height), (Consensus, early));
        chain.mine(1);
        chain.broadcast(&by_height).unwrap();

        chain.advance_to_time(1_800_000_000);
        assert!(matches!(refusal(&chain, &by_time), (Consensus, Reason::NotFinal { .. })));
        chain.advance_time(1);
        chain.broadcast(&by_time).unwrap();
    }
}

#[test]
fn relative_locks_count_from_the_coins_block() {
    for chain in chains() {
        let locked = |sequence| {
            let mut transaction = spend(chain.target(), &[open_coin(&chain, 10_000)], &[9000]);
            transaction.inputs[0].sequence = sequence;
            transaction
        };
        let ten_blocks = locked(10);
        chain.mine(8);
        let early = Reason::SequenceLocked { input: 0, remaining: 1, seconds: false };
        assert_eq!(refusal(&chain, &ten_blocks), (Consensus, early));
        chain.check(&Transaction { version: 1, ..ten_blocks.clone() }).unwrap();
        chain.mine(1);
        chain.broadcast(&ten_blocks).unwrap();

        // Time counts from the block before the coin's, which is one second older.
        let two_units = locked(1 << 22 | 2);
        chain.advance_time(1022);
        let early = Reason::SequenceLocked { input: 0, remaining: 1, seconds: true };
        assert_eq!(refusal(&chain, &two_units), (Consensus, early));
        chain.advance_time(1);
        chain.set_auto_mine(false);
        let mut child = spend(chain.target(), &[first_output(&chain, &two_units)], &[8000]);
        child.inputs[0].sequence = 1;
        assert!(matches!(refusal(&chain, &child).1, Reason::SequenceLocked { .. }));
        chain.mine(1);
        chain.broadcast(&child).unwrap();
    }
}

#[test]
fn the_clock_stops_at_its_ends() {
    for chain in chains() {
        chain.mine(u32::MAX);
        chain.advance_time(u32::MAX);
        let transaction = spend(chain.target(), &[open_coin(&chain, 10_000)], &[9000]);
        chain.broadcast(&Transaction { lock_time: 499_999_999, ..transaction }).unwrap();
        assert_eq!((chain.height(), chain.median_time()), (499_999_999, u32::MAX));
        assert_eq!(MemoryProvider::from_json(&chain.to_json()).unwrap().tip(), chain.tip());
        assert!(matches!(
            chain.fund(keys()[0].public(), MAX_MONEY + 1),
            Err(SimulationError::Faucet(_))
        ));
    }
}

#[test]
fn an_unconfirmed_chain_stops_at_25_but_on_bitcoin_cash() {
    for chain in chains() {
        chain.set_auto_mine(false);
        let mut coin = open_coin(&chain, 100_000);
        for step in 1..=25 {
            coin = first_output(&chain, &spend(chain.target(), &[coin], &[100_000 - 1000 * step]));
        }
        assert_eq!(
            (chain.mempool().len(), chain.status(coin.txid)),
            (25, Ok(TxStatus::Unconfirmed))
        );
        let next = spend(chain.target(), &[coin], &[1000]);
        if chain.target() == Target::BitcoinCash {
            chain.check(&next).unwrap();
        } else {
            assert!(matches!(refusal(&chain, &next), (Policy, Reason::ChainTooLong(_))));
        }
        chain.mine(1);
        assert_eq!(chain.broadcast(&next).map(|txid| vec![txid]), Ok(chain.mempool()));
    }
}

#[test]
fn only_bitcoin_replaces_by_fee() {
    for chain in chains() {
        chain.set_auto_mine(false);
        let (target, coin) = (chain.target(), open_coin(&chain, 10_000));
        let first = first_output(&chain, &spend(target, &[coin], &[9000]));
        let child = first_output(&chain, &spend(target, &[first], &[8000]));
        let (cheap, rich) = (spend(target, &[coin], &[7950]), spend(target, &[coin], &[5000]));
        assert!(matches!(refusal(&chain, &cheap), (Policy, Reason::Conflict { .. })));
        assert_eq!(refusal(&chain, &spend(target, &[coin, child], &[5000])).0, Consensus);
        if target != Target::Tapscript {
            assert!(matches!(refusal(&chain, &rich), (Policy, Reason::Conflict { .. })));
            chain.set_policy(false);
        }
        assert_eq!(chain.broadcast(&rich).map(|txid| vec![txid]), Ok(chain.mempool()));
        assert_eq!(chain.balance_of(&rich.outputs[0].script), 5000);
    }
}

#[test]
fn a_reorganisation_lets_another_spend_win() {
    for chain in chains() {
        let (target, coin) = (chain.target(), open_coin(&chain, 10_000));
        let first = first_output(&chain, &spend(target, &[coin], &[9000]));
        chain.advance_time(5000);
        let late = open_coin(&chain, 2000);
        let locked = Transaction { lock_time: 1002, ..spend(target, &[first], &[8000]) };
        let locked = chain.broadcast(&locked).unwrap();

        assert_eq!(chain.reorganize(3), Ok(vec![locked]));
        assert_eq!((chain.height(), chain.median_time()), (1000, 1_750_000_000));
        assert_eq!(chain.status(late.txid), Ok(TxStatus::Confirmed { height: 1000 }));
        assert_eq!(chain.evict(first.txid), [first.txid]);
        let other = chain.broadcast(&spend(target, &[coin], &[9500])).unwrap();
        assert_eq!(chain.spender(coin), Ok(Some(other)));
        assert_eq!(chain.evict(other), []);
        assert_eq!(
            chain.reorganize(5000),
            Err(SimulationError::TooDeep { asked: 5000, most: 1000 })
        );
    }
}

#[test]
fn forks_and_snapshots_are_independent() {
    for chain in chains() {
        let coin = open_coin(&chain, 10_000);
        let (snapshot, fork, before) = (chain.snapshot(), chain.fork(), chain.to_json());
        for value in [9000, 8000] {
            chain.broadcast(&spend(chain.target(), &[coin], &[value])).unwrap();
            assert_eq!(fork.to_json(), before);
            chain.rollback(&snapshot);
            assert_eq!(chain.to_json(), before);
        }
    }
}

#[test]
fn exactly_one_of_several_racing_spends_wins() {
    for chain in chains() {
        for _ in 0..30 {
            let (coin, start) = (open_coin(&chain, 10_000), std::sync::Barrier::new(4));
            let race = |value: u64| {
                let transaction = spend(chain.target(), &[coin], &[value]);
                start.wait();
                chain.broadcast(&transaction).ok()
            };
            let winners: Vec<_> = std::thread::scope(|scope| {
                let racers = [9000, 8000, 7000, 6000].map(|value| scope.spawn(move || race(value)));
                racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
            });
            assert_eq!(winners, [chain.spender(coin).unwrap().unwrap()]);
        }
    }
}

#[test]
fn recorded_spends_carry_the_scripts_verdict_alone() {
    for chain in chains() {
        chain.record_spends();
        let immature = Transaction { lock_time: 9999, ..script_spend(&chain, &[0x51]) };
        chain.broadcast(&immature).unwrap_err();
        let error = chain.broadcast(&script_spend(&chain, &[0x00])).unwrap_err();
        assert_eq!(error.script_failure().unwrap().error, ScriptError::False);
        let verdicts: Vec<_> = chain.take_spends().iter().map(|case| case.valid).collect();
        assert_eq!((verdicts, chain.take_spends()), (vec![Some(true), Some(false)], vec![]));
    }
}

#[test]
fn our_own_limit_is_not_the_chains_verdict() {
    let chain = MemoryProvider::new(Target::OpCatLayer);
    let doubling = [&[0x51], &[0x76, 0x7e].repeat(40)[..]].concat();
    let error = chain.broadcast(&script_spend(&chain, &doubling)).unwrap_err();
    assert!(matches!(error, ProviderError::Limit(_)), "{error}");
}

#[test]
fn a_history_limit_bounds_what_is_kept() {
    for chain in chains() {
        chain.set_history_limit(Some(5));
        let target = chain.target();
        let split =
            chain.broadcast(&spend(target, &[open_coin(&chain, 900_000)], &[800_000, 5000]));
        let (mut coin, kept) =
            (OutPoint::new(split.clone().unwrap(), 0), OutPoint::new(split.unwrap(), 1));
        let replay = spend(target, &[coin], &[1000]);
        for step in 1..=100 {
            coin = first_output(&chain, &spend(target, &[coin], &[800_000 - 1000 * step]));
        }
        assert_eq!(chain.history().len(), 7);
        let chain = MemoryProvider::from_json(&chain.to_json()).unwrap();
        assert!(matches!(refusal(&chain, &replay).1, Reason::Spent { .. }));
        assert!(matches!(chain.reorganize(6), Err(SimulationError::TooDeep { .. })));
        assert_eq!(chain.reorganize(4), Ok(vec![]));
        chain.broadcast(&spend(target, &[kept, coin], &[700_000])).unwrap();
    }
}

/// Whatever is done to it, the chain's index agrees with its transactions, and it loads back.
#[test]
fn any_history_stays_consistent() {
    let steps = prop::collection::vec((0..12u8, any::<usize>(), 0..4u32), 0..60);
    check_property(60, (prop::sample::select(Target::all()), steps), |(target, steps)| {
        let chain = MemoryProvider::new(target);
        let script = open_output(target, 0).script;
        let mut known = vec![(open_coin(&chain, 1 << 30), 1 << 30)];
        for (kind, pick, small) in steps {
            let (coin, value) = known[known.len() - 1 - pick % known.len().min(5)];
            match kind {
                0 => chain.mine(small),
                1 => chain.advance_time(small * 400),
                2 => drop(chain.reorganize(small)),
                3 => drop(chain.evict(coin.txid)),
                4 => chain.set_auto_mine(small == 0),
                5 => chain.set_history_limit(Some(small + 1)),
                6 => known.push((open_coin(&chain, 1 << 30), 1 << 30)),
                _ => {
                    let half = (value / 2u64).saturating_sub(500 * u64::from(kind));
                    let mut transaction = spend(target, &[coin], &[half, half]);
                    transaction.inputs[0].sequence = [0, 0, 2, 1 << 22 | 1][small as usize];
                    if let Ok(txid) = chain.broadcast(&transaction) {
                        known.extend([0, 1].map(|vout| (OutPoint::new(txid, vout), half)));
                    }
                }
            }
        }
        known.sort();
        known.dedup();
        let unspent = known.iter().filter(|(coin, _)| chain.coin(*coin).unwrap().is_some());
        assert_eq!(unspent.map(|(_, value)| value).sum::<u64>(), chain.balance_of(&script));
        let loaded = MemoryProvider::from_json(&chain.to_json()).unwrap();
        assert_eq!(loaded.coins(&script), chain.coins(&script));
        assert_eq!(loaded.to_json(), chain.to_json());
    });
}
