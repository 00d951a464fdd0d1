//! A prover with its own transcript, which takes the lookups and the quotients from Provium.

use anyhow::{Context, Result, anyhow, ensure};
use p3_air::BaseAir;
use p3_batch_stark::config::Commitment;
use p3_batch_stark::proof::OpenedValuesWithLookups;
use p3_batch_stark::{
    BatchCommitments, BatchOpenedValues, BatchProof, BatchProverTranscript, BatchShape, ProverData,
};
use p3_commit::{Pcs as _, PolynomialSpace, UnivariateStarkPcs};
use p3_field::PrimeCharacteristicRing;
use p3_lookup::{LogUpGadget, LookupTerminal};
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::{OpenedValues, PreprocessedOpenedValues, StarkGenericConfig};
use provium::{Device, ErrorKind, Matrix};
use provium_harness::{Rig, Target, Trial, ensure_error};
use provium_plonky3::chacha20::ChaCha12Rng;
use provium_plonky3::{Generators, HidingFriPcs, Pcs, Plonky3Field, ProverConfig, ShardProver};
use provium_stock::airs::{Member, instances, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::configurations::koalabear::{
    Challenge, Config, F, FriTree, Tree, around, scheme,
};
use provium_stock::provers::Stock;
use provium_stock::random::Plan;
use rand::SeedableRng;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("own-prover/equals-prove-batch", Target::BACKENDS, equals_prove_batch),
        Trial::new("own-prover/hiding", Target::BACKENDS, hiding),
        Trial::new("own-prover/refusals", Target::BACKENDS, refusals),
    ]
}

const SETTINGS: Settings = Settings { queries: 2, ..Settings::PLAIN };

fn plain(device: &Device) -> Result<Config<Pcs<Tree>>> {
    let (tree, fri) = scheme(SETTINGS);
    Ok(around(Pcs::new(device.clone(), tree, fri)?, SETTINGS))
}

fn prover_data<SC>(config: &SC, batch: &[Member<F>]) -> Result<ProverData<SC>>
where
    SC: ProverConfig<Val = F, Challenge = Challenge>,
{
    ProverData::from_instances(config, &instances::<SC>(batch)).map_err(|it| anyhow!("{it:?}"))
}

