//! Each operation as a chain of kernel launches.

use bytemuck::Pod;
use oxtorus_ctru_kernels::{EXPAND_SEEDS, Job, Layout, RingKernels, SEED_BYTES};
use oxtorus_device::{Global, Kernel, Memory};
use oxtorus_driver::{Buffer, Ptx};

use super::stream::{Encapsulations, KeyPairs};
use super::{Batch, Element, Product, Stream};
use crate::operations::fresh_seed;
use crate::{Ciphertext, Error, ParameterSet, PublicKey, SecretKey, SharedKey};

static PTX: Ptx = Ptx {
    hopper: include_bytes!("../../ptx/sm_90.ptx.zlib"),
    portable: include_bytes!("../../ptx/sm_75.ptx.zlib"),
};

/// A batch runs in slices of this many elements a multiprocessor, which bounds the scratch memory.
const SLICE_PER_MULTIPROCESSOR: usize = 512;

/// Larger groups of keys would save few inversions, and leave a slice with too few warps.
const LARGEST_GROUP: u32 = 32;

/// Groups grow only once each of a multiprocessor's schedulers has a warp.
const SCHEDULERS: u32 = 4;

impl Stream {
    /// `count` seeds that nobody else has. Expanding them here spares the host's generator and the
    /// bus 32 or 64 bytes an element.
    pub(super) fn fresh_seeds<S: Pod>(&self, count: usize) -> Result<Buffer<S>, Error> {
        // The kernel tells seeds apart by a 32-bit index. No card has memory for more.
        let count = if count > i32::MAX as usize { usize::MAX } else { count };
        let mut seeds = self.queue.allocate::<S>(count)?;
        let entropy = self.queue.upload(&fresh_seed::<SEED_BYTES>()?[..])?;
        let job = Job {
            count: (count * size_of::<S>() / SEED_BYTES) as u32,
            seeds: seeds.write_on(&self.queue)?.cast(),
            scratch: entropy.read_on(&self.queue)?.cast(),
            ..self.empty_job()?
        };
        self.launch_threads(EXPAND_SEEDS, job)?;
        Ok(seeds)
    }

    pub(super) fn launch_generation<P: ParameterSet>(
        &self,
        seeds: &Buffer<[u8; 64]>,
    ) -> Result<KeyPairs<P>, Error> {
        let mut secret_keys = Batch::allocate(&self.queue, seeds.len())?;
        let mut public_keys = Batch::allocate(&self.queue, seeds.len())?;
        let job = Job {
            secret_keys: self.output(&mut secret_keys)?,
            public_keys: self.output(&mut public_keys)?,
            ..self.seeded_job(seeds)?
        };
        let (layout, ring) = (layout::<P>(), self.ring_kernels::<P>());
        self.in_slices::<P>(job, seeds.len(), layout.key_scratch, |slice, first| {
            let warps = SCHEDULERS * self.multiprocessors();
            let slice = Job {
                group: slice.count.div_ceil(warps).min(LARGEST_GROUP),
                secret_keys: job.secret_keys.row(first, layout.secret_key),
                public_keys: job.public_keys.row(first, layout.public_key),
                ..slice
            };
            self.launch_threads(P::kernels().key_coins, slice)?;
            self.launch(ring.generate, slice.count.div_ceil(slice.group), ring.shared_bytes, slice)
        })?;
        Ok((secret_keys, public_keys))
    }

    pub(super) fn launch_encapsulation<P: ParameterSet>(
        &self,
        keys: &Batch<PublicKey<P>>,
        seeds: &Buffer<[u8; 32]>,
    ) -> Result<Encapsulations<P>, Error> {
        let key_stride = key_stride(keys, seeds.len())?;
        let mut ciphertexts = Batch::allocate(&self.queue, seeds.len())?;
        let mut shared_keys = Batch::allocate(&self.queue, seeds.len())?;
        let job = Job {
            key_stride,
            public_keys: self.input(keys)?,
            ciphertexts: self.output(&mut ciphertexts)?,
            shared_keys: self.output(&mut shared_keys)?,
            ..self.seeded_job(seeds)?
        };
        let ring = self.ring_kernels::<P>();
        self.in_slices::<P>(job, seeds.len(), layout::<P>().scratch, |slice, _| {
            self.launch_threads(P::kernels().encapsulation_hashes, slice)?;
            self.launch(ring.encrypt, slice.count, ring.shared_bytes, slice)
        })?;
        Ok((ciphertexts, shared_keys))
    }

    pub(super) fn launch_decapsulation<P: ParameterSet>(
        &self,
        keys: &Batch<SecretKey<P>>,
        ciphertexts: &Batch<Ciphertext<P>>,
    ) -> Result<Batch<SharedKey>, Error> {
        let key_stride = key_stride(keys, ciphertexts.len())?;
        let mut shared_keys = Batch::allocate(&self.queue, ciphertexts.len())?;
        let (secret_keys, layout) = (self.input(keys)?, layout::<P>());
        let job = Job {
            verify: 1,
            key_stride,
            secret_keys,
            public_keys: secret_keys.skip(layout.secret_polynomial),
            ciphertexts: self.input(ciphertexts)?,
            shared_keys: self.output(&mut shared_keys)?,
            ..self.empty_job()?
        };
        let ring = self.ring_kernels::<P>();
        self.in_slices::<P>(job, ciphertexts.len(), layout.scratch, |slice, _| {
            self.launch(ring.decrypt, slice.count, ring.shared_bytes, slice)?;
            self.launch_threads(P::kernels().decapsulation_hashes, slice)?;
            self.launch(ring.encrypt, slice.count, ring.shared_bytes, slice)
        })?;
        Ok(shared_keys)
    }

