//! Launches the PTX that `scripts/compile-triton` writes, as Triton's own launcher would.

use std::ffi::CString;
use std::process::Command;
use std::ptr::{null, with_exposed_provenance_mut};
use std::sync::LazyLock;

use half::{bf16, f16};
use vx_test_driver::exports::*;

use crate::gpu::{get, load, ok, open};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F16,
    BF16,
    F32,
    S8,
    S32,
}

impl Element {
    pub fn encode(self, value: f32) -> Vec<u8> {
        match self {
            Self::F16 => f16::from_f32(value).to_le_bytes().into(),
            Self::BF16 => bf16::from_f32(value).to_le_bytes().into(),
            Self::F32 => value.to_le_bytes().into(),
            Self::S8 => (value as i8).to_le_bytes().into(),
            Self::S32 => (value as i32).to_le_bytes().into(),
        }
    }

    /// As PTX has it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn bytes(self) -> usize {
        self.encode(0.0).len()
    }

    /// Its `CUtensorMapDataType`.
    fn code(self) -> u32 {
        match self {
            Self::S8 => 0,
            Self::S32 => 3,
            Self::F16 => 6,
            Self::F32 => 7,
            Self::BF16 => 9,
        }
    }
}

/// In device memory, row by row.
pub struct Matrix {
    element: Element,
    rows: usize,
    columns: usize,
    address: u64,
}

impl Matrix {
    /// As a tensor with as many axes as its map's box. Three cut its columns, and four its rows.
    fn shape(&self, tile: &[u32]) -> Vec<u64> {
        let [rows, columns] = [self.rows, self.columns].map(|it| it as u64);
        match Vec::from_iter(tile.iter().copied().map(u64::from))[..] {
            [_, 1, width] => vec![rows, columns / width, width],
            [1, 1, height, _] => vec![1, rows / height, height, columns],
            _ => vec![rows, columns],
        }
    }

    fn bytes(&self) -> u64 {
        (self.rows * self.columns * self.element.bytes()) as u64
    }
}

#[repr(align(64))]
struct TensorMap([u8; 128]);

pub struct Program {
    pub ptx: String,
    stream: Handle,
}

impl Program {
    pub fn new(name: &str) -> Self {
        static FOLDER: LazyLock<String> = LazyLock::new(|| {
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/compile-triton");
            let output = Command::new(script).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{said}");
            String::from_utf8(output.stdout).unwrap()
        });
        Self {
            ptx: std::fs::read_to_string(format!("{}/{name}.ptx", FOLDER.trim())).unwrap(),
            stream: open(0),
        }
    }

    #[track_caller]
    pub fn replace(mut self, old: &str, new: &str) -> Self {
        assert!(self.ptx.contains(old), "it has no `{old}`");
        self.ptx = self.ptx.replace(old, new);
        self
    }

    /// Comments out each instruction that starts so.
    #[track_caller]
    pub fn without(self, opcode: &str) -> Self {
        self.replace(&format!("\t{opcode}"), "// ")
    }

    /// Room for a result. It holds NaNs.
    pub fn allocate(&self, element: Element, rows: usize, columns: usize) -> Matrix {
        let bytes = (rows * columns * element.bytes()) as u64;
        Matrix {
            element,
            rows,
            columns,
            address: get(|out| cuMemAlloc_v2(out, bytes)),
        }
    }

    pub fn upload(
        &self,
        element: Element,
        [rows, columns]: [usize; 2],
        value: impl Fn(usize, usize) -> f32,
    ) -> Matrix {
        let matrix = self.allocate(element, rows, columns);
        let (address, host) = page_locked(matrix.bytes());
        for (at, bytes) in host.chunks_mut(element.bytes()).enumerate() {
            bytes.copy_from_slice(&element.encode(value(at / columns, at % columns)));
        }
        let (to, bytes) = (matrix.address, matrix.bytes());
        ok(cuMemcpyHtoDAsync_v2(to, address, bytes, self.stream));
        matrix
    }

    /// The bytes of each element.
    pub fn download(&self, matrix: &Matrix) -> Vec<Vec<u8>> {
        let (address, _) = page_locked(matrix.bytes());
        let (from, bytes) = (matrix.address, matrix.bytes());
        ok(cuMemcpyDtoHAsync_v2(address, from, bytes, self.stream));
        ok(cuStreamSynchronize(self.stream));
        let elements = host_bytes(address, bytes).chunks(matrix.element.bytes());
        elements.map(Vec::from).collect()
    }

    /// The numbers of each comment `// launch: NAME ..`.
    fn settings(&self, name: &str) -> Vec<Vec<u32>> {
        let prefix = format!("// launch: {name} ");
        let lines = self.ptx.lines().filter_map(|it| it.strip_prefix(&prefix));
        let numbers = |line: &str| line.split(' ').map(|it| it.parse().unwrap()).collect();
        lines.map(numbers).collect()
    }

