//! Operations against their definitions in `Op`, computed with big integers and no transform.

use num_bigint::BigInt;
use num_integer::Integer;
use oxtorus_random::{Purpose, Rng, SecretRng};
use oxtorus_rlwe_cpu::{
    Basis, Batch, Conventions, Cpu, Embedding, Execute, Form, KeySource, Op, ParameterLiteral,
    Parameters, Scheme, SecretKey, Steps, ntt_primes, sampling,
};

const N: usize = 32;
const T: u64 = 257;

type Polynomial = Vec<BigInt>;

struct Case {
    parameters: Parameters,
    cpu: Cpu,
    rng: SecretRng,
}

/// Each scheme and convention, at the widths that choose each family of vector instructions.
fn cases() -> impl Iterator<Item = Case> {
    let shapes = [(Conventions::Seal, 1), (Conventions::Centred, 2), (Conventions::Centred, 3)];
    let kinds = [30, 49, 60].into_iter().flat_map(move |bits| shapes.map(|shape| (bits, shape)));
    kinds.flat_map(|(bits, (conventions, special))| {
        [Scheme::Bfv, Scheme::Bgv, Scheme::Ckks].map(|scheme| {
            let mut primes: Vec<_> = ntt_primes(1 << bits, N).take(4 + special).collect();
            primes.insert(1, ntt_primes(1 << 19, N).next().unwrap());
            let special_primes = primes.split_off(5);
            let mut literal = ParameterLiteral::new(scheme, N, primes);
            (literal.special_primes, literal.conventions) = (special_primes, conventions);
            literal.plain_modulus = if scheme == Scheme::Ckks { 0 } else { T };
            let parameters = Parameters::insecure(literal).unwrap();
            Case { cpu: Cpu::new(&parameters), parameters, rng: SecretRng::insecure(bits) }
        })
    })
}

fn product_of(primes: &[u64]) -> BigInt {
    primes.iter().map(|&prime| BigInt::from(prime)).product()
}

fn residue(x: &BigInt, modulus: &BigInt, centred: bool) -> BigInt {
    let offset = if centred { modulus / 2 } else { BigInt::ZERO };
    (x + &offset).mod_floor(modulus) - offset
}

fn lift(x: &BigInt, primes: &[u64], centred: bool) -> BigInt {
    let term = |&prime: &u64| {
        let (cofactor, prime) = (product_of(primes) / prime, BigInt::from(prime));
        residue(&(x * cofactor.modinv(&prime).unwrap()), &prime, centred) * cofactor
    };
    primes.iter().map(term).sum()
}

fn map(x: &Polynomial, each: impl Fn(&BigInt) -> BigInt) -> Polynomial {
    x.iter().map(each).collect()
}

fn add(x: &Polynomial, y: &Polynomial) -> Polynomial {
    x.iter().zip(y).map(|(x, y)| x + y).collect()
}

/// The sum of these terms, with X^N = −1.
fn wrapped(terms: impl Iterator<Item = (usize, BigInt)>) -> Polynomial {
    let mut sum = vec![BigInt::ZERO; N];
    terms.for_each(|(power, term)| sum[power % N] += if power & N == 0 { term } else { -term });
    sum
}

fn multiply(x: &Polynomial, y: &Polynomial) -> Polynomial {
    wrapped((0..N * N).map(|k| (k / N + k % N, &x[k / N] * &y[k % N])))
}

fn substitute(x: &Polynomial, element: usize) -> Polynomial {
    wrapped(x.iter().enumerate().map(|(power, term)| (power * element, term.clone())))
}

impl Case {
    fn modulus(&self, basis: Basis) -> BigInt {
        product_of(&self.parameters.primes(basis))
    }

    fn random(&self, len: usize, polynomials: usize, basis: Basis, form: Form) -> Batch {
        let mut stream = self.rng.mask_seed(Purpose::CiphertextMask).keystream(0);
        let primes = self.parameters.primes(basis).repeat(len * polynomials);
        let words = primes.into_iter().flat_map(|prime| [prime; N]).map(|prime| {
            let random = stream.next_u64();
            [0, prime / 2, prime / 2 + 1, prime - 1]
                .get(random as usize % 16)
                .map_or(random / 16 % prime, |&it| it)
        });
        Batch::from_words(self.parameters.shape(len, polynomials, basis, form), words)
    }

