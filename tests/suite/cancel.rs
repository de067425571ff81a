//! Every kind of run ends soon after it is cancelled, and its evaluator goes on working.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use oxtorus::{
    Arithmetic, Backend, Cancel, Circuit, Error, Function, Gate, Operand, Table, Uint, params,
};

use crate::support::{Parties, Platform, fetch, random_gates, shortened};

test_on!([cpu, emulated, card]: [
    gates,
    lookups,
    calls_on_a_stream,
    circuits,
    typed_calls,
    a_run_that_is_watched_gives_the_same_ciphertexts,
]);

/// The processor time that this process has had.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Cancels `run` while it works. Left alone, it must take far longer than the wait.
#[track_caller]
fn assert_cancels<T: Debug>(platform: Platform, run: impl FnOnce(&Cancel) -> oxtorus::Result<T>) {
    // Other tests share the processor, and an emulated wave takes long.
    let allowed = Duration::from_secs(match platform {
        Platform::Card => 1,
        Platform::Cpu => 5,
        Platform::Emulated => 120,
    });
    let cancel = Cancel::new();
    let (outcome, delay) = thread::scope(|scope| {
        let signal = scope.spawn(|| {
            thread::sleep(Duration::from_millis(100));
            cancel.cancel();
            (Instant::now(), processor_time())
        });
        let outcome = run(&cancel);
        let (signalled, worked) = signal.join().unwrap();
        let (waited, worked) = (signalled.elapsed(), processor_time() - worked);
        // Without a card all delay is our own work, and time that other processes take is none of it.
        (outcome, platform.pick(waited.min(worked), waited))
    });
    assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
    println!("ended {delay:?} after the signal");
    assert!(delay < allowed, "it took {delay:?} to end");
}

fn parties(platform: Platform) -> Parties {
    match platform {
        Platform::Cpu => Parties::new(params::TOY, &platform.backend(), 1),
        _ => Parties::for_gates(platform),
    }
}

fn assert_usable(parties: &Parties) {
    let operands = parties.operands(5, 2);
    let [x, y, _] = operands.all();
    parties.assert_decrypts(&parties.server.nand(x, y).unwrap(), &operands.expected(&[Gate::Nand]));
}

fn gates(platform: Platform) {
    let parties = parties(platform);
    let len = platform.pick(8000, 300_000);
    let (x, mixed) = (parties.client.encrypt_bits(&vec![true; len]), random_gates(len, 1));
    let server = |cancel: &Cancel| parties.server.cancelled_by(cancel);
    assert_cancels(platform, |cancel| server(cancel).mux(&x, &x, &x));
    assert_cancels(platform, |cancel| server(cancel).gates(&mixed, &[&x, &x, &x]));
    assert_usable(&parties);
}

fn lookups(platform: Platform) {
    let set = platform.pick(shortened(params::LUT_128, 8), params::LUT_128);
    let Parties { client, server, .. } = Parties::new(set, &platform.backend(), 1);
    let x = client.encrypt_small(&vec![3; platform.pick(3000, 100_000)], 15).unwrap();
    let square = Table::from_fn(|x| x * x % 16).unwrap();
    assert_cancels(platform, |cancel| server.cancelled_by(cancel).lookup(&x, &square));
    let few = server.lookup(&x.slice(0..2).unwrap(), &square).unwrap();
    assert_eq!(client.decrypt_small(&few).unwrap(), [9, 9]);
}

/// The time includes that of the work which the device still has when the call returns.
fn calls_on_a_stream(platform: Platform) {
    let parties = parties(platform);
    for len in [1, platform.pick(8000, 500_000)] {
        let x = parties.client.encrypt_bits(&vec![true; len]);
        let x = parties.server.stream().unwrap().upload(&x).unwrap();
        assert_cancels(platform, |cancel| {
            let stream = parties.server.cancelled_by(cancel).stream()?;
            let outcome = (0..100_000).try_for_each(|_| stream.mux(&x, &x, &x).map(drop));
            stream.synchronize().and(outcome)
        });
        let stream = parties.server.stream().unwrap();
        parties.assert_decrypts(&fetch(&stream, &stream.slice(&x, 0..1).unwrap()), &[true]);
    }
    assert_usable(&parties);
}

/// `y` is the XOR of all earlier values of `x`.
const PARITY: &[u8] =
    b".model m\n.inputs x\n.outputs y\n.latch next y 0\n.names x y next\n01 1\n10 1\n.end\n";
/// `y` is the last value of `x`, with no bootstrap.
const DELAY: &[u8] = b".model m\n.inputs x\n.outputs y\n.latch x y 0\n.end\n";

