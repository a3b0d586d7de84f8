//! What the examples' accesses would cost a GPU's memories, as the test driver counts it.

use std::ffi::{CString, c_char};

use crate::kernels::common::{matrix, noise, vector, zeros};
use crate::kernels::*;
use crate::library;

#[derive(Debug)]
struct Traffic {
    bank_conflicts: u64,
    /// For each that its instructions would touch, were each one's bytes adjacent and aligned.
    sectors: f64,
    /// For each that it touches at all. It is 1 if nothing is read or written twice.
    passes: f64,
}

/// Of the latest launch of the kernel that has run.
pub fn count(what: &str, kernel: &str) -> u64 {
    type Count = unsafe extern "C" fn(*const c_char) -> u64;
    let driver = library::of_the_system("libcuda.so.1").unwrap();
    let what = CString::new(format!("{what} in {kernel}")).unwrap();
    // SAFETY: it takes a C string.
    unsafe { driver.function::<Count>("vx_test_driver_count").unwrap()(what.as_ptr()) }
}

/// Of the latest launch of the kernel. Reading `result` waits for it.
fn traffic<T>(kernel: &str, result: Vec<T>) -> Traffic {
    assert!(!result.is_empty());
    let count = |what| count(what, kernel);
    let sectors = count("sectors") as f64;
    let traffic = Traffic {
        bank_conflicts: count("bank conflicts"),
        sectors: sectors / count("least sectors") as f64,
        passes: sectors / count("distinct sectors") as f64,
    };
    println!("{kernel}: {traffic:?}");
    traffic
}

impl Traffic {
    #[track_caller]
    fn is_dense(&self) -> &Self {
        assert!(self.bank_conflicts == 0 && self.sectors <= 1.05, "{self:?}");
        self
    }

    #[track_caller]
    fn moves_each_sector(&self, times: f64) {
        assert!(self.passes <= 1.05 * times, "{self:?}");
    }
}

const SHAPE: [usize; 2] = [64, 1024];
const COUNT: usize = SHAPE[0] * SHAPE[1];

#[test]
fn elementwise_kernels_move_each_sector_once() {
    let (x, mut y) = (vector(&noise(COUNT, 1)), vector(&noise(COUNT, 2)));
    saxpy::gpu::saxpy(2.0, &x, &mut y);
    traffic("saxpy", y.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
    gelu::gpu::gelu(&mut y);
    traffic("gelu", y.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
}

#[test]
fn reductions_move_each_sector_once() {
    let mut partial = vector(&[0.0; COUNT / reduction::gpu::CHUNK]);
    let mut total = vx::Tensor::new();
    reduction::gpu::sum(&vector(&noise(COUNT, 1)), &mut partial, &mut total);
    traffic("vx_sum", total.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
    let mut counts = vx::Tensor::new();
    histogram::gpu::histogram(&vector(&[7; COUNT]), &mut counts);
    traffic("histogram", counts.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
}

#[test]
fn a_row_is_read_once_however_often_it_is_swept() {
    let (x, mut y) = (matrix(SHAPE, &noise(COUNT, 1)), zeros(SHAPE));
    softmax::gpu::softmax(&x, &mut y);
    traffic("softmax", y.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
    // Each row also reads the gain and the bias.
    let weights = vector(&noise(SHAPE[1], 2));
    layernorm::gpu::layernorm(&x, &weights, &weights, &mut y);
    traffic("layernorm", y.to_vec())
        .is_dense()
        .moves_each_sector(2.0);
}

#[test]
fn a_transposing_tile_is_padded() {
    let mut y = zeros([SHAPE[1], SHAPE[0]]);
    transpose::gpu::transpose(&matrix(SHAPE, &noise(COUNT, 1)), &mut y);
    traffic("transpose", y.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
}

#[test]
fn a_stencil_takes_its_neighbours_from_the_next_lanes() {
    let mut next = zeros(SHAPE);
    stencil::gpu::diffuse(0.2, &matrix(SHAPE, &noise(COUNT, 1)), &mut next);
    // Each row is read three times and written once, and a subgroup's ends take a sector more.
    traffic("diffuse", next.to_vec())
        .is_dense()
        .moves_each_sector(2.1);
}

#[test]
fn products_meet_no_bank_conflicts() {
    let factors = |[m, k, n]: [usize; 3]| {
        let (a, b) = (
            matrix([m, k], &noise(m * k, 1)),
            matrix([k, n], &noise(k * n, 2)),
        );
        (a, b, zeros([m, n]))
    };
    for shape in [[640, 32, 640], [1, 256, 256]] {
        let (a, b, mut c) = factors(shape);
        matmul::gpu::matmul(&a, &b, &mut c);
        traffic("matmul", c.to_vec()).is_dense();
    }
    let (a, b, mut c) = factors([128; 3]);
    sgemm::gpu::sgemm(&a, &b, &mut c);
    traffic("sgemm", c.to_vec()).is_dense();
    sgemm_product::gpu::sgemm::<64>(&a, &b, &mut c);
    traffic("sgemm", c.to_vec()).is_dense();
}

#[vx::topology(machine = h100_sxm)]
mod own {
    /// A tile of one axis, which is indexed as C would index a square.
    #[vx::kernel]
    pub fn turn_squares(x: &mut Tensor![f32, [?count, ?], Memory::HBM]) {
        #[across(blocks)]
        for b in 0..count {
            let mut tile = <Tensor![f32, [1024], Memory::SMEM]>::new();
            #[across(lanes(8))]
            for i in 0..32_usize {
                #[across(lanes)]
                for j in 0..32 {
                    tile[32 * j + i] = x[b][32 * i + j];
                }
            }
            #[across(lanes(8))]
            for i in 0..32_usize {
                #[across(lanes)]
                for j in 0..32 {
                    x[b][32 * i + j] = tile[32 * i + j];
                }
            }
        }
    }

    #[vx::kernel]
    pub fn times_vector(
        w: &Tensor![f32, [?n, ?k], Memory::HBM],
        x: &Tensor![f32, [?k], Memory::HBM],
        y: &mut Tensor![f32, [?n], Memory::HBM],
    ) {
        for o in 0..n {
            for e in 0..k {
                y[o] += w[o][e] * x[e];
            }
        }
    }
}

#[test]
fn a_matrix_times_a_vector_is_coalesced() {
    let (w, x) = (matrix(SHAPE, &noise(COUNT, 1)), vector(&noise(SHAPE[1], 2)));
    let mut y = vector(&[0.0; SHAPE[0]]);
    own::times_vector(&w, &x, &mut y);
    traffic("times_vector", y.to_vec())
        .is_dense()
        .moves_each_sector(1.0);
}

#[test]
fn a_flat_tile_is_swizzled() {
    let elements = noise(2048, 1);
    let mut x = matrix([2, 1024], &elements);
    own::turn_squares(&mut x);
    traffic("turn_squares", x.to_vec()).is_dense();
    let turned = (0..2048).map(|at| elements[at / 1024 * 1024 + at % 32 * 32 + at / 32 % 32]);
    assert!(x.to_vec().into_iter().eq(turned));
}
