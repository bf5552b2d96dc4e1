//! A match of many games, and its score.

use std::cmp::Ordering;
use std::io::Write;

use covenantry::contracts::ultimate::Ultimate;
use covenantry::prelude::*;

use crate::bot::Bot;
use crate::game::{self, Ending, Played};
use crate::table::{Fallible, STAKE, Side};
use crate::{Boards, Options};

#[derive(Clone, Copy, Default)]
struct Score {
    wins: u32,
    losses: u32,
    ties: u32,
    forfeits: u32,
    payouts: u64,
    fees: u64,
}

impl Score {
    fn add(&mut self, side: Side, played: &Played) {
        match played.ending.winner() {
            Some(winner) if winner == side => self.wins += 1,
            Some(_) => self.losses += 1,
            None => self.ties += 1,
        }
        match played.ending {
            Ending::Paid(payout, ..) => self.payouts += payout.0[side],
            Ending::Forfeit(loser, _) => self.forfeits += u32::from(loser == side),
        }
        self.fees += played.fees[side];
    }
}

pub async fn run(options: &Options, out: &mut impl Write) -> Fallible {
    let (target, seed, games): (Target, u64, u32) =
        (options.setup.target(None)?, options.setup.seed(), options.games);
    writeln!(out, "Ultimate Tic-Tac-Toe on a simulated {target} chain, with seed {seed}.")?;
    let artifact: Artifact<Ultimate> = build_artifact(Ultimate, target)?;
    let mut dice: fastrand::Rng = fastrand::Rng::with_seed(seed);
    let mut a: Bot<'_> = Bot::new('A', &options.bots[0], dice.u64(..), options);
    let mut b: Bot<'_> = Bot::new('B', &options.bots[1], dice.u64(..), options);
    writeln!(out, "A is {}\nB is {}\n", a.name, b.name)?;

    let mut scores: [Score; 2] = [Score::default(); 2];
    for number in 1..=games {
        let side_of_a: Side = Side::to_move(number % 2 == 1);
        let mut seated: [&mut Bot<'_>; 2] =
            if side_of_a == Side::X { [&mut a, &mut b] } else { [&mut b, &mut a] };
        let watcher = (options.boards == Some(Boards::Moves)).then_some(&mut *out);
        let played: Played =
            game::play(&artifact, seated.each_mut().map(|bot| &mut **bot), watcher).await?;
        scores[0].add(side_of_a, &played);
        scores[1].add(side_of_a.other(), &played);

        let letters: [char; 2] = seated.each_ref().map(|bot| bot.letter);
        writeln!(out, "game {number}/{games}: {}", described(&played, letters))?;
        if options.boards == Some(Boards::Games) {
            writeln!(out, "{}", game::drawn(&played.boards))?;
        }
        if number == games {
            let champion: Option<Side> = match scores[0].wins.cmp(&scores[1].wins) {
                Ordering::Greater => Some(side_of_a),
                Ordering::Less => Some(side_of_a.other()),
                Ordering::Equal => None,
            };
            for side in Side::BOTH {
                seated[side].tell(&played.ending.news("match", side, champion)).await;
            }
        }
        // A late answer must not be taken for a move of the next game.
        if let Ending::Forfeit(side, _) = played.ending {
            seated[side].stop().await;
        }
    }
    tokio::join!(a.stop(), b.stop());

    writeln!(out, "\nbot   wins  losses    ties  forfeits  payouts (sats)  fees (sats)")?;
    for (letter, score) in [a.letter, b.letter].into_iter().zip(scores) {
        let Score { wins, losses, ties, forfeits, payouts, fees } = score;
        writeln!(out, "{letter}{wins:9}{losses:8}{ties:8}{forfeits:10}{payouts:16}{fees:13}")?;
    }
    let locked: u64 = 2 * STAKE * u64::from(scores[0].forfeits + scores[1].forfeits);
    if locked > 0 {
        writeln!(out, "\n{locked} sats stay locked: the covenant has no way out of a forfeit.")?;
    }
    Ok(())
}

fn described(Played { ending, moves, .. }: &Played, letters: [char; 2]) -> String {
    let result: String = match (ending, ending.winner()) {
        (Ending::Forfeit(side, why), _) => {
            format!("{} forfeits after {moves} moves: {why}", letters[*side])
        }
        (_, Some(side)) => format!("{} wins in {moves} moves", letters[side]),
        (_, None) => format!("a tie in {moves} moves"),
    };
    format!("{} starts, {result}", letters[Side::X])
}
