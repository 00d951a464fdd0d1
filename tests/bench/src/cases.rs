//! The list of benchmarks. `20x128` is 2^20 rows by 128 columns.
//!
//! A new transform is one line in [`on_best_kernels`]. Any other work is a [`Case`] whose function checks its
//! output once, calls [`Runner::measure`] and returns a [`Record`].

use anyhow::Result;
use provium::{
    BabyBear, Bls12_381Fr, Bn254Fr, Config, Goldilocks, KoalaBear, MatrixLayout, NttField,
};

use crate::results::Record;
use crate::runner::Runner;
use crate::work::Work;
use crate::{cpu, global_trace, gpu, host};

type Run = Box<dyn Fn(&mut Runner) -> Result<Record>>;

#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// A smoke run takes the CPU in its place.
    GpuToMeasure,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    Gpu,
}

/// One benchmark.
pub struct Case {
    pub name: String,
    pub needs: Needs,
    pub run: Run,
}

impl Case {
    pub fn on_gpu(
        name: impl Into<String>,
        run: impl Fn(&mut Runner) -> Result<Record> + 'static,
    ) -> Self {
        Self { name: name.into(), needs: Needs::GpuToMeasure, run: Box::new(run) }
    }

    /// The same work with the kernels of a GPU that lacks fast FP64, tensor cores and a large L2.
    pub fn on_integer_kernels(self) -> Self {
        Self::on_gpu(format!("integer/{}", self.name), move |runner| {
            runner.is_integer = true;
            let record = (self.run)(runner);
            runner.is_integer = false;
            record
        })
    }

    /// A case whose bar is to be `ratio` times as fast as its peer.
    pub fn on_cpu(
        name: &str,
        ratio: f64,
        run: impl Fn(&mut Runner) -> Result<Record> + 'static,
    ) -> Self {
        let run = move |runner: &mut Runner| {
            let record = run(runner)?;
            Ok(Record { bar_us: record.best_peer().map(|(_, us)| us / ratio), ..record })
        };
        Self { name: name.into(), needs: Needs::Nothing, run: Box::new(run) }
    }
}

/// Every case, in the order in which they run.
pub fn all() -> Vec<Case> {
    const ON_INTEGER_KERNELS: [&str; 10] = [
        "groth16/bn254/20",
        "ntt/babybear/20x128",
        "lde/babybear/20x128",
        "ntt/bn254/24x1",
        "ntt/bls12-381/24x1",
        "msm/bn254-g1/22",
        "msm/bn254-g2/20",
        "merkle/koalabear/21x128",
        "merkle/babybear/21x128",
        "merkle/koalabear/21x128/width-24",
    ];
    let twice = on_best_kernels().into_iter().filter(|it| ON_INTEGER_KERNELS.contains(&&*it.name));
    on_best_kernels().into_iter().chain(twice.map(Case::on_integer_kernels)).collect()
}

fn on_best_kernels() -> Vec<Case> {
    let mut cases = vec![
        transform::<BabyBear>("ntt/babybear/20x128", Work::ntt(20, 128)),
        transform::<BabyBear>("ntt/babybear/20x128/row-major", Work::ntt(20, 128).row_major()),
        transform::<BabyBear>("ntt/babybear/20x128/natural", Work::ntt(20, 128).natural()),
        transform::<BabyBear>("ntt/babybear/20x1", Work::ntt(20, 1)),
        transform::<BabyBear>("ntt/babybear/24x1", Work::ntt(24, 1)),
        transform::<BabyBear>("ntt/babybear/27x1", Work::ntt(27, 1)),
        transform::<BabyBear>("ntt/babybear/22x64", Work::ntt(22, 64)),
        transform::<BabyBear>("ntt/babybear/16x1024", Work::ntt(16, 1024)),
        transform::<BabyBear>("intt/babybear/20x128", Work::intt(20, 128)),
        transform::<BabyBear>("lde/babybear/20x128", Work::lde(20, 128)),
        transform::<BabyBear>("small/babybear/4", Work::small(4)),
        transform::<BabyBear>("small/babybear/6", Work::small(6)),
        transform::<BabyBear>("small/babybear/9", Work::small(9)),
        transform::<KoalaBear>("ntt/koalabear/20x128", Work::ntt(20, 128)),
        transform::<KoalaBear>("lde/koalabear/16x2633/row-major", Work::lde(16, 2633).row_major()),
        transform::<Goldilocks>("ntt/goldilocks/20x128", Work::ntt(20, 128)),
        transform::<Goldilocks>("ntt/goldilocks/24x1", Work::ntt(24, 1)),
        transform::<Goldilocks>("lde/goldilocks/20x128", Work::lde(20, 128)),
        transform::<Bn254Fr>("ntt/bn254/20x1", Work::ntt(20, 1)),
        transform::<Bn254Fr>("ntt/bn254/24x1", Work::ntt(24, 1)),
        transform::<Bn254Fr>("ntt/bn254/18x1", Work::ntt(18, 1)),
        transform::<Bn254Fr>("intt/bn254/24x1", Work::intt(24, 1)),
        transform::<Bls12_381Fr>("ntt/bls12-381/24x1", Work::ntt(24, 1)),
        Case::on_gpu("pool/alloc-free", host::allocate_and_free),
        Case::on_gpu("pool/pinned-1gib", host::pin),
        Case::on_gpu("upload/pageable-1gib", host::upload),
        Case::on_gpu("global-trace/20", |runner| global_trace::on_gpu(runner, 20)),
        Case::on_gpu("global-trace/22", |runner| global_trace::on_gpu(runner, 22)),
    ];
    cases.extend(
        [
            crate::transpose::cases(),
            crate::vector::cases(),
            crate::msm::cases(),
            crate::groth16::cases(),
            crate::circom::cases(),
            crate::commitments::cases(),
            crate::starks::cases(),
            crate::schemes::cases(),
            #[cfg(feature = "cuda")]
            crate::from_inputs::cases(),
            crate::openvm::cases(),
            crate::service::cases(),
        ]
        .into_iter()
        .flatten(),
    );
    cases.extend(
        [("column-major", MatrixLayout::ColumnMajor), ("row-major", MatrixLayout::RowMajor)]
            .into_iter()
            .flat_map(sweeps),
    );
    cases.extend([("on", true), ("off", false)].into_iter().flat_map(l2));
    cases.extend([
        Case::on_cpu("cpu/ntt/babybear/20x128", 1.1, |runner| {
            cpu::babybear(runner, Work::ntt(20, 128).row_major())
        }),
        Case::on_cpu("cpu/ntt/goldilocks/20x128", 1.1, |runner| {
            cpu::goldilocks(runner, Work::ntt(20, 128).row_major())
        }),
        Case::on_cpu("cpu/lde/babybear/20x128", 1.2, |runner| {
            cpu::babybear(runner, Work::lde(20, 128).row_major())
        }),
        Case::on_cpu("cpu/ntt/babybear/24x1", 2.0, |runner| {
            cpu::babybear(runner, Work::ntt(24, 1))
        }),
        Case::on_cpu("cpu/ntt/bn254/20x1", 1.5, |runner| {
            cpu::bn254(runner, Work::ntt(20, 1).natural())
        }),
        Case {
            name: "cpu/global-trace/20".into(),
            needs: Needs::Nothing,
            run: Box::new(|runner| global_trace::on_cpu(runner, 20)),
        },
    ]);
    cases.extend(cpu_shapes());
    cases
}

