//! A system whose archive lacks liboffload, beside a repository that is laid out as LLVM's is.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use super::assert_found;
use super::system::System;
use crate::fake::Fake;
use crate::fixture::{assert_mentions, fails, succeeds};

const JAMMY: &str = "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"22.04\"\nVERSION_CODENAME=jammy\n";

struct Ubuntu {
    system: System,
    key: String,
}

impl Ubuntu {
    fn with_llvm(majors: &[u32]) -> Self {
        let system = System::new(JAMMY);
        system.new_key("Archive", "etc/apt/trusted.gpg.d/archive.asc");
        let key = system.new_key("Toolchain", "www/llvm/llvm-snapshot.gpg.key");
        system.write(
            "etc/apt/sources.list",
            &format!("deb {}/ubuntu jammy main", system.server.url),
        );
        system.write(
            "etc/apt/apt.conf.d/hook",
            "APT::Update::Post-Invoke { \"touch /only-root-may\"; };",
        );
        let this = Self { system, key };
        // What libLLVM needs comes from the system's own archive.
        this.system
            .write("solver/usr/share/doc/libsolver4/README", "");
        this.package("solver", "libsolver4", "", "ubuntu/pool/jammy");
        this.index("ubuntu", "jammy", "Archive");
        majors.iter().for_each(|&major| {
            this.publish(
                major,
                "llvm/jammy",
                &format!("llvm-toolchain-jammy-{major}"),
                "Toolchain",
            )
        });
        this
    }

    fn publish(&self, major: u32, repository: &str, suite: &str, signer: &str) {
        let (llvm, pool) = (
            format!("libllvm{major}"),
            format!("{repository}/pool/{suite}"),
        );
        (self.system).libraries(
            major,
            "usr/lib/x86_64-linux-gnu",
            &format!("usr/lib/llvm-{major}/lib"),
        );
        self.package("libllvm", &llvm, "libsolver4", &pool);
        self.package("liboffload", &format!("liboffload-{major}"), &llvm, &pool);
        self.index(repository, suite, signer);
    }

    fn package(&self, tree: &str, name: &str, needs: &str, pool: &str) {
        let control = format!(
            "Package: {name}\nVersion: 1:99\nArchitecture: amd64\nDepends: {needs}\nDescription: a fake\n"
        );
        self.system
            .write(&format!("{tree}/DEBIAN/control"), &control);
        (self.system).shell(&format!(
            "mkdir -p www/{pool}; dpkg-deb -Znone --build {tree} www/{pool}/{name}.deb"
        ));
    }

    fn index(&self, repository: &str, suite: &str, signer: &str) {
        self.system.shell(&format!(
            "cd www/{repository}; rm -rf dists/{suite}; mkdir -p dists/{suite}/main/binary-amd64
             apt-ftparchive packages pool/{suite} >dists/{suite}/main/binary-amd64/Packages
             apt-ftparchive -o APT::FTPArchive::Release::Codename={suite} release dists/{suite} >Release
             gpg --local-user {signer} --clearsign --output dists/{suite}/InRelease Release"
        ));
    }

