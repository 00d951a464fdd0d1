//! Proofs of several AIRs with lookups, as `p3-batch-stark` makes them.

use std::any::type_name;
use std::fmt;
use std::sync::Arc;

use p3_air::symbolic::{AirLayout, SymbolicExpressionExt};
use p3_air::{Air, BaseAir};
use p3_batch_stark::proof::OpenedValuesWithLookups;
use p3_batch_stark::{
    BatchCommitments, BatchOpenedValues, BatchProof, CommonData, ProverData, StarkInstance,
};
use p3_field::Algebra;
use p3_lookup::{
    InteractionSymbolicBuilder, LogUpGadget, LookupProtocol, LookupTerminal,
    check_multiplicity_height_bound,
};
use provium::{Error, Matrix, MemoryStats, Result};
use provium_stark::air::{Chip, Shape, Table};
use provium_stark::{HeadStart, MemoryPlan, Stages, Statement, TableValues, Witness};

use super::config::{Elements, Native, ProverConfig, Val};
use super::trace::Trace;
use super::{LastPlan, opened_values, proof_span};
use crate::air::{self, Preprocessed, SymbolicConstraints, lookups};
use crate::challenger::check_bits;
use crate::extension::Fields;
use crate::pcs::{Opened, Setup};
use crate::transcript::BatchTranscript;
use crate::{Plonky3Field, dense};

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
    SC: ProverConfig,
    A: Air<InteractionSymbolicBuilder<Val<SC>, SC::Challenge>>,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
{
    let _span = proof_span(instances.len());
    let airs: Vec<_> = instances.iter().map(|instance| instance.air).collect();
    let traces = instances.iter().map(|instance| dense::view::<Val<SC>, _>(instance.trace));
    let traces = traces.collect::<Result<Vec<_>>>()?;
    let log_rows = log_heights::<SC>(&traces)?;
    let shapes = shapes(config, &airs, data)?;
    let mut witnesses = Vec::new();
    for (index, (&trace, instance)) in traces.iter().zip(instances).enumerate() {
        shapes[index].check_witness(log_rows[index], trace, instance.public_values.len())?;
        witnesses
            .push(Witness { trace, public_values: Val::<SC>::as_native(&instance.public_values) });
    }
    check_heights(config, data, &log_rows)?;
    let prepare =
        || tables(config, &chips(config, &airs, shapes, Some(&log_rows), data)?, &log_rows, data);
    let Setup { device, scheme, .. } = SC::setup_of(config);
    let (tables, head_start) = scheme.with_head_start(device, &traces, prepare)?;
    Ok(Batch { config, tables: &tables, data }.prove(&witnesses, head_start)?.0)
}

