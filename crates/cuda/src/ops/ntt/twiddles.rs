//! The field arithmetic of a plan: which tables and constants its passes need.

use std::sync::Arc;

use provium_core::hal::{Access, Block, FieldKind, Transform};
use provium_core::{NttField, Result};
use provium_kernels::KernelName;
use provium_kernels::ntt::{
    Element, LEVEL_BITS, MATRIX_BYTES, MATRIX_TABLE, NODE_TABLE, NodeTableJob, POWER_TABLE,
    PowerTable, Powers, RUN_BITS, RUN_PAIRS, Roots, SHARED_NODE_PAIRS, STEP_TABLE, Scaling,
    StepTable, Tuning,
};

use super::step::{Factor, Nodes};
use crate::kernels::Grid;
use crate::ops::call::Call;
use crate::ops::fields;
use crate::tables::Key;

/// A wide field looks each power up, so its tables are flat up to 2^this entries, to save a product.
const FLAT_BITS: u32 = 20;

/// Neither half of a table has more than 2^this entries, whatever split was asked for.
const MAX_HALF_BITS: u32 = 24;

/// The number whose powers a table has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Root,
    /// A root for a kernel that keeps a running product.
    Twist,
    Shift,
}

/// What a transform's tables depend on, apart from its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Numbers {
    field: FieldKind,
    shift: Element,
    top_root: Element,
}

/// Gives a plan its tables, without the planner being generic.
pub(super) trait Twiddles {
    /// The prefix of the field's kernels.
    fn field_name(&self) -> &'static str;

    fn roots(&mut self, inverse: bool) -> Result<Roots>;

    fn powers(&mut self, factor: Factor, inverse: bool) -> Result<Powers>;

    /// The address of the twiddles' matrices for the tensor cores.
    fn matrices(&mut self, inverse: bool) -> Result<u64>;

    /// The address of a pair's table.
    fn nodes(&mut self, nodes: Nodes) -> Result<u64>;

    /// The tables that the launches read.
    fn blocks(&mut self) -> &mut Vec<Arc<Block>>;

    fn numbers(&self) -> Numbers;
}

pub(super) struct FieldTwiddles<'a, F: NttField> {
    call: Call<'a>,
    transform: &'a Transform<F>,
    /// The forward and the inverse roots, once they are known.
    roots: [Option<Roots>; 2],
    blocks: Vec<Arc<Block>>,
}

impl<'a, F: NttField> FieldTwiddles<'a, F> {
    const TUNING: Tuning = Tuning::of(size_of::<F>());

    pub fn new(call: Call<'a>, transform: &'a Transform<F>) -> Self {
        Self { call, transform, roots: [None; 2], blocks: Vec::new() }
    }

    fn root(&self, log_order: u32, inverse: bool) -> F {
        let root = self.transform.root(log_order);
        if inverse { root.power((1 << log_order) - 1) } else { root }
    }

    /// Finds or makes a table, which `kernel` fills.
    fn table<A>(
        &mut self,
        key: Key,
        bytes: usize,
        kernel: KernelName<A>,
        grid: Grid,
        argument: impl Fn(u64) -> A,
    ) -> Result<u64> {
        let call = Call { name: "making twiddles", ..self.call };
        let name = kernel.of(fields::name::<F>());
        let fill = |block: &Block| {
            call.queue(&[block.region(Access::Write)], &|launcher| {
                // SAFETY: the argument describes a table of exactly the new block's `bytes`.
                unsafe { launcher.launch(name, grid, &argument(block.address())) }
            })?;
            call.mark()
        };
        let context = self.call.cuda.context();
        let allocate = || self.call.cuda.table_block(key, bytes);
        let block = context.tables.get(&context.memory, (key, bytes), &allocate, &fill)?;
        let address = block.address();
        self.blocks.push(block);
        Ok(address)
    }