/// Follows the protocol of `p3-batch-stark`, so that the result can be compared.
fn prove<SC>(config: &SC, batch: &[Member<F>], data: ProverData<SC>) -> Result<BatchProof<SC>>
where
    SC: ProverConfig<Val = F, Challenge = Challenge>,
{
    let (airs, log_rows, public_values) = parts(batch);
    let data = std::sync::Arc::new(data);
    let prover = ShardProver::new(config, &airs, data.clone())?;
    let (pcs, common) = (config.pcs(), prover.common());
    let degree_bits: Vec<_> = log_rows.iter().map(|bits| bits + config.is_zk()).collect();
    let domain = |bits: usize| pcs.natural_domain_for_degree(1 << bits);
    let has_lookups = |index: usize| !common.lookups[index].is_empty();
    let has_preprocessed = |index: usize| airs[index].preprocessed_width() > 0;
    let all = 0..airs.len();

    let mut challenger = config.initialise_challenger();
    let shape = BatchShape {
        trace_widths: airs.iter().map(BaseAir::width).collect(),
        public_value_counts: public_values.iter().map(Vec::len).collect(),
        preprocessed_widths: airs.iter().map(BaseAir::preprocessed_width).collect(),
        has_preprocessed_commitment: common.preprocessed.is_some(),
        num_lookup_instances: all.clone().filter(|&index| has_lookups(index)).count(),
        lookup_pow_bits: config.lookup_proof_of_work_bits(),
        has_randomization_commitment: SC::Pcs::ZK,
        ood_pow_bits: config.ood_proof_of_work_bits(),
    };
    let mut transcript =
        BatchProverTranscript::<_, F, Challenge, Commitment<SC>>::new(&mut challenger, shape);
    transcript.instance_bindings(&degree_bits);

    let traces = batch.iter().zip(&degree_bits).map(|(it, &bits)| (domain(bits), it.trace.clone()));
    let (main, main_data) = pcs.commit(traces)?;
    transcript.main_phase(main.clone(), &Vec::from_iter(public_values.iter().map(Vec::as_slice)));
    transcript.preprocessed_phase(common.preprocessed.as_ref().map(|it| it.commitment.clone()));
    let (challenges, lookup_pow_witness) = transcript.lookup_phase(&common.lookups, &LogUpGadget);

    let lookups = prover.commit_lookups(&main_data, &public_values, &challenges)?;
    let terminals = lookups.as_ref().map_or(vec![None; airs.len()], |it| it.terminals.clone());
    let permutation = lookups.as_ref().map(|it| it.commitment.clone());
    let present: Vec<_> = terminals.iter().flatten().copied().collect();
    let alpha = transcript.permutation_phase(permutation.clone(), &present);

    let quotients = prover.commit_quotients(&main_data, &public_values, lookups.as_ref(), alpha)?;
    let domains = degree_bits.iter().map(|&bits| domain(bits));
    let (random, random_data) = pcs.get_opt_randomization_poly_commitment(domains)?.unzip();
    transcript.quotient_phase(quotients.commitment.clone(), random.clone());
    let (zeta, ood_pow_witness) = transcript.ood_phase();

    let points = |index: usize, opens_next: bool| -> Vec<_> {
        let next = domain(log_rows[index]).next_point(zeta).filter(|_| opens_next);
        [zeta].into_iter().chain(next).collect()
    };
    let of_main = all.clone().map(|i| points(i, !airs[i].main_next_row_columns().is_empty()));
    let of_preprocessed = (all.clone().filter(|&i| has_preprocessed(i)))
        .map(|i| points(i, !airs[i].preprocessed_next_row_columns().is_empty()));
    let of_lookups = all.clone().filter(|&i| has_lookups(i)).map(|i| points(i, true));
    let requests = [
        (random_data.as_ref(), vec![vec![zeta]; airs.len()]),
        (Some(&main_data), of_main.collect()),
        (Some(&quotients.data), vec![vec![zeta]; quotients.chunks.iter().sum()]),
        (data.prover_only.preprocessed_prover_data.as_ref(), of_preprocessed.collect()),
        (lookups.as_ref().map(|it| &it.data), of_lookups.collect()),
    ];
    let are_opened = requests.each_ref().map(|(data, _)| data.is_some());
    let requests = requests.into_iter().filter_map(|(data, at)| Some((data?, at).into())).collect();
    let public = common.preprocessed.as_ref().map(|_| 2 + config.is_zk());
    let (values, opening_proof) = transcript
        .delegate(|challenger| pcs.open_with_preprocessing(requests, challenger, public))?;
    transcript.finish();

    let mut values = values.into_iter();
    let [mut of_random, mut of_main, mut of_chunks, mut of_preprocessed, mut of_lookups] =
        are_opened.map(|it| it.then(|| values.next()).flatten().unwrap_or_default().into_iter());
    let rows = |matrix: Option<Vec<Vec<Challenge>>>| {
        let mut points = matrix.into_iter().flatten();
        (points.next().unwrap_or_default(), points.next())
    };
    let instance = |index: usize| {
        let (trace_local, trace_next) = rows(of_main.next());
        let preprocessed = has_preprocessed(index).then(|| rows(of_preprocessed.next()));
        let (local, next) = rows(has_lookups(index).then(|| of_lookups.next()).flatten());
        OpenedValuesWithLookups {
            base_opened_values: OpenedValues {
                trace_local,
                trace_next,
                preprocessed: preprocessed
                    .map(|(local, next)| PreprocessedOpenedValues { local, next }),
                quotient_chunks: of_chunks
                    .by_ref()
                    .take(quotients.chunks[index])
                    .flatten()
                    .collect(),
                random: of_random.next().map(|points| points.concat()),
            },
            permutation_local: local,
            permutation_next: next.unwrap_or_default(),
        }
    };
    Ok(BatchProof {
        opened_values: BatchOpenedValues { instances: all.map(instance).collect() },
        commitments: BatchCommitments {
            main,
            permutation,
            quotient_chunks: quotients.commitment,
            random,
        },
        opening_proof,
        lookup_terminals: terminals.into_iter().map(|sum| sum.map(LookupTerminal)).collect(),
        degree_bits,
        lookup_pow_witness,
        ood_pow_witness,
    })
}

