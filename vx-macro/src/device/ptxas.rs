//! Where ptxas is installed, has it assemble the PTX, and warns of spilled registers (W1101).

use vx_core::device_crate::{DeviceCrate, Entry};
use vx_core::diagnostic::{Code, Diagnostic, Diagnostics};

use super::cache::Cache;
use super::environment::Environment;
use super::failure::{REPORT_IT, Result, ask, cannot, read, run, write};
use super::source::PTX_FILE;

/// Where vx has capped the registers for the sake of more blocks, so many bytes are a price that it chose.
const PLANNED_SPILL: u64 = 64;
const REPORT_FILE: &str = "report.txt";
const CUBIN_FILE: &str = "kernels.cubin";

/// The cubin, which is empty if there is no ptxas for the chip.
pub fn assemble(
    ptx: &str,
    device: &DeviceCrate,
    env: &Environment,
    cache: &Cache,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>> {
    // Its help names its version's chips. One too old or new for ours cannot speak for the driver.
    let chip = device.chip.to_string();
    let help = ask(
        env.command("ptxas").arg("--help"),
        "ask ptxas for its chips",
    )
    .unwrap_or_default();
    if !help.contains(&format!("'{chip}'")) {
        return Ok(Vec::new());
    }
    let folder = cache.get_or_fill("ptxas", (ptx, &help), |folder| {
        write(&folder.join(PTX_FILE), ptx)?;
        let mut ptxas = env.command("ptxas");
        ptxas
            .args(["--verbose", "--gpu-name", &chip])
            .arg(folder.join(PTX_FILE));
        ptxas.arg("--output-file").arg(folder.join(CUBIN_FILE));
        let output =
            run(&mut ptxas, "assemble the PTX").map_err(|failure| failure.help(REPORT_IT))?;
        write(
            &folder.join(REPORT_FILE),
            &String::from_utf8_lossy(&output.stderr),
        )
    })?;
    let report = read(&folder.join(REPORT_FILE))?;
    for entry in &device.entries {
        let allowed = entry.resident_blocks.map_or(0, |_| PLANNED_SPILL);
        if let Some(usage) = Usage::of(entry, &report).filter(|it| it.stored_bytes > allowed) {
            diagnostics.push(usage.warning(entry, &chip));
        }
    }
    let cubin = folder.join(CUBIN_FILE);
    std::fs::read(&cubin).map_err(cannot("read", &cubin))
}

/// What ptxas reports of one thread of a kernel.
struct Usage {
    registers: u64,
    stored_bytes: u64,
    loaded_bytes: u64,
}

impl Usage {
    fn of(entry: &Entry, report: &str) -> Option<Self> {
        let (_, section) = report.split_once(&format!("entry function '{}'", entry.symbol))?;
        let figure = |unit| section.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
        Some(Self {
            registers: figure(" registers")?,
            stored_bytes: figure(" bytes spill stores")?,
            loaded_bytes: figure(" bytes spill loads")?,
        })
    }

    fn warning(&self, entry: &Entry, chip: &str) -> Diagnostic {
        let Self {
            registers,
            stored_bytes,
            loaded_bytes,
        } = self;
        let Entry { kernel, lanes, .. } = entry;
        let message = format!(
            "`{kernel}` spills registers on {chip}: each of its {lanes} lanes has {registers}, and stores {stored_bytes} bytes and loads {loaded_bytes} in local memory"
        );
        Diagnostic::new(Code::W1101, entry.span, message).help(match entry.states_lanes {
            true => "keep fewer values live in a lane, or use fewer lanes: a block shares 65536 registers, at most 255 to a lane",
            false => "keep fewer values live in a lane, or split the kernel, as by computing a product's factors into tensors first",
        })
    }
}
