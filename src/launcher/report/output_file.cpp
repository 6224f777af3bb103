#include "launcher/report/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text.hpp"

namespace hawser::launcher::report {
namespace {

constexpr std::size_t most_unwritten = 256 << 10;

struct stat status_of(int descriptor) {
    struct stat status {};
    fstat(descriptor, &status);
    return status;
}

// By its first bytes, since on some file systems every file is executable.
bool is_program(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 4> bytes{};
    const std::string_view start(bytes.data(), bytes.size());
    return read(file.get(), bytes.data(), bytes.size()) > 0 &&
           (start == "\177ELF" || start.starts_with("#!"));
}

}  // namespace

Result<OutputFile> OutputFile::open(std::string_view option, const std::string& path) {
    const std::string action = fmt::format("{} cannot write '{}'", option, printable(path));
    if (is_program(path))
        return Error{Fault::invalid, action + ": it is a program. Was the file's name left out?"};
    // Signals are blocked by now, so it must not wait for a pipe's reader.
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666));
    if (!file || fcntl(file.get(), F_SETFL, 0) != 0)
        return Error{Fault::invalid, system_error(action).message};
    return OutputFile(std::move(file), path, action);
}

Result<OutputFile> OutputFile::scratch() const {
    const char* folder = std::getenv("TMPDIR");
    const std::string elsewhere = fmt::format("{}/hawser", folder && *folder ? folder : "/tmp");
    for (const std::string& stem : {S_ISREG(status_of(file_.get()).st_mode) ? path_ : elsewhere, elsewhere}) {
        std::string name = stem + ".XXXXXX";
        Descriptor file(mkostemp(name.data(), O_CLOEXEC));
        if (!file) continue;
        unlink(name.c_str());
        return OutputFile(std::move(file), name, action_);
    }
    return system_error(action_ + ", for want of a temporary file");
}

bool OutputFile::same_as(const OutputFile& other) const {
    const struct stat one = status_of(file_.get());
    const struct stat two = status_of(other.file_.get());
    return S_ISREG(one.st_mode) && one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

void OutputFile::clear() {
    if (S_ISREG(status_of(file_.get()).st_mode) && ftruncate(file_.get(), 0) != 0)
        outcome_ = system_error(action_);
}

void OutputFile::write(std::string_view bytes) {
    if (!outcome_) return;
    unwritten_ += bytes;
    if (unwritten_.size() >= most_unwritten) flush();
}

void OutputFile::flush() {
    for (std::string_view rest = unwritten_; outcome_ && !rest.empty();) {
        const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
        if (written >= 0)
            rest.remove_prefix(written);
        else if (errno != EINTR)
            outcome_ = system_error(action_);
    }
    unwritten_.clear();
}

Result<> OutputFile::finish() {
    flush();
    return outcome_;
}

}  // namespace hawser::launcher::report
