//! Bitcoin Cash's VM: what it adds to the other chains', and its budgets to the last unit.

use covenantry::Target::BitcoinCash;
use covenantry::chain::ScriptError::{self, *};
use covenantry::chain::{
    CashRules, Flags, OutPoint, ScriptKind, SpendCase, Transaction, TxIn, TxOut,
};
use covenantry::{Key, Signer};

use crate::coins::*;

/// A key, and its Schnorr signature of the byte 07, made by libauth.
const KEY: &str = "21 031b84c5567b126440995d3ed5aaba0565d71e1834604819ff9c17f5e9d5dd078f";
const R: &str = "05bc8c7a9ee027fcdb888d34c234373c8a060cc208a16ffb28d4d2323ccb4003";
const S: &str = "42836e9b432e5601e279c230bb4f42e42da34559088f64126137974740038484";

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

fn bare(unlocking: &str, locking: &str) -> SpendCase {
    let input = TxIn { script_sig: bytes(unlocking), ..TxIn::new(OutPoint::null()) };
    let transaction = Transaction::new(vec![input], vec![TxOut::new(900, [0x52])]);
    SpendCase::new(BitcoinCash, transaction, vec![TxOut::new(1000, bytes(locking))]).unwrap()
}

fn verdict(case: &SpendCase, flags: Flags) -> Result<(), ScriptError> {
    case.verify(flags).map_err(|failure| failure.error)
}

#[test]
fn loops_functions_and_shifts_came_in_2026() {
    let cases = [
        ("00 65 8b 76 55 9c 66 55 9c", Ok(())),
        ("00 63 65 6a 66 68 51", Ok(())),
        ("65 00 66", Err(CostBudget)),
        ("51 65", Err(UnbalancedLoop)),
        ("65 51 63 51 66 68", Err(UnbalancedLoop)),
        ("02 7693 51 89 53 51 8a 51 8a 5c 9c", Ok(())),
        ("01 61 51 89 01 61 51 89", Err(RedefinedFunction)),
        ("51 8a", Err(UndefinedFunction)),
        ("00 08 0102030405060708 89", Err(FunctionName)),
        ("02 008a 00 89 00 8a", Err(Nesting)),
        ("01 68 00 89 51 63 00 8a", Err(UnbalancedConditional)),
        // A function has its own separator, and leaves its caller's alone.
        ("02 abc1 00 89 00 8a 01 c1 88 c1 82 77 5f 9c", Ok(())),
        ("01 87 51 8e 01 84 9c", Ok(())),
        ("51 03 7e3801 8d 82 77 02 1027 9c", Ok(())),
        ("51 03 7f3801 8d", Err(BigItemSize)),
        ("02 8001 51 98 02 0002 87", Ok(())),
        ("02 8001 09 000000000000000001 99 02 0000 87", Ok(())),
        ("51 4f 8d", Err(OutOfRange)),
        ("51 83 01 fe 87", Ok(())),
    ];
    for (script, expected) in cases {
        let case = bare("", script);
        assert_eq!(verdict(&case, Flags::Standard), expected, "{script}");
        let older = verdict(&case.under(CashRules::May2025), Flags::Consensus);
        assert_eq!(older, Err(BadOpcode), "{script}");
    }
}

#[test]
fn a_script_reads_its_transaction() {
    for script in [
        "c0 00 87",
        "c2 52 87",
        "00 c6 02 e803 87",
        "00 cc 02 8403 87",
        "00 cd 01 52 87",
        "00 ce 00 87",
    ] {
        assert_eq!(verdict(&bare("", script), Flags::Standard), Ok(()), "{script}");
    }
    assert_eq!(verdict(&bare("", "51 cc"), Flags::Standard), Err(NoSuchIndex));
}

