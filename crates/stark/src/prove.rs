//! The stages of a proof: commit to the traces, to LogUp's permutation traces and to the quotients, to any
//! randomisers, and open them all.

use provium::prelude::*;
use provium::{Device, DeviceStream, Matrix, Result, Slice};
use tracing::span::EnteredSpan;
use tracing::{Span, info_span};

use crate::air::{Instance, PermutationTraces, ProofInputs, Quotients, Table};
use crate::commit::{Meanwhile, Stored};
use crate::keeping::Keeping;
use crate::transcript::{OpeningTranscript, StarkTranscript};
use crate::{
    Commitment, Evaluations, ExtensionField, OpenedValues, OpeningRequest, Proof, RowValues,
    Statement, TableValues, domain,
};

/// Enters a stage's `span`, which a dry run lacks.
pub(crate) fn unless_dry(device: &Device, span: impl FnOnce() -> Span) -> EnteredSpan {
    if device.is_dry_gpu() { Span::none() } else { span() }.entered()
}

/// What a proof starts from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start<'a, E: ExtensionField> {
    /// For each table. In a dry run, `None` stands for a row-major trace on the host.
    pub traces: &'a [Option<Matrix<'a, E::Base>>],
    /// The commitment to them, if that has been made.
    pub committed: Option<&'a Commitment<E::Base>>,
    pub public_values: &'a [&'a [E::Base]],
    /// Whether each table runs on its own, within its span.
    pub is_traced: bool,
}

/// One proof, or one dry run of it.
#[derive(Debug)]
pub struct Stages<'a, E: ExtensionField> {
    statement: Statement<'a, E>,
    start: Start<'a, E>,
    keeping: &'a Keeping<E::Base>,
    stream: DeviceStream,
}

/// The commitment to the permutation traces of the tables that have lookups, and each table's terminal.
pub type Permutations<C, T> = Option<(C, T)>;

/// As the stage that makes them gives them.
pub(crate) type OwnedPermutations<E> =
    Permutations<Commitment<<E as ExtensionField>::Base>, Vec<Option<E>>>;

impl<'a, E: ExtensionField> Stages<'a, E> {
    pub(crate) fn new(
        statement: Statement<'a, E>,
        start: Start<'a, E>,
        keeping: &'a Keeping<E::Base>,
    ) -> Self {
        Self { statement, start, keeping, stream: statement.device.stream() }
    }

    /// The same with a stream that nobody else has, for a device that is no job's own.
    pub(crate) fn on_new_stream(self) -> Result<Self> {
        Ok(Self { stream: self.statement.device.new_stream()?, ..self })
    }

    /// The stream of the proof's work, on which a transcript should grind.
    pub fn stream(&self) -> &DeviceStream {
        &self.stream
    }

