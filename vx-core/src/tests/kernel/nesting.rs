use super::{check, check_block};

#[test]
fn levels_nest_in_order() {
    check("for l in 0..32 across lanes { y[l] = 1.0; } //~ E6032 needs an `across blocks`");
    check_block(
        "for l in 0..32 across lanes { for s in 0..1 across subgroups { } } //~ E6032 cannot stand inside",
    );
    check_block(
        "for s in 0..2 across subgroups { for l in 0..16 across lanes { } } //~ E6032 a subgroup has 32",
    );
    check("for b in 0..1 across warps { } //~ E6032 not a level");
    check(
        "for b in 0..2 across blocks { } for c in 0..2 across blocks { } //~ E6032 only one nest",
    );
    check("if k > 0 { for b in 0..2 across blocks { y[b] = 1.0; } } //~ E6032 top of its region");
}

#[test]
fn a_block_has_a_constant_size_within_the_limit() {
    check_block("for l in 0..cols across lanes { } //~ E6032 known when compiling");
    check_block(
        "for i in 0..64 across lanes { for j in 0..32 across lanes { } } //~ E6032 2048 lanes",
    );
    check_block("for i in 0..64 across lanes(32) { for j in 0..32 across lanes { } }");
}

#[test]
fn no_jump_leaves_a_parallel_loop() {
    check_block("if b == 3 { break; } //~ E6032 `break`");
    check_block("if b == 3 { return; } //~ E6032 `return`");
    check_block("for c in 0..cols { if c == w { break; } m[b][c] = 1.0; }");
}

#[test]
fn any_value_of_block_code_may_decide_the_way_to_a_lane_loop() {
    let lanes = "for c in 0..cols across lanes(32) { m[b][c] = 1.0; }";
    for way in [
        "if x[b] > 0.0",
        "if y[b] > 0.0",
        "while m[b][0] < 1.0",
        "let go = m[b][0] > 0.0; if go",
        "if lanes::sum(0..cols, |c| m[b][c]) > 0.0",
        "if atomic_fetch_add_u32(count, 0, 1, AtomicOrdering::Relaxed) == 0",
    ] {
        check_block(&format!("{way} {{ {lanes} }}"));
    }
    check_block(&format!(
        "let mut more = true; while more {{ {lanes} more = false; }}"
    ));
    check_block(&format!(
        "if m[b][0] > 0.0 {{ {lanes} }} //~ E6032 reads `m`"
    ));
}

#[test]
fn an_entry_of_a_table_lies_between_its_least_and_its_greatest() {
    let with = |distances: &str| {
        format!(
            "for d in {distances} {{ for l in 0..8 across lanes {{ m[b][l] += m[b][l + d]; }} }}"
        )
    };
    check_block(&with("[32_usize, 8, 16]"));
    check_block(&(with("[32_usize, 7, 16]") + "//~ E6032"));
}

#[test]
fn a_variable_has_one_value_throughout_a_lane_loop() {
    let with = |store: &str| {
        format!(
            "let mut at = 0_u32; loop {{ at = ids[at]; for l in 0..32 across lanes {{ {store} }} }}"
        )
    };
    check_block(&with("m[b][at as usize + l] = 1.0;"));
    check_block(&(with("m[b][at as usize + l / 2] = x[l];") + "//~ E6032"));

    let fold = |between: &str| {
        format!(
            "let mut s = ids[b]; let half = s as usize; {between} for l in 0..half across lanes(32) {{ m[b][l] += m[b][l + s as usize]; }}"
        )
    };
    check_block(&fold(""));
    check_block(&(fold("if x[b] > 0.0 { s = 1; }") + "//~ E6032"));
}

#[test]
fn code_around_the_nest_is_limited() {
    check(
        "y[0] = 1.0; //~ E6032 every block runs\n for b in 0..2 across blocks { m[b][0] = 1.0; }",
    );
    check(
        "let v = y[0]; //~ E6032 which the blocks write\n for b in 0..2 across blocks { y[b] = v; }",
    );
    check("for b in 0..ids[0] across blocks { } //~ E6032 the host sizes the grid");
    check("for b in 0..n across blocks { y[b] = 1.0; } m[0][0] = y[0];");
}

#[test]
fn a_launch_fits_a_block() {
    check(
        "for b in 0..1 across blocks { let mut t = Tensor<u8, [233472], Memory::SMEM>::new(); t[w] = 1; } //~ E6101 233472 bytes",
    );
    let registers = |lanes: u32| {
        format!(
            "for l in 0..{lanes} across lanes {{ let r = Tensor<f32, [100], Memory::REG>::new(); m[b][l] = r[3]; }}"
        )
    };
    check_block(&registers(512));
    // One warp more than 512 lanes costs as much as four.
    check_block(&(registers(544) + "//~ E6101 544 lanes has 96"));
    check_block(&(registers(800) + "//~ E6101 800 lanes has 72"));
    check_block(&(registers(1024) + "//~ E6101 100 registers"));
}

#[test]
fn unrolling_has_a_limit() {
    check("let mut r = Tensor<f32, [4], Memory::REG>::new(); y[0] = 0.0;
           for i in 0..1024 { for j in 0..1024 { for l in 0..1024 { r[(i + j + l) % 4] += 1.0; } } } //~ E6104");
}

#[test]
fn unordered_stands_on_any_loop_of_device_code() {
    check("#[across(blocks)] #[unordered] for b in 0..n { y[b] = 1.0; }");
    check_block("#[unordered] while m[b][0] > 1.0 { m[b][0] /= 2.0; }");
    check_block("#[unordered] 'all: for v in [1.0, 2.0] { m[b][0] += v; }");
    crate::testing::check(
        "fn host() { #[unordered] for i in 0..4 {} } //~ E6032 this is host code",
    );
    crate::testing::check("pub fn both() on Topology::Any { #[unordered] for i in 0..4 {} }");
}

#[test]
fn every_lane_computes_the_range_of_an_inner_axis() {
    let nest = |range: &str| {
        format!(
            "for _ in 0..1 across blocks {{ for i in 0..4 across lanes {{ for j in {range} across lanes(8) {{ m[i][j] = 0.0; }} }} }}"
        )
    };
    check(&nest("0..a[i][0] as usize"));
    check(&nest("1..m[i][0] as usize"));
    check(&(nest("0..m[i][0] as usize") + "//~ E6032 the range of `j`"));
    for effect in [
        "y[i] = 1.0",
        "atomic_fetch_add_u32(count, 0, 1, AtomicOrdering::Relaxed)",
    ] {
        check(&(nest(&format!("0..({{ {effect}; 8 }})")) + "//~ E6032"));
    }
}
