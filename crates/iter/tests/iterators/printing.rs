//! `println!` in closures.

use offload_rt_iter::prelude::*;

use crate::child::{Run, child};

#[test]
fn each_item_prints_once() {
    let child = child(|| {
        crate::data::device();
        let (values, unit) = (Vec::from_iter(0..5000_u32), "m");
        let shown = values.gpu_iter().map(|&x| {
            println!("> {:04} {:?}", x, Some((x as f32 / 8.0, unit)));
            x
        });
        assert_eq!(shown.sum::<u32>(), 4999 * 2500);
    });
    let printed = child.alike().run().0;
    let mut lines: Vec<_> = printed.lines().filter(|it| it.starts_with("> ")).collect();
    lines.sort_unstable();
    let line = |x| format!("> {x:04} {:?}", Some((x as f32 / 8.0, "m")));
    assert_eq!(lines, Vec::from_iter((0..5000).map(line)));
}
