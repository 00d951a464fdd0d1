//! Device memory: its bytes, who may touch them, and who touched them last.
//!
//! All devices share one address space in which no address is ever handed out twice.

mod pages;
mod regions;
mod shadow;
mod view;

pub(crate) use pages::Memory;
pub(crate) use regions::{Reach, Region, Regions};
pub(crate) use view::View;