    /// The bytes in a row of each tensor map's swizzle.
    pub fn swizzles(&self) -> Vec<usize> {
        self.settings("map")
            .iter()
            .map(|map| 16 << map[0])
            .collect()
    }

    /// Each form of `wgmma` that it has: the types, where the left factor lies, and the flags that transpose.
    pub fn products(&self) -> Vec<String> {
        let form = |text: &str| {
            let (opcode, operands) = text.split_once(' ').unwrap();
            let (_shape, types) = opcode.split_once('.').unwrap();
            let (_sums, operands) = operands.split_once('}').unwrap();
            let (left, rest) = match operands.split_once('}') {
                Some((_, rest)) => ("registers", rest),
                None => ("shared", operands.splitn(3, ',').last().unwrap()),
            };
            // The right factor, whether it adds, and the two signs come first.
            let operands = rest.split([',', ' ']).filter(|it| !it.is_empty());
            Vec::from_iter([types, left].into_iter().chain(operands.skip(4))).join(" ")
        };
        let instructions = self.ptx.split(';');
        let products = instructions.filter_map(|it| it.split_once("mma_async.sync.aligned."));
        let mut forms = Vec::from_iter(products.map(|(_, text)| form(text)));
        forms.dedup();
        forms
    }

    pub fn launch(&self, [x, y]: [usize; 2], matrices: &[&Matrix], scalars: &[u32]) {
        let maps = self.settings("map");
        let mut arguments: Vec<Vec<u8>> = Vec::new();
        for (index, matrix) in matrices.iter().enumerate() {
            let Some([swizzle, tile @ ..]) = maps.get(index).map(Vec::as_slice) else {
                arguments.push(matrix.address.to_le_bytes().into());
                continue;
            };
            let shape = matrix.shape(tile);
            let strides: Vec<u64> = (1..=shape.len())
                .map(|axis| shape[axis..].iter().product())
                .collect();
            arguments.push(
                tensor_map(matrix, &shape, &strides, tile, *swizzle)
                    .0
                    .into(),
            );
            arguments.extend(shape.iter().map(|it| (*it as u32).to_le_bytes().into()));
            arguments.extend(strides.iter().map(|it| it.to_le_bytes().into()));
        }
        arguments.extend(scalars.iter().map(|it| it.to_le_bytes().into()));
        // Two pointers to scratch memory, which these kernels do not use.
        arguments.extend([vec![0; 8], vec![0; 8]]);
        let pointers: Vec<_> = arguments.iter().map(Vec::as_ptr).collect();

        let module = load(&CString::new(&*self.ptx).unwrap()).unwrap();
        let (_, entry) = self.ptx.split_once(".entry ").unwrap();
        let entry = CString::new(entry.split_once('(').unwrap().0).unwrap();
        let function = get(|out| unsafe { cuModuleGetFunction(out, module, entry.as_ptr()) });
        let [threads, shared] = ["threads", "shared"].map(|name| self.settings(name)[0][0]);
        ok(cuFuncSetAttribute(function, 8, shared));
        let (x, y, pointers) = (x as u32, y as u32, pointers.as_ptr());
        ok(unsafe {
            cuLaunchKernel(
                function,
                x,
                y,
                1,
                threads,
                1,
                1,
                shared,
                self.stream,
                pointers,
                null(),
            )
        });
    }
}

/// The driver wants the axes innermost first.
fn tensor_map(
    matrix: &Matrix,
    shape: &[u64],
    strides: &[u64],
    tile: &[u32],
    swizzle: u32,
) -> TensorMap {
    let mut map = TensorMap([0; _]);
    let bytes = strides.iter().map(|it| it * matrix.element.bytes() as u64);
    ok(unsafe {
        cuTensorMapEncodeTiled(
            &mut map.0,
            matrix.element.code(),
            shape.len() as u32,
            matrix.address,
            Vec::from_iter(shape.iter().rev().copied()).as_ptr(),
            Vec::from_iter(bytes.rev().skip(1)).as_ptr(),
            Vec::from_iter(tile.iter().rev().copied()).as_ptr(),
            vec![1; shape.len()].as_ptr(),
            0,
            swizzle,
            2,
            0,
        )
    });
    map
}

/// It is never freed.
fn page_locked(bytes: u64) -> (u64, &'static mut [u8]) {
    let address = get(|out| cuMemAllocHost_v2(out, bytes));
    (address, host_bytes(address, bytes))
}

fn host_bytes(address: u64, bytes: u64) -> &'static mut [u8] {
    let start = with_exposed_provenance_mut(address as usize);
    unsafe { std::slice::from_raw_parts_mut(start, bytes as usize) }
}
