//! Draws of masks and salts, against those of Plonky3's fields from `chacha20`'s generators.

use anyhow::{Context, Result, ensure};
use p3_baby_bear::BabyBear;
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use provium::__private::masks::{DrawTarget, Generator, MaskBackend, candidates_for};
use provium::prelude::*;
use provium::{Device, Matrix, MatrixLayout, MatrixMut};
use provium_plonky3::Plonky3Field;
use provium_plonky3::chacha20::{ChaCha8Rng, ChaCha12Rng, ChaCha20Rng};
use provium_testkit::{SplitMix64, ensure_same_words, random_elements};
use rand::distr::{Distribution, StandardUniform};
use rand::{RngExt, SeedableRng};

use crate::harness::{Rig, Target, Trial};

/// A word of ChaCha12's stream for the zero seed that is all ones. Goldilocks rejects the candidate whose
/// high half it is, as it does one in 2^32.
const WORD_OF_ONES: u128 = 4_954_557_417;

const LAYOUTS: [MatrixLayout; 2] = [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor];

type Body = fn(&Rig) -> Result<()>;

const IN_EACH_FIELD: [(&str, Body); 3] = [
    ("babybear", draws_and_copies::<BabyBear>),
    ("koalabear", draws_and_copies::<KoalaBear>),
    ("goldilocks", draws_and_copies::<Goldilocks>),
];

pub fn quick_trials() -> [Trial; 3] {
    IN_EACH_FIELD.map(|(field, body)| {
        Trial::new(format!("quick/commitments/masks/{field}"), Target::DRIVERS, body)
    })
}

pub fn trials() -> Vec<Trial> {
    let trial = |name: &str, targets, body: Body| {
        Trial::new(format!("commitments/masks/{name}"), targets, body)
    };
    let mut trials = Vec::from(IN_EACH_FIELD.map(|(name, body)| trial(name, &[Target::Cpu], body)));
    trials.extend([
        trial("a-rejection-in-goldilocks", Target::BACKENDS, goldilocks_rejects),
        trial("a-window-with-too-few", Target::BACKENDS, window_with_too_few),
        trial("many-tiles", &[Target::Cpu, Target::Cuda], many_tiles),
        #[cfg(feature = "cuda")]
        trial("failures", &[Target::Emulated], failures),
    ]);
    trials
}

/// Where a generator stands.
#[derive(Clone, Copy, Debug)]
struct Start {
    seed: [u8; 32],
    rounds: u32,
    stream: u64,
    word: u128,
}

impl Start {
    const ZERO: Self = Self { seed: [0; 32], rounds: 12, stream: 0, word: 0 };

    fn generator(self) -> provium::Result<Generator> {
        Generator::new(self.seed, self.rounds, self.stream, self.word)
    }

    /// The next elements as Plonky3 draws them, and the word that follows.
    fn stock_draws<F: Plonky3Field>(self, count: usize) -> (Vec<F>, u128)
    where
        StandardUniform: Distribution<F>,
    {
        macro_rules! with {
            ($rng:ty) => {{
                let mut rng = <$rng>::from_seed(self.seed);
                rng.set_stream(self.stream);
                rng.set_word_pos(self.word);
                ((0..count).map(|_| rng.random()).collect(), rng.get_word_pos())
            }};
        }
        match self.rounds {
            8 => with!(ChaCha8Rng),
            12 => with!(ChaCha12Rng),
            _ => with!(ChaCha20Rng),
        }
    }
}

/// A matrix whose columns from `first` on are drawn.
#[derive(Clone, Copy, Debug)]
struct Shape {
    rows: usize,
    columns: usize,
    first: usize,
    layout: MatrixLayout,
}

impl Shape {
    fn whole(rows: usize, columns: usize) -> Self {
        Self { rows, columns, first: 0, layout: MatrixLayout::RowMajor }
    }

    fn index(self, row: usize, column: usize) -> usize {
        match self.layout {
            MatrixLayout::RowMajor => row * self.columns + column,
            MatrixLayout::ColumnMajor => column * self.rows + row,
        }
    }

    /// The indices of the drawn cells, in the order of the draws.
    fn drawn(self) -> impl Iterator<Item = usize> {
        let of_row = move |row| (self.first..self.columns).map(move |at| self.index(row, at));
        (0..self.rows).flat_map(of_row)
    }
}

/// Compares one draw with Plonky3's, and gives the word after it.
fn compare<F: Plonky3Field>(device: &Device, start: Start, shapes: &[Shape]) -> Result<u128>
where
    StandardUniform: Distribution<F>,
{
    let stream = &device.stream();
    let before = |shape: &Shape| random_elements::<F::Native>(1, shape.rows * shape.columns);
    let buffers = shapes.iter().map(|shape| stream.upload(&before(shape)));
    let mut buffers = buffers.collect::<provium::Result<Vec<_>>>()?;
    let mut targets = Vec::new();
    for (buffer, shape) in buffers.iter_mut().zip(shapes) {
        let matrix = MatrixMut::new(buffer, shape.rows, shape.columns, shape.layout)?;
        targets.push(DrawTarget { matrix, columns: shape.first..shape.columns });
    }
    let generator = start.generator()?;
    device.draw(stream, &generator, targets)?;

    let count = shapes.iter().map(|shape| shape.drawn().count()).sum();
    let (draws, end) = start.stock_draws::<F>(count);
    let mut draws = F::as_native(&draws).iter();
    for (buffer, shape) in buffers.iter().zip(shapes) {
        let mut wanted = before(shape);
        shape.drawn().zip(&mut draws).for_each(|(index, &draw)| wanted[index] = draw);
        ensure_same_words("the matrix", &stream.download(buffer)?, &wanted)
            .with_context(|| format!("{shape:?} from {start:?}"))?;
    }
    let found = generator.word_position();
    ensure!(found == end, "from {start:?} the generator went to word {found}, not {end}");
    Ok(end)
}

