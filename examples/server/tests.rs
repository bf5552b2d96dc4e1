use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::Options;
use crate::events::{Action, Event, Turn};
use crate::hall::Hall;
use crate::seats::Guest;

const WIN: [i64; 5] = [0, 3, 1, 4, 2];

fn hall(arguments: &[&str]) -> Result<Hall, String> {
    let options = Options::parse_from([&["server"], arguments].concat());
    Hall::open(&options).map_err(|error| error.to_string())
}

/// Seats the clients `first` and `first + 1`, who play these cells in turn.
fn play(hall: &mut Hall, room: &str, first: u64, cells: &[i64]) {
    for client in [first, first + 1] {
        join(hall, room, client, None);
    }
    for (index, cell) in (0..).zip(cells) {
        mark(hall, first + index % 2, *cell, None);
    }
}

fn join(hall: &mut Hall, room: &str, client: u64, token: Option<&str>) {
    hall.join(Guest { client, is_watching: true, token: token.map(str::to_owned) }, room.into());
}

fn mark(hall: &mut Hall, client: u64, cell: i64, after: Option<&str>) {
    let turn = Turn { x: cell % 3, y: cell / 3, after: after.map(str::to_owned) };
    hall.act(client, Action::Turn(Some(turn)));
}

fn last(hall: &mut Hall, name: &str) -> Value {
    let named = hall.flush().into_iter().filter_map(|(_, event)| match event {
        Event::One(event, value) if event == name => Some(value),
        _ => None,
    });
    { named }.next_back().unwrap()
}

#[test]
fn rooms_are_limited_and_freed() {
    let mut hall = hall(&["--rooms=2", "--expiry=1000"]).unwrap();
    play(&mut hall, "waits", 0, &[4]);
    play(&mut hall, "ends", 2, &WIN);
    play(&mut hall, "third", 4, &[]);
    assert_eq!(last(&mut hall, "refused")["reason"], "the server has reached its limit of 2 rooms");
    play(&mut hall, &"é".repeat(65), 6, &[]);
    assert_eq!(last(&mut hall, "refused")["reason"], "a room's name has at most 64 characters");

    let later = |seconds| Instant::now() + Duration::from_secs(seconds);
    hall.expire(later(5_000));
    assert!(hall.to_string().contains("rooms: 2"));
    (0..8).for_each(|client| hall.leave(client));
    hall.expire(later(10));
    assert!(hall.to_string().contains("rooms: 1"));
    hall.expire(later(1_000));
    assert!(hall.to_string().contains("rooms: 0"));
}

#[test]
fn saved_matches_resume_with_the_same_transactions() {
    for target in ["opcat", "tapscript", "bch"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rooms.json");
        let saving = ["--save", path.to_str().unwrap()];
        let mut first = hall(&[&saving[..], &["--target", target]].concat()).unwrap();
        play(&mut first, "ended", 0, &WIN);
        play(&mut first, "<\"running\">", 2, &WIN[..4]);
        let before = last(&mut first, "chain");
        assert_eq!(before["match"]["transactions"].as_array().unwrap().len(), 5);

        assert!(hall(&saving).err().unwrap().contains("another program is playing"));
        drop(first);
        let mut second = hall(&saving).unwrap();
        assert!(second.to_string().contains("rooms: 1"));
        play(&mut second, "<\"running\">", 0, &[]);
        assert_eq!(last(&mut second, "chain"), before);
        mark(&mut second, 0, 2, None);
        assert_eq!(last(&mut second, "over"), json!({ "over": true, "id": 1 }));
    }
}