    /// `scale` times the powers of `base` with exponents below 2^`bits`.
    fn power_table(&mut self, base: F, scale: F, bits: u32, kind: Base) -> Result<Powers> {
        let is_root = kind != Base::Shift;
        let is_looked_up = Self::TUNING.wide && kind == Base::Root;
        let settings = &self.call.cuda.context().settings;
        let chosen = if is_root { settings.root_fine_bits } else { settings.coset_fine_bits };
        let flat_bits = if is_looked_up { FLAT_BITS } else { 10 };
        let fine_bits = chosen.unwrap_or(if bits <= flat_bits { bits } else { bits.div_ceil(2) });
        let fine_bits = fine_bits.clamp(bits.saturating_sub(MAX_HALF_BITS), bits);

        let fine = 1usize << fine_bits;
        // Only a running product needs the plain powers too.
        let scaled = if scale.is_one() || is_looked_up { 0 } else { fine };
        let coarse = if fine_bits == bits { 0 } else { 1 << (bits - fine_bits) };
        let at = |address: u64| {
            let entry = |index: usize| address + (index * size_of::<F>()) as u64;
            let coarse = if coarse == 0 { 0 } else { entry(fine + scaled) };
            Powers {
                fine: address,
                scaled_fine: entry(scaled),
                coarse,
                fine_bits,
                ..Powers::default()
            }
        };
        let base = canonical(base);
        let scale = canonical(scale);
        let one = canonical(F::one());
        let key = Key::Powers {
            field: F::NAME,
            base,
            scale,
            bits,
            fine_bits,
            is_root,
            has_both: scaled > 0,
        };
        let bytes = (fine + scaled + coarse) * size_of::<F>();
        let argument =
            |address| PowerTable { base, scale, one, table: at(address), bits, unused: [0; 3] };
        self.table(key, bytes, POWER_TABLE, Grid::covering(fine + coarse, 128), argument).map(at)
    }
}

impl<F: NttField> Twiddles for FieldTwiddles<'_, F> {
    fn field_name(&self) -> &'static str {
        fields::name::<F>()
    }

    fn roots(&mut self, inverse: bool) -> Result<Roots> {
        if let Some(roots) = self.roots[usize::from(inverse)] {
            return Ok(roots);
        }
        let tuning = Self::TUNING;
        let line_root = self.root(tuning.max_log_points(), inverse);
        let root = canonical(line_root);
        let one = canonical(F::one());
        let key = Key::Steps { field: F::NAME, root };
        let grid = Grid::covering(1 << (tuning.max_log_points() - 1), 128);
        let argument = |address| StepTable { root, one, address, unused: 0 };
        let steps = self.table(key, tuning.step_table_bytes(), STEP_TABLE, grid, argument)?;
        let within_thread = match self.call.is_dry_run() {
            true => Roots::default(),
            false => small_roots(line_root.power(tuning.max_threads.into()), tuning.log_radix),
        };
        let roots = Roots { steps, ..within_thread };
        self.roots[usize::from(inverse)] = Some(roots);
        Ok(roots)
    }

    fn powers(&mut self, factor: Factor, inverse: bool) -> Result<Powers> {
        let &Transform { log_rows, shift, .. } = self.transform;
        let scale = |scaled: bool| if scaled { inverse_of_length(log_rows) } else { F::one() };
        let (table, scaling) = match factor {
            Factor::Twiddles { bits, scaled } | Factor::Twist { bits, scaled } => {
                let is_twist = matches!(factor, Factor::Twist { .. });
                let kind = if is_twist { Base::Twist } else { Base::Root };
                let root = self.root(bits, inverse);
                (self.power_table(root, scale(scaled), bits, kind)?, Scaling::ByFrequency)
            }
            Factor::Shift { scaled } => {
                let base = if inverse { invert(shift) } else { shift };
                (self.power_table(base, scale(scaled), log_rows, Base::Shift)?, Scaling::ByIndex)
            }
            Factor::Scale => {
                (self.power_table(F::one(), scale(true), 0, Base::Root)?, Scaling::Uniform)
            }
        };
        Ok(Powers { scaling, ..table })
    }

    fn matrices(&mut self, inverse: bool) -> Result<u64> {
        let root = canonical(self.root(LEVEL_BITS, inverse));
        let one = canonical(F::one());
        let count = 1 << (LEVEL_BITS - 1);
        let grid = Grid::new(count, 32, MATRIX_BYTES as u32);
        let argument = |address| StepTable { root, one, address, unused: 0 };
        let key = Key::Matrices { field: F::NAME, root };
        self.table(key, count * MATRIX_BYTES, MATRIX_TABLE, grid, argument)
    }

    fn nodes(&mut self, Nodes { inverse, coset }: Nodes) -> Result<u64> {
        let &Transform { log_rows, log_blowup, shift, .. } = self.transform;
        let shift = coset.map_or(F::one(), |place| {
            let frequency = place.reverse_bits().unbounded_shr(u32::BITS - log_blowup);
            shift * self.root(log_rows + log_blowup, false).power(frequency.into())
        });
        let (shift, scale) = match inverse {
            true => (invert(shift), inverse_of_length(log_rows)),
            false => (shift, F::one()),
        };
        let [root, shift, scale, one] = [self.root(log_rows, inverse), shift, scale, F::one()]
            .map(|value| canonical(value).0[0] as u32);
        let job = NodeTableJob { root, shift, scale, one, log_rows, ..NodeTableJob::default() };
        let twiddles = 2 * (SHARED_NODE_PAIRS + (RUN_PAIRS << (log_rows - RUN_BITS)));
        let key = Key::Nodes { field: F::NAME, job };
        let argument = |address| NodeTableJob { address, ..job };
        self.table(key, 8 * twiddles, NODE_TABLE, Grid::covering(twiddles, 128), argument)
    }

    fn blocks(&mut self) -> &mut Vec<Arc<Block>> {
        &mut self.blocks
    }

    fn numbers(&self) -> Numbers {
        Numbers {
            field: F::KIND,
            shift: canonical(self.transform.shift),
            top_root: canonical(self.transform.top_root),
        }
    }
}

