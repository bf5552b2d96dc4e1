//! Who sits in a room. A client that presents a token owns its seat, and can always come back to it.

use std::time::{Duration, Instant};

use crate::events::Client;
use crate::table::Side;

/// A connection, and what it asked for.
#[derive(Clone)]
pub struct Guest {
    pub client: Client,
    /// It asked for `chain` events.
    pub is_watching: bool,
    pub token: Option<String>,
}

struct Seat {
    guest: Option<Guest>,
    /// The token for which it is held.
    owner: Option<String>,
    /// When its last guest left.
    left: Instant,
}

pub struct Seats([Seat; 2]);

impl Seats {
    pub fn held_for(owners: [Option<String>; 2]) -> Seats {
        Seats(owners.map(|owner| Seat { guest: None, owner, left: Instant::now() }))
    }

    pub fn owners(&self) -> [Option<String>; 2] {
        self.0.each_ref().map(|seat| seat.owner.clone())
    }

    pub fn guests(&self) -> impl Iterator<Item = &Guest> {
        self.0.iter().filter_map(|seat| seat.guest.as_ref())
    }

    pub fn filled(&self) -> [bool; 2] {
        self.0.each_ref().map(|seat| seat.guest.is_some())
    }

    pub fn held(&self) -> [bool; 2] {
        self.0.each_ref().map(|seat| seat.owner.is_some())
    }

    /// Gives `guest` its own seat, or else the lowest free one. Also gives whoever sat there, which
    /// is an earlier connection of the same player.
    pub fn take(&mut self, guest: Guest) -> Option<(Side, Option<Guest>)> {
        let is_own = |side: &Side| guest.token.is_some() && self.0[*side].owner == guest.token;
        let is_free = |side: &Side| self.0[*side].owner.is_none() && self.0[*side].guest.is_none();
        let side = Side::BOTH.into_iter().find(is_own).or(Side::BOTH.into_iter().find(is_free))?;
        self.0[side].owner.clone_from(&guest.token);
        Some((side, self.0[side].guest.replace(guest)))
    }

    pub fn leave(&mut self, side: Side) {
        (self.0[side].guest, self.0[side].left) = (None, Instant::now());
    }

    /// Stops holding an empty seat.
    pub fn release(&mut self, side: Side) {
        self.0[side].owner = None;
    }

    /// How long nobody has sat there.
    pub fn absence(&self, side: Side, now: Instant) -> Option<Duration> {
        self.0[side].guest.is_none().then(|| now - self.0[side].left)
    }
}
