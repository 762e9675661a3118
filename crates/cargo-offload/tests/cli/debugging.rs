//! The manual's page on debugging, and the tools that it names.

use std::fs;

use offload_rt::image::find_embedded;
use offload_rt_image::notes::KernelNote;

use crate::fixture::{Fixture, assert_mentions, bare_manifest, checkout, fails, succeeds};
use crate::tools;

/// The blocks of code or of output with this tag.
fn blocks(tag: &str) -> Vec<String> {
    let page = fs::read_to_string(checkout().join("docs/debugging.md")).unwrap();
    let parts = page
        .split("```")
        .filter_map(|it| it.strip_prefix(tag)?.strip_prefix('\n'));
    parts.map(str::to_owned).collect()
}

fn fixture(name: &str) -> Fixture {
    Fixture::new(name, "", &blocks("rust,no_run")[0])
}

const UPDATE: &str = "ring.set(cell, (left + right) / 2.0);";

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn the_manuals_bug_is_found_as_it_says() {
    let fixture = fixture("diffuse");
    let quoted = blocks("text")
        .into_iter()
        .find(|it| it.contains("two threads race"));
    assert_mentions(&fixture.fails("run --gpu sm_90"), &[&quoted.unwrap()]);
    let checked = || {
        let mut command = fixture.command("run --gpu sm_90");
        command.env("OFFLOAD_RT_CHECK", "races");
        command
    };
    assert_mentions(
        &fails(&mut checked()),
        &["two threads race", "src/main.rs:14:"],
    );
    fixture.edit("src/main.rs", UPDATE, &format!("sync_threads(); {UPDATE}"));
    succeeds(&mut checked());
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn images_have_the_users_lines_if_the_profile_has_debug_information() {
    let fixture = fixture("lines");
    let code = |debug: &str| {
        let mut command = fixture.command("build --gpu sm_90,gfx942");
        succeeds(command.arg(format!("--config=profile.dev.package.lines.debug={debug}")));
        let mut images = fixture.images();
        images.sort_by(|a, b| a.architecture.cmp(&b.architecture));
        [0, 1].map(|it| images[it].text.clone())
    };
    let [amd, ptx] = code("false");
    assert!(!amd.contains(".debug_line") && !ptx.contains(".loc"));
    let [amd, ptx] = code("'line-tables-only'");
    assert_mentions(&amd, &[".debug_line", "main.rs"]);
    assert_mentions(&ptx, &["/lines/src/main.rs\""]);
    assert!(!ptx.contains(", debug"), "NVIDIA would not optimise it");
    let line_of_last_store = |ptx: &str| {
        let before = ptx
            .rsplit_once("div.rn.f32")
            .or(ptx.rsplit_once("0f3F000000"))
            .unwrap()
            .0;
        let location = before.rsplit_once(".loc").unwrap().1;
        location.split_whitespace().nth(1).unwrap().to_owned()
    };
    assert_eq!(line_of_last_store(&ptx), "14");
    fixture.edit("src/main.rs", UPDATE, &format!("\n\n{UPDATE}"));
    assert_eq!(line_of_last_store(&code("'line-tables-only'")[1]), "16");
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn inspect_shows_rust_names_resources_and_code() {
    let fixture = fixture("inspected");
    let more = "#[offload_kernel(instances(<300>), max_registers = 32)]
        fn pick<const N: usize>(from: &[u32], out: Disjoint<u32>) {
            let mut counts = [0; N];
            from.iter().for_each(|&it| counts[it as usize] += 1);
            for (i, out) in out { *out = counts[i] }
        }
        fn main";
    fixture.edit("src/main.rs", "fn main", more);
    // Line tables must not stop a kernel from being taken out, or a launch would compile them all.
    fixture.succeeds("build --gpu sm_90,gfx942 --config=profile.dev.package.inspected.debug=true");
    let inspect = |options: &str| {
        let (mut command, path) = (fixture.command(options), std::env::var_os("PATH").unwrap());
        let folders = std::env::split_paths(&path).chain([tools::ptxas().with_file_name("")]);
        command
            .arg(fixture.executable())
            .env("PATH", std::env::join_paths(folders).unwrap());
        command
    };
    let listing = succeeds(&mut inspect("inspect")).stdout;
    for image in listing.split("\n\n") {
        assert_mentions(
            image,
            &[
                "kernel inspected::diffuse\n",
                "kernel inspected::pick<300>\n",
            ],
        );
        let of_pick = image.split_once("pick<300>").unwrap().1;
        let number_before = |words| -> u32 {
            let before = of_pick.split_once(words).unwrap().0;
            before.rsplit(' ').next().unwrap().parse().unwrap()
        };
        assert!((4..=64).contains(&number_before(" registers")), "{image}");
        assert!(
            (1200..1400).contains(&number_before(" bytes of stack")),
            "{image}"
        );
    }
    assert_mentions(&listing, &["0 bytes of spills", "0 spilled registers"]);
    let code = succeeds(&mut inspect("inspect --asm --kernel DIFFUSE")).stdout;
    assert_mentions(&code, &["barrier.sync", "s_barrier", "s_endpgm"]);
    assert!(
        !code.contains(".entry inspected_pick") && !code.contains("\ninspected_pick"),
        "{code}"
    );
    assert_mentions(
        &fails(&mut inspect("inspect --kernel absent")),
        &["no kernel has \"absent\""],
    );
}

/// Unoptimised code takes a generic function from a crate that has it already, and that crate may describe no types.
#[test]
fn a_panic_shows_values_that_other_crates_have_formatted_too() {
    let main = r#"use offload_rt::kernel::*;
        #[derive(Clone, Copy)]
        struct Name<'a>(&'a str);
        #[offload_kernel]
        fn complain(case: u32, name: Name<'_>, small: i16, size: [u32; 3], index: usize) {
            match case {
                0 => panic!("told {:?} {} {:?}", name.0, name.0, &name.0),
                1 => assert_eq!(small, 3, "told"),
                2 => panic!("told {size:?} {:?} {:?}", index.checked_sub(1), 0..index),
                _ => panic!("told {:?}", u8::try_from(index)),
            }
        }
        fn main() { bare::tell("", 0) }"#;
    let fixture = Fixture::new("shared-generics", "bare.path = 'bare'", main);
    fixture.write("bare/Cargo.toml", &bare_manifest("bare", ""));
    fixture.write(
        "bare/src/lib.rs",
        r#"pub fn tell(name: &str, small: i16) { assert_eq!(small, 3, "{name:?} {name} {:?}", &name) }"#,
    );
    fixture.succeeds("build --gpu sm_90");
    let program = fs::read(fixture.executable()).unwrap();
    let image = &find_embedded(&program).unwrap()[0];
    let note = KernelNote::of(image, &image.kernels()[0].name).unwrap();
    let texts: Vec<_> = (0..100)
        .filter_map(|number| note.message(number))
        .map(|message| message.show(&[0; 1024])[3].clone())
        .filter(|text| text.contains("told"))
        .collect();
    assert_eq!(texts.len(), 4, "{texts:?}");
    assert!(!texts.concat().contains("{}"), "{texts:#?}");
}
