//! Accepts connections until the server is to stop, and then finishes their requests.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_io_timeout::TimeoutStream;

use super::service::Service;
use crate::tell;

/// Further connections wait in the system's backlog. It is below the usual limit of open files.
const MAX_CONNECTIONS: usize = 768;

/// The most that a connection reads at a time, which also bounds a request's headers.
const BUFFER_BYTES: usize = 256 << 10;

/// It is an error if the device was lost.
pub async fn serve(
    listener: TcpListener,
    service: Arc<Service>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let graceful = GracefulShutdown::new();
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut stop = pin!(stop);
    let mut loss = pin!(service.device_loss());
    let outcome = loop {
        tokio::select! {
            () = &mut stop => break Ok(()),
            error = &mut loss => break Err(error),
            (stream, peer, place) = accept(&listener, &places) => {
                let connection = converse(stream, peer, service.clone(), graceful.watcher());
                tokio::spawn(async move {
                    connection.await;
                    drop(place);
                });
            }
        }
    };
    drop(listener);
    graceful.shutdown().await;
    outcome.context("the server has stopped")
}

async fn accept(
    listener: &TcpListener,
    places: &Arc<Semaphore>,
) -> (TcpStream, SocketAddr, OwnedSemaphorePermit) {
    let place = places.clone().acquire_owned().await.expect("nothing closes the semaphore");
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => return (stream, peer, place),
            // The process may be out of file descriptors until a connection ends.
            Err(error) => {
                tell(format!("warning: a connection could not be accepted: {error}"));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, peer: SocketAddr, service: Arc<Service>, watcher: Watcher) {
    let _ = stream.set_nodelay(true);
    // A connection is closed at once if it has read nothing when the server stops. This lets a
    // request that has already arrived be read first.
    let _ = tokio::time::timeout(Duration::from_millis(100), stream.readable()).await;
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(service.timeout));
    let respond = |request| {
        let service = service.clone();
        async move { Ok::<_, Infallible>(service.respond(peer, request).await) }
    };
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(service.timeout)
        .max_buf_size(BUFFER_BYTES)
        // A client may shut its side down after the request, and still wait for the reply.
        .half_close(true)
        .serve_connection(TokioIo::new(Box::pin(stream)), service_fn(respond));
    if let Err(error) = watcher.watch(connection).await
        && error.is_parse()
    {
        tell(format!("{peer} sent no HTTP/1 request: {error}"));
    }
}
