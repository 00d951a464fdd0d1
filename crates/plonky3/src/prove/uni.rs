//! Proofs of one AIR, as `p3-uni-stark` makes them.

use std::any::type_name_of_val;
use std::fmt;
use std::slice;

use p3_air::Air;
use p3_air::symbolic::SymbolicAirBuilder;
use p3_lookup::Lookups;
use p3_uni_stark::{Commitments, PreprocessedProverData, Proof};
use provium::{Matrix, MemoryStats, Result};
use provium_stark::air::Table;
use provium_stark::{HeadStart, Stages, Statement, Witness};

use super::config::{Elements, Native, ProverConfig, Val};
use super::opened_values;
use super::trace::Trace;
use crate::Plonky3Field;
use crate::air::{self, Preprocessed, SymbolicConstraints};
use crate::challenger::check_bits;
use crate::dense::log_lde_rows;
use crate::pcs::{Opened, Setup};
use crate::transcript::UniTranscript;

/// Proves that `trace` satisfies `air`, with the bytes of `p3_uni_stark::prove` on one thread.
///
/// The trace is uploaded once, and only what goes into the proof comes back. It is not checked: if it
/// breaks a constraint, the verifier refuses the proof. Each call evaluates the AIR symbolically, and
/// during the upload compiles it or finds its program again. A [`Prover`] does both once.
///
/// # Errors
///
/// - [`InvalidInput`](provium::ErrorKind::InvalidInput): the trace, public values, periodic or
///   preprocessed columns are not as the AIR says; the height is no power of two or does not suit the
///   field, the FRI parameters or hiding; a proof of work is too large for the field; or the AIR has a degree
///   above 1025, or more than 2^22 public values or columns of one kind.
/// - [`OutOfMemory`](provium::ErrorKind::OutOfMemory): the proof does not fit on the device.
/// - Any error of the device. Unless the device is lost, the next proof works.
///
/// As a rule the first two are found before any work: see [`Prover::prove`]. Only if an AIR of this type
/// has been proved with a trace of this size may the upload have begun.
///
/// # Panics
///
/// Only if the AIR does, such as by reading a column that it does not declare.
pub fn prove<SC, A>(
    config: &SC,
    air: &A,
    trace: impl Trace<Val<SC>>,
    public_values: &[Val<SC>],
) -> Result<Proof<SC>>
where
    SC: ProverConfig,
    A: Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
{
    prove_with_preprocessed(config, air, trace, public_values, None)
}

/// As [`prove`], for an AIR with preprocessed columns. `p3_uni_stark::setup_preprocessed` commits to
/// them, and they stay on the device for as long as its result lives.
///
/// # Errors
///
/// As for [`prove`].
pub fn prove_with_preprocessed<SC, A>(
    config: &SC,
    air: &A,
    trace: impl Trace<Val<SC>>,
    public_values: &[Val<SC>],
    preprocessed: Option<&PreprocessedProverData<SC>>,
) -> Result<Proof<SC>>
where
    SC: ProverConfig,
    A: Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
{
    let trace = trace.cells()?;
    let log_rows = log_lde_rows::<Val<SC>>(trace.rows(), 0)?;
    let Setup { device, scheme, .. } = SC::setup_of(config);
    let evaluate = || table(config, air, log_rows, preprocessed);
    let (table, head_start) =
        scheme.with_head_start(device, type_name_of_val(air), trace, &evaluate)?;
    OneAir { config, table: &table, preprocessed }.prove(trace, head_start, public_values)
}

fn table<SC: ProverConfig>(
    config: &SC,
    air: &impl Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
    log_rows: usize,
    preprocessed: Option<&PreprocessedProverData<SC>>,
) -> Result<Table<Native<SC>>> {
    let _span = tracing::info_span!("evaluate_air").entered();
    let setup = SC::setup_of(config);
    let given =
        preprocessed.map(|data| Preprocessed { width: data.width, degree_bits: data.degree_bits });
    let shape = air::shape(air, log_rows, setup.scheme.log_masking(), given)?;
    let mut builder = SymbolicAirBuilder::new(air::layout(&shape));
    air.eval(&mut builder);
    let constraints = SymbolicConstraints::<SC::Fields> {
        base: builder.base_constraints(),
        extension: builder.extension_constraints(),
        order: builder.constraint_layout(),
        lookups: Lookups::default(),
    };
    let table = air::table(setup, air, type_name_of_val(air), shape, constraints)?;
    check_bits::<Val<SC>>(config.ood_proof_of_work_bits())?;
    OneAir { config, table: &table, preprocessed }.statement().check()?;
    Ok(table)
}

