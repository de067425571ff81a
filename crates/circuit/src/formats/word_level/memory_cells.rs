//! A memory as Yosys describes it: by one cell, or by a declaration and a cell for each port.

use serde::Deserialize;

use super::cell::{Pin, WordCell, number_of};
use super::lowering::Lowering;
use crate::formats::error::{ReadError, Result, bail, quoted};
use crate::formats::limits::MAX_GATES;

#[derive(Clone, Copy, Deserialize)]
#[serde(expecting = "a memory")]
pub struct Shape {
    pub width: usize,
    pub size: usize,
    /// The first word's address.
    #[serde(default, rename = "start_offset")]
    pub offset: i32,
}

pub struct Memory<'c> {
    pub name: &'c str,
    pub shape: Shape,
    /// `None` where a bit has no initial value.
    contents: Vec<Option<bool>>,
    /// The `$meminit` cells, which overwrite those contents in turn.
    pub fills: Vec<&'c WordCell>,
    pub reads: Vec<ReadPort<'c>>,
    /// Later ones win.
    pub writes: Vec<WritePort<'c>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clock {
    pub pin: Pin,
    pub is_rising: bool,
}

pub struct ReadPort<'c> {
    pub address: &'c [Pin],
    pub data: &'c [Pin],
    pub register: Option<ReadRegister>,
}

/// Flip-flops that Yosys has merged into a read port.
pub struct ReadRegister {
    pub clock: Clock,
    pub enable: Pin,
    pub initial: Vec<bool>,
    /// Each a pin and the value that it gives.
    pub asynchronous_reset: (Pin, Vec<bool>),
    pub synchronous_reset: (Pin, Vec<bool>),
    pub reset_needs_enable: bool,
    /// For each write port, whether what it writes is read in the same cycle.
    pub sees_write: Vec<bool>,
}

pub struct WritePort<'c> {
    pub clock: Clock,
    pub address: &'c [Pin],
    pub data: &'c [Pin],
    /// One for each bit.
    pub enables: &'c [Pin],
}

const NEEDS_CLOCK: &str = "a memory is written without a clock";

/// Without the `\` that Yosys may put before a name from the source.
pub fn plain_name(name: &str) -> &str {
    name.strip_prefix('\\').unwrap_or(name)
}

impl<'c> Memory<'c> {
    fn new(name: &'c str, shape: Shape) -> Result<Self> {
        let name = plain_name(name);
        let bits = shape.width.saturating_mul(shape.size);
        if bits == 0 || bits > MAX_GATES {
            bail!(
                0,
                "memory {} has {bits} bits; expected from 1 to the limit of {MAX_GATES}",
                quoted(name)
            );
        }
        Ok(Self {
            name,
            shape,
            contents: vec![None; bits],
            fills: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
        })
    }

