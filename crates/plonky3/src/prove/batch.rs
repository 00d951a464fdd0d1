//! Proofs of several AIRs with lookups, as `p3-batch-stark` makes them.

use std::any::type_name;
use std::fmt;

use p3_air::Air;
use p3_air::symbolic::{AirLayout, SymbolicExpressionExt};
use p3_batch_stark::{
    BatchCommitments, BatchOpenedValues, BatchProof, BatchProverTranscript, BatchShape, CommonData,
    ProverData, StarkInstance,
};
use p3_field::{Algebra, PrimeCharacteristicRing};
use p3_lookup::{
    InteractionSymbolicBuilder, LogUpGadget, LookupProtocol, LookupTerminal,
    check_multiplicity_height_bound,
};
use provium::{Error, Matrix, MemoryStats, Result};

use super::compiler::Constraints;
use super::config::{DeviceConfig, Native, Val};
use super::lookups;
use super::shape::Shape;
use super::stages::{Stages, Witness, check_setup};
use super::table::Table;
use super::trace::Trace;
use crate::{Plonky3Field, dense};

type Cells<'a, SC> = Matrix<'a, Native<SC>>;

/// Proves several AIRs and the lookups between them, with the bytes of `p3_batch_stark::prove_batch`
/// on one thread.
///
/// `data` comes from Plonky3's own constructors, and keeps the preprocessed columns on the device.
/// The lookups' traces are made there. Otherwise this is as [`prove`](crate::prove), and a
/// [`BatchProver`] is to it what a [`Prover`](crate::Prover) is to that.
///
/// # Errors
///
/// As for [`prove`](crate::prove). It is also invalid if there are no instances, `data` was made for
/// others, or the multiplicities could wrap around. A lookup that reads a periodic column is
/// [`Unsupported`](provium::ErrorKind::Unsupported), as in Plonky3.
pub fn prove_batch<SC, A>(
    config: &SC,
    instances: &[StarkInstance<'_, SC, A>],
    data: &ProverData<SC>,
) -> Result<BatchProof<SC>>
where
    SC: DeviceConfig,
    A: Air<InteractionSymbolicBuilder<Val<SC>, SC::Challenge>>,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
{
    let (mut airs, mut witnesses) = (Vec::new(), Vec::new());
    for StarkInstance { air, trace, public_values } in instances {
        let trace = dense::view::<Val<SC>, _>(*trace)?;
        airs.push((*air, dense::log_extended::<Val<SC>>(trace.rows(), 0)?));
        witnesses.push(Witness { trace: Some(trace), public_values });
    }
    Statement { config, tables: &tables(config, &airs, data)?, data }.prove(&witnesses)
}

/// `airs` come with the logarithms of their heights.
fn tables<SC, A>(
    config: &SC,
    airs: &[(&A, usize)],
    ProverData { common, prover_only }: &ProverData<SC>,
) -> Result<Vec<Table<Val<SC>>>>
where
    SC: DeviceConfig,
    A: Air<InteractionSymbolicBuilder<Val<SC>, SC::Challenge>>,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
{
    let _span = tracing::info_span!("evaluate_air").entered();
    let preprocessed = check_common(common, airs.len())?;
    let mut tables = Vec::new();
    for ((&(air, log_rows), preprocessed), lookups) in
        airs.iter().zip(preprocessed).zip(&common.lookups)
    {
        let (shape, count) = (Shape::new(air, log_rows, preprocessed)?, lookups.len());
        lookups::check(lookups, &shape.layout())?;
        let mut builder = InteractionSymbolicBuilder::new(AirLayout {
            permutation_width: count + count.min(1),
            num_permutation_challenges: count * LogUpGadget.num_challenges(),
            num_permutation_values: count.min(1),
            ..shape.layout()
        });
        LogUpGadget.eval_air_and_lookups(air, &mut builder, lookups);
        let (base, extension) = (builder.base_constraints(), builder.extension_constraints());
        let (order, lookups) = (builder.constraint_layout(), lookups.clone());
        tables.push(Table::new(
            config.pcs().device(),
            (air, type_name::<A>()),
            shape,
            Constraints { base, extension, order, lookups },
        )?);
    }
    let heights: Vec<_> = airs.iter().map(|&(_, log_rows)| 1 << log_rows).collect();
    check_multiplicity_height_bound(&common.lookups, &heights)
        .map_err(|cause| Error::invalid(format!("prove: {cause}")))?;
    // Without lookups, Plonky3 does not read their proof of work.
    let has_lookups = tables.iter().any(|table| table.lookups > 0);
    let bits = has_lookups.then(|| config.lookup_proof_of_work_bits());
    let bits = bits.unwrap_or(0).max(config.ood_proof_of_work_bits());
    check_setup(config.pcs(), &tables, prover_only.preprocessed_prover_data.as_ref(), bits)?;
    Ok(tables)
}

/// Checks that `common` describes `count` AIRs, and gives the width and the logarithm of the height
/// of each one's preprocessed columns.
fn check_common<SC: DeviceConfig>(
    common: &CommonData<SC>,
    count: usize,
) -> Result<Vec<Option<(usize, usize)>>> {
    let none = vec![None; count];
    let (metas, owners) = match &common.preprocessed {
        Some(all) => (&all.instances, &all.matrix_to_instance[..]),
        None => (&none, &[][..]),
    };
    if count == 0 || common.lookups.len() != count || metas.len() != count {
        let described = common.lookups.len();
        return Err(Error::invalid(format!(
            "prove: there are {count} AIRs, and the prover data is for {described}; a batch needs \
             one at least"
        )));
    }
    let matrices =
        metas.iter().enumerate().filter_map(|(air, meta)| Some((meta.as_ref()?.matrix_index, air)));
    if !matrices.eq(owners.iter().copied().enumerate()) {
        return Err(Error::invalid(
            "prove: the preprocessed matrices are not in their AIRs' order",
        ));
    }
    lookups::check_widths(&common.lookups)?;
    Ok(metas.iter().map(|meta| meta.as_ref().map(|meta| (meta.width, meta.degree_bits))).collect())
}

/// Several AIRs, each compiled for one height, with their configuration and prover data. Any number
/// of threads may prove with it.
pub struct BatchProver<SC: DeviceConfig> {
    config: SC,
    tables: Vec<Table<Val<SC>>>,
    data: ProverData<SC>,
}

impl<SC: DeviceConfig> BatchProver<SC> {
    /// Compiles each of `airs` for traces of 2 to the power of its entry of `log_rows` rows.
    ///
    /// # Errors
    ///
    /// The slices differ in length, or as for [`prove_batch`].
    pub fn new<A>(config: &SC, airs: &[A], log_rows: &[usize], data: ProverData<SC>) -> Result<Self>
    where
        A: Air<InteractionSymbolicBuilder<Val<SC>, SC::Challenge>>,
        SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
    {
        check_count("heights", log_rows.len(), airs.len())?;
        let airs: Vec<_> = airs.iter().zip(log_rows.iter().copied()).collect();
        let tables = tables(config, &airs, &data)?;
        tables.iter().try_for_each(|table| table.programs().map(drop))?;
        Ok(Self { config: config.clone(), tables, data })
    }

    /// The part of the prover data that the verifier needs too.
    pub fn common(&self) -> &CommonData<SC> {
        &self.data.common
    }

    /// As [`prove_batch`], with a trace and a list of public values for each AIR.
    ///
    /// # Errors
    ///
    /// As for [`prove_batch`].
    pub fn prove(
        &self,
        traces: &[impl Trace<Val<SC>>],
        public_values: &[Vec<Val<SC>>],
    ) -> Result<BatchProof<SC>> {
        self.statement().prove(&self.witnesses(cells(traces)?, public_values)?)
    }

    /// The device's statistics as they would be after a proof of row-major traces on the host, exact
    /// [peak](MemoryStats::peak) included. Nothing is computed or allocated.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self) -> Result<MemoryStats> {
        self.plan(vec![None; self.tables.len()])
    }

    /// As [`dry_run`](Self::dry_run), for traces that lie as `traces` do. They are not read.
    ///
    /// # Errors
    ///
    /// As for [`dry_run`](Self::dry_run).
    pub fn dry_run_with(&self, traces: &[impl Trace<Val<SC>>]) -> Result<MemoryStats> {
        self.plan(cells(traces)?)
    }

    fn plan(&self, traces: Vec<Option<Cells<'_, SC>>>) -> Result<MemoryStats> {
        let zeros = |table: &Table<_>| Val::<SC>::zero_vec(table.shape.public_values);
        let (statement, zeros) = (self.statement(), Vec::from_iter(self.tables.iter().map(zeros)));
        statement
            .stages(&self.witnesses(traces, &zeros)?)?
            .dry_run(&|stages| statement.play(stages))
    }

    fn witnesses<'a>(
        &self,
        traces: Vec<Option<Cells<'a, SC>>>,
        public_values: &'a [Vec<Val<SC>>],
    ) -> Result<Vec<Witness<'a, Val<SC>>>> {
        check_count("traces", traces.len(), self.tables.len())?;
        check_count("lists of public values", public_values.len(), self.tables.len())?;
        let pairs = traces.into_iter().zip(public_values);
        Ok(pairs.map(|(trace, public_values)| Witness { trace, public_values }).collect())
    }

    fn statement(&self) -> Statement<'_, SC> {
        Statement { config: &self.config, tables: &self.tables, data: &self.data }
    }
}

