#![allow(unused)]

#[offload_rt::kernels]
fn function() {}

fn main() {}
