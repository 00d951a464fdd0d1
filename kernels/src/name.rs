//! Names of kernels, which carry the type of their argument.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

/// When a kernel's blocks may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// Once the stream's earlier work has finished.
    Serial,
    /// While the kernel before it finishes: CUDA's programmatic dependent launch, which hides the
    /// launch's latency. The kernel must call `follow_previous_kernel` before it touches memory, and
    /// must read nothing through the read-only cache that the kernel before it writes.
    Dependent,
}

/// A kernel whose one parameter is an `A`. A family declares the stem of its name, and a caller
/// picks the instance.
///
/// ```
/// use provium_kernels::{ntt, scan};
///
/// assert_eq!(ntt::PASS.of("babybear").numbered(9).symbol().to_string(), "babybear_pass_9");
/// assert_eq!(scan::TOTALS.of("bn254").of("sum").symbol().to_string(), "bn254_sum_totals");
/// ```
#[derive(Debug)]
pub struct KernelName<A> {
    symbol: Symbol,
    argument: PhantomData<fn(&A)>,
}

// Deriving these would ask the same of `A`.
impl<A> Copy for KernelName<A> {}

impl<A> Clone for KernelName<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> KernelName<A> {
    /// Only `family!` calls this, so that every name is checked.
    pub(crate) const fn new(sources: &'static str, stem: &'static str, launch: Launch) -> Self {
        let symbol =
            Symbol { sources, prefixes: [""; _], prefix_count: 0, stem, number: None, launch };
        Self { symbol, argument: PhantomData }
    }

    /// The instance for a field, an extension field, a hash or the like. `prefix` goes before the
    /// stem, and after the earlier prefixes.
    ///
    /// # Panics
    ///
    /// The name has three prefixes already.
    #[must_use]
    pub const fn of(mut self, prefix: &'static str) -> Self {
        self.symbol.prefixes[self.symbol.prefix_count] = prefix;
        self.symbol.prefix_count += 1;
        self
    }

    /// The instance for a size or a width, which goes after the stem.
    #[must_use]
    pub const fn numbered(mut self, number: u32) -> Self {
        self.symbol.number = Some(number);
        self
    }

    /// The name without its type.
    pub const fn symbol(&self) -> &Symbol {
        &self.symbol
    }
}

/// The parts of a kernel's symbol, which `Display` joins. A launch looks them up as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The start of the paths of its family's sources.
    pub(crate) sources: &'static str,
    prefixes: [&'static str; 3],
    prefix_count: usize,
    stem: &'static str,
    number: Option<u32>,
    launch: Launch,
}

impl Symbol {
    /// The earliest start that the kernel allows.
    pub const fn launch(&self) -> Launch {
        self.launch
    }

    fn prefixes(&self) -> &[&'static str] {
        &self.prefixes[..self.prefix_count]
    }
}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Hash::hash_slice(self.prefixes(), state);
        (self.stem, self.number).hash(state);
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.prefixes().iter().try_for_each(|prefix| write!(f, "{prefix}_"))?;
        f.write_str(self.stem)?;
        self.number.map_or(Ok(()), |number| write!(f, "_{number}"))
    }
}
