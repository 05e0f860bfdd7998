//@ load_request address_stream loaded_lanes load_stream request_element end_requests
// The neighbouring elements that one iteration reads. Lane 0 is the element `first`.
template <int Lanes> struct load_request { long first; bool used[Lanes], is_end; };
template <class Lane, int Lanes> struct loaded_lanes { Lane lane[Lanes]; uchar first; };
template <int Lanes> using address_stream = hls::stream<load_request<Lanes>>;
template <class Lane, int Lanes> using load_stream = hls::stream<loaded_lanes<Lane, Lanes>>;

template <int Lanes> void want(load_request<Lanes> &request, int lane, long index) {
#pragma HLS inline
    request.first = index - lane;
    request.used[lane] = true;
}
template <int Lanes> void request_element(address_stream<Lanes> &requests, long index) {
#pragma HLS inline
    load_request<Lanes> request = {};
    want(request, 0, index);
    requests.write(request);
}
template <int Lanes> void end_requests(address_stream<Lanes> &requests) {
#pragma HLS inline
    load_request<Lanes> request = {};
    request.is_end = true;
    requests.write(request);
}
//@ want_next element_at
// For elements that lie close together in no fixed pattern. The first that an iteration wants is its lowest.
template <int Lanes> void want_next(load_request<Lanes> &request, long index) {
#pragma HLS inline
    want(request, request.used[0] ? int(index - request.first) : 0, index);
}
template <class Lane, int Lanes> Lane element_at(const loaded_lanes<Lane, Lanes> &lanes, long index) {
#pragma HLS inline
    return lanes.lane[uchar(index - lanes.first)];
}
//@ want_several joined
// For a field that is wider than a lane.
template <int Count, int Lanes> void want_several(load_request<Lanes> &request, int lane, long index) {
#pragma HLS inline
    for (int i = 0; i < Count; i++) {
#pragma HLS unroll
        want(request, lane + i, index + i);
    }
}
template <class Bits, class Lane, int Lanes> Bits joined(const loaded_lanes<Lane, Lanes> &lanes, int lane) {
#pragma HLS inline
    Bits bits = 0;
    for (int i = 0; i < int(sizeof(Bits) / sizeof(Lane)); i++) {
#pragma HLS unroll
        bits |= Bits(lanes.lane[lane + i]) << (8 * sizeof(Lane) * i);
    }
    return bits;
}
//@ next_element
template <class Lane, int Lanes> Lane next_element(load_stream<Lane, Lanes> &loads) {
#pragma HLS inline
    return loads.read().lane[0];
}
//@ load_used
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> loaded_lanes<Lane, Lanes> load_used(const Lane *port, const load_request<Lanes> &request) {
    loaded_lanes<Lane, Lanes> lanes = {};
    lanes.first = uchar(request.first);
    for (int i = 0; i < Lanes; i++)
        if (request.used[i]) lanes.lane[i] = port[request.first + i];
    return lanes;
}
#endif
//@ load_step steps_ahead_for join_burst fetch_words pick_lanes
// How one request is served: `count` new words go into a ring from `slot` on, and the lanes start at `start`.
struct load_step { ushort start; uchar slot, count; bool is_end; };

// The words that may still grow into a longer burst, and for how many requests they have waited.
struct open_burst { word_range words; int age; };

// The steps by which a load runs ahead of the computation, and the most words that those can ask for.
constexpr int steps_ahead_for(int most) { return most == 1 ? 224 : 448 / most; }
constexpr int words_ahead_for(int most) { return most == 1 ? 256 : 512; }

// Adds the `fresh` words of one request, whose lanes span at most `Most`. A burst is closed after 64 requests or 256
// words' worth. The FIFOs of steps hold more than that, so no step waits for an open burst.
template <int Most> void join_burst(open_burst &open, word_range fresh, bool is_end, hls::stream<word_range> &bursts) {
#pragma HLS inline
    const int patience = Most > 4 ? 256 / Most : 64, count = open.words.count;
    const bool is_apart = fresh.first != open.words.first + count || count + fresh.count > read_burst_words;
    if (count > 0 && (is_end || open.age == patience || (fresh.count > 0 && is_apart))) {
        bursts.write(open.words);
        open.words.count = 0;
    }
    if (open.words.count == 0) open.words.first = fresh.first, open.age = 0;
    open.words.count += fresh.count;
    open.age++;
}

