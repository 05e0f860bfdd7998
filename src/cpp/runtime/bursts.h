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
const int read_burst_words = 16, open_reads = 64, write_burst_words = 64, open_writes = 16;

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
//@ load_request address_stream loaded_lanes load_stream request_element end_requests
// The neighbouring elements that one iteration reads. Lane 0 is the element `first`.
template <int Lanes> struct load_request { long first; bool used[Lanes], is_end; };
template <class Lane, int Lanes> struct loaded_lanes { Lane lane[Lanes]; };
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
//@ next_element
template <class Lane, int Lanes> Lane next_element(load_stream<Lane, Lanes> &loads) {
#pragma HLS inline
    return loads.read().lane[0];
}
//@ load_used
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> loaded_lanes<Lane, Lanes> load_used(const Lane *port, const load_request<Lanes> &request) {
    loaded_lanes<Lane, Lanes> lanes = {};
    for (int i = 0; i < Lanes; i++)
        if (request.used[i]) lanes.lane[i] = port[request.first + i];
    return lanes;
}
#endif
//@ read_bursts
// How one request is served: `count` new words go into a ring from `slot` on, and the lanes start at `start`.
struct load_step { ushort start; uchar slot, count; bool is_end; };

// Finds the words that each request needs beyond those of the one before, and joins neighbours into bursts.
// A burst is closed after `Patience` requests. `steps` holds more than that, so no step waits for an open burst.
template <class Lane, int Patience, int Lanes>
void plan_reads(address_stream<Lanes> &requests, hls::stream<word_range> &bursts, hls::stream<load_step> &steps) {
    word_range held = {0, 0}, burst = {0, 0};
    int age = 0;
    for (bool is_end = false; !is_end;) {
#pragma HLS pipeline II=1 style=flp
        const load_request<Lanes> request = requests.read();
        const word_range used = words_used<Lane>(request.first, request.used);
        const long end = used.first + used.count, held_end = held.first + held.count;
        word_range fresh = used;
        if (used.first >= held.first && used.first < held_end) fresh = {held_end, end > held_end ? int(end - held_end) : 0};
        else if (end > held.first && end <= held_end && used.count > 0) fresh.count = int(held.first - used.first);
        if (used.count > 0) held = used;

        is_end = request.is_end;
        const bool is_apart = fresh.first != burst.first + burst.count || burst.count + fresh.count > read_burst_words;
        if (burst.count > 0 && (is_end || age == Patience || (fresh.count > 0 && is_apart))) {
            bursts.write(burst);
            burst.count = 0;
        }
        if (burst.count == 0) burst.first = fresh.first, age = 0;
        burst.count += fresh.count;
        age++;
        steps.write({ushort(request.first), uchar(fresh.first), uchar(fresh.count), is_end});
    }
    bursts.write({0, 0});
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

// Takes in a word a cycle, and gives out the lanes of a request once its words are there.
template <class Lane, int Lanes>
void pick_lanes(hls::stream<load_step> &steps, hls::stream<memory_word<Lane>> &words, load_stream<Lane, Lanes> &loads) {
    const int size = memory_word<Lane>::size, most = words_spanned<Lane>(Lanes);
    const int slots = most <= 2 ? most : most <= 4 ? 4 : 8;
    memory_word<Lane> ring[slots] = {};
#pragma HLS array_partition variable=ring complete dim=0
    load_step step = {};
    while (!step.is_end) {
#pragma HLS pipeline II=1 style=flp
        if (step.count == 0) step = steps.read();
        if (step.count > 0) ring[step.slot++ % slots] = words.read(), step.count--;
        if (step.count == 0 && !step.is_end) {
            loaded_lanes<Lane, Lanes> lanes;
            for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
                const uint place = step.start + i;
                lanes.lane[i] = ring[place / size % slots].lane[place % size];
            }
            loads.write(lanes);
        }
    }
}

