//! The launch behind `__tgt_target_kernel`.

#![allow(unsafe_code)]

use super::abi::{KernelArgs, Map, NOWAIT, openmp_feature};
use super::arguments::{self, Passed};
use super::mappings;
use super::registry::Target;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::launch::{DefinedLaunch, Launch, Shape, Signature, selection};

/// The versions of [`KernelArgs`] whose layout is known. rustc writes 3, and clang 23 writes 5.
const VERSIONS: std::ops::RangeInclusive<u32> = 2..=5;

/// The device that a call names, where -1 names none.
pub(super) fn named_device(number: i64) -> Result<Option<Device>> {
    let index = usize::try_from(number).unwrap_or(usize::MAX);
    (number != -1)
        .then(|| selection::by_index(index, || format!("device number {number}")))
        .transpose()
}

/// # Safety
///
/// `args` describes valid memory, and the kernel is sound for it.
pub(super) unsafe fn launch(kernel: &'static Target, device: i64, args: &KernelArgs) -> Result<()> {
    if !VERSIONS.contains(&args.version) {
        let what = format!(
            "its arguments are of version {}, which is not known; update offload-rt",
            args.version
        );
        return Err(Error::Unsupported { what });
    }
    if args.flags & NOWAIT != 0 {
        return Err(openmp_feature("`nowait`"));
    }
    // SAFETY: the caller vouches for the arrays.
    let maps = unsafe {
        Map::read_all(
            args.count as usize,
            [args.bases, args.pointers],
            args.sizes,
            args.types,
            args.mappers,
        )?
    };
    if !maps.iter().all(|map| map.is_parameter()) {
        return Err(openmp_feature(
            "mapping data that is not a kernel's argument",
        ));
    }
    // C compilers leave the copies of a single launch to the launch itself.
    let maps_itself = maps
        .iter()
        .any(|map| map.span().is_some() && (map.is_to() || map.is_from()));
    let note = if maps_itself {
        None
    } else {
        mappings::take_for_launch(&maps)
    };
    let slot = |(index, map): (usize, &Map)| {
        Passed::new(*map, note.as_ref().map(|note| note.was_literal(index)))
    };
    let slots: Vec<_> = maps.iter().enumerate().map(slot).collect();
    // clang writes 0 for an axis that the source leaves out. From rustc, 0 means what it says.
    let least = u32::from(maps_itself || args.version > 3);
    let [grid, block] = [args.grid, args.block].map(|[x, y, z]| [x, y.max(least), z.max(least)]);
    let shape = Shape::new(grid, block).with_shared_bytes(args.dynamic_shared_bytes as usize);

    let named = named_device(device)?;
    match kernel {
        // Its definition says what to copy back, so nothing need wait for the end call.
        Target::Defined(def) => {
            let operands = &arguments::for_defined(def, &slots)?;
            let (device, code) = match named {
                Some(device) => (device, def.code_for(device, shape, operands)?),
                None => def.default_code(shape, operands)?,
            };
            mappings::settle(|| Ok(device))?;
            // SAFETY: the operands fit the definition, and the intrinsic's caller answers for the rest.
            unsafe { DefinedLaunch::new(device, def, code, shape, operands) }.run()?;
            note.into_iter().for_each(|note| note.file(None));
        }
        Target::FromImage(kernel) => {
            let device = selection::for_image(named)?;
            let code = kernel.code_for(device)?;
            let fitted = arguments::for_foreign(
                &kernel.name,
                &code.entry.params,
                &slots,
                args.version != 3,
            )?;
            mappings::settle(|| Ok(device))?;
            let signature = Signature::Fields(&fitted.fields, None);
            // SAFETY: as above, and the memory stays lent until the end call, which finishes the launch.
            let running =
                unsafe { Launch::new(device, code, signature, shape, &fitted.operands).start()? };
            match note {
                Some(note) => note.file(running),
                None => running.map_or(Ok(()), |it| it.finish(mappings::written(&maps).iter()))?,
            }
        }
    }
    Ok(())
}
