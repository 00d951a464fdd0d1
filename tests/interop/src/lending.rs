//! A user's kernels on Provium's buffers and streams.

use anyhow::{Context, Result, ensure};
use provium::cuda::Lent;
use provium::prelude::*;
use provium::{
    BabyBear, Bls12_381Fr, Bn254Fr, Cpu, Device, ErrorKind, Goldilocks, KoalaBear, NttField, Slice,
    SliceMut,
};
use provium_harness::{Rig, Target, Trial, ensure_error, ensure_panics, private};
use provium_testkit::random_elements;
use provium_traces::Module;

pub const FATBIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.fatbin"));

/// `Pair` in kernels.cu.
#[repr(C)]
pub struct Pair {
    pub input: u64,
    pub output: u64,
    pub len: u32,
}

pub fn trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| Trial::new(name, Target::DRIVERS, body);
    vec![
        trial("quick/header/babybear", |rig| formula::<BabyBear>(rig, "BabyBear")),
        trial("quick/header/koalabear", |rig| formula::<KoalaBear>(rig, "KoalaBear")),
        trial("quick/header/goldilocks", |rig| formula::<Goldilocks>(rig, "Goldilocks")),
        trial("quick/header/bn254", |rig| formula::<Bn254Fr>(rig, "Bn254Fr")),
        trial("quick/header/bls12-381", |rig| formula::<Bls12_381Fr>(rig, "Bls12_381Fr")),
        trial("quick/lend/a-dropped-operand-is-reused", reuse),
        trial("lend/wiping", wiping),
        trial("lend/dry-run", dry_run),
        trial("lend/failures", failures),
    ]
}

/// Queues a kernel that takes a `Pair`.
pub fn launch<'a, F: NttField>(
    module: &Module,
    kernel: &str,
    input: impl Into<Slice<'a, F>>,
    output: impl Into<SliceMut<'a, F>>,
) -> provium::Result<()> {
    let (input, output) = (input.into(), output.into());
    let len = input.len().min(output.len()) as u32;
    let operands = [Lent::read(input), Lent::write(output)];
    // SAFETY: each of these kernels reads `len` inputs and updates as many outputs.
    unsafe {
        module.launch(kernel, [len, 1], operands, |[input, output]| Pair { input, output, len })
    }
}

pub fn squares(values: &[KoalaBear]) -> Vec<KoalaBear> {
    values.iter().map(|&x| x * x).collect()
}

/// Enough for a GPU to be busy with them while the host goes on.
pub fn busy_len(rig: &Rig) -> usize {
    if rig.target.is_emulated() { 300 } else { 1 << 22 }
}

/// The operands lie on the host.
fn formula<F: NttField>(rig: &Rig, field: &str) -> Result<()> {
    let module = Module::load(&rig.device()?.stream(), FATBIN)?;
    let edges = [F::zero(), F::one(), F::zero() - F::one()];
    let input = [&edges[..], &random_elements::<F>(rig.seed(), 30)].concat();
    let mut output = [&edges[..], &random_elements::<F>(rig.seed() + 1, 30)].concat();
    let formula = |(i, (&x, &y)): (usize, (&F, &F))| {
        let flags = F::from(u64::from(x == y)) + if x == F::zero() { F::one() } else { x };
        y * x.power(5) + (x - F::one()).reciprocal().unwrap_or(F::zero())
            - F::from(0xffff_ffff - i as u64) * flags
    };
    let wanted: Vec<_> = input.iter().zip(&output).enumerate().map(formula).collect();
    launch(&module, &format!("formula_{field}"), &input, &mut output)?;
    ensure!(output == wanted, "the header's arithmetic is not the field's");
    Ok(())
}

