//! Seeded properties of the readers of instances.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ports::Port;

fn instances(text: String) -> Result<Vec<Given>> {
    let port = |name: &str, width| Port { name: name.into(), width, signed: false };
    let (ports, mut found) = (Ports::from_iter([port("a", 16), port("b;\"x\",", 64)]), Vec::new());
    read(&Source::Piped(text.into()), &ports, &mut |instance| {
        found.push(instance);
        Ok(())
    })?;
    Ok(found)
}

const PIECES: [&str; 20] = [
    "a", "a\n", "[{", "}]", "{", "}", "\"a\":", "\"", ",", ";", "\t", "\r", "\n", "1", "-", "0x",
    ".0", "# ", "\0", "é",
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5), failure_persistence: None, cases: 1000, ..Default::default()
    })]

    #[test]
    fn a_table_reads_as_it_was_written(
        rows in prop::collection::vec(any::<(i16, u64)>(), 0..5),
        delimiter in select(&[",", ";", "\t", " , "][..]),
        end in select(&["\n", "\r", "\r\n", " \n\n"][..]),
        quote in select(&["", "\""][..]),
        note in "[ -~\r\n]{0,9}",
    ) {
        let note = note.replace('"', "\"\"");
        let mut text = ["#", "\"B;\"\"x\"\",\"", "a"].join(delimiter);
        for (a, b) in &rows {
            text += &format!("{end}\"{note}\"{delimiter}{quote}{b:#x}{quote}{delimiter}{a}");
        }
        let given = |&(a, b): &(i16, u64)| {
            vec![(1, Value::from_u128(b.into(), 64)), (0, Value::from_u128(a as u128, 16))]
        };
        prop_assert_eq!(instances(text).unwrap(), Vec::from_iter(rows.iter().map(given)));
    }

    #[test]
    fn any_text_is_read_or_refused_as_bad_input(
        pieces in prop::collection::vec(select(&PIECES[..]), 0..24),
    ) {
        prop_assert!(matches!(instances(pieces.concat()), Ok(_) | Err(Failure::Input(_))));
    }
}
