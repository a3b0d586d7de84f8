//! A library for `any_gpu`, called from ordinary Rust and imported for a card.
//!
//! The cards are ones that no other test counts in, and that the test driver can stand in for.

use vx::machines::{a100_40, any_gpu, h100_sxm, node_2gpu_h100};
use vx_test_library::portable::{LINE_OF_PICK, ops};

use crate::{assert_panics, on_device};

#[vx::kernel]
fn negate(x: &mut Tensor![f32, [?n], Memory::HBM]) {
    for i in 0..n {
        x[i] = -x[i];
    }
}

#[vx::kernel]
fn add_if_given(
    x: Option<&Tensor![f32, [?], Memory::HBM]>,
    y: Option<&mut Tensor![f32, [?], Memory::HBM]>,
) {
    if let (Some(x), Some(y)) = (x, y) {
        y[0] += x[0];
    }
}

#[vx::topology(machine = a100_40, allow(W1029), import vx_test_library::portable::ops)]
mod app {
    use ops::{Layer, Quad, Weights, double as twice};

    #[vx::kernel]
    fn multiply(x: &Quad, y: &mut Tensor![f32, [4], Memory::HBM]) {
        for i in 0..4 {
            y[i] *= x[i];
        }
    }

    pub fn functions(x: &mut Tensor![f32, [?], Memory::HBM]) -> Tensor![f32, [?], Memory::HBM] {
        twice(x);
        ops::try_double(&mut x[1..]).unwrap();
        ops::plus_one(x)
    }

    pub fn structs() -> (Layer, Tensor![f32, [4], Memory::HBM]) {
        let (shift, biased) = ops::with_bias(Quad::fill(2.0));
        let mut weights = Weights { shift };
        let layer = Layer::new(1.0);
        let mut y = layer.forward(&biased.unwrap());
        multiply(&weights.shift, &mut y);
        ops::unshift(&layer, &mut y);
        multiply(&y, &mut weights.shift);
        (layer, weights.shift)
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Mark(u8);

    pub fn elements() -> (f32, u8) {
        let mut pairs = <Tensor![ops::Pair, [2], Memory::HBM]>::fill(ops::Pair(1.0, 2.0));
        ops::flip(&mut pairs);
        let marks = <Tensor![Mark, [2], Memory::HBM]>::fill(Mark(7));
        let mut mark = <Tensor![Mark, [1], Memory::HBM]>::new();
        ops::pick(1, &marks, &mut mark);
        (pairs.to_vec()[1].0, mark.to_vec()[0].0)
    }

    pub fn constants_and_tasks() -> Quad {
        let mut x = Layer::blank();
        ops::amplify(&mut x);
        ops::amplify(&mut x);
        x
    }

    pub fn pick(at: usize) -> Result<(), vx::Error> {
        let mut y = <Tensor![f32, [1], Memory::HBM]>::new();
        ops::try_pick(at, &Quad::new(), &mut y)
    }
}

// A node calls its GPU `Node`.
#[vx::topology(machine = node_2gpu_h100, import vx_test_library::portable::ops)]
mod node {
    pub fn double(x: &mut ops::Quad) {
        ops::double(x);
    }
}

#[test]
fn ordinary_rust_passes_the_tensors_of_any_preset() {
    let mut x = on_device(&[1.0, 2.0, 3.0, 4.0]);
    ops::double(&mut x);
    negate(x.slice_mut(2..));
    let mut y = ops::plus_one(&x);
    negate(&mut y);
    assert_eq!(y.to_vec(), [-3.0, -5.0, 5.0, 7.0]);
    let x: vx::Tensor![f32, [4], h100_sxm::Memory::HBM] = x.try_into().unwrap();
    let (same, _) = ops::with_bias(x);
    assert_eq!(ops::Layer::new(1.0).forward(&same).to_vec()[0], 3.0);

    let mut y: vx::Tensor![f32, [4], node_2gpu_h100::Memory::HBM] =
        same.into_memory(node_2gpu_h100::Memory::HBM);
    assert_eq!(vx::usage(node_2gpu_h100::Memory::HBM).bytes, 16);
    node::double(&mut y);
    assert_eq!(y.to_vec(), [4.0, 8.0, -12.0, -16.0]);
    let _: any_gpu::Memory::HBM = negate::Memory::HBM;
}

#[test]
fn a_presets_tensor_is_borrowed_for_an_option() {
    let (x, mut y) = (on_device(&[1.0]), on_device(&[2.0]));
    add_if_given(Some(x.as_memory()), Some(y.as_memory_mut()));
    add_if_given(None, Some(y.as_memory_mut()));
    assert_eq!(y.to_vec(), [3.0]);
}

#[test]
fn an_importer_counts_the_library_on_its_card_and_is_told_its_lines() {
    let held = || vx::usage(a100_40::Memory::HBM).bytes;
    let mut x = vx::transfer(&vx::Tensor::from([1.0, 1.0]), a100_40::Memory::HBM);
    let y = app::functions(&mut x);
    assert_eq!((y.to_vec(), held()), (vec![3.0, 5.0], 16));
    drop((x, y));

    let (layer, y) = app::structs();
    assert_eq!((y.to_vec(), held()), (vec![12.0; 4], 32));
    drop((layer, y));

    let y = app::constants_and_tasks();
    assert_eq!((y.to_vec(), held()), (vec![4.0, 8.0, 4.0, 8.0], 16));
    drop(y);

    assert_eq!(app::elements(), (2.0, 7));

    let line = format!("portable.rs:{LINE_OF_PICK}: index 4");
    assert_panics(&line, || app::pick(4).unwrap());
}

#[test]
#[cfg(feature = "ptx")]
fn an_importer_builds_the_kernels_for_its_chip() {
    assert!(ops::PTX.contains(".target sm_80"));
    assert!(node::PTX.contains(".target sm_90") && node::PTX.contains("vx_ops_double"));
    assert!(app::PTX.contains("vx_ops_add") && !app::PTX.contains("unshift"));
}
