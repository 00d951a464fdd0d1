use provium::Element;

/// One side of an interaction between shards, in the 36 bytes of SP1's `GlobalInteractionEvent`.
///
/// A trace accepts message words below KoalaBear's modulus and kinds below 64. SP1's constraints
/// also need the first word below 2^24 and the last below 2^16, which is not checked.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GlobalEvent {
    message: [u32; 8],
    is_receive: u8,
    kind: u8,
    padding: [u8; 2],
}

const _: () = assert!(size_of::<GlobalEvent>() == 36 && align_of::<GlobalEvent>() == 4);

// SAFETY: integers that fill all 36 bytes, as asserted above.
unsafe impl Element for GlobalEvent {}

impl GlobalEvent {
    /// The sending of `message`, whose words are canonical and not in Montgomery form.
    pub const fn send(message: [u32; 8], kind: u8) -> Self {
        Self { message, is_receive: 0, kind, padding: [0; 2] }
    }

    /// The receiving of `message`, which cancels its [sending](Self::send).
    pub const fn receive(message: [u32; 8], kind: u8) -> Self {
        Self { is_receive: 1, ..Self::send(message, kind) }
    }

    /// The event that SP1 stores as `bytes`: eight little-endian words, 1 for a receive or 0 for a
    /// send, the kind, and two bytes that are ignored.
    pub fn from_bytes(bytes: [u8; 36]) -> Self {
        let (words, _) = bytes.as_chunks();
        Self {
            message: std::array::from_fn(|i| u32::from_le_bytes(words[i])),
            is_receive: bytes[32],
            kind: bytes[33],
            padding: [bytes[34], bytes[35]],
        }
    }
}
