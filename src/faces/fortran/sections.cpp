#include "faces/fortran/sections.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "api/constants.hpp"
#include "api/procedures.hpp"
#include "faces/described_error.hpp"

namespace hawser::fortran {
namespace {

using api::DatatypeHandle;
using Datatypes = Handles<Kind::datatype>;

struct Axis {
    Count extent;
    Count step;  // In bytes.
};

// Innermost first.
std::vector<Axis> axes_of(const Descriptor& section) {
    std::vector<Axis> axes;
    axes.reserve(section.rank);
    for (int index = 0; index < section.rank; ++index)
        axes.push_back({section.dimension(index).extent(), section.dimension(index).stride * section.span});
    return axes;
}

// A contiguous copy of a section.
class Copy {
public:
    Copy(const Descriptor& section, bool is_written)
        : base_(section.base),
          element_(section.element_bytes()),
          axes_(axes_of(section)),
          is_written_(is_written) {
        Count bytes = element_;
        for (const Axis& axis : axes_) bytes *= axis.extent;
        bytes_.resize(bytes);
        take();
    }

    void* data() { return bytes_.data(); }

    void take() {
        for_each_element([&](char* element, Count offset) { move(&bytes_[offset], element); });
    }

    // While a request is pending, the program may use the elements that it does not name. So only those
    // that differ from now will be given back.
    void remember() {
        if (is_written_) before_ = bytes_;
    }

    void give_back() {
        if (!is_written_) return;
        for_each_element([&](char* element, Count offset) {
            if (before_.empty() || std::memcmp(&before_[offset], &bytes_[offset], element_) != 0)
                move(element, &bytes_[offset]);
        });
    }

private:
    // The usual sizes are moved without a call.
    void move(char* to, const char* from) const {
        switch (element_) {
            case 4: std::memcpy(to, from, 4); break;
            case 8: std::memcpy(to, from, 8); break;
            default: std::memcpy(to, from, element_);
        }
    }

    template <typename Visit>
    void for_each_element(const Visit& visit) {
        const Axis row = axes_.front();
        for (Count offset = 0, rows = 0; offset < std::ssize(bytes_); ++rows) {
            char* start = base_;
            Count rest = rows;
            for (std::size_t index = 1; index < axes_.size(); ++index) {
                start += rest % axes_[index].extent * axes_[index].step;
                rest /= axes_[index].extent;
            }
            for (Count index = 0; index < row.extent; ++index, offset += element_)
                visit(start + index * row.step, offset);
        }
    }

