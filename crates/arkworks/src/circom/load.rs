//! Loads a `.zkey` onto a device. The terms are read while the device opens. The points then go from
//! the file to the device with no copy on the host, and are checked there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ark_ec::short_weierstrass::Affine;
use provium::prelude::*;
use provium::{Buffer, Device, DeviceStream, Error, ErrorKind, MsmCurve, Result, SliceMut};

use super::key_file::{Progress, section, snarkjs_top_root};
use super::{KeyFile, terms};
use crate::queries::{Query, QuerySource};
use crate::quotient::{Matrices, Reduction};
use crate::verifier::Verifier;
use crate::{Curve, Prover, ProverOptions};

/// An error of `open`, or a lack of memory, ends the reading at once.
pub fn load<E: Curve>(
    key: &KeyFile,
    open: impl FnOnce() -> Result<Device> + Send,
    options: &ProverOptions,
    report: &(dyn Fn(u64, u64) + Sync),
) -> Result<Prover<E>> {
    let _span = tracing::debug_span!("load_zkey", variables = key.header.variables).entered();
    let progress = Progress::new(&key.header, report);
    let is_cancelled = AtomicBool::new(false);
    let (device, host_parts) = thread::scope(|scope| {
        let device = scope.spawn(|| {
            let device = open().and_then(|device| check_memory(key, &device).map(|()| device));
            device.inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))
        });
        let host_parts = key.fixed_points::<E>().and_then(|points| {
            let (verifier, matrices) = rayon::join(
                || Verifier::of(&points).map_err(|error| key.file.error(error)),
                || terms::read(key, &progress, &is_cancelled),
            );
            Ok((points, verifier?, matrices?))
        });
        (device.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), host_parts)
    });
    let device = device?;
    let (points, verifier, matrices) = host_parts?;
    let prover = Prover::assemble(
        device.clone(),
        &points,
        verifier,
        Reduction::Circom { top_root: snarkjs_top_root() },
        Matrices::Encoded(&matrices),
        &FileQueries { key, progress: &progress },
        options,
    );
    // Freeing a large key's matrices takes as long as a proof, and nothing need wait for it.
    rayon::spawn(|| drop(matrices));
    prover.map_err(|error| match error.kind() {
        // What was loaded has been freed, so the check can say how much there is in all.
        ErrorKind::OutOfMemory => reserve(key, &device).err().unwrap_or(error),
        // The reader's errors name the file already.
        _ if error.to_string().starts_with(key.file.name()) => error,
        kind => Error::new(kind, format!("{}: {error}", key.file.name())),
    })
}

/// Refuses a key that cannot fit, from its header alone.
fn check_memory(key: &KeyFile, device: &Device) -> Result<()> {
    match reserve(key, device) {
        Err(error)
            if error.bytes_free() > Some(key.header.too_little_memory() - on_host(key, device)) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

/// The bytes of the key that can stay on the host.
fn on_host(key: &KeyFile, device: &Device) -> usize {
    if device.as_cpu().is_some() { 0 } else { key.header.base_bytes() }
}

/// Has the pool grow by one slab that is enough for the key and a proof.
fn reserve(key: &KeyFile, device: &Device) -> Result<()> {
    let bytes = key.header.key_memory() + key.header.proof_memory();
    // SAFETY: it is dropped unread.
    let block = unsafe { Buffer::<u8>::uninit(device, bytes, "groth16 reserve") };
    block.map(drop).map_err(|error| match error.bytes_free() {
        Some(free) => {
            let what = format!("loading {} and proving with it", key.file.name());
            Error::out_of_memory(what, bytes - on_host(key, device), free)
        }
        None => error,
    })
}

struct FileQueries<'a> {
    key: &'a KeyFile,
    progress: &'a Progress<'a>,
}

impl QuerySource for FileQueries<'_> {
    fn len(&self, query: Query) -> usize {
        self.key.header.len(query)
    }

    fn write<C: MsmCurve>(
        &self,
        stream: &DeviceStream,
        query: Query,
        mut bases: SliceMut<'_, Affine<C>>,
    ) -> Result<()> {
        let read = |offset: usize, piece: &mut [u8]| {
            self.key.file.read(section(query), offset, piece)?;
            self.progress.advance(piece.len());
            Ok(())
        };
        stream.copy_pieces(&read, bases.reborrow().into_bytes())?;
        match stream.backend().find_off_curve(stream, bases.as_slice())? {
            Some(index) => Err(self.key.off_curve(section(query), index)),
            None => Ok(()),
        }
    }
}
