//! Proofs of one AIR, as `p3-uni-stark` makes them.

use std::any::type_name_of_val;
use std::fmt;
use std::slice;

use p3_air::symbolic::SymbolicAirBuilder;
use p3_air::{Air, BaseAir};
use p3_lookup::Lookups;
use p3_uni_stark::{Commitments, PreprocessedProverData, Proof};
use provium::{Matrix, MemoryStats, Result};
use provium_stark::air::{Chip, Shape, Table};
use provium_stark::{HeadStart, MemoryPlan, Stages, Statement, Witness};

use super::config::{Elements, Native, ProverConfig, Val};
use super::trace::Trace;
use super::{LastPlan, opened_values, proof_span};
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
/// compiles it or finds its program again, during the upload if the trace is wide. A [`Prover`] does both once.
///
/// On a GPU the proof takes the fastest [plan](MemoryPlan) that would fit if it ran alone, and waits its turn for
/// that memory.
///
/// # Errors
///
/// - [`InvalidInput`](provium::ErrorKind::InvalidInput): the trace, public values, periodic or
///   preprocessed columns are not as the AIR says; the height is no power of two or does not suit the
///   field, the FRI parameters or hiding; a proof of work is too large for the field; or the AIR has a degree
///   above 1025, or more than 2^22 public values or columns of one kind.
/// - [`OutOfMemory`](provium::ErrorKind::OutOfMemory): no plan fits the device or the host, or the device's
///   [limit on waiting](provium::Device::with_wait_limit) has passed.
/// - Any error of the device. Unless the device is lost, the next proof works.
///
/// The first two are found before any work, but that the upload of a wide trace may have begun.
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
    let _span = proof_span(1);
    let Setup { device, scheme, .. } = SC::setup_of(config);
    let shape = shape(config, air, log_rows, preprocessed)?;
    shape.check_witness(log_rows, trace, public_values.len())?;
    let prepare = || table(config, air, (shape, log_rows), preprocessed);
    let (table, head_start) = scheme.with_head_start(device, &[trace], prepare)?;
    Ok(OneAir { config, table: &table, preprocessed }.prove(trace, head_start, public_values)?.0)
}

/// All that can be checked without evaluating the AIR.
fn shape<SC: ProverConfig>(
    config: &SC,
    air: &impl BaseAir<Val<SC>>,
    log_rows: usize,
    preprocessed: Option<&PreprocessedProverData<SC>>,
) -> Result<Shape> {
    let given =
        preprocessed.map(|data| Preprocessed { width: data.width, degree_bits: data.degree_bits });
    let shape = air::shape(air, given)?;
    let log_masking = SC::setup_of(config).scheme.log_masking();
    given.map_or(Ok(()), |given| given.check_height(log_rows, log_masking))?;
    check_bits::<Val<SC>>(config.ood_proof_of_work_bits())?;
    Ok(shape)
}

fn table<SC: ProverConfig>(
    config: &SC,
    air: &impl Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>,
    (shape, log_rows): (Shape, usize),
    preprocessed: Option<&PreprocessedProverData<SC>>,
) -> Result<Table<Native<SC>>> {
    let span = tracing::info_span!("evaluate_air").entered();
    let mut builder = SymbolicAirBuilder::new(air::layout(&shape));
    air.eval(&mut builder);
    let constraints = SymbolicConstraints::<SC::Fields> {
        base: builder.base_constraints(),
        extension: builder.extension_constraints(),
        order: builder.constraint_layout(),
        lookups: Lookups::default(),
    };
    // It shares the expressions, and must not be the last to hold them.
    drop(builder);
    let air = air::describe(air, type_name_of_val(air), shape, Some(log_rows), constraints)?;
    drop(span);
    let Setup { device, scheme, .. } = SC::setup_of(config);
    let table = Table::new(&Chip::compile_all(device, vec![air])?[0], scheme, log_rows)?;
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
    last_plan: LastPlan,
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
        let shape = shape(config, air, log_rows, preprocessed.as_ref())?;
        let table = table(config, air, (shape, log_rows), preprocessed.as_ref())?;
        Ok(Self { config: config.clone(), table, preprocessed, last_plan: LastPlan::default() })
    }

    /// As [`prove`]. Bad input and a lack of memory are found before any work.
    ///
    /// # Errors
    ///
    /// As for [`prove`].
    pub fn prove(
        &self,
        trace: impl Trace<Val<SC>>,
        public_values: &[Val<SC>],
    ) -> Result<Proof<SC>> {
        let _span = proof_span(1);
        self.borrow().prove(trace.cells()?, None, public_values).map(|all| self.last_plan.note(all))
    }

    /// The ways in which a GPU can prove a row-major trace on the host, the fastest first. The last has the
    /// least need.
    ///
    /// # Errors
    ///
    /// The device is the CPU, or has failed.
    pub fn plans(&self) -> Result<Vec<MemoryPlan>> {
        self.borrow().statement().plans(None)
    }

    /// The plan of the proof that ended last, if a GPU has made one.
    pub fn last_plan(&self) -> Option<MemoryPlan> {
        self.last_plan.get()
    }

    /// The device's statistics as they would be after a proof of a row-major trace on the host, exact
    /// [peak](MemoryStats::peak) included. Nothing is computed or allocated.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self) -> Result<MemoryStats> {
        self.borrow().statement().dry_run(None)
    }

    /// As [`dry_run`](Self::dry_run), for a trace that lies as `trace` does. It is not read.
    ///
    /// # Errors
    ///
    /// As for [`dry_run`](Self::dry_run).
    pub fn dry_run_with(&self, trace: impl Trace<Val<SC>>) -> Result<MemoryStats> {
        self.borrow().statement().dry_run(Some(&[trace.cells()?]))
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
    ) -> Result<(Proof<SC>, Option<MemoryPlan>)> {
        let witness = Witness { trace, public_values: Val::<SC>::as_native(public_values) };
        self.statement().prove(&[witness], head_start, &|stages| self.run(stages))
    }

    fn run(&self, stages: &Stages<'_, Native<SC>>) -> Result<Proof<SC>> {
        let (proof, witnesses) = UniTranscript::<SC::Fields>::run(
            stages,
            SC::challenger_of(self.config, stages.stream()),
            &SC::setup_of(self.config).openings,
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
