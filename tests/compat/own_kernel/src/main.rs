//! Makes a trace with a kernel that `cust` loads, and proves it where it lies.

use std::ptr::null_mut;

use anyhow::Result;
use cust::module::Module;
use cust::sys::{CUresult, cuLaunchKernel};
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_blake3::Blake3;
use p3_challenger::SerializingChallenger32;
use p3_commit::ExtensionMmcs;
use p3_field::extension::BinomialExtensionField;
use p3_fri::FriParameters;
use p3_koala_bear::KoalaBear as Val;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{CompressionFunctionFromHasher, SerializingHasher};
use p3_uni_stark::{StarkConfig, verify};
use provium_plonky3::provium::cuda::{CudaStream, Lent};
use provium_plonky3::provium::prelude::*;
use provium_plonky3::provium::{Buffer, KoalaBear, Matrix};
use provium_plonky3::{Device, FriPcs, prove};

type Challenge = BinomialExtensionField<Val, 4>;

const FATBIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fibonacci.fatbin"));
const ROWS: usize = 1 << 16;

struct Fibonacci;

impl BaseAir<Val> for Fibonacci {
    fn width(&self) -> usize {
        2
    }
}

impl<AB: AirBuilder<F = Val>> Air<AB> for Fibonacci {
    fn eval(&self, builder: &mut AB) {
        let main = builder.main();
        let (row, next) = (main.current_slice(), main.next_slice());
        builder.when_first_row().assert_zero(row[0]);
        builder.when_first_row().assert_one(row[1]);
        builder.when_transition().assert_eq(next[0], row[1]);
        builder.when_transition().assert_eq(next[1], row[0] + row[1]);
    }
}

fn make_trace(stream: &CudaStream, module: &Module) -> Result<Buffer<KoalaBear>> {
    let mut trace = stream.zeros(2 * ROWS)?;
    stream.lend("fibonacci", [Lent::write(&mut trace)], |stream, [mut address]| {
        let kernel = module.get_function("fibonacci")?.to_raw();
        let (mut rows, threads) = (ROWS as u32, 128);
        let blocks = rows.div_ceil(threads);
        let arguments = &mut [(&raw mut address).cast(), (&raw mut rows).cast()];
        let (stream, arguments) = (stream.cast(), arguments.as_mut_ptr());
        // SAFETY: the kernel writes the 2 * rows cells of its operand, on this stream.
        let status = unsafe {
            cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, null_mut())
        };
        if status == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(format!("{status:?}").into()) }
    })?;
    Ok(trace)
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let stream = device.stream();
    let Some(stream) = stream.as_cuda() else {
        println!("Skipped: {}", device.reason());
        return Ok(());
    };
    // A module belongs to the context that is current, as Provium's is within `lend`.
    let mut module = None;
    stream.lend("loading", [], |_, []| {
        module = Some(Module::from_fatbin(FATBIN, &[])?);
        Ok(())
    })?;
    let trace = make_trace(stream, module.as_ref().expect("it was loaded"))?;

    let nodes = CompressionFunctionFromHasher::<_, 2, 32>::new(Blake3);
    let mmcs =
        MerkleTreeMmcs::<Val, u8, _, _, 2, 32>::new(SerializingHasher::new(Blake3), nodes, 0);
    let fri = FriParameters::new_benchmark(ExtensionMmcs::<_, Challenge, _>::new(mmcs.clone()));
    let challenger = SerializingChallenger32::<Val, _>::from_hasher(vec![], Blake3);
    let pcs = FriPcs::new(device.clone(), mmcs, fri)?;
    let config = StarkConfig::<_, Challenge, _>::new(pcs, challenger);
    let proof = prove(&config, &Fibonacci, Matrix::column_major(&trace, ROWS, 2)?, &[])?;
    assert!(verify(&config, &Fibonacci, &proof, &[]).is_ok());

    stream.lend("unloading", [], |_, []| {
        drop(module);
        Ok(())
    })?;
    println!("{}: proved {ROWS} rows that never left the GPU", device.name());
    Ok(())
}
