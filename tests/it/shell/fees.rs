//! `bump`.

use super::*;

impl Desk {
    /// The fee rate of all that waits, taken together.
    fn waiting_rate(&self) -> f64 {
        let chain = self.chain();
        let entries =
            chain.mempool().into_iter().map(|txid| chain.mempool_entry(txid).unwrap().unwrap());
        let (fee, size) = entries.fold((0, 0), |sum, it| (sum.0 + it.fee, sum.1 + it.vsize));
        fee as f64 / size as f64
    }

    #[track_caller]
    fn assert_waiting(&self, count: usize, rate: f64) {
        let found = (self.chain().mempool().len(), self.waiting_rate());
        assert!(found.0 == count && (rate..rate * 1.05).contains(&found.1), "{found:?}");
    }
}

#[test]
fn ones_own_transaction_is_replaced_and_anothers_gets_a_child() {
    let desk = Desk::with_wager(Target::Tapscript);
    desk.json("sim set chain.json --auto-mine false");
    let first = desk.text(&format!("{DEPLOY_WAGER} --out game.json"), "outpoint");
    desk.json("bump game.json --fee-rate 5 --key alice.key");
    desk.assert_waiting(1, 5.0);
    assert_ne!(desk.text("state game.json", "outpoint"), first);
    desk.fails("bump game.json --fee-rate 9 --key bob.key", 1, "can neither replace");
    desk.json("sim mine chain.json");
    desk.fails("bump game.json --fee-rate 9 --key alice.key", 1, "does not wait");

    desk.json(r#"call game.json move --args {"n":4} --key alice.key"#);
    assert_eq!(desk.json("bump game.json --fee-rate 5 --key alice.key")["args"]["n"], 4);
    desk.assert_waiting(1, 5.0);
    // Bob cannot sign Alice's move, but it pays him a notice.
    desk.json("bump game.json --fee-rate 8 --key bob.key");
    desk.assert_waiting(2, 8.0);
    desk.fails("bump game.json --fee-rate 8 --key bob.key", 1, "already");
    desk.json("sim mine chain.json");
    assert_eq!(desk.json("state game.json")["state"]["board"][4], 1);

    let payment = desk.text("send bob.key 7000 --key alice.key", "txid");
    desk.fails(
        &format!("bump {payment} --fee-rate 50 --max-fee 1000 --key alice.key"),
        1,
        "ceiling",
    );
    let replacement = desk.json(&format!("bump {payment} --fee-rate 4 --key alice.key"));
    assert_eq!(replacement["outputs"][0]["value"], 7_000);
    desk.assert_waiting(1, 4.0);
}

#[test]
fn a_chain_on_which_nothing_helps_says_so() {
    for (target, why) in
        [(Target::OpCatLayer, "order of arrival"), (Target::BitcoinCash, "child's fee")]
    {
        let desk = Desk::new(target);
        desk.json("sim set chain.json --auto-mine false");
        let payment = desk.text("send bob.key 7000 --key alice.key", "txid");
        desk.fails(&format!("bump {payment} --fee-rate 9 --key alice.key"), 1, why);
        assert_eq!(desk.chain().mempool().len(), 1);
    }
}

#[test]
fn anybody_can_pay_for_a_transaction_with_an_anchor() {
    let desk = Desk::new(Target::Tapscript);
    desk.json("sim set chain.json --auto-mine false");
    let anchor = TxOut::new(240, [0x51, 0x02, 0x4e, 0x73]);
    let txid = Wallet::new(desk.ledger(), key("alice")).send(vec![anchor]).unwrap();
    desk.json(&format!("bump {txid} --fee-rate 6 --key bob.key"));
    desk.assert_waiting(2, 6.0);
}

#[test]
fn a_payment_without_change_takes_a_further_coin_or_is_raised_as_a_sweep() {
    let desk = Desk::new(Target::Tapscript);
    desk.json("sim set chain.json --auto-mine false");
    let sweep = desk.json("send bob.key all --key alice.key");
    let bump = |sent: &Value, rate| {
        format!("bump {} --fee-rate {rate} --key alice.key", sent["txid"].as_str().unwrap())
    };
    desk.fails(&bump(&sweep, 5), 1, "at its payee's cost");
    let less = desk.json(&format!("{} --sweep", bump(&sweep, 5)));
    desk.assert_waiting(1, 5.0);
    assert_eq!(less["outputs"][0]["value"], FUNDS - less["fee"].as_u64().unwrap());

    desk.json("sim fund chain.json alice.key 50000");
    let topped = desk.json(&bump(&less, 9));
    desk.assert_waiting(1, 9.0);
    assert_eq!(topped["outputs"][0], less["outputs"][0]);
    desk.fails(&format!("{} --sweep", bump(&topped, 20)), 1, "is no sweep");
}