fn equals_prove_batch(rig: &Rig) -> Result<()> {
    let config = plain(&rig.device()?)?;
    let without_lookups = Member::batch(&[Plan { preprocessed: 0, ..Plan::small(3) }], rig.seed());
    for batch in [Member::small_batch(7, rig.seed()), without_lookups] {
        let data = prover_data(&config, &batch)?;
        #[cfg(feature = "cuda")]
        let downloaded =
            || rig.target.is_emulated().then(|| rig.emulator().counters().bytes_to_host);
        #[cfg(feature = "cuda")]
        let before = downloaded();
        let proof = bytes(&prove(&config, &batch, data)?)?;
        ensure!(proof == F::prove_batch_stock(SETTINGS, &batch)?, "the proof is not Plonky3's");
        #[cfg(feature = "cuda")]
        if let Some((before, after)) = before.zip(downloaded()) {
            let data = prover_data(&config, &batch)?;
            let start = downloaded().unwrap_or(0);
            provium_plonky3::prove_batch(&config, &instances(&batch), &data)?;
            let usual = downloaded().unwrap_or(0) - start;
            ensure!(after - before <= usual, "{} bytes came back, not {usual}", after - before);
        }
    }
    Ok(())
}

fn hiding(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let batch = Member::small_batch(7, rig.seed());
    let config = || {
        let (tree, fri) = scheme(SETTINGS);
        let [masks, inputs, codewords] = [1, 2, 3].map(ChaCha12Rng::seed_from_u64);
        let pcs = HidingFriPcs::<Tree, FriTree>::new(device.clone(), tree, fri, 4)?;
        anyhow::Ok(around(
            pcs.with_generators(Generators::new(masks, inputs, codewords)?),
            SETTINGS,
        ))
    };
    let [first, second] = [config()?, config()?];
    let own = prove(&first, &batch, prover_data(&first, &batch)?)?;
    let whole =
        provium_plonky3::prove_batch(&second, &instances(&batch), &prover_data(&second, &batch)?);
    ensure!(bytes(&own)? == bytes(&whole?)?, "the proof is not that of `prove_batch`");
    Ok(())
}

fn refusals(rig: &Rig) -> Result<()> {
    fn refused<T>(result: provium::Result<T>, words: &str) -> Result<()> {
        ensure_error(result, ErrorKind::InvalidInput, &[words]).map(drop)
    }

    let config = plain(&rig.device()?)?;
    let batch = Member::<F>::small_batch(4, rig.seed());
    let (airs, _, public) = parts(&batch);
    let prover = ShardProver::new(&config, &airs, prover_data(&config, &batch)?)?;
    let commit = |traces: &[&RowMajorMatrix<F>]| {
        let views = traces
            .iter()
            .map(|it| Matrix::row_major(F::as_native(&it.values), it.height(), it.width));
        config.pcs().commit_traces(&views.collect::<Result<Vec<_>, _>>()?).map(|(_, data)| data)
    };
    let [a, b, c] = [0, 1, 2].map(|index| &batch[index].trace);
    let main = commit(&[a, b, c])?;
    let challenges: Vec<_> =
        prover.common().lookups.iter().map(|it| vec![Challenge::TWO; 2 * it.len()]).collect();
    let wider = RowMajorMatrix::new(F::zero_vec(c.height() * 99), 99);

    refused(prover.commit_lookups(&commit(&[a, b])?, &public, &challenges), "2 committed traces")?;
    refused(prover.commit_lookups(&commit(&[a, b, &wider])?, &public, &challenges), "widths")?;
    refused(prover.commit_lookups(&commit(&[c, b, c])?, &public, &challenges), "preprocessed")?;
    refused(prover.commit_lookups(&main, &public[..2], &challenges), "public values")?;
    refused(prover.commit_lookups(&main, &vec![vec![F::ONE; 99]; 3], &challenges), "is given 99")?;
    refused(prover.commit_lookups(&main, &public, &[]), "lookup challenges")?;
    refused(prover.commit_quotients(&main, &public, None, Challenge::TWO), "committed first")?;

    let mut lookups = prover.commit_lookups(&main, &public, &challenges)?.context("no lookups")?;
    prover.commit_quotients(&main, &public, Some(&lookups), Challenge::TWO)?;
    lookups.terminals.pop();
    refused(prover.commit_quotients(&main, &public, Some(&lookups), Challenge::TWO), "terminals")?;
    lookups.data = commit(&[a])?;
    refused(prover.commit_quotients(&main, &public, Some(&lookups), Challenge::TWO), "lookups")
}
