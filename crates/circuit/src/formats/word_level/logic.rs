//! Cells that work bit by bit, reduce a word to a bit, or route bits.

use super::cell::{Pin, WordCell};
use super::lowering::Lowering;
use super::signal::{NetKind, Signal, any_unknown, one_signal_of, values};
use crate::Lit;
use crate::formats::error::{Result, bail};
use crate::formats::logic;

pub fn lower(lowering: &mut Lowering, cell: &WordCell) -> Result<()> {
    let width = cell.pins("Y").len();
    let result = match &*cell.kind {
        "$__buffer" | "$buf" => lowering.read_all(cell.exactly("A", width)?),
        "$pos" => lowering.operand(cell, "A", width, cell.flag("A_SIGNED")?),
        "$not" => {
            let a = lowering.operand(cell, "A", width, cell.flag("A_SIGNED")?);
            a.iter().map(|bit| bit.inverted_if(true)).collect()
        }
        "$and" | "$or" | "$xor" | "$xnor" => {
            let pairs = pairs(lowering, cell, width)?;
            pairs.iter().map(|pair| combine(lowering, cell, &cell.kind[1..], pair)).collect()
        }
        "$reduce_and" | "$reduce_or" | "$reduce_bool" | "$reduce_xor" | "$reduce_xnor" => {
            let a = lowering.read_all(cell.pins("A"));
            vec![combine(lowering, cell, &cell.kind["$reduce_".len()..], &a)]
        }
        "$logic_not" => vec![truth(lowering, cell, "A").inverted_if(true)],
        "$logic_and" | "$logic_or" => {
            let pair = [truth(lowering, cell, "A"), truth(lowering, cell, "B")];
            vec![combine(lowering, cell, &cell.kind["$logic_".len()..], &pair)]
        }
        "$eq" | "$ne" | "$eqx" | "$nex" => vec![equality(lowering, cell)?],
        "$bweqx" => {
            let pairs = zip(lowering, cell, ["A", "B"], width)?.into_iter();
            pairs
                .map(|[a, b]| Signal::known(Signal::identical(&mut lowering.module.gates, a, b)))
                .collect()
        }
        "$bwmux" => {
            let triples = zip(lowering, cell, ["S", "B", "A"], width)?.into_iter();
            triples.map(|[s, b, a]| Signal::choose(&mut lowering.module.gates, s, b, a)).collect()
        }
        "$tribuf" => {
            let (enable, a) =
                (lowering.read(cell.single("EN")?), lowering.read_all(cell.exactly("A", width)?));
            a.into_iter()
                .map(|a| Signal::choose(&mut lowering.module.gates, enable, a, Signal::Z))
                .collect()
        }
        "$slice" => {
            let pins = cell.pins("A").get(cell.number("OFFSET")?..);
            lowering.read_all(pins.unwrap_or_default())
        }
        "$concat" => lowering.read_all(&[cell.pins("A"), cell.pins("B")].concat()),
        "$bmux" | "$demux" => route(lowering, cell)?,
        "$sop" => vec![sum_of_products(lowering, cell)?],
        _ => full_adders(lowering, cell)?,
    };
    lowering.drive_all(cell.pins("Y"), &result)
}

/// The bits of `A` and `B` side by side, extended to `width`.
fn pairs(lowering: &mut Lowering, cell: &WordCell, width: usize) -> Result<Vec<[Signal; 2]>> {
    let signed = cell.is_signed()?;
    let [a, b] = ["A", "B"].map(|port| lowering.operand(cell, port, width, signed));
    Ok(a.into_iter().zip(b).map(Into::into).collect())
}

/// The bits of ports that all have this width, side by side.
fn zip<const N: usize>(
    lowering: &mut Lowering,
    cell: &WordCell,
    ports: [&str; N],
    width: usize,
) -> Result<Vec<[Signal; N]>> {
    ports.iter().try_for_each(|port| cell.exactly(port, width).map(drop))?;
    Ok((0..width).map(|bit| ports.map(|port| lowering.read(cell.pins(port)[bit]))).collect())
}

fn combine(lowering: &mut Lowering, cell: &WordCell, operation: &str, bits: &[Signal]) -> Signal {
    let gates = &mut lowering.module.gates;
    match operation {
        "and" if cell.is_wired() => Signal::resolve(gates, bits, NetKind::WiredAnd),
        "or" if cell.is_wired() => Signal::resolve(gates, bits, NetKind::WiredOr),
        "and" => Signal::all(gates, bits),
        "or" | "bool" => Signal::any(gates, bits),
        _ => {
            let parity = Signal::new(logic::parity(gates, values(bits)), any_unknown(gates, bits));
            parity.inverted_if(operation == "xnor")
        }
    }
}

