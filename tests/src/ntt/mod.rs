//! Transforms, in each way in which a backend can compute them.

mod known_values;

use anyhow::Result;
use provium::hal::Operation;
use provium::{MatrixLayout, NttField, Order};
use provium_testkit::{Case, Placement, Shift, Suite};

use crate::for_each_field;
use crate::harness::{Rig, Target, Trial};

/// One more than the most stages that a kernel does, so that the last length takes two passes.
const MAX_LOG_ROWS: u32 = 15;

/// The least work that launches the kernels of each field.
pub fn quick_trials() -> Vec<Trial> {
    for_each_field!(quick_trial()).into()
}

pub fn trials() -> Vec<Trial> {
    let checks = for_each_field!(Suite::ntt_checks()).into_iter().flatten();
    checks
        .map(|check| Trial::of_check(check, Target::VARIANTS))
        .chain(known_values::trials())
        .collect()
}

fn quick_trial<F: NttField>() -> Trial {
    Trial::new(format!("quick/ntt/{}", F::NAME), Target::DRIVERS, launch_all::<F>)
}

fn launch_all<F: NttField>(rig: &Rig) -> Result<()> {
    let suite = rig.suite()?;
    let max_log_rows = if size_of::<F>() > 8 { 12 } else { MAX_LOG_ROWS };
    for log_rows in 0..=max_log_rows {
        let columns = if log_rows < 10 { 3 } else { 1 };
        let layout =
            if log_rows % 2 == 0 { MatrixLayout::ColumnMajor } else { MatrixLayout::RowMajor };
        let case = |operation| Case { layout, ..Case::new(operation, log_rows, columns) };
        let reversed = Order::BitReversed;
        let shift = Shift::Generator;
        suite.compare::<F>(&Case { output_order: reversed, ..case(Operation::Forward) })?;
        suite.compare::<F>(&Case { shift, ..case(Operation::Inverse) })?;
        suite.compare::<F>(&Case { output_order: reversed, shift, ..case(Operation::Extend) })?;
    }
    // Bit reversal moves tiles or whole rows, in units that follow the size and the alignment.
    for (log_rows, columns) in [(12, 1), (10, 3), (10, 4), (4, 67), (4, 64)] {
        for offset in [0, 1] {
            suite.compare::<F>(&Case {
                layout: MatrixLayout::RowMajor,
                output: Placement { offset, ..Placement::RESIDENT },
                ..Case::new(Operation::BitReverse, log_rows, columns)
            })?;
        }
    }
    Ok(())
}
