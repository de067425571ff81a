//! Our own files.

use std::fs;
use std::path::Path;

use oxtorus_rlwe::file::{FileError, Kind, Reader, Summary, Writer};
use oxtorus_rlwe::{
    Backend, Ciphertexts, ClientKey, Error, Evaluator, Keys, PublicKey, Scheme, ServerKey,
};

use crate::support::*;

/// Writes `x` = [3, 4] and `y` = x², and all keys.
fn write_set(scheme: Scheme, folder: &Path) {
    let (client, keys) =
        (ClientKey::generate(&small(scheme, 1)).unwrap(), Keys::new().rotations([1]));
    let (key, x) = (client.server_key_with(&keys).unwrap(), client.encrypt(&[3, 4]).unwrap());
    fs::create_dir_all(folder).unwrap();
    client.save(folder.join("client.key")).unwrap();
    client.public_key().unwrap().save(folder.join("public.key")).unwrap();
    key.save(folder.join("server.key")).unwrap();
    x.save(folder.join("x.ct")).unwrap();
    Evaluator::new(&key, &Backend::cpu())
        .unwrap()
        .square(&x)
        .unwrap()
        .save(folder.join("y.ct"))
        .unwrap();
}

pub fn check_set(folder: &Path) {
    let client = ClientKey::load(folder.join("client.key")).unwrap();
    let public = PublicKey::load(folder.join("public.key")).unwrap();
    let key = ServerKey::load(folder.join("server.key")).unwrap();
    let [x, y] = ["x.ct", "y.ct"].map(|name| Ciphertexts::load(folder.join(name)).unwrap());
    let server = Evaluator::new(&key, &Backend::cpu()).unwrap();
    let product = server.multiply(&server.rotate(&x, 1).unwrap(), &public.encrypt(&[5]).unwrap());
    assert_close(
        &client.decrypt(&server.add(&product.unwrap(), &y).unwrap()).unwrap(),
        &[29.0, 16.0],
        1e-4,
    );

    let again = [client.to_bytes(), public.to_bytes(), key.to_bytes(), x.to_bytes(), y.to_bytes()];
    for (name, bytes) in
        ["client.key", "public.key", "server.key", "x.ct", "y.ct"].iter().zip(again)
    {
        assert!(fs::read(folder.join(name)).unwrap() == bytes.unwrap(), "{name}");
        assert_eq!(Summary::load(folder.join(name)).unwrap().key_id, Some(client.id()));
    }
    let summary = Summary::load(folder.join("server.key")).unwrap();
    assert_eq!((summary.kind, summary.keys.unwrap().rotations), (Kind::RlweServerKey, vec![1]));
    assert!(summary.length < key.memory_bytes() * 6 / 10, "keys are seeded");
    assert!(
        (x.to_bytes().unwrap().len() as u64) < x.memory_bytes() * 7 / 10,
        "fresh ciphertexts are seeded"
    );
}

#[test]
fn everything_comes_back() {
    for scheme in SCHEMES {
        let folder = tempfile::tempdir().unwrap();
        write_set(scheme, folder.path());
        check_set(folder.path());
    }
}

#[test]
fn keys_are_never_replaced_by_accident() {
    let folder = tempfile::tempdir().unwrap();
    let (client, path) =
        (ClientKey::generate(&small(Scheme::Bfv, 1)).unwrap(), folder.path().join("key"));
    client.save(&path).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);
    refused!(client.server_key().unwrap().save(&path), Error::File(FileError::Exists));
    refused!(client.save_server_key(&Keys::new(), &path, |_| {}), Error::File(FileError::Exists));
    refused!(client.encrypt(&[1]).unwrap().save(&path), Error::File(FileError::HoldsKey));
    refused!(Writer::create(&path, 1), Error::File(FileError::HoldsKey));
    assert_eq!(ClientKey::load(&path).unwrap().id(), client.id());
    client.public_key().unwrap().save_over(&path).unwrap();
    let message = refused!(ClientKey::load(&path), Error::File(FileError::Kind { .. }));
    assert!(message.starts_with(path.to_str().unwrap()), "{message}");
}

#[test]
fn ciphertexts_stream() {
    let folder = tempfile::tempdir().unwrap();
    let ((client, server), path) =
        (pair(&small(Scheme::Bgv, 1), &Keys::new()), folder.path().join("x"));
    let parts = [130, 64, 100].map(|count| client.encrypt(&Vec::from_iter(0..count)).unwrap());
    let mut writer = Writer::create(&path, 6).unwrap();
    writer.write(&parts[0]).unwrap();
    refused!(writer.write(&server.square(&parts[1]).unwrap()), Error::LevelMismatch { .. });
    refused!(writer.write(&server.add(&parts[1], 1).unwrap()), Error::Argument { .. });
    parts[1..].iter().for_each(|part| writer.write(part).unwrap());
    refused!(writer.write(&parts[1]), Error::Argument { .. });
    assert!(!path.exists());
    writer.finish().unwrap();
    refused!(Writer::create(&path, 1).unwrap().finish(), Error::Argument { .. });

    let (whole, mut reader) =
        (Ciphertexts::concat(&parts.each_ref()).unwrap(), Reader::open(&path).unwrap());
    assert!(Ciphertexts::load(&path).unwrap() == whole);
    assert!(reader.read(4).unwrap() == whole.slice(0..4).ok());
    assert!(reader.read(4).unwrap() == whole.slice(4..6).ok());
    assert!(reader.read(4).unwrap().is_none());
}
