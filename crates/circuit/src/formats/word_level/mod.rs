//! Yosys's word-level cells, lowered with the builder's arithmetic.
//!
//! Cells are lowered after those that they read, so that each sees which of its bits are constant.

mod arithmetic;
mod cell;
mod doubts;
mod logic;
mod lowering;
mod memory;
mod memory_cells;
mod number;
mod registers;
mod selection;
mod shifts;
mod signal;

use hashbrown::{HashMap, HashSet};

pub use self::cell::{Family, Pin, WordCell};
use self::lowering::Lowering;
pub use self::memory_cells::Shape;
use self::memory_cells::{Memory, plain_name};
use self::selection::Selections;
use super::error::{ReadError, Result, bail, quoted};
use super::module::{Module, Net, ONE};
use super::options::ReadOptions;
use super::order::dependencies_first;
use crate::Form;

/// Prefix adders take n·log(n) gates, which for wider words is too much memory to spend on depth.
const WIDEST_SHALLOW_WORD: usize = 1 << 14;

/// The part of a module that is lowered once all of it has been read.
#[derive(Default)]
pub struct WordLevel {
    pub cells: Vec<WordCell>,
    /// The memories whose ports are cells of their own.
    pub memories: Vec<(String, Shape)>,
    /// The nets that stand for a pull-up or a pull-down.
    pub pulls: Vec<(Net, bool)>,
    /// The nets of arrays that Yosys has split into words.
    pub array_words: Vec<Net>,
    /// The nets that have a name outside the flattened instances.
    pub own_nets: HashSet<Net>,
    /// The first value of each net that is given one.
    pub initial_values: HashMap<Net, bool>,
}

/// What is lowered in one step: a cell, a memory's words, or one read port of one memory.
#[derive(Clone, Copy)]
enum Step {
    Cell(usize),
    Start(usize),
    Read(usize, usize),
}

impl WordLevel {
    /// Whether [`Form::Shallow`] is worth making.
    pub fn has_shallow_form(&self) -> bool {
        let arithmetic = self.cells.iter().filter(|cell| cell.family == Family::Arithmetic);
        let widths = arithmetic.flat_map(|cell| &cell.connections).map(|(_, pins)| pins.len());
        widths.max().is_some_and(|widest| widest <= WIDEST_SHALLOW_WORD)
    }

    /// Turns nets that are open, or copies of constants, into flip-flops that keep those values.
    /// That is what Yosys makes of a register that is never assigned.
    pub fn make_loadable(&mut self, module: &Module, nets: &[Net]) {
        let wanted: HashSet<Net> = nets.iter().copied().collect();
        let drives =
            |cell: &WordCell| cell.outputs().filter_map(Pin::net).any(|net| wanted.contains(&net));
        let is_constant = |cell: &WordCell| {
            cell.kind == "$__buffer" && cell.inputs().filter_map(Pin::net).all(|net| net <= ONE)
        };
        let is_input =
            module.inputs.iter().flat_map(|port| &port.nets).any(|net| wanted.contains(net));
        if is_input || self.cells.iter().any(|cell| drives(cell) && !is_constant(cell)) {
            return;
        }
        for buffer in self.cells.extract_if(.., |cell| drives(cell)) {
            for (output, input) in buffer.outputs().filter_map(Pin::net).zip(buffer.inputs()) {
                self.initial_values.insert(output, input == Pin::Net(ONE));
            }
        }
        let pins = Vec::from_iter(nets.iter().copied().map(Pin::Net));
        self.cells.push(WordCell {
            name: String::new(),
            kind: "$ff".to_owned(),
            family: Family::Register,
            source: None,
            parameters: Vec::new(),
            connections: vec![("D".to_owned(), pins.clone()), ("Q".to_owned(), pins)],
        });
    }

