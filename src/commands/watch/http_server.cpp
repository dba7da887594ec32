#include "commands/watch/http_server.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <sys/resource.h>

#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace cuvet::watch {
namespace {

constexpr size_t longest_headers = 16384;
constexpr int idle_seconds = 10;

bool is_ip_address(const std::string& text) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         ::inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

void reply(evhttp_request* request, int status, const char* type, std::string_view body) {
  evkeyvalq* headers = ::evhttp_request_get_output_headers(request);
  ::evhttp_add_header(headers, "Content-Type", type);
  ::evhttp_add_header(headers, "Connection", "close");
  if (::evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
    ::evbuffer_add(::evhttp_request_get_output_buffer(request), body.data(), body.size());
  ::evhttp_send_reply(request, status, nullptr, nullptr);
}

// What a client sends while it is being answered would otherwise be buffered without limit.
bufferevent* bounded_connection(event_base* base, void* /*unused*/) {
  bufferevent* connection = ::bufferevent_socket_new(base, -1, 0);
  if (connection != nullptr)
    ::bufferevent_setwatermark(connection, EV_READ, 0, 2 * longest_headers);
  return connection;
}

// With no descriptor left, accept fails at once and for ever. Idle clients will soon be dropped.
void pause_accepting(evconnlistener* listener, void* /*unused*/) {
  constexpr timeval pause{0, 100'000};
  const auto resume = [](int, short, void* paused) {
    ::evconnlistener_enable(static_cast<evconnlistener*>(paused));
  };
  if (::event_base_once(::evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener,
                        &pause) == 0)
    ::evconnlistener_disable(listener);
}

void allow_all_descriptors() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

Endpoint Endpoint::parse(std::string_view text) {
  Endpoint endpoint;
  std::string_view address = trim(text);
  std::optional<uint16_t> port = endpoint.port;
  const size_t colon = address.rfind(':');
  if (!address.empty() && address.find_first_not_of("0123456789") == std::string_view::npos) {
    port = parse_number<uint16_t>(std::exchange(address, ""));
  } else if (colon != std::string_view::npos &&
             (address.find(':') == colon || address.substr(0, colon).ends_with(']'))) {
    port = parse_number<uint16_t>(address.substr(colon + 1));
    address = address.substr(0, colon);
  }
  if (address.ends_with(']') && consume(address, "[")) address.remove_suffix(1);
  if (!address.empty() && lower_case(address) != "localhost") endpoint.address = address;
  if (!port || !is_ip_address(endpoint.address))
    throw Error("cannot listen on '{}': give a port, or an address and port such as 0.0.0.0:9400",
                text);
  endpoint.port = *port;
  return endpoint;
}

std::string Endpoint::text() const {
  return contains(address, ":") ? fmt::format("[{}]:{}", address, port)
                                : fmt::format("{}:{}", address, port);
}

struct HttpServer::Loop {
  std::function<std::string()> metrics;
  std::unique_ptr<event_base, void (*)(event_base*)> base{::event_base_new(), ::event_base_free};
  std::unique_ptr<evhttp, void (*)(evhttp*)> http{::evhttp_new(base.get()), ::evhttp_free};

  static void answer(evhttp_request* request, void* self) {
    const char* path = ::evhttp_uri_get_path(::evhttp_request_get_evhttp_uri(request));
    const std::string_view wanted = path != nullptr ? path : "";
    if (wanted == "/metrics")
      return reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                   static_cast<Loop*>(self)->metrics());
    reply(request, wanted == "/" ? HTTP_OK : HTTP_NOTFOUND, "text/plain",
          "cuvet serves /metrics\n");
  }
};

HttpServer::HttpServer(const Endpoint& endpoint, std::function<std::string()> metrics)
    : endpoint_(endpoint), loop_(std::make_unique<Loop>()) {
  loop_->metrics = std::move(metrics);
  evhttp* http = loop_->http.get();
  if (!loop_->base || http == nullptr) throw Error("cannot start a server: {}", errno_text());
  std::signal(SIGPIPE, SIG_IGN);
  allow_all_descriptors();
  ::event_set_log_callback([](int, const char*) {});
  ::evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  ::evhttp_set_max_headers_size(http, longest_headers);
  ::evhttp_set_max_body_size(http, 0);
  ::evhttp_set_timeout(http, idle_seconds);
  ::evhttp_set_bevcb(http, bounded_connection, nullptr);
  ::evhttp_set_gencb(http, Loop::answer, loop_.get());

  evhttp_bound_socket* bound =
      ::evhttp_bind_socket_with_handle(http, endpoint.address.c_str(), endpoint.port);
  if (bound == nullptr) throw Error("cannot listen on {}: {}", endpoint.text(), errno_text());
  ::evconnlistener_set_error_cb(::evhttp_bound_socket_get_listener(bound), pause_accepting);
  sockaddr_in6 own{};  // The port is at the same place for both families.
  socklen_t size = sizeof own;
  ::getsockname(::evhttp_bound_socket_get_fd(bound), reinterpret_cast<sockaddr*>(&own), &size);
  endpoint_.port = ntohs(own.sin6_port);
}

HttpServer::~HttpServer() = default;

void HttpServer::serve(std::initializer_list<int> stops) {
  event_base* base = loop_->base.get();
  const auto stop = [](int, short, void* loop) {
    ::event_base_loopbreak(static_cast<event_base*>(loop));
  };
  for (const int descriptor : stops)
    ::event_base_once(base, descriptor, EV_READ, stop, base, nullptr);
  if (::event_base_dispatch(base) < 0) throw Error("the server stopped: {}", errno_text());
}

}  // namespace cuvet::watch
