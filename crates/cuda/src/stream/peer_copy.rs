//! Copies between devices.

use std::sync::Arc;

use provium_core::hal::{CopyJob, Space};
use provium_core::{Element, Error, Result, Slice, SliceMut, Stream};

use super::CudaStream;
use crate::context::Context;
use crate::driver::{Link, call};
use crate::queues;

/// The bytes that pass through the host at a time between devices that are not peers.
const RELAY_BYTES: usize = 64 << 20;

impl CudaStream {
    /// Copies from a buffer of any open CUDA backend to one of this stream's.
    ///
    /// Between peers, and between contexts of one device, the copy is direct and queued like any
    /// other. Otherwise it goes through the host, and the call blocks until the source has been read.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](provium_core::ErrorKind::InvalidInput) if the lengths differ, the source is a buffer of a dry run or of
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
        let from = source.region();
        let to = target.region();
        let bytes = source.len();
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
        other_gpu.link.exists("copy_from_peer")?;

        let here = gpu.link.raw();
        let there = other_gpu.link.raw();
        let has_peer =
            |peers: &[Arc<Link>], context| peers.iter().any(|peer| peer.raw() == context);
        let is_direct =
            here == there || has_peer(&gpu.peers, there) || has_peer(&other_gpu.peers, here);
        if is_direct && matches!(to.space(), Space::Device(_)) {
            let to_address = to.address();
            let stream = queue.stream.handle;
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
            queues::copy(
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
