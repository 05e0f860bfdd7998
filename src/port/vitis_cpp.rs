//! A port to Vitis HLS C++: new files beside the original, which stays as it is.

use super::{File, Options, Port};
use crate::cpp;
use crate::dialect::Design;
use crate::source::Diagnostic;

pub(super) fn port(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let package = cpp::port(original, &options.rules)?;
    let (stem, path) = (&package.stem, &original.unit.sources[original.unit.main].path);
    let files = vec![
        File::new(path.with_file_name(format!("{stem}.cpp")), &package.source[..]),
        File::new(path.with_file_name(package.header_name()), &package.header[..]),
        File::new(path.with_file_name(format!("{stem}.mk")), package.build_file()),
    ];
    let mut port = Port { link: package.link, ..Port::from_files(original, files) };
    port.findings.extend(package.findings);
    Ok(port)
}
