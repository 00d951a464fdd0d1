//! Many proofs on one device: from many threads, under a cap, and at changing heights.

mod crowd;
mod shards;

use crate::harness::Trial;

pub fn trials() -> Vec<Trial> {
    [crowd::trials(), shards::trials()].concat()
}
