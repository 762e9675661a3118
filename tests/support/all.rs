// The support modules of a test binary that launches kernels, for `include!` in its root.

#[path = "child.rs"]
mod child;
#[path = "foreign.rs"]
mod foreign;
#[path = "kernels.rs"]
mod kernels;
#[path = "tools.rs"]
mod tools;
#[path = "twins.rs"]
mod twins;

use twins::stand_in;
