#include "memory/cuda/ptx.hpp"

#include <fmt/format.h>

#include <array>

namespace hawser::memory::cuda {
namespace {

constexpr auto source = R"(.version 7.0
.target sm_60
.address_size 64
.visible .entry {name}(.param .u64 left, .param .u64 right, .param .u64 out, .param .u64 count)
{{
    .reg .pred %beyond, %first;
    .reg .u32 %block, %threads, %thread;
    .reg .u64 %index, %offset, %at;
    .reg .{type} %a, %b;
    mov.u32 %block, %ctaid.x;
    mov.u32 %threads, %ntid.x;
    mov.u32 %thread, %tid.x;
    mul.wide.u32 %index, %block, %threads;
    cvt.u64.u32 %offset, %thread;
    add.u64 %index, %index, %offset;
    ld.param.u64 %at, [count];
    setp.ge.u64 %beyond, %index, %at;
    @%beyond ret;
    mul.lo.u64 %offset, %index, {bytes};
    ld.param.u64 %at, [left];
    add.u64 %at, %at, %offset;
    ld.{type} %a, [%at];
    ld.param.u64 %at, [right];
    add.u64 %at, %at, %offset;
    ld.{type} %b, [%at];
    {operation}
    ld.param.u64 %at, [out];
    add.u64 %at, %at, %offset;
    st.{type} [%at], %a;
    ret;
}}
)";

}  // namespace

// As in the host's kernels, reals are rounded to nearest with subnormals kept, and a comparison that fails
// gives the right operand.
std::string ptx_for(Arithmetic arithmetic) {
    using enum Arithmetic::Operator;
    constexpr std::array<std::string_view, 6> types{"s32", "u32", "s64", "u64", "f32", "f64"};
    const std::string_view type = types[static_cast<std::size_t>(arithmetic.number)];
    const std::string_view bits = type.substr(1);
    const bool real = type.front() == 'f';
    const auto binary = [](std::string_view name, std::string_view suffix) {
        return fmt::format("{}{} %a, %a, %b;", name, suffix);
    };
    const auto choose = [&](std::string_view test) {
        return fmt::format("setp.{0}.{1} %first, %a, %b;\n    selp.{1} %a, %a, %b, %first;", test, type);
    };
    std::string operation;
    switch (arithmetic.op) {
        case sum: operation = binary(real ? "add.rn." : "add.", type); break;
        case product: operation = binary(real ? "mul.rn." : "mul.lo.", type); break;
        case minimum: operation = choose("lt"); break;
        case maximum: operation = choose("gt"); break;
        case bit_and: operation = binary("and.b", bits); break;
        case bit_or: operation = binary("or.b", bits); break;
        case bit_xor: operation = binary("xor.b", bits); break;
    }
    return fmt::format(source, fmt::arg("name", kernel_name), fmt::arg("type", type),
                       fmt::arg("bytes", bits == "32" ? 4 : 8), fmt::arg("operation", operation));
}

}  // namespace hawser::memory::cuda
