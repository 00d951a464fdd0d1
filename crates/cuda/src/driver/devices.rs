//! What the driver says about itself and its devices. None of this needs a context.

use cust::device::Device;
use cust::sys::CUdevice_attribute as Attribute;
use provium_core::{DeviceInfo, Error, ErrorKind, Result};

use super::{Failure, call, guarded, loader};

/// The major and minor CUDA version that the driver supports.
///
/// # Errors
///
/// [`ErrorKind::Unavailable`] if there is no driver.
pub fn driver_version() -> Result<(u32, u32)> {
    loader::require()?;
    // `Failure`'s own messages ask for the version, so they cannot be used here.
    let version = guarded(cust::CudaApiVersion::get).map_err(|Failure { call, code }| {
        let message = format!("CUDA is unavailable: {call} failed with CUDA error {code}");
        Error::new(ErrorKind::Unavailable, message)
    })?;
    Ok((version.major().unsigned_abs(), version.minor().unsigned_abs()))
}

/// The CUDA devices of this machine.
///
/// # Errors
///
/// [`ErrorKind::Unavailable`], with the reason, if there is no driver or no device.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    (0..count()?).map(|index| describe(index, find(index)?)).collect()
}

fn count() -> Result<usize> {
    loader::require()?;
    loader::watch_for_forks();
    let count =
        guarded(|| cust::init(cust::CudaFlags::empty()).and_then(|()| Device::num_devices()));
    match count.map_err(Failure::unavailable)? {
        0 => Err(Failure { call: "cuDeviceGetCount", code: super::codes::NO_DEVICE }.unavailable()),
        count => Ok(count as usize),
    }
}

/// The device `index`. Asking for one that a machine with devices lacks is the caller's mistake.
pub(crate) fn find(index: usize) -> Result<Device> {
    let count = count()?;
    if index >= count {
        return Err(Error::invalid(format!(
            "there is no CUDA device {index}: this machine has {count}, counted from 0"
        )));
    }
    guarded(|| Device::get_device(index as u32)).map_err(Failure::unavailable)
}

pub(crate) fn describe(index: usize, device: Device) -> Result<DeviceInfo> {
    let get = |attribute| {
        let mut value = 0;
        // SAFETY: the pointer is to a local integer.
        unsafe { call!(cuDeviceGetAttribute(&raw mut value, attribute, device.as_raw())) }
            .map(|()| value.unsigned_abs())
            .map_err(Failure::unavailable)
    };
    let size = |attribute| get(attribute).map(|value| value as usize);
    let mut info = DeviceInfo::h100();
    info.index = index;
    (info.name, info.memory) =
        guarded(|| Ok((device.name()?, device.total_memory()?))).map_err(Failure::unavailable)?;
    info.compute_capability = (
        get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    info.multiprocessors = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    info.shared_memory_per_block =
        size(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    info.l2_cache = size(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?;
    info.max_persisting_l2 = size(Attribute::CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE)?;
    info.max_l2_window = size(Attribute::CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE)?;
    info.fp32_per_fp64 = get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
    Ok(info)
}

/// Whether `device` can address the memory of `peer`.
pub(crate) fn can_access_peer(device: Device, peer: Device) -> Result<bool> {
    let mut can = 0;
    // SAFETY: the pointer is to a local integer.
    unsafe { call!(cuDeviceCanAccessPeer(&raw mut can, device.as_raw(), peer.as_raw())) }
        .map_err(|failure| failure.during("finding peers"))?;
    Ok(can != 0)
}
