//! Proofs of one AIR, as `p3-uni-stark` makes them.

use std::any::type_name_of_val;
use std::fmt;
use std::slice;

use p3_air::Air;
use p3_air::symbolic::SymbolicAirBuilder;
use p3_field::PrimeCharacteristicRing;
use p3_lookup::Lookups;
use p3_uni_stark::{Commitments, PreprocessedProverData, Proof, StarkProverTranscript, StarkShape};
use provium::{Matrix, MemoryStats, Result};

use super::compiler::Constraints;
use super::config::{DeviceConfig, Native, Val};
use super::shape::Shape;
use super::stages::{Stages, Witness, check_setup};
use super::table::Table;
use super::trace::Trace;
use crate::dense::log_extended;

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
///   field or the FRI parameters; a proof of work is too large for the field; or the AIR has a degree
///   above 1025, or more than 2^22 public values or columns of one kind.
/// - [`OutOfMemory`](provium::ErrorKind::OutOfMemory): the proof does not fit on the device.
/// - Any error of the device. Unless the device is lost, the next proof works.
///
/// The first is found before any work, and so as a rule is the second: see [`Prover::prove`].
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
    SC: DeviceConfig,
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
    SC: DeviceConfig,
    A: Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
{
    let trace = trace.cells()?;
    let table = table(config, air, log_extended::<Val<SC>>(trace.rows(), 0)?, preprocessed)?;
    Statement { config, table: &table, preprocessed }
        .prove(Witness { trace: Some(trace), public_values })
}

fn table<SC: DeviceConfig>(
    config: &SC,
    air: &impl Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
    log_rows: usize,
    preprocessed: Option<&PreprocessedProverData<SC>>,
) -> Result<Table<Val<SC>>> {
    let _span = tracing::info_span!("evaluate_air").entered();
    let shape = Shape::new(air, log_rows, preprocessed.map(|data| (data.width, data.degree_bits)))?;
    let mut builder = SymbolicAirBuilder::new(shape.layout());
    air.eval(&mut builder);
    let (base, extension) = (builder.base_constraints(), builder.extension_constraints());
    let (order, lookups) = (builder.constraint_layout(), Lookups::default());
    let (pcs, constraints) = (config.pcs(), Constraints { base, extension, order, lookups });
    let table = Table::new(pcs.device(), (air, type_name_of_val(air)), shape, constraints)?;
    let data = preprocessed.map(|data| &data.prover_data);
    check_setup(pcs, slice::from_ref(&table), data, config.ood_proof_of_work_bits())?;
    Ok(table)
}

/// One AIR, compiled for one height, with its configuration and preprocessed data. Any number of
/// threads may prove with it.
///
/// ```
/// use p3_air::{Air, symbolic::SymbolicAirBuilder};
/// use p3_matrix::dense::RowMajorMatrix;
/// use p3_uni_stark::{Proof, Val};
/// use provium_plonky3::{DeviceConfig, Prover};
///
/// fn prove_all<SC: DeviceConfig>(
///     config: &SC,
///     air: &impl Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
///     traces: &[RowMajorMatrix<Val<SC>>],
/// ) -> provium::Result<Vec<Proof<SC>>> {
///     let prover = Prover::new(config, air, 16, None)?;
///     traces.iter().map(|trace| prover.prove(trace, &[])).collect()
/// }
/// ```
pub struct Prover<SC: DeviceConfig> {
    config: SC,
    table: Table<Val<SC>>,
    preprocessed: Option<PreprocessedProverData<SC>>,
}

