//! The testkit's checks of sparse products, on every backend.

use provium::NttField;
use provium::prelude::*;
use provium_testkit::{Suite, ensure_same_words};

use crate::for_each_field;
use crate::harness::{Target, Trial};

pub fn quick_trials() -> Vec<Trial> {
    for_each_field!(quick_trial()).into()
}

pub fn trials() -> Vec<Trial> {
    let trial = |check| Trial::of_check(check, Target::BACKENDS);
    for_each_field!(Suite::sparse_checks()).into_iter().flatten().map(trial).collect()
}

fn quick_trial<F: NttField>() -> Trial {
    Trial::new(format!("quick/sparse/{}", F::NAME), Target::DRIVERS, |rig| {
        let (device, [one, two, five]) = (rig.device()?, [1, 2, 5].map(F::from));
        let (stream, rows) = (device.stream(), [vec![(two, 1); 300], vec![(one, 1), (-one, 0)]]);
        let (matrix, mut product) = (device.upload_sparse(&stream, &rows, 2)?, [one; 2]);
        device.multiply_sparse(&stream, &matrix, &[two, five], &mut product)?;
        ensure_same_words("the product", &product, &[3000, 3].map(F::from))
    })
}
