//! Every operation against `std`, on the default device, with seeded random data.
//!
//! On a stand-in driver the CPU runs the code that a GPU's blocks do, thread by thread.

#[path = "../../../../tests/support/child.rs"]
mod child;
mod data;
mod failures;
mod huge;
mod printing;
mod programs;
mod queued;
mod reductions;
mod scans;
mod selections;
mod sorts;
mod sources;
#[path = "../../../../tests/support/tools.rs"]
mod tools;
#[path = "../../../../tests/support/twins.rs"]
mod twins;

use twins::stand_in;
