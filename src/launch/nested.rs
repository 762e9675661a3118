//! Launches of kernels from `#[offload_kernel]`, whose arguments may hold pointers or atomics, and which may use statics.

#![allow(unsafe_code)]

use std::iter;
use std::mem::{self, MaybeUninit};
use std::ops::Range;

use offload_rt_image::layout::{Datum, FLAT, Layout, static_symbol};
use offload_rt_kernel::abi::ParamDef;
use smallvec::SmallVec;

use super::binding::{Binding, USUAL_ARGUMENTS};
use super::definition::{Code, KernelDef};
use super::operand::Data;
use super::run::{HOST_ATOMICS, Launch, Signature};
use super::{Operand, Shape, linked};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::memory::{DeviceData, HostData, Mapping, Reach, Snapshot};
use crate::queue::{Access, Pending, Queue};

/// A launch that is known to be sound.
pub(crate) struct DefinedLaunch<'a>(Launch<'a>, &'static KernelDef, &'a Code);

impl<'a> DefinedLaunch<'a> {
    /// # Safety
    ///
    /// As for [`Launch::new`]. The operands have the kernel's own types, and the code was chosen for them and this shape.
    #[inline]
    pub(crate) unsafe fn new(
        device: Device,
        def: &'static KernelDef,
        code: &'a Code,
        shape: Shape,
        operands: &'a [Operand<'a>],
    ) -> Self {
        // SAFETY: the caller vouches for it.
        Self(
            unsafe {
                Launch::new(
                    device,
                    &code.kernel,
                    Signature::Declared(def),
                    shape,
                    operands,
                )
            },
            def,
            code,
        )
    }

    /// Runs it and waits.
    pub(crate) fn run(&self) -> Result<()> {
        match &self.2.layout {
            None => self.0.run(),
            Some(layout) => self.run_with(layout, None),
        }
    }

    /// # Safety
    ///
    /// As for [`Launch::enqueue_bound`].
    #[inline(always)]
    pub(super) unsafe fn enqueue_bound(
        &self,
        queue: &Queue,
        binding: &mut Binding<'_>,
    ) -> Result<()> {
        match &self.2.layout {
            // SAFETY: the caller vouches for it.
            None => unsafe { self.0.enqueue_bound(queue, binding) },
            Some(layout) => self.run_with(layout, Some(queue)),
        }
    }

    /// Runs it and waits, or with a queue does as [`Launch::enqueue`].
    fn run_with(&self, layout: &Layout, queue: Option<&Queue>) -> Result<()> {
        let Self(launch, def, code) = self;
        let width = |datum: &Datum| layout.types[datum.ty].atomics_in(datum.size);
        if !layout.statics.is_empty() || layout.params.iter().any(|&datum| is_nested(layout, datum))
        {
            return follow(launch, def, code, layout, queue);
        }
        let with_atomics = |(operand, (_, datum)): (&Operand<'a>, _)| match operand.on_host() {
            Some(data) => Operand {
                // SAFETY: the layout is that of its elements.
                data: Data::Host(unsafe { data.clone().of_atomics(width(datum)) }),
                ..operand.clone()
            },
            None => operand.clone(),
        };
        let operands = iter::zip(launch.operands, passed(def, layout)).map(with_atomics);
        let operands: SmallVec<[_; USUAL_ARGUMENTS]> = operands.collect();
        let launch = launch.with(&operands);
        queue.map_or_else(|| launch.run(), |queue| launch.enqueue(queue))
    }
}

/// The parameters that a launch passes, with what each holds.
fn passed<'a>(
    def: &KernelDef,
    layout: &'a Layout,
) -> impl Iterator<Item = (&'static ParamDef, &'a Datum)> + use<'a> {
    iter::zip(def.definition.params, &layout.params)
        .filter(|(param, _)| KernelDef::is_passed(param))
}

/// Whether it holds pointers, or atomics among other data.
fn is_nested(layout: &Layout, datum: Datum) -> bool {
    datum.ty != FLAT && layout.types[datum.ty].atomics_in(datum.size).is_none()
}

