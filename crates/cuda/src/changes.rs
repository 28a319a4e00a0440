//! Finds the pages that a host has changed through its pointer to a buffer.
//!
//! Nothing tells of such a write, so all cores hash the buffer, and only the pages whose digests differ are uploaded.

use assay_engine::ByteSet;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::driver::Result;

const PAGE: usize = 16 << 10;
/// The pages that are worth waking a thread for, and the most that are uploaded at once.
const BATCH: usize = 128;

/// For each page, the digest of what the GPU holds there, if that is known.
#[derive(Default)]
pub struct Digests(Vec<Option<u128>>);

impl Digests {
    /// These bytes have changed on the GPU.
    pub fn forget(&mut self, bytes: &ByteSet) {
        for run in bytes.pages() {
            let end = (run.end as usize).div_ceil(PAGE).min(self.0.len());
            self.0[(run.start as usize / PAGE).min(end)..end].fill(None);
        }
    }

    /// Gives `upload` the offset and the bytes of each run of pages that the GPU may lack.
    pub fn update(&mut self, host: &[u8], mut upload: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.0.resize(host.len().div_ceil(PAGE), None);
        let pages = host.par_chunks(PAGE).zip(&self.0).with_min_len(BATCH);
        let changed: Vec<_> = pages.positions(|(page, known)| known.is_none_or(|it| it != xxh3_128(page))).collect();
        for run in changed.chunk_by(|one, next| one + 1 == *next).flat_map(|run| run.chunks(BATCH)) {
            // The host may be writing bytes that no work uses, and a digest must be of just what was uploaded.
            let copy = host[run[0] * PAGE..host.len().min((run[0] + run.len()) * PAGE)].to_vec();
            upload((run[0] * PAGE) as u64, &copy)?;
            run.iter().zip(copy.chunks(PAGE)).for_each(|(&page, bytes)| self.0[page] = Some(xxh3_128(bytes)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Digests, PAGE};

    #[test]
    fn just_the_pages_that_either_side_has_changed_are_uploaded() {
        let (mut host, mut gpu, mut digests) = (vec![1; 300 * PAGE + 5], vec![0; 300 * PAGE + 5], Digests::default());
        let uploaded = |digests: &mut Digests, host: &[u8], gpu: &mut [u8]| {
            let mut count = 0;
            let upload = |offset: u64, bytes: &[u8]| {
                gpu[offset as usize..][..bytes.len()].copy_from_slice(bytes);
                count += bytes.len();
                Ok(())
            };
            digests.update(host, upload).unwrap();
            assert!(host == gpu);
            count
        };
        assert_eq!(uploaded(&mut digests, &host, &mut gpu), host.len());
        assert_eq!(uploaded(&mut digests, &host, &mut gpu), 0);
        (host[7 * PAGE - 1], host[300 * PAGE + 4]) = (2, 3);
        assert_eq!(uploaded(&mut digests, &host, &mut gpu), PAGE + 5);
        // The host puts back what was there before the GPU wrote.
        gpu[PAGE - 1..PAGE + 1].fill(9);
        digests.forget(&(PAGE as u64 - 1..PAGE as u64 + 1).into());
        assert_eq!(uploaded(&mut digests, &host, &mut gpu), 2 * PAGE);
    }
}