/// What the butterflies within a thread need to know of `root`, whose order is 2^`log_radix`.
fn small_roots<F: NttField>(root: F, log_radix: u32) -> Roots {
    let mut roots = Roots::default();
    if F::KIND == FieldKind::Goldilocks {
        // Its butterflies shift by powers of the default root, so they need `root` as such a power.
        let default = F::TOP_ROOT.power(1 << (F::ADICITY - log_radix));
        let is_root = |twist: &u32| {
            let power = default.power(5u64.pow(twist / 2) % 64);
            if twist.is_multiple_of(2) { power == root } else { (power * root).is_one() }
        };
        roots.twist = (0..16).find(is_root).expect("-1 and 5 generate the odd residues");
    } else if size_of::<F>() == 4 {
        // Each constant is a twiddle in its low half, and the quotient for Shoup's product above it.
        let modulus = (-F::one()).to_limbs()[0] + 1;
        let mut power = F::one();
        for exponent in 0..1usize << (log_radix - 1) {
            let block = exponent.reverse_bits() >> (usize::BITS + 1 - log_radix);
            let factor = power.to_limbs()[0];
            roots.constants[block] = factor | ((factor << 32) / modulus) << 32;
            power *= root;
        }
    }
    roots
}

fn invert<F: NttField>(shift: F) -> F {
    if shift.is_one() { shift } else { shift.reciprocal().expect("no shift is zero") }
}

/// 1/n is −(p − 1)/n, which takes no inversion.
fn inverse_of_length<F: NttField>(log_len: u32) -> F {
    let limbs = (-F::one()).to_limbs();
    let wide =
        |i: usize| u128::from(limbs.get(i + 1).copied().unwrap_or(0)) << 64 | u128::from(limbs[i]);
    -F::from_limbs(&[0, 1, 2, 3].map(|i| (wide(i) >> log_len) as u64))
}

fn canonical<F: NttField>(value: F) -> Element {
    // arkworks' product drops a carry unless its left operand is reduced.
    Element(fields::stored(F::one() * value))
}
