//! Which Linux distribution this is, and so how its users get liboffload.

use std::fs;

/// What `/etc/os-release` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    /// Such as `ubuntu`.
    pub id: String,
    /// Such as `24.04`. It is empty for one without releases.
    pub version: String,
    /// Whose packages it takes.
    pub family: Family,
}

/// Distributions that take the same packages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Family {
    /// With the name of Debian's release, such as `bookworm`.
    Debian(String),
    /// With the name of Ubuntu's release, such as `noble`.
    Ubuntu(String),
    /// Fedora, RHEL and its rebuilds.
    RedHat,
    /// One for which no package is known.
    Other,
}

impl Distribution {
    /// The one that this process runs on.
    pub fn current() -> Self {
        let text = fs::read_to_string("/etc/os-release")
            .or_else(|_| fs::read_to_string("/usr/lib/os-release"));
        Self::parse(&text.unwrap_or_default())
    }

    fn parse(text: &str) -> Self {
        let field = |name: &str| {
            let mut lines = text.lines().rev();
            let value = lines.find_map(|line| line.trim().strip_prefix(name)?.strip_prefix('='));
            value.map(|it| it.trim_matches(['"', '\'']).to_lowercase())
        };
        let id = field("ID").unwrap_or_else(|| "linux".into());
        let kin = format!("{id} {}", field("ID_LIKE").unwrap_or_default());
        let is_like = |name| kin.split_whitespace().any(|it| it == name);
        // A derivative has a name of its own for each release.
        let codename = |of_parent| field(of_parent).or_else(|| field("VERSION_CODENAME"));
        let family = if is_like("ubuntu") {
            Family::Ubuntu(codename("UBUNTU_CODENAME").unwrap_or_default())
        } else if is_like("debian") {
            Family::Debian(codename("DEBIAN_CODENAME").unwrap_or_default())
        } else if is_like("fedora") || is_like("rhel") {
            Family::RedHat
        } else {
            Family::Other
        };
        let version = field("VERSION_ID").unwrap_or_default();
        Self {
            id,
            version,
            family,
        }
    }

    /// What to do to get liboffload here.
    pub fn advice(&self) -> String {
        const SETUP: &str = "run `cargo offload setup`, which needs no root";
        let major = self
            .version
            .split('.')
            .next()
            .and_then(|it| it.parse().ok());
        let is_since = |first: u32| major.is_some_and(|major: u32| major >= first);
        let apt = "`apt install liboffload-22` unless NVIDIA's driver is older than 550";
        match self.family {
            Family::Debian(_) if self.id == "debian" && is_since(12) => format!("{SETUP}, or {apt}"),
            Family::Ubuntu(_) if self.id == "ubuntu" && is_since(26) => format!("{SETUP}, or {apt}"),
            Family::Debian(_) | Family::Ubuntu(_) => format!("{SETUP} and takes it from LLVM's apt repository"),
            Family::RedHat => format!("{SETUP}, or `dnf install libomp`"),
            Family::Other => "install LLVM with its offload runtime (with Spack, `llvm +offload`), or bring a folder \
                that `cargo offload bundle` has made on Debian, Ubuntu, Fedora or RHEL"
                .into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_is_given_advice_that_is_true_there() {
        let (debian, ubuntu) = (
            |it: &str| Family::Debian(it.into()),
            |it: &str| Family::Ubuntu(it.into()),
        );
        for (text, family, advice) in [
            (
                "ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm",
                debian("bookworm"),
                "apt install",
            ),
            (
                "ID=debian\nVERSION_ID=\"11\"\nVERSION_CODENAME=bullseye",
                debian("bullseye"),
                "LLVM's apt",
            ),
            (
                "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"22.04\"\nUBUNTU_CODENAME=jammy",
                ubuntu("jammy"),
                "LLVM's apt",
            ),
            (
                " ID='Ubuntu' \r\nVERSION_ID=26.04\r\nVERSION_CODENAME=resolute\r\n",
                ubuntu("resolute"),
                "apt install",
            ),
            (
                "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\nVERSION_CODENAME=wilma\nUBUNTU_CODENAME=noble",
                ubuntu("noble"),
                "LLVM's apt",
            ),
            (
                "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.6\"",
                Family::RedHat,
                "dnf install",
            ),
            ("# ID=debian\nID=nixos", Family::Other, "Spack"),
            ("", Family::Other, "Spack"),
        ] {
            let system = Distribution::parse(text);
            assert_eq!(system.family, family, "{text}");
            assert!(
                system.advice().contains(advice),
                "{text}: {}",
                system.advice()
            );
        }
    }
}