    /// All polynomials, with centred coefficients. `the_transform_evaluates` vouches for its use here.
    fn integers(&self, batch: &Batch) -> Vec<Polynomial> {
        let shape = batch.shape();
        if shape.form == Form::Ntt {
            return self.integers(&self.cpu.apply(&Op::Transform, &[batch], &[]).unwrap());
        }
        let (primes, modulus) = (self.parameters.primes(shape.basis), self.modulus(shape.basis));
        let unit =
            |&prime: &u64| &modulus / prime * (&modulus / prime).modinv(&prime.into()).unwrap();
        let units: Vec<_> = primes.iter().map(unit).collect();
        let words: Vec<_> = batch.widened(0..shape.len * shape.element_words()).collect();
        let polynomial = |words: &[u64]| {
            assert!(
                words.chunks(N).zip(&primes).all(|(row, prime)| row.iter().all(|it| it < prime))
            );
            let sum = |at| words.chunks(N).zip(&units).map(|(row, unit)| unit * row[at]).sum();
            (0..N).map(|at: usize| residue(&sum(at), &modulus, true)).collect()
        };
        words.chunks(N * primes.len()).map(polynomial).collect()
    }

    #[track_caller]
    fn check(&self, op: Op, inputs: &[&Batch], keys: &[&Batch], expected: &[Polynomial]) {
        let outputs = self.cpu.run(&op, inputs, keys).unwrap();
        let modulus = self.modulus(outputs[0].shape().basis);
        let expected: Vec<_> =
            expected.iter().map(|x| map(x, |it| residue(it, &modulus, true))).collect();
        let found: Vec<_> = outputs.iter().flat_map(|output| self.integers(output)).collect();
        assert!(found == expected, "{} from {:?}", self.parameters, inputs[0]);
    }

    fn divide(&self, x: &Polynomial, from: Basis, to: Basis) -> Polynomial {
        let [old, new] = [from, to].map(|basis| self.parameters.primes(basis));
        let only =
            |a: &[u64], b: &[u64]| Vec::from_iter(a.iter().copied().filter(|it| !b.contains(it)));
        let (dropped, added) = (only(&old, &new), product_of(&only(&new, &old)));
        let (divisor, is_bgv) = (product_of(&dropped), self.parameters.scheme() == Scheme::Bgv);
        let centred = !(is_bgv && self.parameters.follows_seal());
        map(x, |x| {
            let (x, t) = (x * &added, BigInt::from(T));
            let remainder = lift(&x, &dropped, centred);
            let v = residue(&(-&remainder * divisor.modinv(&t).unwrap()), &t, centred);
            (x - remainder) / &divisor - v * u8::from(is_bgv)
        })
    }

    /// Divide(P·kept + Switch(c, key), to), with X → X^element applied to the digits.
    fn switch(
        &self,
        kept: [&Polynomial; 2],
        (c, element): (&Polynomial, usize),
        key: &Batch,
        [from, to]: [Basis; 2],
    ) -> Vec<Polynomial> {
        let (key_basis, key) = (key.shape().basis, self.integers(key));
        let raised = from.with_special(key_basis.special);
        let special = self.modulus(raised) / self.modulus(from);
        let mut sums = kept.map(|kept| map(kept, |it| it * &special));
        for (digit, key) in key_basis.digits().zip(key.chunks(2)) {
            let digit = digit.filter(|index| from.window().contains(index));
            let primes: Vec<_> = digit.map(|index| self.parameters.moduli()[index]).collect();
            let lifted = substitute(
                &map(c, |it| lift(it, &primes, !self.parameters.follows_seal())),
                element,
            );
            sums = [0, 1].map(|part| add(&sums[part], &multiply(&lifted, &key[part])));
        }
        sums.iter().map(|sum| self.divide(sum, raised, to)).collect()
    }

    fn tensor(&self, factors: &[Polynomial], basis: Basis) -> Vec<Polynomial> {
        let (primes, q, small) =
            (self.parameters.primes(basis), self.modulus(basis), BigInt::from(1u64 << 32));
        let is_bfv = self.parameters.scheme() == Scheme::Bfv;
        let extend = |c: &BigInt| {
            let y = lift(&(c * &small), &primes, false);
            let r = residue(&(-&y * q.modinv(&small).unwrap()), &small, true);
            (y + &q * r) / &small
        };
        let [x0, x1, y0, y1] = [0, 1, 2, 3]
            .map(|i| if is_bfv { map(&factors[i], extend) } else { factors[i].clone() });
        let product =
            [multiply(&x0, &y0), add(&multiply(&x0, &y1), &multiply(&x1, &y0)), multiply(&x1, &y1)];
        let scale = |z: &BigInt| {
            if is_bfv { (z * T - lift(&(z * T), &primes, false)) / &q } else { z.clone() }
        };
        product.iter().map(|z| map(z, scale)).collect()
    }
}

