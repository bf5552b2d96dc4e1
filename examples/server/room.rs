//! Two seats, their match, and what they have played so far.

use std::time::{Duration, Instant};

use crate::dealer::{Dealer, Dealt};
use crate::events::{Client, Event, Outbox, Scene, Turn};
use crate::saved::SavedRoom;
use crate::seats::{Guest, Seats};
use crate::table::{Fallible, Side, cell_at};

/// What the two present players have played. It goes when either gives up their seat.
#[derive(Default)]
struct Series {
    last: Option<Dealt>,
    /// X's wins, O's wins, and the draws.
    score: [u32; 3],
    /// Who has gone on from the last match.
    ready: [bool; 2],
}

pub struct Room {
    seats: Seats,
    running: Option<Dealt>,
    /// The running match began only because the last one ended, and nobody has moved.
    is_unasked: bool,
    series: Series,
}

impl Room {
    pub fn new() -> Room {
        let seats = Seats::held_for([None, None]);
        Room { seats, running: None, is_unasked: false, series: Series::default() }
    }

    pub fn resume(saved: SavedRoom, dealer: &Dealer) -> Fallible<Room> {
        let SavedRoom { running, last, owners, score, ready } = saved;
        let last = last.map(|game| dealer.replay(game, true)).transpose()?;
        Ok(Room {
            seats: Seats::held_for(owners),
            running: running.map(|game| dealer.replay(game, false)).transpose()?,
            is_unasked: false,
            series: Series { last, score, ready },
        })
    }

    /// What must outlast a restart, if anything. A series does only if both players can come back.
    pub fn saved(&self) -> Option<SavedRoom> {
        let running = self.running.as_ref().filter(|_| !self.is_unasked).map(Dealt::saved);
        let mut saved = SavedRoom { running, owners: self.seats.owners(), ..SavedRoom::default() };
        if self.seats.held() == [true; 2] {
            let Series { last, score, ready } = &self.series;
            (saved.last, saved.score, saved.ready) =
                (last.as_ref().map(Dealt::saved), *score, *ready);
        }
        (saved.running.is_some() || saved.last.is_some()).then_some(saved)
    }

    /// Whether it is empty, and nothing in it is worth `expiry` of waiting or that has passed.
    pub fn is_spent(&self, expiry: Duration, now: Instant) -> bool {
        let has_play = self.running.is_some() || self.series.last.is_some();
        let is_gone =
            |side| self.seats.absence(side, now).is_some_and(|it| !has_play || it >= expiry);
        Side::BOTH.into_iter().all(is_gone)
    }

    /// Gives a seat, if there is one, and the connection that had it.
    pub fn join(
        &mut self,
        guest: Guest,
        dealer: &mut Dealer,
        out: &mut Outbox,
    ) -> Option<(Side, Option<Client>)> {
        let client = guest.client;
        let (side, earlier) = self.seats.take(guest)?;
        out.push((client, Event::client_id(side)));
        self.start(false, dealer, out);
        out.extend(self.running.iter().map(|it| (client, Event::resume(&it.game))));
        self.show(dealer, out);
        Some((side, earlier.map(|guest| guest.client)))
    }

    pub fn leave(&mut self, side: Side, dealer: &Dealer, out: &mut Outbox) {
        self.seats.leave(side);
        self.running.take_if(|_| self.is_unasked);
        if !self.seats.held()[side] {
            self.series = Series::default();
        }
        self.show(dealer, out);
    }

    /// Puts a move to the script, or gives the refusal.
    pub fn turn(
        &mut self,
        side: Side,
        Turn { x, y, after }: Turn,
        dealer: &mut Dealer,
        out: &mut Outbox,
    ) -> Result<(), Event> {
        let latest = self.running.as_ref().map(|it| it.game.latest().txid.to_string());
        if after.is_some() && after != latest {
            // It was meant for a board that has changed.
            self.show(dealer, out);
            return Ok(());
        }
        let Dealt { table, game, .. } =
            self.running.as_mut().ok_or_else(|| Event::refused("no match is running"))?;
        game.play(table, side, cell_at(y, x)).map_err(|error| Event::refused_call(&error))?;
        let payout = game.payout;
        (self.is_unasked, self.series.ready[side]) = (false, self.series.last.is_some());
        self.tell(Event::turn(x, y, side.other()), out);
        self.show(dealer, out);
        if let Some(payout) = payout {
            self.tell(Event::over(payout), out);
            self.series.score[payout.winner().map_or(2, |side| side as usize - 1)] += 1;
            (self.series.last, self.series.ready) = (self.running.take(), [false; 2]);
            self.start(true, dealer, out);
            self.show(dealer, out);
        }
        Ok(())
    }

    /// Notes that `side` has seen the last result, and wants the next match.
    pub fn again(&mut self, side: Side, dealer: &Dealer, out: &mut Outbox) {
        self.series.ready[side] = true;
        self.show(dealer, out);
    }

    /// Drops the match and frees the other seat, if that has been empty for `grace`.
    pub fn end(
        &mut self,
        side: Side,
        grace: Duration,
        dealer: &Dealer,
        out: &mut Outbox,
    ) -> Result<(), Event> {
        let other = side.other();
        let absence = self.seats.absence(other, Instant::now());
        let absence = absence.ok_or_else(|| Event::refused(format!("{other} is still here")))?;
        if absence < grace {
            let seconds = (grace - absence).as_secs() + 1;
            return Err(Event::refused(format!("{other} has {seconds} more seconds to come back")));
        }
        self.seats.release(other);
        (self.running, self.series) = (None, Series::default());
        self.show(dealer, out);
        Ok(())
    }

    /// Starts a match, if both seats are filled and none is running.
    fn start(&mut self, is_unasked: bool, dealer: &mut Dealer, out: &mut Outbox) {
        if self.running.is_none() && self.seats.filled() == [true; 2] {
            match dealer.deal() {
                Ok(dealt) => {
                    self.tell(Event::start(&dealt.game), out);
                    (self.running, self.is_unasked) = (Some(dealt), is_unasked);
                }
                Err(why) => self.tell(Event::refused(format!("cannot start a match: {why}")), out),
            }
        }
    }

    fn tell(&self, event: Event, out: &mut Outbox) {
        out.extend(self.seats.guests().map(|guest| (guest.client, event.clone())));
    }

    fn show(&self, dealer: &Dealer, out: &mut Outbox) {
        let scene = Scene {
            target: dealer.artifact.target(),
            seated: self.seats.filled(),
            held: self.seats.held(),
            running: self.running.as_ref().map(|it| &it.game),
            last: self.series.last.as_ref().map(|it| &it.game),
            score: self.series.score,
            ready: self.series.ready,
        };
        let watchers = self.seats.guests().filter(|guest| guest.is_watching);
        out.extend(watchers.map(|guest| (guest.client, Event::chain(&scene))));
    }
}
