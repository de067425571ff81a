//! Compiles each kernel as a module of its own at first use, so that a run waits only for the
//! kernels that it launches.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;

use cust::module::Module;
use cust::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

use super::status::driver;
use crate::backend::Handle;
use crate::{Error, Properties, Ptx, Result, Target, lock};

/// What starts a kernel in the PTX. The text before the first is common to all.
const ENTRY: &str = ".visible .entry ";

pub struct Modules {
    target: Target,
    shared_bytes: u32,
    loaded: Mutex<Loaded>,
}

/// Both maps are keyed by the address of the compressed PTX.
#[derive(Default)]
struct Loaded {
    texts: HashMap<usize, String>,
    functions: HashMap<(usize, &'static str), (Module, Handle)>,
}

impl Modules {
    pub fn new(properties: &Properties) -> Self {
        let Properties { target, shared_bytes, .. } = *properties;
        Self { target, shared_bytes, loaded: Mutex::default() }
    }

    /// The kernel `name`, valid as long as `self`. The context must be current.
    pub fn function(&self, ptx: &'static Ptx, name: &'static str) -> Result<Handle> {
        let compressed = match self.target {
            Target::Hopper => ptx.hopper,
            Target::Portable => ptx.portable,
        };
        let Loaded { texts, functions } = &mut *lock(&self.loaded);
        match functions.entry((compressed.as_ptr().addr(), name)) {
            Entry::Occupied(loaded) => Ok(loaded.get().1),
            Entry::Vacant(missing) => {
                let text = texts.entry(missing.key().0).or_insert_with(|| inflate(compressed));
                let source = isolate(text, name).ok_or(Error::MissingKernel(name))?;
                Ok(missing.insert(self.compile(&source, name)?).1)
            }
        }
    }

    fn compile(&self, source: &str, name: &str) -> Result<(Module, Handle)> {
        let failed = |call| move |status| Error::Driver { call, status: format!("{status:?}") };
        let module = Module::from_ptx(source, &[]).map_err(failed("compiling PTX"))?;
        let function = module.get_function(name).map_err(failed("cuModuleGetFunction"))?.to_raw();
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function belongs to `module`, which is alive.
        unsafe { driver!(cuFuncSetAttribute(function, limit, self.shared_bytes as i32))? };
        Ok((module, function as Handle))
    }
}

/// Damaged data gives a text without kernels, which is then reported by the kernel's name.
fn inflate(compressed: &[u8]) -> String {
    let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(compressed).unwrap_or_default();
    String::from_utf8(bytes).unwrap_or_default()
}

fn isolate(text: &str, name: &str) -> Option<String> {
    let mut parts = text.split(ENTRY);
    let common = parts.next()?;
    let kernel = parts.find(|part| part.strip_prefix(name).is_some_and(|p| p.starts_with('(')))?;
    Some([common, ENTRY, kernel].concat())
}

#[cfg(test)]
mod tests {
    use super::isolate;

    #[test]
    fn a_kernel_is_found_by_its_whole_name() {
        let text = "head\n.visible .entry ab() {1}\n.visible .entry a() {2}\n";
        assert_eq!(isolate(text, "a").unwrap(), "head\n.visible .entry a() {2}\n");
        assert_eq!(isolate(text, "b"), None);
    }
}
