//! Reads the template of a `fmt::Arguments`, as `core` documents it. The panic handler checks that this encoding still holds.

use offload_rt_image::notes::{Align, Spec, Style};

pub(super) enum Part {
    Literal(String),
    /// With the index of its argument. Only that argument knows the style, unless it is `x?` or `X?`.
    Placeholder(Spec, usize),
}

pub(super) fn parse(mut bytes: &[u8]) -> Option<Vec<Part>> {
    let (mut parts, mut argument) = (Vec::new(), 0);
    let bytes = &mut bytes;
    loop {
        let len = match take(bytes, 1)? {
            0 => return Some(parts),
            len @ ..0x80 => len,
            0x80 => take(bytes, 2)?,
            code @ 0xC0.. => {
                let mut field = |bit: u32, size| match code >> bit & 1 {
                    1 => take(bytes, size).map(Some),
                    _ => Some(None),
                };
                let [flags, width, precision, index] =
                    [field(0, 4)?, field(1, 2)?, field(2, 2)?, field(3, 2)?];
                // A width or a precision that another argument gives is left out.
                let is_constant = |bit: u32| code >> bit & 1 == 0;
                let width = width.filter(|_| is_constant(4)).unwrap_or(0);
                let precision = is_constant(5).then_some(precision.unwrap_or(0));
                argument = index.map_or(argument, |index| index as usize);
                let spec =
                    flags.map_or_else(|| Some(Spec::default()), |it| spec(it, width, precision))?;
                parts.push(Part::Placeholder(spec, argument));
                argument += 1;
                continue;
            }
            _ => return None,
        };
        let text = str::from_utf8(bytes.split_off(..len as usize)?).ok()?;
        parts.push(Part::Literal(text.into()));
    }
}

fn take(bytes: &mut &[u8], size: usize) -> Option<u32> {
    let digits = bytes.split_off(..size)?.iter().rev();
    Some(digits.fold(0, |number, &byte| number << 8 | u32::from(byte)))
}

fn spec(flags: u32, width: u32, precision: Option<u32>) -> Option<Spec> {
    let has = |bit: u32| flags >> bit & 1 == 1;
    let aligns = [Align::Left, Align::Right, Align::Centre];
    Some(Spec {
        style: match (has(25), has(26)) {
            (true, _) => Style::DebugLowerHex,
            (_, true) => Style::DebugUpperHex,
            _ => Style::Display,
        },
        fill: char::from_u32(flags & 0x1F_FFFF)?.into(),
        align: aligns.get(flags as usize >> 29 & 3).copied(),
        has_plus: has(21),
        is_alternate: has(23),
        has_zeros: has(24),
        width: width as u16,
        precision: precision.filter(|_| has(28)).map(|it| it as u16),
    })
}
