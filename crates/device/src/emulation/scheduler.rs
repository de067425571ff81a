//! Runs the threads of a block as coroutines.
//!
//! Each thread runs as far as it can before the next starts, the schedule that a missing barrier
//! is least likely to survive.

use std::cell::{Cell, RefCell};
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use super::block::{BLOCK, Block, NAMED_BARRIERS, POISON, with_block};
use crate::{Kernel, WARP};

/// Room for a panic's backtrace too. Pages that stay untouched cost nothing.
const STACK_BYTES: usize = 512 << 10;

thread_local! {
    static RUNNING: Cell<*const Yielder<(), ()>> = const { Cell::new(ptr::null()) };
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn suspend() {
    let yielder = RUNNING.get();
    // SAFETY: only a running coroutine gets here, and it set `RUNNING` to its own yielder when it
    // started or last resumed.
    unsafe { (*yielder).suspend(()) };
    RUNNING.set(yielder);
}

/// Runs `blocks` blocks of a kernel on this thread, one after another.
///
/// # Safety
/// Every [`Global`](crate::Global) in `arguments` must describe host memory that is valid, and
/// that nothing else writes, until this returns.
///
/// # Panics
/// If the kernel accesses memory out of bounds, or a barrier is never completed.
pub unsafe fn emulate<A: Copy + 'static>(
    kernel: Kernel<A>,
    blocks: u32,
    shared_bytes: u32,
    arguments: A,
) {
    struct EndOfLaunch;
    impl Drop for EndOfLaunch {
        fn drop(&mut self) {
            BLOCK.set(None);
        }
    }
    let _end = EndOfLaunch;
    let body = kernel.body.expect("`kernel!` keeps the body under this feature");
    let threads = kernel.threads;
    for index in 0..blocks {
        BLOCK.set(Some(Block {
            index,
            threads,
            memory: vec![POISON; shared_bytes as usize],
            exchanged: vec![[0; 6]; threads as usize],
            waiting: vec![Vec::new(); (NAMED_BARRIERS + threads.div_ceil(WARP)) as usize],
            ready: (0..threads).collect(),
            ..Block::default()
        }));
        run_block(kernel.name, threads, move || body(&arguments));
    }
}

fn run_block(name: &str, threads: u32, body: impl Fn() + Copy + 'static) {
    let mut coroutines: Vec<Coroutine<(), (), ()>> = (0..threads)
        .map(|_| {
            let stack = SPARE_STACKS
                .with_borrow_mut(Vec::pop)
                .unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("no memory for a stack"));
            Coroutine::with_stack(stack, move |yielder, ()| {
                RUNNING.set(yielder);
                body();
            })
        })
        .collect();
    while let Some(thread) = with_block(|block| block.ready.pop()) {
        with_block(|block| block.running = thread);
        coroutines[thread as usize].resume(());
    }
    assert!(coroutines.iter().all(Coroutine::done), "{name}: threads wait at a barrier for ever");
    let copying = with_block(|block| block.arrivals.values().any(|slot| slot.in_flight.is_some()));
    assert!(!copying, "{name}: the block exits during a background copy");
    SPARE_STACKS.with_borrow_mut(|spare| {
        spare.extend(coroutines.into_iter().map(Coroutine::into_stack));
    });
}
