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
//@ at_next
// The same for elements that lie close together in no fixed pattern. The first that an iteration stores is its lowest.
template <class Lane, int Lanes> Lane &at_next(stored_lanes<Lane, Lanes> &lanes, long index) {
#pragma HLS inline
    return at(lanes, lanes.used[0] ? int(index - lanes.first) : 0, index);
}
//@ store_split
// Stores the bits of a field that is wider than a lane.
template <class Lane, int Lanes, class Bits> void store_split(stored_lanes<Lane, Lanes> &lanes, int lane, long index, Bits bits) {
#pragma HLS inline
    for (int i = 0; i < int(sizeof(Bits) / sizeof(Lane)); i++) {
#pragma HLS unroll
        at(lanes, lane + i, index + i) = Lane(bits >> (8 * sizeof(Lane) * i));
    }
}
//@ store_used
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void store_used(Lane *port, const stored_lanes<Lane, Lanes> &lanes) {
    for (int i = 0; i < Lanes; i++)
        if (lanes.used[i]) port[lanes.first + i] = lanes.lane[i];
}
#endif
//@ extend_burst
// Adds the word `number` to a burst at its end, or with a `Direction` of -1 at its start. Any other begins a new burst.
template <int Direction> void extend_burst(word_range &burst, long number, hls::stream<word_range> &bursts) {
#pragma HLS inline
    if (burst.count == write_burst_words || (burst.count > 0 && number != burst.first + (Direction > 0 ? burst.count : -1))) {
        bursts.write(burst);
        burst.count = 0;
    }
    if (burst.count++ == 0 || Direction < 0) burst.first = number;
}
//@ store_step plan_writes gather_words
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
            extend_burst<Direction>(burst, number, bursts);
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
//@ send_words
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
//@ OCL_PLAIN_WRITER
#ifdef OCL_PLAIN_ACCESSES
template <class Lane, int Lanes> void write_each(Lane *port, store_stream<Lane, Lanes> &stores) {
    for (;;) {
        const stored_lanes<Lane, Lanes> lanes = stores.read();
        if (lanes.is_end) break;
        store_used(port, lanes);
    }
}
#define OCL_PLAIN_WRITER(name) \
    template <class Lane, int Lanes, int Stores> void name(Lane *port, store_stream<Lane, Lanes> (&stores)[Stores]) { \
        _Pragma("HLS dataflow") for (int store = 0; store < Stores; store++) { \
            _Pragma("HLS unroll") write_each(port, stores[store]); \
        } \
    }
#endif
//@ write_words
// Writes the stores of each stream in their order, and no byte that they leave out. No two streams may write one byte.
template <class Gatherer, class Lane, int Lanes, int Stores>
void write_words(burst_port<Lane> port, store_stream<Lane, Lanes> (&stores)[Stores]) {
#pragma HLS dataflow
    static_assert(Lanes * sizeof(Lane) <= 256, "one store has at most 256 bytes: port again");
    hls::stream<masked_word<Lane>> words[Stores];
    hls::stream<word_range> bursts[Stores];
#pragma HLS stream variable=words depth=256
#pragma HLS stream variable=bursts depth=16
    for (int store = 0; store < Stores; store++) {
#pragma HLS unroll
        Gatherer::gather(stores[store], words[store], bursts[store]);
    }
    send_words<Lane>(port, words, bursts);
}
//@ write_bursts
#ifdef OCL_PLAIN_ACCESSES
OCL_PLAIN_WRITER(write_bursts)
#else
struct rising_words {
    template <class Lane, int Lanes>
    static void gather(store_stream<Lane, Lanes> &stores, hls::stream<masked_word<Lane>> &words, hls::stream<word_range> &bursts) {
#pragma HLS dataflow
        hls::stream<store_step<Lane, Lanes>> steps;
        plan_writes<1>(stores, steps);
        gather_words<1>(steps, words, bursts);
    }
};

