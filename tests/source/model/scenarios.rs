//! What programs do, and what must hold however their threads and queues interleave.

use std::sync::Arc;

use shuttle::sync::atomic::{AtomicU64, Ordering::SeqCst};
use shuttle::thread;

use crate::device::{Device, Events};
use crate::error::{PRINTED, Result};
use crate::queue::{self, Access, OnHost, Pending, Queue, Use};

const ITERATIONS: usize = 500;
const ATOMIC: Access = Access::Atomic(8);

/// A buffer of one number.
#[derive(Default)]
struct Cell {
    pending: Pending,
    value: Arc<AtomicU64>,
}

impl Cell {
    fn used_for(&self, access: Access) -> Use<'_> {
        let address = Arc::as_ptr(&self.value).addr();
        Use::new(&self.pending, address..address + 1, access)
    }

    /// Another number of the same buffer.
    fn neighbour(&self) -> Self {
        Self {
            pending: self.pending.clone(),
            value: Arc::default(),
        }
    }

    fn read(&self) -> Result<u64> {
        self.used_for(Access::Read)
            .on_host(|| Ok(self.value.load(SeqCst)))
    }
}

/// Adds `from`, or else 1, to `to`. It fails with `failure`.
fn launch(queue: Queue, from: Option<&Cell>, to: (&Cell, Access), failure: Option<&'static str>) {
    launch_with(queue, from, to, failure, None);
}

fn launch_with(
    queue: Queue,
    from: Option<&Cell>,
    (to, access): (&Cell, Access),
    failure: Option<&'static str>,
    on_host: Option<OnHost<'_>>,
) {
    let read = from.map(|it| it.used_for(Access::Read));
    let mut uses: Vec<_> = read.into_iter().chain([to.used_for(access)]).collect();
    let (from, sum) = (from.map(|it| it.value.clone()), to.value.clone());
    let has_run = Arc::new(AtomicU64::new(0));
    let queued = queue::enqueue(&queue, &mut uses, on_host, || {
        let ran = has_run.clone();
        queue.run(move || {
            let amount = from.map_or(1, |from| from.load(SeqCst));
            match access {
                ATOMIC => _ = sum.fetch_add(amount, SeqCst),
                Access::Overwrite => sum.store(amount, SeqCst),
                _ => sum.store(sum.load(SeqCst) + amount, SeqCst),
            }
            ran.store(1, SeqCst);
        })?;
        Ok(Some(Box::new(move || {
            assert_eq!(has_run.load(SeqCst), 1, "a verdict is asked for too early");
            failure
        })))
    });
    queued.unwrap();
}

/// Keeps its next work from starting for many steps of the other threads.
fn delay(queue: Queue) {
    queue
        .run(|| (0..40).for_each(|_| thread::yield_now()))
        .unwrap();
}

/// Runs a scenario on three queues of each kind of driver. It must leave `unheard` printed, and nothing else.
fn check(unheard: &'static [&str], scenario: fn([Queue; 3])) {
    for events in [Events::Polled, Events::ForQueues, Events::None] {
        let test = move || {
            let queues = [(); 3].map(|()| Queue::open(Device(events)));
            scenario(queues);
            queues.into_iter().for_each(Queue::close);
            let printed = PRINTED.take();
            let names = printed.iter().filter_map(|line| line.rsplit(' ').next());
            assert_eq!(names.collect::<Vec<_>>(), unheard);
        };
        shuttle::check_random(test, ITERATIONS);
    }
}

#[test]
fn a_write_comes_after_the_reads_and_writes_of_other_queues() {
    check(&[], |[a, b, c]| {
        let [x, y, z] = <[Cell; 3]>::default();
        launch(a, None, (&x, Access::Write), None);
        launch(b, None, (&x, Access::Write), None);
        thread::scope(|scope| {
            for (queue, sum) in [(a, &y), (c, &z)] {
                let x = &x;
                scope.spawn(move || {
                    (0..2).for_each(|_| launch(queue, Some(x), (sum, Access::Write), None))
                });
            }
        });
        launch(b, None, (&x, Access::Write), None);
        launch(c, Some(&x), (&z, Access::Write), None);
        assert_eq!([&x, &z, &y].map(Cell::read), [Ok(3), Ok(7), Ok(4)]);
    });
}

#[test]
fn a_read_waits_for_every_launch_that_threads_made_at_once() {
    check(&[], |[a, b, _]| {
        let total = Cell::default();
        thread::scope(|scope| {
            for queue in [a, b, b] {
                let total = &total;
                scope.spawn(move || {
                    launch(queue, None, (total, ATOMIC), None);
                    launch(queue, None, (total, ATOMIC), None);
                });
            }
        });
        assert_eq!(total.read(), Ok(6));
    });
}

