// Type signatures, in a form that travels: the sequence of basic types that some elements consist of.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/check/region.hpp"

namespace hawser::api::checking {

struct BasicType {
    friend bool operator==(const BasicType&, const BasicType&) = default;

    std::string name() const;
    datatype::Element element() const { return {type_class, number}; }
    // MPI_BYTE and MPI_PACKED, which programs use for data of any type.
    bool is_raw() const { return handle == MPI_BYTE.bits || handle == MPI_PACKED.bits; }
    bool is_like(const BasicType& other) const {
        return type_class == other.type_class && number == other.number;
    }

    std::uint32_t handle = 0;  // Zero for one that has no name, as from MPI_Type_create_f90_real.
    datatype::TypeClass type_class{};
    datatype::Number number{};
};

// Only the start of a signature that changes type many times is kept.
struct Signature {
    struct Stretch {
        BasicType type;
        std::int64_t count = 0;
    };

    // "4 MPI_INT", or "2 MPI_INT, 1 MPI_DOUBLE, ... (120 bytes)".
    std::string describe() const;

    std::vector<Stretch> stretches;
    std::uint64_t bytes = 0;
};

// Where two signatures first differ, within the shorter.
struct Difference {
    // Whether only the types' names differ.
    bool is_harmless() const { return sent.is_like(received); }
    std::string describe() const;

    std::int64_t element;
    BasicType sent;
    BasicType received;
};
std::optional<Difference> compare(const Signature& sent, const Signature& received);

class Signatures {
public:
    Signatures();
    Signature of(const datatype::Datatype& type, Count count) const;
    Signature of(const Region& region) const {
        return region.type ? of(region.type->type(), region.count) : Signature{};
    }

private:
    bool append(const datatype::Datatype& type, Count count, Signature& signature) const;

    std::unordered_map<const datatype::Datatype*, std::uint32_t> named_;
};

}  // namespace hawser::api::checking
