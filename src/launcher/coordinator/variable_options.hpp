// The options that change the ranks' environment. Each reads `parser.value`.
#pragma once

#include "launcher/coordinator/options.hpp"

namespace hawser::launcher {

// NAME=VALUE, or NAME VALUE.
Result<> read_variable(Parser& parser, Variables& variables);
// NAME=VALUE, or NAME.
Result<> read_export(Parser& parser);
Result<> read_unset(Parser& parser);
// NAME[SEPARATOR] VALUE, as in PATH[:] /opt/bin.
Result<> read_prepended(Parser& parser);
Result<> read_appended(Parser& parser);

}  // namespace hawser::launcher
