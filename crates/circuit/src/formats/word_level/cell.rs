//! A word-level cell as the file gives it.

use crate::formats::error::{Result, bail};
use crate::formats::module::Net;

/// What one bit of a cell is connected to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pin {
    Net(Net),
    /// The constant `x`.
    Unknown,
    /// The constant `z`.
    Floating,
}

impl Pin {
    pub fn net(self) -> Option<Net> {
        if let Self::Net(net) = self { Some(net) } else { None }
    }
}

/// The cells that are lowered alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Logic,
    Arithmetic,
    Shift,
    Selection,
    Register,
    Memory,
}

const FAMILIES: [(Family, &str); 6] = [
    (
        Family::Logic,
        "$__buffer $buf $pos $not $and $or $xor $xnor $reduce_and $reduce_or $reduce_bool \
         $reduce_xor $reduce_xnor $logic_not $logic_and $logic_or $eq $ne $eqx $nex $bweqx $bwmux \
         $bmux $demux $tribuf $slice $concat $sop $fa",
    ),
    (
        Family::Arithmetic,
        "$add $sub $neg $mul $div $mod $divfloor $modfloor $pow $lt $le $gt $ge $alu $lcu $macc $macc_v2",
    ),
    (Family::Shift, "$shl $sshl $shr $sshr $shift $shiftx"),
    (Family::Selection, "$mux $pmux"),
    (
        Family::Register,
        "$ff $dff $dffe $sdff $sdffe $sdffce $adff $adffe $aldff $aldffe $dffsr $dffsre $sr \
         $dlatch $adlatch $dlatchsr",
    ),
    (Family::Memory, "$mem $mem_v2 $memrd $memrd_v2 $memwr $memwr_v2 $meminit $meminit_v2"),
];

impl Family {
    pub fn of(kind: &str) -> Option<Self> {
        if !kind.starts_with('$') {
            return None;
        }
        let family = FAMILIES.iter().find(|(_, kinds)| kinds.split(' ').any(|known| known == kind));
        family.map(|&(family, _)| family)
    }
}

pub struct WordCell {
    pub name: String,
    pub kind: String,
    pub family: Family,
    /// Where it stands in the source, as Yosys spells that.
    pub source: Option<String>,
    /// Text, or bits with the most significant first.
    pub parameters: Vec<(String, String)>,
    pub connections: Vec<(String, Vec<Pin>)>,
}

impl WordCell {
    /// Empty if the cell has no such port.
    pub fn pins(&self, port: &str) -> &[Pin] {
        self.connections.iter().find(|(name, _)| name == port).map_or(&[], |(_, pins)| pins)
    }

    /// The pins of a port that must have this many.
    pub fn exactly(&self, port: &str, count: usize) -> Result<&[Pin]> {
        let pins = self.pins(port);
        if pins.len() != count {
            bail!(0, "expected {count} bits on port {port}, found {}", pins.len());
        }
        Ok(pins)
    }

    pub fn single(&self, port: &str) -> Result<Pin> {
        Ok(self.exactly(port, 1)?[0])
    }

    pub fn has(&self, port: &str) -> bool {
        self.connections.iter().any(|(name, _)| name == port)
    }

    pub fn outputs(&self) -> impl Iterator<Item = Pin> {
        self.pins_where(true)
    }

    pub fn inputs(&self) -> impl Iterator<Item = Pin> {
        self.pins_where(false)
    }

    fn pins_where(&self, is_output: bool) -> impl Iterator<Item = Pin> {
        let drives = |port: &str| match port {
            "DATA" => self.kind.starts_with("$memrd"),
            _ => ["Y", "X", "CO", "Q", "RD_DATA"].contains(&port),
        };
        let ports = self.connections.iter().filter(move |(port, _)| drives(port) == is_output);
        ports.flat_map(|(_, pins)| pins.iter().copied())
    }

    pub fn text(&self, parameter: &str) -> Result<&str> {
        match self.parameters.iter().find(|(name, _)| name == parameter) {
            Some((_, text)) => Ok(text),
            None => bail!(0, "the parameter {parameter} is missing"),
        }
    }

    /// Least significant first, with `None` for `x`.
    pub fn bits(&self, parameter: &str) -> Result<Vec<Option<bool>>> {
        let bit = |digit| match digit {
            b'0' | b'1' => Ok(Some(digit == b'1')),
            b'x' | b'z' => Ok(None),
            _ => bail!(0, "expected bits in the parameter {parameter}"),
        };
        self.text(parameter)?.bytes().rev().map(bit).collect()
    }

    /// The low `count` bits, with 0 for `x`.
    pub fn flags(&self, parameter: &str, count: usize) -> Result<Vec<bool>> {
        let mut flags = Vec::from_iter(self.bits(parameter)?.iter().map(|&bit| bit == Some(true)));
        flags.resize(count, false);
        Ok(flags)
    }

    pub fn flag(&self, parameter: &str) -> Result<bool> {
        Ok(self.bits(parameter)?.contains(&Some(true)))
    }

    pub fn number(&self, parameter: &str) -> Result<usize> {
        Ok(number_of(&self.flags(parameter, u32::BITS as usize)?))
    }

    /// An operation on `A` and `B` is signed only if both are.
    pub fn is_signed(&self) -> Result<bool> {
        Ok(self.flag("A_SIGNED")? && self.flag("B_SIGNED")?)
    }

    /// Whether `proc` made the cell of an `if` or a `case`, to which `x` is simply not true.
    pub fn is_branch(&self) -> bool {
        self.name.contains("$procmux$")
    }

    /// Whether `hierarchy` made the cell to join the drivers of a `wand` or a `wor`.
    pub fn is_wired(&self) -> bool {
        self.name.contains("$auto$hierarchy")
    }

    /// What a message about the cell starts with.
    pub fn place(&self) -> String {
        // After flattening, the instances are listed too, and some places have no line.
        let places = self.source.iter().flat_map(|source| source.split('|'));
        let mut lines = places.filter_map(|place| {
            let (file, span) = place.rsplit_once(':')?;
            let line: u32 = span.split('.').next()?.parse().ok()?;
            (line > 0).then(|| format!("{file}:{line}"))
        });
        lines.next_back().unwrap_or_else(|| format!("cell {}", crate::quoted(&self.name)))
    }
}

/// From at most 32 bits, least significant first.
pub fn number_of(bits: &[bool]) -> usize {
    bits.iter().rev().fold(0, |number, &bit| number << 1 | usize::from(bit))
}
