//! Programs that must not compile, each beside the messages that its author would read.
//!
//! After changing a message, write the files again with `TRYBUILD=overwrite`, and read the difference.
//! No message may point into `std`, whose source rustc quotes only where it is installed.

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the messages are worded by Rust 1.95")]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("compile_errors/*.rs");
}
