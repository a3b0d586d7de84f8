//! The CPU's rows for sums of products, with sizes that are known only at run time.

use vx::Tensor;
use vx::machines::h100_sxm::Memory::HBM;

use crate::kernels::common::{Matrix, matrix, noise, vector, zeros};
use crate::kernels::{matmul, sgemm};
use crate::openblas::{self, Right};
use crate::table::{Goal, Race, Table, Work, assert_close};
use crate::timing::{fastest, in_turns, race};
use crate::torch::Torch;

/// The example, with tiles that fill an H100's shared memory.
#[vx::topology(machine = h100_sxm, import crate::kernels::sgemm_product::gpu)]
mod tile_product {
    type Matrix = Tensor![f32, [?, ?], Memory::HBM];

    pub fn sgemm(a: &Matrix, b: &Matrix, c: &mut Matrix) {
        gpu::sgemm::<128>(a, b, c);
    }
}

#[vx::topology(machine = h100_sxm)]
mod gpu {
    #[vx::kernel]
    pub fn linear(
        x: &Tensor![f32, [?m, ?k], Memory::HBM],
        w: &Tensor![f32, [?n, ?k], Memory::HBM],
        y: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        for i in 0..m {
            for j in 0..n {
                let mut sum = 0.0;
                for e in 0..k {
                    sum += x[i][e] * w[j][e];
                }
                y[i][j] = sum.max(0.0);
            }
        }
    }

    #[vx::kernel]
    pub fn times_vector(
        a: &Tensor![f32, [?m, ?n], Memory::HBM],
        x: &Tensor![f32, [?n], Memory::HBM],
        y: &mut Tensor![f32, [?m], Memory::HBM],
    ) {
        for i in 0..m {
            let mut sum = 0.0;
            for j in 0..n {
                sum += a[i][j] * x[j];
            }
            y[i] = sum;
        }
    }

    #[vx::kernel]
    pub fn convolve(
        x: &Tensor![f32, [?inputs, ?, ?], Memory::HBM],
        w: &Tensor![f32, [?outputs, ?inputs, ?tall, ?wide], Memory::HBM],
        y: &mut Tensor![f32, [?outputs, ?height, ?width], Memory::HBM],
    ) {
        for o in 0..outputs {
            for i in 0..height {
                for j in 0..width {
                    let mut sum = 0.0;
                    for c in 0..inputs {
                        for u in 0..tall {
                            for v in 0..wide {
                                sum += x[c][i + u][j + v] * w[o][c][u][v];
                            }
                        }
                    }
                    y[o][i][j] = sum;
                }
            }
        }
    }
}

type Kernel = fn(&Matrix, &Matrix, &mut Matrix);

pub fn measure(table: &mut Table) {
    let mut row = |name: String, goal, measure: &dyn Fn() -> Result<Race, String>| {
        table.compare(
            &format!("CPU: {name}"),
            "OpenBLAS",
            Goal::Speed(goal),
            measure,
        )
    };
    for [rows, n] in [[1000, 1000], [32, 4000], [8, 4000], [1, 4000]] {
        let shape = format!("{rows} by {n} by {n}");
        row(format!("product in plain loops, {shape}"), 0.85, &|| {
            plain(rows, n, matmul::gpu::matmul)
        });
        row(format!("linear layer with ReLU, {shape}"), 0.85, &|| {
            product([rows, n], gpu::linear, Right::Transposed, |sum| {
                sum.max(0.0)
            })
        });
    }
    row("matrix times vector, 6000".into(), 0.9, &|| {
        times_vector(6000)
    });
    for n in [1000, 1024] {
        row(format!("SGEMM tiled by hand, {n}"), 0.75, &|| {
            plain(n, n, sgemm::gpu::sgemm)
        });
    }
    for n in [1024, 2048] {
        row(format!("SGEMM with the tile product, {n}"), 0.9, &|| {
            plain(n, n, tile_product::sgemm)
        });
    }
    table.compare(
        "CPU: 3 by 3 convolution, 64 channels, 112",
        "PyTorch",
        Goal::Speed(0.7),
        convolution,
    );
}

fn plain(rows: usize, n: usize, ours: Kernel) -> Result<Race, String> {
    product([rows, n], ours, Right::AsItIs, |sum| sum)
}

/// The peer is not timed for `then`, which vx's kernel applies to each sum.
fn product(
    [rows, n]: [usize; 2],
    ours: Kernel,
    right: Right,
    then: fn(f32) -> f32,
) -> Result<Race, String> {
    let theirs = openblas::product(rows, n, right)?;
    let (a, b, mut c) = (noise(rows * n, 1), noise(n * n, 2), vec![0.0; rows * n]);
    let (our_a, our_b, mut our_c) = (matrix([rows, n], &a), matrix([n, n], &b), zeros([rows, n]));
    let race = race(
        Work::Flops(2 * rows * n * n),
        || ours(&our_a, &our_b, &mut our_c),
        || theirs(&a, &b, &mut c),
    );
    assert_close(
        &our_c.to_vec(),
        &Vec::from_iter(c.into_iter().map(then)),
        1e-6 * n as f32,
    );
    Ok(race)
}

fn times_vector(n: usize) -> Result<Race, String> {
    let theirs = openblas::product(1, n, Right::Transposed)?;
    let (a, x, mut y) = (noise(n * n, 1), noise(n, 2), vec![0.0; n]);
    let (our_a, our_x, mut our_y) = (matrix([n, n], &a), vector(&x), vector(&y));
    let race = race(
        Work::Bytes(4 * n * n),
        || gpu::times_vector(&our_a, &our_x, &mut our_y),
        || theirs(&x, &a, &mut y),
    );
    assert_close(&our_y.to_vec(), &y, 1e-6 * n as f32);
    Ok(race)
}

fn convolution() -> Result<Race, String> {
    const CHANNELS: usize = 64;
    const SIDE: usize = 112;
    let padded = SIDE + 2;
    let mut theirs = Torch::start(&format!(
        "x, w = torch.rand(1, {CHANNELS}, {padded}, {padded}), torch.rand({CHANNELS}, {CHANNELS}, 3, 3)
run = lambda: torch.nn.functional.conv2d(x, w)"
    ))?;
    let (x, w) = (
        noise(CHANNELS * padded * padded, 1),
        noise(CHANNELS * CHANNELS * 9, 2),
    );
    let our_x = vx::transfer(
        &Tensor::from_vec([CHANNELS, padded, padded], x.clone()),
        HBM,
    );
    let our_w = vx::transfer(
        &Tensor::from_vec([CHANNELS, CHANNELS, 3, 3], w.clone()),
        HBM,
    );
    let mut y = Tensor::zeros([CHANNELS, SIDE, SIDE], HBM);
    let race = in_turns(
        Work::Flops(2 * w.len() * SIDE * SIDE),
        || fastest(|| gpu::convolve(&our_x, &our_w, &mut y)),
        || theirs.fastest(),
    );
    let product = |e: usize| w[e] * x[(e / 9 * padded + e / 3 % 3) * padded + e % 3];
    assert_close(
        &y.to_vec()[..1],
        &[(0..CHANNELS * 9).map(product).sum()],
        1e-3,
    );
    Ok(race)
}
