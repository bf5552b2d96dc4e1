//! All of the rooms, and who sits where. It knows nothing of sockets.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use covenantry::contracts::tictactoe_compact::TicTacToe;
use covenantry::prelude::*;
use unicode_normalization::UnicodeNormalization;

use crate::Options;
use crate::claim::Claim;
use crate::dealer::Dealer;
use crate::events::{Action, Client, Event, Outbox};
use crate::room::Room;
use crate::saved::Saved;
use crate::seats::Guest;
use crate::table::{Fallible, Side};

const DEFAULT_ROOM: &str = "default";
/// Of a room or a token, in characters.
const LONGEST_NAME: usize = 64;

/// One spelling for names that look alike.
fn tidied(name: &str) -> String {
    let name: String = Vec::from_iter(name.split_whitespace()).join(" ").nfc().collect();
    if name.is_empty() { DEFAULT_ROOM.into() } else { name }
}

pub struct Hall {
    dealer: Dealer,
    seed: u64,
    rooms: BTreeMap<String, Room>,
    seated: HashMap<Client, (String, Side)>,
    most_rooms: usize,
    expiry: Duration,
    grace: Duration,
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
            grace: Duration::from_secs(options.grace),
            file: options.save.clone(),
            _claim: claim,
            is_saved: false,
            outbox: Outbox::new(),
        };
        let mut rooms = Vec::from_iter(saved.into_iter().flat_map(|saved| saved.rooms));
        // An older file may have one name in two spellings. The untidy one then keeps its own.
        rooms.sort_by_key(|(name, _)| *name != tidied(name));
        for (name, room) in rooms {
            let room =
                Room::resume(room, &hall.dealer).map_err(|why| format!("room {name:?}: {why}"))?;
            let tidy = Some(tidied(&name)).filter(|tidy| !hall.rooms.contains_key(tidy));
            hall.rooms.insert(tidy.unwrap_or(name), room);
        }
        hall.save()?;
        Ok(hall)
    }

    pub fn join(&mut self, guest: Guest, name: String) {
        let client = guest.client;
        let name = if self.rooms.contains_key(&name) { name } else { tidied(&name) };
        match self.seat(guest, &name) {
            Ok((side, earlier)) => {
                if let Some(earlier) = earlier {
                    self.seated.remove(&earlier);
                    self.dismiss(earlier, Event::replaced());
                }
                self.seated.insert(client, (name, side));
                self.is_saved = false;
            }
            Err(why) => self.dismiss(client, Event::refused(why)),
        }
    }

    fn dismiss(&mut self, client: Client, why: Event) {
        self.outbox.extend([why, Event::Disconnect].map(|event| (client, event)));
    }

    fn seat(&mut self, guest: Guest, name: &str) -> Result<(Side, Option<Client>), String> {
        let is_long = |text: &str| text.chars().count() > LONGEST_NAME;
        if is_long(name) {
            return Err(format!("a room's name has at most {LONGEST_NAME} characters"));
        } else if guest.token.as_deref().is_some_and(is_long) {
            return Err(format!("a seat's token has at most {LONGEST_NAME} characters"));
        } else if self.rooms.len() >= self.most_rooms && !self.rooms.contains_key(name) {
            return Err(format!("the server has reached its limit of {} rooms", self.most_rooms));
        }
        let room: &mut Room = self.rooms.entry(name.to_owned()).or_insert_with(Room::new);
        room.join(guest, &mut self.dealer, &mut self.outbox)
            .ok_or_else(|| "the room is full".into())
    }

    pub fn leave(&mut self, client: Client) {
        let Some((name, side)) = self.seated.remove(&client) else { return };
        let room: &mut Room = self.rooms.get_mut(&name).expect("only an empty room is removed");
        room.leave(side, &self.dealer, &mut self.outbox);
        if room.is_spent(self.expiry, Instant::now()) {
            self.rooms.remove(&name);
            self.is_saved = false;
        }
    }

    pub fn act(&mut self, client: Client, action: Action) {
        let Some(&(ref name, side)) = self.seated.get(&client) else { return };
        let room: &mut Room = self.rooms.get_mut(name).expect("only an empty room is removed");
        let (dealer, out) = (&mut self.dealer, &mut self.outbox);
        let done: Result<(), Event> = match action {
            Action::Turn(Some(turn)) => room.turn(side, turn, dealer, out),
            Action::Turn(None) => Err(Event::refused("a move is {x, y}, with whole numbers")),
            Action::Again => {
                room.again(side, dealer, out);
                Ok(())
            }
            Action::End => room.end(side, self.grace, dealer, out),
        };
        match done {
            Ok(()) => self.is_saved = false,
            Err(refusal) => self.outbox.push((client, refusal)),
        }
    }

    /// Forgets the rooms that have waited too long.
    pub fn expire(&mut self, now: Instant) {
        let before: usize = self.rooms.len();
        self.rooms.retain(|_, room| !room.is_spent(self.expiry, now));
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
