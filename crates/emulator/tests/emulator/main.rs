//! The emulator's own tests. They call it as a program calls `libcuda`, with PTX written here.

#[macro_use]
mod support;

mod instructions;
mod kernels;
