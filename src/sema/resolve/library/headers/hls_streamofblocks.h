/* A stream of blocks is a stream of whole arrays, and a lock holds a copy of one. */
#ifndef __HLSPORT_HLS_STREAMOFBLOCKS_H
#define __HLSPORT_HLS_STREAMOFBLOCKS_H
#include <hls_stream.h>

namespace hls {
template <class Array> struct block { Array elements; };
template <class Array, int Depth = 2> using stream_of_blocks = stream<block<Array>, Depth>;

template <class Array> struct read_lock {
    block<Array> held;
    read_lock(stream<block<Array>> &blocks) : held(blocks.read()) {}
    operator Array &() { return held.elements; }
};

// hlsport writes its block to the stream where its scope ends.
template <class Array> struct write_lock {
    block<Array> held;
    write_lock(stream<block<Array>> &) {}
    operator Array &() { return held.elements; }
};
}
#endif
