// Coroutines crawl a made-up site. Any number of these programs can share the filter, and no page
// is fetched twice. Their single-key calls travel in batches by themselves.
// Usage: crawler HOST:PORT PAGES

#include <bloomgrid/asio.h>
#include <bloomgrid/client.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <iostream>

namespace {

namespace asio = boost::asio;

class Crawler {
 public:
  Crawler(bloomgrid::Filter seen, std::uint64_t pages) : seen_(std::move(seen)), pages_(pages) {}

  void run() {
    follow(0);
    context_.run();
    std::cout << "fetched " << fetched_ << " pages, and skipped " << skipped_ << " links\n";
  }

 private:
  void follow(std::uint64_t page) {
    asio::co_spawn(context_, visit(page % pages_), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }

  asio::awaitable<void> visit(std::uint64_t page) {
    const std::string url = "https://example.org/page/" + std::to_string(page);
    const bloomgrid::Added added = co_await bloomgrid::async_add(seen_, url, asio::use_awaitable);
    // After a failover an add may be unsure. To fetch a page twice is better than never.
    if (!added.is_new() && !added.is_unsure()) {
      ++skipped_;
      co_return;
    }
    ++fetched_;
    for (const std::uint64_t link : {2 * page + 1, 2 * page + 2, page / 3}) follow(link);
  }

  asio::io_context context_;
  const bloomgrid::Filter seen_;
  const std::uint64_t pages_;
  std::uint64_t fetched_ = 0;
  std::uint64_t skipped_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: crawler HOST:PORT PAGES");
  const std::uint64_t pages = std::stoull(argv[2]);
  const bloomgrid::Filter seen = bloomgrid::Client({.servers = {argv[1]}}).filter("crawled-urls");
  // A false positive is a page that is never fetched, so the rate is low.
  seen.try_init(pages, 1e-9);
  Crawler(seen, pages).run();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "crawler: " << error.what() << '\n';
  return 1;
}
