//! The command line of `setup`.

use std::ffi::OsString;

use anyhow::{Context, Result, bail, ensure};
use lexopt::{Arg, Parser};

pub(super) const USAGE: &str = "\
Downloads a liboffload that suits this system and its driver into your data folder, where programs find it

Usage: cargo offload setup [OPTIONS]

It needs no root. It takes the distribution's own packages where there are some, and otherwise those of
LLVM's apt repository. The proxies and mirrors that apt or dnf use apply.

Options:
      --llvm <MAJOR>       Take this release, such as 23, and not the one that suits this machine best
      --force              Download it even if a usable one is there
      --mirror <URL>       A mirror of https://apt.llvm.org
      --key <FINGERPRINT>  The key that signs that mirror, if it is not LLVM's own";

const LLVM_REPOSITORY: &str = "https://apt.llvm.org";
const LLVM_KEY: &str = "6084F3CF814B57C1CF12EFD515CF4D18AF4F7421";

pub(super) struct Options {
    pub llvm: Option<u32>,
    pub force: bool,
    pub repository: Repository,
}

/// LLVM's, or a mirror of it. Neither field can be more than one word of a line in `sources.list`.
#[derive(Hash)]
pub(super) struct Repository {
    pub url: String,
    pub fingerprint: String,
}

impl Options {
    /// `None` asks for help.
    pub fn parse(args: &[OsString]) -> Result<Option<Self>> {
        let (mut url, mut key) = (LLVM_REPOSITORY.to_owned(), LLVM_KEY.to_owned());
        let (mut parser, mut llvm, mut force) = (Parser::from_args(args), None, false);
        let text = |parser: &mut Parser| {
            parser
                .value()
                .map(|it| it.to_string_lossy().trim().to_owned())
        };
        while let Some(arg) = parser.next()? {
            match arg {
                Arg::Short('h') | Arg::Long("help") => return Ok(None),
                Arg::Long("force") => force = true,
                Arg::Long("mirror") => url = text(&mut parser)?,
                Arg::Long("key") => key = text(&mut parser)?,
                Arg::Long("llvm") => {
                    let major = text(&mut parser)?;
                    let number = major.parse().ok();
                    llvm = Some(number.with_context(|| {
                        format!("`--llvm` takes a major version such as 22, not {major:?}")
                    })?);
                }
                _ => bail!(arg.unexpected()),
            }
        }
        let repository = Repository::new(&url, &key)?;
        Ok(Some(Self {
            llvm,
            force,
            repository,
        }))
    }
}

impl Repository {
    fn new(url: &str, key: &str) -> Result<Self> {
        let (scheme, rest) = url
            .trim_end_matches('/')
            .split_once("://")
            .unwrap_or_default();
        let scheme = scheme.to_lowercase();
        ensure!(
            ["http", "https", "file"].contains(&&*scheme),
            "`--mirror` takes a URL that starts with https://, http:// or file://, not {url:?}"
        );
        if let Some(odd) = rest
            .chars()
            .find(|&it| !it.is_ascii_graphic() || "#[]\"\\".contains(it))
        {
            bail!(
                "the URL of `--mirror` has {odd:?} in it; write that with a percent sign, as in %20"
            );
        }
        // gpg prints it in groups.
        let digits = key.split_whitespace().collect::<String>().to_uppercase();
        let fingerprint = digits.trim_start_matches("0X");
        ensure!(
            fingerprint.len() == 40 && fingerprint.bytes().all(|it| it.is_ascii_hexdigit()),
            "`--key` takes the 40 hexadecimal digits of a fingerprint, not {key:?}"
        );
        Ok(Self {
            url: format!("{scheme}://{rest}"),
            fingerprint: fingerprint.into(),
        })
    }
}

/// "21, 22 or 23".
pub(super) fn either(majors: &[u32]) -> String {
    let mut sorted = Vec::from_iter(majors.iter().map(u32::to_string));
    sorted.sort();
    match &sorted[..] {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => sorted.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(args: &[&str]) -> Result<Options> {
        Options::parse(&Vec::from_iter(args.iter().map(OsString::from))).map(Option::unwrap)
    }

    #[test]
    fn values_may_be_pasted_as_they_are_printed() {
        let key = "6084 f3cf 814b 57c1 cf12  efd5 15cf 4d18 af4f 7421\r\n";
        let options = parse(&[
            "--mirror",
            " HTTPS://example.org/Llvm/ ",
            "--key",
            key,
            "--llvm= 23",
        ])
        .unwrap();
        assert_eq!(options.repository.url, "https://example.org/Llvm");
        assert_eq!(
            (&*options.repository.fingerprint, options.llvm),
            (LLVM_KEY, Some(23))
        );
    }

    #[test]
    fn nothing_can_add_a_word_or_a_line_to_the_sources() {
        for (option, value, complaint) in [
            ("--mirror", "example.org", "starts with https://"),
            ("--mirror", "http://a b", "has ' ' in it"),
            ("--mirror", "http://a\ndeb", "has '\\n' in it"),
            ("--mirror", "http://a#", "has '#' in it"),
            ("--key", "AF4F7421", "40 hexadecimal digits"),
            (
                "--key",
                "6084F3CF814B57C1CF12EFD515CF4D18AF4F742]",
                "40 hexadecimal digits",
            ),
            ("--llvm", "22.1", "major version"),
        ] {
            let error = parse(&[option, value]).err().unwrap().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
