//! A module's nets while its word-level cells become gates.

use hashbrown::{HashMap, HashSet};

use super::cell::{Family, Pin, WordCell};
use super::doubts::Doubts;
use super::signal::{NetKind, Signal, resized};
use crate::builder::Words;
use crate::formats::error::{Result, bail};
use crate::formats::limits::MAX_GATES;
use crate::formats::module::{Module, Net, ONE};
use crate::{Form, Lit};

pub struct Lowering<'m, 'a> {
    pub module: &'m mut Module<'a>,
    pub words: Words,
    pub doubts: Doubts,
    signals: Vec<Option<Signal>>,
    /// How many word-level cells drive each net.
    drivers: Vec<u32>,
    /// The drivers so far of the nets that have several.
    pending: HashMap<Net, Vec<Signal>>,
    /// The nets whose drivers disagree, which are left undriven.
    conflicts: Vec<Net>,
}

impl<'m, 'a> Lowering<'m, 'a> {
    pub fn new(
        module: &'m mut Module<'a>,
        cells: &[WordCell],
        pulls: &[(Net, bool)],
        form: Form,
    ) -> Self {
        let mut drivers = vec![0; module.wires.len()];
        cells
            .iter()
            .flat_map(WordCell::outputs)
            .filter_map(Pin::net)
            .for_each(|net| drivers[net] += 1);
        let mut is_open = Vec::from_iter(
            drivers.iter().zip(&module.wires).map(|(&count, wire)| count == 0 && !wire.driven),
        );
        let connected = module.instances.iter().flat_map(|instance| &instance.connections);
        connected
            .chain(&module.inputs)
            .flat_map(|bus| &bus.nets)
            .for_each(|&net| is_open[net] = false);
        // The value of an open net has no driver, which is refused if an output turns out to need it.
        let open = |(net, is_open): (Net, bool)| {
            is_open.then(|| Signal { value: module.read(net, 0), ..Signal::Z })
        };
        let mut signals = Vec::from_iter(is_open.into_iter().enumerate().map(open));
        pulls.iter().for_each(|&(net, value)| signals[net] = Some(Signal::pull(value)));
        Self {
            module,
            words: Words::new(form),
            doubts: Doubts::default(),
            signals,
            drivers,
            pending: HashMap::new(),
            conflicts: Vec::new(),
        }
    }

    /// A word that nothing assigns, and only an index can reach, is `x` as it would be in a memory.
    pub fn forgive_open_words(&mut self, cells: &[WordCell], words: &[Net]) {
        let is_open = |net: &Net| self.drivers[*net] == 0 && self.signals[*net].is_some();
        let mut open: HashSet<Net> = words.iter().copied().filter(is_open).collect();
        let others =
            cells.iter().filter(|cell| !open.is_empty() && cell.family != Family::Selection);
        for net in Vec::from_iter(others.flat_map(WordCell::inputs).filter_map(Pin::net)) {
            open.remove(&net);
        }
        open.into_iter().for_each(|net| self.signals[net] = Some(Signal::X));
    }

    pub fn has_one_driver(&self, net: Net) -> bool {
        self.drivers[net] == 1
    }

    /// A net whose driver comes later, as in a loop through the bits of one word, counts as known.
    pub fn read(&mut self, pin: Pin) -> Signal {
        match pin {
            Pin::Unknown => Signal::X,
            Pin::Floating => Signal::Z,
            Pin::Net(net) => {
                self.signals[net].unwrap_or_else(|| Signal::known(self.module.read(net, 0)))
            }
        }
    }

    pub fn read_all(&mut self, pins: &[Pin]) -> Vec<Signal> {
        pins.iter().map(|&pin| self.read(pin)).collect()
    }

    /// A port of a cell, cut or extended to `width`.
    pub fn operand(
        &mut self,
        cell: &WordCell,
        port: &str,
        width: usize,
        signed: bool,
    ) -> Vec<Signal> {
        resized(&self.read_all(cell.pins(port)), width, signed, Signal::ZERO)
    }

