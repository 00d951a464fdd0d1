//! The two macros that state what Rust and CUDA must agree on. The test in `check` has nvcc confirm
//! every statement.

/// Declares the kernels and constants of the sources whose paths below `cuda/` start with `sources`.
/// Each section is optional, and names in CUDA are looked up from `namespace`.
///
/// - `kernels`: a constant for each stem, with its argument and its [`Launch`](crate::Launch). Every
///   kernel called `[prefixes_]stem[_number]` in the sources must take that argument.
/// - `constants`: each source must have a constant of the same name and value.
/// - `values`: further constant expressions of CUDA, and their values.
/// - `types`: CUDA's names of the structs that kernels find in memory, and their Rust types.
///
/// A module has one family, which `check::FAMILIES` lists.
macro_rules! family {
    (
        sources: $sources:literal,
        namespace: $namespace:literal,
        $(kernels {$(
            $(#[$kernel_doc:meta])*
            $kernel:ident($argument:ty) = $stem:literal, $launch:ident;
        )*})?
        $(constants {$(
            $(#[$constant_doc:meta])*
            $constant:ident: $integer:ty = $value:expr;
        )*})?
        $(values {$($cuda_value:literal => $rust_value:expr;)*})?
        $(types {$($cuda_type:literal => $rust_type:ty;)*})?
    ) => {
        $($(
            $(#[$kernel_doc])*
            pub const $kernel: $crate::KernelName<$argument> =
                $crate::KernelName::new($sources, $stem, $crate::Launch::$launch);
        )*)?
        $($(
            $(#[$constant_doc])*
            pub const $constant: $integer = $value;
        )*)?

        #[cfg(test)]
        pub(crate) const FAMILY: $crate::check::Family = $crate::check::Family {
            sources: $sources,
            namespace: $namespace,
            kernels: &[$($(($stem, <$argument as $crate::check::Mirrored>::LAYOUT),)*)?],
            values: &[
                $($((stringify!($constant), $constant as u64),)*)?
                $($(($cuda_value, $rust_value as u64),)*)?
            ],
            types: &[$($(($cuda_type, <$rust_type as $crate::check::Mirrored>::LAYOUT),)*)?],
        };
    };
}
pub(crate) use family;

/// Names the parts of types that CUDA defines too. Leaving a part out does not compile.
///
/// - `struct Name { fields }`: CUDA's has fields of the same names, offsets and sizes.
/// - `enum Name { variants }`: CUDA's has the same values, named in upper snake case.
/// - `opaque Name {}`: only the size must be the same.
macro_rules! mirror {
    ($($kind:ident $name:ident { $($part:ident),* $(,)? })*) => {$(
        #[cfg(test)]
        impl $crate::check::Mirrored for $name {
            const LAYOUT: &'static $crate::check::Layout = &$crate::check::Layout {
                bytes: size_of::<Self>(),
                parts: $crate::check::parts!($kind $($part)*),
            };
        }
    )*};
}
pub(crate) use mirror;
