#include "api/io/representation.hpp"

#include <algorithm>
#include <list>
#include <vector>

#include "api/core/arguments.hpp"
#include "api/core/lasting.hpp"
#include "api/datatype/recipe.hpp"
#include "api/io/file_object.hpp"
#include "api/procedures.hpp"
#include "base/text.hpp"
#include "datatype/builder.hpp"
#include "datatype/signature.hpp"

namespace hawser::api {
namespace {

using datatype::Builder;
using datatype::Datatype;
using datatype::TypeRef;
using datatype::Wide;
using Form = Representation::Form;

// Its items can be counted in an int, for a function that is not of the large-count kind.
constexpr Count most_converted_at_once = 1 << 30;

struct Registry {
    const Representation* find(std::string_view name) const {
        for (const Representation& each : all)
            if (each.name == name || (each.form != Form::registered && upper_case(each.name) == name))
                return &each;
        return nullptr;
    }

    std::list<Representation> all{{"native"}, {"internal"}, {"external32", Form::external32}};
};

// One half of a pair type.
const TypeObject& named_object_of(const Datatype& basic) {
    for (const auto& row : predefined_handles) {
        const TypeObject* object = runtime.handles.find(DatatypeHandle{row.bits});
        if (object && &object->type() == &basic) return *object;
    }
    Call::fail(MPI_ERR_TYPE, "a pair type has a member that is not a named type");
}

TypeRef built(const Result<TypeRef>& type) {
    if (!type) Call::fail(MPI_ERR_VALUE_TOO_LARGE, "in this data representation, {}", type.error().message);
    return *type;
}

}  // namespace

const Representation& representation_named(std::string_view name) {
    const Representation* found = lasting<Registry>().find(name);
    if (!found)
        Call::fail(
            MPI_ERR_UNSUPPORTED_DATAREP,
            R"(datarep is "{:.128}"; it must be "native", "internal", "external32" or a registered name)",
            name);
    return *found;
}

int register_datarep(const char* datarep, ConversionCallback read_conversion_fn,
                     ConversionCallback write_conversion_fn, ExtentCallback dtype_file_extent_fn,
                     void* extra_state) {
    return enter_without_file("MPI_Register_datarep", [&] {
        const std::string_view name = string_argument(datarep, "datarep");
        if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING)
            Call::fail(MPI_ERR_ARG, "datarep has {} characters; it must have 1 to {}", name.size(),
                       MPI_MAX_DATAREP_STRING - 1);
        if (!dtype_file_extent_fn) Call::fail(MPI_ERR_ARG, "dtype_file_extent_fn is a null pointer");
        if (lasting<Registry>().find(name))
            Call::fail(MPI_ERR_DUP_DATAREP, R"("{}" is defined already)", name);
        lasting<Registry>().all.push_back({std::string(name), Form::registered, read_conversion_fn,
                                           write_conversion_fn, dtype_file_extent_fn, extra_state});
    });
}

Count Translation::basic_size(const TypeObject& basic) {
    if (representation_.form == Form::external32) return basic.type().external_size();
    Count extent = 0;
    const int code =
        run_unlocked([&] { return representation_.extent(basic.handle, &extent, representation_.extra); });
    if (code == MPI_SUCCESS && extent == MPI_UNDEFINED)
        Call::fail(MPI_ERR_VALUE_TOO_LARGE, "the extent of {} in the file does not fit in an MPI_Aint",
                   basic.name);
    if (code != MPI_SUCCESS || extent < 1 || extent > most_converted_at_once)
        Call::fail(MPI_ERR_CONVERSION, R"(the extent function of "{}" gave no usable extent for {})",
                   representation_.name, basic.name);
    return extent;
}

// Basic types become plain bytes, since nothing is aligned in a file.
TypeRef Translation::in_file(const TypeObject& object) {
    const Datatype& type = object.type();
    if (representation_.form == Form::native || (object.predefined && type.size() == 0)) return &type;
    if (const auto known = types_.find(&object); known != types_.end()) return known->second;
    if (!object.predefined) return types_[&object] = built(rebuild(*object.recipe()));

    Builder builder;
    Wide end = 0;
    if (type.parts().empty())
        builder.add(Call::object(MPI_BYTE, "datatype").type(), 0, sizes_[&type] = basic_size(object));
    for (const Datatype::Part& part : type.parts()) {
        const TypeRef member = in_file(named_object_of(*part.type));
        builder.add(*member, std::exchange(end, end + member->size() * Wide{part.count}), part.count);
    }
    return types_[&object] = built(builder.finish());
}

