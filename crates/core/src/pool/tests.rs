use allocator_api2::vec;
use proptest::prelude::*;

use super::*;
use crate::ErrorKind;
use crate::hal::{Access, Moment, Timeline};
use crate::memory::Lazy;

const BLOCK: usize = 4096;

fn config(maximum: usize) -> PoolConfig {
    PoolConfig { block_size: BLOCK, maximum, growth: 16 * BLOCK, wipe: false }
}

fn host_pool(config: PoolConfig) -> Pool {
    Pool::new(Arc::new(HostSlabs::new()), config).unwrap()
}

fn bytes(size: usize) -> Layout {
    Layout::from_size_align(size, 1).unwrap()
}

#[derive(Clone, Debug)]
enum Step {
    Allocate(Layout),
    Free(usize),
    Use(usize, usize),
    Trim,
}

fn step() -> impl Strategy<Value = Step> {
    let layout = (0..18u32, any::<usize>(), 0..15u32).prop_map(|(scale, size, align)| {
        Layout::from_size_align(size % (1 << scale), 1 << align).unwrap()
    });
    prop_oneof![
        6 => layout.prop_map(Step::Allocate),
        5 => any::<usize>().prop_map(Step::Free),
        5 => (any::<usize>(), 0..3usize).prop_map(|(block, stream)| Step::Use(block, stream)),
        1 => Just(Step::Trim),
    ]
}

/// Runs `steps` against a list of the live blocks and a list of all queued work, and returns the
/// statistics after each step.
fn run_against_model(pool: &Pool, steps: &[Step]) -> Vec<MemoryStats> {
    let streams: [Arc<Lazy>; 3] = Default::default();
    let mut live = Vec::<Block>::new();
    let mut queued = Vec::<(std::ops::Range<u64>, usize, u64)>::new();
    let overlap = |a: &std::ops::Range<u64>, b: &std::ops::Range<u64>| {
        a.start.max(b.start) < a.end.min(b.end)
    };
    let mut history = Vec::new();
    for (tick, step) in (1..).zip(steps) {
        match *step {
            Step::Allocate(layout) => match pool.allocate(layout, "model") {
                Ok(mut block) => {
                    assert_eq!(block.bytes(), layout.size());
                    assert!(block.address().is_multiple_of(layout.align() as u64));
                    assert!(live.iter().all(|other| !overlap(&other.range(), &block.range())));
                    let inherited = block.pending();
                    for (range, stream, tick) in &queued {
                        let stream = &*streams[*stream];
                        let waits = inherited.0.iter().any(|m| m.is_on(stream) && m.tick >= *tick);
                        assert!(waits || stream.reached(*tick) || !overlap(range, &block.range()));
                    }
                    live.push(block);
                }
                Err(error) => {
                    assert_eq!(error.bytes_needed(), Some(layout.size()));
                    assert!(pool.stats().largest_free_run < layout.size() + layout.align());
                }
            },
            Step::Free(index) if !live.is_empty() => drop(live.swap_remove(index % live.len())),
            Step::Use(index, stream) if !live.is_empty() => {
                let block = &live[index % live.len()];
                let moment = Moment { timeline: streams[stream].clone(), tick };
                // SAFETY: no work is really queued, and a read replaces no other stream's work.
                unsafe { block.region(Access::Read).mark(&moment) };
                queued.push((block.range(), stream, tick));
            }
            _ => pool.trim().unwrap(),
        }
        let stats = pool.stats();
        let mut sizes: Vec<_> = live.iter().map(Block::bytes).filter(|&size| size > 0).collect();
        sizes.sort_by(|a, b| b.cmp(a));
        assert_eq!(stats.blocks.iter().map(|block| block.bytes).collect::<Vec<_>>(), sizes);
        assert!(sizes.iter().sum::<usize>() <= stats.live && stats.live <= stats.reserved);
        history.push(stats);
    }
    drop(live);
    pool.trim().unwrap();
    assert_eq!((pool.stats().live, pool.stats().reserved), (0, 0));
    history
}

proptest! {
    #![proptest_config(crate::seeded::cases(256))]

    #[test]
    fn pools_follow_the_model_and_a_dry_run_follows_them(
        steps in prop::collection::vec(step(), 1..150),
        blocks in 1..200usize,
    ) {
        let capped = host_pool(config(blocks * BLOCK));
        let (dry, _) = capped.dry_run(&[]);
        let history = run_against_model(&capped, &steps);
        prop_assert!(capped.stats().peak_reserved <= blocks * BLOCK);
        prop_assert_eq!(run_against_model(&dry, &steps), history);

        let unlimited = host_pool(config(usize::MAX));
        let history = run_against_model(&unlimited, &steps);
        let just_enough = host_pool(config(unlimited.stats().peak_reserved));
        prop_assert_eq!(run_against_model(&just_enough, &steps), history);
    }
}

