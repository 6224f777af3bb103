#include "transport/selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/settings_sources.hpp"
#include "base/text.hpp"

namespace hawser::transport {

Result<Selection> Selection::parse(std::string_view setting) {
    Selection selection;
    selection.excluding_ = setting.starts_with('^');
    for (const std::string_view item : split(setting.substr(selection.excluding_), ',')) {
        if (const auto subnet = Subnet::parse(item))
            selection.subnets_.push_back(*subnet);
        else if (item.find_first_of("/^") == std::string_view::npos)
            selection.names_.push_back(item);
        else
            return Error{Fault::invalid, fmt::format("setting interfaces has '{}', which is neither a "
                                                     "name nor a subnet such as 10.1.0.0/16",
                                                     item) +
                                             setting_origin("interfaces")};
    }
    return selection;
}

bool Selection::admits(std::initializer_list<std::string_view> names,
                       const std::optional<Address>& address) const {
    if (names_.empty() && subnets_.empty()) return true;
    const auto holds_it = [&](const Subnet& subnet) { return address && subnet.contains(*address); };
    const bool listed =
        std::ranges::find_first_of(names_, names, {}, lower_case, lower_case) != names_.end() ||
        std::ranges::any_of(subnets_, holds_it);
    return listed != excluding_;
}

}  // namespace hawser::transport