Result<TypeRef> Translation::rebuild(const Recipe& recipe) {
    // In the order of the constructor's arguments, whichever its width.
    std::vector<Count> numbers(recipe.integers.begin(), recipe.integers.end());
    numbers.insert(numbers.end(), recipe.addresses.begin(), recipe.addresses.end());
    numbers.insert(numbers.end(), recipe.large_counts.begin(), recipe.large_counts.end());
    Builder builder;
    if (recipe.combiner == MPI_COMBINER_STRUCT) {
        for (Count index = 0; index < numbers[0]; ++index)
            builder.add(*in_file(*recipe.types[index]), numbers[1 + numbers[0] + index], numbers[1 + index]);
        return builder.finish();
    }
    const TypeRef old = in_file(*recipe.types.front());
    const Wide unit = counts_in_elements(recipe.combiner) ? old->extent() : 1;
    switch (recipe.combiner) {
        case MPI_COMBINER_CONTIGUOUS: return builder.add(*old, 0, numbers[0]).finish();
        case MPI_COMBINER_RESIZED: return builder.add(*old, 0, 1).resize(numbers[0], numbers[1]).finish();
        case MPI_COMBINER_VECTOR:
        case MPI_COMBINER_HVECTOR: return strided(*old, numbers[0], numbers[1], numbers[2] * unit);
        case MPI_COMBINER_SUBARRAY:
        case MPI_COMBINER_DARRAY: return array_section(*old, recipe.slices);
        case MPI_COMBINER_INDEXED:
        case MPI_COMBINER_HINDEXED:
            for (Count index = 0; index < numbers[0]; ++index)
                builder.add(*old, numbers[1 + numbers[0] + index] * unit, numbers[1 + index]);
            return builder.finish();
        case MPI_COMBINER_INDEXED_BLOCK:
        case MPI_COMBINER_HINDEXED_BLOCK:
            for (Count index = 0; index < numbers[0]; ++index)
                builder.add(*old, numbers[2 + index] * unit, numbers[1]);
            return builder.finish();
        default: return old;
    }
}

Count Translation::size_in_file(const Datatype& type) {
    if (representation_.form == Form::external32) return type.external_size();
    if (const auto known = sizes_.find(&type); known != sizes_.end()) return known->second;
    Count size = 0;
    for (const Datatype::Part& part : type.parts()) size += part.count * size_in_file(*part.type);
    return sizes_[&type] = size;
}

Translation::Amount Translation::amount_within(const Datatype& type, Count file_bytes) {
    Amount amount;
    const auto take = [&](const Datatype& element, Count most) {
        const Count size = size_in_file(element);
        const Count taken = std::min(most, (file_bytes - amount.file_bytes) / size);
        amount.items += taken * element.basic_count();
        amount.memory_bytes += taken * element.size();
        amount.file_bytes += taken * size;
        return taken == most;
    };
    if (file_bytes == 0) return amount;
    take(type, INT64_MAX);
    for (const Datatype* partial = &type; !partial->parts().empty();) {
        for (const Datatype::Part& part : partial->parts()) {
            partial = part.type.get();
            if (!take(*partial, part.count)) break;
        }
    }
    return amount;
}

Conversion::Conversion(const Representation& representation, io::Direction direction, const void* buffer,
                       Count count, TypeObject& type_object)
    : representation_(representation),
      translation_(representation),
      direction_(direction),
      buffer_(mirrors_.elements(
          type_object.type(), buffer, count,
          direction == io::Direction::read ? HostMirrors::Use::writes : HostMirrors::Use::reads)),
      lent_(type_object) {
    if (representation.form == Form::registered) translation_.in_file(type_object);
    if (__builtin_mul_overflow(count, translation_.size_in_file(type()), &bytes_))
        Call::fail(MPI_ERR_COUNT, "count is {}; no file holds that much in this data representation", count);
    data_.reserve(bytes_);
    if (direction == io::Direction::read) return;
    mirrors_.copy_in();
    if (representation.form == Form::registered)
        run(representation.write, bytes_);
    else
        run_unlocked([&] { datatype::pack_external(type(), buffer_, count, data_.data()); });
    mirrors_.release();
}

void Conversion::run(const ConversionCallback& convert, Count file_bytes) {
    for (Translation::Amount done; done.file_bytes < file_bytes;) {
        const Translation::Amount next = translation_.amount_within(
            type(), done.file_bytes + std::min(file_bytes - done.file_bytes, most_converted_at_once));
        const int code = run_unlocked([&] {
            return convert(buffer_, lent_.object->handle, next.items - done.items,
                           data_.data() + done.file_bytes, done.items, representation_.extra);
        });
        if (code != MPI_SUCCESS)
            Call::fail(MPI_ERR_CONVERSION, R"(the conversion function of "{}" failed)", representation_.name);
        done = next;
    }
}

void Conversion::decode(const Translation::Amount& amount) {
    const Unlocked pause(runtime.lock);
    const Count whole = amount.memory_bytes / type().size();
    const Count part = amount.memory_bytes % type().size();
    if (part == 0) return datatype::unpack_external(type(), buffer_, whole, data_.data());
    // The file ended within an element. That is decoded whole, and its unread rest put back.
    const datatype::Buffer memory = type().buffer(buffer_, whole + 1);
    std::vector<std::byte> rest(type().size() - part);
    memory.read(amount.memory_bytes, rest.data(), rest.size());
    std::fill(data_.data() + amount.file_bytes, data_.data() + (whole + 1) * type().external_size(),
              std::byte{});
    datatype::unpack_external(type(), buffer_, whole + 1, data_.data());
    memory.write(amount.memory_bytes, rest.data(), rest.size());
}

Count Conversion::finish(Count file_bytes) {
    const Translation::Amount amount = translation_.amount_within(type(), file_bytes);
    if (direction_ == io::Direction::read && amount.items != 0)
        representation_.form == Form::registered ? run(representation_.read, amount.file_bytes)
                                                 : decode(amount);
    mirrors_.copy_out(amount.memory_bytes);
    return amount.memory_bytes;
}

}  // namespace hawser::api
