#pragma once

#include "storage/postgres.h"

namespace weir {

// Each makes the tables if there are none, and throws StorageError if a newer weir made them.
void create_sqlite_schema(Database& db);
// In the PostgreSQL schema `weir`, under the write lock, so nodes may start together. Gives the
// id of the database.
std::int64_t create_postgres_schema(PostgresDatabase& db);

// The format of the tables; 0 if there are none. These throw likewise.
std::int64_t sqlite_format(Database& db);
std::int64_t postgres_format(Database& db);

// A transaction in the schema `weir` that holds the write lock, however long it takes.
void begin_exclusive(PostgresDatabase& db);

std::int64_t random_id();  // Above 0.

}  // namespace weir
