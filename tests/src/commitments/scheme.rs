//! The commitment scheme, against `TwoAdicFriPcs` on one thread.

use anyhow::{Context, Result, anyhow, ensure};
use p3_challenger::CanSample;
use p3_commit::{ExtensionMmcs, Pcs as AnyPcs, UnivariateStarkPcs};
use p3_dft::Radix2Bowers;
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::Matrix as _;
use provium::prelude::*;
use provium::{Device, Matrix, MatrixLayout, Slice};
use provium_plonky3::{Pcs, Plonky3Field};
use provium_stock::openings::{Evaluated, Opened, Openings};
use provium_testkit::SplitMix64;

use super::setups::{Cap, Challenge, FriMmcs, Narrow, Setup, Val, below, bytes, matrix};
use crate::harness::{Rig, Target, private};

type Stock<S> = TwoAdicFriPcs<Val<S>, Radix2Bowers, <S as Setup>::Mmcs, FriMmcs<S>>;

/// Either scheme.
pub trait Scheme<S: Setup>:
    UnivariateStarkPcs<Challenge<S>, S::Challenger, Domain = Domain<Val<S>>, Commitment = Cap<S>>
{
}

impl<S: Setup, P> Scheme<S> for P where
    P: UnivariateStarkPcs<
            Challenge<S>,
            S::Challenger,
            Domain = Domain<Val<S>>,
            Commitment = Cap<S>,
        >
{
}

/// Commitments that are opened together.
pub struct Case<S: Setup> {
    pub fri: FriParameters<FriMmcs<S>>,
    cap_height: usize,
    has_known_challenger: bool,
    openings: Openings<Val<S>>,
}

impl<S: Setup> Case<S> {
    /// Each matrix has its rows' logarithm and its columns, and is opened at two points.
    pub fn new(shapes: &[&[(usize, usize)]]) -> Self {
        let random = &mut SplitMix64(5);
        let mut of_shape = |&(log_rows, columns): &(usize, usize)| {
            (domain(Val::<S>::ONE, log_rows), matrix(random, 1 << log_rows, columns))
        };
        let commitments =
            shapes.iter().map(|all| all.iter().map(&mut of_shape).collect()).collect();
        let points = shapes.iter().map(|all| vec![vec![0, 1]; all.len()]).collect();
        Self {
            fri: FriParameters { max_log_arity: 2, batch_proof_of_work_bits: 2, ..S::fri() },
            cap_height: 0,
            has_known_challenger: true,
            openings: Openings { commitments, points },
        }
    }

    fn random(random: &mut SplitMix64, tallest: usize, most_bits: usize) -> Self {
        let log_final_poly_len = below(random, 2) * below(random, tallest.clamp(1, 4));
        let shortest = log_final_poly_len + usize::from(log_final_poly_len > 0);
        let mut bits = || below(random, 2) * below(random, most_bits + 1);
        let fri = FriParameters {
            batch_proof_of_work_bits: bits(),
            commit_proof_of_work_bits: bits() / 2,
            query_proof_of_work_bits: bits(),
            log_blowup: 1 + below(random, 5) / 2,
            log_final_poly_len,
            max_log_arity: 1 + below(random, 5),
            num_queries: 1 + below(random, 12),
            mmcs: ExtensionMmcs::new(S::mmcs(below(random, 4))),
        };
        let mut commitments = Vec::new();
        let mut points = Vec::new();
        for _ in 0..1 + below(random, 3) {
            let count = 1 + below(random, 3);
            let one = |_| {
                let range = tallest + 1 - shortest;
                let log_rows = tallest - below(random, 2) * below(random, range);
                let shift = Val::<S>::from_usize(1 + below(random, 3));
                let columns = 1 + below(random, 40);
                (domain(shift, log_rows), matrix(random, 1 << log_rows, columns))
            };
            commitments.push((0..count).map(one).collect());
            let lists: [&[usize]; 6] = [&[0], &[0], &[0, 1], &[2, 0, 1], &[1, 1], &[2]];
            points.push((0..count).map(|_| lists[below(random, 6)].to_vec()).collect());
        }
        let cap_height = below(random, 2);
        let has_known_challenger = below(random, 4) > 0;
        Self { fri, cap_height, has_known_challenger, openings: Openings { commitments, points } }
    }