    /// Whether a pin is at this level, as an `if` would test it.
    pub fn is_at(&mut self, pin: Pin, level: bool) -> Lit {
        let signal = self.read(pin);
        self.doubts.tested.push(signal.value);
        signal.is(&mut self.module.gates, level)
    }

    pub fn drive(&mut self, pin: Pin, mut signal: Signal) -> Result<()> {
        let Some(net) = pin.net().filter(|&net| net > ONE) else { return Ok(()) };
        if self.drivers[net] > 1 || signal.is_pull() {
            let drivers = self.pending.entry(net).or_default();
            drivers.push(signal);
            if drivers.len() < self.drivers[net] as usize {
                return Ok(());
            }
            let mut steady = drivers.iter().filter(|driver| driver.floating == Lit::FALSE);
            if steady.next().is_some_and(|first| steady.any(|other| other != first)) {
                self.conflicts.push(net);
                return Ok(());
            }
            signal = Signal::resolve(&mut self.module.gates, drivers, NetKind::Plain);
        }
        self.signals[net] = Some(signal);
        self.module.drive(net, signal.value, 0);
        Ok(())
    }

    /// A net with conflicting drivers or with none is a fault only if an output needs it: several
    /// blocks may share a loop's counter.
    ///
    /// Cores leave nets open under features that are switched off, and guard them by their state. So
    /// one that is not among `own_nets`, and reaches no output within a cycle, only gets a warning.
    pub fn check_drivers(&mut self, own_nets: &HashSet<Net>) -> Result<()> {
        let module = &mut *self.module;
        let nets = Vec::from_iter(module.exposed_nets());
        let outputs = Vec::from_iter(nets.into_iter().map(|net| module.read(net, 0)));
        let is_needed = module.cone(outputs.iter().copied());
        let is_among = |nodes: &[bool], net: Net| {
            module.wires[net].lit != Lit::FALSE && nodes[module.wires[net].lit.node()]
        };
        if let Some(&net) = self.conflicts.iter().find(|&&net| is_among(&is_needed, net)) {
            bail!(0, "{} has multiple conflicting drivers", (module.describe)(net));
        }
        let is_open = |&net: &Net| {
            !module.wires[net].driven
                && self.signals[net].is_some_and(|signal| signal.unknown == Lit::TRUE)
        };
        let mut open = Vec::from_iter((0..self.signals.len()).filter(is_open));
        open.retain(|net| is_among(&is_needed, *net) && !own_nets.contains(net));
        if !open.is_empty() {
            let is_needed_at_once = module.cone_within_cycle(outputs);
            open.retain(|&net| !is_among(&is_needed_at_once, net));
        }
        if let [first, others @ ..] = &open[..] {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(", as do {} more bits", others.len())
            };
            module.warnings.push(format!(
                "{} is used but undriven, and reads as 0{others}",
                (module.describe)(*first)
            ));
        }
        open.into_iter().for_each(|net| module.drive(net, Lit::FALSE, 0));
        Ok(())
    }

    /// Drives each pin, those past the end of `signals` with 0.
    pub fn drive_all(&mut self, pins: &[Pin], signals: &[Signal]) -> Result<()> {
        let signals = signals.iter().copied().chain(std::iter::repeat(Signal::ZERO));
        pins.iter().zip(signals).try_for_each(|(&pin, signal)| self.drive(pin, signal))
    }

    /// Refuses work of about `rows` times `columns` gates that would pass the limit, before it is done.
    pub fn check_room(&self, rows: usize, columns: usize) -> Result<()> {
        if rows.saturating_mul(columns).saturating_add(self.module.gates.nodes().len()) > MAX_GATES
        {
            bail!(0, "the circuit is over the limit of {MAX_GATES} gates");
        }
        Ok(())
    }
}
