//! What passes for a `?`, and the names and bounds of extents.

use crate::assert_panics;

#[vx::topology(machine = h100_sxm)]
mod program {
    const MOST: i32 = 4;

    type Vector = Tensor![i32, [?]];

    pub fn dot(x: &Tensor![i32, [?n]], y: &Tensor![i32, [?n]]) -> i32 {
        (0..n).map(|i| x[i] * y[i]).sum()
    }

    pub fn area(_: &Tensor![i32, [?rows, ?columns]]) -> usize {
        rows * columns
    }

    pub fn short_len(x: &Tensor![i32, [?n <= MOST]]) -> usize {
        n
    }

    pub fn first(x: &Vector) -> i32 {
        x[0]
    }

    pub fn longer<'a>(x: &'a Tensor![i32, [?]], y: &'a Tensor![i32, [?]]) -> &'a Tensor![i32, [?]] {
        if x.extent(0) < y.extent(0) { y } else { x }
    }

    pub fn bump_and_copy(x: &mut Tensor![i32, [?]]) -> [Tensor![i32, [?]]; 2] {
        x[0] += 1;
        [
            x.clone(),
            transfer(transfer(x, Memory::GPU_HBM), Memory::CPU_DRAM),
        ]
    }

    pub fn grow(x: &mut Tensor![i32, [?n]]) {
        *x = Tensor::from(vec![7; n + 1]);
    }

    fn len(x: Tensor![i32, [?]]) -> usize {
        x.extent(0)
    }

    pub fn forget_extents() -> (usize, Tensor![i32, [?, 2]]) {
        let open: Tensor![i32, [?]] = <Tensor![i32, [5]]>::new();
        let total = len(open) + len(<Tensor![i32, [3]]>::new());
        (total, <Tensor![i32, [3, 2]]>::fill(4))
    }

    struct Open {
        x: Vector,
    }

    pub fn in_shorthand() -> usize {
        let x = <Tensor![i32, [3]]>::new();
        len(Open { x }.x)
    }

    trait Stage {
        fn run(&self, x: &Vector, y: &mut Vector);
    }

    struct First;

    impl Stage for First {
        fn run(&self, x: &Vector, y: &mut Vector) {
            y[0] = x[0];
        }
    }

    pub fn through_a_trait() -> Vec<i32> {
        let (x, mut y) = (<Tensor![i32, [2]]>::fill(5), <Tensor![i32, [2, 2]]>::new());
        First.run(&x, &mut y[0]);
        First.run(&x[1..], &mut y[1][1..]);
        y.to_vec()
    }

    pub fn suggested_spelling(x: &Tensor<i32, { [2, _] }>) -> i32 {
        x[1][0] + Tensor::<i32, { [1] }>::fill(10)[0]
    }
}

fn open(elements: &[i32]) -> vx::Tensor![i32, [?]] {
    vx::Tensor::from(elements.to_vec())
}

#[test]
fn a_fixed_extent_passes_for_a_borrowed_one() {
    let fixed = vx::Tensor::from([1, 2, 3]);
    assert_eq!(program::dot(&fixed, &open(&[4, 5, 6])), 32);
    assert_eq!(program::first(&fixed), 1);
    assert_eq!(program::through_a_trait(), [5, 0, 0, 5]);
    assert_eq!(program::longer(&fixed, &open(&[9])).to_vec(), [1, 2, 3]);
    assert_eq!(program::area(&vx::Tensor::from([[0; 3]; 2])), 6);
    assert_eq!(
        program::suggested_spelling(&vx::Tensor::from([[1], [2]])),
        12
    );
}

#[test]
fn extents_of_one_name_must_agree() {
    let (two, three) = (open(&[1, 2]), open(&[1, 2, 3]));
    assert_panics("axis 0 of `y` has extent 3", || program::dot(&two, &three));
    assert_panics("shapes.rs:11", || program::dot(&three, &two));
}

#[test]
fn a_bound_is_checked() {
    assert_eq!(program::short_len(&open(&[0; 4])), 4);
    assert_panics("has extent 5", || program::short_len(&open(&[0; 5])));
}

#[test]
fn copies_of_an_exclusive_borrow_have_its_declared_type() {
    let mut fixed = vx::Tensor::from([1, 2]);
    for copy in program::bump_and_copy(&mut fixed) {
        assert_eq!(copy.to_vec(), [2, 2]);
    }
}

#[test]
fn an_exclusive_borrow_can_be_given_another_extent() {
    let mut x = open(&[1]);
    program::grow(&mut x);
    assert_eq!(x.to_vec(), [7, 7]);
}

#[test]
fn an_owned_tensor_widens() {
    let (total, matrix) = program::forget_extents();
    assert_eq!((total, matrix.extent(0)), (8, 3));
    assert_eq!(program::in_shorthand(), 3);
}
