//! Where the Global trace goes in an SP1 prover.
//!
//! SP1 executes a program in shards. For each, it writes every chip's main trace, commits to them,
//! and puts the Global chip's digest and event count into the shard's public values. This replaces
//! the Global chip's trace generation; the byte lookups that SP1 derives from the same events stay
//! where they are.
//!
//! Run it with `cargo run --release -p provium-sp1 --example shards`, and add `--features cuda` for a
//! GPU.

use provium::{Backend, Device, Result};
use provium_sp1::{Digest, GlobalEvent, GlobalTrace, SP1_VERSION};

/// Stands in for SP1's `GlobalInteractionEvent`.
struct Interaction {
    message: [u32; 8],
    is_receive: bool,
    kind: u8,
}

/// Stands in for SP1's executor: each shard takes the memory cells from the one before it, and hands
/// them to the next.
fn execute(shard: u32, shards: u32) -> Vec<Interaction> {
    let cell = |owner, address, is_receive| Interaction {
        message: [owner, 0, address, 0, 0, address * 7, 0, 0],
        is_receive,
        kind: 1,
    };
    let both = |address| [cell(shard, address, true), cell((shard + 1) % shards, address, false)];
    (0..5000).flat_map(both).collect()
}

fn main() -> Result<()> {
    const SHARDS: u32 = 3;
    let device = Device::new()?;
    let stream = device.stream();
    println!("the columns of SP1 {SP1_VERSION}, on {}", device.name());

    let mut total = Digest::empty();
    for shard in 0..SHARDS {
        let convert = |Interaction { message, is_receive, kind }| match is_receive {
            true => GlobalEvent::receive(message, kind),
            false => GlobalEvent::send(message, kind),
        };
        let events: Vec<_> = execute(shard, SHARDS).into_iter().map(convert).collect();
        let pending = GlobalTrace::generate(&stream, &events)?;

        // The prover writes the other chips' traces here, while a GPU works.

        let trace = pending.wait()?;
        // The matrix stays on the backend for the commitment. The rest goes into the public values.
        let matrix = trace.matrix();
        let count = trace.event_count();
        let digest = trace.digest();
        println!("shard {shard}: {count} events in {} x {}", matrix.rows(), matrix.columns());
        println!("  digest {:?}", digest.to_words());
        total = total.merge(digest)?;
    }
    // This is what SP1's verifier checks of the shards together.
    assert_eq!(total, Digest::empty());
    println!("every send was received");
    Ok(())
}

#[test]
fn every_send_is_received() -> Result<()> {
    main()
}
