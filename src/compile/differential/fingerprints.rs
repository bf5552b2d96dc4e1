//! Digests of what the compiler emits, to compare two versions of it.

use super::dice::{DENSE, Dice};
use super::generate;
use crate::{Level, Target, build_artifact_at};

/// Shows that a change to the compiler changes no byte. The first run writes the file that
/// `FINGERPRINTS` names, and later ones compare with it.
#[test]
#[ignore = "compares two versions of the compiler: see docs/architecture.md"]
fn the_same_bytes_come_out() {
    let random =
        (0..800).chain(DENSE..DENSE + 200).map(|seed| generate::contract(&mut Dice::new(seed)));
    let mut lines = Vec::new();
    for (at, definition) in gallery().into_iter().chain(random).enumerate() {
        for (target, level) in
            Target::all().iter().flat_map(|it| [(*it, Level::Plain), (*it, Level::Optimised)])
        {
            let built = build_artifact_at(definition.clone(), target, level);
            let digest = built.map_or("no artifact".into(), |artifact| {
                let program = &artifact.parts.program;
                let scripts = program.scripts.iter().map(|script| {
                    let codes: Vec<_> = script.instructions.iter().map(|it| &it.code).collect();
                    (script.depth, format!("{codes:?}"), &script.holes)
                });
                let all = serde_json::to_vec(&(scripts.collect::<Vec<_>>(), &program.unlocks));
                hex::encode(crate::hash::sha256(&all.unwrap()))
            });
            lines.push(format!(
                "{} {at} on {target}, {level:?}: {digest}",
                definition.contract.name
            ));
        }
    }
    let path = std::env::var("FINGERPRINTS").expect("FINGERPRINTS names a file");
    let Ok(before) = std::fs::read_to_string(&path) else {
        return std::fs::write(path, lines.join("\n")).unwrap();
    };
    let changed: Vec<_> =
        lines.iter().zip(before.lines()).filter(|(now, then)| now != then).collect();
    assert!(changed.is_empty() && lines.len() == before.lines().count(), "{changed:#?}");
}

fn gallery() -> Vec<crate::dsl::Definition> {
    use crate::contracts::*;
    use crate::dsl::Contract;
    vec![
        tictactoe_compact::TicTacToe::definition(),
        tictactoe::TicTacToe::definition(),
        counter::Counter::definition(),
        auction::Auction::definition(),
        vault::Vault::definition(),
        htlc::Htlc::definition(),
        escrow::Escrow::definition(),
        oracle_bet::OracleBet::definition(),
        airdrop::Airdrop::definition(),
        wager::Wager::definition(),
        ultimate::Ultimate::definition(),
        ownership::shared::SharedGame::definition(),
        ownership::admin::AdminGame::definition(),
        ownership::admin::MintCap::definition(),
        ownership::admin::Mark::definition(),
        ownership::multisig::MultisigGame::definition(),
        ownership::multisig::Mark::definition(),
        ownership::trophy::Trophy::definition(),
    ]
}
