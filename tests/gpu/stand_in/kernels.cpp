// Interprets the PTX instructions that Hawser's kernels use, for a block of threads at a time. Any other is
// refused when its module is loaded. STAND_IN_PTX_FOLDER names a folder to keep each module's source in.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "stand_in/state.hpp"

namespace stand_in {
namespace {

constexpr std::size_t most_threads = 256;
using Register = std::array<std::uint64_t, most_threads>;  // A value for each thread of a block.
using Operands = std::array<Register*, 4>;
using Instruction = std::function<int()>;

template <typename T>
T as(std::uint64_t bits) {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T>
std::uint64_t bits_of(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
}

struct Program {
    // A name is a register, a parameter, or a number.
    Register* named(const std::string& name) {
        const auto [entry, is_new] = registers.try_emplace(name);
        if (is_new) entry->second.fill(std::strtoull(name.c_str(), nullptr, 10));
        return &entry->second;
    }

    template <typename Value>
    Instruction setting(Register* out, Value value) {
        return [this, out, value] {
            for (std::size_t thread = 0; thread < threads; ++thread) (*out)[thread] = value(thread);
            return success;
        };
    }

    template <typename T, typename Operation>
    Instruction binary(const Operands& operands, Operation operation) {
        return setting(operands[0], [=](std::size_t thread) {
            return bits_of(operation(as<T>((*operands[1])[thread]), as<T>((*operands[2])[thread])));
        });
    }

    // The threads that have not returned must reach consecutive, aligned elements of one allocation.
    Instruction access(Register* value, const Register* address, std::size_t bytes, bool stores) {
        return [=, this] {
            auto* const start = static_cast<char*>(kernel_view(address->front(), threads * bytes));
            if (threads != 0 && (!start || address->front() % bytes != 0)) return illegal_address;
            for (std::size_t thread = 0; thread < threads; ++thread) {
                if ((*address)[thread] != address->front() + thread * bytes) return illegal_address;
                void* const own = &(*value)[thread];
                void* const place = start + thread * bytes;
                std::memcpy(stores ? place : own, stores ? own : place, bytes);
            }
            return success;
        };
    }

    // `Wrapping` is T without a sign, if it has one.
    template <typename T, typename Wrapping = T>
    Instruction typed(const std::string& name, const Operands& operands) {
        const bool real = std::is_floating_point_v<T>;
        const auto [first, second, third, fourth] = operands;
        if (name == (real ? "add.rn" : "add")) return binary<Wrapping>(operands, std::plus<>());
        if (name == (real ? "mul.rn" : "mul.lo")) return binary<Wrapping>(operands, std::multiplies<>());
        if (name == "setp.lt") return binary<T>(operands, std::less<>());
        if (name == "setp.gt") return binary<T>(operands, std::greater<>());
        if (name == "setp.ge") return binary<T>(operands, std::greater_equal<>());
        if (name == "ld") return access(first, second, sizeof(T), false);
        if (name == "st") return access(second, first, sizeof(T), true);
        if (name == "selp")
            return setting(first, [=](std::size_t thread) {
                return (*operands[(*operands[3])[thread] != 0 ? 1 : 2])[thread];
            });
        if (name == "mov" || name == "ld.param" || name == "cvt.u64")
            return setting(first, [=](std::size_t thread) { return bits_of(as<T>((*operands[1])[thread])); });
        return {};
    }

    Instruction decode(const std::vector<std::string>& words) {
        Operands operands{};
        for (std::size_t index = 1; index < words.size(); ++index)
            operands.at(index - 1) = named(words[index]);
        // Only the last threads of a block may return early.
        if (words.back() == "ret")
            return [this, returns = named(words.size() == 1 ? "1" : words[0].substr(1))] {
                threads = std::find(returns->begin(), returns->begin() + threads, 1) - returns->begin();
                return success;
            };
        const std::size_t dot = words[0].rfind('.');
        const std::string name = words[0].substr(0, dot);
        const std::string type = words[0].substr(dot + 1);
        if (words[0] == "mul.wide.u32")
            return binary<std::uint32_t>(operands, std::multiplies<std::uint64_t>());
        if (type[0] == 'b' && name == "and") return binary<std::uint64_t>(operands, std::bit_and<>());
        if (type[0] == 'b' && name == "or") return binary<std::uint64_t>(operands, std::bit_or<>());
        if (type[0] == 'b' && name == "xor") return binary<std::uint64_t>(operands, std::bit_xor<>());
        if (type == "s32") return typed<std::int32_t, std::uint32_t>(name, operands);
        if (type == "s64") return typed<std::int64_t, std::uint64_t>(name, operands);
        if (type == "u32") return typed<std::uint32_t>(name, operands);
        if (type == "u64") return typed<std::uint64_t>(name, operands);
        if (type == "f32") return typed<float>(name, operands);
        return type == "f64" ? typed<double>(name, operands) : Instruction{};
    }

    bool parse(std::string source) {
        std::replace_if(
            source.begin(), source.end(), [](char each) { return std::strchr(",;()[]{}", each); }, ' ');
        std::istringstream lines(source);
        for (std::string line; std::getline(lines, line);) {
            std::istringstream stream(line);
            const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
            if (words.empty()) continue;
            if (words[0] == ".visible") entry = words.at(2);
            for (std::size_t index = 0; index < words.size(); ++index)
                if (words[index] == ".param") parameters.push_back(named(words.at(index + 2)));
            if (words[0][0] != '.' && !instructions.emplace_back(decode(words))) return false;
        }
        return true;
    }

    int run(unsigned blocks, unsigned block_threads, const std::vector<std::uint64_t>& arguments) {
        for (std::size_t index = 0; index < arguments.size(); ++index)
            parameters[index]->fill(arguments[index]);
        named("%ntid.x")->fill(block_threads);
        std::iota(named("%tid.x")->begin(), named("%tid.x")->end(), 0);
        for (unsigned block = 0; block < blocks; ++block) {
            named("%ctaid.x")->fill(block);
            threads = block_threads;
            for (const Instruction& instruction : instructions)
                if (const int status = instruction(); status != success) return status;
        }
        return success;
    }

    std::string entry;
    std::map<std::string, Register> registers;
    std::vector<Register*> parameters;
    std::vector<Instruction> instructions;
    std::size_t threads = 0;  // Those of the block that have not returned.
    const CUctx_st* context = nullptr;
};

std::deque<Program> programs;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's own names.
extern "C" {

int cuModuleLoadData(void** module, const char* source) {
    const auto held = lock();
    Program& program = programs.emplace_back();
    *module = &program;
    program.context = current_context();
    if (const char* folder = std::getenv("STAND_IN_PTX_FOLDER"))
        std::ofstream(folder + ("/" + std::to_string(std::hash<std::string>()(source)) + ".ptx")) << source;
    return !program.context ? invalid_context : program.parse(source) ? success : invalid_ptx;
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
    *function = module;
    return static_cast<Program*>(module)->entry == name ? success : invalid_value;
}

int cuLaunchKernel(void* function, unsigned blocks, unsigned rows, unsigned layers, unsigned threads,
                   unsigned thread_rows, unsigned thread_layers, unsigned /*shared_bytes*/,
                   CUstream_st* stream, void** parameters, void** /*extra*/) {
    const auto held = lock();
    auto* const program = static_cast<Program*>(function);
    if (program->context != stream->context) return invalid_handle;
    if (blocks == 0 || threads > most_threads || rows * layers * thread_rows * thread_layers != 1)
        return invalid_value;
    std::vector<std::uint64_t> arguments(program->parameters.size());
    for (std::size_t index = 0; index < arguments.size(); ++index)
        std::memcpy(&arguments[index], parameters[index], 8);
    return enqueue(stream, [=] { return program->run(blocks, threads, arguments); });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
