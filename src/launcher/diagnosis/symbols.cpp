#include "launcher/diagnosis/symbols.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <fmt/format.h>
#if HAWSER_HAS_LIBDW
#include <elfutils/libdwfl.h>
#endif

#include <array>
#include <cinttypes>
#include <cstdlib>
#include <fstream>

#include "base/descriptor.hpp"
#include "base/library.hpp"
#include "base/text.hpp"

namespace hawser::launcher {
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

}  // namespace

class Symbols::DebugInfo {
public:
    struct Entry {
        std::string function;
        std::string line;
    };

#if HAWSER_HAS_LIBDW
    Entry read(const job::CodeAddress& address) {
        Entry entry;
        Dwfl_Module* module = open(address.file);
        if (!module) return entry;
        if (const char* symbol = name_at_(module, address.offset)) entry.function = readable(symbol);
        int number = 0;
        if (Dwfl_Line* line = line_at_(module, address.offset))
            if (const char* source = line_info_(line, nullptr, &number, nullptr, nullptr, nullptr))
                entry.line = fmt::format("{}:{}", base_name(source), number);
        return entry;
    }

private:
    struct File {
        std::shared_ptr<Dwfl> session;
        Dwfl_Module* module = nullptr;
    };

    Dwfl_Module* open(const std::string& path) {
        const auto [file, is_new] = files_.try_emplace(path);
        auto& [session, module] = file->second;
        if (!is_new || !library_) return module;
        session.reset(begin_(&callbacks_), end_);
        if (!session) return nullptr;
        module = report_(session.get(), "", path.c_str(), -1, 0, true);
        report_end_(session.get(), nullptr, nullptr);
        return module;
    }

    Library library_{"libdw.so.1"};
    decltype(dwfl_begin)* begin_ = library_.find<decltype(dwfl_begin)>("dwfl_begin");
    decltype(dwfl_end)* end_ = library_.find<decltype(dwfl_end)>("dwfl_end");
    decltype(dwfl_report_elf)* report_ = library_.find<decltype(dwfl_report_elf)>("dwfl_report_elf");
    decltype(dwfl_report_end)* report_end_ = library_.find<decltype(dwfl_report_end)>("dwfl_report_end");
    decltype(dwfl_module_addrname)* name_at_ =
        library_.find<decltype(dwfl_module_addrname)>("dwfl_module_addrname");
    decltype(dwfl_module_getsrc)* line_at_ =
        library_.find<decltype(dwfl_module_getsrc)>("dwfl_module_getsrc");
    decltype(dwfl_lineinfo)* line_info_ = library_.find<decltype(dwfl_lineinfo)>("dwfl_lineinfo");
    // Not the standard search, which would download from a debuginfod server.
    decltype(dwfl_build_id_find_debuginfo)* find_debug_file_ =
        library_.find<decltype(dwfl_build_id_find_debuginfo)>("dwfl_build_id_find_debuginfo");
    Dwfl_Callbacks callbacks_{nullptr, find_debug_file_, nullptr, nullptr};
    std::map<std::string, File> files_;
#else
    static Entry read(const job::CodeAddress& /*address*/) { return {}; }
#endif
};

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

const Symbols::Found& Symbols::look_up(const job::CodeAddress& address) {
    const auto [known, is_new] = found_.try_emplace(address);
    Found& found = known->second;
    if (!is_new) return found;
    if (!reader_) reader_ = std::make_unique<DebugInfo>();
    const auto [function, line] = reader_->read(address);
    const std::string raw =
        fmt::format("{}{}{:#x}", base_name(address.file), address.file.empty() ? "" : "+", address.offset);
    found.text = printable(function.empty() ? (line.empty() ? raw : line)
                           : line.empty()   ? fmt::format("{} ({})", function, raw)
                                            : fmt::format("{} at {}", function, line));
    found.has_line = !line.empty();
    found.is_main = function == "main";
    return found;
}

std::string Symbols::place_of(std::span<const job::CodeAddress> stack_trace) {
    for (const job::CodeAddress& address : stack_trace) {
        if (base_name(address.file).starts_with("libc.so")) break;  // Only what started the thread is left.
        if (const Found& found = look_up(address); found.has_line) return found.text;
    }
    return stack_trace.empty() ? "" : describe(stack_trace.front());
}

std::string read_literal(pid_t process, std::uintptr_t address) {
    std::ifstream maps(fmt::format("/proc/{}/maps", process));
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        std::uintptr_t offset = 0;
        const std::size_t path = line.find('/');
        if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %*s %" SCNxPTR, &start, &end, &offset) !=
                3 ||
            address < start || address >= end || path == std::string::npos)
            continue;
        const std::string name = line.substr(path);
        Descriptor file(open(fmt::format("/proc/{}/root{}", process, name).c_str(), O_RDONLY | O_CLOEXEC));
        if (!file) file = Descriptor(open(name.c_str(), O_RDONLY | O_CLOEXEC));  // Outside a chroot.
        std::array<char, 64> text{};
        if (pread(file.get(), text.data(), text.size() - 1, static_cast<off_t>(address - start + offset)) < 0)
            break;
        return printable(text.data());
    }
    return "";
}

}  // namespace hawser::launcher
