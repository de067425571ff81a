//! One module a command.

mod completions;
mod params;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Params(params::Params),
    Completions(completions::Completions),
}

impl Command {
    pub fn execute(self) -> Result {
        match self {
            Self::Params(command) => command.execute(),
            Self::Completions(command) => command.execute(),
        }
    }
}