#[test]
fn a_bad_file_is_refused_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let good = r#"{"format":"covenantry-rooms","version":1,"target":"opcat",
        "rooms":{"a":{"keys":"k","moves":[4,0]}}}"#;
    for (text, cause) in [
        (good[..70].to_owned(), "the JSON is cut short"),
        (good.replace("rooms\",", "ledger\","), "its `format` is not"),
        (good.replace(":1,", ":3,"), "it has version 3"),
        (good.replace(":1,", ":2,"), "owners"),
        (good.replace("4,0", "4,4"), "room \"a\": move 2: "),
        (good.replace("4,0", "0,3,1,4,2,5"), "move 5 ends the match"),
    ] {
        fs::write(&file, &text).unwrap();
        let error = hall(&["--save", file.path().to_str().unwrap()]).err().unwrap();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn a_token_holds_its_seat_until_the_other_player_ends_the_match() {
    for (grace, why) in [("--grace=1000", "more seconds to come back"), ("--grace=0", "")] {
        let mut hall = hall(&[grace]).unwrap();
        join(&mut hall, "Café au lait", 0, Some("x"));
        join(&mut hall, " Cafe\u{301}  au lait ", 1, Some("o"));
        mark(&mut hall, 0, 4, None);
        hall.act(1, Action::End);
        assert_eq!(last(&mut hall, "refused")["reason"], "X is still here");

        join(&mut hall, "Café au lait", 2, Some("x"));
        assert!(hall.flush().contains(&(0, Event::replaced())));
        hall.leave(0);
        hall.act(1, Action::Again);
        assert_eq!(last(&mut hall, "chain")["seated"], json!([true, true]));

        hall.leave(2);
        for token in [None, Some("third")] {
            join(&mut hall, "Café au lait", 3, token);
            assert_eq!(last(&mut hall, "refused")["reason"], "the room is full");
        }
        hall.act(1, Action::End);
        if why.is_empty() {
            join(&mut hall, "Café au lait", 3, None);
            assert_eq!(last(&mut hall, "chain")["match"]["next"], 1);
        } else {
            assert!(last(&mut hall, "refused")["reason"].as_str().unwrap().contains(why));
        }
    }
}

#[test]
fn a_move_for_an_earlier_board_is_dropped() {
    let mut hall = hall(&[]).unwrap();
    play(&mut hall, "twice", 0, &WIN[..4]);
    let seen = last(&mut hall, "chain")["match"]["transactions"][4]["txid"].clone();
    (0..2).for_each(|_| mark(&mut hall, 0, 2, seen.as_str()));
    let scene = last(&mut hall, "chain");
    assert_eq!(scene["match"]["transactions"].as_array().unwrap().len(), 1);
    assert_eq!(scene["score"], json!([1, 0, 0]));
}

#[test]
fn the_files_of_every_version_resume() {
    let resumed = |version: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stored = format!("{}/tests/fixtures/{version}/rooms.json", env!("CARGO_MANIFEST_DIR"));
        fs::copy(stored, &file).unwrap();
        let saving = ["--save", file.path().to_str().unwrap()];
        // The second time, it reads what the first has written.
        drop(hall(&saving).unwrap());
        hall(&saving).unwrap()
    };
    let mut first = resumed("v1");
    for (client, (room, moves)) in (0..).zip([("lunch", 2), ("lunch ", 1), ("tea", 3)]) {
        join(&mut first, room, client, None);
        let steps = last(&mut first, "chain")["match"]["transactions"].as_array().unwrap().len();
        assert_eq!(steps, 1 + moves, "{room:?}");
    }
    let mut second = resumed("v2");
    join(&mut second, "lunch", 0, Some("second"));
    assert_eq!(second.flush()[0].1, Event::One("clientId", json!("2")));
    mark(&mut second, 0, 0, None);
    let scene = last(&mut second, "chain");
    assert_eq!((&scene["score"], &scene["last"]["line"]), (&json!([2, 0, 1]), &json!([0, 1, 2])));
}

static SERVER: LazyLock<SocketAddr> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, hall) = (listener.local_addr().unwrap(), hall(&[]).unwrap());
    std::thread::spawn(move || runtime.block_on(crate::serve(listener, hall)).unwrap());
    address
});

/// As much of a Socket.IO client as these tests need.
struct Client(WebSocket<TcpStream>);

impl Client {
    fn join(room: &str) -> Client {
        let stream = TcpStream::connect(*SERVER).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let url = format!("ws://{}/socket.io/?EIO=4&transport=websocket&room={room}", *SERVER);
        let mut client = Client(tungstenite::client(url, stream).unwrap().0);
        client.send("40");
        client
    }

    /// Two clients at the start of a match.
    fn pair(room: &str) -> [Client; 2] {
        let mut x = Client::join(room);
        assert_eq!(x.next(), json!(["clientId", "1"]));
        let mut o = Client::join(room);
        assert_eq!(o.next(), json!(["clientId", "2"]));
        assert_eq!([x.next(), o.next()], [json!(["start", 1]), json!(["start", 1])]);
        assert_eq!(o.next(), json!(["continue", 1, [[0, 0, 0], [0, 0, 0], [0, 0, 0]]]));
        [x, o]
    }

    fn send(&mut self, packet: &str) {
        drop(self.0.send(Message::text(packet)));
    }

