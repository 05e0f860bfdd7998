//@ read_window
#ifdef OCL_PLAIN_ACCESSES
OCL_PLAIN_READER(read_window)
#else
const int line_words = 512;

// The last two runs of neighbours among the words that have entered a line buffer, and how many have entered in all.
struct line_contents { word_range latest, earlier; ushort total; };

// The new words of each load in one iteration. They come from memory, or from its line buffer at `from`.
template <int Loads> struct window_step { ushort from[Loads]; uchar count[Loads], most; bool is_in_line[Loads], is_end; };

inline void enter_line(line_contents &line, word_range fresh) {
#pragma HLS inline
    if (fresh.count > 0 && fresh.first != line.latest.first + line.latest.count) {
        line.earlier = line.latest;
        line.latest = {fresh.first, 0};
    }
    // Older words have been overwritten.
    const int lost = line.latest.count + fresh.count > line_words ? line.latest.count + fresh.count - line_words : 0;
    line.latest = {line.latest.first + lost, line.latest.count + fresh.count - lost};
    line.total += fresh.count;
}

// How many words have entered `line` from the first of `wanted` on. 0 if it lacks one of them.
inline int age_in_line(const line_contents &line, word_range wanted) {
#pragma HLS inline
    const long end = wanted.first + wanted.count;
    const long latest_end = line.latest.first + line.latest.count, earlier_end = line.earlier.first + line.earlier.count;
    if (wanted.first >= line.latest.first && end <= latest_end) return int(latest_end - wanted.first);
    const bool is_earlier = wanted.first >= line.earlier.first && end <= earlier_end;
    return is_earlier ? int(earlier_end - wanted.first) + line.latest.count : 0;
}

template <class Lane, int Lanes, int Loads>
void plan_window(address_stream<Lanes> (&requests)[Loads], hls::stream<word_range> (&bursts)[Loads],
                 hls::stream<load_step> (&steps)[Loads], hls::stream<window_step<Loads>> &moves) {
    word_range held[Loads] = {};
    open_burst open[Loads] = {};
    line_contents lines[Loads] = {};
#pragma HLS array_partition variable=held complete
#pragma HLS array_partition variable=open complete
#pragma HLS array_partition variable=lines complete
    for (bool is_end = false; !is_end;) {
#pragma HLS pipeline II=1 style=flp
        window_step<Loads> move = {};
        word_range passed = {0, 0};
        for (int load = Loads - 1; load >= 0; load--) {
#pragma HLS unroll
            const load_request<Lanes> request = requests[load].read();
            const word_range fresh = missing_words(held[load], words_used<Lane>(request.first, request.used));
            enter_line(lines[load], passed);
            // Words are passed on one a cycle, so a load can have one of this iteration no sooner than the load above.
            const int age = age_in_line(lines[load], fresh);
            const bool is_in_line = age > 0 && age >= passed.count && age <= line_words;
            is_end = request.is_end;
            join_burst<words_spanned<Lane>(Lanes)>(open[load], {fresh.first, is_in_line ? 0 : fresh.count}, is_end, bursts[load]);
            steps[load].write({ushort(request.first), uchar(fresh.first), uchar(fresh.count), is_end});
            move.from[load] = lines[load].total - age, move.count[load] = fresh.count, move.is_in_line[load] = is_in_line;
            if (fresh.count > move.most) move.most = fresh.count;
            passed = fresh;
        }
        move.is_end = is_end;
        if (move.most > 0 || is_end) moves.write(move);
    }
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        bursts[load].write({0, 0});
    }
}

// Gives each load its words, and puts them into the line buffer of the load below.
template <class Lane, int Loads>
void pass_words(hls::stream<window_step<Loads>> &moves, hls::stream<memory_word<Lane>> (&fetched)[Loads],
                hls::stream<memory_word<Lane>> (&words)[Loads]) {
    memory_word<Lane> lines[Loads - 1][line_words];
    ushort totals[Loads - 1] = {};
#pragma HLS array_partition variable=lines complete dim=1
#pragma HLS array_partition variable=totals complete
    window_step<Loads> move = {};
    for (int done = 0; !move.is_end; done++) {
#pragma HLS pipeline II=1 style=flp
        if (done >= move.most) move = moves.read(), done = 0;
        for (int load = Loads - 1; load >= 0; load--) {
#pragma HLS unroll
            if (done < move.count[load]) {
                memory_word<Lane> word;
                if (load < Loads - 1 && move.is_in_line[load]) word = lines[load][(move.from[load] + done) % line_words];
                else word = fetched[load].read();
                if (load > 0) lines[load - 1][totals[load - 1]++ % line_words] = word;
                words[load].write(word);
            }
        }
    }
}

// Like `read_bursts`, for loads that each make one request in every iteration, in the order of their addresses.
// A load takes a word from a line buffer if the load above it has had that word lately, as in the rows of a stencil.
template <class Lane, int Lanes, int Loads>
void read_window(burst_port<Lane> port, address_stream<Lanes> (&requests)[Loads], load_stream<Lane, Lanes> (&loads)[Loads]) {
#pragma HLS dataflow
    static_assert(Lanes * sizeof(Lane) <= 256, "one load has at most 256 bytes: port again");
    constexpr int most = words_spanned<Lane>(Lanes);
    constexpr int steps_ahead = steps_ahead_for(most), words_ahead = words_ahead_for(most);
    hls::stream<word_range> bursts[Loads];
    hls::stream<load_step> steps[Loads];
    hls::stream<window_step<Loads>> moves;
    hls::stream<memory_word<Lane>> fetched[Loads], words[Loads];
#pragma HLS stream variable=bursts depth=16
#pragma HLS stream variable=steps depth=steps_ahead
#pragma HLS stream variable=moves depth=steps_ahead
#pragma HLS stream variable=fetched depth=words_ahead
    plan_window<Lane>(requests, bursts, steps, moves);
    fetch_words<Lane>(port, bursts, fetched);
    pass_words<Lane>(moves, fetched, words);
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        pick_lanes<1>(steps[load], words[load], loads[load]);
    }
}
#endif
