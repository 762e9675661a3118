//! The driver's linker, which turns one piece of PTX into a cubin.

use std::collections::BTreeMap;
use std::sync::Mutex;

use stand_in_common::{Handle, Out, Status, entry_points, misuse, new_handle};

use crate::status::*;
use crate::{call, cubin, device, ptx};

// Values of `CUjit_option` and `CUjitInputType`.
const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const INPUT_PTX: u32 = 1;

#[derive(Default)]
struct Link {
    /// The caller's buffer for errors.
    log: usize,
    /// Where the caller keeps that buffer's size, which the driver replaces by the log's length.
    log_size: usize,
    ptx: Option<Vec<u8>>,
    cubin: Vec<u8>,
}

static LINKS: Mutex<BTreeMap<Handle, Link>> = Mutex::new(BTreeMap::new());

impl Link {
    fn fail(&self, message: &str) -> Status {
        if self.log != 0 && self.log_size != 0 {
            // SAFETY: the driver requires the options and their buffers to outlive the link.
            unsafe {
                let size = self.log_size as *mut usize;
                let room = *size as u32 as usize;
                let length = message.len().min(room.saturating_sub(1));
                let log = std::slice::from_raw_parts_mut(self.log as *mut u8, room);
                let terminated = message.bytes().take(length).chain([0]);
                log.iter_mut()
                    .zip(terminated)
                    .for_each(|(to, from)| *to = from);
                *size = length;
            }
        }
        INVALID_PTX
    }
}

entry_points!(
    fn cuLinkCreate_v2(count: u32, options: *const u32, values: *mut usize, state: Out<Handle>) {
        device::current()?;
        let mut link = Link::default();
        for index in 0..count as usize {
            // SAFETY: both arrays have `count` elements.
            unsafe {
                match *options.add(index) {
                    ERROR_LOG_BUFFER => link.log = *values.add(index),
                    ERROR_LOG_BUFFER_SIZE_BYTES => link.log_size = values.add(index) as usize,
                    _ => {}
                }
            }
        }
        LINKS
            .lock()
            .unwrap()
            .insert(*state.write(new_handle()), link);
    }

    fn cuLinkAddData_v2(
        state: Handle,
        kind: u32,
        data: *const u8,
        size: usize,
        _name: usize,
        _count: u32,
        _options: usize,
        _values: usize,
    ) {
        let mut links = LINKS.lock().unwrap();
        let link = links.get_mut(&state).ok_or(INVALID_HANDLE)?;
        if kind != INPUT_PTX || link.ptx.is_some() {
            misuse!("linking anything but one piece of PTX is not modelled");
        }
        // SAFETY: the caller gives `size` bytes.
        let data = unsafe { std::slice::from_raw_parts(data, size) };
        let Ok(text) = std::ffi::CStr::from_bytes_until_nul(data) else {
            misuse!("PTX for cuLinkAddData must end in a NUL");
        };
        link.ptx = Some(text.to_bytes().to_vec());
        ptx::check_target(text.to_bytes()).map_err(|message| link.fail(&message))?;
    }

    fn cuLinkComplete(state: Handle, image: Out<*const u8>, size: Out<usize>) {
        let mut links = LINKS.lock().unwrap();
        let link = links.get_mut(&state).ok_or(INVALID_HANDLE)?;
        let text = link.ptx.as_ref().ok_or(INVALID_VALUE)?;
        ptx::read(text).map_err(|message| link.fail(&message))?;
        link.cubin = cubin::wrap(text);
        image.write(link.cubin.as_ptr());
        size.write(link.cubin.len());
    }

    fn cuLinkDestroy(state: Handle) {
        let mut link = LINKS.lock().unwrap().remove(&state).ok_or(INVALID_HANDLE)?;
        // The cubin belongs to the link: spoil it for whoever kept the pointer.
        link.cubin.fill(0);
        std::hint::black_box(&link.cubin);
    }
);