template <class Lane, int Lanes, int Stores>
void write_bursts(burst_port<Lane> port, store_stream<Lane, Lanes> (&stores)[Stores]) {
#pragma HLS inline
    write_words<rising_words>(port, stores);
}
#endif
//@ write_falling
#ifdef OCL_PLAIN_ACCESSES
OCL_PLAIN_WRITER(write_falling)
#else
// Turns the words of each burst round. One half of `stack` fills while the other empties.
template <class Lane>
void reverse_words(hls::stream<masked_word<Lane>> &falling, hls::stream<word_range> &closed,
                   hls::stream<masked_word<Lane>> &words, hls::stream<word_range> &bursts) {
    masked_word<Lane> stack[2][write_burst_words];
#pragma HLS array_partition variable=stack complete dim=1
    word_range burst = {0, 0};
    int filled = 0, left = 0, half = 0;
    for (bool is_end = false; !is_end || left > 0;) {
#pragma HLS pipeline II=1 style=flp
        if (filled == burst.count && left == 0) {
            if (filled > 0) bursts.write(burst);
            left = filled, filled = 0, half = 1 - half;
            burst = closed.read();
            is_end = burst.count == 0;
        }
        if (filled < burst.count) stack[half][filled++] = falling.read();
        if (left > 0) words.write(stack[1 - half][--left]);
    }
    bursts.write({0, 0});
}

struct falling_words {
    template <class Lane, int Lanes>
    static void gather(store_stream<Lane, Lanes> &stores, hls::stream<masked_word<Lane>> &words, hls::stream<word_range> &bursts) {
#pragma HLS dataflow
        hls::stream<store_step<Lane, Lanes>> steps;
        hls::stream<masked_word<Lane>> falling;
        hls::stream<word_range> closed;
#pragma HLS stream variable=falling depth=128
#pragma HLS stream variable=closed depth=16
        plan_writes<-1>(stores, steps);
        gather_words<-1>(steps, falling, closed);
        reverse_words(falling, closed, words, bursts);
    }
};

// Like `write_bursts`, for addresses that mostly fall. It is right for any.
template <class Lane, int Lanes, int Stores>
void write_falling(burst_port<Lane> port, store_stream<Lane, Lanes> (&stores)[Stores]) {
#pragma HLS inline
    write_words<falling_words>(port, stores);
}
#endif
//@ write_combined
#ifdef OCL_PLAIN_ACCESSES
OCL_PLAIN_WRITER(write_combined)
#else
const int combined_words = 32;

// Holds the words that the stores have begun last. The oldest leaves when another needs its slot.
struct recent_words {
    template <class Lane, int Lanes>
    static void gather(store_stream<Lane, Lanes> &stores, hls::stream<masked_word<Lane>> &words, hls::stream<word_range> &bursts) {
        masked_word<Lane> held[combined_words] = {};
        long numbers[combined_words] = {};
#pragma HLS array_partition variable=held complete
#pragma HLS array_partition variable=numbers complete
        stored_lanes<Lane, Lanes> lanes = {};
        word_range left = {0, 0}, burst = {0, 0};
        for (uchar oldest = 0; !lanes.is_end || left.count > 0;) {
#pragma HLS pipeline II=1 style=flp
            if (left.count == 0) {
                lanes = stores.read();
                left = words_used<Lane>(lanes.first, lanes.used);
                // At the end every slot is emptied.
                if (lanes.is_end) left.count = combined_words;
            }
            if (left.count > 0) {
                int slot = -1;
                for (int i = 0; i < combined_words; i++) {
#pragma HLS unroll
                    if (!lanes.is_end && held[i].enabled != 0 && numbers[i] == left.first) slot = i;
                }
                if (slot < 0) {
                    slot = oldest++ % combined_words;
                    if (held[slot].enabled != 0) extend_burst<1>(burst, numbers[slot], bursts), words.write(held[slot]);
                    held[slot].enabled = 0, numbers[slot] = left.first;
                }
                fill_word(held[slot], left.first, lanes);
                left.first++, left.count--;
            }
        }
        if (burst.count > 0) bursts.write(burst);
        bursts.write({0, 0});
    }
};

// Like `write_bursts`, for stores that go back and forth among a few rows. Each byte keeps the order of its stores.
template <class Lane, int Lanes, int Stores>
void write_combined(burst_port<Lane> port, store_stream<Lane, Lanes> (&stores)[Stores]) {
#pragma HLS inline
    write_words<recent_words>(port, stores);
}
#endif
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
