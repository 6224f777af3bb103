// The page of mpirun --report: the files in page/, with the data in their midst.
#pragma once

#include "launcher/report/output_file.hpp"
#include "launcher/report/records.hpp"

namespace hawser::launcher::report {

Result<> write_page(const Records& records, OutputFile& file);

}  // namespace hawser::launcher::report
