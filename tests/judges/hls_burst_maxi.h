// Stands in for Vitis's hls::burst_maxi. It stops the program at an access or a response that has no request.
#pragma once
#include <assert.h>
#include <string.h>
#include <deque>
#include <memory>

namespace hls {

template <class Word> class burst_maxi {
    struct Open {
        // Each word to come, and for a write whether it ends its burst.
        std::deque<size_t> reads;
        std::deque<std::pair<size_t, bool>> writes;
        size_t responses = 0;
        ~Open() { assert(reads.empty() && writes.empty() && responses == 0); }
    };
    Word *words;
    std::shared_ptr<Open> open = std::make_shared<Open>();

public:
    burst_maxi(Word *words) : words(words) {}
    void read_request(size_t first, unsigned count) {
        assert(count > 0);
        for (unsigned i = 0; i < count; i++) open->reads.push_back(first + i);
    }
    Word read() {
        assert(!open->reads.empty());
        const Word word = words[open->reads.front()];
        open->reads.pop_front();
        return word;
    }
    void write_request(size_t first, unsigned count) {
        assert(count > 0);
        for (unsigned i = 0; i < count; i++) open->writes.push_back({first + i, i + 1 == count});
    }
    void write(const Word &word, unsigned long enabled = -1) {
        assert(!open->writes.empty());
        char *const to = (char *)&words[open->writes.front().first];
        for (size_t i = 0; i < sizeof word; i++) {
            if (enabled >> i & 1) to[i] = ((const char *)&word)[i];
        }
        open->responses += open->writes.front().second;
        open->writes.pop_front();
    }
    void write_response() {
        assert(open->responses > 0);
        open->responses--;
    }
};

} // namespace hls
