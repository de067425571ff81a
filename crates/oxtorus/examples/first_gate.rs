//! The smallest whole program: make keys, encrypt, evaluate one kind of gate, decrypt.
//!
//!     cargo run --release --example first_gate

use oxtorus::{Backend, ClientKey, Evaluator, Result, params};

fn main() -> Result<()> {
    // The client keeps its key, and sends the ciphertexts and a server key.
    let client = ClientKey::generate(params::BOOL_128)?;
    let x = client.encrypt_bits(&[false, false, true, true]);
    let y = client.encrypt_bits(&[false, true, false, true]);

    // The server evaluates all four gates as one batch, and learns nothing.
    let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
    let z = server.nand(&x, &y)?;

    let table = client.decrypt_bits(&z)?;
    println!("NAND of 00, 01, 10 and 11: {table:?}");
    assert_eq!(table, [true, true, true, false]);
    Ok(())
}

#[test]
fn it_runs() -> Result<()> {
    main()
}
