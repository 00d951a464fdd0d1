//! The testkit's suite, on every backend.

use provium::Device;
use provium_testkit::{Check, Suite};

use crate::for_each_field;
use crate::harness::{Target, Trial};

pub fn trials() -> Vec<Trial> {
    let trial = |targets, check: Check<Device>| {
        let name = check.name.clone();
        Trial::new(name, targets, move |rig| check.run(&rig.suite()?))
    };
    let streams = Suite::stream_checks().into_iter().map(|check| trial(Target::BACKENDS, check));
    let transforms = for_each_field!(Suite::ntt_checks()).into_iter().flatten();
    streams.chain(transforms.map(|check| trial(Target::VARIANTS, check))).collect()
}