    /// From a `$mem` or a `$mem_v2`.
    pub fn of_whole(cell: &'c WordCell) -> Result<Self> {
        let (width, address_width) = (cell.number("WIDTH")?, cell.number("ABITS")?);
        let shape =
            Shape { width, size: cell.number("SIZE")?, offset: cell.number("OFFSET")? as i32 };
        let mut memory = Self::new(cell.text("MEMID")?, shape)?;
        memory.contents.iter_mut().zip(cell.bits("INIT")?).for_each(|(slot, bit)| *slot = bit);
        let (reads, writes) = (cell.number("RD_PORTS")?, cell.number("WR_PORTS")?);
        let pins = |name: &str, port: usize, each: usize| -> Result<&'c [Pin]> {
            let ports = if name.starts_with("RD") { reads } else { writes };
            Ok(&cell.exactly(name, ports.saturating_mul(each))?[port * each..][..each])
        };
        let flags = |name: &str, port: usize, each: usize| {
            cell.flags(name, (port + 1) * each).map(|mut all| all.split_off(port * each))
        };
        let clock = |side: &str, port: usize| -> Result<Option<Clock>> {
            let (pin, is_rising) = (
                pins(&format!("{side}_CLK"), port, 1)?[0],
                flags(&format!("{side}_CLK_POLARITY"), port, 1)?[0],
            );
            Ok(flags(&format!("{side}_CLK_ENABLE"), port, 1)?[0]
                .then_some(Clock { pin, is_rising }))
        };
        for port in 0..writes {
            let Some(clock) = clock("WR", port)? else { bail!(0, "{NEEDS_CLOCK}") };
            let address = pins("WR_ADDR", port, address_width)?;
            let (data, enables) = (pins("WR_DATA", port, width)?, pins("WR_EN", port, width)?);
            memory.writes.push(WritePort { clock, address, data, enables });
        }
        for port in 0..reads {
            let register = |clock| {
                if cell.kind == "$mem" {
                    bail!(
                        0,
                        "`$mem` with a clocked read is outdated; let a newer Yosys write the file again"
                    );
                }
                let reset = |name: &str| -> Result<_> {
                    Ok((pins(name, port, 1)?[0], flags(&format!("{name}_VALUE"), port, width)?))
                };
                Ok(ReadRegister {
                    clock,
                    enable: pins("RD_EN", port, 1)?[0],
                    initial: flags("RD_INIT_VALUE", port, width)?,
                    asynchronous_reset: reset("RD_ARST")?,
                    synchronous_reset: reset("RD_SRST")?,
                    reset_needs_enable: flags("RD_CE_OVER_SRST", port, 1)?[0],
                    sees_write: flags("RD_TRANSPARENCY_MASK", port, writes)?,
                })
            };
            let (address, data) =
                (pins("RD_ADDR", port, address_width)?, pins("RD_DATA", port, width)?);
            memory.reads.push(ReadPort {
                address,
                data,
                register: clock("RD", port)?.map(register).transpose()?,
            });
        }
        Ok(memory)
    }

    /// From the `$memrd`, `$memwr` and `$meminit` cells of one declared memory.
    pub fn of_ports(name: &'c str, shape: Shape, mut cells: Vec<&'c WordCell>) -> Result<Self> {
        let mut memory = Self::new(name, shape)?;
        cells.sort_by_key(|cell| {
            cell.number("PORTID").or_else(|_| cell.number("PRIORITY")).unwrap_or(0)
        });
        for cell in cells {
            let (address, data) = (cell.pins("ADDR"), cell.pins("DATA"));
            if cell.kind.starts_with("$meminit") {
                memory.fills.push(cell);
                continue;
            }
            let (is_read, is_clocked) = (cell.kind.starts_with("$memrd"), cell.flag("CLK_ENABLE")?);
            if data.len() != shape.width || is_read && is_clocked {
                bail!(
                    0,
                    "memory {} has a wide or clocked read port of its own; run `memory_collect` in Yosys",
                    quoted(name)
                );
            } else if is_read {
                memory.reads.push(ReadPort { address, data, register: None });
            } else if is_clocked {
                let clock =
                    Clock { pin: cell.single("CLK")?, is_rising: cell.flag("CLK_POLARITY")? };
                memory.writes.push(WritePort {
                    clock,
                    address,
                    data,
                    enables: cell.exactly("EN", shape.width)?,
                });
            } else {
                bail!(0, "{NEEDS_CLOCK}");
            }
        }
        Ok(memory)
    }

    /// `None` where a bit has no initial value. What drives [`Self::fills`] must have been lowered.
    pub fn initial_contents(&self, lowering: &mut Lowering) -> Result<Vec<Option<bool>>> {
        let (mut contents, width) = (self.contents.clone(), self.shape.width);
        for cell in &self.fills {
            let mut constants = |port: &str| -> Result<Vec<Option<bool>>> {
                let signals = lowering.read_all(cell.pins(port)).into_iter();
                let constants = signals.map(|bit| {
                    Some((!bit.unknown.as_constant()?).then_some(bit.value.as_constant()?))
                });
                constants.collect::<Option<_>>().ok_or_else(|| self.not_constant())
            };
            let (address, data, enables) =
                (constants("ADDR")?, constants("DATA")?, constants("EN")?);
            let Some(address) =
                address.into_iter().take(u32::BITS as usize).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let word = i64::from((number_of(&address) as i32).wrapping_sub(self.shape.offset));
            for (bit, value) in data.into_iter().enumerate() {
                let place = usize::try_from(word * width as i64 + bit as i64).ok();
                if let Some(slot) = place.and_then(|place| contents.get_mut(place))
                    && enables.get(bit % width) != Some(&Some(false))
                {
                    *slot = value;
                }
            }
        }
        Ok(contents)
    }

    pub fn not_constant(&self) -> ReadError {
        ReadError::invalid(
            0,
            format!("the initial contents of memory {} are not constant", quoted(self.name)),
        )
    }
}
