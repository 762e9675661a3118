//! A failure belongs to its launch and to the data that it wrote.

use std::error::Error as _;
use std::thread;

use offload_rt::kernel::{AtomicU32, Ordering};
use offload_rt::*;

use crate::child::{Run, child};
use crate::{device, queue};

#[offload_rt::kernels]
mod gpu {
    use offload_rt::kernel::*;

    /// Panics if `value` is 0.
    #[offload_kernel]
    pub fn set(value: u32, out: Disjoint<u32>) {
        assert!(value != 0, "no value");
        out.into_iter().for_each(|(_, out)| *out = value);
    }

    #[offload_kernel]
    pub fn add(x: &[u32], out: Disjoint<u32>) {
        for (i, out) in out {
            *out += x[i];
        }
    }

    /// Panics if `amount` is 0.
    #[offload_kernel]
    pub fn count(amount: u32, total: &AtomicU32) {
        assert!(amount != 0, "no amount");
        total.fetch_add(amount, Ordering::Relaxed);
    }

    #[offload_kernel]
    pub fn snapshot(total: &AtomicU32, out: Disjoint<u32>) {
        out.into_iter()
            .for_each(|(_, out)| *out = total.load(Ordering::Relaxed));
    }
}

const ONE: Shape = Shape::new([1; 3], [1; 3]);
const UNHEARD: &str = "nothing waited for this error";

fn buffers<const N: usize>() -> [Buffer<u32>; N] {
    [(); N].map(|()| Buffer::zeroed(&device(), 4).unwrap())
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, name: &str) {
    let is_it = matches!(&result, Err(Error::KernelPanic { kernel, .. }) if kernel.ends_with(name));
    assert!(is_it, "{result:?}");
}

#[test]
fn work_before_and_after_a_failure_is_not_touched_by_it() -> Result<()> {
    let (first, second) = (queue(), queue());
    let [mut before, mut spoiled, mut after, mut copied] = buffers();
    first.launch::<gpu::set>(ONE, (1, &mut before))?;
    first.launch::<gpu::set>(ONE, (0, &mut spoiled))?;
    first.launch::<gpu::set>(ONE, (2, &mut after))?;
    second.launch::<gpu::add>(ONE, (&after, &mut copied))?;
    assert_eq!(copied.to_vec()?, [2; 4]);
    second.wait()?;
    assert_eq!(
        (before.to_vec()?, after.to_vec()?),
        (vec![1; 4], vec![2; 4])
    );
    first.launch::<gpu::set>(ONE, (3, &mut [0]))?;
    assert_fails(spoiled.to_vec(), "set");
    Ok(())
}

/// The loop is longer than a driver's queue, so most of it is over before the host looks.
#[test]
fn a_failure_late_in_a_long_loop_spoils_only_what_follows_from_it() -> Result<()> {
    const STEPS: u32 = 1500;
    let queue = queue();
    let [mut step, mut early, mut all, mut apart] = buffers();
    for number in 1..=STEPS {
        // With 0 it panics.
        queue.launch::<gpu::set>(ONE, (u32::from(number != STEPS - 2), &mut step))?;
        queue.launch::<gpu::add>(ONE, (&step, &mut all))?;
        if number < STEPS - 2 {
            queue.launch::<gpu::add>(ONE, (&step, &mut early))?;
        }
        queue.launch::<gpu::set>(ONE, (number, &mut apart))?;
    }
    assert_eq!(early.to_vec()?, [STEPS - 3; 4]);
    assert_eq!(apart.to_vec()?, [STEPS; 4]);
    assert_fails(queue.wait(), "set");
    assert_fails(all.to_vec(), "set");
    queue.wait()
}

#[test]
fn spoiled_data_fails_every_read_until_it_is_written_again() -> Result<()> {
    type Mend<'a> = &'a dyn Fn(&mut Buffer<u32>) -> Result<()>;
    let (queue, [mut data, sound]) = (queue(), buffers());
    let mends: [Mend; 6] = [
        &|data| data.copy_from_slice(&[0; 4]),
        &|data| queue.zero(data),
        &|data| queue.fill(data, 0),
        &|data| queue.copy(&sound, data),
        &|data| queue.launch::<gpu::add>(ONE, (&sound, Output(data))),
        &|data| queue.launch::<gpu::set>(ONE, (1, data)),
    ];
    for (index, mend) in mends.into_iter().enumerate() {
        queue.launch::<gpu::set>(ONE, (0, &mut data))?;
        assert_fails(queue.wait(), "set");
        queue.wait()?;
        assert_fails(data.to_vec(), "set");
        assert_fails(data.view().as_ptr(), "set");
        assert_fails(queue.launch::<gpu::add>(ONE, (&data, &mut [0; 4])), "set");
        mend(&mut data)?;
        assert_eq!(data.to_vec()?, [u32::from(index == 5); 4]);
    }
    Ok(())
}