#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void read_each(Lane *port, address_stream<Lanes> &requests, load_stream<Lane, Lanes> &loads) {
    for (;;) {
        const load_request<Lanes> request = requests.read();
        if (request.is_end) break;
        loads.write(load_used(port, request));
    }
}
template <class Lane, int Lanes, int Loads>
void read_bursts(Lane *port, address_stream<Lanes> (&requests)[Loads], load_stream<Lane, Lanes> (&loads)[Loads]) {
#pragma HLS dataflow
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        read_each(port, requests[load], loads[load]);
    }
}
#else
// Serves the loads of one buffer through one port. Each runs ahead of the computation by itself.
template <class Lane, int Lanes, int Loads>
void read_bursts(burst_port<Lane> port, address_stream<Lanes> (&requests)[Loads], load_stream<Lane, Lanes> (&loads)[Loads]) {
#pragma HLS dataflow
    static_assert(Lanes * sizeof(Lane) <= 256, "one load has at most 256 bytes: port again");
    // Where loads share the port, `words` has room for all that `steps` can ask for, so that none holds up another.
    constexpr int most = words_spanned<Lane>(Lanes), steps_ahead = 448 / most, words_ahead = Loads > 1 ? 512 : 2;
    hls::stream<word_range> bursts[Loads];
    hls::stream<load_step> steps[Loads];
    hls::stream<memory_word<Lane>> words[Loads];
#pragma HLS stream variable=bursts depth=16
#pragma HLS stream variable=steps depth=steps_ahead
#pragma HLS stream variable=words depth=words_ahead
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        plan_reads<Lane, 256 / most>(requests[load], bursts[load], steps[load]);
    }
    fetch_words<Lane>(port, bursts, words);
    for (int load = 0; load < Loads; load++) {
#pragma HLS unroll
        pick_lanes(steps[load], words[load], loads[load]);
    }
}
#endif
//@ stored_lanes store_stream store_element end_stores
// The neighbouring elements that one iteration writes. Lane 0 is the element `first`.
template <class Lane, int Lanes> struct stored_lanes { Lane lane[Lanes]; long first; bool used[Lanes], is_end; };
template <class Lane, int Lanes> using store_stream = hls::stream<stored_lanes<Lane, Lanes>>;

// The place for the element `index`. An update such as `+=` starts from its `old` value.
template <class Lane, int Lanes> Lane &at(stored_lanes<Lane, Lanes> &lanes, int lane, long index) {
#pragma HLS inline
    lanes.first = index - lane;
    lanes.used[lane] = true;
    return lanes.lane[lane];
}
template <class Lane, int Lanes> Lane &at(stored_lanes<Lane, Lanes> &lanes, int lane, long index, Lane old) {
#pragma HLS inline
    lanes.lane[lane] = old;
    return at(lanes, lane, index);
}
template <class Lane, int Lanes, class Value> void store_element(store_stream<Lane, Lanes> &stores, long index, Value value) {
#pragma HLS inline
    stored_lanes<Lane, Lanes> lanes = {};
    at(lanes, 0, index) = value;
    stores.write(lanes);
}
template <class Lane, int Lanes> void end_stores(store_stream<Lane, Lanes> &stores) {
#pragma HLS inline
    stored_lanes<Lane, Lanes> lanes = {};
    lanes.is_end = true;
    stores.write(lanes);
}

// A word, with a bit for each of its bytes that is to be written.
template <class Lane> struct masked_word { memory_word<Lane> word; ulong enabled; };

// Copies the lanes that lie in the word `number` into it.
template <class Lane, int Lanes> void fill_word(masked_word<Lane> &into, long number, const stored_lanes<Lane, Lanes> &lanes) {
#pragma HLS inline
    const int size = memory_word<Lane>::size, start = int(lanes.first - number * size);
    for (int i = 0; i < (Lanes == 1 ? 1 : size); i++) {
#pragma HLS unroll
        const uint to = Lanes == 1 ? start : i, from = Lanes == 1 ? 0 : i - start;
        if (from < Lanes && lanes.used[from]) {
            into.word.lane[to] = lanes.lane[from];
            into.enabled |= ~0ul >> (64 - sizeof(Lane)) << (to * sizeof(Lane));
        }
    }
}
//@ store_used
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void store_used(Lane *port, const stored_lanes<Lane, Lanes> &lanes) {
    for (int i = 0; i < Lanes; i++)
        if (lanes.used[i]) port[lanes.first + i] = lanes.lane[i];
}
#endif
//@ write_bursts
// A store with its words in the order of writing. It `joins` if its first word is the last of the store before.
template <class Lane, int Lanes> struct store_step { stored_lanes<Lane, Lanes> lanes; long number; uchar count; bool joins; };

template <int Direction, class Lane, int Lanes>
void plan_writes(store_stream<Lane, Lanes> &stores, hls::stream<store_step<Lane, Lanes>> &steps) {
    long last = 0;
    for (bool is_end = false, has_last = false; !is_end;) {
#pragma HLS pipeline II=1 style=flp
        const stored_lanes<Lane, Lanes> lanes = stores.read();
        const word_range used = words_used<Lane>(lanes.first, lanes.used);
        const long low = used.first, high = used.first + used.count - 1, number = Direction > 0 ? low : high;
        is_end = lanes.is_end;
        if (used.count > 0 || is_end) {
            steps.write({lanes, number, uchar(used.count), has_last && !is_end && number == last});
            last = Direction > 0 ? high : low, has_last = true;
        }
    }
}

