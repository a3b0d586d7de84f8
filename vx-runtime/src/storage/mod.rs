//! A tensor without its type: its bytes, its charge, and the views and background copies that use them.

mod views;

use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};
use std::{mem, thread};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::Error;
use crate::backend::{self, Block, Bytes, Contents, HostBlock, Location};
use crate::machine::{Charge, Host, Place, Target};
use crate::{lock, pool};
use views::{Home, Lent, Views};

pub(crate) use views::Window;

pub(crate) struct Storage {
    block: Arc<Block>,
    /// All of the block, unless this is a view.
    range: Range<usize>,
    charge: Charge,
    home: Home,
    lent: Lent,
    /// What began since it was last borrowed exclusively. The next such borrow ends it.
    dependents: Mutex<Option<Box<Dependents>>>,
    /// What keeps a borrowed block alive. It is dropped after that.
    #[cfg(feature = "dlpack")]
    pub lender: Option<std::panic::AssertUnwindSafe<dlpark::AllocationDeleter>>,
}

#[derive(Default)]
struct Dependents {
    /// Kept here and not only in tokens, so that a forgotten token cannot let a write race a copy.
    readers: Vec<Arc<Job>>,
    views: Views,
}

impl Storage {
    fn assemble(block: Block, charge: Charge) -> Self {
        Self {
            range: 0..block.bytes().len(),
            block: Arc::new(block),
            charge,
            home: Home::ANYWHERE,
            lent: Lent::default(),
            dependents: Mutex::default(),
            #[cfg(feature = "dlpack")]
            lender: None,
        }
    }

    pub fn new(place: Place, len: usize, contents: Contents<'_>) -> Result<Self, Error> {
        let allocate = || Block::new(Location::of_memory(place)?, len, contents);
        let (block, charge) = Charge::after(place, len, allocate)?;
        Ok(Self::assemble(block, charge))
    }

    pub fn on_host(block: HostBlock) -> Result<Self, Error> {
        let charge = Charge::new(Host.__place(), block.bytes().len())?;
        Ok(Self::assemble(Block::Host(block), charge))
    }

    /// # Safety
    /// As for [`Block::borrowed`].
    pub unsafe fn borrowed(place: Place, start: *mut u8, len: usize) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        let borrow = || unsafe { Block::borrowed(Location::of_memory(place)?, start, len) };
        let (block, charge) = Charge::after(place, len, borrow)?;
        Ok(Self::assemble(block, charge))
    }

    /// Takes back the vector that the bytes came from, if they did.
    ///
    /// # Safety
    /// They are valid elements, and after `Some` the storage is only dropped.
    pub unsafe fn take_vec<T>(&mut self) -> Option<Vec<T>> {
        self.bytes_mut();
        match Arc::get_mut(&mut self.block)? {
            // SAFETY: the caller's promise.
            Block::Host(block) => unsafe { block.take_vec() },
            #[cfg(feature = "cuda")]
            Block::Gpu(_) => None,
        }
    }

    /// Moves the bytes of a host tensor to where GPUs can reach them.
    pub fn lock_pages(&mut self) -> Result<(), Error> {
        // SAFETY: the bytes are borrowed exclusively.
        if let Some(block) = unsafe { Block::page_locked_copy(self.bytes_mut()) }? {
            self.range = 0..block.bytes().len();
            self.block = Arc::new(block);
        }
        Ok(())
    }

    pub fn place(&self) -> Place {
        self.charge.place()
    }

    /// Counts it in another ledger, for the same device.
    pub fn recharge(&mut self, place: Place) -> Result<(), Error> {
        let device = self.place().device;
        let place = Place { device, ..place };
        if !std::ptr::eq(place.ledger, self.place().ledger) {
            self.charge = Charge::new(place, self.bytes().len())?;
        }
        Ok(())
    }

    /// Nothing writes these while they are borrowed.
    #[inline]
    pub fn bytes(&self) -> Bytes<'_> {
        if !self.home.admits(self) || !self.lent.are_in_place() {
            views::displaced();
        }
        self.block
            .bytes()
            .slice(self.range.clone())
            .in_memory(self.place().memory().name)
    }

    /// Nothing else reads or writes these while they are borrowed.
    #[inline]
    pub fn bytes_mut(&mut self) -> Bytes<'_> {
        // A view that is out of its place stays so, for `bytes` to report.
        if !self.dependents.get_mut().is_ok_and(|it| it.is_none()) && self.lent.are_in_place() {
            self.end_dependents();
        }
        self.bytes()
    }

    #[cold]
    fn end_dependents(&mut self) {
        self.lent = Lent::default();
        let dependents = lock(&self.dependents).take();
        let readers = dependents.iter().flat_map(|it| &it.readers);
        readers.for_each(|job| job.finish());
    }

    pub fn copy_to(&self, place: Place) -> Result<Self, Error> {
        // SAFETY: the source is borrowed.
        let copy = || unsafe {
            Block::copy_of(
                self.bytes(),
                Location::of_memory(place)?,
                place.memory().name,
            )
        };
        let (block, charge) = Charge::after(place, self.bytes().len(), copy)?;
        Ok(Self::assemble(block, charge))
    }

    pub fn begin_copy_to(&self, place: Place) -> Result<PendingStorage, Error> {
        let charge = Charge::new(place, self.bytes().len())?;
        let location = Location::of_memory(place)?;
        let copiers = copiers()?;
        let route = [self.place(), place].map(|it| it.memory().name);
        // SAFETY: the job joins `readers` before this borrow ends, and every write finishes those.
        let copy =
            unsafe { Arc::clone(&self.block).later_copy(self.range.clone(), location, route) }?;
        let job = Arc::new(Job(Mutex::new(Progress::Queued(Box::new(copy)))));

        let mut dependents = lock(&self.dependents);
        let readers = &mut dependents.get_or_insert_default().readers;
        readers.retain(|reader| Arc::strong_count(reader) > 1);
        readers.push(Arc::clone(&job));
        let queued = Arc::clone(&job);
        copiers.spawn(move || queued.finish());
        Ok(PendingStorage { job, charge })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // Only `Views` may drop a view. An assignment that did would change no element.
        let is_displaced = self.is_view() || !self.lent.are_in_place();
        self.end_dependents();
        if is_displaced && !thread::panicking() {
            views::displaced();
        }
    }
}

