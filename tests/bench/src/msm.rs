//! MSMs, from resident operands to a point on the host.

use anyhow::{Result, ensure};
use ark_ec::VariableBaseMSM;
use ark_ec::short_weierstrass::Projective;
use provium::__private::Bytes;
use provium::prelude::*;
use provium::{
    Bls12_381G1, Bls12_381G2, Bn254G1, Bn254G2, Config, Cpu, Device, MsmCurve, MsmOptions, NttField,
};
use provium_testkit::{KnownBases, SplitMix64, random_elements};

use crate::cases::Case;
use crate::results::{Record, microseconds};
use crate::runner::{Runner, host_time};

/// What the scalars are, and where.
#[derive(Clone, Copy, PartialEq)]
enum Scalars {
    Random,
    /// Random, in an ordinary vector.
    OnHost,
    /// Nine in ten are 0 or 1, and the rest share 16 random values.
    Skewed,
    /// 0, 1 or -1.
    Small,
    /// One random value.
    Equal,
}

impl Scalars {
    fn draw<F: NttField>(self, len: usize) -> Vec<F> {
        let values = random_elements::<F>(2, 16);
        let mut random = SplitMix64(3);
        let mut below = |bound: u64| random.draw() % bound;
        let mut next = || match self {
            Self::Skewed if below(10) == 0 => values[below(16) as usize],
            Self::Skewed => F::from(below(2)),
            Self::Small => F::from(below(3)) - F::one(),
            _ => values[0],
        };
        match self {
            Self::Random | Self::OnHost => random_elements(2, len),
            _ => (0..len).map(|_| next()).collect(),
        }
    }
}

pub fn cases() -> Vec<Case> {
    vec![
        case::<Bn254G1>(16, "", Scalars::Random),
        case::<Bn254G1>(16, "/small", Scalars::Small),
        case::<Bn254G1>(16, "/equal", Scalars::Equal),
        case::<Bn254G1>(20, "", Scalars::Random),
        case::<Bn254G1>(22, "", Scalars::Random),
        case::<Bn254G1>(22, "/skewed", Scalars::Skewed),
        case::<Bn254G1>(22, "/host-scalars", Scalars::OnHost),
        case::<Bn254G1>(24, "", Scalars::Random),
        Case::on_gpu("msm/bn254-g1/24/plain", |runner| {
            on_gpu::<Bn254G1>(runner, 24, Scalars::Random, false)
        }),
        case::<Bn254G2>(20, "", Scalars::Random),
        case::<Bls12_381G1>(20, "", Scalars::Random),
        case::<Bls12_381G2>(20, "", Scalars::Random),
        Case::on_cpu("cpu/msm/bn254-g1/20", 0.95, |runner| on_cpu(runner, 20)),
    ]
}

fn case<C: MsmCurve>(log_len: u32, suffix: &str, scalars: Scalars) -> Case {
    let name = format!("msm/{}/{log_len}{suffix}", C::NAME);
    Case::on_gpu(name, move |runner| on_gpu::<C>(runner, log_len, scalars, true))
}

/// With precomputed multiples, the note gives their cost and the time without them.
fn on_gpu<C: MsmCurve>(
    runner: &mut Runner,
    log_len: u32,
    kind: Scalars,
    has_multiples: bool,
) -> Result<Record> {
    let len = runner.sized_len(log_len);
    let device = runner.gpu(&Config::new())?;
    let known = KnownBases::<C>::random(1, len);
    let scalars = kind.draw(len);
    let stream = device.stream();
    let wanted = known.sum(0, &scalars);
    let points = stream.upload(&known.points)?;
    let resident = stream.upload(&scalars)?;
    let operand = if kind == Scalars::OnHost { (&scalars).into() } else { resident.slice(..)? };
    let mut time = |who, options| -> Result<_> {
        stream.synchronize()?;
        let start = std::time::Instant::now();
        let bases = device.upload_bases(&stream, &points, &options)?;
        stream.synchronize()?;
        let set_up = start.elapsed();
        ensure!(device.msm(&stream, &bases, operand)? == wanted, "a wrong sum from {bases:?}");
        let msm = || device.msm(&stream, &bases, operand).map(drop);
        Ok((runner.measure(who, &mut || host_time(msm))?, Bytes(bases.bytes()), set_up.as_millis()))
    };
    let (plain, ..) = time("provium without multiples", MsmOptions::new())?;
    if !has_multiples {
        return Ok(Record { us: plain, elements: Some(len), ..Record::default() });
    }
    let (us, bytes, ms) = time("provium", MsmOptions::new().precompute(usize::MAX))?;
    let mut note = format!("table of {bytes} made in {ms} ms; {} µs without", microseconds(plain));
    if kind == Scalars::OnHost {
        let upload = || stream.upload(&scalars).and_then(|_| stream.synchronize());
        let us = runner.measure("upload", &mut || host_time(upload))?;
        note += &format!("; the upload alone takes {} µs", microseconds(us));
    }
    Ok(Record { us, precomputes: true, elements: Some(len), note: Some(note), ..Record::default() })
}

fn on_cpu(runner: &mut Runner, log_len: u32) -> Result<Record> {
    let len = runner.sized_len(log_len);
    let cpu = Device::from(Cpu::new()?);
    let points = KnownBases::<Bn254G1>::random(1, len).points;
    let scalars = Scalars::Random.draw(len);
    let ours = || cpu.msm(&cpu.stream(), &points, &scalars);
    let theirs = || Projective::msm_unchecked(&points, &scalars);
    ensure!(ours()? == theirs(), "the sums differ");
    let us = runner.measure("provium", &mut || host_time(|| ours().map(drop)))?;
    let peer = runner.measure("arkworks", &mut || {
        host_time(|| {
            let _ = std::hint::black_box(theirs());
            Ok(())
        })
    })?;
    Ok(Record {
        us,
        peers: [("arkworks".into(), peer)].into(),
        elements: Some(len),
        ..Record::default()
    })
}