/// The base-2 logarithm of each trace's rows.
pub(super) fn log_heights<SC: ProverConfig>(
    traces: &[Matrix<'_, Elements<SC>>],
) -> Result<Vec<usize>> {
    traces.iter().map(|trace| dense::log_lde_rows::<Val<SC>>(trace.rows(), 0)).collect()
}

/// All that can be checked without heights, and without evaluating the AIRs.
pub(super) fn shapes<SC: ProverConfig>(
    config: &SC,
    airs: &[&impl BaseAir<Val<SC>>],
    data: &ProverData<SC>,
) -> Result<Vec<Shape>> {
    let common = &data.common;
    check_common(common, airs.len())?;
    let mut shapes = Vec::new();
    for (index, &air) in airs.iter().enumerate() {
        let shape = air::shape(air, preprocessed(common, index))?;
        lookups::check(&common.lookups[index], &air::layout(&shape))?;
        shapes.push(shape);
    }
    // Without lookups, Plonky3 does not read their proof of work.
    if common.lookups.iter().any(|lookups| !lookups.is_empty()) {
        check_bits::<Val<SC>>(config.lookup_proof_of_work_bits())?;
    }
    check_bits::<Val<SC>>(config.ood_proof_of_work_bits())?;
    Ok(shapes)
}

/// Evaluates and compiles `airs`, whose heights may be known.
pub(super) fn chips<SC, A>(
    config: &SC,
    airs: &[&A],
    shapes: Vec<Shape>,
    log_rows: Option<&[usize]>,
    data: &ProverData<SC>,
) -> Result<Vec<Arc<Chip<Native<SC>>>>>
where
    SC: ProverConfig,
    A: Air<InteractionSymbolicBuilder<Val<SC>, SC::Challenge>>,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
{
    let span = tracing::info_span!("evaluate_air").entered();
    let mut evaluated = Vec::new();
    for (index, (&air, shape)) in airs.iter().zip(shapes).enumerate() {
        let lookups = &data.common.lookups[index];
        let running_sums = usize::from(!lookups.is_empty());
        let mut builder = InteractionSymbolicBuilder::new(AirLayout {
            permutation_width: running_sums + lookups.len(),
            num_permutation_challenges: lookups.len() * LogUpGadget.num_challenges(),
            num_permutation_values: running_sums,
            ..air::layout(&shape)
        });
        LogUpGadget.eval_air_and_lookups(air, &mut builder, lookups);
        let constraints = SymbolicConstraints::<SC::Fields> {
            base: builder.base_constraints(),
            extension: builder.extension_constraints(),
            order: builder.constraint_layout(),
            lookups: lookups.clone(),
        };
        // It shares the expressions, and must not be the last to hold them.
        drop(builder);
        let log_rows = log_rows.map(|all| all[index]);
        evaluated.push(air::describe(air, type_name::<A>(), shape, log_rows, constraints)?);
    }
    drop(span);
    Chip::compile_all(&SC::setup_of(config).device, evaluated)
}

/// Checks `log_rows`, of which there is one for each AIR, against the prover data.
pub(super) fn check_heights<SC: ProverConfig>(
    config: &SC,
    data: &ProverData<SC>,
    log_rows: &[usize],
) -> Result<()> {
    let log_masking = SC::setup_of(config).scheme.log_masking();
    log_rows.iter().enumerate().try_for_each(|(index, &log_rows)| {
        preprocessed(&data.common, index)
            .map_or(Ok(()), |given| given.check_height(log_rows, log_masking))
    })
}

/// Each of `chips` at its height.
pub(super) fn tables<SC: ProverConfig>(
    config: &SC,
    chips: &[Arc<Chip<Native<SC>>>],
    log_rows: &[usize],
    data: &ProverData<SC>,
) -> Result<Vec<Table<Native<SC>>>> {
    let scheme = &SC::setup_of(config).scheme;
    let tables =
        chips.iter().zip(log_rows).map(|(chip, &log_rows)| Table::new(chip, scheme, log_rows));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let heights: Vec<_> = log_rows.iter().map(|log_rows| 1 << log_rows).collect();
    check_multiplicity_height_bound(&data.common.lookups, &heights)
        .map_err(|cause| Error::invalid(format!("prove: {cause}")))?;
    Batch { config, tables: &tables, data }.statement().check()?;
    Ok(tables)
}

/// The preprocessed columns of AIR `index`.
fn preprocessed<SC: ProverConfig>(common: &CommonData<SC>, index: usize) -> Option<Preprocessed> {
    let meta = common.preprocessed.as_ref()?.instances[index].as_ref()?;
    Some(Preprocessed { width: meta.width, degree_bits: meta.degree_bits })
}

/// Checks that `common` describes `count` AIRs.
fn check_common<SC: ProverConfig>(common: &CommonData<SC>, count: usize) -> Result<()> {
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
    lookups::check_widths(&common.lookups)
}

/// Several AIRs, each compiled for one height, with their configuration and prover data. Any number
/// of threads may prove with it. A [`ShardProver`](crate::ShardProver) takes any heights.
pub struct BatchProver<SC: ProverConfig> {
    config: SC,
    tables: Vec<Table<Native<SC>>>,
    data: ProverData<SC>,
    last_plan: LastPlan,
}

impl<SC: ProverConfig> BatchProver<SC> {
    /// Compiles each of `airs` for traces of 2 to the power of its entry of `log_rows` rows. With a
    /// hiding scheme, Plonky3's `ProverData::from_airs_and_degrees` takes one more than that.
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
        let airs: Vec<_> = airs.iter().collect();
        let shapes = shapes(config, &airs, &data)?;
        check_heights(config, &data, log_rows)?;
        let tables =
            tables(config, &chips(config, &airs, shapes, Some(log_rows), &data)?, log_rows, &data)?;
        Ok(Self { config: config.clone(), tables, data, last_plan: LastPlan::default() })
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
        let _span = proof_span(self.tables.len());
        let witnesses = witnesses::<SC>(traces, public_values, self.tables.len())?;
        self.borrow().prove(&witnesses, None).map(|all| self.last_plan.note(all))
    }

    /// As [`Prover::plans`](crate::Prover::plans).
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

    /// The device's statistics as they would be after a proof of row-major traces on the host, exact
    /// [peak](MemoryStats::peak) included. Nothing is computed or allocated.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self) -> Result<MemoryStats> {
        self.borrow().statement().dry_run(None)
    }

    /// As [`dry_run`](Self::dry_run), for traces that lie as `traces` do. They are not read.
    ///
    /// # Errors
    ///
    /// As for [`dry_run`](Self::dry_run).
    pub fn dry_run_with(&self, traces: &[impl Trace<Val<SC>>]) -> Result<MemoryStats> {
        let traces = traces.iter().map(|trace| trace.cells()).collect::<Result<Vec<_>>>()?;
        self.borrow().statement().dry_run(Some(&traces))
    }

    fn borrow(&self) -> Batch<'_, SC> {
        Batch { config: &self.config, tables: &self.tables, data: &self.data }
    }
}

