//! Memory on devices, and moving data there and back.

#![allow(unsafe_code)]

mod allocation;
mod atomics;
mod crew;
mod lane;
mod mapping;
pub(crate) mod mirror;
mod pool;
mod ranges;
mod region;
mod staging;
mod uses;

pub(crate) use allocation::{Allocation, Part};
pub(crate) use lane::Lane;
pub(crate) use mapping::Mapping;
pub(crate) use pool::{Block, trim};
pub(crate) use region::{Access, HostData};
pub(crate) use uses::Uses;
