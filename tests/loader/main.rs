//! Finding, checking and starting liboffload.
//!
//! The library is opened once in a process, so nearly every test runs its checks in children.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/child.rs"]
mod child;
#[path = "../support/stand_in.rs"]
mod stand_in;
#[path = "../support/tools.rs"]
mod tools;

mod c_types;
#[path = "../support/fake.rs"]
mod fake;

mod drivers;
mod header;
mod life;
mod old_driver;
mod overrides;
mod search;
mod versions;

use child::{Child, child};
use offload_rt::raw;

/// A child that prints which library it gets, or the error.
fn opener() -> Child {
    child(|| match raw::library() {
        Ok(library) => {
            println!(
                "opened LLVM {} at {}",
                library.version(),
                library.path().display()
            );
            library
                .llvm_path()
                .inspect(|llvm| println!("bound to {}", llvm.display()));
        }
        Err(error) => println!("error: {error}"),
    })
}