    /// For each key, zero if it is canonical.
    pub(super) fn launch_key_check<P: ParameterSet>(
        &self,
        keys: &Batch<PublicKey<P>>,
    ) -> Result<Vec<u64>, Error> {
        let mut faults = self.queue.allocate(keys.len())?;
        let job = Job {
            key_stride: layout::<P>().public_key,
            public_keys: self.input(keys)?,
            scratch: faults.write_on(&self.queue)?,
            ..self.empty_job()?
        };
        let kernels = P::kernels();
        self.launch(kernels.check_public_key, keys.len() as u32, kernels.check_shared_bytes, job)?;
        Ok(self.queue.download(&faults, 0..keys.len())?.wait()?)
    }

    /// Calls `launch` with each slice of `job` and the index of its first element. The scratch
    /// memory is wiped after the last.
    fn in_slices<P: ParameterSet>(
        &self,
        job: Job,
        count: usize,
        scratch_words: u32,
        launch: impl Fn(Job, u32) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let longest = SLICE_PER_MULTIPROCESSOR * self.multiprocessors() as usize;
        // Equal slices, so that the last is not a straggler.
        let length = count.div_ceil(count.div_ceil(longest).max(1)).max(1);
        let mut scratch = self.queue.allocate(length * scratch_words as usize)?;
        let scratch = scratch.write_on(&self.queue)?;
        (0..count).step_by(length).try_for_each(|start| {
            let first = start as u32;
            let slice = Job {
                count: length.min(count - start) as u32,
                seeds: job.seeds.row(first, job.seed_words),
                public_keys: job.public_keys.row(first, job.key_stride),
                secret_keys: job.secret_keys.row(first, job.key_stride),
                ciphertexts: job.ciphertexts.row(first, layout::<P>().ciphertext),
                shared_keys: job.shared_keys.row(first, words::<SharedKey>()),
                scratch,
                ..job
            };
            launch(slice, first)
        })
    }

    fn launch_threads(&self, kernel: Kernel<Job>, job: Job) -> Result<(), Error> {
        self.launch(kernel, job.count.div_ceil(kernel.threads), 0, job)
    }

    fn launch(&self, kernel: Kernel<Job>, blocks: u32, shared: u32, job: Job) -> Result<(), Error> {
        // SAFETY: every job is built in this file, from buffers that outlive the call and that it
        // claimed for this stream. Each has a record of `Layout` for each element (`key_stride`
        // checks the keys), and the kernel crate gave the shared memory's size. No address in a
        // kernel depends on the data.
        Ok(unsafe { self.queue.launch(&PTX, kernel, blocks, shared, job) }?)
    }

    fn empty_job(&self) -> Result<Job, Error> {
        Ok(Job {
            count: 0,
            group: 0,
            key_stride: 0,
            seed_words: 0,
            verify: 0,
            round_constants: self.gpu.0.round_constants.read_on(&self.queue)?,
            twiddles: self.gpu.0.twiddles.read_on(&self.queue)?,
            seeds: Global::EMPTY,
            public_keys: Global::EMPTY,
            secret_keys: Global::EMPTY,
            ciphertexts: Global::EMPTY,
            shared_keys: Global::EMPTY,
            scratch: Global::EMPTY,
        })
    }

    fn seeded_job<S: Pod>(&self, seeds: &Buffer<S>) -> Result<Job, Error> {
        let seeds = seeds.read_on(&self.queue)?.cast();
        Ok(Job { seeds, seed_words: words::<S>(), ..self.empty_job()? })
    }

    fn input<T>(&self, batch: &Batch<T>) -> Result<Global<u64>, Error> {
        Ok(batch.bytes.read_on(&self.queue)?.cast())
    }

    fn output<T>(&self, batch: &mut Batch<T>) -> Result<Global<u64>, Error> {
        Ok(batch.bytes.write_on(&self.queue)?.cast())
    }

    fn ring_kernels<P: ParameterSet>(&self) -> &'static RingKernels {
        match self.gpu.product() {
            Product::Tensor => &P::kernels().tensor,
            Product::Ntt => &P::kernels().ntt,
        }
    }

    fn multiprocessors(&self) -> u32 {
        self.queue.device().properties().multiprocessors
    }
}

const fn words<T>() -> u32 {
    size_of::<T>() as u32 / 8
}

/// The kernels' layout, which must be that of the host's types.
fn layout<P: ParameterSet>() -> Layout {
    const {
        let layout = Layout::of(P::SCHEME.n);
        assert!(layout.public_key == words::<PublicKey<P>>());
        assert!(layout.secret_key == words::<SecretKey<P>>());
        assert!(layout.ciphertext == words::<Ciphertext<P>>());
        layout
    }
}

/// The words from one element's key to the next.
fn key_stride<K: Element>(keys: &Batch<K>, elements: usize) -> Result<u32, Error> {
    match keys.len() {
        1 => Ok(0),
        keys if keys == elements => Ok(words::<K>()),
        keys => Err(Error::KeyCount { keys, elements }),
    }
}