impl<SC: ProverConfig> fmt::Debug for BatchProver<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchProver").field("airs", &self.tables).finish_non_exhaustive()
    }
}

/// A trace and public values for each of so many `airs`.
pub(super) fn witnesses<'a, SC: ProverConfig>(
    traces: &'a [impl Trace<Val<SC>>],
    public_values: &'a [Vec<Val<SC>>],
    airs: usize,
) -> Result<Vec<Witness<'a, Elements<SC>>>> {
    check_count("traces", traces.len(), airs)?;
    check_count("lists of public values", public_values.len(), airs)?;
    let mut witnesses = Vec::new();
    for (trace, public_values) in traces.iter().zip(public_values) {
        let public_values = Val::<SC>::as_native(public_values);
        witnesses.push(Witness { trace: trace.cells()?, public_values });
    }
    Ok(witnesses)
}

pub(super) fn check_count(what: &str, count: usize, airs: usize) -> Result<()> {
    if count == airs {
        return Ok(());
    }
    Err(Error::invalid(format!("prove: there are {airs} AIRs and {count} {what}")))
}

pub(super) struct Batch<'a, SC: ProverConfig> {
    pub config: &'a SC,
    pub tables: &'a [Table<Native<SC>>],
    pub data: &'a ProverData<SC>,
}

impl<'a, SC: ProverConfig> Batch<'a, SC> {
    pub fn statement(&self) -> Statement<'a, Native<SC>> {
        let setup = SC::setup_of(self.config);
        let preprocessed = self.data.prover_only.preprocessed_prover_data.as_ref();
        Statement {
            device: &setup.device,
            scheme: &setup.scheme,
            tables: self.tables,
            preprocessed: preprocessed.map(SC::to_committed),
        }
    }

    pub fn prove(
        &self,
        witnesses: &[Witness<'_, Elements<SC>>],
        head_start: Option<HeadStart<Elements<SC>>>,
    ) -> Result<(BatchProof<SC>, Option<MemoryPlan>)> {
        self.statement().prove(witnesses, head_start, &|stages| self.run(stages))
    }

    fn run(&self, stages: &Stages<'_, Native<SC>>) -> Result<BatchProof<SC>> {
        let CommonData { preprocessed, lookups } = &self.data.common;
        let transcript = BatchTranscript::<SC::Fields> {
            openings: &SC::setup_of(self.config).openings,
            lookups,
            preprocessed_cap: preprocessed.as_ref().map(|all| SC::to_cap(&all.commitment)),
            lookup_pow_bits: self.config.lookup_proof_of_work_bits(),
            ood_pow_bits: self.config.ood_proof_of_work_bits(),
        };
        let challenger = SC::challenger_of(self.config, stages.stream());
        let (proof, witnesses) = transcript.run(stages, challenger)?;

        let commitment = SC::to_commitment;
        let instances = proof.tables.iter().map(values_with_lookups::<SC::Fields>).collect();
        let terminal = |table: &TableValues<_>| table.terminal.map(SC::Fields::from_native);
        let terminals = proof.tables.iter().map(terminal);
        let opened = Opened { proof: proof.opening, witnesses: witnesses.fri };
        Ok(BatchProof {
            commitments: BatchCommitments {
                main: commitment(&proof.main_cap),
                permutation: proof.permutation_cap.as_deref().map(commitment),
                quotient_chunks: commitment(&proof.quotient_cap),
                random: proof.randomizer_cap.as_deref().map(commitment),
            },
            opened_values: BatchOpenedValues { instances },
            opening_proof: SC::to_opening_proof(opened),
            lookup_terminals: terminals.map(|sum| sum.map(LookupTerminal)).collect(),
            degree_bits: stages.degree_bits(),
            lookup_pow_witness: witnesses.lookups,
            ood_pow_witness: witnesses.out_of_domain,
        })
    }
}

fn values_with_lookups<X: Fields>(
    table: &TableValues<X::Native>,
) -> OpenedValuesWithLookups<X::Challenge> {
    let permutation = table.permutation.as_ref();
    let local = permutation.map(|values| &values.local[..]);
    let next = permutation.and_then(|values| values.next.as_deref());
    OpenedValuesWithLookups {
        base_opened_values: opened_values::<X>(table),
        permutation_local: X::from_native_vec(local.unwrap_or_default()),
        permutation_next: X::from_native_vec(next.unwrap_or_default()),
    }
}
