//! Takes a request's body into memory, within limits on its size and its time.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::Incoming;
use memmap2::MmapMut;

use super::service::Refusal;

/// A witness's bytes, which are overwritten with zeros when they are dropped.
///
/// They have a mapping of their own, so only what has arrived takes memory, and all of it goes back
/// to the system.
pub struct WitnessBytes {
    memory: MmapMut,
    len: usize,
}

impl AsRef<[u8]> for WitnessBytes {
    fn as_ref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl Drop for WitnessBytes {
    fn drop(&mut self) {
        self.memory[..self.len].fill(0);
        // The stores must happen even though nothing reads them.
        std::hint::black_box(&mut self.memory);
    }
}

pub fn too_large(limit: usize) -> Refusal {
    let message = format!("the body is over {limit} bytes, far more than a witness for this key");
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

pub async fn receive(
    body: &mut Incoming,
    limit: usize,
    timeout: Duration,
) -> Result<WitnessBytes, Refusal> {
    let memory = MmapMut::map_anon(limit).map_err(|error| {
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("there is no memory: {error}"))
    })?;
    // Faults of small pages would take longer than the transfer.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    let mut bytes = WitnessBytes { memory, len: 0 };
    let transfer = async {
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| {
                Refusal::new(StatusCode::BAD_REQUEST, format!("the body is cut short: {error}"))
            })?;
            let Some(data) = frame.data_ref() else { continue };
            let room = bytes.memory.get_mut(bytes.len..bytes.len + data.len());
            room.ok_or_else(|| too_large(limit))?.copy_from_slice(data);
            bytes.len += data.len();
        }
        Ok(())
    };
    tokio::time::timeout(timeout, transfer).await.map_err(|_| {
        let message = format!("the body did not arrive within {} s", timeout.as_secs());
        Refusal::new(StatusCode::REQUEST_TIMEOUT, message)
    })??;
    Ok(bytes)
}

/// Reads on and keeps nothing. Closing instead would reset the connection of a client that is still
/// sending, which would then never see the reply.
pub fn discard(mut body: Incoming, timeout: Duration) {
    let rest = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(tokio::time::timeout(timeout, rest));
}