// Keeps up to `open_reads` requests of all loads under way, and hands each word to the load that asked for it.
template <class Lane, int Loads>
void fetch_words(burst_port<Lane> port, hls::stream<word_range> (&bursts)[Loads], hls::stream<memory_word<Lane>> (&words)[Loads]) {
    uchar owners[open_reads], counts[open_reads];
#pragma HLS array_partition variable=owners complete
#pragma HLS array_partition variable=counts complete
    uchar asked = 0, served = 0, taken = 0, ended = 0;
    while (ended < Loads || asked != served) {
#pragma HLS pipeline II=1 style=flp
        const bool is_idle = asked == served, has_room = uchar(asked - served) < open_reads;
        word_range burst = {0, 0};
        int owner = -1;
        for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
            if (has_room && owner < 0 && ((Loads == 1 && is_idle) || !bursts[load].empty())) owner = load, burst = bursts[load].read();
        }
        if (burst.count > 0) {
            port.read_request(burst.first, burst.count);
            owners[asked % open_reads] = owner, counts[asked % open_reads] = burst.count;
            asked++;
        } else if (owner >= 0) {
            ended++;
        }
        if (!is_idle) {
            const memory_word<Lane> word = port.read();
            for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
                if (load == owners[served % open_reads]) words[load].write(word);
            }
            if (++taken == counts[served % open_reads]) taken = 0, served++;
        }
    }
}

// Takes in a word a cycle, and gives out the lanes of a request once its words are there. Keeps at least `Kept` words.
template <int Kept, class Lane, int Lanes>
void pick_lanes(hls::stream<load_step> &steps, hls::stream<memory_word<Lane>> &words, load_stream<Lane, Lanes> &loads) {
    const int size = memory_word<Lane>::size, most = words_spanned<Lane>(Lanes);
    constexpr int banks = most <= 2 ? most : most <= 4 ? 4 : 8, slots = Kept > banks ? Kept : banks;
    memory_word<Lane> ring[slots] = {};
#pragma HLS array_partition variable=ring cyclic factor=banks
    load_step step = {};
    while (!step.is_end) {
#pragma HLS pipeline II=1 style=flp
        if (step.count == 0) step = steps.read();
        if (step.count > 0) ring[step.slot++ % slots] = words.read(), step.count--;
        if (step.count == 0 && !step.is_end) {
            loaded_lanes<Lane, Lanes> lanes;
            lanes.first = uchar(step.start);
            for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
                const uint place = step.start + i;
                lanes.lane[i] = ring[place / size % slots].lane[place % size];
            }
            loads.write(lanes);
        }
    }
}
//@ missing_words
// The words in `used` that are not among those `held` for the request before. Then these are held.
inline word_range missing_words(word_range &held, word_range used) {
#pragma HLS inline
    const long end = used.first + used.count, held_end = held.first + held.count;
    word_range fresh = used;
    if (used.first >= held.first && used.first < held_end) fresh = {held_end, end > held_end ? int(end - held_end) : 0};
    else if (end > held.first && end <= held_end && used.count > 0) fresh.count = int(held.first - used.first);
    if (used.count > 0) held = used;
    return fresh;
}
//@ OCL_PLAIN_READER
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void read_each(Lane *port, address_stream<Lanes> &requests, load_stream<Lane, Lanes> &loads) {
    for (;;) {
        const load_request<Lanes> request = requests.read();
        if (request.is_end) break;
        loads.write(load_used(port, request));
    }
}
#define OCL_PLAIN_READER(name) \
    template <class Lane, int Lanes, int Loads> \
    void name(Lane *port, address_stream<Lanes> (&requests)[Loads], load_stream<Lane, Lanes> (&loads)[Loads]) { \
        _Pragma("HLS dataflow") for (int load = 0; load < Loads; load++) { \
            _Pragma("HLS unroll") read_each(port, requests[load], loads[load]); \
        } \
    }
#endif
//@ read_words
// Finds the words that each request needs and the `Keeper` lacks, and joins neighbours into bursts.
template <class Keeper, class Lane, int Lanes>
void plan_reads(address_stream<Lanes> &requests, hls::stream<word_range> &bursts, hls::stream<load_step> &steps) {
    Keeper keeper = {};
    open_burst open = {};
    for (bool is_end = false; !is_end;) {
#pragma HLS pipeline II=1 style=flp
        const load_request<Lanes> request = requests.read();
        const word_range fresh = keeper.missing(words_used<Lane>(request.first, request.used));
        is_end = request.is_end;
        join_burst<words_spanned<Lane>(Lanes)>(open, fresh, is_end, bursts);
        steps.write({ushort(request.first), uchar(fresh.first), uchar(fresh.count), is_end});
    }
    bursts.write({0, 0});
}

