//! PSBTs as other wallets write them.

use bitcoin::base64::Engine;
use bitcoin::base64::engine::general_purpose::STANDARD;
use bitcoin::consensus::serialize;
use bitcoin::psbt::{Input, Psbt, raw};
use covenantry::chain::Network;
use covenantry::contracts::wager::{Game, Match, Move, Wager};
use covenantry::prelude::*;
use covenantry::wallet::{Funding, KeySource, Payment, Proposal};
use covenantry::{SignError, Signer, WatchOnly};

use crate::coins::*;
use crate::party::built;
use crate::vm::damage;

const TARGET: Target = Target::Tapscript;

/// Alice pays a P2WSH address from a P2PKH, a P2WPKH and a P2TR coin, in that order.
fn payment() -> (MemoryProvider, Payment, Key) {
    let (chain, [alice, ..]) = (MemoryProvider::new(TARGET), keys());
    for (kind, value) in
        [Address::p2pkh, Address::p2wpkh, Address::p2tr].iter().zip([6000, 5000, 4000])
    {
        chain.pay_out(kind(alice.public()).output(value));
    }
    let to = TxOut::new(12_000, [&[0, 32][..], &[7; 32]].concat());
    let payment = Funding::new(vec![to]).build(&chain, alice.public()).unwrap();
    (chain, payment, alice)
}

fn signed(mut proposal: Proposal, key: &Key) -> Proposal {
    proposal.sign(key, Network::Regtest).unwrap();
    proposal
}

fn fields(proposal: &Proposal) -> Psbt {
    Psbt::deserialize(&proposal.to_bytes()).unwrap()
}

fn read(psbt: &Psbt) -> Proposal {
    Proposal::read(psbt.serialize().as_slice()).unwrap()
}

/// The same inputs and outputs as a PSBT of version 2.
fn version_2(proposal: &Proposal) -> Vec<u8> {
    let map = |pairs: &[(u8, Vec<u8>)]| -> Vec<u8> {
        let pair = |(key, value): &(u8, Vec<u8>)| [vec![1, *key], serialize(value)].concat();
        pairs.iter().flat_map(pair).chain([0]).collect()
    };
    let transaction = proposal.transaction();
    let (inputs, outputs) = (transaction.inputs.len() as u8, transaction.outputs.len() as u8);
    let two = serialize(&2_u32);
    let global =
        [(2, two.clone()), (4, vec![inputs]), (5, vec![outputs]), (6, vec![0]), (0xfb, two)];
    let mut bytes = [b"psbt\xff".to_vec(), map(&global)].concat();
    for (input, prevout) in transaction.inputs.iter().zip(proposal.prevouts()) {
        let (txid, vout) = (serialize(&input.outpoint.txid), serialize(&input.outpoint.vout));
        bytes.extend(map(&[
            (1, serialize(&prevout.to_bitcoin())),
            (0x0e, txid),
            (0x0f, vout),
            (0x10, serialize(&input.sequence)),
        ]));
    }
    for output in &transaction.outputs {
        bytes.extend(map(&[(3, serialize(&output.value)), (4, output.script.clone())]));
    }
    bytes
}

#[test]
fn each_saved_form_reads_as_the_same_proposal() {
    let (_, payment, alice) = payment();
    let proposal = signed(payment.export(), &alice);
    let (bytes, text) = (proposal.to_bytes(), proposal.encode());
    let wrapped = text.as_bytes().chunks(64).flat_map(|line| [line, b"\r\n"].concat()).collect();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        hex::encode_upper(&bytes),
        text.trim_end_matches('=').to_owned(),
        format!("\"{text}\"\n"),
        format!("{{\n  \"psbt\": \"{text}\",\n  \"complete\": true\n}}"),
    ];
    let forms = [bytes.clone(), [&bytes[..], b"\n"].concat(), wrapped, utf16];
    for form in forms.into_iter().chain(texts.map(String::into_bytes)) {
        assert_eq!(Proposal::read(form.as_slice()).unwrap(), proposal);
    }
    assert!(proposal.to_string().contains("12000 sats, P2WSH 0707"));
    let error = |bytes: &[u8]| Proposal::read(bytes).unwrap_err().to_string();
    assert!(error(&bytes[..99]).contains("cut short"));
    assert!(error(&bytes.repeat(2)).contains("more bytes follow"));
    assert!(Proposal::read(std::io::repeat(b'A')).unwrap_err().to_string().contains("limit"));
}

#[test]
fn version_2_is_signed_and_stays_version_2() {
    let (chain, mut payment, alice) = payment();
    let bytes = version_2(&payment.export());
    let proposal = Proposal::read(bytes.as_slice()).unwrap();
    assert_eq!(proposal.to_bytes(), bytes);
    payment.import(&Proposal::decode(&signed(proposal, &alice).encode()).unwrap()).unwrap();
    payment.send(&chain).unwrap();
    check_property(300, damage(bytes), |bytes| {
        if let Ok(copy) = Proposal::read(bytes.as_slice()) {
            assert_eq!(Proposal::read(copy.to_bytes().as_slice()).unwrap(), copy);
        }
    });
}

