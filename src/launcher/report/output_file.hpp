// A file that is claimed before the job starts and written when it has ended.
#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace hawser::launcher::report {

class OutputFile {
public:
    // `option` is for messages. What the file holds stays until clear().
    static Result<OutputFile> open(std::string_view option, const std::string& path);
    // A nameless file beside this one, since a temporary folder is often memory.
    Result<OutputFile> scratch() const;

    bool same_as(const OutputFile& other) const;
    int descriptor() const { return file_.get(); }

    // After a failure these do nothing, and finish() returns it.
    void clear();
    void write(std::string_view bytes);
    Result<> finish();

private:
    OutputFile(Descriptor file, std::string path, std::string action)
        : file_(std::move(file)), path_(std::move(path)), action_(std::move(action)) {}

    void flush();

    Descriptor file_;
    std::string path_;
    std::string action_;  // What could not be done, if anything fails.
    std::string unwritten_;
    Result<> outcome_;
};

}  // namespace hawser::launcher::report