fn circuits(platform: Platform) {
    let parties = parties(platform);
    let (x, stream) = (parties.client.encrypt_bits(&[true]), parties.server.stream().unwrap());
    let resident = stream.upload(&x).unwrap();
    for blif in [PARITY, DELAY] {
        let plan = parties.server.compile(&Circuit::parse(blif).unwrap()).unwrap();
        for instances in [1, platform.pick(500, 100_000)] {
            assert_cancels(platform, |cancel| {
                let run = plan.with_inputs([("x", &x)]).instances(instances);
                run.cycles(1 << 40).cancelled_by(cancel).run()
            });
        }
        assert_cancels(platform, |cancel| {
            let run = plan.with_inputs([("x", &resident)]).cycles(1 << 40);
            run.cancelled_by(cancel).run_on(&stream)
        });
        let outputs = plan.with_inputs([("x", &x)]).cycles(2).run().unwrap();
        parties.assert_decrypts(&outputs["y"], &[true]);
    }
}

fn typed_calls(platform: Platform) {
    let Parties { client, server, .. } = parties(platform);
    let product = Function::build(|a: Uint<8>, b: Uint<8>| a * b).unwrap();
    let product = product.compile(&server).unwrap();
    let many = client.encrypt_many::<Uint<8>>(&vec![3; platform.pick(200, 20_000)]).unwrap();
    assert_cancels(platform, |cancel| product.cancelled_by(cancel).call_many((&many, &many)));

    let reports = Arc::new(Mutex::new(Vec::new()));
    let seen = reports.clone();
    let watched = product.on_progress(move |step| seen.lock().unwrap().push(step));
    let (a, b) = (client.encrypt(6).unwrap(), client.encrypt(7).unwrap());
    assert_eq!(client.decrypt(&watched.call((&a, &b)).unwrap()).unwrap(), 42);
    let reports = reports.lock().unwrap();
    let total = product.plan(1).unwrap().mapped().bootstraps() as u64;
    assert!(reports.is_sorted_by(|a, b| a.done < b.done));
    assert_eq!(reports.last().map(|last| (last.done, last.total)), Some((total, total)));
}

fn a_run_that_is_watched_gives_the_same_ciphertexts(platform: Platform) {
    let parties = parties(platform);
    let x = parties.operands(platform.pick(9, 70) * parties.server.wave() + 1, 3);
    let run = |server: &oxtorus::Evaluator| {
        let stream = server.stream().unwrap();
        let [x, y, _] = x.upload(&stream);
        let timed = |_| {
            let start = Instant::now();
            stream.nand(&x, &y).and_then(|_| stream.synchronize()).unwrap();
            start.elapsed()
        };
        let fastest = (0..platform.pick(0, 9)).map(timed).min().unwrap_or_default();
        (fetch(&stream, &stream.nand(&x, &y).unwrap()), fastest.as_secs_f64())
    };
    let (plain, watched) =
        (run(&parties.server), run(&parties.server.cancelled_by(&Cancel::new())));
    assert_eq!(plain.0, watched.0);
    println!("{} s, and {} s when it can be cancelled", plain.1, watched.1);
}

/// Between two stores of its results a thread takes 256 ciphertexts through the key, which on the
/// NTT lasts many seconds.
#[test]
fn the_cpu_stops_inside_a_rotation() {
    let backend = Backend::cpu().arithmetic(Arithmetic::Ntt);
    let parties = Parties::new(params::BOOL_128, &backend, 1);
    let x = parties.client.encrypt_bits(&vec![true; 256 * parties.server.wave()]);
    assert_cancels(Platform::Cpu, |cancel| parties.server.cancelled_by(cancel).nand(&x, &x));
}

#[test]
fn a_batch_that_is_partly_overwritten_has_the_greater_noise_weight() {
    let parties = parties(Platform::Cpu);
    let stream = parties.server.stream().unwrap();
    let mut x = stream.upload(&parties.client.encrypt_bits(&vec![true; 8000])).unwrap();
    let one = fetch(&stream, &stream.slice(&x, 0..1).unwrap());
    let selected = parties.server.mux(&one, &one, &one).unwrap();
    assert!(selected.noise_weight() > one.noise_weight());
    assert_cancels(Platform::Cpu, |cancel| {
        let stream = parties.server.cancelled_by(cancel).stream()?;
        stream.gate_into(&mut x, Gate::Mux, &[Operand::Output; 3])
    });
    assert_eq!(fetch(&stream, &x).noise_weight(), selected.noise_weight());
}
