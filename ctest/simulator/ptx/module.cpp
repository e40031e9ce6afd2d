#include "module.h"

#include <algorithm>

namespace sim::ptx {
namespace {

std::vector<char> parseInitialiser(Tokens& tokens, Type type)
{
    std::vector<char> bytes;
    const bool isList = tokens.takeIf("{");
    do {
        const u64 value = tokens.takeNumber();
        for (u32 bit = 0; bit < type.bits; bit += 8) bytes.push_back(static_cast<char>(value >> bit));
    } while (isList && tokens.takeIf(","));
    if (isList) tokens.expect("}");
    return bytes;
}

std::vector<Variable> parseParameters(Tokens& tokens)
{
    std::vector<Variable> parameters;
    if (!tokens.takeIf("(")) return parameters;
    while (!tokens.takeIf(")")) {
        parameters.push_back(parseVariable(tokens));
        tokens.takeIf(",");
    }
    return parameters;
}

Function parseFunction(Tokens& tokens)
{
    Function function;
    function.results = parseParameters(tokens);
    function.name = tokens.take();
    function.parameters = parseParameters(tokens);
    if (tokens.takeIf(".maxntid")) {
        function.mostThreads = tokens.takeNumber();
        while (tokens.takeIf(",")) function.mostThreads *= tokens.takeNumber();
    }
    if (tokens.takeIf(".minnctapersm")) tokens.takeNumber();
    tokens.takeIf(".noreturn");
    if (!tokens.takeIf(";")) function.body = tokens.takeBlock();
    return function;
}

} // namespace

Variable parseVariable(Tokens& tokens)
{
    Variable variable;
    variable.space = tokens.take();
    if (tokens.takeIf(".align")) variable.alignment = tokens.takeNumber();
    const std::string_view typeName = tokens.take();
    const std::optional<Type> type = Type::named(typeName.substr(1));
    if (!type) throw Unknown("type", typeName);
    variable.alignment = std::max(variable.alignment, type->bytes());
    variable.name = tokens.take();
    variable.bytes = type->bytes();
    if (tokens.takeIf("[")) {
        variable.bytes *= tokens.atNumber() ? tokens.takeNumber() : 0;
        tokens.expect("]");
    }
    if (tokens.takeIf("=")) variable.initial = parseInitialiser(tokens, *type);
    return variable;
}

Module::Module(std::string source) : source_(std::move(source))
{
    Tokens tokens(source_);
    while (!tokens.peek().empty()) {
        const std::string_view word = tokens.peek();
        if (word == ".version" || word == ".address_size" || word == ".file") {
            tokens.skipLine();
        } else if (tokens.takeIf(".target")) {
            target = std::stoi(std::string(tokens.take().substr(std::string_view("sm_").size())));
        } else if (word == ".visible" || word == ".extern" || word == ".weak") {
            tokens.take();
        } else if (tokens.takeIf(".entry") || tokens.takeIf(".func")) {
            const Function function = parseFunction(tokens);
            functions[function.name] = function;
        } else if (word == ".global" || word == ".const" || word == ".shared") {
            const Variable variable = parseVariable(tokens);
            variables[variable.name] = variable;
            tokens.expect(";");
        } else {
            throw Unknown("directive", word);
        }
    }
}

} // namespace sim::ptx
