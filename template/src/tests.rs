//! The contract on each target's simulated chain, with real signatures.

use covenantry::check::{Adversary, Coverage, Explorer, audit};
use covenantry::prelude::*;

use super::{Allowance, Left, Take, Terms};

fn owner() -> Key {
    Key::from_seed("owner")
}

/// A new chain, with a purse of this value on it.
fn deployed(target: Target, value: u64) -> (MemoryProvider, Instance<Allowance>) {
    let chain = MemoryProvider::new(target);
    chain.fund(owner().public(), 100_000).unwrap();
    let artifact = build_artifact(Allowance, target).unwrap();
    let terms = Terms { owner: owner().public() };
    let purse = Wallet::new(&chain, owner()).deploy(&artifact, terms, Left::START, value).unwrap();
    (chain, purse)
}

#[test]
fn only_the_owner_takes() {
    for &target in Target::all() {
        let (chain, purse) = deployed(target, 10_000);
        let wallet = Wallet::new(&chain, owner());
        let theft = wallet.call(&purse, Take { sig: Key::from_seed("thief").sig(), sats: 800 });
        assert_eq!(theft.unwrap_err().failed_check(), Some(Check::Named("owner signed")));

        let receipt = wallet.call(&purse, Take { sig: owner().sig(), sats: 800 }).unwrap();
        assert_eq!(receipt.paid_to(owner().public()), 800);
        assert_eq!(receipt.next.unwrap().state().turns, 2);
    }
}

#[test]
fn every_state_has_a_way_out_and_every_check_is_tried() {
    for &target in Target::all() {
        let ((chain, purse), coverage) = (deployed(target, 4_000), Coverage::new());
        let explorer = Explorer::new(&chain, &purse)
            .signer("owner", &owner())
            .domain("take", "sats", [600, 1_000, 1_001])
            .transition_invariant("the purse shrinks", |before, receipt| {
                receipt.next.iter().all(|next| next.value() < before.value())
            });
        let found = coverage.record(|| explorer.run()).unwrap();
        found.assert_holds();
        assert!(found.stuck.iter().all(|stuck| stuck.silent.as_deref() == Some("owner")));
        coverage.assert_complete();
    }
}

#[test]
fn no_cheat_passes() {
    for &target in Target::all() {
        let (chain, purse) = deployed(target, 10_000);
        let call = Take { sig: owner().sig(), sats: 800 };
        let draft = Wallet::new(&chain, owner()).draft(&purse, call).unwrap();
        Adversary::new().attack(&draft).unwrap().assert_harmless();
    }
}

#[test]
fn the_audit_finds_nothing() {
    for &target in Target::all() {
        audit(&build_artifact(Allowance, target).unwrap()).assert_clean();
    }
}
