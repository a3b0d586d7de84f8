//! Rows, ranges and other shapes of a tensor, from ordinary Rust and from a program's host code.

use std::{mem, thread};

use vx::machines::h100_sxm::Memory::HBM;
use vx::{Dyn, Tensor};

use crate::{assert_panics, on_device};

#[vx::topology(machine = h100_sxm, allow(W1029))]
mod gpu {
    #[vx::kernel]
    pub fn add(step: f32, x: &mut Tensor![f32, [?n], Memory::HBM]) {
        for i in 0..n {
            x[i] += step;
        }
    }

    #[vx::kernel]
    pub fn copy(x: &Tensor![f32, [?n], Memory::HBM], y: &mut Tensor![f32, [?n], Memory::HBM]) {
        for i in 0..n {
            y[i] = x[i];
        }
    }

    #[vx::kernel]
    pub fn swap(x: &mut Tensor![f32, [2], Memory::HBM]) {
        (x[0], x[1]) = (x[1], x[0]);
    }

    #[vx::kernel]
    pub fn mark_pairs(x: &mut Tensor![f32, [?n, 2], Memory::HBM]) {
        for i in 0..n {
            x[i][1] = -1.0;
        }
    }

    #[vx::kernel(instances(mark_last::<3>))]
    pub fn mark_last<const N: usize>(x: &mut Tensor![f32, [?n, N], Memory::HBM]) {
        for i in 0..n {
            x[i][N - 1] = -2.0;
        }
    }

    pub fn indices(x: &mut Tensor![f32, [?, 2], Memory::HBM], at: i32) -> Vec<f32> {
        add(1.0, &mut x[at]);
        swap(&mut x[0]);
        let last = &mut x[2];
        #[spawn_on(Topology::Device)]
        {
            last[0] = 9.0;
        }
        add(10.0, &mut last[1..]);
        let (front, back) = x.split_at_mut(2);
        copy(&front[0][..1], &mut back.row_mut(0)[1..=1]);
        x[1..][1].to_vec()
    }

    pub fn shapes(at: usize) -> Tensor![f32, [2, 3], Memory::HBM] {
        let mut x = transfer([0.0_f32, 1.0, 2.0, 3.0, 4.0, 5.0], Memory::HBM);
        swap(&mut x[0..2]);
        swap(&mut x[at..at + 2]);
        mark_pairs(&mut x.reshape([3, 2])[2..]);
        let mut x = x.reshape([2, 3]);
        mark_last(&mut x[..1]);
        x
    }

    pub fn copies(host: &mut Tensor![f32, [2, 2]]) -> f32 {
        let mut x = <Tensor![f32, [2, 2], Memory::HBM]>::new();
        x[0].copy_from(&host[1]);
        let first = &host[0];
        let token = transfer_async(first, Memory::HBM);
        x[1].copy_from(&token.wait());
        host[0].copy_from(&x[0]);
        let home = transfer(&x[1], Memory::CPU_DRAM);
        host[1..][0][1] = home[0] + x[1].clone().to_vec()[1];
        // A row of the host's is still a slice.
        host[0].iter().sum()
    }

    pub fn in_tasks(x: &mut Tensor![f32, [?n], Memory::HBM]) {
        let (front, back) = x.split_at_mut(n / 2);
        #[tasks]
        {
            #[spawn]
            {
                add(1.0, front);
            };
            #[spawn]
            {
                add(2.0, back);
            };
        }
    }

    pub fn fallible(len: usize) -> Result<Vec<f32>, vx::Error> {
        let mut x = Tensor::try_zeros([2, len], Memory::HBM)?;
        add(1.0, &mut x[1]);
        Ok(x.to_vec())
    }

    pub fn swap_in(x: &mut Tensor![f32, [?], Memory::HBM], end: usize) -> Result<(), vx::Error> {
        try_swap(&mut x[1..end])
    }

    pub fn in_range(x: &mut Tensor![f32, [?], Memory::HBM], range: std::ops::Range<usize>) {
        add(1.0, &mut x[range]);
    }

    pub fn layer(
        weights: &Tensor![f32, [2, 3], Memory::HBM],
        at: usize,
    ) -> &Tensor![f32, [?], Memory::HBM] {
        &weights[at]
    }
}

fn counting(len: usize) -> Tensor<f32, (Dyn,), HBM> {
    on_device(&Vec::from_iter((0..len).map(|i| i as f32)))
}

#[test]
fn a_view_passes_for_a_borrowed_tensor() {
    let mut x = counting(6).reshape([3, 2]);
    gpu::add(10.0, x.row_mut(1));
    gpu::mark_pairs(&mut x[2..]);
    let (front, back) = x.reshaped_mut([6]).split_at_mut(3);
    gpu::copy(front.slice(..2), back.slice_mut(0..=1));
    assert_eq!(x.to_vec(), [0.0, 1.0, 12.0, 0.0, 1.0, -1.0]);

    x.row_mut(0).copy_from(&Tensor::from([7.0, 8.0]));
    let home = vx::transfer(x.slice(..2), vx::Host);
    assert_eq!(home.as_slice(), [7.0, 8.0, 12.0, 0.0]);
    assert_eq!(format!("{}", x.row(0).row(1)), "8");
    assert!(x.slice(3..).to_vec().is_empty());
}

