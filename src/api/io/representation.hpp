// Data representations: how large types are in a file, and converting data to and from it.
#pragma once

#include <string>
#include <unordered_map>

#include "api/datatype/host_mirrors.hpp"
#include "api/datatype/type_object.hpp"
#include "io/storage.hpp"

namespace hawser::api {

struct Representation {
    enum class Form : std::uint8_t { native, external32, registered };

    bool converts(io::Direction direction) const {
        return form == Form::external32 || (direction == io::Direction::read ? read : write);
    }

    std::string name;
    Form form = Form::native;
    ConversionCallback read{};
    ConversionCallback write{};
    ExtentCallback extent{};
    void* extra = nullptr;
};

// It lasts as long as the process.
const Representation& representation_named(std::string_view name);

// Works out what types become in one representation. It may run the program's extent function.
class Translation {
public:
    // The start of a stream of elements.
    struct Amount {
        Count items = 0;  // Of basic types.
        Count memory_bytes = 0;
        Count file_bytes = 0;
    };

    explicit Translation(const Representation& representation) : representation_(representation) {}

    // Displacements that were given in elements are scaled, and those given in bytes are kept.
    datatype::TypeRef in_file(const TypeObject& object);
    // These two are for a type that in_file() has seen. The second counts whole items only.
    Count size_in_file(const datatype::Datatype& type);
    Amount amount_within(const datatype::Datatype& type, Count file_bytes);

private:
    Result<datatype::TypeRef> rebuild(const Recipe& recipe);
    Count basic_size(const TypeObject& basic);

    const Representation& representation_;
    std::unordered_map<const TypeObject*, datatype::TypeRef> types_;
    std::unordered_map<const datatype::Datatype*, Count> sizes_;
};

// The program's data as the file has it.
class Conversion {
public:
    // For a write, it converts the data at once.
    Conversion(const Representation& representation, io::Direction direction, const void* buffer, Count count,
               TypeObject& type);

    datatype::Buffer file_data() const { return datatype::Buffer(data_.data(), bytes_); }
    // Converts what a read brought. Returns how much of the program's data `file_bytes` stand for.
    Count finish(Count file_bytes);

private:
    const datatype::Datatype& type() const { return lent_.object->type(); }
    void run(const ConversionCallback& convert, Count file_bytes);
    void decode(const Translation::Amount& amount);

    const Representation& representation_;
    Translation translation_;
    const io::Direction direction_;
    HostMirrors mirrors_;
    void* const buffer_;  // The mirror, for one on a device.
    const LentType lent_;
    Count bytes_ = 0;
    io::Staging data_;
};

}  // namespace hawser::api
