#pragma once

#include "cli/command.h"

// Each is defined in the file of its name, and listed in main.cpp.
namespace weir::cli {

Command serve_command();
Command check_command();
Command simulate_command();
Command import_command();
Command migrate_command();
Command backup_command();
Command status_command();
Command key_command();
Command usage_command();
Command explain_command();
Command plan_command();
Command grant_command();
Command incident_command();
Command reconcile_command();

}  // namespace weir::cli
