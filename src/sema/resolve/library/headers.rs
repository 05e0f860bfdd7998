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
    ("hls_math.h", include_str!("headers/hls_math.h")),
    ("utils/x_hls_utils.h hls/utils/x_hls_utils.h", include_str!("headers/x_hls_utils.h")),
    ("hls_video.h hls_video_mem.h hls/hls_video_mem.h hls_opencv.h", include_str!("headers/hls_video.h")),
    ("ap_cint.h", include_str!("headers/ap_cint.h")),
    ("assert.h cassert", include_str!("headers/assert.h")),
    (
        "stddef.h cstddef stdint.h cstdint inttypes.h cinttypes limits.h climits stdbool.h stdio.h cstdio \
         string.h cstring memory.h",
        include_str!("headers/stdint.h"),
    ),
    (
        "endian.h stdlib.h cstdlib sys/types.h string fstream sstream arpa/inet.h netinet/in.h netinet/ip.h sys/socket.h",
        include_str!("headers/endian.h"),
    ),
    ("type_traits", include_str!("headers/type_traits.h")),
    ("limits", include_str!("headers/limits.h")),
    ("algorithm utility numeric functional", include_str!("headers/algorithm.h")),
    ("array", include_str!("headers/array.h")),
    ("complex", include_str!("headers/complex.h")),
    ("iostream ostream iomanip", include_str!("headers/iostream.h")),
    // Kernels share headers with their hosts. What these declare is refused only where a kernel uses it.
    (
        "any atomic bitset cctype cerrno cfenv chrono clocale condition_variable csignal cstdarg cstdbool ctime \
         deque exception future initializer_list ios iosfwd istream iterator list locale map memory mutex new \
         optional queue random ratio regex set stack stdexcept streambuf thread tuple typeinfo unordered_map \
         unordered_set valarray vector alloca.h conio.h ctype.h dirent.h errno.h fcntl.h features.h fenv.h \
         getopt.h gmp.h malloc.h mpfr.h omp.h pthread.h sds_lib.h signal.h stdarg.h strings.h sys/ioctl.h \
         sys/mman.h sys/resource.h sys/stat.h sys/time.h time.h unistd.h",
        "#include <stdint.h>\n",
    ),
    // So is what AMD's other libraries declare. Many kernels include them only for the headers that they bring.
    ("hls_np_channel.h hls_dds.h hls_fft.h hls_fir.h", "#include <ap_fixed.h>\n#include <hls_stream.h>\n"),
    (
        "ap_float.h hls_dsp.h hls_dsp_builtins.h hls_linear_algebra.h hls_x_complex.h utils/x_hls_defines.h",
        "#include <hls_math.h>\n#include <hls_stream.h>\n",
    ),
];

/// The text that `#include <name>` stands for. Each text is read once, under the first of its names.
pub fn library_header(name: &str) -> Option<String> {
    // Some projects name a header by its place in an installation.
    let name = if name.contains("Xilinx") { name.rsplit(['/', '\\']).next()? } else { name };
    let (names, text) = HEADERS.iter().find(|(names, _)| names.split(' ').any(|known| known == name))?;
    let first = names.split(' ').next()?;
    Some(if name == first { (*text).into() } else { format!("#include <{first}>\n") })
}
