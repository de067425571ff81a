//! Functions of encrypted integers. Every operator is tested in the clear in `oxtorus-circuit`.

use oxtorus::{Function, Int, Uint};
use rand::RngExt;

use crate::support::{Parties, Platform, fetch, rng};

test_on!([cpu]: [results_feed_further_calls, operators_equal_rust_s]);
test_on!([emulated]: [results_feed_further_calls]);
test_on!([card]: [results_feed_further_calls, operators_equal_rust_s, the_form_follows_the_batch]);

/// Results of every noise weight, and one ciphertext as both arguments, stay on the device.
fn results_feed_further_calls(platform: Platform) {
    let Parties { client, server, .. } = Parties::for_gates(platform);
    let step = Function::build(|a: Uint<3>, b: Uint<3>| (a.max(b), a + b)).unwrap();
    let (step, stream) = (step.compile(&server).unwrap(), server.stream().unwrap());
    let start = stream.upload(&client.encrypt(3).unwrap()).unwrap();
    let batch = stream.upload(&client.encrypt_many(&[1, 7]).unwrap()).unwrap();

    let (three, six) = step.call_on(&stream, (&start, &start)).unwrap();
    let (larger, _) = step.call_many_on(&stream, (&batch, &three)).unwrap();
    let (_, sums) = step.call_many_on(&stream, (&six, &larger)).unwrap();
    assert_eq!(client.decrypt_many(&fetch(&stream, &sums)).unwrap(), [1, 5]);
}

/// On a card, one instance takes the shallow form and many take the small one.
fn operators_equal_rust_s(platform: Platform) {
    let Parties { client, server, .. } = Parties::for_gates(platform);
    let function = Function::build(|[a, b]: [Int<16>; 2]| {
        let (sum, overflow) = a.overflowing_add(b);
        let words = [sum, a * b - 3, a / (b | 1), a % 10, a.min(b).abs(), a >> b.cast_unsigned()];
        [(words, overflow, a.count_ones())]
    });
    let function = function.unwrap().compile(&server).unwrap();
    let expected = |&[a, b]: &[i16; 2]| {
        let (sum, overflow) = a.overflowing_add(b);
        let (product, quotient) = (a.wrapping_mul(b).wrapping_sub(3), a.wrapping_div(b | 1));
        let words =
            [sum, product, quotient, a % 10, a.min(b).wrapping_abs(), a.wrapping_shr(b as u32)];
        [(words, overflow, a.count_ones())]
    };
    let mut rng = rng(0);
    for instances in [1, platform.pick(3, 200)] {
        let pairs: Vec<[i16; 2]> = (0..instances).map(|_| rng.random()).collect();
        let results =
            function.call_many(&client.public_key().encrypt_many(&pairs).unwrap()).unwrap();
        assert_eq!(
            client.decrypt_many(&results).unwrap(),
            Vec::from_iter(pairs.iter().map(expected))
        );
    }
}

fn the_form_follows_the_batch(platform: Platform) {
    let add = Function::build(|a: Uint<64>, b: Uint<64>| a + b).unwrap();
    let add = add.compile(&Parties::for_gates(platform).server).unwrap();
    assert!(add.plan(1).unwrap().mapped().depth() <= 7);
    assert!(add.plan(4096).unwrap().mapped().bootstraps() <= 127);
}
