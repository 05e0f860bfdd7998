//! The headers that ship with Vitis and with its compiler.

/// Each text, with the names under which it is included.
const HEADERS: &[(&str, &str)] = &[
    ("ap_int.h hls_half.h", include_str!("headers/ap_int.h")),
    ("ap_fixed.h", "#include <ap_int.h>\n#include <complex>\n"),
    ("hls_stream.h", include_str!("headers/hls_stream.h")),
    ("hls_streamofblocks.h", include_str!("headers/hls_streamofblocks.h")),
    ("hls_directio.h", include_str!("headers/hls_directio.h")),
    ("hls_task.h", include_str!("headers/hls_task.h")),
    ("hls_burst_maxi.h", include_str!("headers/hls_burst_maxi.h")),
    ("hls_vector.h", include_str!("headers/hls_vector.h")),
    ("ap_axi_sdata.h", include_str!("headers/ap_axi_sdata.h")),
    ("ap_shift_reg.h", include_str!("headers/ap_shift_reg.h")),
    ("ap_utils.h etc/ap_utils.h hls_fence.h hls_print.h", include_str!("headers/ap_utils.h")),
    // Where `__overloads` is visible, so are the overloads of the maths functions.
    ("math.h", "#include <cmath>\n#ifdef __cplusplus\nstruct __overloads;\n#endif\n"),
    ("cmath float.h cfloat", include_str!("headers/math.h")),
    (
        "hls_math.h",
        "#include <math.h>\n#include <ap_int.h>\n#include <algorithm>\nnamespace hls { using std::min; using std::max; }\n",
    ),
    ("assert.h cassert", include_str!("headers/assert.h")),
    (
        "stddef.h cstddef stdint.h cstdint inttypes.h cinttypes limits.h climits stdbool.h stdio.h cstdio stdlib.h cstdlib \
         string.h cstring memory.h sys/types.h",
        include_str!("headers/stdint.h"),
    ),
    ("type_traits", include_str!("headers/type_traits.h")),
    ("limits", include_str!("headers/limits.h")),
    ("algorithm utility", include_str!("headers/algorithm.h")),
    ("array", include_str!("headers/array.h")),
    ("complex", include_str!("headers/complex.h")),
    ("iostream ostream iomanip", include_str!("headers/iostream.h")),
    // Kernels share headers with their hosts. What these declare is refused only where a kernel uses it.
    (
        "fstream sstream string vector map list deque queue set memory functional numeric iterator chrono thread random \
         bitset stdexcept unistd.h time.h ctime sys/time.h sys/stat.h fcntl.h errno.h ctype.h stdarg.h gmp.h mpfr.h \
         features.h stack ap_cint.h",
        "#include <stdint.h>\n",
    ),
];

/// The text that `#include <name>` stands for. Each text is read once, under the first of its names.
pub fn library_header(name: &str) -> Option<String> {
    let (names, text) = HEADERS.iter().find(|(names, _)| names.split(' ').any(|known| known == name))?;
    let first = names.split(' ').next()?;
    Some(if name == first { (*text).into() } else { format!("#include <{first}>\n") })
}