#[test]
fn a_failure_follows_the_data_through_launches_and_copies() -> Result<()> {
    let (first, second, [mut a, mut b, mut c, sound]) = (queue(), queue(), buffers());
    let mut pinned = Buffer::pinned(&device(), 4)?;
    first.launch::<gpu::set>(ONE, (0, &mut a))?;
    // Nobody has had the error, so this cannot be meant to mend it.
    first.launch::<gpu::add>(ONE, (&sound, &mut a))?;
    second.launch::<gpu::add>(ONE, (&a, &mut b))?;
    second.copy(&b, &mut c)?;
    second.copy(&c, &mut pinned)?;
    first.zero(&mut a)?;
    assert_eq!(a.to_vec()?, [0; 4]);
    assert_fails(second.wait(), "set");
    assert_fails(pinned.as_slice(), "set");
    pinned.as_mut_slice()?.fill(1);
    assert_eq!(pinned.as_slice()?, [1; 4]);
    Ok(())
}

#[test]
fn only_the_range_that_was_written_is_spoiled() -> Result<()> {
    let (queue, [mut data]) = (queue(), buffers());
    queue.launch::<gpu::set>(ONE, (0, data.slice_mut(1..)))?;
    queue.fill(data.slice_mut(2..3), 7)?;
    let read = |index: usize| data.slice(index..=index).to_vec().ok();
    assert_eq!(
        [0, 1, 2, 3].map(read),
        [Some(vec![0]), None, Some(vec![7]), None]
    );
    Ok(())
}

#[test]
fn each_launch_has_its_own_error() -> Result<()> {
    let (queue, [mut a, mut b]) = (queue(), buffers());
    let short = Buffer::zeroed(&device(), 1)?;
    queue.launch::<gpu::set>(ONE, (0, &mut a))?;
    queue.launch::<gpu::add>(ONE, (&short, &mut b))?;
    assert_fails(b.to_vec(), "add");
    assert_fails(a.to_vec(), "set");
    queue.wait()
}

#[test]
fn threads_that_share_atomics_each_hear_of_their_own_launches() -> Result<()> {
    let (mut total, [mut out]) = (Buffer::<AtomicU32>::zeroed(&device(), 1)?, buffers());
    thread::scope(|scope| {
        for amount in [0, 1, 0, 1] {
            let total = &total;
            scope.spawn(move || {
                for _ in 0..10 {
                    let result = try_offload! { kernel = gpu::count, args = (amount, total) };
                    assert_eq!(result.is_ok(), amount == 1, "{result:?}");
                }
            });
        }
    });
    assert_fails(total.to_vec(), "count");
    assert_fails(
        try_offload! { kernel = gpu::snapshot, args = (&total, &mut out) },
        "count",
    );
    queue().zero(&mut total)?;
    assert_eq!(total.to_vec()?[0].load(Ordering::Relaxed), 0);
    Ok(())
}

#[test]
fn another_threads_wait_does_not_use_up_a_failure() -> Result<()> {
    let (queue, [mut data]) = (queue(), buffers());
    queue.launch::<gpu::set>(ONE, (0, &mut data))?;
    thread::scope(|scope| drop(scope.spawn(|| assert_fails(queue.wait(), "set"))));
    assert_fails(queue.wait(), "set");
    Ok(())
}

#[test]
fn an_event_reports_the_work_before_it_even_without_its_queue() -> Result<()> {
    let (queue, [mut data]) = (queue(), buffers());
    let before = queue.record()?;
    queue.launch::<gpu::set>(ONE, (0, &mut data))?;
    let after = queue.record()?;
    drop((queue, data));
    crate::queue().wait()?;
    before.wait()?;
    assert_fails(after.wait(), "set");
    Ok(())
}

#[test]
fn a_spoiled_resident_fails_until_it_is_written_again() -> Result<()> {
    let (mut data, _) = (Resident::new(vec![0; 4]), device());
    assert_fails(
        try_offload! { kernel = gpu::set, args = (0, &mut data) },
        "set",
    );
    assert_fails(data.as_slice(), "set");
    assert_fails(
        try_offload! { kernel = gpu::add, args = (&data, &mut [0; 4]) },
        "set",
    );
    try_offload! { kernel = gpu::set, args = (5, &mut data) }?;
    assert_eq!(data.as_slice()?, [5; 4]);

    assert_fails(
        try_offload! { kernel = gpu::set, args = (0, &mut data) },
        "set",
    );
    data.as_mut_slice()?.fill(6);
    assert_eq!(data.as_slice()?, [6; 4]);

    assert_fails(
        try_offload! { kernel = gpu::set, args = (0, &mut data) },
        "set",
    );
    assert_fails(data.into_vec(), "set");
    Ok(())
}

