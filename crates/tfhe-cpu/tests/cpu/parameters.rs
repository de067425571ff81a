//! Presets, the checked constructor, security levels and failure rates.

use oxtorus_tfhe_cpu::{
    Arithmetic, CpuKey, Error, Gadget, KeyKind, Order, ParameterLiteral, Parameters, Security,
};

use crate::keys;

type Change = fn(&mut ParameterLiteral);

fn changed(preset: Parameters, change: Change) -> Result<Parameters, Error> {
    let mut literal = preset.literal();
    change(&mut literal);
    Parameters::new(literal)
}

#[test]
fn presets_pass_the_constructor_and_parse_back() {
    for &(name, preset) in Parameters::PRESETS {
        assert_eq!(Parameters::new(preset.literal()), Ok(preset));
        let read_back = |ring_noise| {
            let mut literal = preset.literal();
            literal.ring_noise = ring_noise;
            literal.try_into()
        };
        assert_eq!(read_back(preset.ring_noise().next_down()), Ok(preset));
        assert_ne!(read_back(preset.ring_noise() * 1.001), Ok(preset));
        assert_eq!((preset.name(), preset.check_fft()), (Some(name), Ok(())));
        for order in [Order::SwitchFirst, Order::RotateFirst] {
            assert_eq!(preset.with_order(order).to_string().parse(), Ok(preset.with_order(order)));
        }
    }
    for text in ["", "bool", "bool128:", "bool128:sideways"] {
        assert!(text.parse::<Parameters>().unwrap_err().to_string().contains("bool128-latency"));
    }
}

#[test]
fn our_own_presets_keep_their_guarantees() {
    for set in [
        Parameters::BOOL_128,
        Parameters::BOOL_128_FAST,
        Parameters::BOOL_128_LATENCY,
        Parameters::LUT_128,
    ] {
        assert!(set.security() >= Security::Bits(128.0), "{set}");
        assert!(set.log2_failure() <= -128.0, "{set}");
        assert!(set.noise().log2_repeated_input_failure() <= -128.0, "{set}");
    }
    assert!(Parameters::LUT_128.noise().lookup_budget() >= 25);
}

/// The expected rates were worked out apart from this code and leave out the half step, which
/// costs about 1%.
#[test]
fn failure_rates_agree_with_independently_computed_ones() {
    let larger_ring =
        Parameters::BOOL_128.modified(|set| (set.ring_degree, set.ring_rank) = (1024, 1));
    for (set, rates) in
        [(Parameters::BOOL_128, [-216.0, -152.0]), (larger_ring.unwrap(), [-248.0, -166.0])]
    {
        for (order, expected) in [Order::SwitchFirst, Order::RotateFirst].into_iter().zip(rates) {
            let found = set.with_order(order).log2_failure();
            assert!((0.985..1.0).contains(&(found / expected)), "{set}, {order:?}: {found}");
        }
    }
}

#[test]
fn budgets_are_the_largest_weights_that_keep_the_rate() {
    for (_, preset) in Parameters::PRESETS {
        for order in [Order::SwitchFirst, Order::RotateFirst] {
            let noise = preset.with_order(order).noise();
            let (budget, limit) = (noise.and_budget(), noise.log2_gate_failure().max(-128.0));
            assert!(
                budget >= 2 * noise.select_weight()
                    && noise.xor_budget() >= 8 * noise.select_weight()
            );
            assert!(noise.log2_and_failure(budget) <= limit);
            assert!(budget == 1 << 16 || noise.log2_and_failure(budget + 1) > limit);
        }
    }
    assert_eq!(Parameters::BOOL_128.noise().lookup_budget(), 0);
    let turned = Parameters::LUT_128.with_order(Order::RotateFirst).noise();
    assert!(
        turned.log2_failure() > -64.0
            && turned.log2_lookup_failure(turned.lookup_budget()) <= -64.0
    );
}

