// Array sections, which mpi_f08 passes by descriptor. A call sees one as if its elements lay side by side.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "api/language/bindings.hpp"
#include "faces/fortran/face.hpp"

namespace hawser::fortran {

// What gfortran 8 and later pass for TYPE(*), DIMENSION(..).
struct Descriptor {
    struct Dimension {
        Count extent() const { return upper - lower + 1; }

        Count stride;  // In spans.
        Count lower;
        Count upper;
    };

    const Dimension& dimension(int index) const {
        return reinterpret_cast<const Dimension*>(this + 1)[index];
    }
    // A CLASS(*) array is declared as one of pointers, and only its span has the elements' size.
    Count element_bytes() const {
        constexpr std::int8_t pointer_type = 10;
        return type == pointer_type && rank > 0 ? span : declared_bytes;
    }

    char* base;
    Count offset;
    Count declared_bytes;
    int version;
    std::int8_t rank;
    std::int8_t type;
    std::int16_t attribute;
    Count span;
};

// The standard's CFI_cdesc_t, which gfortran passes to a BIND(C) interface, and flang to any. The two lay it
// out alike, but for the type and the attribute.
struct CDescriptor {
    struct Dimension {
        Count lower;
        Count extent;
        Count stride;  // In bytes.
    };

    const Dimension& dimension(int index) const {
        return reinterpret_cast<const Dimension*>(this + 1)[index];
    }

    // flang's version is a date, and it has a type where a Descriptor has the upper half of the elements'
    // size. So this also tells it from a Descriptor, whose elements would have to be of terabytes.
    bool is_flangs() const { return version >= 20180515 && attribute != 0; }

    char* base;
    Count element_bytes;
    int version;
    std::int8_t rank;
    std::int8_t attribute;
    std::int16_t type;
};

// What a call says that a buffer holds at the least. By default, the call does not use its elements.
struct Contents {
    std::optional<Count> count = 0;  // None where the call has an array of them.
    const int* datatype = nullptr;   // Likewise.
};

// The same section as a Descriptor.
class Converted {
public:
    Converted(const CDescriptor& section, const Contents& contents);
    // For an argument that is a Descriptor if gfortran passed it. Otherwise `given` is led to this object's.
    explicit Converted(Descriptor*& given) : known_(true) {
        if (const auto& section = *reinterpret_cast<const CDescriptor*>(given); section.is_flangs()) {
            describe(section, section.element_bytes);
            given = &descriptor_;
        }
    }
    // False where neither the compiler nor the call gives the size of the elements.
    bool known() const { return known_; }
    operator Descriptor*() { return &descriptor_; }

private:
    static constexpr int most_dimensions = 15;

    void describe(const CDescriptor& section, Count element_bytes);

    Descriptor descriptor_;
    std::array<Descriptor::Dimension, most_dimensions> dimensions_;
    bool known_;
};

bool is_contiguous(const Descriptor& section);

inline bool is_in_place(const void* address) { return is(Sentinel::in_place, address); }
inline bool is_in_place(const Descriptor* section) { return is(Sentinel::in_place, section->base); }

// The buffers of one call. Those that are not contiguous are copied.
class Sections {
public:
    enum class Lifetime : bool { call, request };

    explicit Sections(Lifetime lifetime);
    ~Sections();

    // `datatype` is for buffer_or_constant().
    void* read(const Descriptor& section, const int* datatype = nullptr) {
        return use(section, datatype, false);
    }
    void* written(const Descriptor& section, const int* datatype = nullptr) {
        return use(section, datatype, true);
    }

    // After a blocking call.
    void give_back();
    // After a call that made a request, which takes the copies over.
    void follow(int* request);

private:
    class Copies;

    void* use(const Descriptor& section, const int* datatype, bool is_written);

    Lifetime lifetime_;
    std::unique_ptr<Copies> copies_;
};

// A count and datatype that reach a section's elements where they lie, for calls that cannot use a copy.
class Layout {
public:
    Layout(const Descriptor& section, Count count, int datatype);
    // For partitions of `count` items each. The section's elements must be evenly spaced.
    Layout(const Descriptor& section, int partitions, Count count, int datatype);
    Layout(Layout&&) = delete;
    ~Layout();

    // False if the items are more than the section holds, or would straddle its elements.
    bool fits() const { return fits_; }
    Count count() const { return count_; }
    CHandle datatype() const { return to_c<Kind::datatype>(datatype_); }

private:
    Count count_;
    int datatype_;
    bool fits_ = true;
    bool made_ = false;
};

// Raises an error of class MPI_ERR_BUFFER on `object`, and returns it.
int refuse_section(int (*call_errhandler)(CHandle, int), CHandle object);

}  // namespace hawser::fortran
