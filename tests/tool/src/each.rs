//! Calls of a generic function for every field or group.

/// An array of what the generic function gives for each of the four groups.
#[macro_export]
macro_rules! for_each_group {
    ($($function:ident)::+ ($($argument:expr),*)) => {
        [
            $($function)::+::<provium::Bn254G1>,
            $($function)::+::<provium::Bn254G2>,
            $($function)::+::<provium::Bls12_381G1>,
            $($function)::+::<provium::Bls12_381G2>,
        ]
        .map(|function| function($($argument),*))
    };
}

/// An array of what the generic function gives for each of the five fields.
#[macro_export]
macro_rules! for_each_field {
    ($($function:ident)::+ ($($argument:expr),*)) => {
        [
            $($function)::+::<provium::BabyBear>,
            $($function)::+::<provium::KoalaBear>,
            $($function)::+::<provium::Goldilocks>,
            $($function)::+::<provium::Bn254Fr>,
            $($function)::+::<provium::Bls12_381Fr>,
        ]
        .map(|function| function($($argument),*))
    };
}
