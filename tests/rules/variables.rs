//! Variables at program scope, on their way to Intel.

use hlsport::Target;
use hlsport::check::{self, Outcome};
use hlsport::dialect::Dialect;
use hlsport::port::{Options, Status};

use crate::laws::input;

const SHARED: &str = "#define ROWS 3
global int calls, history[ROWS][4];
global short unset;
const int weights[2] = {3, 5};
int second(constant int *table) { return table[1] + unset; }
void remember(int value) { history[calls++ % ROWS][1] = value; }
__attribute__((reqd_work_group_size(1, 1, 1), xcl_zero_global_work_offset))
kernel void tally(global int *restrict out, int value) {
    out[0] = history[0][1] ^ calls;
    remember(value ^ second(weights));
    out[1] = history[0][1];
}
";

#[test]
fn variables_become_buffers_or_constants_and_the_check_supplies_the_buffers() {
    let port = hlsport::port(&input(SHARED), &Options::new(Target::Intel)).unwrap();
    assert_eq!(port.status(), Status::Ported, "{:?}", port.findings);
    assert_eq!(port.verdict.as_ref().unwrap().outcome, Outcome::Tested, "{:?}", port.verdict);
    let text = String::from_utf8(port.files[0].text.clone()).unwrap();
    assert!(text.contains("int value, global int *calls, global int (*history)[4])"), "{text}");
    assert!(
        port.findings.iter().any(|it| it.help.as_ref().is_some_and(|help| help.contains("4 and 48 bytes")))
    );

    // The buffers last from one launch to the next, so a port that forgets is found.
    let forgetful = input(text.replace("calls[0]++ % ROWS", "calls[0] % ROWS")).read(Dialect::Intel).unwrap();
    let original = input(SHARED).read(Dialect::Xilinx).unwrap();
    let verdict = hlsport::compare(&original, &forgetful, &check::Options::default()).unwrap();
    assert_eq!(verdict.outcome, Outcome::Different);
}
