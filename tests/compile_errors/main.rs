//! Programs that must not compile. Each line of a case that should fail ends in `// error: ` and words of the message.

use std::collections::BTreeSet;
use std::fs;
use std::iter::successors;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The line and full text of each error in one case.
fn errors_of(case: &str) -> Vec<(usize, String)> {
    let package = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("compile_errors")
        .join(case);
    let source = Path::new(ROOT).join(format!("tests/compile_errors/cases/{case}.rs"));
    let manifest = format!(
        "[package]\nname = {case:?}\nedition = '2024'\n[lib]\npath = {source:?}\n[workspace]\n\
         [dependencies]\noffload-rt = {{ path = {ROOT:?}, default-features = false, features = ['macros'] }}\n"
    );
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(
        Path::new(ROOT).join("Cargo.lock"),
        package.join("Cargo.lock"),
    )
    .unwrap();
    let output = Command::new(env!("CARGO"))
        .args([
            "check",
            "--offline",
            "--message-format=json",
            "--target-dir=../target",
        ])
        .env_remove("RUSTC_WRAPPER")
        .current_dir(&package)
        .output()
        .unwrap();

    let lines = String::from_utf8(output.stdout).unwrap();
    let messages = lines
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let errors: Vec<_> = messages
        .filter(|line| line["message"]["level"] == "error")
        .map(|line| {
            (
                line_in(&source, &line["message"]),
                line["message"]["rendered"].as_str().unwrap().to_owned(),
            )
        })
        .collect();
    assert_eq!(
        errors.is_empty(),
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    errors
}

/// Where the error points, or where the macro that it points into is called. Zero if that is in another file.
fn line_in(source: &Path, message: &serde_json::Value) -> usize {
    let spans = message["spans"].as_array().unwrap().iter();
    spans
        .filter(|span| span["is_primary"] == true)
        .flat_map(|span| successors(Some(span), |span| span["expansion"].get("span")))
        .find(|span| span["file_name"].as_str() == source.to_str())
        .map_or(0, |span| span["line_start"].as_u64().unwrap() as usize)
}

fn check(case: &str, source: &str) {
    let errors = errors_of(case);
    let report: String = errors.iter().map(|(_, text)| text.as_str()).collect();
    let marks = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, text.split_once("// error: ")?.1)));
    for (line, words) in marks.clone() {
        // The rendered error quotes the line, mark included.
        let says_it = |text: &String| {
            text.replace(&format!("// error: {words}"), "")
                .contains(words)
        };
        assert!(
            errors.iter().any(|(at, text)| *at == line && says_it(text)),
            "no `{words}` at line {line}:\n{report}"
        );
    }
    let failing: BTreeSet<_> = errors.iter().map(|(line, _)| *line).collect();
    assert_eq!(
        failing,
        marks.map(|(line, _)| line).collect(),
        "other lines fail too:\n{report}"
    );
}

macro_rules! cases {
    ($($case:ident),*) => {$(
        #[test]
        fn $case() {
            check(stringify!($case), include_str!(concat!("cases/", stringify!($case), ".rs")));
        }
    )*};
}

cases!(signatures, types, escapes, misplaced, strict_lints);
cases!(arguments, borrows, fields, host_memory, unsafety);
