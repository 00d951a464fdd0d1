//! Access and copies between devices.

use std::sync::Arc;

use cust::device::Device;
use provium_core::hal::{CopyJob, Space};
use provium_core::{Element, Error, ErrorKind, Peers, Result, Slice, SliceMut, Stream};

use crate::context::Context;
use crate::driver::{self, Failure, Link, call};
use crate::{CudaStream, stream};

/// The bytes that pass through the host at a time between devices that are not peers.
const RELAY_BYTES: usize = 64 << 20;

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

impl CudaStream {
    /// Copies from a buffer of any open CUDA backend to one of this stream's.
    ///
    /// Between peers, and between contexts of one device, the copy is direct and queued like any
    /// other. Otherwise it goes through the host, and the call blocks until the source has been read.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if the lengths differ, the source is a buffer of a dry run or of
    /// another kind of backend, or the target is another backend's. Either device may have failed.
    pub fn copy_from_peer<'a, T: Element>(
        &self,
        source: impl Into<Slice<'a, T>>,
        target: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let source = source.into();
        let mut owners = self.context().lineage.clone();
        if let Space::Device(id) = source.region().space() {
            owners.push(id);
        }
        let Some(job) = CopyJob::new(source, target.into())? else { return Ok(()) };
        let (source, target) = job.into_parts(&owners)?;
        self.run_peer_copy(source, target)
    }

    fn run_peer_copy(&self, source: Slice<'_, u8>, mut target: SliceMut<'_, u8>) -> Result<()> {
        let (from, to, bytes) = (source.region(), target.region(), source.len());
        let _span = tracing::debug_span!("copy_from_peer", bytes).entered();
        to.check_owner("copy_from_peer", &self.context().lineage)?;
        let other = from.owner().and_then(|owner| owner.downcast_ref::<Context>());
        let Some(other) = other.filter(|other| !self.context().lineage.contains(&other.id()))
        else {
            return self.copy(source, target);
        };
        let Some((gpu, queue)) = self.live() else { return Ok(()) };
        let Some(other_gpu) = &other.gpu else {
            return Err(Error::invalid("copy_from_peer: the source belongs to a dry run"));
        };
        other_gpu.link.healthy()?;

        let (here, there) = (gpu.link.raw(), other_gpu.link.raw());
        let has_peer =
            |peers: &[Arc<Link>], context| peers.iter().any(|peer| peer.raw() == context);
        let is_direct =
            here == there || has_peer(&gpu.peers, there) || has_peer(&other_gpu.peers, here);
        if is_direct && matches!(to.space(), Space::Device(_)) {
            let (to_address, stream) = (to.address(), queue.stream.handle);
            // SAFETY: the borrows give the right to both regions, each in the context that is named
            // for it, and `submit` orders the copy after other work on them.
            let start = || unsafe {
                call!(cuMemcpyPeerAsync(to_address, here, from.address(), there, bytes, stream))
            };
            return queue
                .mark(queue.submit("copy_from_peer", &[from, to], |bound| bound.check(start()))?);
        }
        let (downloads, _lease) = other_gpu.queues.lease()?;
        let mut relay = vec![0u8; bytes.min(RELAY_BYTES)];
        let outcome = (0..bytes).step_by(RELAY_BYTES).try_for_each(|start| {
            let part = start..bytes.min(start + RELAY_BYTES);
            let relay = &mut relay[..part.len()];
            stream::copy(
                &downloads,
                &other_gpu.staging,
                source.slice(part.clone())?,
                relay.into(),
            )?;
            self.copy(&*relay, target.reborrow().slice(part)?)
        });
        let wipes_all = self.context().settings.pool.wipe || other.settings.pool.wipe;
        if wipes_all || from.is_secret() || to.is_secret() {
            relay.fill(0);
            std::hint::black_box(&relay);
        }
        outcome
    }
}