/// The target of a background copy. It counts in the ledger from the start.
pub(crate) struct PendingStorage {
    job: Arc<Job>,
    charge: Charge,
}

impl PendingStorage {
    pub fn wait(mut self) -> Result<Storage, Error> {
        let block = self.job.take().expect("only a wait takes the block");
        let block = block.map_err(backend::reported)?;
        let nothing = Charge::nothing(self.charge.place());
        let charge = mem::replace(&mut self.charge, nothing);
        Ok(Storage::assemble(block, charge))
    }
}

impl Drop for PendingStorage {
    fn drop(&mut self) {
        self.job.take();
    }
}

/// A copy that is made by whichever thread first needs it finished, so no wait depends on a
/// copier being free. The lock is held while it runs.
struct Job(Mutex<Progress>);

enum Progress {
    Queued(Box<dyn FnOnce() -> Result<Block, Error> + Send>),
    Finished(Result<Block, Error>),
    Taken,
}

impl Job {
    fn finish(&self) {
        let mut progress = lock(&self.0);
        *progress = match mem::replace(&mut *progress, Progress::Taken) {
            Progress::Queued(copy) => Progress::Finished(copy()),
            over => over,
        };
    }

    fn take(&self) -> Option<Result<Block, Error>> {
        self.finish();
        match mem::replace(&mut *lock(&self.0), Progress::Taken) {
            Progress::Finished(block) => Some(block),
            Progress::Queued(_) | Progress::Taken => None,
        }
    }
}

/// Two threads, so that a copy to a device and one from it can be under way together.
fn copiers() -> Result<&'static ThreadPool, Error> {
    static POOL: LazyLock<Result<ThreadPool, Error>> =
        LazyLock::new(|| pool::start("copy", ThreadPoolBuilder::new().num_threads(2)));
    POOL.as_ref().map_err(Error::clone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_made_although_nothing_waits_for_it() {
        let source = Storage::new(Host.__place(), 64, Contents::Repeated(&[7])).unwrap();
        let pending = source.begin_copy_to(Host.__place()).unwrap();
        // The token and the source hold the job, and a copier does until it has run it.
        while Arc::strong_count(&pending.job) > 2 {
            thread::yield_now();
        }
        assert!(matches!(*lock(&pending.job.0), Progress::Finished(Ok(_))));
    }
}
