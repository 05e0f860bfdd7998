// What stands for an .xclbin: a shared library that exports `xrt_model_kernels`. `bin/v++` builds it.
#pragma once
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace xrt_model {

// A WORDS port is a buffer that is read in whole words of 64 bytes.
enum Kind { VALUE, BUFFER, WORDS, STREAM };

struct Port {
    const char *name;
    Kind kind;
    int number; // of its bank, or of its stream
    size_t size;
};

struct Kernel {
    const char *name;
    bool is_free_running;
    std::vector<Port> ports;
    // Takes the address of each value and buffer, and of the slot that holds each stream.
    // Unless `runs`, it only makes the streams.
    void (*call)(void *const *arguments, bool runs);
};

struct Address {
    void *address;
    template <class Element> operator Element *() const { return static_cast<Element *>(address); }
};

template <class Parameter, Kind kind> Parameter passed(void *address) {
    if constexpr (kind == STREAM) {
        auto *&stream = *static_cast<std::remove_reference_t<Parameter> **>(address);
        return *(stream ? stream : stream = new std::remove_reference_t<Parameter>);
    } else if constexpr (kind == VALUE) {
        Parameter value;
        std::memcpy((void *)&value, address, sizeof value);
        return value;
    } else {
        return Parameter(Address{address});
    }
}

template <auto function, class Signature, Kind... kinds> struct Entry;
template <auto function, class... Parameters, Kind... kinds> struct Entry<function, void (*)(Parameters...), kinds...> {
    template <size_t... at> static void call(void *const *arguments, bool runs, std::index_sequence<at...>) {
        if (runs) function(passed<Parameters, kinds>(arguments[at])...);
        else ((kinds == STREAM ? (void)passed<Parameters, kinds>(arguments[at]) : (void)0), ...);
    }

    static Kernel describe(const char *name, bool is_free_running, std::vector<std::pair<const char *, int>> named) {
        size_t at = 0;
        Kernel kernel{name, is_free_running, {}, [](void *const *arguments, bool runs) {
                          call(arguments, runs, std::index_sequence_for<Parameters...>());
                      }};
        ((kernel.ports.push_back({named[at].first, kinds, named[at].second, sizeof(Parameters)}), at++), ...);
        return kernel;
    }
};

} // namespace xrt_model
