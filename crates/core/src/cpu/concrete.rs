//! From a generic field to code that is compiled once for each field.

/// Calls `$run` with `$work`, which is a `$Work<'_, $F>`, from a function that names the field. That
/// function is compiled in this crate, and not again in each one that uses the backend.
///
/// `$F` must be among the fields, which are all five unless they are listed. `$run` returns
/// `Result<()>` unless another type follows `=>`.
macro_rules! with_concrete_field {
    ($run:path, $work:ident: $Work:ident<$F:ident>) => {
        with_concrete_field!(
            $run,
            $work: $Work<$F>,
            [BabyBear, KoalaBear, Goldilocks, Bn254Fr, Bls12_381Fr]
        )
    };
    ($run:path, $work:ident: $Work:ident<$F:ident>, [$($field:ident),+]) => {
        with_concrete_field!($run, $work: $Work<$F> => crate::Result<()>, [$($field),+])
    };
    ($run:path, $work:ident: $Work:ident<$F:ident> => $Output:ty, [$($field:ident),+]) => {{
        let work: std::mem::ManuallyDrop<$Work<'_, $F>> = std::mem::ManuallyDrop::new($work);
        $(if std::any::TypeId::of::<$F>() == std::any::TypeId::of::<crate::$field>() {
            #[inline(never)]
            fn concrete(work: $Work<'_, crate::$field>) -> $Output {
                $run(work)
            }
            // SAFETY: the two types are the same, and the original is neither used nor dropped.
            // `concrete` takes any lifetime, so it cannot keep a borrow.
            concrete(unsafe { std::mem::transmute_copy(&work) })
        } else)+ {
            unreachable!("the job's check has refused {}", $F::NAME)
        }
    }};
}
pub(super) use with_concrete_field;
