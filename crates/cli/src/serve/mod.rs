//! `provium serve`: proofs over HTTP, with keys that stay on the device.

mod body;
mod connections;
mod keys;
mod log;
mod service;
#[cfg(all(test, feature = "cuda"))]
mod tests;

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use provium::{Backend, Device};
use provium_arkworks::__private::cpu_warning;
use tokio::net::TcpSocket;

use crate::tell;
use keys::NamedPath;
use service::Service;

/// The connections that the system holds until they are accepted.
const BACKLOG: u32 = 1024;

#[derive(clap::Args)]
#[command(after_help = "POST a .wtns to /prove/NAME, and GET /health. There is no authentication \
    and no encryption: put a proxy in front before listening beyond loopback.")]
pub struct Arguments {
    /// The proving keys, each with the name that requests use
    #[arg(value_name = "NAME=KEY", required = true)]
    keys: Vec<NamedPath>,
    /// The host and port. Port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// The most witnesses that are arriving, waiting or being proved. More get 503
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    queue: u16,
    /// The time that a client has to send its headers, to send its body, and to take the reply
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    match found {
        Ok(Some(address)) => Ok(address),
        Ok(None) => Err("the host has no address".into()),
        Err(error) => Err(format!("{error}; give a host and a port, such as 127.0.0.1:8080")),
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(start(arguments));
    // A signal may have come while a key was loading.
    runtime.shutdown_background();
    outcome
}

/// The address is taken first, but connections are refused until every key is loaded.
async fn start(arguments: &Arguments) -> Result<()> {
    let mut stop = Box::pin(stop_signal()?);
    let address = arguments.listen;
    let cannot_listen = || format!("cannot listen on {address}");
    let socket = bind(address).with_context(cannot_listen)?;
    let paths = arguments.keys.clone();
    let loading = tokio::task::spawn_blocking(move || {
        let files = keys::open(&paths)?;
        let device = Device::new()?;
        cpu_warning(&device).inspect(|warning| tell(format!("warning: {warning}")));
        keys::load(&device, files).map(|keys| (device, keys))
    });
    let (device, keys) = tokio::select! {
        loaded = loading => loaded??,
        () = &mut stop => return Ok(()),
    };
    let listener = socket.listen(BACKLOG).with_context(cannot_listen)?;
    tell(format!("listening on http://{} with {}", listener.local_addr()?, device.name()));
    let timeout = Duration::from_secs(arguments.timeout.into());
    let service = Service::new(device, keys, arguments.queue.into(), timeout);
    connections::serve(listener, Arc::new(service), stop).await
}

fn bind(address: SocketAddr) -> std::io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart need not wait for the last process's connections to expire.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address).map(|()| socket)
}

/// Ends on SIGTERM or SIGINT.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
