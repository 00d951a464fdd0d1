//! Runs Poseidon2 on a backend: on many states, or in search of a proof of work.

use super::smallest_witness;
use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Error, MatrixMut, Poseidon2, Poseidon2Field, Result};

/// What a witness must achieve: with it as element `slot` of `state`, the permutation's output has an
/// element `sample` whose canonical value is a multiple of 2^`bits`.
#[derive(Clone, Copy, Debug)]
pub struct ProofOfWork<'a, F> {
    /// The permutation's input.
    pub state: &'a [F],
    /// The element of the input that the witness replaces.
    pub slot: usize,
    /// The element of the output that is tested.
    pub sample: usize,
    /// The difficulty.
    pub bits: u32,
}

/// A backend that runs [`Poseidon2`] over `F`. Every backend gives the same canonical elements.
///
/// ```
/// use provium_core::{Backend, Cpu, Goldilocks, MatrixMut, Poseidon2, Poseidon2Backend, ProofOfWork};
///
/// # let constants: Vec<_> = (0..8 * 8 + 22).map(Goldilocks::new).collect();
/// # let (full, partial) = constants.split_at(8 * 8);
/// let (cpu, permutation) = (Cpu::new()?, Poseidon2::new(8, full, partial)?);
/// let (stream, mut state) = (cpu.stream(), [Goldilocks::new(1); 8]);
/// let work = ProofOfWork { state: &state, slot: 2, sample: 3, bits: 4 };
/// state[2] = cpu.grind(&stream, &permutation, work)?;
/// cpu.permute(&stream, &permutation, MatrixMut::row_major(&mut state, 1, 8)?)?;
/// assert_eq!(state[3].value() % 16, 0);
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput), before it touches any
/// data, if a state is not as wide as the permutation, or a buffer or the stream belongs to another
/// backend.
#[allow(clippy::missing_errors_doc)]
pub trait Poseidon2Backend<F: Poseidon2Field>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_poseidon2(&self, stream: &Self::Stream, job: Poseidon2Job<'_, F>) -> Result<()>;

    /// Permutes each row of `states`.
    fn permute(
        &self,
        stream: &Self::Stream,
        permutation: &Poseidon2<F>,
        states: MatrixMut<'_, F>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("permute", field = F::NAME).entered();
        check_stream("permute", self, stream)?;
        if states.rows() == 0 {
            return Ok(());
        }
        check_width("permute", permutation, states.columns())?;
        self.run_poseidon2(stream, Poseidon2Job(permutation, Poseidon2Step::Permute(states)))
    }

    /// Waits for the smallest witness of `work`, which takes about 2^`bits` permutations. A dry run
    /// returns zero.
    ///
    /// It is also invalid input if `slot` or `sample` is outside the state, if 2^`bits` exceeds the
    /// field's order, or if no element is a witness.
    fn grind(
        &self,
        stream: &Self::Stream,
        permutation: &Poseidon2<F>,
        work: ProofOfWork<'_, F>,
    ) -> Result<F> {
        let ProofOfWork { state, slot, sample, bits } = work;
        let _span = tracing::debug_span!("grind", field = F::NAME, bits).entered();
        check_stream("grind", self, stream)?;
        check_width("grind", permutation, state.len())?;
        let last = slot.max(sample);
        if last >= state.len() {
            return Err(Error::invalid(format!("grind: element {last} is outside the state")));
        }
        smallest_witness(bits, |first, count| {
            let mut index = None;
            let step = Poseidon2Step::Grind(Grind { work, first, count, found: &mut index });
            self.run_poseidon2(stream, Poseidon2Job(permutation, step))?;
            Ok(index)
        })
    }
}

/// A checked step of a [`Poseidon2Backend`].
#[derive(Debug)]
pub struct Poseidon2Job<'a, F: Poseidon2Field>(&'a Poseidon2<F>, Poseidon2Step<'a, F>);

/// What to do with a permutation.
#[derive(Debug)]
pub enum Poseidon2Step<'a, F: Poseidon2Field> {
    /// Permute each of at least one row.
    Permute(MatrixMut<'a, F>),
    /// Try candidates for a proof of work, and wait for the answer.
    Grind(Grind<'a, F>),
}

/// A range of candidates, all below the field's order.
#[derive(Debug)]
#[non_exhaustive]
pub struct Grind<'a, F> {
    /// The test.
    pub work: ProofOfWork<'a, F>,
    /// The first candidate.
    pub first: u64,
    /// The number of candidates: from 1 to 2^26.
    pub count: u32,
    /// Receives the index of the first that passes. On a dry run that is 0.
    pub found: &'a mut Option<u32>,
}

impl<'a, F: Poseidon2Field> Poseidon2Job<'a, F> {
    /// The permutation and the step, whose operands are the host's or one of `backends`'.
    ///
    /// # Errors
    ///
    /// An operand belongs to another backend.
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(&'a Poseidon2<F>, Poseidon2Step<'a, F>)> {
        if let Poseidon2Step::Permute(states) = &self.1 {
            states.as_matrix().into_slice().region().check_owner("permute", backends)?;
        }
        Ok((self.0, self.1))
    }
}

fn check_width<F: Poseidon2Field>(
    name: &str,
    permutation: &Poseidon2<F>,
    len: usize,
) -> Result<()> {
    match permutation.width() {
        width if width == len => Ok(()),
        width => Err(Error::invalid(format!(
            "{name}: a state has {len} elements, and the permutation's width is {width}"
        ))),
    }
}