#[test]
fn each_budget_ends_at_its_exact_figure() {
    let verdicts = |unlocking: &str, locking: &str| {
        [Flags::Standard, Flags::Consensus].map(|flags| verdict(&bare(unlocking, locking), flags))
    };
    // An empty unlocking script earns 32,800. Making and dropping an item costs 402 and its length.
    let costing = |last: &str| "00 02 1027 80 75".repeat(3) + "00 02" + last + "80 75 51";
    let exact = hex::encode((32_800_u16 - 3 * 10_402 - 402 - 101).to_le_bytes());
    let over = hex::encode((32_801_u16 - 3 * 10_402 - 402 - 101).to_le_bytes());
    assert_eq!(verdicts("", &costing(&exact)), [Ok(()); 2]);
    assert_eq!(verdicts("", &costing(&over)), [Err(CostBudget); 2]);

    let hashing = |count: usize| "51".to_owned() + &"a8".repeat(count);
    assert_eq!(verdicts("", &hashing(20)), [Ok(()); 2]);
    assert_eq!(verdicts("", &hashing(21)), [Err(HashBudget), Ok(())]);
    assert_eq!(verdicts("", &hashing(143))[1], Ok(()));
    assert_eq!(verdicts("", &hashing(144))[1], Err(HashBudget));

    // Relay policy allows a third check from 69 bytes on.
    let signing = "75".to_owned() + &format!("40{R}{S} 57 {KEY} bb").repeat(3) + "51";
    assert_eq!(verdicts(&format!("44{}", "07".repeat(68)), &signing), [Ok(()); 2]);
    assert_eq!(
        verdicts(&format!("43{}", "07".repeat(67)), &signing),
        [Err(SignatureDensity), Ok(())]
    );
}

#[test]
fn a_data_signature_is_schnorr_or_ecdsa() {
    let check = |signature: &str, message: &str, key: &str| {
        verdict(&bare(signature, &format!("{message} {key} ba")), Flags::Consensus)
    };
    assert_eq!(check(&format!("40{R}{S}"), "57", KEY), Ok(()));
    assert_eq!(check(&format!("40{R}{S}"), "58", KEY), Err(WrongSignature));
    assert_eq!(check(&format!("40{R}{}", "ff".repeat(32)), "57", KEY), Err(WrongSignature));
    assert_eq!(check("00", "57", KEY), Err(False));
    assert_eq!(check("00", "57", "51"), Err(KeyEncoding));

    let (key, digest) =
        (Key::from_seed("oracle"), <sha2::Sha256 as sha2::Digest>::digest([7]).into());
    let (der, bip340) = (key.sign_ecdsa(&digest).unwrap(), key.sign_schnorr(&digest).unwrap());
    let push = |item: &[u8]| format!("{:02x}{}", item.len(), hex::encode(item));
    assert_eq!(check(&push(&der), "57", &push(key.public().as_bytes())), Ok(()));
    assert_eq!(check(&push(&bip340), "57", &push(key.public().as_bytes())), Err(WrongSignature));
}

#[test]
fn a_failure_names_the_script_and_the_byte() {
    let place = |redeem: &str| {
        let (locking, input) = lock(BitcoinCash, &bytes(redeem), OutPoint::null());
        let case = bare(&hex::encode(input.script_sig), &hex::encode(locking));
        let place = case.verify(Flags::Standard).unwrap_err().place.unwrap();
        (place.script, place.offset)
    };
    assert_eq!(place("51 00 69"), (ScriptKind::Redeem, 2));
    assert_eq!(place("02 0069 00 89 00 8a"), (ScriptKind::Redeem, 2));
    assert_eq!(place("01 00 01 69 7e 00 89 00 8a"), (ScriptKind::Function, 1));

    let locking = hex::encode(open_output(BitcoinCash, 0).script);
    assert_eq!(verdict(&bare("01 52", &locking), Flags::Consensus), Err(WrongRedeemScript));
    assert_eq!(verdict(&bare("61 01 51", &locking), Flags::Consensus), Err(NotPushOnly));
    assert_eq!(verdict(&bare("51 01 51", &locking), Flags::Consensus), Err(UncleanStack));
}

#[test]
fn only_a_miner_can_use_a_spare_opcode_or_recover_a_segwit_coin() {
    let program = bitcoin::ScriptBuf::from_bytes(bytes(&format!("00 14 {}", "07".repeat(20))));
    let recovery =
        bare(&format!("16{}", program.to_hex_string()), &program.to_p2sh().to_hex_string());
    for (case, error) in [(bare("51", "b3"), Upgradable), (recovery, UncleanStack)] {
        assert_eq!(verdict(&case, Flags::Standard), Err(error));
        assert_eq!(verdict(&case, Flags::Consensus), Ok(()));
    }
}
