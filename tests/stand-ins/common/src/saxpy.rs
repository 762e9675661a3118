//! The one built-in twin, for programs that bring none: `y += a * x`.

use crate::abi::Outcome;
use crate::launch::Launch;
use crate::memory;

/// Runs `launch` if its name and parameters are those of a saxpy.
pub(crate) fn run(launch: &Launch) -> Option<Outcome> {
    if !launch.name.contains("saxpy") {
        return None;
    }
    let axes = launch.grid.iter().chain(&launch.block);
    let threads = axes.fold(1, |all: usize, &axis| all.saturating_mul(axis as usize));
    let sizes: Vec<_> = launch.parameters.iter().map(|p| p.size).collect();
    let word = |index| launch.word(index);
    let half_word = |index| {
        Some(u32::from_le_bytes(
            launch.parameter(index)?.try_into().ok()?,
        ))
    };
    let (a, x, y, count) = match sizes[..] {
        // (report, tag, a, x, x_len, y, y_len). The kernel would panic, which this cannot report.
        [8, 8, 4, 8, 8, 8, 8] if word(4)? < word(6)? => return Some(Outcome::Trap),
        [8, 8, 4, 8, 8, 8, 8] => (half_word(2)?, word(3)?, word(5)?, word(6)?),
        // (report, tag, a, x, y)
        [8, 8, 4, 8, 8] => (half_word(2)?, word(3)?, word(4)?, threads),
        // (a, x, y, n)
        [4, 8, 8, 4] => (
            half_word(0)?,
            word(1)?,
            word(2)?,
            threads.min(half_word(3)? as usize),
        ),
        _ => return None,
    };
    Some(saxpy(f32::from_bits(a), x, y, count))
}

fn saxpy(a: f32, x: usize, y: usize, count: usize) -> Outcome {
    let bytes = count.saturating_mul(size_of::<f32>());
    let fits = |start: usize| {
        start.is_multiple_of(align_of::<f32>())
            && memory::find(start).is_some_and(|allocation| allocation.holds(start, bytes))
    };
    if count > 0 && !(fits(x) && fits(y)) {
        return Outcome::Fault;
    }
    for index in 0..count {
        // SAFETY: both ranges are aligned and lie in allocations that the launch keeps alive.
        unsafe { *(y as *mut f32).add(index) += a * *(x as *const f32).add(index) };
    }
    Outcome::Handled
}
