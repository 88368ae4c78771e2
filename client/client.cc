#include <bloomgrid/client.h>

#include "client/blocking_call.h"
#include "client/handle.h"
#include "schema/router_convert.h"

namespace bloomgrid {

Client::Client(ClientOptions options) : session_(client::Session::start(options)) {}

Filter Client::filter(std::string_view name, FilterOptions options) const {
  return Filter(std::make_shared<client::Handle>(session_, name, std::move(options)));
}

Filter Client::open(std::string_view name, FilterOptions options) const {
  Filter opened = filter(name, std::move(options));
  opened.handle_->open(false);
  return opened;
}

Filter Client::create(std::string_view name, const FilterSpec& spec, const HashSpec& hash) const {
  Filter made = filter(name);
  made.handle_->create(spec, hash);
  return made;
}

std::vector<FilterInfo> Client::list() const {
  return client::call_and_wait<std::vector<FilterInfo>>(
      *session_, [](wire::Router::Client& router) { return router.listRequest(); },
      [](auto& response) {
        return wire::read_each(response.getFilters(), [](auto info) { return wire::read(info); });
      });
}

Filter connect(const Config& config) {
  Filter filter = Client(config.client).filter(config.name, config.filter);
  filter.try_init(config.expected_insertions, config.false_probability);
  return filter;
}

}  // namespace bloomgrid
