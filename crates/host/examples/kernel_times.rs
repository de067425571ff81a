//! Times a full wave of each rotation kernel, for the catalogue's nanoseconds a step.
//!
//! The arguments are presets, each with `:ntt` or `:f32` for that arithmetic, or with `=TEXT` for
//! the kernels whose names hold it. A preset's name with `+plain` takes one key bit a step. Each
//! line ends with the time that the cost model expects.

use std::error::Error;
use std::time::Instant;

use oxtorus_host::{Gpu, GpuKey, Options};
use oxtorus_tfhe_cpu::{Arithmetic, ClientKey, GATE_TABLE, Parameters, SecretRng};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The rate is of so many waves, which lets small blocks share a multiprocessor.
const WAVES: usize = 4;

fn main() -> Result<()> {
    let gpu = Gpu::open(0, Options::default())?;
    for argument in std::env::args().skip(1) {
        let (set, only) = argument.split_once('=').unwrap_or((&argument, ""));
        let (preset, arithmetic) = match set.rsplit_once(':') {
            Some((preset, "ntt")) => (preset, Arithmetic::Ntt),
            Some((preset, "f32")) => (preset, Arithmetic::FftF32),
            _ => (set, Arithmetic::Fft),
        };
        let parameters = parameters(preset)?;
        let mut rng = SecretRng::insecure(1);
        let client = ClientKey::generate(parameters, &mut rng);
        let server = client.server_key(&mut rng);
        let kernels = GpuKey::rotation_kernels(&gpu, &parameters, arithmetic);
        for name in kernels.into_iter().filter(|name| name.contains(only)) {
            let key = GpuKey::with_kernel(&gpu, &server, arithmetic, name)?;
            let counts = [1, key.wave(), WAVES * key.wave()];
            let [one, wave, waves] = counts.map(|count| milliseconds(&client, &key, count));
            let (one, wave, waves) = (one?, wave?, waves?);
            let expected = key.level_times().last().map_or(0.0, |&(_, time)| time);
            println!(
                "{set} {name}: one {one:.3} ms, {} in {wave:.3} ms, {:.0} ns a step, \
                 {:.0} a second; a level should take {expected:.3} ms",
                key.wave(),
                wave * 1e6 / parameters.steps() as f64,
                (WAVES * key.wave()) as f64 * 1e3 / waves,
            );
        }
    }
    Ok(())
}

fn parameters(name: &str) -> Result<Parameters> {
    let Some(preset) = name.strip_suffix("+plain") else { return Ok(name.parse()?) };
    Ok(preset.parse::<Parameters>()?.modified(|set| set.bundled = false)?)
}

/// The median time of `count` rotations, whose results are checked.
fn milliseconds(client: &ClientKey, key: &GpuKey, count: usize) -> Result<f64> {
    let bits = Vec::from_iter((0..count).map(|index| index % 3 == 0));
    let fresh = client.encrypt_bits(&bits, &mut SecretRng::insecure(2)).expand();
    let stream = key.stream()?;
    let mut input = stream.upload(&fresh, 0..count)?;
    if input.shape() != key.parameters().small_shape() {
        input = stream.key_switch(&input)?;
    }
    let mut times = Vec::new();
    for _ in 0..5 {
        stream.synchronize()?;
        let start = Instant::now();
        let output = stream.blind_rotate(&input, &GATE_TABLE)?;
        stream.synchronize()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        let phases = client.phases(&stream.download(&output, 0..count)?.wait()?)?;
        if !phases.iter().map(|&phase| phase as i64 > 0).eq(bits.iter().copied()) {
            return Err("a rotation is wrong".into());
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
