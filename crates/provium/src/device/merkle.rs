//! Poseidon2 and Merkle trees, forwarded.

use super::{Device, DeviceStream};
use crate::__private::{AnyHash, AnyHashJob, StarkField};
use crate::hal::{MerkleJob, Poseidon2Job};
use crate::{ByteHash, MerkleBackend, Poseidon2Backend, Poseidon2Field, Poseidon2Hash, Result};

impl<F: Poseidon2Field> Poseidon2Backend<F> for Device {
    fn run_poseidon2(&self, stream: &DeviceStream, job: Poseidon2Job<'_, F>) -> Result<()> {
        forward!("poseidon2", self, stream, backend => backend.run_poseidon2(stream, job))
    }
}

impl<F: Poseidon2Field> MerkleBackend<Poseidon2Hash<F>> for Device {
    fn run_merkle(
        &self,
        stream: &DeviceStream,
        job: MerkleJob<'_, Poseidon2Hash<F>>,
    ) -> Result<()> {
        forward!("merkle tree", self, stream, backend => backend.run_merkle(stream, job))
    }
}

impl<F: Poseidon2Field> MerkleBackend<ByteHash<F>> for Device {
    fn run_merkle(&self, stream: &DeviceStream, job: MerkleJob<'_, ByteHash<F>>) -> Result<()> {
        forward!("merkle tree", self, stream, backend => backend.run_merkle(stream, job))
    }
}

#[doc(hidden)]
impl<F: StarkField> MerkleBackend<AnyHash<F>> for Device {
    fn run_merkle(&self, stream: &DeviceStream, job: MerkleJob<'_, AnyHash<F>>) -> Result<()> {
        match job.into() {
            AnyHashJob::Poseidon2(job) => self.run_merkle(stream, job),
            AnyHashJob::Bytes(job) => self.run_merkle(stream, job),
        }
    }

    fn run_merkle_jobs(
        &self,
        stream: &DeviceStream,
        jobs: Vec<MerkleJob<'_, AnyHash<F>>>,
    ) -> Result<()> {
        let (mut of_poseidon2, mut of_bytes) = (Vec::new(), Vec::new());
        for job in jobs {
            match job.into() {
                AnyHashJob::Poseidon2(job) => of_poseidon2.push(job),
                AnyHashJob::Bytes(job) => of_bytes.push(job),
            }
        }
        forward!("merkle tree", self, stream, backend => {
            backend.run_merkle_jobs(stream, of_poseidon2)?;
            backend.run_merkle_jobs(stream, of_bytes)
        })
    }
}
