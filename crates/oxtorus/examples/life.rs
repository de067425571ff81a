//! Conway's Game of Life on an encrypted grid whose edges wrap around.
//!
//! Each generation feeds the next without leaving the device.
//!
//!     cargo run --release --example life

use std::array;

use oxtorus::{Backend, Bit, ClientKey, Evaluator, Function, Parameters, Result, Uint, params};

type Grid<Cell, const SIDE: usize> = [[Cell; SIDE]; SIDE];

fn grid<Cell, const SIDE: usize>(cell: impl Fn(usize, usize) -> Cell) -> Grid<Cell, SIDE> {
    array::from_fn(|y| array::from_fn(|x| cell(y, x)))
}

fn next_generation<const SIDE: usize>(cells: Grid<Bit, SIDE>) -> Grid<Bit, SIDE> {
    grid(|y, x| {
        let around = [0, 1, 2, 3, 5, 6, 7, 8].map(|i| (y + SIDE + i / 3 - 1, x + SIDE + i % 3 - 1));
        // Three bits are enough: eight neighbours wrap to none, and both mean death.
        let neighbours: Uint<3> = around.iter().map(|(y, x)| cells[y % SIDE][x % SIDE]).sum();
        // Three neighbours, or two and a live cell.
        (neighbours | cells[y][x]).eq(3)
    })
}

fn glider<const SIDE: usize>(offset: usize) -> Grid<bool, SIDE> {
    let shape = [(0, 1), (1, 2), (2, 0), (2, 1), (2, 2)].map(|(y, x)| (y + offset, x + offset));
    grid(|y, x| shape.contains(&(y, x)))
}

fn fly_glider<const SIDE: usize>(parameters: Parameters) -> Result<()> {
    let client = ClientKey::generate(parameters)?;
    let start = client.encrypt(glider::<SIDE>(0))?;

    let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
    let step = Function::build(next_generation::<SIDE>)?.compile(&server)?;
    let stream = server.stream()?;
    let mut cells = stream.upload(&start)?;
    for _ in 0..4 {
        cells = step.call_on(&stream, &cells)?;
    }
    let end = stream.download(&cells)?.wait()?;

    let end = client.decrypt(&end)?;
    for row in end {
        println!("{}", String::from_iter(row.map(|alive| if alive { '#' } else { '.' })));
    }
    assert_eq!(end, glider(1), "in four generations a glider moves one cell down and right");
    Ok(())
}

fn main() -> Result<()> {
    fly_glider::<8>(params::BOOL_128)
}

#[test]
fn a_glider_flies() -> Result<()> {
    fly_glider::<5>(params::TOY)
}
