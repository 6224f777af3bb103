#include "symbols/variables.hpp"

#if HAWSER_HAS_LIBDW
#include <dwarf.h>
#endif

#include <algorithm>

#include "base/stack_trace.hpp"
#include "symbols/libdw.hpp"

namespace hawser::symbols {
namespace {

using Base = Variables::Base;
using Local = Variables::Local;

#if HAWSER_HAS_LIBDW
// Reads DWARF's entries, which it calls DIEs.
class DieReader {
public:
    explicit DieReader(Libdw& libdw) : dw_(&libdw) {}

    std::vector<Local> locals_at(const job::CodeAddress& code) const {
        std::vector<Local> locals;
        Dwfl_Module* module = dw_->open(code.file);
        Dwarf_Addr bias = 0;
        if (Dwarf_Die* unit = module ? dw_->dwfl_module_addrdie(module, code.offset, &bias) : nullptr)
            add_locals_of_function(*unit, code.offset - bias, locals);
        return locals;
    }

    std::vector<Variable> statics_of(const std::string& file) const {
        std::vector<Variable> statics;
        Dwfl_Module* module = dw_->open(file);
        Dwarf_Addr bias = 0;
        for (Dwarf_Die* unit = nullptr; module && (unit = dw_->dwfl_module_nextcu(module, unit, &bias));)
            add_statics(*unit, bias, statics);
        return statics;
    }

private:
    static bool is_scope(int tag) {
        return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
               tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
    }

    void for_each_child(Dwarf_Die parent, FunctionRef<void(Dwarf_Die&, int tag)> visit) const {
        Dwarf_Die child;
        for (int missing = dw_->dwarf_child(&parent, &child); missing == 0;
             missing = dw_->dwarf_siblingof(&child, &child))
            visit(child, dw_->dwarf_tag(&child));
    }

    bool has(Dwarf_Die die, unsigned name) const {
        Dwarf_Attribute attribute;
        return dw_->dwarf_attr_integrate(&die, name, &attribute) != nullptr;
    }

    std::optional<Dwarf_Word> number(Dwarf_Die die, unsigned name) const {
        Dwarf_Attribute attribute;
        Dwarf_Word value = 0;
        if (dw_->dwarf_formudata(dw_->dwarf_attr_integrate(&die, name, &attribute), &value) != 0) return {};
        return value;
    }

    // Only a location of one operation, which holds throughout the scope.
    std::optional<Dwarf_Op> location(Dwarf_Die die, unsigned name) const {
        Dwarf_Attribute attribute;
        Dwarf_Op* operations = nullptr;
        std::size_t count = 0;
        if (!dw_->dwarf_attr_integrate(&die, name, &attribute) ||
            dw_->dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
            return {};
        return *operations;
    }

    // Without its typedefs and qualifiers.
    std::optional<Dwarf_Die> type_of(Dwarf_Die die) const {
        Dwarf_Attribute attribute;
        Dwarf_Die type;
        if (!dw_->dwarf_formref_die(dw_->dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) ||
            dw_->dwarf_peel_type(&type, &type) != 0)
            return {};
        return type;
    }

    // Zero if it is not fixed. A Fortran array with a descriptor has its data elsewhere.
    Dwarf_Word size_of(Dwarf_Die type) const {
        Dwarf_Word bytes = 0;
        return !has(type, DW_AT_data_location) && dw_->dwarf_aggregate_size(&type, &bytes) == 0 ? bytes : 0;
    }

    std::optional<Scalar> scalar_in_base_type(Dwarf_Die type, std::uint64_t offset) const {
        const Dwarf_Word encoding = number(type, DW_AT_encoding).value_or(0);
        const Dwarf_Word bytes = size_of(type) / (encoding == DW_ATE_complex_float ? 2 : 1);
        const char* name = dw_->dwarf_diename(&type);
        if (bytes < 2 || !name) return {};
        if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
            return Scalar{Scalar::Kind::real, bytes, offset % bytes, name};
        if (encoding == DW_ATE_signed) return Scalar{Scalar::Kind::signed_integer, bytes, offset, name};
        if (encoding == DW_ATE_unsigned) return Scalar{Scalar::Kind::unsigned_integer, bytes, offset, name};
        return {};
    }

    std::optional<Scalar> scalar_in(Dwarf_Die type, std::uint64_t offset) const {
        const int tag = dw_->dwarf_tag(&type);
        if (tag == DW_TAG_base_type) return scalar_in_base_type(type, offset);
        if (tag == DW_TAG_array_type) {
            const auto element = type_of(type);
            const Dwarf_Word bytes = element ? size_of(*element) : 0;
            return element && bytes != 0 ? scalar_in(*element, offset % bytes) : std::nullopt;
        }
        std::optional<Scalar> found;
        if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) return found;
        for_each_child(type, [&](Dwarf_Die& member, int kind) {
            if (found || (kind != DW_TAG_member && kind != DW_TAG_inheritance) || has(member, DW_AT_bit_size))
                return;
            const auto start = number(member, DW_AT_data_member_location);
            const auto inner = type_of(member);
            if (start && inner && offset >= *start && offset - *start < size_of(*inner))
                found = scalar_in(*inner, offset - *start);
        });
        return found;
    }