fn draws_and_copies<F: Plonky3Field>(rig: &Rig) -> Result<()>
where
    StandardUniform: Distribution<F>,
{
    let device = &rig.device()?;
    let mut random = SplitMix64(rig.seed());
    let mut below = |bound: usize| random.draw() as usize % bound;
    // More targets than one launch takes, an odd word, and a block counter that passes 2^32.
    for (rounds, word, targets) in [(8, 0, 2), (12, 13, 35), (20, (16 << 32) - 101, 3)] {
        let seed = std::array::from_fn(|_| below(256) as u8);
        let start = Start { seed, rounds, stream: below(usize::MAX) as u64, word };
        let shape = |index: usize| {
            let columns = 1 + below(9);
            let rows = 1 + below(2000 / targets);
            Shape { rows, columns, first: below(columns), layout: LAYOUTS[index % 2] }
        };
        compare::<F>(device, start, &Vec::from_iter((0..targets).map(shape)))?;
    }
    // More than one block's tile.
    compare::<F>(device, Start::ZERO, &[Shape::whole(1500, 3)])?;
    copies::<F>(device)
}

fn copies<F: Plonky3Field>(device: &Device) -> Result<()> {
    let stream = &device.stream();
    let cells = random_elements::<F::Native>(2, 37 * 5);
    let source = stream.upload(&cells)?;
    for (from, to) in LAYOUTS.into_iter().flat_map(|from| LAYOUTS.map(|to| (from, to))) {
        let narrow = Shape { layout: from, ..Shape::whole(37, 5) };
        let wide = Shape { layout: to, ..Shape::whole(37, 9) };
        let mut wanted = random_elements::<F::Native>(3, 37 * 9);
        let mut target = stream.upload(&wanted)?;
        let matrix = MatrixMut::new(&mut target, 37, 9, to)?;
        device.copy_columns(stream, Matrix::new(&source, 37, 5, from)?, matrix, 3)?;
        for (row, column) in (0..37).flat_map(|row| (0..5).map(move |column| (row, column))) {
            wanted[wide.index(row, 3 + column)] = cells[narrow.index(row, column)];
        }
        ensure_same_words("the copy", &stream.download(&target)?, &wanted)?;
    }
    Ok(())
}

/// The rejected candidate is the first, one in the middle, and the one that would have been the last.
fn goldilocks_rejects(rig: &Rig) -> Result<()> {
    const DRAWS: u128 = 600;
    for before in [0, 301, DRAWS - 1] {
        let start = Start { word: WORD_OF_ONES - 1 - 2 * before, ..Start::ZERO };
        let end = compare::<Goldilocks>(&rig.device()?, start, &[Shape::whole(DRAWS as usize, 1)])?;
        ensure!(end == start.word + 2 * (DRAWS + 1), "no candidate was rejected");
    }
    Ok(())
}

fn window_with_too_few(rig: &Rig) -> Result<()> {
    const DRAWS: usize = 4;
    let window = u128::from(candidates_for::<provium::BabyBear>(DRAWS as u64));
    let mut starts = (0..1 << 20).map(|word| Start { word, ..Start::ZERO });
    let unlucky = starts.find(|start| start.stock_draws::<BabyBear>(DRAWS).1 > start.word + window);
    let start = unlucky.context("no window has too few")?;
    compare::<BabyBear>(&rig.device()?, start, &[Shape::whole(1, 1), Shape::whole(1, 3)]).map(drop)
}

/// On a GPU each block then takes several tiles.
fn many_tiles(rig: &Rig) -> Result<()> {
    let rows = if rig.target == Target::Cuda { 1 << 19 } else { 1 << 13 };
    let shapes = LAYOUTS.map(|layout| Shape { rows, columns: 71, first: 30, layout });
    let start = Start { word: 5, stream: rig.seed(), ..Start::ZERO };
    compare::<BabyBear>(&rig.device()?, start, &shapes)?;
    compare::<Goldilocks>(&rig.device()?, start, &shapes).map(drop)
}

/// Once a kernel may have seen some words, the generator stays past them.
#[cfg(feature = "cuda")]
fn failures(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let stream = &device.stream();
    let mut cells = stream.zeros::<provium::BabyBear>(100)?;
    let generator = Start::ZERO.generator()?;
    rig.emulator().inject(provium_emulator::Failure::of_next("cuLaunchKernelEx", 701));
    let matrix = MatrixMut::row_major(&mut cells, 100, 1)?;
    let outcome = device.draw(stream, &generator, vec![DrawTarget { matrix, columns: 0..1 }]);
    rig.emulator().recover();
    ensure!(outcome.is_err(), "the launch did not fail");
    let (_, end) = Start::ZERO.stock_draws::<BabyBear>(100);
    ensure!(generator.word_position() >= end, "the generator stepped back");
    Ok(())
}