    pub fn ours(&self, device: &Device) -> provium::Result<Pcs<S::Mmcs>> {
        Pcs::with_constants(
            device.clone(),
            S::mmcs(self.cap_height),
            self.fri.clone(),
            &S::constants(),
        )
    }

    fn stock(&self) -> Stock<S> {
        TwoAdicFriPcs::new(Radix2Bowers, S::mmcs(self.cap_height), self.fri.clone())
    }

    fn challenger(&self) -> S::Challenger {
        S::challenger(self.has_known_challenger)
    }

    #[allow(clippy::type_complexity)]
    pub fn prove<P: Scheme<S>>(
        &self,
        pcs: &P,
    ) -> Result<Opened<Val<S>, Challenge<S>, Cap<S>, P::Proof>, P::ProverError> {
        self.openings.prove(pcs, self.challenger())
    }

    /// The bytes of what the stock serial prover gives.
    pub fn wanted(&self) -> Result<Vec<u8>> {
        S::OPEN_STOCK(&self.openings, S::mmcs(self.cap_height), self.fri.clone(), self.challenger())
    }

    fn compare(&self, device: &Device) -> Result<()> {
        let found = bytes(&self.prove(&self.ours(device)?)?);
        let wanted = self.wanted()?;
        let first = found.iter().zip(&wanted).position(|(found, wanted)| found != wanted);
        ensure!(found == wanted, "the bytes differ from {first:?} on, of {}", wanted.len());
        Ok(())
    }

    fn verify(&self, device: &Device) -> Result<()> {
        let ours = self.ours(device)?;
        let (caps, values, proof, sample) = self.prove(&ours)?;
        let mut challenger = self.challenger();
        let points = self.openings.draw_points::<Challenge<S>, _>(&mut challenger, &caps);
        let mut claims = Vec::new();
        for (((cap, matrices), points), values) in
            caps.into_iter().zip(&self.openings.commitments).zip(points).zip(values)
        {
            let of_matrix =
                |(((domain, _), points), values): ((&Evaluated<Val<S>>, Vec<_>), Vec<_>)| {
                    (*domain, points.into_iter().zip(values).collect::<Vec<_>>())
                };
            claims.push(
                (cap, matrices.iter().zip(points).zip(values).map(of_matrix).collect::<Vec<_>>())
                    .into(),
            );
        }
        ours.verify(claims, &proof, &mut challenger).map_err(|error| anyhow!("{error:?}"))?;
        ensure!(
            CanSample::<Val<S>>::sample(&mut challenger) == sample,
            "the verifier's state differs"
        );
        Ok(())
    }
}

pub fn domain<F: Plonky3Field>(shift: F, log_size: usize) -> Domain<F> {
    Domain::new(shift, log_size).expect("the field has the domain")
}

pub fn one_opening<S: Setup>(rig: &Rig) -> Result<()> {
    Case::<S>::new(&[&[(5, 19), (2, 3)], &[(5, 2)]]).compare(&rig.device()?)
}

pub fn openings<S: Setup>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let random = &mut SplitMix64(rig.seed());
    let (tallest, most_bits) = if rig.target == Target::Cuda { (12, 14) } else { (7, 7) };
    for index in 0..26 {
        let case = Case::<S>::random(random, index % (tallest + 1), most_bits);
        case.compare(&device).with_context(|| format!("case {index}"))?;
    }
    // A matrix that is opened nowhere still makes its height an input of FRI. No verifier accepts that.
    let mut unopened = Case::<S>::new(&[&[(4, 2), (2, 1)]]);
    unopened.openings.points = vec![vec![vec![0], vec![]]];
    ensure!(bytes(&unopened.prove(&unopened.ours(&device)?)?) == unopened.wanted()?, "no points");
    Ok(())
}

/// Only the challenger differs from the stock verifier's, so one set-up suffices.
pub fn verification(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let random = &mut SplitMix64(rig.seed());
    (0..8).try_for_each(|tallest| Case::<Narrow>::random(random, tallest, 5).verify(&device))
}

