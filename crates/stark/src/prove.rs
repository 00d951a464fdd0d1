//! The stages of a proof: commit to the traces, to LogUp's permutation traces and to the quotients, to any
//! randomisers, and open them all.

use std::cell::RefCell;

use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, Order, Result, Slice};
use tracing::info_span;

use crate::air::{ProofInputs, Table, TerminalParts, TraceLdes, compile_during};
use crate::commit::CosetValues;
use crate::transcript::{OpeningTranscript, StarkTranscript};
use crate::{
    Commitment, Evaluations, ExtensionField, HeadStart, OpenedValues, OpeningRequest, Proof,
    RowValues, Statement, TableValues, domain,
};

/// One proof, or one dry run of it.
#[derive(Debug)]
pub struct Stages<'a, E: ExtensionField> {
    pub(crate) statement: Statement<'a, E>,
    stream: DeviceStream,
    /// For each table. In a dry run, `None` stands for a row-major trace on the host.
    pub(crate) traces: &'a [Option<Matrix<'a, E::Base>>],
    pub(crate) public_values: &'a [&'a [E::Base]],
    pub(crate) head_start: RefCell<Option<HeadStart<E::Base>>>,
}

/// The committed permutation traces of the tables that have lookups.
struct Permutations<E: ExtensionField> {
    commitment: Commitment<E::Base>,
    /// For each table.
    challenges: Vec<Vec<E>>,
    /// For each table.
    terminals: Vec<Option<E>>,
}

