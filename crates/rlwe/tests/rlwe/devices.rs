//! GPUs, streams and resident data give the CPU's ciphertexts.

use oxtorus_rlwe::{
    Backend, Ciphertexts, ClientKey, Complex64, Error, Evaluator, Keys, Needs, Parameters, Place,
    Result, Scheme,
};

use crate::support::*;

/// The least that a GPU takes.
fn parameters(scheme: Scheme) -> Parameters {
    Needs::new(scheme, 2).precision(20).insecure_degree(2048).parameters().unwrap()
}

fn program<P: Place>(
    server: &Evaluator<P>,
    x: &Ciphertexts<P>,
    y: &Ciphertexts<P>,
) -> Result<Ciphertexts<P>> {
    let product = server.add(&server.multiply(x, y)?, x)?;
    let mut z = server.subtract(&server.rotate_many(&product, &[1, 0])?[0], &[1, 2])?;
    if x.parameters().scheme() == Scheme::Ckks {
        z = server.add(&z, Complex64::I)?;
    }
    server.multiply(&server.add(&z, 3)?, &[4, 5, 6])
}

/// `backend` has two devices.
fn gpus_match_the_cpu(backend: &Backend) {
    for scheme in SCHEMES {
        let client = ClientKey::generate(&parameters(scheme)).unwrap();
        let key = client.server_key_with(&Keys::new().rotations([1])).unwrap();
        let [cpu, gpus] = [&Backend::cpu(), backend].map(|it| Evaluator::new(&key, it).unwrap());
        let values = Vec::from_iter((0..3 * client.parameters().slots()).map(|i| (i % 7) as u64));
        let (x, y) = (client.encrypt(&values).unwrap(), client.encrypt(&[2, 3]).unwrap());
        let expected = program(&cpu, &x, &y).unwrap();
        let piped =
            gpus.pipeline(&[&x, &y], |stream, it| Ok(vec![program(stream, &it[0], &it[1])?]));
        assert!(piped.unwrap()[0] == expected, "{scheme}");
        assert!(gpus.add(&y, &x).unwrap() == cpu.add(&y, &x).unwrap());

        let [first, second, other] = [1, 1, 0].map(|device| gpus.stream_on(device).unwrap());
        let resident = first.upload(&x).unwrap();
        refused!(other.negate(&resident), Error::WrongDevice);
        refused!(cpu.stream().unwrap().download(&resident), Error::WrongDevice);
        refused!(gpus.stream_on(2), Error::NoSuchDevice { count: 2, found: 2 });
        drop((gpus, first));
        let [front, back] = [0..1, 1..3].map(|range| second.slice(&resident, range).unwrap());
        let prepared = second.prepare(&[2, 3], x.level()).unwrap();
        let z = second.multiply(&second.concat(&[&front, &back]).unwrap(), &prepared).unwrap();
        let z = second.download(&z).unwrap().wait().unwrap();
        assert!(z == cpu.multiply(&x, &cpu.prepare(&[2, 3], x.level()).unwrap()).unwrap());
    }
}

fn a_client_works_on_its_own_gpus(backend: &Backend) {
    for scheme in SCHEMES {
        let on_cpu = ClientKey::generate(&parameters(scheme)).unwrap();
        let on_gpu = on_cpu.on(backend).unwrap();
        let values = Vec::from_iter((0..3 * on_cpu.parameters().slots()).map(|i| (i % 100) as f64));
        // Saving keeps only the seeds of the masks, so each device must have used the right rows.
        let x =
            Ciphertexts::from_bytes(&on_gpu.encrypt(&values).unwrap().to_bytes().unwrap()).unwrap();
        let decrypted: Vec<f64> = on_cpu.decrypt(&x).unwrap();
        assert_close(&decrypted, &values, 1e-5);
        assert_eq!(on_gpu.decrypt::<f64>(&x).unwrap(), decrypted);
    }
}

/// `backend` has one device.
fn memory_is_bounded_and_returns(backend: Backend, products: usize) {
    let client = ClientKey::generate(&parameters(Scheme::Ckks)).unwrap();
    let key = client.server_key().unwrap();
    let x = client.encrypt(&vec![1.0; 40 * 1024]).unwrap();
    let server = Evaluator::new(&key, &backend.memory_limit(x.memory_bytes() as usize)).unwrap();
    let stream = server.stream().unwrap();
    refused!(stream.upload(&x), Error::OutOfMemory(_));
    let on_cpu = Evaluator::new(&key, &Backend::cpu()).unwrap();
    assert!(server.add(&x, &x).unwrap() == on_cpu.add(&x, &x).unwrap());

    let one = stream.upload(&x.slice(0..1).unwrap()).unwrap();
    let free_after = |count| {
        (0..count).for_each(|_| drop(stream.square(&one).unwrap()));
        stream.synchronize().and_then(|()| stream.free_memory()).unwrap().unwrap()
    };
    assert_eq!(free_after(1), free_after(products));
}

#[cfg(feature = "emulate")]
mod emulated {
    use super::*;

    #[test]
    fn gpus_match_the_cpu() {
        super::gpus_match_the_cpu(&Backend::emulated(2));
    }

    #[test]
    fn a_client_works_on_its_own_gpus() {
        super::a_client_works_on_its_own_gpus(&Backend::emulated(2));
    }

    #[test]
    fn memory_is_bounded_and_returns() {
        super::memory_is_bounded_and_returns(Backend::emulated(1), 3);
    }
}

mod card {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn streams_clients_and_memory() {
        gpus_match_the_cpu(&Backend::gpus([0, 0]));
        a_client_works_on_its_own_gpus(&Backend::gpus([0, 0]));
        memory_is_bounded_and_returns(Backend::gpu(0), 1000);
    }
}
