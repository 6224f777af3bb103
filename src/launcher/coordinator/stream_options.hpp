// The options that say where the ranks' standard streams lead. Each reads `parser.value`.
#pragma once

#include "launcher/coordinator/options.hpp"

namespace hawser::launcher {

Result<> read_input_ranks(Parser& parser);
Result<> read_prefix(Parser& parser);
Result<> read_output_file(Parser& parser);
Result<> read_error_file(Parser& parser);
// Open MPI 4's FOLDER[:nocopy], and Open MPI 5's list of forms.
Result<> read_output_folder(Parser& parser);
Result<> read_output_forms(Parser& parser);

}  // namespace hawser::launcher
