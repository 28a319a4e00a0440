//! Runs Apple Metal compute code without a Mac, and explains its silent failures.