    pub fn lower(&self, module: &mut Module, form: Form, options: &ReadOptions) -> Result<()> {
        let (cells, memories) = (&self.cells, self.memories()?);
        let mut lowering = Lowering::new(module, cells, &self.pulls, form);
        lowering.forgive_open_words(cells, &self.array_words);
        let writes = memories.iter().flat_map(|memory| &memory.writes);
        let written = writes.flat_map(|port| port.address.iter().chain(port.data)).copied();
        let mut selections = Selections::new(&lowering, cells, written);
        let steps = self.steps(&memories, lowering.module.wires.len());
        let mut contents = Vec::from_iter(memories.iter().map(|_| None));
        let mut banks = Vec::new();
        for step in steps {
            let index = match step {
                Step::Cell(index) => index,
                Step::Start(index) => {
                    let is_loadable = options.is_loadable(memories[index].name);
                    contents[index] = Some(memories[index].start(&mut lowering, is_loadable)?);
                    continue;
                }
                Step::Read(index, port) => {
                    let memory = &memories[index];
                    let contents = contents[index].as_mut().ok_or_else(|| memory.not_constant())?;
                    memory.drive_read_port(&mut lowering, contents, port)?;
                    continue;
                }
            };
            let cell = &cells[index];
            let lowered = match cell.family {
                Family::Logic => logic::lower(&mut lowering, cell),
                Family::Arithmetic => arithmetic::lower(&mut lowering, cell),
                Family::Shift => shifts::lower(&mut lowering, cell),
                Family::Selection => selections.lower(&mut lowering, index),
                Family::Register => {
                    registers::start(&mut lowering, cell).map(|bank| banks.push((cell, bank)))
                }
                Family::Memory => Ok(()),
            };
            lowered
                .and_then(|()| lowering.check_room(0, 0))
                .map_err(|error| placed(cell, error))?;
        }
        for (cell, bank) in &banks {
            registers::finish(&mut lowering, cell, bank).map_err(|error| placed(cell, error))?;
        }
        for (memory, contents) in memories.iter().zip(contents.iter().flatten()) {
            memory.finish(&mut lowering, contents)?;
        }
        lowering.check_drivers(&self.own_nets)?;
        let Lowering { module, doubts, .. } = lowering;
        let warnings = doubts.warnings(module, |net| self.initial_values.contains_key(&net));
        module.warnings.extend(warnings);
        module.is_word_level = true;
        Ok(())
    }

    fn memories(&self) -> Result<Vec<Memory<'_>>> {
        let mut memories = Vec::new();
        let mut ports: HashMap<&str, Vec<&WordCell>> = HashMap::new();
        for cell in self.cells.iter().filter(|cell| cell.family == Family::Memory) {
            if ["$mem", "$mem_v2"].contains(&&*cell.kind) {
                memories.push(Memory::of_whole(cell).map_err(|error| placed(cell, error))?);
            } else {
                let name = cell.text("MEMID").map_err(|error| placed(cell, error))?;
                ports.entry(plain_name(name)).or_default().push(cell);
            }
        }
        for (name, shape) in &self.memories {
            if let Some(cells) = ports.remove(plain_name(name)) {
                memories.push(Memory::of_ports(name, *shape, cells)?);
            }
        }
        match ports.keys().min() {
            Some(name) => bail!(0, "memory {} is used but not declared", quoted(name)),
            None => Ok(memories),
        }
    }

    /// Each step after those that drive what it needs at once.
    fn steps(&self, memories: &[Memory], nets: usize) -> Vec<Step> {
        let cells =
            (0..self.cells.len()).filter(|&index| self.cells[index].family != Family::Memory);
        let reads = memories.iter().enumerate().flat_map(|(index, memory)| {
            (0..memory.reads.len()).map(move |port| Step::Read(index, port))
        });
        let starts = (0..memories.len()).map(Step::Start);
        let steps = Vec::from_iter(starts.chain(cells.map(Step::Cell)).chain(reads));
        let mut drivers = vec![Vec::new(); nets];
        for (position, &step) in steps.iter().enumerate() {
            let outputs = match step {
                Step::Cell(index) => self.cells[index].outputs().collect(),
                Step::Start(_) => Vec::new(),
                Step::Read(memory, port) => memories[memory].reads[port].data.to_vec(),
            };
            outputs
                .into_iter()
                .filter_map(Pin::net)
                .filter(|&net| net > ONE)
                .for_each(|net| drivers[net].push(position));
        }
        let order = dependencies_first(steps.len(), |position| {
            let inputs = match steps[position] {
                Step::Cell(index) if self.cells[index].family == Family::Register => {
                    registers::immediate_inputs(&self.cells[index])
                }
                Step::Cell(index) => self.cells[index].inputs().collect(),
                Step::Start(memory) => {
                    memories[memory].fills.iter().flat_map(|cell| cell.inputs()).collect()
                }
                Step::Read(memory, port) => memories[memory].immediate_inputs(port),
            };
            // A memory's start is the step with its number.
            let start =
                if let Step::Read(memory, _) = steps[position] { Some(memory) } else { None };
            inputs
                .into_iter()
                .filter_map(Pin::net)
                .flat_map(|net| &drivers[net])
                .copied()
                .chain(start)
                .collect()
        });
        order.into_iter().map(|position| steps[position]).collect()
    }
}

fn placed(cell: &WordCell, error: ReadError) -> ReadError {
    ReadError::invalid(0, format!("{}: {error}", cell.place()))
}
