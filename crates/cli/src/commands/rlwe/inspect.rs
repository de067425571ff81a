use std::path::Path;

use oxtorus::file::VERSION;
use oxtorus_rlwe::file::{FileError, Kind, Summary};
use oxtorus_rlwe::{Error, Scheme};
use serde_json::{Value, json};

use super::params::{Description, name};
use crate::failure::Result;
use crate::terminal::Stdout;
use crate::text::columns;

/// Checks a file of these schemes. For any other file there is none, nor for a pipe, which could
/// not be read again.
pub fn summary(path: &Path) -> Result<Option<Summary>> {
    let is_foreign = |error: &Error| {
        matches!(error, Error::File(FileError::Magic { .. } | FileError::Kind { .. }))
    };
    match path.is_file().then(|| Summary::load(path)).transpose() {
        Err(Error::InFile { error, .. }) if is_foreign(&error) => Ok(None),
        summary => Ok(summary?),
    }
}

pub fn print(summary: &Summary, json: bool) -> Result {
    let content = match summary.kind {
        Kind::RlweClientKey => "client key",
        Kind::RlweServerKey => "server key",
        Kind::RlwePublicKey => "public key",
        _ => "ciphertexts",
    };
    let kind = format!("{} {content}", summary.parameters.scheme());
    if json {
        Stdout::print_json(&object(summary, kind))
    } else {
        Stdout::print(text(summary, kind))
    }
}

fn object(summary: &Summary, kind: String) -> Value {
    let mut object = json!({
        "kind": kind,
        "version": VERSION,
        "bytes": summary.length,
        "key_id": summary.key_id.map(|id| id.to_string()),
        "parameters": Description::from(&summary.parameters),
    });
    if let Some(keys) = &summary.keys {
        object["keys"] = json!({
            "public_key": keys.public_key,
            "relinearization": keys.relinearization,
            "conjugation": keys.conjugation,
            "bootstrapping": keys.bootstrapping,
            "rotations": keys.rotations,
            "memory_bytes": keys.memory_bytes,
        });
    }
    if let Some(batch) = &summary.ciphertexts {
        object["ciphertexts"] = json!({
            "count": batch.len,
            "level": batch.level,
            "scale": batch.scale,
            "polynomials": batch.polynomials,
            "noise_budget": batch.noise_budget,
            "seeded": batch.is_seeded,
        });
    }
    object
}

fn text(summary: &Summary, kind: String) -> String {
    let set = &summary.parameters;
    let secrecy = if summary.kind == Kind::RlweClientKey { " (secret)" } else { "" };
    let mut rows = vec![
        ("kind", kind + secrecy),
        ("format", format!("version {VERSION}, {} bytes, checksums right", summary.length)),
        ("key", summary.key_id.map_or("unknown, as it came from SEAL".into(), |id| id.to_string())),
        ("parameters", name(set)),
        ("security", set.security().to_string()),
    ];
    if let Some(keys) = &summary.keys {
        let abilities = [
            (keys.public_key, "encrypt"),
            (keys.relinearization, "relinearize"),
            (keys.conjugation, "conjugate"),
            (keys.bootstrapping, "bootstrap"),
        ];
        let abilities = abilities.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.into());
        rows.extend([
            ("keys to", listed(abilities.collect())),
            ("rotations", listed(keys.rotations.iter().map(i64::to_string).collect())),
            ("in memory", format!("{} bytes", keys.memory_bytes)),
        ]);
    }
    if let Some(batch) = &summary.ciphertexts {
        let masks = if batch.is_seeded { ", seeded" } else { "" };
        let budget = batch.noise_budget.map_or("unknown".into(), |bits| {
            format!("{:.0} bits by its bound", bits.floor().max(0.0))
        });
        rows.extend([
            ("ciphertexts", format!("{} of {} polynomials{masks}", batch.len, batch.polynomials)),
            ("level", format!("{} of {}", batch.level, set.top_level())),
            match set.scheme() {
                Scheme::Ckks => ("scale", format!("2^{:.2}", batch.scale.log2())),
                Scheme::Bfv | Scheme::Bgv => ("noise budget", budget),
            },
        ]);
    }
    columns(rows.iter().map(|(label, value)| [*label, value]))
}

fn listed(items: Vec<String>) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
