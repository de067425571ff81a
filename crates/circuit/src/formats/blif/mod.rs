//! The Berkeley Logic Interchange Format, with the extensions that Yosys and ABC write.

mod cover;
mod inference;
mod model;

use self::model::Model;
use super::design::Design;
use super::error::{Result, bail, quoted};
use super::hierarchy::{elaborate, find_module, guessed_top, roots};
use super::module::Module;
use super::options::ReadOptions;
use super::ports::Naming;
use super::text::Lines;

pub fn read(text: &str, options: &ReadOptions) -> Result<Design> {
    let mut warnings = Vec::new();
    let mut models = read_models(text, &mut warnings)?;
    if let Some(line) = models.iter().find_map(|model| model.first_cell_with_state) {
        warnings.push(format!(
            "line {line}: a flip-flop that is written as a cell has lost any initial value, and \
             starts at 0; give Yosys JSON, or run `async2sync; dffunmap` before `write_blif`"
        ));
    }
    inference::infer_ports(&mut models);
    let mut modules = Vec::from_iter(models.into_iter().map(Model::into_module));
    if options.is_as_released {
        modules.iter_mut().for_each(Module::ignore_parameters);
    }
    let top = match &options.top {
        Some(name) => find_module(modules.iter().map(|module| &*module.name), name)?,
        None if options.is_as_released => 0,
        None => choose_top(&modules, &mut warnings),
    };
    let mut design =
        elaborate(modules, top, Naming::BitByBit).map_err(|error| match warnings.first() {
            Some(warning) if warning == NO_END => {
                error.with_remark("the file has no .end, so may be cut short")
            }
            _ => error,
        })?;
    design.warnings.splice(..0, warnings);
    Ok(design)
}

const NO_END: &str =
    "the file has no .end after its last model; if it is cut short, the results are wrong";

fn read_models<'a>(text: &'a str, warnings: &mut Vec<String>) -> Result<Vec<Model<'a>>> {
    let (mut lines, mut words) = (Lines::new(text), Vec::new());
    let mut models = Vec::new();
    let mut open: Option<Model> = None;
    // Up to the end of the model, `.exdc` lists outputs that do not matter.
    let mut in_dont_cares = false;
    while let Some(line) = lines.read(&mut words) {
        match (words[0], &mut open) {
            (".model" | ".end", _) => {
                models.extend(open.take().map(Model::close).transpose()?);
                in_dont_cares = false;
                if words[0] == ".model" {
                    let model = open.insert(Model::default());
                    model.module.name = words.get(1).copied().unwrap_or_default().into();
                }
            }
            (".exdc", _) => in_dont_cares = true,
            _ if in_dont_cares => {}
            (first, None) if !models.is_empty() => {
                bail!(line, "expected .model after .end, found {}", quoted(first))
            }
            (_, open) => open.get_or_insert_default().read_line(&words, line)?,
        }
    }
    if let Some(unended) = open {
        models.push(unended.close()?);
        warnings.push(NO_END.to_owned());
    }
    if models.is_empty() {
        bail!(0, "the file has no model");
    }
    Ok(models)
}

/// The format says that the first model is the circuit, but some tools write a model's parts before it.
fn choose_top(modules: &[Module], warnings: &mut Vec<String>) -> usize {
    let roots = roots(modules);
    if let [first, others @ ..] = &roots[..]
        && !others.is_empty()
    {
        let others = others.iter().map(|&other| &*modules[other].name);
        warnings.push(guessed_top("model", &modules[*first].name, others));
    }
    roots.first().copied().unwrap_or(0)
}
