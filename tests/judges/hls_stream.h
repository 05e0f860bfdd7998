// Stands in for Vitis's hls::stream, as C simulation has it: it never fills up, and a read waits.
#pragma once
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace hls {

template <class Token, int Depth = 0> class stream;

template <class Token> class stream<Token, 0> {
    std::deque<Token> held;
    mutable std::mutex mutex;
    std::condition_variable has_grown;

public:
    stream(const char * = "") {}
    Token read() {
        std::unique_lock<std::mutex> lock(mutex);
        has_grown.wait(lock, [&] { return !held.empty(); });
        const Token token = held.front();
        held.pop_front();
        return token;
    }
    void read(Token &token) { token = read(); }
    void write(const Token &token) {
        std::lock_guard<std::mutex> lock(mutex);
        held.push_back(token);
        has_grown.notify_one();
    }
    bool read_nb(Token &token) { return size() > 0 ? (read(token), true) : (std::this_thread::yield(), false); }
    bool write_nb(const Token &token) { return write(token), true; }
    bool empty() const { return size() == 0; }
    size_t size() const {
        std::lock_guard<std::mutex> lock(mutex);
        return held.size();
    }
};

template <class Token, int Depth> class stream : public stream<Token, 0> {};

} // namespace hls
