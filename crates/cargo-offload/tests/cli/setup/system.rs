//! A make-believe distribution: its own `/etc`, repositories on a local server, and a user without root.
//!
//! apt, dnf and rpm are Debian's real ones. The packages hold fakes, at the paths where the real packages have their libraries.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::server::Server;
use crate::fake::Fake;
use crate::fixture::succeeds;

const NOBODY: u32 = 65534;

pub struct System {
    root: TempDir,
    pub server: Server,
}

impl System {
    /// It has no sources of packages yet.
    pub fn new(os_release: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        let system = Self {
            server: Server::start(root.path().join("www")),
            root,
        };
        system.shell("cp -a /etc etc; rm -rf etc/os-release etc/apt etc/dnf etc/pki etc/yum*; mkdir -p www etc/apt/apt.conf.d; mkdir -m 700 gnupg; mkdir -m 1777 tmp; touch tool");
        system.write("etc/os-release", os_release);
        fs::create_dir(system.home()).unwrap();
        chown(system.home(), Some(NOBODY), None).unwrap();
        system
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.path("the user's home")
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(&self.root)
            .env("GNUPGHOME", self.path("gnupg"));
        succeeds(&mut shell).stdout
    }

    /// `cargo offload` as that user runs it.
    pub fn offload(&self, args: &[&str]) -> Command {
        let enter = format!(
            r#"mount --bind "$0" tool; mount --bind etc /etc; mount --bind tmp /var/tmp; exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "$PWD/tool" "$@""#
        );
        let mut command = Command::new("unshare");
        command
            .args([
                "--mount",
                "sh",
                "-ec",
                &enter,
                env!("CARGO_BIN_EXE_cargo-offload"),
            ])
            .args(args);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home());
        command
    }

    /// The names in the data folder that the search looks at.
    pub fn installed(&self) -> Vec<String> {
        let entries = fs::read_dir(self.home().join(".local/share/offload-rt")).unwrap();
        let names = entries.map(|it| it.unwrap().file_name().into_string().unwrap());
        names.filter(|it| !it.starts_with('.')).collect()
    }

    /// Makes a key, writes it to a file, and gives its fingerprint.
    pub fn new_key(&self, name: &str, file: &str) -> String {
        self.write(file, "");
        let listing = self.shell(&format!(
            "gpg --batch --passphrase '' --quick-generate-key {name} rsa2048 sign never
             gpg --armor --export {name} >{file}; gpg --with-colons --list-keys {name}"
        ));
        let mut fingerprints = listing.lines().filter_map(|it| it.strip_prefix("fpr"));
        fingerprints.next().unwrap().replace(':', "")
    }

    /// Fills the trees `libllvm` and `liboffload`. Only the system's loader could find what libLLVM needs, were it installed.
    pub fn libraries(&self, major: u32, folder: &str, private_folder: &str) {
        self.shell("rm -rf libllvm liboffload");
        let write = |fake: Fake, tree: &str, folder: &str, name: &str| {
            fake.soname(name)
                .write(self.path(tree).join(folder).join(name))
        };
        let deepest = write(Fake::default(), "libllvm", folder, "libdeepest.so.1");
        let solver = write(
            Fake::default().needing(&deepest),
            "libllvm",
            folder,
            "libsolver.so.4",
        );
        fs::rename(&solver, solver.with_extension("4.8")).unwrap();
        symlink("libsolver.so.4.8", &solver).unwrap();
        let bulk = "const char bulk[1 << 20] = {1};";
        let llvm = Fake::default()
            .reporting([major, 1, 8])
            .source(bulk)
            .needing(&solver);
        let llvm = write(llvm, "libllvm", folder, &format!("libLLVM.so.{major}.1"));
        let name = format!("libLLVMOffload.so.{major}.1");
        write(
            Fake::of(major).needing(&llvm),
            "liboffload",
            private_folder,
            &name,
        );
        let link = self.path("liboffload").join(folder).join(&name);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        let up = Path::new(folder).iter().map(|_| "..").collect::<PathBuf>();
        symlink(up.join(private_folder).join(name), link).unwrap();
    }
}

impl Drop for System {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf")
            .args(["--kill", "all"])
            .env("GNUPGHOME", self.path("gnupg"))
            .status();
    }
}
