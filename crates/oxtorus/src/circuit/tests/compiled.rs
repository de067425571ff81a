//! Files of compiled circuits and of interfaces.

use std::io::Cursor;

use super::super::fields::{seal, unseal};
use super::keys;
use super::start::{random_circuit, reset};
use crate::file::Kind;
use crate::{Backend, Circuit, Goal, Interface, Parameters, Value, params};

fn started(seed: u64) -> Circuit {
    reset(&random_circuit(seed).with_initial_inputs(["memory"]).unwrap())
}

#[test]
fn a_compiled_circuit_has_the_mappings_of_its_source() {
    for (seed, &(_, set)) in (0..300).zip(Parameters::PRESETS.iter().cycle()) {
        let source = if seed % 2 == 0 { started(seed) } else { random_circuit(seed) };
        let bytes = source.to_compiled(set, None).unwrap();
        let compiled = Circuit::parse(&bytes).unwrap();
        assert!(compiled.is_compiled_for(set) && !source.is_compiled_for(set));
        assert_eq!(compiled.interface(), source.interface());
        assert_eq!(compiled.to_compiled(set, None).unwrap(), bytes);
        let mapped = [&source, &compiled].map(|circuit| circuit.map(set, Goal::Depth).gates);
        assert_eq!(mapped[0].gates(), mapped[1].gates());
    }
}

#[test]
fn a_compiled_circuit_is_mapped_again_for_other_limits_and_public_inputs() {
    let (source, x) = (started(3), Value::from_u128(5, 3));
    let compiled = Circuit::parse(&source.to_compiled(params::BOOL_128, None).unwrap()).unwrap();
    assert!(!compiled.is_compiled_for(params::TFHEPP));
    let public = compiled.with_public([("x", &x)]).unwrap();
    assert!(!public.is_compiled_for(params::BOOL_128));

    let (client, server) = keys(params::TOY, &Backend::cpu());
    let contents = [Value::from_u128(9, 4)];
    let inputs = [("init:memory", &contents[..]), ("x", &[x])];
    let (plan, bits) =
        (server.compile(&public).unwrap(), client.encrypt_values(&contents).unwrap());
    let outputs = plan.with_inputs([("init:memory", &bits)]).cycles(3).run().unwrap();
    let expected = source.simulate(inputs, 3).unwrap();
    assert_eq!(client.decrypt_values(&outputs["y"], 4).unwrap(), expected["y"]);
}

/// The checksums are put right, so only the checks of the content stand in the way.
#[test]
fn any_change_is_refused_or_leaves_a_circuit_that_keeps_the_failure_bound() {
    let (set, kind) = (params::BOOL_128, Kind::CompiledCircuit);
    let server = keys(params::TOY, &Backend::cpu()).1;
    let file = started(4).to_compiled(set, Some(Goal::Area)).unwrap();
    let header = unseal(Cursor::new(file), kind).unwrap();
    let mut refused = 0;
    for (at, flip) in (0..header.len()).flat_map(|at| [1, 4, 0x80].map(|flip| (at, flip))) {
        let mut changed = header.clone();
        changed[at] ^= flip;
        match Circuit::parse(&seal(kind, &changed).unwrap()) {
            Err(_) => refused += 1,
            Ok(circuit) => {
                assert!(circuit.map(set, Goal::Area).log2_failure() < -115.0);
                server.compile(&circuit).unwrap();
            }
        }
        assert!(Circuit::parse(&seal(kind, &header[..at]).unwrap()).is_err());
    }
    assert!(refused > 2 * header.len(), "{refused} of {}", 3 * header.len());
}

#[test]
fn an_interface_has_the_ports_and_no_logic() {
    let [first, second] = [1, 2].map(|seed| started(seed).interface().to_bytes().unwrap());
    assert_eq!(first, second);
    let interface = Interface::from_bytes(&first).unwrap();
    let folder = tempfile::tempdir().unwrap();
    interface.save(folder.path().join("ports")).unwrap();
    assert_eq!(Interface::load(folder.path().join("ports")).unwrap(), interface);
    let ports =
        interface.inputs().iter().map(|port| (port.name(), port.width(), port.word_width()));
    assert!(ports.eq([("x", 3, None), ("init:memory", 4, Some(2))]));
    let refusal = Circuit::parse(&first).unwrap_err().to_string();
    assert_eq!(refusal, "expected a circuit, found a circuit's interface");
}
