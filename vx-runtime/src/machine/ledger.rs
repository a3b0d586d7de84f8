//! Counts what each memory holds, and refuses what would pass its capacity.

use std::sync::Mutex;

use super::{MemorySpec, Place, Target};
use crate::error::{Cause, Error};
use crate::lock;

/// How full one device's copy of a memory is. Each tensor counts as whole granules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The bytes that it holds now.
    pub bytes: u64,
    /// The most bytes that it has held at once since the process began.
    pub peak: u64,
}

/// Asks the ledger how full `Memory::X`, or the memory of `Topology::X[i]`, is.
pub fn usage(target: impl Target) -> Usage {
    target.__place().with_usage(|usage| *usage)
}

/// The accounts of one declared memory, one for each device.
#[derive(Debug)]
pub struct Ledger {
    pub(super) memory: MemorySpec,
    devices: Mutex<Vec<Usage>>,
}

impl Ledger {
    #[doc(hidden)]
    pub const fn new(memory: MemorySpec) -> Self {
        Self {
            memory,
            devices: Mutex::new(Vec::new()),
        }
    }
}

impl Place {
    fn with_usage<R>(self, f: impl FnOnce(&mut Usage) -> R) -> R {
        let mut devices = lock(&self.ledger.devices);
        let device = self.device as usize;
        if devices.len() <= device {
            devices.resize(device + 1, Usage::default());
        }
        f(&mut devices[device])
    }

    /// What a tensor of `bytes` counts for, if there is room for it.
    fn admit(self, usage: &Usage, bytes: usize) -> Result<u64, Error> {
        let memory = self.memory();
        let bytes = memory.rounded(bytes as u64);
        let limit = memory.capacity.filter(|_| !memory.overcommit);
        let capacity = limit.unwrap_or(u64::MAX);
        if bytes > capacity - usage.bytes {
            return Err(Error::from(Cause::OverCapacity {
                place: self,
                bytes,
                used: usage.bytes,
                capacity,
            }));
        }
        Ok(bytes)
    }
}

/// Bytes that count against a memory until this is dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    place: Place,
    bytes: u64,
}

impl Charge {
    pub fn nothing(place: Place) -> Self {
        Self { place, bytes: 0 }
    }

    pub fn new(place: Place, bytes: usize) -> Result<Self, Error> {
        let mut charge = Self::nothing(place);
        charge.add(bytes)?;
        Ok(charge)
    }

    /// Asks the ledger first, but counts the bytes only once they are there, so that what the
    /// hardware refuses leaves no peak.
    pub fn after<T>(
        place: Place,
        bytes: usize,
        allocate: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(T, Self), Error> {
        place.with_usage(|usage| place.admit(usage, bytes))?;
        Ok((allocate()?, Self::new(place, bytes)?))
    }

    /// Counts one more tensor.
    pub fn add(&mut self, bytes: usize) -> Result<(), Error> {
        self.place.with_usage(|usage| {
            let bytes = self.place.admit(usage, bytes)?;
            usage.bytes += bytes;
            usage.peak = usage.peak.max(usage.bytes);
            self.bytes += bytes;
            Ok(())
        })
    }

    pub fn place(&self) -> Place {
        self.place
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.place.with_usage(|usage| usage.bytes -= self.bytes);
        }
    }
}
