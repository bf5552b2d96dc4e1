//! Signed TicTacToe moves a second, beside the curve operations that a move cannot avoid.
//!
//! `cargo bench --bench moves -- bch` measures one target.

use std::hint::black_box;
use std::time::Instant;

use covenantry::contracts::tictactoe_compact::{Game, Move, Players, TicTacToe};
use covenantry::prelude::*;
use secp256k1::{Keypair, Message, PublicKey, SECP256K1, SecretKey, ecdsa, schnorr};

const DRAW: [i64; 9] = [0, 1, 2, 4, 3, 5, 7, 6, 8];
const GAMES: usize = 20;
const ROUNDS: usize = 41;

fn main() {
    let named = Vec::from_iter(std::env::args().filter_map(|word| word.parse::<Target>().ok()));
    for &target in if named.is_empty() { Target::all() } else { &named } {
        let artifact: Artifact<TicTacToe> = build_artifact(TicTacToe, target).expect("it compiles");
        // Rounds alternate, so that a busy machine slows both alike.
        let rounds: Vec<[f64; 2]> =
            (0..ROUNDS).map(|_| [moves(&artifact), curve(target)]).collect();
        let seconds: f64 = median(rounds.iter().map(|round| round[0]));
        let ratio: f64 = median(rounds.iter().map(|round| round[0] / round[1]));
        println!(
            "{target}: {:.0} signed moves a second; a move takes {:.0} µs, {ratio:.2} times its curve operations",
            1.0 / seconds,
            seconds * 1e6
        );
    }
}

fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Seconds to build, sign, verify and apply one move of a drawn game, with its fee input.
fn moves(artifact: &Artifact<TicTacToe>) -> f64 {
    let keys: [Key; 2] = ["alice", "bob"].map(Key::from_seed);
    let chain: MemoryProvider = MemoryProvider::new(artifact.target());
    let payer: Key = Key::from_seed("payer");
    chain.fund(payer.public(), 100_000_000).expect("the faucet has it");
    let wallet: Wallet<&MemoryProvider, &Key> = Wallet::new(&chain, &payer);
    let players: Players = Players { alice: keys[0].public(), bob: keys[1].public() };
    let deploy =
        |_| wallet.deploy(artifact, players.clone(), Game::START, 10_001).expect("it deploys");
    let games: Vec<Instance<TicTacToe>> = (0..GAMES).map(deploy).collect();
    let start: Instant = Instant::now();
    for game in games {
        DRAW.iter().zip(keys.iter().cycle()).try_fold(game, |game, (n, key)| {
            wallet.call(&game, Move { player_sig: key.sig(), n: *n }).expect("it is legal").next
        });
    }
    start.elapsed().as_secs_f64() / (GAMES * DRAW.len()) as f64
}

/// Seconds for two signatures and their verifications, and one more for the covenant, which on
/// Bitcoin Cash needs none. On tapscript all but the fee's are Schnorr.
fn curve(target: Target) -> f64 {
    let secret: SecretKey = SecretKey::from_slice(&[7; 32]).expect("it is in range");
    let pair: Keypair = secret.keypair(SECP256K1);
    let (public, (x_only, _)): (PublicKey, _) = (pair.public_key(), pair.x_only_public_key());
    let start: Instant = Instant::now();
    for count in 0..GAMES * DRAW.len() {
        let message: Message = Message::from_digest([count as u8; 32]);
        let fee: ecdsa::Signature = SECP256K1.sign_ecdsa(black_box(&message), &secret);
        let mut is_valid: bool = SECP256K1.verify_ecdsa(&message, &fee, &public).is_ok();
        if target == Target::Tapscript {
            let own: schnorr::Signature =
                SECP256K1.sign_schnorr_no_aux_rand(black_box(&message), &pair);
            (0..2).for_each(|_| {
                is_valid &= SECP256K1.verify_schnorr(black_box(&own), &message, &x_only).is_ok()
            });
        } else {
            let own: ecdsa::Signature = SECP256K1.sign_ecdsa(black_box(&message), &secret);
            (0..if target == Target::BitcoinCash { 1 } else { 2 }).for_each(|_| {
                is_valid &= SECP256K1.verify_ecdsa(&message, black_box(&own), &public).is_ok()
            });
        }
        assert!(is_valid);
    }
    start.elapsed().as_secs_f64() / (GAMES * DRAW.len()) as f64
}
