#include "cli/bench/plot.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>
#include <string_view>

#include "base/text.hpp"
#include "cli/bench/measurements.hpp"

namespace hawser::cli::bench {
namespace {

constexpr int width = 760;
constexpr int height = 440;
constexpr double left = 84;
constexpr double right = width - 36;
constexpr double top = 92;
constexpr double bottom = height - 58;
// Told apart with any kind of colour vision.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"};

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : printable(text))
        safe += letter == '&'   ? "&amp;"
                : letter == '<' ? "&lt;"
                : letter == '>' ? "&gt;"
                                : std::string(1, letter);
    return safe;
}

std::string label(double x, double y, std::string_view attributes, std::string_view text) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes, escaped(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view attributes) {
    return fmt::format("<line x1='{:.1f}' y1='{:.1f}' x2='{:.1f}' y2='{:.1f}' {}/>\n", x1, y1, x2, y2,
                       attributes);
}

// Round numbers that enclose the values.
std::vector<double> ticks_for(double least, double most, bool logarithmic) {
    std::vector<double> ticks;
    if (logarithmic) {
        for (int power = static_cast<int>(std::floor(std::log10(least)));
             ticks.size() < 2 || ticks.back() < most; ++power)
            ticks.push_back(std::pow(10.0, power));
        return ticks;
    }
    const double decade = std::pow(10.0, std::floor(std::log10(most / 5)));
    const double rough = most / 5 / decade;
    const double step = decade * (rough <= 1 ? 1 : rough <= 2 ? 2 : rough <= 5 ? 5 : 10);
    while (ticks.empty() || ticks.back() < most) ticks.push_back(step * static_cast<double>(ticks.size()));
    return ticks;
}

class Axes {
public:
    explicit Axes(const Plot& plot) : logarithmic_(plot.logarithmic) {
        std::set<double> values;
        for (const Curve& curve : plot.curves)
            for (const auto& [bytes, value] : curve.values) {
                if (bytes != 0) sizes_.insert(bytes);
                values.insert(value);
            }
        ticks_ = values.empty() ? std::vector{1.0, 10.0}
                                : ticks_for(*values.begin(), *values.rbegin(), logarithmic_);
    }

    double x(std::int64_t bytes) const {
        if (sizes_.size() < 2) return (left + right) / 2;
        const double first = std::log2(*sizes_.begin());
        return left + (right - left) * (std::log2(bytes) - first) / (std::log2(*sizes_.rbegin()) - first);
    }

    double y(double value) const {
        const auto scaled = [&](double each) { return logarithmic_ ? std::log10(each) : each; };
        const double first = scaled(ticks_.front());
        return bottom - (bottom - top) * (scaled(value) - first) / (scaled(ticks_.back()) - first);
    }

    std::string grid() const {
        std::string svg;
        for (const double tick : ticks_)
            svg += line(left, y(tick), right, y(tick), "stroke='#ddd'") +
                   label(left - 8, y(tick) + 4, "text-anchor='end'", fmt::format("{:.9g}", tick));
        for (const std::int64_t bytes : sizes_)
            svg += line(x(bytes), bottom, x(bytes), bottom + 5, "stroke='#666'") +
                   label(x(bytes), bottom + 20, "text-anchor='middle' font-size='11'", describe_size(bytes));
        return svg + line(left, bottom, right, bottom, "stroke='#666'");
    }

private:
    bool logarithmic_;
    std::set<std::int64_t> sizes_;
    std::vector<double> ticks_;
};

std::string stroke_of(const Curve& curve, const char* colour) {
    return fmt::format("stroke='{}' stroke-width='2'{}", colour,
                       curve.values.contains(0) ? " stroke-dasharray='6 4'" : "");
}

std::string draw(const Curve& curve, const Axes& axes, const char* colour, std::string_view unit) {
    if (const auto level = curve.values.find(0); level != curve.values.end())
        return line(left, axes.y(level->second), right, axes.y(level->second), stroke_of(curve, colour));
    std::string points;
    std::string dots;
    for (const auto& [bytes, value] : curve.values) {
        points += fmt::format("{:.1f},{:.1f} ", axes.x(bytes), axes.y(value));
        dots += fmt::format(
            "<circle cx='{:.1f}' cy='{:.1f}' r='3.5' fill='{}'><title>{}: {:.5g} {}</title></circle>\n",
            axes.x(bytes), axes.y(value), colour, describe_size(bytes), value, escaped(unit));
    }
    return fmt::format("<polyline points='{}' fill='none' {}/>\n{}", points, stroke_of(curve, colour), dots);
}

}  // namespace

std::string svg_of(const Plot& plot) {
    const Axes axes(plot);
    std::string svg = fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='12' fill='#222'>\n<title>{2}</title>\n"
        "<rect width='{0}' height='{1}' fill='white'/>\n",
        width, height, escaped(plot.title));
    svg += label(left, 30, "font-size='17' font-weight='bold'", plot.title);
    svg += label(left, 50, "fill='#555'", plot.subtitle);
    svg += label((left + right) / 2, height - 14, "text-anchor='middle'", "Message size");
    svg += label(-(top + bottom) / 2, 22, "text-anchor='middle' transform='rotate(-90)'", plot.unit);
    svg += axes.grid();
    for (std::size_t i = 0; i < plot.curves.size(); ++i) {
        const Curve& curve = plot.curves[i];
        const char* colour = colours[i % colours.size()];
        svg += draw(curve, axes, colour, plot.unit);
        const double x = left + 110 * static_cast<double>(i);
        if (plot.curves.size() > 1)
            svg += line(x, top - 20, x + 22, top - 20, stroke_of(curve, colour)) +
                   label(x + 28, top - 16, "", curve.name);
    }
    return svg + "</svg>\n";
}

}  // namespace hawser::cli::bench
