//! The checks that a backend must pass.

mod bad_input;
mod merkle;
mod msm;
mod scans;
mod sparse;
mod streams;
mod sweep;
mod transforms;
mod transposes;
mod vector;

use anyhow::{Context, Result};
use provium_core::hal::Operation;
use provium_core::{Backend, Cpu, MatrixLayout, NttBackend, NttField};

pub use bad_input::ensure_invalid;
pub use streams::block_on;

use crate::{Budget, Case, Placement, ensure_same_words, oracle};

/// Where the right answers come from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Reference {
    /// Plain scalar code, which shares only the fields' arithmetic with the CPU backend.
    Oracle,
    /// The CPU backend, which is much faster.
    Cpu(Cpu),
}

impl Reference {
    /// The output of `case` for the input `elements`.
    #[doc(hidden)]
    pub fn transform<F: NttField>(&self, case: &Case, elements: &[F]) -> Result<Vec<F>> {
        match self {
            Self::Oracle => Ok(oracle::transform(case, elements)),
            Self::Cpu(cpu) => {
                let output = Placement { memory: crate::Memory::Slice, offset: 0 };
                Case { input: case.input.and(Some(output)), output, ..*case }
                    .run(&cpu.stream(), elements)
            }
        }
    }
}

/// A backend under test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suite<B> {
    /// The backend.
    pub backend: B,
    /// What it is compared with.
    pub reference: Reference,
    /// How much work the checks do.
    pub budget: Budget,
    /// Decides every random choice. The same seed gives the same cases.
    pub seed: u64,
}

/// One named part of the suite.
#[derive(Debug)]
pub struct Check<B> {
    /// A path such as `babybear/sweep/row-major`.
    pub name: String,
    run: Run<B>,
}

impl<B> Check<B> {
    /// Runs the check on `suite`'s backend.
    ///
    /// # Errors
    ///
    /// It failed. The error names the case.
    pub fn run(&self, suite: &Suite<B>) -> Result<()> {
        (self.run)(suite).with_context(|| self.name.clone())
    }
}

type Run<B> = fn(&Suite<B>) -> Result<()>;

fn checks<B>(group: &str, list: &[(&str, Run<B>)]) -> Vec<Check<B>> {
    list.iter().map(|&(name, run)| Check { name: format!("{group}/{name}"), run }).collect()
}

impl<B: Backend> Suite<B> {
    /// The suite with the seed 0.
    pub fn new(backend: B, reference: Reference, budget: Budget) -> Self {
        Self { backend, reference, budget, seed: 0 }
    }

    /// The same suite for another handle or backend.
    pub fn with_backend<C>(self, backend: C) -> Suite<C> {
        Suite { backend, reference: self.reference, budget: self.budget, seed: self.seed }
    }

    /// Runs `checks` in turn.
    ///
    /// # Errors
    ///
    /// That of the first that fails.
    pub fn run(&self, checks: impl IntoIterator<Item = Check<B>>) -> Result<()> {
        checks.into_iter().try_for_each(|check| check.run(self))
    }

    /// The checks of buffers, copies, events and futures.
    pub fn stream_checks() -> Vec<Check<B>> {
        checks(
            "streams",
            &[
                ("round-trips", streams::round_trips),
                ("zeros", streams::zeros),
                ("partial-copies", streams::partial_copies),
                ("host-buffers", streams::host_buffers),
                ("ordering", streams::ordering),
                ("events", streams::events),
                ("futures", streams::futures),
                ("empty", streams::empty),
                ("bad-input", bad_input::copies),
            ],
        )
    }

    /// The checks of transforms over `F`.
    pub fn ntt_checks<F: NttField>() -> Vec<Check<B>>
    where
        B: NttBackend<F>,
    {
        checks(
            F::NAME,
            &[
                ("sweep/column-major", |suite| {
                    sweep::run::<F, B>(suite, MatrixLayout::ColumnMajor)
                }),
                ("sweep/row-major", |suite| sweep::run::<F, B>(suite, MatrixLayout::RowMajor)),
                ("random/ntt", |suite| transforms::random::<F, B>(suite, Operation::Forward)),
                ("random/intt", |suite| transforms::random::<F, B>(suite, Operation::Inverse)),
                ("random/lde", |suite| transforms::random::<F, B>(suite, Operation::Extend)),
                ("random/bit-reverse", |suite| {
                    transforms::random::<F, B>(suite, Operation::BitReverse)
                }),
                ("blow-ups", transforms::blow_ups::<F, B>),
                ("edge-values", transforms::edges::<F, B>),
                ("operands", transforms::operands::<F, B>),
                ("runs", transforms::runs::<F, B>),
                ("one-row", transforms::one_row::<F, B>),
                ("empty", transforms::empty::<F, B>),
                ("prepared", transforms::prepared::<F, B>),
                ("across-streams", transforms::across_streams::<F, B>),
                ("bad-input/lengths", bad_input::lengths::<F, B>),
                ("bad-input/shapes", bad_input::shapes::<F, B>),
                ("bad-input/options", bad_input::options::<F, B>),
                ("bad-input/owners", bad_input::owners::<F, B>),
            ],
        )
    }

    /// Runs `case` on the backend and on the reference.
    ///
    /// # Errors
    ///
    /// Either failed, or their outputs differ in some bit.
    pub fn compare<F: NttField>(&self, case: &Case) -> Result<()>
    where
        B: NttBackend<F>,
    {
        let compare = || {
            let elements = case.elements::<F>();
            let found = case.run(&self.backend.stream(), &elements)?;
            ensure_same_words("the output", &found, &self.reference.transform(case, &elements)?)
        };
        compare().with_context(|| format!("{}: {case:?}", F::NAME))
    }
}
