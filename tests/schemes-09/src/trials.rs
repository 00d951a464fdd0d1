//! Provium's proofs against those of Plonky3 0.9's serial provers.

extern crate provium_plonky3_09 as provium_plonky3;

#[macro_use]
#[path = "../../schemes/src/provers.rs"]
mod provers;

#[path = "../../schemes/src/cases.rs"]
mod cases;
#[path = "../../schemes/src/hiding.rs"]
mod hiding;
#[allow(dead_code, reason = "the trials of 0.8 use the rest")]
#[path = "../../schemes/src/parts.rs"]
mod parts;
#[allow(dead_code, unused_imports, reason = "the suites use the rest")]
#[path = "../../stock/src/random/mod.rs"]
mod random;

use p3_goldilocks::Goldilocks;
use parts::{ByteChallenger64, ByteTree, Cubic, KoalaBearDuplex, KoalaBearTree, Plain, Quintic};

configuration!(bytes, Plain<ByteTree<Goldilocks>, Cubic>, ByteChallenger64, batches);
configuration!(poseidon2, Plain<KoalaBearTree, Quintic>, KoalaBearDuplex, batches);

fn main() -> std::process::ExitCode {
    provium_harness::run(|| {
        let plain = [
            cases::with_byte_hashes("plain", bytes::PROVERS),
            cases::with_poseidon2("plain", poseidon2::PROVERS),
        ];
        [plain.concat(), hiding::trials()].concat()
    })
}
