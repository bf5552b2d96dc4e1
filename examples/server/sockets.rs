//! Socket.IO, and the limits on each connection. The hall has a thread of its own, so that scripts
//! and the disk never hold up the network.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use socketioxide::extract::{SocketRef, TryData};
use socketioxide::layer::SocketIoLayer;
use socketioxide::{ParserConfig, SocketIo};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::events::{Action, Client, Event, Turn};
use crate::hall::Hall;
use crate::seats::Guest;

/// In bytes.
const LARGEST_PAYLOAD: usize = 16 << 10;
/// For one connection.
const EVENTS_A_SECOND: u32 = 100;
/// The moves of one connection that may wait for the hall.
const MOST_WAITING: usize = 32;
/// The new connections that may wait for it.
const MOST_JOINING: usize = 4_096;
/// How often a connection is asked whether it is alive, and how long it has to answer.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// The most requests that share one write of the file.
const BATCH: usize = 64;

enum Request {
    Join(Guest, String, SocketRef, OwnedSemaphorePermit),
    Act(Client, Action, OwnedSemaphorePermit),
    Leave(Client),
}

/// The Socket.IO service, and a signal that comes if the hall's thread ends.
pub fn layer(hall: Hall) -> (SocketIoLayer, oneshot::Receiver<()>) {
    let (requests, queue): (Sender<Request>, Receiver<Request>) = mpsc::channel();
    let (alive, stopped) = oneshot::channel::<()>();
    let runtime: Handle = Handle::current();
    std::thread::spawn(move || {
        let _held = (alive, runtime.enter());
        attend(hall, queue);
    });
    let (layer, io): (SocketIoLayer, SocketIo) = SocketIo::builder()
        .max_payload(LARGEST_PAYLOAD as u64)
        .ws_max_message_size(LARGEST_PAYLOAD)
        .ws_max_frame_size(LARGEST_PAYLOAD)
        .with_parser(ParserConfig::common().max_incoming_binary_buf_size(LARGEST_PAYLOAD))
        .max_buffer_size(4 * EVENTS_A_SECOND as usize)
        .ping_interval(HEARTBEAT)
        .ping_timeout(HEARTBEAT)
        .connect_timeout(HEARTBEAT)
        .build_layer();
    let door: Arc<Semaphore> = Arc::new(Semaphore::new(MOST_JOINING));
    io.ns("/", async move |socket: SocketRef| match door.try_acquire_owned() {
        Ok(permit) => connect(socket, requests, permit),
        Err(_) => turn_away(&socket, "the server is busy"),
    });
    (layer, stopped)
}

fn connect(socket: SocketRef, requests: Sender<Request>, permit: OwnedSemaphorePermit) {
    static CLIENTS: AtomicU64 = AtomicU64::new(0);
    let connection: Arc<Connection> = Arc::new(Connection {
        client: CLIENTS.fetch_add(1, Ordering::Relaxed),
        requests,
        waiting: Arc::new(Semaphore::new(MOST_WAITING)),
        second: Mutex::new((Instant::now(), 0)),
    });
    let query: &str = socket.req_parts().uri.query().unwrap_or_default();
    let parameter = |name: &str| {
        let mut pairs = form_urlencoded::parse(query.as_bytes());
        pairs.find(|(key, value)| key == name && !value.is_empty()).map(|(_, it)| it.into_owned())
    };
    let (is_watching, token) = (parameter("chain").is_some(), parameter("seat"));
    let guest = Guest { client: connection.client, is_watching, token };
    let room: String = parameter("room").unwrap_or_default();
    connection.request(Request::Join(guest, room, socket.clone(), permit));

    let [moving, going_on, ending, other, leaving] = [(); 5].map(|()| connection.clone());
    socket.on("turn", async move |socket: SocketRef, TryData(payload): TryData<Value>| {
        moving.act(socket, Action::Turn(payload.ok().as_ref().and_then(Turn::read)));
    });
    socket.on("again", async move |socket: SocketRef| going_on.act(socket, Action::Again));
    socket.on("end", async move |socket: SocketRef| ending.act(socket, Action::End));
    socket.on_fallback(async move |socket: SocketRef| drop(other.admit(socket)));
    socket.on_disconnect(async move || leaving.request(Request::Leave(leaving.client)));
    if !socket.connected() {
        // It left before there was a handler to notice.
        connection.request(Request::Leave(connection.client));
    }
}

struct Connection {
    client: Client,
    requests: Sender<Request>,
    waiting: Arc<Semaphore>,
    /// When the current second began, and the events in it.
    second: Mutex<(Instant, u32)>,
}

impl Connection {
    fn request(&self, request: Request) {
        // Without the hall, the server is about to stop.
        drop(self.requests.send(request));
    }

    fn act(&self, socket: SocketRef, action: Action) {
        if let Some(permit) = self.admit(socket) {
            self.request(Request::Act(self.client, action, permit));
        }
    }

    /// Counts an event, and disconnects a client that has passed its limits.
    fn admit(&self, socket: SocketRef) -> Option<OwnedSemaphorePermit> {
        let (began, count) = &mut *self.second.lock().expect("nothing panics under the lock");
        if began.elapsed() >= Duration::from_secs(1) {
            (*began, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        let permit: Option<OwnedSemaphorePermit> = if *count <= EVENTS_A_SECOND {
            self.waiting.clone().try_acquire_owned().ok()
        } else {
            None
        };
        if permit.is_none() && socket.connected() {
            let why: String = format!(
                "the limit is {EVENTS_A_SECOND} events a second, and {MOST_WAITING} unanswered moves"
            );
            turn_away(&socket, &why);
        }
        permit
    }
}

fn attend(mut hall: Hall, queue: Receiver<Request>) {
    let mut sockets: HashMap<Client, SocketRef> = HashMap::new();
    loop {
        let first: Option<Request> = match queue.recv_timeout(Duration::from_secs(1)) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.ok(),
        };
        hall.expire(Instant::now());
        for request in first.into_iter().chain(queue.try_iter()).take(BATCH) {
            match request {
                Request::Join(guest, room, socket, _permit) => {
                    sockets.insert(guest.client, socket);
                    hall.join(guest, room);
                }
                Request::Act(client, action, _permit) => hall.act(client, action),
                Request::Leave(client) => {
                    sockets.remove(&client);
                    hall.leave(client);
                }
            }
        }
        for (client, event) in hall.flush() {
            if let Some(socket) = sockets.get(&client) {
                send(socket, event);
            }
        }
    }
}

fn turn_away(socket: &SocketRef, why: &str) {
    send(socket, Event::refused(why));
    send(socket, Event::Disconnect);
}

/// This fails only for a client that has gone or does not read, and the heartbeat ends those.
fn send(socket: &SocketRef, event: Event) {
    match event {
        Event::One(name, argument) => drop(socket.emit(name, &argument)),
        Event::Two(name, first, second) => drop(socket.emit(name, &(first, second))),
        Event::Disconnect => drop(socket.clone().disconnect()),
    }
}