impl<SC: DeviceConfig> Prover<SC> {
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
        table.programs()?;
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
        self.statement().prove(Witness { trace: Some(trace.cells()?), public_values })
    }

    /// The device's statistics as they would be after a proof of a row-major trace on the host, exact
    /// [peak](MemoryStats::peak) included. Nothing is computed or allocated.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self) -> Result<MemoryStats> {
        self.statement().dry_run(None)
    }

    /// As [`dry_run`](Self::dry_run), for a trace that lies as `trace` does. It is not read.
    ///
    /// # Errors
    ///
    /// As for [`dry_run`](Self::dry_run).
    pub fn dry_run_with(&self, trace: impl Trace<Val<SC>>) -> Result<MemoryStats> {
        self.statement().dry_run(Some(trace.cells()?))
    }

    fn statement(&self) -> Statement<'_, SC> {
        Statement {
            config: &self.config,
            table: &self.table,
            preprocessed: self.preprocessed.as_ref(),
        }
    }
}

impl<SC: DeviceConfig> fmt::Debug for Prover<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prover").field("air", &self.table).finish_non_exhaustive()
    }
}

struct Statement<'a, SC: DeviceConfig> {
    config: &'a SC,
    table: &'a Table<Val<SC>>,
    preprocessed: Option<&'a PreprocessedProverData<SC>>,
}

impl<SC: DeviceConfig> Statement<'_, SC> {
    fn stages<'a>(&'a self, witness: &'a Witness<'a, Val<SC>>) -> Result<Stages<'a, SC::Mmcs>> {
        let preprocessed = self.preprocessed.map(|data| &data.prover_data);
        Stages::new(
            self.config.pcs(),
            slice::from_ref(self.table),
            slice::from_ref(witness),
            preprocessed,
        )
    }

    fn prove(&self, witness: Witness<'_, Val<SC>>) -> Result<Proof<SC>> {
        self.stages(&witness)?.run(&|stages| self.play(stages))
    }

    fn dry_run(&self, trace: Option<Matrix<'_, Native<SC>>>) -> Result<MemoryStats> {
        let public_values = &Val::<SC>::zero_vec(self.table.shape.public_values);
        let witness = Witness { trace, public_values };
        self.stages(&witness)?.dry_run(&|stages| self.play(stages))
    }

    fn play(&self, stages: &Stages<'_, SC::Mmcs>) -> Result<Proof<SC>> {
        let Table { shape, log_chunks, .. } = self.table;
        let (trace, main) = stages.commit_traces()?;
        let mut challenger =
            stages.pcs.challenger(&stages.stream, self.config.initialise_challenger());
        let mut transcript = StarkProverTranscript::<_, Val<SC>, SC::Challenge>::new(
            &mut challenger,
            StarkShape {
                log_ext_degree: shape.log_rows,
                log_degree: shape.log_rows,
                main_width: shape.width,
                preprocessed_width: shape.preprocessed_width,
                num_public_values: shape.public_values,
                num_periodic_columns: shape.periodic_columns,
                num_quotient_chunks: 1 << log_chunks,
                opens_main_next_row: shape.opens_next,
                opens_preprocessed_next_row: shape.opens_preprocessed_next,
                has_randomization: false,
                ood_pow_bits: self.config.ood_proof_of_work_bits(),
            },
        );
        let preprocessed = self.preprocessed.map(|data| data.commitment.clone());
        let public_values = stages.witnesses[0].public_values;
        let alpha = transcript.constraint_phase(trace.clone(), preprocessed, public_values);
        // A transcript that is dropped half way panics.
        let (quotient_chunks, quotients) =
            stages.commit_quotients(&main, None, alpha).inspect_err(|_| transcript.abort())?;
        let (zeta, witness) = transcript.ood_phase(quotient_chunks.clone(), None);
        let opened = transcript
            .delegate(|challenger| stages.open(&main, &quotients, None, zeta, challenger));
        transcript.finish();
        let (mut values, opening_proof) = opened?;
        Ok(Proof {
            commitments: Commitments { trace, quotient_chunks, random: None },
            opened_values: values.swap_remove(0).base_opened_values,
            opening_proof,
            degree_bits: shape.log_rows,
            ood_pow_witness: witness.unwrap_or(Val::<SC>::ZERO),
        })
    }
}
