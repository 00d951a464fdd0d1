//! Merkle trees on the CPU, whatever the hash: rows and levels are cut into tasks for a [`Hasher`].

use super::lanes::{MAX_WIDTH, Strided};
use super::tasks::for_each_chunk;
use crate::hal::{Absorb, Compress, Gather, MerkleStep};
use crate::{Element, MerkleHash, Result};

/// The nodes that are worth a task.
const TASK_NODES: usize = 128;

/// A hash, as one thread runs it.
pub(super) trait Hasher<F>: Sync {
    /// Feeds a band's columns to the hashes of its rows.
    fn absorb(&self, band: Band<'_, F>);

    /// Makes each digest of `parents` from two of `children`.
    fn compress(&self, nodes: Nodes<'_, F>);
}

/// The next columns of consecutive rows.
pub(super) struct Band<'a, F> {
    /// From the band's first row on.
    pub input: Strided<'a, F>,
    pub rows: usize,
    pub columns: usize,
    /// The number of columns that came before these. If there are none, no state is read.
    pub absorbed: usize,
    /// The elements of a row's state, or 0 if the rows have none.
    pub state_len: usize,
    pub output: BandOutput<'a, F>,
}

/// States and digests are row-major.
pub(super) enum BandOutput<'a, F> {
    /// More columns will come.
    States(&'a mut [F]),
    /// These are the last columns.
    Digests { states: &'a [F], digests: &'a mut [F] },
}

/// Consecutive nodes of one level.
pub(super) struct Nodes<'a, F> {
    pub children: &'a [F],
    pub parents: &'a mut [F],
    /// Whether each parent holds the digest of a row, to be joined on the right with that of its children.
    pub are_injected: bool,
}

/// Runs `step` with the hasher that `hasher` makes of its hash.
pub(super) fn run<H: MerkleHash, T: Hasher<H::Field>>(
    step: MerkleStep<'_, H>,
    hasher: impl FnOnce(&H) -> T,
) -> Result<()> {
    match step {
        MerkleStep::Absorb(step) => absorb(&hasher(step.hash), step),
        MerkleStep::Compress(step) => compress(&hasher(step.hash), step),
        MerkleStep::Gather(step) => gather(step),
    }
}

fn absorb<H: MerkleHash>(hasher: &dyn Hasher<H::Field>, step: Absorb<'_, H>) -> Result<()> {
    let Absorb { input, absorbed, states, digests, .. } = step;
    let state_len = states.len() / input.rows();
    let columns = input.columns();
    let task_rows =
        (TASK_NODES / columns.div_ceil(H::DIGEST_LEN).max(1)).max(1).next_multiple_of(MAX_WIDTH);
    let cells = Strided::new(input)?;
    let feed = |task: usize, output: BandOutput<'_, H::Field>| {
        let first = task * task_rows;
        let rows = task_rows.min(input.rows() - first);
        let input = cells.at(first, 0);
        hasher.absorb(Band { input, rows, columns, absorbed, state_len, output });
    };
    let states = states.into_host()?;
    let task_states = task_rows * state_len;
    match digests {
        None => for_each_chunk(states, task_states, &|task, states| {
            feed(task, BandOutput::States(states));
        }),
        Some(digests) => {
            for_each_chunk(digests.into_host()?, task_rows * H::DIGEST_LEN, &|task, digests| {
                let states = states.get(task * task_states..).unwrap_or_default();
                feed(task, BandOutput::Digests { states, digests });
            });
        }
    }
    Ok(())
}

fn compress<H: MerkleHash>(hasher: &dyn Hasher<H::Field>, step: Compress<'_, H>) -> Result<()> {
    let Compress { nodes, leaves, depth, top, injected, .. } = step;
    let nodes = nodes.into_host()?;
    let task_len = TASK_NODES * H::DIGEST_LEN;
    let mut make_levels = || {
        for level in 1..=top {
            let start = H::DIGEST_LEN << (depth - level);
            let (upper, children) = nodes.split_at_mut(2 * start);
            let parents = &mut upper[start..][..H::DIGEST_LEN * leaves.div_ceil(1 << level)];
            let are_injected = injected >> level & 1 == 1;
            for_each_chunk(parents, task_len, &|task, parents| {
                let children = &children[2 * task * task_len..][..2 * parents.len()];
                hasher.compress(Nodes { children, parents, are_injected });
            });
        }
    };
    if leaves <= 2 * TASK_NODES || crate::threads::is_alone() {
        make_levels();
    } else {
        // Entering the pool once spares the caller a sleep and a wake-up for each level.
        rayon::scope(|_| make_levels());
    }
    Ok(())
}

fn gather<F: Element>(step: Gather<'_, F>) -> Result<()> {
    let mut output = step.output.iter_mut();
    for run in step.runs {
        let source = step.sources[run.source].into_host()?;
        for (index, target) in (0..run.len).zip(&mut output) {
            *target = source[run.start + index * run.stride];
        }
    }
    Ok(())
}
