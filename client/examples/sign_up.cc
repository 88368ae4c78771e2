// A sign-up service that skips its database for phone numbers that it has never seen.
// Usage: sign_up CONFIG.yaml DATABASE < requests, with lines "check NUMBER" or "register NUMBER".

#include <bloomgrid/client.h>
#include <sqlite3.h>

#include <iostream>
#include <memory>

namespace {

class Users {
 public:
  explicit Users(const char* path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(path, &opened);
    database_.reset(opened);
    if (status != SQLITE_OK) fail();
    run("CREATE TABLE IF NOT EXISTS users (phone TEXT PRIMARY KEY)", {});
  }

  bool has(const std::string& phone) { return run("SELECT 1 FROM users WHERE phone = ?", phone); }
  // False if it is there already.
  bool insert(const std::string& phone) {
    return run("INSERT INTO users VALUES (?) ON CONFLICT DO NOTHING RETURNING 1", phone);
  }

 private:
  // Whether the statement gave a row.
  bool run(const char* sql, const std::string& parameter) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) fail();
    if (sqlite3_bind_parameter_count(statement) > 0) {
      sqlite3_bind_text64(statement, 1, parameter.data(), parameter.size(), nullptr, SQLITE_UTF8);
    }
    const bool found = sqlite3_step(statement) == SQLITE_ROW;
    if (sqlite3_finalize(statement) != SQLITE_OK) fail();
    return found;
  }

  [[noreturn]] void fail() const { throw std::runtime_error(sqlite3_errmsg(database_.get())); }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

void serve(const char* config, const char* database) {
  // With failOpen in the file, an outage of the filter only costs more queries.
  const bloomgrid::Filter phones = bloomgrid::connect(bloomgrid::Config::load(config));
  Users users(database);
  std::uint64_t checks = 0;
  std::uint64_t queries = 0;

  for (std::string request, phone; std::cin >> request >> phone;) {
    if (request == "check") {
      ++checks;
      const bool maybe = phones.contains(phone);
      queries += maybe ? 1 : 0;
      std::cout << phone << (maybe && users.has(phone) ? " is taken\n" : " is free\n");
    } else if (request == "register") {
      // The filter first, then the row. A crash in between leaves a key with no row, which costs
      // one needless query. The other way round it leaves a row that the filter says is absent,
      // and the number is called free for ever. For the same reason a failed add, which throws,
      // must stop the insert. Who gets the number is the table's decision: "seen" may be false.
      phones.add(phone);
      std::cout << phone << (users.insert(phone) ? " is registered\n" : " is taken\n");
    } else {
      throw std::runtime_error("a request is \"check\" or \"register\"");
    }
  }
  std::cout << "saved " << checks - queries << " of " << checks << " queries\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: sign_up CONFIG.yaml DATABASE");
  serve(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "sign_up: " << error.what() << '\n';
  return 1;
}
