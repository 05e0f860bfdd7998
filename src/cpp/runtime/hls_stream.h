// Stands in for Vitis's hls::stream in `hlsport check`. Unlike Vitis's own in C simulation it
// fills up, so that a design which would deadlock in hardware deadlocks here.
#pragma once

namespace hls {

template <class Token, int Depth = 0> class stream;

template <class Token> class stream<Token, 0> {
public:
    hlsport_bench::Fifo fifo;

    stream(const char *name = "a stream inside a kernel") : fifo(name, sizeof(Token)) {}
    stream(const stream &) = delete;
    Token read() { Token token; read(token); return token; }
    void read(Token &token) { while (!fifo.take(&token)) hlsport_bench::wait_for(fifo); }
    void write(const Token &token) { while (!fifo.give(&token)) hlsport_bench::wait_for(fifo); }
    bool read_nb(Token &token) { return hlsport_bench::polled(fifo.take(&token)); }
    bool write_nb(const Token &token) { return hlsport_bench::polled(fifo.give(&token)); }
    void operator>>(Token &token) { read(token); }
    void operator<<(const Token &token) { write(token); }
    bool empty() const { return !hlsport_bench::polled(size() > 0); }
    bool full() const { return !hlsport_bench::polled(size() < capacity()); }
    size_t size() const { return fifo.count(); }
    size_t capacity() const { return fifo.capacity; }
};

template <class Token, int Depth> class stream : public stream<Token, 0> {
public:
    stream(const char *name = "a stream inside a kernel") : stream<Token, 0>(name) { this->fifo.capacity = Depth; }
};

} // namespace hls
