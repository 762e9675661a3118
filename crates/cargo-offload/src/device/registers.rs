//! Keeps the panic handler from raising the register count of every NVIDIA kernel.
//!
//! The driver's linker gives a kernel as many registers as anything it calls, and the handler would
//! take over 50: past 32, only half as many threads fit. PTX can limit only an entry, but the limit
//! extends to the private functions that it calls. So one more entry, never launched, calls it.

/// The end of the mangled name of `offload_rt_kernel::gpu::panic::record`.
const HANDLER: &str = "3gpu5panic6record";

/// The entry to append to `ptx`, if any of its kernels can panic.
pub(super) fn limiting_entry(ptx: &str) -> Option<String> {
    let (name, params) = ptx.split("\n.func ").find_map(|function| {
        let (name, rest) = function.split_once('(')?;
        let name = Some(name.trim()).filter(|name| name.ends_with(HANDLER))?;
        Some((name, rest.split_once(')')?.0))
    })?;
    let params: Vec<_> = params.split(',').map(str::trim).collect();
    let declarations: String = params.iter().map(|param| format!("\t{param};\n")).collect();
    let names: Vec<_> = params
        .iter()
        .filter_map(|param| param.split(['[', ' ']).rfind(|word| word.contains(HANDLER)))
        .collect();
    let arguments = names.join(", ");
    Some(format!(
        "\n.entry __offload_rt_register_limit()\n.maxnreg 24\n{{\n{declarations}\tcall {name}, ({arguments});\n\tret;\n}}\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::limiting_entry;

    #[test]
    fn the_entry_calls_the_handler_with_its_own_parameters() {
        let name = "_R3gpu5panic6record";
        let ptx = format!(
            "\n.func other(\n)\n.func {name}\n(\n\t.param .b64 {name}_0,\n\t.param .align 8 .b8 {name}_1[16]\n)\n;"
        );
        let entry = limiting_entry(&ptx).unwrap();
        assert!(
            entry.contains(&format!(
                "\t.param .align 8 .b8 {name}_1[16];\n\tcall {name}, ({name}_0, {name}_1);"
            )),
            "{entry}"
        );
        assert_eq!(limiting_entry("\n.func other(\n)"), None);
    }
}
