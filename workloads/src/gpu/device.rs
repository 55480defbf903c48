//! Finding a process's GPU. Only here do the vendors' calls differ in more than their names.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use tracewitness_session::Environment;

use super::Vendor;
use super::api::{Driver, Handle, Status, status};
use crate::dynamic::function;

const CUDA_CAPABILITY_MAJOR: c_int = 75;
const CUDA_CAPABILITY_MINOR: c_int = 76;
/// `hipDeviceAttributeWallClockRate`, in kHz.
const HIP_WALL_CLOCK_RATE: c_int = 10017;

/// `hipDeviceProp_tR0600`, whose layout its name fixes.
#[repr(C, align(8))]
struct HipProperties([u8; 1472]);
/// Where its `gcnArchName` lies.
const HIP_ARCH_OFFSET: usize = 1160;

pub(crate) struct Device {
    pub(crate) vendor: Vendor,
    pub(crate) name: String,
    /// Such as `sm_90` or `gfx942:sramecc+:xnack-`.
    pub(super) target: String,
    /// How many the process can see.
    pub(crate) count: c_int,
    pub(super) driver: Driver,
    pub(crate) ordinal: c_int,
    handle: c_int,
}

impl Device {
    /// The ranks of a host take its GPUs in turn. The error says why there is none.
    pub(crate) fn open(vendor: Vendor) -> Result<Self, String> {
        Self::open_one(vendor, |count| super::own_device(&Environment::current(), count))
    }

    /// `choose` gets the number of devices, and gives an index.
    pub(super) fn open_one(
        vendor: Vendor,
        choose: impl FnOnce(c_int) -> c_int,
    ) -> Result<Self, String> {
        let driver = Driver::open(vendor)?;
        let (mut count, mut handle, mut name) = (0, 0, [0u8; 256]);
        // HIP initialises itself.
        if vendor == Vendor::Nvidia {
            // SAFETY: this is the function's signature.
            let status = unsafe { function::<unsafe extern "C" fn(u32) -> Status>(c"cuInit")?(0) };
            driver.check((c"cuInit", status))?;
        }
        // SAFETY: `count` is a valid place.
        driver.check(unsafe { status!(driver.device_count, &mut count) })?;
        if count <= 0 {
            return Err("its runtime sees no GPU".into());
        }
        let ordinal = choose(count);
        // SAFETY: the places are valid, and the name's last byte stays zero.
        unsafe {
            driver.check(status!(driver.device, &mut handle, ordinal))?;
            driver.check(status!(driver.device_name, name.as_mut_ptr().cast(), 255, handle))?;
        }
        let target = match vendor {
            Vendor::Nvidia => cuda_target(&driver, handle)?,
            Vendor::Amd => hip_target(&driver, ordinal)?,
        };
        Ok(Self { vendor, name: text(&name), target, count, driver, ordinal, handle })
    }

    /// Such as `sm_90` or `gfx942`.
    pub(crate) fn arch(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }

    /// The rate of the kernels' `ticks()`.
    pub(super) fn ticks_per_millisecond(&self) -> Result<u64, String> {
        if self.vendor == Vendor::Nvidia {
            return Ok(1_000_000);
        }
        let rate = attribute(&self.driver, self.handle, HIP_WALL_CLOCK_RATE)?;
        let known = u64::try_from(rate).ok().filter(|&rate| rate > 0);
        known.ok_or("the runtime does not know the rate of the device's clock".into())
    }

    /// Makes it the calling thread's device. CUDA's context is the one that other libraries use
    /// too, and is kept until the process ends.
    pub(super) fn bind(&self) -> Result<(), String> {
        type Retain = unsafe extern "C" fn(*mut Handle, c_int) -> Status;
        type SetContext = unsafe extern "C" fn(Handle) -> Status;
        type SetDevice = unsafe extern "C" fn(c_int) -> Status;
        let (retain, set_context) = (c"cuDevicePrimaryCtxRetain", c"cuCtxSetCurrent");
        let (set_device, mut context) = (c"hipSetDevice", null_mut());
        // SAFETY: these are the functions' signatures, and the device exists.
        self.driver.check(unsafe {
            match self.vendor {
                Vendor::Nvidia => {
                    let status = function::<Retain>(retain)?(&mut context, self.handle);
                    self.driver.check((retain, status))?;
                    (set_context, function::<SetContext>(set_context)?(context))
                }
                Vendor::Amd => (set_device, function::<SetDevice>(set_device)?(self.ordinal)),
            }
        })
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.name, self.arch())
    }
}

fn attribute(driver: &Driver, device: c_int, which: c_int) -> Result<c_int, String> {
    let mut value = 0;
    // SAFETY: `value` is a valid place.
    driver.check(unsafe { status!(driver.attribute, &mut value, which, device) }).map(|()| value)
}

fn cuda_target(driver: &Driver, device: c_int) -> Result<String, String> {
    let attribute = |which| attribute(driver, device, which);
    Ok(format!("sm_{}{}", attribute(CUDA_CAPABILITY_MAJOR)?, attribute(CUDA_CAPABILITY_MINOR)?))
}

fn hip_target(driver: &Driver, device: c_int) -> Result<String, String> {
    type Properties = unsafe extern "C" fn(*mut HipProperties, c_int) -> Status;
    let (name, mut properties) = (c"hipGetDevicePropertiesR0600", HipProperties([0; _]));
    // SAFETY: this is the function's signature, and `properties` has the structure's size.
    driver.check((name, unsafe { function::<Properties>(name)?(&mut properties, device) }))?;
    Ok(text(&properties.0[HIP_ARCH_OFFSET..]))
}

pub(super) fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
