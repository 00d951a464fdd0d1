use provium::{Backend, Buffer, DeviceStream, Element, Result, SliceMut, Stream};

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

const BYTES: usize = 36;

const _: () = assert!(size_of::<GlobalEvent>() == BYTES && align_of::<GlobalEvent>() == 4);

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

    /// The event with the three fields of SP1's.
    pub const fn new(message: [u32; 8], is_receive: bool, kind: u8) -> Self {
        Self { is_receive: is_receive as u8, ..Self::send(message, kind) }
    }

    /// Queues the upload of `events` of another type, such as SP1's own. On their way to a GPU several threads
    /// `convert` them, with no list in between. It may be called more than once for an event, and must use
    /// neither rayon nor a stream.
    ///
    /// # Errors
    ///
    /// Memory ran out, or the device failed.
    pub fn upload<E: Sync>(
        stream: &DeviceStream,
        events: &[E],
        convert: impl Fn(&E) -> Self + Sync,
    ) -> Result<Buffer<Self>> {
        let allocator = stream.backend().allocator();
        // SAFETY: the copy writes every byte, or the buffer is dropped.
        let mut buffer = unsafe { Buffer::uninit(allocator, events.len(), "global events") }?;
        let read = |offset: usize, mut piece: &mut [u8]| {
            let mut skipped = offset % BYTES;
            for event in &events[offset / BYTES..(offset + piece.len()).div_ceil(BYTES)] {
                let bytes = &convert(event).to_bytes()[skipped..];
                let len = bytes.len().min(piece.len());
                piece[..len].copy_from_slice(&bytes[..len]);
                piece = &mut piece[len..];
                skipped = 0;
            }
            Ok(())
        };
        stream.copy_pieces(&read, SliceMut::from(&mut buffer).into_bytes())?;
        Ok(buffer)
    }

    fn to_bytes(self) -> [u8; BYTES] {
        // SAFETY: the struct's integers fill all of its bytes.
        unsafe { std::mem::transmute(self) }
    }

    /// The event that a file or a GPU has as `bytes`: eight little-endian words, 1 for a receive or 0 for a
    /// send, the kind, and two bytes that are ignored.
    ///
    /// Do not transmute SP1's struct to get them: its last two bytes are padding, and reading them is undefined
    /// behaviour. Use [`new`](Self::new) or [`upload`](Self::upload).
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
