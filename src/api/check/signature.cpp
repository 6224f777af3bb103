#include "api/check/signature.hpp"

#include <algorithm>

namespace hawser::api::checking {
namespace {

constexpr std::size_t most_stretches = 32;

// The basic type that all of it consists of, if there is just one.
const datatype::Datatype* sole_basic_type(const datatype::Datatype& type) {
    const datatype::Datatype* inner = &type;
    while (inner->parts().size() == 1) inner = inner->parts().front().type.get();
    return inner->parts().empty() ? inner : nullptr;
}

}  // namespace

std::string BasicType::name() const {
    const auto* named = std::ranges::find(predefined_handles, handle, &PredefinedHandle::bits);
    if (named != predefined_handles.end()) return std::string(named->name);
    return fmt::format("{}-byte Fortran {}", element().bytes(),
                       type_class == datatype::TypeClass::integer ? "INTEGER"
                       : type_class == datatype::TypeClass::real  ? "REAL"
                                                                  : "COMPLEX");
}

std::string Signature::describe() const {
    constexpr std::size_t most_shown = 4;
    if (stretches.empty()) return "nothing";
    std::string text;
    for (std::size_t index = 0; index < std::min(stretches.size(), most_shown); ++index)
        text += fmt::format("{}{} {}", index == 0 ? "" : " + ", stretches[index].count,
                            stretches[index].type.name());
    return stretches.size() > most_shown ? fmt::format("{} + ... ({} bytes)", text, bytes) : text;
}

std::string Difference::describe() const {
    return fmt::format("element {} is sent as {} and received as {}", element, sent.name(), received.name());
}

std::optional<Difference> compare(const Signature& sent, const Signature& received) {
    std::optional<Difference> harmless;
    auto one = sent.stretches.begin();
    auto two = received.stretches.begin();
    // The numbers of the first elements of the two stretches.
    std::int64_t one_start = 0;
    std::int64_t two_start = 0;
    while (one != sent.stretches.end() && two != received.stretches.end()) {
        const Difference here{std::max(one_start, two_start), one->type, two->type};
        if (one->type != two->type) {
            if (one->type.is_raw() || two->type.is_raw()) break;
            if (!here.is_harmless()) return here;
            if (!harmless) harmless = here;
        }
        const std::int64_t one_end = one_start + one->count;
        const std::int64_t two_end = two_start + two->count;
        if (one_end <= two_end) one_start += one++->count;
        if (two_end <= one_end) two_start += two++->count;
    }
    return harmless;
}

Signatures::Signatures() {
    for (const PredefinedHandle& each : predefined_handles)
        if (const TypeObject* object = runtime.handles.find(DatatypeHandle{each.bits}))
            named_.emplace(&object->type(), each.bits);
}

Signature Signatures::of(const datatype::Datatype& type, Count count) const {
    Signature signature{{}, static_cast<std::uint64_t>(count * type.size())};
    if (signature.bytes != 0) append(type, count, signature);
    return signature;
}

// False once no more is kept.
bool Signatures::append(const datatype::Datatype& type, Count count, Signature& signature) const {
    std::vector<Signature::Stretch>& stretches = signature.stretches;
    if (const datatype::Datatype* sole = sole_basic_type(type)) {
        const auto named = named_.find(sole);
        const datatype::Element element = sole->element().value_or(datatype::Element{});
        const BasicType basic{named == named_.end() ? 0 : named->second, element.type_class, element.number};
        if (stretches.empty() || stretches.back().type != basic) {
            if (stretches.size() == most_stretches) return false;
            stretches.push_back({basic, 0});
        }
        stretches.back().count += count * type.basic_count();
        return true;
    }
    for (Count element = 0; element < count; ++element) {
        const std::size_t before = stretches.size();
        for (const datatype::Datatype::Part& part : type.parts())
            if (!append(*part.type, part.count, signature)) return false;
        // Its parts are all of one basic type after all, so the other elements only lengthen the stretch.
        if (stretches.size() == before) {
            stretches.back().count += (count - 1 - element) * type.basic_count();
            break;
        }
    }
    return true;
}

}  // namespace hawser::api::checking
