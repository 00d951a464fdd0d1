//! Draws from ChaCha: at most two launches for 32 targets, and one download of where they ended.
//!
//! The key travels in the kernels' argument, and so lies in no buffer. The host's copy is wiped. Those
//! that the driver makes for a launch, in its own memory and the GPU's, are beyond reach until later
//! launches overwrite them.

use provium_core::__private::masks::{Draw, DrawTarget, NAME, Outcome, Window};
use provium_core::__private::{StarkField, cell_strides};
use provium_core::hal::Region;
use provium_core::{Buffer, Result, SliceMut, Stream};
use provium_kernels::Divisor;
use provium_kernels::masks::{
    COUNT, MOST_TARGETS, PLACE, Place, SHARED_BYTES, THREADS, Target, tile_slots,
};
use zeroize::Zeroize;

use crate::kernels::Grid;
use crate::ops::call::Call;
use crate::ops::fields;

/// The words of a ChaCha block.
const BLOCK_WORDS: u128 = 16;

/// The most runs for each SM. Each block adds up the counts of those before it.
const RUNS_PER_SM: u32 = 32;

/// Scratch memory holds [`Place::outcome`], and then the counts.
const OUTCOME_WORDS: usize = 2;

pub(super) fn draw<F: StarkField>(call: Call<'_>, step: Draw<'_, F>) -> Result<()> {
    let most_runs = call.busy_blocks(RUNS_PER_SM);
    // SAFETY: only the counts that `COUNT` has written are read, and the outcome after `PLACE`.
    let mut scratch = unsafe { call.scratch(OUTCOME_WORDS + most_runs, NAME, &[]) }?;
    scratch.wipe_on_drop();
    if call.is_dry_run() {
        return Ok(());
    }
    let mut plan = Plan {
        call,
        field: fields::name::<F>(),
        element_bytes: size_of::<F>(),
        most_runs: most_runs as u64,
        scratch,
        targets: Vec::new(),
        regions: Vec::new(),
    };
    step.targets.into_iter().for_each(|target| plan.push(target));
    step.source.lend::<F>(&mut |window| plan.attempt(window))
}

/// What all windows of a draw have in common.
struct Plan<'a> {
    call: Call<'a>,
    field: &'static str,
    element_bytes: usize,
    most_runs: u64,
    scratch: Buffer<u64>,
    targets: Vec<Target>,
    /// The matrix of each target.
    regions: Vec<Region<'a>>,
}

impl<'a> Plan<'a> {
    fn wanted(&self) -> u64 {
        self.targets.last().map_or(0, |target| target.end_draw)
    }

    fn push<F: StarkField>(&mut self, target: DrawTarget<'a, F>) {
        let draws = target.draws();
        let (row_stride, column_stride) = cell_strides(target.matrix.as_matrix());
        let region = target.matrix.into_slice().region();
        let bytes = |elements: usize| (elements * size_of::<F>()) as u64;
        self.targets.push(Target {
            address: region.address() + bytes(target.columns.start * column_stride),
            first_draw: self.wanted(),
            end_draw: self.wanted() + draws,
            row_bytes: bytes(row_stride),
            column_bytes: bytes(column_stride),
            columns: Divisor::new(target.columns.len() as u32),
        });
        self.regions.push(region);
    }

    /// Places the elements of `window`, and waits to learn how many there were.
    fn attempt(&mut self, window: &Window<'_>) -> Result<Outcome> {
        let wanted = self.wanted();
        let scratch = SliceMut::from(&mut self.scratch).region();
        let mut argument = Argument::default();
        let runs = argument.cover(window, self.element_bytes, self.most_runs);
        let grid = |blocks| Grid::new(blocks, THREADS, SHARED_BYTES);
        let place = &mut argument.0;
        place.candidates.counts = scratch.address() + (OUTCOME_WORDS * size_of::<u64>()) as u64;

        let groups = self.targets.chunks(MOST_TARGETS).zip(self.regions.chunks(MOST_TARGETS));
        for (group, (targets, regions)) in groups.enumerate() {
            place.targets[..targets.len()].copy_from_slice(targets);
            place.target_count = targets.len() as u64;
            if targets[targets.len() - 1].end_draw == wanted {
                place.outcome = scratch.address();
            }
            // SAFETY: the targets' cells lie in their regions, and the scratch has room for the outcome
            // and for `most_runs` counts, which the first group's first launch writes.
            self.call.queue(&[regions, &[scratch]].concat(), &|launcher| unsafe {
                if group == 0 {
                    launcher.launch(COUNT.of(self.field), grid(runs - 1), &place.candidates)?;
                }
                launcher.launch(PLACE.of(self.field), grid(runs), &*place)
            })?;
        }

        let mut outcome = [0; OUTCOME_WORDS];
        self.call.stream.copy(self.scratch.slice(..OUTCOME_WORDS)?, &mut outcome)?;
        let [drawn, used] = outcome;
        Ok(match drawn == wanted {
            true => Outcome::Enough { used },
            false => Outcome::TooFew { kept: drawn - window.drawn },
        })
    }
}

/// The kernels' argument, whose key is wiped on drop.
#[derive(Default)]
struct Argument(Place);

impl Argument {
    /// Describes the candidates of `window`, and gives the number of their runs.
    fn cover(&mut self, window: &Window<'_>, element_bytes: usize, most_runs: u64) -> usize {
        self.0.drawn = window.drawn;
        let candidates = &mut self.0.candidates;
        for (word, bytes) in candidates.stream.key.iter_mut().zip(window.key().as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
        candidates.stream.nonce = window.stream();
        candidates.stream.rounds = window.rounds().into();

        let candidate_words = element_bytes as u32 / 4;
        let first_word = (window.start % BLOCK_WORDS) as u32;
        candidates.first_block = (window.start / BLOCK_WORDS) as u64;
        candidates.first_slot = first_word / candidate_words;
        candidates.is_straddling = first_word % candidate_words;
        candidates.end_slot = u64::from(candidates.first_slot) + window.candidates;

        let tiles = candidates.end_slot.div_ceil(tile_slots(element_bytes));
        candidates.run_tiles = tiles.div_ceil(most_runs);
        tiles.div_ceil(candidates.run_tiles) as usize
    }
}

impl Drop for Argument {
    fn drop(&mut self) {
        self.0.candidates.stream.key.zeroize();
    }
}
