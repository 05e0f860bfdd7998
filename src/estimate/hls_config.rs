//! Reads the configuration file of Vitis HLS.

use std::path::Path;

use super::{Flow, Settings};
use crate::dialect::Dialect;
use crate::preprocess::Flags;
use crate::source::{Diagnostic, Sources, Span};

/// A configuration file of `v++ --mode hls`. Keys that change no schedule are passed over.
#[derive(Clone, Debug)]
pub struct HlsConfig {
    pub settings: Settings,
    /// From `syn.top` and `syn.cflags`.
    pub flags: Flags,
}

/// A line of the file.
struct Entry<'a> {
    key: &'a str,
    value: &'a str,
    span: Span,
}

impl HlsConfig {
    pub fn read(path: &Path) -> Result<HlsConfig, Diagnostic> {
        let (sources, file) = Sources::open(path)?;
        let text = String::from_utf8_lossy(&sources[file].bytes);
        let fault = |span, message: String| Diagnostic::error(message).at(sources.place(span));
        let (mut entries, mut start) = (Vec::new(), 0);
        let lines = sources[file].bytes.split(|byte| matches!(byte, b'\r' | b'\n'));
        for (line, bytes) in text.split(['\r', '\n']).zip(lines) {
            let span = Span::new(file, start, start + bytes.len());
            start += bytes.len() + 1;
            let line = line.trim_start_matches('\u{feff}').split('#').next().unwrap_or_default().trim();
            match line.split_once('=') {
                Some((key, _)) if key.contains(|letter: char| letter.is_ascii_uppercase()) => {
                    return Err(fault(span, format!("`{}` has capitals, and no key does", key.trim())));
                }
                Some((key, value)) => {
                    let key = key.trim();
                    entries.push(Entry {
                        key: key.strip_prefix("hls.").unwrap_or(key),
                        value: value.trim(),
                        span,
                    });
                }
                None if line.is_empty() || line.starts_with(['[', ';']) => {}
                None => return Err(fault(span, "expected `key=value` or `[section]`".into())),
            }
        }
        // The flow sets defaults and the clock scales its uncertainty, wherever they stand.
        entries.sort_by_key(|entry| !matches!(entry.key, "flow_target" | "clock" | "freqhz"));
        let mut config = HlsConfig { settings: Settings::new(Dialect::Xilinx), flags: Flags::default() };
        config.set_flow(Flow::Ip);
        for Entry { key, value, span } in entries {
            let refused = |expected| fault(span, format!("`{key}` takes {expected}, not `{value}`"));
            config.set(key, value).map_err(refused)?;
        }
        let beside = path.parent().unwrap_or(Path::new(""));
        config.flags.include_dirs.iter_mut().for_each(|folder| *folder = beside.join(&*folder));
        Ok(config)
    }

    fn set_flow(&mut self, flow: Flow) {
        let (own, kernel) = (&mut self.settings, Settings::new(Dialect::Xilinx));
        own.flow = flow;
        (own.memory_latency, own.widest_port, own.alignment) = match flow {
            Flow::Kernel => (kernel.memory_latency, kernel.widest_port, kernel.alignment),
            Flow::Ip => (0, 0, 1),
        };
    }

    /// Fails with what the key takes.
    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let own = &mut self.settings;
        let number = || value.parse::<u16>().map(u64::from).map_err(|_| "a whole number below 65,536");
        let switch = || match value.to_ascii_lowercase().as_str() {
            "1" | "true" | "on" | "auto" => Ok(true),
            "0" | "false" | "off" => Ok(false),
            _ => Err("`true` or `false`"),
        };
        match key {
            "part" | "platform" => own.part = value.to_ascii_lowercase(),
            "clock" => own.period = period(value).ok_or("a period or a frequency, as `4ns` or `250MHz`")?,
            "freqhz" => {
                let hertz = value.split(':').next().unwrap_or_default();
                own.period = period(&format!("{hertz}Hz")).or(period(hertz)).ok_or("a frequency in hertz")?;
            }
            "clock_uncertainty" => {
                let share = match value.strip_suffix('%') {
                    Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
                    None => {
                        value.trim_end_matches("ns").trim().parse().ok().map(|time: f64| time / own.period)
                    }
                };
                own.uncertainty =
                    share.filter(|it| (0.0..1.0).contains(it)).ok_or("a part of the period, as `27%`")?;
            }
            "flow_target" => self.set_flow(match value {
                "vitis" => Flow::Kernel,
                "vivado" => Flow::Ip,
                _ => return Err("`vitis` or `vivado`"),
            }),
            "syn.top" => self.flags.tops = vec![value.into()],
            "syn.cflags" => {
                let mut words = value.split_whitespace().map(|word| word.trim_matches('"'));
                while let Some(word) = words.next() {
                    let Some((option @ ("-D" | "-I"), joined)) = word.split_at_checked(2) else { continue };
                    let argument = if joined.is_empty() { words.next() } else { Some(joined) };
                    match (option, argument.ok_or("a word after each `-D` and `-I`")?) {
                        ("-D", define) => self.flags.defines.push(define.into()),
                        (_, folder) => self.flags.include_dirs.push(folder.into()),
                    }
                }
            }
            "syn.compile.pipeline_loops" => own.pipeline_threshold = number()?,
            "syn.compile.unsafe_math_optimizations" => own.reorders_floats = switch()?,
            "syn.unroll.tripcount_threshold" => own.unroll_threshold = number()?,
            "syn.array_partition.complete_threshold" => own.register_threshold = number()?,
            "syn.array_partition.throughput_driven" => own.partitions_for_throughput = switch()?,
            "syn.interface.m_axi_auto_max_ports" => own.has_port_for_each_pointer = switch()?,
            "syn.interface.m_axi_latency" => own.memory_latency = number()? as u32,
            "syn.interface.m_axi_min_bitwidth" => own.narrowest_port = number()? / 8,
            "syn.interface.m_axi_max_widen_bitwidth" => own.widest_port = number()? / 8,
            "syn.interface.m_axi_alignment_byte_size" => own.alignment = number()?,
            _ => {}
        }
        Ok(())
    }
}

/// In nanoseconds, which is also the unit of a bare number.
fn period(text: &str) -> Option<f64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let number: f64 = digits.trim().parse().ok()?;
    let period = match text[digits.len()..].to_ascii_lowercase().as_str() {
        "" | "ns" => number,
        "ps" => number / 1e3,
        "hz" => 1e9 / number,
        "mhz" => 1e3 / number,
        "ghz" => 1.0 / number,
        _ => return None,
    };
    (0.1..=1e6).contains(&period).then_some(period)
}
