//! Checks that cross from one program into another.

use crate::testing::{answer_of, answer_of_module, check, diagnose, expand};

const CARD: &str = "Memory CPU_DRAM {} Memory M { capacity: 100 B, scope: device }
    Topology D { memory: Memory::M, transfer Memory::CPU_DRAM -> Memory::M : 1 }";

/// Checks a program whose imports are the libraries, in order.
#[track_caller]
fn check_with(libraries: &[&str], source: &str) {
    let answers: String = libraries.iter().map(|it| answer_of(it)).collect();
    check(&format!("{source}{answers}"));
}

#[test]
fn capacity_is_summed_through_every_way_to_name_a_function() {
    let library = format!(
        "{CARD} pub const N: usize = 60;
        fn hidden() {{ let t = Tensor<u8, [N], Memory::M>::new(); }}
        pub fn work() {{ hidden(); }}
        pub struct Job; impl Job {{ pub fn run(&self) {{ work(); }} }}"
    );
    for call in [
        "lib::work();",
        "crate::lib::work();",
        "use lib::work as renamed; renamed();",
        "use crate::lib::*; work();",
        "lib::Job.run();",
    ] {
        let source = |bytes| {
            format!(
                "import crate::lib; fn f() {{ let t = Tensor<u8, [{bytes} - lib::N], Memory::M>::new(); {call} }}"
            )
        };
        check_with(&[&library], &source(100));
        check_with(&[&library], &(source(101) + "//~ E6027 lib::hidden"));
    }
}

#[test]
fn the_admission_example_is_refused_for_an_h100() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/admission.rs");
    let source = std::fs::read_to_string(path).unwrap();
    let items_of = |module: &str| {
        let (_, rest) = source.split_once(&format!("mod {module} {{")).unwrap();
        rest.split_once("\n}").unwrap().0
    };
    let model = answer_of(&format!("machine = any_gpu; {}", items_of("model")));
    let findings = |machine: &str| {
        let large = items_of("large");
        diagnose(&format!(
            "machine = {machine}; import model; {large}{model}"
        ))
    };
    assert!(findings("h200").is_empty() && findings("b200").is_empty());
    let refusals = findings("h100_sxm");
    for (code, bytes) in [("E6009", "128849018880"), ("E6010", "130258305024")] {
        let is_there =
            (refusals.iter()).any(|it| it.code.name() == code && it.text.contains(bytes));
        assert!(is_there, "{refusals:#?}");
    }
}

#[test]
fn machines_must_agree() {
    let other = CARD.replace("100 B", "200 B");
    check_with(&[CARD, CARD], "import a; import b;");
    check_with(
        &[CARD, &other],
        "import a;\nimport b; //~ E6012 `M` of `b` is already declared by the import `a`",
    );
    check_with(
        &[CARD],
        "import a;\nMemory M { scope: device } //~ E6012 by the import `a`",
    );
    check_with(
        &["machine = h200;"],
        "machine = b200;\nimport a; //~ E6012 `h200`",
    );
}

#[test]
fn private_items_stay_private() {
    check_with(
        &["machine = h200; const N: usize = 1; fn helper() on Topology::Device -> void {}"],
        "import a;
        type T = Tensor<u8, [a::N]>; //~ E6031
        #[vx::kernel] fn k() { a::helper(); } //~ E2002 `a::helper`",
    );
}

#[test]
fn a_library_reports_its_own_faults_and_an_importer_those_of_its_instances() {
    let library = "machine = h200;
        pub fn root<T>(v: T) on Topology::Device -> T { v.sqrt() }
        pub fn warns(n: usize) { let t = Tensor<u8, [?], Memory::HBM>::new([n]); }";
    check_with(
        &[library],
        "import a; //~ E2007 in function `a::root::<i32>`
        fn f() { a::warns(1); spawn on(Topology::Device) { a::root(1_i32); } }",
    );
    check_with(
        &["machine = h200; pub fn bad() on Topology::Device -> f32 { missing }"],
        "import a; #[vx::kernel] fn k() { a::bad(); absent; } //~ E2001 `absent`",
    );
}

