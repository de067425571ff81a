//! The calls of the memory ring: their results, their noise against the formulas, and their files.

use oxtorus::file::{Key, Kind, Summary};
use oxtorus::ring::{DEGREE, Trgsw, Trlwe, WideTable};
use oxtorus::{Backend, ClientKey, Evaluator, MemoryKey, Parameters, Resident, Stream, params};
use oxtorus_tfhe_cpu::memory::{MemoryParameters, RingNoise};
use rand::RngExt;

use crate::support::{Parties, Platform, assert_refused, fetch, rng, shortened};

test_on!([cpu]: [every_call_gives_its_bits, a_wide_table_gives_its_rows, noise_is_that_of_the_formulas]);
test_on!([emulated]: [every_call_gives_its_bits, a_wide_table_gives_its_rows, a_gpu_gives_the_phases_of_the_cpu]);
test_on!([card]: [
    every_call_gives_its_bits,
    a_wide_table_gives_its_rows,
    noise_is_that_of_the_formulas,
    a_gpu_gives_the_phases_of_the_cpu,
]);

/// Parties whose server has a memory key.
pub fn parties(parameters: Parameters, backend: &Backend) -> Parties {
    let parties = Parties::new(parameters, backend, 1);
    let server = parties.server.with_memory_key(&parties.client.memory_key().unwrap()).unwrap();
    Parties { server, ..parties }
}

fn random_bits(len: usize, seed: u64) -> Vec<bool> {
    let mut rng = rng(seed);
    (0..len).map(|_| rng.random()).collect()
}

fn mean_square(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64
}

fn every_call_gives_its_bits(platform: Platform) {
    check_every_call(&parties(platform.gate_parameters(), &platform.backend()));
}

pub fn check_every_call(Parties { client, server, .. }: &Parties) {
    let stream = server.stream().unwrap();
    let ring = stream.ring().unwrap();
    let bits_of = |values: &Resident<Trlwe>| {
        let values = fetch(&stream, values);
        assert!(mean_square(&client.trlwe_noise(&values).unwrap()) <= 1.2 * values.variance());
        client.decrypt_trlwe(&values).unwrap()
    };
    let (a, b) = (random_bits(2 * DEGREE, 1), random_bits(2 * DEGREE, 2));
    let secret = stream.upload(&client.encrypt_trlwe(&a).unwrap()).unwrap();
    let public = ring.public(&b).unwrap();
    assert_eq!(bits_of(&secret), a);
    assert_eq!(
        bits_of(&ring.xor(&secret, &public).unwrap()),
        Vec::from_iter(a.iter().zip(&b).map(|(a, b)| a ^ b))
    );

    let choices = stream.upload(&client.encrypt_bits(&[true, false])).unwrap();
    let bootstrapped = ring.circuit_bootstrap(&choices).unwrap();
    assert_eq!(client.decrypt_trgsw(&fetch(&stream, &bootstrapped)).unwrap(), [true, false]);
    for trgsw in
        [bootstrapped, stream.upload(&client.encrypt_trgsw(&[true, false]).unwrap()).unwrap()]
    {
        let selectors = ring.transform(&trgsw).unwrap();
        assert_eq!(
            bits_of(&ring.cmux(&selectors, &secret, &public).unwrap()),
            [&a[..DEGREE], &b[DEGREE..]].concat()
        );
        let product = ring.external_product(&selectors, &secret).unwrap();
        assert_eq!(bits_of(&product), [&a[..DEGREE], &[false; DEGREE]].concat());
        assert_eq!(
            bits_of(&ring.cmux(&selectors.slice(1..2).unwrap(), &secret, &public).unwrap()),
            b
        );
    }

    let five = stream.upload(&client.encrypt_trgsw(&[true, false, true]).unwrap()).unwrap();
    let second = ring.gather([(&secret, 1)]).unwrap();
    let turned = ring.blind_rotate(&ring.transform(&five).unwrap(), -7, &second).unwrap();
    let mut expected = a[DEGREE..].to_vec();
    expected.rotate_left(35);
    assert_eq!(bits_of(&turned), expected);
    assert_eq!(bits_of(&ring.rotate(&turned, 35).unwrap()), a[DEGREE..]);

    let extracted = ring.extract(&turned, DEGREE - 3..DEGREE).unwrap();
    for samples in [&extracted, &ring.key_switch(&extracted).unwrap()] {
        assert_eq!(client.decrypt_tlwe(&fetch(&stream, samples)).unwrap(), expected[DEGREE - 3..]);
        let bits = fetch(&stream, &ring.to_bits(samples).unwrap());
        assert_eq!(client.decrypt_bits(&bits).unwrap(), expected[DEGREE - 3..]);
    }

    let padded = |words: &[&[bool]]| {
        Vec::from_iter(
            words.iter().flat_map(|word| word.iter().copied().chain([false; DEGREE]).take(DEGREE)),
        )
    };
    assert_eq!(bits_of(&ring.refresh(&secret, 3).unwrap()), padded(&[&a[..3], &a[DEGREE..][..3]]));
    let gates = stream.upload(&client.encrypt_bits(&[true, true, false, true])).unwrap();
    assert_eq!(
        bits_of(&ring.to_trlwe(&gates, 2).unwrap()),
        padded(&[&[true, true], &[false, true]])
    );
}