    char* base_;
    Count element_;
    std::vector<Axis> axes_;
    bool is_written_;
    std::vector<char> bytes_;
    std::vector<char> before_;
};

// The first `count` items along these axes: some whole slabs of the last axis, then part of the next slab.
DatatypeHandle leading_items(const std::vector<Axis>& axes, DatatypeHandle item, Count count) {
    const auto repeated = [](Count times, const Axis& axis, DatatypeHandle part) {
        DatatypeHandle result;
        api::type_create_hvector(times, 1, axis.step, part, &result, api::Width::wide);
        return result;
    };
    std::vector<DatatypeHandle> slabs{item};
    std::vector<Count> items{1};
    for (std::size_t index = 0; index + 1 < axes.size(); ++index) {
        slabs.push_back(repeated(axes[index].extent, axes[index], slabs.back()));
        items.push_back(items.back() * axes[index].extent);
    }
    std::vector<DatatypeHandle> parts;
    std::vector<Count> places;
    Count place = 0;
    for (std::size_t index = axes.size(); index-- > 0;) {
        const Count whole = count / items[index];
        if (whole == 0) continue;
        parts.push_back(repeated(whole, axes[index], slabs[index]));
        places.push_back(place);
        place += whole * axes[index].step;
        count %= items[index];
    }
    const std::vector<Count> ones(parts.size(), 1);
    const auto read = [](const void* array, std::size_t index) {
        return static_cast<const DatatypeHandle*>(array)[index];
    };
    DatatypeHandle result;
    api::type_create_struct(std::ssize(parts), ones.data(), places.data(), {parts.data(), read}, &result,
                            api::Width::wide);
    api::type_commit(&result);
    parts.insert(parts.end(), slabs.begin() + 1, slabs.end());
    for (DatatypeHandle& part : parts) api::type_free(&part);
    return result;
}

// How many whole items of a datatype one element holds, or 0 if items would straddle the elements.
Count items_per_element(const Descriptor& section, DatatypeHandle item) {
    Count lower = 0;
    Count extent = 0;
    Count first = 0;
    Count reach = 0;
    const bool whole = api::type_get_extent(item, &lower, &extent) == api::MPI_SUCCESS &&
                       api::type_get_true_extent(item, &first, &reach) == api::MPI_SUCCESS && extent > 0 &&
                       first >= 0 && first + reach <= extent && section.element_bytes() % extent == 0;
    return whole ? section.element_bytes() / extent : 0;
}

// The one axis along which all the elements lie, if they are evenly spaced.
std::optional<Axis> single_axis(const Descriptor& section) {
    Axis joined{1, 0};
    for (const Axis& axis : axes_of(section)) {
        if (axis.extent == 1) continue;
        if (joined.extent == 1) joined.step = axis.step;
        if (axis.step != joined.extent * joined.step) return std::nullopt;
        joined.extent *= axis.extent;
    }
    return joined;
}

// For a CLASS(*) array, gfortran 12 gives the size of its own record of the array: 56 bytes, and 24 for each
// dimension.
bool lacks_element_size(const CDescriptor& section) {
    constexpr int cfi_type_other = -1;
    return !section.is_flangs() && section.base && section.rank > 0 && section.type == cfi_type_other &&
           section.element_bytes > 56 && (section.element_bytes - 56) % 24 == 0;
}

// The size of such an array's elements, where the call shows it. It divides their spacing.
std::optional<Count> infer_element_size(const CDescriptor& section, const Contents& contents) {
    const Count spacing = std::abs(section.dimension(0).stride);
    Count elements = 1;
    for (int index = 0; index < section.rank; ++index) elements *= section.dimension(index).extent;
    if (elements <= 1 || contents.count == 0) return spacing;
    const DatatypeHandle item = contents.datatype ? Datatypes::inside(*contents.datatype) : api::MPI_BYTE;
    Count size = 0;
    if (item == api::MPI_DATATYPE_NULL || api::type_size(item, &size) != api::MPI_SUCCESS) return spacing;
    // Smaller elements would hold at most half as much.
    if (static_cast<double>(contents.count.value_or(0)) * 2 * size > static_cast<double>(elements) * spacing)
        return spacing;
    if (item.predefined() && (size == spacing || (size > 1 && contents.count == elements))) return size;
    return std::nullopt;
}

}  // namespace

Converted::Converted(const CDescriptor& section, const Contents& contents) {
    const std::optional<Count> size =
        lacks_element_size(section) ? infer_element_size(section, contents) : section.element_bytes;
    known_ = size.has_value();
    describe(section, size.value_or(0));
}

// A component's stride need not be a multiple of its size, so the span is the largest that divides all.
void Converted::describe(const CDescriptor& section, Count element_bytes) {
    constexpr std::int8_t derived_type = 5;  // To gfortran, such an element is so many bytes.
    Count span = std::max<Count>(element_bytes, 1);
    for (int index = 0; index < section.rank; ++index) {
        if (const Count rest = section.dimension(index).stride % span) span = std::gcd(span, rest);
    }
    descriptor_ = {section.base, 0, element_bytes, 0, section.rank, derived_type, 0, span};
    for (int index = 0; index < section.rank; ++index) {
        const CDescriptor::Dimension& dimension = section.dimension(index);
        dimensions_[index] = {dimension.stride / span, 0, dimension.extent - 1};
    }
}

// An empty section counts, and so does an assumed-size array, whose last extent is -1. So does an array that
// is not allocated, whose bounds mean nothing.
bool is_contiguous(const Descriptor& section) {
    if (!section.base) return true;
    bool adjacent = true;
    Count bytes = section.element_bytes();
    for (int index = 0; index < section.rank; ++index) {
        const Descriptor::Dimension& dimension = section.dimension(index);
        if (dimension.extent() <= 0) return true;
        if (dimension.extent() > 1 && dimension.stride * section.span != bytes) adjacent = false;
        bytes *= dimension.extent();
    }
    return adjacent || bytes == 0;
}

class Sections::Copies final : public api::Staging {
public:
    void take() override {
        for (Copy& copy : all) {
            copy.take();
            copy.remember();
        }
    }
    void give_back() override {
        for (Copy& copy : all) copy.give_back();
    }