#[test]
fn security_is_claimed_only_where_an_estimate_covers_the_set() {
    let security = |change| changed(Parameters::BOOL_128, change).unwrap().security();
    assert_eq!(security(|set| set.lwe_dimension = 900), Security::Bits(128.9));
    assert_eq!(security(|set| set.ring_key = KeyKind::Binary), Security::Bits(122.2));
    assert_eq!(security(|set| set.lwe_dimension = 600), Security::Unknown);
    assert_eq!(security(|set| set.lwe_noise /= 2.0), Security::Unknown);
    assert_eq!(security(|set| set.ring_noise /= 2.0), Security::Unknown);
    assert_eq!(security(|set| set.ring_bits = 64), Security::Unknown);
    assert_eq!(security(|set| set.ring_rank = 1), Security::Unknown);
    assert_eq!(Parameters::TOY.security(), Security::Insecure);
    assert_eq!(Parameters::CUFHEPP.security(), Security::Bits(127.8));
}

#[test]
fn the_constructor_names_the_bad_field() {
    let cases: [(&str, Change); 15] = [
        ("the bootstrapping key", |set| (set.lwe_dimension, set.ring_degree) = (4096, 8192)),
        ("lwe_dimension", |set| set.lwe_dimension = 0),
        ("lwe_dimension", |set| set.lwe_dimension = 681),
        ("lwe_bits", |set| set.lwe_bits = 64),
        ("lwe_noise", |set| set.lwe_noise = f64::NAN),
        ("lwe_noise", |set| set.lwe_noise = 0.0),
        ("ring_degree", |set| set.ring_degree = 768),
        ("ring_degree", |set| set.ring_degree = usize::MAX / 2 + 1),
        ("ring_rank", |set| set.ring_rank = 0),
        ("ring_bits", |set| set.ring_bits = 0),
        ("ring_noise", |set| set.ring_noise = 1.0),
        ("mask_gadget", |set| set.mask_gadget = Gadget::new(4, 8)),
        ("mask_gadget", |set| set.mask_gadget = Gadget::new(u32::MAX, 2)),
        ("body_gadget", |set| set.body_gadget = Gadget::new(1, 0)),
        ("key_switch", |set| set.key_switch = Gadget::new(2, 8)),
    ];
    for (name, change) in cases {
        let error = changed(Parameters::BOOL_128, change).unwrap_err();
        assert!(
            matches!(error, Error::InvalidParameters { field, .. } if field == name),
            "{error}"
        );
    }
}

#[test]
fn an_inexact_gadget_is_kept_off_the_fft() {
    let set = changed(Parameters::TOY, |set| set.mask_gadget = Gadget::new(2, 12)).unwrap();
    let server = keys(set, 1).1;
    assert_eq!(
        CpuKey::new(&server, Arithmetic::Fft).unwrap_err(),
        Error::InexactFft { base_log: 12 }
    );
    assert!(CpuKey::new(&server, Arithmetic::Ntt).is_ok());
}

/// The rows that the manual must hold, so that its figures cannot go stale.
#[test]
fn the_manual_states_the_computed_figures() {
    let docs = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");
    let pages = ["logic/parameters.md", "internals/noise.md"];
    let manual = pages
        .map(|page| std::fs::read_to_string(format!("{docs}/{page}")).unwrap_or_default())
        .concat();
    let rows = Parameters::PRESETS.iter().flat_map(|(name, set)| {
        let noise = set.noise();
        let other = if set.order() == Order::SwitchFirst { Order::RotateFirst } else { Order::SwitchFirst };
        let rates = [set.log2_failure(), noise.log2_repeated_input_failure(), set.with_order(other).log2_failure()];
        let [stated, twice, turned] = rates.map(f64::ceil);
        let (rotation, switch, modulus) = (noise.blind_rotation, noise.key_switch, noise.modulus_switch);
        let (and, xor, lookup) = (noise.and_budget(), noise.xor_budget(), noise.lookup_budget());
        [
            format!("| `{name}` | {} | {stated} | {twice} | {turned} |", set.security()),
            format!("| `{name}` | {rotation:.2e} | {switch:.2e} | {modulus:.2e} | {and} | {xor} | {lookup} |"),
        ]
    });
    let missing: Vec<_> = rows.filter(|row| !manual.contains(row)).collect();
    assert!(missing.is_empty(), "{pages:?} lack:\n{}", missing.join("\n"));
}
