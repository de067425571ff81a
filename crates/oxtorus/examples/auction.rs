//! A sealed-bid auction. The highest bidder wins and pays the second-highest bid.
//!
//! Bidders hold only the public key. The server finds the result without seeing a bid, and the
//! auctioneer, who holds the secret key, is sent only the winner and the price.
//!
//!     cargo run --release --example auction

use std::time::Instant;

use oxtorus::{Backend, ClientKey, Enc, Evaluator, Function, Parameters, Result, Uint, params};

type Bid = Uint<16>;
type Bidder = Uint<8>;

/// The winner, the highest bid and the second-highest, by knockout. A tie goes to the earlier bid.
fn tournament(first: usize, bids: &[Bid]) -> (Bidder, Bid, Bid) {
    if let [only] = *bids {
        return (first.into(), only, 0.into());
    }
    let (left, right) = bids.split_at(bids.len() / 2);
    let (a, best_a, second_a) = tournament(first, left);
    let (b, best_b, second_b) = tournament(first + left.len(), right);
    let a_wins = best_a.ge(best_b);
    let (winner, best, second, loser) =
        a_wins.select((a, best_a, second_a, best_b), (b, best_b, second_b, best_a));
    (winner, best, second.max(loser))
}

fn auction<const BIDDERS: usize>(
    parameters: Parameters,
    bids: [u16; BIDDERS],
) -> Result<(u8, u16)> {
    // The auctioneer publishes a public key, and gives the server a server key.
    let auctioneer = ClientKey::generate(parameters)?;
    let (public_key, server_key) = (auctioneer.public_key(), auctioneer.server_key());

    // Each bidder seals one bid.
    let sealed: Vec<Enc<Bid>> =
        bids.iter().map(|&bid| public_key.encrypt(bid)).collect::<Result<_>>()?;

    // The server.
    let server = Evaluator::new(&server_key, &Backend::auto())?;
    let rules = Function::build(|bids: [Bid; BIDDERS]| {
        let (winner, _, price) = tournament(0, &bids);
        (winner, price)
    })?;
    let start = Instant::now();
    let (winner, price) = rules.compile(&server)?.call(&Enc::batch(&sealed)?.into_array()?)?;
    let devices = server.device_names().join(", ");
    println!(
        "Compared {BIDDERS} sealed bids in {:.2?} ({parameters}, {devices}).",
        start.elapsed()
    );

    // The auctioneer opens the result.
    Ok((auctioneer.decrypt(&winner)?, auctioneer.decrypt(&price)?))
}

fn main() -> Result<()> {
    let bids = [4_200, 17_500, 9_900, 31_000, 28_250, 12_000];
    println!("The bids, each known only to its bidder: {bids:?}");
    let (winner, price) = auction(params::BOOL_128, bids)?;
    println!("Bidder {winner}, counting from 0, wins and pays {price}.");
    assert_eq!((winner, price), (3, 28_250));
    Ok(())
}

#[test]
fn the_winner_pays_the_second_price() -> Result<()> {
    assert_eq!(auction(params::TOY, [450, 90, 700])?, (2, 450));
    assert_eq!(auction(params::TOY, [5, 8, 8, 1])?, (1, 8));
    Ok(())
}
