// elfutils' reader of debug information, which is loaded only when it is wanted.
#pragma once

#if HAWSER_HAS_LIBDW
#include <elfutils/libdwfl.h>
#endif

#include <map>
#include <memory>
#include <string>

#include "base/library.hpp"

namespace hawser::symbols {

#if HAWSER_HAS_LIBDW
class Libdw {
    Library library_{"libdw.so.1"};

public:
    // Null if the file cannot be read, or libdw is not installed. Addresses are those of the file.
    Dwfl_Module* open(const std::string& path) {
        const auto [file, is_new] = files_.try_emplace(path);
        auto& [session, module] = file->second;
        if (!is_new || !library_) return module;
        session.reset(dwfl_begin(&callbacks_), dwfl_end);
        if (!session) return nullptr;
        module = dwfl_report_elf(session.get(), "", path.c_str(), -1, 0, true);
        dwfl_report_end(session.get(), nullptr, nullptr);
        return module;
    }

#define HAWSER_BIND(name) decltype(::name)* const name = library_.find<decltype(::name)>(#name)  // NOLINT
    HAWSER_BIND(dwfl_begin);
    HAWSER_BIND(dwfl_end);
    HAWSER_BIND(dwfl_report_elf);
    HAWSER_BIND(dwfl_report_end);
    HAWSER_BIND(dwfl_build_id_find_debuginfo);
    HAWSER_BIND(dwfl_module_addrname);
    HAWSER_BIND(dwfl_module_addrdie);
    HAWSER_BIND(dwfl_module_nextcu);
    HAWSER_BIND(dwfl_module_getsrc);
    HAWSER_BIND(dwfl_lineinfo);
    HAWSER_BIND(dwfl_line_comp_dir);
    HAWSER_BIND(dwarf_child);
    HAWSER_BIND(dwarf_siblingof);
    HAWSER_BIND(dwarf_tag);
    HAWSER_BIND(dwarf_haspc);
    HAWSER_BIND(dwarf_diename);
    HAWSER_BIND(dwarf_attr_integrate);
    HAWSER_BIND(dwarf_formref_die);
    HAWSER_BIND(dwarf_formudata);
    HAWSER_BIND(dwarf_getlocation);
    HAWSER_BIND(dwarf_peel_type);
    HAWSER_BIND(dwarf_aggregate_size);
#undef HAWSER_BIND

private:
    struct File {
        std::shared_ptr<Dwfl> session;
        Dwfl_Module* module = nullptr;
    };

    // Not the standard search, which would download from a debuginfod server.
    Dwfl_Callbacks callbacks_{nullptr, dwfl_build_id_find_debuginfo, nullptr, nullptr};
    std::map<std::string, File> files_;
};
#else
class Libdw {};
#endif

}  // namespace hawser::symbols
