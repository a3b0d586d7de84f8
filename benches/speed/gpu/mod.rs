//! The rows that are timed on a GPU. Each run ends in a wait for the device.

mod attention;
mod cublas;
mod driver;

use crate::kernels::attention::gpu::attend;
use crate::kernels::common::{Matrix, coarse_noise, matrix, noise, vector, zeros};
use crate::kernels::*;
use crate::table::{Goal, Race, Table, Work, assert_close};
use crate::timing::race;
use cublas::Factor;
use driver::Driver;

#[derive(Clone, Copy)]
pub struct Sizes {
    rows: usize,
    /// Of the matrices in products.
    sides: [usize; 2],
    heads: usize,
    launches: usize,
}

impl Sizes {
    /// Matrices of 512 MiB, which is well past any GPU's cache.
    pub const FULL: Self = Self {
        rows: 1 << 16,
        sides: [4096, 8192],
        heads: 32,
        launches: 1000,
    };
    /// Enough to show that the rows run, also where the driver interprets each instruction.
    pub const TINY: Self = Self {
        rows: 8,
        sides: [64, 128],
        heads: 1,
        launches: 4,
    };
}

const COLS: usize = 2048;

type Gemm<T> = fn(&Matrix<T>, &Matrix<T>, &mut Matrix);

pub fn measure(table: &mut Table, sizes: Sizes) {
    let Sizes {
        rows,
        sides,
        heads,
        launches,
    } = sizes;
    let count = rows * COLS;
    let mut streaming = |name: &str, measure: &dyn Fn() -> Race| {
        table.compare(&format!("GPU: {name}"), "a copy", Goal::Speed(0.9), || {
            Ok(measure())
        })
    };
    let map = |shape, ours: &dyn Fn(&Matrix, &mut Matrix)| {
        let (x, mut y) = (matrix([rows, COLS], &noise(count, 1)), zeros(shape));
        beside_a_copy(8 * count, || ours(&x, &mut y))
    };
    streaming("saxpy", &|| {
        let (x, mut y) = (vector(&noise(count, 1)), vector(&noise(count, 2)));
        beside_a_copy(12 * count, || saxpy::gpu::saxpy(0.5, &x, &mut y))
    });
    streaming("reduction", &|| {
        let (x, mut total) = (vector(&noise(count, 1)), vx::Tensor::new());
        let mut partial = vector(&vec![0.0; count.div_ceil(reduction::gpu::CHUNK)]);
        beside_a_copy(4 * count, || {
            reduction::gpu::sum(&x, &mut partial, &mut total)
        })
    });
    streaming("transpose", &|| {
        map([COLS, rows], &transpose::gpu::transpose)
    });
    streaming("stencil", &|| {
        map([rows, COLS], &|x, y| stencil::gpu::diffuse(0.2, x, y))
    });
    streaming("softmax", &|| map([rows, COLS], &softmax::gpu::softmax));
    streaming("layernorm", &|| {
        let (gain, bias) = (vector(&noise(COLS, 2)), vector(&noise(COLS, 3)));
        map([rows, COLS], &|x, y| {
            layernorm::gpu::layernorm(x, &gain, &bias, y)
        })
    });

    let [side, _] = sides;
    let name = format!("GPU: SGEMM as plain loops, {side}");
    table.compare(&name, "cuBLAS", Goal::Speed(0.85), || {
        product(side, |seed| noise(side * side, seed), matmul::gpu::matmul)
    });
    let forms: [(_, Gemm<vx::bf16>); 2] = [
        ("tiles", gemm_bf16::gpu::gemm),
        ("plain loops", in_loops::plain_gemm),
    ];
    for (form, gemm) in forms {
        for side in sides {
            let name = format!("GPU: bf16 GEMM as {form}, {side}");
            table.compare(&name, "cuBLAS", Goal::Speed(0.9), || {
                product(side, |seed| coarse_noise(side * side, seed).0, gemm)
            });
        }
    }
    let mut attending = |head: usize, measure: &dyn Fn() -> Result<Race, String>| {
        let name = format!("GPU: attention, head size {head}");
        table.compare(&name, "PyTorch", Goal::Speed(0.8), measure)
    };
    attending(64, &|| attention::measure(attend::<64>, heads, side));
    attending(128, &|| attention::measure(attend::<128>, heads, side));
    table.compare("GPU: launch", "cuLaunchKernel", Goal::Time(1.2), || {
        launch(launches)
    });
}

fn finished(mut queue: impl FnMut()) -> impl FnMut() {
    move || {
        queue();
        vx::sync()
    }
}

/// The copy reads and writes as many bytes in all as the kernel does.
fn beside_a_copy(bytes: usize, ours: impl FnMut()) -> Race {
    let (from, mut to): (Matrix, Matrix) = (zeros([1, bytes / 8]), zeros([1, bytes / 8]));
    race(
        Work::Bytes(bytes),
        finished(ours),
        finished(|| to.copy_from(&from)),
    )
}

fn product<T: Factor>(
    n: usize,
    elements: impl Fn(u64) -> Vec<T>,
    ours: Gemm<T>,
) -> Result<Race, String> {
    let factor = |seed| matrix([n, n], &elements(seed));
    let (a, b, mut c, mut their_c) = (factor(1), factor(2), zeros([n, n]), zeros([n, n]));
    let mut ours = finished(|| ours(&a, &b, &mut c));
    // So that the kernel is tried even where there is no cuBLAS.
    ours();
    let race = cublas::with_product(&mut factor(1), &mut factor(2), &mut their_c, |theirs| {
        race(Work::Flops(2 * n.pow(3)), ours, theirs)
    })?;
    assert_close(&c.to_vec(), &their_c.to_vec(), 1e-6 * n as f32);
    Ok(race)
}

fn launch(launches: usize) -> Result<Race, String> {
    let (x, mut y) = (vector(&[1.0; 8]), vector(&[0.0; 8]));
    let ours = finished(|| (0..launches).for_each(|_| saxpy::gpu::saxpy(0.5, &x, &mut y)));
    Driver::with_context(|driver| {
        let launch = driver.empty_kernel()?;
        let theirs = || {
            (0..launches).for_each(|_| launch());
            driver.wait()
        };
        Ok(race(Work::Launches(launches), ours, theirs))
    })
}
