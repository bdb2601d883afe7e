#include "accounts/accounts.h"

#include <fmt/core.h>

#include "accounts/customers.h"
#include "accounts/directory.h"
#include "accounts/field_rules.h"
#include "accounts/fields.h"
#include "accounts/keys.h"
#include "accounts/needs.h"
#include "core/text.h"

namespace weir {
namespace {

// Calls can register customers, so without a bound one caller could fill the gateway's memory.
constexpr std::size_t kCustomersOfOneOwnerMax = 1'000'000;

Result<> check_config(Database& db, const Directory& directory, const Config& config, Time now) {
  Result<> defaults = check_fields(Kind::key, config.default_key_fields, true);
  if (!defaults) {
    return Error{Cause::invalid_request, "default_key_generate_params." + defaults.error().message};
  }
  return check_plans_in_use(db, directory, config, now);
}

}  // namespace

Accounts::Accounts(Store& store, const Clock& clock, std::unique_ptr<Directory> directory)
    : store_{store}, clock_{clock}, directory_{std::move(directory)}, feed_{*directory_, clock} {
  if (store.is_shared()) store.observe(feed_);
}

Accounts::~Accounts() = default;

Result<std::unique_ptr<Accounts>> Accounts::load(Store& store, const Clock& clock,
                                                 std::shared_ptr<const Config> config,
                                                 std::string_view master_key) {
  const Time now = clock.now();
  Database& db = store.startup_database();
  auto directory = std::make_unique<Directory>(clock, std::move(config), master_key);
  try {
    read_essentials(db, [&](Essentials record) { directory->publish(std::move(record), now); });
    Rows retired = db.query("SELECT hash, key_id, works_until FROM retired_keys");
    while (retired.next())
      directory->retire_key(retired.text(0), retired.integer(1), retired.time(2));
    const Result<> usable = check_config(db, *directory, *directory->config(), now);
    if (!usable) return usable.error();
  } catch (const std::runtime_error& error) {
    return Error{Cause::storage_unavailable,
                 fmt::format("cannot read the accounts: {}", error.what())};
  }
  return std::unique_ptr<Accounts>{new Accounts{store, clock, std::move(directory)}};
}

Task<Result<>> Accounts::reconfigure(std::shared_ptr<const Config> config, std::string master_key,
                                     Job just_before) {
  const Actor nobody;
  const Edit job = [&](Editor& editor) {
    editor.transaction.on_commit([&] {
      if (just_before) just_before();
      directory_->configure(config, master_key);
    });
    return check_config(editor.db, *directory_, *config, editor.now);
  };
  co_return co_await edit(nobody, job);
}

Task<Result<>> Accounts::edit(const Actor& actor, const Edit& job) {
  const auto write = [&](Transaction& transaction) {
    Editor editor{transaction, *directory_, actor, clock_.now()};
    return job(editor);
  };
  co_return co_await store_.write(write);
}

Result<Caller> Accounts::authenticate(std::string_view secret, Time now) const {
  return directory_->authenticate(secret, now);
}

Result<Caller> Accounts::identify(std::string_view secret_or_hash, Time now) const {
  // A master key may itself look like a hash.
  Result<Caller> caller = directory_->identify(sha256(secret_or_hash), now);
  return caller ? caller : directory_->identify(digest_of_hash(key_hash(secret_or_hash)), now);
}

Task<Result<>> Accounts::add_customer(Caller& caller, std::string_view name, Time now) {
  const Owners& owners = caller.parties.owners;
  if (name.empty() || owners.customer != kNobody) co_return Result<>{};
  Result<Naming> added = directory_->add_customer(caller, name, now, Purpose::call);
  if (added && *added == Naming::unclaimed) {
    const Actor actor{"weir", name_of(owners.key)};
    const Edit claim = [&](Editor& editor) {
      return claim_customer(editor, name, customer_home(owners));
    };
    const Result<> claimed = co_await edit(actor, claim);
    if (!claimed) co_return claimed;
    added = directory_->add_customer(caller, name, now, Purpose::call);
  }
  if (added && *added == Naming::unknown && directory_->registers_customer(name)) {
    const Result<> registered = co_await register_customer(customer_home(owners), name, owners.key);
    if (!registered) co_return registered;
    added = directory_->add_customer(caller, name, now, Purpose::call);
  }
  if (!added) co_return added.error();
  co_return Result<>{};
}

Task<Result<>> Accounts::register_customer(OwnerId home, std::string_view name, OwnerId key) {
  if (name.size() > kNameBytesMax || valid_utf8(name) != name) {
    co_return invalid("user", fmt::format("must be UTF-8 of at most {} bytes", kNameBytesMax));
  }
  if (directory_->customer_count(home) >= kCustomersOfOneOwnerMax) {
    co_return Error{Cause::forbidden, fmt::format("This key's owner already has {} customers",
                                                  kCustomersOfOneOwnerMax)};
  }
  const Actor actor{"weir", name_of(key)};
  const Edit job = [&](Editor& editor) -> Result<> {
    // One that the operator has registered meanwhile must not be hidden by a new one.
    if (open_customer(editor.db, name)) return {};
    const Result<Record> customer = editor.find_or_create(Kind::customer, name, home);
    if (!customer) return customer.error();
    return {};
  };
  co_return co_await edit(actor, job);
}

Parties Accounts::parties_of(const Owners& owners, Time now) const {
  return directory_->parties_of(owners, now);
}

std::uint64_t Accounts::revision() const { return directory_->revision(); }

std::string Accounts::name_of(OwnerId owner) const { return directory_->name_of(owner); }

Unit Accounts::unit_of(OwnerId grant) const { return directory_->unit_of(grant); }

Task<Result<std::optional<std::string>>> Accounts::create_first_key() {
  std::optional<std::string> secret;
  const Actor actor{"weir"};
  const Edit job = [&](Editor& editor) -> Result<> {
    if (editor.db.query("SELECT 1 FROM accounts WHERE kind = ?", number_of(Kind::key)).next()) {
      return {};
    }
    // The defaults may name a team, which cannot have been made yet.
    if (editor.config->default_key_fields.contains("team_id")) return {};
    Result<IssuedKey> key = create_key(editor, {});
    if (!key) return key.error();
    secret = std::move(key->secret);
    return {};
  };
  const Result<> made = co_await edit(actor, job);
  if (!made) co_return made.error();
  co_return secret;
}

}  // namespace weir
