//@ memory_word burst_port
#include <hls_burst_maxi.h>
// What global memory moves in one cycle: 64 aligned bytes.
template <class Lane> struct alignas(64) memory_word {
    static_assert(64 % sizeof(Lane) == 0, "the elements behind a burst port must divide 64 bytes: port again");
    static const int size = 64 / sizeof(Lane);
    Lane lane[size];
};
#ifdef OCL_PLAIN_ACCESSES
// `xilinx2intel` ports the plain accesses, since Intel's compiler makes bursts by itself.
template <class Lane> using burst_port = Lane *;
#else
template <class Lane> using burst_port = hls::burst_maxi<memory_word<Lane>>;
#endif
//@ word_range
// The longest bursts and the most that are outstanding, as the pragma of each burst port gives them.
const int read_burst_words = 8, open_reads = 128, write_burst_words = 64, open_writes = 16;

// Neighbouring words. In a stream of bursts, an empty range is the end.
struct word_range { long first; int count; };

template <class Lane> long word_number(long index) { return index * long(sizeof(Lane)) >> 6; }

// The most words that so many neighbouring elements can lie in.
template <class Lane> constexpr int words_spanned(int lanes) { return ((lanes - 1) * sizeof(Lane) + 63) / 64 + 1; }

// The words from the first lane in use to the last.
template <class Lane, int Lanes> word_range words_used(long first, const bool (&used)[Lanes]) {
#pragma HLS inline
    int low = -1, high = -1;
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        if (used[i]) high = i;
        if (used[Lanes - 1 - i]) low = Lanes - 1 - i;
    }
    const long from = word_number<Lane>(first + low);
    return {from, high < 0 ? 0 : int(word_number<Lane>(first + high) - from) + 1};
}
