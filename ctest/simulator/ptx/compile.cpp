// From a kernel's text to its instructions.
//
// A called function is read again at each call, with its parameters as other names for the caller's variables, and its
// returns as branches. So running a kernel needs no stack; recursion is refused.
#include "actions.h"

#include <algorithm>
#include <list>

namespace sim::ptx {
namespace {

constexpr int kDeepestCall = 64;
constexpr u32 kDynamicSharedAlignment = 16;

// Reserves room at the end of a window, and returns its offset there.
u32 place(const Variable& variable, u32& usedBytes)
{
    const u32 offset = roundUp(usedBytes, variable.alignment);
    usedBytes = offset + variable.bytes;
    return offset;
}

struct Value {
    Register held;
    u32 bits = 64;
};

// The names that a pair of braces declares.
using Scope = std::map<std::string, Value, std::less<>>;

// One inlined copy of a function.
struct Frame {
    Tokens tokens;
    int depth;
    // The innermost is first.
    std::list<Scope> scopes;
    std::map<std::string_view, u32> labels = {};
    // The label of each branch, by its place in the code. A return has none.
    std::map<u32, std::string_view> branches = {};
};

class Compiler {
public:
    explicit Compiler(const Module& module) : module_(module) {}

    Kernel compile(const Function& entry)
    {
        kernel_.name = entry.name;
        nameSpecialRegisters();
        Scope arguments;
        for (const Variable& parameter : entry.parameters) {
            kernel_.argumentOffsets.push_back(place(parameter, kernel_.argumentBytes));
            arguments[std::string(parameter.name)] = constant(kArgumentWindow + kernel_.argumentOffsets.back());
        }
        readFunction(entry, arguments, 0);
        kernel_.code.emplace_back().flow = Flow::Exit;
        kernel_.staticSharedBytes = roundUp(kernel_.staticSharedBytes, kDynamicSharedAlignment);
        return std::move(kernel_);
    }

private:
    void nameSpecialRegisters()
    {
        globals_ = {{"_", {Sink}}, {"%laneid", {LaneId}}, {"WARP_SZ", constant(kLanes)}};
        const std::map<std::string, Register> triples{
            {"%tid.", ThreadX}, {"%ntid.", BlockSizeX}, {"%ctaid.", BlockX}, {"%nctaid.", GridSizeX}};
        for (const auto& [name, first] : triples)
            for (u32 axis = 0; axis < 3; ++axis) globals_[name + "xyz"[axis]] = {first + axis};
    }

    Value constant(u64 value)
    {
        const auto [entry, isNew] = kernel_.constants.emplace(value, kernel_.registers);
        kernel_.registers += isNew ? 1 : 0;
        return {entry->second};
    }

    // A call's parameters are kept as local variables are.
    Value addressOf(const Variable& variable)
    {
        if (variable.address != nullptr) return constant(reinterpret_cast<u64>(variable.address));
        if (variable.space != ".shared") return constant(kLocalWindow + place(variable, kernel_.localBytes));
        if (variable.bytes == 0) return {DynamicShared};
        return constant(kSharedWindow + place(variable, kernel_.staticSharedBytes));
    }

    Value lookUp(const Frame& frame, std::string_view name)
    {
        for (const Scope& scope : frame.scopes)
            if (const auto found = scope.find(name); found != scope.end()) return found->second;
        if (const auto found = globals_.find(name); found != globals_.end()) return found->second;
        if (!module_.variables.contains(name)) throw Unknown("name", name);
        return globals_[std::string(name)] = addressOf(module_.variables.at(name));
    }

    void readFunction(const Function& function, const Scope& parameters, int depth)
    {
        if (depth > kDeepestCall) throw Unknown("recursive function", function.name);
        Frame frame{Tokens(function.body), depth, {parameters}};
        while (!frame.tokens.peek().empty()) readStatement(frame);
        frame.labels[""] = kernel_.code.size();
        for (const auto& [branch, label] : frame.branches) {
            if (!frame.labels.contains(label)) throw Unknown("label", label);
            kernel_.code[branch].target = frame.labels.at(label);
        }
    }

    void readStatement(Frame& frame)
    {
        Tokens& tokens = frame.tokens;
        const std::string_view word = tokens.peek();
        if (tokens.takeIf("{")) {
            frame.scopes.emplace_front();
        } else if (tokens.takeIf("}")) {
            frame.scopes.pop_front();
        } else if (word == ".pragma" || word == ".loc") {
            tokens.skipLine();
        } else if (tokens.takeIf(".reg")) {
            declareRegisters(frame);
        } else if (word == ".local" || word == ".shared" || word == ".param") {
            const Variable variable = parseVariable(tokens);
            frame.scopes.front()[std::string(variable.name)] = addressOf(variable);
            tokens.expect(";");
        } else {
            readInstructionOrLabel(frame);
        }
    }

    // As in `.b32 %r<9>;` or `.pred p, q;`.
    void declareRegisters(Frame& frame)
    {
        Tokens& tokens = frame.tokens;
        const std::string_view typeName = tokens.take();
        const std::optional<Type> type = Type::named(typeName.substr(1));
        if (!type) throw Unknown("type", typeName);
        const auto declare = [&](const std::string& name) {
            frame.scopes.front()[name] = {kernel_.registers++, type->bits};
        };
        do {
            const std::string name(tokens.take());
            if (!tokens.takeIf("<")) {
                declare(name);
                continue;
            }
            const u64 count = tokens.takeNumber();
            for (u64 number = 0; number < count; ++number) declare(name + std::to_string(number));
            tokens.expect(">");
        } while (tokens.takeIf(","));
        tokens.expect(";");
    }