#[test]
fn a_reply_of_signatures_alone_is_imported_and_never_signed() {
    let (chain, payment, alice) = payment();
    let finished = signed(payment.export(), &alice).transaction().clone();
    let mut psbt = fields(&payment.export());
    let ecdsa = |signature: &[u8]| {
        let key = bitcoin::PublicKey::from_slice(alice.public().as_bytes()).unwrap();
        let partial_sigs =
            [(key, bitcoin::ecdsa::Signature::from_slice(signature).unwrap())].into();
        Input { partial_sigs, ..Input::default() }
    };
    let [legacy, segwit, taproot] = &finished.inputs[..] else { panic!("three coins pay") };
    let tap_key_sig = bitcoin::taproot::Signature::from_slice(&taproot.witness[0]).ok();
    psbt.inputs = vec![
        ecdsa(&legacy.script_sig[1..=usize::from(legacy.script_sig[0])]),
        ecdsa(&segwit.witness[0]),
        Input { tap_key_sig, ..Input::default() },
    ];
    let raw = finished.to_bytes(TARGET);
    for reply in [psbt.serialize(), hex::encode(&raw).into_bytes(), raw] {
        let (mut reply, mut payment) = (Proposal::read(reply.as_slice()).unwrap(), payment.clone());
        assert!(
            reply.sign(&alice, Network::Regtest).is_err() && reply.check_coins(&chain).is_err()
        );
        payment.import(&reply).unwrap();
        assert_eq!(payment.transaction(), &finished);
    }
}

#[test]
fn a_covenants_signature_comes_back_without_its_leaf() {
    let (chain, [alice, bob, _]) = (MemoryProvider::new(TARGET), keys());
    chain.fund(bob.public(), 100_000).unwrap();
    let (wallet, terms) =
        (Wallet::new(&chain, &bob), Match { alice: alice.public(), bob: bob.public(), period: 9 });
    let game = wallet.deploy(&built(Wager, TARGET), terms, Game::start(2_000), 5_000).unwrap();
    let mut draft =
        wallet.draft(&game, Move { player_sig: Sig::of(alice.public()), n: 4 }).unwrap();
    let mut proposal = draft.export().unwrap();
    proposal.add_origin(alice.public(), &origin());
    let mut psbt = fields(&signed(proposal, &alice));
    assert_eq!(psbt.inputs[0].tap_key_origins.values().next().unwrap().1, origin());
    for input in &mut psbt.inputs {
        *input = Input { tap_script_sigs: input.tap_script_sigs.clone(), ..Input::default() };
    }
    assert!(game.read_call(&read(&psbt)).is_err());
    draft.import(&read(&psbt)).unwrap();
    wallet.submit(draft).unwrap();
}

#[test]
fn unknown_fields_and_other_parties_inputs_stay_as_they_came() {
    let (_, payment, alice) = payment();
    let mut psbt = fields(&payment.export());
    let unknown = [(raw::Key { type_value: 0x77, key: vec![1] }, vec![2, 3])];
    psbt.unknown = unknown.clone().into();
    psbt.outputs[0].unknown = unknown.clone().into();
    psbt.inputs[0].unknown = unknown.clone().into();

    // Bob has made one of the two signatures that a P2WSH coin needs.
    let bob = &keys()[1];
    let signature = [bob.sign_ecdsa(&[1; 32]).unwrap(), vec![1]].concat();
    let key = bitcoin::PublicKey::from_slice(bob.public().as_bytes()).unwrap();
    let script = bitcoin::ScriptBuf::from(vec![0x52, 0xae]);
    psbt.inputs[1] = Input {
        witness_utxo: Some(TxOut::new(5000, script.to_p2wsh().into_bytes()).to_bitcoin()),
        witness_script: Some(script),
        partial_sigs: [(key, bitcoin::ecdsa::Signature::from_slice(&signature).unwrap())].into(),
        unknown: unknown.into(),
        ..Input::default()
    };
    assert_eq!(read(&psbt).encode(), STANDARD.encode(psbt.serialize()));
    let proposal = signed(read(&psbt), &alice);
    assert_eq!(proposal.to_string().matches("(signed)").count(), 2);
    let mut after = fields(&proposal);
    assert!(after.inputs[0].final_script_sig.take().is_some());
    assert!(after.inputs[2].final_script_witness.take().is_some());
    assert_eq!(after, psbt);
}

fn origin() -> KeySource {
    ("d34db33f".parse().unwrap(), "m/84'/1'/0'/0/5".parse().unwrap())
}

struct Device(WatchOnly);

impl Signer for Device {
    fn public(&self) -> PubKey {
        self.0.public()
    }

    fn sign_ecdsa(&self, digest: &[u8; 32]) -> Result<Vec<u8>, SignError> {
        self.0.sign_ecdsa(digest)
    }

    fn sign_schnorr(&self, digest: &[u8; 32]) -> Result<[u8; 64], SignError> {
        self.0.sign_schnorr(digest)
    }

    fn origin(&self) -> Option<KeySource> {
        Some(origin())
    }
}

#[test]
fn parents_and_origins_are_exported() {
    let (chain, payment, alice) = payment();
    let psbt = fields(&payment.export());
    let parent =
        |index: usize| psbt.inputs[index].non_witness_utxo.as_ref().map(|tx| tx.compute_txid());
    let spent = |index: usize| Some(payment.transaction().inputs[index].outpoint.txid);
    assert_eq!([0, 1, 2].map(parent), [spent(0), spent(1), None]);
    assert_eq!(
        [0, 1, 2].map(|index| psbt.inputs[index].witness_utxo.is_some()),
        [false, true, true]
    );

    let [counter] = crate::once::counters(&chain);
    let wallet = Wallet::new(&chain, Device(WatchOnly(alice.public())));
    let call = covenantry::contracts::counter::Increment {};
    let psbt = fields(&wallet.draft(&counter, call).unwrap().export().unwrap());
    assert!(psbt.inputs[1].non_witness_utxo.is_some());
    for origins in [&psbt.inputs[1].bip32_derivation, &psbt.outputs[1].bip32_derivation] {
        assert_eq!(origins.values().collect::<Vec<_>>(), [&origin()]);
    }
}
