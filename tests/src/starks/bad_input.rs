//! Where Plonky3's provers panic, ours give errors.

use std::sync::Arc;

use anyhow::Result;
use p3_air::symbolic::{BaseEntry, SymbolicVariable};
use p3_batch_stark::ProverData;
use p3_field::PrimeCharacteristicRing;
use p3_lookup::Lookup;
use provium::prelude::*;
use provium::{ErrorKind, Matrix};
use provium_plonky3::{BatchProver, Plonky3Field, Prover, prove, prove_with_preprocessed};
use provium_stock::airs::{AnyAir, Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::random::{Plan, RandomAir};

use super::ensure_error;
use super::equality::{compare, compare_batch};
use super::provers::koalabear::{self, F};
use crate::harness::{Rig, Target, Trial, private};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("starks/bad-input/one-air", Target::BACKENDS, one_air),
        Trial::new("starks/bad-input/batch", Target::BACKENDS, batch),
        Trial::new("starks/bad-input/another-device", Target::DRIVERS, another_device),
    ]
}

type Change<T> = fn(&mut T);

fn invalid<T>(result: provium::Result<T>, words: &str) -> Result<()> {
    ensure_error(result, ErrorKind::InvalidInput, words)
}

fn air(claim: &mut Single<F>) -> &mut RandomAir<F> {
    let AnyAir::Random(air) = &mut claim.air else { unreachable!("it is a random one") };
    Arc::make_mut(air)
}

fn one_air(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let good = Single::<F>::random(Plan::small(3), rig.seed());
    let config = koalabear::config(&device, Settings::PLAIN)?;
    let data = koalabear::preprocess(&config, &good)?;
    let faults: [(Change<Single<F>>, _); 15] = [
        (|claim| claim.trace.values.truncate(3 * claim.trace.width), "3 rows, not a power of two"),
        (|claim| claim.trace.values.clear(), "0 rows"),
        (|claim| claim.trace.values.push(F::ONE), "no whole number of rows"),
        (|claim| claim.trace.width = 0, "no whole number of rows"),
        (|claim| claim.trace.values.truncate(4 * claim.trace.width), "preprocessed data has 2^3"),
        (|claim| air(claim).width += 1, "where 2^3, 10 and 2 are needed"),
        (|claim| air(claim).width = usize::MAX, "columns, and the limit"),
        (|claim| air(claim).plan.public = usize::MAX, "public values, and the limit"),
        (|claim| air(claim).plan.periodic = usize::MAX, "periodic columns, and the limit"),
        (|claim| air(claim).stated_degree = Some(1 << 20), "degree 1048576, and the limit"),
        (|claim| claim.public_values.clear(), "0 public values"),
        (|claim| air(claim).plan.preprocessed += 1, "3 preprocessed columns"),
        (|claim| air(claim).periodic[1] = vec![F::ONE; 3], "not a power of two"),
        (|claim| air(claim).periodic[0] = vec![F::ONE; 16], "does not divide"),
        (|claim| air(claim).periodic.truncate(1), "states 2 periodic columns"),
    ];
    for (fault, words) in faults {
        let mut claim = good.clone();
        fault(&mut claim);
        let Single { air, trace, public_values, .. } = &claim;
        invalid(prove_with_preprocessed(&config, air, trace, public_values, data.as_ref()), words)?;
    }
    let Single { air, trace, public_values, .. } = &good;
    invalid(prove(&config, air, trace, public_values), "set it up")?;
    for (settings, words) in [
        (Settings { log_blowup: 2, ..Settings::PLAIN }, "with this scheme"),
        (Settings { cap_height: 1, ..Settings::PLAIN }, "with this scheme"),
        (Settings { grinding: [0, 31, 0, 0, 0], ..Settings::PLAIN }, "31 bits"),
        (Settings { log_final_poly_len: 3, ..Settings::PLAIN }, "final"),
    ] {
        let other = koalabear::config(&device, settings)?;
        invalid(prove_with_preprocessed(&other, air, trace, public_values, data.as_ref()), words)?;
    }
    for (log_rows, words) in
        [(24, "of degree 3 are too many"), (usize::MAX, "too many for koalabear")]
    {
        invalid(Prover::new(&config, &AnyAir::<F>::Keccak, log_rows, None), words)?;
    }
    // A prover refuses what it could never prove.
    let other = koalabear::config(&device, Settings { log_blowup: 20, ..Settings::PLAIN })?;
    invalid(Prover::new(&other, &AnyAir::<F>::Keccak, 5, None), "times 2^20")?;
    if rig.target == Target::Cpu {
        let dry_run = Prover::new(&config, air, 3, data)?.dry_run();
        ensure_error(dry_run, ErrorKind::Unsupported, "no dry run")?;
    }
    compare::<F>(&device, Settings::PLAIN, &good)
}

