//! HTTP requests with a timeout, bounded retries and a cap on the reply.

use std::fmt;
use std::time::{Duration, SystemTime};

use super::{Clock, Endpoint, MAX_TIMEOUT, excerpt};
use crate::provider::ProviderError;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(1);

pub(in crate::provider) struct Client {
    carrier: Box<dyn Carrier>,
    endpoint: Endpoint,
}

/// What takes a request to a service.
pub(in crate::provider) trait Carrier: Clock {
    /// Makes one attempt. `body` is a content type and a text to post.
    fn carry(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<Response, Failure>;
}

pub(in crate::provider) struct Response {
    pub(in crate::provider) status: u16,
    pub(in crate::provider) retry_after: Option<Duration>,
    pub(in crate::provider) body: String,
}

/// Why one attempt gave no answer.
pub(in crate::provider) enum Failure {
    /// Trying again would not help.
    Final(ProviderError),
    /// Worth one of the endpoint's retries, after any pause that the server names.
    Passing(ProviderError, Option<Duration>),
    /// The node will be ready in its own time, which is waited for up to the timeout.
    NotReady(ProviderError),
}

impl From<ProviderError> for Failure {
    fn from(error: ProviderError) -> Failure {
        Failure::Final(error)
    }
}

pub(in crate::provider) struct Reply {
    pub(in crate::provider) status: u16,
    pub(in crate::provider) body: String,
    /// Whether an earlier attempt may have arrived, although it was not answered.
    #[cfg_attr(
        not(any(feature = "http", feature = "npm")),
        expect(dead_code, reason = "a node can be asked what it has")
    )]
    pub(in crate::provider) is_repeat: bool,
}

impl Reply {
    /// A server's own failure, which says nothing of what became of the request.
    pub(in crate::provider) fn server_fault(&self) -> Failure {
        let why = format!("HTTP {}: {}", self.status, excerpt(&self.body));
        Failure::Passing(ProviderError::Connection(why), None)
    }

    /// The error for a reply that could not be read.
    pub(in crate::provider) fn unusable(
        &self,
        request: &str,
        why: impl fmt::Display,
    ) -> ProviderError {
        let (why, body): (String, String) = (excerpt(&why.to_string()), excerpt(&self.body));
        ProviderError::Reply(format!("{request}: {why} (HTTP {}: {body})", self.status))
    }
}

/// A `Retry-After` header, which holds seconds or a date.
pub(in crate::provider) fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    Some(httpdate::parse_http_date(value.trim()).ok()?.duration_since(now).unwrap_or_default())
}

impl Client {
    pub(in crate::provider) fn over(carrier: impl Carrier + 'static, endpoint: Endpoint) -> Client {
        Client { carrier: Box::new(carrier), endpoint }
    }

    #[cfg(feature = "rpc")]
    pub(in crate::provider) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(in crate::provider) fn fee_ceiling(&self) -> u64 {
        self.endpoint.fee_ceiling
    }

    /// Posts `body`, a content type and a text, or without one gets, until `read` takes the reply.
    /// The request must be safe to repeat.
    pub(in crate::provider) fn request<T>(
        &self,
        path: &str,
        body: Option<(&str, &str)>,
        read: impl Fn(Reply) -> Result<T, Failure>,
    ) -> Result<T, ProviderError> {
        let Endpoint { retries, timeout, .. } = self.endpoint;
        let (start, mut used, mut pause, mut is_repeat) =
            (self.carrier.now(), 0, FIRST_PAUSE, false);
        loop {
            let wait = match self.attempt(path, body, is_repeat).and_then(&read) {
                Ok(answer) => return Ok(answer),
                Err(Failure::Passing(error, Some(asked))) if asked > timeout.min(MAX_TIMEOUT) => {
                    let (ProviderError::Connection(why), seconds) = (&error, asked.as_secs())
                    else {
                        return Err(error);
                    };
                    return Err(ProviderError::Connection(format!(
                        "{why}; try again in {seconds} seconds"
                    )));
                }
                Err(Failure::Passing(error, asked)) if used < retries => {
                    is_repeat |= matches!(error, ProviderError::Connection(_));
                    used += 1;
                    pause.max(asked.unwrap_or_default())
                }
                Err(Failure::NotReady(_))
                    if retries > 0 && self.carrier.now() - start < timeout =>
                {
                    pause.min(LONGEST_POLL)
                }
                // What was posted before may have arrived, and only this error says so.
                Err(Failure::Final(
                    error @ (ProviderError::Unauthorized
                    | ProviderError::Endpoint(_)
                    | ProviderError::Reply(_)),
                )) if is_repeat && body.is_some() => {
                    return Err(ProviderError::Connection(format!(
                        "an answer was lost, and then {error}"
                    )));
                }
                Err(
                    Failure::Final(error) | Failure::Passing(error, _) | Failure::NotReady(error),
                ) => return Err(error),
            };
            self.carrier.sleep(wait);
            pause = (2 * pause).min(64 * FIRST_PAUSE);
        }
    }

    fn attempt(
        &self,
        path: &str,
        body: Option<(&str, &str)>,
        is_repeat: bool,
    ) -> Result<Reply, Failure> {
        let Response { status, retry_after, body } =
            self.carrier.carry(&self.endpoint, path, body)?;
        if matches!(status, 401 | 403) {
            return Err(ProviderError::Unauthorized.into());
        } else if matches!(status, 408 | 429 | 502..=504)
            || (status >= 500 && retry_after.is_some())
        {
            let why = format!("HTTP {status}: {}", excerpt(&body));
            return Err(Failure::Passing(ProviderError::Connection(why), retry_after));
        }
        Ok(Reply { status, body, is_repeat })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        let read = |value| retry_after(value, now).map(|wait| wait.as_secs());
        assert_eq!(read(" 7"), Some(7));
        assert_eq!(read("Thu, 01 Jan 1970 00:01:30 GMT"), Some(30));
        assert_eq!(read("Thu, 01 Jan 1970 00:00:30 GMT"), Some(0));
        assert_eq!(read("soon"), None);
    }
}