/// Takes along all that the arguments lead to.
fn follow(
    launch: &Launch<'_>,
    def: &KernelDef,
    code: &Code,
    layout: &Layout,
    queue: Option<&Queue>,
) -> Result<()> {
    let Some(shape) = launch.check()? else {
        return Ok(());
    };
    // The pointers in these get changed.
    let copy = |operand: &Operand<'_>| operand.as_value().unwrap_or_default().to_vec();
    let mut values: Vec<Vec<MaybeUninit<u8>>> = launch.operands.iter().map(copy).collect();
    let mut reach = Reach::default();
    let mut shared = Vec::new();
    for (index, ((param, &element), (operand, value))) in passed(def, layout)
        .zip(iter::zip(launch.operands, &mut values))
        .enumerate()
    {
        match &operand.data {
            _ if param.passing.is_mutable() => {}
            Data::Value(_) => {
                let start = value.as_mut_ptr().expose_provenance();
                // SAFETY: it is a copy of a value of the kernel's type, which borrows what it points to for the launch.
                unsafe { reach.follow(&layout.types, start..start + value.len(), element) };
            }
            // An output holds no references, and has to start as zeros.
            Data::Host(data) if data.access() == Access::Overwrite => {}
            Data::Host(data) => {
                shared.push(data.addresses());
                // SAFETY: it is borrowed, and has the kernel's type.
                unsafe { reach.add(&layout.types, data.addresses(), param.align, element) };
            }
            Data::Device(_) if is_nested(layout, element) => {
                let given = "a buffer, in which a launch cannot follow references".into();
                return Err(Error::WrongArgument {
                    kernel: def.to_string(),
                    index,
                    expected: param.to_string(),
                    given,
                });
            }
            Data::Device(_) | Data::Placed(..) => {}
        }
    }
    let (pending, mut statics) = (Pending::default(), Vec::new());
    for &(number, datum) in &layout.statics {
        let reason =
            || format!("`{def}` uses a static that is not in this program; rebuild the image");
        let start =
            linked::static_address(number).ok_or_else(|| Error::BadImage { reason: reason() })?;
        // SAFETY: a static lives for ever, and the image has its type.
        unsafe { reach.add(&layout.types, start..start + datum.size, 1, datum) };
        statics.push((start..start + datum.size, static_symbol(number)));
    }
    let variable = |name: &str, access| {
        DeviceData::global(
            launch.device,
            &**code.program.as_ref().expect("a layout comes from an image"),
            name,
            &pending,
            access,
        )
    };

    let buffers = mem::take(&mut reach.buffers);
    buffers
        .iter()
        .try_for_each(|buffer| launch.device.check_owns("buffer", buffer.device))?;
    if let Some(queue) = queue {
        if reach.is_on_device() && launch.host_data().next().is_none() {
            let operands: Vec<_> = launch
                .operands
                .iter()
                .cloned()
                .chain(buffers.into_iter().map(|it| Operand::device(0, it)))
                .collect();
            return launch.with(&operands).enqueue(queue);
        }
        queue.stream.tail().wait()?;
    }
    let _turn = HOST_ATOMICS.lock(reach.atomic_spans());
    let snapshot = Snapshot::take(reach, &shared);
    let mut data = snapshot.host_data();
    data.extend(
        launch
            .host_data()
            .filter(|datum| !shared.contains(&datum.addresses()))
            .cloned(),
    );
    let mut variables = Vec::new();
    for (span, name) in &statics {
        variables.push((span, variable(name, Access::Read)?.address()));
    }
    // SAFETY: the data outlasts the mapping, which is finished below.
    let mut mapping = unsafe {
        Mapping::plan(
            launch.device,
            &data.iter().collect::<Vec<_>>(),
            launch.in_place_bytes(shape),
        )?
    };
    let locate = |span: &Range<usize>| match variables
        .iter()
        .find(|(whole, _)| whole.contains(&span.start))
    {
        Some((whole, address)) => address.wrapping_add(span.start - whole.start),
        None => mapping.address_of(&snapshot.moved(span)),
    };
    // SAFETY: nothing has been uploaded, and the pointers outside the snapshot are in `values`.
    unsafe { snapshot.redirect(locate) };
    let mut operands: Vec<_> = launch.operands.to_vec();
    for (operand, value) in iter::zip(&mut operands, &values) {
        match &operand.data {
            Data::Value(_) => operand.data = Data::Value(value),
            Data::Host(datum) if shared.contains(&datum.addresses()) => {
                operand.data = Data::Placed(
                    locate(&datum.addresses()).expose_provenance(),
                    datum.addresses().len(),
                )
            }
            _ => {}
        }
    }
    operands.extend(buffers.into_iter().map(|buffer| Operand::device(0, buffer)));
    for (span, name) in &statics {
        // SAFETY: a static has atomics, and so a copy, which nothing else uses yet.
        variable(name, Access::Overwrite)?.write(unsafe { snapshot.copy_of(span) }.bytes())?;
    }
    mapping.upload()?;

    let writes = data
        .iter()
        .any(|datum: &HostData<'_>| datum.access().writes());
    let result = launch
        .with(&operands)
        .submit_mapped(mapping, shape, writes)?
        .finish(data.iter());
    if result.as_ref().is_err_and(|error| {
        !matches!(
            error,
            Error::KernelPanic { .. } | Error::StackOverflow { .. }
        )
    }) {
        return result;
    }
    for (span, name) in &statics {
        // SAFETY: the launch is over.
        variable(name, Access::Read)?.read(unsafe { snapshot.copy_of(span) })?;
    }
    snapshot.store_changes();
    result
}