    std::vector<Copy> all;
};

Sections::Sections(Lifetime lifetime) : lifetime_(lifetime) {}
Sections::~Sections() = default;

void* Sections::use(const Descriptor& section, const int* datatype, bool is_written) {
    if (is_contiguous(section)) return buffer_or_constant(section.base, datatype);
    if (!copies_) copies_ = std::make_unique<Copies>();
    Copy& copy = copies_->all.emplace_back(section, is_written);
    if (lifetime_ == Lifetime::request) copy.remember();
    return copy.data();
}

void Sections::give_back() {
    if (copies_) copies_->give_back();
}

void Sections::follow(int* request) {
    using Requests = Handles<Kind::request>;
    if (copies_) *request = Requests::from_inside(api::stage(Requests::inside(*request), std::move(copies_)));
}

Layout::Layout(const Descriptor& section, Count count, int datatype) : count_(count), datatype_(datatype) {
    const DatatypeHandle item = Datatypes::inside(datatype);
    if (count <= 0 || item == api::MPI_DATATYPE_NULL || is_contiguous(section)) return;
    const Count items = items_per_element(section, item);
    fits_ = items != 0;
    if (!fits_) return;
    std::vector<Axis> axes = axes_of(section);
    if (items > 1) axes.insert(axes.begin(), {items, section.element_bytes() / items});
    Count room = 1;
    for (const Axis& axis : axes) room *= axis.extent;
    fits_ = made_ = count <= room;
    if (!made_) return;
    datatype_ = Datatypes::from_inside(leading_items(axes, item, count));
    count_ = 1;
}

Layout::Layout(const Descriptor& section, int partitions, Count count, int datatype)
    : count_(count), datatype_(datatype) {
    const DatatypeHandle item = Datatypes::inside(datatype);
    if (partitions <= 0 || count <= 0 || item == api::MPI_DATATYPE_NULL || is_contiguous(section)) return;
    const Count items = items_per_element(section, item);
    const std::optional<Axis> axis = single_axis(section);
    fits_ = made_ = items != 0 && axis && count % items == 0 && count / items <= axis->extent / partitions;
    if (!made_) return;
    DatatypeHandle element;
    DatatypeHandle spaced;
    api::type_contiguous(items, item, &element, api::Width::wide);
    api::type_create_resized(element, 0, axis->step, &spaced, api::Width::wide);
    api::type_commit(&spaced);
    api::type_free(&element);
    datatype_ = Datatypes::from_inside(spaced);
    count_ = count / items;
}

Layout::~Layout() {
    if (!made_) return;
    DatatypeHandle handle = Datatypes::inside(datatype_);
    api::type_free(&handle);
}

int refuse_section(int (*call_errhandler)(CHandle, int), CHandle object) {
    static const int code = error_from_inside(face::described_error(
        api::MPI_ERR_BUFFER,
        "this call cannot use the array section: it is not contiguous, or its elements do not hold `count` "
        "whole items of the datatype, or it is CLASS(*) and needs a SELECT TYPE around the call"));
    call_errhandler(object, code);
    return code;
}

}  // namespace hawser::fortran