fn a_wide_table_gives_its_rows(platform: Platform) {
    let Parties { client, server, .. } = &parties(platform.gate_parameters(), &platform.devices(2));
    let entry = |x: usize, bit: usize| ((x * 0x9e37 + bit * 0x79b9) % 65_521).count_ones() % 2 == 1;
    let shapes: &[_] = match platform {
        Platform::Emulated => &[(1, 1), (2, 5)],
        _ => &[(1, 1), (8, 8), (16, 3), (2, DEGREE + 1)],
    };
    for &(inputs, outputs) in shapes {
        let table = WideTable::new(inputs, outputs, entry).unwrap();
        let arguments = [0x5a36 % (1 << inputs), (1 << inputs) - 1];
        let bits = arguments.iter().flat_map(|x| (0..inputs).map(move |bit| x >> bit & 1 == 1));
        let results =
            server.lookup_wide(&table, &client.encrypt_bits(&Vec::from_iter(bits))).unwrap();
        let expected = arguments.iter().flat_map(|&x| (0..outputs).map(move |bit| entry(x, bit)));
        assert_eq!(client.decrypt_bits(&results).unwrap(), Vec::from_iter(expected));
        assert!(server.lookup_wide(&table, &client.encrypt_bits(&[])).unwrap().is_empty());
    }
}

/// The formulas take the FFT's error at its bound, and every selector as 1.
fn noise_is_that_of_the_formulas(platform: Platform) {
    let Parties { client, server, .. } = &parties(params::BOOL_128, &platform.backend());
    let formulas = RingNoise::new(&MemoryParameters::new(params::BOOL_128).unwrap());
    let (stream, count) = (server.stream().unwrap(), platform.pick(64, 1024));
    let ring = stream.ring().unwrap();
    let noise_of = |values: &Resident<Trlwe>| client.trlwe_noise(&fetch(&stream, values)).unwrap();
    let check = |name: &str, noise: &[f64], formula: f64, least: f64, most: f64| {
        let share = mean_square(noise) / formula;
        println!("{name}: {:.3e}, {share:.2} of the formula", mean_square(noise));
        assert!((least..most).contains(&share), "{name} has {share} of its formula");
    };
    let values =
        stream.upload(&client.encrypt_trlwe(&random_bits(count * DEGREE, 3)).unwrap()).unwrap();
    check("fresh", &noise_of(&values), formulas.fresh, 0.95, 1.05);

    let from_client = stream.upload(&client.encrypt_trgsw(&[true]).unwrap()).unwrap();
    let product = ring.external_product(&ring.transform(&from_client).unwrap(), &values).unwrap();
    check("rounding", &noise_of(&product), formulas.fresh_product.total, 0.93, 1.07);

    // With a selector of 0 nothing is rounded, which leaves the circuit bootstrap's own part.
    let zeros = stream.upload(&client.encrypt_bits(&vec![false; count])).unwrap();
    let selectors = ring.transform(&ring.circuit_bootstrap(&zeros).unwrap()).unwrap();
    let own = formulas.product.total - formulas.fresh_product.total;
    check(
        "selector",
        &noise_of(&ring.external_product(&selectors, &values).unwrap()),
        own,
        0.5,
        1.15,
    );

    let packed = noise_of(&ring.to_trlwe(&zeros, 1).unwrap());
    let constants = Vec::from_iter(packed.iter().copied().step_by(DEGREE));
    check("rotation", &constants, formulas.rotation, 0.4, 1.3);
    let others = Vec::from_iter(packed.chunks(DEGREE).flat_map(|all| all[1..].iter().copied()));
    check("trace", &others, formulas.trace, 0.05, 0.25);
}

