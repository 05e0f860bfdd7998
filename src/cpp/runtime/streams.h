//@ hls
#include <hls_stream.h>
//@ read_nb
template <class Stream, class Flag> auto read_nb(Stream &&stream, Flag *succeeded) {
    decltype(stream.read()) token = {};
    *succeeded = stream.read_nb(token);
    return token;
}
//@ stream_array
// An array of channels. A kernel has a port for each element that it uses, which `reading` or `writing` puts in
// its place. All of this is inlined, and where the index is constant after unrolling only that port is left.
#define OCL_INLINE _Pragma("HLS inline")
template <class Value> struct no_ports {
    typedef Value Token;
    Token read(int) const { OCL_INLINE assert(!"this kernel has no port for the channel"); return Token(); }
    void write(int at, const Token &) const { OCL_INLINE read(at); }
    bool read_nb(int at, Token &) const { OCL_INLINE return read(at), false; }
    bool write_nb(int at, const Token &) const { OCL_INLINE return read(at), false; }
};
template <class Rest> struct input_port {
    typedef typename Rest::Token Token;
    Rest rest;
    int place;
    hls::stream<Token> &port;
    Token read(int at) const { OCL_INLINE return at == place ? port.read() : rest.read(at); }
    void write(int at, const Token &token) const { OCL_INLINE rest.write(at, token); }
    bool read_nb(int at, Token &token) const { OCL_INLINE return at == place ? port.read_nb(token) : rest.read_nb(at, token); }
    bool write_nb(int at, const Token &token) const { OCL_INLINE return rest.write_nb(at, token); }
};
template <class Rest> struct output_port {
    typedef typename Rest::Token Token;
    Rest rest;
    int place;
    hls::stream<Token> &port;
    Token read(int at) const { OCL_INLINE return rest.read(at); }
    void write(int at, const Token &token) const { OCL_INLINE at == place ? port.write(token) : rest.write(at, token); }
    bool read_nb(int at, Token &token) const { OCL_INLINE return rest.read_nb(at, token); }
    bool write_nb(int at, const Token &token) const { OCL_INLINE return at == place ? port.write_nb(token) : rest.write_nb(at, token); }
};
template <class Ports, int... Extents> struct port_array {
    typedef typename Ports::Token Token;
    Ports all;
    int at;
    Token read() const { OCL_INLINE return all.read(at); }
    void write(const Token &token) const { OCL_INLINE all.write(at, token); }
    bool read_nb(Token &token) const { OCL_INLINE return all.read_nb(at, token); }
    bool write_nb(const Token &token) const { OCL_INLINE return all.write_nb(at, token); }
};
template <class Ports, int Extent, int... Inner> struct port_array<Ports, Extent, Inner...> {
    Ports all;
    int at;
    port_array<Ports, Inner...> operator[](int index) const { OCL_INLINE return {all, at * Extent + index}; }
    // `place` counts the elements in row-major order.
    port_array<input_port<Ports>, Extent, Inner...> reading(int place, hls::stream<typename Ports::Token> &port) const {
        OCL_INLINE return {{all, place, port}, 0};
    }
    port_array<output_port<Ports>, Extent, Inner...> writing(int place, hls::stream<typename Ports::Token> &port) const {
        OCL_INLINE return {{all, place, port}, 0};
    }
};
template <class Token, int... Extents> using stream_array = port_array<no_ports<Token>, Extents...>;