#[test]
fn host_code_indexes_and_reshapes_any_memory() {
    let mut x = counting(6).reshape([3, 2]);
    assert_eq!(gpu::indices(&mut x, 1), [9.0, 1.0]);
    assert_eq!(x.to_vec(), [1.0, 0.0, 3.0, 4.0, 9.0, 1.0]);
    let shaped = gpu::shapes(3);
    assert_eq!(shaped.to_vec(), [1.0, 0.0, -2.0, 4.0, 3.0, -1.0]);
    assert_eq!(gpu::layer(&shaped, 1).to_vec(), [4.0, 3.0, -1.0]);

    let mut x = counting(3);
    gpu::in_range(&mut x, 1..2);
    assert_eq!(x.to_vec(), [0.0, 2.0, 2.0]);
    assert_eq!(gpu::fallible(1).unwrap(), [0.0, 1.0]);

    let mut host = Tensor::from([[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!(gpu::copies(&mut host), 7.0);
    assert_eq!(host.as_slice(), [3.0, 4.0, 3.0, 3.0]);
}

#[test]
fn a_view_at_any_offset_is_right_and_leaves_its_neighbours() {
    for start in 0..5 {
        let (source, mut x) = (counting(80), counting(80));
        gpu::copy(
            source.slice(4 - start..68 - start),
            x.slice_mut(start..start + 64),
        );
        let expected = (0..80).map(|i| match (start..start + 64).contains(&i) {
            true => (i + 4 - 2 * start) as f32,
            false => i as f32,
        });
        assert_eq!(x.to_vec(), Vec::from_iter(expected));
    }
}

#[test]
fn threads_and_tasks_write_the_halves_at_once() {
    let mut x = counting(8);
    gpu::in_tasks(&mut x);
    let (front, back) = x.split_at_mut(5);
    thread::scope(|scope| {
        scope.spawn(|| gpu::add(10.0, front));
        gpu::add(20.0, back);
    });
    assert_eq!(x.to_vec(), [11.0, 12.0, 13.0, 14.0, 16.0, 27.0, 28.0, 29.0]);
}

#[test]
fn a_token_carries_what_its_view_held() {
    let mut x = counting(4);
    let token = vx::transfer_async(x.slice(1..).slice(..2), vx::Host);
    gpu::add(1.0, &mut x);
    let last = vx::transfer_async(x.slice_mut(3..), vx::Host);
    drop(x);
    assert_eq!(
        [token.wait().to_vec(), last.wait().to_vec()].concat(),
        [1.0, 2.0, 4.0]
    );
}

#[test]
fn a_borrowed_tensor_converts_between_open_and_fixed_extents() {
    let mut x = Tensor::zeros([2, 3], HBM);
    gpu::mark_last::<3>((&mut x).try_into().unwrap());
    let fixed: &vx::Tensor![f32, [2, 3], HBM] = (&x).try_into().unwrap();
    let open: &vx::Tensor![f32, [?, 3], HBM] = fixed.try_into().unwrap();
    assert_eq!(open.row(1).to_vec(), [0.0, 0.0, -2.0]);
    let wrong = <&vx::Tensor![f32, [?, 4], HBM]>::try_from(&x).unwrap_err();
    assert!(
        wrong
            .to_string()
            .contains("[2, 3] does not have the shape [?, 4]")
    );
    assert_panics("axis 1 of `x` has extent 3, but its type says 2", || {
        gpu::mark_pairs(&mut x)
    });
    assert_panics("has extent 3, but its type says 2", || {
        gpu::indices(&mut x, 0)
    });
}

#[test]
fn a_part_that_is_not_there_panics() {
    let mut x = counting(4);
    assert_panics("index -1 is out of range for axis 0", || x.row(-1));
    assert_panics("2..=4 is not a range of axis 0, whose extent is 4", || {
        x.slice(2..=4)
    });
    assert_panics("..5 is not a range", || _ = x.split_at_mut(5));
    assert_panics("it has 4 elements, not 6", || x.reshaped([2, 3]));
    assert_panics("5..7 is not a range", || gpu::shapes(5));
}

#[test]
fn a_view_cannot_be_taken_from_its_tensor() {
    let words = "write its elements with `copy_from`";
    let mut x = Tensor::from(vec![1, 2]);
    let mut taken = mem::replace(x.slice_mut(..), Tensor::from(vec![3]));
    assert_panics(words, || taken.as_mut_slice()[0] = 4);
    assert_panics(words, || x.as_mut_slice()[0] = 5);
    assert_panics(words, || x.slice(..).to_vec());
    assert_panics(words, || drop(taken));
    assert_panics(words, || drop(x));

    let mut x = Tensor::from(vec![1, 2]);
    x.slice_mut(1..).clone_from(&Tensor::from(vec![3]));
    assert_eq!(x.as_slice(), [1, 3]);
    assert_panics(words, || *x.slice_mut(1..) = Tensor::from(vec![4]));
    assert_panics(words, || drop(x));
}

#[test]
fn a_tensor_whose_views_were_swapped_cannot_be_read() {
    let words = "write its elements with `copy_from`";
    let mut x = counting(4).reshape([2, 2]);
    let (a, b) = x.split_at_mut(1);
    mem::swap(a.row_mut(0), b.row_mut(0));
    assert_panics(words, || x.to_vec());
    assert_panics(words, || drop(x));
}

#[test]
fn the_fallible_form_gives_an_error_for_a_range_of_another_length() {
    let mut x = counting(4);
    assert!(gpu::swap_in(&mut x, 3).is_ok());
    assert_eq!(
        gpu::swap_in(&mut x, 4).unwrap_err().kind(),
        vx::ErrorKind::Shape
    );
}