    void readInstructionOrLabel(Frame& frame)
    {
        Tokens& tokens = frame.tokens;
        Instruction instruction;
        if (tokens.takeIf("@")) {
            instruction.guardIsNegated = tokens.takeIf("!");
            instruction.guard = lookUp(frame, tokens.take()).held;
        }
        const std::string_view word = tokens.take();
        if (tokens.takeIf(":")) {
            frame.labels[word] = kernel_.code.size();
            return;
        }
        Opcode opcode(word);
        const std::string_view name = opcode.name();
        if (name == "call") {
            opcode.require(!instruction.guard);
            return readCall(frame);
        }
        if (name == "bra" || name == "ret") {
            opcode.take("uni");
            instruction.flow = Flow::Branch;
            frame.branches[kernel_.code.size()] = name == "bra" ? tokens.take() : "";
        } else {
            readOperands(frame, instruction, hasResult(name));
            decode(opcode, instruction, module_.target);
        }
        opcode.requireAllTaken();
        instruction.text = {word.begin(), tokens.peek().begin()};
        tokens.expect(";");
        kernel_.code.push_back(std::move(instruction));
    }

    void readOperands(Frame& frame, Instruction& instruction, bool startsWithResult)
    {
        if (frame.tokens.peek() == ";") return;
        readOperand(frame, instruction, startsWithResult ? instruction.outputs : instruction.inputs);
        if (frame.tokens.takeIf("|")) readOperand(frame, instruction, instruction.outputs);
        while (frame.tokens.takeIf(",")) readOperand(frame, instruction, instruction.inputs);
    }

    void readOperand(Frame& frame, Instruction& instruction, std::vector<Register>& registers)
    {
        Tokens& tokens = frame.tokens;
        if (tokens.takeIf("{")) {
            do readOperand(frame, instruction, registers);
            while (tokens.takeIf(","));
            return tokens.expect("}");
        }
        const bool isAddress = tokens.takeIf("[");
        const Value value = tokens.atNumber() ? constant(tokens.takeNumber()) : lookUp(frame, tokens.take());
        registers.push_back(value.held);
        if (!isAddress) return;
        instruction.addressMask = Type{'b', value.bits}.mask();
        if (tokens.takeIf("+")) instruction.offset = tokens.takeNumber();
        // A texture is followed by its coordinates.
        if (tokens.takeIf(",")) readOperand(frame, instruction, registers);
        tokens.expect("]");
    }

    std::vector<Value> readList(Frame& frame)
    {
        std::vector<Value> values;
        if (!frame.tokens.takeIf("(")) return values;
        while (!frame.tokens.takeIf(")")) {
            values.push_back(lookUp(frame, frame.tokens.take()));
            frame.tokens.takeIf(",");
        }
        return values;
    }

    // As in `(result), name, (first, second);`.
    void readCall(Frame& frame)
    {
        const std::vector<Value> results = readList(frame);
        frame.tokens.takeIf(",");
        const std::string_view name = frame.tokens.take();
        frame.tokens.takeIf(",");
        const std::vector<Value> arguments = readList(frame);
        frame.tokens.expect(";");
        if (!module_.functions.contains(name)) throw Unknown("function", name);
        const Function& callee = module_.functions.at(name);
        if (callee.body.empty()) {
            // A failed assertion ends here, so the call is only an error once it is made.
            Instruction& call = kernel_.code.emplace_back();
            call.text = name;
            call.action = [](Warp& warp, const Instruction&) { warp.fault("calls a function outside its module"); };
            return;
        }
        Scope parameters;
        for (std::size_t each = 0; each < results.size(); ++each)
            parameters[std::string(callee.results.at(each).name)] = results[each];
        for (std::size_t each = 0; each < arguments.size(); ++each)
            parameters[std::string(callee.parameters.at(each).name)] = arguments[each];
        readFunction(callee, parameters, frame.depth + 1);
    }

    const Module& module_;
    Kernel kernel_;
    Scope globals_;
};

// The instructions that may follow one, the earlier in the text first.
std::vector<u32> successors(const Kernel& kernel, u32 at)
{
    const Instruction& instruction = kernel.code[at];
    std::vector<u32> next;
    const bool leaves = instruction.flow == Flow::Branch || instruction.flow == Flow::Exit;
    if (!leaves || instruction.guard) next.push_back(at + 1);
    if (instruction.flow == Flow::Branch) next.push_back(instruction.target);
    std::ranges::sort(next);
    return next;
}

// Ranks in reverse post-order: an instruction comes after all that lead to it, except around a loop. The search takes
// the later successor first, which keeps the text's order wherever that is such an order.
void rankInstructions(Kernel& kernel)
{
    struct Visit {
        u32 at;
        std::vector<u32> left;
    };
    std::vector<bool> isSeen(kernel.code.size());
    std::vector<Visit> trail{{0, successors(kernel, 0)}};
    isSeen[0] = true;
    u32 rank = kernel.code.size();
    while (!trail.empty()) {
        Visit& visit = trail.back();
        if (visit.left.empty()) {
            kernel.code[visit.at].rank = --rank;
            trail.pop_back();
            continue;
        }
        const u32 next = visit.left.back();
        visit.left.pop_back();
        if (isSeen[next]) continue;
        isSeen[next] = true;
        trail.push_back({next, successors(kernel, next)});
    }
}

} // namespace

Kernel compile(const Module& module, const Function& entry)
{
    Kernel kernel = Compiler(module).compile(entry);
    rankInstructions(kernel);
    return kernel;
}

} // namespace sim::ptx
