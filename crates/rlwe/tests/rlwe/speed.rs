//! One core against SEAL, on the same keys and ciphertexts. `cargo xtask seal-speed` runs this.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use oxtorus_rlwe::seal::Codec;
use oxtorus_rlwe::{Backend, ClientKey, Evaluator, Keys, Parameters};

use crate::memory::on_one_thread;
use crate::peer::Peer;

/// The two sides take turns, and each keeps its best.
const ROUNDS: usize = 7;

/// CPU time, which other work on the machine hardly changes.
fn thread_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// Prints both times of each operation, and returns how many SEAL did faster.
fn race(preset: &str) -> usize {
    let (peer, parameters) = (Peer::new(), Parameters::preset(preset).unwrap());
    let (codec, client) =
        (Codec::new(&parameters).unwrap(), ClientKey::generate(&parameters).unwrap());
    let key = client.server_key_with(&Keys::new().rotations([1])).unwrap();
    peer.write("params.seal", Ok(codec.write_parameters()));
    peer.write("relin_keys.seal", codec.write_relinearization_keys(&key));
    peer.write("galois_keys.seal", codec.write_galois_keys(&key));
    let [a, b] = ["a", "b"].map(|name| {
        peer.write(
            &format!("{name}.seal"),
            codec.write_ciphertexts(&client.encrypt(&[1, 2]).unwrap()),
        );
        peer.ciphertext(&codec, name)
    });
    let server = Evaluator::new(&key, &Backend::cpu()).unwrap();
    let mut seal =
        peer.command("timer").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut requests, replies) = (seal.stdin.take().unwrap(), seal.stdout.take().unwrap());
    let (mut replies, mut losses) = (BufReader::new(replies).lines(), 0);
    for operation in ["mul-relin", "rotate"] {
        let run = || match operation {
            "rotate" => server.manual().rotate(&a, 1).unwrap(),
            _ => server.manual().multiply_relinearize(&a, &b).unwrap(),
        };
        let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..ROUNDS {
            writeln!(requests, "{operation}").unwrap();
            theirs = theirs.min(replies.next().unwrap().unwrap().parse().unwrap());
            let start = thread_seconds();
            drop(run());
            ours = ours.min(thread_seconds() - start);
        }
        let [our_words, their_words] = [run(), peer.ciphertext(&codec, operation)]
            .map(|x| codec.write_ciphertexts(&x).unwrap());
        assert!(our_words == their_words, "{preset} {operation}");
        println!(
            "{preset:<16} {operation:<10} {:7.2} ms, SEAL {:7.2} ms",
            1e3 * ours,
            1e3 * theirs
        );
        losses += usize::from(ours > theirs);
    }
    drop(requests);
    assert!(seal.wait().unwrap().success());
    losses
}

#[test]
#[ignore = "needs the Python package tenseal, and takes a minute"]
fn one_core_is_as_fast_as_seal() {
    let presets = Parameters::PRESETS.iter().copied().filter(|name| name.contains("-seal-"));
    assert_eq!(on_one_thread(|| presets.map(race).sum::<usize>()), 0);
}
