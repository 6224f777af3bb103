// Settings files, their packed form, and the setting that forces algorithms.
#include <filesystem>
#include <fstream>

#include "base/settings_sources.hpp"
#include "coll/choice.hpp"
#include "fuzzing.hpp"

namespace hawser::fuzzing {

void fuzz(Input& input) {
    const std::string text = input.ConsumeRemainingBytesAsString();
    setenv("XDG_CONFIG_HOME", std::filesystem::current_path().c_str(), 1);
    std::ofstream("hawser.conf", std::ios::binary) << text;
    std::vector<Notice> notices;
    const SettingSources filed = read_settings_files(notices);
    const SettingSources passed_on = unpack_filed_settings(pack_filed_settings(filed));
    require(passed_on.size() == filed.size(), "every setting reaches the other hosts");
    for (const auto& [name, source] : filed) {
        require(passed_on.at(name).value == source.value, "it has the same value there");
        require(static_cast<bool>(Settings().assign(name, source.value)), "its value is a good one");
    }
    (void)unpack_filed_settings(text);
    (void)coll::Choice::parse(text, false);
}

}  // namespace hawser::fuzzing
