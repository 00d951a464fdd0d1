//! The replies to requests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, EXPECT, HeaderValue, RETRY_AFTER};
use hyper::{Method, Request, Response, StatusCode};
use provium::{Backend, Device, Error, ErrorKind, Stream, StreamRole};
use provium_arkworks::__private::{AnyAssignment, AnyProver, JsonProof, JsonStyle};
use provium_arkworks::circom::WitnessFile;
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;

use super::body::{self, WitnessBytes};
use super::keys::Keys;
use super::log::LogLine;

/// The proofs that run at once. The second has the device while the first is with the host.
const PROVERS: usize = 2;

/// A body may be twice a witness and this much more. A foreign witness within that gets its cause.
const SLACK_BYTES: usize = 64 << 10;

const USAGE: &str = "POST a witness to /prove/NAME, or GET /health";

const PROBE_PERIOD: Duration = Duration::from_secs(1);

/// A reply other than 200.
pub struct Refusal {
    pub status: StatusCode,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// `if_invalid` is the status where the request is at fault.
    fn of(error: &Error, if_invalid: StatusCode) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => if_invalid,
            ErrorKind::OutOfMemory | ErrorKind::DeviceLost => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

pub struct Service {
    device: Device,
    keys: Keys,
    /// A place for each witness, from before its first byte until its memory is freed.
    queue: Arc<Semaphore>,
    provers: Arc<Semaphore>,
    pub timeout: Duration,
}

impl Service {
    pub fn new(device: Device, keys: Keys, queue: usize, timeout: Duration) -> Self {
        let [queue, provers] = [queue, PROVERS].map(|places| Arc::new(Semaphore::new(places)));
        Self { device, keys, queue, provers, timeout }
    }

    pub async fn respond(
        &self,
        peer: SocketAddr,
        request: Request<Incoming>,
    ) -> Response<Full<Bytes>> {
        let mut line = LogLine::new(peer, &request);
        let (head, mut body) = request.into_parts();
        let declared_len = body.size_hint().exact();
        let path = head.uri.path();
        let outcome = match (&head.method, path.strip_prefix("/prove/")) {
            (&Method::POST, Some(name)) => self.prove(name, &mut body).await,
            (&Method::GET | &Method::HEAD, _) if path == "/health" => self.health().await,
            (_, name) if name.is_some() || path == "/health" => {
                Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, USAGE))
            }
            _ => Err(Refusal::new(StatusCode::NOT_FOUND, USAGE)),
        };
        let (status, text) = match outcome {
            Ok(text) => (StatusCode::OK, text),
            Err(Refusal { status, message }) => {
                let text = json!({ "error": message }).to_string();
                // A client's error may quote numbers from its body.
                line.cause = status.is_server_error().then_some(message);
                (status, text)
            }
        };
        line.status = Some(status);
        // A client that waits for leave to send has sent nothing, and a slow one has had its time.
        let is_held_back = head.headers.contains_key(EXPECT) && declared_len.is_some();
        if !body.is_end_stream() && !is_held_back && status != StatusCode::REQUEST_TIMEOUT {
            body::discard(body, self.timeout);
        }

        let mut response = Response::new(Full::from(text + "\n"));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from(1));
        } else if status == StatusCode::METHOD_NOT_ALLOWED {
            let allowed = if path == "/health" { "GET, HEAD" } else { "POST" };
            headers.insert(ALLOW, HeaderValue::from_static(allowed));
        }
        response
    }

    async fn prove(&self, name: &str, body: &mut Incoming) -> Result<String, Refusal> {
        let prover = self.keys.get(name).cloned().ok_or_else(|| {
            let names = Vec::from_iter(self.keys.keys().map(String::as_str)).join(", ");
            Refusal::new(StatusCode::NOT_FOUND, format!("no key has that name; there are: {names}"))
        })?;
        let limit = 2 * prover.header().witness_bytes() + SLACK_BYTES;
        if body.size_hint().lower() > limit as u64 {
            return Err(body::too_large(limit));
        }
        let place = self.queue.clone().try_acquire_owned().map_err(|_| {
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the queue is full; try again")
        })?;
        let bytes = body::receive(body, limit, self.timeout).await?;
        let witness = open(bytes, name, &prover)?;
        let turn = self.provers.clone().acquire_owned().await.expect("nothing closes it");
        let (reply, outcome) = oneshot::channel();
        spawn_blocking(move || {
            let _held = (turn, place);
            let assignment = AnyAssignment::read(&witness);
            // The body is wiped while the device works, and the assignment after the reply.
            std::thread::scope(|scope| {
                scope.spawn(|| drop(witness));
                let _ = reply.send(prove(&prover, assignment.as_ref()));
            });
        });
        outcome
            .await
            .map_err(|_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "the prover panicked"))?
    }

    pub async fn health(&self) -> Result<String, Refusal> {
        if let Some(error) = self.probe().await {
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()));
        }
        let keys = Vec::from_iter(self.keys.keys());
        Ok(json!({ "backend": self.device.name(), "keys": keys }).to_string())
    }

    /// Ends with the device's error, within a moment of its failing for good.
    pub async fn device_loss(&self) -> Error {
        loop {
            tokio::time::sleep(PROBE_PERIOD).await;
            if let Some(error) = self.probe().await {
                return error;
            }
        }
    }

    /// The error of a lost device. No proof uses this stream, so nothing is waited for.
    async fn probe(&self) -> Option<Error> {
        let stream = self.device.stream_for(StreamRole::Auxiliary3);
        let outcome = spawn_blocking(move || stream.synchronize()).await.ok()?;
        outcome.err().filter(|error| error.kind() == ErrorKind::DeviceLost)
    }
}

/// A damaged or foreign witness is refused before it waits for a prover.
fn open(bytes: WitnessBytes, name: &str, prover: &AnyProver) -> Result<WitnessFile, Refusal> {
    let witness = WitnessFile::from_bytes("the body", bytes)
        .and_then(|witness| prover.header().check_witness(name, &witness).map(|()| witness));
    witness.map_err(|error| Refusal::of(&error, StatusCode::BAD_REQUEST))
}

fn prove(
    prover: &AnyProver,
    assignment: Result<&AnyAssignment, &Error>,
) -> Result<String, Refusal> {
    let assignment = assignment.map_err(|error| Refusal::of(error, StatusCode::BAD_REQUEST))?;
    let JsonProof { proof, public } = prover
        .prove(assignment, JsonStyle::Compact)
        .map_err(|error| Refusal::of(&error, StatusCode::UNPROCESSABLE_ENTITY))?;
    Ok(format!(r#"{{"proof":{proof},"publicSignals":{public}}}"#))
}