// Serves the loads of one buffer through one port. Each runs ahead of the computation by itself.
template <class Keeper, class Lane, int Lanes, int Loads>
void read_words(burst_port<Lane> port, address_stream<Lanes> (&requests)[Loads], load_stream<Lane, Lanes> (&loads)[Loads]) {
#pragma HLS dataflow
    static_assert(Lanes * sizeof(Lane) <= 256, "one load has at most 256 bytes: port again");
    // Where loads share the port, `words` has room for all that `steps` can ask for, so that none holds up another.
    constexpr int most = words_spanned<Lane>(Lanes);
    constexpr int steps_ahead = steps_ahead_for(most), words_ahead = Loads > 1 ? words_ahead_for(most) : 2;
    hls::stream<word_range> bursts[Loads];
    hls::stream<load_step> steps[Loads];
    hls::stream<memory_word<Lane>> words[Loads];
#pragma HLS stream variable=bursts depth=16
#pragma HLS stream variable=steps depth=steps_ahead
#pragma HLS stream variable=words depth=words_ahead
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        plan_reads<Keeper, Lane>(requests[load], bursts[load], steps[load]);
    }
    fetch_words<Lane>(port, bursts, words);
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        pick_lanes<Keeper::words>(steps[load], words[load], loads[load]);
    }
}
//@ read_bursts
#ifdef OCL_PLAIN_ACCESSES
OCL_PLAIN_READER(read_bursts)
#else
// Keeps the words of the request before.
struct last_words {
    static const int words = 1;
    word_range held;
    word_range missing(word_range used) {
#pragma HLS inline
        return missing_words(held, used);
    }
};

template <class Lane, int Lanes, int Loads>
void read_bursts(burst_port<Lane> port, address_stream<Lanes> (&requests)[Loads], load_stream<Lane, Lanes> (&loads)[Loads]) {
#pragma HLS inline
    read_words<last_words>(port, requests, loads);
}
#endif
//@ read_table
#ifdef OCL_PLAIN_ACCESSES
OCL_PLAIN_READER(read_table)
#else
// Keeps the last word for each of its slots. The tags run ahead of the words, so a miss holds nothing up.
struct table_words {
    static const int words = 64;
    long tags[words];
    ulong filled;
    word_range missing(word_range used) {
#pragma HLS inline
#pragma HLS array_partition variable=tags complete
        const uchar slot = uchar(used.first) % words;
        const bool is_missing = used.count > 0 && !((filled >> slot & 1) && tags[slot] == used.first);
        if (is_missing) tags[slot] = used.first, filled |= 1ul << slot;
        return {used.first, int(is_missing)};
    }
};

// Like `read_bursts`, but each load copies the words that it has used on chip, so it fetches a small table once.
template <class Lane, int Loads>
void read_table(burst_port<Lane> port, address_stream<1> (&requests)[Loads], load_stream<Lane, 1> (&loads)[Loads]) {
#pragma HLS inline
    read_words<table_words>(port, requests, loads);
}
#endif
//@ read_lanes read_element
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> loaded_lanes<Lane, Lanes> read_lanes(Lane *port, const load_request<Lanes> &request) {
    return load_used(port, request);
}
#else
// Reads where the computation stands, for addresses that cannot be known ahead. It takes a cycle for each word.
template <class Lane, int Lanes> loaded_lanes<Lane, Lanes> read_lanes(burst_port<Lane> port, const load_request<Lanes> &request) {
#pragma HLS inline
    const int size = memory_word<Lane>::size, most = words_spanned<Lane>(Lanes);
    const word_range used = words_used<Lane>(request.first, request.used);
    memory_word<Lane> words[most] = {};
#pragma HLS array_partition variable=words complete dim=0
    if (used.count > 0) port.read_request(used.first, used.count);
    for (int i = 0; i < most; i++) {
#pragma HLS unroll
        if (i < used.count) words[i] = port.read();
    }
    loaded_lanes<Lane, Lanes> lanes = {};
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        const uint place = uint(request.first - used.first * size) + i;
        lanes.lane[i] = words[place / size < most ? place / size : 0].lane[place % size];
    }
    return lanes;
}
#endif
template <class Lane> Lane read_element(burst_port<Lane> port, long index) {
#pragma HLS inline
    load_request<1> request = {};
    want(request, 0, index);
    return read_lanes(port, request).lane[0];
}
