//! A file as people save it gives the same port as a clean one, and no byte outside an edit changes.

use bstr::ByteSlice;
use hlsport::dialect::Dialect;

use crate::laws;

const INTEL: &str = "\
// NOTE
#define SUM(n) \\
    for (int k = 0; k < n; k++) \\
        total += k;
__attribute__((task)) /* NOTE */
kernel void sum(global int *data, int n) {
    int total = 0, taps[2];
    #pragma unroll // NOTE
    for (int i = 0; i < 2; i++) taps[i] = i;
    #pragma ivdep safelen(2 + 2)
    #pragma max_concurrency 4
    while (n--)
        total += data[n] * taps[1];
    SUM(9)
    data[0] = total;
}
";

const XILINX: &str = "\
#include <clc.h>
kernel __attribute__((reqd_work_group_size(1, 1, 1))) /* NOTE */
void sum(global int *data, int n) {
    __attribute__((xcl_pipeline_loop))
    rows: for (int i = 0; i < n; i++) // NOTE
        __attribute__((opencl_unroll_hint(2))) cols: for (int j = 0; j < 4; j++)
            data[i] += j;
}
";

type Saving = fn(&[u8]) -> Vec<u8>;

const WAYS_TO_SAVE: [(&str, Saving); 7] = [
    ("a byte order mark", |text| [b"\xEF\xBB\xBF", text].concat()),
    ("CRLF", |text| text.replace("\n", "\r\n")),
    ("CR", |text| text.replace("\n", "\r")),
    ("tabs", |text| text.replace("    ", "\t")),
    ("GBK", |text| text.replace("NOTE", b"\xD2\xC6\xCE\xBB\xBC\xC4\xB4\xE6\xC6\xF7")),
    ("Latin-1", |text| text.replace("NOTE", b"caf\xE9")),
    ("no final newline", |text| text.trim_ascii_end().into()),
];

#[test]
fn porting_and_saving_commute() {
    let all_at_once: Saving =
        |text| [0, 1, 3, 4, 6].iter().fold(text.into(), |text, &way| WAYS_TO_SAVE[way].1(&text));
    for (clean, source) in [(INTEL, Dialect::Intel), (XILINX, Dialect::Xilinx)] {
        let expected = laws::hold(&laws::input(clean), source);
        assert_ne!(laws::text(&expected.there.input), clean);
        for (way, save) in WAYS_TO_SAVE.into_iter().chain([("all at once", all_at_once)]) {
            let found = laws::hold(&laws::input(save(clean.as_bytes())), source);
            for (found, expected) in [(&found.there, &expected.there), (&found.back, &expected.back)] {
                assert_eq!(
                    laws::bytes(&found.input).as_bstr(),
                    save(laws::bytes(&expected.input)).as_bstr(),
                    "{way}"
                );
            }
        }
    }
}

#[test]
fn lines_without_a_hint_stay_as_they_are() {
    let odd = b"kernel  void\tk (global int*a) {\x0c\r\n  int i=get_global_id(0);  \n#pragma unroll 2\r\n\t for(;i<9;i++)a[i]=0;/*\xFF*/}";
    let port = laws::port(&laws::input(&odd[..]), Dialect::Intel);
    let expected = odd.replace("#pragma unroll 2", "\t __attribute__((opencl_unroll_hint(2)))");
    assert_eq!(laws::bytes(&port.input).as_bstr(), expected.as_bstr());
}
