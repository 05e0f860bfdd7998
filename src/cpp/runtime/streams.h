//@ hls
#include <hls_stream.h>
//@ read_nb
template <class Stream, class Flag> auto read_nb(Stream &&stream, Flag *succeeded) {
    decltype(stream.read()) token = {};
    *succeeded = stream.read_nb(token);
    return token;
}
//@ stream_array
// An array of channels. A kernel has a port for each element that it uses, and `with` puts the
// port in its place. Where the index is constant after unrolling, only that port is left.
template <class Value> struct no_ports {
    typedef Value Token;
    Token read(int) const { assert(!"this kernel has no port for the channel"); return Token(); }
    void write(int at, const Token &) const { read(at); }
    bool read_nb(int at, Token &) const { return read(at), false; }
    bool write_nb(int at, const Token &) const { return read(at), false; }
};
template <class Rest> struct ports {
    typedef typename Rest::Token Token;
    Rest rest;
    int place;
    hls::stream<Token> &port;
    Token read(int at) const { return at == place ? port.read() : rest.read(at); }
    void write(int at, const Token &token) const { at == place ? port.write(token) : rest.write(at, token); }
    bool read_nb(int at, Token &token) const { return at == place ? port.read_nb(token) : rest.read_nb(at, token); }
    bool write_nb(int at, const Token &token) const { return at == place ? port.write_nb(token) : rest.write_nb(at, token); }
};
template <class Ports, int... Extents> struct port_array {
    typedef typename Ports::Token Token;
    Ports all;
    int at;
    Token read() const { return all.read(at); }
    void write(const Token &token) const { all.write(at, token); }
    bool read_nb(Token &token) const { return all.read_nb(at, token); }
    bool write_nb(const Token &token) const { return all.write_nb(at, token); }
};
template <class Ports, int Extent, int... Inner> struct port_array<Ports, Extent, Inner...> {
    Ports all;
    int at;
    port_array<Ports, Inner...> operator[](int index) const { return {all, at * Extent + index}; }
    // `place` counts the elements in row-major order.
    port_array<ports<Ports>, Extent, Inner...> with(int place, hls::stream<typename Ports::Token> &port) const {
        return {{all, place, port}, 0};
    }
};
template <class Token, int... Extents> using stream_array = port_array<no_ports<Token>, Extents...>;
