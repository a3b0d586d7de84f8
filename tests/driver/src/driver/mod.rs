//! The driver's state. Each file adds the calls on one kind of object.

#![forbid(unsafe_code)]

mod device;
mod hazards;
pub(crate) mod image;
mod memory;
mod module;
mod peer;
mod queue;
mod stream;
mod tensor_map;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};

use vx_test_engine::{Memory, Traffic};

use crate::settings::{PlannedFailure, Settings};
use crate::status::{Failure, Result, misuse};
pub(crate) use memory::{Allocator, Side};
pub(crate) use module::Shape;
pub(crate) use tensor_map::Tiling;

/// A long run must not look like a leak.
const LOG_LINES: usize = 1000;

/// A context, stream, event, module or function, as C sees it. Zero is the null pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    fn is_not_a(self, kind: &str) -> Failure {
        misuse(format_args!("handle {} is not a live {kind}", self.0))
    }
}

/// The live objects of one kind. No two objects of any kind ever have the same handle.
struct Table<T> {
    kind: &'static str,
    objects: BTreeMap<Handle, T>,
}

impl<T> Table<T> {
    fn new(kind: &'static str) -> Self {
        Self {
            kind,
            objects: BTreeMap::new(),
        }
    }

    fn add(&mut self, object: T) -> Handle {
        // Handles 1 and 2 stand for default streams in NVIDIA's driver.
        static NEXT: AtomicUsize = AtomicUsize::new(3);
        let handle = Handle(NEXT.fetch_add(1, Ordering::Relaxed));
        self.objects.insert(handle, object);
        handle
    }

    fn get(&mut self, handle: Handle) -> Result<&mut T> {
        self.objects
            .get_mut(&handle)
            .ok_or_else(|| handle.is_not_a(self.kind))
    }

    fn remove(&mut self, handle: Handle) -> Result<T> {
        self.objects
            .remove(&handle)
            .ok_or_else(|| handle.is_not_a(self.kind))
    }
}

pub(crate) struct Driver {
    settings: Settings,
    initialised: bool,
    contexts: Table<device::Context>,
    streams: Table<stream::Stream>,
    events: Table<stream::Event>,
    modules: Table<module::Module>,
    functions: Table<module::Function>,
    allocations: BTreeMap<u64, memory::Allocation>,
    memory: Memory,
    peers: peer::Peers,
    queue: queue::Queue,
    /// For each device, the work of its destroyed streams.
    orphans: BTreeMap<u32, queue::Frontier>,
    hazards: hazards::Hazards,
    calls: u64,
    failed_calls: u64,
    device_waits: u64,
    /// A line for each of the latest jobs that have run.
    log: VecDeque<String>,
    /// That of each kernel's latest launch.
    traffic: BTreeMap<String, Traffic>,
}

impl Driver {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            initialised: false,
            contexts: Table::new("context"),
            streams: Table::new("stream"),
            events: Table::new("event"),
            modules: Table::new("module"),
            functions: Table::new("function"),
            allocations: BTreeMap::new(),
            memory: Memory::default(),
            peers: peer::Peers::default(),
            queue: queue::Queue::default(),
            orphans: BTreeMap::new(),
            hazards: hazards::Hazards::default(),
            calls: 0,
            failed_calls: 0,
            device_waits: 0,
            log: VecDeque::new(),
            traffic: BTreeMap::new(),
        }
    }

    /// Counts a call, and fails it if that was planned.
    pub fn begin_call(&mut self, name: &str) -> Result {
        self.trace(name);
        self.calls += 1;
        if let Some(status) = self
            .settings
            .planned_failure
            .as_mut()
            .and_then(|plan| plan.strikes(name))
        {
            self.failed_calls += 1;
            return Err(status.into());
        }
        if self.initialised || matches!(name, "cuInit" | "cuDriverGetVersion") {
            Ok(())
        } else {
            Err(misuse("cuInit has not succeeded"))
        }
    }

    pub fn plan_failure(&mut self, plan: Option<PlannedFailure>) {
        self.settings.planned_failure = plan;
    }

    pub fn count(&self, what: &str) -> Result<u64> {
        if let Some((what, kernel)) = what.split_once(" in ") {
            return self.count_traffic(what, kernel);
        }
        let allocations = |allocator| self.allocations_by(allocator).count();
        Ok(match what {
            "calls" => self.calls,
            "failed calls" => self.failed_calls,
            "device-wide waits" => self.device_waits,
            "stream-ordered allocations" => allocations(Allocator::StreamOrdered) as u64,
            "plain allocations" => allocations(Allocator::Plain) as u64,
            "page-locked allocations" => allocations(Allocator::PageLocked) as u64,
            "streams" => self
                .streams
                .objects
                .values()
                .filter(|stream| !stream.is_default())
                .count() as u64,
            "current contexts" => (self.current_context() != Handle(0)).into(),
            "events" => self.events.objects.len() as u64,
            "cubins" => self
                .modules
                .objects
                .values()
                .filter(|it| it.is_cubin)
                .count() as u64,
            "modules" => self.modules.objects.len() as u64,
            _ => return Err(misuse(format_args!("there is no count of `{what}`"))),
        })
    }

    /// Sums over the kernels whose names contain `kernel`.
    fn count_traffic(&self, what: &str, kernel: &str) -> Result<u64> {
        let count: fn(&Traffic) -> u64 = match what {
            "bank conflicts" => |it| it.total.bank_conflicts,
            "wavefronts" => |it| it.total.wavefronts,
            "sectors" => |it| it.total.sectors,
            "least sectors" => |it| it.total.least_sectors,
            "distinct sectors" => |it| it.distinct_sectors,
            "instructions" => |it| it.instructions,
            _ => return Err(misuse(format_args!("there is no count of `{what}`"))),
        };
        let named = self.traffic.iter().filter(|it| it.0.contains(kernel));
        let sum = named.map(|it| count(it.1)).reduce(|a, b| a + b);
        sum.ok_or_else(|| misuse(format_args!("no kernel like `{kernel}` has run")))
    }

    fn note_traffic(&mut self, kernel: &str, traffic: Traffic) {
        if self.settings.traffic {
            eprintln!("vx test driver: traffic of {kernel}: {traffic}");
        }
        self.traffic.insert(kernel.to_owned(), traffic);
    }

    fn log_run(&mut self, job: impl Display) {
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(format!("ran {job}\n"));
    }

    /// The work that has run, in order, and then the work that is still queued.
    pub fn log(&self) -> String {
        let queued = self.queue.jobs().map(|job| format!("queued {job}\n"));
        self.log.iter().cloned().chain(queued).collect()
    }

    /// Runs what nothing waited for, so that its violations show too.
    pub fn finish(&mut self) -> Result {
        self.run(&self.queue.everything())?;
        let leaks: Vec<_> = self
            .allocations_by(Allocator::StreamOrdered)
            .map(|allocation| allocation.bytes)
            .collect();
        if self.settings.forbid_leaks && !leaks.is_empty() {
            return Err(misuse(format_args!(
                "stream-ordered allocations of {leaks:?} bytes were leaked"
            )));
        }
        Ok(())
    }

    fn trace(&self, event: impl Display) {
        if self.settings.trace {
            eprintln!("vx test driver: {event}");
        }
    }
}
