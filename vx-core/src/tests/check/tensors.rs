use super::{assert_body_peak as peak, assert_peak, check};
use crate::testing;

#[test]
fn a_tensor_ends_with_its_last_owner() {
    peak(2, "let a = T::new(); let a = T::new();");
    peak(
        1,
        "let a = T::new(); drop(a); let b = T::new(); take(b); let d = T::new();",
    );
    peak(
        1,
        "let a = T::new(); let b = a; let d = (b, 1); let e = Some([d.0]);",
    );
    peak(1, "{ let a = T::new(); } let b = T::new();");
    peak(2, "let a = { let b = T::new(); b }; let d = T::new();");
    peak(
        2,
        "let mut a = T::new(); a = T::new(); a = T::new(); let b = T::new();",
    );
    peak(2, "let a = T::new(); let _ = a; let b = a.clone();");
    peak(
        2,
        "let p = Pair { a : T::new(), b : T::new() }; take(p.a); let d = T::new();",
    );
    peak(
        3,
        "let [a, _] = [make(), make()]; let b = (T::new(), T::new());",
    );
    peak(1, "let t = transfer_async(h, Memory::M); let a = t.wait();");
    peak(1, "let o : Option<T> = None; let a = T::new();");
}

#[test]
fn a_temporary_lasts_as_long_as_rust_keeps_it() {
    peak(1, "read(&T::new()); read(&T::new());");
    peak(2, "let both = (read(&T::new()), read(&T::new()));");
    peak(
        1,
        "if read(&T::new()) && read(&T::new()) { let a = T::new(); }",
    );
    peak(
        2,
        "match read(&T::new()) { true => { let a = T::new(); } false => {} }",
    );
    peak(2, "let r = &T::new(); let a = T::new();");
    peak(
        3,
        "let r = (1, if c { &Pair { a : make(), b : make() }.a } else { return; }); let a = T::new();",
    );
    peak(
        1,
        "let home = transfer(transfer(h, Memory::M), Memory::CPU_DRAM); let a = T::new();",
    );
}

#[test]
fn a_transfer_that_nothing_names_is_freed_at_once() {
    peak(
        1,
        "let a = transfer(h, Memory::M); let b = transfer(h, Memory::M);",
    );
    peak(
        2,
        "let a = transfer(h, Memory::M); read(&a); let b = transfer(h, Memory::M);",
    );
}

#[test]
fn branches_count_for_the_worst_of_them() {
    peak(3, "if let Some(a) = Some(make()) { two(); }");
    peak(
        2,
        "let o = Some(make()); match o { Some(a) => take(a), None => two() }",
    );
    peak(
        3,
        "let r : Result<T, Pair> = Ok(make()); if let Ok(a) = r { two(); }",
    );
    peak(
        2,
        "if c { let a = T::new(); } else { two(); } let b = T::new();",
    );
    peak(1, "let a = if c { T::new() } else { make() };");
    peak(2, "let a = T::new(); if c { drop(a); } let b = T::new();");
    peak(
        1,
        "let a = T::new(); if c { drop(a); } else { take(a); } let b = T::new();",
    );
    peak(
        2,
        "let a = T::new(); if c { drop(a); return; } let b = T::new();",
    );
    peak(
        1,
        "let o = Some(make()); if let Some(a) = o { take(a); } let b = T::new();",
    );
    peak(
        1,
        "let a = try_transfer(h, Memory::M).ok().unwrap(); read(&a);",
    );
}

#[test]
fn branches_are_merged_for_each_of_many_variables() {
    let each = |numbers: std::ops::Range<u32>, text: &str| {
        String::from_iter(numbers.map(|it| text.replace('@', &it.to_string())))
    };
    let (all, more) = (
        each(0..200, "let t@ = make();"),
        each(0..200, "let u@ = make();"),
    );
    let (first, last) = (each(0..150, "drop(t@);"), each(30..200, "drop(t@);"));
    // Only the 120 that both branches drop are gone.
    peak(
        280,
        &format!("{all} if c {{ {first} }} else {{ {last} }} {more}"),
    );
    peak(
        280,
        &format!("{all} if c {{ {last} }} else {{ {first} }} {more}"),
    );
}

#[test]
fn a_loop_counts_what_one_iteration_leaves_to_the_next() {
    peak(1, "for i in 0..n { let a = T::new(); }");
    peak(2, "let mut o = None; for i in 0..n { o = Some(T::new()); }");
    peak(
        1,
        "let mut a = T::new(); drop(a); while c { a = T::new(); drop(a); }",
    );
    peak(
        2,
        "let a = loop { let b = T::new(); if c { break b; } }; let d = T::new();",
    );
    peak(
        2,
        "let a = T::new(); loop { if c { break; } if n > 0 { take(a); break; } } let b = T::new();",
    );
    peak(
        4,
        "let mut all : [Option<T>; 3] = [None, None, None]; for i in 0..3 { all[i] = Some(T::new()); }",
    );
    peak(
        2,
        "for a in [T::new(), T::new()] { take(a); let b = T::new(); } two();",
    );
}

