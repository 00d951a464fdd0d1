//! Checks of buffers, copies, events and futures.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::{Result, ensure};
use provium_core::allocator_api2::alloc::Global;
use provium_core::{Backend, HostBuffer, Stream, StreamRole};

use crate::{SplitMix64, Suite, ensure_same_words};

/// Runs a future on the calling thread, which sleeps until it is woken.
pub fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future.into_future());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

fn random_bytes(seed: u64, len: usize) -> Vec<u8> {
    let mut random = SplitMix64(seed);
    (0..len).map(|_| random.draw() as u8).collect()
}

/// Sizes on both sides of the powers of two at which copies are cut into pieces.
fn sizes<B>(suite: &Suite<B>) -> [usize; 8] {
    let largest = suite.budget.random_bytes;
    [1, 3, 255, 256, 4097, largest - 1, largest, 3 * largest + 1]
}

pub(super) fn round_trips<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    for len in sizes(suite) {
        let bytes = random_bytes(suite.seed ^ len as u64, len);
        let first = stream.upload(&bytes)?;
        let second = stream.upload(&first)?;
        ensure_same_words("an upload", &stream.download(&first)?, &bytes)?;
        ensure_same_words("a copy", &stream.download(&second)?, &bytes)?;
        ensure_same_words("a copy on the host", &stream.download(&bytes)?, &bytes)?;
    }
    Ok(())
}

/// New zeros are zeros although their memory was just in use.
pub(super) fn zeros<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    for len in sizes(suite) {
        drop(stream.upload(&vec![0xffu8; len])?);
        let zeros = stream.zeros::<u8>(len)?;
        ensure_same_words("the zeros", &stream.download(&zeros)?, &vec![0; len])?;
    }
    Ok(())
}

pub(super) fn partial_copies<B: Backend>(suite: &Suite<B>) -> Result<()> {
    const LEN: usize = 5000;
    let stream = suite.backend.stream();
    let mut random = SplitMix64(suite.seed);
    let mut model = random_bytes(1, LEN);
    let fresh = random_bytes(2, LEN);
    let mut buffer = stream.upload(&model)?;
    let resident = stream.upload(&fresh)?;
    for turn in 0..30 {
        let len = random.draw() as usize % LEN;
        let [from, to] = [(); 2].map(|()| {
            let start = random.draw() as usize % (LEN - len);
            start..start + len
        });
        let target = buffer.slice_mut(to.clone())?;
        match turn % 3 {
            0 => stream.copy(&fresh[from.clone()], target)?,
            1 => stream.copy(resident.slice(from.clone())?, target)?,
            _ => stream.clear(target)?,
        }
        match turn % 3 {
            2 => model[to].fill(0),
            _ => model[to].copy_from_slice(&fresh[from.clone()]),
        }
        ensure_same_words("a part", &stream.download(buffer.slice(from.clone())?)?, &model[from])?;
    }
    ensure_same_words("the buffer", &stream.download(&buffer)?, &model)
}

/// A host buffer lends its elements only once the copies that use them are done.
pub(super) fn host_buffers<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    let bytes = random_bytes(suite.seed, suite.budget.random_bytes);
    let mut host = HostBuffer::<u8>::zeros_in(bytes.len(), Global)?;
    host.write()?.copy_from_slice(&bytes);
    let buffer = stream.upload(&host)?;
    host.write()?.fill(7);
    stream.copy(&buffer, &mut host)?;
    ensure_same_words("the host buffer", host.read()?, &bytes)?;
    stream.clear(&mut host)?;
    ensure_same_words("the cleared host buffer", &host.into_vec()?, &vec![0; bytes.len()])
}

/// Data passes through every stream with no event, and each source is then overwritten.
pub(super) fn ordering<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let mut streams: Vec<_> =
        StreamRole::ALL.iter().map(|&role| backend.stream_for(role)).collect();
    streams.push(backend.new_stream()?);
    let bytes = random_bytes(suite.seed, suite.budget.random_bytes);
    let mut buffer = backend.stream().upload(&bytes)?;
    for (reader, writer) in streams.iter().zip(streams.iter().rev()) {
        let copy = reader.upload(&buffer)?;
        writer.clear(&mut buffer)?;
        buffer = copy;
    }
    ensure_same_words("the last copy", &backend.stream().download(&buffer)?, &bytes)
}

pub(super) fn events<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let first = suite.backend.new_stream()?;
    let second = suite.backend.new_stream()?;
    let start = first.record()?;
    let mut buffer = first.zeros::<u8>(suite.budget.random_bytes)?;
    let middle = first.record()?;
    second.wait_for(&middle)?;
    let end = second.record()?;
    end.wait()?;
    ensure!(end.is_complete()?, "an event is incomplete after it was waited for");
    ensure!(middle.is_complete()?, "a stream went past an event that it was to wait for");
    ensure!(
        end.duration_since(&start)? >= middle.duration_since(&start)?,
        "a later event has an earlier time"
    );
    ensure!(start.duration_since(&end)? == Duration::ZERO, "time runs backwards");

    first.clear(&mut buffer)?;
    let cleared = first.record()?;
    first.synchronize()?;
    ensure!(cleared.is_complete()?, "an event is incomplete after its stream was synchronised");
    second.clear(&mut buffer)?;
    let cleared = second.record()?;
    suite.backend.synchronize()?;
    ensure!(cleared.is_complete()?, "an event is incomplete after its backend was synchronised");
    Ok(())
}

pub(super) fn futures<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.new_stream()?;
    let mut buffer = stream.zeros::<u8>(suite.budget.random_bytes)?;

    // A future that is given up must not get in the way of the next.
    let mut abandoned = Box::pin(stream.record()?.into_future());
    if let Poll::Ready(result) = abandoned.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        result?;
    }
    drop(abandoned);

    stream.clear(&mut buffer)?;
    let event = stream.record()?;
    block_on(event.clone())?;
    ensure!(event.is_complete()?, "an event is incomplete after it was awaited");
    Ok(block_on(event)?)
}

pub(super) fn empty<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    let source = stream.upload(&[0u32; 0])?;
    let mut target = stream.zeros::<u32>(0)?;
    stream.copy(&source, &mut target)?;
    stream.clear(&mut target)?;
    ensure!(target.is_empty() && stream.download(&target)?.is_empty(), "elements appeared");

    let mut full = stream.upload(&[5u32; 4])?;
    stream.copy(&source, full.slice_mut(4..)?)?;
    stream.clear(full.slice_mut(2..2)?)?;
    ensure_same_words("the buffer", &stream.download(&full)?, &[5; 4])
}
