//! The twiddle tables of one context, made on first use.

use std::alloc::Layout;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use provium_core::hal::{Access, Block, Pool, PoolConfig, SLAB_ALIGN, SlabSource, Space};
use provium_core::{Allocator, ErrorKind, Result};
use provium_kernels::ntt::{Element, NodeTableJob};

use crate::l2::L2Window;
use crate::memory::Memory;

/// Callers can pass ever new shifts and roots. Past either limit, the oldest table is dropped.
const MAX_TABLES: usize = 512;
const MAX_BYTES: usize = 256 << 20;

/// The size of the arena under the L2 window. Tables that find no room there lie outside it.
const ARENA_BYTES: usize = 4 << 20;

/// Everything that a table's contents depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Steps {
        field: &'static str,
        root: Element,
    },
    Nodes {
        field: &'static str,
        job: NodeTableJob,
    },
    Matrices {
        field: &'static str,
        root: Element,
    },
    Powers {
        field: &'static str,
        base: Element,
        scale: Element,
        bits: u32,
        fine_bits: u32,
        is_root: bool,
        /// Whether the fine powers are there both with and without the scale.
        has_both: bool,
    },
}

impl Key {
    /// Whether the table depends only on the root, and so is worth a place under the L2 window.
    fn is_hot(&self) -> bool {
        matches!(self, Self::Steps { .. } | Self::Powers { is_root: true, .. })
    }
}

#[derive(Debug)]
struct Entry {
    block: Arc<Block>,
    in_arena: bool,
    number: u64,
}

#[derive(Debug)]
struct Arena {
    pool: Pool,
    window: L2Window,
}

#[derive(Debug, Default)]
struct Cache {
    entries: HashMap<Key, Entry>,
    /// The size of all the entries.
    bytes: usize,
    made: u64,
    arena: Option<Arena>,
}

#[derive(Debug)]
pub(crate) struct Tables {
    persists: bool,
    cache: Mutex<Cache>,
}

impl Tables {
    pub fn new(persists: bool) -> Self {
        Self { persists, cache: Mutex::default() }
    }

    /// The table for `key`. If it is new, `allocate` gives its block unless the arena does, and `fill`
    /// queues the work that writes its `bytes`. Neither runs under the lock.
    pub fn get(
        &self,
        memory: &Memory,
        (key, bytes): (Key, usize),
        allocate: &dyn Fn() -> Result<Block>,
        fill: &dyn Fn(&Block) -> Result<()>,
    ) -> Result<Arc<Block>> {
        if let Some(entry) = self.cache.lock().entries.get(&key) {
            return Ok(entry.block.clone());
        }
        let _span = tracing::debug_span!("make_table", bytes).entered();
        let placed = {
            let mut cache = self.cache.lock();
            cache.make_room(bytes);
            if key.is_hot() && self.persists { cache.place_in_arena(memory, bytes)? } else { None }
        };
        let in_arena = placed.is_some();
        let block = Arc::new(placed.map_or_else(allocate, Ok)?);
        fill(&block)?;
        let cache = &mut *self.cache.lock();
        let entry = cache.entries.entry(key).or_insert_with(|| {
            cache.bytes += block.bytes();
            cache.made += 1;
            Entry { block, in_arena, number: cache.made }
        });
        Ok(entry.block.clone())
    }

