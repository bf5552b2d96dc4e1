//! Two processes, each with only its own key, stake and play `wager`.
//!
//! The test is Alice. For each of Bob's steps it runs its own binary again, and that process knows
//! nothing but Bob's folder and the chain.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use covenantry::contracts::wager::{Cancel, Game, Match, Move, Wager};
use covenantry::prelude::*;
use covenantry::wallet::Proposal;

use crate::coins::Faucet;

const STAKE: u64 = 10_000;
const START: Game = Game::start(5000);

/// Connects to the chain at an address that the test gave, to follow these players.
pub type Connect = fn(&str, &[PubKey]) -> Box<dyn Provider>;

/// Each player compiles the contract once, and keeps it in a folder of their own.
fn artifact(folder: &Path, chain: &dyn Provider) -> Artifact<Wager> {
    let path = folder.join("wager.json");
    if !path.exists() {
        build_artifact(Wager, chain.target()).unwrap().save(&path).unwrap();
    }
    Artifact::load(path).unwrap().typed().unwrap()
}

/// Takes one step as Bob, if this process is his.
pub fn is_bob(connect: Connect) -> bool {
    let Some(folder) = std::env::var_os("BOB_FOLDER").map(PathBuf::from) else { return false };
    let message = fs::read_to_string(folder.join("in")).unwrap();
    let [address, alice, step, text] = message.lines().collect::<Vec<_>>()[..] else { panic!() };
    if step == "join" {
        fs::write(folder.join("key"), Key::random().reveal_wif(covenantry::chain::Network::Test))
            .unwrap();
    }
    let key = Key::from_wif(&fs::read_to_string(folder.join("key")).unwrap()).unwrap();
    let terms = Match { alice: alice.parse().unwrap(), bob: key.public(), period: 10 };
    let chain = connect(address, &[terms.alice, terms.bob]);
    let (artifact, (argument, rest)) =
        (artifact(&folder, &chain), text.split_once(' ').unwrap_or((text, "")));
    let current = || {
        let first =
            artifact.attach_with_state(&chain, terms.clone(), argument.parse().unwrap(), START);
        first.unwrap().follow(&chain).unwrap().current.unwrap()
    };
    let sign = |mut proposal: Proposal| {
        proposal.check_coins(&chain).unwrap();
        proposal.sign(&key, chain.network()).unwrap();
        proposal.encode()
    };
    let answer = match step {
        "join" => key.public().to_string(),
        "stake" => {
            let proposal = Proposal::decode(text).unwrap();
            assert_eq!(
                artifact.read_deployment(&proposal, terms.clone(), START).unwrap(),
                2 * STAKE
            );
            assert_eq!(proposal.gain(key.public()), -STAKE.cast_signed());
            sign(proposal)
        }
        "cancel" => {
            let proposal = Proposal::decode(rest).unwrap();
            assert_eq!(current().read_call(&proposal).unwrap(), None);
            assert_eq!(proposal.gain(key.public()), STAKE.cast_signed());
            sign(proposal)
        }
        _ => {
            let call = Move { player_sig: key.sig(), n: rest.parse().unwrap() };
            Wallet::new(&chain, &key).call(&current(), call).unwrap();
            String::new()
        }
    };
    fs::write(folder.join("out"), answer).unwrap();
    true
}

fn ask_bob(folder: &Path, message: String) -> String {
    fs::write(folder.join("in"), message).unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let run = command.args([&test, "--exact", "--include-ignored"]).env("BOB_FOLDER", folder);
    let output = run.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    fs::read_to_string(folder.join("out")).unwrap()
}

/// Plays one game that Bob wins, and one that is called off. `faucet`'s provider may deploy.
pub fn play_as_alice(faucet: &impl Faucet, address: &str, connect: Connect) {
    let (key, [own, folder]) = (Key::random(), [(); 2].map(|()| tempfile::tempdir().unwrap()));
    let ask = |step: &str, text: String| {
        ask_bob(folder.path(), format!("{address}\n{}\n{step}\n{text}\n", key.public()))
    };
    let bob: PubKey = ask("join", String::new()).parse().unwrap();
    let (terms, deployer) = (Match { alice: key.public(), bob, period: 10 }, faucet.provider());
    for player in [terms.alice, bob] {
        faucet.pay_out(Address::for_key(deployer.target(), player).output(100_000));
    }
    let stake = || {
        let (wallet, artifact) = (Wallet::new(deployer, &key), artifact(own.path(), deployer));
        let stakes = [(bob, STAKE)];
        let mut draft =
            wallet.draft_deployment(&artifact, terms.clone(), START, 2 * STAKE, &stakes).unwrap();
        draft.import(&Proposal::decode(&ask("stake", draft.export().encode())).unwrap()).unwrap();
        draft.sign(&key).unwrap();
        draft.send(&deployer).unwrap()
    };
    let chain = connect(address, &[terms.alice, bob]);
    let wallet = Wallet::new(&chain, &key);

    let first = stake();
    for (n, other) in [(0, 3), (1, 4), (8, 5)] {
        let current = first.follow(&chain).unwrap().current.unwrap();
        wallet.call(&current, Move { player_sig: key.sig(), n }).unwrap();
        ask("move", format!("{} {other}", first.outpoint()));
    }
    let followed = first.follow(&chain).unwrap();
    assert_eq!((followed.calls.len(), followed.current), (6, None));
    assert!(followed.calls[5].transaction.outputs.contains(&TxOut::p2pkh(2 * STAKE, bob)));

    let second = stake();
    let mut draft =
        wallet.draft(&second, Cancel { alice_sig: key.sig(), bob_sig: Sig::of(bob) }).unwrap();
    assert!(matches!(wallet.submit(draft.clone()), Err(CallError::MissingSignature(_))));
    let signed =
        ask("cancel", format!("{} {}", second.outpoint(), draft.export().unwrap().encode()));
    draft.import(&Proposal::decode(&signed).unwrap()).unwrap();
    assert_eq!(wallet.submit(draft).unwrap().next, None);
}