/// One AIR, compiled for one height, with its configuration and preprocessed data. Any number of
/// threads may prove with it.
///
/// ```
/// use p3_air::{Air, symbolic::SymbolicAirBuilder};
/// use p3_matrix::dense::RowMajorMatrix;
/// use p3_uni_stark::{Proof, Val};
/// use provium_plonky3::{ProverConfig, Prover};
///
/// fn prove_all<SC: ProverConfig>(
///     config: &SC,
///     air: &impl Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
///     traces: &[RowMajorMatrix<Val<SC>>],
/// ) -> provium::Result<Vec<Proof<SC>>> {
///     let prover = Prover::new(config, air, 16, None)?;
///     traces.iter().map(|trace| prover.prove(trace, &[])).collect()
/// }
/// ```
pub struct Prover<SC: ProverConfig> {
    config: SC,
    table: Table<Native<SC>>,
    preprocessed: Option<PreprocessedProverData<SC>>,
}

impl<SC: ProverConfig> Prover<SC> {
    /// Compiles `air` for traces of 2^`log_rows` rows.
    ///
    /// # Errors
    ///
    /// Those of [`prove`] that depend on neither the trace, the public values nor the memory.
    pub fn new<A: Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>>(
        config: &SC,
        air: &A,
        log_rows: usize,
        preprocessed: Option<PreprocessedProverData<SC>>,
    ) -> Result<Self> {
        let table = table(config, air, log_rows, preprocessed.as_ref())?;
        table.compile()?;
        Ok(Self { config: config.clone(), table, preprocessed })
    }

    /// As [`prove`].
    ///
    /// A [dry run](Self::dry_run) comes first, unless one has passed for this AIR and the same state of
    /// the device's memory. [`prove`] does not wait for the AIR to be compiled, so it takes AIRs of
    /// one type with the same shape, degree and numbers of constraints for the same.
    ///
    /// # Errors
    ///
    /// As for [`prove`].
    pub fn prove(
        &self,
        trace: impl Trace<Val<SC>>,
        public_values: &[Val<SC>],
    ) -> Result<Proof<SC>> {
        self.borrow().prove(trace.cells()?, None, public_values)
    }

    /// The device's statistics as they would be after a proof of a row-major trace on the host, exact
    /// [peak](MemoryStats::peak) included. Nothing is computed or allocated.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self) -> Result<MemoryStats> {
        self.borrow().dry_run(None)
    }

    /// As [`dry_run`](Self::dry_run), for a trace that lies as `trace` does. It is not read.
    ///
    /// # Errors
    ///
    /// As for [`dry_run`](Self::dry_run).
    pub fn dry_run_with(&self, trace: impl Trace<Val<SC>>) -> Result<MemoryStats> {
        self.borrow().dry_run(Some(&[trace.cells()?]))
    }

    fn borrow(&self) -> OneAir<'_, SC> {
        OneAir {
            config: &self.config,
            table: &self.table,
            preprocessed: self.preprocessed.as_ref(),
        }
    }
}

impl<SC: ProverConfig> fmt::Debug for Prover<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prover").field("air", &self.table).finish_non_exhaustive()
    }
}

struct OneAir<'a, SC: ProverConfig> {
    config: &'a SC,
    table: &'a Table<Native<SC>>,
    preprocessed: Option<&'a PreprocessedProverData<SC>>,
}

impl<'a, SC: ProverConfig> OneAir<'a, SC> {
    fn statement(&self) -> Statement<'a, Native<SC>> {
        let setup = SC::setup_of(self.config);
        Statement {
            device: &setup.device,
            scheme: &setup.scheme,
            tables: slice::from_ref(self.table),
            preprocessed: self.preprocessed.map(|data| SC::to_committed(&data.prover_data)),
        }
    }

    fn prove(
        &self,
        trace: Matrix<'_, Elements<SC>>,
        head_start: Option<HeadStart<Elements<SC>>>,
        public_values: &[Val<SC>],
    ) -> Result<Proof<SC>> {
        let witness = Witness { trace, public_values: Val::<SC>::as_native(public_values) };
        self.statement().prove(&[witness], head_start, &|stages| self.run(stages))
    }

    fn dry_run(&self, traces: Option<&[Matrix<'_, Elements<SC>>]>) -> Result<MemoryStats> {
        self.statement().dry_run(traces, &|stages| self.run(stages))
    }

    fn run(&self, stages: &Stages<'_, Native<SC>>) -> Result<Proof<SC>> {
        let (proof, witnesses) = UniTranscript::<SC::Fields>::run(
            stages,
            SC::challenger_of(self.config, stages.stream()),
            &SC::setup_of(self.config).parameters,
            self.preprocessed.map(|data| SC::to_cap(&data.commitment)),
            self.config.ood_proof_of_work_bits(),
        )?;
        let opened = Opened { proof: proof.opening, witnesses: witnesses.fri };
        Ok(Proof {
            commitments: Commitments {
                trace: SC::to_commitment(&proof.main_cap),
                quotient_chunks: SC::to_commitment(&proof.quotient_cap),
                random: proof.randomizer_cap.as_deref().map(SC::to_commitment),
            },
            opened_values: opened_values::<SC::Fields>(&proof.tables[0]),
            opening_proof: SC::to_opening_proof(opened),
            degree_bits: stages.degree_bits()[0],
            ood_pow_witness: witnesses.out_of_domain,
        })
    }
}
