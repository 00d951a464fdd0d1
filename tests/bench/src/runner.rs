//! What the cases of one run share: the timer, the GPU and the peers.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use criterion::{Criterion, SamplingMode};
use provium::{BackendChoice, Config, Device, DeviceStream, Sharing, Stream};

use crate::cases::Case;
use crate::results::Record;
use crate::work::Work;

/// The fewest that Criterion accepts.
const SAMPLES: usize = 10;

/// How carefully the cases are run.
#[derive(Clone, Copy, Debug)]
pub enum Pace {
    /// Once each, at a small size.
    Smoke,
    /// For about this long each, after a quarter as much of warm-up.
    Measure(Duration),
}

pub struct Runner {
    /// `None` in a smoke run.
    criterion: Option<Criterion>,
    case: String,
    gpu: Option<(Config, Device)>,
    /// Whether the GPU is to use the integer kernels alone.
    pub is_integer: bool,
    /// The folder of the peers' libraries and programs.
    pub peers: Option<PathBuf>,
    /// The median of a device copy of so many bytes.
    pub copies: HashMap<usize, f64>,
}

impl Runner {
    pub fn new(pace: Pace, peers: Option<PathBuf>) -> Self {
        let criterion = match pace {
            Pace::Smoke => None,
            Pace::Measure(time) => Some(
                Criterion::default()
                    .without_plots()
                    .sample_size(SAMPLES)
                    .nresamples(1001)
                    .warm_up_time(time / 4)
                    .measurement_time(time),
            ),
        };
        Self {
            criterion,
            case: String::new(),
            gpu: None,
            is_integer: false,
            peers,
            copies: HashMap::new(),
        }
    }

    pub fn run(&mut self, case: &Case) -> Result<Record> {
        self.case.clone_from(&case.name);
        (case.run)(self)
    }

    pub fn is_smoke(&self) -> bool {
        self.criterion.is_none()
    }

    /// `work`, made small in a smoke run.
    pub fn sized(&self, work: Work) -> Work {
        match self.is_smoke() {
            false => work,
            true => Work { log_rows: work.log_rows.min(9), columns: work.columns.min(19), ..work },
        }
    }

    /// 2^`log_len`, made small in a smoke run.
    pub fn sized_len(&self, log_len: u32) -> usize {
        self.sized(Work::ntt(log_len, 1)).rows()
    }

    /// `bytes`, made small in a smoke run.
    pub fn sized_bytes(&self, bytes: usize) -> usize {
        if self.is_smoke() { bytes.min(1 << 20) } else { bytes }
    }

    /// The GPU, which a smoke run can do without. It is opened anew when `config` changes, since
    /// some settings act on the whole device.
    pub fn gpu(&mut self, config: &Config) -> Result<Device> {
        self.gpu.take_if(|(current, _)| current != config);
        if let Some((_, device)) = &self.gpu {
            return Ok(self.with_methods(device));
        }
        let choice = if self.is_smoke() { BackendChoice::Auto } else { BackendChoice::Cuda };
        let device = Device::open(choice, &config.clone().sharing(Sharing::Private))?;
        self.gpu = Some((config.clone(), device.clone()));
        Ok(self.with_methods(&device))
    }

    fn with_methods(&self, device: &Device) -> Device {
        #[cfg(feature = "cuda")]
        if let Some(cuda) = device.as_cuda().filter(|_| self.is_integer) {
            use provium::cuda::__private::{Limits, Methods};
            return cuda
                .with_limits(Limits { methods: Some(Methods::NONE), ..Limits::default() })
                .into();
        }
        device.clone()
    }

    /// The GPU in a new context, with no kernels, tables or memory.
    pub fn fresh_gpu(&mut self) -> Result<Device> {
        self.gpu = None;
        self.gpu(&Config::new())
    }

    /// As [`measure`](Self::measure), but for a call that takes over 0.1 s it gives the median of three, where
    /// Criterion would make ten.
    pub fn measure_any(
        &mut self,
        who: &str,
        call: &mut dyn FnMut() -> Result<Duration>,
    ) -> Result<f64> {
        let first = call()?;
        if self.is_smoke() {
            return Ok(first.as_secs_f64() * 1e6);
        }
        if first < Duration::from_millis(100) {
            return self.measure(who, call);
        }
        let mut times = [first, call()?, call()?];
        times.sort_unstable();
        Ok(times[1].as_secs_f64() * 1e6)
    }

    /// Has Criterion repeat `call`, which does the work once and says how long it took. Gives the
    /// median of the single calls after the warm-up, in microseconds.
    pub fn measure(
        &mut self,
        who: &str,
        call: &mut dyn FnMut() -> Result<Duration>,
    ) -> Result<f64> {
        let Some(criterion) = &mut self.criterion else { return Ok(call()?.as_secs_f64() * 1e6) };
        let mut batches: Vec<Result<Vec<Duration>>> = Vec::new();
        let mut group = criterion.benchmark_group(&self.case);
        group.sampling_mode(SamplingMode::Flat).bench_function(who, |bencher| {
            bencher.iter_custom(|calls| {
                let batch: Result<Vec<_>> = (0..calls).map(|_| call()).collect();
                let total = batch.as_ref().map_or_else(
                    |_| {
                        // Criterion cannot be stopped, and goes on calling until time has passed.
                        std::thread::sleep(Duration::from_millis(10));
                        Duration::from_millis(10)
                    },
                    |times| times.iter().sum(),
                );
                batches.push(batch);
                total
            });
        });
        group.finish();
        let batches = batches.into_iter().collect::<Result<Vec<_>>>()?;
        let mut times = batches[batches.len() - SAMPLES..].concat();
        times.sort_unstable();
        Ok(times[times.len() / 2].as_secs_f64() * 1e6)
    }
}

/// The time that the host spends in `work`.
pub fn host_time(work: impl FnOnce() -> provium::Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed())
}

/// The time between events on `stream` before and after `work`.
pub fn stream_time(
    stream: &DeviceStream,
    work: impl FnOnce() -> provium::Result<()>,
) -> Result<Duration> {
    let start = stream.record()?;
    work()?;
    Ok(stream.record()?.duration_since(&start)?)
}
