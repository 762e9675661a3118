//! What the age of a driver means for programs.

use std::path::Path;

use offload_rt::image::Vendor;
use offload_rt::raw::Driver;

use super::report::Severity;

/// That of NVIDIA's driver 535, the oldest that liboffload is known to start on.
const OLDEST_CUDA: [u32; 2] = [12, 2];
/// The versions of `libhsa-runtime64` in ROCm 5.2, the oldest that is known to load code objects of version 5,
/// and in 6.1, the last that refuses those of version 6.
const OLDEST_ROCR: [u32; 2] = [1, 5];
const LAST_ROCR_WITHOUT_GENERIC_CODE: [u32; 2] = [1, 13];

/// The search itself says when one release of liboffload needs a newer driver.
pub(super) fn check(driver: &Driver) -> Option<(Severity, String)> {
    match driver.vendor() {
        Vendor::Nvidia => of_cuda(driver.version()?),
        // The version that it reports is the specification's, which was 1.1 for years.
        Vendor::Amd => of_rocr(&driver.path()?.canonicalize().ok()?),
    }
}

fn of_cuda(version: &str) -> Option<(Severity, String)> {
    (numbers(version.strip_prefix("CUDA ")?)? < OLDEST_CUDA).then(|| {
        let message = format!("NVIDIA's driver is for {version}, and liboffload may not start on it; update it to 535 (CUDA 12.2) or later");
        (Severity::Warning, message)
    })
}

fn of_rocr(file: &Path) -> Option<(Severity, String)> {
    let (_, suffix) = file.file_name()?.to_str()?.split_once(".so.")?;
    let (version, file) = (numbers(suffix)?, file.display());
    if version < OLDEST_ROCR {
        let message =
            format!("{file} is from before ROCm 5.2, and may not load the kernels; update ROCm");
        return Some((Severity::Warning, message));
    }
    (version <= LAST_ROCR_WITHOUT_GENERIC_CODE).then(|| {
        let message = format!(
            "{file} is from ROCm 6.1 or before, which cannot load code for a family such as gfx11-generic; \
             name the GPU's own architecture in `--gpu`, or update ROCm"
        );
        (Severity::Note, message)
    })
}

fn numbers(text: &str) -> Option<[u32; 2]> {
    let mut numbers = text.split('.').map(|it| it.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_drivers_are_remarked_on() {
        let severity = |found: Option<(Severity, String)>| found.map(|it| it.0);
        assert!(severity(of_cuda("CUDA 11.8")) == Some(Severity::Warning));
        assert!(
            ["CUDA 12.2", "CUDA 12.10", "CUDA 13.0"]
                .map(of_cuda)
                .iter()
                .all(Option::is_none)
        );
        let rocr = |suffix: &str| {
            severity(of_rocr(Path::new(&format!(
                "/opt/libhsa-runtime64.so.{suffix}"
            ))))
        };
        assert!(rocr("1.4.40500") == Some(Severity::Warning));
        assert!(["1.5.0", "1.13.60102"].map(rocr) == [Some(Severity::Note); 2]);
        assert!(["1.15.0", "1"].map(rocr) == [None; 2]);
    }
}
