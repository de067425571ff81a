//! Whether a program that was not told where to run should use a card.

use std::io::{self, Write};
use std::sync::Once;

use crate::{Driver, Error};

/// Whether to open a card by default.
///
/// A build that loads the driver does without on a host that has no driver or no card, and says so
/// once. Any other failure is left for opening the card to report.
pub fn card_is_expected() -> bool {
    // A program that links the driver was built for a card, whatever other features it has.
    if cfg!(feature = "cuda") {
        return true;
    }
    if !cfg!(feature = "cuda-dlopen") {
        return false;
    }
    let cause = match Driver::system() {
        Ok(driver) if driver.card_count() == 0 => "the NVIDIA driver sees no card".into(),
        Err(error @ (Error::NoDriver(_) | Error::StubDriver)) => error.to_string(),
        _ => return true,
    };
    // The CPU is hundreds of times slower, which nobody should have to find out by waiting.
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        if tracing::enabled!(tracing::Level::WARN) {
            tracing::warn!("using the CPU, since {cause}");
        } else {
            // `eprintln!` would panic on a closed pipe.
            let _ = writeln!(io::stderr(), "oxtorus: using the CPU, since {cause}");
        }
    });
    false
}
