// Written by hlsport: the parts of OpenCL C that this port uses. Fingerprint dc0bb3c0ee50567d
#include <assert.h>
#include <hls_stream.h>

namespace ocl {

typedef unsigned int uint;
typedef unsigned long size_t;

// The size of an NDRange, and the work-item that is running.
struct work_item {
    uint global[3], local[3], dimensions, unit[3], offset[3], group[3], id[3];

    uint work_dim() const { return dimensions; }
    size_t global_size(uint axis) const { return axis < 3 ? global[axis] : 1; }
    size_t local_size(uint axis) const { return axis < 3 ? local[axis] : 1; }
    size_t num_groups(uint axis) const { return axis < 3 ? global[axis] / local[axis] : 1; }
    size_t global_offset(uint axis) const { return axis < 3 ? offset[axis] : 0; }
    size_t group_id(uint axis) const { return axis < 3 ? group[axis] : 0; }
    size_t local_id(uint axis) const { return axis < 3 ? id[axis] : 0; }
    size_t global_id(uint axis) const { return axis < 3 ? offset[axis] + group[axis] * local[axis] + id[axis] : 0; }
    size_t compute_id(uint axis) const { return axis < 3 ? unit[axis] : 0; }
    uint group_size() const { return local[0] * local[1] * local[2]; }
    uint index() const { return (id[2] * local[1] + id[1]) * local[0] + id[0]; }
    bool is_first() const { return index() == 0; }
};
#define OCL_EACH_GROUP(item, axis) for (item.group[axis] = 0; item.group[axis] < item.num_groups(axis); item.group[axis]++)
#define OCL_EACH_ITEM(item, axis) for (item.id[axis] = 0; item.id[axis] < item.local[axis]; item.id[axis]++)
#define FOR_EACH_WORK_GROUP(item) OCL_EACH_GROUP(item, 2) OCL_EACH_GROUP(item, 1) OCL_EACH_GROUP(item, 0)
#define FOR_EACH_WORK_ITEM(item) OCL_EACH_ITEM(item, 2) OCL_EACH_ITEM(item, 1) OCL_EACH_ITEM(item, 0)

template <class Stream, class Flag> auto read_nb(Stream &&stream, Flag *succeeded) {
    decltype(stream.read()) token = {};
    *succeeded = stream.read_nb(token);
    return token;
}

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

} // namespace ocl
// End of hlsport's header.
