//! Plain coins and hand-made spends, for the tests of the chain itself.

use covenantry::chain::{Authority, Coin, OutPoint, Reason, Transaction, TxIn, TxOut};
use covenantry::{Address, Key, MemoryProvider, Provider, Target};

pub fn keys() -> [Key; 3] {
    ["alice", "bob", "carol"].map(Key::from_seed)
}

/// A new chain of each target.
pub fn chains() -> impl Iterator<Item = MemoryProvider> {
    Target::all().iter().map(|target| MemoryProvider::new(*target))
}

/// The locking script that runs `script`, and the input that spends such a `coin`.
pub fn lock(target: Target, script: &[u8], coin: OutPoint) -> (Vec<u8>, TxIn) {
    use bitcoin::hashes::{Hash, sha256d};
    use bitcoin::taproot::{LeafVersion, TaprootBuilder};
    let input = TxIn::new(coin);
    if target == Target::OpCatLayer {
        return (script.to_vec(), input);
    } else if target == Target::BitcoinCash {
        let item = <&bitcoin::script::PushBytes>::try_from(script).unwrap();
        let script_sig = bitcoin::script::Builder::new().push_slice(item).into_bytes();
        let locking = [&[0xaa, 32], &sha256d::Hash::hash(script)[..], &[0x87]].concat();
        return (locking, TxIn { script_sig, ..input });
    }
    let leaf = bitcoin::ScriptBuf::from_bytes(script.to_vec());
    let internal = Key::from_seed("internal").public().x_only();
    let internal = secp256k1::XOnlyPublicKey::from_slice(&internal).unwrap();
    let tree = TaprootBuilder::new().add_leaf(0, leaf.clone()).unwrap();
    let tree = tree.finalize(secp256k1::SECP256K1, internal).unwrap();
    let control = tree.control_block(&(leaf, LeafVersion::TapScript)).unwrap();
    let locking = bitcoin::ScriptBuf::new_p2tr_tweaked(tree.output_key()).into_bytes();
    (locking, TxIn { witness: vec![script.to_vec(), control.serialize()], ..input })
}

/// An output that anyone can spend, so that a test may change a spend without signing again.
pub fn open_output(target: Target, value: u64) -> TxOut {
    TxOut::new(value, lock(target, &[0x51], OutPoint::null()).0)
}

pub fn open_coin(chain: &impl Faucet, value: u64) -> OutPoint {
    chain.pay_out(open_output(chain.provider().target(), value)).outpoint
}

/// Spends open coins to open outputs of these values.
pub fn spend(target: Target, coins: &[OutPoint], values: &[u64]) -> Transaction {
    let open = lock(target, &[0x51], OutPoint::null()).1;
    let input = |coin: &OutPoint| TxIn { outpoint: *coin, ..open.clone() };
    let outputs = values.iter().map(|value| open_output(target, *value)).collect();
    Transaction::new(coins.iter().map(input).collect(), outputs)
}

/// A spend of a new coin of 100,000 sats that runs `script`, with a fee of 5,000.
pub fn script_spend(chain: &impl Faucet, script: &[u8]) -> Transaction {
    let (locking, input) = lock(chain.provider().target(), script, OutPoint::null());
    let coin = chain.pay_out(TxOut::new(100_000, locking));
    let input = TxIn { outpoint: coin.outpoint, ..input };
    Transaction::new(vec![input], vec![open_output(chain.provider().target(), 95_000)])
}

/// A chain on which a test can make a confirmed coin.
pub trait Faucet {
    fn provider(&self) -> &dyn Provider;

    fn pay_out(&self, output: TxOut) -> Coin;

    fn pay_key(&self, key: &Key, value: u64) -> Coin {
        self.pay_out(Address::for_key(self.provider().target(), key.public()).output(value))
    }
}

impl Faucet for MemoryProvider {
    fn provider(&self) -> &dyn Provider {
        self
    }

    fn pay_out(&self, output: TxOut) -> Coin {
        self.mint(vec![output]).unwrap().remove(0)
    }
}

/// The chain's refusal of `transaction`, which must change nothing.
#[track_caller]
pub fn refusal(chain: &MemoryProvider, transaction: &Transaction) -> (Authority, Reason) {
    let before = chain.to_json();
    let error = chain.broadcast(transaction).unwrap_err();
    assert_eq!(chain.to_json(), before);
    let refusal = error.refusal().unwrap_or_else(|| panic!("no refusal: {error}"));
    (refusal.authority, refusal.reason.clone())
}

/// A seeded run of a property.
pub fn check_property<S: proptest::strategy::Strategy>(
    cases: u32,
    input: S,
    test: impl Fn(S::Value),
) {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let verdict = TestRunner::new_with_rng(config, rng).run(&input, |value| {
        test(value);
        Ok(())
    });
    verdict.unwrap();
}