    /// The keys and sizes of all the tables, the oldest first.
    pub fn list(&self) -> Vec<(Key, usize)> {
        let cache = self.cache.lock();
        let mut entries: Vec<_> = cache.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.number);
        entries.into_iter().map(|(key, entry)| (*key, entry.block.bytes())).collect()
    }

    /// Those of `wanted` that have not been made. With an L2 window, its arena is allocated now.
    pub fn missing(&self, memory: &Memory, wanted: &[(Key, usize)]) -> Result<Vec<(Key, usize)>> {
        let mut cache = self.cache.lock();
        if self.persists && cache.arena.is_none() {
            cache.place_in_arena(memory, 0)?;
        }
        Ok(wanted.iter().copied().filter(|(key, _)| !cache.entries.contains_key(key)).collect())
    }

    /// The part of the arena that has been used.
    pub fn window(&self) -> Option<L2Window> {
        if !self.persists {
            return None;
        }
        self.cache.lock().arena.as_ref().map(|arena| arena.window)
    }

    /// Drops every table outside the arena, which stays where the streams' windows point.
    pub fn clear(&self) {
        let mut cache = self.cache.lock();
        cache.entries.retain(|_, entry| entry.in_arena);
        cache.bytes = cache.entries.values().map(|entry| entry.block.bytes()).sum();
    }

    /// A dry run's copies of `pool` and of these tables.
    pub fn dry_run(&self, pool: &Pool) -> (Pool, Self) {
        let cache = self.cache.lock();
        let mut entries = HashMap::new();
        let pool = cache.copy_pool(pool, false, &mut entries);
        let arena = cache.arena.as_ref().map(|arena| Arena {
            pool: cache.copy_pool(&arena.pool, true, &mut entries),
            window: arena.window,
        });
        let cache = Mutex::new(Cache { entries, arena, ..*cache });
        (pool, Self { persists: self.persists, cache })
    }
}

impl Cache {
    /// A dry run's copy of `pool`, which is the arena's or the context's. Adds its tables to `copies`.
    fn copy_pool(&self, pool: &Pool, is_arena: bool, copies: &mut HashMap<Key, Entry>) -> Pool {
        let own: Vec<_> =
            self.entries.iter().filter(|(_, entry)| entry.in_arena == is_arena).collect();
        let blocks: Vec<_> = own.iter().map(|(_, entry)| &*entry.block).collect();
        let (pool, blocks) = pool.dry_run(&blocks);
        for ((key, entry), block) in own.into_iter().zip(blocks) {
            copies.insert(*key, Entry { block: Arc::new(block), ..*entry });
        }
        pool
    }

    fn make_room(&mut self, bytes: usize) {
        while (self.bytes + bytes > MAX_BYTES || self.entries.len() >= MAX_TABLES)
            && let Some((&oldest, _)) = self.entries.iter().min_by_key(|(_, entry)| entry.number)
        {
            self.bytes -= self.entries.remove(&oldest).map_or(0, |entry| entry.block.bytes());
        }
    }

    fn place_in_arena(&mut self, memory: &Memory, bytes: usize) -> Result<Option<Block>> {
        let arena = match &mut self.arena {
            Some(arena) => arena,
            empty => {
                let block = memory.bytes(ARENA_BYTES, "twiddles in L2")?;
                // The arena's own pool knows nothing of work that earlier owners left on the block.
                block.region(Access::Write).wait()?;
                let window = L2Window { address: block.address(), bytes: 0 };
                let mut config = PoolConfig::default();
                config.block_size = SLAB_ALIGN;
                config.maximum = ARENA_BYTES;
                let pool = Pool::new(Arc::new(OneSlab(block)), config)?;
                pool.reserve(ARENA_BYTES, 0)?;
                empty.insert(Arena { pool, window })
            }
        };
        let Ok(layout) = Layout::from_size_align(bytes.max(SLAB_ALIGN), 32) else {
            return Ok(None);
        };
        match arena.pool.allocate(layout, "twiddles") {
            Ok(block) => {
                let end = (block.address() - arena.window.address) as usize + block.bytes();
                arena.window.bytes = arena.window.bytes.max(end);
                Ok(Some(block))
            }
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A block as the only slab of a pool whose minimum and maximum are its size.
struct OneSlab(Block);

// SAFETY: such a pool acquires once, and the block, which is aligned as a slab is, outlives it.
unsafe impl SlabSource for OneSlab {
    fn space(&self) -> Space {
        self.0.space()
    }

    fn acquire(&self, bytes: usize) -> Result<Option<u64>> {
        Ok((bytes == self.0.bytes()).then(|| self.0.address()))
    }

    unsafe fn release(&self, _address: u64, _bytes: usize) {}

    fn available(&self) -> usize {
        0
    }

    /// Tables are public, and their pool does not ask for wiping.
    unsafe fn wipe(&self, _block: &mut Block) -> Result<()> {
        Ok(())
    }
}