    /// The statement's tables.
    pub fn tables(&self) -> &'a [Table<E>] {
        self.statement.tables
    }

    /// For each table.
    pub fn public_values(&self) -> &'a [&'a [E::Base]] {
        self.start.public_values
    }

    /// Whether the traces are masked, and randomisers are committed to.
    pub fn is_hiding(&self) -> bool {
        self.statement.scheme.is_hiding()
    }

    /// For each table, the base-2 logarithm of its committed polynomials' length.
    pub fn degree_bits(&self) -> Vec<usize> {
        let log_masking = self.statement.scheme.log_masking();
        self.tables().iter().map(|table| table.log_rows() + log_masking).collect()
    }

    /// Runs all the stages.
    ///
    /// # Errors
    ///
    /// A table reads what it lacks, memory ran out, or the device or the transcript
    /// failed.
    pub fn run(&self, transcript: &mut dyn StarkTranscript<E>) -> Result<Proof<E>> {
        let mut own = None;
        let main = match self.start.committed {
            Some(main) => {
                transcript.begin();
                main
            }
            None => own.insert(self.commit_traces(&mut || transcript.begin())?),
        };
        let challenges = transcript.lookup_challenges(main.cap());

        let (permutation, terminals) = self.commit_permutations(main, &challenges)?.unzip();
        let permutation = permutation.as_ref();
        let terminals = terminals.unwrap_or_else(|| vec![None; self.tables().len()]);
        let present: Vec<E> = terminals.iter().flatten().copied().collect();
        let alpha = transcript.constraint_challenge(permutation.map(Commitment::cap), &present);

        let permutations = permutation.zip(Some(&terminals[..]));
        let quotients = self.commit_quotients(main, permutations, &challenges, alpha)?;
        let log_rows: Vec<_> = self.tables().iter().map(Table::log_rows).collect();
        let (scheme, keeping) = (self.statement.scheme, self.keeping);
        let randomizers = scheme.commit_randomizers_keeping(&self.stream, &log_rows, keeping)?;
        let randomizer_cap = randomizers.as_ref().map(Commitment::cap);
        let zeta = transcript.out_of_domain_point(quotients.cap(), randomizer_cap);

        let _span = self.enter(|| info_span!("open_commitments"));
        let requests =
            self.opening_requests(randomizers.as_ref(), main, &quotients, permutation, zeta);
        let mut values = Vec::new();
        let opening = transcript.open(Box::new(|transcript: &mut dyn OpeningTranscript<E>| {
            let proof;
            (values, proof) = scheme.open_keeping(&self.stream, &requests, transcript, keeping)?;
            Ok(proof)
        }))?;
        Ok(Proof {
            main_cap: main.cap().to_vec(),
            permutation_cap: permutation.map(|commitment| commitment.cap().to_vec()),
            quotient_cap: quotients.cap().to_vec(),
            randomizer_cap: randomizer_cap.map(<[_]>::to_vec),
            tables: self.values_by_table(values, terminals),
            opening,
        })
    }

    fn enter(&self, span: impl FnOnce() -> Span) -> EnteredSpan {
        unless_dry(self.statement.device, span)
    }

    fn commit(
        &self,
        inputs: &[Evaluations<'_, E::Base>],
        meanwhile: Meanwhile<'_>,
    ) -> Result<Commitment<E::Base>> {
        self.statement.scheme.commit_keeping(&self.stream, inputs, self.keeping, meanwhile)
    }

    fn commit_traces(&self, meanwhile: Meanwhile<'_>) -> Result<Commitment<E::Base>> {
        let _span = self.enter(|| info_span!("commit_traces"));
        let mut inputs = Vec::new();
        for (table, trace) in self.tables().iter().zip(self.start.traces) {
            inputs.push(match *trace {
                Some(trace) => Evaluations::new(trace),
                None => Evaluations::absent(1 << table.log_rows(), table.shape().width),
            });
        }
        self.commit(&inputs, meanwhile)
    }

    /// Makes the permutation traces and commits to them, if any table has lookups.
    pub(crate) fn commit_permutations(
        &self,
        main: &Commitment<E::Base>,
        challenges: &[Vec<E>],
    ) -> Result<OwnedPermutations<E>> {
        if !self.tables().iter().any(Table::has_lookups) {
            return Ok(None);
        }
        let _span = self.enter(|| info_span!("commit_permutations"));
        let mut instances = self.instances(main, None, challenges, E::zero())?;
        instances.retain(|instance| instance.table.has_lookups());
        let (stream, log_masking) = (&self.stream, self.statement.scheme.log_masking());
        let traces = PermutationTraces::new(
            stream,
            instances,
            log_masking,
            self.keeping,
            self.start.is_traced,
        )?;
        let inputs: Vec<_> = traces.matrices()?.into_iter().map(Evaluations::new).collect();
        let commitment = self.commit(&inputs, &mut || ())?;
        Ok(Some((commitment, traces.terminals(stream, self.tables().len())?)))
    }

    /// Evaluates every table's quotient, and commits to their chunks.
    pub(crate) fn commit_quotients(
        &self,
        main: &Commitment<E::Base>,
        permutations: Permutations<&Commitment<E::Base>, &[Option<E>]>,
        challenges: &[Vec<E>],
        alpha: E,
    ) -> Result<Commitment<E::Base>> {
        let _span = self.enter(|| info_span!("commit_quotients"));
        let instances = &self.instances(main, permutations, challenges, alpha)?;
        let quotients =
            Quotients::new(&self.stream, instances, self.keeping, self.start.is_traced)?;
        let chunks = quotients.chunks(self.tables())?;
        self.statement.scheme.commit_quotients_keeping(&self.stream, &chunks, self.keeping)
    }

    /// Each table with its matrices and its values so far.
    fn instances<'c>(
        &'c self,
        main: &'c Commitment<E::Base>,
        permutations: Permutations<&'c Commitment<E::Base>, &[Option<E>]>,
        challenges: &'c [Vec<E>],
        alpha: E,
    ) -> Result<Vec<Instance<'c, E>>> {
        let empty = Stored::Whole(Matrix::column_major(Slice::from(&[]), 0, 0)?);
        let mut preprocessed =
            self.statement.preprocessed.into_iter().flat_map(Commitment::all_stored);
        let mut permutation = permutations.into_iter().flat_map(|(all, _)| all.all_stored());
        let instance = |(index, table): (usize, &'c Table<E>)| {
            let preprocessed = has_preprocessed(table).then(|| preprocessed.next()).flatten();
            let permutation = table.has_lookups().then(|| permutation.next()).flatten();
            let ldes =
                [main.stored(index), preprocessed.unwrap_or(empty), permutation.unwrap_or(empty)];
            let inputs = ProofInputs {
                public_values: self.start.public_values[index],
                challenges: challenges.get(index).map_or(&[], Vec::as_slice),
                terminal: permutations.and_then(|(_, terminals)| terminals[index]),
                alpha,
            };
            Instance { index, table, ldes, inputs }
        };
        Ok(self.tables().iter().enumerate().map(instance).collect())
    }

    /// Every matrix at the out-of-domain point `zeta`, and at the next row's where that is read. The
    /// commitments come in the order randomisers, main, quotients, preprocessed, permutation.
    fn opening_requests<'c>(
        &'c self,
        randomizers: Option<&'c Commitment<E::Base>>,
        main: &'c Commitment<E::Base>,
        quotients: &'c Commitment<E::Base>,
        permutation: Option<&'c Commitment<E::Base>>,
        zeta: E,
    ) -> Vec<OpeningRequest<'c, E>> {
        let request = |commitment| OpeningRequest { commitment, points: Vec::new() };
        let mut randomizers = randomizers.map(request);
        let mut main = request(main);
        let mut quotients = request(quotients);
        let mut preprocessed = self.statement.preprocessed.map(request);
        let mut permutation = permutation.map(request);
        for table in self.tables() {
            let shape = table.shape();
            let next = zeta.scale(domain::generator(table.log_rows()));
            let points = |opens_next| if opens_next { vec![zeta, next] } else { vec![zeta] };
            if let Some(request) = &mut randomizers {
                request.points.push(points(false));
            }
            main.points.push(points(shape.opens_next));
            quotients.points.extend(vec![points(false); table.quotient_chunks()]);
            if let Some(request) = preprocessed.as_mut().filter(|_| has_preprocessed(table)) {
                request.points.push(points(shape.opens_preprocessed_next));
            }
            if let Some(request) = permutation.as_mut().filter(|_| table.has_lookups()) {
                request.points.push(points(true));
            }
        }
        randomizers
            .into_iter()
            .chain([main, quotients])
            .chain(preprocessed)
            .chain(permutation)
            .collect()
    }

    /// Deals out the answers to [`opening_requests`](Self::opening_requests).
    fn values_by_table(
        &self,
        values: OpenedValues<E>,
        terminals: Vec<Option<E>>,
    ) -> Vec<TableValues<E>> {
        let mut commitments = values.into_iter();
        let mut matrices_of = |exists: bool| {
            exists.then(|| commitments.next()).flatten().unwrap_or_default().into_iter()
        };
        let mut randomizers = matrices_of(self.statement.scheme.is_hiding());
        let mut main = matrices_of(true);
        let mut quotients = matrices_of(true);
        let mut preprocessed = matrices_of(self.statement.preprocessed.is_some());
        let mut permutation = matrices_of(self.tables().iter().any(Table::has_lookups));
        let of_table = |(table, terminal): (&Table<E>, Option<E>)| TableValues {
            main: row_values(&mut main),
            quotient_chunks: quotients.by_ref().take(table.quotient_chunks()).flatten().collect(),
            randomizer: randomizers.next().map(|points| points.concat()),
            preprocessed: has_preprocessed(table).then(|| row_values(&mut preprocessed)),
            permutation: table.has_lookups().then(|| row_values(&mut permutation)),
            terminal,
        };
        self.tables().iter().zip(terminals).map(of_table).collect()
    }
}

fn has_preprocessed<E: ExtensionField>(table: &Table<E>) -> bool {
    table.shape().preprocessed_width > 0
}

/// Takes the next matrix's values at its one or two points.
fn row_values<E>(matrices: &mut impl Iterator<Item = Vec<Vec<E>>>) -> RowValues<E> {
    let mut points = matrices.next().into_iter().flatten();
    RowValues { local: points.next().unwrap_or_default(), next: points.next() }
}