fn a_gpu_gives_the_phases_of_the_cpu(platform: Platform) {
    let Parties { client, key, .. } = &Parties::new(platform.gate_parameters(), &Backend::cpu(), 1);
    let (memory, bits) = (client.memory_key().unwrap(), client.encrypt_bits(&[true, false]));
    let (selector, values) =
        (client.encrypt_trgsw(&[true]).unwrap(), client.encrypt_trlwe(&[true]).unwrap());
    let noise_on = |backend: Backend| {
        let server = Evaluator::new(key, &backend).unwrap().with_memory_key(&memory).unwrap();
        let stream = server.stream().unwrap();
        let ring = stream.ring().unwrap();
        let selector = ring.transform(&stream.upload(&selector).unwrap()).unwrap();
        let product = ring.external_product(&selector, &stream.upload(&values).unwrap()).unwrap();
        let packed = fetch(&stream, &ring.to_trlwe(&stream.upload(&bits).unwrap(), 2).unwrap());
        assert_eq!(client.decrypt_trlwe(&packed).unwrap()[..3], [true, false, false]);
        client.trlwe_noise(&fetch(&stream, &product)).unwrap()
    };
    // The rounding is the same, and 2^-13 large. Only the FFT's error differs.
    let expected = noise_on(Backend::cpu());
    for backend in [platform.backend(), platform.backend().portable()] {
        assert!(
            noise_on(backend).iter().zip(&expected).all(|(a, b)| (a - b).abs() < 2f64.powi(-35))
        );
    }
}

#[test]
fn every_set_with_128_bits_has_room_and_security() {
    for set in [params::BOOL_128, params::BOOL_128_LATENCY, params::BOOL_128_FAST, params::LUT_128]
    {
        let parameters = MemoryParameters::new(set).unwrap();
        let noise = RingNoise::new(&parameters);
        println!("{set}: a budget of {} CMUXes", noise.product_budget(5));
        assert!(parameters.ring().security().bits().unwrap() >= 128.0);
        assert!(noise.product_budget(5) > 2000, "{set}");
        assert!(noise.log2_entry_failure(8) < -128.0, "{set}");
    }
}

fn toy_stream() -> (ClientKey, Stream) {
    let Parties { client, server, .. } = parties(shortened(params::TOY, 4), &Backend::cpu());
    (client, server.stream().unwrap())
}

#[test]
fn a_chain_of_products_is_refused_before_it_could_fail() {
    let (client, stream) = toy_stream();
    let ring = stream.ring().unwrap();
    let one =
        ring.transform(&stream.upload(&client.encrypt_trgsw(&[true]).unwrap()).unwrap()).unwrap();
    let bits = random_bits(DEGREE, 4);
    let mut values = stream.upload(&client.encrypt_trlwe(&bits).unwrap()).unwrap();
    let mut products = 0;
    let refusal = loop {
        match ring.external_product(&one, &values) {
            Ok(next) => (values, products) = (next, products + 1),
            refusal => break refusal,
        }
    };
    assert_refused(refusal, &["refresh"]);
    let last = fetch(&stream, &values);
    let share = mean_square(&client.trlwe_noise(&last).unwrap()) / last.variance();
    assert!(products > 5000 && (0.85..1.15).contains(&share), "{products} products, {share}");
    assert_eq!(client.decrypt_trlwe(&last).unwrap(), bits);
    assert!(ring.external_product(&one, &ring.refresh(&values, 4).unwrap()).is_ok());
}

/// A selector of 0 rounds nothing, so each product adds the selector's own part alone.
#[test]
fn the_bound_holds_for_a_chain_with_one_bootstrapped_selector() {
    let set = shortened(params::BOOL_128, 32);
    let formulas = RingNoise::new(&MemoryParameters::new(set).unwrap());
    let (mut found, mut stated, mut unbiased) = (0.0, 0.0, 0.0);
    for seed in 0..6 {
        let Parties { client, server, .. } = Parties::new(set, &Backend::cpu(), seed);
        let server = server.with_memory_key(&client.memory_key().unwrap()).unwrap();
        let stream = server.stream().unwrap();
        let ring = stream.ring().unwrap();
        let zeros = stream.upload(&client.encrypt_bits(&[false; 8])).unwrap();
        let selectors = ring.transform(&ring.circuit_bootstrap(&zeros).unwrap()).unwrap();
        let bits = random_bits(8 * DEGREE, 5);
        let other = stream.upload(&client.encrypt_trlwe(&bits).unwrap()).unwrap();
        let (mut values, mut products) = (ring.rotate(&other, 1).unwrap(), 0);
        while let Ok(next) = ring.cmux(&selectors, &other, &values) {
            (values, products) = (next, products + 1);
        }
        let last = fetch(&stream, &values);
        let products = f64::from(products);
        found += mean_square(&client.trlwe_noise(&last).unwrap());
        stated += last.variance() - products * formulas.fresh_product.total;
        unbiased += products * (formulas.product.total - formulas.fresh_product.total);
    }
    println!("found {found:.2e}, stated {stated:.2e}, without the bias {unbiased:.2e}");
    assert!((2.0 * unbiased..2.5 * stated).contains(&found));
}

