//! The script VM's known traps and its limits, and arbitrary bytes for it and for the parsers.

use covenantry::Target::{self, BitcoinCash, OpCatLayer, Tapscript};
use covenantry::chain::ScriptError::{self, *};
use covenantry::chain::{Flags, Limit, OutPoint, SpendCase, Transaction, TxIn, TxOut};
use covenantry::{Address, Key, MemoryProvider, Provider, PubKey, Signer};
use proptest::prelude::*;

use crate::coins::*;
use crate::saved_ledger::sample;

fn case(target: Target, script: &[u8]) -> SpendCase {
    let (locking, input) = lock(target, script, OutPoint::null());
    let transaction = Transaction::new(vec![input], vec![open_output(target, 1)]);
    SpendCase::new(target, transaction, vec![TxOut::new(1000, locking)]).unwrap()
}

fn run(target: Target, flags: Flags, script: &str) -> Result<(), ScriptError> {
    let script = hex::decode(script.replace(' ', "")).unwrap();
    case(target, &script).verify(flags).map_err(|failure| failure.error)
}

#[test]
fn all_targets_agree_on_truth_pushes_and_stack_faults() {
    let cases = [
        ("00", Err(False)),
        ("02 0000", Err(False)),
        ("01 80", Err(False)),
        ("02 8000", Ok(())),
        ("01 7f 8b 02 8000 87", Ok(())),
        ("02 8000 8f 02 8080 87", Ok(())),
        ("01 00 00 87", Err(False)),
        ("01 05", Err(NonMinimalPush)),
        ("01 81", Err(NonMinimalPush)),
        ("02 0400 8b", Err(NonMinimalNumber)),
        ("57 51 79", Err(StackUnderflow)),
        ("51 63", Err(UnbalancedConditional)),
        ("05 01", Err(TruncatedPush)),
        ("51 51", Err(UncleanStack)),
    ];
    for &target in Target::all() {
        for (script, verdict) in cases {
            assert_eq!(run(target, Flags::Strict, script), verdict, "{target}: {script}");
        }
        let fleeting = |items: usize| "51".repeat(items) + &"75".repeat(items - 1);
        assert_eq!(run(target, Flags::Strict, &fleeting(1000)), Ok(()));
        assert_eq!(run(target, Flags::Strict, &fleeting(1001)), Err(StackSize));
    }
}

#[test]
fn the_targets_differ_where_their_rules_do() {
    let long_cat = format!("4d0802 {} 51 7e", "07".repeat(520));
    let junk_signature = format!("51 21 {} ac", Key::from_seed("a").public());
    // The script, its verdict on OP_CAT Layer, and on tapscript by consensus and by policy.
    let cases = [
        ("01 87 52 96 01 83 87", Ok(()), Ok(()), Err(Upgradable)),
        ("51 00 96", Err(DivisionByZero), Ok(()), Err(Upgradable)),
        ("05 0000000001 8b", Ok(()), Err(NumberSize), Err(NumberSize)),
        (&long_cat, Ok(()), Err(ItemSize), Err(ItemSize)),
        ("52 63 51 68", Ok(()), Err(NonMinimalCondition), Err(NonMinimalCondition)),
        ("51 6a", Ok(()), Err(Return), Err(Return)),
        (&junk_signature, Err(SignatureEncoding), Ok(()), Err(Upgradable)),
    ];
    for (script, layer, consensus, standard) in cases {
        assert_eq!(run(OpCatLayer, Flags::Standard, script), layer, "{script}");
        assert_eq!(run(Tapscript, Flags::Consensus, script), consensus, "{script}");
        assert_eq!(run(Tapscript, Flags::Standard, script), standard, "{script}");
    }
}

#[test]
fn a_signature_that_passed_once_does_not_pass_for_another_message_or_key() {
    let [alice, bob, _] = keys();
    let signature = hex::encode(alice.sign_ecdsa(&sha256(&[7])).unwrap());
    let check = |message: &str, key: &Key| {
        format!("{:02x}{signature} {message} 21{} bb ", signature.len() / 2, key.public())
    };
    let after_a_pass =
        |second| run(OpCatLayer, Flags::Strict, &(check("57", &alice) + second + "51"));
    let (same, message, key) = (check("57", &alice), check("58", &alice), check("57", &bob));
    assert_eq!(after_a_pass(&same), Ok(()));
    assert_eq!(after_a_pass(&message), Err(WrongSignature));
    assert_eq!(after_a_pass(&key), Err(WrongSignature));
}

fn sha256(bytes: &[u8]) -> [u8; 32] {
    <sha2::Sha256 as sha2::Digest>::digest(bytes).into()
}

