//! A stand-in for HSA.