impl<SC: DeviceConfig> fmt::Debug for BatchProver<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchProver").field("airs", &self.tables).finish_non_exhaustive()
    }
}

fn cells<F: Plonky3Field>(traces: &[impl Trace<F>]) -> Result<Vec<Option<Matrix<'_, F::Native>>>> {
    traces.iter().map(|trace| trace.cells().map(Some)).collect()
}

fn check_count(what: &str, count: usize, airs: usize) -> Result<()> {
    if count == airs {
        return Ok(());
    }
    Err(Error::invalid(format!("prove: there are {airs} AIRs and {count} {what}")))
}

struct Statement<'a, SC: DeviceConfig> {
    config: &'a SC,
    tables: &'a [Table<Val<SC>>],
    data: &'a ProverData<SC>,
}

impl<SC: DeviceConfig> Statement<'_, SC> {
    fn stages<'a>(&'a self, witnesses: &'a [Witness<'a, Val<SC>>]) -> Result<Stages<'a, SC::Mmcs>> {
        let preprocessed = self.data.prover_only.preprocessed_prover_data.as_ref();
        Stages::new(self.config.pcs(), self.tables, witnesses, preprocessed)
    }

    fn prove(&self, witnesses: &[Witness<'_, Val<SC>>]) -> Result<BatchProof<SC>> {
        self.stages(witnesses)?.run(&|stages| self.play(stages))
    }

    fn play(&self, stages: &Stages<'_, SC::Mmcs>) -> Result<BatchProof<SC>> {
        let CommonData { preprocessed, lookups } = &self.data.common;
        let each =
            |part: fn(&Shape) -> usize| Vec::from_iter(self.tables.iter().map(|t| part(&t.shape)));
        let (main_cap, main) = stages.commit_traces()?;
        let mut challenger =
            stages.pcs.challenger(&stages.stream, self.config.initialise_challenger());
        let mut transcript = BatchProverTranscript::<_, Val<SC>, SC::Challenge, _>::new(
            &mut challenger,
            BatchShape {
                trace_widths: each(|shape| shape.width),
                public_value_counts: each(|shape| shape.public_values),
                preprocessed_widths: each(|shape| shape.preprocessed_width),
                has_preprocessed_commitment: preprocessed.is_some(),
                num_lookup_instances: self.tables.iter().filter(|table| table.lookups > 0).count(),
                lookup_pow_bits: self.config.lookup_proof_of_work_bits(),
                has_randomization_commitment: false,
                ood_pow_bits: self.config.ood_proof_of_work_bits(),
            },
        );
        let degree_bits = each(|shape| shape.log_rows);
        let public_values: Vec<_> =
            stages.witnesses.iter().map(|witness| witness.public_values).collect();
        transcript.instance_bindings(&degree_bits);
        transcript.main_phase(main_cap.clone(), &public_values);
        transcript.preprocessed_phase(preprocessed.as_ref().map(|all| all.commitment.clone()));

        let (challenges, lookup_pow_witness) = transcript.lookup_phase(lookups, &LogUpGadget);
        // A transcript that is dropped half way panics.
        let permutations =
            stages.commit_permutations(&main, challenges).inspect_err(|_| transcript.abort())?;
        let permutations = permutations.as_ref();
        let (permutation, permutation_data) =
            permutations.map(|all| (all.committed.0.clone(), &all.committed.1)).unzip();
        let terminals =
            permutations.map_or_else(|| vec![None; self.tables.len()], |all| all.terminals.clone());
        let present: Vec<_> = terminals.iter().flatten().copied().collect();
        let alpha = transcript.permutation_phase(permutation.clone(), &present);

        let (quotient_chunks, quotients) = stages
            .commit_quotients(&main, permutations, alpha)
            .inspect_err(|_| transcript.abort())?;
        transcript.quotient_phase(quotient_chunks.clone(), None);
        let (zeta, ood_pow_witness) = transcript.ood_phase();
        let opened = transcript.delegate(|challenger| {
            stages.open(&main, &quotients, permutation_data, zeta, challenger)
        });
        transcript.finish();
        let (instances, opening_proof) = opened?;
        Ok(BatchProof {
            commitments: BatchCommitments {
                main: main_cap,
                permutation,
                quotient_chunks,
                random: None,
            },
            opened_values: BatchOpenedValues { instances },
            opening_proof,
            lookup_terminals: terminals.into_iter().map(|sum| sum.map(LookupTerminal)).collect(),
            degree_bits,
            lookup_pow_witness,
            ood_pow_witness,
        })
    }
}