/// Changes the first lookup of the first AIR. Only deserialising makes arbitrary lookups.
fn change_lookup(data: &mut ProverData<koalabear::Ours>, change: Change<Lookup<F>>) -> Result<()> {
    let mut lookups = data.common.lookups[0].to_vec();
    change(&mut lookups[0]);
    data.common.lookups[0] = postcard::from_bytes(&bytes(&lookups)?).map_err(anyhow::Error::msg)?;
    Ok(())
}

fn read(lookup: &mut Lookup<F>, entry: BaseEntry, index: usize) {
    lookup.multiplicities[0] = SymbolicVariable::<F>::new(entry, index).into();
}

fn batch(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let good = Member::<F>::small_batch(4, rig.seed());
    let config = koalabear::config(&device, Settings::PLAIN)?;
    let fresh = || koalabear::prover_data(&config, &good);
    let prove = |batch: &[_], data: &_| koalabear::prove_batch(&config, batch, data);
    invalid(prove(&[], &ProverData::empty(0)), "0 AIRs")?;
    invalid(prove(&good[..2], &fresh()?), "the prover data is for 3")?;
    invalid(prove(&good, &ProverData::empty(3)), "set it up")?;
    let mut data = fresh()?;
    data.prover_only.preprocessed_prover_data = None;
    invalid(prove(&good, &data), "not committed for these AIRs")?;
    data.common.preprocessed.iter_mut().for_each(|all| all.matrix_to_instance.reverse());
    invalid(prove(&good, &data), "order")?;

    let changes: [(Change<Lookup<F>>, _, _); 6] = [
        (|lookup| lookup.column += 1, ErrorKind::InvalidInput, "does not fit"),
        (|lookup| lookup.multiplicities.clear(), ErrorKind::InvalidInput, "does not fit"),
        (|l| read(l, BaseEntry::Main { offset: 0 }, 999), ErrorKind::InvalidInput, "does not fit"),
        (|l| read(l, BaseEntry::Periodic, 0), ErrorKind::Unsupported, "periodic"),
        (|lookup| lookup.elements.push(Vec::new()), ErrorKind::InvalidInput, "differ in width"),
        (|lookup| lookup.count_weight = u32::MAX, ErrorKind::InvalidInput, "multiplicity"),
    ];
    for (change, kind, words) in changes {
        let mut data = fresh()?;
        change_lookup(&mut data, change)?;
        ensure_error(prove(&good, &data), kind, words)?;
    }

    let (airs, log_rows, public_values) = parts(&good);
    invalid(BatchProver::new(&config, &airs, &log_rows[1..], fresh()?), "2 heights")?;
    let hard =
        koalabear::config(&device, Settings { grinding: [31, 0, 0, 0, 0], ..Settings::PLAIN })?;
    invalid(BatchProver::new(&hard, &airs, &log_rows, fresh()?), "31 bits")?;
    let prover = BatchProver::new(&config, &airs, &log_rows, fresh()?)?;
    let mut traces: Vec<_> = good.iter().map(|member| &member.trace).collect();
    invalid(prover.prove(&traces[1..], &public_values), "2 traces")?;
    invalid(prover.prove(&traces, &public_values[1..]), "2 lists of public values")?;
    traces.swap(0, 1);
    invalid(prover.prove(&traces, &public_values), "are needed")?;
    compare_batch::<F>(&device, Settings::PLAIN, &good)
}

fn another_device(rig: &Rig) -> Result<()> {
    let claim = Single::<F>::random(Plan::small(3), 1);
    let other = private();
    let device = rig.device()?;
    let other = rig.open(&other)?;
    let config = koalabear::config(&device, Settings::PLAIN)?;
    let foreign = koalabear::preprocess(&koalabear::config(&other, Settings::PLAIN)?, &claim)?;
    let prover = Prover::new(&config, &claim.air, 3, foreign)?;
    invalid(prover.prove(&claim.trace, &claim.public_values), "another")?;

    let prover = Prover::new(&config, &claim.air, 3, koalabear::preprocess(&config, &claim)?)?;
    let buffer = other.stream().upload(F::as_native(&claim.trace.values))?;
    let trace = Matrix::row_major(&buffer, 8, claim.trace.width)?;
    invalid(prover.prove(trace, &claim.public_values), "another")
}