/// Three streams take turns, and nothing but the operands orders them.
fn reuse(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let [first, second, third] = [device.stream(), device.new_stream()?, device.new_stream()?];
    let module = Module::load(&second, FATBIN)?;
    for seed in rig.seed()..rig.seed() + 8 {
        let values = random_elements::<KoalaBear>(seed, busy_len(rig));
        let mut output = third.zeros(values.len())?;
        let input = first.upload(&values)?;
        let address = input.slice(..)?.region().address();
        launch(&module, "add_squares", &input, &mut output)?;
        drop(input);
        let next = third.zeros::<KoalaBear>(values.len())?;
        ensure!(next.slice(..)?.region().address() == address, "the memory was not reused");
        ensure!(first.download(&output)? == squares(&values), "the kernel lost its input");
        ensure!(first.download(&next)?.iter().all(|cell| *cell == KoalaBear::zero()));
    }
    Ok(())
}

/// The wipe follows the kernel, and covers the copy of an operand that came from the host.
fn wiping(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let stream = device.stream();
    let module = Module::load(&stream, FATBIN)?;
    let values = random_elements::<KoalaBear>(rig.seed(), 1024);
    let mut secret = stream.zeros(values.len())?;
    secret.wipe_on_drop();
    launch(&module, "add_squares", &values, &mut secret)?;
    drop(secret);
    let heirs = [(); 2].map(|()| {
        // SAFETY: any bits are elements, and the earlier owners are this test's.
        unsafe { provium::Buffer::<KoalaBear>::uninit(&device, values.len(), "heir") }
    });
    if rig.target.is_emulated() {
        // It refuses to read what a block's present owner has not written.
        device.synchronize()?;
        ensure!(rig.emulator().counters().bytes_filled >= 3 * 4096, "an operand was not wiped");
        return Ok(());
    }
    for heir in heirs {
        ensure!(stream.download(&heir?)?.iter().all(|cell| *cell == KoalaBear::zero()));
    }
    Ok(())
}

fn dry_run(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let values = random_elements::<KoalaBear>(rig.seed(), 5000);
    let peak = |device: &Device| {
        let stream = device.stream();
        let mut output = stream.zeros(values.len())?;
        launch(&Module::load(&stream, FATBIN)?, "add_squares", &values, &mut output)?;
        anyhow::Ok(device.stats().peak)
    };
    let dry = device.dry_run()?;
    let stream = dry.stream();
    stream.as_cuda().context("no GPU")?.lend("never", [], |_, []| Err("it ran".into()))?;
    ensure!(peak(&dry)? == peak(&device)? && device.stats().peak >= 2 * 4 * values.len());
    Ok(())
}

fn failures(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let stream = device.stream();
    let cuda = stream.as_cuda().context("no GPU")?;
    let refusal = cuda.lend("mine", [], |_, []| Err("no such kernel".into()));
    ensure_error(refusal, ErrorKind::Driver, &["mine: no such kernel"])?;
    let ours = cuda.lend("mine", [], |_, []| Err(provium::Error::invalid("too wide").into()));
    ensure_error(ours, ErrorKind::InvalidInput, &["too wide"])?;
    let others = Cpu::new()?.stream().zeros::<u32>(4)?;
    let refusal = cuda.lend("mine", [Lent::read(&others)], |_, _| Ok(()));
    ensure_error(refusal, ErrorKind::InvalidInput, &["another backend"])?;
    let empty: [u32; 0] = [];
    cuda.lend("mine", [Lent::read(&empty)], |_, [at]| {
        Ok((at == 0).then_some(()).ok_or("not 0")?)
    })?;

    // What was launched before a panic still holds its operands.
    let module = Module::load(&stream, FATBIN)?;
    let values = random_elements::<KoalaBear>(rig.seed(), busy_len(rig));
    let input = stream.upload(&values)?;
    let mut output = stream.zeros::<KoalaBear>(values.len())?;
    let len = values.len() as u32;
    ensure_panics("the user's", || {
        cuda.lend("mine", [Lent::read(&input), Lent::write(&mut output)], |_, [input, output]| {
            // SAFETY: these are the operands of the call around it, whose stream it is on.
            unsafe {
                module.launch("add_squares", [len, 1], [], |[]| Pair { input, output, len })
            }?;
            panic!("the user's code panics");
        })
    })?;
    ensure!(device.new_stream()?.download(&output)? == squares(&values));
    Ok(())
}