#[test]
fn threads_that_share_atomics_get_their_own_outcomes_and_the_atomics_stay_spoiled() {
    check(&[], |[a, b, c]| {
        let total = Cell::default();
        thread::scope(|scope| {
            for (queue, failure) in [(a, Some("guilty")), (b, None), (c, None)] {
                let total = &total;
                scope.spawn(move || {
                    let mut outcome = None;
                    let on_host = OnHost {
                        is_written: false,
                        outcome: &mut outcome,
                    };
                    launch_with(queue, None, (total, ATOMIC), failure, Some(on_host));
                    let own = outcome.unwrap().wait().unwrap();
                    assert_eq!(own.map(|it| it.report()), failure);
                });
            }
        });
        assert_eq!(total.read(), Err("guilty"));
    });
}

#[test]
fn a_failure_reaches_its_data_and_its_queues_and_nothing_else() {
    check(&[], |[a, b, c]| {
        let [good, spoiled, of_good, of_spoiled] = <[Cell; 4]>::default();
        launch(a, None, (&good, Access::Write), None);
        launch(a, None, (&spoiled, Access::Write), Some("guilty"));
        thread::scope(|scope| {
            scope.spawn(|| {
                launch(b, Some(&good), (&of_good, Access::Write), None);
                assert_eq!((b.wait(), of_good.read()), (Ok(()), Ok(1)));
            });
            scope.spawn(|| {
                launch(
                    c,
                    Some(&spoiled),
                    (&of_spoiled, Access::Write),
                    Some("echo"),
                );
                assert_eq!(c.wait(), Err("guilty"));
            });
        });
        assert_eq!(a.wait(), Err("guilty"));
        launch(b, None, (&spoiled, Access::Overwrite), None);
        assert_eq!(
            [&spoiled, &of_spoiled].map(Cell::read),
            [Ok(1), Err("guilty")]
        );
    });
}

#[test]
fn on_a_shared_queue_the_launcher_always_hears() {
    check(&[], |[queue, ..]| {
        let [mine, other] = <[Cell; 2]>::default();
        thread::scope(|scope| {
            scope.spawn(|| {
                launch(queue, None, (&other, Access::Write), None);
                let _ = queue.wait();
                assert_eq!(other.read(), Ok(1));
            });
            launch(queue, None, (&mine, Access::Write), Some("guilty"));
            assert_eq!(queue.wait(), Err("guilty"));
        });
    });
}

#[test]
fn a_failure_that_nobody_had_is_printed_once() {
    check(&["unheard"], |[a, b, c]| {
        let [x, y, z] = <[Cell; 3]>::default();
        launch(a, None, (&x, Access::Write), Some("unheard"));
        thread::scope(|scope| {
            scope.spawn(|| launch(b, Some(&x), (&y, Access::Write), None));
            scope.spawn(|| launch(c, Some(&x), (&z, Access::Write), None));
        });
        launch(a, None, (&y, Access::Overwrite), None);
        assert_eq!(y.read(), Ok(1));
    });
}

#[test]
fn an_event_fails_for_every_thread_whoever_waits_first() {
    check(&[], |[queue, ..]| {
        let data = Cell::default();
        let before = queue.record();
        launch(queue, None, (&data, Access::Write), Some("guilty"));
        let after = queue.record();
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!((before.wait(), after.wait()), (Ok(()), Err("guilty"))));
            assert_eq!(queue.wait(), Err("guilty"));
        });
    });
}

#[test]
fn a_failure_in_a_loop_spoils_only_what_follows_from_it_whoever_looks_meanwhile() {
    check(&[], |[queue, other, _]| {
        let [input, early, x, y, late, copy] = <[Cell; 6]>::default();
        launch(queue, None, (&input, Access::Write), None);
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(input.read(), Ok(1)));
            scope.spawn(|| launch(other, Some(&input), (&copy, Access::Write), None));
            launch(queue, Some(&input), (&x, Access::Write), None);
            launch(queue, Some(&x), (&early, Access::Write), None);
            launch(queue, Some(&input), (&x, Access::Write), Some("guilty"));
            launch(queue, Some(&x), (&y, Access::Write), Some("echo"));
            launch(queue, Some(&input), (&y, Access::Write), None);
            launch(queue, Some(&input), (&late, Access::Write), None);
        });
        assert_eq!((queue.wait(), queue.wait()), (Err("guilty"), Ok(())));
        let (sound, spoiled) = ([&early, &late, &copy], [&x, &y]);
        assert_eq!(sound.map(Cell::read), [Ok(1); 3]);
        assert_eq!(spoiled.map(Cell::read), [Err("guilty"); 2]);
    });
}

#[test]
fn threads_that_write_parts_of_one_buffer_are_all_waited_for() {
    check(&[], |[a, b, c]| {
        let [first, sum] = <[Cell; 2]>::default();
        let parts = [first.neighbour(), first.neighbour(), first];
        thread::scope(|scope| {
            for (queue, part) in [a, a, b].into_iter().zip(&parts) {
                scope.spawn(move || {
                    (0..2).for_each(|_| launch(queue, None, (part, Access::Write), None))
                });
            }
        });
        for part in &parts {
            launch(c, Some(part), (&sum, Access::Write), None);
        }
        assert_eq!(sum.read(), Ok(6));
    });
}

