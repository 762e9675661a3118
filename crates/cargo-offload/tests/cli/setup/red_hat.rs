//! A system whose `libomp` has liboffload, as Fedora's and RHEL's do.

use super::assert_found;
use super::system::System;
use crate::fixture::{assert_mentions, fails, succeeds};

/// Its packages are signed by this key, of which the system knows only `Release`.
fn rocky(major: u32, signer: Option<&str>) -> System {
    let system = System::new("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.8\"\n");
    system.new_key("Release", "etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-9");
    system.new_key("Stranger", "stranger.asc");
    system.write("etc/dnf/dnf.conf", "[main]\nreposdir=/etc/yum.repos.d\n");
    system.write("etc/dnf/vars/releasever", "9");
    let url = &system.server.url;
    system.write(
        "etc/yum.repos.d/rocky.repo",
        &format!("[appstream]\nname=AppStream\nbaseurl={url}/$releasever/AppStream\ngpgcheck=1\n"),
    );
    system.libraries(major, "usr/lib64", &format!("usr/lib64/llvm{major}/lib64"));
    let [llvm, liboffload] =
        ["libLLVM", "libLLVMOffload"].map(|name| format!("{name}.so.{major}.1()(64bit)"));
    for (tree, name, relations) in [
        ("libllvm", "llvm-libs", format!("Provides: {llvm}")),
        (
            "liboffload",
            "libomp",
            format!("Provides: {liboffload}\nRequires: {llvm}"),
        ),
    ] {
        let spec = format!(
            "Name: {name}\nVersion: {major}.1.8\nRelease: 1.el9\nSummary: a fake\nLicense: none\nAutoReqProv: no\n{relations}\n\
             %description\n%install\ncp -a {}/usr %{{buildroot}}\n%files\n/usr/lib64/*\n",
            system.path(tree).display()
        );
        system.write("package.spec", &spec);
        system.shell(r#"rpmbuild -bb -D "_topdir $PWD/rpm" -D "_dbpath $PWD/rpm/db" -D "_rpmdir $PWD/www/9/AppStream" -D '_build_id_links none' package.spec"#);
    }
    if let Some(signer) = signer {
        system.shell(&format!("rpmsign -D '__gpg /usr/bin/gpg' -D '_gpg_name {signer}' --addsign www/9/AppStream/*/*.rpm"));
    }
    system.shell("createrepo_c www/9/AppStream");
    system
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_it_takes_the_release_that_the_system_has() {
    let system = rocky(21, Some("Release"));
    assert_mentions(
        &succeeds(&mut system.offload(&["doctor"])).stdout,
        &["dnf install libomp"],
    );
    assert_mentions(
        &fails(&mut system.offload(&["setup", "--llvm=22"])),
        &["have no liboffload 22"],
    );
    succeeds(&mut system.offload(&["setup"]));
    assert_eq!(system.installed(), ["liboffload-rocky-9.8-x86_64"]);
    assert_found(&system, "21.1.8");
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn as_root_a_package_without_the_systems_signature_is_refused() {
    for signer in [None, Some("Stranger")] {
        let system = rocky(22, signer);
        assert_mentions(
            &fails(&mut system.offload(&["setup"])),
            &["is not signed by any key in /etc/pki/rpm-gpg"],
        );
        assert!(system.installed().is_empty());
    }
}
