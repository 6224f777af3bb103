// mpirun's command line, with a word on each line of the input, and files of programs.
#include <algorithm>

#include "base/text.hpp"
#include "fuzzing.hpp"
#include "launcher/coordinator/command_line.hpp"
#include "launcher/coordinator/program_file.hpp"

namespace hawser::fuzzing {

void fuzz(Input& input) {
    std::string text = input.ConsumeRemainingBytesAsString();
    (void)launcher::words_of_program_file(MemoryFile(text).path());
    // Some options name a file to read, which must not lie outside the fuzzer's folder.
    std::replace(text.begin(), text.end(), '/', '_');
    for (const char* name : {"mpirun", "mpirun_rsh"}) {
        const auto parsed = launcher::parse_command_line(name, split(text, '\n'));
        if (!parsed) {
            require(!parsed.error().message.empty(), "a refusal has a reason");
        } else if (parsed->reply.empty()) {
            require(!parsed->segments.empty(), "there is something to run");
            for (const launcher::Segment& segment : parsed->segments)
                require(!segment.command.empty() && segment.ranks >= 0, "each program has a name and ranks");
        }
    }
}

}  // namespace hawser::fuzzing
