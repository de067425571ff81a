//! Files that TFHEpp wrote, from `../shared/tfhepp` or the folder that `OXTORUS_SHARED` names.

use oxtorus::file::Summary;
use oxtorus::params::{self, Order, Security};
use oxtorus::tfhepp::{self, FileKind, Level};
use oxtorus::{Arithmetic, Bits, ClientKey, Evaluator, Gate, PublicKey, ServerKey};
use oxtorus_testing::{needs, shared};

use crate::support::{Platform, assert_refused};

test_on!([cpu, emulated, card]: [#[oxtorus_testing::needs(shared)] gates_reproduce_all_224_outputs_word_for_word]);

/// The order of the gates in `lvl*_gates.bin`, each on eight elements.
const GATES: [Gate; 14] = {
    use Gate::*;
    [Nand, Nor, Xnor, And, Or, Xor, AndNY, AndYN, OrNY, OrYN, Mux, NMux, Not, Copy]
};
const LEVELS: [(&str, Order); 2] = [("lvl0", Order::RotateFirst), ("lvl1", Order::SwitchFirst)];

/// In the n32 EvalKey: the start of the slots, and the bytes of its two arrays.
const SLOTS: usize = 113;
const BOOTSTRAPPING_BYTES: usize = 16 * 3 * 6 * 2 * 1024 * 4;
const KEY_SWITCHING_BYTES: usize = 1024 * 7 * 2 * 33 * 2;

macro_rules! sample {
    ($($path:tt)+) => {
        std::fs::read(shared!("tfhepp").join(format!($($path)+))).unwrap()
    };
}

fn gates_reproduce_all_224_outputs_word_for_word(platform: Platform) {
    let key = tfhepp::server_key(&sample!("n32/eval.key"), None).unwrap();
    let gates: Vec<Gate> = GATES.iter().flat_map(|&gate| [gate; 8]).collect();
    let both = [Arithmetic::Fft, Arithmetic::Ntt];
    for &arithmetic in if platform == Platform::Emulated { &both[..1] } else { &both } {
        let mut equal = 0;
        for (level, order) in LEVELS {
            let files = [
                sample!("n32/{level}_a.bin"),
                sample!("n32/{level}_b.bin"),
                sample!("n32/{level}_c.bin"),
            ];
            let [a, b, c] =
                files.map(|file| tfhepp::bits(&file, &key).unwrap().slice(0..8).unwrap());
            // TFHEpp's MUX is c ? a : b.
            let operands =
                GATES.map(|gate| if gate.arity() == 3 { [&c, &a, &b] } else { [&a, &b, &c] });
            let inputs = [0, 1, 2].map(|i| Bits::concat(&operands.map(|three| three[i])).unwrap());
            let backend = platform.backend().arithmetic(arithmetic);
            let server = Evaluator::new(&key.with_order(order), &backend).unwrap();
            let ours = server.gates(&gates, &inputs.each_ref()).unwrap();

            let file = sample!("n32/{level}_gates.bin");
            let theirs = tfhepp::bits(&file, &key).unwrap();
            for (index, gate) in gates.iter().enumerate() {
                let [ours, theirs] =
                    [&ours, &theirs].map(|all| all.slice(index..index + 1).unwrap());
                assert!(ours == theirs, "{level}, {arithmetic:?}: {gate} on element {}", index % 8);
                equal += 1;
            }
            assert!(tfhepp::vector(&ours).unwrap() == file);
        }
        assert_eq!(equal, 224);
    }
}

fn decrypt(key: &ClientKey, file: &[u8]) -> String {
    let bits = tfhepp::bits(file, key).unwrap();
    let key = key.with_order(bits.parameters().order()).unwrap();
    key.decrypt_bits(&bits).unwrap().iter().map(|&bit| if bit { '1' } else { '0' }).collect()
}

#[needs(shared)]
#[test]
fn the_default_set_decrypts_at_both_levels() {
    let key = tfhepp::client_key(&sample!("n630/secret.key"), Level::One).unwrap();
    assert_eq!(key.parameters(), params::TFHEPP);
    let [a, b, c] = ["0110100100001101", "0011001111110101", "1110001000100001"];
    let bit = |text: &str, index| text.as_bytes()[index] == b'1';
    let outputs = GATES.iter().flat_map(|gate| {
        let operands = if gate.arity() == 3 { [c, a, b] } else { [a, b, c] };
        (0..8).map(move |i| if gate.apply(operands.map(|text| bit(text, i))) { '1' } else { '0' })
    });
    let outputs: String = outputs.collect();
    for (level, _) in LEVELS {
        for (name, bits) in [("a", a), ("b", b), ("c", c), ("single", "0"), ("gates", &outputs)] {
            assert_eq!(decrypt(&key, &sample!("n630/{level}_{name}.bin")), bits, "{level}_{name}");
        }
    }
    assert_eq!(decrypt(&key, &sample!("n630/lvl0_a_keyswitched.bin")), a);
}

#[needs(shared)]
#[test]
fn a_server_key_made_from_their_secret_computes_on_their_ciphertexts() {
    for level in [Level::One, Level::Two] {
        let client = tfhepp::client_key(&sample!("n32/secret.key"), level).unwrap();
        let client = client.with_order(Order::RotateFirst).unwrap();
        let server = Evaluator::new(&client.server_key(), &Platform::Cpu.backend()).unwrap();
        let [a, b] = [sample!("n32/lvl0_a.bin"), sample!("n32/lvl0_b.bin")]
            .map(|file| tfhepp::bits(&file, &client).unwrap());
        let nand = tfhepp::vector(&server.nand(&a, &b).unwrap()).unwrap();
        assert_eq!(decrypt(&client, &nand), "1101110111111011", "{level:?}");
    }
}

#[needs(shared)]
#[test]
fn ciphertexts_are_written_back_as_they_came() {
    let key = tfhepp::client_key(&sample!("n32/secret.key"), Level::One).unwrap();
    for (level, order) in LEVELS {
        // With n = 32, a lone TLWE at lvl1 is exactly as long as a vector of 62 at lvl0.
        let (vector, single) = (sample!("n32/{level}_a.bin"), sample!("n32/{level}_single.bin"));
        let [many, one] = [&vector, &single].map(|file| tfhepp::bits(file, &key).unwrap());
        assert_eq!((many.len(), one.len(), one.parameters().order()), (16, 1, order));
        assert!(
            tfhepp::vector(&many).unwrap() == vector && tfhepp::single(&one).unwrap() == single
        );
        assert_refused(tfhepp::bits(&vector[..vector.len() - 1], &key), &["66 bytes", "4100"]);
    }

    let mut big_endian = sample!("n32/lvl0_a.bin");
    big_endian[0] = 0;
    big_endian[1..9].reverse();
    big_endian[9..].chunks_mut(2).for_each(<[u8]>::reverse);
    assert_eq!(decrypt(&key, &big_endian), "0110101000000110");

    let ours = ClientKey::from_seed(params::TOY, [1; 32]).encrypt_bits(&[true]);
    assert_refused(tfhepp::vector(&ours), &["TFHEpp's parameter sets", "toy"]);
}

#[needs(shared)]
#[test]
fn only_the_right_secret_links_to_an_eval_key() {
    let (secret, eval) = (sample!("n32/secret.key"), sample!("n32/eval.key"));
    assert_eq!(tfhepp::identify(&secret).unwrap(), FileKind::SecretKey);
    assert_eq!(tfhepp::identify(&eval).unwrap(), FileKind::EvalKey);
    let server = tfhepp::server_key(&eval, None).unwrap();
    assert!(tfhepp::is_unlinked(server.id()));
    assert!(ServerKey::from_bytes(&server.to_bytes().unwrap()).unwrap() == server);

    let link = |secret: &[u8]| tfhepp::link(&server, &tfhepp::client_key(secret, Level::One)?);
    let (linked, client) = link(&secret).unwrap();
    assert_eq!((linked.id(), linked.parameters()), (client.id(), client.parameters()));
    assert!(!tfhepp::is_unlinked(linked.id()));

    let (mut other_small, mut other_ring) = (secret.clone(), secret.clone());
    other_small[1] ^= 1;
    let coefficient = &mut other_ring[1 + 2 * 32 + 4 * 760..][..4];
    coefficient.copy_from_slice(&u32::from(coefficient[0] == 0).to_le_bytes());
    for other in [other_small, other_ring, sample!("n630/secret.key")] {
        assert_refused(link(&other), &["does not decrypt"]);
    }
}

/// An EvalKey with the sample's parameter block, these arrays, and `empty` bytes for all slots.
fn eval_key(sample: &[u8], arrays: &[(usize, usize)], empty: usize) -> Vec<u8> {
    let (mut file, mut next_slot) = (sample[..SLOTS].to_vec(), 0);
    for (&(slot, bytes), pointer) in arrays.iter().zip(0x8000_0001u32..) {
        file.resize(file.len() + 4 * (slot - next_slot), 0);
        file.extend(pointer.to_le_bytes());
        file.extend((0..bytes).map(|index| (index % 251) as u8 | 1));
        next_slot = slot + 1;
    }
    file.resize(file.len() + empty - 4 * next_slot, 0);
    file
}

#[needs(shared)]
#[test]
fn plain_and_lvl2_keys_are_told_apart_by_their_length() {
    let sample = sample!("n32/eval.key");
    let (bundled, switch) = (BOOTSTRAPPING_BYTES, KEY_SWITCHING_BYTES);
    let (plain, plain_lvl2) = (bundled / 3 * 2, 32 * 8 * 2 * 2048 * 8);
    assert_eq!(eval_key(&sample, &[(0, bundled), (12, switch)], 132).len(), sample.len());
    for (arrays, is_bundled, degree) in [
        (&[(0, plain), (12, switch)][..], false, 1024),
        (&[(0, plain), (4, 2 * plain), (12, switch)], false, 1024),
        (&[(0, bundled), (4, 4 * plain), (12, switch)], true, 1024),
        (&[(2, plain_lvl2), (14, 2 * switch)], false, 2048),
    ] {
        let set = tfhepp::server_key(&eval_key(&sample, arrays, 132), None).unwrap().parameters();
        assert_eq!((set.bundled(), set.ring_degree()), (is_bundled, degree), "{arrays:?}");
    }
}

#[needs(shared)]
#[test]
fn unknown_layouts_are_refused_by_name() {
    let sample = sample!("n32/eval.key");
    let (rotation, switch) = (BOOTSTRAPPING_BYTES, KEY_SWITCHING_BYTES);
    let mut block_binary = sample[..SLOTS + 164].to_vec();
    for (offset, log_degree) in [(17, 9u32), (45, 10)] {
        block_binary[offset..][..8]
            .copy_from_slice(&[log_degree, 1 << log_degree].map(u32::to_le_bytes).concat());
    }
    for (file, words) in [
        (eval_key(&sample, &[(0, rotation), (15, switch)], 144), &["03ee2dd"][..]),
        (eval_key(&sample, &[(0, rotation), (12, switch)], 128), &["2eac427"]),
        (block_binary, &["block-binary"]),
        (eval_key(&sample, &[(0, rotation), (8, 64), (12, switch)], 132), &["slot 8", "NTT"]),
        (eval_key(&sample, &[(4, rotation / 3 * 8), (12, switch)], 132), &["slot 0", "torus"]),
        (eval_key(&sample, &[(0, rotation)], 132), &["slot 12", "key-switching"]),
        (sample[..sample.len() - 1].to_vec(), &["truncated"]),
        ([&sample[..], &[0]].concat(), &["extended"]),
    ] {
        assert_refused(tfhepp::server_key(&file, None), words);
    }
    assert_refused(tfhepp::server_key(&sample, Some(Level::Two)), &["slot 2"]);

    let mut secret = sample!("n32/secret.key");
    assert_refused(tfhepp::client_key(&secret[..secret.len() - 1], Level::One), &["SecretKey"]);
    secret[2] = 1;
    assert_refused(tfhepp::client_key(&secret, Level::One), &["coefficients"]);
    secret.insert(100, 0);
    assert_refused(tfhepp::client_key(&secret, Level::One), &["89234 bytes instead of 89233"]);
}

#[needs(shared)]
#[test]
fn a_subset_key_has_no_security_figure() {
    const N: usize = 630;
    let mut file = sample!("n630/secret.key");
    let plain = tfhepp::client_key(&file, Level::One).unwrap();
    assert_eq!(plain.security(), Security::Bits(127.8));
    // With `USE_SUBSET_KEY` the keys of lvl1 and lvl2 start with that of lvl0.
    let lvl1 = 1 + 2 * N + 760 * 4;
    for (start, word) in [(lvl1, 4), (lvl1 + 1024 * 4, 8)] {
        for index in 0..N {
            let bit = u64::from(file[1 + 2 * index]).to_le_bytes();
            file[start + index * word..][..word].copy_from_slice(&bit[..word]);
        }
    }
    for level in [Level::One, Level::Two] {
        let key = tfhepp::client_key(&file, level).unwrap();
        let public = PublicKey::from_bytes(&key.public_key().to_bytes().unwrap()).unwrap();
        assert_eq!([key.security(), public.parameters().security()], [Security::Unknown; 2]);
        assert_eq!(key.decrypt_bits(&public.encrypt_bits(&[true]).unwrap()).unwrap(), [true]);
    }

    // Release 0.1.0 stored such a key as a ternary one.
    const RING_KEY_AT: usize = 61;
    let mut stored = tfhepp::client_key(&file, Level::One).unwrap().to_bytes().unwrap();
    stored[RING_KEY_AT] = 1;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("client.key");
    std::fs::write(&path, crate::fixtures::sealed(stored)).unwrap();
    let key = ClientKey::load(&path).unwrap();
    assert_eq!((key.parameters(), key.security()), (params::TFHEPP, Security::Unknown));
    assert_eq!(Summary::load(&path).unwrap().security(), Security::Unknown);
}
