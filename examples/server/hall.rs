//! All of the rooms, and who sits where. It knows nothing of sockets.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use covenantry::contracts::tictactoe_compact::TicTacToe;
use covenantry::prelude::*;

use crate::Options;
use crate::claim::Claim;
use crate::events::{Client, Event, Outbox};
use crate::room::{Dealer, Room, Seat};
use crate::saved::Saved;
use crate::table::{Fallible, Side};

/// In characters.
const LONGEST_NAME: usize = 64;

pub struct Hall {
    dealer: Dealer,
    seed: u64,
    rooms: BTreeMap<String, Room>,
    seated: HashMap<Client, (String, Side)>,
    most_rooms: usize,
    expiry: Duration,
    file: Option<PathBuf>,
    _claim: Option<Claim>,
    is_saved: bool,
    outbox: Outbox,
}

impl Hall {
    /// Compiles the contract, and resumes the saved matches.
    pub fn open(options: &Options) -> Fallible<Hall> {
        Hall::resume(options).map_err(|error| match &options.save {
            Some(file) => format!("{}: {error}", file.display()).into(),
            None => error,
        })
    }

    fn resume(options: &Options) -> Fallible<Hall> {
        let file: Option<&Path> = options.save.as_deref();
        let claim = file.map(Claim::on).transpose()?;
        let saved: Option<Saved> = file.map(Saved::load).transpose()?.flatten();
        let target: Target = options.setup.target(saved.as_ref().map(|saved| saved.target))?;
        let seed: u64 = options.setup.seed();
        let artifact: Artifact<TicTacToe> = build_artifact(TicTacToe, target)?;
        let mut hall: Hall = Hall {
            dealer: Dealer { artifact, dice: fastrand::Rng::with_seed(seed) },
            seed,
            rooms: BTreeMap::new(),
            seated: HashMap::new(),
            most_rooms: options.rooms,
            expiry: Duration::from_secs(options.expiry),
            file: options.save.clone(),
            _claim: claim,
            is_saved: false,
            outbox: Outbox::new(),
        };
        for (name, game) in saved.into_iter().flat_map(|saved| saved.rooms) {
            let running =
                hall.dealer.replay(game).map_err(|why| format!("room {name:?}: {why}"))?;
            hall.rooms.insert(name, Room::new(Some(running)));
        }
        hall.save()?;
        Ok(hall)
    }

    pub fn join(&mut self, seat: Seat, name: String) {
        match self.seat(seat, &name) {
            Ok(side) => {
                self.seated.insert(seat.client, (name, side));
                self.is_saved = false;
            }
            Err(why) => {
                let events: [Event; 2] = [Event::refused(why), Event::Disconnect];
                self.outbox.extend(events.map(|event| (seat.client, event)));
            }
        }
    }

    fn seat(&mut self, seat: Seat, name: &str) -> Result<Side, String> {
        if name.chars().count() > LONGEST_NAME {
            return Err(format!("a room's name has at most {LONGEST_NAME} characters"));
        } else if self.rooms.len() >= self.most_rooms && !self.rooms.contains_key(name) {
            return Err(format!("the server has reached its limit of {} rooms", self.most_rooms));
        }
        let room: &mut Room = self.rooms.entry(name.to_owned()).or_insert_with(|| Room::new(None));
        room.join(seat, &mut self.dealer, &mut self.outbox).ok_or_else(|| "the room is full".into())
    }

    pub fn leave(&mut self, client: Client) {
        let Some((name, side)) = self.seated.remove(&client) else { return };
        let room: &mut Room = self.rooms.get_mut(&name).expect("only an empty room is removed");
        room.leave(side, &self.dealer, &mut self.outbox);
        if room.empty_since.is_some() && !room.has_match() {
            self.rooms.remove(&name);
        }
    }

    /// A client's `turn`, with its coordinates if it has any.
    pub fn turn(&mut self, client: Client, coordinates: Option<(i64, i64)>) {
        let Some((name, side)) = self.seated.get(&client) else { return };
        let room: &mut Room = self.rooms.get_mut(name).expect("only an empty room is removed");
        let played: Result<(), Event> = match coordinates {
            Some(at) => room.turn(*side, at, &mut self.dealer, &mut self.outbox),
            None => Err(Event::refused("a move is {x, y}, with whole numbers")),
        };
        match played {
            Ok(()) => self.is_saved = false,
            Err(refusal) => self.outbox.push((client, refusal)),
        }
    }

    /// Forgets the matches that have waited too long.
    pub fn expire(&mut self, now: Instant) {
        let before: usize = self.rooms.len();
        self.rooms.retain(|_, room| room.empty_since.is_none_or(|since| now - since < self.expiry));
        self.is_saved &= self.rooms.len() == before;
    }

    /// The events so far. The file is written first, so that nobody hears of a move that a kill
    /// could undo.
    pub fn flush(&mut self) -> Outbox {
        if let Err(error) = self.save() {
            drop(writeln!(io::stderr(), "error: {error}"));
        }
        std::mem::take(&mut self.outbox)
    }

    fn save(&mut self) -> Fallible {
        if let Some(file) = &self.file
            && !self.is_saved
        {
            let rooms = self.rooms.iter();
            let rooms = rooms.filter_map(|(name, room)| Some((name.clone(), room.saved()?)));
            let saved: Saved = Saved::new(self.dealer.artifact.target(), rooms.collect());
            saved.write(file).map_err(|error| format!("cannot save the matches: {error}"))?;
        }
        self.is_saved = true;
        Ok(())
    }
}

impl fmt::Display for Hall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (target, seed, rooms) = (self.dealer.artifact.target(), self.seed, self.rooms.len());
        write!(formatter, "(simulated {target}, seed {seed}, rooms: {rooms})")
    }
}
