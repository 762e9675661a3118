//! Prints what a launch has left in its log.

use std::iter;

use offload_rt_kernel::report::{LOG_PIECES, Piece, STDERR, STDOUT};

/// Also empties the pieces. It goes through `print!`, which the test harness captures.
pub(super) fn print(kernel: &str, pieces: &mut [Piece], lost_lines: usize) {
    for run in take_lines(pieces).chunk_by(|a, b| a.0 == b.0) {
        let text: String = run.iter().map(|(_, line)| &**line).collect();
        match run[0].0 {
            STDOUT => print!("{text}"),
            _ => eprint!("{text}"),
        }
    }
    if lost_lines > 0 {
        eprintln!(
            "offload-rt: `{kernel}` printed {lost_lines} more lines, which are lost; a launch has room for {LOG_PIECES} short ones, so print from fewer threads"
        );
    }
}

/// Those that are whole, with their streams.
fn take_lines(pieces: &mut [Piece]) -> Vec<(u8, String)> {
    let line = |first: usize| {
        let next = |&index: &usize| {
            Some(pieces[index].next as usize).filter(|it| (index + 1..pieces.len()).contains(it))
        };
        let text = |index: usize| pieces[index].text.iter().take(pieces[index].len.into());
        let bytes: Vec<_> = iter::successors(Some(first), next)
            .flat_map(text)
            .copied()
            .collect();
        (
            pieces[first].stream,
            String::from_utf8_lossy(&bytes).into_owned(),
        )
    };
    let firsts = (0..pieces.len()).filter(|&index| matches!(pieces[index].stream, STDOUT | STDERR));
    let lines = firsts.map(line).collect();
    for piece in pieces {
        (piece.next, piece.stream) = (0, 0);
    }
    lines
}
