#include "symbols/symbols.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/text.hpp"
#include "symbols/libdw.hpp"

namespace hawser::symbols {
namespace {

constexpr std::size_t longest_symbol = 200;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

[[maybe_unused]] std::string readable(const char* symbol) {
    const std::string name(std::string_view(symbol).substr(0, std::string_view(symbol).find('@')));
    const std::unique_ptr<char, decltype(&std::free)> plain(
        name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
        std::free);
    const std::string_view whole = plain ? plain.get() : std::string_view(name);
    return whole.size() > longest_symbol ? fmt::format("{}...", whole.substr(0, longest_symbol))
                                         : std::string(whole);
}

// Returns the function's name, and fills in the file and line, as far as they are known.
#if HAWSER_HAS_LIBDW
std::string read_source(Libdw& libdw, const job::CodeAddress& address, job::Place& place) {
    Dwfl_Module* module = libdw.open(address.file);
    if (!module) return "";
    if (Dwfl_Line* line = libdw.dwfl_module_getsrc(module, address.offset))
        if (const char* source = libdw.dwfl_lineinfo(line, nullptr, &place.line, nullptr, nullptr, nullptr)) {
            const char* folder = *source == '/' ? nullptr : libdw.dwfl_line_comp_dir(line);
            place.file = folder ? fmt::format("{}/{}", folder, source) : source;
        }
    const char* symbol = libdw.dwfl_module_addrname(module, address.offset);
    return symbol ? readable(symbol) : "";
}
#else
std::string read_source(Libdw&, const job::CodeAddress&, job::Place&) { return ""; }
#endif

}  // namespace

bool is_part_of_mpi(std::string_view path) {
    return base_name(path).starts_with("libhawser") || base_name(path).starts_with("libmpi");
}

bool ends_programs_frames(std::string_view path) {
    const std::string_view name = base_name(path);
    return name.starts_with("libc.so") || name.starts_with("python") || name.starts_with("libpython") ||
           path.find("/mpi4py/") != std::string_view::npos;
}

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

Libdw& Symbols::libdw() {
    if (!libdw_) libdw_ = std::make_unique<Libdw>();
    return *libdw_;
}

const Symbols::Found& Symbols::look_up(const job::CodeAddress& address) {
    const auto [known, is_new] = found_.try_emplace(address);
    auto& [place, is_main] = known->second;
    if (!is_new) return known->second;
    const std::string function = read_source(libdw(), address, place);
    const std::string line =
        place.file.empty() ? "" : fmt::format("{}:{}", base_name(place.file), place.line);
    const std::string raw =
        fmt::format("{}{}{:#x}", base_name(address.file), address.file.empty() ? "" : "+", address.offset);
    place.text = printable(function.empty() ? (line.empty() ? raw : line)
                           : line.empty()   ? fmt::format("{} ({})", function, raw)
                                            : fmt::format("{} at {}", function, line));
    is_main = function == "main";
    return known->second;
}

job::Place Symbols::place_of(std::span<const job::CodeAddress> stack_trace, const job::Place& script) {
    for (const job::CodeAddress& address : stack_trace) {
        if (ends_programs_frames(address.file)) break;
        if (const job::Place& place = describe(address); place.line != 0) return place;
    }
    return script.line != 0 || stack_trace.empty() ? script : describe(stack_trace.front());
}

}  // namespace hawser::symbols