    fn turn(&mut self, payload: Value) {
        self.send(&format!("42{}", json!(["turn", payload])));
    }

    /// The next event, or null on being disconnected.
    fn next(&mut self) -> Value {
        loop {
            match self.0.read() {
                Ok(Message::Text(text)) if text == "2" => self.send("3"),
                Ok(Message::Text(text)) if text.starts_with("42") => {
                    return serde_json::from_str(&text[2..]).unwrap();
                }
                Ok(Message::Text(text)) if text != "41" => {}
                Err(tungstenite::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::WouldBlock =>
                {
                    panic!("the server is silent")
                }
                _ => return Value::Null,
            }
        }
    }
}

fn moves(pair: &mut [Client; 2], cells: &[i64]) {
    for (index, cell) in cells.iter().enumerate() {
        let (x, y) = (cell % 3, cell / 3);
        pair[index % 2].turn(json!({ "x": x, "y": y }));
        for client in &mut *pair {
            assert_eq!(client.next(), json!(["turn", { "x": x, "y": y, "next": 2 - index % 2 }]));
        }
    }
}

#[test]
fn a_room_plays_a_win_and_then_a_draw() {
    let mut pair = Client::pair("");
    let mut third = Client::join("default");
    assert_eq!(third.next()[1]["reason"], "the room is full");
    assert_eq!(third.next(), Value::Null);
    for (cells, id) in [(&WIN[..], 1), (&[0, 1, 2, 4, 3, 5, 7, 6, 8], 0), (&[0, 3, 1, 4, 8, 5], 2)]
    {
        moves(&mut pair, cells);
        for client in &mut pair {
            assert_eq!(client.next(), json!(["over", { "over": true, "id": id }]));
            assert_eq!(client.next(), json!(["start", 1]));
        }
    }
}

#[test]
fn the_script_refuses_bad_moves_to_their_sender_alone() {
    let mut pair = Client::pair("cheats");
    moves(&mut pair, &[4]);
    for (side, x, y, check, source) in [
        (0, 0.0, 0.0, "player signed", "check_sig"),
        (1, 1.0, 1.0, "cell is empty", "cell is empty"),
        (1, 3.0, 0.0, "Argument", "Int<0, 8>"),
        (1, -1.0, 1.0, "Argument", "Int<0, 8>"),
        (1, 0.0, 1e30, "Argument", "Int<0, 8>"),
    ] {
        pair[side].turn(json!({ "x": x, "y": y }));
        let event = pair[side].next();
        assert_eq!((&event[0], &event[1]["check"]), (&json!("refused"), &json!(check)), "{event}");
        assert!(event[1]["source"].as_str().unwrap().contains(source), "{event}");
        assert!(event[1]["verdict"].as_str().unwrap().contains("input 0"), "{event}");
    }
    for payload in [json!(null), json!([0, 0]), json!({ "x": 0 }), json!({ "x": 0.5, "y": "0" })] {
        pair[1].turn(payload);
        assert_eq!(pair[1].next()[1]["reason"], "a move is {x, y}, with whole numbers");
    }
    pair[1].turn(json!({ "x": 0, "y": 0 }));
    assert_eq!(pair[0].next(), json!(["turn", { "x": 0, "y": 0, "next": 1 }]));
}

#[test]
fn a_client_past_a_limit_is_dropped_and_its_match_waits() {
    let mut pair = Client::pair("limits");
    moves(&mut pair, &[5]);
    let faults: [fn(&mut Client); 3] = [
        |client| client.turn(json!("x".repeat(17_000))),
        |client| client.send("4not a packet"),
        |client| {
            (0..5_000).for_each(|_| client.send("42[\"chat\"]"));
            assert!(client.next()[1]["reason"].as_str().unwrap().contains("100 events a second"));
        },
    ];
    for fault in faults {
        fault(&mut pair[1]);
        assert_eq!(pair[1].next(), Value::Null);
        // The server may close the connection a moment before it frees the seat.
        let seated = |mut client: Client| (client.next()[0] == "clientId").then_some(client);
        pair[1] = (0..100).find_map(|_| seated(Client::join("limits"))).unwrap();
        assert_eq!(pair[1].next(), json!(["continue", 2, [[0, 0, 0], [0, 0, 1], [0, 0, 0]]]));
    }
    pair[1].turn(json!({ "x": 0, "y": 0 }));
    assert_eq!(pair[0].next(), json!(["turn", { "x": 0, "y": 0, "next": 1 }]));
}
