//! What Vitis's linker refuses, some of it only after hours.

use std::collections::{BTreeMap, BTreeSet};

use super::Validator;
use super::hls::bundles;
use crate::dialect::Target;
use crate::dialect::link::{self, Port, Setting};
use crate::dialect::platform::Bank;
use crate::sema::FunctionId;

pub(super) fn validate(validator: &mut Validator) {
    let design = validator.design;
    // The check refuses settings that cannot be read, and names the line.
    let settings = link::beside(&design.unit).unwrap_or_default();
    let (mut banks, mut depths, mut linked) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for setting in &settings {
        match setting {
            Setting::Units { kernel, .. } => _ = linked.insert(kernel),
            Setting::Memory { port, bank } => _ = banks.insert(port, &bank[..]),
            Setting::Stream { from, depth, .. } => depths.extend(depth.map(|depth| (from, depth))),
        }
    }
    let mut crowds = BTreeMap::<Option<&str>, Vec<FunctionId>>::new();
    for (id, kernel) in design.kernels().filter(|(_, it)| linked.is_empty() || linked.contains(&it.name)) {
        let (name, at) = (&kernel.name, kernel.name_token);
        if kernel.parameters.is_empty() && design.kernel_shape(id).is_autorun {
            validator.error(at, format!("`{name}` has no port at all, so it cannot be linked"));
        }
        for unit in
            (1..=link::unit_count(&settings, name)).map(|number| link::unit_name(&settings, name, number))
        {
            if name.len() + 1 + unit.len() > link::LONGEST_NAME {
                validator.error(
                    at,
                    format!("the linker has no room for the name `{name}` with that of its compute unit"),
                );
            }
            let port = |var| Port { unit: unit.clone(), argument: design.vars[var].name.clone() };
            for (var, depth) in
                kernel.parameters.iter().filter_map(|&var| Some((var, *depths.get(&port(var))?)))
            {
                if depth != Target::pipe_depth(depth) || !Target::PIPE_DEPTHS.contains(&depth) {
                    let message = format!(
                        "`{}` needs {depth} places, and the linker's FIFOs have a power of two from {} to {}",
                        design[var].name,
                        Target::PIPE_DEPTHS.start(),
                        Target::PIPE_DEPTHS.end()
                    );
                    validator.error(design[var].name_token, message);
                }
            }
            let mut of_bundles = BTreeMap::<String, BTreeSet<&str>>::new();
            for (var, bundle) in bundles(design, id) {
                of_bundles.entry(bundle).or_default().extend(banks.get(&port(var)));
            }
            for (bundle, own) in of_bundles {
                if own.len() > 1 {
                    validator.error(
                        at,
                        format!("the arguments on the bundle `{bundle}` of `{name}` are in different banks"),
                    );
                }
                crowds.entry(own.first().copied()).or_default().push(id);
            }
        }
    }
    for (bank, ports) in crowds.into_iter().filter(|(_, ports)| ports.len() as u64 > Bank::MOST_PORTS) {
        let bank = bank.map_or("the default bank".into(), |name| format!("`{name}`"));
        let message = format!(
            "{} ports are on {bank}, and the linker joins at most {} to one",
            ports.len(),
            Bank::MOST_PORTS
        );
        validator.error(design[ports[Bank::MOST_PORTS as usize]].name_token, message);
    }
}
