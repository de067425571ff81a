//! Runs the binary in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_oxtorus");

/// `sum = a + b`, with two bits in each input and three in the output.
pub const ADDER: &str = ".model adder
.inputs a[0] a[1] b[0] b[1]
.outputs sum[0] sum[1] sum[2]
.subckt $_XOR_ A=a[0] B=b[0] Y=sum[0]
.subckt $_AND_ A=a[0] B=b[0] Y=carry
.names a[1] b[1] carry sum[1]\n100 1\n010 1\n001 1\n111 1
.names a[1] b[1] carry sum[2]\n11- 1\n1-1 1\n-11 1
.end
";

/// `count` starts at 0, and goes up by one, modulo 4, in each cycle in which `enable` is 1.
pub const COUNTER: &str = ".model counter
.inputs clk enable
.outputs count[0] count[1]
.latch low count[0] re clk 0
.latch high count[1] re clk 0
.subckt $_XOR_ A=enable B=count[0] Y=low
.subckt $_AND_ A=enable B=count[0] Y=carry
.subckt $_XOR_ A=carry B=count[1] Y=high
.end
";

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A temporary folder that holds `adder.blif` and `counter.blif`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("adder.blif", ADDER);
        folder.write("counter.blif", COUNTER);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// The binary with these arguments, which are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split(' ').filter(|word| !word.is_empty())).current_dir(&self.0);
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a script with this folder as its home. Each `oxtorus` in it gets the further options.
    pub fn shell(&self, script: &str, options: &str) -> Outcome {
        let script = format!("oxtorus() {{ \"$0\" \"$@\" {options}; }}\n{script}");
        let mut shell = Command::new("bash");
        shell.args(["-ec", &script, BINARY]).current_dir(&self.0).env("HOME", self.0.path());
        shell.output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.success()).unwrap()
    }

    /// The command must have exited with 2, printed no result, and said this.
    #[track_caller]
    pub fn refused(&self, message: &str) {
        assert!(self.code == Some(2) && self.stdout.is_empty(), "{self:?}");
        assert!(self.stderr.contains(message), "expected: {message}\n   found: {}", self.stderr);
    }
}
