//! Errors in the JSON form that cargo expects of rustc, so that every `--message-format` carries them.

use serde_json::{Value, json};

pub fn emit(level: &str, message: &str) {
    let diagnostic = json!({
        "$message_type": "diagnostic",
        "level": level,
        "message": message,
        "code": null,
        "spans": [],
        "children": [],
        "rendered": format!("{level}: {message}\n\n"),
    });
    eprintln!("{diagnostic}");
}

/// Whether rustc, which printed `diagnostics`, failed to find a name.
pub fn has_unresolved_name(diagnostics: &str) -> bool {
    const PHRASES: [&str; 4] = [
        "cannot find",
        "can't find crate",
        "unresolved import",
        "failed to resolve",
    ];
    let mut all = diagnostics
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.any(|diagnostic| {
        let message = diagnostic["message"].as_str().unwrap_or_default();
        PHRASES.iter().any(|phrase| message.starts_with(phrase))
    })
}
