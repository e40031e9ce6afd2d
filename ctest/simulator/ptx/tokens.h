// PTX text as a stream of tokens.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sim::ptx {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

// Text that is not PTX, or is PTX that the simulator does not know.
struct Unknown : std::runtime_error {
    Unknown(std::string_view kind, std::string_view text)
        : std::runtime_error("unknown " + std::string(kind) + " `" + std::string(text) + "`")
    {
    }
};

// A token is a word, with its dots, or a string, or one other character. It is empty at the end of the text.
class Tokens {
public:
    explicit Tokens(std::string_view text);

    std::string_view peek() const { return next_; }
    std::string_view take();
    bool takeIf(std::string_view token);
    void expect(std::string_view token);

    bool atNumber() const;
    // An integer, or the bits of a float.
    u64 takeNumber();

    // What stands between an opening brace and its closing one.
    std::string_view takeBlock();
    void skipLine();

private:
    void advance();

    std::string_view next_;
    std::string_view rest_;
};

} // namespace sim::ptx