#[test]
fn the_transform_evaluates() {
    for case in cases().step_by(9) {
        let x = case.random(1, 1, case.parameters.key_basis(), Form::Coefficients);
        let (y, coefficients) =
            (case.cpu.apply(&Op::Transform, &[&x], &[]).unwrap(), case.integers(&x));
        assert!(case.cpu.apply(&Op::Transform, &[&y], &[]).unwrap() == x);
        for (limb, prime) in case.parameters.moduli().iter().map(|&it| BigInt::from(it)).enumerate()
        {
            let power = |base: &BigInt, exponent: usize| base.modpow(&exponent.into(), &prime);
            let roots = (2..200).map(|base| BigInt::from(base).modpow(&(&prime / (2 * N)), &prime));
            let any = roots.into_iter().find(|root| power(root, N) == &prime - 1).unwrap();
            let root = (0..N).map(|k| power(&any, 2 * k + 1)).min().unwrap();
            for (at, word) in y.widened(limb * N..(limb + 1) * N).enumerate() {
                let point = power(&root, 2 * usize::from((at as u8).reverse_bits() >> 3) + 1);
                let value = coefficients[0].iter().rfold(BigInt::ZERO, |sum, it| sum * &point + it);
                assert_eq!(value.mod_floor(&prime), word.into());
            }
        }
    }
}

#[test]
fn moduli_and_keys_switch() {
    let zero = &vec![BigInt::ZERO; N];
    for case in cases() {
        let (form, key_basis) = (case.parameters.scheme().form(), case.parameters.key_basis());
        let key = &case.random(key_basis.digits().len(), 2, key_basis, Form::Ntt);
        // The same level, a lower one, and one that trades primes.
        for [from, to] in [[0..5, 0..5], [0..4, 0..2], [1..5, 0..3]].map(|it| it.map(Basis::of)) {
            let [x, y] = [(); 2].map(|()| case.random(1, 2, from, form));
            let (u, v) = (case.integers(&x), case.integers(&y));
            case.check(
                Op::Rescale { to },
                &[&x],
                &[],
                &[0, 1].map(|i| case.divide(&u[i], from, to)),
            );

            let z = case.tensor(&[&u[..], &v].concat(), from);
            case.check(Op::Multiply, &[&x, &y], &[], &z);
            case.check(Op::Multiply, &[&x], &[], &case.tensor(&[&u[..], &u].concat(), from));
            let expected = case.switch([&z[0], &z[1]], (&z[2], 1), key, [from, to]);
            case.check(Op::MultiplyRelinearize { to }, &[&x, &y], &[key], &expected);

            let w = [0, 1].map(|i| substitute(&u[i], 27));
            case.check(Op::Automorphism { element: 27 }, &[&x], &[], &w);
            let expected = case.switch([&w[0], zero], (&w[1], 1), key, [from, to]);
            case.check(Op::Rotate { element: 27, to }, &[&x], &[key], &expected);
            let to = to.with_special(key_basis.special * (from == to) as usize);
            let expected = case.switch([&w[0], zero], (&u[1], 27), key, [from, to]);
            case.check(Op::RotateHoisted { elements: &[27], to }, &[&x], &[key], &expected);
        }
    }
}

#[test]
fn a_modulus_is_raised_exactly() {
    for case in cases().filter(|case| case.parameters.scheme() == Scheme::Ckks) {
        let (from, to) = (Basis::of(0..2), Basis::of(1..5));
        let x = case.random(2, 2, from, Form::Ntt);
        if case.parameters.word_bits() == 32 {
            case.check(Op::Raise { to }, &[&x], &[], &case.integers(&x));
        } else {
            assert!(case.cpu.run(&Op::Raise { to }, &[&x], &[]).is_err());
        }
    }
}

#[test]
fn quadratic_sums_take_any_primes_that_suffice() {
    for case in cases() {
        let [x, y, z] = [(2, 0..5), (2, 1..4), (1, 1..3)]
            .map(|(polynomials, window)| case.random(1, polynomials, Basis::of(window), Form::Ntt));
        let [u, v, w] = [&x, &y, &z].map(|it| case.integers(it));
        let times = |x: Polynomial, factor: i128| map(&x, |it| it * factor);
        let mut expected = [
            add(&multiply(&u[0], &v[0]), &multiply(&v[0], &w[0])),
            add(&add(&multiply(&u[0], &v[1]), &multiply(&u[1], &v[0])), &multiply(&v[1], &w[0])),
            multiply(&u[1], &v[1]),
        ]
        .map(|sum| times(sum, -3));
        (0..2).for_each(|i| expected[i] = add(&expected[i], &times(u[i].clone(), 5 << 100)));
        expected[0][0] -= 7;
        let (weights, to) = (&[5.0 * 2f64.powi(100)], Basis::of(1..3));
        let op = Op::Quadratic { factor: -3.0, weights, constant: -7.0, to };
        case.check(op, &[&x, &y, &y, &z, &x], &[], &expected);
    }
}

