//! The files that build a C++ port: a Makefile, and a configuration file for each kernel.

use super::Package;
use crate::dialect::link::Setting;
use crate::dialect::platform::Platform;
use crate::source::paths;

impl Package {
    /// The kernels that are linked.
    fn kernels(&self) -> impl Iterator<Item = &str> {
        self.link.iter().filter_map(|setting| match setting {
            Setting::Units { kernel, .. } => Some(&kernel[..]),
            _ => None,
        })
    }

    /// The name and the text of each.
    pub fn build_files(&self, platform: Option<&Platform>) -> Vec<(String, String)> {
        let plain = paths::plain_name(&self.stem);
        let missing =
            Platform::missing_banks().map(|(card, banks)| format!("MISSING_ON_{card} := {banks}\n"));
        let makefile = include_str!("runtime/build.mk")
            .replace(" @PLATFORM@", &platform.map(|it| format!(" {}", it.name())).unwrap_or_default())
            .replace("@MISSING@\n", &missing.collect::<String>())
            .replace("@KERNELS@", &Vec::from_iter(self.kernels()).join(" "))
            .replace("@PLAIN@", &plain)
            .replace("@PREREQUISITE@", &paths::make_prerequisite(&self.stem))
            .replace("@WORD@", &paths::shell_word(&self.stem))
            .replace("@RECIPE@", &paths::shell_word(&self.stem).replace('$', "$$"));
        let configs =
            self.kernels().map(|kernel| (format!("{plain}.{kernel}.cfg"), self.config(kernel, platform)));
        std::iter::once((format!("{}.mk", self.stem), makefile)).chain(configs).collect()
    }

    fn config(&self, kernel: &str, platform: Option<&Platform>) -> String {
        let platform = platform.map(|it| format!("platform={}\n", it.name())).unwrap_or_default();
        format!(
            "# Written by hlsport, for `v++ --compile --mode hls --config` and `hlsport analyze --hls-config`.\n\
             {platform}\n[hls]\nflow_target=vitis\nsyn.file={}.cpp\nsyn.top={kernel}\npackage.output.format=xo\n",
            self.stem
        )
    }
}