/// Other shapes, at which the CPU backend is only to be no slower than its peer.
fn cpu_shapes() -> Vec<Case> {
    type Bench = fn(&mut Runner, Work) -> Result<Record>;
    let shapes = [
        (6, 1),
        (10, 1),
        (13, 1),
        (16, 1),
        (19, 1),
        (6, 100),
        (10, 17),
        (14, 4),
        (14, 100),
        (20, 3),
    ];
    let mut cases = Vec::new();
    let mut add = |name: String, bench: Bench, work| {
        cases.push(Case::on_cpu(&format!("cpu-shapes/{name}"), 1.0, move |runner| {
            bench(runner, work)
        }));
    };
    for (log_rows, columns) in shapes {
        let shape = format!("{log_rows}x{columns}");
        let ntt = Work::ntt(log_rows, columns).row_major();
        add(format!("ntt/babybear/{shape}"), cpu::babybear, ntt);
        add(
            format!("lde/babybear/{shape}"),
            cpu::babybear,
            Work::lde(log_rows, columns).row_major(),
        );
        add(format!("ntt/goldilocks/{shape}"), cpu::goldilocks, ntt);
        if columns == 1 {
            add(format!("ntt/bn254/{shape}"), cpu::bn254, Work::ntt(log_rows, 1).natural());
        }
    }
    cases
}

/// A transform on the GPU, beside a device copy and sppark.
fn transform<F: NttField>(name: &str, work: Work) -> Case {
    Case::on_gpu(name, move |runner| gpu::beside_peers::<F>(runner, work))
}

fn configured<F: NttField>(name: String, work: Work, config: Config) -> Case {
    Case::on_gpu(name, move |runner| gpu::transform::<F>(runner, work, &config))
}

/// Every length, and several widths, at about 2^27 elements.
fn sweeps((name, layout): (&'static str, MatrixLayout)) -> impl Iterator<Item = Case> {
    let lengths =
        (1..=27).map(|log_rows| ("length", log_rows as usize, log_rows, 1 << (27 - log_rows)));
    let widths = [3, 4, 17, 100, 2633].map(|columns: usize| {
        ("width", columns, 27 - (columns as f64).log2().round() as u32, columns)
    });
    lengths.chain(widths).map(move |(sweep, point, log_rows, columns)| {
        let work = Work { layout, ..Work::ntt(log_rows, columns) };
        configured::<BabyBear>(format!("sweep/{sweep}/{name}/{point}"), work, Config::new())
    })
}

/// Many columns, one long column, and wide twiddles.
fn l2((state, enabled): (&str, bool)) -> [Case; 3] {
    let name = |shape| format!("l2/{state}/ntt/{shape}");
    let config = || Config::new().l2_persistence(enabled);
    [
        configured::<BabyBear>(name("babybear/20x128"), Work::ntt(20, 128), config()),
        configured::<BabyBear>(name("babybear/24x1"), Work::ntt(24, 1), config()),
        configured::<Bn254Fr>(name("bn254/20x1"), Work::ntt(20, 1), config()),
    ]
}