// Holds each word until a store goes to another, and joins the words that leave into bursts.
template <int Direction, class Lane, int Lanes>
void gather_words(hls::stream<store_step<Lane, Lanes>> &steps, hls::stream<masked_word<Lane>> &words, hls::stream<word_range> &bursts) {
    store_step<Lane, Lanes> step = {};
    masked_word<Lane> held = {};
    long number = 0;
    word_range burst = {0, 0};
    for (bool is_holding = false; !step.lanes.is_end;) {
#pragma HLS pipeline II=1 style=flp
        if (step.count == 0) step = steps.read();
        if (step.joins) {
            fill_word(held, step.number, step.lanes);
            step.number += Direction, step.count--, step.joins = false;
        }
        if (is_holding && (step.count > 0 || step.lanes.is_end)) {
            if (burst.count == write_burst_words || (burst.count > 0 && number != burst.first + burst.count)) {
                bursts.write(burst);
                burst.count = 0;
            }
            if (burst.count++ == 0) burst.first = number;
            words.write(held);
        }
        if (step.count > 0) {
            held.enabled = 0, number = step.number, is_holding = true;
            fill_word(held, step.number, step.lanes);
            step.number += Direction, step.count--;
        }
    }
    if (burst.count > 0) bursts.write(burst);
    bursts.write({0, 0});
}

// A burst is requested only when all of its words are there, so the bus never waits for the computation.
template <class Lane, int Stores>
void send_words(burst_port<Lane> port, hls::stream<masked_word<Lane>> (&words)[Stores], hls::stream<word_range> (&bursts)[Stores]) {
    int owner = 0, left = 0, unanswered = 0, ended = 0;
    while (ended < Stores) {
#pragma HLS pipeline II=1 style=flp
        if (left == 0) {
            word_range burst = {0, 0};
            owner = -1;
            for (int store = 0; store < Stores; store++) {
#pragma HLS unroll
                if (owner < 0 && (Stores == 1 || !bursts[store].empty())) owner = store, burst = bursts[store].read();
            }
            left = burst.count;
            if (left > 0) port.write_request(burst.first, burst.count), unanswered++;
            else if (owner >= 0) ended++;
        }
        if (left > 0) {
            masked_word<Lane> next = {};
            for (int store = 0; store < Stores; store++) {
#pragma HLS unroll
                if (store == owner) next = words[store].read();
            }
            port.write(next.word, next.enabled);
            left--;
        }
        if (unanswered == open_writes) port.write_response(), unanswered--;
    }
    for (; unanswered > 0; unanswered--) {
#pragma HLS pipeline II=1
        port.write_response();
    }
}

#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void write_each(Lane *port, store_stream<Lane, Lanes> &stores) {
    for (;;) {
        const stored_lanes<Lane, Lanes> lanes = stores.read();
        if (lanes.is_end) break;
        store_used(port, lanes);
    }
}
template <int Direction = 1, class Lane, int Lanes, int Stores>
void write_bursts(Lane *port, store_stream<Lane, Lanes> (&stores)[Stores]) {
#pragma HLS dataflow
    for (int store = 0; store < Stores; store++) {
#pragma HLS unroll
        write_each(port, stores[store]);
    }
}
#else
// Writes the stores of each stream in their order, and no byte that they leave out. No two streams may write one byte.
// `Direction` is -1 for addresses that mostly fall. Either is right for any addresses.
template <int Direction = 1, class Lane, int Lanes, int Stores>
void write_bursts(burst_port<Lane> port, store_stream<Lane, Lanes> (&stores)[Stores]) {
#pragma HLS dataflow
    static_assert(Lanes * sizeof(Lane) <= 256, "one store has at most 256 bytes: port again");
    hls::stream<store_step<Lane, Lanes>> steps[Stores];
    hls::stream<masked_word<Lane>> words[Stores];
    hls::stream<word_range> bursts[Stores];
#pragma HLS stream variable=words depth=256
#pragma HLS stream variable=bursts depth=16
    for (int store = 0; store < Stores; store++) {
#pragma HLS unroll
        plan_writes<Direction>(stores[store], steps[store]);
        gather_words<Direction>(steps[store], words[store], bursts[store]);
    }
    send_words<Lane>(port, words, bursts);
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
    loaded_lanes<Lane, Lanes> lanes;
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
//@ write_lanes write_element
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void write_lanes(Lane *port, const stored_lanes<Lane, Lanes> &lanes) { store_used(port, lanes); }
#else
// Writes where the computation stands, for a buffer that it may read again.
template <class Lane, int Lanes> void write_lanes(burst_port<Lane> port, const stored_lanes<Lane, Lanes> &lanes) {
#pragma HLS inline
    const word_range used = words_used<Lane>(lanes.first, lanes.used);
    if (used.count > 0) port.write_request(used.first, used.count);
    for (int i = 0; i < words_spanned<Lane>(Lanes); i++) {
#pragma HLS unroll
        if (i < used.count) {
            masked_word<Lane> next = {};
            fill_word(next, used.first + i, lanes);
            port.write(next.word, next.enabled);
        }
    }
    if (used.count > 0) port.write_response();
}
#endif
template <class Lane, class Value> void write_element(burst_port<Lane> port, long index, Value value) {
#pragma HLS inline
    stored_lanes<Lane, 1> lanes = {};
    at(lanes, 0, index) = value;
    write_lanes(port, lanes);
}