    fn setup(&self, more: &[&str]) -> Command {
        let mirror = format!("{}/llvm/", self.system.server.url);
        self.system
            .offload(&[&["setup", "--mirror", &mirror, "--key", &self.key], more].concat())
    }
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_it_takes_llvms_packages_once_and_the_search_finds_them() {
    let ubuntu = Ubuntu::with_llvm(&[21, 22]);
    let system = &ubuntu.system;
    let advice = succeeds(&mut system.offload(&["doctor"])).stdout;
    assert_mentions(&advice, &["`cargo offload setup`", "LLVM's apt repository"]);
    assert!(
        !advice.contains("apt install liboffload") && system.server.requests_for("/").is_empty()
    );

    assert_mentions(
        &succeeds(&mut ubuntu.setup(&[])).stderr,
        &["Get:", "Installed liboffload 22"],
    );
    assert_eq!(system.installed(), ["liboffload-ubuntu-22.04-x86_64"]);
    assert_eq!(system.server.requests_for(".deb").len(), 3);
    assert!(
        !system
            .home()
            .join(".cache/offload-rt/setup/ubuntu-22.04-x86_64")
            .exists()
    );
    assert_found(system, "22.1.8");
    assert_eq!(system.server.requests_for(".deb").len(), 3);

    // One that is damaged is replaced.
    fs::remove_file(
        system
            .home()
            .join(".local/share/offload-rt/liboffload-ubuntu-22.04-x86_64/libdeepest.so.1"),
    )
    .unwrap();
    assert_mentions(
        &succeeds(&mut system.offload(&["doctor"])).stdout,
        &["libdeepest.so.1: cannot open"],
    );
    succeeds(&mut ubuntu.setup(&[]));
    assert_found(system, "22.1.8");
    assert_mentions(
        &succeeds(&mut ubuntu.setup(&["--llvm", "21"])).stderr,
        &["Installed liboffload 21"],
    );
    assert_found(system, "21.1.8");
    let on_disk = format!("file://{}", system.path("www/llvm").display());
    succeeds(&mut ubuntu.setup(&["--llvm", "22", "--mirror", &on_disk]));
    assert_found(system, "22.1.8");
    assert_mentions(
        &fails(&mut ubuntu.setup(&["--llvm", "20"])),
        &["takes 21, 22 or 23"],
    );
    assert_mentions(
        &fails(&mut ubuntu.setup(&["--llvm", "23"])),
        &["has no liboffload 23 for jammy"],
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_the_archive_comes_first_unless_the_driver_is_too_old_for_its_release() {
    let ubuntu = Ubuntu::with_llvm(&[21, 22, 23]);
    let system = &ubuntu.system;
    ubuntu.publish(22, "ubuntu", "jammy", "Archive");
    succeeds(&mut ubuntu.setup(&[]));
    assert!(system.server.requests_for("/llvm/").is_empty());
    assert_found(system, "22.1.8");

    let driver = Fake::default()
        .with(&["cuInit"])
        .write(system.path("driver/libcuda.so.1"));
    let printed = succeeds(
        ubuntu
            .setup(&[])
            .env("LD_LIBRARY_PATH", driver.parent().unwrap()),
    );
    assert_mentions(&printed.stderr, &["Installed liboffload 23"]);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_nothing_is_installed_without_the_right_signature() {
    let ubuntu = Ubuntu::with_llvm(&[22]);
    let system = &ubuntu.system;
    // The mirror's own key is not LLVM's.
    let printed =
        fails(&mut system.offload(&["setup", "--mirror", &format!("{}/llvm", system.server.url)]));
    assert_mentions(
        &printed,
        &["signed by the key 6084F3CF814B57C1CF12EFD515CF4D18AF4F7421"],
    );
    assert!(system.server.requests_for(".deb").is_empty());

    system.shell(
        "printf X | dd conv=notrunc bs=1 seek=9000 of=$(echo www/llvm/jammy/pool/*/libllvm22.deb)",
    );
    assert_mentions(
        &fails(&mut ubuntu.setup(&[])),
        &["Hash Sum mismatch", "could not download"],
    );

    system.shell("cd www/llvm/jammy; mv Release dists/*-22; rm dists/*/InRelease; rm -r ../../../the*/.cache");
    assert_mentions(&fails(&mut ubuntu.setup(&[])), &["is not signed"]);
    assert!(system.installed().is_empty());
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_it_goes_through_a_proxy_and_on_from_where_it_was_interrupted() {
    let ubuntu = Ubuntu::with_llvm(&[22]);
    let (system, server) = (&ubuntu.system, &ubuntu.system.server);
    let setup = || {
        let mut setup = system.offload(&[
            "setup",
            "--mirror",
            "http://mirror.invalid/llvm",
            "--key",
            &ubuntu.key,
        ]);
        setup.env("http_proxy", &server.url).process_group(0);
        setup
    };
    server.state.lock().unwrap().stalls = Some("libllvm22.deb");
    let mut child = setup().stderr(Stdio::null()).spawn().unwrap();
    let has_part = || {
        !system
            .shell("find the*/ -path '*/partial/libllvm22*' -size +100k || true")
            .is_empty()
    };
    while !has_part() {
        assert!(
            child.try_wait().unwrap().is_none(),
            "it has ended by itself"
        );
        thread::sleep(Duration::from_millis(50));
    }
    system.shell(&format!("kill -s INT -- -{}", child.id()));
    assert!(!child.wait().unwrap().success() && system.installed().is_empty());

    server.state.lock().unwrap().stalls = None;
    succeeds(&mut setup());
    assert_found(system, "22.1.8");
    let requests = server.requests_for("libllvm22.deb");
    assert!(
        requests[0].starts_with("http://mirror.invalid/") && requests[1].contains(" from "),
        "{requests:?}"
    );
}