#[test]
fn only_its_own_program_makes_instances_of_a_method() {
    check_with(
        &[
            "machine = h200; pub struct S; impl S { #[vx::kernel] pub fn k<const N: usize>(&self) {} }",
        ],
        "import a; fn f() { a::S.k::<2>(); } //~ E3016 generic method",
    );
}

#[test]
fn a_card_stands_in_for_any_gpu_and_limits_its_library() {
    let library = "machine = any_gpu;
        pub fn huge() { let t = Tensor<u8, [11 << 30], Memory::HBM>::new(); }
        pub fn open(n: usize) { let t = Tensor<u8, [?], Memory::HBM>::new([n]); }";
    check_with(&[library], "import a; fn f() { a::huge(); a::open(1); }");
    check_with(
        &[library],
        "machine = rtx_4090; import a; fn f() { a::huge(); }",
    );
    check_with(
        &[library],
        "machine = rtx_3080; import a; fn f() { a::huge(); } //~ E6009",
    );
    check_with(
        &[library, "machine = rtx_3080;"],
        "import a; import b; fn f() { a::huge(); } //~ E6009",
    );
    check_with(
        &[library],
        "machine = h200; import a; fn f() { a::open(1); } //~ W1029",
    );
    check_with(
        &[&format!("allow(W1029); {library}")],
        "machine = h200; import a; fn f() { a::open(1); }",
    );
    check_with(
        &["machine = h200;"],
        "machine = any_gpu; import a; //~ E6012 write `machine = h200`",
    );
}

/// Whether an importer that names a card builds its own copy of the library's `k`.
#[track_caller]
fn is_rebuilt(items: &str) -> bool {
    let library = answer_of(&format!(
        "machine = any_gpu; pub type V = Tensor<f32, [1], Memory::HBM>; {items}"
    ));
    let body = "const C: u8 = 0; a::k(x);";
    let source = format!("machine = h200; import a; fn f(x: &mut a::V) {{ {body} }} {library}");
    check(&source);
    expand(&source)
        .items
        .to_string()
        .contains("__vx_instances_0")
}

#[test]
fn a_library_keeps_the_kernels_whose_constants_only_it_can_name() {
    let is_rebuilt = |items, value| {
        is_rebuilt(&format!(
            "{items} #[vx::kernel] pub fn k(x: &mut V) {{ x[0] = {value}; }}"
        ))
    };
    assert!(is_rebuilt("const C: f32 = 1.0;", "C"));
    assert!(is_rebuilt("pub const C: f32 = super::C;", "C"));
    assert!(!is_rebuilt("const C: f32 = super::C;", "C"));
    assert!(!is_rebuilt("", "crate::C"));
    assert!(!is_rebuilt("", "{ const D: f32 = super::C; D }"));
    assert!(!is_rebuilt(
        "pub struct S; impl S { const C: f32 = super::C; }",
        "S::C"
    ));
    assert!(!is_rebuilt(
        "pub fn c() on Topology::Device -> f32 { super::C }",
        "c()"
    ));
}