#[test]
fn a_wait_gives_the_first_failure_whichever_way_each_was_recorded() {
    check(&["second"], |[queue, ..]| {
        let [x, total] = <[Cell; 2]>::default();
        launch(queue, None, (&x, Access::Write), Some("first"));
        launch(queue, None, (&total, ATOMIC), Some("second"));
        assert_eq!(queue.wait(), Err("first"));
    });
}

#[test]
fn data_whose_error_was_had_fails_its_next_reader_but_not_its_next_writer() {
    check(&[], |[queue, ..]| {
        let [x, y] = <[Cell; 2]>::default();
        launch(queue, None, (&x, Access::Write), Some("guilty"));
        assert_eq!(queue.wait(), Err("guilty"));
        launch(queue, Some(&x), (&y, Access::Write), None);
        assert_eq!(queue.wait(), Err("guilty"));
        launch(queue, None, (&x, Access::Write), None);
        assert_eq!((queue.wait(), x.read()), (Ok(()), Ok(2)));
    });
}

/// A kernel's lines are printed when its verdict is asked for.
#[test]
fn verdicts_are_asked_for_in_the_order_of_their_launches() {
    check(&[], |[queue, ..]| {
        let [x, total] = <[Cell; 2]>::default();
        let asked = Arc::new(AtomicU64::new(0));
        for (cell, access, digit) in [
            (&x, Access::Write, 1),
            (&total, ATOMIC, 2),
            (&x, Access::Write, 3),
        ] {
            let asked = asked.clone();
            let verdict = move || {
                asked.store(asked.load(SeqCst) * 10 + digit, SeqCst);
                None
            };
            let submit = || queue.run(|| ()).map(|()| Some(Box::new(verdict) as _));
            queue::enqueue(&queue, &mut [cell.used_for(access)], None, submit).unwrap();
        }
        assert_eq!((queue.wait(), asked.load(SeqCst)), (Ok(()), 123));
    });
}

#[test]
fn a_write_waits_for_a_recorded_read_of_contents_that_are_sound() {
    check(&[], |[a, b, _]| {
        let [x, total] = <[Cell; 2]>::default();
        delay(a);
        launch(a, Some(&x), (&total, ATOMIC), None);
        launch(b, None, (&x, Access::Write), None);
        assert_eq!([&x, &total].map(Cell::read), [Ok(1), Ok(0)]);
    });
}

#[test]
fn a_write_that_another_queue_makes_during_a_submission_is_not_forgotten() {
    check(&[], |[a, b, _]| {
        let first = Cell::default();
        let second = first.neighbour();
        delay(b);
        let submit = || {
            launch(b, None, (&second, Access::Write), None);
            a.run(|| ()).map(|()| None)
        };
        queue::enqueue(&a, &mut [first.used_for(Access::Write)], None, submit).unwrap();
        assert_eq!(second.read(), Ok(1));
    });
}

/// A copy through the host gives its stream nothing, so it has the ticket of the work before it.
#[test]
fn an_event_leaves_out_later_work_that_has_its_ticket() {
    check(&[], |[queue, ..]| {
        let [spoiled, sound] = <[Cell; 2]>::default();
        launch(queue, None, (&spoiled, Access::Write), Some("guilty"));
        assert_eq!(queue.wait(), Err("guilty"));
        launch(queue, None, (&sound, Access::Write), None);
        let event = queue.record();
        queue::enqueue(&queue, &mut [spoiled.used_for(Access::Read)], None, || {
            Ok(None)
        })
        .unwrap();
        assert_eq!((event.wait(), queue.wait()), (Ok(()), Err("guilty")));
    });
}

/// As when a thread holds standard output while another's kernel prints.
#[test]
fn a_slow_verdict_holds_up_no_reader_of_other_data() {
    check(&[], |[queue, ..]| {
        let [input, x] = <[Cell; 2]>::default();
        let output = Arc::new(shuttle::sync::Mutex::new(()));
        launch(queue, Some(&input), (&x, Access::Write), None);
        thread::scope(|scope| {
            scope.spawn(|| {
                let _held = output.lock();
                assert_eq!(input.read(), Ok(0));
            });
            let output = output.clone();
            let verdict = move || output.lock().ok().and(None);
            let log = OnHost {
                is_written: false,
                outcome: &mut None,
            };
            let submit = || queue.run(|| ()).map(|()| Some(Box::new(verdict) as _));
            queue::enqueue(&queue, &mut [], Some(log), submit).unwrap();
            assert_eq!(queue.wait(), Ok(()));
        });
    });
}
