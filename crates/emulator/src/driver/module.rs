//! Loaded modules and their functions.

use std::sync::Arc;

use super::arguments::{HostPointer, In, Out, Text};
use super::status::{self, Error, Status, invalid, require, unknown_handle};
use super::{Driver, Handle};
use crate::image::{self, Image, ImageError};
use crate::memory::{Region, View};
use crate::order::{Clock, Order};
use crate::ptx::Module;
use crate::ptx::ir::Kernel;
use crate::{Fault, FaultKind};

const PTX_VERSION: u32 = 5;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 9;

pub(super) struct Loaded {
    device: usize,
    code: Arc<Module>,
    /// Where its variables are.
    pub base: u64,
}

pub(super) struct Function {
    pub module: Handle,
    name: String,
    /// The limit, if one was set.
    pub dynamic_shared_bytes: Option<u32>,
}

impl Driver {
    pub(super) fn load_module(&mut self, out: Out<Handle>, image: In<u8>) -> Status {
        let device = self.current()?;
        let start = image.pointer()?;
        out.check()?;
        let refuse = |code, error: ImageError| Error {
            code,
            fault: Some(Fault::new(FaultKind::Unsupported, None, error.to_string())),
        };
        // SAFETY: the caller passes a fatbin or a string, valid during the call.
        let image = Image::parse(unsafe { image::delimit(start) })
            .map_err(|error| refuse(status::INVALID_IMAGE, error))?;
        let (major, minor) = self.config.gpus[device].capability;
        let architecture = 10 * major + minor;
        let code =
            image.module(architecture).map_err(|error| refuse(status::INVALID_PTX, error))?;
        // PTX 8.x came with CUDA 12.x, and 9.x with 13.x.
        let needed = 1000 * (u64::from(code.version.0) + 4) + 10 * u64::from(code.version.1);
        if needed > self.config.driver_version.into() && !image.has_machine_code(architecture) {
            return Err(status::UNSUPPORTED_PTX_VERSION.into());
        }
        let handle = self.process.new_handle();
        let base = self.map_addresses(code.bytes);
        self.place_variables(&code, base, device);
        self.modules.insert(handle, Loaded { device, code, base });
        out.set(handle)
    }

    /// No option changes what a module computes.
    pub(super) fn load_module_with_options(
        &mut self,
        out: Out<Handle>,
        image: In<u8>,
        count: u32,
        options: HostPointer,
        values: HostPointer,
    ) -> Status {
        require(count == 0 || !(options.0.is_null() || values.0.is_null()), "null options")?;
        self.load_module(out, image)
    }

    fn place_variables(&mut self, code: &Module, base: u64, device: usize) {
        let order = Order { id: 0, clock: &Clock::default(), history: &[] };
        for variable in code.variables.values() {
            let start = base + variable.offset;
            let contents = variable.contents(base);
            self.regions.insert(Region {
                start,
                end: start + contents.len() as u64,
                allocation: base,
                device,
                constant: variable.constant,
                ..Region::default()
            });
            View::new(&mut self.memory, &self.regions, None, order)
                .write_slice(start, &contents)
                .expect("the region is new");
        }
    }

    fn module(&self, handle: Handle) -> Status<&Loaded> {
        let module = self.modules.get(&handle).ok_or_else(|| unknown_handle("module"))?;
        self.check_owner(module.device, "module").map(|()| module)
    }

    pub(super) fn unload_module(&mut self, handle: Handle) -> Status {
        let device = self.module(handle)?.device;
        self.finish_after_failure(device);
        self.remove_module(handle);
        self.health(device)
    }

    pub(super) fn drop_modules(&mut self, device: usize) {
        let owned = self.modules.iter().filter(|(_, module)| module.device == device);
        for handle in owned.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            self.remove_module(handle);
        }
    }

    fn remove_module(&mut self, handle: Handle) {
        let Loaded { code, base, .. } = self.modules.remove(&handle).expect("the caller found it");
        self.functions.retain(|_, function| function.module != handle);
        self.regions.remove(base..base + code.bytes);
        self.memory.unmap(base..base + code.bytes);
    }

    pub(super) fn get_function(&mut self, out: Out<Handle>, module: Handle, name: Text) -> Status {
        self.current()?;
        let name = name.get()?;
        if !self.module(module)?.code.kernel_names().any(|kernel| kernel == name) {
            return Err(status::NOT_FOUND.into());
        }
        let known = self.functions.iter().find(|(_, f)| f.module == module && f.name == name);
        let handle = known.map_or_else(|| self.process.new_handle(), |(&handle, _)| handle);
        self.functions.entry(handle).or_insert(Function {
            module,
            name,
            dynamic_shared_bytes: None,
        });
        out.set(handle)
    }

    /// The code of a function of the current context, decoded if this is its first use.
    pub(super) fn kernel(&self, handle: Handle) -> Status<Arc<Kernel>> {
        let function = self.functions.get(&handle).ok_or_else(|| unknown_handle("function"))?;
        self.module(function.module)?.code.kernel(&function.name).map_err(|error| {
            let mut fault = Fault::new(FaultKind::Unsupported, None, error);
            fault.operation.clone_from(&function.name);
            Error { code: status::INVALID_PTX, fault: Some(fault) }
        })
    }

    pub(super) fn function_attribute(
        &mut self,
        value: Out<u32>,
        attribute: u32,
        handle: Handle,
    ) -> Status {
        self.kernel(handle)?;
        require(attribute == PTX_VERSION, "a function attribute is not emulated")?;
        value.set(self.modules[&self.functions[&handle].module].code.arch)
    }

    pub(super) fn set_function_attribute(
        &mut self,
        handle: Handle,
        attribute: u32,
        value: i32,
    ) -> Status {
        let device = self.current()?;
        let kernel = self.kernel(handle)?;
        match attribute {
            MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                let most = self.config.gpus[device].shared_bytes;
                let room = most.saturating_sub(kernel.static_shared_bytes());
                let bytes =
                    u32::try_from(value).ok().filter(|&bytes| bytes <= room).ok_or_else(|| {
                        invalid(format!(
                            "{value} bytes of shared memory, where {room} are possible"
                        ))
                    })?;
                self.functions.entry(handle).and_modify(|f| f.dynamic_shared_bytes = Some(bytes));
                Ok(())
            }
            PREFERRED_SHARED_MEMORY_CARVEOUT => {
                require((-1..=100).contains(&value), "the carve-out is no percentage")
            }
            _ => Err(invalid(format!("function attribute {attribute} cannot be set"))),
        }
    }
}
