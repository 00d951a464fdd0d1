//! The Global trace of SP1, for one shard and for two that cancel.

use anyhow::Result;
use provium_sp1::provium::prelude::*;
use provium_sp1::provium::{Buffer, KoalaBear};
use provium_sp1::{Device, Digest, ErrorKind, GlobalEvent, GlobalTrace, PendingTrace, SP1_VERSION};

/// The messages and the digest are those of `tests/vectors/global/global-2.json`, which SP1 wrote.
const RECEIVED: [u32; 8] =
    [1183106547, 359032502, 320871750, 1559034748, 1246615933, 434732258, 846733835, 866088264];
const SENT: [u32; 8] =
    [1761014267, 931266359, 1691155170, 1189262685, 1994850223, 1521696104, 300247997, 609505316];
const DIGEST: [u32; 14] = [
    1932749985, 1519619773, 1745713032, 1175649824, 1076353915, 1801790383, 1632559700, 180700495,
    1387427598, 265010084, 503269909, 2006867034, 118725069, 580529609,
];

/// The event as SP1 stores it.
fn stored(message: [u32; 8], is_receive: bool, kind: u8) -> GlobalEvent {
    let mut bytes = [0; 36];
    bytes[..32].copy_from_slice(message.map(u32::to_le_bytes).as_flattened());
    bytes[32] = is_receive.into();
    bytes[33] = kind;
    GlobalEvent::from_bytes(bytes)
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let stream = device.stream();

    // Events on the host.
    let events = [GlobalEvent::receive(RECEIVED, 63), GlobalEvent::send(SENT, 42)];
    let pending: PendingTrace = GlobalTrace::generate(&stream, &events)?;
    let trace = pending.wait()?;
    let digest = trace.digest();
    assert_eq!(digest.to_words(), DIGEST);
    assert_eq!(digest.point(), Digest::from_words(DIGEST)?.point());
    assert_eq!(trace.event_count(), 2);
    assert_eq!((trace.matrix().rows(), trace.matrix().columns()), (32, GlobalTrace::WIDTH));

    // The first columns are the messages.
    let buffer: Buffer<KoalaBear> = trace.into_buffer();
    let cells = stream.download(&buffer)?;
    assert_eq!(cells.len(), 32 * 241);
    for (index, column) in cells.chunks(32).take(8).enumerate() {
        assert_eq!([column[0].value(), column[1].value()], [RECEIVED[index], SENT[index]]);
    }

    // The other side of both, from a buffer.
    let answers = stream.upload(&[stored(RECEIVED, false, 63), stored(SENT, true, 42)])?;
    let other = GlobalTrace::generate(&stream, &answers)?.wait()?;
    assert_eq!(digest.merge(other.digest())?, Digest::empty());

    // A fault in an event comes from waiting.
    let refused = GlobalTrace::generate(&stream, &[GlobalEvent::send(SENT, 64)])?.wait();
    assert_eq!(refused.err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));

    println!("{}: the digest of SP1 {SP1_VERSION}", device.name());
    Ok(())
}
