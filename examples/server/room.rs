//! Two seats and a match. Each match has a chain of its own, which goes when the match does.

use std::time::Instant;

use covenantry::contracts::tictactoe_compact::TicTacToe;
use covenantry::prelude::*;

use crate::events::{Client, Event, Outbox};
use crate::noughts::Match;
use crate::saved::SavedMatch;
use crate::table::{Fallible, Side, Table, cell_at};

/// Starts matches.
pub struct Dealer {
    pub artifact: Artifact<TicTacToe>,
    pub dice: fastrand::Rng,
}

pub struct Running {
    /// What the players' keys are made from.
    keys: String,
    table: Table,
    game: Match,
    /// It began only because the last one ended, and nobody has moved.
    is_unasked: bool,
}

impl Dealer {
    fn deal(&mut self) -> Fallible<Running> {
        let keys: String = format!("{:016x}", self.dice.u64(..));
        self.replay(SavedMatch { keys, moves: Vec::new() })
    }

    /// Every saved move is put to the script again.
    pub fn replay(&self, SavedMatch { keys, moves }: SavedMatch) -> Fallible<Running> {
        let table: Table = Table::new(MemoryProvider::new(self.artifact.target()), &keys);
        let mut game: Match = Match::start(&table, &self.artifact)?;
        for (number, cell) in (1..).zip(moves) {
            game.play(&table, game.turn(), cell).map_err(|why| format!("move {number}: {why}"))?;
            if game.payout.is_some() {
                return Err(format!("move {number} ends the match").into());
            }
        }
        Ok(Running { keys, table, game, is_unasked: false })
    }
}

#[derive(Clone, Copy)]
pub struct Seat {
    pub client: Client,
    /// It asked for `chain` events.
    pub is_watching: bool,
}

pub struct Room {
    seats: [Option<Seat>; 2],
    running: Option<Running>,
    pub empty_since: Option<Instant>,
}

impl Room {
    pub fn new(running: Option<Running>) -> Room {
        Room { seats: [None; 2], running, empty_since: Some(Instant::now()) }
    }

    pub fn has_match(&self) -> bool {
        self.running.is_some()
    }

    pub fn saved(&self) -> Option<SavedMatch> {
        let Running { keys, game, .. } = self.running.as_ref().filter(|it| !it.is_unasked)?;
        let moves = game.steps.iter().filter_map(|step| step.played).map(|(_, cell)| cell as i64);
        Some(SavedMatch { keys: keys.clone(), moves: moves.collect() })
    }

    /// Gives the lowest free seat, if there is one.
    pub fn join(&mut self, seat: Seat, dealer: &mut Dealer, out: &mut Outbox) -> Option<Side> {
        let side: Side = Side::BOTH.into_iter().find(|&side| self.seats[side].is_none())?;
        (self.seats[side], self.empty_since) = (Some(seat), None);
        out.push((seat.client, Event::client_id(side)));
        self.start(false, dealer, out);
        out.extend(self.running.iter().map(|it| (seat.client, Event::resume(&it.game))));
        self.show(dealer, out);
        Some(side)
    }

    pub fn leave(&mut self, side: Side, dealer: &Dealer, out: &mut Outbox) {
        self.seats[side] = None;
        self.running.take_if(|running| running.is_unasked);
        self.empty_since = self.seats[side.other()].is_none().then(Instant::now);
        self.show(dealer, out);
    }

    /// Puts a move to the script, or gives the refusal.
    pub fn turn(
        &mut self,
        side: Side,
        (x, y): (i64, i64),
        dealer: &mut Dealer,
        out: &mut Outbox,
    ) -> Result<(), Event> {
        let Running { table, game, is_unasked, .. } =
            self.running.as_mut().ok_or_else(|| Event::refused("no match is running"))?;
        game.play(table, side, cell_at(y, x)).map_err(|error| Event::refused_call(&error))?;
        *is_unasked = false;
        let over: Option<Event> = game.payout.map(Event::over);
        self.tell(Event::turn(x, y, side.other()), out);
        self.show(dealer, out);
        if let Some(over) = over {
            self.tell(over, out);
            self.running = None;
            self.start(true, dealer, out);
            self.show(dealer, out);
        }
        Ok(())
    }

    /// Starts a match, if both seats are filled and none is running.
    fn start(&mut self, is_unasked: bool, dealer: &mut Dealer, out: &mut Outbox) {
        if self.running.is_none() && self.seats.iter().all(Option::is_some) {
            match dealer.deal() {
                Ok(running) => {
                    self.tell(Event::start(&running.game), out);
                    self.running = Some(Running { is_unasked, ..running });
                }
                Err(why) => self.tell(Event::refused(format!("cannot start a match: {why}")), out),
            }
        }
    }

    fn tell(&self, event: Event, out: &mut Outbox) {
        out.extend(self.seats.iter().flatten().map(|seat| (seat.client, event.clone())));
    }

    fn show(&self, dealer: &Dealer, out: &mut Outbox) {
        let seated: [bool; 2] = self.seats.map(|seat| seat.is_some());
        let game: Option<&Match> = self.running.as_ref().map(|running| &running.game);
        for seat in self.seats.iter().flatten().filter(|seat| seat.is_watching) {
            out.push((seat.client, Event::chain(dealer.artifact.target(), seated, game)));
        }
    }
}
