#include "tokens.h"

#include <algorithm>
#include <cctype>

namespace sim::ptx {
namespace {

bool isInWord(unsigned char letter)
{
    return std::isalnum(letter) != 0 || letter == '_' || letter == '$' || letter == '%' || letter == '.';
}

std::string_view after(std::string_view text, std::size_t count) { return text.substr(std::min(count, text.size())); }

} // namespace

Tokens::Tokens(std::string_view text) : rest_(text) { advance(); }

void Tokens::advance()
{
    rest_ = after(rest_, rest_.find_first_not_of(" \t\r\n"));
    if (rest_.starts_with("//")) return skipLine();
    std::size_t length = std::ranges::find_if_not(rest_, isInWord) - rest_.begin();
    if (rest_.starts_with('"')) length = rest_.find('"', 1) + 1;
    next_ = rest_.substr(0, std::max<std::size_t>(length, 1));
    rest_.remove_prefix(next_.size());
}

void Tokens::skipLine()
{
    rest_ = after(rest_, rest_.find('\n'));
    advance();
}

std::string_view Tokens::take()
{
    const std::string_view token = next_;
    if (token.empty()) throw Unknown("text", "it ends too early");
    advance();
    return token;
}

bool Tokens::takeIf(std::string_view token)
{
    if (next_ != token) return false;
    advance();
    return true;
}

void Tokens::expect(std::string_view token)
{
    if (!takeIf(token)) throw Unknown("token", next_);
}

bool Tokens::atNumber() const { return next_ == "-" || (!next_.empty() && std::isdigit(next_[0]) != 0); }

u64 Tokens::takeNumber()
{
    if (!atNumber()) throw Unknown("number", next_);
    if (takeIf("-")) return 0 - takeNumber();
    const std::string text(take());
    const bool isFloat = text.size() > 2 && std::string_view("fFdD").find(text[1]) != std::string_view::npos;
    if (text.find('.') != std::string::npos) throw Unknown("number", text);
    return isFloat ? std::stoull(text.substr(2), nullptr, 16) : std::stoull(text, nullptr, 0);
}

std::string_view Tokens::takeBlock()
{
    if (next_ != "{") throw Unknown("token", next_);
    std::size_t length = 0;
    for (int depth = 1; depth > 0; ++length) {
        if (length == rest_.size()) throw Unknown("text", "a brace is not closed");
        depth += rest_[length] == '{' ? 1 : 0;
        depth -= rest_[length] == '}' ? 1 : 0;
    }
    const std::string_view block = rest_.substr(0, length - 1);
    rest_.remove_prefix(length);
    advance();
    return block;
}

} // namespace sim::ptx
