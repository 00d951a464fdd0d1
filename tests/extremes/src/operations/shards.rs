//! Provers whose heights change, their single stages, and the hiding scheme.

use p3_batch_stark::ProverData;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_koala_bear::KoalaBear as F;
use p3_uni_stark::{StarkConfig, StarkGenericConfig};
use provium::KoalaBear;
use provium_plonky3::{HidingFriPcs, Prover, ShardProver};

use super::plonky3::{Challenge, Config, Power, TAME, challenger, parameters, scheme, shape};
use crate::harness::{Case, Cells, Expect, Target};

fn log_rows(case: &Case<'_>) -> usize {
    case.log(if case.target == Target::CudaDryRun { 25 } else { 5 })
}

pub fn shards(case: &Case<'_>) -> Option<()> {
    let (pcs, text) = scheme(case)?;
    let config = Config::new(pcs, challenger());
    let count = 1 + case.below(2);
    let data =
        ProverData::from_airs_and_degrees(&config, &vec![TAME; count], &vec![2; count]).ok()?;
    let air = Power { degree: case.pick(&[1, 2, 3, 5, 1 << 40]), ..TAME };
    let airs = vec![air; case.like(count) % 4];
    let input = (&text, count, &airs);
    let prover =
        case.check("ShardProver::new", &input, Expect::only_if(airs.len() == count), || {
            ShardProver::new(&config, &airs, data)
        })?;

    let logs: Vec<_> = (0..case.like(count) % 4).map(|_| log_rows(case)).collect();
    // The CPU has no plans, whatever the heights.
    let are_heights = logs.len() == count && logs.iter().all(|&log| log <= 24);
    let expect = Expect::only_if(are_heights || case.device.as_cpu().is_some());
    case.check("ShardProver::dry_run", &(input, &logs), expect, || prover.dry_run(&logs));
    case.check("ShardProver::plans", &(input, &logs), expect, || prover.plans(&logs));

    let trace = |_| case.matrix::<KoalaBear>(shape(case, case.like(1)), case.layout());
    let traces: Vec<_> = (0..case.like(count) % 4).map(trace).collect::<Option<_>>()?;
    let views: Vec<_> = traces.iter().map(Cells::read).collect();
    let values = vec![vec![F::ONE; case.like(1) % 64]; case.like(count) % 4];
    let is_trace = |trace: &Cells<_>| trace.shape.0.is_power_of_two() && trace.shape.1 == 1;
    let has_values = values.len() == count && values.iter().all(|it| it.len() == 1);
    let expect =
        Expect::only_if(has_values && traces.len() == count && traces.iter().all(is_trace));
    let input = (input, &traces, &values);
    case.check("ShardProver::prove", &input, expect, || prover.prove(&views, &values).map(drop));

    let (_, main) = config.pcs().commit_traces(&views).ok()?;
    let challenges = vec![vec![Challenge::ONE; case.like(0) % 4]; case.like(count) % 4];
    let lookups = case.check("commit_lookups", &(input, &challenges), expect, || {
        prover.commit_lookups(&main, &values, &challenges)
    });
    let alpha = case.pick(&[Challenge::ZERO, Challenge::GENERATOR]);
    case.check("commit_quotients", &input, expect, || {
        prover.commit_quotients(&main, &values, lookups.flatten().as_ref(), alpha).map(drop)
    })
}

pub fn hiding(case: &Case<'_>) -> Option<()> {
    let (tree, fri, text, expect) = parameters(case);
    let codewords = case.pick(&[0, 3, 4, 4, 4, 4, 5, (1 << 16) + 1, case.huge()]);
    let expect = if (4..=1 << 16).contains(&codewords) { expect } else { Expect::Invalid };
    let input = (&text, codewords);
    let pcs = case.check("HidingFriPcs::new", &input, expect, || {
        HidingFriPcs::new(case.device.clone(), tree, fri, codewords)
    })?;
    let config = StarkConfig::<_, Challenge, _>::new(pcs, challenger());
    let air = Power { degree: case.pick(&[0, 1, 2, 3, 5, 1 << 40]), ..TAME };
    let log_rows = if case.once_in(2) { 5 } else { log_rows(case) };
    let input = (input, air, log_rows);
    let prover =
        case.check("a hiding Prover::new", &input, Expect::only_if(log_rows < 24), || {
            Prover::new(&config, &air, log_rows, None)
        })?;
    case.check("a hiding Prover::plans", &input, Expect::Either, || prover.plans());
    let shape = case.shape_like((1 << log_rows, 1));
    let trace = case.matrix::<KoalaBear>(shape, case.layout())?;
    let expect = Expect::only_if(shape == (1 << log_rows, 1));
    case.check("a hiding Prover::prove", &(input, &trace), expect, || {
        prover.prove(trace.read(), &[F::ONE]).map(drop)
    })
}
