//! Access between devices.

use std::sync::Arc;

use cust::device::Device;
use provium_core::{Error, ErrorKind, Peers, Result};

use crate::driver::{self, Failure, Link, call};

/// Gives the device `index` and each of `peers` access to the other's memory, and returns holds on
/// their contexts. Access is never disabled, since other opens of these devices may rely on it. It
/// ends when either context does.
pub(crate) fn connect(link: &Link, index: usize, peers: &Peers) -> Result<Vec<Arc<Link>>> {
    let mut indices = match peers {
        Peers::All => (0..driver::devices()?.len()).collect(),
        Peers::Only(indices) => indices.clone(),
        _ => Vec::new(),
    };
    indices.sort_unstable();
    indices.dedup();
    let mut links = Vec::new();
    for peer_index in indices.into_iter().filter(|&other| other != index) {
        if let Some(peer) = pair(link, driver::find(peer_index)?)? {
            links.push(peer);
        } else if *peers != Peers::All {
            let message = format!(
                "devices {index} and {peer_index} cannot be peers; without peer access, copies between \
                 them go through the host"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    }
    Ok(links)
}

/// A hold on the context of `device`, if it and `link`'s now have access to each other.
fn pair(link: &Link, device: Device) -> Result<Option<Arc<Link>>> {
    if !(driver::can_access_peer(link.device, device)?
        && driver::can_access_peer(device, link.device)?)
    {
        return Ok(None);
    }
    let peer = Link::open(device)?;
    Ok((enable(link, &peer)? && enable(&peer, link)?).then_some(peer))
}

/// Whether `from` now has access. A device may have fewer peers at once than it can reach.
fn enable(from: &Link, to: &Link) -> Result<bool> {
    let bound = from.bind("enabling peer access")?;
    // SAFETY: both contexts are alive.
    match unsafe { call!(cuCtxEnablePeerAccess(to.raw(), 0)) } {
        Err(Failure { code: Failure::PEER_ALREADY_ENABLED, .. }) => Ok(true),
        Err(Failure { code: Failure::TOO_MANY_PEERS, .. }) => Ok(false),
        other => bound.check(other).map(|()| true),
    }
}
