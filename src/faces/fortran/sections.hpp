// Array sections, which mpi_f08 passes by descriptor. A call sees one as if its elements lay side by side.
#pragma once

#include <memory>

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

    char* base;
    Count offset;
    Count element_bytes;
    int version;
    std::int8_t rank;
    std::int8_t type;
    std::int16_t attribute;
    Count span;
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

    void* read(const Descriptor& section) { return use(section, false); }
    void* written(const Descriptor& section) { return use(section, true); }

    // After a blocking call.
    void give_back();
    // After a call that made a request, which takes the copies over.
    void follow(int* request);

private:
    class Copies;

    void* use(const Descriptor& section, bool is_written);

    Lifetime lifetime_;
    std::unique_ptr<Copies> copies_;
};

// A count and datatype that reach a section's elements where they lie, for calls that have no request.
class Layout {
public:
    Layout(const Descriptor& section, Count count, int datatype);
    Layout(const Layout&) = delete;
    Layout& operator=(const Layout&) = delete;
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
