use clap::CommandFactory;

use crate::Cli;
use crate::failure::Result;
use crate::terminal::Stdout;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn execute(self) -> Result {
        // The generator panics if it cannot write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "oxtorus", &mut script);
        Stdout::print(String::from_utf8_lossy(&script).trim_end())
    }
}
