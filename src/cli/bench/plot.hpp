// A figure against message size, as SVG.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hawser::cli::bench {

struct Curve {
    std::string name;
    // By bytes, and all above zero. One for 0 bytes is drawn as a level.
    std::map<std::int64_t, double> values;
};

struct Plot {
    std::string title;
    std::string subtitle;  // May hold users' text.
    std::string unit;
    bool logarithmic = false;
    std::vector<Curve> curves{};
};

std::string svg_of(const Plot& plot);

}  // namespace hawser::cli::bench
