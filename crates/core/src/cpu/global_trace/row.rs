//! One row of the trace.

use crate::global_trace::poseidon2::{self, Stage, State};
use crate::global_trace::{Chip, Interaction, WIDTH, point_cells};
use crate::{KoalaBear, Septic, SepticPoint};

/// A receive has the y whose last coefficient lies from 1 to this, and a send has the other.
const RECEIVE_LIMIT: u32 = 63 << 24;

pub(super) struct Row(pub [KoalaBear; WIDTH]);

impl Default for Row {
    fn default() -> Self {
        Self([KoalaBear::new(0); WIDTH])
    }
}

impl Row {
    pub fn padding(chip: &Chip) -> Self {
        let mut row = Self::default();
        row.hash(chip, State::default());
        row.set(chip.columns.point, &point_cells(chip.padding_point));
        row.set(chip.columns.sum_before, &point_cells(chip.start));
        row.set(chip.columns.sum_after, &point_cells(chip.padding_sum));
        row
    }

    /// Fills all but the sums for an accepted event, and gives its point unless every offset fails.
    pub fn set_event(
        &mut self,
        chip: &Chip,
        index: usize,
        event: &Interaction,
    ) -> Option<SepticPoint> {
        let (offset, (received, last)) = (0..chip.offset_limit)
            .find_map(|offset| Some((offset, self.try_offset(chip, event, offset)?)))?;
        let is_receive = u32::from(event.is_receive);
        let point = if is_receive == 1 { received } else { -received };
        self.set(chip.columns.point, &point_cells(point));
        self.set_integers(chip.columns.message, event.message);
        self.set_integers(chip.columns.kind, [event.kind.into()]);
        self.set_integers(
            chip.columns.limbs,
            [event.message[0] & 0xffff, event.message[0] >> 16 & 0xff],
        );
        self.set_integers(chip.columns.offset, [offset]);
        self.set_integers(chip.columns.range_bytes, (last - 1).to_le_bytes().map(u32::from));
        self.set_integers(chip.columns.is_real, [1]);
        self.set_integers(chip.columns.is_receive, [is_receive]);
        self.set_integers(chip.columns.is_send, [1 - is_receive]);
        self.set_integers(chip.columns.index, [index as u32]);
        Some(point)
    }

    /// The point of a receive at `offset`, and the last coefficient of its y.
    fn try_offset(
        &mut self,
        chip: &Chip,
        event: &Interaction,
        offset: u32,
    ) -> Option<(SepticPoint, u32)> {
        let mut input = State::default();
        input[..8].copy_from_slice(&event.message.map(KoalaBear::new));
        input[0] += KoalaBear::new(u32::from(event.kind) << 24);
        input[7] += KoalaBear::new(offset << 16);
        let output = self.hash(chip, input);
        let point = SepticPoint::from_x(Septic(std::array::from_fn(|i| output[i])))?;
        [point, -point]
            .into_iter()
            .map(|point| (point, point_cells(point)[13].value()))
            .find(|(_, last)| (1..=RECEIVE_LIMIT).contains(last))
    }

    /// Permutes `input`, and records the states.
    fn hash(&mut self, chip: &Chip, input: State) -> State {
        self.set(chip.columns.full_rounds, &input);
        let output = poseidon2::permute(&chip.constants, input, |stage, state| match stage {
            Stage::BeforeFull(0) => {}
            Stage::BeforeFull(round) => self.set(chip.columns.full_rounds + 16 * round, state),
            Stage::BeforePartial(0) => self.set(chip.columns.partial_input, state),
            Stage::BeforePartial(round) => {
                self.set(chip.columns.partial_rounds + round - 1, &state[..1])
            }
        });
        self.set(chip.columns.output, &output);
        output
    }

    fn set(&mut self, column: u32, cells: &[KoalaBear]) {
        self.0[column as usize..][..cells.len()].copy_from_slice(cells);
    }

    fn set_integers<const N: usize>(&mut self, column: u32, values: [u32; N]) {
        self.set(column, &values.map(KoalaBear::new));
    }
}
