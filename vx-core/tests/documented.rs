//! What the error index says of the compiler.

use std::fs;
use std::path::Path;

use vx_core::diagnostic::Code;

#[test]
fn each_code_has_a_page_whose_case_gives_that_code_alone() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = root.join("src/errors").read_dir().unwrap();
    let index: String = files
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    for code in Code::ALL {
        let page = index.split_once(&format!("    {code}: \""));
        let (_, rest) = page.unwrap_or_else(|| panic!("{code} has no page"));
        let (case, _) = rest.split_once('"').unwrap();
        let output = fs::read_to_string(root.join(format!("tests/ui/{case}.stderr"))).unwrap();
        let is_headline = |line: &&str| line.starts_with("error") || line.starts_with("warning");
        let headlines: Vec<_> = output.lines().filter(is_headline).collect();
        let is_its_own = |line: &&str| line.contains(&format!("[{code}]"));
        assert!(
            !headlines.is_empty() && headlines.iter().all(is_its_own),
            "{code}: {output}"
        );
    }
}
