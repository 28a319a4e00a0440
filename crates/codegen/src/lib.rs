//! A kernel's bitcode to checked code that runs a SIMD-group at a time.
