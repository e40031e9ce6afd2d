// The declarations of a PTX module. A function's body stays text until a kernel that needs it is launched.
#pragma once

#include "opcode.h"

#include <map>

namespace sim::ptx {

struct Variable {
    // As in ".shared".
    std::string_view space;
    std::string_view name;
    u32 alignment = 1;
    // 0 for the shared array whose size comes with the launch.
    u32 bytes = 0;
    std::vector<char> initial;
    // Of a global or constant variable, once the driver has allocated it.
    char* address = nullptr;
};

// Reads a declaration from its state space on, without the semicolon.
Variable parseVariable(Tokens& tokens);

struct Function {
    std::string_view name;
    std::vector<Variable> results;
    std::vector<Variable> parameters;
    // Empty for one that is only declared, such as vprintf.
    std::string_view body;
    u32 mostThreads = 1024;
};

class Module {
public:
    explicit Module(std::string source);
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;

    // As in sm_50.
    u32 target = 0;
    std::map<std::string_view, Function> functions;
    std::map<std::string_view, Variable> variables;

private:
    // The names and the bodies point into it.
    std::string source_;
};

} // namespace sim::ptx
