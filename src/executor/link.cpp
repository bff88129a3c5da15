#include "cachecc/executor/link.hpp"

#include <algorithm>
#include <thread>

#include <build/bazel/remote/execution/v2/remote_execution.grpc.pb.h>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/version.hpp"

namespace cachecc {
namespace {

using Clock = std::chrono::steady_clock;
constexpr long kCallsPerChannel = 50;

std::string cause_of(grpc::StatusCode code) {
  switch (code) {
    case grpc::UNAVAILABLE:
      return "cannot reach the service, or its certificate is not trusted";
    case grpc::DEADLINE_EXCEEDED:
      return "the service does not answer in time";
    case grpc::UNAUTHENTICATED:
      return "the credentials are wrong or missing";
    case grpc::PERMISSION_DENIED:
      return "access is denied";
    case grpc::UNIMPLEMENTED:
      return "the service does not offer this";
    case grpc::RESOURCE_EXHAUSTED:
      return "the service is full or over its quota";
    default:
      return "gRPC status " + std::to_string(code);
  }
}

}  // namespace

RpcError::RpcError(std::string_view call, grpc::StatusCode code, std::string_view message)
    // A refusal of credentials may quote them.
    : std::runtime_error(concat(
          {cause_of(code), " (", call,
           code == grpc::UNAUTHENTICATED || code == grpc::PERMISSION_DENIED || message.empty()
               ? ""
               : concat({": ", message.substr(0, std::min<std::size_t>(message.find('\n'), 300))}),
           ")"})),
      code_(code) {}

bool is_passing(grpc::StatusCode code) {
  return code == grpc::UNAVAILABLE || code == grpc::RESOURCE_EXHAUSTED || code == grpc::ABORTED ||
         code == grpc::INTERNAL || code == grpc::UNKNOWN;
}

grpc::Status status_of(const google::rpc::Status& status) {
  const bool is_known = status.code() >= 0 && status.code() <= grpc::UNAUTHENTICATED;
  return {is_known ? static_cast<grpc::StatusCode>(status.code()) : grpc::UNKNOWN,
          status.message()};
}

void require_ok(std::string_view call, const grpc::Status& status) {
  if (!status.ok()) throw RpcError(call, status.error_code(), status.error_message());
}

void with_retries(const Errand& errand, const std::function<void()>& attempt) {
  for (std::chrono::milliseconds wait(100);; wait *= 4) {
    try {
      return attempt();
    } catch (const RpcError& error) {
      if (!is_passing(error.code()) || errand.cancelled || wait > std::chrono::seconds(1)) throw;
    }
    std::this_thread::sleep_for(wait);
  }
}

std::string random_uuid() {
  const std::string hex = digest_of(unique_name() + unique_name()).hex();
  return concat({hex.substr(0, 8), "-", hex.substr(8, 4), "-4", hex.substr(13, 3), "-8",
                 hex.substr(17, 3), "-", hex.substr(20)});
}

Link::Call::Call(Link& link, const Errand& errand, Seconds patience)
    : link_(link), errand_(errand), patience_(patience), last_progress_(Clock::now()) {
  if (errand.cancelled) throw std::runtime_error("the compile was cancelled");
  if (const std::string why = link.pause_.reason(); !why.empty()) throw std::runtime_error(why);
  link.describe(context_, &errand);
  const std::lock_guard lock(link.mutex_);
  link.calls_.insert(this);
}

Link::Call::~Call() {
  const std::lock_guard lock(link_.mutex_);
  link_.calls_.erase(this);
}

void Link::Call::note_progress() { last_progress_ = Clock::now(); }

void Link::Call::require(std::string_view name, const grpc::Status& status) const {
  if (!status.ok() && timed_out_) throw RpcError(name, grpc::DEADLINE_EXCEEDED, "");
  require_ok(name, status);
}

Link::Link(const Settings& settings)
    : settings_(settings.executor), timeout_(settings.remote_timeout), invocation_(random_uuid()) {
  std::thread([this] { watch_calls(); }).detach();
  std::thread([this] { watch_service(); }).detach();
}

void Link::describe(grpc::ClientContext& context, const Errand* errand) const {
  api::RequestMetadata metadata;
  metadata.mutable_tool_details()->set_tool_name("cachecc");
  metadata.mutable_tool_details()->set_tool_version(std::string(version()));
  metadata.set_tool_invocation_id(invocation_);
  if (errand) {
    metadata.set_action_id(errand->action_id);
    metadata.set_action_mnemonic(errand->mnemonic);
  }
  context.AddMetadata("build.bazel.remote.execution.v2.requestmetadata-bin",
                      metadata.SerializeAsString());
  for (const std::string& header : settings_.headers)
    context.AddMetadata(lower_case(header.substr(0, header.find('='))),
                        header.substr(header.find('=') + 1));
}

std::shared_ptr<grpc::Channel> Link::open_channel() const {
  const auto text_of = [](const std::string& path) { return path.empty() ? "" : read_file(path); };
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // or all would share one connection
  arguments.SetMaxReceiveMessageSize(128 << 20);
  return grpc::CreateCustomChannel(
      settings_.address,
      settings_.uses_tls
          ? grpc::SslCredentials({text_of(settings_.ca_file), text_of(settings_.key_file),
                                  text_of(settings_.cert_file)})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

std::shared_ptr<grpc::Channel> Link::channel() {
  const std::lock_guard lock(mutex_);
  for (const auto& channel : channels_)
    if (channel.use_count() <= kCallsPerChannel) return channel;
  return channels_.emplace_back(open_channel());
}

api::ServerCapabilities Link::ask_capabilities() {
  std::unique_lock lock(mutex_);
  if (!control_) control_ = open_channel();
  const auto stub = api::Capabilities::NewStub(control_);
  lock.unlock();

  grpc::ClientContext context;
  describe(context, nullptr);
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::duration_cast<std::chrono::milliseconds>(timeout_));
  api::GetCapabilitiesRequest request;
  request.set_instance_name(settings_.instance);
  api::ServerCapabilities answer;
  const grpc::Status status = stub->GetCapabilities(&context, request, &answer);
  lock.lock();
  if (!status.ok()) control_.reset();  // a channel that failed waits ever longer before it connects
  require_ok("GetCapabilities", status);

  const auto& functions = answer.cache_capabilities().digest_function();
  if (!answer.execution_capabilities().exec_enabled())
    throw std::runtime_error("the service is only a cache, or this instance executes nothing");
  if (std::count(functions.begin(), functions.end(), api::DigestFunction::SHA256) == 0)
    throw std::runtime_error("the service does not take SHA-256");
  if (answer.low_api_version().major() > 2)
    throw std::runtime_error("the service no longer speaks version 2 of the API");
  if (!pause_.reason().empty()) channels_.clear();
  pause_.succeed();
  return *(capabilities_ = std::move(answer));
}

api::ServerCapabilities Link::capabilities() {
  const std::lock_guard first(first_contact_);
  if (const std::string why = pause_.reason(); !why.empty()) throw std::runtime_error(why);
  if (const std::lock_guard lock(mutex_); capabilities_) return *capabilities_;
  try {
    return ask_capabilities();
  } catch (const std::exception& error) {
    pause_.fail(error.what());
    throw;
  }
}

void Link::watch_calls() {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const std::lock_guard lock(mutex_);
    for (Call* call : calls_) {
      if (Clock::now() - call->last_progress_.load() > call->patience_) call->timed_out_ = true;
      if (call->timed_out_ || call->errand_.cancelled) call->context_.TryCancel();
    }
  }
}

/// An action may be silent for an hour, and servers hang up on frequent HTTP/2 pings. So while any
/// call is open, a real one asks whether the service is still there. It also ends a pause.
void Link::watch_service() {
  for (int failures = 0;; std::this_thread::sleep_for(failures == 1 ? timeout_ / 3 : timeout_)) {
    if (const std::lock_guard lock(mutex_);
        pause_.reason().empty() ? calls_.empty() : !pause_.claim_retry())
      continue;
    try {
      ask_capabilities();
      failures = 0;
    } catch (const std::exception& error) {
      if (++failures < 3) continue;
      pause_.fail(error.what());
      const std::lock_guard lock(mutex_);
      for (Call* call : calls_) call->timed_out_ = true;
    }
  }
}

}  // namespace cachecc
