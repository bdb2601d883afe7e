#pragma once

#include "cli/command.h"

// Each is defined in the file of its name, and listed in main.cpp.
namespace weir::cli {

Command serve_command();
Command check_command();
Command status_command();

}  // namespace weir::cli
