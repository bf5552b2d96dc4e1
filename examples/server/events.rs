//! The protocol's events.

use covenantry::prelude::*;
use serde_json::{Value, json};

use crate::noughts::{Match, Step};
use crate::table::{Payout, STAKE, Side};

/// A connection's number.
pub type Client = u64;
/// What is to be sent, and to whom, in order.
pub type Outbox = Vec<(Client, Event)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    One(&'static str, Value),
    Two(&'static str, Value, Value),
    Disconnect,
}

/// What a seated client asks for.
pub enum Action {
    /// Nothing, if its payload is no move.
    Turn(Option<Turn>),
    Again,
    End,
}

/// A move, on the board or not.
pub struct Turn {
    pub x: i64,
    pub y: i64,
    /// The transaction that it is meant to follow, if the client says.
    pub after: Option<String>,
}

/// All that there is to show of a room.
pub struct Scene<'a> {
    pub target: Target,
    pub seated: [bool; 2],
    pub held: [bool; 2],
    pub running: Option<&'a Match>,
    pub last: Option<&'a Match>,
    pub score: [u32; 3],
    pub ready: [bool; 2],
}

impl Turn {
    pub fn read(payload: &Value) -> Option<Turn> {
        let whole = |name: &str| payload.get(name)?.as_f64().filter(|number| number.fract() == 0.0);
        let after = payload.get("after").and_then(Value::as_str).map(str::to_owned);
        Some(Turn { x: whole("x")? as i64, y: whole("y")? as i64, after })
    }
}

impl Event {
    pub fn client_id(side: Side) -> Event {
        Event::One("clientId", json!(side.mark().to_string()))
    }

    pub fn start(game: &Match) -> Event {
        Event::One("start", json!(game.turn().mark()))
    }

    pub fn resume(game: &Match) -> Event {
        let field: Vec<&[i64]> = game.latest().board.chunks(3).collect();
        Event::Two("continue", json!(game.turn().mark()), json!(field))
    }

    pub fn turn(x: i64, y: i64, next: Side) -> Event {
        Event::One("turn", json!({ "x": x, "y": y, "next": next.mark() }))
    }

    pub fn over(payout: Payout) -> Event {
        Event::One("over", json!({ "over": true, "id": payout.winner().map_or(0, Side::mark) }))
    }

    /// A refusal that never reached a script.
    pub fn refused(reason: impl ToString) -> Event {
        Event::One("refused", json!({ "reason": reason.to_string(), "check": null }))
    }

    pub fn refused_call(error: &CallError) -> Event {
        let (Some(why), Some(check)) = (error.explanation(), error.failed_check()) else {
            return Event::refused(error);
        };
        let check: String = match check {
            Check::Named(label) => label.to_owned(),
            other => format!("{other:?}"),
        };
        let refusal: Value = json!({
            "reason": why.message(),
            "check": check,
            "place": why.place(),
            "source": why.source_line().map(str::trim),
            "verdict": why.refusal().to_string(),
        });
        Event::One("refused", refusal)
    }

    pub fn chain(Scene { target, seated, held, running, last, score, ready }: &Scene<'_>) -> Event {
        let step = |Step { txid, vsize, fee, played, board }: &Step| {
            let played = played.map(|(side, cell)| json!({ "id": side.mark(), "cell": cell }));
            json!({ "txid": txid, "vsize": vsize, "fee": fee, "move": played, "board": board })
        };
        let game = |game: &Match| {
            let winner: Option<Side> = game.payout.and_then(Payout::winner);
            json!({
                "pot": 2 * STAKE,
                "next": game.payout.is_none().then(|| game.turn().mark()),
                "transactions": game.steps.iter().map(step).collect::<Vec<Value>>(),
                "payout": game.payout.map(|payout| payout.0),
                "line": winner.and_then(|side| side.line(&game.latest().board)),
            })
        };
        let scene = json!({
            "target": target,
            "seated": seated,
            "held": held,
            "match": running.map(game),
            "last": last.map(game),
            "score": score,
            "ready": ready,
        });
        Event::One("chain", scene)
    }

    /// Another connection has presented this one's token.
    pub fn replaced() -> Event {
        Event::One("replaced", Value::Null)
    }
}
