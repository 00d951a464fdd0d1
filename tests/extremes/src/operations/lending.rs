//! Memory that is lent to other kernels, or imported from other libraries.

use std::ptr::null_mut;

use provium::cuda::Lent;
use provium::prelude::*;
use provium::{Bn254Fr, KoalaBear};

use crate::harness::{Case, Expect};

pub fn loans(case: &Case<'_>) -> Option<()> {
    let stream = case.stream.as_cuda()?;
    let (input, mut output) =
        (case.vector::<KoalaBear>(case.len())?, case.vector::<Bn254Fr>(case.len())?);
    let lens = [input.len(), output.len()];
    case.check("lend", &format!("{input:?} and {output:?}"), true, || {
        stream.lend("nothing", [Lent::read(input.read()), Lent::write(output.write())], |_, at| {
            assert_eq!(at.map(|at| at == 0), lens.map(|len| len == 0));
            Ok(())
        })
    });

    let memory = stream.zeros::<Bn254Fr>(case.tiny().max(1)).ok()?;
    let mut start = 0;
    let find = |_, [at]: [u64; 1]| {
        start = at;
        Ok(())
    };
    stream.lend("nothing", [Lent::read(&memory)], find).ok()?;
    let address = case.pick(&[start, start, start, start + 4, 0, u64::MAX - 31]);
    let len = case.pick(&[0, memory.len(), memory.len(), case.huge(), case.impossible()]);
    let end = (len as u64).checked_mul(32).and_then(|bytes| address.checked_add(bytes));
    // A dry run asks the driver nothing.
    let is_there = case.target.is_dry() || len == 0 || address == start && len <= memory.len();
    let expect = Expect::from(end.is_some() && address.is_multiple_of(32) && is_there);
    case.check("import", &(address.wrapping_sub(start), len), expect, || {
        // SAFETY: what is accepted is `memory` or nothing, and no work uses it.
        unsafe { stream.import::<Bn254Fr>(address, len, null_mut()) }.map(drop)
    })
}