#[test]
fn a_library_keeps_the_functions_whose_tensors_could_not_be_recast() {
    // In Vx's own spelling all host functions stay.
    let is_rebuilt = |items: &str, body: &str| {
        let module = format!(
            "mod a {{ pub type V = Tensor![f32, [1], Memory::HBM]; {items} fn id(_: &mut V) {{}} pub fn k(x: &mut V) {{ {body} }} }}"
        );
        let library = answer_of_module("machine = any_gpu", &module);
        let source =
            format!("machine = h200; import a; fn f(x: &mut a::V) {{ a::k(x); }} {library}");
        expand(&source)
            .items
            .to_string()
            .contains("__vx_instances_0")
    };
    let layer = "pub struct L { pub w: V } impl L { pub fn new() -> Self { Self { w: V::new() } } pub fn w(&self) -> V { V::new() } }";
    assert!(is_rebuilt(
        layer,
        "let mut l = L::new(); *x = l.w(); id(&mut l.w); id(&mut l.w[..1]);"
    ));
    assert!(is_rebuilt(layer, "let _ = Box::new(1_u8).count_ones();"));
    assert!(!is_rebuilt(
        layer,
        "[L::new()].iter().for_each(|l| *x = l.w());"
    ));
    assert!(!is_rebuilt(
        layer,
        "[L::new()].iter().for_each(|l| x.clone_from(&l.w));"
    ));
    assert!(!is_rebuilt(
        "pub trait R { fn run(&self, x: &mut V); }",
        "let _: Option<&dyn R> = None;"
    ));
    assert!(!is_rebuilt(
        "pub struct S(pub Vec<V>);",
        "S(Vec::new()).0.push(V::new());"
    ));
    assert!(!is_rebuilt(
        "pub type Two = [V; 2];",
        "let _: Two = [V::new(), V::new()];"
    ));
    assert!(!is_rebuilt(layer, "let L { w } = L::new(); *x = w;"));
    assert!(!is_rebuilt(layer, "let f = L::w; *x = f(&L::new());"));
    assert!(!is_rebuilt(
        "pub enum E { A(V) }",
        "let _ = E::A(V::new());"
    ));
    let array = "pub struct S { pub all: [V; 1] }";
    let with_array = |body| format!("let s = S {{ all: [V::new()] }}; {body}");
    assert!(is_rebuilt(array, &with_array("*x = s.all[0].clone();")));
    assert!(!is_rebuilt(
        array,
        &with_array("for w in s.all { *x = w; }")
    ));
    assert!(!is_rebuilt(layer, "L::new().w.clone_from(x);"));
    let keep = |body| format!("pub fn keep(all: Vec<V>) {{ {body} }}");
    assert!(is_rebuilt(&keep(""), "keep(Vec::from([V::new()]));"));
    assert!(!is_rebuilt(
        &keep("super::log();"),
        "keep(Vec::from([V::new()]));"
    ));
}

#[test]
fn a_name_that_a_later_edition_reserves_reaches_the_importer_raw() {
    let module = "mod a { pub fn next(gen: u8) -> u8 { gen + 1 } }";
    let library = answer_of_module("machine = any_gpu", module);
    let source = format!("machine = h200; import a; fn f() {{ a::next(1); }} {library}");
    let lowered = expand(&source).items.to_string();
    let (_, rebuilt) = lowered.split_once("mod __vx_instances_0").unwrap();
    let (rebuilt, _) = rebuilt.split_once("macro_rules").unwrap();
    assert!(rebuilt.contains("(r#gen : u8)"), "{rebuilt}");
}

#[test]
fn generic_code_with_no_instance_has_the_faults_that_every_instance_would() {
    check(
        "machine = any_gpu;
        #[vx::kernel] pub fn sized<const N: usize>(x: &mut Tensor<f32, [N], Memory::HBM>) {
            x[0] = missing(1); //~ E2002 every instance of `sized`
            x[1] = 1_u8; //~ E3001
        }
        #[vx::kernel] pub fn races<T>(x: &mut Tensor<T, [?n], Memory::HBM>) {
            for i in 1..n across blocks { x[i - 1] = x[i]; } //~ E6032
        }
        #[vx::kernel] pub fn paths<T, const N: usize>(x: &mut Tensor<T, [N], Memory::HBM>) {
            x[0] = lanes::mean(0..4, |i| x[i]); //~ E6032 `lanes::mean`
            x[1] = f32::missing(x[1]); //~ E2002 `f32::missing`
        }
        pub fn applies<F>(f: F) on Topology::Device -> f32 { f.at(F::ONE) + absent } //~ E2001 `absent`",
    );
    check(
        "machine = any_gpu;
        #[vx::kernel] pub fn roots<T>(x: &mut Tensor<T, [?], Memory::HBM>) { x[0] = x[0].sqrt(); }
        #[vx::kernel] pub fn halves<T>(x: &mut Tensor<T, [?], Memory::HBM>) { x[0].to_f32(); }
        #[vx::kernel] pub fn wide<const N: usize>(x: &mut Tensor<f32, [?], Memory::HBM>) {
            for b in 0..4 across blocks { x[b * N] = 1.0; x[b * N + 128] = x[0 * b + 9999 * N]; }
        }
        pub fn zero<T>() on Topology::Device -> T { T::zero() }",
    );
}