#[test]
fn a_selector_s_bias_limits_the_cmuxes_that_share_it() {
    let noise = RingNoise::new(&MemoryParameters::new(params::BOOL_128).unwrap());
    assert!(noise.log2_read_failure(noise.after_products(100, 100)) < -128.0);
    assert!(noise.log2_read_failure(noise.after_products(300, 300)) > -128.0);
    assert!(noise.product_budget(300) < 300);
    assert!(noise.product_budget(30) < noise.product_budget(5) / 2);
}

#[test]
fn wrong_operands_are_refused() {
    let (client, stream) = toy_stream();
    let ring = stream.ring().unwrap();
    let three = ring.public(&[true; 2 * DEGREE + 1]).unwrap();
    let two = ring
        .transform(&stream.upload(&client.encrypt_trgsw(&[true; 2]).unwrap()).unwrap())
        .unwrap();
    assert_refused(ring.external_product(&two, &three), &["expected 3", "found 2"]);
    assert_refused(ring.extract(&three, 0..DEGREE + 1), &["0..2048"]);
    assert_refused(ring.gather([(&three, 3)]), &["0..3"]);
    assert_refused(ring.refresh(&three, 0), &["0..2048"]);
    assert_refused(two.slice(1..3), &["0..2"]);
    let switched = ring.key_switch(&ring.extract(&three, 0..1).unwrap()).unwrap();
    assert_refused(ring.key_switch(&switched), &["dimension 2048"]);
    assert_refused(WideTable::new(17, 1, |_, _| true), &["16 input bits", "found 17"]);
    let (table, bits) =
        (WideTable::new(2, 1, |_, _| true).unwrap(), client.encrypt_bits(&[true; 3]));
    assert_refused(ring.lookup(&table, &stream.upload(&bits).unwrap()), &["2 bit(s)", "found 3"]);

    let other = Parties::new(client.parameters(), &Backend::cpu(), 2);
    assert_refused(other.server.stream().unwrap().ring(), &["memory key"]);
    assert_refused(
        other.server.with_memory_key(&client.memory_key().unwrap()),
        &["expected", "key"],
    );
    assert_refused(other.client.decrypt_trlwe(&fetch(&stream, &three)), &["expected", "key"]);
    assert_refused(
        client.with_order(params::Order::RotateFirst).unwrap().memory_key(),
        &["switch-first"],
    );
    let noisy = params::TOY.modified(|set| set.lwe_noise = 1e-3).unwrap();
    assert_refused(ClientKey::from_seed(noisy, [0; 32]).memory_key(), &["no room for memories"]);
}

#[test]
fn keys_and_ciphertexts_come_back_from_their_files() {
    let client = ClientKey::from_seed(shortened(params::TOY, 4), [1; 32]);
    let (folder, key) = (tempfile::tempdir().unwrap(), client.memory_key().unwrap());
    let path = folder.path().join("memory.key");
    key.save(&path).unwrap();
    assert!(matches!(Key::load(&path).unwrap(), Key::Memory(loaded) if loaded == key));
    assert_eq!(Summary::load(&path).unwrap().kind, Kind::MemoryKey);

    let (trlwe, trgsw) =
        (client.encrypt_trlwe(&[true]).unwrap(), client.encrypt_trgsw(&[true, false]).unwrap());
    assert_refused(trlwe.save(&path), &["key"]);
    let loaded = Trgsw::from_bytes(&trgsw.to_bytes().unwrap()).unwrap();
    assert_eq!((&loaded, loaded.variance()), (&trgsw, trgsw.variance()));
    assert_eq!(Trlwe::from_bytes(&trlwe.to_bytes().unwrap()).unwrap(), trlwe);
    assert_refused(Trlwe::from_bytes(&trgsw.to_bytes().unwrap()), &["expected TRLWE", "TRGSW"]);
    assert_refused(
        MemoryKey::from_bytes(&client.server_key().to_bytes().unwrap()),
        &["a memory key"],
    );

    // The ring's secret is derived, and stored keys hold only as long as that never changes.
    let reloaded = ClientKey::from_bytes(&client.to_bytes().unwrap()).unwrap();
    assert_eq!(reloaded.decrypt_trgsw(&trgsw).unwrap(), [true, false]);
    let plain =
        oxtorus_tfhe_cpu::ClientKey::from_secrets(client.parameters(), &[1, 0, 0, 1], &[-1; 1024])
            .unwrap();
    let derived = oxtorus_tfhe_cpu::memory::MemorySecret::of(&plain).unwrap();
    assert_eq!(derived.lwe_key().id().to_string(), "4452d79af0ebace073ef5937d8d50a46");
}