/// Several groups of columns, several chunks of rows, and traces wherever they lie.
pub fn wide<S: Setup>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let (short, tall) = if rig.target == Target::Cuda { (9, 16) } else { (2, 10) };
    let case = Case::<S>::new(&[&[(short, 2633), (short, 5), (short, 531)], &[(tall, 3)]]);
    case.compare(&device)?;

    let ours = case.ours(&device)?;
    let stream = device.stream();
    let wanted = AnyPcs::<_, S::Challenger>::commit(&ours, case.openings.commitments[0].clone())?.0;
    for turn in 0..3 {
        let mut stored = Vec::new();
        for (place, (_, matrix)) in (turn..).zip(&case.openings.commitments[0]) {
            let (cells, layout) = match place % 2 {
                0 => (matrix.values.clone(), MatrixLayout::RowMajor),
                _ => (matrix.transpose().values, MatrixLayout::ColumnMajor),
            };
            let resident = (place % 4 > 1).then(|| stream.upload(Val::<S>::as_native(&cells)));
            stored.push((cells, resident.transpose()?, matrix.dimensions(), layout));
        }
        let mut traces = Vec::new();
        for (cells, resident, shape, layout) in &stored {
            let cells = resident.as_ref().map_or(Val::<S>::as_native(cells).into(), Slice::from);
            traces.push(Matrix::new(cells, shape.height, shape.width, *layout)?);
        }
        ensure!(bytes(&ours.commit_traces(&traces)?.0) == bytes(&wanted), "turn {turn} differs");
    }
    Ok(())
}

/// What only Plonky3's own provers call.
pub fn traits(rig: &Rig) -> Result<()> {
    fn run<P: Scheme<Narrow>>(pcs: &P) -> Result<Vec<u8>, P::ProverError> {
        let generator = Val::<Narrow>::GENERATOR;
        let values = matrix(&mut SplitMix64(1), 32, 4);
        let (quotient, data) = pcs.commit_quotient(domain(generator, 5), values.clone(), 4)?;
        let ldes = pcs.get_quotient_ldes([(domain(generator.square(), 5), values)], 1)?;
        let domains = [(generator, 2), (generator, 5), (generator, 7), (generator.square(), 4)];
        let evaluations = domains.map(|(shift, log_size)| {
            pcs.get_evaluations_on_domain(&data, 3, domain(shift, log_size)).to_row_major_matrix()
        });
        let trace = pcs.natural_domain_for_degree(8);
        let larger = domain(generator, 5);
        let table = pcs.build_periodic_lde_table(&[vec![generator, -generator]], trace, larger);
        let periodic: Vec<_> = (0..table.height()).map(|row| *table.get(row, 0)).collect();
        let limits = (pcs.log_min_trace_height(), pcs.log_max_trace_height());
        Ok(bytes(&(quotient, evaluations, pcs.commit_ldes(ldes)?.0, periodic, limits)))
    }
    let case = Case::<Narrow>::new(&[]);
    ensure!(run(&case.ours(&rig.device()?)?)? == run(&case.stock())?, "the results differ");
    Ok(())
}

/// One scheme serves several threads, and each finds the smallest witness.
pub fn threads(rig: &Rig) -> Result<()> {
    let mut case = Case::<Narrow>::new(&[&[(3, 600)], &[(4, 4)]]);
    case.fri.query_proof_of_work_bits = if rig.target.is_emulated() { 8 } else { 16 };
    let ours = case.ours(&rig.device()?)?;
    let wanted = case.wanted()?;
    std::thread::scope(|scope| {
        let prove = || case.prove(&ours).map(|proved| bytes(&proved));
        for thread in [(); 4].map(|()| scope.spawn(prove)) {
            ensure!(thread.join().is_ok_and(|found| found.is_ok_and(|found| found == wanted)));
        }
        Ok(())
    })
}

pub fn dry_run(rig: &Rig) -> Result<()> {
    let mut case = Case::<Narrow>::new(&[&[(6, 600), (4, 3)], &[(6, 4), (6, 4)]]);
    case.fri.num_queries = 40;
    let ours = case.ours(&rig.open(&private())?)?;
    let dry = case.ours(&ours.device().dry_run()?)?;
    drop(case.prove(&dry)?);
    drop(case.prove(&ours)?);
    let [predicted, real] = [dry, ours].map(|pcs| pcs.device().stats());
    ensure!(
        predicted.peak > 0 && predicted == real,
        "{predicted:?} was predicted, and {real:?} found"
    );
    Ok(())
}
