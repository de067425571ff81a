//! A run that finds no memory for its workspace returns an error. This test has a process to
//! itself, since it replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use oxtorus_tfhe_cpu::{
    Arithmetic, Batch, ClientKey, CpuKey, Error, Gate, Order, Parameters, Program, SecretRng,
};

/// Above what a thread needs whatever the batch, and below the ciphertexts of every stage here.
const LARGE_BYTES: usize = 1 << 16;

/// How many more large allocations succeed.
static GRANTS: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Rationed;

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

// SAFETY: it passes each call on to the system's allocator, or reports a failure.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let take_grant = || GRANTS.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1));
        if layout.size() >= LARGE_BYTES && take_grant().is_err() {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's duties are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from the system's allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn every_large_allocation_of_a_run_may_fail() {
    let mut rng = SecretRng::insecure(1);
    // Compact bits pass through the most buffers, as they are rounded after the rotation.
    let set = Parameters::BOOL_128_FAST.modified(|set| set.lwe_dimension = 96).unwrap();
    let (program, bits) = (Program::gate(Gate::And), Vec::from_iter((0..200).map(|i| i % 3 == 0)));
    for order in [Order::SwitchFirst, Order::RotateFirst] {
        let client = ClientKey::generate(set.with_order(order), &mut rng);
        let key = CpuKey::new(&client.server_key(&mut rng), Arithmetic::Fft).unwrap();
        let input = client.encrypt_bits(&bits, &mut rng).expand();
        let mut output = Batch::zeroed(input.shape(), input.len());
        for grants in 0.. {
            GRANTS.store(grants, SeqCst);
            let result = key.run(&program, bits.len(), &[&input, &input], &mut output);
            GRANTS.store(usize::MAX, SeqCst);
            match result {
                Err(Error::OutOfMemory { .. }) => {}
                Ok(()) if grants > 0 => break,
                other => panic!("{order:?} with {grants} large allocations: {other:?}"),
            }
        }
        assert_eq!(client.decrypt_bits(&output).unwrap(), bits);
    }
}