#[test]
fn a_failure_that_nobody_had_is_printed_once_when_its_last_owner_goes() {
    let child = child(|| {
        let (queue, [mut data, mut heard, sound]) = (queue(), buffers());
        queue.launch::<gpu::set>(ONE, (0, &mut data)).unwrap();
        (0..1000).for_each(|_| queue.launch::<gpu::add>(ONE, (&sound, &mut data)).unwrap());
        queue
            .launch::<gpu::add>(ONE, (sound.slice(..1), &mut heard))
            .unwrap();
        heard.to_vec().unwrap_err();
        drop((queue, heard));
        crate::queue().wait().unwrap();
        eprintln!("only the buffer is left");
        drop(data);
    });
    let output = child.alike().run();
    output.has(format!(
        "only the buffer is left\noffload-rt: {UNHEARD}: kernel `"
    ));
    assert_eq!(output.has("no value").0.matches(UNHEARD).count(), 1);
}

#[test]
fn a_long_chain_of_queues_passes_a_failure_on() -> Result<()> {
    let ([mut data, sound], queues) = (buffers(), (0..300).map(|_| queue()).collect::<Vec<_>>());
    queues[0].launch::<gpu::set>(ONE, (0, &mut data))?;
    for queue in &queues {
        queue.launch::<gpu::add>(ONE, (&sound, &mut data))?;
    }
    assert_fails(data.to_vec(), "set");
    Ok(())
}

#[test]
fn using_data_whose_error_was_had_is_a_failure_of_its_own() -> Result<()> {
    let (queue, [mut spoiled, mut out]) = (queue(), buffers());
    queue.launch::<gpu::set>(ONE, (0, &mut spoiled))?;
    assert_fails(queue.wait(), "set");
    queue.launch::<gpu::add>(ONE, (&spoiled, &mut out))?;
    assert_fails(queue.wait(), "set");
    queue.launch::<gpu::add>(ONE, (spoiled.slice(..1), Output(&mut out)))?;
    assert_fails(queue.wait(), "add");
    Ok(())
}

#[test]
fn the_failure_of_a_thread_that_has_gone_is_given_once() {
    let (queue, [mut data]) = (queue(), buffers());
    let elsewhere = |call: &mut (dyn FnMut() -> Result<()> + Send)| {
        thread::scope(|scope| scope.spawn(call).join().unwrap())
    };
    elsewhere(&mut || queue.launch::<gpu::set>(ONE, (0, &mut data))).unwrap();
    assert_fails(queue.wait(), "set");
    elsewhere(&mut || queue.wait()).unwrap();
}

#[test]
fn the_source_of_a_bad_image_is_what_the_reader_said() {
    let cause = image::read(b"no image").unwrap_err().to_string();
    let error = Program::load(&device(), b"no image").unwrap_err();
    assert_eq!(error.source().unwrap().to_string(), cause);
    assert_eq!(error.to_string(), format!("bad device image: {cause}"));
}

#[test]
fn a_cause_is_both_the_source_and_part_of_the_text() {
    const CAUSE: &str = "the cause";
    let (cause, other) = (|| CAUSE.to_owned(), || "something else".to_owned());
    let errors = [
        Error::NoLibrary { reason: cause() },
        Error::NoDevice {
            request: other(),
            reason: cause(),
        },
        Error::BadVariable {
            variable: "NAME",
            reason: cause(),
        },
        Error::BadImage { reason: cause() },
        Error::Jit {
            device: other(),
            log: cause(),
        },
        Error::StackTooLarge {
            kernel: other(),
            device: other(),
            bytes: 1,
            reason: cause(),
        },
        Error::DeviceLost {
            device: other(),
            fault: cause(),
            kernels: vec![other()],
        },
        Error::Driver {
            device: other(),
            message: cause(),
        },
    ];
    for error in errors {
        let source = error.source().unwrap();
        assert_eq!(source.to_string(), CAUSE);
        assert!(source.source().is_none());
        assert!(error.to_string().contains(CAUSE), "{error}");
    }
}

#[test]
fn an_error_with_no_underlying_cause_has_no_source() {
    let [mut data] = buffers();
    let mismatch = data.copy_from_slice(&[1]).unwrap_err();
    let panic = try_offload! { kernel = gpu::set, args = (0, &mut data) }.unwrap_err();
    for error in [mismatch, panic, Error::Forked] {
        assert!(error.source().is_none(), "{error}");
    }
}

#[kernel::offload_kernel]
fn copy_and_fail(from: View<'_, u32>, out: kernel::Disjoint<u32>) {
    out.into_iter().for_each(|(i, out)| *out = from[i]);
    panic!("too late");
}

#[test]
fn indexing_the_sound_part_of_a_buffer_neither_hides_a_failure_nor_unlocks_the_rest() -> Result<()>
{
    let cpu = Device::cpu()?;
    let (queue, mut buffer) = (Queue::new(&cpu)?, Buffer::from_slice(&cpu, &[1, 2, 3, 4])?);
    let (front, back) = buffer.view_mut().split_at_mut(2);
    queue.launch::<copy_and_fail>(ONE, (back.view(), front))?;
    assert_eq!(buffer.slice(2..)[1], 4);
    assert!(matches!(queue.wait(), Err(Error::KernelPanic { .. })));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| buffer[0])).is_err());
    Ok(())
}