    std::optional<Variable> variable(Dwarf_Die die, std::uintptr_t address) const {
        const auto type = type_of(die);
        const Dwarf_Word bytes = type ? size_of(*type) : 0;
        if (!type || bytes == 0) return {};
        const char* name = dw_->dwarf_diename(&die);
        return Variable{name ? name : "", address, bytes, [reader = *this, whole = *type](std::uint64_t at) {
                            return reader.scalar_in(whole, at);
                        }};
    }

    void add_locals_of_function(Dwarf_Die scope, Dwarf_Addr code, std::vector<Local>& locals) const {
        for_each_child(scope, [&](Dwarf_Die& child, int tag) {
            if (tag == DW_TAG_subprogram && dw_->dwarf_haspc(&child, code) == 1)
                add_locals(child, code, frame_base_of(child), true, locals);
            else if (is_scope(tag))  // Fortran's and OpenMP's functions lie within others.
                add_locals_of_function(child, code, locals);
        });
    }

    std::optional<Base> frame_base_of(Dwarf_Die function) const {
        const int atom = location(function, DW_AT_frame_base).value_or(Dwarf_Op{}).atom;
        if (atom == DW_OP_call_frame_cfa) return Base::call_frame;
        if (atom == DW_OP_reg0 + frame_register) return Base::frame_pointer;
        return atom == DW_OP_reg0 + stack_register ? std::optional(Base::stack_pointer) : std::nullopt;
    }

    void add_locals(Dwarf_Die scope, Dwarf_Addr code, std::optional<Base> frame_base, bool in_scope,
                    std::vector<Local>& locals) const {
        for_each_child(scope, [&](Dwarf_Die& child, int tag) {
            if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
                add_locals(child, code, frame_base, in_scope && dw_->dwarf_haspc(&child, code) == 1, locals);
            if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) return;
            const Dwarf_Op where = location(child, DW_AT_location).value_or(Dwarf_Op{});
            std::optional<Base> base;
            if (where.atom == DW_OP_fbreg) base = frame_base;
            if (where.atom == DW_OP_breg0 + frame_register) base = Base::frame_pointer;
            if (where.atom == DW_OP_breg0 + stack_register) base = Base::stack_pointer;
            if (!base) return;
            if (auto found = variable(child, where.number))
                locals.push_back({std::move(*found), *base, in_scope});
        });
    }

    // Members of Fortran's common blocks are left out, since programs send several of them as one buffer.
    void add_statics(Dwarf_Die scope, Dwarf_Addr bias, std::vector<Variable>& statics) const {
        for_each_child(scope, [&](Dwarf_Die& child, int tag) {
            if (is_scope(tag)) add_statics(child, bias, statics);
            if (tag != DW_TAG_variable) return;
            const Dwarf_Op where = location(child, DW_AT_location).value_or(Dwarf_Op{});
            if (where.atom != DW_OP_addr || where.number == 0) return;
            if (auto found = variable(child, where.number + bias)) statics.push_back(std::move(*found));
        });
    }

    Libdw* dw_;
};
#else
struct DieReader {
    explicit DieReader(Libdw&) {}
    static std::vector<Local> locals_at(const job::CodeAddress&) { return {}; }
    static std::vector<Variable> statics_of(const std::string&) { return {}; }
};
#endif

}  // namespace

std::vector<Variable> Variables::on_stack(std::uintptr_t address) {
    // A frame reaches from its own stack pointer up to its caller's.
    StackFrame owner{};
    std::uintptr_t call_frame = 0;
    walk_stack([&](const StackFrame& frame) {
        if (frame.stack_pointer <= address)
            owner = frame;
        else
            call_frame = frame.stack_pointer;
        return call_frame == 0;
    });
    if (owner.code == 0 || call_frame == 0) return {};

    const auto [known, is_new] = locals_.try_emplace(owner.code);
    if (is_new)
        if (const LoadedAddress code(owner.code); !is_part_of_mpi(code.file()))
            known->second = DieReader(symbols_.libdw()).locals_at({code.file(), code.offset()});
    std::vector<Variable> found;
    bool any_in_scope = false;
    for (const auto& [variable, base, in_scope] : known->second) {
        const std::uintptr_t start = variable.address + (base == Base::call_frame      ? call_frame
                                                         : base == Base::frame_pointer ? owner.frame_pointer
                                                                                       : owner.stack_pointer);
        if (address - start >= variable.bytes) continue;
        found.insert(in_scope ? found.begin() : found.end(), variable)->address = start;
        any_in_scope |= in_scope;
    }
    if (!any_in_scope) found.clear();  // A temporary of the compiler's has the memory now.
    return found;
}

std::vector<Variable> Variables::in_static_data(std::uintptr_t address) {
    const LoadedAddress loaded(address);
    if (*loaded.file() == '\0' || is_part_of_mpi(loaded.file())) return {};
    const auto [known, is_new] = statics_.try_emplace(loaded.file());
    std::vector<Variable>& statics = known->second;
    if (is_new) {
        statics = DieReader(symbols_.libdw()).statics_of(loaded.file());
        std::ranges::sort(statics, {}, &Variable::address);
    }
    constexpr int most_sharers = 16;
    std::vector<Variable> found;
    auto next = std::ranges::upper_bound(statics, loaded.offset(), {}, &Variable::address);
    for (int looked = 0; looked < most_sharers && next != statics.begin(); ++looked)
        if (--next; loaded.offset() - next->address < next->bytes)
            found.emplace_back(*next).address += address - loaded.offset();
    return found;
}

}  // namespace hawser::symbols