#[test]
fn runaway_scripts_stop_at_our_limits() {
    let limit = |script: &str| match run(OpCatLayer, Flags::Standard, script) {
        Err(ScriptError::Limit(limit)) => limit,
        other => panic!("{script:.40}: {other:?}"),
    };
    assert!(matches!(limit(&format!("51 {}", "767e".repeat(40))), Limit::Memory(_)));
    assert!(matches!(limit("51 08 ffffffffffffff7f 80"), Limit::Memory(_)));
    assert!(matches!(limit("51 04 ffffff7f 80"), Limit::Memory(_)));
    assert!(matches!(limit(&format!("51 03 000040 80 {}", "7675".repeat(400))), Limit::Work(_)));
    assert!(matches!(limit(&format!("51 {} 76 95", "767e".repeat(20))), Limit::Work(_)));
}

#[test]
fn a_trace_shows_both_stacks_before_each_opcode() {
    for &target in Target::all() {
        let mut seen = Vec::new();
        let verdict = case(target, &[0x52, 0x6b, 0x00, 0x69]).trace(0, Flags::Standard, |step| {
            let name = step.place.map(|place| place.opcode_name());
            seen.extend(name.map(|name| (name, step.stack().len(), step.alt_stack().len())));
        });
        assert_eq!(seen.pop(), Some(("OP_VERIFY".to_owned(), 1, 1)));
        // P2SH pushes the script, and checks its hash.
        let before = if target == BitcoinCash { 4 } else { 0 };
        assert_eq!(
            (seen.len() - before, verdict.unwrap().unwrap_err().place.unwrap().offset),
            (3, 3)
        );
    }
}

/// Mostly small pushes and defined opcodes, so that runs go deep.
fn scripts() -> impl Strategy<Value = Vec<u8>> {
    let push = prop::collection::vec(any::<u8>(), 0..36)
        .prop_map(|bytes| [vec![bytes.len() as u8], bytes].concat());
    let piece = prop_oneof![
        4 => (0x4f..=0x60u8).prop_map(|small| vec![small]),
        3 => push,
        6 => (0x63..=0xd3u8).prop_map(|opcode| vec![opcode]),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| [vec![0x53; 4], pieces.concat()].concat())
}

#[test]
fn any_script_gets_a_verdict_and_stricter_flags_pass_less() {
    check_property(4000, (scripts(), 0..4usize), |(script, kind)| {
        let mut case = case([OpCatLayer, Tapscript, Tapscript, BitcoinCash][kind], &script);
        if kind == 2 {
            let bare = Transaction::new(vec![TxIn::new(OutPoint::null())], vec![]);
            case = SpendCase::new(Tapscript, bare, vec![TxOut::new(1, script)]).unwrap();
        }
        let flags = [Flags::Strict, Flags::Standard, Flags::Consensus];
        assert!(flags.map(|flags| case.verify(flags).is_ok()).is_sorted());
        assert_eq!(case.trace(0, Flags::Standard, |_| {}), Some(case.verify(Flags::Standard)));
    });
}

/// Overwrites, inserts, removes or cuts off bytes.
pub fn damage(good: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"0129af-\"[]{},\xfd\xff"[..])];
    prop::collection::vec((0..7u8, any::<usize>(), byte), 1..4).prop_map(move |edits| {
        let mut bytes = good.clone();
        for (kind, at, byte) in edits {
            let Some(at) = at.checked_rem(bytes.len()) else { break };
            match kind {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, byte),
                2 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        bytes
    })
}

#[test]
fn damaged_transactions_cases_and_ledgers_are_errors_or_mean_what_they_say() {
    for &target in Target::all() {
        let chain = sample(target);
        let signed = chain.transaction(chain.mempool()[0]).unwrap().unwrap();
        let (line, saved) = (chain.spend_case(&signed).unwrap().to_string(), chain.to_json());
        chain.evict(signed.txid(target));
        check_property(1000, damage(signed.to_bytes(target)), |bytes| {
            if let Ok(transaction) = Transaction::from_bytes(target, &bytes) {
                assert_eq!(transaction.to_bytes(target), bytes);
                assert_eq!(chain.check(&transaction).is_ok(), transaction == signed);
            }
        });
        check_property(500, damage(line.into_bytes()), |bytes| {
            for case in SpendCase::read(&bytes[..]).into_iter().flatten().flatten() {
                let again = SpendCase::parse(&case.to_string()).unwrap().remove(0);
                assert_eq!(again.verify(Flags::Standard), case.verify(Flags::Standard));
            }
        });
        check_property(500, damage(saved.clone().into_bytes()), |bytes| {
            if let Ok(loaded) = MemoryProvider::from_json(&String::from_utf8_lossy(&bytes)) {
                assert_eq!(loaded.to_json(), saved);
            }
        });
    }
}

#[test]
fn arbitrary_bytes_are_no_file_key_or_address() {
    check_property(1000, prop::collection::vec(any::<u8>(), 0..60), |bytes| {
        let text = String::from_utf8_lossy(&bytes);
        assert!(SpendCase::read(&bytes[..]).into_iter().flatten().all(|case| case.is_err()));
        assert!(
            Target::all().iter().all(|target| Transaction::from_bytes(*target, &bytes).is_err())
        );
        assert!(MemoryProvider::from_json(&text).is_err() && Key::from_wif(&text).is_err());
        assert!(text.parse::<PubKey>().is_err() && text.parse::<Address>().is_err());
    });
}
