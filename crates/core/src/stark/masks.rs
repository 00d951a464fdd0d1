//! What a hiding scheme needs: masks and salts from ChaCha, and copies that set a trace beside them.
//!
//! On a GPU every target must be in its memory.

use std::ops::Range;

pub use super::generator::{Generator, Outcome, Window, candidates_for};
use crate::__private::{StarkField, check_stream};
use crate::hal::{BackendId, Region};
use crate::{Backend, Element, Error, Matrix, MatrixMut, Result};

/// The name in messages.
pub const NAME: &str = "masks";

/// The most columns that are drawn or copied into one matrix.
const MOST_COLUMNS: usize = 1 << 30;

/// Some columns of a matrix of either layout in the backend's memory, filled row by row.
#[derive(Debug)]
pub struct DrawTarget<'a, F: Element> {
    /// Its other columns stay as they are.
    pub matrix: MatrixMut<'a, F>,
    /// At most 2^30.
    pub columns: Range<usize>,
}

impl<F: Element> DrawTarget<'_, F> {
    /// The elements that it takes.
    pub fn draws(&self) -> u64 {
        (self.matrix.rows() * self.columns.len()) as u64
    }
}

/// Fills targets from a generator.
#[derive(Debug)]
pub struct Draw<'a, F: StarkField> {
    /// Where the elements come from. A dry run leaves it alone.
    pub source: DrawSource<'a>,
    /// At least one, and none without cells.
    pub targets: Vec<DrawTarget<'a, F>>,
}

/// A backend's only way to a generator's key stream.
#[derive(Debug)]
pub struct DrawSource<'a> {
    generator: &'a Generator,
    wanted: u64,
}

impl DrawSource<'_> {
    /// The elements of all targets together.
    pub fn wanted(&self) -> u64 {
        self.wanted
    }

    /// Calls `attempt` with one window after another, until it has had enough. None has more than
    /// [`candidates_for`] the elements wanted. After an error or a panic the generator is past them all.
    ///
    /// # Errors
    ///
    /// Those of `attempt`, or the key stream has ended.
    pub fn lend<F: StarkField>(
        self,
        attempt: &mut dyn FnMut(&Window<'_>) -> Result<Outcome>,
    ) -> Result<()> {
        self.generator.lend::<F>(self.wanted, attempt)
    }
}

/// Copies a matrix into some columns of another.
#[derive(Debug)]
pub struct CopyColumns<'a, F: StarkField> {
    /// At least one row, and from 1 to 2^30 columns.
    pub source: Matrix<'a, F>,
    /// As many rows, and room for the columns.
    pub target: MatrixMut<'a, F>,
    /// Where the source's first column goes.
    pub first_column: usize,
}

/// One step.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum MaskStep<'a, F: StarkField> {
    Draw(Draw<'a, F>),
    CopyColumns(CopyColumns<'a, F>),
}

impl<'a, F: StarkField> MaskStep<'a, F> {
    /// The memory that the step writes.
    pub fn targets(&self) -> Vec<Region<'a>> {
        match self {
            Self::Draw(draw) => draw.targets.iter().map(|target| target.matrix.region()).collect(),
            Self::CopyColumns(copy) => vec![copy.target.region()],
        }
    }
}

/// A backend that draws masks and salts. Every backend gives the same words.
pub trait MaskBackend<F: StarkField>: Backend {
    /// Runs a checked job. This is what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`draw`](Self::draw) and [`copy_columns`](Self::copy_columns).
    fn run_masks(&self, stream: &Self::Stream, job: MaskJob<'_, F>) -> Result<()>;

    /// Fills the targets in turn with the elements that Plonky3's `rng.random::<F>()` would give, and
    /// moves the generator past the last word used, or further if another thread draws meanwhile. It may
    /// wait for the device.
    ///
    /// After an error or a panic the generator is past every word that may have reached a target. A dry
    /// run neither reads nor moves it.
    ///
    /// # Errors
    ///
    /// Columns are not within their matrix; a target or the stream belongs to another backend; the key
    /// stream has ended; memory ran out; or the device failed.
    fn draw(
        &self,
        stream: &Self::Stream,
        generator: &Generator,
        mut targets: Vec<DrawTarget<'_, F>>,
    ) -> Result<()> {
        check_stream(NAME, self, stream)?;
        for DrawTarget { matrix, columns } in &targets {
            check_columns(columns, matrix.columns())?;
        }
        targets.retain(|target| target.draws() > 0);
        if targets.is_empty() {
            return Ok(());
        }
        let source = DrawSource { generator, wanted: targets.iter().map(DrawTarget::draws).sum() };
        self.run_masks(stream, MaskJob(MaskStep::Draw(Draw { source, targets })))
    }

    /// Copies `source`, which may be on the host, into the columns of `target` from `first_column` on.
    /// Each has either layout.
    ///
    /// # Errors
    ///
    /// The rows differ, or the columns are not within the target; an operand or the stream belongs to
    /// another backend; memory ran out; or the device failed.
    fn copy_columns(
        &self,
        stream: &Self::Stream,
        source: Matrix<'_, F>,
        target: MatrixMut<'_, F>,
        first_column: usize,
    ) -> Result<()> {
        check_stream(NAME, self, stream)?;
        if source.rows() != target.rows() {
            return Err(Error::invalid(format!(
                "{NAME}: the source has {} rows and the target has {}",
                source.rows(),
                target.rows()
            )));
        }
        let columns = first_column..first_column.saturating_add(source.columns());
        check_columns(&columns, target.columns())?;
        if source.into_slice().is_empty() {
            return Ok(());
        }
        let copy = CopyColumns { source, target, first_column };
        self.run_masks(stream, MaskJob(MaskStep::CopyColumns(copy)))
    }
}

fn check_columns(columns: &Range<usize>, width: usize) -> Result<()> {
    if columns.start > columns.end || columns.end > width {
        return Err(Error::invalid(format!(
            "{NAME}: the columns {columns:?} are not within a matrix of {width}"
        )));
    }
    if columns.len() > MOST_COLUMNS {
        return Err(Error::invalid(format!("{NAME}: the columns {columns:?} are more than 2^30")));
    }
    Ok(())
}

/// A step whose operands are as their documentation says.
#[derive(Debug)]
pub struct MaskJob<'a, F: StarkField>(MaskStep<'a, F>);

impl<'a, F: StarkField> MaskJob<'a, F> {
    /// The step.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<MaskStep<'a, F>> {
        self.0.targets().iter().try_for_each(|region| region.check_owner(NAME, backends))?;
        if let MaskStep::CopyColumns(copy) = &self.0 {
            copy.source.into_slice().region().check_owner(NAME, backends)?;
        }
        Ok(self.0)
    }
}
