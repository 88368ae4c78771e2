#pragma once

#include <bloomgrid/error.h>

#include <filesystem>
#include <memory>
#include <string_view>

namespace rocksdb {
class DB;
struct Options;
class Status;
}  // namespace rocksdb

// What every RocksDB database of ours has in common.
namespace bloomgrid::rocks {

// Options under which damage fails the open instead of dropping writes, and whose files any
// RocksDB from 7.8 on can read. `create_if_missing` is off. Nothing is compressed or cached.
rocksdb::Options safe_options();

enum class Access { kReadWrite, kReadOnly };

// Throws as check() does. A read-only open changes no file and takes no lock.
std::unique_ptr<rocksdb::DB> open(const rocksdb::Options& options,
                                  const std::filesystem::path& folder,
                                  Access access = Access::kReadWrite);

// "cannot <action>: <cause>", of a status that is not OK. kDamaged if a file is corrupt or
// missing, else kStorage.
Error to_error(const rocksdb::Status& status, std::string_view action);

// Throws to_error() unless `status` is OK.
void check(const rocksdb::Status& status, std::string_view action);

}  // namespace bloomgrid::rocks
