// The C++ methods in Open MPI's header call C and ignore its result, so C's functions have to throw.
#include <memory>

#include "api/language/bindings.hpp"
#include "api/procedures.hpp"
#include "faces/codecs.hpp"

namespace MPI {

// A program catches it by its name, and reads it in this layout.
struct Exception {
    int code;
    std::unique_ptr<char[]> text;
    int error_class;
};

}  // namespace MPI

namespace hawser::face {

void throw_if_asked() {
    const int code = api::take_error_to_throw();
    if (code == api::MPI_SUCCESS) return;
    auto text = std::make_unique<char[]>(api::MPI_MAX_ERROR_STRING);
    int length = 0;
    int error_class = api::MPI_ERR_UNKNOWN;
    api::error_string(code, text.get(), &length);
    api::error_class(code, &error_class);
    text[native::MPI_MAX_ERROR_STRING - 1] = '\0';  // A copy has no more room.
    throw MPI::Exception{ErrorCodec::out(code), std::move(text), ErrorCodec::out(error_class)};
}

}  // namespace hawser::face
