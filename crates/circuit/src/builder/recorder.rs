//! The netlist that operators record into while a function's closure runs.
//!
//! It is reached through a thread-local, because that lets bits and integers be `Copy` as Rust's own
//! are. The thread-local is set only for the length of [`record`], and every wire carries the number of
//! its recording, so a wire that strays into another one is an error and never a wrong gate.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use super::adder::Addends;
use super::{Bit, BuildError};
use crate::{Lit, Netlist};

/// What a function's arithmetic is shaped for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Few levels: parallel-prefix adders and compressor trees.
    Shallow,
    /// Few bootstraps: rippled carries.
    Small,
}

struct Recorder {
    id: u32,
    form: Form,
    netlist: Netlist,
    first_error: Option<BuildError>,
    /// What each sum so far was made of.
    addends: HashMap<Vec<(u32, Lit)>, Addends>,
}

thread_local! {
    static CURRENT: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

fn with_current<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    CURRENT.with_borrow_mut(|current| current.as_mut().map(action))
}

/// Puts the enclosing recorder back, even if the closure panics.
struct Enclosing(Option<Recorder>);

impl Drop for Enclosing {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// Runs `body` on `width` input bits. The netlist has one input port and one output port.
pub(super) fn record(
    form: Form,
    width: usize,
    body: impl FnOnce(Vec<Bit>) -> Vec<Bit>,
) -> Result<Netlist, BuildError> {
    static NEXT_ID: AtomicU32 = AtomicU32::new(Bit::FIRST_RECORDING);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let mut netlist = Netlist::new();
    let inputs = netlist.add_input("in", width).into_iter().map(|lit| Bit::new(lit, id)).collect();
    let recorder = Recorder { id, form, netlist, first_error: None, addends: HashMap::new() };
    let _enclosing = Enclosing(CURRENT.replace(Some(recorder)));

    let outputs = body(inputs);

    let Recorder { mut netlist, first_error, .. } = CURRENT.take().expect("it was set above");
    first_error.map_or(Ok(()), Err)?;
    let outputs: Option<Vec<Lit>> = outputs.iter().map(|bit| bit.lit_in(id)).collect();
    netlist.add_output("out", outputs.ok_or(BuildError::ForeignValue)?);
    Ok(netlist)
}

/// Records one gate. Outside a recording only constants can be combined.
pub(super) fn gate<const K: usize>(
    operands: [Bit; K],
    build: impl Fn(&mut Netlist, [Lit; K]) -> Lit,
) -> Bit {
    let build_in = |netlist: &mut Netlist, id: u32| {
        let lits = operands.map(|bit| bit.lit_in(id));
        if lits.contains(&None) {
            return Bit::INVALID;
        }
        Bit::new(build(netlist, lits.map(Option::unwrap_or_default)), id)
    };
    with_current(|recorder| build_in(&mut recorder.netlist, recorder.id))
        .unwrap_or_else(|| build_in(&mut Netlist::new(), Bit::PUBLIC))
}

/// Makes the current recording fail.
pub(super) fn fail(error: BuildError) {
    with_current(|recorder| _ = recorder.first_error.get_or_insert(error));
}

pub(super) fn form() -> Form {
    with_current(|recorder| recorder.form).unwrap_or(Form::Small)
}

/// Notes that `sum` came from `addends`, so that a later sum need not wait for its carries.
pub(super) fn remember(sum: &[Bit], addends: Addends) {
    with_current(|recorder| _ = recorder.addends.entry(identities(sum)).or_insert(addends));
}

pub(super) fn addends_of(sum: &[Bit]) -> Option<Addends> {
    with_current(|recorder| recorder.addends.get(&identities(sum)).cloned()).flatten()
}

fn identities(word: &[Bit]) -> Vec<(u32, Lit)> {
    word.iter().map(|bit| bit.identity()).collect()
}