#[test]
fn linear_maps_hoist_twice() {
    let (zero, terms) = (&vec![BigInt::ZERO; N], vec![[0, 1], [1, 0], [1, 1]]);
    let steps = &Steps { babies: vec![1, 27], giants: vec![1, 5], terms };
    for case in cases() {
        let (key_basis, from, to) = (case.parameters.key_basis(), Basis::of(1..5), Basis::of(0..3));
        let raised = from.with_special(key_basis.special);
        let keys = [(); 2].map(|()| case.random(key_basis.digits().len(), 2, key_basis, Form::Ntt));
        let x = case.random(1, 2, from, Form::Ntt);
        let (u, special) = (case.integers(&x), case.modulus(raised) / case.modulus(from));
        // Polynomials in X^4, whose words repeat four times.
        let thin = case.random(3, 1, raised, Form::Ntt);
        let repeated = thin.widened(0..thin.shape().bytes() / thin.shape().word_bytes);
        let whole = Batch::from_words(thin.shape(), repeated.step_by(4).flat_map(|it| [it; 4]));
        let thin = case.cpu.apply(&Op::Thin { words: N / 4 }, &[&thin], &[]).unwrap();
        let p = case.integers(&whole);
        assert!(p.iter().flatten().enumerate().all(|(at, it)| at % 4 == 0 || *it == BigInt::ZERO));

        let moved =
            case.switch([&substitute(&u[0], 27), zero], (&u[1], 27), &keys[0], [from, raised]);
        let [kept, sum] = [0, 1].map(|i| {
            let sum =
                add(&multiply(&p[1], &map(&u[i], |it| it * &special)), &multiply(&p[2], &moved[i]));
            substitute(&sum, 5)
        });
        let divided = case.divide(&sum, raised, from);
        let mut giant = case.switch([zero, zero], (&divided, 1), &keys[1], [from, raised]);
        giant[0] = add(&giant[0], &kept);
        let expected =
            [0, 1].map(|i| case.divide(&add(&giant[i], &multiply(&p[0], &moved[i])), raised, to));
        for diagonals in [&thin, &whole] {
            case.check(
                Op::Linear { steps, to },
                &[&x],
                &[diagonals, &keys[0], &keys[1]],
                &expected,
            );
        }
    }
}

#[test]
fn a_sparse_secret_has_its_weight_anywhere() {
    let cpu = Cpu::new(&Parameters::insecure_bootstrapping(64, 0).unwrap());
    let mut counts = [[0; 3]; 64];
    for seed in 0..400 {
        let secret = SecretKey::sparse(&cpu, &SecretRng::insecure(seed));
        assert_eq!(secret.coefficients().iter().filter(|&&it| it != 0).count(), 32);
        counts
            .iter_mut()
            .zip(secret.coefficients())
            .for_each(|(of, it)| of[(it + 1) as usize] += 1);
    }
    assert!(counts.iter().all(|of| [of[0], of[2]].iter().all(|it| (65..135).contains(it))));
}

