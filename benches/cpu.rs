//! The client's operations and the CPU back end. Each benchmark checks the result that it timed.
//!
//! `cargo bench -p oxtorus-benches --bench cpu -- bool128/nand` runs a part, and
//! `RAYON_NUM_THREADS=1` gives figures for one core.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use oxtorus_tfhe_cpu::{
    Arithmetic, Batch, ClientKey, CpuKey, GATE_TABLE, Gate, InstructionSet, Order, Parameters,
    Program, SecretRng, ServerKey,
};

/// Enough gates to fill the groups of several threads.
const BATCH: usize = 128;

struct Keys {
    client: ClientKey,
    server: ServerKey,
}

impl Keys {
    fn generate(parameters: Parameters) -> Self {
        let mut rng = SecretRng::from_os().unwrap();
        let client = ClientKey::generate(parameters, &mut rng);
        Self { server: client.server_key(&mut rng), client }
    }

    /// Input `input` of `count` gates that run through the truth table, at the level of `order`.
    fn encrypt(&self, order: Order, input: usize, count: usize) -> Batch {
        let client = self.client.with_order(order);
        client.encrypt_bits(&bits(input, count), &mut SecretRng::from_os().unwrap()).expand()
    }

    fn check(&self, batch: &Batch, expected: &[bool]) {
        assert_eq!(self.client.decrypt_bits(batch).unwrap(), expected);
    }

    fn check_key(&self, key: &CpuKey) {
        let rotated = key.blind_rotate(&self.encrypt(Order::RotateFirst, 0, 2), &GATE_TABLE);
        self.check(&key.key_switch(&rotated.unwrap()).unwrap(), &bits(0, 2));
    }
}

fn bits(input: usize, count: usize) -> Vec<bool> {
    (0..count).map(|row| row >> input & 1 == 1).collect()
}

/// Times `work` on what `prepare` makes, and checks the last result of each sample. Nothing is
/// prepared for a benchmark that the filter leaves out.
fn time<Input, Output>(
    group: &mut BenchmarkGroup<'_, WallTime>,
    (name, count): (&str, usize),
    prepare: impl FnOnce() -> Input,
    work: impl Fn(&Input) -> Output,
    check: impl Fn(Output),
) {
    let input = LazyCell::new(prepare);
    group.throughput(Throughput::Elements(count as u64));
    group.bench_function(format!("{name}/{count}"), |bencher| {
        let (input, mut last) = (&*input, None);
        bencher.iter(|| last = Some(work(input)));
        check(last.expect("a sample has an iteration"));
    });
}

fn bench_set(group: &mut BenchmarkGroup<'_, WallTime>, set: Parameters) {
    let keys = LazyCell::new(|| Keys::generate(set));
    let load = |keys: &Keys| CpuKey::new(&keys.server, Arithmetic::Fft).unwrap();
    let encrypt = |keys: &&Keys| keys.encrypt(set.order(), 0, BATCH);
    let same_bits = |batch: Batch| keys.check(&batch, &bits(0, BATCH));

    time(
        group,
        ("keygen", 1),
        || set,
        |&set| Keys::generate(set),
        |new| new.check_key(&load(&new)),
    );
    time(group, ("load-key", 1), || &*keys, |keys| load(keys), |key| keys.check_key(&key));
    time(group, ("encrypt", BATCH), || &*keys, encrypt, same_bits);
    time(
        group,
        ("decrypt", BATCH),
        || encrypt(&&*keys),
        |batch| keys.client.decrypt_bits(batch).unwrap(),
        |found| assert_eq!(found, bits(0, BATCH)),
    );
    time(
        group,
        ("key-switch", BATCH),
        || (load(&keys), keys.encrypt(Order::SwitchFirst, 0, BATCH)),
        |(key, batch)| key.key_switch(batch).unwrap(),
        same_bits,
    );
    time(
        group,
        ("blind-rotate", BATCH),
        || (load(&keys), keys.encrypt(Order::RotateFirst, 0, BATCH)),
        |(key, batch)| key.blind_rotate(batch, &GATE_TABLE).unwrap(),
        same_bits,
    );

    let mut time_gate = |name: &str, gate: Gate, count, arithmetic, instructions| {
        let program = Program::gate(gate);
        let prepare = || {
            let key = CpuKey::with_instructions(&keys.server, arithmetic, instructions).unwrap();
            (key, [0, 1, 2].map(|input| keys.encrypt(set.order(), input, count)))
        };
        let work = |(key, inputs): &(CpuKey, [Batch; 3])| {
            let mut output = Batch::zeroed(set.ciphertext_shape(), count);
            key.run(&program, count, &inputs.each_ref(), &mut output).unwrap();
            output
        };
        let clear = [0, 1, 2].map(|input| bits(input, count));
        let expected: Vec<_> =
            (0..count).map(|i| gate.apply(clear.each_ref().map(|bits| bits[i]))).collect();
        time(group, (name, count), prepare, work, |output| keys.check(&output, &expected));
    };
    let best = InstructionSet::best();
    for (gate, count) in
        [(Gate::Nand, 1), (Gate::Nand, 8), (Gate::Nand, BATCH), (Gate::Mux, 1), (Gate::Mux, BATCH)]
    {
        time_gate(gate.name(), gate, count, Arithmetic::Fft, best);
    }
    time_gate("nand-ntt", Gate::Nand, 8, Arithmetic::Ntt, best);
    for narrower in InstructionSet::available().skip(1) {
        time_gate(
            &format!("nand-{}", narrower.name()),
            Gate::Nand,
            BATCH,
            Arithmetic::Fft,
            narrower,
        );
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    for &(name, set) in Parameters::PRESETS {
        let mut group = criterion.benchmark_group(name);
        bench_set(group.sampling_mode(SamplingMode::Flat), set);
    }
    criterion.final_summary();
}
