//! Drops what lowering leaves behind: dead gates, and the flip-flops of temporaries and loop counters.

use crate::{Lit, Netlist, Node, Storage};

/// The forms of one circuit, all with the same flip-flops: those that any of them needs.
pub fn pruned(forms: Vec<Netlist>) -> Vec<Netlist> {
    let live = Vec::from_iter(forms.iter().map(Netlist::live_nodes));
    let is_needed = |index: usize| {
        forms.iter().zip(&live).any(|(form, live)| live[form.flip_flops()[index].state.node()])
    };
    let is_kept = Vec::from_iter((0..forms[0].flip_flops().len()).map(is_needed));
    forms.into_iter().zip(live).map(|(form, live)| live_part(&form, &live, &is_kept)).collect()
}

fn live_part(netlist: &Netlist, live: &[bool], is_kept: &[bool]) -> Netlist {
    let mut copy = Netlist::new();
    let mut copies = vec![Lit::FALSE; live.len()];
    for port in netlist.inputs() {
        let bits = copy.add_input(&port.name, port.width());
        port.bits.iter().zip(bits).for_each(|(old, new)| copies[old.node()] = new);
    }
    let mut numbers = vec![None; is_kept.len()];
    for (index, flip_flop) in
        netlist.flip_flops().iter().enumerate().filter(|&(index, _)| is_kept[index])
    {
        numbers[index] = Some(copy.flip_flops().len() as u32);
        copies[flip_flop.state.node()] = copy.add_flip_flop(flip_flop.initial);
    }
    let gates = netlist
        .nodes()
        .iter()
        .enumerate()
        .filter(|&(index, node)| live[index] && Node::is_gate(node));
    for (index, &gate) in gates {
        copies[index] = copy.copy_gate(gate, |lit| lit.among(&copies)).unwrap_or_default();
    }
    for flip_flop in netlist.flip_flops().iter().filter(|flip_flop| live[flip_flop.state.node()]) {
        copy.set_next(flip_flop.state.among(&copies), flip_flop.next.among(&copies));
    }
    for port in netlist.outputs() {
        copy.add_output(&port.name, port.bits.iter().map(|&bit| bit.among(&copies)).collect());
    }
    copy.set_signed(netlist.inputs().iter().chain(netlist.outputs()).map(|port| port.signed));
    let renumbered = netlist.storage().iter().map(|storage| Storage {
        flip_flops: storage.flip_flops.iter().map(|index| numbers[(*index)? as usize]).collect(),
        ..storage.clone()
    });
    copy.set_storage(
        renumbered.filter(|storage| storage.flip_flops.iter().any(Option::is_some)).collect(),
    );
    copy.accesses_mut().extend(netlist.accesses(), |node| live[node].then(|| copies[node]));
    copy.shrink();
    copy
}
