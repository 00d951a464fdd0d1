//! Refuses the parameters, heights and points on which the stock scheme panics.

use p3_field::{Field, PrimeCharacteristicRing};
use p3_fri::FriParameters;
use provium::{Error, NttField, Result};

use super::hashing::Hashing;
use crate::Plonky3Field;

/// Each query puts a row of every matrix into the proof, and a few hundred suffice for any security.
const MAX_QUERIES: usize = 1 << 16;

type Parameters<F> = FriParameters<Hashing<F>>;

pub(super) fn check_parameters<F: Plonky3Field>(fri: &Parameters<F>) -> Result<()> {
    let invalid = |cause: String| Err(Error::invalid(format!("fri: {cause}")));
    for (name, value) in [("log_blowup", fri.log_blowup), ("max_log_arity", fri.max_log_arity)] {
        if value == 0 {
            return invalid(format!("{name} must be at least 1"));
        }
    }
    if !(1..=MAX_QUERIES).contains(&fri.num_queries) {
        return invalid(format!("num_queries is {}, not from 1 to {MAX_QUERIES}", fri.num_queries));
    }
    if fri.log_blowup.saturating_add(fri.log_final_poly_len) > F::TWO_ADICITY {
        let field = F::Native::NAME;
        return invalid(format!("log_blowup and log_final_poly_len are too large for {field}"));
    }
    let bits = fri.batch_proof_of_work_bits.max(fri.commit_proof_of_work_bits);
    check_bits::<F>(bits.max(fri.query_proof_of_work_bits)).map(drop)
}

/// A difficulty that an element of `F` can meet.
pub fn check_bits<F: Plonky3Field>(bits: usize) -> Result<u32> {
    u32::try_from(bits).ok().filter(|&bits| bits <= F::ORDER_U64.ilog2()).ok_or_else(|| {
        Error::invalid(format!(
            "a proof of work of {bits} bits is more than {} has",
            F::Native::NAME
        ))
    })
}

/// `fri` has been checked.
pub(super) fn check_height<F: Plonky3Field>(fri: &Parameters<F>, log_rows: usize) -> Result<()> {
    let FriParameters { log_blowup, log_final_poly_len: log_final, .. } = *fri;
    let cause = if log_rows > F::TWO_ADICITY - log_blowup {
        format!("times 2^{log_blowup} are too many for {}", F::Native::NAME)
    } else if log_final > 0 && log_rows <= log_final {
        format!("are no more than the final polynomial's 2^{log_final} coefficients")
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("fri: 2^{log_rows} rows {cause}")))
}

/// Checks that extensions of these shapes can each be opened at their `points`.
pub(super) fn check_points<F: Plonky3Field>(
    fri: &Parameters<F>,
    shapes: &[(usize, usize)],
    points: &[Vec<F::Challenge>],
) -> Result<()> {
    let invalid = |cause: String| Err(Error::invalid(format!("open: {cause}")));
    if shapes.len() != points.len() {
        let (matrices, lists) = (shapes.len(), points.len());
        return invalid(format!("{matrices} matrices have {lists} lists of points"));
    }
    for (&(rows, _), points) in shapes.iter().zip(points) {
        let log_rows = rows.ilog2() as usize;
        let Some(log_degree) = log_rows.checked_sub(fri.log_blowup) else {
            return invalid(format!("an extension of {rows} rows is shorter than the blow-up"));
        };
        check_height(fri, log_degree)?;
        let coset = F::GENERATOR.exp_power_of_2(log_rows).into();
        if points.iter().any(|z| z.is_zero() || z.exp_power_of_2(log_rows) == coset) {
            return invalid("a point is zero, or lies on its matrix's coset".into());
        }
    }
    Ok(())
}
