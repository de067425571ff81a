//! Users of one card share its resources, with each other and with other libraries.

use oxtorus_driver::Error;

use crate::*;

#[test]
fn users_of_a_card_share_its_pool_pinned_memory_and_kernels() {
    let emulator = Emulator::default();
    let driver = emulator.start().unwrap();
    let gpus = [(); 10].map(|()| Gpu::open_on(&driver, 0, Options::default()).unwrap());
    for gpu in &gpus {
        assert_eq!(round_trip(gpu), Ok(42));
    }
    assert_eq!(emulator.calls("cuMemPoolCreate"), 1);
    assert_eq!(emulator.calls("cuModuleLoadData"), 1);
    assert!(emulator.calls("cuMemAllocHost_v2") <= 2);
}

#[test]
fn each_user_has_its_own_limit_and_data() {
    let driver = Emulator::default().start().unwrap();
    let options = Options { memory_limit: Some(1000), ..Options::default() };
    let [first, second] =
        [(); 2].map(|()| Gpu::open_on(&driver, 0, options).unwrap().stream().unwrap());
    let held = first.allocate::<u32>(200).unwrap();
    let refusal = first.allocate::<u32>(200).unwrap_err();
    assert_eq!(refusal, Error::OutOfMemory { needed: 800, free: 200 });
    second.allocate::<u32>(200).unwrap();
    assert_eq!(second.download(&held, 0..1).unwrap_err(), Error::WrongDevice);
}

#[test]
fn everything_is_released_with_the_last_user() {
    for emulator in both_kinds_of_memory() {
        let gpu = open(&emulator).unwrap();
        round_trip(&gpu).unwrap();
        assert!(emulator.live_objects() > 0);
        drop(gpu);
        assert_eq!(emulator.live_objects(), 0);
    }
}

#[test]
fn the_pool_keeps_scratch_space_however_much_is_in_use() {
    const MIB: u64 = 1 << 20;
    let emulator = with_card(Model { memory_bytes: 64 * MIB, ..Emulator::SMALL_HOPPER });
    let stream = open(&emulator).unwrap().stream().unwrap();
    let keys = stream.allocate::<u8>(20 << 20).unwrap();
    assert_eq!(emulator.pool_threshold(), 28 * MIB);
    drop(keys);
    assert_eq!(emulator.pool_threshold(), 8 * MIB);
}

#[test]
fn a_stream_that_is_put_aside_is_synchronized_only_if_idle() {
    let emulator = Emulator::default();
    let stream = open(&emulator).unwrap().stream().unwrap();
    let waits = || emulator.calls("cuStreamSynchronize");
    let mut buffer = stream.allocate::<u8>(100).unwrap();
    stream.zero(&mut buffer).unwrap();
    stream.settle();
    assert_eq!(waits(), 0);

    drop(buffer);
    stream.record().unwrap().wait().unwrap();
    stream.settle();
    assert_eq!(waits(), 1);
}

#[test]
fn without_pools_freed_memory_is_used_again_or_given_up() {
    let model = Model { has_pools: false, memory_bytes: 8 << 20, ..Emulator::SMALL_HOPPER };
    let emulator = with_card(model);
    let stream = open(&emulator).unwrap().stream().unwrap();
    for extra in 1..10 {
        stream.allocate::<u8>((512 << 10) + extra).unwrap();
    }
    assert_eq!(emulator.calls("cuMemAlloc_v2"), 1);
    assert_eq!(stream.gpu().free_memory(), Ok(8 << 20));
    stream.allocate::<u8>(8 << 20).unwrap();
}

#[test]
fn the_callers_context_is_restored() {
    let emulator = Emulator::default();
    assert!(Emulator::keeps_foreign_context(|| {
        let gpu = open(&emulator).unwrap();
        assert_eq!(round_trip(&gpu), Ok(42));
        emulator.fail("cuLaunchKernel", 1);
        round_trip(&gpu).unwrap_err();
    }));
}
