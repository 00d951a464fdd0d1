//! The line that each request leaves on standard error. Nothing in it comes from the body.

use std::net::SocketAddr;
use std::time::Instant;

use hyper::{Request, StatusCode};

use crate::tell;

/// The characters that are kept of a method and a path.
const MAX_CHARACTERS: usize = 120;

/// It is written when it is dropped, so a request that its client gave up has one too.
pub struct LogLine {
    peer: SocketAddr,
    request: String,
    start: Instant,
    pub status: Option<StatusCode>,
    /// Why the server failed, if it did.
    pub cause: Option<String>,
}

impl LogLine {
    pub fn new<B>(peer: SocketAddr, request: &Request<B>) -> Self {
        let request = format!("{} {}", request.method(), request.uri().path());
        let request = request.chars().take(MAX_CHARACTERS).collect();
        Self { peer, request, start: Instant::now(), status: None, cause: None }
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        let Self { peer, request, .. } = self;
        let status = self.status.as_ref().map_or("-", StatusCode::as_str);
        let ms = self.start.elapsed().as_secs_f64() * 1e3;
        let cause = self.cause.as_ref().map(|cause| format!(" {cause:?}")).unwrap_or_default();
        tell(format!("{peer} {request:?} {status} {ms:.1} ms{cause}"));
    }
}