impl<'a, E: ExtensionField> Stages<'a, E> {
    pub(crate) fn new(
        statement: Statement<'a, E>,
        traces: &'a [Option<Matrix<'a, E::Base>>],
        public_values: &'a [&'a [E::Base]],
    ) -> Self {
        Self {
            statement,
            stream: statement.device.stream(),
            traces,
            public_values,
            head_start: RefCell::default(),
        }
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
        self.public_values
    }

    /// Whether the traces are masked, and randomisers are committed to.
    pub fn is_hiding(&self) -> bool {
        self.statement.scheme.is_hiding()
    }

    /// For each table, the base-2 logarithm of its committed polynomials' length.
    pub fn degree_bits(&self) -> Vec<usize> {
        let log_masking = self.statement.scheme.log_masking();
        self.tables().iter().map(|table| table.shape().log_rows + log_masking).collect()
    }

    /// Runs all the stages.
    ///
    /// # Errors
    ///
    /// A table does not compile or reads what it lacks, memory ran out, or the device or the transcript
    /// failed.
    pub fn run(&self, transcript: &mut dyn StarkTranscript<E>) -> Result<Proof<E>> {
        let main = self.commit_traces()?;
        let challenges = transcript.lookup_challenges(main.cap());

        let permutations = self.commit_permutations(&main, challenges)?;
        let permutation = permutations.as_ref().map(|all| &all.commitment);
        let terminals = match &permutations {
            Some(all) => all.terminals.clone(),
            None => vec![None; self.tables().len()],
        };
        let present: Vec<E> = terminals.iter().flatten().copied().collect();
        let alpha = transcript.constraint_challenge(permutation.map(Commitment::cap), &present);

        let quotients = self.commit_quotients(&main, permutations.as_ref(), alpha)?;
        let log_rows: Vec<_> = self.tables().iter().map(|table| table.shape().log_rows).collect();
        let randomizers = self.statement.scheme.commit_randomizers(&self.stream, &log_rows)?;
        let randomizer_cap = randomizers.as_ref().map(Commitment::cap);
        let zeta = transcript.out_of_domain_point(quotients.cap(), randomizer_cap);

        let _span = info_span!("open_commitments").entered();
        let requests =
            self.opening_requests(randomizers.as_ref(), &main, &quotients, permutation, zeta);
        let mut values = Vec::new();
        let opening = transcript.open(Box::new(|transcript: &mut dyn OpeningTranscript<E>| {
            let proof;
            (values, proof) = self.statement.scheme.open(&self.stream, &requests, transcript)?;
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

    fn commit(&self, inputs: &[Evaluations<'_, E::Base>]) -> Result<Commitment<E::Base>> {
        self.statement.scheme.commit(&self.stream, inputs)
    }

    /// Commits to the traces, and meanwhile compiles the tables that need it.
    fn commit_traces(&self) -> Result<Commitment<E::Base>> {
        if let Some(HeadStart(commitment)) = self.head_start.take() {
            return Ok(commitment);
        }
        let _span = info_span!("commit_traces").entered();
        let mut inputs = Vec::new();
        for (table, trace) in self.tables().iter().zip(self.traces) {
            inputs.push(match *trace {
                Some(trace) => Evaluations::new(trace),
                None => Evaluations::absent(1 << table.shape().log_rows, table.shape().width),
            });
        }
        compile_during(self.tables(), || self.commit(&inputs))
    }

    /// Makes the permutation traces and commits to them, if any table has lookups.
    fn commit_permutations(
        &self,
        main: &Commitment<E::Base>,
        challenges: Vec<Vec<E>>,
    ) -> Result<Option<Permutations<E>>> {
        if !self.tables().iter().any(Table::has_lookups) {
            return Ok(None);
        }
        let _span = info_span!("commit_permutations").entered();
        let mut terminal_parts: Buffer<E> = self.stream.zeros(2 * self.tables().len())?;
        let mut traces = Vec::new();
        for (index, table) in self.tables().iter().enumerate() {
            let Some(logup) = table.logup()? else { continue };
            let inputs = ProofInputs {
                public_values: self.public_values[index],
                challenges: &challenges[index],
                terminal: None,
                alpha: E::zero(),
            };
            let (running_sum, last_row) =
                terminal_parts.slice_mut(2 * index..2 * index + 2)?.split_at(1)?;
            let terminal = TerminalParts { running_sum, last_row };
            let log_rows = table.shape().log_rows;
            let log_masking = self.statement.scheme.log_masking();
            let trace = self.with_ldes(index, log_rows + log_masking, main, None, |ldes| {
                logup.permutation_trace(&self.stream, ldes, log_masking as u32, &inputs, terminal)
            })?;
            traces.push((trace, 1 << log_rows));
        }

        let mut inputs = Vec::new();
        for (trace, rows) in &traces {
            inputs.push(Evaluations::new(Matrix::column_major(trace, *rows, trace.len() / rows)?));
        }
        let commitment = self.commit(&inputs)?;
        let parts = self.stream.download(&terminal_parts)?;
        let terminal =
            |(table, parts): (&Table<E>, &[E])| table.has_lookups().then(|| parts[0] + parts[1]);
        let terminals = self.tables().iter().zip(parts.chunks(2)).map(terminal).collect();
        Ok(Some(Permutations { commitment, challenges, terminals }))
    }

    /// Evaluates every table's quotient, and commits to their chunks.
    fn commit_quotients(
        &self,
        main: &Commitment<E::Base>,
        permutations: Option<&Permutations<E>>,
        alpha: E,
    ) -> Result<Commitment<E::Base>> {
        let _span = info_span!("commit_quotients").entered();
        let permutation = permutations.map(|all| &all.commitment);
        let mut quotients = Vec::new();
        for (index, table) in self.tables().iter().enumerate() {
            let inputs = ProofInputs {
                public_values: self.public_values[index],
                challenges: permutations.map_or(&[], |all| &all.challenges[index]),
                terminal: permutations.and_then(|all| all.terminals[index]),
                alpha,
            };
            let evaluate = |ldes: TraceLdes<'_, _>| table.quotient(&self.stream, ldes, &inputs);
            let log_rows = table.domain.log_rows();
            quotients.push(self.with_ldes(index, log_rows, main, permutation, evaluate)?);
        }

        let mut inputs = Vec::new();
        for (table, quotient) in self.tables().iter().zip(&quotients) {
            let rows = 1 << table.shape().log_rows;
            let mut chunks = Vec::new();
            for chunk in table.domain.chunks() {
                let cells = quotient.slice(chunk.position * E::DEGREE * rows..)?;
                let values = Evaluations::new(Matrix::column_major(cells, rows, E::DEGREE)?);
                chunks.push(values.shift(chunk.shift).order(Order::BitReversed));
            }
            inputs.push(chunks);
        }
        self.statement.scheme.commit_quotients(&self.stream, &inputs)
    }

    /// Calls `work` with table `index`'s traces on the first 2^`log_rows` points of the generator's
    /// coset.
    fn with_ldes<T>(
        &self,
        index: usize,
        log_rows: usize,
        main: &Commitment<E::Base>,
        permutation: Option<&Commitment<E::Base>>,
        work: impl FnOnce(TraceLdes<'_, E::Base>) -> Result<T>,
    ) -> Result<T> {
        let main = main.on_coset(&self.stream, index, log_rows)?;
        let preprocessed =
            self.optional_lde(self.statement.preprocessed, has_preprocessed, index, log_rows)?;
        let permutation = self.optional_lde(permutation, Table::has_lookups, index, log_rows)?;
        let empty = Matrix::column_major(Slice::from(&[]), 0, 0)?;
        work(TraceLdes {
            main: main.matrix(),
            preprocessed: preprocessed.as_ref().map_or(empty, CosetValues::matrix),
            permutation: permutation.as_ref().map_or(empty, CosetValues::matrix),
        })
    }

    /// Table `index`'s matrix in a commitment that has one for each table that `takes_part`.
    fn optional_lde<'c>(
        &self,
        commitment: Option<&'c Commitment<E::Base>>,
        takes_part: fn(&Table<E>) -> bool,
        index: usize,
        log_rows: usize,
    ) -> Result<Option<CosetValues<'c, E::Base>>> {
        let Some(commitment) = commitment.filter(|_| takes_part(&self.tables()[index])) else {
            return Ok(None);
        };
        let position = self.tables()[..index].iter().filter(|table| takes_part(table)).count();
        commitment.on_coset(&self.stream, position, log_rows).map(Some)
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
            let next = zeta.scale(domain::generator(shape.log_rows));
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
