// Open MPI's MCA parameters, in Hawser's terms.
#pragma once

#include "launcher/coordinator/command_line.hpp"

namespace hawser::launcher {

// Turns `parameters`, and the OMPI_MCA_ variables, into settings and remarks. What is typed beats
// what is inherited, and Hawser's own form beats Open MPI's.
void translate_parameters(CommandLine& line);

}  // namespace hawser::launcher