fn truth(lowering: &mut Lowering, cell: &WordCell, port: &str) -> Signal {
    let word = lowering.read_all(cell.pins(port));
    Signal::any(&mut lowering.module.gates, &word)
}

fn equality(lowering: &mut Lowering, cell: &WordCell) -> Result<Signal> {
    let pairs = pairs(lowering, cell, cell.pins("A").len().max(cell.pins("B").len()))?;
    let (gates, doubts) = (&mut lowering.module.gates, &mut lowering.doubts);
    let is_unequal = cell.kind.starts_with("$ne");
    if !cell.kind.ends_with('x') && !cell.is_branch() {
        let differences = Vec::from_iter(pairs.iter().map(|&[a, b]| Signal::xor(gates, a, b)));
        return Ok(Signal::any(gates, &differences).inverted_if(!is_unequal));
    }
    let operands = values(pairs.as_flattened());
    doubts.tested.extend(&operands);
    if cell.inputs().any(|pin| matches!(pin, Pin::Unknown | Pin::Floating)) {
        doubts.compared_with_x.push((operands, cell.place()));
    } else if cell.is_branch() {
        let unknown = any_unknown(gates, pairs.as_flattened());
        doubts.cases.extend((unknown != Lit::FALSE).then(|| (unknown, cell.place())));
    }
    let same = pairs.iter().map(|&[a, b]| Signal::identical(gates, a, b)).collect();
    Ok(Signal::known(logic::all(gates, same) ^ is_unequal))
}

/// `$bmux` picks one of the words of `A`, and `$demux` puts `A` into one of the words of `Y`.
fn route(lowering: &mut Lowering, cell: &WordCell) -> Result<Vec<Signal>> {
    let is_pick = cell.kind == "$bmux";
    let (narrow, wide) = if is_pick { ("Y", "A") } else { ("A", "Y") };
    let (width, select) = (cell.pins(narrow).len(), lowering.read_all(cell.pins("S")));
    let count = 1_usize << select.len().min(u32::BITS as usize);
    cell.exactly(wide, width.saturating_mul(count))?;
    let a = lowering.read_all(cell.pins("A"));
    if a.is_empty() || select.is_empty() {
        return Ok(a);
    }
    let gates = &mut lowering.module.gates;
    let (lines, unknown) =
        (lowering.words.decode(gates, &values(&select), count), any_unknown(gates, &select));
    let bit = |index: usize| {
        let choices = if is_pick {
            lines.iter().copied().zip(a[index..].iter().step_by(width).copied()).collect()
        } else {
            let line = lines[index / width];
            vec![(line, a[index % width]), (!line, Signal::ZERO)]
        };
        let chosen = one_signal_of(gates, &choices);
        Signal::new(chosen.value, gates.or(chosen.unknown, unknown))
    };
    Ok((0..cell.pins("Y").len()).map(bit).collect())
}

/// Each product has two bits of the table for each input: whether it must be 0, and whether it must be 1.
fn sum_of_products(lowering: &mut Lowering, cell: &WordCell) -> Result<Signal> {
    let (inputs, table) = (lowering.read_all(cell.pins("A")), cell.bits("TABLE")?);
    let (depth, row_length) = (cell.number("DEPTH")?, 2 * inputs.len());
    if row_length == 0 || table.len() < depth * row_length {
        bail!(
            0,
            "expected inputs and a TABLE of {} bits, found {}",
            depth * row_length,
            table.len()
        );
    }
    let gates = &mut lowering.module.gates;
    let product = |row: &[Option<bool>]| {
        let demands = row.iter().enumerate().filter(|(_, demanded)| **demanded == Some(true));
        let factors = demands.map(|(place, _)| inputs[place / 2].inverted_if(place % 2 == 0));
        Signal::all(gates, &Vec::from_iter(factors))
    };
    let products = Vec::from_iter(table.chunks(row_length).take(depth).map(product));
    Ok(Signal::any(gates, &products))
}

/// Drives the carries, and returns the sums.
fn full_adders(lowering: &mut Lowering, cell: &WordCell) -> Result<Vec<Signal>> {
    let mut sums = Vec::new();
    let width = cell.pins("Y").len();
    for (bits, &carry) in
        zip(lowering, cell, ["A", "B", "C"], width)?.iter().zip(cell.exactly("X", width)?)
    {
        let sum = combine(lowering, cell, "xor", bits);
        let majority = lowering.module.gates.maj(bits[0].value, bits[1].value, bits[2].value);
        lowering.drive(carry, Signal::new(majority, sum.unknown))?;
        sums.push(sum);
    }
    Ok(sums)
}
