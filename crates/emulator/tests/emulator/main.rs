//! The emulator's own tests. They call it as a program calls `libcuda`, with PTX written here.

#[macro_use]
mod support;

mod contracts;
mod images;
mod injection;
mod instructions;
mod kernels;
mod planted;
mod streams;
