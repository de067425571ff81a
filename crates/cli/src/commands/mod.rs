//! One module a command.

mod completions;
mod inspect;
mod params;
mod run;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Inspect(inspect::Inspect),
    Params(params::Params),
    Completions(completions::Completions),
}

impl Command {
    pub fn execute(self) -> Result {
        match self {
            Self::Run(command) => command.execute(),
            Self::Inspect(command) => command.execute(),
            Self::Params(command) => command.execute(),
            Self::Completions(command) => command.execute(),
        }
    }
}
