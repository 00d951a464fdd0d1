//! A Groth16 prover.