#[test]
fn messages_embed_and_decrypt() {
    for case in cases() {
        let (scheme, basis) = (case.parameters.scheme(), Basis::of(0..3));
        let (form, q, t) = (scheme.form(), case.modulus(basis), BigInt::from(T));
        let secret = SecretKey::generate(&case.cpu, &case.rng);
        let (x, s) =
            (case.random(1, 3, basis, form), case.integers(secret.transformed()).remove(0));
        let phase = case
            .integers(&x)
            .iter()
            .rfold(vec![BigInt::ZERO; N], |sum, c| add(&multiply(&sum, &s), c));
        case.check(Op::Phase, &[&x], &[secret.transformed()], std::slice::from_ref(&phase));
        let message = |words: Vec<u64>| Batch::from_words(case.parameters.message_shape(1), words);
        let embed = |embedding| Op::Embed { embedding, basis, form };
        if scheme == Scheme::Ckks {
            let reals = message((0..N).map(|i| (i as f64 - 15.5).to_bits()).collect());
            let large = (0..N as i64).map(|i| BigInt::from(2 * i - 31) << 69).collect();
            case.check(
                embed(Embedding::Rounded { scale: 2f64.powi(70) }),
                &[&reals],
                &[],
                &[large],
            );
            let even = (0..N as i64).map(|i| BigInt::from((i - 15).div_euclid(2) * 2)).collect();
            case.check(embed(Embedding::Rounded { scale: 1.0 }), &[&reals], &[], &[even]);
            continue;
        }
        let words: Vec<_> =
            (0..N as u64).map(|i| [i, 113 + i, T - 1 - i][i as usize % 3]).collect();
        let (m, words): (Polynomial, _) =
            (words.iter().map(|&it| it.into()).collect(), message(words));
        case.check(
            embed(Embedding::Scaled),
            &[&words],
            &[],
            &[map(&m, |m| (&q * m + T.div_ceil(2)) / T)],
        );
        case.check(
            embed(Embedding::Centred { factor: 3 }),
            &[&words],
            &[],
            &[map(&m, |m| residue(&(m * 3), &t, true))],
        );
        let expected = map(&phase, |v| match (scheme, residue(v, &q, true)) {
            (Scheme::Bfv, v) => (v * T * 2u8 + &q).div_floor(&(&q * 2)).mod_floor(&t),
            (_, v) => (v * 5u8).mod_floor(&t),
        });
        let found =
            case.cpu.apply(&Op::Decrypt { factor: 5 }, &[&x], &[secret.transformed()]).unwrap();
        assert_eq!(Vec::from_iter(found.widened(0..N).map(BigInt::from)), expected);
    }
}

/// Right answers would not show noise that is missing, and security rests on it.
#[test]
fn keys_and_ciphertexts_have_the_stated_noise() {
    let mut draws = Vec::new();
    for case in cases() {
        let (parameters, basis) = (&case.parameters, case.parameters.key_basis());
        let secret = SecretKey::generate(&case.cpu, &case.rng);
        let (s, modulus) = (case.integers(secret.transformed()).remove(0), case.modulus(basis));
        let unit = BigInt::from(if parameters.scheme() == Scheme::Bgv { T } else { 1 });
        let mut collect = |pair: &[Polynomial], message: Polynomial| {
            let phase = add(&add(&pair[0], &multiply(&pair[1], &s)), &map(&message, |it| -it));
            let noise = map(&phase, |it| residue(it, &modulus, true));
            assert!(noise.iter().all(|it| it.is_multiple_of(&unit)));
            draws.push(Vec::from_iter(noise.iter().map(|it| i8::try_from(it / &unit).unwrap())));
        };
        collect(&case.integers(&secret.public_key(&case.rng).0), vec![BigInt::ZERO; N]);
        let key = case.integers(&secret.switching_key(KeySource::Square, basis, &case.rng).0);
        for (digit, pair) in basis.digits().zip(key.chunks(2)) {
            let (own, special) =
                (case.modulus(Basis::of(digit)), &modulus / case.modulus(basis.with_special(0)));
            let weight = special * (&modulus / &own) * (&modulus / &own).modinv(&own).unwrap();
            collect(pair, map(&multiply(&s, &s), |it| it * &weight));
        }
    }
    // Cases with one seed draw alike, but the rows of one key never do.
    assert!(draws.array_windows().all(|[first, next]| first != next));
    draws.sort();
    draws.dedup();
    let all: Vec<_> = draws.concat().into_iter().map(f64::from).collect();
    let moment = |power| all.iter().map(|it| it.powi(power)).sum::<f64>() / all.len() as f64;
    assert!(moment(1).abs() < 0.5 && (moment(2) / sampling::NOISE_VARIANCE - 1.0).abs() < 0.2);
}

#[test]
fn slots_are_values_at_powers_of_three() {
    let case = cases().nth(2).unwrap();
    let coefficients = Vec::from_iter((0..N).map(|i| (i * i % 11) as f64 - 5.0));
    let words = Batch::from_words(
        case.parameters.message_shape(1),
        coefficients.iter().map(|it| it.to_bits()),
    );
    let slots = case.cpu.apply(&Op::DecodeSlots, &[&words], &[]).unwrap();
    for slot in 0..N / 2 {
        let angle = |i: usize| {
            std::f64::consts::PI * (3usize.pow(slot as u32) * i % (2 * N)) as f64 / N as f64
        };
        for (at, wave) in [(slot, f64::cos as fn(f64) -> f64), (N / 2 + slot, f64::sin)] {
            let value: f64 =
                coefficients.iter().enumerate().map(|(i, it)| it * wave(angle(i))).sum();
            assert!((slots.words::<f64>()[at] - value).abs() < 1e-12);
        }
    }
}
