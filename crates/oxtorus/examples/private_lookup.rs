//! A private lookup: the client reads rows of the server's table, and the server cannot tell which.
//!
//!     cargo run --release --example private_lookup

use oxtorus::{Backend, ClientKey, Evaluator, Function, Parameters, Result, Uint, params};

/// The server's table: here, the first primes.
fn table(rows: usize) -> Vec<u16> {
    (2..).filter(|&n| (2..n).all(|divisor| n % divisor != 0)).take(rows).collect()
}

fn look_up(parameters: Parameters, table: &[u16], rows: &[u8]) -> Result<Vec<u16>> {
    let client = ClientKey::generate(parameters)?;
    let queries = client.encrypt_many(rows)?;

    // The table is public to the server, so it folds into the circuit and is never encrypted.
    let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
    let read = Function::build(|row: Uint<8>| {
        let entry = row.lookup(table.iter().map(|&entry| Uint::<16>::from(entry)));
        (entry, row.resize::<32>().lt(table.len()))
    })?;
    let (entries, found) = read.compile(&server)?.call_many(&queries)?;

    let entries = client.decrypt_many(&entries)?;
    for ((row, entry), found) in rows.iter().zip(&entries).zip(client.decrypt_many(&found)?) {
        if found {
            println!("Row {row} holds {entry}.")
        } else {
            println!("There is no row {row}.")
        }
    }
    Ok(entries)
}

fn main() -> Result<()> {
    assert_eq!(look_up(params::BOOL_128, &table(200), &[0, 167, 250])?, [2, 997, 0]);
    Ok(())
}

#[test]
fn rows_past_the_end_are_zero() -> Result<()> {
    assert_eq!(look_up(params::TOY, &table(20), &[0, 19, 20])?, [2, 71, 0]);
    Ok(())
}
