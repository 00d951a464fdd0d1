//! Plans in which both passes of a 31-bit transform share a launch. `kernels/cuda/ntt/pair.cuh` has the
//! method.

use provium_core::Order::{BitReversed, Natural};
use provium_core::hal::Operation;
use provium_kernels::ntt::{
    Columns, MAX_PAIRED_BITS, MIN_PAIRED_BITS, PAIR_SHARED_BYTES, PAIR_THREADS, PAIR_TILE_BITS,
    PassPair,
};

use super::plan::Planner;
use super::step::{Nodes, PairStep, Request, Step, Storage, Walk, Work};
use crate::kernels::Grid;

/// With fewer tiles than this for each SM, two launches find most of the data in L2 too.
const MIN_TILES: u64 = 8;

/// Each coset of an LDE takes a launch and a table.
const MAX_LOG_BLOWUP: u32 = 3;

/// A matrix, and in the output of an LDE one of its cosets.
type Place = (Storage, u32);

const OUTPUT: Place = (Storage::Output, 0);

impl Planner {
    /// The whole plan, if pairs suit the request.
    pub(super) fn plan_pairs(&self, request: &Request) -> Option<Vec<Step>> {
        let &Request { log_rows, input_order, output_order, shifted, .. } = request;
        let tiles = u64::from(request.columns) << log_rows >> PAIR_TILE_BITS;
        let suits = self.methods.pairs
            && request.allow_scratch
            && request.is_aligned
            && self.machine.tuning.element_bytes == 4
            && request.width == 1
            && (MIN_PAIRED_BITS..=MAX_PAIRED_BITS).contains(&log_rows)
            && tiles >= MIN_TILES * u64::from(self.machine.min_blocks);
        if !suits {
            return None;
        }
        let inverse = match request.operation {
            Operation::Forward => false,
            Operation::Inverse => true,
            Operation::Extend => return self.lde_by_pairs(request),
            Operation::BitReverse => return None,
        };
        let (walk, between) = match (input_order, output_order) {
            (Natural, BitReversed) => (Walk::Down, OUTPUT),
            (BitReversed, Natural) => (Walk::Up, OUTPUT),
            (Natural, Natural) => (Walk::Across, (Storage::Scratch, 0)),
            (BitReversed, BitReversed) => return None,
        };
        // A table's shift multiplies the inputs of a walk, but the outputs of a walk up.
        if shifted && inverse != (walk == Walk::Up) {
            return None;
        }
        let source = if request.in_place { OUTPUT } else { (Storage::Input, 0) };
        let nodes = Nodes { inverse, coset: shifted.then_some(0) };
        Some(vec![self.pair(request, walk, nodes, [source, between, OUTPUT])])
    }

    /// The coefficients go to the first coset's place. Each coset is a transform of its own from there,
    /// and the first comes last.
    fn lde_by_pairs(&self, request: &Request) -> Option<Vec<Step>> {
        let &Request { log_rows, log_blowup, input_order, output_order, shifted, .. } = request;
        let (walk, between) = match (input_order, log_blowup) {
            (BitReversed, ..=MAX_LOG_BLOWUP) => (Walk::Up, OUTPUT),
            (Natural, 1..=MAX_LOG_BLOWUP) => (Walk::Across, (Storage::Output, 1)),
            _ => return None,
        };
        let inverse = Nodes { inverse: true, coset: None };
        let mut steps =
            vec![self.pair(request, walk, inverse, [(Storage::Input, 0), between, OUTPUT])];
        for coset in (0..1 << log_blowup).rev() {
            let nodes = Nodes { inverse: false, coset: (shifted || coset > 0).then_some(coset) };
            let own = (Storage::Output, coset);
            steps.push(self.pair(request, Walk::Down, nodes, [OUTPUT, own, own]));
        }
        if output_order == Natural {
            let work = Work::BitReverse { log_rows: log_rows + log_blowup };
            steps.push(Step { route: [Storage::Output; 3], work });
        }
        Some(steps)
    }

    fn pair(&self, request: &Request, walk: Walk, nodes: Nodes, route: [Place; 3]) -> Step {
        let &Request { log_rows, log_blowup, columns, .. } = request;
        let column_bytes = 4u64 << log_rows;
        let [source, between, target] = route.map(|(storage, coset)| Columns {
            address: u64::from(coset) * column_bytes,
            stride: column_bytes << if storage == Storage::Output { log_blowup } else { 0 },
        });
        let column_tiles = 1 << (log_rows - PAIR_TILE_BITS);
        let tiles = columns * column_tiles;
        // Each SM has a tile of the first pass under way, and the column before them is complete.
        let lag = self.machine.min_blocks + column_tiles;
        let is_plain = nodes.coset.is_none().into();
        let pair = PassPair {
            source,
            between,
            target,
            log_rows,
            tiles,
            lag,
            is_plain,
            ..PassPair::default()
        };
        let grid = Grid::new(2 * (tiles + lag) as usize, PAIR_THREADS, PAIR_SHARED_BYTES);
        let route = route.map(|(storage, _)| storage);
        Step { route, work: Work::Pair(PairStep { pair, grid, walk, nodes }) }
    }
}
