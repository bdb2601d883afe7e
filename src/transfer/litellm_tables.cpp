#include "transfer/litellm_tables.h"

#include <fmt/core.h>

#include <array>

#include "http/url.h"
#include "storage/postgres.h"

namespace weir {
namespace {

constexpr std::size_t kMetadataDepthMax = 256;

struct Omission {
  std::string_view table;
  std::string_view rows;
  std::string_view remark;
};
constexpr std::array<Omission, 6> kOmissions{{
    {"ProxyModelTable", "true", "models are kept in the database; put them in model_list"},
    {"Config", "true",
     "sections of settings are kept in the database; put them in the config file"},
    {"GuardrailsTable", "true", "guardrails are kept in the database, and weir runs none"},
    {"TagTable", "budget_id IS NOT NULL", "tags have a budget, which weir does not enforce"},
    {"JWTKeyMapping", "true", "JWT claims stand for keys, and weir takes no JWT"},
    {"DeprecatedVerificationToken", "revoke_at > now() AT TIME ZONE 'UTC'",
     "regenerated keys are in their grace period; only their new secrets will work"},
}};

// Prisma takes it from the URL.
std::string schema_named_in(std::string_view url) {
  const std::size_t query = url.rfind('?');
  if (query == std::string_view::npos) return "public";
  if (const auto options = http::parse_query(url.substr(query + 1))) {
    for (const auto& [name, value] : *options) {
      if (name == "schema") return value;
    }
  }
  return "public";
}

class LitellmReader {
 public:
  explicit LitellmReader(const std::string& url)
      : db_{connect_postgres(url)}, schema_{schema_named_in(url)} {
    db_->begin_snapshot();
    db_->run_script("SET TRANSACTION READ ONLY");
  }

  std::string identity() {
    const std::string keys = full_name("VerificationToken");
    if (keys.empty()) {
      throw StorageError{
          fmt::format("the schema {} has no table LiteLLM_VerificationToken. For "
                      "another, end the URL with ?schema=NAME",
                      schema_)};
    }
    Rows row = db_->query("SELECT current_database() || '/' || CAST(? AS regclass)::oid", keys);
    row.next();
    return std::string{row.text(0)};
  }

  std::vector<LitellmTables::Row> rows(std::string_view table) {
    const std::string name = full_name(table);
    std::vector<LitellmTables::Row> all;
    if (name.empty()) return all;
    Rows rows = db_->query(fmt::format("SELECT (to_jsonb(t) - 'password')::text FROM {} t", name));
    while (rows.next()) {
      Result<json::value> columns = parse_json(rows.text(0), kMetadataDepthMax);
      if (!columns)
        throw StorageError{name + " has a row that cannot be read: " + columns.error().message};
      LitellmTables::Row& row = all.emplace_back();
      for (auto& [column, value] : columns->as_object()) {
        if (!is_blank(value) && value != false) row[column] = std::move(value);
      }
    }
    return all;
  }

  LitellmTables::ById rows_by(std::string_view table, std::string_view id) {
    LitellmTables::ById by_id;
    for (LitellmTables::Row& row : rows(table)) {
      std::string name{text_in(row, id)};
      row.erase(id);
      by_id.emplace(std::move(name), std::move(row));
    }
    return by_id;
  }

  std::int64_t count(const Omission& omission) {
    const std::string name = full_name(omission.table);
    if (name.empty()) return 0;
    Rows row = db_->query(fmt::format("SELECT count(*) FROM {} WHERE {}", name, omission.rows));
    row.next();
    return row.integer(0);
  }

 private:
  // Quoted. Empty if this version of LiteLLM has no such table.
  std::string full_name(std::string_view table) {
    Rows row = db_->query(
        "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables "
        "WHERE schemaname = ? AND tablename = ?",
        schema_, fmt::format("LiteLLM_{}", table));
    return row.next() ? std::string{row.text(0)} : "";
  }

  std::unique_ptr<Database> db_;
  std::string schema_;
};

}  // namespace

LitellmTables read_litellm_tables(const std::string& url) try {
  LitellmReader reader{url};
  LitellmTables tables{
      .identity = reader.identity(),
      .budgets = reader.rows_by("BudgetTable", "budget_id"),
      .users = reader.rows_by("UserTable", "user_id"),
      .teams = reader.rows_by("TeamTable", "team_id"),
      .keys = reader.rows_by("VerificationToken", "token"),
      .customers = reader.rows_by("EndUserTable", "user_id"),
      .organizations = reader.rows_by("OrganizationTable", "organization_id"),
      .projects = reader.rows_by("ProjectTable", "project_id"),
      .permissions = reader.rows_by("ObjectPermissionTable", "object_permission_id"),
      .memberships = reader.rows("TeamMembership"),
      .organization_memberships = reader.rows("OrganizationMembership")};
  for (const Omission& omission : kOmissions) {
    if (const std::int64_t count = reader.count(omission); count > 0) {
      tables.remarks.push_back(fmt::format("{} {}.", count, omission.remark));
    }
  }
  return tables;
} catch (const StorageError& error) {
  throw StorageError{fmt::format("cannot read LiteLLM's database: {}", error.what())};
}

}  // namespace weir