#[test]
fn exhaustion_names_the_sizes_and_passes() {
    let pool = host_pool(config(4 * BLOCK));
    let held = pool.allocate(bytes(3 * BLOCK), "trace").unwrap();
    let error = pool.allocate(bytes(2 * BLOCK), "quotient").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert_eq!((error.bytes_needed(), error.bytes_free()), (Some(2 * BLOCK), Some(BLOCK)));
    let message = error.to_string();
    assert!(["quotient", "trace", "cap of 16 KiB"].iter().all(|part| message.contains(part)));
    drop(held);
    pool.allocate(bytes(4 * BLOCK), "quotient").unwrap();
    let error = host_pool(config(usize::MAX)).allocate(bytes(isize::MAX as usize), "huge");
    assert_eq!(error.unwrap_err().kind(), ErrorKind::OutOfMemory);
}

#[test]
fn the_minimum_survives_a_trim() {
    let pool = host_pool(config(8 * BLOCK));
    assert_eq!(pool.reserve(9 * BLOCK, 0).unwrap_err().kind(), ErrorKind::OutOfMemory);
    pool.reserve(4 * BLOCK, BLOCK).unwrap();
    pool.reserve(4 * BLOCK, BLOCK).unwrap();
    pool.trim().unwrap();
    assert_eq!((pool.stats().reserved, pool.stats().largest_free_run), (4 * BLOCK, 3 * BLOCK));
}

#[test]
fn a_stand_in_frees_its_bits_only_in_the_dry_pool() {
    let pool = host_pool(config(BLOCK));
    let block = pool.allocate(bytes(BLOCK), "table").unwrap();
    let (dry, stand_ins) = pool.dry_run(&[&block]);
    assert!(dry.allocate(bytes(1), "more").is_err());
    drop(stand_ins);
    assert!(dry.allocate(bytes(1), "more").is_ok());
    assert_eq!(pool.stats().live, BLOCK);
}

#[test]
fn wiping_clears_what_the_next_owner_gets() {
    for wipe in [false, true] {
        let pool = HostPool::new(host_pool(PoolConfig { wipe, ..config(BLOCK) })).unwrap();
        let mut secret = vec::Vec::new_in(pool.clone());
        secret.resize(BLOCK, 7u8);
        drop(secret);
        let next = vec::Vec::<u8, _>::with_capacity_in(BLOCK, pool);
        // SAFETY: the pool has only this block, which was filled above.
        let found = unsafe { std::slice::from_raw_parts(next.as_ptr(), BLOCK) };
        assert_eq!(found, [if wipe { 0 } else { 7 }; BLOCK]);
    }
}

/// Calls back from within each of its calls that may wait for a GPU.
struct Slow(HostSlabs, Mutex<Option<Box<dyn Fn() + Send>>>);

impl Slow {
    fn call_back(&self) {
        self.1.lock().iter().for_each(|meanwhile| meanwhile());
    }
}

impl fmt::Debug for Slow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

// SAFETY: the slabs are those of `HostSlabs`.
unsafe impl SlabSource for Slow {
    fn space(&self) -> Space {
        self.0.space()
    }

    fn acquire(&self, bytes: usize) -> Result<Option<u64>> {
        self.call_back();
        self.0.acquire(bytes)
    }

    unsafe fn release(&self, address: u64, bytes: usize) {
        self.call_back();
        // SAFETY: the caller's promise.
        unsafe { self.0.release(address, bytes) }
    }

    fn available(&self) -> usize {
        self.0.available()
    }

    unsafe fn wipe(&self, block: &mut Block) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.wipe(block) }
    }
}

#[test]
fn others_allocate_and_free_while_the_pool_grows_or_shrinks() {
    let source = Arc::new(Slow(HostSlabs::new(), Mutex::default()));
    let pool = Pool::new(source.clone(), config(usize::MAX)).unwrap();
    let _keeps_a_slab = pool.allocate(bytes(BLOCK), "kept").unwrap();
    let (other, (done, results)) = (pool.clone(), std::sync::mpsc::channel());
    *source.1.lock() = Some(Box::new(move || {
        done.send(other.allocate(bytes(BLOCK), "meanwhile").is_ok()).unwrap();
    }));
    drop(pool.allocate(bytes(100 * BLOCK), "large").unwrap());
    pool.trim().unwrap();
    *source.1.lock() = None;
    assert_eq!(Vec::from_iter(results), [true; 2]);
}

#[test]
fn an_outgrown_slab_of_pages_is_replaced_with_room_to_spare() {
    let slabs = |page| {
        let source = DrySlabs::new(usize::MAX).with_pages(page);
        let pool = Pool::new(Arc::new(source), config(usize::MAX)).unwrap();
        [100, 110, 160, 1000].map(|blocks| {
            drop(pool.allocate(bytes(blocks * BLOCK), "job").unwrap());
            pool.stats().reserved / BLOCK
        })
    };
    assert_eq!(slabs(Some(BLOCK)), [100, 165, 165, 1000]);
    assert_eq!(slabs(None), [100, 110, 160, 1000]);
}
