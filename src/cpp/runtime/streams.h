//@ hls
#include <hls_stream.h>
//@ read_nb
template <class Stream, class Flag> auto read_nb(Stream &stream, Flag *succeeded) {
#pragma HLS inline
    decltype(stream.read()) token = {};
    *succeeded = stream.read_nb(token);
    return token;
}
//@ stream_word to_word from_word
// The bits of a value as plain integers. A stream may carry no union, and no class with member functions.
template <class Value> struct stream_word {
    typedef integer<alignof(Value) < 4 ? alignof(Value) : 4, false> Part;
    Part parts[sizeof(Value) / sizeof(Part)];
};
template <class Lane, int Lanes> struct stream_word<vec<Lane, Lanes>> { bits_of<Lane> parts[Lanes == 3 ? 4 : Lanes]; };

template <class Value> stream_word<Value> to_word(Value value) { return reinterpret<stream_word<Value>>(value); }
template <class Value> Value from_word(stream_word<Value> word) { return reinterpret<Value>(word); }
template <class Lane, int Lanes> stream_word<vec<Lane, Lanes>> to_word(vec<Lane, Lanes> vector) {
#pragma HLS inline
    stream_word<vec<Lane, Lanes>> word = {};
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        word.parts[i] = reinterpret<bits_of<Lane>>(vector.s[i]);
    }
    return word;
}
template <class Lane, int Lanes> vec<Lane, Lanes> from_word(stream_word<vec<Lane, Lanes>> word) {
#pragma HLS inline
    vec<Lane, Lanes> vector = 0;
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        vector.s[i] = reinterpret<Lane>(word.parts[i]);
    }
    return vector;
}
//@ read_word
template <class Stream, class Value> void read_word(Stream &stream, Value &value) {
#pragma HLS inline
    value = from_word(stream.read());
}
//@ read_nb_word
template <class Stream, class Value> bool read_nb_word(Stream &stream, Value &value) {
#pragma HLS inline
    stream_word<Value> word;
    if (!stream.read_nb(word)) return false;
    value = from_word(word);
    return true;
}
