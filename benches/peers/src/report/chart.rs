//! A bar for each row's speed-up, with a tick at its target.

use crate::Row;

const LABELS: f64 = 290.0;
const BARS: f64 = 400.0;
const ROW_HEIGHT: usize = 24;

pub fn svg(rows: &[Row]) -> String {
    let speed_up = |row: &Row| row.peers[0].1 / row.ours;
    let scale = BARS
        / rows
            .iter()
            .map(|row| speed_up(row).max(row.target))
            .fold(1.0, f64::max);
    let bar = |(index, row): (usize, &Row)| {
        let (y, label, ratio) = (
            (index + 2) * ROW_HEIGHT,
            row.work.replace('`', ""),
            speed_up(row),
        );
        let (length, tick) = (ratio * scale, LABELS + row.target * scale);
        let colour = if ratio >= row.target {
            "#4c78a8"
        } else {
            "#e08a3c"
        };
        let (label_end, number) = (LABELS - 8.0, tick.max(LABELS + length) + 6.0);
        format!(
            r#"<g transform="translate(0 {y})"><text x="{label_end}" text-anchor="end">{label}</text><rect x="{LABELS}" y="-12" width="{length:.0}" height="16" fill="{colour}"/><path d="M{tick:.0} -15v22" stroke="black"/><text x="{number:.0}">{ratio:.2}</text></g>"#
        )
    };
    let bars: Vec<_> = rows.iter().enumerate().map(bar).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="{LABELS}" y="20" font-weight="bold">Times faster than the peer; the tick is the target</text>
{}
</svg>
"#,
        LABELS + BARS + 50.0,
        (rows.len() + 2) * ROW_HEIGHT,
        bars.join("\n"),
    )
}
