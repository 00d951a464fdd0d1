//! From PTX text to the instructions that the machine runs.
//!
//! [`Module::parse`] only indexes the text. A kernel is lowered when it is first needed, with every
//! device function that it calls inlined, and its virtual registers are then packed into few rows.

pub(crate) mod ir;
mod lexer;
mod lower;
mod module;
mod slots;
mod syntax;

pub(crate) use module::Module;

/// Errors are messages for whoever wrote the kernel.
type Result<T> = std::result::Result<T, String>;
