// The exception class alone, for code that only computes and so must link nothing.
#pragma once

#include "aether/c_api.h"

#include <stdexcept>
#include <string>

namespace aether {

class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message, aether_status status = AETHER_ERROR_INVALID_ARGUMENT)
        : std::runtime_error(message), status_(status)
    {
    }

    // One of the AETHER_ERROR_ values.
    aether_status status() const noexcept { return status_; }

private:
    aether_status status_;
};

} // namespace aether
