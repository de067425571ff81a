//! Turns the driver's statuses into errors.

use std::ffi::CStr;
use std::ptr::null;

use cust::sys::{self, CUresult};

use crate::{Error, Result};

/// Calls a function of the driver and checks its status.
macro_rules! driver {
    ($function:ident($($argument:expr),*)) => {
        $crate::cuda::status::check(stringify!($function), cust::sys::$function($($argument),*))
    };
}
pub(super) use driver;

pub fn check(call: &'static str, status: CUresult) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        CUresult::CUDA_ERROR_STUB_LIBRARY => Err(Error::StubDriver),
        _ => Err(Error::Driver { call, status: describe(status) }),
    }
}

/// Asks the driver, since it may know statuses that are newer than cust's list.
fn describe(status: CUresult) -> String {
    let mut text = null();
    // SAFETY: on success the driver points `text` at a static C string.
    let text = unsafe {
        match sys::cuGetErrorString(status, &mut text) {
            CUresult::CUDA_SUCCESS if !text.is_null() => CStr::from_ptr(text).to_string_lossy(),
            _ => "unknown status".into(),
        }
    };
    format!("{text} (status {})", status as i32)
}
