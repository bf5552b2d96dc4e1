//! Whole messages over a stream: a line each, or a WebSocket message each.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

pub(super) enum Channel<S> {
    Lines { stream: BufReader<S>, partial: Vec<u8>, limit: usize },
    Web(Box<WebSocket<S>>),
}

fn bounded(limit: usize) -> Option<WebSocketConfig> {
    Some(WebSocketConfig::default().max_message_size(Some(limit)).max_frame_size(Some(limit)))
}

fn into_io(error: tungstenite::Error) -> io::Error {
    match error {
        tungstenite::Error::Io(error) => error,
        tungstenite::Error::Capacity(_) => ErrorKind::FileTooLarge.into(),
        other => io::Error::other(other),
    }
}

impl<S: Read + Write> Channel<S> {
    /// `limit` is the most bytes in a message that is received.
    pub(super) fn lines(stream: S, limit: usize) -> Self {
        Channel::Lines { stream: BufReader::new(stream), partial: Vec::new(), limit }
    }

    pub(super) fn websocket_to(url: &str, stream: S, limit: usize) -> io::Result<Self> {
        let opened = tungstenite::client::client_with_config(url, stream, bounded(limit));
        let (socket, _) = opened.map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Channel::Web(socket.into()))
    }

    pub(super) fn accept_websocket(stream: S, limit: usize) -> io::Result<Self> {
        let opened = tungstenite::accept_with_config(stream, bounded(limit));
        Ok(Channel::Web(opened.map_err(|error| io::Error::other(error.to_string()))?.into()))
    }

    pub(super) fn send(&mut self, text: &str) -> io::Result<()> {
        match self {
            Channel::Lines { stream, .. } => {
                stream.get_mut().write_all(format!("{text}\n").as_bytes())?;
                stream.get_mut().flush()
            }
            Channel::Web(socket) => socket.send(Message::text(text)).map_err(into_io),
        }
    }

    /// The next message. After a timeout it can be asked again, and nothing is lost. One over the
    /// limit is [`ErrorKind::FileTooLarge`].
    pub(super) fn receive(&mut self) -> io::Result<Vec<u8>> {
        match self {
            Channel::Lines { stream, partial, limit } => {
                let room = limit.saturating_add(1) - partial.len();
                stream.take(room as u64).read_until(b'\n', partial)?;
                match partial.last() {
                    Some(b'\n') => Ok(std::mem::take(partial)),
                    _ if partial.len() > *limit => Err(ErrorKind::FileTooLarge.into()),
                    _ => Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection was closed")),
                }
            }
            Channel::Web(socket) => loop {
                let message = socket.read().map_err(into_io)?;
                if message.is_text() || message.is_binary() {
                    return Ok(message.into_data().into());
                }
            },
        }
    }
}
