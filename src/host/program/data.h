#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

using Bytes = std::vector<unsigned char>;

[[noreturn]] inline void fail(const std::string &message) {
    std::fprintf(stderr, "error: %s\n", message.c_str());
    std::_Exit(1);
}

inline Bytes read_file(const std::string &path) {
    std::ifstream in(path, std::ios::binary);
    if (!in) fail("cannot read " + path);
    return Bytes(std::istreambuf_iterator<char>(in), {});
}

// The first contents of buffers.

inline Bytes hex(const std::string &digits) {
    Bytes bytes;
    for (size_t at = 0; at < digits.size(); at += 2) bytes.push_back(std::stoi(digits.substr(at, 2), nullptr, 16));
    return bytes;
}

inline Bytes filled(size_t count, const Bytes &element) {
    Bytes bytes(count * element.size());
    for (size_t at = 0; at < bytes.size(); at++) bytes[at] = element[at % element.size()];
    return bytes;
}

// The data of a little-endian .npy file in C order, which follows its header.
inline Bytes npy_data(const std::string &path, size_t size) {
    Bytes file = read_file(path);
    size_t header = file.size() < 12 ? 12 : file[6] == 1 ? 10 : 12 + (file[10] << 16) + (size_t(file[11]) << 24);
    if (file.size() < header || file.size() != header + file[8] + (file[9] << 8) + size)
        fail(path + " does not hold " + std::to_string(size) + " bytes of data");
    return Bytes(file.end() - size, file.end());
}

// SplitMix64, seeded from the buffer's name as `hlsport run` seeds it.
struct Random {
    uint64_t state;

    Random(uint64_t seed, const std::string &name) : state(seed) {
        for (unsigned char letter : name) state = bits() ^ letter;
    }

    uint64_t bits() {
        uint64_t mixed = state += 0x9E3779B97F4A7C15u;
        mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9u;
        mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBu;
        return mixed ^ (mixed >> 31);
    }

    Bytes integers(size_t count, size_t width, uint64_t low, uint64_t high) {
        Bytes bytes(count * width);
        for (size_t at = 0; at < bytes.size(); at += width) {
            uint64_t choices = high - low + 1;
            uint64_t value = low + (choices ? uint64_t((__uint128_t(bits()) * choices) >> 64) : bits());
            std::memcpy(&bytes[at], &value, width);
        }
        return bytes;
    }

    template <class Float> Bytes floats(size_t count, double low, double high) {
        Bytes bytes(count * sizeof(Float));
        for (size_t at = 0; at < bytes.size(); at += sizeof(Float)) {
            double share = (bits() >> 11) * 0x1p-53;
            volatile double from_low = low * (1 - share), from_high = high * share; // never fused
            Float value = Float(std::min(std::max(from_low + from_high, low), high));
            std::memcpy(&bytes[at], &value, sizeof value);
        }
        return bytes;
    }
};

// Buffers and arguments.

struct Buffer {
    std::string name, type, shape; // as NumPy writes the last two
    Bytes bytes;
};

struct Local {
    size_t bytes;
};

// Stands in the place of a pipe or stream, which the host does not set.
struct Unset {};

struct Argument {
    size_t size = 0;
    const Buffer *buffer = nullptr;
    Bytes value;

    Argument(Unset) {}
    Argument(const Buffer &buffer) : buffer(&buffer) {}
    Argument(Local local) : size(local.bytes) {}
    Argument(const Bytes &value) : size(value.size()), value(value) {}
};

template <class Scalar> Bytes value(Scalar scalar) {
    auto first = reinterpret_cast<const unsigned char *>(&scalar);
    return Bytes(first, first + sizeof scalar);
}

// Writes each buffer as FOLDER/NAME.npy.
inline void save(const std::deque<Buffer> &buffers, const std::string &folder) {
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    for (const Buffer &buffer : buffers) {
        std::string header = "{'descr': '" + buffer.type + "', 'fortran_order': False, 'shape': " + buffer.shape + "}";
        header += std::string(63 - (10 + header.size()) % 64, ' ') + "\n";
        std::string path = folder + "/" + buffer.name + ".npy";
        std::ofstream out(path, std::ios::binary);
        out << "\x93NUMPY\x01" << '\0' << char(header.size() % 256) << char(header.size() / 256) << header;
        out.write(reinterpret_cast<const char *>(buffer.bytes.data()), std::streamsize(buffer.bytes.size()));
        out.close();
        if (!out) fail("cannot write " + path);
    }
}
