//! Questions about an address.

use super::Driver;
use super::arguments::In;
use super::status::{Status, invalid};

const MEMORY_TYPE_HOST: u32 = 1;
const MEMORY_TYPE_DEVICE: u32 = 2;

/// Where one attribute's value goes.
pub(super) type Answer = *mut u8;

impl Driver {
    /// An address that is not the driver's has zero for each attribute.
    pub(super) fn pointer_attributes(
        &self,
        count: u32,
        attributes: In<u32>,
        answers: In<Answer>,
        address: u64,
    ) -> Status {
        let below = self.allocations.range(..=address).next_back();
        let found = below.filter(|&(start, allocation)| address - start < allocation.bytes);
        let pinned = self.registrations.range(..=address as usize).next_back();
        let is_pinned = pinned.is_some_and(|(_, it)| (address as usize) < it.end);
        let kind = match found {
            Some(_) => MEMORY_TYPE_DEVICE,
            None => MEMORY_TYPE_HOST * u32::from(is_pinned),
        };
        let (start, bytes, device) = found.map_or((0, 0, 0), |(&at, it)| (at, it.bytes, it.device));
        let is_plain = found.is_some_and(|(_, allocation)| allocation.is_plain(device));
        let context = if is_plain { self.contexts[device].handle as u64 } else { 0 };
        // SAFETY: the caller passes so many of each.
        let (attributes, answers) =
            unsafe { (attributes.get_all(count as usize)?, answers.get_all(count as usize)?) };
        for (attribute, answer) in attributes.into_iter().zip(answers) {
            // The comments are the names after `CU_POINTER_ATTRIBUTE_`.
            let (value, size) = match attribute {
                1 => (context, 8),       // CONTEXT
                2 => (kind.into(), 4),   // MEMORY_TYPE
                8 => (0, 4),             // IS_MANAGED
                9 => (device as u64, 4), // DEVICE_ORDINAL
                11 => (start, 8),        // RANGE_START_ADDR
                12 => (bytes, 8),        // RANGE_SIZE
                _ => return Err(invalid(format!("pointer attribute {attribute} is not emulated"))),
            };
            // SAFETY: the caller made room for the attribute's type.
            unsafe { answer.copy_from_nonoverlapping(value.to_le_bytes().as_ptr(), size) };
        }
        Ok(())
    }
}