#[test]
fn a_place_that_is_lent_may_be_filled() {
    assert_peak(
        2,
        "fn fill(slot : &mut Option<T>) { *slot = None; }
        fn f() { let mut slot = None; fill(&mut slot); let a = T::new(); }",
    );
}

#[test]
fn a_bounded_extent_counts_at_its_bound() {
    assert_peak(
        4,
        "fn f(h : &Tensor<f32, [?n <= 4, 64]>) { transfer(h, Memory::M); }",
    );
}

#[test]
fn each_memory_on_a_route_has_a_tensor() {
    peak(2, "let s = transfer(h, Memory::S); let a = T::new();");
    check(
        "fn f(h : &Tensor<f32, [300]>) {
            transfer(h, Memory::S); //~ E6009 on the way takes 1200 bytes of `Memory::M` //~ E6009 `Memory::S`
        }",
    );
}

#[test]
fn an_overflow_lists_what_is_live() {
    check(
        "fn f() {
            let first = [T::new(), T::new()];
            let second = (T::new(), T::new());
            let third = T::new(); //~ E6010 256 bytes: `third`, from line 4
        }
        fn g(t : &Tensor<u8, [1025], Memory::M>) {} //~ E6009 1025 bytes
        fn exact() { Tensor<bool, [1024], Memory::M>::new(); }
        fn once() { Tensor<bool, [1025], Memory::M>::new(); } //~ E6009 1 byte smaller
        fn on_the_chip() on Topology::D {
            let a = Tensor<f32, [64], Memory::S>::new();
            let b = Tensor<f32, [65], Memory::S>::new(); //~ E6010 516 bytes of `Memory::S`
        }",
    );
}

#[test]
fn granules_overcommit_devices_and_staging() {
    testing::check(
        "Memory CPU_DRAM { managed: cached }
        Memory M { capacity: 1 KiB, granule: 512 B, scope: device, overcommit }
        Topology D { memory: Memory::M, count: 2, transfer Memory::CPU_DRAM -> Memory::M }
        type A = Tensor<u8, [1], Topology::D[0]>;
        type B = Tensor<u8, [1], Topology::D[1]>;
        fn apart() { let all = (A::new(), A::new(), B::new(), B::new()); }
        fn over() { let all = (A::new(), A::new(), A::new()); } //~ W1028 1536 bytes
        fn never(h : Tensor<u8, [1025]>) { transfer(h, Topology::D[0]); } //~ E6009 multiple of 512
        fn staged(h : &Tensor<u8, [600]>, a : &mut A) {
            spawn on(Topology::D[0]) { a[0] = h[0]; }
            let b = A::new();
            spawn on(Topology::D[0]) { a[0] = h[0]; } //~ W1028 1024 bytes: copies of host tensors
        }",
    );
}

#[test]
fn what_cannot_be_counted_is_said() {
    check(
        "fn parameter(t : Tensor<f32, [?], Memory::M>) -> usize { let u = t; u.extent(0) }
        fn made(h : &Tensor<f32, [2, ?]>) { transfer(h, Memory::M); } //~ W1029 axis 1
        fn lost(a : T, b : T, d : T, e : T, h : H) {
            let mut all = Vec::new();
            all.push(a); //~ W1102 `a`
            other::lend(&b, h);
            std::mem::forget(b); //~ W1102 `b`
            let keep = move || d.extent(0); //~ W1102 `d`
            let give = || drop(e); //~ W1102 `e`
            (0..4).for_each(|i| { T::new(); }); //~ W1102 when this runs
        }
        fn one() { T::new(); }
        fn by_name() { std::thread::spawn(one);  } //~ W1102 when this runs
        fn hidden() -> impl Sized { T::new() } //~ W1102",
    );
}

#[test]
fn swapping_keeps_tensors_in_sight() {
    peak(
        2,
        "let (mut a, mut b) = (make(), make()); for i in 0..n { std::mem::swap(&mut a, &mut b); }",
    );
    peak(
        2,
        "let (mut a, mut b) = (make(), make()); for i in 0..n { (a, b) = (b, a); }",
    );
}

#[test]
fn views_count_for_nothing_and_a_reshaped_tensor_once() {
    let program = |rest: &str| {
        crate::testing::check(&format!(
            "machine = rtx_3080;
            fn read(x: &Tensor<u8, [?], Memory::HBM>) {{}}
            pub fn f() {{ let mut t = Tensor<u8, [6, 1 << 30], Memory::HBM>::new();
                read(&t[0]); read(&t[1..3][0]); read(t.row(2)); read(&t.reshape([6_usize << 30]));
                let (a, b) = t.split_at_mut(1); read(&a[0]);
                let t = t.reshape([3, 2_usize << 30]); {rest}
            }}"
        ));
    };
    program("let fits = t[0..2].clone();");
    program("let all = t[..].clone(); //~ E6010");
    program("let mut t = t; t[0] = t[1].clone(); //~ E4011 copy_from");
}
