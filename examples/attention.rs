//! Causal flash attention: the softmax is kept up to date a tile of keys at a time, and the scores
//! never leave the registers in which the tensor cores have summed them.

mod common;

#[vx::topology(machine = h100_sxm)]
pub mod gpu {
    /// The queries of one block, and the keys of one step.
    const QUERIES: usize = 128;
    const KEYS: usize = 64;

    type Keys<const HEAD: usize> = Tensor![bf16, [KEYS, HEAD], Memory::SMEM];
    type Scores<T> = Tensor![T, [QUERIES, KEYS], Memory::REG];
    type ForEachQuery = Tensor![f32, [QUERIES], Memory::REG];

    #[vx::kernel(instances(attend::<64>, attend::<128>))]
    pub fn attend<const HEAD: usize>(
        q: &Tensor![bf16, [?heads, ?n, HEAD], Memory::HBM],
        k: &Tensor![bf16, [?heads, ?n, HEAD], Memory::HBM],
        v: &Tensor![bf16, [?heads, ?n, HEAD], Memory::HBM],
        out: &mut Tensor![f32, [?heads, ?n, HEAD], Memory::HBM],
    ) {
        let scale = 1.0 / (HEAD as f32).sqrt();
        #[across(blocks)]
        for [h, first] in vx::tiles([heads, n], [1, QUERIES]) {
            let queries = <Tensor![bf16, [QUERIES, HEAD], Memory::SMEM]>::load(&q[h], [first, 0]);
            let mut sums = <Tensor![f32, [QUERIES, HEAD], Memory::REG]>::new();
            let (mut top, mut total) = (ForEachQuery::fill(f32::MIN), ForEachQuery::new());
            #[pipeline(2)]
            for step in (0..n.min(first + QUERIES)).step_by(KEYS) {
                let keys = Keys::<HEAD>::load(&k[h], [step, 0]);
                let values = Keys::<HEAD>::load(&v[h], [step, 0]);
                let (mut scores, mut weights) = (Scores::<f32>::new(), Scores::<bf16>::new());
                let mut shrink = ForEachQuery::new();
                lanes::matmul(&mut scores, &queries, keys.transposed());
                #[across(lanes)]
                #[unordered]
                for i in 0..QUERIES {
                    for unseen in (first + i + 1).saturating_sub(step)..KEYS {
                        scores[i][unseen] = f32::MIN;
                    }
                    let old_top = top[i];
                    for j in 0..KEYS {
                        top[i] = top[i].max(scores[i][j]);
                    }
                    shrink[i] = ((old_top - top[i]) * scale).fast_exp();
                    total[i] *= shrink[i];
                    for j in 0..KEYS {
                        let weight = scores[i][j].mul_add(scale, -top[i] * scale).fast_exp();
                        weights[i][j] = weight as bf16;
                        total[i] += weight;
                    }
                }
                lanes::scale_rows(&mut sums, &shrink);
                lanes::matmul(&mut sums, &weights, &values);
            }
            #[across(lanes)]
            for i in 0..QUERIES {
                total[i] = 1.0 / total[i];
            }
            lanes::scale_rows(&mut sums, &total);
            lanes::copy(&mut out[h], &sums, [first, 0]);
        }
    }
}

/// Runs the kernel with heads of this size, and gives the result for the first query of each.
macro_rules! attend {
    ($head:literal) => {{
    type Heads<T> = vx::Tensor![T, [?, ?, $head], gpu::Memory::HBM];
        let (heads, n) = (2, 2 * common::size_or(150) + 1);
        let shape = [heads, n, $head];
        let inputs = [1, 2, 3].map(|seed| common::coarse_noise(heads * n * $head, seed));
        let [q, k, v]: [Heads<vx::bf16>; 3] = inputs.each_ref().map(|(x, _)| {
            let x = vx::Tensor::from_vec(shape, x.clone());
            vx::transfer(&x, gpu::Memory::HBM).try_into().unwrap()
        });
        let mut out: Heads<f32> = vx::Tensor::zeros(shape, gpu::Memory::HBM)
            .try_into()
            .unwrap();
        gpu::attend::<$head>(&q, &k, &v, &mut out);
        let out = out.to_vec();
        common::verify_closely(
            &out,
            &expected(inputs.map(|(_, wide)| wide), n, $head),
            4e-3,
        );
        Vec::from_iter(
            out.chunks(n * $head)
                .flat_map(|head| head[..$head].to_vec()),
        )
    }};
}

fn expected([q, k, v]: [Vec<f32>; 3], n: usize, head: usize) -> Vec<f64> {
    let mut want = Vec::new();
    for (row, query) in q.chunks(head).enumerate() {
        let seen = (row - row % n) * head..(row + 1) * head;
        let scores = common::product(&k[seen.clone()], query, head, 1);
        let weights = common::softmax(scores.iter().map(|score| score / (head as f64).sqrt()));
        let column = |c: usize| {
            weights
                .iter()
                .zip(v[seen.clone()].chunks(head))
                .map(|(weight, value)| weight * f64::from(value[c]))
                .sum::<f64>()
        };
        want.extend((0..head).map(column));
    }
    want
}

fn main() {
    let firsts = [attend!(64), attend!(128)].concat();
    // The first query of a head sees only the first value, which is a `bf16`.
    common::print_checksum(firsts.iter().map(|x| vx::bf16::from_f32(*x).to_bits()));
}
